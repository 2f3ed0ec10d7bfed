//! From the verdicts on files to one answer for each package or folder.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::contents::File;
use super::sets::{self, Alternative, Set};
use super::verdict::Finding;
use super::{Gpu, Verdict};

/// All that [`Input::check_whole`](crate::Input::check_whole) found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// One for each file and GPU, and one for each set of alternatives that lacks a GPU.
    pub verdicts: Vec<Verdict>,
    /// One for each GPU and each set of alternatives that has code for it.
    pub sets: Vec<Answer>,
    /// One for each GPU and each package or folder that was given.
    pub wholes: Vec<Answer>,
}

/// Whether several files together run on one GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// Their folder or their package.
    pub file: String,
    /// Their folder in the package, if they are not all of it.
    pub member: Option<String>,
    /// The GPU as it was given.
    pub gpu: String,
    /// The answer.
    pub runs: bool,
    /// What it rests on.
    pub reason: String,
}

impl Report {
    /// Whether everything runs on every GPU.
    pub fn runs(&self) -> bool {
        self.verdicts.iter().all(|verdict| verdict.runs || !verdict.decides)
    }

    /// Each note of the verdicts that say yes, with the number of files that it is about.
    #[doc(hidden)]
    pub fn notes(&self) -> Vec<(&str, usize)> {
        let mut files: BTreeMap<&str, HashSet<_>> = BTreeMap::new();
        for verdict in self.verdicts.iter().filter(|verdict| verdict.runs) {
            for note in &verdict.notes {
                files.entry(note).or_default().insert((&verdict.file, &verdict.member));
            }
        }
        files.into_iter().map(|(note, files)| (note, files.len())).collect()
    }

    pub(super) fn new(files: &[File], gpus: &[Gpu]) -> Self {
        let mut report = Self::default();
        for files in files.chunk_by(|a, b| a.whole.is_some() && a.whole == b.whole) {
            let mut verdicts = Vec::new();
            for &gpu in gpus {
                verdicts.extend(report.judge(files, gpu));
            }
            verdicts.sort_by_key(|&(position, _)| position);
            report.verdicts.extend(verdicts.into_iter().map(|(_, verdict)| verdict));
        }
        report
    }

    /// Judges one file that was given, or all of one package or folder. Each verdict comes with
    /// its file's position.
    fn judge(&mut self, all: &[File], gpu: Gpu) -> Vec<(usize, Verdict)> {
        let (positions, files): (Vec<usize>, Vec<&File>) =
            all.iter().enumerate().filter(|(_, file)| file.is_for(gpu)).unzip();
        let mut verdicts: Vec<_> = files.iter().map(|file| Verdict::of_file(file, gpu)).collect();
        let mut passed_sets = 0;
        for set in sets::find(&files) {
            let fitting: Vec<_> =
                set.files.iter().filter(|file| verdicts[file.index].runs).collect();
            let chosen: HashSet<_> = fitting.iter().filter_map(|file| file.branch).collect();
            for &Alternative { index, branch } in &set.files {
                // A "no" still counts from a file that is damaged or only partly for this GPU, and
                // from a library in the folder that is meant for it.
                let is_meant =
                    files[index].is_host_binary() && branch.is_some_and(|b| chosen.contains(b));
                let verdict = &mut verdicts[index];
                verdict.decides = !verdict.runs && (is_meant || !verdict.is_for_others());
            }
            match fitting.len() {
                0 => verdicts.extend(refusal(&set, &files, gpu)),
                fitting => {
                    self.sets.push(acceptance(&set, fitting, gpu));
                    passed_sets += 1;
                }
            }
        }
        if let Some(whole) = files.first().and_then(|file| file.whole.as_deref()) {
            let deciding = verdicts.iter().filter(|verdict| verdict.decides);
            let failed = deciding.clone().filter(|verdict| !verdict.runs).count();
            let reason = summary(deciding.count() + passed_sets, failed, all.len() - files.len());
            let (file, gpu) = (whole.to_owned(), gpu.to_string());
            self.wholes.push(Answer { file, member: None, gpu, runs: failed == 0, reason });
        }
        positions.into_iter().chain(std::iter::repeat(all.len())).zip(verdicts).collect()
    }
}

impl Set<'_> {
    fn member(&self) -> Option<&str> {
        self.folder.member.filter(|member| !member.is_empty())
    }
}

fn acceptance(set: &Set<'_>, fitting: usize, gpu: Gpu) -> Answer {
    Answer {
        file: set.folder.file.to_owned(),
        member: set.member().map(str::to_owned),
        gpu: gpu.to_string(),
        runs: true,
        reason: format!(
            "{fitting} of {} files that seem to be alternatives for different GPUs",
            set.files.len()
        ),
    }
}

/// The verdict on a set with no file that runs, unless those that are partly for the GPU say it.
fn refusal(set: &Set<'_>, files: &[&File], gpu: Gpu) -> Option<Verdict> {
    let finding =
        Finding::of_any(set.files.iter().flat_map(|file| &files[file.index].bundles), gpu)?;
    let verdict = Verdict::new(set.folder.file, set.member(), gpu, finding);
    let count = set.files.len();
    let reason =
        format!("none of {count} files for different GPUs runs: {}", verdict.reason.as_ref()?);
    (!verdict.runs).then_some(Verdict { reason: Some(reason), ..verdict })
}

fn summary(parts: usize, failed: usize, foreign: usize) -> String {
    let judged = format!("{} of {parts} files and sets of files run", parts - failed);
    match foreign {
        0 => judged,
        1 => format!("{judged}; 1 file names no GPU of this vendor"),
        _ => format!("{judged}; {foreign} files name no GPU of this vendor"),
    }
}
