import { addTo } from "./dom.js";
import { rowsOf } from "./unpack.js";

/** Neighbouring source lines differ in colour, and `theme.css` has this many. */
const HUES = 6;

/** One kernel's page, indexed. An instruction is known by its position. */
export class Code {
  /** @type {Map<string, number>} */
  positions = new Map();
  /** Where each block starts. @type {Map<string, number>} */
  labels = new Map();
  /** Each instruction's block. @type {Block[]} */
  blockOf = [];
  /** The label that each branch leads to. @type {Map<number, string>} */
  targets = new Map();
  /** The branches that lead to each label. @type {Map<string, number[]>} */
  origins = new Map();
  /** For each file and line, its instructions and those inlined there. @type {Map<string, Map<number, number[]>>} */
  lines = new Map();
  /** @type {Map<string, Map<number, number>>} */
  #hues = new Map();
  /** For each of the page's frames, it and its callers, without those that have no line. @type {Frame[][]} */
  #stacks = [];

  /**
   * @param {Page} page
   * @param {Finding[]} findings
   */
  constructor(page, findings) {
    this.page = page;
    this.analysis = page.analysis;
    /** @type {Instruction[]} */
    this.instructions = rowsOf(page.instructions);
    this.spills = new Map(page.spills);
    /** @type {Map<string | undefined, Finding[]>} */
    this.findings = new Map();
    for (const finding of findings) addTo(this.findings, finding.address, finding);
    this.instructions.forEach(({ address }, at) => {
      this.positions.set(address, at);
    });
    for (const frame of /** @type {PageFrame[]} */ (rowsOf(page.frames))) {
      const callers = frame.caller === undefined ? [] : this.#stacks[frame.caller];
      this.#stacks.push(frame.file && frame.line ? [frame, ...callers] : callers);
    }
    this.peak = this.instructions.findIndex((it) => liveVectors(it) === page.analysis.peak_vectors);
    this.#indexBlocks(rowsOf(page.blocks));
    this.#indexLines();
  }

  /** @param {Block[]} blocks */
  #indexBlocks(blocks) {
    for (const block of blocks) {
      const first = this.positions.get(block.address);
      if (first === undefined) continue;
      this.labels.set(block.label, first);
      const last = first + block.instructions - 1;
      for (let at = first; at <= last; at++) this.blockOf[at] = block;
      const taken = block.successors.find(({ kind }) => kind !== "not_taken");
      if (taken && this.workOf(last) === "branch") {
        this.targets.set(last, taken.label);
        addTo(this.origins, taken.label, last);
      }
    }
  }

  #indexLines() {
    for (const { path } of this.page.files) this.lines.set(path, new Map());
    for (const at of this.instructions.keys()) {
      for (const { file, line } of this.framesOf(at)) {
        const lines = this.lines.get(file ?? "");
        if (lines && line && lines.get(line)?.at(-1) !== at) addTo(lines, line, at);
      }
    }
    for (const [path, lines] of this.lines) {
      const sorted = [...lines.keys()].sort((a, b) => a - b);
      this.#hues.set(path, new Map(sorted.map((line, rank) => [line, rank % HUES])));
    }
  }

  /** The file to show first: one that was read, with the most lines that have code. */
  mainFile() {
    const read = this.page.files.filter((file) => file.lines);
    const count = (/** @type {Excerpt} */ file) => this.lines.get(file.path)?.size ?? 0;
    const ranked = (read.length > 0 ? read : this.page.files).toSorted(
      (a, b) => count(b) - count(a),
    );
    return ranked.at(0)?.path;
  }

  /** An instruction's kind of work, such as `matrix`. @param {number} at */
  workOf(at) {
    return this.page.work[this.instructions[at].text.split(" ", 1)[0]] ?? "other";
  }

  /** An instruction's frames that have a line, the innermost first. @param {number} at */
  framesOf(at) {
    const { frame } = this.instructions[at];
    return frame === undefined ? [] : this.#stacks[frame];
  }

  /** @type {(at: number, file: string | undefined) => number | undefined} */
  lineIn = (at, file) => this.framesOf(at).find((frame) => frame.file === file)?.line ?? undefined;

  /** @type {(file: string | undefined, line: number | undefined) => number[]} */
  instructionsOf = (file, line) => this.lines.get(file ?? "")?.get(line ?? 0) ?? [];

  /** The class that colours a line and its instructions. @type {(file: string | undefined, line: number | undefined) => string} */
  hueOf = (file, line) => {
    const hue = this.#hues.get(file ?? "")?.get(line ?? 0);
    return hue === undefined ? "" : `hue${hue}`;
  };

  /** The positions of the instructions that pass a test. @param {(instruction: Instruction) => boolean} test */
  where(test) {
    return [...this.instructions.keys()].filter((at) => test(this.instructions[at]));
  }
}

/** @type {(instruction: Instruction) => number} */
export const liveVectors = ({ live_vgprs, live_agprs }) => live_vgprs + live_agprs;

/** The pairs of registers that have one name, without `_lo` and `_hi`. */
const PAIRS = ["vcc", "exec", "flat_scratch"];

/** The 32-bit registers that an operand such as `v[4:7]` or `vcc` stands for. @param {string} operand */
export function registersIn(operand) {
  const range = /^([a-z]+)\[(\d{1,4}):(\d{1,4})\]$/.exec(operand);
  if (!range) return PAIRS.includes(operand) ? [`${operand}_lo`, `${operand}_hi`] : [operand];
  const [first, last] = [Number(range[2]), Number(range[3])];
  return Array.from({ length: last - first + 1 }, (_, at) => `${range[1]}${first + at}`);
}

/** The reverse: registers as operands, with neighbours in one range. @param {string[]} registers */
export function operandsOf(registers) {
  /** @type {{ file: string, first: number, last: number }[]} */
  const runs = [];
  for (const register of registers) {
    const [, file = register, digits] = /^([vsa]|ttmp)(\d+)$/.exec(register) ?? [];
    const [run, index] = [runs.at(-1), Number(digits)];
    const pair = PAIRS.find((name) => run?.file === `${name}_lo` && file === `${name}_hi`);
    if (run && pair) run.file = pair;
    else if (run?.file === file && run.last + 1 === index) run.last = index;
    else runs.push({ file, first: index, last: index });
  }
  return runs.map(({ file, first, last }) => {
    if (Number.isNaN(first)) return file;
    return first === last ? `${file}${first}` : `${file}[${first}:${last}]`;
  });
}
