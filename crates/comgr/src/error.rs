//! Why a call failed: the status that a C caller sees, and the cause behind it.

use std::borrow::Cow;
use std::fmt::Display;

/// What every function of the interface returns to C, with comgr's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
#[non_exhaustive]
pub enum Status {
    /// The call did its work.
    Success = 0,
    /// The arguments were sound, but the work failed.
    Error = 1,
    /// An argument was not sound.
    InvalidArgument = 2,
    /// Memory or handles ran out.
    OutOfResources = 3,
}

impl Status {
    /// The name of the enumerator in the C header.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Success => "AMD_COMGR_STATUS_SUCCESS",
            Self::Error => "AMD_COMGR_STATUS_ERROR",
            Self::InvalidArgument => "AMD_COMGR_STATUS_ERROR_INVALID_ARGUMENT",
            Self::OutOfResources => "AMD_COMGR_STATUS_ERROR_OUT_OF_RESOURCES",
        }
    }
}

/// A failed call.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.cause)]
pub struct Error(Box<Failure>);

/// Boxed, so that the result of a call that succeeds fits in registers.
#[derive(Clone, Debug)]
struct Failure {
    status: Status,
    cause: Cow<'static, str>,
}

/// The result of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    #[cold]
    fn new(status: Status, cause: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Failure { status, cause: cause.into() }))
    }

    /// An error with [`Status::InvalidArgument`].
    #[doc(hidden)]
    pub fn invalid(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Status::InvalidArgument, cause)
    }

    /// An error with [`Status::Error`].
    #[doc(hidden)]
    pub fn failed(cause: impl Display) -> Self {
        Self::new(Status::Error, cause.to_string())
    }

    pub(crate) fn exhausted(cause: &'static str) -> Self {
        Self::new(Status::OutOfResources, cause)
    }

    /// The same cause under [`Status::InvalidArgument`]. comgr's functions disagree on which of the
    /// two statuses damaged contents get.
    pub(crate) fn into_invalid(self) -> Self {
        Self::invalid(self.0.cause)
    }

    /// The status that a C caller sees.
    pub fn status(&self) -> Status {
        self.0.status
    }
}
