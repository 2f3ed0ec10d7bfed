//! From each instruction that is the first of some row, a walk goes forward along every path, for as many
//! wait states as those rows ask.

use std::cmp::Reverse;
use std::collections::HashSet;

use gpuobj_analysis::model::{BlockId, Function, InstId};

use super::rows::Row;
use super::traits::MATRIX;
use super::{Profile, RowSet, link};
use crate::code::{self, Code};
use crate::tally::{Convention, Tally};
use crate::{Finding, Rule, Severity};

pub fn check(rows: &[&'static Row], function: &Function, code: &Code, tally: &mut Tally) {
    // Most rows need a kind of instruction that the function lacks.
    let seconds = code.ops.iter().fold(0, |rows, op| rows | op.hazards.second_in);
    let mut walk =
        Walk { rows, function, code, branches: Vec::new(), shortfalls: Vec::new(), tally };
    for block in function.blocks().iter().filter(|block| seconds != 0 && code.is_code(block)) {
        for first in block.insts.iter() {
            if code.ops[first].hazards.first_in & seconds != 0 {
                walk.from(block.id, first);
            }
        }
    }
    walk.finish();
}

/// A place that a walk has reached.
#[derive(Clone, Copy)]
struct Place {
    block: BlockId,
    inst: InstId,
    /// The wait states since the first instruction, and whether an `s_nop` is among them.
    elapsed: u8,
    has_nop: bool,
    /// How many more wait states have passed in truth, since a matrix product stalls until the one before
    /// it has made its passes.
    stalled: u8,
    /// When the next product can start, stalls included.
    matrix_is_free: u8,
}

impl Place {
    fn pass(&mut self, profile: &Profile) {
        if profile.traits & MATRIX != 0 {
            let now = self.elapsed.saturating_add(self.stalled);
            let start = now.max(self.matrix_is_free);
            self.stalled += start - now;
            self.matrix_is_free = start.saturating_add(profile.matrix_passes());
        }
        self.elapsed = self.elapsed.saturating_add(profile.length);
        self.has_nop |= profile.is_nop;
    }
}

/// A pair that is too close.
struct Shortfall {
    convention: Option<Convention>,
    first: InstId,
    second: InstId,
    needed: u8,
    elapsed: u8,
    tie: link::Tie,
}

struct Walk<'a> {
    rows: &'a [&'static Row],
    function: &'a Function<'a>,
    code: &'a Code,
    /// The starts of blocks that the current walk has reached.
    branches: Vec<Place>,
    shortfalls: Vec<Shortfall>,
    tally: &'a mut Tally,
}

impl Walk<'_> {
    fn from(&mut self, block: BlockId, first: InstId) {
        self.branches.clear();
        let inst = InstId::new(first.index() + 1);
        let matrix_is_free = self.code.ops[first].hazards.matrix_passes().saturating_sub(1);
        self.through_block(
            first,
            Place { block, inst, elapsed: 0, has_nop: false, stalled: 0, matrix_is_free },
        );
        let mut done = 0;
        while let Some(&place) = self.branches.get(done) {
            self.through_block(first, place);
            done += 1;
        }
    }

    #[inline]
    fn through_block(&mut self, first: InstId, mut place: Place) {
        let blocks = self.function.blocks();
        let block = &blocks[place.block];
        let producer = &self.code.ops[first].hazards;
        while place.inst < block.insts.end {
            let consumer = &self.code.ops[place.inst].hazards;
            let rows = producer.first_in & consumer.second_in;
            if rows != 0 {
                self.check_pair(first, place, rows);
            }
            place.pass(consumer);
            // The walk goes one instruction further only to see whether a convention is kept.
            let is_over = place.elapsed.saturating_add(u8::from(!place.has_nop)) > producer.reach;
            if is_over || link::supersedes(self.code, first, place.inst) {
                return;
            }
            place.inst = InstId::new(place.inst.index() + 1);
        }
        for next in block.successors().iter().map(|successor| &blocks[successor.block]) {
            let is_no_later = |seen: &Place| seen.block == next.id && seen.elapsed <= place.elapsed;
            if !self.branches.iter().any(is_no_later) {
                self.branches.push(Place { block: next.id, inst: next.insts.start, ..place });
            }
        }
    }

    fn check_pair(&mut self, first: InstId, place: Place, mut rows: RowSet) {
        let Place { inst: second, elapsed, has_nop, stalled, .. } = place;
        let passes = usize::from(self.code.ops[first].hazards.passes);
        while rows != 0 {
            let index = rows.trailing_zeros() as usize;
            rows &= rows - 1;
            let row = self.rows[index];
            let needed = row.wait_states[passes];
            // LLVM doesn't count stalls, and the wait states that they would make up for are its convention.
            let is_made_up = stalled > 0 && elapsed.saturating_add(stalled) >= needed;
            let convention = match (row.is_convention, is_made_up) {
                (true, _) => Some(Convention::Hazard(index)),
                (false, true) => Some(Convention::Stall),
                (false, false) => None,
            };
            let is_padded = convention.is_some() && has_nop && elapsed == needed;
            if elapsed >= needed && !is_padded {
                continue;
            }
            match link::find(row, self.function, self.code, first, second) {
                Some(_) if is_padded => convention.into_iter().for_each(|it| self.tally.kept(it)),
                Some(tie) => {
                    self.shortfalls.push(Shortfall {
                        convention,
                        first,
                        second,
                        needed,
                        elapsed,
                        tie,
                    });
                }
                None => {}
            }
        }
    }

    /// Reports the greatest shortfall of each second instruction. Once a first instruction has one, the
    /// wait states that mend it serve the later instructions too.
    fn finish(mut self) {
        self.shortfalls
            .sort_by_key(|it| (it.second, it.convention, Reverse(it.needed - it.elapsed)));
        let mut mended = HashSet::new();
        for same in self.shortfalls.chunk_by(|a, b| a.second == b.second) {
            let Some(worst) = same.iter().find(|it| !mended.contains(&it.first)) else { continue };
            let finding = worst.finding(self.function);
            if let Some(convention) = worst.convention {
                self.tally.broken(convention, finding);
            } else {
                mended.extend(same.iter().map(|it| it.first));
                self.tally.error(finding);
            }
        }
    }
}

impl Shortfall {
    fn finding(&self, function: &Function) -> Finding {
        let is_convention = self.convention.is_some();
        let cause = function.address(self.first);
        let first = code::mnemonic(function, self.first);
        let second = code::mnemonic(function, self.second);
        let pair = self.tie.describe(&format!("{first} at {cause:#x}"), second);
        let (needed, elapsed) = (self.needed, self.elapsed);
        let states = if needed == 1 { "wait state" } else { "wait states" };
        let demand = match is_convention {
            true => {
                format!("LLVM leaves {needed} {states} there, which the hardware may not need")
            }
            false => format!("that needs {needed} {states} between them"),
        };
        // One s_nop gives 16 at most.
        let nops = match needed - elapsed {
            missing @ ..=16 => format!("s_nop {}", missing - 1),
            missing => format!("s_nop 15; s_nop {}", missing - 17),
        };
        Finding {
            rule: Rule::Hazard,
            severity: if is_convention { Severity::Warning } else { Severity::Error },
            routine: function.routine().id,
            address: function.address(self.second),
            message: format!("{pair}; {demand}, and it has {elapsed}; put `{nops}` before it"),
            cause: Some(cause),
        }
    }
}
