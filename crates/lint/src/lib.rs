//! Finds missing waits, hazards and registers out of range in AMD GPU code.
//!
//! The rules are made to stay silent on correct code: where hardware, ISA guides and compilers
//! disagree, they demand only what all of them do. `docs/linting.md` says what each one covers.
//!
//! ```
//! use gpuobj_analysis::model::Program;
//!
//! # let file = gpuobj_object::Container::read("../../samples/saxpy.hipfb")?;
//! # let entry = file.entries().flatten().find(|entry| entry.is_for("gfx90a")).unwrap();
//! # let object = gpuobj_object::AmdObject::parse(entry.data().clone())?;
//! let report = gpuobj_lint::check(&Program::new(&object)?, |_| true);
//! for finding in &report.findings {
//!     println!("{:#x}: {}: {}", finding.address, finding.rule, finding.message);
//! }
//! assert!(report.functions > 0 && report.findings.is_empty() && report.gaps.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allocation;
mod barrier;
mod code;
mod finding;
mod hazard;
mod missing_wait;
mod selection;
mod tally;

use std::collections::BTreeSet;
use std::convert::Infallible;

use gpuobj_analysis::model::{Exit, Function, Program, Routine, RoutineId, RoutineKind, Unknown};
use gpuobj_analysis::parallel;

use allocation::Demands;
use code::Code;
pub use finding::{Finding, Gap, Rule, Severity, UnknownRule};
use tally::Tally;

/// What the rules found in one code object.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The faults, by address.
    pub findings: Vec<Finding>,
    /// What could not be analysed: each kind once for each function that has it.
    pub gaps: Vec<(RoutineId, Gap)>,
    /// How many kernels and functions were checked.
    pub functions: usize,
    /// Whether the `hazard` rule has rows for the processor.
    pub checks_hazards: bool,
}

/// What one function gives.
struct Checked {
    routine: RoutineId,
    tally: Tally,
    demand: allocation::Demand,
    callees: Vec<RoutineId>,
    gaps: BTreeSet<Gap>,
}

/// Checks the chosen kernels and functions, and all that they are known to call, on several threads.
pub fn check(program: &Program, is_chosen: impl Fn(&Routine) -> bool) -> Report {
    let table = hazard::Table::new(program);
    let mut report = Report { checks_hazards: !table.is_empty(), ..Report::default() };
    let mut tally = Tally::default();
    let mut demands = Demands::new(program);

    let is_wanted = |routine: &Routine| routine.kind != RoutineKind::Padding && is_chosen(routine);
    let mut is_taken: Vec<bool> = program.routines().iter().map(is_wanted).collect();
    let mut next: Vec<_> =
        (0..is_taken.len()).filter(|&i| is_taken[i]).map(RoutineId::new).collect();
    while !next.is_empty() {
        let routines = std::mem::take(&mut next);
        let work = |batch: &[RoutineId]| {
            let mut code = Code::default();
            let check = |&id| check_function(&program.function(id), &table, &mut code);
            batch.iter().map(check).collect::<Vec<_>>()
        };
        // Most kernels are too small to be worth a job of their own.
        let Ok(()) = parallel::for_each(routines.chunks(8), work, |batch| {
            for checked in batch {
                let callees = checked.callees.iter();
                next.extend(callees.filter(|&&id| !std::mem::replace(&mut is_taken[id], true)));
                demands.add(checked.routine, checked.demand, &checked.callees);
                tally.merge(checked.tally);
                report.gaps.extend(checked.gaps.into_iter().map(|gap| (checked.routine, gap)));
                report.functions += 1;
            }
            Ok::<(), Infallible>(())
        });
    }
    report.findings = tally.into_findings();
    demands.check(&mut report);
    report.findings.sort_by_key(|finding| (finding.address, finding.routine, finding.rule));
    report.gaps.sort();
    report
}

fn check_function(function: &Function, table: &hazard::Table, code: &mut Code) -> Checked {
    let program = function.program();
    let mut gaps: BTreeSet<Gap> = function.unknowns().filter_map(gap).collect();
    code.read(function, table);
    if code.is_indexed {
        gaps.insert(Gap::IndexedRegisters);
    }

    let mut callees = Vec::new();
    for call in function.calls() {
        match call.target.and_then(|target| program.callee(target)) {
            Some(callee) => callees.push(callee.id),
            None => _ = gaps.insert(Gap::UnknownCall),
        }
    }
    for block in function.blocks() {
        if let Some(Exit::Jump(target)) = block.exit {
            callees.extend(program.callee(target).map(|callee| callee.id));
        }
    }
    callees.sort();
    callees.dedup();

    let mut tally = Tally::default();
    table.check(function, code, &mut tally);
    gaps.extend(missing_wait::check(function, code, &mut tally));
    Checked {
        routine: function.routine().id,
        tally,
        demand: allocation::Demand::of(function, code),
        callees,
        gaps,
    }
}

fn gap(unknown: Unknown) -> Option<Gap> {
    match unknown {
        Unknown::Undecodable(_) => Some(Gap::Undecodable),
        Unknown::IndirectBranch(_) | Unknown::StrayBranch(_) => Some(Gap::UnknownBranch),
        _ => None,
    }
}
