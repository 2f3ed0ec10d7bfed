//! Finding the files that are alternatives for different GPUs.
//!
//! Tensile, kpack, aotriton and libraries of hand-written kernels install a file for each GPU, and
//! open only those for the GPU at hand. No file says that it is one of these, so this goes by what
//! they hold and where they lie.

use std::collections::{BTreeMap, BTreeSet};
use std::path::is_separator;

use super::contents::File;

/// A folder, on disk or in a package.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Folder<'a> {
    /// The folder's path, or the package's.
    pub file: &'a str,
    /// The path in the package.
    pub member: Option<&'a str>,
}

pub struct Set<'a> {
    pub folder: Folder<'a>,
    pub files: Vec<Alternative<'a>>,
}

pub struct Alternative<'a> {
    /// Among the files that were searched.
    pub index: usize,
    /// The file or folder in the set's folder that leads to it, if that is named after a GPU.
    pub branch: Option<&'a str>,
}

/// The sets among the files of one folder or package. Each has code for two processors or more.
pub fn find<'a>(files: &[&'a File]) -> Vec<Set<'a>> {
    let has_choice = |set: &[Alternative<'_>]| {
        let processors: BTreeSet<_> =
            set.iter().flat_map(|a| files[a.index].processors()).collect();
        set.len() > 1 && processors.len() > 1
    };

    // A folder for each GPU may have any name, and then shows by having the same files as the next.
    let mut sets = Vec::new();
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for (Fork { folder, .. }, alternatives) in by_fork(files) {
        if has_choice(&alternatives) {
            sets.push(Set { folder, files: alternatives });
            continue;
        }
        for alternative in alternatives {
            let name = own_name(files[alternative.index]);
            by_name.entry((folder.parent(), name)).or_default().push(alternative);
        }
    }
    let namesakes = by_name.into_iter().filter(|(_, alternatives)| has_choice(alternatives));
    sets.extend(namesakes.map(|((folder, _), files)| Set { folder, files }));
    sets
}

/// Where alternatives part.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Fork<'a> {
    folder: Folder<'a>,
    /// What their names have before the GPU's. Libraries, folders and packages that differ in it
    /// are different things. Code objects need not agree, since Tensile's don't.
    stem: Option<&'a str>,
}

/// The files that could be alternatives, by the place where the others would be.
fn by_fork<'a>(files: &[&'a File]) -> BTreeMap<Fork<'a>, Vec<Alternative<'a>>> {
    let mut branches = BTreeMap::<_, BTreeSet<_>>::new();
    for (fork, branch) in files.iter().flat_map(|file| gpu_branches(file)) {
        branches.entry(fork).or_default().insert(branch);
    }
    let mut by_fork = BTreeMap::<_, Vec<_>>::new();
    for (index, file) in files.iter().enumerate() {
        let (fork, branch) = match gpu_branches(file).find(|(fork, _)| branches[fork].len() > 1) {
            Some((fork, branch)) => (fork, Some(branch)),
            None if is_for_one_gpu(file) => {
                let folder = Folder { file: &file.name, member: file.member.as_deref() }.parent();
                (Fork { folder, stem: None }, None)
            }
            None => continue,
        };
        by_fork.entry(fork).or_default().push(Alternative { index, branch });
    }
    by_fork
}

fn own_name(file: &File) -> &str {
    split_last(file.member.as_ref().unwrap_or(&file.name)).1
}

/// Whether it is a file that some program opens if it has that GPU, and no host binary.
fn is_for_one_gpu(file: &File) -> bool {
    let is_archive = file.bundles.iter().all(|bundle| bundle.kpack.is_some());
    !file.is_host_binary() && (is_archive || file.processors().len() == 1)
}

/// The names on the way to a file that have a GPU's in them, outermost first.
fn gpu_branches(file: &File) -> impl Iterator<Item = (Fork<'_>, &str)> {
    // The part of a path that the user gave says nothing of what is in it.
    let given = names_in(file.whole.as_ref().unwrap_or(&file.name).trim_end_matches(is_separator));
    let on_disk = names_in(&file.name).skip(given.count());
    let on_disk = on_disk.map(|(file, name)| (Folder { file, member: None }, name));
    let in_package = file.member.iter().flat_map(|member| names_in(member));
    let in_package =
        in_package.map(|(member, name)| (Folder { file: &file.name, member: Some(member) }, name));
    on_disk.chain(in_package).filter_map(|(folder, name)| {
        let is_code_object = std::ptr::eq(name, own_name(file)) && !file.is_host_binary();
        let stem = before_gpu(name)?;
        Some((Fork { folder, stem: (!is_code_object).then_some(stem) }, name))
    })
}

/// Each name of a path, after the folder that it is in.
fn names_in(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let ends = path.match_indices(is_separator).map(|(at, _)| at).chain([path.len()]);
    ends.map(|end| split_last(&path[..end]))
}

/// What precedes the GPU in a name such as `amd-gfx942` or `gemm_sm90.cubin`, if it has one.
fn before_gpu(name: &str) -> Option<&str> {
    let lower = name.to_ascii_lowercase();
    let marks = ["gfx", "sm_", "_sm"].into_iter().flat_map(|mark| lower.match_indices(mark));
    let has_number = |&(at, mark): &(usize, &str)| {
        lower[at + mark.len()..].starts_with(|c: char| c.is_ascii_digit())
    };
    marks.filter(has_number).map(|(at, _)| &name[..at]).min()
}

/// A path's folder and its last name.
fn split_last(path: &str) -> (&str, &str) {
    path.rsplit_once(is_separator).unwrap_or(("", path))
}

impl Folder<'_> {
    /// The top of a package is its own parent.
    fn parent(&self) -> Self {
        match self.member {
            Some(member) => Self { member: Some(split_last(member).0), ..*self },
            None => Self { file: split_last(self.file).0, member: None },
        }
    }
}
