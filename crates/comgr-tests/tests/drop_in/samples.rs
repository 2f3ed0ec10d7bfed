//! Code objects of every version, bitcode and bundles, built once for each run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use testkit::{RunExt, llvm};

const OPENCL: &str = "
__attribute__((visibility(\"protected\"))) global int counter = 3;
global int zeros[64];
constant int table[4] = {1, 2, 3, 4};
static inline int twice(int x) { return x * 2 + table[x & 3]; }
__attribute__((noinline)) int helper(int x) { return twice(x) + counter; }
kernel void first(global int *p, int n) {
  for (int i = 0; i < n; i++) p[i] = helper(p[i]) + zeros[i];
}
kernel void second(global const float *restrict x, global volatile float *y) { *y = *x > 1 ? *x * 3.5f : 2; }
";

/// Name expressions, recorded as hiprtc does.
const HIP: &str = r#"
#define DEVICE __attribute__((device))
template <class T, unsigned N> __attribute__((global)) void k(T *p) { *p = N; }
namespace n { DEVICE int variable; }
extern "C" DEVICE const void *__amdgcn_name_expr_0[] = {"k<float, 16u>", (void *)k<float, 16u>};
extern "C" DEVICE const void *__amdgcn_name_expr_1[] = {"&n::variable", (void *)&n::variable};
"#;

/// What compilers don't write: aliases, labels, data among the code, bad words, odd sizes, odd metadata.
const ASSEMBLY: &str = r#"
.file "odd.s"
.text
  s_nop 0
b: a:
  s_branch label
  .long 0xffffffff
  buffer_load_format_xyzw v[100:103], v[100:101], s[96:99], s100 idxen offen offset:4095 glc slc
label:
  s_cbranch_scc0 a
  s_branch -100
  s_branch 1000
  s_call_b64 s[0:1], label
  s_call_b64 s[0:1], 0
.type text,@object
text: .ascii "hello world, this is\0\1\2\3"
.type word,@object
word: .ascii "abcd"
.globl f
.type f,@function
f: s_mov_b32 s0, elsewhere@gotpcrel32@lo
  .byte 1, 2
g: .byte 3, 4
  s_endpgm
  .long 0, 0, 0
.section .text.two,"ax"
h: s_endpgm
  .long 0xd1000000
.comm shared,4,8
.section .note,"a",@note
  .long 7, end - start, 32
  .asciz "AMDGPU"
  .p2align 2
start:
  .byte 0x87, 0xa1, 'b', 0xcb, 0x3f, 0xf8, 0, 0, 0, 0, 0, 0, 0xa1, 'a', 0xc0, 5, 0xff, 0xc3, 0xc2
  .byte 0xa1, 'c', 0xca, 0x60, 0xad, 0x78, 0xec, 0xfe, 0, 0xa0, 0x90
end:
  .p2align 2
"#;

/// The clang, the code object version and the target of each OpenCL sample.
const BUILDS: &[(u32, u32, &str)] = &[
    (15, 2, "gfx906"),
    (15, 2, "gfx803"),
    (15, 2, "gfx900:xnack-"),
    (15, 3, "gfx906"),
    (15, 3, "gfx908:sramecc-:xnack-"),
    (15, 4, "gfx906"),
    (22, 4, "gfx1030"),
    (22, 5, "gfx906"),
    (22, 5, "gfx90a:xnack+"),
    (22, 6, "gfx942:sramecc+"),
    (22, 6, "gfx1201"),
];

/// The folder of all samples.
pub fn folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = crate::scratch("samples");
        build(&folder);
        folder
    });
    &FOLDER
}

/// The samples whose names end in one of these ways.
pub fn ending_in(endings: &[&str]) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
    let is_wanted =
        |path: &PathBuf| endings.iter().any(|end| path.to_str().unwrap().ends_with(end));
    let mut paths: Vec<_> = paths.filter(is_wanted).collect();
    assert!(!paths.is_empty());
    paths.sort();
    paths
}

fn build(folder: &Path) {
    for (name, text) in [("k.cl", OPENCL), ("names.hip", HIP), ("odd.s", ASSEMBLY)] {
        fs::write(folder.join(name), text).unwrap();
    }
    let run = |mut tool: Command, arguments: &str| {
        tool.args(arguments.split(' ')).current_dir(folder).text();
    };
    let clang = |version| Command::new(format!("clang-{version}"));
    let link = |name: &str| run(llvm("ld.lld"), &format!("-shared {name}.o -o {name}.so"));
    let opencl =
        "-target amdgcn-amd-amdhsa -nogpulib -O2 -g -cl-std=CL2.0 -cl-kernel-arg-info -c k.cl";
    for (compiler, version, target) in BUILDS {
        let name = format!("v{version}-{}", target.split(':').next().unwrap());
        run(
            clang(*compiler),
            &format!("{opencl} -mcpu={target} -mcode-object-version={version} -o {name}.o"),
        );
        link(&name);
    }
    run(clang(22), &format!("{opencl} -mcpu=gfx1010 -mwavefrontsize64 -o wave64-gfx1010.o"));
    run(llvm("llvm-strip"), "v4-gfx906.so -o stripped.so");
    run(llvm("llvm-mc"), "-triple=amdgcn-amd-amdhsa -mcpu=gfx906 -filetype=obj odd.s -o odd.o");
    link("odd");

    let hip = "names.hip --cuda-device-only --offload-arch=gfx906 -nogpulib -nogpuinc -O2 -g -w";
    run(clang(15), &format!("{hip} --no-gpu-bundle-output -fgpu-rdc -c -emit-llvm -o names.bc"));
    run(clang(15), "-target amdgcn-amd-amdhsa -mcpu=gfx906 -nogpulib -c names.bc -o names.o");
    link("names");

    let entries = [
        ("host-x86_64-unknown-linux-gnu", "/dev/null"),
        ("hipv4-amdgcn-amd-amdhsa--gfx906", "v4-gfx906.so"),
        ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+", "v5-gfx90a.so"),
        ("hip-amdgcn-amd-amdhsa--gfx1030", "v4-gfx1030.so"),
    ];
    let inputs = entries.map(|(_, file)| format!("-input={file}")).join(" ");
    let bundle = format!("-type=o -targets={} {inputs}", entries.map(|(id, _)| id).join(","));
    run(llvm("clang-offload-bundler"), &format!("{bundle} -output=plain.bundle"));
    let bitcode = "-type=bc -targets=host-x86_64-unknown-linux-gnu,hip-amdgcn-amd-amdhsa--gfx906";
    run(
        llvm("clang-offload-bundler"),
        &format!("{bitcode} -input=/dev/null -input=names.bc -output=bc.bundle"),
    );
    run(llvm("llvm-ar"), "rcS bundles.a bc.bundle");
    // comgr 6.3.3 can't read the later format.
    let mut bundler = llvm("clang-offload-bundler");
    bundler.env("COMPRESSED_BUNDLE_FORMAT_VERSION", "2");
    run(bundler, &format!("{bundle} -compress -output=compressed.bundle"));
}
