//! Making an [`Input`] of paths, URIs, folders or bytes.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use gpuobj_object::References;

use super::{File, Input, Names, Source, folder};
use crate::{Reporter, Result, Sink};

/// Opens a file, a package, a folder, a runtime's `file://` URI, or `-` for standard input, with the defaults
/// of an [`Opener`].
pub fn open(path: impl AsRef<Path>) -> Result<Input> {
    Opener::new().open(path)
}

/// How inputs are opened, and who hears of their damage.
///
/// ```
/// use std::sync::Arc;
///
/// struct Log;
///
/// impl gpuobj::Sink for Log {
///     fn damage(&self, error: gpuobj::Error) {
///         eprintln!("left out: {error}");
///     }
///     fn warning(&self, message: &str) {
///         eprintln!("{message}");
///     }
/// }
///
/// let opener = gpuobj::Opener::new().sink(Arc::new(Log)).map_files(true);
/// let input = opener.open_all(["samples/saxpy.hipfb", "missing.so"])?;
/// assert_eq!(input.objects()?.len(), 3);
/// # Ok::<(), gpuobj::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Opener {
    reporter: Reporter,
    smallest_mapped: Option<u64>,
    pub(super) names: Arc<Names>,
}

impl Opener {
    /// It reads files into memory, and has no sink: damage fails the question that meets it, and
    /// warnings wait for [`Input::take_warnings`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Sends damage, warnings and progress to a sink. Questions then go on past damage.
    #[must_use]
    pub fn sink(self, sink: Arc<dyn Sink>) -> Self {
        Self { reporter: Reporter::new(sink), ..self }
    }

    /// Maps files, which for large ones is several times faster than reading them. But the system
    /// ends the process with `SIGBUS` if another one truncates a file that is in use.
    #[must_use]
    pub fn map_files(self, maps_files: bool) -> Self {
        self.map_files_from(maps_files.then_some(0))
    }

    /// Maps only the files that have at least this many bytes, or none.
    #[doc(hidden)]
    #[must_use]
    pub fn map_files_from(self, smallest_mapped: Option<u64>) -> Self {
        Self { smallest_mapped, ..self }
    }

    /// Opens a file, a package, a folder, a runtime's `file://` URI, or `-` for standard input.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Input> {
        let path = path.as_ref();
        Ok(self.input(&path.to_string_lossy(), self.files_of(path)?))
    }

    /// Opens several as one input. A file that doesn't open counts as damage.
    pub fn open_all(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Input> {
        let mut files = Vec::new();
        let mut names = Vec::new();
        for path in paths {
            let path = path.as_ref();
            files.extend(self.reporter.tolerate(self.files_of(path))?.unwrap_or_default());
            names.push(path.to_string_lossy().into_owned());
        }
        Ok(self.input(&names.join(", "), files))
    }

    /// Takes bytes from memory. Rows and messages call them `name`.
    pub fn open_bytes(&self, name: &str, bytes: impl Into<Bytes>) -> Input {
        self.input(name, vec![File::Open(Source::from_bytes(name, bytes.into()))])
    }

    /// Opens one file, whatever it holds.
    #[doc(hidden)]
    pub fn source(&self, path: &Path) -> Result<Source> {
        Source::open(path, self.smallest_mapped)
    }

    #[doc(hidden)]
    pub fn reporter(&self) -> &Reporter {
        &self.reporter
    }

    fn files_of(&self, path: &Path) -> Result<Vec<File>> {
        if !path.is_dir() {
            return Ok(vec![File::Open(self.source(path)?)]);
        }
        let folder: Arc<str> = path.to_string_lossy().into();
        let found = |path| File::Found { path, folder: folder.clone() };
        Ok(folder::files(path, &self.reporter)?.into_iter().map(found).collect())
    }

    fn input(&self, name: &str, files: Vec<File>) -> Input {
        // An archive that is in the input gives its own code, so no binary is followed to it.
        let path = |file: &File| match file {
            File::Open(source) => source.container.path().map(Path::to_owned),
            File::Found { folder, .. } => Some(folder.as_ref().into()),
        };
        let paths: BTreeSet<PathBuf> = files.iter().filter_map(path).collect();
        let paths = paths.iter().filter_map(|path| path.canonicalize().ok());
        Input {
            references: References::Outside(paths.collect()),
            files: files.into(),
            name: name.into(),
            targets: Default::default(),
            kernels: Default::default(),
            launch: Default::default(),
            triton: None,
            opener: self.clone(),
        }
    }
}

impl Input {
    /// The same files and filters, for questions that have a sink of their own. It shares no lock
    /// with this input.
    #[doc(hidden)]
    #[must_use]
    pub fn reporting_to(&self, sink: Arc<dyn Sink>) -> Self {
        let opener = Opener::new().map_files_from(self.opener.smallest_mapped).sink(sink);
        Self { opener, ..self.clone() }
    }
}

impl fmt::Debug for Opener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let maps_files = self.smallest_mapped.is_some();
        f.debug_struct("Opener").field("maps_files", &maps_files).finish_non_exhaustive()
    }
}
