//! The bounds past which input is refused.

use crate::{Error, ErrorKind, Result};

/// How deep containers may lie within containers.
pub const CONTAINER_DEPTH: usize = 8;

/// How deep metadata may nest.
pub const METADATA_DEPTH: usize = 128;

/// The bytes that one compressed bundle or section may expand to.
pub const EXPANDED_SIZE: u64 = 16 << 30;

/// How many times its own size a file may grow through shared names or YAML aliases.
pub const SHARING_FACTOR: usize = 64;

/// How many times its own size may be read of a host binary, on headers in its data that turn
/// out not to be GPU code.
pub const FALSE_FINDS_FACTOR: usize = 8;

/// The most things of one kind. A few compressed bytes can stand for millions, and each takes
/// many times its own size in memory.
pub struct Count(usize, &'static str);

pub const BUNDLES: Count = Count(1 << 18, "bundles in one container");
pub const ENTRIES: Count = Count(1 << 16, "entries in one bundle");
pub const KERNELS: Count = Count(1 << 20, "kernels in one code object");
pub const TABLE_ROWS: Count = Count(1 << 22, "rows in one table of a code object");
pub const METADATA_NODES: Count = Count(1 << 25, "nodes of metadata");

impl Count {
    #[inline]
    pub fn check(&self, count: usize) -> Result<()> {
        let Self(most, what) = self;
        if count > *most {
            return Err(Error::new(ErrorKind::Limit, format!("over the limit of {most} {what}")));
        }
        Ok(())
    }
}
