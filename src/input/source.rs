//! One open file: a path, `-`, a `file://` URI, or bytes from memory.

use std::fs::Metadata;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use gpuobj_object::{Container, Uri};

use super::FileId;
use crate::{Error, ErrorKind, Result};

/// One open file.
#[derive(Clone)]
pub struct Source {
    /// As the user gave it, or as found in a folder.
    pub name: Arc<str>,
    /// Its bytes.
    pub container: Container,
    /// Found in a folder, so holding no GPU code is no error.
    pub is_found: bool,
    pub(super) original: Option<Arc<Original>>,
}

/// The regular file that the bytes come from, as it was when it was opened.
pub(super) struct Original {
    path: PathBuf,
    id: FileId,
    metadata: Metadata,
    is_mapped: bool,
}

impl Original {
    fn of(path: &Path, is_mapped: bool) -> Option<Arc<Self>> {
        let id = FileId::of(path)?;
        Some(Arc::new(Self {
            path: path.to_owned(),
            id,
            metadata: path.metadata().ok()?,
            is_mapped,
        }))
    }

    /// A mapping shows what is written to its file later, so an answer could mix two versions. A
    /// file that was renamed over this one does no harm.
    pub fn ensure_unchanged(&self) -> Result<()> {
        let version = |metadata: &Metadata| (metadata.len(), metadata.modified().ok());
        let is_changed = self.is_mapped
            && self.path.metadata().is_ok_and(|now| version(&now) != version(&self.metadata))
            && FileId::of(&self.path).as_ref() == Some(&self.id);
        if is_changed { Err(Source::changed(&self.path)) } else { Ok(()) }
    }
}

impl Source {
    pub(super) fn open(argument: &Path, maps: bool) -> Result<Self> {
        let name = argument.to_string_lossy();
        let open = || {
            if name == "-" {
                Self::from_stdin()
            } else if Uri::has_scheme(&name) {
                let uri: Uri = name.parse()?;
                let whole = Self::from_path(&name, &uri.path, maps)?;
                Ok(Self { container: whole.container.slice(uri.offset, uri.size)?, ..whole })
            } else {
                Self::from_path(&name, argument, maps)
            }
        };
        open().map_err(|error| error.within(&name))
    }

    pub(super) fn from_bytes(name: &str, bytes: Bytes) -> Self {
        let container = Container::new(bytes);
        Self { name: name.into(), container, is_found: false, original: None }
    }

    fn from_stdin() -> Result<Self> {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes)?;
        let original = Original::of("/dev/stdin".as_ref(), false);
        Ok(Self { original, ..Self::from_bytes("-", bytes.into()) })
    }

    fn from_path(name: &str, path: &Path, maps: bool) -> Result<Self> {
        let original = Original::of(path, maps);
        let container = if maps { Container::map(path) } else { Container::read(path) }?;
        Ok(Self { name: name.into(), container, is_found: false, original })
    }

    pub(super) fn found(self) -> Self {
        Self { is_found: true, ..self }
    }

    /// Names this file in an error.
    pub fn error(&self, error: impl Into<Error>) -> Error {
        error.into().within(&self.name)
    }

    /// The error for a file that another process wrote to while it was mapped.
    pub fn changed(path: &Path) -> Error {
        let cause = "the file was truncated or overwritten while it was being read";
        Error::new(ErrorKind::Io, cause).within(path.display())
    }

    /// Fails if the file has been written to since it was mapped.
    pub fn ensure_unchanged(&self) -> Result<()> {
        self.original.iter().try_for_each(|original| original.ensure_unchanged())
    }

    pub(crate) fn id(&self) -> Option<FileId> {
        Some(self.original.as_ref()?.id.clone())
    }

    pub(crate) fn metadata(&self) -> Option<&Metadata> {
        Some(&self.original.as_ref()?.metadata)
    }
}
