//! Sweeps over the device libraries. The functions come from clang's and hiprtc's own headers.

use std::collections::HashSet;
use std::sync::LazyLock;

use gpuobj_compile::{Emit, Input, Language};
use testkit::{RunExt, llvm};

use crate::support::*;

const TARGETS: [&str; 7] =
    ["gfx900", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"];

struct Function {
    name: String,
    result: String,
    parameters: Vec<String>,
}

impl Function {
    /// The functions at the top of clang's dump of a syntax tree, where a line ends as
    /// `name 'result (parameter, parameter)' inline`.
    fn all_in(dump: &str) -> Vec<Self> {
        let parse = |line: &str| {
            let (head, rest) = line.strip_prefix("|-FunctionDecl")?.split_once(" '")?;
            let (result, parameters) = rest.split_once(")'")?.0.split_once('(')?;
            let parameters = parameters.split(", ").filter(|p| !["", "void"].contains(p));
            let parameters = parameters.map(|p| p.trim_end_matches("__private"));
            let parameters = parameters.map(|p| match p.strip_prefix("__private ") {
                Some(value) if !p.contains('*') => value.to_owned(),
                _ => p.to_owned(),
            });
            let name = head.rsplit(' ').next().filter(|_| !head.contains(" implicit "))?.into();
            Some(Self { name, result: result.trim().into(), parameters: parameters.collect() })
        };
        dump.lines().filter_map(parse).collect()
    }

    fn types(&self) -> impl Iterator<Item = &String> {
        self.parameters.iter().chain([&self.result])
    }

    fn mentions(&self, word: &str) -> bool {
        self.name.contains(word) || self.types().any(|text| text.contains(word))
    }
}

/// Source with a function that calls each of these.
fn callers<'a>(prefix: &str, functions: impl Iterator<Item = &'a Function>) -> String {
    let caller = |(index, Function { name, result, parameters }): (usize, &Function)| {
        let names: Vec<_> = (0..parameters.len()).map(|at| format!("a{at}")).collect();
        let list: Vec<_> = parameters.iter().zip(&names).map(|(t, a)| format!("{t} {a}")).collect();
        let list = list.join(", ");
        let names = names.join(", ");
        format!("{prefix} {result} call{index}({list}) {{ return {name}({names}); }}\n")
    };
    functions.enumerate().map(caller).collect()
}

const EXTENSIONS: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
";

/// What `opencl-c.h` declares, but for printf and the multisample images, which AMD lacks.
static OPENCL: LazyLock<Vec<Function>> = LazyLock::new(|| {
    let mut clang = llvm("clang");
    clang.args(["--target=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-nogpulib", "-cl-std=CL2.0"]);
    clang.args(["-cl-no-stdinc", "-fsyntax-only", "-Xclang", "-ast-dump", "-x", "cl", "-"]);
    let mut all = Function::all_in(&clang.text_with("#include <opencl-c.h>"));
    all.retain(|function| !function.mentions("...") && !function.mentions("msaa"));
    all
});

fn undefined(file: &[u8]) -> Vec<String> {
    let names = show("llvm-nm", &["--undefined-only", "--just-symbol-name"], file);
    names.lines().map(String::from).collect()
}

#[test]
#[ignore = "needs clang and device libraries"]
fn every_opencl_builtin_with_a_pointer_resolves() {
    let functions: Vec<_> = OPENCL.iter().filter(|function| function.mentions("*")).collect();
    assert!(functions.iter().filter(|function| function.mentions("__generic")).count() > 500);
    let source = EXTENSIONS.to_owned() + &callers("", functions.into_iter());
    for machine in Machine::both() {
        let job = job("gfx90a").options(["-Xclang", "-disable-llvm-passes"]);
        let source = Input::new("all.cl", source.as_bytes());
        let output =
            done(machine.compiler().compile(&job, source, Language::OpenCl20, Emit::Bitcode));
        assert_eq!(undefined(&output.bytes), [""; 0]);
    }
}

/// Links `source(target, part)` for each target, with the libraries that are carried. Debian's lack
/// some of these functions.
fn link_everywhere(language: Language, source: impl Fn(&str, usize) -> String) {
    let machine = Machine::current().with("AMD_COMGR_CACHE", "0");
    for (part, target) in TARGETS.into_iter().enumerate() {
        let job = if language == Language::Hip { hiprtc_job(target) } else { job(target) };
        let source = source(target, part);
        let source = Input::new("sweep", source.as_bytes());
        let job = job.options(["-w"]);
        let output = done(machine.compiler().compile(&job, source, language, Emit::Executable));
        assert_eq!(undefined(&output.bytes), [""; 0], "{target}");
    }
}

/// The first overload of each name: all that `always` chooses, and one target's part of the others.
fn share(all: &[Function], part: usize, always: impl Fn(&str) -> bool) -> Vec<&Function> {
    let mut seen = HashSet::new();
    let first = all.iter().filter(|function| seen.insert(&function.name)).enumerate();
    first.filter(|(at, f)| at % TARGETS.len() == part || always(&f.name)).map(|(_, f)| f).collect()
}

#[test]
#[ignore = "needs clang and device libraries"]
fn opencl_builtins_link_on_seven_targets() {
    let always = |name: &str| {
        let names = "sincos fract frexp modf remquo lgamma_r vload_half vloada_half4 vstore_half \
            vstore_half_rtz barrier get_global_id get_image_width read_imagef write_imagef \
            work_group_reduce_add work_group_scan_inclusive_min work_group_broadcast \
            sub_group_reduce_max sub_group_scan_exclusive_add sub_group_broadcast sub_group_all";
        name.starts_with("atomic_") || names.split_whitespace().any(|known| known == name)
    };
    link_everywhere(Language::OpenCl20, |target, part| {
        let has_images = !["gfx942", "gfx950"].contains(&target);
        let functions = share(&OPENCL, part, always).into_iter();
        let functions = functions.filter(|f| has_images || !f.mentions("image"));
        let printer = r#"kernel void k(float x, int4 v) { printf("%f %v4d %s\n", x, v, "a"); }"#;
        [EXTENSIONS, &callers("", functions), printer].concat()
    });
}

/// The device functions of hiprtc's header.
static HIP: LazyLock<Vec<Function>> = LazyLock::new(|| {
    let mut clang = llvm("clang");
    clang.args(["--cuda-device-only", "-nogpulib", "-D__AMDGCN_WAVEFRONT_SIZE=64"]);
    clang.args(&HIPRTC_OPTIONS[..8]).args([
        "-fsyntax-only",
        "-Xclang",
        "-ast-dump",
        "-x",
        "hip",
        "-",
    ]);
    let mut all = Function::all_in(&clang.text_with(&*HIPRTC_HEADER));
    let left_out = ["__ocml", "__ockl", "operator", "...", "hipCreateChannelDesc"];
    all.retain(|function| !left_out.iter().any(|word| function.mentions(word)));
    assert!(all.len() > 500);
    all
});

const KEPT: &str = "__device__ __attribute__((used))";

#[test]
#[ignore = "needs clang, device libraries and hiprtc"]
fn every_hip_device_function_resolves() {
    let source = callers(KEPT, HIP.iter());
    let job = hiprtc_job("gfx1100").options(["-Xclang", "-disable-llvm-passes"]);
    let source = Input::new("all", source.as_bytes());
    let output = Machine::current().compiler().compile(&job, source, Language::Hip, Emit::Bitcode);
    assert_eq!(undefined(&done(output).bytes), [""; 0]);
}

#[test]
#[ignore = "needs clang, device libraries and hiprtc"]
fn hip_device_functions_link_on_seven_targets() {
    let always = |name: &str| {
        let names = "sincosf wall_clock64 clock64 __syncthreads_count __shfl_xor __ballot atomicAdd \
            __float2half_rz __ll2float_ru";
        names.split_whitespace().any(|known| known == name)
    };
    let kernel = r#"__global__ void k(short2 *s, ushort2 *u, int *out) {
        out[threadIdx.x + gridDim.y] = amd_mixed_dot(s[0], s[1], 1, true) + amd_mixed_dot(u[0], u[1], 1u, false);
        printf("%d\n", out[0]); }"#;
    link_everywhere(Language::Hip, |_, part| {
        callers(KEPT, share(&HIP, part, always).into_iter()) + kernel
    });
}

#[test]
#[ignore = "needs clang and device libraries"]
fn library_functions_are_inlined() {
    for machine in Machine::both() {
        let source = Input::new("k.cl", KERNEL.as_bytes());
        let output =
            machine.compiler().compile(&job("gfx950"), source, Language::OpenCl12, Emit::Assembly);
        let text = String::from_utf8(done(output).bytes).unwrap();
        assert!(text.contains("s_endpgm") && !text.contains("get_global_id"), "{text}");
    }
}

#[test]
#[ignore = "needs clang and device libraries"]
fn calls_that_the_source_does_not_spell_are_found() {
    let machine = Machine::new();
    let header = machine.write("on disk/print.h", "#define SHOW(x) printf(\"%f\", tgamma(x))");
    let source = "#include <print.h>\n#define JOIN(a, b) a##b\n\
        kernel void k(global float *p) { p[0] = JOIN(co, sh)(p[1]); SHOW(p[2]); }";
    let output = done(machine.object(&job("gfx90a").search(header.parent().unwrap()), source));
    assert_eq!(undefined(&output.bytes), [""; 0]);
}

#[test]
#[ignore = "needs clang and device libraries"]
fn a_debug_build_can_use_functions_that_have_code_for_other_gpus() {
    let source = "kernel void k(global int *p) { p[0] = sub_group_scan_inclusive_add(p[1]); }";
    let output = done(Machine::new().object(&job("gfx1100").options(["-O0", "-g"]), source));
    assert!(show("llvm-objdump", &["-d"], &output.bytes).contains("scratch_store"));
}

/// A source with an `#include` gets the whole libraries, and any other only what it names.
#[test]
#[ignore = "needs clang and device libraries"]
fn hip_with_no_header_gives_the_same_code_as_with_the_whole_libraries() {
    let source = r#"#define JOIN(a, b) a##b
        extern "C" __attribute__((device)) float __ocml_sin_f32(float), JOIN(__ocml_, exp2_f32)(float);
        extern "C" __attribute__((device)) unsigned long __ockl_get_local_id(unsigned);
        extern "C" __attribute__((global)) void k(float *p) {
            p[__ockl_get_local_id(0)] = __ocml_sin_f32(p[1]) + JOIN(__ocml_, exp2_f32)(p[2]); }"#;
    let job = job("gfx1100").options(["-cuid=same"]).include(Input::new("empty.h", b""));
    for machine in Machine::both() {
        let [narrow, whole] = ["", "\n#include <empty.h>"].map(|end| {
            let source = [source, end].concat();
            let source = Input::new("k", source.as_bytes());
            done(machine.compiler().compile(&job, source, Language::Hip, Emit::Executable)).bytes
        });
        assert!(narrow == whole && undefined(&narrow).is_empty());
    }
}
