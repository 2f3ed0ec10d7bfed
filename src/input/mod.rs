//! From files and filters to code objects.
//!
//! An [`Input`] holds the files and the filters. Its `for_each` methods run a job on each [`Item`]
//! that the filters let through, and its `one_object` and `one_kernel` serve the questions that are
//! about exactly one. Damage goes to the [`Reporter`] as it is met, and the rest goes on.

mod choose;
mod feed;
mod file_id;
mod folder;
mod item;
mod kernel_filter;
mod names;
mod opener;
mod source;
mod target_filter;
mod vendor;
mod visit;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use gpuobj_object::References;

pub(crate) use choose::Chosen;
pub use file_id::FileId;
pub use item::Item;
use kernel_filter::KernelFilter;
pub(crate) use kernel_filter::Selection;
pub(crate) use names::Names;
pub use opener::{Opener, open};
pub use source::Source;
use target_filter::TargetFilter;
pub(crate) use vendor::Vendor;
pub(crate) use visit::{OpenBundle, Pass, gather};

use crate::launch::{Launch, TritonSettings};
use crate::{Error, ErrorKind, Reporter, Result};

/// Files to ask questions of, and which of their targets and kernels the questions are about.
/// A clone shares the files, so cloning is the cheap way to narrow one input in several ways.
#[derive(Clone)]
pub struct Input {
    files: Arc<[File]>,
    name: Arc<str>,
    targets: TargetFilter,
    kernels: KernelFilter,
    pub(crate) launch: Launch,
    pub(crate) triton: Option<Arc<TritonSettings>>,
    opener: Opener,
    references: References,
}

enum File {
    Open(Source),
    /// A folder can have more files than a process may map, so each is opened in its turn.
    Found {
        path: PathBuf,
        folder: Arc<str>,
    },
}

impl Input {
    /// Only code for this target: a processor such as `gfx90a`, a target ID such as
    /// `gfx90a:xnack+`, a full ISA name, or a list of those with commas. Each call adds to those
    /// before it. A target that the input doesn't have fails the question.
    #[must_use]
    pub fn target(mut self, target: &str) -> Self {
        self.targets.add(target);
        self
    }

    /// Only kernels whose mangled or demangled name contains this, spaces aside. An exact name
    /// wins over longer ones. Each call adds to those before it. A name that no kernel has fails
    /// the question.
    #[must_use]
    pub fn kernel(mut self, name: &str) -> Self {
        self.kernels.add(name);
        self
    }

    /// The warnings of the questions since the last call, unless they went to a
    /// [`Sink`](crate::Sink).
    pub fn take_warnings(&self) -> Vec<String> {
        Vec::from_iter(std::mem::take(&mut *self.reporter().kept()))
    }

    /// The files as they were given, for messages.
    #[doc(hidden)]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether output has to say which file it is about.
    #[doc(hidden)]
    pub fn is_several(&self) -> bool {
        self.only_source().map_or(true, Source::is_package)
    }

    #[doc(hidden)]
    pub fn has_target_filter(&self) -> bool {
        self.targets.is_given()
    }

    #[doc(hidden)]
    pub fn has_kernel_filter(&self) -> bool {
        self.kernels.is_given()
    }

    #[doc(hidden)]
    pub fn reporter(&self) -> &Reporter {
        self.opener.reporter()
    }

    pub(crate) fn names(&self) -> &Names {
        &self.opener.names
    }

    /// An error about the input as a whole.
    pub(crate) fn error(&self, kind: ErrorKind, cause: impl fmt::Display) -> Error {
        Error::new(kind, cause).within(&self.name)
    }

    /// Says that there is nothing to answer with, which is no news after damage.
    pub(crate) fn lacks(&self, what: &str) -> Error {
        self.reporter().unless_damaged(self.error(ErrorKind::NoCode, format!("no {what}")))
    }

    /// The file, for a question that is about a file as a whole.
    #[doc(hidden)]
    pub fn only_source(&self) -> Result<&Source> {
        match &self.files[..] {
            [File::Open(source)] => Ok(source),
            _ => Err(self.error(ErrorKind::InvalidArgument, "give one file, and not a folder")),
        }
    }

    /// The files that were given by name.
    #[doc(hidden)]
    pub fn given_sources(&self) -> impl Iterator<Item = &Source> {
        self.files.iter().filter_map(|file| match file {
            File::Open(source) => Some(source),
            File::Found { .. } => None,
        })
    }

    /// The files in order, each opened in its turn.
    fn sources(&self) -> impl ExactSizeIterator<Item = Result<Source>> {
        self.files.iter().map(|file| {
            let source = match file {
                File::Open(source) => source.clone(),
                File::Found { path, folder } => self.opener.source(path)?.found_in(folder),
            };
            Ok(source.with_references(self.references.clone()))
        })
    }

    /// The same input without its kernel filter.
    pub(crate) fn with_all_kernels(self) -> Self {
        Self { kernels: KernelFilter::default(), ..self }
    }

    /// Follows host binaries to their kpack archives even where the input has those too, and would
    /// so give their code twice.
    pub(crate) fn following_all_references(&self) -> Self {
        Self { references: References::All, ..self.clone() }
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, targets, kernels, .. } = self;
        let mut f = f.debug_struct("Input");
        f.field("name", name).field("targets", targets).field("kernels", kernels).finish()
    }
}
