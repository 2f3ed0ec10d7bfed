//! Giving opcodes small numbers, so that arrays can count them.

use gpuobj_isa::Instruction;

use super::{Opcode, Work, spills};

/// What a word that is no instruction is counted as.
const UNDECODABLE: &str = ".long";
const RECENT_FORMS: usize = 1 << 10;

/// The opcodes that have been met, numbered.
pub struct Opcodes {
    /// Sorted by name, each with its number.
    all: Vec<(&'static str, Work, u16)>,
    /// By number.
    may_spill: Vec<bool>,
    /// The latest forms, each with its number, so that few instructions have to be decoded.
    recent: [Option<(u16, u16)>; RECENT_FORMS],
}

impl Default for Opcodes {
    fn default() -> Self {
        Self { all: Vec::new(), may_spill: Vec::new(), recent: [None; _] }
    }
}

impl Opcodes {
    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    #[inline]
    pub(super) fn number(
        &mut self,
        form: u16,
        decode: impl FnOnce() -> Option<Instruction>,
    ) -> u16 {
        let place = usize::from(form) % RECENT_FORMS;
        if let Some((_, number)) = self.recent[place].filter(|&(known, _)| known == form) {
            return number;
        }
        let number = self.number_by_mnemonic(decode().as_ref());
        self.recent[place] = Some((form, number));
        number
    }

    fn number_by_mnemonic(&mut self, instruction: Option<&Instruction>) -> u16 {
        let mnemonic = instruction.map_or(UNDECODABLE, Instruction::mnemonic);
        let found = self.all.binary_search_by_key(&mnemonic, |&(name, ..)| name);
        let position = found.unwrap_or_else(|position| {
            self.all.insert(position, (mnemonic, Work::of(instruction), self.len() as u16));
            self.may_spill.push(spills::may_spill(mnemonic));
            position
        });
        self.all[position].2
    }

    #[inline]
    pub(super) fn may_spill(&self, number: u16) -> bool {
        self.may_spill[usize::from(number)]
    }

    /// Takes a count for each number. It gives those that occur, the most frequent first and otherwise by name.
    pub(super) fn ranked(&self, counts: &[u32]) -> Vec<Opcode> {
        // Plain numbers are sorted far faster than records.
        let key = |(position, &(.., number)): (usize, &(_, _, u16))| {
            let count = counts.get(usize::from(number)).filter(|&&count| count > 0)?;
            Some(u64::from(!count) << u32::BITS | position as u64)
        };
        let mut keys = Vec::with_capacity(self.len());
        keys.extend(self.all.iter().enumerate().filter_map(key));
        keys.sort_unstable();
        let opcode = |&key: &u64| {
            let (mnemonic, work, number) = self.all[key as u32 as usize];
            Opcode { mnemonic, work, count: counts[usize::from(number)] as usize }
        };
        keys.iter().map(opcode).collect()
    }
}
