//! Each language from source to a code object, beside comgr 6.3.3 once it is loaded and warm.

use std::ffi::CString;
use std::path::Path;

use gpuobj_compile::{Compiler, Emit, Input, Job, Language};
use libloading::Library;
use testkit::{bench, inputs};

const RUNS: usize = 5;
const ISA: &str = "amdgcn-amd-amdhsa--gfx90a";
const HEADER: &str = "hiprtc_runtime.h";

/// comgr 2.x's numbers.
mod number {
    pub const ADD_PRECOMPILED_HEADERS: u64 = 1;
    pub const CODEGEN: u64 = 6;
    pub const LINK: u64 = 9;
    pub const ASSEMBLE: u64 = 10;
    pub const SOURCE_TO_RELOCATABLE: u64 = 16;
    pub const SOURCE_TO_EXECUTABLE: u64 = 17;
    pub const SOURCE: u64 = 1;
    pub const INCLUDE: u64 = 2;
    pub const BITCODE: u64 = 6;
}
use number::*;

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

const OPENCL: Case = Case {
    name: "OpenCL 1.2",
    language: Language::OpenCl12,
    source: "kernel void k(global float *p) { size_t i = get_global_id(0); p[i] = sqrt(p[i]) * NUMBER; }",
    options: "-O3",
    comgr_language: 1,
    comgr_actions: &[ADD_PRECOMPILED_HEADERS, SOURCE_TO_EXECUTABLE],
};

const HIP: Case = Case {
    name: "HIP with no header",
    language: Language::Hip,
    source: "__attribute__((global)) void k(float *p) { p[__builtin_amdgcn_workitem_id_x()] *= NUMBER; }",
    options: "-O3 -nogpuinc",
    comgr_language: 4,
    comgr_actions: &[SOURCE_TO_RELOCATABLE, LINK],
};

const CASES: [Case; 6] = [
    OPENCL,
    Case { name: "OpenCL 2.0", language: Language::OpenCl20, comgr_language: 2, ..OPENCL },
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
        comgr_language: 5,
        comgr_actions: &[CODEGEN, LINK],
    },
    Case {
        name: "assembly",
        language: Language::Assembly,
        source: ".globl k\nk: v_mov_b32 v0, NUMBER\ns_endpgm",
        options: "-O3",
        comgr_language: 0,
        comgr_actions: &[ASSEMBLE, LINK],
    },
];

pub fn run() {
    let comgr = Comgr::load(&inputs::path("rocm-6.3.3/lib/libamd_comgr.so.2"));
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
            bench::function(|| comgr.compile(&case, &source, header))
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
                    _ => comgr.compile(&case, &source, header),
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

/// It stays loaded, since LLVM does not expect to be unloaded.
struct Comgr(&'static Library);

#[expect(unsafe_code, reason = "calls a C library")]
impl Comgr {
    fn load(path: &Path) -> Self {
        // SAFETY: comgr's initializers have no preconditions.
        Self(Box::leak(Box::new(unsafe { Library::new(path) }.unwrap())))
    }

    fn call(&self, name: &str, arguments: &[u64]) {
        let [a, b, c, d] = std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0));
        // SAFETY: each function called here takes up to four integers, handles or pointers, which
        // all travel in registers, and each pointer's target outlives the call.
        let status = unsafe {
            let name = format!("amd_comgr_{name}");
            self.0.get::<extern "C" fn(u64, u64, u64, u64) -> u32>(name.as_bytes()).unwrap()(
                a, b, c, d,
            )
        };
        assert_eq!(status, 0, "{name} {arguments:?}");
    }

    fn create(&self, name: &str, kind: Option<u64>) -> u64 {
        let mut handle = 0_u64;
        self.call(name, &kind.into_iter().chain([&raw mut handle as u64]).collect::<Vec<_>>());
        handle
    }

    /// The handles are left for the end of the process.
    fn compile(&self, case: &Case, source: &str, header: Option<&[u8]>) {
        let c_string = |text: &str| CString::new(text).unwrap();
        let mut set = self.create("create_data_set", None);
        let kind = if case.language == Language::LlvmIr { BITCODE } else { SOURCE };
        let files = [(kind, "k", source.as_bytes())].into_iter();
        for (kind, name, bytes) in files.chain(header.map(|text| (INCLUDE, HEADER, text))) {
            let data = self.create("create_data", Some(kind));
            self.call("set_data", &[data, bytes.len() as u64, bytes.as_ptr() as u64]);
            self.call("set_data_name", &[data, c_string(name).as_ptr() as u64]);
            self.call("data_set_add", &[set, data]);
        }
        let options: Vec<CString> = case.options.split(' ').map(c_string).collect();
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        for &action in case.comgr_actions {
            let (info, result) =
                (self.create("create_action_info", None), self.create("create_data_set", None));
            let count = if action == LINK { 0 } else { options.len() as u64 };
            self.call("action_info_set_isa_name", &[info, c_string(ISA).as_ptr() as u64]);
            self.call("action_info_set_language", &[info, case.comgr_language]);
            self.call("action_info_set_option_list", &[info, options.as_ptr() as u64, count]);
            self.call("do_action", &[action, info, set, result]);
            set = result;
        }
    }
}
