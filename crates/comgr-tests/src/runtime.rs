//! What a HIP program does before its first launch, on the real runtime.

use std::ffi::{CStr, c_char, c_void};
use std::{ptr, slice};

use crate::client::read;
use crate::hiprtc::{Program, print_loaded_comgrs};
use crate::library::{Function, function};

macro_rules! hip {
    ($($call:tt)*) => { assert_eq!(call!("hip", $($call)*), 0, "{}", stringify!($($call)*)) };
}

const CALLER: &str = r#"
__device__ float scaled(float);
extern "C" __global__ void first(float *p) { p[threadIdx.x] = scaled(p[threadIdx.x]); }"#;
const CALLEE: &str = "__device__ float scaled(float x) { return sinf(x) * 1234.5f; }";

/// Makes a stream, and then loads each fat binary and a program linked from two sources. All have a
/// kernel named `first`.
pub fn start(fat_binaries: &[&str]) {
    hip!(StreamCreate(&mut 0_u64));
    for path in fat_binaries {
        load(read(path).leak());
    }
    load(link(&[CALLER, CALLEE]));
    print_loaded_comgrs();
    // SAFETY: no preconditions. The runtime's destructors would wait for the pretend GPU.
    unsafe { libc::_exit(0) }
}

fn load(image: &[u8]) {
    let mut module = 0_u64;
    hip!(ModuleLoadData(&mut module, image.as_ptr()));
    hip!(ModuleGetFunction(&mut 0_u64, module, c"first"));
    assert_ne!(call!("hip", ModuleGetFunction(&mut 0_u64, module, c"missing")), 0);
}

fn link(sources: &[&str]) -> &'static [u8] {
    let mut state = 0_u64;
    hip!(rtcLinkCreate(0, 0, 0, &mut state));
    for (source, name) in sources.iter().zip([c"caller", c"callee"]) {
        let program = Program::compile(source, &[], &["-fgpu-rdc"]).unwrap();
        add_bitcode(state, program.bitcode().leak(), name);
    }
    let mut code: *const u8 = ptr::null();
    let mut size = 0_usize;
    hip!(rtcLinkComplete(state, &mut code, &mut size));
    // SAFETY: the code lasts until the state is destroyed, which it never is.
    unsafe { slice::from_raw_parts(code, size) }
}

/// This function alone has more arguments than [`Function`].
fn add_bitcode(state: u64, bitcode: &[u8], name: &CStr) {
    type AddData = extern "C" fn(
        u64,
        u32,
        *const u8,
        usize,
        *const c_char,
        u32,
        *const c_void,
        *const c_void,
    ) -> u32;
    const LLVM_BITCODE: u32 = 100;
    // SAFETY: this is its type in `hiprtc.h`.
    let add = unsafe { std::mem::transmute::<Function, AddData>(function("hiprtcLinkAddData")) };
    let none = ptr::null();
    assert_eq!(
        add(state, LLVM_BITCODE, bitcode.as_ptr(), bitcode.len(), name.as_ptr(), 0, none, none),
        0
    );
}
