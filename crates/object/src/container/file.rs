//! Getting a file's bytes.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use bytes::Bytes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Map,
    Read,
}

impl Access {
    pub fn load(self, path: &Path) -> io::Result<Bytes> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if self == Self::Map && metadata.is_file() && metadata.len() > 0 {
            // SAFETY: the mapping is read-only, and `Container::map` tells its callers that the
            // file must not change while they use it.
            #[expect(unsafe_code)]
            let mapped = unsafe { memmap2::Mmap::map(&file) };
            let explain = |cause: io::Error| {
                io::Error::new(
                    cause.kind(),
                    format!("cannot map its {} bytes: {cause}", metadata.len()),
                )
            };
            return mapped.map(Bytes::from_owner).map_err(explain);
        }
        if is_device(&metadata) {
            return Err(io::Error::other("a device, not a file"));
        }
        let mut data = Vec::new();
        file.read_to_end(&mut data)?;
        Ok(data.into())
    }
}

/// Pipes are read to their end, but a device may have none.
#[cfg(unix)]
fn is_device(metadata: &std::fs::Metadata) -> bool {
    use std::os::unix::fs::FileTypeExt;
    metadata.file_type().is_char_device() || metadata.file_type().is_block_device()
}

#[cfg(not(unix))]
fn is_device(_: &std::fs::Metadata) -> bool {
    false
}
