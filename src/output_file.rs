//! The one writer of output files. A file appears whole or not at all, and is never an input.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use crate::input::FileId;
use crate::{Error, Reporter, Result, Source};

/// What a file is called until it is whole.
const PARTIAL_PREFIX: &str = ".gpuobj-";

/// How many links a path may pass through, as in Linux.
const MOST_LINKS: usize = 40;

/// A path to write to, or `-` for standard output.
pub struct OutputFile {
    path: PathBuf,
    reporter: Reporter,
    follows_links: bool,
    is_binary: bool,
    permissions: Option<Permissions>,
}

impl OutputFile {
    /// Refuses a path that is one of the inputs, under any name.
    pub fn new<'a>(
        path: &Path,
        inputs: impl IntoIterator<Item = &'a Source>,
        reporter: &Reporter,
    ) -> Result<Self> {
        let id = if path == "-" { FileId::of_stdout() } else { FileId::of(path) };
        if id.is_some() && inputs.into_iter().any(|input| input.id() == id) {
            let cause = "is the input, which is never changed: give the output another path";
            return Err(Error::invalid(format!("{} {cause}", path.display())));
        }
        Ok(Self {
            path: path.to_owned(),
            reporter: reporter.clone(),
            follows_links: false,
            is_binary: false,
            permissions: None,
        })
    }

    /// Refuses to go to a terminal.
    pub fn binary(self) -> Self {
        Self { is_binary: true, ..self }
    }

    /// Makes it an edited copy of a file. It is as private and as executable as the original, but
    /// never set-user-ID. A link at the path stays, so that a library's other names lead to it.
    pub fn copy_of(self, original: &Source) -> Self {
        let permissions = original.metadata().map(plain_permissions);
        Self { permissions, follows_links: true, ..self.binary() }
    }

    /// Whether what is written goes to standard output, where nothing else should then be printed.
    pub fn is_stdout(&self) -> bool {
        self.path == Path::new("-") || descriptor_behind(&self.path) == Some(1)
    }

    /// Writes all of it at once.
    pub fn write_bytes(&self, bytes: &[u8]) -> Result<()> {
        self.write(|out| Ok(out.write_all(bytes)?))
    }

    /// A pipe, a device or an open descriptor is written to. Anything else is replaced, once `fill`
    /// has succeeded.
    pub fn write(&self, fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
        if self.is_stdout() {
            if self.is_binary && io::stdout().is_terminal() {
                return Err(Error::invalid("the output is binary: redirect it, or give a path"));
            }
            return buffered(io::stdout(), fill);
        }
        let is_stream = descriptor_behind(&self.path).is_some()
            || self.path.metadata().is_ok_and(|existing| !existing.is_file());
        let written = match is_stream {
            true => self.append(fill),
            false => self.replace(fill),
        };
        written.map_err(|error| error.within(format!("cannot write {}", self.path.display())))
    }

    fn append(&self, fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
        buffered(File::options().append(true).open(&self.path)?, fill)
    }

    fn replace(&self, fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
        let resolved = self.path.canonicalize().ok().filter(|_| self.follows_links);
        let path = resolved.as_deref().unwrap_or(&self.path);
        let folder = path.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref());
        let fill = |file: &File| -> Result<()> {
            if let Some(permissions) = &self.permissions {
                file.set_permissions(permissions.clone())?;
            }
            buffered(file, fill)?;
            // A library that is cut off by a crash of the machine would fail far from its cause.
            Ok(self.permissions.iter().try_for_each(|_| file.sync_all())?)
        };
        let mut names = tempfile::Builder::new();
        names.prefix(PARTIAL_PREFIX);
        let announce = |partial: &Path| self.reporter.partial_file(Some(partial));

        let complete = || -> Result<()> {
            let partial = match nameless::create(folder) {
                Some(file) => {
                    fill(&file)?;
                    let link = |partial: &Path| {
                        announce(partial);
                        nameless::link(&file, partial)
                    };
                    names.make_in(folder, link)?.into_temp_path()
                }
                None => {
                    let create = |partial: &Path| {
                        announce(partial);
                        File::create_new(partial)
                    };
                    let partial = names.make_in(folder, create)?;
                    fill(partial.as_file())?;
                    partial.into_temp_path()
                }
            };
            Ok(partial.persist(path).map_err(|failure| failure.error)?)
        };
        let result = complete();
        self.reporter.partial_file(None);
        result
    }
}

fn buffered(
    out: impl Write + Send,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<()> {
    let mut out = BufWriter::new(out);
    fill(&mut out)?;
    Ok(out.flush()?)
}

/// The open descriptor that a path such as `/dev/stdout` or `/dev/fd/3` stands for. Such a path
/// looks like a link to a file when the descriptor is redirected, and must not be replaced.
fn descriptor_behind(path: &Path) -> Option<u32> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let mut links = std::iter::successors(std::path::absolute(path).ok(), follow).take(MOST_LINKS);
    links.find_map(|link| {
        let number = link.file_name()?.to_str()?.parse().ok()?;
        let own_descriptors = Path::new("/dev/fd").canonicalize().ok()?;
        (link.parent()?.canonicalize().ok()? == own_descriptors).then_some(number)
    })
}

#[cfg(unix)]
fn plain_permissions(metadata: &Metadata) -> Permissions {
    use std::os::unix::fs::PermissionsExt;
    Permissions::from_mode(metadata.permissions().mode() & 0o777)
}

#[cfg(not(unix))]
fn plain_permissions(metadata: &Metadata) -> Permissions {
    metadata.permissions()
}

/// A file that has no name until it is whole leaves nothing behind, even after `SIGKILL`.
#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, Path, io};

    const DESCRIPTORS: &str = "/proc/self/fd";

    /// `None` where the file system has no such files, as NFS doesn't.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, Mode::from(0o666)).ok()?;
        Path::new(DESCRIPTORS).exists().then(|| file.into())
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        let descriptor = format!("{DESCRIPTORS}/{}", file.as_raw_fd());
        Ok(rustix::fs::linkat(CWD, descriptor, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, io};

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
