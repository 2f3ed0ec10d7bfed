//! Compiling through hiprtc, which finds a comgr by itself.

use std::ffi::c_char;
use std::thread;

use testkit::bench::{self, Cost};

use crate::client::{c_string, from_c, text, with_array};

macro_rules! hiprtc {
    ($($call:tt)*) => { assert_eq!(call!("hiprtc", $($call)*), 0, "{}", stringify!($($call)*)) };
}

const KERNELS: &str = r#"
#include "scale.h"
template <class T, unsigned N> __global__ void k(T *p) {
  __shared__ T tile[N];
  tile[threadIdx.x % N] = sinf(p[threadIdx.x]) + sqrtf(p[blockIdx.x]);
  __syncthreads();
  p[threadIdx.x] = powf(tile[0], SCALE);
}
namespace n { __global__ void say(int x) { printf("x is %d\n", x); } }
"#;

const SMALL_KERNEL: &str = "
template <class T, unsigned N> __global__ void k(T *p) { p[threadIdx.x] = sqrtf(p[blockIdx.x]) * N; }";

pub struct Program(u64);

impl Program {
    /// The program, or the log of its failure.
    pub fn compile(source: &str, expressions: &[&str], options: &[&str]) -> Result<Self, String> {
        let mut program = 0_u64;
        let mut header = c"#define SCALE 1.5f".as_ptr();
        let mut name = c"scale.h".as_ptr();
        hiprtc!(CreateProgram(&mut program, &c_string(source), c"mine", 1, &mut header, &mut name));
        for expression in expressions {
            hiprtc!(AddNameExpression(program, &c_string(expression)));
        }
        if with_array(options, |array, count| {
            call!("hiprtc", CompileProgram(program, count, array))
        }) == 0
        {
            return Ok(Self(program));
        }
        let mut size = 0_usize;
        hiprtc!(GetProgramLogSize(program, &mut size));
        let mut log = vec![0_u8; size + 1];
        hiprtc!(GetProgramLog(program, log.as_mut_ptr()));
        Err(text(&log))
    }

    fn code(&self) -> Vec<u8> {
        let mut size = 0_usize;
        hiprtc!(GetCodeSize(self.0, &mut size));
        let mut code = vec![0_u8; size];
        hiprtc!(GetCode(self.0, code.as_mut_ptr()));
        code
    }

    pub fn bitcode(&self) -> Vec<u8> {
        let mut size = 0_usize;
        hiprtc!(GetBitcodeSize(self.0, &mut size));
        let mut bitcode = vec![0_u8; size];
        hiprtc!(GetBitcode(self.0, bitcode.as_mut_ptr()));
        bitcode
    }

    fn lowered(&self, expression: &str) -> String {
        let mut name: *const c_char = std::ptr::null();
        hiprtc!(GetLoweredName(self.0, &c_string(expression), &mut name));
        from_c(name)
    }
}

/// Writes `kernels.so`, and prints the lowered names, an error's log, and each comgr that is loaded.
pub fn check(options: &str, folder: &str) {
    let options: Vec<&str> = options.split(' ').collect();
    let expressions = ["k<float, 16u>", "k<double, 4u>", "n::say"];
    let program = Program::compile(KERNELS, &expressions, &options);
    let program = program.unwrap_or_else(|log| panic!("{log}"));
    if !options.contains(&"-fgpu-rdc") {
        std::fs::write(format!("{folder}/kernels.so"), program.code()).unwrap();
    }
    for expression in expressions {
        println!("{expression} = {}", program.lowered(expression));
    }
    let log = Program::compile("__global__ void k() { mistake(); }", &[], &options).err();
    println!("{}", log.expect("a failure"));
    print_loaded_comgrs();
}

pub fn print_loaded_comgrs() {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let paths = maps.lines().filter_map(|line| line.find('/').map(|start| &line[start..]));
    paths.filter(|path| path.contains("libamd_comgr")).for_each(|path| println!("loaded {path}"));
}

/// The cost of eight compiles, after one that warms up.
pub fn time(job: &str, size: &str) -> Cost {
    let kernels = if size == "small" { SMALL_KERNEL } else { KERNELS };
    let compile = |number: usize| {
        let source = format!("{kernels}\n__global__ void unique(int *p) {{ *p = {number}; }}");
        let program = Program::compile(&source, &["k<float, 16u>"], &["--offload-arch=gfx90a"]);
        assert!(program.unwrap().code().starts_with(b"\x7fELF"));
    };
    compile(0);
    bench::function(|| match job {
        "new" => (1..9).for_each(compile),
        "repeated" => [0; 8].into_iter().for_each(compile),
        "threads" => thread::scope(|scope| {
            scope.spawn(|| (1..5).for_each(compile));
            (5..9).for_each(compile);
        }),
        _ => panic!("no job {job}"),
    })
}
