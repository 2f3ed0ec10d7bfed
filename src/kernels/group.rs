//! All the instances of a template as one row.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;

use super::Row;

/// The instances of one template for one target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// The qualified name, without template arguments or parameters.
    pub template: String,
    /// The target.
    pub target: Option<Arc<str>>,
    /// How many kernels there are.
    pub kernels: usize,
    /// How many of them spill registers.
    pub spilling: usize,
    /// How many can't launch.
    pub unlaunchable: usize,
    /// How many take LDS of unknown size at launch, so that their occupancy may be lower.
    pub unknown_dynamic_lds: usize,
    /// Their vector registers, or Intel's general ones.
    pub vgprs: Option<Span>,
    /// Their LDS, with what launches are known to add.
    pub lds_bytes: Option<Span>,
    /// Their scratch memory.
    pub scratch_bytes: Option<Span>,
    /// Their waves per SIMD.
    pub occupancy: Option<Span>,
    /// The size of all their instructions.
    pub code_bytes: u64,
}

/// The least and the most of some figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Span {
    /// The least.
    pub min: u32,
    /// The most.
    pub max: u32,
}

fn widen(span: &mut Option<Span>, value: Option<u32>) {
    let Some(value) = value else { return };
    let Span { min, max } = span.unwrap_or(Span { min: value, max: value });
    *span = Some(Span { min: min.min(value), max: max.max(value) });
}

/// Groups rows by template and target, in the order of each group's first row.
pub fn group(rows: &[Row]) -> Vec<Group> {
    let mut templates = HashMap::new();
    let mut positions = HashMap::new();
    let mut groups = Vec::new();
    for row in rows {
        let template =
            templates.entry(&row.name).or_insert_with(|| gpuobj_demangle::base_name(&row.name));
        let position = *positions.entry((template.clone(), &row.target)).or_insert_with(|| {
            groups.push(Group {
                template: template.to_string(),
                target: row.target.clone(),
                kernels: 0,
                spilling: 0,
                unlaunchable: 0,
                unknown_dynamic_lds: 0,
                vgprs: None,
                lds_bytes: None,
                scratch_bytes: None,
                occupancy: None,
                code_bytes: 0,
            });
            groups.len() - 1
        });
        let group: &mut Group = &mut groups[position];
        group.kernels += 1;
        group.spilling += usize::from(row.spills());
        group.unlaunchable += usize::from(row.launchable == Some(false));
        group.unknown_dynamic_lds += usize::from(row.unknown_dynamic_lds);
        widen(&mut group.vgprs, row.general_registers());
        widen(&mut group.lds_bytes, row.total_lds_bytes());
        widen(&mut group.scratch_bytes, row.scratch_bytes);
        widen(&mut group.occupancy, row.occupancy);
        group.code_bytes += row.code_bytes.unwrap_or(0);
    }
    groups
}
