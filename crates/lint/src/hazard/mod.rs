//! The rule `hazard`: too few wait states between two instructions that the hardware doesn't interlock.
//!
//! Every instruction is one wait state, and `s_nop N` is N + 1.

mod clause;
mod link;
mod rows;
mod traits;
mod walk;

use gpuobj_analysis::model::{Function, Program};
use gpuobj_isa::{Effects, Flow, Instruction};
use gpuobj_object::CodeObject;
use gpuobj_target::{Feature, Version};

use crate::code::Code;
use crate::tally::Tally;
use rows::Row;
use traits::Traits;

/// A bit for each row of a [`Table`].
type RowSet = u64;

/// The rows of one processor.
pub struct Table {
    rows: Vec<&'static Row>,
    is_cdna3_or_later: bool,
    /// Whether the code may run with XNACK, which repeats accesses after a page fault.
    may_replay: bool,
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

impl Profile {
    /// How many wait states it keeps the matrix unit busy.
    fn matrix_passes(&self) -> u8 {
        if self.traits & traits::MATRIX == 0 { 0 } else { 2 << self.passes }
    }
}

/// Makes profiles, and remembers the rows of each set of traits that it has met.
pub struct Profiler<'t> {
    table: &'t Table,
    known: Vec<Profile>,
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
        let xnack = program.object().target_id().map(|target| target.xnack());
        let may_replay = !rows.is_empty() && matches!(xnack, Some(Feature::Any | Feature::On));
        Self { rows, is_cdna3_or_later: processor >= rows::CDNA3, may_replay }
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

    pub fn check(&self, function: &Function, code: &Code, tally: &mut Tally) {
        walk::check(&self.rows, function, code, tally);
        if self.may_replay {
            clause::check(function, code, tally);
        }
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
