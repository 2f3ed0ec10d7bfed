//! Files that hold GPU code in a form that we recognize and don't read.

use memchr::memmem::find;

use super::region::Region;
use crate::{Error, ErrorKind};

const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

/// A database's schema starts in its first page, which is at most this large.
const SQLITE_LARGEST_PAGE: usize = 64 << 10;

/// What Intel's format from before zebin starts with, where it has no ELF file around it.
const OLD_INTEL_MAGIC: &[u8] = b"CTNI";

/// The symbols by which host code that is still bitcode shows that it carries GPU code.
const HOST_LTO_SYMBOLS: [&str; 4] = [
    "__hipRegisterFatBinary",
    "__cudaRegisterFatBinary",
    "__tgt_register_lib",
    "llvm.embedded.object",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unread {
    HostBitcode,
    MiopenDatabase,
    OldIntelBinary,
    SyclWithoutTable,
}

impl Unread {
    /// Of bytes that are not bitcode.
    pub fn of(data: &[u8]) -> Option<Self> {
        let first_page = &data[..data.len().min(SQLITE_LARGEST_PAGE)];
        if data.starts_with(SQLITE_MAGIC) && find(first_page, b"kern_db").is_some() {
            return Some(Self::MiopenDatabase);
        }
        data.starts_with(OLD_INTEL_MAGIC).then_some(Self::OldIntelBinary)
    }

    pub fn of_bitcode(data: &[u8]) -> Option<Self> {
        let has = |symbol: &&str| find(data, symbol.as_bytes()).is_some();
        HOST_LTO_SYMBOLS.iter().any(has).then_some(Self::HostBitcode)
    }

    pub fn error(self, region: &Region) -> Error {
        let cause = match self {
            Self::HostBitcode => {
                "it is host code for link-time optimization, and the GPU code in it is not read: link it first"
            }
            Self::MiopenDatabase => "it is a database of MIOpen's kernels, which is not read",
            Self::OldIntelBinary => {
                "its GPU code is in Intel's older container, which is not supported: give ocloc `--format zebin`"
            }
            Self::SyclWithoutTable => {
                "its SYCL images are not read, since it has no .tgtimg section to find them by"
            }
        };
        Error::new(ErrorKind::NotRead, cause).within(&region.place)
    }
}
