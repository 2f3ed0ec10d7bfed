//! Taking images out of packages, which are LLVM's offload binaries.

use gpuobj_object::layout::ELF_MAGIC;
use gpuobj_object::{BundleKind, Container, Entry, Format};

use super::run::{Input, Run};
use crate::{DataKind, Error, PackageEntryId, Result};

const CUDA_FAT_BINARY_MAGIC: &[u8] = b"\x50\xed\x55\xba";
/// The processor of an image that suits every one of its triple.
const ANY_PROCESSOR: &str = "generic";

impl Run {
    pub(super) fn unpackage(&self) -> Result<()> {
        for input in self.inputs_all_of(DataKind::PACKAGE, "PACKAGE")? {
            for entry in images(input)? {
                let Some(target) = ImageTarget::of(&entry) else { continue };
                if self.settings.package_entry_ids.iter().any(|id| target.suits(id)) {
                    let (kind, extension) = kind_of(&entry)?;
                    let ImageTarget { triple, processor } = target;
                    let name = format!("{}-{triple}-{processor}.{extension}", input.stem());
                    self.emit(kind, name, entry.data().clone())?;
                }
            }
        }
        Ok(())
    }
}

fn images(input: &Input) -> Result<Vec<Entry>> {
    let damaged = |error| Error::failed(format_args!("{}: {error}", input.label));
    let mut images = Vec::new();
    for bundle in Container::new(input.bytes.clone()).bundles() {
        let bundle = bundle.map_err(damaged)?;
        if bundle.kind() != BundleKind::OffloadBinary {
            return Err(Error::failed(format_args!("{} is not an offload binary", input.label)));
        }
        for entry in bundle.direct_entries() {
            images.push(entry.map_err(damaged)?);
        }
    }
    Ok(images)
}

/// The data kind and the extension that an image's first bytes call for.
fn kind_of(image: &Entry) -> Result<(DataKind, &'static str)> {
    match image.format() {
        _ if image.data().starts_with(ELF_MAGIC) => Ok((DataKind::EXECUTABLE, "o")),
        _ if image.data().starts_with(CUDA_FAT_BINARY_MAGIC) => Ok((DataKind::FATBIN, "fatbin")),
        Format::Bitcode => Ok((DataKind::BC, "bc")),
        Format::Spirv => Ok((DataKind::SPIRV, "spv")),
        _ => Err(Error::invalid(format!("{} is of no format that has a data kind", image.place()))),
    }
}

struct ImageTarget<'a> {
    triple: &'a str,
    processor: &'a str,
}

impl<'a> ImageTarget<'a> {
    /// An entry's ID has the offload kind, the triple filled up to four fields, and the processor.
    fn of(entry: &'a Entry) -> Option<Self> {
        let (_kind, rest) = entry.id()?.split_once('-')?;
        let (end, _) = rest.match_indices('-').nth(3)?;
        Some(Self { triple: rest[..end].trim_end_matches('-'), processor: &rest[end + 1..] })
    }

    /// As in LLVM's linker wrapper, a feature matters only where both sides state it.
    fn suits(&self, wanted: &PackageEntryId) -> bool {
        let triple = String::from_utf8_lossy(&wanted.triple);
        let wanted = String::from_utf8_lossy(&wanted.processor);
        let same_processor = self.processor.split(':').next() == wanted.split(':').next();
        let clashes = |own: &str| {
            let name = own.trim_end_matches(['+', '-']);
            wanted.split(':').skip(1).any(|other| other != own && other.starts_with(name))
        };
        self.triple == triple.trim_end_matches('-')
            && ([self.processor, &wanted].contains(&ANY_PROCESSOR)
                || same_processor && !self.processor.split(':').skip(1).any(clashes))
    }
}
