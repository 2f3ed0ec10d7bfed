//! Pruning each library in a wheel.

use std::collections::BTreeMap;
use std::io::{self, Write};

use gpuobj_object::{Audience, Container, Format};
use gpuobj_package::{Member, Members, Replacement, Wheel};
use gpuobj_target::TargetId;

use super::Row;
use crate::{Error, ErrorKind, OutputFile, Reporter, Result, Source};

/// How many of the members that stay whole are named. Tensile alone has thousands.
const MOST_WARNINGS: usize = 10;

/// Gives the rows and the copy's size.
pub fn prune(
    source: &Source,
    gpus: &[TargetId],
    output: &OutputFile,
    reporter: &Reporter,
) -> Result<(Vec<Row>, u64)> {
    let wheel = Wheel::open(source.container.data()).map_err(|error| source.error(error))?;
    let mut pruner = Pruner { gpus, rows: BTreeMap::new(), pruned: 0, left_whole: Vec::new() };
    let mut size = 0;
    // What is wrong with the wheel is kept apart, or it would be told as a failure to write.
    let mut refusal = None;
    let written = output.write(|out| {
        let mut out = Counted { out, size: &mut size, failure: None };
        let result = wheel.write(&mut out, |member| pruner.member(member));
        if let Some(failure) = out.failure {
            return Err(failure.into());
        }
        let result = result.and_then(|()| pruner.ensure_any());
        let result = source.ensure_unchanged().and(result.map_err(|error| source.error(error)));
        result.inspect_err(|error| refusal = Some(error.clone()))
    });
    written.map_err(|error| refusal.unwrap_or(error))?;

    for reason in pruner.left_whole.iter().take(MOST_WARNINGS) {
        reporter.warn(format_args!("left whole: {reason}"));
    }
    if let Some(more @ 1..) = pruner.left_whole.len().checked_sub(MOST_WARNINGS) {
        reporter.warn(format_args!("left whole: {more} more members with AMD code"));
    }
    Ok((pruner.rows.into_values().collect(), size))
}

struct Pruner<'a> {
    gpus: &'a [TargetId],
    /// By target, and by whether the code stays.
    rows: BTreeMap<(String, bool), Row>,
    pruned: usize,
    /// Why each member with AMD code that was not pruned was not.
    left_whole: Vec<Error>,
}

impl Pruner<'_> {
    fn member(&mut self, member: &Member) -> Result<Option<Replacement>> {
        let in_member = |error: Error| error.within(format_args!("member {}", member.path));
        if let Some(inner) = Members::of(member.container.data()) {
            let mut has_amd_code = false;
            for inner in inner {
                // What can't be read may have some.
                let kept = inner.map_err(Error::from).and_then(|inner| self.keep(&inner.container));
                has_amd_code |= kept.unwrap_or(true);
            }
            let cause = Error::new(ErrorKind::Unsupported, "it is a package within the wheel");
            self.left_whole.extend(has_amd_code.then(|| in_member(cause)));
            return Ok(None);
        }
        match gpuobj_prune::prune(&member.container, self.gpus) {
            Ok(pruned) => {
                self.pruned +=
                    usize::from(Format::of(member.container.data()) != Format::AmdgpuElf);
                pruned.targets().iter().for_each(|target| self.add(Row::of(target)));
                let is_changed = pruned.targets().iter().any(|target| !target.kept);
                Ok(is_changed.then(|| pruned.pieces().to_vec()))
            }
            Err(refusal) => {
                if self.keep(&member.container).map_err(in_member)? {
                    self.left_whole.push(in_member(refusal.into()));
                }
                Ok(None)
            }
        }
    }

    /// Counts all of a member's code as kept. True if some of it is AMD's.
    fn keep(&mut self, member: &Container) -> Result<bool> {
        use gpuobj_object::ErrorKind::{NotRead, Unrecognized};
        let mut has_amd_code = false;
        for entry in member.entries() {
            let entry = match entry {
                Err(error) if matches!(error.kind(), Unrecognized | NotRead) => continue,
                entry => entry?,
            };
            has_amd_code |= entry.audience()? != Audience::NotAmd;
            let target = entry.target().or(entry.id()).unwrap_or_default().to_owned();
            self.add(Row { target, kept: true, code_objects: 1, size: entry.size() });
        }
        Ok(has_amd_code)
    }

    fn add(&mut self, row: Row) {
        let empty = || Row { code_objects: 0, size: 0, ..row.clone() };
        let total = self.rows.entry((row.target.clone(), row.kept)).or_insert_with(empty);
        total.code_objects += row.code_objects;
        total.size += row.size;
    }

    /// Fails if the copy would be no better than the wheel.
    fn ensure_any(&self) -> Result<()> {
        match self.left_whole.first() {
            _ if self.pruned > 0 => Ok(()),
            Some(reason) => Err(reason.clone().within("no member can be pruned")),
            None => Err(Error::new(ErrorKind::NoCode, "no AMD GPU code to prune")),
        }
    }
}

/// Counts what is written, and keeps the error that ended it.
struct Counted<'a> {
    out: &'a mut (dyn Write + Send),
    size: &'a mut u64,
    failure: Option<io::Error>,
}

impl Counted<'_> {
    fn note(&mut self, error: io::Error) -> io::Error {
        let kind = error.kind();
        self.failure.get_or_insert(error);
        kind.into()
    }
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write_all(bytes).map_err(|error| self.note(error))?;
        *self.size += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush().map_err(|error| self.note(error))
    }
}
