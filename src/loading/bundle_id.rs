//! `bundle_id`: gpuobj reads an entry's ID in any spelling, but the runtime compares it as text.

use gpuobj_lint::Rule;
use gpuobj_object::Audience;
use gpuobj_target::Triple;

use super::{Effect, Fault};
use crate::{Item, Result};

/// The kinds of entry that a runtime looks for.
const KINDS: [&str; 5] = ["hipv4", "hip", "hcc", "openmp", "sycl"];

pub fn check(item: &Item, is_compared_as_text: bool) -> Result<Option<Fault>> {
    let Some(id) = item.entry.id() else { return Ok(None) };
    let fault = |effect, cause: String| {
        let verdict = if effect == Effect::Stops { "no runtime" } else { "not every runtime" };
        let message = format!("{verdict} would load the entry {id}: {cause}");
        Ok(Some(Fault::new(Rule::BundleId, effect, message)))
    };
    let (kind, rest) = id.split_once('-').unwrap_or((id, ""));
    let target = match (item.entry.audience()?, item.entry.target_id()) {
        (Audience::Conflict { header, .. }, _) => {
            return fault(Effect::Stops, format!("its header says {header}"));
        }
        (Audience::Unclear, _) => return fault(Effect::Stops, "it names no valid target".into()),
        (_, Some(target)) if is_compared_as_text => target,
        _ => return Ok(None),
    };
    let canonical = format!("hipv4-amdgcn-amd-amdhsa--{target}");
    let triple = Triple::in_bundle_id(id);
    // Before code object V4, IDs had no target, or had it after three fields of the triple.
    let is_old = matches!(kind, "hip" | "hcc" | "openmp");
    let stated = rest.splitn(5, '-').nth(4).unwrap_or_default();
    let has_processor = |text: &str| text.split(':').next() == Some(target.processor().name());
    let is_old_form =
        is_old && rest.splitn(4, '-').nth(3).is_none_or(|t| t.is_empty() || has_processor(t));
    if !KINDS.contains(&kind) {
        fault(Effect::Stops, format!("{kind} is no kind of entry; write {canonical}"))
    } else if !triple.is_some_and(|triple| triple.is_amd()) || !rest.contains("-amd-amdhsa") {
        fault(Effect::Stops, format!("its triple is not AMD's; write {canonical}"))
    } else if is_old_form {
        Ok(None)
    } else if !(has_processor(stated) || stated.is_empty() && rest.starts_with("amdgpu")) {
        fault(
            Effect::Stops,
            format!("its target is not spelled as the runtime's; write {canonical}"),
        )
    } else if stated.contains(":xnack") && !stated.trim_end_matches(['+', '-']).ends_with("xnack") {
        fault(Effect::Doubtful, format!("its features are out of order; write {canonical}"))
    } else {
        Ok(None)
    }
}
