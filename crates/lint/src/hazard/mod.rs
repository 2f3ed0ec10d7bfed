//! The rule `hazard`: too few wait states between two instructions that the hardware doesn't interlock.
//!
//! Every instruction is one wait state, and `s_nop N` is N + 1. From each instruction that is the first
//! of some row, the walk goes forward along every path for as many wait states as those rows ask.

mod link;
mod rows;
mod traits;

use gpuobj_analysis::model::{BlockId, Function, InstId, Program};
use gpuobj_isa::{Effects, Flow, Instruction};
use gpuobj_target::Version;

use crate::code::{self, Code};
use crate::{Finding, Rule, Severity};
use rows::Row;
use traits::Traits;

/// A bit for each row of a [`Table`].
type RowSet = u64;

/// The rows of one processor.
pub struct Table {
    rows: Vec<&'static Row>,
    is_cdna3_or_later: bool,
}

/// What the rule needs to know of an instruction.
#[derive(Clone, Copy)]
pub struct Profile {
    traits: Traits,
    /// The rows in which it is the first instruction, and those in which it is the second.
    first_in: RowSet,
    second_in: RowSet,
    /// The most wait states that any of `first_in` asks for.
    reach: u8,
    /// How many wait states it is.
    length: u8,
    passes: u8,
    is_nop: bool,
}

/// That of a word which is no instruction, or of a call: no walk goes past it.
impl Default for Profile {
    fn default() -> Self {
        Self {
            traits: 0,
            first_in: 0,
            second_in: 0,
            reach: 0,
            length: u8::MAX,
            passes: 0,
            is_nop: false,
        }
    }
}

/// Makes profiles, and remembers the rows of each set of traits that it has met.
pub struct Profiler<'t> {
    table: &'t Table,
    known: Vec<Profile>,
}

/// The hazards of some functions.
///
/// LLVM pads some pairs that the ISA guides don't list, and assembly that is written by hand rightly
/// ignores those. Such a convention gives a warning, and only in code that keeps it more often than not.
#[derive(Default)]
pub struct Found {
    errors: Vec<Finding>,
    /// By row.
    conventions: Vec<Convention>,
}

#[derive(Default)]
struct Convention {
    /// How often an `s_nop` provides exactly the wait states that it asks for.
    kept: usize,
    broken: Vec<Finding>,
}

impl Found {
    fn convention(&mut self, row: usize) -> &mut Convention {
        if self.conventions.len() <= row {
            self.conventions.resize_with(row + 1, Convention::default);
        }
        &mut self.conventions[row]
    }

    pub fn merge(&mut self, other: Self) {
        self.errors.extend(other.errors);
        for (row, other) in other.conventions.into_iter().enumerate() {
            let convention = self.convention(row);
            convention.kept += other.kept;
            convention.broken.extend(other.broken);
        }
    }

    /// The findings, with one for each instruction at most.
    pub fn into_findings(self) -> Vec<Finding> {
        let usual = self.conventions.into_iter().filter(|it| it.kept > it.broken.len());
        let mut findings = self.errors;
        findings.extend(usual.flat_map(|convention| convention.broken));
        findings.sort_by_key(|finding| finding.address);
        findings.dedup_by_key(|finding| finding.address);
        findings
    }
}

impl Table {
    pub fn new(program: &Program) -> Self {
        let Version { major, minor, stepping } = program.processor().version();
        let processor = match (major, minor, stepping) {
            (9, 0, 8) => rows::CDNA1,
            (9, 0, 10) => rows::CDNA2,
            (9, 4, _) => rows::CDNA3,
            (9, 5, _) => rows::CDNA4,
            (9, 0, _) => rows::VEGA,
            _ => 0,
        };
        let rows: Vec<_> = rows::ROWS.iter().filter(|row| row.on & processor != 0).collect();
        assert!(rows.len() <= RowSet::BITS as usize, "the rows have outgrown RowSet");
        Self { rows, is_cdna3_or_later: processor >= rows::CDNA3 }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn profiler(&self) -> Profiler<'_> {
        Profiler { table: self, known: Vec::new() }
    }

    fn profile(&self, traits: Traits, passes: u8) -> Profile {
        let mut profile = Profile { traits, passes, length: 1, ..Profile::default() };
        for (index, row) in self.rows.iter().enumerate() {
            if row.first.has(traits) {
                profile.first_in |= 1 << index;
                profile.reach = profile.reach.max(row.wait_states[usize::from(passes)]);
            }
            profile.second_in |= RowSet::from(row.second.has(traits)) << index;
        }
        profile
    }

    pub fn check(&self, function: &Function, code: &Code) -> Found {
        // Most rows need a kind of instruction that the function lacks.
        let seconds = code.ops.iter().fold(0, |rows, op| rows | op.hazards.second_in);
        let mut walk = Walk {
            table: self,
            function,
            code,
            branches: Vec::new(),
            shortfalls: Vec::new(),
            found: Found::default(),
        };
        for block in function.blocks().iter().filter(|block| seconds != 0 && code.is_code(block)) {
            for first in block.insts.iter() {
                if code.ops[first].hazards.first_in & seconds != 0 {
                    walk.from(block.id, first);
                }
            }
        }
        walk.finish()
    }
}

impl Profiler<'_> {
    #[inline]
    pub fn profile(
        &mut self,
        bytes: &[u8],
        instruction: &Instruction,
        effects: &Effects,
    ) -> Profile {
        /// `s_nop` with a count of 0, whose low four bits hold the count.
        const S_NOP: u64 = 0xbf80_0000;
        if self.table.is_empty() {
            return Profile::default();
        }
        let bits = leading_bits(bytes);
        let traits = traits::of(instruction, bits, effects);
        let passes = match traits & traits::MATRIX {
            0 => 0,
            _ => traits::passes(instruction, self.table.is_cdna3_or_later),
        };
        let known = self.known.iter().find(|it| it.traits == traits && it.passes == passes);
        let profile = known
            .copied()
            .unwrap_or_else(|| *self.known.push_mut(self.table.profile(traits, passes)));
        match instruction.flow() {
            Flow::Call | Flow::IndirectCall | Flow::Trap => Profile::default(),
            _ if bits & !0xffff == S_NOP => {
                Profile { length: (bits & 15) as u8 + 1, is_nop: true, ..profile }
            }
            _ => profile,
        }
    }
}

/// The first one or two words of an instruction.
#[inline]
fn leading_bits(bytes: &[u8]) -> u64 {
    let first_word = || bytes.first_chunk().map_or(0, |&word| u32::from_le_bytes(word).into());
    bytes.first_chunk().map_or_else(first_word, |&words| u64::from_le_bytes(words))
}

/// A place that a walk has reached.
#[derive(Clone, Copy)]
struct Place {
    block: BlockId,
    inst: InstId,
    /// The wait states since the first instruction, and whether an `s_nop` is among them.
    elapsed: u8,
    has_nop: bool,
}

/// A pair that is too close.
struct Shortfall {
    row: usize,
    first: InstId,
    second: InstId,
    needed: u8,
    elapsed: u8,
    tie: link::Tie,
}

struct Walk<'a> {
    table: &'a Table,
    function: &'a Function<'a>,
    code: &'a Code,
    /// The starts of blocks that the current walk has reached.
    branches: Vec<Place>,
    shortfalls: Vec<Shortfall>,
    found: Found,
}

impl Walk<'_> {
    fn from(&mut self, block: BlockId, first: InstId) {
        self.branches.clear();
        let inst = InstId::new(first.index() + 1);
        self.through_block(first, Place { block, inst, elapsed: 0, has_nop: false });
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
            place.elapsed = place.elapsed.saturating_add(consumer.length);
            place.has_nop |= consumer.is_nop;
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
        let Place { inst: second, elapsed, has_nop, .. } = place;
        let passes = usize::from(self.code.ops[first].hazards.passes);
        while rows != 0 {
            let index = rows.trailing_zeros() as usize;
            rows &= rows - 1;
            let row = self.table.rows[index];
            let needed = row.wait_states[passes];
            let is_padded = row.is_convention && has_nop && elapsed == needed;
            if elapsed >= needed && !is_padded {
                continue;
            }
            match link::find(row, self.function, self.code, first, second) {
                Some(_) if is_padded => self.found.convention(index).kept += 1,
                Some(tie) => {
                    self.shortfalls.push(Shortfall {
                        row: index,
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
    fn finish(mut self) -> Found {
        let rows = &self.table.rows;
        self.shortfalls.sort_by_key(|it| {
            (it.second, rows[it.row].is_convention, it.elapsed as i16 - it.needed as i16)
        });
        let mut mended = std::collections::HashSet::new();
        for same in self.shortfalls.chunk_by(|a, b| a.second == b.second) {
            let Some(worst) = same.iter().find(|it| !mended.contains(&it.first)) else { continue };
            let is_convention = rows[worst.row].is_convention;
            let finding = worst.finding(self.function, is_convention);
            if is_convention {
                self.found.convention(worst.row).broken.push(finding);
            } else {
                mended.extend(same.iter().map(|it| it.first));
                self.found.errors.push(finding);
            }
        }
        self.found
    }
}

impl Shortfall {
    fn finding(&self, function: &Function, is_convention: bool) -> Finding {
        let cause = function.address(self.first);
        let first = code::mnemonic(function, self.first);
        let second = code::mnemonic(function, self.second);
        let pair = self.tie.describe(&format!("{first} at {cause:#x}"), second);
        let (needed, elapsed) = (self.needed, self.elapsed);
        let states = if needed == 1 { "wait state" } else { "wait states" };
        let demand = match is_convention {
            true => {
                format!("LLVM leaves {needed} {states} there, though the ISA guide asks for none")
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
