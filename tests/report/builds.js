// The code that the tests make reports of, and what LLVM says about it.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");
export const folder = mkdtempSync(join(tmpdir(), "report-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

/** @type {(program: string, words: string[]) => string} */
const run = (program, words) =>
  execFileSync(program, words, {
    cwd: folder,
    encoding: "utf8",
    stdio: "pipe",
    maxBuffer: 1 << 28,
  });

/** @type {(tool: string, ...words: string[]) => string} */
export const llvm = (tool, ...words) => run(`/usr/lib/llvm-22/bin/${tool}`, words);

/** @type {(...words: string[]) => string} */
export const gpuobj = (...words) =>
  run(process.env.GPUOBJ ?? join(ROOT, "target/debug/gpuobj"), words);

let reportCount = 0;

/** Makes a report and gives its path. @type {(...words: string[]) => string} */
export function report(...words) {
  const path = join(folder, `${reportCount++}.html`);
  gpuobj("report", ...words, "-o", path);
  return path;
}

export const ODD_NAME = "</script><img src=x onerror=alert(1)>&amp; 'é#%41=&  日本";
export const ODD_LINE = '  p[0] = 7; // </script><!-- <b>"bold"</b> &lt; é';

/** An identifier with as many bytes as a name that C doesn't allow. @type {(name: string) => string} */
export const standIn = (name) => "q".repeat(Buffer.byteLength(name));

/** A kernel that keeps many values through a loop, in few registers. @type {(name: string, count: number) => string} */
const crowded = (name, count) => `
__attribute__((amdgpu_num_vgpr(24))) kernel void ${name}(global float *p, int rounds) {
  float kept[${count}];
  p += __builtin_amdgcn_workitem_id_x();
  _Pragma("unroll") for (int i = 0; i < ${count}; i++) kept[i] = p[64 * i];
  _Pragma("nounroll") for (int round = 0; round < rounds; round++) {
    _Pragma("unroll") for (int i = 0; i < ${count}; i++) kept[i] += kept[(i + 1) % ${count}] * p[round];
  }
  _Pragma("unroll") for (int i = 0; i < ${count}; i++) p[64 * i] = kept[i];
}`;

/** @param {number} heavyCount how many values the kernel `heavy` keeps */
export const sourceText = (
  heavyCount,
) => `${crowded("light", 8)}${crowded("heavy", heavyCount)}${crowded("middle", 32)}
kernel void ${standIn(ODD_NAME)}(global int *p) {
${ODD_LINE}
}
kernel void early(global int *p) {
  int value;
  __asm volatile("global_load_dword %0, %1, off" : "=&v"(value) : "v"(p));
  p[1] = value + 1;
}
`;

/**
 * Compiles OpenCL with line tables, and puts an odd name in the place of its stand-in.
 * @type {(name: string, source: string, odd?: string) => string}
 */
export function compile(name, source, odd = ODD_NAME) {
  writeFileSync(join(folder, `${name}.cl`), source);
  const flags = "-target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O2 -gline-tables-only".split(
    " ",
  );
  llvm("clang", ...flags, `${name}.cl`, "-o", `${name}.hsaco`);
  const path = join(folder, `${name}.hsaco`);
  const renamed = readFileSync(path, "latin1").replaceAll(
    standIn(odd),
    Buffer.from(odd).toString("latin1"),
  );
  writeFileSync(path, renamed, "latin1");
  return `${name}.hsaco`;
}

/** A kernel `long` of about this many instructions, in loops of 100, each with a source line. @param {number} count */
export function longKernel(count) {
  const lines = Array.from({ length: count }, (_, at) => {
    if (at % 100 === 99) return `s_cbranch_scc1 .L${at - 99}`;
    const [a, b, c] = [7, 31, 101].map((factor) => (((at * at) % 1009) * factor) % 251);
    return `.L${at}: v_fma_f32 v${a}, v${b}, v${c}, s${at % 64}`;
  });
  const start = ".text\n.globl long\n.type long,@function\nlong:";
  const end = `s_endpgm\n.size long, .-long\n.rodata\n.p2align 6\n.amdhsa_kernel long
    .amdhsa_next_free_vgpr 256\n.amdhsa_next_free_sgpr 64\n.end_amdhsa_kernel\n`;
  writeFileSync(join(folder, "long.s"), [start, ...lines, end].join("\n"));
  llvm("clang", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx900", "-g", "long.s", "-o", "long.hsaco");
  return "long.hsaco";
}

/** Each kernel's spilled VGPRs, as the compiler recorded them. @param {string} file */
export function recordedSpills(file) {
  const notes = llvm("llvm-readelf", "--notes", file);
  const found = notes.matchAll(/\.symbol: +(\w+)\.kd.*?\.vgpr_spill_count: +(\d+)/gs);
  return new Map([...found].map(([, name, count]) => [name, Number(count)]));
}

/** A kernel's instructions as llvm-objdump reads them. @type {(file: string, name: string) => { address: number, text: string, target?: number }[]} */
export function objdump(file, name) {
  const listing = llvm("llvm-objdump", `--disassemble-symbols=${name}`, file);
  const found = [...listing.matchAll(/^\t(.*?) *\/\/ (\w+):[^<\n]*(?:<\w+\+(\w+)>)?$/gm)];
  const start = Number(`0x${found[0][2]}`);
  return found.map(([, text, address, offset]) => ({
    address: Number(`0x${address}`),
    text,
    target: offset ? start + Number(offset) : undefined,
  }));
}

/** The innermost source line of each address, by llvm-symbolizer. @type {(file: string, addresses: number[]) => number[]} */
export function sourceLines(file, addresses) {
  const answers = llvm(
    "llvm-symbolizer",
    "--output-style=JSON",
    `--obj=${file}`,
    ...addresses.map(String),
  );
  /** @type {{ Symbol: { Line: number }[] }[]} */
  const rows = JSON.parse(answers);
  return rows.map((row) => row.Symbol[0].Line);
}
