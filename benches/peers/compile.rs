//! Each language from source to a code object, beside comgr 6.3.3 once it is loaded and warm.

use std::path::Path;

use gpuobj_compile::{Compiler, Emit, Input, Job, Language};
use libloading::Library;
use testkit::comgr::{Comgr, Request, action, language};
use testkit::{bench, inputs};

const RUNS: usize = 5;
const ISA: &str = "amdgcn-amd-amdhsa--gfx90a";
const HEADER: &str = "hiprtc_runtime.h";

struct Case {
    name: &'static str,
    language: Language,
    /// `NUMBER` in it makes each source new.
    source: &'static str,
    /// With `-include`, it gets hiprtc's header.
    options: &'static str,
    comgr_language: u64,
    comgr_actions: &'static [u64],
}

impl Case {
    fn compile_with(&self, comgr: &Comgr, source: &str, header: Option<&[u8]>) {
        comgr.run(&Request {
            isa: ISA,
            language: self.comgr_language,
            actions: self.comgr_actions,
            options: self.options,
            source,
            include: header.map(|text| (HEADER, text)),
        });
    }
}

const OPENCL: Case = Case {
    name: "OpenCL 1.2",
    language: Language::OpenCl12,
    source: "kernel void k(global float *p) { size_t i = get_global_id(0); p[i] = sqrt(p[i]) * NUMBER; }",
    options: "-O3",
    comgr_language: language::OPENCL_1_2,
    comgr_actions: &[action::ADD_PRECOMPILED_HEADERS, action::SOURCE_TO_EXECUTABLE],
};

const HIP: Case = Case {
    name: "HIP with no header",
    language: Language::Hip,
    source: "__attribute__((global)) void k(float *p) { p[__builtin_amdgcn_workitem_id_x()] *= NUMBER; }",
    options: "-O3 -nogpuinc",
    comgr_language: language::HIP,
    comgr_actions: &[action::SOURCE_TO_RELOCATABLE, action::LINK],
};

const CASES: [Case; 6] = [
    OPENCL,
    Case { name: "OpenCL 2.0", language: Language::OpenCl20, comgr_language: language::OPENCL_2_0, ..OPENCL },
    HIP,
    Case {
        name: "HIP with hiprtc's header",
        source: "__global__ void k(float *p) { p[threadIdx.x] = sqrtf(p[blockIdx.x]) * NUMBER; }",
        options: "-O3 -nogpuinc -std=c++14 -w -D__HIPCC_RTC__ -include hiprtc_runtime.h",
        ..HIP
    },
    Case {
        name: "LLVM IR",
        language: Language::LlvmIr,
        source: "target triple = \"amdgcn-amd-amdhsa\"
            define amdgpu_kernel void @k(ptr addrspace(1) %p) { store i32 NUMBER, ptr addrspace(1) %p\n ret void }",
        options: "-O3 -x ir",
        comgr_language: language::LLVM_IR,
        comgr_actions: &[action::CODEGEN, action::LINK],
    },
    Case {
        name: "assembly",
        language: Language::Assembly,
        source: ".globl k\nk: v_mov_b32 v0, NUMBER\ns_endpgm",
        options: "-O3",
        comgr_language: language::NONE,
        comgr_actions: &[action::ASSEMBLE, action::LINK],
    },
];

pub fn run() {
    let comgr = Comgr::load();
    let header = hiprtc_header();
    let mut count = 2;
    for case in CASES {
        let mut new_source = || {
            count += 1;
            case.source.replace("NUMBER", &count.to_string())
        };
        let header = case.options.contains(HEADER).then_some(&header[..]);
        let mut job = Job::new().target(ISA.parse().unwrap()).options(case.options.split(' '));
        job = header.into_iter().fold(job, |job, text| job.include(Input::new(HEADER, text)));
        let ours = |compiler: &Compiler, source: &str| {
            let source = Input::new("k", source.as_bytes());
            bench::function(|| {
                _ = compiler.compile(&job, source, case.language, Emit::Executable).unwrap()
            })
        };
        let with = |name: &str, value: &Path| {
            Compiler::with_env(std::env::vars_os().chain([(name.into(), value.into())]))
        };

        let peer = bench::best_of(RUNS + 1, || {
            let source = new_source();
            bench::function(|| case.compile_with(&comgr, &source, header))
        });
        let report = |state: &str, run: &mut dyn FnMut() -> bench::Cost| {
            bench::compare(
                &format!("{}, {state}", case.name),
                bench::best_of(RUNS, run),
                "comgr 6.3.3",
                peer,
            );
        };
        report("cache off", &mut || ours(&with("AMD_COMGR_CACHE", "0".as_ref()), &new_source()));
        report("cold", &mut || {
            let empty = testkit::tempdir().unwrap();
            ours(&with("AMD_COMGR_CACHE_DIR", empty.path()), &new_source())
        });
        let cache = testkit::tempdir().unwrap();
        let (warm, repeated) = (with("AMD_COMGR_CACHE_DIR", cache.path()), new_source());
        ours(&warm, &repeated);
        if header.is_some() {
            report("new source, warm header", &mut || ours(&warm, &new_source()));
        }
        report("cached", &mut || ours(&warm, &repeated));
        if header.is_some() {
            let [ours, peer] = bench::best_in_turns(RUNS, |side| {
                let compile = |source: String| match side {
                    0 => _ = ours(&warm, &source),
                    _ => case.compile_with(&comgr, &source, header),
                };
                let sources = [new_source(), new_source()];
                bench::function(|| {
                    std::thread::scope(|scope| {
                        _ = sources.map(|source| scope.spawn(|| compile(source)))
                    })
                })
            });
            bench::compare(
                &format!("{}, new sources on two threads", case.name),
                ours,
                "comgr 6.3.3",
                peer,
            );
        }
    }
}

/// The header that hiprtc 6.3.3 puts before every source.
#[expect(unsafe_code, reason = "reads a C library's data")]
fn hiprtc_header() -> Vec<u8> {
    // SAFETY: the library holds only this array and its size.
    unsafe {
        let library = Library::new(inputs::path("rocm-6.3.3/lib/libhiprtc-builtins.so")).unwrap();
        let text = *library.get::<*const u8>(b"__hipRTC_header").unwrap();
        let size = **library.get::<*const u32>(b"__hipRTC_header_size").unwrap();
        std::slice::from_raw_parts(text, size as usize).to_vec()
    }
}
