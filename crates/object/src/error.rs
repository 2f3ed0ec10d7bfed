//! What goes wrong, and where.

use std::fmt;

/// The result of reading a container or a code object.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with the place in the file and the cause. It doesn't name the file that the caller
/// opened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    /// Innermost first.
    places: Vec<String>,
    offset: Option<u64>,
    cause: String,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file can't be read.
    Io,
    /// The input is in no format that holds GPU code.
    Unrecognized,
    /// The input is cut off, or breaks its format's rules.
    Damaged,
    /// The input uses a version or a feature that this library doesn't know.
    Unsupported,
    /// The input is past a limit, which the message names.
    Limit,
    /// The input holds GPU code, but in a form that this library only recognizes.
    NotRead,
}

impl Error {
    #[doc(hidden)]
    #[cold]
    pub fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, places: Vec::new(), offset: None, cause: cause.to_string() }))
    }

    #[doc(hidden)]
    #[cold]
    pub fn damaged(offset: u64, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Damaged, cause).at(offset)
    }

    #[doc(hidden)]
    #[must_use]
    pub fn at(mut self, offset: u64) -> Self {
        self.0.offset = Some(offset);
        self
    }

    /// Names the part of the file that holds the fault, outside those named so far.
    #[doc(hidden)]
    #[must_use]
    pub fn within(mut self, place: impl fmt::Display) -> Self {
        self.0.places.extend(Some(place.to_string()).filter(|place| !place.is_empty()));
        self
    }

    /// Counts the offset from `base` bytes earlier.
    #[doc(hidden)]
    #[must_use]
    pub fn shifted(self, base: u64) -> Self {
        let offset = self.0.offset.unwrap_or(0).saturating_add(base);
        self.at(offset)
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where the fault is, in the bytes that were given, or in the expanded bytes if they were
    /// compressed.
    pub fn offset(&self) -> Option<u64> {
        self.0.offset
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(ErrorKind::Io, error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for place in self.0.places.iter().rev() {
            write!(f, "{place}: ")?;
        }
        if let Some(offset) = self.0.offset {
            write!(f, "offset {offset:#x}: ")?;
        }
        f.write_str(&self.0.cause)
    }
}

impl std::error::Error for Error {}
