//! Telling packages apart, and walking those within each other.

use std::io::{Cursor, Read};

use gpuobj_object::{Bytes, Container, Error, ErrorKind, References, Result};

use crate::body::{self, File};
use crate::limits::{self, Allowance};
use crate::stream::Method;
use crate::tar::Tar;
use crate::zip::Zip;
use crate::{deb, tar, zip};

const RPM_MAGIC: &[u8] = b"\xed\xab\xee\xdb";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Zip,
    Tar,
    Deb,
    Rpm,
    /// A tarball, or any one file.
    Compressed(Method),
}

impl Kind {
    pub fn of(data: &[u8]) -> Option<Self> {
        match data {
            // This comes first, since a tarball starts with a name, which can be anything.
            _ if tar::is_header(data) => Some(Self::Tar),
            _ if zip::is_start(data) => Some(Self::Zip),
            _ if data.starts_with(deb::MAGIC) => Some(Self::Deb),
            _ if data.starts_with(RPM_MAGIC) => Some(Self::Rpm),
            _ => Method::of(data).map(Self::Compressed),
        }
    }
}

/// A file in a package.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Member {
    /// The path that unpacking would give it. A package within the package counts as a folder. It
    /// is empty if the package is just one compressed file.
    ///
    /// The package chooses this text, so it may be absolute or have `..` in it.
    pub path: String,
    /// Its bytes. Offsets count from its own start.
    pub container: Container,
}

/// The members of a package that may hold GPU code, in order, with an error in the place of each
/// damaged one. Links are passed over, and a package within the package gives way to its members.
/// Past a limit, there is one error and then the end.
pub struct Members {
    /// Each with its path in the outermost.
    open: Vec<(String, Level)>,
    allowance: Allowance,
}

enum Level {
    Zip(Zip),
    Tar(Tar),
    Files(std::vec::IntoIter<Result<File>>),
}

impl Members {
    /// `None` unless the bytes start as a package or a compressed file does.
    pub fn of(package: &Bytes) -> Option<Self> {
        Kind::of(package)?;
        let whole = Level::files(vec![Ok(File { name: None, data: package.clone() })]);
        Some(Self { open: vec![(String::new(), whole)], allowance: Allowance::new(package.len()) })
    }

    /// How much of the package has been read, from 0 to 1. For a tarball that is not known, and
    /// this stays 0.
    pub fn progress(&self) -> f64 {
        match self.open.get(1) {
            Some((_, Level::Zip(zip))) => zip.progress(),
            _ => 0.0,
        }
    }

    /// Opens a file as a package if it is one, and otherwise gives it back as a member.
    fn enter(&mut self, path: &str, data: Bytes) -> Result<Option<Member>> {
        let Some(kind) = Kind::of(&data) else {
            let container = Container::new(data).with_references(References::Unfollowed);
            return Ok(Some(Member { path: path.to_owned(), container }));
        };
        if self.open.len() > limits::DEPTH {
            let cause = format!("packages nest past the limit of {}", limits::DEPTH);
            return Err(Error::new(ErrorKind::Limit, cause));
        }
        let level = match kind {
            Kind::Zip => Level::Zip(Zip::open(data, &mut self.allowance)?),
            Kind::Tar => Level::Tar(Tar::Plain(data)),
            Kind::Deb => Level::files(deb::tarballs(&data)),
            Kind::Rpm => {
                let cause = "it is an RPM package, which is not read: unpack it first";
                return Err(Error::new(ErrorKind::NotRead, cause));
            }
            Kind::Compressed(method) => self.decompress(method, data)?,
        };
        self.open.push((path.to_owned(), level));
        Ok(None)
    }

    fn decompress(&mut self, method: Method, data: Bytes) -> Result<Level> {
        let mut stream = method.open(data).map_err(body::undecodable)?;
        let mut data = body::read_head(&mut stream).map_err(body::undecodable)?;
        self.allowance.spend_bytes(data.len() as u64)?;
        if tar::is_header(&data) {
            return Ok(Level::Tar(Tar::Stream(Box::new(Cursor::new(data).chain(stream)))));
        }
        if !body::is_wanted(&data) {
            return Ok(Level::files(Vec::new()));
        }
        // Nothing states its size, so the limit is met as it grows.
        const STEP: u64 = 1 << 20;
        loop {
            let count =
                (&mut stream).take(STEP).read_to_end(&mut data).map_err(body::undecodable)?;
            self.allowance.spend_bytes(count as u64)?;
            if count == 0 {
                return Ok(Level::files(vec![Ok(File { name: None, data: data.into() })]));
            }
        }
    }
}

impl Level {
    fn files(files: Vec<Result<File>>) -> Self {
        Self::Files(files.into_iter())
    }

    fn next(&mut self, allowance: &mut Allowance) -> Option<Result<File>> {
        match self {
            Self::Zip(zip) => zip.next(allowance),
            Self::Tar(tar) => tar.next(allowance),
            Self::Files(files) => files.next(),
        }
    }
}

impl Iterator for Members {
    type Item = Result<Member>;

    fn next(&mut self) -> Option<Result<Member>> {
        loop {
            let (folder, level) = self.open.last_mut()?;
            let (path, result) = match level.next(&mut self.allowance) {
                None => {
                    self.open.pop();
                    continue;
                }
                Some(Err(error)) => (folder.clone(), Err(error)),
                Some(Ok(File { name, data })) => {
                    let path = joined(folder, name.as_deref());
                    let result = self.enter(&path, data);
                    (path, result)
                }
            };
            match result {
                Ok(None) => {}
                Ok(Some(member)) => return Some(Ok(member)),
                Err(error) => {
                    if error.kind() == ErrorKind::Limit {
                        self.open.clear();
                    }
                    return Some(Err(if path.is_empty() {
                        error
                    } else {
                        body::in_member(error, &path)
                    }));
                }
            }
        }
    }
}

fn joined(folder: &str, name: Option<&str>) -> String {
    match name.map(|name| name.trim_start_matches("./")) {
        None => folder.to_owned(),
        Some(name) if folder.is_empty() => name.to_owned(),
        Some(name) => format!("{folder}/{name}"),
    }
}
