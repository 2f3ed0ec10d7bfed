//! Telling containers apart, and finding the bundles in them.

use super::bundle::{Bundle, BundleKind, Content, Part};
use super::region::Region;
use super::{Format, archive, compressed, host, kpack, offload_binary, plain};
use crate::reader::leading_zeros;
use crate::{Error, ErrorKind, Result, layout, limits};

/// The kinds of container.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    CodeObject,
    Bundles,
    OffloadBinaries,
    Kpack,
    Archive,
    Host,
}

impl Kind {
    pub fn of(data: &[u8]) -> Option<Self> {
        let magics: [(&[u8], Self); _] = [
            (layout::BUNDLE_MAGIC, Self::Bundles),
            (layout::COMPRESSED_BUNDLE_MAGIC, Self::Bundles),
            (layout::OFFLOAD_BINARY_MAGIC, Self::OffloadBinaries),
            (layout::KPACK_MAGIC, Self::Kpack),
            (layout::ARCHIVE_MAGIC, Self::Archive),
            (layout::THIN_ARCHIVE_MAGIC, Self::Archive),
        ];
        if let Some(&(_, kind)) = magics.iter().find(|(magic, _)| data.starts_with(magic)) {
            return Some(kind);
        }
        match Format::of(data) {
            // Link-time optimization leaves the host's code as bitcode too.
            Format::Bitcode => {
                gpuobj_target::Triple::amd_occurs_in(data).then_some(Self::CodeObject)
            }
            Format::Other => host::recognizes(data).then_some(Self::Host),
            _ => Some(Self::CodeObject),
        }
    }
}

/// The bundles found so far.
pub(super) struct Walk(Vec<Result<Bundle>>);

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
        let mut walk = Self(Vec::new());
        walk.container(kind, region);
        walk.0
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
            Kind::Kpack => kpack::walk(self, region),
            Kind::Archive => archive::walk(self, region),
            Kind::Host => host::walk(self, region),
        };
        if let Err(error) = result {
            self.report(region.locate(error));
        }
    }

    pub fn push(&mut self, kind: BundleKind, region: Region, content: Content) {
        self.0.push(Ok(Bundle::new(self.0.len(), kind, region, content)));
    }

    /// Whether another bundle may follow. If not, this reports it.
    pub fn has_room(&mut self, region: &Region) -> bool {
        let room = limits::BUNDLES.check(self.0.len() + 1);
        room.map_err(|error| self.report(region.locate(error))).is_ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn report(&mut self, error: Error) {
        self.0.push(Err(error));
    }

    /// Walks plain and compressed bundles that follow each other with zeros between. Payloads can
    /// hold the magic, so it goes by sizes, and looks for a magic only to get past damage.
    pub fn bundles(&mut self, region: &Region) {
        let mut position = 0;
        while let Some(zeros) = leading_zeros(&region.data[position..])
            && self.has_room(region)
        {
            position += zeros;
            let rest = region.slice(position..region.data.len());
            let rest = rest.named(format_args!("bundle {}", self.0.len()));
            let (found, size) = match rest.data.starts_with(layout::COMPRESSED_BUNDLE_MAGIC) {
                true => compressed::read(&rest),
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

fn next_aligned_bundle(data: &[u8], position: usize) -> usize {
    (position.next_multiple_of(plain::FAT_BINARY_ALIGNMENT)..data.len())
        .step_by(plain::FAT_BINARY_ALIGNMENT)
        .find(|&at| {
            data[at..].starts_with(layout::BUNDLE_MAGIC)
                || data[at..].starts_with(layout::COMPRESSED_BUNDLE_MAGIC)
        })
        .unwrap_or(data.len())
}
