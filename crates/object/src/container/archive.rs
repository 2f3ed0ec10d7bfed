//! Static libraries.

use object::read::archive::ArchiveFile;

use super::region::Region;
use super::walk::{Kind, Walk};
use crate::reader::{Budget, span, text};
use crate::{Error, ErrorKind, Result};

pub(super) fn walk(walk: &mut Walk, region: &Region) -> Result<()> {
    let damaged = |offset, error| Error::damaged(offset, format!("bad archive: {error}"));
    let archive = ArchiveFile::parse(&*region.data).map_err(|error| damaged(0, error))?;
    let mut names = Budget::new(region.data.len(), "member names");
    let mut end = 0;
    for member in archive.members() {
        if !walk.has_room(region) {
            break;
        }
        let member = member.map_err(|error| damaged(end, error))?;
        names.spend(member.name().len())?;
        let name = text(member.name());
        let named = region.named(format_args!("member {name}"));
        let (offset, size) = member.file_range();
        let content = if member.is_thin() {
            thin_member(region, &name)
        } else {
            end = offset.saturating_add(size);
            let range = span(&region.data, offset, size, "the member");
            range.map(|range| named.slice(range)).map_err(|error| named.locate(error))
        };
        match content {
            Ok(content) => {
                if let Some(kind) = Kind::of(&content.data) {
                    walk.container(kind, &content.in_member(&name));
                }
            }
            Err(error) => walk.report(error),
        }
    }
    Ok(())
}

/// Opens the file that a thin archive's member stands for. Only the outermost container may be
/// thin, or an archive could name itself over and over.
fn thin_member(archive: &Region, name: &str) -> Result<Region> {
    let folder = archive.folder().filter(|_| archive.depth == 1).ok_or_else(|| {
        let cause = format!("member {name} is in another file; open the thin archive by its path");
        archive.locate(Error::new(ErrorKind::Unsupported, cause))
    })?;
    archive.follow(&folder.join(name))
}
