//! One open file: a path, `-`, a `file://` URI, or bytes from memory.

use std::fs::Metadata;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use gpuobj_object::{Container, References, Uri};
use gpuobj_package::{Member, Members};

use super::FileId;
use crate::{Error, ErrorKind, Result};

/// One open file, or one member of a package.
#[derive(Clone)]
pub struct Source {
    /// As the user gave it, or as found in a folder.
    pub name: Arc<str>,
    /// Its bytes.
    pub container: Container,
    /// Its path in the package that `name` names.
    pub member: Option<Arc<str>>,
    /// The folder or package that the user gave, if it was found in one.
    pub whole: Option<Arc<str>>,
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
    pub(super) fn open(argument: &Path, smallest_mapped: Option<u64>) -> Result<Self> {
        let name = argument.to_string_lossy();
        let open = || {
            if name == "-" {
                Self::from_stdin()
            } else if Uri::has_scheme(&name) {
                let uri: Uri = name.parse()?;
                let whole = Self::from_path(&name, &uri.path, smallest_mapped)?;
                Ok(Self { container: whole.container.slice(uri.offset, uri.size)?, ..whole })
            } else {
                Self::from_path(&name, argument, smallest_mapped)
            }
        };
        open().map_err(|error| error.within(&name))
    }

    pub(super) fn from_bytes(name: &str, bytes: Bytes) -> Self {
        let container = Container::new(bytes);
        Self { name: name.into(), container, member: None, whole: None, original: None }
    }

    fn from_stdin() -> Result<Self> {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes)?;
        let original = Original::of("/dev/stdin".as_ref(), false);
        Ok(Self { original, ..Self::from_bytes("-", bytes.into()) })
    }

    fn from_path(name: &str, path: &Path, smallest_mapped: Option<u64>) -> Result<Self> {
        let is_at_least = |size| size == 0 || path.metadata().is_ok_and(|file| file.len() >= size);
        let maps = smallest_mapped.is_some_and(is_at_least);
        let original = Original::of(path, maps);
        let container = if maps { Container::map(path) } else { Container::read(path) }?;
        Ok(Self { name: name.into(), container, member: None, whole: None, original })
    }

    pub(super) fn found_in(self, folder: &Arc<str>) -> Self {
        Self { whole: Some(folder.clone()), ..self }
    }

    pub(super) fn with_references(self, references: References) -> Self {
        Self { container: self.container.with_references(references), ..self }
    }

    /// One of this package's members. A compressed file stands for what it holds.
    pub(super) fn member(&self, member: Member) -> Self {
        let path = Some(member.path).filter(|path| !path.is_empty());
        let package = path.is_some().then(|| self.name.clone());
        Self {
            container: member.container,
            member: path.map(Arc::from),
            whole: self.whole.clone().or(package),
            ..self.clone()
        }
    }

    /// Whether it was found in a folder or a package, so that holding no GPU code is no error.
    pub fn is_found(&self) -> bool {
        self.whole.is_some()
    }

    /// Whether its bytes are a package, or a compressed file.
    pub fn is_package(&self) -> bool {
        Members::of(self.container.data()).is_some()
    }

    /// The file and the member, for messages.
    pub fn label(&self) -> String {
        match &self.member {
            Some(member) => format!("{}: member {member}", self.name),
            None => self.name.to_string(),
        }
    }

    /// Names this file in an error.
    pub fn error(&self, error: impl Into<Error>) -> Error {
        error.into().within(self.label())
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
