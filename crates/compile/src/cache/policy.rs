//! How large the cache may grow, in the syntax of LLVM's cache policies, and keeping it so.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Starts the name of every file of ours, since the folder may be shared with comgr's own cache.
pub(super) const PREFIX: &str = "gpuobj-";
/// Starts the name of an entry that is being written.
pub(super) const PARTIAL: &str = "gpuobj-partial-";
/// An empty file, whose time is that of the last pruning.
const STAMP: &str = "gpuobj.pruned";
/// A partial entry this old has lost its writer.
const ABANDONED: Duration = Duration::from_secs(60);
/// The folder is listed this many times, on average, while it takes in as much as it may hold.
const PRUNINGS_PER_FILL: f64 = 256.0;

/// In each limit, the largest value means none.
#[derive(Debug, PartialEq)]
pub(crate) struct Policy {
    pub bytes: u64,
    files: u64,
    /// The share that it may take of its own size and the free space together.
    percent: u64,
    unused_for: Duration,
    interval: Duration,
    /// The settings that were not understood, and so left as they were.
    pub ignored: Vec<String>,
}

impl Policy {
    /// Reads text such as `cache_size_bytes=500m:prune_after=24h`.
    pub fn parse(text: &str) -> Self {
        let mut policy = Self {
            bytes: 1 << 30,
            files: 100_000,
            percent: 75,
            unused_for: Duration::MAX,
            interval: Duration::from_secs(3600),
            ignored: Vec::new(),
        };
        for setting in text.split(':').map(str::trim).filter(|setting| !setting.is_empty()) {
            if policy.apply(&setting.to_ascii_lowercase()).is_none() {
                policy.ignored.push(setting.into());
            }
        }
        policy
    }

    fn apply(&mut self, setting: &str) -> Option<()> {
        let (name, value) = setting.split_once('=')?;
        let value = value.trim();
        let (digits, unit) = value.split_at(value.bytes().take_while(u8::is_ascii_digit).count());
        let number = |units: &[(&str, u64)]| {
            let (_, scale) = units.iter().find(|(name, _)| *name == unit.trim())?;
            digits.parse::<u64>().ok()?.checked_mul(*scale)
        };
        let limit = |units| number(units).map(|limit| if limit == 0 { u64::MAX } else { limit });
        const SECONDS: &[(&str, u64)] = &[("s", 1), ("m", 60), ("h", 3600)];
        const BYTES: &[(&str, u64)] = &[("", 1), ("k", 1 << 10), ("m", 1 << 20), ("g", 1 << 30)];
        match name.trim() {
            "cache_size_bytes" => self.bytes = limit(BYTES)?,
            "cache_size_files" => self.files = limit(&[("", 1)])?,
            "cache_size" => self.percent = limit(&[("%", 1)])?.min(100),
            "prune_after" => self.unused_for = Duration::from_secs(limit(SECONDS)?),
            "prune_interval" => self.interval = Duration::from_secs(number(SECONDS)?),
            _ => return None,
        }
        Some(())
    }

    pub fn admits(&self, size: u64) -> bool {
        size <= self.bytes
    }

    /// Called after each write, with a random number. Processes share no counter, so each prunes
    /// with a chance that grows with what it wrote, and also when the interval has passed.
    pub fn prune_if_due(&self, folder: &Path, written: u64, dice: u32) {
        let share = (written as f64 / self.bytes as f64).max(1.0 / self.files as f64);
        let by_chance = f64::from(dice) <= share * PRUNINGS_PER_FILL * f64::from(u32::MAX);
        let stamp = folder.join(STAMP);
        let since = fs::metadata(&stamp).ok().and_then(|file| file.modified().ok()?.elapsed().ok());
        if by_chance || since.is_none_or(|since| since >= self.interval) {
            _ = fs::remove_file(&stamp);
            _ = fs::File::create_new(&stamp);
            self.prune(folder);
        }
    }

    /// Keeps the entries that were used last, as far as the limits allow.
    fn prune(&self, folder: &Path) {
        let now = SystemTime::now();
        let mut entries: Vec<_> = (fs::read_dir(folder).into_iter().flatten().flatten())
            .filter_map(|entry| {
                let name = entry.file_name().into_string().ok().filter(|name| is_ours(name))?;
                let file = entry.metadata().ok()?;
                Some((
                    now.duration_since(file.modified().ok()?).unwrap_or_default(),
                    file.len(),
                    name,
                ))
            })
            .collect();
        entries.sort();
        let total: u64 = entries.iter().map(|(_, size, _)| size).sum();
        let room = free_space(folder).saturating_add(total) / 100 * self.percent;
        let mut bytes = 0;
        let mut files = 0;
        for (age, size, name) in entries {
            let keep = if name.starts_with(PARTIAL) {
                age < ABANDONED
            } else {
                (bytes, files) = (bytes + size, files + 1);
                bytes <= self.bytes.min(room) && files <= self.files && age <= self.unused_for
            };
            if !keep {
                _ = fs::remove_file(folder.join(name));
            }
        }
    }
}

/// The folder may hold anything else, even files of the user's whose names start as ours do.
fn is_ours(name: &str) -> bool {
    let is_hash = |rest: &str| blake3::Hash::from_hex(rest).is_ok();
    name.starts_with(PARTIAL) || name.strip_prefix(PREFIX).is_some_and(is_hash)
}

#[cfg(unix)]
fn free_space(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(not(unix))]
fn free_space(_: &Path) -> u64 {
    u64::MAX
}
