//! Telling containers apart, and finding the bundles in them.

use gpuobj_target::Triple;

use super::bundle::{Bundle, BundleKind, Content};
use super::part::Part;
use super::region::Region;
use super::unread::Unread;
use super::{Format, aks2, archive, compressed, fatbin, host, kpack, offload_binary, plain};
use crate::reader::leading_zeros;
use crate::{Error, ErrorKind, Result, layout, limits};

/// The kinds of container.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    CodeObject,
    Bundles,
    OffloadBinaries,
    Fatbins,
    Kpack,
    Aks2,
    Archive,
    Host,
    Unread(Unread),
}

const MAGICS: [(&[u8], Kind); 8] = [
    (layout::BUNDLE_MAGIC, Kind::Bundles),
    (layout::COMPRESSED_BUNDLE_MAGIC, Kind::Bundles),
    (layout::OFFLOAD_BINARY_MAGIC, Kind::OffloadBinaries),
    (layout::FATBIN_MAGIC, Kind::Fatbins),
    (layout::KPACK_MAGIC, Kind::Kpack),
    (layout::AKS2_MAGIC, Kind::Aks2),
    (layout::ARCHIVE_MAGIC, Kind::Archive),
    (layout::THIN_ARCHIVE_MAGIC, Kind::Archive),
];

/// The starts of other vendors' triples. Bitcode has its triple as text in its string table.
const OTHER_TRIPLES: [&str; 2] = ["nvptx64-nvidia-", "spir64-unknown-"];

impl Kind {
    pub fn of(data: &[u8]) -> Option<Self> {
        if let Some(&(_, kind)) = MAGICS.iter().find(|(magic, _)| data.starts_with(magic)) {
            return Some(kind);
        }
        match Format::of(data) {
            // Link-time optimization leaves the host's code as bitcode too.
            Format::Bitcode => Unread::of_bitcode(data).map(Self::Unread).or_else(|| {
                let has = |triple: &&str| memchr::memmem::find(data, triple.as_bytes()).is_some();
                let is_for_gpu = Triple::amd_occurs_in(data) || OTHER_TRIPLES.iter().any(has);
                is_for_gpu.then_some(Self::CodeObject)
            }),
            Format::Other if host::recognizes(data) => Some(Self::Host),
            Format::Other => Unread::of(data).map(Self::Unread),
            _ => Some(Self::CodeObject),
        }
    }

    /// Whether a file that starts with these bytes could be of any kind.
    pub fn may_start_with(head: &[u8]) -> bool {
        host::may_recognize(head) || Format::of(head) == Format::Bitcode || Self::of(head).is_some()
    }

    /// Whether an entry of this kind gives way to the entries in it.
    pub fn has_entries(self) -> bool {
        !matches!(self, Self::Host | Self::Unread(_))
    }
}

/// The bundles found so far.
#[derive(Default)]
pub(super) struct Walk {
    found: Vec<Result<Bundle>>,
    /// The error for having too many. It then takes the place of them all.
    refusal: Option<Error>,
    /// How many there will be, as far as they have been counted in advance.
    counted: usize,
}

impl Walk {
    pub fn run(region: &Region) -> Vec<Result<Bundle>> {
        let Some(kind) = Kind::of(&region.data) else {
            let cause = match region.data.is_empty() {
                true => "no GPU code: it is empty",
                false => "no GPU code: not a code object, offload bundle, archive or host binary",
            };
            let error = Error::new(ErrorKind::Unrecognized, cause);
            return vec![Err(if region.offset == 0 { error } else { region.locate(error) })];
        };
        let mut walk = Self::default();
        walk.container(kind, region);
        walk.refusal.map_or(walk.found, |refusal| vec![Err(refusal)])
    }

    pub fn container(&mut self, kind: Kind, region: &Region) {
        if kind != Kind::CodeObject && region.depth >= limits::CONTAINER_DEPTH {
            let cause = format!("containers nest past the limit of {}", limits::CONTAINER_DEPTH);
            return self.report(region.locate(Error::new(ErrorKind::Limit, cause)));
        }
        let region = &region.deeper();
        let result = match kind {
            Kind::CodeObject => {
                let content = Content::Parts(vec![Ok(Part::new(None, region.clone()))]);
                return self.push(BundleKind::Bare, region.clone(), content);
            }
            Kind::Bundles => return self.bundles(region),
            Kind::OffloadBinaries => return offload_binary::walk(self, region),
            Kind::Fatbins => return fatbin::walk(self, region),
            Kind::Unread(unread) => return self.report(unread.error(region)),
            Kind::Aks2 => aks2::read(region)
                .map(|content| self.push(BundleKind::Aks2, region.clone(), content)),
            Kind::Kpack => kpack::walk(self, region),
            Kind::Archive => archive::walk(self, region),
            Kind::Host => host::walk(self, region),
        };
        if let Err(error) = result {
            self.report(region.locate(error));
        }
    }

    pub fn push(&mut self, kind: BundleKind, region: Region, content: Content) {
        self.found.push(Ok(Bundle::new(self.len(), kind, region, content)));
    }

    pub fn push_kpack(&mut self, key: &str, region: Region, parts: Vec<Result<Part>>) {
        self.found.push(Ok(Bundle::of_kpack(self.len(), key, region, parts)));
    }

    /// Whether another bundle may follow. If not, the whole container is refused.
    pub fn has_room(&mut self, region: &Region) -> bool {
        self.has_room_for(1, region)
    }

    /// As [`Walk::has_room`], before the bundles that follow each other from `position` on.
    ///
    /// Describing a bundle costs ten times as much as stepping over it. So once there are more than
    /// real files have, the rest are counted first. `size_of` gives the size of a sound one.
    pub fn has_room_for_run(
        &mut self,
        region: &Region,
        position: usize,
        size_of: fn(&[u8]) -> Option<usize>,
    ) -> bool {
        const UNUSUALLY_MANY: usize = 4096;
        if self.len() < UNUSUALLY_MANY.max(self.counted) {
            return self.has_room(region);
        }
        let (mut count, mut end) = (0, position);
        while limits::BUNDLES.check(count).is_ok()
            && let Some(zeros) = leading_zeros(&region.data[end..])
            && let Some(size) = size_of(&region.data[end + zeros..])
        {
            count += 1;
            end += zeros + size;
        }
        self.counted = self.len() + count;
        self.has_room_for(count.max(1), region)
    }

    fn has_room_for(&mut self, count: usize, region: &Region) -> bool {
        if let Err(limit) = limits::BUNDLES.check(self.len() + count) {
            self.refusal.get_or_insert_with(|| region.locate(limit));
        }
        self.refusal.is_none()
    }

    /// The index of the next bundle.
    pub fn len(&self) -> usize {
        self.found.len()
    }

    pub fn report(&mut self, error: Error) {
        self.found.push(Err(error));
    }

    /// Walks plain and compressed bundles that follow each other with zeros between. Payloads can
    /// hold the magic, so it goes by sizes, and looks for a magic only to get past damage.
    pub fn bundles(&mut self, region: &Region) {
        let mut position = 0;
        while let Some(zeros) = leading_zeros(&region.data[position..])
            && self.has_room_for_run(region, position, sound_bundle_size)
        {
            position += zeros;
            let rest = region.slice(position..region.data.len());
            let rest = rest.named(format_args!("bundle {}", self.len()));
            let (found, size) = match rest.data.starts_with(layout::COMPRESSED_BUNDLE_MAGIC) {
                true => compressed::read(&rest.data),
                false => plain::read(&rest),
            };
            let is_whole = found.as_ref().is_ok_and(Content::is_whole);
            match found {
                Ok(content) => self.push(BundleKind::Offload, rest.slice(0..size), content),
                Err(error) => self.report(rest.locate(error)),
            }
            position += size.max(1);
            if !is_whole {
                position = next_aligned_bundle(&region.data, position);
            }
        }
    }
}

fn sound_bundle_size(data: &[u8]) -> Option<usize> {
    if !data.starts_with(layout::COMPRESSED_BUNDLE_MAGIC) {
        return plain::sound_size(data);
    }
    let (content, size) = compressed::read(data);
    content.is_ok().then_some(size)
}

fn next_aligned_bundle(data: &[u8], position: usize) -> usize {
    (position.next_multiple_of(plain::FAT_BINARY_ALIGNMENT)..data.len())
        .step_by(plain::FAT_BINARY_ALIGNMENT)
        .find(|&at| {
            data[at..].starts_with(layout::BUNDLE_MAGIC)
                || data[at..].starts_with(layout::COMPRESSED_BUNDLE_MAGIC)
        })
        .unwrap_or(data.len())
}
