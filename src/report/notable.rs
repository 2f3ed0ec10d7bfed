//! Which kernels get a page.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use gpuobj_demangle::base_name;

use super::Finding;
use super::changes::Changes;
use super::table::{Entry, Table};

/// Positions in the table. Several rankings take turns, so that the worst kernels by each have a
/// page however many there are by another.
pub(super) fn choose(
    table: &Table,
    findings: &[Finding],
    changes: Option<&Changes>,
    is_chosen: impl Fn(&str) -> bool,
    limit: usize,
) -> BTreeSet<usize> {
    let can_have_page = |&at: &usize| {
        let entry = &table.entries[at];
        entry.analysis.is_some() && is_chosen(&entry.kernel.name)
    };
    let most = |amount: fn(&Entry) -> u64| {
        let mut ranking = Vec::from_iter(0..table.entries.len());
        ranking.retain(|&at| amount(&table.entries[at]) > 0);
        ranking.sort_by_key(|&at| Reverse(amount(&table.entries[at])));
        ranking
    };
    let mut largest = most(|entry| entry.kernel.code_bytes.unwrap_or(0));
    largest.retain(can_have_page);
    let rankings = [
        findings.iter().filter_map(|finding| finding.entry).collect(),
        changes.map(|changes| changes.entries.clone()).unwrap_or_default(),
        // The table is in the order of the concerns, and the sort is stable.
        most(|entry| entry.analysis.as_ref().is_some_and(|it| it.concern.is_some()).into()),
        most(|entry| entry.kernel.vgpr_spills.unwrap_or(0).into()),
        templates_in_turn(table, largest),
    ];
    let mut rankings = rankings.map(|ranking| ranking.into_iter().filter(can_have_page));
    let mut chosen = BTreeSet::new();
    loop {
        let before = chosen.len();
        for ranking in &mut rankings {
            if chosen.len() < limit {
                let next = ranking.find(|at| !chosen.contains(at));
                chosen.extend(next);
            }
        }
        if chosen.len() == before {
            return chosen;
        }
    }
}

/// Puts each template's first instance before any template's second. A library's largest kernels
/// are mostly instances of one template, and all alike.
fn templates_in_turn(table: &Table, ranking: Vec<usize>) -> Vec<usize> {
    let mut seen = HashMap::new();
    let mut turn_of = |at: usize| {
        let count: &mut usize = seen.entry(base_name(&table.entries[at].kernel.name)).or_default();
        *count += 1;
        *count
    };
    let mut turns = Vec::from_iter(ranking.into_iter().map(|at| (turn_of(at), at)));
    turns.sort_by_key(|&(turn, _)| turn);
    turns.into_iter().map(|(_, at)| at).collect()
}
