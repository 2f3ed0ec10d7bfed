//! kpack, ROCm's archive of the code for one family of targets, and host binaries' references to it.

use std::collections::{HashMap, HashSet};
use std::env;
use std::path::{Path, PathBuf, is_separator};
use std::sync::Arc;

use super::part::{Packing, Part};
use super::region::Region;
use super::walk::Walk;
use crate::layout::KPACK_MAGIC;
use crate::reader::{Budget, Reader, span};
use crate::{Error, ErrorKind, Metadata, Node, Result};

/// In a search path, this stands for the name of a target or a family.
const TARGET_PLACEHOLDER: &str = "@GFXARCH@";

/// The loader searches the archives in the first of these variables in place of those that a
/// binary names, and those in the second before them.
const PATH_VARIABLE: &str = "ROCM_KPACK_PATH";
const PREFIX_VARIABLE: &str = "ROCM_KPACK_PATH_PREFIX";

/// Which of the kpack archives that a host binary names are opened with it. Where none is, the
/// binary has one bundle without entries, which gives its name in the archives.
#[derive(Clone, Debug, Default)]
pub enum References {
    /// All that are installed.
    #[default]
    All,
    /// Those that are not among these files or in these folders, whose paths are canonical.
    Outside(Arc<[PathBuf]>),
    /// None, since the binary is in a package and has no folder.
    Unfollowed,
}

/// The entries under each key, `<binary path>#<bundle index>`, in the order first seen.
#[derive(Default)]
struct Keys {
    positions: HashMap<String, usize>,
    bundles: Vec<(String, Vec<Result<Part>>)>,
}

impl Keys {
    fn parts(&mut self, key: &str) -> &mut Vec<Result<Part>> {
        let position = *self.positions.entry(key.to_owned()).or_insert_with(|| {
            self.bundles.push((key.to_owned(), Vec::new()));
            self.bundles.len() - 1
        });
        &mut self.bundles[position].1
    }

    fn finish(self, walk: &mut Walk, region: &Region) {
        for (key, parts) in self.bundles {
            if walk.has_room(region) {
                walk.push_kpack(&key, region.named(&key).slice(0..0), parts);
            }
        }
    }

    /// The loader takes a target's code from the first archive that has it.
    fn drop_shadowed(&mut self) {
        for (_, parts) in &mut self.bundles {
            let mut seen = HashSet::new();
            parts.retain(|part| part.as_ref().map_or(true, |part| seen.insert(part.id.clone())));
        }
    }
}

/// A key without its bundle's index.
pub(super) fn binary_in(key: &str) -> &str {
    key.rsplit_once('#').map_or(key, |(binary, _)| binary)
}

pub(super) fn index_in(key: &str) -> Option<u64> {
    key.rsplit_once('#')?.1.parse().ok()
}

pub(super) fn walk(walk: &mut Walk, region: &Region) -> Result<()> {
    let mut keys = Keys::default();
    read_archive(region, |_| true, &mut keys)?;
    keys.finish(walk, region);
    Ok(())
}

/// A field that a table must have.
fn field<'a, T>(map: Node<'a>, key: &str, read: impl Fn(Node<'a>) -> Option<T>) -> Result<T> {
    let missing = || Error::new(ErrorKind::Damaged, format!("the kpack table has no valid {key}"));
    map.get(key).and_then(read).ok_or_else(missing)
}

fn read_archive(region: &Region, wanted: impl Fn(&str) -> bool, keys: &mut Keys) -> Result<()> {
    let mut header = Reader::new(&region.data, 0, "the kpack header");
    if header.bytes(4)? != KPACK_MAGIC {
        return Err(Error::damaged(0, "expected a kpack archive's magic"));
    }
    let (version, offset) = (header.u32()?, header.u64()?);
    if version != 1 {
        let cause = format!("unknown kpack version {version}");
        return Err(Error::new(ErrorKind::Unsupported, cause).at(4));
    }
    let start = span(&region.data, offset, 1, "the kpack table")?.start;
    let table = Metadata::from_msgpack(&region.data[start..]).map_err(|e| e.shifted(offset))?;
    let at_table = |error: Error| if error.offset().is_some() { error } else { error.at(offset) };
    let mut blobs = Blobs::read(&region.data, table.root()).map_err(at_table)?;
    let mut names = Budget::new(region.data.len(), "the table's keys");
    for (key, targets) in field(table.root(), "toc", Some).map_err(at_table)?.entries() {
        let key = key.to_text();
        if !wanted(&key) {
            continue;
        }
        let parts = keys.parts(&key);
        for (target, row) in targets.entries() {
            names.spend(key.len())?;
            let id = format!("hipv4-amdgcn-amd-amdhsa--{}", target.to_text());
            let named = region.named(format_args!("{key}: entry {id}"));
            parts.push(blobs.part(&named, id, row).map_err(|e| named.locate(at_table(e))));
        }
    }
    Ok(())
}

struct Blobs {
    /// Offset and size, by ordinal.
    places: Vec<(u64, u64)>,
    is_zstd: bool,
    claimed: Budget,
}

impl Blobs {
    fn read(data: &[u8], table: Node<'_>) -> Result<Self> {
        let scheme = field(table, "compression_scheme", Node::as_str)?;
        let places = match scheme {
            "none" => field(table, "blobs", Some)?
                .items()
                .map(|b| Ok((field(b, "offset", Node::as_u64)?, field(b, "size", Node::as_u64)?)))
                .collect::<Result<_>>()?,
            "zstd-per-kernel" => {
                let offset = field(table, "zstd_offset", Node::as_u64)?;
                let mut reader = Reader::new(data, offset, "a zstd frame");
                (0..reader.u32()?)
                    .map(|_| {
                        let (size, offset) = (reader.u32()?.into(), reader.position());
                        reader.bytes(size).map(|_| (offset, size))
                    })
                    .collect::<Result<_>>()?
            }
            _ => {
                let cause = format!("unknown kpack compression scheme {scheme:?}");
                return Err(Error::new(ErrorKind::Unsupported, cause));
            }
        };
        let claimed = Budget::new(data.len(), "entries that overlap");
        Ok(Self { places, is_zstd: scheme != "none", claimed })
    }

    fn part(&mut self, region: &Region, id: String, row: Node<'_>) -> Result<Part> {
        let place = |ordinal: Node<'_>| self.places.get(usize::try_from(ordinal.as_u64()?).ok()?);
        let &(offset, size) = field(row, "ordinal", place)?;
        let range = span(&region.data, offset, size, "the entry")?;
        self.claimed.spend(range.len())?;
        let size = self.is_zstd.then(|| field(row, "original_size", Node::as_u64)).transpose()?;
        Ok(Part { packing: size.map(Packing::Zstd), ..Part::new(Some(id), region.slice(range)) })
    }
}

/// Adds the bundles that a `.rocm_kpack_ref` section stands for.
pub(super) fn follow_reference(walk: &mut Walk, section: &Region) {
    if let Err(error) = try_follow(walk, section) {
        walk.report(section.locate(error));
    }
}

fn try_follow(walk: &mut Walk, section: &Region) -> Result<()> {
    let reference = Metadata::from_msgpack(&section.data)?;
    let name = field(reference.root(), "kernel_name", Node::as_str)?;
    let paths = field(reference.root(), "kpack_search_paths", Some)?;
    let paths: Vec<&str> = paths.items().filter_map(Node::as_str).collect();
    let opened_elsewhere = match &section.references {
        References::All => &[][..],
        References::Outside(paths) => paths,
        References::Unfollowed => {
            walk.push_kpack(name, section.slice(0..0), Vec::new());
            return Ok(());
        }
    };
    let replacement = paths_in(PATH_VARIABLE);
    let absent = |why| {
        let places = if replacement.is_empty() { paths.join(", ") } else { PATH_VARIABLE.into() };
        Error::new(
            ErrorKind::Io,
            format!("the code of {name} is in kpack archives ({places}), {why}"),
        )
    };

    // Only the families that a user has are installed, so one archive is enough.
    let in_environment = |paths: &[String]| -> Vec<PathBuf> {
        paths.iter().flat_map(|path| installed(Path::new("."), path)).collect()
    };
    let mut archives = in_environment(&replacement);
    if replacement.is_empty() {
        let folder = section.folder().ok_or_else(|| absent("so open the binary by its path"))?;
        archives = in_environment(&paths_in(PREFIX_VARIABLE));
        archives.extend(paths.iter().flat_map(|path| installed(&folder, path)));
    }
    let mut seen = HashSet::new();
    archives.retain(|archive| seen.insert(archive.clone()));
    if archives.is_empty() {
        return Err(absent("which are missing"));
    }

    let wanted = |key: &str| key == name || binary_in(key) == name;
    let is_ours =
        |archive: &&PathBuf| !opened_elsewhere.iter().any(|path| archive.starts_with(path));
    let mut keys = Keys::default();
    for path in archives.iter().filter(is_ours) {
        let read = |a: Region| read_archive(&a, wanted, &mut keys).map_err(|error| a.locate(error));
        if let Err(error) = section.follow(path).and_then(read) {
            walk.report(error);
        }
    }
    if keys.bundles.is_empty() {
        if archives.iter().all(|archive| is_ours(&archive)) {
            return Err(absent("which lack it"));
        }
        walk.push_kpack(name, section.slice(0..0), Vec::new());
    }
    keys.drop_shadowed();
    keys.finish(walk, section);
    Ok(())
}

fn paths_in(variable: &str) -> Vec<String> {
    let list = env::var_os(variable).unwrap_or_default();
    let paths = env::split_paths(&list).map(|path| path.to_string_lossy().into_owned());
    paths.filter(|path| !path.is_empty()).collect()
}

/// The files that a search path matches. The placeholder has one value wherever it appears.
fn installed(folder: &Path, search_path: &str) -> Vec<PathBuf> {
    let existing = |target: &str| {
        folder.join(search_path.replace(TARGET_PLACEHOLDER, target)).canonicalize().ok()
    };
    let Some((before, after)) = search_path.split_once(TARGET_PLACEHOLDER) else {
        return Vec::from_iter(existing(""));
    };
    let (parent, start) = before.split_at(before.rfind(is_separator).map_or(0, |slash| slash + 1));
    let end = after.split(is_separator).next().unwrap_or(after);
    let children = folder.join(parent).read_dir().into_iter().flatten().flatten();
    let mut files: Vec<_> = children
        .filter_map(|child| {
            existing(child.file_name().to_str()?.strip_prefix(start)?.strip_suffix(end)?)
        })
        .collect();
    files.sort();
    files
}
