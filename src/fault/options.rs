//! How much to find out about stopped waves.

use std::path::PathBuf;

use crate::{Error, ErrorKind, Result};

/// What [`Opener::core`](crate::Opener::core) and [`Opener::fault`](crate::Opener::fault) look for.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) places: Vec<PathBuf>,
    pub(crate) context: usize,
    pub(crate) variables: bool,
    pub(crate) lane: Option<u32>,
}

impl Default for Options {
    fn default() -> Self {
        Self { places: Vec::new(), context: 3, variables: false, lane: None }
    }
}

impl Options {
    /// Three instructions on each side of a pc, and no variables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Looks for code objects in a folder or a file, before the paths that the runtime recorded.
    #[must_use]
    pub fn search(mut self, place: impl Into<PathBuf>) -> Self {
        self.places.push(place.into());
        self
    }

    /// Gives so many instructions on each side of a pc.
    #[must_use]
    pub fn context(self, context: usize) -> Self {
        Self { context, ..self }
    }

    /// Gives the variables of each frame, and the kernel's arguments.
    #[must_use]
    pub fn variables(self, variables: bool) -> Self {
        Self { variables, ..self }
    }

    /// Gives the variables of this lane, and not those of the first active one.
    #[must_use]
    pub fn lane(self, lane: u32) -> Self {
        Self { lane: Some(lane), ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        for place in &self.places {
            let is_usable = place.metadata().is_ok_and(|it| it.is_dir() || it.is_file());
            if !is_usable {
                let error = Error::new(ErrorKind::Io, "not a folder or a file");
                return Err(error.within(place.display()));
            }
        }
        Ok(())
    }
}
