//! Gathering findings.
//!
//! Compilers keep some rules that correct code need not: LLVM pads pairs that the ISA guides don't list,
//! and assembly that is written by hand rightly ignores that. A break of such a *convention* is a warning,
//! and is reported only if the code object otherwise keeps the convention.

use std::collections::BTreeMap;

use crate::Finding;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Convention {
    /// A row of the table of hazards, by its index.
    Hazard(usize),
    /// Wait states after a matrix product that other products make up for.
    Stall,
    Clause,
    Barrier,
}

#[derive(Default)]
pub struct Tally {
    errors: Vec<Finding>,
    /// How often each convention is kept, and where it is broken.
    conventions: BTreeMap<Convention, (usize, Vec<Finding>)>,
}

impl Tally {
    pub fn error(&mut self, finding: Finding) {
        self.errors.push(finding);
    }

    pub fn kept(&mut self, convention: Convention) {
        self.conventions.entry(convention).or_default().0 += 1;
    }

    pub fn broken(&mut self, convention: Convention, finding: Finding) {
        self.conventions.entry(convention).or_default().1.push(finding);
    }

    pub fn merge(&mut self, other: Self) {
        self.errors.extend(other.errors);
        for (convention, (kept, broken)) in other.conventions {
            let ours = self.conventions.entry(convention).or_default();
            ours.0 += kept;
            ours.1.extend(broken);
        }
    }

    /// The findings by address, with at most one of each rule for an instruction.
    pub fn into_findings(self) -> Vec<Finding> {
        /// For each break beyond the first, the convention must be kept this many more times.
        const ODDS: usize = 4;
        let conventions = self.conventions.into_values();
        let usual =
            conventions.filter(|(kept, broken)| *kept > ODDS * broken.len().saturating_sub(1));
        let mut findings = self.errors;
        findings.extend(usual.flat_map(|(_, broken)| broken));
        findings.sort_by_key(|finding| (finding.address, finding.rule));
        findings.dedup_by_key(|finding| (finding.address, finding.rule));
        findings
    }
}
