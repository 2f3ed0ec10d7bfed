//! The magic numbers and the facts of layout that other crates need too.

use std::ops::Range;

pub const ELF_MAGIC: &[u8] = &object::elf::ELFMAG;
pub const ARCHIVE_MAGIC: &[u8] = &object::archive::MAGIC;
pub const THIN_ARCHIVE_MAGIC: &[u8] = &object::archive::THIN_MAGIC;
pub const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
/// The start of bitcode that has a header before it.
pub const BITCODE_WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
pub const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub const COMPRESSED_BUNDLE_MAGIC: &[u8] = b"CCOB";
pub const OFFLOAD_BINARY_MAGIC: &[u8] = b"\x10\xff\x10\xad";
pub const KPACK_MAGIC: &[u8] = b"KPAK";
pub const FATBIN_MAGIC: &[u8] = b"\x50\xed\x55\xba";
pub const AKS2_MAGIC: &[u8] = b"AKS2";
pub const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

/// The `e_machine` of a zebin.
pub const EM_INTELGT: u16 = 205;

/// The `e_machine` of a cubin.
pub const EM_CUDA: u16 = object::elf::EM_CUDA;

/// A kernel descriptor's symbol is its kernel's with this after it.
pub const DESCRIPTOR_SUFFIX: &str = ".kd";

/// The bytes of `kernel_code_entry_byte_offset`, the signed distance from a kernel descriptor or
/// an `amd_kernel_code_t` to its code.
pub const DESCRIPTOR_ENTRY_OFFSET: Range<usize> = 16..24;
