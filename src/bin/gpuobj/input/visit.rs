//! Running a job on every bundle or code object of the inputs.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use gpuobj_object::{Bundle, CodeObject, ErrorKind, Format};
use gpuobj_target::TargetId;

use super::{Inputs, Item, Source, TargetFilter, target_filter};
use crate::output::{self, Progress};
use crate::parallel;

/// Each can be hundreds of megabytes once it is expanded.
const MOST_BUNDLES_AT_ONCE: usize = 8;

/// A part of the work, which goes from 0 to 1.
type Share = Range<f64>;

fn split<T>(
    share: Share,
    parts: impl ExactSizeIterator<Item = T>,
) -> impl Iterator<Item = (Share, T)> {
    let step = (share.end - share.start) / parts.len() as f64;
    let start = move |index: usize| share.start + step * index as f64;
    parts.enumerate().map(move |(index, part)| (start(index)..start(index + 1), part))
}

/// A bundle with its device entries.
pub struct OpenBundle {
    pub source: Source,
    pub bundle: Bundle,
    pub items: Vec<Item>,
    /// Whether `items` lacks some entries, which have been reported.
    pub is_damaged: bool,
}

impl Inputs {
    /// Gives `visit` the bundles in order, expanded in parallel. Damage is reported, and so is a
    /// file without GPU code unless it was found in a folder.
    pub fn with_bundles<T>(
        &self,
        visit: impl FnOnce(&mut dyn Iterator<Item = OpenBundle>) -> T,
    ) -> T {
        let progress = Progress::new("reading");
        self.with_shares(|bundles| {
            visit(&mut bundles.map(|(share, bundle)| {
                progress.set(share.start);
                bundle
            }))
        })
    }

    /// As [`Inputs::with_bundles`], with each bundle's share of the work.
    fn with_shares<T>(
        &self,
        visit: impl FnOnce(&mut dyn Iterator<Item = (Share, OpenBundle)>) -> T,
    ) -> T {
        let sources =
            split(0.0..1.0, self.sources()).filter_map(|(share, source)| Some((share, source?)));
        let bundles = sources.flat_map(|(share, source)| {
            split(share, bundles_of(&source).into_iter())
                .map(move |(share, b)| (share, source.clone(), b))
        });
        let expand = |(share, source, bundle): (Share, Source, Bundle)| {
            (share, bundle.entries(), source, bundle)
        };
        let window = (rayon::current_num_threads() + 1).min(MOST_BUNDLES_AT_ONCE);
        rayon::in_place_scope(|scope| {
            let expanded = parallel::map(scope, bundles, window, &expand);
            visit(&mut expanded.map(|(share, entries, source, bundle)| {
                let is_damaged = entries.iter().any(Result::is_err);
                let items = (entries.into_iter())
                    .filter_map(|entry| output::or_report(entry.map_err(|e| source.error(e))))
                    .filter(|entry| !entry.is_host())
                    .map(|entry| Item::new(source.name.clone(), entry))
                    .collect();
                (share, OpenBundle { source, bundle, items, is_damaged })
            }))
        })
    }

    /// Gives `visit` the items that pass the filter, in order. It is an error if there is no GPU
    /// code, or none for one of the filter's targets.
    pub fn with_items(
        &self,
        targets: &TargetFilter,
        visit: impl FnOnce(&mut dyn Iterator<Item = Item>) -> Result<()>,
    ) -> Result<()> {
        let mut present = BTreeSet::new();
        let progress = Progress::new("reading");
        self.with_shares(|bundles| {
            let items = bundles.flat_map(|(share, bundle)| split(share, bundle.items.into_iter()));
            visit(&mut items.filter_map(|(share, item)| {
                progress.set(share.start);
                present.insert(item.target_name().to_owned());
                targets.matches(item.target()).then_some(item)
            }))
        })?;
        if present.is_empty() {
            return Err(output::unless_reported(anyhow!("{}: no GPU code", self.name)));
        }
        let is_absent =
            |pattern: &&str| !present.iter().any(|t| target_filter::matches(pattern, t));
        let Some(absent) = targets.patterns().find(is_absent) else { return Ok(()) };
        let hint = absent.parse::<TargetId>().err().map(|e| format!("; {e}")).unwrap_or_default();
        let present = Vec::from_iter(present).join(", ");
        Err(anyhow!("{}: no code for {absent}, only for {present}{hint}", self.name))
    }

    /// Runs `work` on each item that passes the filter, in parallel, and `sink` on the results, in
    /// order. An error from `work` is reported with the item's place, and one from `sink` stops all.
    pub fn for_each_item<T: Send>(
        &self,
        targets: &TargetFilter,
        work: impl Fn(&Item) -> Result<T> + Sync,
        mut sink: impl FnMut(&Item, T) -> Result<()>,
    ) -> Result<()> {
        self.with_items(targets, |items| {
            let work = |item| (work(&item), item);
            parallel::for_each(items, work, |(result, item)| {
                let result = output::or_report(result.map_err(|error| item.error(error)));
                result.map_or(Ok(()), |result| sink(&item, result))
            })
        })
    }

    /// As [`Inputs::for_each_item`], on the items that are code objects. Passing over the others
    /// is a warning, or an error if there is nothing else.
    pub fn for_each_object<T: Send>(
        &self,
        targets: &TargetFilter,
        work: impl Fn(&Item, &Arc<dyn CodeObject>) -> Result<T> + Sync,
        mut sink: impl FnMut(&Item, T) -> Result<()>,
    ) -> Result<()> {
        let (mut is_any_open, mut passed_over, mut first) = (false, 0, None);
        // An entry for an AMD processor that is in no known format is damaged.
        let is_due = |item: &Item| {
            item.is_code_object()
                || item.entry.format() == Format::Other && item.entry.target_id().is_some()
        };
        let work = |item: &Item| is_due(item).then(|| work(item, &item.open()?)).transpose();
        self.for_each_item(targets, work, |item, result| {
            let Some(result) = result else {
                passed_over += 1;
                first = first.take().or_else(|| item.object().err());
                return Ok(());
            };
            is_any_open = true;
            sink(item, result)
        })?;
        match first {
            Some(error) if !is_any_open => return Err(error),
            Some(error) => output::warn(format!("{error:#} (entries passed over: {passed_over})")),
            None => {}
        }
        Ok(())
    }
}

fn bundles_of(source: &Source) -> Vec<Bundle> {
    let mut bundles = source.container.bundles();
    if source.is_found {
        bundles.retain(|b| !b.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unrecognized));
    } else if bundles.is_empty() {
        output::report(
            source.error(anyhow!("no GPU code: it has no fat binary or offload section")),
        );
    }
    bundles.into_iter().filter_map(|b| output::or_report(b.map_err(|e| source.error(e)))).collect()
}
