//! Finding the file behind a runtime's URI.

use std::fs;
use std::path::{Component, Path, PathBuf};

use gpuobj_object::{Container, Format, Uri};

use super::Code;

/// How many of a path's last names are looked for in a folder.
const MAX_TAIL: usize = 32;

/// Where a runtime says that it loaded a code object from.
#[derive(Clone, Debug)]
pub struct CodeUri {
    text: String,
    /// For one in memory, the path means nothing and the offset is an address.
    pub place: Uri,
    /// Whether it is a `memory://` URI.
    pub is_in_memory: bool,
}

impl CodeUri {
    /// The error is a sentence.
    pub fn parse(text: &str) -> Result<Self, String> {
        let as_file = text.strip_prefix("memory://").map(|rest| format!("file://{rest}"));
        let place = as_file.as_deref().unwrap_or(text).parse::<Uri>();
        let place = place.map_err(|error| error.to_string())?;
        Ok(Self { text: text.to_owned(), place, is_in_memory: as_file.is_some() })
    }

    /// The same code object, known to have been part of a mapped file.
    pub(crate) fn in_file(mut self, path: PathBuf, offset: u64) -> Self {
        self.place.path = path;
        self.place.offset = offset;
        Self { is_in_memory: false, ..self }
    }

    /// Whether the debug agent's `--save-code-objects` would save it under this name. Later
    /// versions put a number in front.
    fn is_saved_as(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(&self.text.replace([':', '/', '#', '?', '&', '='], "_"))
    }
}

/// Why a code object was not found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NotFound {
    /// No file that could be it exists.
    Nowhere,
    /// One does, and this is what is wrong with it.
    Unusable(String),
}

/// The places in which code objects are looked for, before the path in their URI.
#[derive(Clone, Debug, Default)]
pub struct Search {
    folders: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

impl Search {
    /// Each place is a folder, or a file that holds code objects.
    pub fn new(places: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let (files, folders) = places.into_iter().map(Into::into).partition(|it| it.is_file());
        Self { folders, files }
    }

    /// Opens a code object. `fits` tells whether some code agrees with what is known of the code
    /// that ran. A file of the right name is taken even if it does not, for want of a better one.
    pub fn find(&self, uri: &CodeUri, fits: impl Fn(&Code) -> bool) -> Result<Code, NotFound> {
        let mut fallback = Err(NotFound::Nowhere);
        for (path, place) in self.by_name(uri) {
            let file = Container::map(&path).and_then(|file| file.slice(place.offset, place.size));
            let code = file.map_err(|error| error.to_string());
            match code.and_then(|file| Code::new(file.data().clone())) {
                Ok(code) if fits(&code) => return Ok(code),
                Ok(code) if fallback.is_err() => fallback = Ok(code),
                Err(why) if matches!(fallback, Err(NotFound::Nowhere)) => {
                    fallback = Err(NotFound::Unusable(format!("{}: {why}", path.display())));
                }
                _ => {}
            }
        }
        let mut fitting = self.by_size(uri).filter(fits);
        let Some(code) = fitting.next() else { return fallback };
        let bytes = |code: &Code| gpuobj_object::CodeObject::elf(code.object()).data().clone();
        if fitting.any(|other| bytes(&other) != bytes(&code)) {
            let why = "several code objects in the files given could be it; extract the one for \
                       the GPU that faulted, and give only that";
            return fallback.or(Err(NotFound::Unusable(why.into())));
        }
        Ok(code)
    }

    /// The files that have the code object's name, each with where in it the code object is.
    fn by_name(&self, uri: &CodeUri) -> impl Iterator<Item = (PathBuf, Uri)> {
        let listed = self.folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten();
        let known = self.files.iter().cloned().chain(listed.flatten().map(|entry| entry.path()));
        let mut whole = uri.place.clone();
        (whole.offset, whole.size) = (0, None);
        let saved =
            known.filter(|path| uri.is_saved_as(path)).map(move |path| (path, whole.clone()));

        let path = &uri.place.path;
        let given = self.files.iter().filter(|file| file.file_name() == path.file_name()).cloned();
        let moved =
            self.folders.iter().flat_map(|folder| tails(path).map(|tail| folder.join(tail)));
        let originals = given.chain(moved).chain([path.clone()]).filter(|_| !uri.is_in_memory);
        // The path comes from the input, so it could name a pipe or a device.
        saved.chain(originals.map(|path| (path, uri.place.clone()))).filter(|it| it.0.is_file())
    }

    /// The code objects in the files given that have the size which the URI states.
    fn by_size(&self, uri: &CodeUri) -> impl Iterator<Item = Code> {
        let files = self.files.iter().filter_map(|path| Container::map(path).ok());
        let entries = files.flat_map(|file| file.entries().flatten());
        entries
            .filter(|entry| entry.format() == Format::AmdgpuElf)
            .filter(|entry| uri.place.size.is_none_or(|size| size == entry.size()))
            .filter_map(|entry| Code::new(entry.data().clone()).ok())
    }
}

/// For `/opt/app/lib.so` these are `opt/app/lib.so`, `app/lib.so` and `lib.so`.
fn tails(path: &Path) -> impl Iterator<Item = PathBuf> {
    let names: Vec<_> = path.components().filter(|it| matches!(it, Component::Normal(_))).collect();
    let skips = names.len().saturating_sub(MAX_TAIL)..names.len();
    skips.map(move |skip| names[skip..].iter().collect())
}
