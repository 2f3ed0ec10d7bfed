//! The real comgr 6.3.3 as a compiler.

#![expect(unsafe_code, reason = "calls a C library")]

use std::ffi::CString;

use libloading::Library;

/// The numbers of comgr 2.x's actions.
#[expect(missing_docs, reason = "the names are comgr's")]
pub mod action {
    pub const ADD_PRECOMPILED_HEADERS: u64 = 1;
    pub const ADD_DEVICE_LIBRARIES: u64 = 3;
    pub const CODEGEN: u64 = 6;
    pub const LINK: u64 = 9;
    pub const ASSEMBLE: u64 = 10;
    pub const SOURCE_WITH_LIBRARIES_TO_BITCODE: u64 = 15;
    pub const SOURCE_TO_RELOCATABLE: u64 = 16;
    pub const SOURCE_TO_EXECUTABLE: u64 = 17;
}

/// The numbers of its languages.
#[expect(missing_docs, reason = "the names are comgr's")]
pub mod language {
    pub const NONE: u64 = 0;
    pub const OPENCL_1_2: u64 = 1;
    pub const OPENCL_2_0: u64 = 2;
    pub const HIP: u64 = 4;
    pub const LLVM_IR: u64 = 5;
}

mod kind {
    pub const SOURCE: u64 = 1;
    pub const INCLUDE: u64 = 2;
    pub const BITCODE: u64 = 6;
}

/// One source, and what to do with it.
pub struct Request<'a> {
    /// The full name of the ISA.
    pub isa: &'a str,
    /// One of [`language`].
    pub language: u64,
    /// Some of [`action`]. Each takes the results of the one before.
    pub actions: &'a [u64],
    /// Options, with spaces between them.
    pub options: &'a str,
    /// The source.
    pub source: &'a str,
    /// A header's name and text.
    pub include: Option<(&'a str, &'a [u8])>,
}

/// The library. It stays loaded, since LLVM does not expect to be unloaded, and its handles are left
/// for the end of the process.
pub struct Comgr(&'static Library);

impl Comgr {
    /// Loads it.
    pub fn load() -> Self {
        let path = crate::inputs::path("rocm-6.3.3/lib/libamd_comgr.so.2");
        // SAFETY: comgr's initializers have no preconditions.
        Self(Box::leak(Box::new(unsafe { Library::new(path) }.unwrap())))
    }

    /// Runs the actions, which must succeed, and gives the handle of their results.
    pub fn run(&self, request: &Request) -> u64 {
        let c_string = |text: &str| CString::new(text).unwrap();
        let mut set = self.create("create_data_set", &[]);
        let kind = if request.language == language::LLVM_IR { kind::BITCODE } else { kind::SOURCE };
        let include = request.include.map(|(name, text)| (kind::INCLUDE, name, text));
        for (kind, name, bytes) in
            [(kind, "k", request.source.as_bytes())].into_iter().chain(include)
        {
            let data = self.create("create_data", &[kind]);
            self.call("set_data", &[data, bytes.len() as u64, bytes.as_ptr() as u64]);
            self.call("set_data_name", &[data, c_string(name).as_ptr() as u64]);
            self.call("data_set_add", &[set, data]);
        }
        let options: Vec<CString> = request.options.split(' ').map(c_string).collect();
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        for &action in request.actions {
            let info = self.create("create_action_info", &[]);
            let results = self.create("create_data_set", &[]);
            let count = if action == action::LINK { 0 } else { options.len() as u64 };
            self.call("action_info_set_isa_name", &[info, c_string(request.isa).as_ptr() as u64]);
            self.call("action_info_set_language", &[info, request.language]);
            self.call("action_info_set_option_list", &[info, options.as_ptr() as u64, count]);
            self.call("do_action", &[action, info, set, results]);
            set = results;
        }
        set
    }

    /// Runs actions that end with bitcode, and gives that.
    pub fn bitcode(&self, request: &Request) -> Vec<u8> {
        self.bitcode_at(self.run(request), 0)
    }

    /// One of the bitcode files among the results of [`Self::run`].
    pub fn bitcode_at(&self, results: u64, index: u64) -> Vec<u8> {
        let data = self.create("action_data_get_data", &[results, kind::BITCODE, index]);
        let mut size = 0_usize;
        self.call("get_data", &[data, &raw mut size as u64, 0]);
        let mut bytes = vec![0; size];
        self.call("get_data", &[data, &raw mut size as u64, bytes.as_mut_ptr() as u64]);
        bytes
    }

    fn call(&self, name: &str, arguments: &[u64]) {
        type Function = extern "C" fn(u64, u64, u64, u64) -> u32;
        let [a, b, c, d] = std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0));
        let symbol = format!("amd_comgr_{name}");
        // SAFETY: each function called here takes up to four integers, handles or pointers, which
        // all travel in registers, and each pointer's target outlives the call.
        let status = unsafe { self.0.get::<Function>(symbol.as_bytes()).unwrap()(a, b, c, d) };
        assert_eq!(status, 0, "{name} {arguments:?}");
    }

    /// Calls a function whose last parameter takes a new handle.
    fn create(&self, name: &str, arguments: &[u64]) -> u64 {
        let mut handle = 0_u64;
        self.call(name, &[arguments, &[&raw mut handle as u64]].concat());
        handle
    }
}
