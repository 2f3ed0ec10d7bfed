//! How much of a file is GPU code, as it is stored.

use std::ops::Range;
use std::path::PathBuf;

use gpuobj_object::{Container, Entry};

use super::{Part, Purpose};

/// The bytes of a file that its entries take.
#[derive(Clone, Debug)]
pub struct FileSize {
    bytes: u64,
    path: Option<PathBuf>,
    /// By the bundle's index.
    bundles: Vec<Range<u64>>,
    /// Ranges of the file, and whether each is compressed.
    stored: Vec<(Range<u64>, bool)>,
}

impl FileSize {
    /// A file with no entry counted yet.
    pub fn new(container: &Container) -> Self {
        let bundles = container.bundles().into_iter();
        Self {
            bytes: container.data().len() as u64,
            path: container.path().map(PathBuf::from),
            bundles: bundles.map(|bundle| bundle.map_or(0..0, |b| b.file_range())).collect(),
            stored: Vec::new(),
        }
    }

    /// Counts one of the container's entries, or the whole compressed bundle that it is in. One in
    /// another file, such as a kpack archive that this one refers to, takes nothing here.
    pub fn add(&mut self, entry: &Entry) {
        if entry.path() == self.path.as_deref() {
            let range =
                entry.stored_range().or_else(|| self.bundles.get(entry.bundle_index()).cloned());
            self.stored.extend(range.map(|range| (range, entry.file_offset().is_none())));
        }
    }

    /// `gpu_code`, `compressed_gpu_code` and `other`, which is the host's code, bundles' headers and
    /// alignment, and entries that were not added. They add up to the file's size.
    pub fn parts(&self) -> Vec<Part> {
        let mut stored = self.stored.clone();
        stored.sort_by_key(|(range, _)| range.start);
        let mut plain = 0;
        let mut compressed = 0;
        let mut counted_to = 0;
        for (range, is_compressed) in stored {
            *if is_compressed { &mut compressed } else { &mut plain } +=
                range.end.saturating_sub(range.start.max(counted_to));
            counted_to = range.end.max(counted_to);
        }
        let other = self.bytes.saturating_sub(plain + compressed);
        let parts = [
            (Purpose::GpuCode, plain),
            (Purpose::CompressedGpuCode, compressed),
            (Purpose::Other, other),
        ];
        let part = |(purpose, bytes)| Part { bytes, ..Part::of(purpose) };
        parts.into_iter().filter(|&(_, bytes)| bytes > 0).map(part).collect()
    }
}
