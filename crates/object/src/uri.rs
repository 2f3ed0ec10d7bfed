//! The `file://` URIs by which runtimes and debuggers name a code object.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::{Error, ErrorKind, Result};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'_').remove(b'.').remove(b'~').remove(b'-');

/// `file://path#offset=N&size=N`. Numbers are written as in C, and `?` may stand for `#`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Uri {
    /// The file, with `%20` and the like decoded.
    pub path: PathBuf,
    /// Where the code object starts.
    pub offset: u64,
    /// Its size, or `None` for the rest of the file.
    pub size: Option<u64>,
}

impl Uri {
    /// The URI of `size` bytes at `offset`.
    pub fn new(path: impl Into<PathBuf>, offset: u64, size: u64) -> Self {
        Self { path: path.into(), offset, size: Some(size) }
    }

    /// Whether text is meant as a URI and not as a path.
    #[doc(hidden)]
    pub fn has_scheme(text: &str) -> bool {
        ["file://", "memory://"].iter().any(|scheme| strip_prefix(text.trim(), scheme).is_some())
    }
}

fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

fn c_number(text: &str) -> Option<u64> {
    match strip_prefix(text, "0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => u64::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

#[cfg(unix)]
fn decode_path(text: &str) -> PathBuf {
    use std::os::unix::ffi::OsStringExt;
    std::ffi::OsString::from_vec(percent_decode_str(text).collect()).into()
}

#[cfg(not(unix))]
fn decode_path(text: &str) -> PathBuf {
    percent_decode_str(text).decode_utf8_lossy().into_owned().into()
}

impl FromStr for Uri {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bad = |cause: &str| Error::new(ErrorKind::Unsupported, cause);
        let rest = strip_prefix(text.trim(), "file://").ok_or_else(|| {
            bad("only file:// URIs can be opened; a memory:// URI points into a running process")
        })?;
        let rest =
            strip_prefix(rest, "localhost").filter(|path| path.starts_with('/')).unwrap_or(rest);
        let (path, fields) = rest.rsplit_once(['#', '?']).unwrap_or((rest, ""));
        let mut uri = Self { path: decode_path(path), offset: 0, size: None };
        for field in fields.split('&').filter(|field| !field.is_empty()) {
            let number = |name| strip_prefix(field, name).and_then(c_number);
            match (number("offset="), number("size=")) {
                (Some(offset), _) => uri.offset = offset,
                (_, Some(size)) => uri.size = Some(size),
                _ => return Err(bad(&format!("{field:?} in the URI is not offset=N or size=N"))),
            }
        }
        Ok(uri)
    }
}

impl fmt::Display for Uri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = percent_encode(self.path.as_os_str().as_encoded_bytes(), ESCAPED);
        write!(f, "file://{path}#offset={}", self.offset)?;
        self.size.map_or(Ok(()), |size| write!(f, "&size={size}"))
    }
}
