//! Running a job on every bundle or code object of an input.
//!
//! The iterators here report damage and go on. An `Err` that they give ends the question: it is
//! damage with no sink to tell, or the sink's wish to stop.

use std::collections::BTreeSet;
use std::sync::Arc;

use gpuobj_analysis::parallel;
use gpuobj_object::{Bundle, CodeObject, Entry, Format, target_matches};

use super::feed::{Feed, Pending, Share, split};
use super::{Input, Item, Source};
use crate::check::Gpu;
use crate::{ErrorKind, Result};

/// Each can be hundreds of megabytes once it is expanded.
const MOST_BUNDLES_AT_ONCE: usize = 8;

/// The items, or the error in their place.
fn or_error<T>(items: Result<impl Iterator<Item = T>>) -> impl Iterator<Item = Result<T>> {
    let error = items.as_ref().err().cloned();
    items.into_iter().flatten().map(Ok).chain(error.map(Err))
}

/// A bundle with its device entries.
pub struct OpenBundle {
    share: Share,
    pub source: Arc<Source>,
    pub bundle: Bundle,
    pub items: Vec<Item>,
    /// Whether `items` lacks some entries, which have been reported.
    pub is_damaged: bool,
}

/// What a pass over the input has learnt of it as a whole.
pub struct Pass {
    has_unread: bool,
}

impl Pass {
    /// Words a kind of code that was not found, so that saying there is none stays true.
    pub fn qualify(&self, code: &str) -> String {
        if self.has_unread { format!("{code} that can be read") } else { code.to_owned() }
    }
}

impl Input {
    /// Gives `visit` the bundles in order, expanded in parallel. It is called for each batch, of
    /// which a package has several. Damage is reported, and so is a file without GPU code unless it
    /// was found in a folder or a package.
    pub(crate) fn with_bundles(
        &self,
        mut visit: impl FnMut(&mut dyn Iterator<Item = Result<OpenBundle>>) -> Result<()>,
    ) -> Result<Pass> {
        let mut feed = Feed::new(self);
        let expand = |pending: Result<Pending>| pending.map(|p| (p.bundle.entries(), p));
        let window = (parallel::threads() + 1).min(MOST_BUNDLES_AT_ONCE);
        let mut result = Ok(());
        while result.is_ok() && feed.start_batch() {
            result = parallel::map(&mut feed, window, expand, |expanded| {
                visit(&mut expanded.map(|expanded| {
                    expanded.and_then(|(entries, pending)| self.open_bundle(pending, entries))
                }))
            });
        }
        let finished = self.reporter().progress(1.0);
        // A file that changed is the true cause of whatever else went wrong.
        feed.ensure_unchanged()?;
        result.and(finished).map(|()| Pass { has_unread: feed.has_unread })
    }

    fn open_bundle(
        &self,
        Pending { share, source, bundle }: Pending,
        entries: Vec<gpuobj_object::Result<Entry>>,
    ) -> Result<OpenBundle> {
        self.reporter().progress(share.start)?;
        let is_damaged = entries.iter().any(Result::is_err);
        let mut items = Vec::new();
        for entry in entries {
            let entry = self.reporter().tolerate(entry.map_err(|error| source.error(error)))?;
            let device = entry.filter(|entry| !entry.is_host()).map(with_target);
            items.extend(device.map(|entry| Item {
                file: source.name.clone(),
                entry,
                source: source.clone(),
            }));
        }
        Ok(OpenBundle { share, source, bundle, items, is_damaged })
    }

    /// Gives `visit` the items that pass the target filter, in order and a batch at a time. It is an error if there is no
    /// GPU code, or none for one of the filter's targets.
    pub(crate) fn with_items(
        &self,
        mut visit: impl FnMut(&mut dyn Iterator<Item = Result<Item>>) -> Result<()>,
    ) -> Result<()> {
        let mut present = BTreeSet::new();
        let mut admit = |(share, item): (Share, Item)| {
            self.reporter().progress(share.start)?;
            present.insert(item.target_name().to_owned());
            Ok(self.targets.matches(item.target()).then_some(item))
        };
        let pass = self.with_bundles(|bundles| {
            let items = |bundle: OpenBundle| split(bundle.share, bundle.items.into_iter());
            let items = bundles.flat_map(|bundle| or_error(bundle.map(items)));
            visit(&mut items.filter_map(|item| item.and_then(&mut admit).transpose()))
        })?;
        if present.is_empty() {
            return Err(self.lacks(&pass.qualify("GPU code")));
        }
        let is_absent = |pattern: &&str| !present.iter().any(|t| target_matches(pattern, t));
        let Some(absent) = self.targets.patterns().find(is_absent) else { return Ok(()) };
        let hint = absent.parse::<Gpu>().err().map(|e| format!("; {e}")).unwrap_or_default();
        let present = Vec::from_iter(present).join(", ");
        Err(self
            .error(ErrorKind::NoMatch, format!("no code for {absent}, only for {present}{hint}")))
    }

    /// Runs `work` on each item that passes the target filter, in parallel, and `take` on the
    /// results, in order. An error from `work` is damage in that item, and one from `take` stops all.
    pub(crate) fn for_each_item<T: Send>(
        &self,
        work: impl Fn(&Item) -> Result<T> + Sync,
        mut take: impl FnMut(&Item, T) -> Result<()>,
    ) -> Result<()> {
        self.with_items(|items| {
            let work = |item: Result<Item>| item.map(|item| (work(&item), item));
            parallel::for_each(items, work, |done| {
                let (result, item) = done?;
                let result = self.reporter().tolerate(result.map_err(|error| item.error(error)))?;
                result.map_or(Ok(()), |result| take(&item, result))
            })
        })
    }

    /// As [`Input::for_each_item`], on the items that are code objects. Passing over the others
    /// is a warning, or an error if there is nothing else.
    pub(crate) fn for_each_object<T: Send>(
        &self,
        work: impl Fn(&Item, &Arc<dyn CodeObject>) -> Result<T> + Sync,
        mut take: impl FnMut(&Item, T) -> Result<()>,
    ) -> Result<()> {
        let mut is_any_open = false;
        let mut passed_over = 0;
        let mut first_reason = None;
        // An entry for an AMD processor that is in no known format is damaged.
        let is_due = |item: &Item| {
            item.is_code_object()
                || item.entry.format() == Format::Other && item.entry.target_id().is_some()
        };
        let work = |item: &Item| is_due(item).then(|| work(item, &item.open()?)).transpose();
        self.for_each_item(work, |item, result| {
            let Some(result) = result else {
                passed_over += 1;
                first_reason = first_reason.take().or_else(|| item.object().err());
                return Ok(());
            };
            is_any_open = true;
            take(item, result)
        })?;
        match first_reason {
            Some(reason) if !is_any_open => return Err(reason),
            Some(reason) => {
                self.reporter().warn(format!("{reason} (entries passed over: {passed_over})"));
            }
            None => {}
        }
        Ok(())
    }
}

/// A question's `take`, for the callers that want all the rows at once.
pub(crate) fn gather<R>(rows: &mut Vec<R>) -> impl FnMut(&Item, Vec<R>) -> Result<()> {
    |_, more| {
        rows.extend(more);
        Ok(())
    }
}

/// Bitcode on its own has its target in its functions' attributes, which only the compiler's crate reads.
fn with_target(mut entry: Entry) -> Entry {
    if entry.target().is_none()
        && entry.format() == Format::Bitcode
        && let Some(target) = gpuobj_compile::bitcode::target(entry.data())
    {
        entry.default_target(&target.to_string());
    }
    entry
}
