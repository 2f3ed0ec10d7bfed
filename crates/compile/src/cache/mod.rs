//! The cache on disk: one file for each result, named by the hash of what led to it.
//!
//! An entry is written under a temporary name and then renamed, and it starts with a checksum. So
//! there are no locks, and whatever goes wrong here only makes a miss.

mod dependencies;
mod fields;
mod policy;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(crate) use dependencies::{Dependencies, read_regular};
pub(crate) use fields::{put_field, take_field};
use policy::{PREFIX, Policy};

use crate::environment::Environment;
use crate::job::Output;

/// Changes with the layout of an entry, and with how we call clang.
const FORMAT: &str = concat!("gpuobj-compile ", env!("CARGO_PKG_VERSION"), " format 5");

/// The hash of everything that is known to matter before a step runs.
#[derive(Clone)]
pub(crate) struct Key(blake3::Hasher);

impl Key {
    pub fn new(step: &str) -> Self {
        let mut key = Self(blake3::Hasher::new());
        key.bytes(FORMAT).bytes(step);
        key
    }

    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.update(&bytes.as_ref().len().to_le_bytes()).update(bytes.as_ref());
        self
    }

    pub fn value(&mut self, value: impl std::fmt::Debug) -> &mut Self {
        self.bytes(format!("{value:?}"))
    }

    /// Adds the path, size and time of a file that is too large to read for every step.
    pub fn stamp(&mut self, path: &Path) -> &mut Self {
        self.value((path, fs::metadata(path).map(|file| (file.len(), file.modified().ok())).ok()))
    }

    pub fn hex(&self) -> String {
        self.0.finalize().to_hex().to_string()
    }
}

pub(crate) struct Cache {
    pub folder: PathBuf,
    pub policy: Policy,
}

impl Cache {
    /// The cache that the variables ask for, if any.
    pub fn new(environment: &Environment) -> Option<Self> {
        if environment.get("AMD_COMGR_CACHE").is_some_and(|value| value == "0") {
            return None;
        }
        let folder = (environment.path("AMD_COMGR_CACHE_DIR"))
            .or_else(|| Some(environment.path("XDG_CACHE_HOME")?.join("gpuobj")))
            .or_else(|| Some(environment.path("HOME")?.join(".cache/gpuobj")))?;
        let policy = environment.get("AMD_COMGR_CACHE_POLICY").unwrap_or_default();
        Some(Self { folder, policy: Policy::parse(&policy.to_string_lossy()) })
    }

    /// The stored result, if every file that went into it is as it was. Their paths start at `base`.
    pub fn get(&self, key: &Key, base: &Path) -> Option<(Output, Dependencies)> {
        let path = self.path(key);
        // Opening a pipe would never return.
        fs::metadata(&path).ok().filter(|file| file.is_file() && self.policy.admits(file.len()))?;
        let mut file = File::open(path).ok()?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let (checksum, mut rest) = entry.split_first_chunk()?;
        (key.clone().0.update(rest).finalize() == *checksum).then_some(())?;
        let dependencies = Dependencies::decode(take_field(&mut rest)?)?;
        dependencies.hold(base).then_some(())?;
        let log = String::from_utf8_lossy(take_field(&mut rest)?).into_owned();
        entry.drain(..entry.len() - rest.len());
        // The time of last use, which decides what is dropped first.
        _ = file.set_modified(SystemTime::now());
        Some((Output { bytes: entry, log, cached: true }, dependencies))
    }

    pub fn put(&self, key: &Key, output: &Output, dependencies: &Dependencies) {
        let mut head = Vec::new();
        put_field(&mut head, &dependencies.encode());
        put_field(&mut head, output.log.as_bytes());
        let checksum = key.clone().0.update(&head).update(&output.bytes).finalize();
        let parts = [checksum.as_bytes(), &head[..], &output.bytes];
        let size = parts.iter().map(|part| part.len() as u64).sum();
        let write = || -> std::io::Result<()> {
            let mut file =
                tempfile::Builder::new().prefix(policy::PARTIAL).tempfile_in(&self.folder)?;
            parts.iter().try_for_each(|part| file.write_all(part))?;
            file.persist(self.path(key))?;
            Ok(())
        };
        if self.policy.admits(size) {
            _ = write();
        }
        let dice = u32::from_le_bytes(std::array::from_fn(|at| checksum.as_bytes()[at]));
        self.policy.prune_if_due(&self.folder, size, dice);
    }

    /// Makes the folder, and says whether files can be made in it.
    pub fn prepare(&self) -> bool {
        fs::create_dir_all(&self.folder).is_ok() && tempfile::tempfile_in(&self.folder).is_ok()
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(format!("{PREFIX}{}", key.hex()))
    }
}
