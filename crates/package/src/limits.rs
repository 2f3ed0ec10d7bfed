//! The bounds past which a package is refused.

use gpuobj_object::{Error, ErrorKind, Result};

/// How deep packages may lie within packages. A conda or Debian package is two levels.
pub const DEPTH: usize = 6;

/// The members of a package, with those of the packages in it. PyTorch's wheels have about 20,000.
pub const MEMBERS: u64 = 1 << 19;

/// A package may expand to this many times its size, or to [`LEAST_EXPANSION`] if that is more.
pub const EXPANSION_FACTOR: u64 = 500;
pub const LEAST_EXPANSION: u64 = 512 << 20;

/// What is left of one package's limits.
pub struct Allowance {
    members: u64,
    bytes: u64,
}

impl Allowance {
    pub fn new(package_size: usize) -> Self {
        let bytes = (package_size as u64).saturating_mul(EXPANSION_FACTOR).max(LEAST_EXPANSION);
        Self { members: MEMBERS, bytes }
    }

    pub fn spend_members(&mut self, count: u64) -> Result<()> {
        self.members = self.members.checked_sub(count).ok_or_else(|| {
            Error::new(
                ErrorKind::Limit,
                format!("over the limit of {MEMBERS} members in one package"),
            )
        })?;
        Ok(())
    }

    /// Is asked before the bytes are expanded.
    pub fn spend_bytes(&mut self, size: u64) -> Result<()> {
        self.bytes = self.bytes.checked_sub(size).ok_or_else(|| {
            let least = LEAST_EXPANSION >> 20;
            let cause = format!(
                "the package expands past the limit of {EXPANSION_FACTOR} times its size, or {least} MiB if that is more"
            );
            Error::new(ErrorKind::Limit, cause)
        })?;
        Ok(())
    }
}
