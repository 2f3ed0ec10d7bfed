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
    for (folder, alternatives) in by_folder(files) {
        if has_choice(&alternatives) {
            sets.push(Set { folder, files: alternatives });
            continue;
        }
        for alternative in alternatives {
            let file = files[alternative.index];
            let name = split_last(file.member.as_ref().unwrap_or(&file.name)).1;
            by_name.entry((folder.parent(), name)).or_default().push(alternative);
        }
    }
    let namesakes = by_name.into_iter().filter(|(_, alternatives)| has_choice(alternatives));
    sets.extend(namesakes.map(|((folder, _), files)| Set { folder, files }));
    sets
}

/// The files that could be alternatives, by the folder in which the others would be.
fn by_folder<'a>(files: &[&'a File]) -> BTreeMap<Folder<'a>, Vec<Alternative<'a>>> {
    let mut branches = BTreeMap::<_, BTreeSet<_>>::new();
    for (folder, branch) in files.iter().flat_map(|file| gpu_branches(file)) {
        branches.entry(folder).or_default().insert(branch);
    }
    let mut by_folder = BTreeMap::<_, Vec<_>>::new();
    for (index, file) in files.iter().enumerate() {
        let fork = gpu_branches(file).find(|(folder, _)| branches[folder].len() > 1);
        let (folder, branch) = match fork {
            Some((folder, branch)) => (folder, Some(branch)),
            None if is_for_one_gpu(file) => {
                (Folder { file: &file.name, member: file.member.as_deref() }.parent(), None)
            }
            None => continue,
        };
        by_folder.entry(folder).or_default().push(Alternative { index, branch });
    }
    by_folder
}

/// Whether it is a file that some program opens if it has that GPU, and no host binary.
fn is_for_one_gpu(file: &File) -> bool {
    let is_archive = file.bundles.iter().all(|bundle| bundle.kpack.is_some());
    !file.is_host_binary() && (is_archive || file.processors().len() == 1)
}

/// The names on the way to a file that have a GPU's in them, outermost first, each with its folder.
fn gpu_branches(file: &File) -> impl Iterator<Item = (Folder<'_>, &str)> {
    // The part of a path that the user gave says nothing of what is in it.
    let given = names_in(file.whole.as_ref().unwrap_or(&file.name).trim_end_matches(is_separator));
    let on_disk = names_in(&file.name).skip(given.count());
    let on_disk = on_disk.map(|(file, name)| (Folder { file, member: None }, name));
    let in_package = file.member.iter().flat_map(|member| names_in(member));
    let in_package =
        in_package.map(|(member, name)| (Folder { file: &file.name, member: Some(member) }, name));
    on_disk.chain(in_package).filter(|(_, name)| names_gpu(name))
}

/// Each name of a path, after the folder that it is in.
fn names_in(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let ends = path.match_indices(is_separator).map(|(at, _)| at).chain([path.len()]);
    ends.map(|end| split_last(&path[..end]))
}

/// Such as `amd-gfx942` or `gemm_sm90.cubin`.
fn names_gpu(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let has_number_after = |prefix: &str| {
        name.split(prefix).skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    ["gfx", "sm_", "_sm"].into_iter().any(has_number_after)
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
