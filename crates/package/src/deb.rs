//! Debian's package: an `ar` archive with a tarball of the files to install.

use gpuobj_object::{Bytes, Error, ErrorKind, Result};
use object::read::archive::ArchiveFile;

use crate::body::{self, File};
use crate::members::Kind;

/// An archive's magic, and the name of the member that comes first.
pub const MAGIC: &[u8] = b"!<arch>\ndebian-binary";

/// The tarball of files. The other one only describes the package.
pub fn tarballs(package: &Bytes) -> Vec<Result<File>> {
    let damaged = |cause: &dyn std::fmt::Display| {
        vec![Err(Error::new(ErrorKind::Damaged, format!("damaged Debian package: {cause}")))]
    };
    let found = ArchiveFile::parse(&package[..]).and_then(|archive| {
        let mut members = archive.members();
        members.find(|m| m.as_ref().map_or(true, |m| m.name().starts_with(b"data.tar"))).transpose()
    });
    let (offset, size) = match found {
        Ok(Some(member)) => member.file_range(),
        Ok(None) => return damaged(&"it has no data.tar"),
        Err(error) => return damaged(&error),
    };
    // A download that was cut off still gives the files before the cut.
    let rest = package.slice((offset as usize).min(package.len())..);
    let data = rest.slice(..size.min(rest.len() as u64) as usize);
    if Kind::of(&data).is_none() {
        return damaged(&"its data.tar is in no known form");
    }
    let cut =
        (data.len() as u64 != size).then(|| body::in_member(body::truncated(size), "data.tar"));
    std::iter::once(Ok(File { name: None, data })).chain(cut.map(Err)).collect()
}
