//! The SPIR-V actions. No `amd-llvm-spirv` is to be had, so the tests put a stand-in in `PATH`. It takes
//! bitcode in the place of SPIR-V, and copies it.

use std::process::Command;
use std::slice::from_ref;

use testkit::{RunExt, llvm};

use crate::client::*;

const HIP_SOURCE: &str = r#"
#define DEVICE __attribute__((device))
#define KERNEL __attribute__((global))
extern "C" DEVICE float __ocml_sin_f32(float);
extern "C" KERNEL void wide(float *p) { for (int i = 0; p[i] > 0; i++) p[i] = __ocml_sin_f32(p[i]); }
template <class T> KERNEL __attribute__((amdgpu_flat_work_group_size(128, 256))) void narrow(T *p) { *p = 1; }
template KERNEL void narrow(int *);
"#;

/// What the translator makes of a module whose source was compiled with these options.
fn translated(options: &str) -> File {
    let mut clang = llvm("clang");
    clang.args("-x hip - --cuda-device-only --no-gpu-bundle-output -nogpuinc -nogpulib".split(' '));
    clang.args(
        "--offload-arch=gfx90a -g -O2 -Xclang -disable-llvm-passes -S -emit-llvm -o -".split(' '),
    );
    let record = options.replace(' ', "\\00");
    let module = format!(
        "{}@llvm.cmdline = private addrspace(1) constant [{} x i8] c\"{record}\\00\", section \".llvmcmd\"\n",
        clang.text_with(HIP_SOURCE),
        options.len() + 1
    );
    File::new(kind::SPIRV, "k.spv", output_of(&mut llvm("llvm-as"), module.as_bytes()))
}

fn output_of(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let output = command.run_with(input);
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

/// Each kernel's name and largest workgroup.
fn kernels(object: &File) -> Vec<String> {
    let root = get!(get_data_metadata(object.data())).unwrap();
    let list = get!(metadata_lookup(root, c"amdhsa.kernels")).unwrap();
    let describe = |index| {
        let kernel = get!(index_list_metadata(list, index)).unwrap();
        let values = [c".name", c".max_flat_workgroup_size"].map(|key| {
            text(&fetch!(get_metadata_string(get!(metadata_lookup(kernel, key)).unwrap())).unwrap())
        });
        values.join(" ")
    };
    let mut kernels: Vec<_> =
        (0..get!(get_metadata_list_size(list)).unwrap()).map(describe).collect();
    kernels.sort();
    kernels
}

pub fn through_the_translator() {
    let module = translated("-cc1 -O3 -fexceptions");
    let job = Job::new("gfx90a", NO_LANGUAGE, &[]);
    must!(action_info_set_device_lib_linking(job.0, 1));
    assert_eq!(job.make(SPIRV_TO_BC, from_ref(&module), kind::BC, "k.spv.bc").bytes, module.bytes);
    let compile = |module: &File| {
        let outcome = job.run(SPIRV_TO_RELOCATABLE, from_ref(module));
        assert_eq!((outcome.status, outcome.log.as_str()), (0, ""));
        job.make(LINK_EXECUTABLE, &outcome.files, kind::EXECUTABLE, "a.so")
    };
    let optimized = compile(&module);
    assert_eq!(kernels(&optimized), ["_Z6narrowIiEvPT_ 256", "wide 1024"]);

    // Only code that is not optimized keeps its variables on the stack.
    let uses_stack = |object: File| {
        let listing = job.make(DISASSEMBLE_EXECUTABLE, &[object], kind::SOURCE, "a.so.s");
        text(&listing.bytes).contains("src_private_base")
    };
    assert!(!uses_stack(optimized));
    assert!(uses_stack(compile(&translated("-cc1 -O0"))));

    let sizes = [64_usize, 128, 128, 256, 1024, 2048];
    must!(action_info_set_block_sizes(job.0, sizes.as_ptr(), sizes.len()));
    let expected = [
        "_Z6narrowIiEvPT_ 256",
        "_Z6narrowIiEvPT_.bs128 128",
        "wide 1024",
        "wide.bs128 128",
        "wide.bs256 256",
        "wide.bs64 64",
    ];
    assert_eq!(kernels(&compile(&module)), expected);
    let bitcode = job.make(SPIRV_TO_BC, from_ref(&module), kind::BC, "k.spv.bc");
    let checked = llvm("opt").args(["-passes=verify", "-disable-output"]).run_with(&bitcode.bytes);
    assert!(checked.status.success() && checked.stderr.is_empty(), "{checked:?}");
    assert_eq!(kernels(&job.make(CODEGEN, &[bitcode], kind::RELOCATABLE, "k.spv.bc.o")), expected);

    let source = File::new(kind::SOURCE, "k.hip", HIP_SOURCE);
    job.run(SPIRV_TO_BC, &[source]).assert_failed(INVALID_ARGUMENT, "SPIRV");
}

pub fn without_a_translator() {
    let source = [File::new(kind::SOURCE, "k.hip", HIP_SOURCE)];
    let job = Job::new("gfx90a", HIP, &["-nogpuinc"]);
    let module = job.make(TO_SPIRV, &source, kind::SPIRV, "k.hip.spv");
    assert!(module.bytes.starts_with(b"\x03\x02\x23\x07"));
    for name in ["wide", "_Z6narrowIiEvPT_", "__ocml_sin_f32"] {
        assert!(text(&module.bytes).contains(name), "{name}");
    }
    let relocatable = Job::new("gfx90a", HIP, &["-nogpuinc", "-fgpu-rdc"]);
    assert_eq!(
        relocatable.make(TO_SPIRV, &source, kind::SPIRV, "k.hip.spv").bytes[..4],
        module.bytes[..4]
    );
    for action in [SPIRV_TO_BC, SPIRV_TO_RELOCATABLE] {
        job.run(action, from_ref(&module)).assert_failed(ERROR, "needs amd-llvm-spirv");
    }
    let opencl = Job::new("gfx90a", OPENCL_1_2, &[]);
    opencl.run(TO_SPIRV, &source).assert_failed(INVALID_ARGUMENT, "HIP");

    must!(action_info_set_isa_name(job.0, c"spirv64-amd-amdhsa--amdgcnspirv"));
    let bitcode = job.make(TO_BC, &source, kind::BC, "k.hip.bc");
    assert!(llvm("llvm-dis").text_with(&bitcode.bytes).contains("triple = \"spirv64-amd-amdhsa\""));
    job.run(CODEGEN, &[bitcode]).assert_failed(INVALID_ARGUMENT, "names no GPU");
}
