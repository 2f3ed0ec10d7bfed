//! The two major versions of the interface.

/// Which library is answering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// `libamd_comgr.so.2`, which answers as ROCm 6.3.3 does.
    V2,
    /// `libamd_comgr.so.3`, which follows the newest ROCm.
    V3,
}
