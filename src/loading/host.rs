//! `kernel_missing`: what the file around a code object expects of it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use gpuobj_demangle::{base_name, kernel_name};
use gpuobj_host::{FatBinary, Kind, Registered};
use gpuobj_lint::Rule;
use gpuobj_object::{Bundle, BundleKind, Kernel, Origin};

use super::{Effect, Fault};
use crate::{Item, Source};

/// Finding the nearest name takes a look at every kernel, so only this many missing ones get it.
const MOST_SUGGESTIONS: usize = 20;

/// Where one bundle is in its file.
#[derive(Clone, Default)]
pub struct Setting {
    /// In a data section, from which the program may load it through HSA and not HIP.
    pub is_embedded: bool,
    /// Whether its entries' IDs are in the file, and not made up from other fields.
    pub has_written_ids: bool,
    is_registered: bool,
    registered: Option<Arc<Registered>>,
}

/// The settings of the bundles of the files that are still open.
#[derive(Default)]
pub struct Hosts(Mutex<Vec<(Weak<Source>, SettingsByBundle)>>);

type SettingsByBundle = HashMap<usize, Setting>;

impl Hosts {
    pub fn setting_of(&self, item: &Item) -> Setting {
        let source = Arc::downgrade(&item.source);
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.retain(|(source, _)| source.strong_count() > 0);
        let position =
            known.iter().position(|(known, _)| known.ptr_eq(&source)).unwrap_or_else(|| {
                known.push((source, settings(&item.source)));
                known.len() - 1
            });
        known[position].1.get(&item.entry.bundle_index()).cloned().unwrap_or_default()
    }
}

fn settings(source: &Source) -> HashMap<usize, Setting> {
    let file = source.container.data();
    let mut registered = gpuobj_host::registered(file);
    let setting = |bundle: Bundle| {
        let offset = bundle.data().as_ptr().addr().wrapping_sub(file.as_ptr().addr());
        let fat_binary = match bundle.kind() {
            BundleKind::Kpack => bundle.kpack_index().map(FatBinary::InKpack),
            _ => Some(FatBinary::At(offset as u64)),
        };
        let is_for_hip = matches!(bundle.kind(), BundleKind::Offload | BundleKind::Kpack);
        let setting = Setting {
            is_embedded: bundle.origin() == Origin::Data,
            has_written_ids: bundle.kind() == BundleKind::Offload,
            is_registered: bundle.origin() == Origin::Registered && is_for_hip,
            registered: fat_binary.and_then(|code| registered.remove(&code)).map(Arc::new),
        };
        (bundle.index(), setting)
    };
    source.container.bundles().into_iter().flatten().map(setting).collect()
}

impl Setting {
    pub fn is_unread(&self) -> bool {
        self.is_registered
            && self.registered.as_ref().is_none_or(|registered| registered.is_partial)
    }

    pub fn missing_kernels(&self, kernels: &[Kernel<'_>]) -> Vec<Fault> {
        let Some(registered) = &self.registered else { return Vec::new() };
        let present: HashSet<&str> = kernels.iter().map(|kernel| &*kernel.name).collect();
        let names = registered.names.iter().filter(|(kind, _)| *kind == Kind::Kernel);
        let names = Vec::from_iter(names.map(|(_, name)| name.as_str()));
        let missing = Vec::from_iter(names.iter().filter(|name| !present.contains(*name)));
        if missing.is_empty() {
            return Vec::new();
        }
        // A kernel that the host doesn't register is most likely the other side of the mismatch.
        let known: HashSet<&str> = names.iter().copied().collect();
        let mut candidates = Vec::from_iter(present.difference(&known).copied());
        if candidates.is_empty() {
            candidates.extend(&present);
        }
        let fault = |(index, name): (usize, &&&str)| {
            let nearest = (index < MOST_SUGGESTIONS).then(|| nearest(name, &candidates)).flatten();
            let hint = nearest.map(|name| format!("; the nearest is {}", kernel_name(name)));
            let message = format!(
                "the host registers {}, which the device code lacks, so launching it fails{}",
                kernel_name(name),
                hint.unwrap_or_default()
            );
            Fault::new(Rule::KernelMissing, Effect::Stops, message).in_kernel(name)
        };
        missing.iter().enumerate().map(fault).collect()
    }
}

/// An instance of the same template if there is one, and of those the one with the most in common.
fn nearest<'a>(name: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let template = base_name(name);
    let likeness = |candidate: &&str| {
        let shared = (strsim::sorensen_dice(name, candidate) * f64::from(u16::MAX)) as u16;
        (base_name(candidate) == template, shared)
    };
    candidates.iter().copied().max_by_key(|candidate| (likeness(candidate), *candidate))
}
