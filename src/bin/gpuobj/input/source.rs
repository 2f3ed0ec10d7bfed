//! Opening a `FILE` argument: a path, `-`, a `file://` URI or a folder.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use gpuobj_object::{Container, Uri};
use walkdir::{DirEntry, WalkDir};

use crate::output;

/// One open file.
#[derive(Clone)]
pub struct Source {
    /// As the user gave it, or as found in a folder.
    pub name: Arc<str>,
    pub container: Container,
    /// Found in a folder, so holding no GPU code is no error.
    pub is_found: bool,
}

impl Source {
    /// Opens a path, `-` or a URI.
    pub fn open(argument: &Path) -> Result<Self> {
        let name: Arc<str> = argument.to_string_lossy().into();
        let container = open(argument, &name).with_context(|| name.to_string())?;
        Ok(Self { name, container, is_found: false })
    }

    /// Names this file in an error.
    pub fn error(&self, error: impl Into<anyhow::Error>) -> anyhow::Error {
        error.into().context(self.name.clone())
    }
}

fn open(path: &Path, name: &str) -> Result<Container> {
    if name == "-" {
        let mut data = Vec::new();
        std::io::stdin().read_to_end(&mut data)?;
        Ok(Container::new(data.into()))
    } else if Uri::has_scheme(name) {
        let uri: Uri = name.parse()?;
        Ok(Container::map(&uri.path)?.slice(uri.offset, uri.size)?)
    } else {
        Ok(Container::map(path)?)
    }
}

/// The files under a folder, by name. A link counts if it leads to a file that would otherwise be
/// missed, so a library with three names is listed once. Links to folders are not followed.
fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let root = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let mut outside = HashSet::new();
    let mut is_new = move |link: &Path| {
        let file = link.canonicalize();
        file.is_ok_and(|file| file.is_file() && !file.starts_with(&root) && outside.insert(file))
    };
    WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_map(|found| output::or_report(found.map_err(|error| anyhow!("{error}"))))
        .filter(move |found| {
            found.file_type().is_file() || found.path_is_symlink() && is_new(found.path())
        })
        .map(DirEntry::into_path)
}

enum Input {
    Open(Source),
    /// A folder can have more files than a process may map, so each is opened in its turn.
    Found(PathBuf),
}

/// The files of a command line. They can be visited more than once.
pub struct Inputs {
    inputs: Vec<Input>,
    /// For messages about all of them.
    pub name: String,
}

impl Inputs {
    /// One file, which must open.
    pub fn one(argument: &Path) -> Result<Self> {
        Ok(Source::open(argument)?.into())
    }

    /// Files and folders. Those that don't open are reported.
    pub fn many(arguments: &[PathBuf]) -> Self {
        let mut inputs = Vec::new();
        for argument in arguments {
            if argument.is_dir() {
                inputs.extend(files_in(argument).map(Input::Found));
            } else {
                inputs.extend(output::or_report(Source::open(argument)).map(Input::Open));
            }
        }
        let names: Vec<_> = arguments.iter().map(|argument| argument.to_string_lossy()).collect();
        Self { inputs, name: names.join(", ") }
    }

    /// Whether output has to say which file it is about.
    pub fn is_several(&self) -> bool {
        !matches!(self.inputs[..], [Input::Open(_)])
    }

    /// The files in order. One that doesn't open is reported.
    pub fn sources(&self) -> impl ExactSizeIterator<Item = Option<Source>> {
        self.inputs.iter().map(|input| match input {
            Input::Open(source) => Some(source.clone()),
            Input::Found(path) => {
                output::or_report(Source::open(path)).map(|s| Source { is_found: true, ..s })
            }
        })
    }
}

impl From<Source> for Inputs {
    fn from(source: Source) -> Self {
        Self { name: source.name.to_string(), inputs: vec![Input::Open(source)] }
    }
}
