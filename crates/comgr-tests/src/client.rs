//! What a well-behaved client does with the interface.

use std::ffi::{CStr, CString, c_char};

pub type Handle = u64;
pub type Status = u32;

pub const ERROR: Status = 1;
pub const INVALID_ARGUMENT: Status = 2;

pub mod kind {
    pub const SOURCE: u32 = 1;
    pub const INCLUDE: u32 = 2;
    pub const PRECOMPILED_HEADER: u32 = 3;
    pub const LOG: u32 = 5;
    pub const BC: u32 = 6;
    pub const RELOCATABLE: u32 = 7;
    pub const EXECUTABLE: u32 = 8;
    pub const BYTES: u32 = 9;
    pub const PACKAGE: u32 = 0xa;
    pub const FATBIN: u32 = 0x10;
    pub const BC_BUNDLE: u32 = 0x12;
    pub const AR_BUNDLE: u32 = 0x13;
    pub const OBJ_BUNDLE: u32 = 0x14;
    pub const SPIRV: u32 = 0x15;
}

/// An enumerator's number in versions 2 and 3.
#[derive(Clone, Copy, Debug)]
pub struct Numbers(Option<u32>, Option<u32>);

impl Numbers {
    pub fn get(self) -> Option<u32> {
        if version().0 == 2 { self.0 } else { self.1 }
    }
}

pub const NO_LANGUAGE: Numbers = Numbers(Some(0), Some(0));
pub const OPENCL_1_2: Numbers = Numbers(Some(1), Some(1));
pub const OPENCL_2_0: Numbers = Numbers(Some(2), Some(2));
pub const HC: Numbers = Numbers(Some(3), None);
pub const HIP: Numbers = Numbers(Some(4), Some(3));
pub const LLVM_IR: Numbers = Numbers(Some(5), Some(4));

pub const PREPROCESS: Numbers = Numbers(Some(0), Some(0));
pub const ADD_HEADERS: Numbers = Numbers(Some(1), Some(1));
pub const TO_BC: Numbers = Numbers(Some(2), Some(2));
pub const ADD_LIBRARIES: Numbers = Numbers(Some(3), None);
pub const LINK_BC: Numbers = Numbers(Some(4), Some(3));
pub const OPTIMIZE: Numbers = Numbers(Some(5), None);
pub const CODEGEN: Numbers = Numbers(Some(6), Some(4));
pub const CODEGEN_ASSEMBLY: Numbers = Numbers(Some(7), Some(5));
pub const LINK_RELOCATABLE: Numbers = Numbers(Some(8), Some(6));
pub const LINK_EXECUTABLE: Numbers = Numbers(Some(9), Some(7));
pub const ASSEMBLE: Numbers = Numbers(Some(10), Some(8));
pub const DISASSEMBLE_RELOCATABLE: Numbers = Numbers(Some(11), Some(9));
pub const DISASSEMBLE_EXECUTABLE: Numbers = Numbers(Some(12), Some(10));
pub const DISASSEMBLE_BYTES: Numbers = Numbers(Some(13), Some(11));
pub const TO_FATBIN: Numbers = Numbers(Some(14), None);
pub const TO_BC_WITH_LIBRARIES: Numbers = Numbers(Some(15), Some(12));
pub const TO_RELOCATABLE: Numbers = Numbers(Some(16), Some(13));
pub const TO_EXECUTABLE: Numbers = Numbers(Some(17), Some(14));
pub const UNBUNDLE: Numbers = Numbers(Some(18), Some(15));
pub const SPIRV_TO_RELOCATABLE: Numbers = Numbers(None, Some(0x10));
pub const UNPACKAGE: Numbers = Numbers(None, Some(0x11));
pub const SPIRV_TO_BC: Numbers = Numbers(None, Some(0x13));
pub const TO_SPIRV: Numbers = Numbers(None, Some(0x14));

pub fn version() -> (usize, usize) {
    let mut version = (0, 0);
    comgr!(get_version(&mut version.0, &mut version.1));
    version
}

pub fn read(path: &str) -> Vec<u8> {
    std::fs::read(path).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// The manual's sample, as a code object for gfx90a.
pub fn saxpy() -> Vec<u8> {
    let bundle = include_bytes!("../../../samples/saxpy.hipfb");
    let (offset, size) = look_up(data(kind::FATBIN, "", bundle), &["gfx90a"]).unwrap()[0];
    bundle[offset as usize..][..size as usize].into()
}

pub fn c_string(text: &str) -> CString {
    CString::new(text).unwrap()
}

pub fn isa(target: &str) -> CString {
    c_string(&format!("amdgcn-amd-amdhsa--{target}"))
}

/// A string that the library gave.
pub fn from_c(text: *const c_char) -> String {
    // SAFETY: the interface promises a string.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

/// A buffer's text, up to its NUL.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(&[0]).unwrap_or(bytes)).into_owned()
}

/// Asks for the size, and then for the bytes.
pub fn fetch(call: impl Fn(*mut usize, *mut u8) -> Status) -> Result<Vec<u8>, Status> {
    let mut size = 0;
    let check = |status| if status == 0 { Ok(()) } else { Err(status) };
    check(call(&mut size, std::ptr::null_mut()))?;
    let mut bytes = vec![b'?'; size];
    check(call(&mut size, bytes.as_mut_ptr()))?;
    Ok(bytes)
}

/// Calls `call` with an array of C strings and its length.
pub fn with_array<R>(texts: &[&str], call: impl FnOnce(*const *const c_char, usize) -> R) -> R {
    let texts: Vec<CString> = texts.iter().map(|text| c_string(text)).collect();
    let pointers: Vec<_> = texts.iter().map(|text| text.as_ptr()).collect();
    call(pointers.as_ptr(), pointers.len())
}

pub fn data(kind: u32, name: &str, bytes: &[u8]) -> Handle {
    let data = get!(create_data(kind)).unwrap();
    must!(set_data_name(data, &c_string(name)));
    if !bytes.is_empty() {
        must!(set_data(data, bytes.len(), bytes.as_ptr()));
    }
    data
}

pub fn for_each_entry<F: FnMut(Handle, Handle)>(map: Handle, mut visit: F) -> Status {
    extern "C" fn each<F: FnMut(Handle, Handle)>(
        key: Handle,
        value: Handle,
        visit: &mut F,
    ) -> Status {
        visit(key, value);
        0
    }
    comgr!(iterate_map_metadata(map, each::<F> as *const (), &mut visit))
}

pub fn for_each_symbol<F: FnMut(Handle)>(data: Handle, mut visit: F) -> Status {
    extern "C" fn each<F: FnMut(Handle)>(symbol: Handle, visit: &mut F) -> Status {
        visit(symbol);
        // The walk must go on all the same.
        ERROR
    }
    comgr!(iterate_symbols(data, each::<F> as *const (), &mut visit))
}

pub fn symbol_name(symbol: Handle) -> CString {
    let mut name = vec![0_u8; get!(symbol_get_info(symbol, 0)).unwrap() as usize + 1];
    must!(symbol_get_info(symbol, 1, name.as_mut_ptr()));
    CString::from_vec_with_nul(name).unwrap()
}

/// A whole metadata tree on one line.
pub fn tree(node: Handle) -> String {
    let mut parts = Vec::new();
    match get!(get_metadata_kind(node)).unwrap() {
        1 => format!("{:?}", text(&fetch!(get_metadata_string(node)).unwrap())),
        2 => {
            for_each_entry(node, |key, value| {
                parts.push(format!("{}: {}", tree(key), tree(value)))
            });
            assert_eq!(get!(get_metadata_map_size(node)), Ok(parts.len() as u64));
            format!("{{{}}}", parts.join(", "))
        }
        3 => {
            for index in 0..get!(get_metadata_list_size(node)).unwrap() {
                let item = get!(index_list_metadata(node, index)).unwrap();
                parts.push(tree(item));
                must!(destroy_metadata(item));
            }
            format!("[{}]", parts.join(", "))
        }
        _ => "null".into(),
    }
}

pub struct Symbolizer(pub Handle);

impl Symbolizer {
    pub fn new(data: Handle) -> Result<Self, Status> {
        extern "C" fn print(text: *const c_char, out: &mut String) {
            *out += &from_c(text);
        }
        get!(create_symbolizer_info(data, print as *const ())).map(Self)
    }

    pub fn symbolize(&self, address: u64, is_code: bool) -> String {
        let mut text = String::new();
        must!(symbolize(self.0, address, u32::from(is_code), &mut text));
        text
    }
}

/// The memory that a disassembler reads from address 0 on, and what is done with its answers.
pub struct Code<'a> {
    pub bytes: &'a [u8],
    pub print: &'a mut dyn FnMut(*const c_char),
    pub target: Option<u64>,
}

pub fn disassembler(isa: &CStr) -> Result<Handle, Status> {
    extern "C" fn read(from: usize, to: *mut u8, size: usize, code: &mut Code) -> usize {
        let bytes = code.bytes.get(from..).unwrap_or_default();
        let size = size.min(bytes.len());
        // SAFETY: the library gave room for that many.
        unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), size) };
        size
    }
    extern "C" fn print(text: *const c_char, code: &mut Code) {
        (code.print)(text);
    }
    extern "C" fn annotate(target: u64, code: &mut Code) {
        code.target = Some(target);
    }
    get!(create_disassembly_info(isa, read as *const (), print as *const (), annotate as *const ()))
}

/// The status, and each target's offset and size.
pub fn look_up(data: Handle, targets: &[&str]) -> Result<Vec<(u64, u64)>, Status> {
    let isas: Vec<CString> = targets.iter().map(|target| isa(target)).collect();
    let mut queries: Vec<[u64; 3]> = isas.iter().map(|isa| [isa.as_ptr() as u64, 7, 7]).collect();
    match comgr!(lookup_code_object(data, queries.as_mut_ptr(), queries.len())) {
        0 => Ok(queries.iter().map(|&[_, size, offset]| (offset, size)).collect()),
        status => Err(status),
    }
}

/// A data object's contents, apart from the library.
#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub kind: u32,
    pub name: String,
    pub bytes: Vec<u8>,
}

impl File {
    pub fn new(kind: u32, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        Self { kind, name: name.into(), bytes: bytes.as_ref().into() }
    }

    pub fn data(&self) -> Handle {
        data(self.kind, &self.name, &self.bytes)
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub status: Status,
    pub log: String,
    pub files: Vec<File>,
}

impl Outcome {
    /// Requires a failure with no result, whose log has this cause.
    #[track_caller]
    pub fn assert_failed(self, status: Status, cause: &str) {
        assert!(self.status == status && self.log.contains(cause), "{self:?}");
        assert_eq!(self.files, []);
    }
}

/// An action info with logging on.
pub struct Job(pub Handle);

impl Job {
    pub fn new(target: &str, language: Numbers, options: &[&str]) -> Self {
        let info = get!(create_action_info()).unwrap();
        must!(action_info_set_isa_name(info, &isa(target)));
        must!(action_info_set_language(info, language.get().unwrap()));
        must!(action_info_set_logging(info, 1));
        with_array(options, |array, count| must!(action_info_set_option_list(info, array, count)));
        Self(info)
    }

    pub fn run(&self, action: Numbers, files: &[File]) -> Outcome {
        let [inputs, results] = [(); 2].map(|()| get!(create_data_set()).unwrap());
        for data in files.iter().map(File::data) {
            must!(data_set_add(inputs, data));
            must!(release_data(data));
        }
        let status = comgr!(do_action(action.get().unwrap(), self.0, inputs, results));
        let mut outcome = Outcome { status, log: String::new(), files: Vec::new() };
        let last_kind = if version().0 == 2 { kind::OBJ_BUNDLE } else { kind::SPIRV };
        for kind in 1..=last_kind {
            for index in 0..get!(action_data_count(results, kind)).unwrap() {
                let data = get!(action_data_get_data(results, kind, index)).unwrap();
                let name = text(&fetch!(get_data_name(data)).unwrap());
                let bytes = fetch!(get_data(data)).unwrap_or_default();
                match (kind, name.as_str()) {
                    (kind::LOG, "comgr.log") => outcome.log = text(&bytes),
                    _ => outcome.files.push(File { kind, name, bytes }),
                }
                must!(release_data(data));
            }
        }
        must!(destroy_data_set(inputs));
        must!(destroy_data_set(results));
        outcome
    }

    /// Runs an action that must succeed with one result of this kind and name.
    #[track_caller]
    pub fn make(&self, action: Numbers, files: &[File], kind: u32, name: &str) -> File {
        let mut outcome = self.run(action, files);
        assert_eq!(outcome.status, 0, "{}", outcome.log);
        let made: Vec<_> = outcome.files.iter().map(|file| (file.kind, &*file.name)).collect();
        assert_eq!(made, [(kind, name)]);
        outcome.files.remove(0)
    }
}
