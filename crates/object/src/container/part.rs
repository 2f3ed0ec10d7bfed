//! An entry as a table describes it, before its bytes are looked at.

use super::region::Region;
use super::{Entry, Launch};
use crate::reader::until_nul;
use crate::{Codec, Result, expand};

#[derive(Clone, Debug)]
pub(super) struct Part {
    pub id: Option<String>,
    /// The target, where a table states it without an id.
    pub target: Option<String>,
    pub launch: Option<Launch>,
    pub region: Region,
    pub packing: Option<Packing>,
    /// Whether the bytes end at a NUL, with padding after it.
    pub is_text: bool,
}

/// How one entry is compressed, with its expanded size.
#[derive(Clone, Copy, Debug)]
pub(super) enum Packing {
    Zstd(u64),
    Lz4(u64),
}

impl Part {
    pub fn new(id: Option<String>, region: Region) -> Self {
        Self { id, target: None, launch: None, region, packing: None, is_text: false }
    }

    pub fn open(self, bundle: usize) -> Result<Entry> {
        let stored = (!self.region.is_expanded()).then(|| self.region.range());
        let mut region = match self.packing {
            None => self.region,
            Some(Packing::Zstd(size)) => {
                self.region.expand(size, |frame| Codec::Zstd.expand(frame, size))?
            }
            Some(Packing::Lz4(size)) => {
                self.region.expand(size, |block| expand::lz4(block, size))?
            }
        };
        if self.is_text {
            region.data.truncate(until_nul(&region.data).len());
        }
        Ok(Entry::new(bundle, self.id, self.target, region).stored_at(stored).launched(self.launch))
    }
}
