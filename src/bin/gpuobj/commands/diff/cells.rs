//! What the text and the Markdown both say of a row.

use gpuobj::diff::{
    Cause, FieldChange, Measure, Measures, Pair, Row, Scope, Section, Status, Tally,
};
use gpuobj::text::counted;

/// The columns between the target and the name, and whether a narrow terminal keeps each.
pub const COLUMNS: [(Measure, &str, bool); 14] = [
    (Measure::Occupancy, "WAVES", true),
    (Measure::VgprSpills, "V-SPILLS", true),
    (Measure::SgprSpills, "S-SPILLS", false),
    (Measure::SpillBytes, "SPILLS", true),
    (Measure::StackBytes, "STACK", true),
    (Measure::Registers, "REGS", true),
    (Measure::Vgprs, "VGPRS", false),
    (Measure::CodeBytes, "CODE", false),
    (Measure::LdsBytes, "LDS", false),
    (Measure::ScratchBytes, "SCRATCH", false),
    (Measure::SharedBytes, "SHARED", false),
    (Measure::LocalBytes, "LOCAL", false),
    (Measure::Sgprs, "SGPRS", false),
    (Measure::Agprs, "AGPRS", false),
];

/// The descriptor's fields that only follow from what the columns show.
const DERIVED_FIELDS: [&str; 7] = [
    "granulated_workitem_vgpr_count",
    "granulated_wavefront_sgpr_count",
    "accum_offset",
    "inst_pref_size",
    "group_segment_fixed_size",
    "private_segment_fixed_size",
    "enable_private_segment",
];

/// A measure in one row. It is empty where there is nothing to say.
#[derive(Default)]
pub struct Change {
    pub text: String,
    pub is_worse: bool,
}

impl Change {
    /// A measure shows where it differs, and for a new kernel where it is bad by itself.
    pub fn of(row: &Row, measure: Measure) -> Self {
        let value = |side: &Measures| {
            let is_dynamic =
                measure == Measure::ScratchBytes && side.uses_dynamic_stack() == Some(true);
            Some((side.get(measure)?, if is_dynamic { "+" } else { "" }))
        };
        let before = row.old.as_ref().or(row.former.as_ref().map(|former| &former.measures));
        let Some(new @ (count, sign)) = row.new.as_ref().and_then(value) else {
            return Self::default();
        };
        let is_bad_alone = match measure {
            Measure::Occupancy => count == 0,
            _ => (measure.is_spills() || measure.is_scratch()) && new > (0, ""),
        };
        match before.and_then(value).filter(|&old| old != new) {
            Some(old) => Self {
                text: format!("{}{}→{count}{sign}", old.0, old.1),
                is_worse: (new > old) != (measure == Measure::Occupancy),
            },
            None if row.status == Status::Added && is_bad_alone => {
                Self { text: format!("{count}{sign}"), is_worse: true }
            }
            None => Self::default(),
        }
    }
}

pub fn target(row: &Row) -> String {
    row.old_target
        .as_ref()
        .map_or_else(|| row.target.clone(), |old| format!("{old}→{}", row.target))
}

pub fn failed(row: &Row) -> String {
    Vec::from_iter(row.failed.iter().map(|condition| condition.name())).join(",")
}

/// What the numbers don't show: a cause other than the instructions, and the descriptor's fields.
pub fn cause(row: &Row) -> String {
    const MOST_FIELDS: usize = 3;
    if row.former.is_some() {
        return "renamed?".to_owned();
    }
    let is_news = |change: &&FieldChange| {
        row.cause == Some(Cause::Descriptor)
            || row.old_target.is_none() && !DERIVED_FIELDS.contains(&change.name)
    };
    let fields = row.descriptor.iter().filter(is_news);
    let field = |change: &FieldChange| format!("{} {}→{}", change.name, change.old, change.new);
    let mut parts: Vec<_> = fields.clone().take(MOST_FIELDS).map(field).collect();
    parts.extend(
        fields.count().checked_sub(MOST_FIELDS + 1).map(|rest| format!("{} more", rest + 1)),
    );
    match row.cause {
        Some(Cause::Instructions) | None => parts.join(", "),
        Some(cause) if parts.is_empty() => cause.name().to_owned(),
        Some(cause) => format!("{}: {}", cause.name(), parts.join(", ")),
    }
}

/// The last line.
pub fn totals(pairs: &[Pair]) -> String {
    let count = |status| pairs.iter().filter(|pair| pair.status() == status).count();
    if count(Status::Same) == pairs.len() {
        return format!("no change in {}", counted(pairs.len(), "kernel"));
    }
    let statuses = [Status::Changed, Status::Added, Status::Removed, Status::Same];
    statuses.map(|status| format!("{} {}", count(status), status.name())).join(", ")
}

/// The lines under a changed kernel's name, each starting as a unified diff's does.
pub fn details(row: &Row) -> Vec<String> {
    match (&row.summary, &row.diff) {
        (Some(sections), _) => {
            // Where there are loops, the whole kernel's opcodes would only repeat those of its parts.
            let has_opcodes = |part: &Section| part.scope != Scope::Kernel || sections.len() == 1;
            sections.iter().flat_map(|part| section(part, has_opcodes(part))).collect()
        }
        (_, Some(lines)) if !lines.is_empty() => lines.clone(),
        (_, Some(_)) => {
            let place = row.cause.filter(|&cause| cause != Cause::Instructions);
            let place = place.map_or("encoding", Cause::name);
            vec![format!("The instructions read the same. The change is in the {place}.")]
        }
        (None, None) => vec!["Instructions for this target are compared as bytes only.".to_owned()],
    }
}

fn section(section: &Section, has_opcodes: bool) -> Vec<String> {
    let both = |text: fn(&Tally) -> String| match [&section.old, &section.new]
        .map(|side| side.as_ref().map_or("none".to_owned(), text))
    {
        [old, new] if old == new => old,
        [old, new] => format!("{old}→{new}"),
    };
    let mut title = match section.scope {
        Scope::Loop => {
            let label = both(|side| side.label.clone().unwrap_or_default());
            format!("loop {label}, depth {}", both(|side| side.depth.to_string()))
        }
        scope => scope.name().replace('_', " "),
    };
    title += &format!(": {} instructions", both(|side| side.counts.instructions.to_string()));
    let mut sides = section.old.iter().chain(&section.new);
    if sides.any(|side| side.counts.spill_stores + side.counts.spill_loads > 0) {
        title += &format!(", {} spill stores", both(|side| side.counts.spill_stores.to_string()));
        title += &format!(", {} spill loads", both(|side| side.counts.spill_loads.to_string()));
    }
    let lines = section.changes.iter().filter(|_| has_opcodes).map(|&(mnemonic, [old, new])| {
        let sign = if new > old { '+' } else { '-' };
        format!("{sign} {:>5}  {mnemonic} {old}→{new}", old.abs_diff(new))
    });
    [format!("@@ {title}")].into_iter().chain(lines).collect()
}
