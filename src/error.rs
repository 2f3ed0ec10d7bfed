//! Why a question has no answer.

use std::fmt::{self, Display};
use std::io;

use gpuobj_object::Entry;

/// The result of a question.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with the file, the entry and the offset where it has them, and the cause. Its text
/// quotes the input, so escape it before it reaches a terminal or a page.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    /// Innermost first.
    places: Vec<String>,
    cause: Cause,
    choices: Vec<String>,
    follows_damage: bool,
}

#[derive(Clone, Debug)]
enum Cause {
    /// Its offset counts from the start of the code object, until an entry locates it.
    Object(gpuobj_object::Error),
    Text(String),
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file can't be read or written.
    Io,
    /// Nothing reads the output any more.
    ClosedPipe,
    /// The input holds no GPU code, or none of the kind that the question is about.
    NoCode,
    /// The input is cut off, or breaks its format's rules.
    Damaged,
    /// The question can't be answered for this kind of input.
    Unsupported,
    /// The input is past a limit, which the message names.
    Limit,
    /// A target or a kernel that was asked for is not there.
    NoMatch,
    /// The question is about one code object or kernel, and several match.
    Ambiguous,
    /// Something that the caller gave makes no sense.
    InvalidArgument,
    /// [`Sink::progress`](crate::Sink::progress) asked to stop.
    Interrupted,
}

impl Error {
    #[doc(hidden)]
    #[cold]
    pub fn new(kind: ErrorKind, cause: impl Display) -> Self {
        Self::with_cause(kind, Cause::Text(cause.to_string()))
    }

    fn with_cause(kind: ErrorKind, cause: Cause) -> Self {
        let details =
            Details { kind, places: Vec::new(), cause, choices: Vec::new(), follows_damage: false };
        Self(Box::new(details))
    }

    #[doc(hidden)]
    pub fn invalid(cause: impl Display) -> Self {
        Self::new(ErrorKind::InvalidArgument, cause)
    }

    /// Names what holds the fault, outside the places named so far.
    #[doc(hidden)]
    #[must_use]
    pub fn within(mut self, place: impl Display) -> Self {
        self.0.places.push(place.to_string());
        self
    }

    /// Names the entry whose bytes the fault is in, and counts its offset from the file's start.
    pub(crate) fn within_entry(mut self, entry: &Entry) -> Self {
        match &mut self.0.cause {
            Cause::Object(cause) if self.0.places.is_empty() => {
                *cause = entry.locate(cause.clone());
                self
            }
            _ if entry.place().is_empty() => self,
            _ => self.within(entry.place()),
        }
    }

    /// Adds the first few of the things that the caller could have meant.
    #[doc(hidden)]
    #[must_use]
    pub fn with_choices(mut self, choices: impl ExactSizeIterator<Item = impl Display>) -> Self {
        const SHOWN: usize = 12;
        let more = choices.len().saturating_sub(SHOWN);
        self.0.choices.extend(choices.take(SHOWN).map(|choice| choice.to_string()));
        self.0.choices.extend((more > 0).then(|| format!("and {more} more")));
        self
    }

    pub(crate) fn following_damage(mut self) -> Self {
        self.0.follows_damage = true;
        self
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether it only follows from damage that the sink has heard of, and so tells nothing new.
    #[doc(hidden)]
    pub fn follows_damage(&self) -> bool {
        self.0.follows_damage
    }

    /// The text without the choices.
    #[doc(hidden)]
    pub fn headline(&self) -> impl Display {
        fmt::from_fn(|f| {
            self.0.places.iter().rev().try_for_each(|place| write!(f, "{place}: "))?;
            match &self.0.cause {
                Cause::Object(cause) => cause.fmt(f),
                Cause::Text(cause) => cause.fmt(f),
            }
        })
    }

    #[doc(hidden)]
    pub fn choices(&self) -> &[String] {
        &self.0.choices
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.headline().fmt(f)?;
        self.choices().iter().try_for_each(|choice| write!(f, "\n  {choice}"))
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::new(ErrorKind::ClosedPipe, error),
            _ => Self::new(ErrorKind::Io, error),
        }
    }
}

impl From<gpuobj_object::Error> for Error {
    fn from(error: gpuobj_object::Error) -> Self {
        use gpuobj_object::ErrorKind as Kind;
        let kind = match error.kind() {
            Kind::Io => ErrorKind::Io,
            Kind::Unrecognized => ErrorKind::NoCode,
            Kind::Damaged => ErrorKind::Damaged,
            Kind::Limit => ErrorKind::Limit,
            _ => ErrorKind::Unsupported,
        };
        Self::with_cause(kind, Cause::Object(error))
    }
}

impl From<gpuobj_symbolize::Error> for Error {
    fn from(error: gpuobj_symbolize::Error) -> Self {
        match error {
            gpuobj_symbolize::Error::Object(error) => error.into(),
            error => Self::new(ErrorKind::Damaged, error),
        }
    }
}

impl From<gpuobj_analysis::Error> for Error {
    fn from(error: gpuobj_analysis::Error) -> Self {
        use gpuobj_analysis::Error::*;
        match error {
            Object(error) => error.into(),
            Dwarf(error) => error.into(),
            Output(error) => error.into(),
            NoFunction(_) | NoCommonTarget { .. } => Self::new(ErrorKind::NoMatch, error),
            TooLargeToDraw { .. } => Self::new(ErrorKind::Limit, error),
            _ => Self::new(ErrorKind::Unsupported, error),
        }
    }
}

impl From<gpuobj_prune::Error> for Error {
    fn from(error: gpuobj_prune::Error) -> Self {
        use gpuobj_prune::Error::*;
        match error {
            Bundle(error) => error.into(),
            NoBundles => Self::new(ErrorKind::NoCode, error),
            NoGpus => Self::invalid(error),
            NothingForGpu { .. } => Self::new(ErrorKind::NoMatch, error),
            _ => Self::new(ErrorKind::Unsupported, error),
        }
    }
}
