//! Getting a member's bytes, if its first ones show that they are wanted.

use std::io::{self, Read};

use gpuobj_object::{Bytes, Container, Error, ErrorKind, Result};

use crate::members::Kind;

/// The bytes that tell what a file is.
const HEAD_SIZE: u64 = 4096;

/// What a package gives for each member that is wanted.
pub struct File {
    /// `None` for a file that stands for the package itself, such as a Debian package's tarball.
    pub name: Option<String>,
    pub data: Bytes,
}

/// Whether a file that starts like this may hold GPU code, or is a package itself.
pub fn is_wanted(data: &[u8]) -> bool {
    let head = &data[..data.len().min(HEAD_SIZE as usize)];
    Container::may_start_with(head) || Kind::of(head).is_some()
}

pub fn read_head(stream: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_SIZE as usize);
    stream.take(HEAD_SIZE).read_to_end(&mut head)?;
    Ok(head)
}

/// Reads what follows the head of a member whose size has passed the package's limit.
pub fn read_rest(mut data: Vec<u8>, stream: impl Read, size: u64) -> Result<Bytes> {
    let rest = size.saturating_sub(data.len() as u64);
    // The memory is only reserved here, and is taken as the bytes come.
    let reserved = usize::try_from(rest).is_ok_and(|rest| data.try_reserve_exact(rest).is_ok());
    if !reserved {
        return Err(Error::new(ErrorKind::Io, format!("not enough memory for its {size} bytes")));
    }
    stream.take(rest).read_to_end(&mut data).map_err(undecodable)?;
    if data.len() as u64 != size {
        return Err(truncated(size));
    }
    Ok(data.into())
}

pub fn truncated(size: u64) -> Error {
    Error::new(ErrorKind::Damaged, format!("truncated: it doesn't have the stated {size} bytes"))
}

pub fn undecodable(error: io::Error) -> Error {
    Error::new(ErrorKind::Damaged, format!("cannot decompress: {error}"))
}

pub fn in_member(error: Error, name: &str) -> Error {
    error.within(format_args!("member {name:.300}"))
}
