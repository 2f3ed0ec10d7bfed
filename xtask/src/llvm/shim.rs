//! Building `shim.cpp` against Debian's LLVM 22, and calling it.
#![expect(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::sync::LazyLock;

use libloading::Library;
use testkit::RunExt;

#[repr(C)]
pub struct Reply {
    pub opcode: u32,
    pub size: u32,
    length: u32,
    pub bytes: [u8; 20],
    text: [u8; 1024],
}

impl Reply {
    fn new() -> Self {
        Self { opcode: 0, size: 0, length: 0, bytes: [0; 20], text: [0; 1024] }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.text[..self.length as usize].trim_ascii()).into_owned()
    }
}

/// A register's number or an immediate, as `MCOperand` holds them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Operand {
    pub value: i64,
    pub is_register: bool,
}

/// Each is -1 where it doesn't apply.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct OperandInfo {
    pub register_class: i32,
    pub tied_to: i32,
}

/// What an opcode's `MCInstrDesc` says. Each list of registers ends with a zero.
#[derive(Default)]
#[repr(C)]
pub struct Description {
    pub target_flags: u64,
    /// How many of the first operands are written.
    pub results: u32,
    pub may_load: bool,
    pub may_store: bool,
    pub implicit_reads: [u32; 8],
    pub implicit_writes: [u32; 8],
}

type Handle = *mut c_void;

struct Functions {
    new: unsafe extern "C" fn(*const c_char, *const c_char, bool) -> Handle,
    free: unsafe extern "C" fn(Handle),
    guard: unsafe extern "C" fn(unsafe extern "C" fn(*mut c_void), *mut c_void) -> c_int,
    decode: unsafe extern "C" fn(Handle, *const u8, usize, bool, *mut Reply) -> c_int,
    encode: unsafe extern "C" fn(Handle, u32, *const Operand, usize, *mut Reply) -> c_int,
    opcode_count: unsafe extern "C" fn(Handle) -> u32,
    opcode_name: unsafe extern "C" fn(Handle, u32) -> *const c_char,
    operands: unsafe extern "C" fn(Handle, u32, *mut [OperandInfo; 32]) -> c_int,
    register: unsafe extern "C" fn(Handle, u32, u32, *mut u32) -> *const c_char,
    register_name: unsafe extern "C" fn(Handle, u32) -> *const c_char,
    printed_operands: unsafe extern "C" fn(Handle, *mut [Operand; 32]) -> u32,
    describe: unsafe extern "C" fn(Handle, u32, *mut Description),
}

/// Compiles the shim, unless this version of it is there already.
fn build() -> PathBuf {
    const SOURCE: &str = include_str!("shim.cpp");
    let flags = testkit::llvm("llvm-config").args(["--cxxflags", "--ldflags", "--libs"]).text();
    let version = BuildHasherDefault::<DefaultHasher>::default().hash_one((SOURCE, &flags));
    let path = testkit::inputs::workspace().join(format!("target/llvm-shim-{version:x}.so"));
    if !path.exists() {
        let partial = path.with_extension(std::process::id().to_string());
        let mut compiler = testkit::llvm("clang++");
        compiler
            .args(["-O1", "-shared", "-fPIC", "-fuse-ld=lld", "-xc++", "-"])
            .args(flags.split_whitespace());
        compiler.arg("-o").arg(&partial).text_with(SOURCE);
        std::fs::rename(partial, &path).unwrap();
    }
    path
}

static SHIM: LazyLock<Functions> = LazyLock::new(|| {
    let path = build();
    // SAFETY: the types are those in shim.cpp, and the library is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(Library::new(&path).unwrap()));
        library.get::<unsafe extern "C" fn()>(b"shim_start").unwrap()();
        Functions {
            new: *library.get(b"shim_new").unwrap(),
            free: *library.get(b"shim_free").unwrap(),
            guard: *library.get(b"shim_guard").unwrap(),
            decode: *library.get(b"shim_decode").unwrap(),
            encode: *library.get(b"shim_encode").unwrap(),
            opcode_count: *library.get(b"shim_opcode_count").unwrap(),
            opcode_name: *library.get(b"shim_opcode_name").unwrap(),
            operands: *library.get(b"shim_operands").unwrap(),
            register: *library.get(b"shim_register").unwrap(),
            register_name: *library.get(b"shim_register_name").unwrap(),
            printed_operands: *library.get(b"shim_printed_operands").unwrap(),
            describe: *library.get(b"shim_describe").unwrap(),
        }
    }
});

/// Runs a call into LLVM, and gives `None` if that crashes. A crash jumps out of `job`, so it must own
/// nothing that needs dropping.
pub fn guard(mut job: impl FnMut() -> usize) -> Option<usize> {
    unsafe extern "C" fn run(data: *mut c_void) {
        // SAFETY: `data` is the reference below, which outlives the call.
        unsafe { (*data.cast::<&mut dyn FnMut()>())() }
    }
    let mut result = None;
    let mut call: &mut dyn FnMut() = &mut || result = Some(job());
    // SAFETY: `run` takes `data` for what it is.
    unsafe { (SHIM.guard)(run, (&raw mut call).cast()) };
    result
}

/// LLVM's MC layer for one processor.
pub struct Machine(Handle);

impl Machine {
    /// One that `decodes` can't print what it encodes, and the other way round.
    pub fn new(processor: &str, features: &str, decodes: bool) -> Self {
        let [processor, features] = [processor, features].map(|text| CString::new(text).unwrap());
        // SAFETY: both strings are terminated.
        Self(unsafe { (SHIM.new)(processor.as_ptr(), features.as_ptr(), decodes) })
    }

    /// LLVM's `DecodeStatus`, or -1 if it crashed.
    pub fn decode(&self, bytes: &[u8], follow: bool) -> (i32, Reply) {
        let mut reply = Reply::new();
        // SAFETY: the handle is live, and the bytes come with their length.
        (unsafe { (SHIM.decode)(self.0, bytes.as_ptr(), bytes.len(), follow, &mut reply) }, reply)
    }

    pub fn encode(&self, opcode: u32, operands: &[Operand]) -> Option<Reply> {
        let mut reply = Reply::new();
        // SAFETY: the handle is live, and the operands come with their number.
        let status =
            unsafe { (SHIM.encode)(self.0, opcode, operands.as_ptr(), operands.len(), &mut reply) };
        (status == 0).then_some(reply)
    }

    /// The name of every internal opcode.
    pub fn opcode_names(&self) -> Vec<&'static str> {
        // SAFETY: the handle is live, and the names are terminated strings in LLVM's static data.
        unsafe {
            let name =
                |opcode| CStr::from_ptr((SHIM.opcode_name)(self.0, opcode)).to_str().unwrap();
            (0..(SHIM.opcode_count)(self.0)).map(name).collect()
        }
    }

    /// `None` for an opcode that has no encoding.
    pub fn operands(&self, opcode: u32) -> Option<Vec<OperandInfo>> {
        let mut operands = [OperandInfo::default(); 32];
        // SAFETY: the handle is live, and the shim writes at most 32 operands.
        let count = unsafe { (SHIM.operands)(self.0, opcode, &mut operands) };
        Some(operands[..usize::try_from(count).ok()?].to_vec())
    }

    /// The operands of the instruction whose text was given last.
    pub fn printed_operands(&self) -> Vec<Operand> {
        let mut operands = [Operand { value: 0, is_register: false }; 32];
        // SAFETY: the handle is live, and the shim writes at most 32 operands.
        let count = unsafe { (SHIM.printed_operands)(self.0, &mut operands) };
        operands[..count as usize].to_vec()
    }

    pub fn describe(&self, opcode: u32) -> Description {
        let mut description = Description::default();
        // SAFETY: the handle is live, and the two sides lay out a description alike.
        unsafe { (SHIM.describe)(self.0, opcode, &mut description) };
        description
    }

    /// The internal name of a register that this machine has given the number of.
    pub fn register_name(&self, number: u32) -> &'static str {
        // SAFETY: the handle is live, and a name is a terminated string in LLVM's static data.
        unsafe { CStr::from_ptr((SHIM.register_name)(self.0, number)).to_str().unwrap() }
    }

    /// The registers of a class, with their internal names.
    pub fn registers(&self, class: i32) -> impl Iterator<Item = (&'static str, Operand)> {
        (0..).map_while(move |index| {
            let mut number = 0;
            // SAFETY: the handle is live, and a name is a terminated string in LLVM's static data.
            let name = unsafe {
                let name = (SHIM.register)(self.0, class as u32, index, &mut number);
                (!name.is_null()).then(|| CStr::from_ptr(name))?
            };
            Some((name.to_str().ok()?, Operand { value: number.into(), is_register: true }))
        })
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // SAFETY: the handle came from `shim_new`, and this is its last use.
        unsafe { (SHIM.free)(self.0) }
    }
}
