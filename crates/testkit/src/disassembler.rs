//! LLVM's disassembler, through its C interface: the peer in benchmarks, and the reference for the
//! releases that come without headers.
//!
//! It crashes on some invalid bytes, so give it real code only, or be ready for the signal.
#![expect(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::Mutex;

use libloading::Library;

use crate::Release;

type Pointer = *mut c_void;
type Create = unsafe extern "C" fn(
    *const c_char,
    *const c_char,
    *const c_char,
    Pointer,
    c_int,
    Pointer,
    Pointer,
) -> Pointer;
type Disassemble = unsafe extern "C" fn(Pointer, *const u8, u64, u64, *mut c_char, usize) -> usize;

/// `LLVMDisasmInstruction` for one processor. The library stays loaded.
pub struct Disassembler {
    context: Pointer,
    disassemble: Disassemble,
    text: [c_char; 512],
}

impl Disassembler {
    /// LLVM 22's. `features` is as for `-mattr`, and may be empty.
    pub fn new(processor: &str, features: &str) -> Self {
        Self::of(Release::Llvm22, processor, features)
    }

    /// That of any release.
    pub fn of(release: Release, processor: &str, features: &str) -> Self {
        // Registering a target is not safe on two threads at once.
        static STARTING: Mutex<()> = Mutex::new(());
        let _alone = STARTING.lock();
        let [processor, features] = [processor, features].map(|text| CString::new(text).unwrap());
        // SAFETY: the types are those of llvm-c/Disassembler.h, and the library is never unloaded.
        unsafe {
            let library = Library::new(release.library());
            let library = Box::leak(Box::new(library.expect("no LLVM; run scripts/setup")));
            for part in ["TargetInfo", "TargetMC", "Disassembler"] {
                let name = format!("LLVMInitializeAMDGPU{part}");
                library.get::<unsafe extern "C" fn()>(name.as_bytes()).unwrap()();
            }
            let create = library.get::<Create>(b"LLVMCreateDisasmCPUFeatures").unwrap();
            let (triple, none) = (c"amdgcn-amd-amdhsa".as_ptr(), null_mut());
            let context =
                create(triple, processor.as_ptr(), features.as_ptr(), none, 0, none, none);
            assert!(!context.is_null(), "LLVM has no disassembler for {processor:?}");
            let disassemble = *library.get(b"LLVMDisasmInstruction").unwrap();
            Self { context, disassemble, text: [0; 512] }
        }
    }

    /// Decodes and formats the first instruction, and returns its size, or 0 if it is invalid.
    pub fn disassemble(&mut self, bytes: &[u8]) -> usize {
        let (length, text, room) = (bytes.len() as u64, self.text.as_mut_ptr(), self.text.len());
        // SAFETY: both buffers are passed with their lengths.
        unsafe { (self.disassemble)(self.context, bytes.as_ptr(), length, 0, text, room) }
    }

    /// The text of the last valid instruction.
    pub fn text(&self) -> &str {
        // SAFETY: the buffer starts as zeros, and LLVM terminates what it writes.
        unsafe { CStr::from_ptr(self.text.as_ptr()) }.to_str().unwrap().trim()
    }
}
