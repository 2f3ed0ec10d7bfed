//! AKS2, aotriton's pack of one attention kernel's variants: a header and an xz stream, which holds
//! a directory and then the code objects.

use super::Launch;
use super::bundle::Content;
use super::part::Part;
use super::region::Region;
use crate::layout::AKS2_MAGIC;
use crate::reader::{Reader, span, text, until_nul};
use crate::{Error, Result, expand, limits};

const HEADER_SIZE: usize = 16;

#[derive(Clone, Debug)]
pub(super) struct Header {
    expanded_size: u32,
    images: u32,
    directory_size: u32,
}

pub(super) fn read(region: &Region) -> Result<Content> {
    let mut header = Reader::new(&region.data, AKS2_MAGIC.len() as u64, "the AKS2 header");
    let (expanded_size, images, directory_size) = (header.u32()?, header.u32()?, header.u32()?);
    limits::ENTRIES.check(images as usize)?;
    Ok(Content::Aks2(Header { expanded_size, images, directory_size }))
}

impl Header {
    /// Expands the pack that this header starts.
    pub fn parts(&self, pack: &Region) -> Result<Vec<Result<Part>>> {
        let size = self.expanded_size.into();
        let stream = pack.slice(HEADER_SIZE..pack.data.len());
        let region = stream.expand(size, |stream| expand::xz(stream, size))?;
        self.read_directory(&region).map_err(|error| region.locate(error))
    }

    fn read_directory(&self, region: &Region) -> Result<Vec<Result<Part>>> {
        let directory = span(&region.data, 0, self.directory_size.into(), "the directory")?;
        let images_start = directory.end as u64;
        let mut row = Reader::new(&region.data[directory], 0, "a row of the directory");
        let mut unclaimed = region.data.len();
        let mut parts = Vec::new();
        for _ in 0..self.images {
            let launch = Launch { lds_bytes: row.u32()?, workgroup_size: row.u32()? };
            let (offset, size, name_size) = (row.u32()?, row.u32()?, row.u32()?);
            let name = text(until_nul(row.bytes(name_size.into())?));
            // A variant that failed to compile keeps its row, with no image.
            if size == 0 {
                continue;
            }
            let named = region.named(format_args!("member {name}")).in_member(&name);
            match span(&region.data, images_start + u64::from(offset), size.into(), "the image") {
                Ok(image) => {
                    let overlap = || Error::damaged(row.position(), "the images overlap");
                    unclaimed = unclaimed.checked_sub(image.len()).ok_or_else(overlap)?;
                    parts.push(Ok(Part {
                        launch: Some(launch),
                        ..Part::new(None, named.slice(image))
                    }));
                }
                Err(error) => parts.push(Err(named.locate(error))),
            }
        }
        Ok(parts)
    }
}
