//! From an input's files, and the members of its packages, to bundles.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use gpuobj_object::{Bundle, ErrorKind as ObjectErrorKind, Origin};
use gpuobj_package::Members;

use super::source::Original;
use super::{Input, Source};
use crate::{Error, ErrorKind, Result};

/// Members are in memory until their bundles are done with. Once a batch has this many bytes of
/// them it ends, so that the heap follows the largest member and not the work in flight.
const BATCH_BYTES: usize = 8 << 20;

/// A part of the work, which goes from 0 to 1.
pub type Share = Range<f64>;

pub fn split<T>(
    share: Share,
    parts: impl ExactSizeIterator<Item = T>,
) -> impl Iterator<Item = (Share, T)> {
    let step = (share.end - share.start) / parts.len() as f64;
    let start = move |index: usize| share.start + step * index as f64;
    parts.enumerate().map(move |(index, part)| (start(index)..start(index + 1), part))
}

/// A bundle whose entries have not been looked at.
pub struct Pending {
    pub share: Share,
    pub source: Arc<Source>,
    pub bundle: Bundle,
}

/// The package whose members are being read.
struct Package {
    share: Share,
    source: Source,
    members: Members,
    /// Whether anything has come of it so far, be it an error.
    has_news: bool,
}

/// One pass over an input. As an iterator it ends with each batch.
pub struct Feed<'a> {
    input: &'a Input,
    files: Box<dyn Iterator<Item = (Share, Result<Source>)> + 'a>,
    package: Option<Package>,
    ready: VecDeque<Pending>,
    batch_bytes: usize,
    state: State,
    originals: Vec<Arc<Original>>,
    /// The host binaries whose kpack archives were not followed, by their names in such archives.
    kpack_wanted: BTreeMap<String, String>,
    kpack_found: HashSet<String>,
    /// Whether there is GPU code that gave no bundle, and so a warning.
    pub has_unread: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    InBatch,
    BetweenBatches,
    Finished,
}

impl<'a> Feed<'a> {
    pub fn new(input: &'a Input) -> Self {
        Self {
            input,
            files: Box::new(split(0.0..1.0, input.sources())),
            package: None,
            ready: VecDeque::new(),
            batch_bytes: 0,
            state: State::BetweenBatches,
            originals: Vec::new(),
            kpack_wanted: BTreeMap::new(),
            kpack_found: HashSet::new(),
            has_unread: false,
        }
    }

    /// False once the input has ended, or if the last batch was not read to its end.
    pub fn start_batch(&mut self) -> bool {
        self.batch_bytes = 0;
        let has_more = self.state == State::BetweenBatches;
        self.state = if has_more { State::InBatch } else { State::Finished };
        has_more
    }

    /// Fails if a file that gave bundles has been written to since.
    pub fn ensure_unchanged(&self) -> Result<()> {
        self.originals.iter().try_for_each(|original| original.ensure_unchanged())
    }

    /// Reads one more member or file.
    fn advance(&mut self) -> Result<()> {
        if let Some(package) = self.package.take() {
            return self.advance_in(package);
        }
        let Some((share, source)) = self.files.next() else {
            self.state = State::Finished;
            self.warn_of_missing_archives();
            return Ok(());
        };
        self.input.reporter().progress(share.start)?;
        let Some(source) = self.input.reporter().tolerate(source)? else { return Ok(()) };
        let original = source.original.clone();
        let is_used = match Members::of(source.container.data()) {
            Some(members) => {
                self.package = Some(Package { share, source, members, has_news: false });
                true
            }
            None => self.walk(share, source)?,
        };
        self.originals.extend(original.filter(|_| is_used));
        Ok(())
    }

    fn advance_in(&mut self, mut package: Package) -> Result<()> {
        let Range { start, end } = package.share;
        let done = |members: &Members| start + (end - start) * members.progress();
        let before = done(&package.members);
        self.input.reporter().progress(before)?;
        match package.members.next() {
            Some(Ok(member)) => {
                let size = member.container.data().len();
                let share = before..done(&package.members);
                package.has_news |= self.walk(share, package.source.member(member))?;
                self.batch_bytes += if self.ready.is_empty() { 0 } else { size };
            }
            Some(Err(error)) => {
                package.has_news = true;
                self.pass_over(&package.source, error)?;
            }
            None if package.has_news || package.source.is_found() => return Ok(()),
            None => {
                let error = Error::new(ErrorKind::NoCode, "no GPU code in the package");
                return self.input.reporter().damage(package.source.error(error));
            }
        }
        self.package = Some(package);
        Ok(())
    }

    /// Queues a file's bundles. False if it has no sign of GPU code.
    fn walk(&mut self, share: Share, source: Source) -> Result<bool> {
        let reporter = self.input.reporter();
        let mut bundles = source.container.bundles();
        let is = |kind| {
            move |found: &mut gpuobj_object::Result<Bundle>| {
                found.as_ref().is_err_and(|error| error.kind() == kind)
            }
        };
        if source.is_found() {
            bundles.extract_if(.., is(ObjectErrorKind::Unrecognized)).for_each(drop);
        } else if bundles.is_empty() {
            let cause = "no GPU code: it has no fat binary or offload section";
            reporter.damage(source.error(Error::new(ErrorKind::NoCode, cause)))?;
        }
        let has_code = !bundles.is_empty();

        // An archive can have thousands of members that are not read, all for one reason.
        let unread: Vec<_> = bundles.extract_if(.., is(ObjectErrorKind::NotRead)).collect();
        if let Some(Err(first)) = unread.first() {
            let error = source.error(first.clone());
            self.has_unread = true;
            match unread.len() - 1 {
                _ if bundles.is_empty() && !source.is_found() => reporter.damage(error)?,
                0 => reporter.warn(error),
                more => reporter.warn(format_args!("{error} (and {more} more like it)")),
            }
        }

        let source = Arc::new(source);
        for (share, bundle) in split(share, bundles.into_iter()) {
            if let Some(bundle) = reporter.tolerate(bundle.map_err(|error| source.error(error)))? {
                self.note_kpack(&source, &bundle);
                self.ready.push_back(Pending { share, source: source.clone(), bundle });
            }
        }
        Ok(has_code)
    }

    /// Reports a part of a package that gives no member.
    fn pass_over(&mut self, package: &Source, error: gpuobj_object::Error) -> Result<()> {
        if error.kind() != ObjectErrorKind::NotRead {
            return self.input.reporter().damage(package.error(error));
        }
        self.has_unread = true;
        self.input.reporter().warn(package.error(error));
        Ok(())
    }

    fn note_kpack(&mut self, source: &Source, bundle: &Bundle) {
        let Some(binary) = bundle.kpack_binary() else { return };
        if bundle.origin() == Origin::Loose {
            self.kpack_found.insert(binary.to_owned());
        } else if bundle.is_kpack_reference() {
            self.kpack_wanted.insert(binary.to_owned(), source.label());
        }
    }

    fn warn_of_missing_archives(&mut self) {
        let missing =
            self.kpack_wanted.iter().filter(|(name, _)| !self.kpack_found.contains(*name));
        for (_, file) in missing {
            self.has_unread = true;
            let cause = "its GPU code is in kpack archives, and none of those given has it";
            self.input.reporter().warn(format_args!("{file}: {cause}"));
        }
    }
}

impl Iterator for Feed<'_> {
    type Item = Result<Pending>;

    fn next(&mut self) -> Option<Result<Pending>> {
        while self.ready.is_empty() && self.state == State::InBatch {
            if self.batch_bytes >= BATCH_BYTES {
                self.state = State::BetweenBatches;
            } else if let Err(error) = self.advance() {
                self.state = State::Finished;
                self.ready.clear();
                return Some(Err(error));
            }
        }
        self.ready.pop_front().map(Ok)
    }
}
