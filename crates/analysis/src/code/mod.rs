//! One pass over a function's instructions: where they start, where they branch, what they point at.

mod pc_relative;

use std::ops::Range;

use gpuobj_isa::{Decoder, Flow, Formatter, Instruction};
use gpuobj_target::{Generation, WaveSize};

use crate::program::{Program, Target};
use crate::routine::{Kind, Routine};
use pc_relative::{Tracker, first_sgpr, jump_target, reads_pc};

pub(crate) const WORD: usize = 4;

/// Where a device function gets its return address.
const RETURN_ADDRESS_SGPR: u16 = 30;

/// An instruction, or a word that is none, or the odd bytes at the end.
#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
    pub instruction: Option<Instruction>,
}

impl Item<'_> {
    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.bytes.len() as u64
    }

    /// The text, with `last_operand` in the place of the last operand.
    pub fn text(&self, formatter: &mut Formatter, last_operand: Option<&str>) -> String {
        let Some(instruction) = &self.instruction else {
            formatter.reset();
            return data_directive(self.bytes);
        };
        let text = formatter.format(instruction);
        match last_operand {
            Some(operand) => format!("{}{operand}", &text[..last_operand_start(text.as_bytes())]),
            None => text.to_owned(),
        }
    }
}

/// Branch offsets and the literals of pointers all come last, and have no space in them.
pub(crate) fn last_operand_start(text: &[u8]) -> usize {
    text.iter().rposition(|&byte| byte == b' ').map_or(text.len(), |space| space + 1)
}

/// `.long` for a word, and `.byte` for less.
pub fn data_directive(bytes: &[u8]) -> String {
    match bytes.first_chunk() {
        Some(&word) => format!(".long {:#010x}", u32::from_le_bytes(word)),
        None => {
            let bytes: Vec<_> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
            format!(".byte {}", bytes.join(", "))
        }
    }
}

/// What overrides a function's own settings.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Syntax {
    pub wave_size: Option<WaveSize>,
    pub true16: bool,
}

/// An instruction that ends a block.
pub(crate) struct Transfer<'p> {
    pub addresses: Range<u64>,
    pub destination: Destination<'p>,
    pub is_conditional: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Destination<'p> {
    Known(Target<'p>),
    /// The wave ends, or the function returns.
    Exit,
    Indirect,
}

/// An instruction whose last operand is a distance to something, so that it changes when either moves.
pub(crate) struct Reference<'p> {
    pub address: u64,
    pub role: Role,
    pub target: Target<'p>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A direct branch or call.
    Branch,
    /// A whole pointer, or its low half.
    Pointer,
    PointerHigh,
}

/// Instructions are decoded anew for each use, which is faster than storing them.
pub(crate) struct Code<'p> {
    pub start: u64,
    pub bytes: &'p [u8],
    decoder: Decoder,
    pub wave_size: WaveSize,
    /// Whether true16 is on where the processor's default is off.
    pub adds_true16: bool,
    /// For each word, whether an item starts there.
    starts: Vec<bool>,
    invalid_words: usize,
    pub transfers: Vec<Transfer<'p>>,
    /// By address.
    pub references: Vec<Reference<'p>>,
}

/// Whether a routine may refer to anything outside itself. This is much faster than a scan, since
/// it looks only at the words that could be scalar control instructions.
pub(crate) fn may_refer_outside(program: &Program, routine: &Routine) -> bool {
    /// The top four bits of SOP1, SOPC, SOPK and SOPP.
    const SCALAR_CONTROL: u8 = 0xb;
    let decoder = Decoder::new(program.processor);
    let refers = |offset: usize| {
        let Ok(instruction) = decoder.decode(&routine.bytes[offset..]) else { return false };
        match instruction.branch_target(routine.code.start + offset as u64) {
            Some(target) => !routine.code.contains(&target),
            None => reads_pc(&instruction) || instruction.flow() == Flow::IndirectBranch,
        }
    };
    let mut words = routine.bytes.as_chunks::<WORD>().0.iter().enumerate();
    !program.relocations_in(routine.code.clone()).is_empty()
        || words.any(|(index, word)| word[WORD - 1] >> 4 == SCALAR_CONTROL && refers(index * WORD))
}

impl<'p> Code<'p> {
    pub fn scan(program: &'p Program, routine: &Routine<'p>, syntax: Syntax) -> Self {
        let wave_size = syntax.wave_size.unwrap_or_else(|| program.wave_size(routine));
        let strict = Decoder::new(program.processor).with_wave_size(wave_size);
        let scan = |decoder, adds_true16| {
            Self::scan_with(program, routine, decoder, wave_size, adds_true16)
        };
        if program.processor.generation() < Generation::Gfx12 {
            return scan(strict.with_undefined(true), false);
        }
        // Nothing in a code object says whether its compiler used true16, which gfx12 has off by
        // default. Code that did has words that are instructions only with it.
        let mut is_true16 = syntax.true16;
        if !is_true16 {
            let plain = scan(strict, false);
            if plain.invalid_words == 0 {
                return plain;
            }
            is_true16 = scan(strict.with_true16(true), true).invalid_words < plain.invalid_words;
        }
        scan(strict.with_true16(is_true16).with_undefined(true), is_true16)
    }

    fn scan_with(
        program: &'p Program,
        routine: &Routine<'p>,
        decoder: Decoder,
        wave_size: WaveSize,
        adds_true16: bool,
    ) -> Self {
        let mut code = Self {
            start: routine.code.start,
            bytes: routine.bytes,
            decoder,
            wave_size,
            adds_true16,
            starts: vec![false; routine.bytes.len().div_ceil(WORD)],
            invalid_words: 0,
            transfers: Vec::new(),
            references: Vec::new(),
        };
        let mut tracker = Tracker::new(program);
        for item in code.items() {
            code.starts[(item.address - code.start) as usize / WORD] = true;
            let Some(instruction) = &item.instruction else {
                code.invalid_words += 1;
                continue;
            };
            if instruction.flow() != Flow::Sequential {
                code.follow(program, routine, &item, instruction, &tracker);
            }
            code.references.extend(tracker.step(&item, instruction));
        }
        code
    }

    fn follow(
        &mut self,
        program: &'p Program,
        routine: &Routine,
        item: &Item,
        instruction: &Instruction,
        tracker: &Tracker<'p>,
    ) {
        let direct = instruction.branch_target(item.address);
        let direct = direct.or_else(|| jump_target(item, instruction)).map(|address| match program
            .relocations_in(item.addresses())
            .first()
        {
            Some(relocation) => relocation.target(relocation.addend.unwrap_or(0)),
            None => Target::Address(address),
        });
        let branch = |target| Reference { address: item.address, role: Role::Branch, target };
        self.references.extend(direct.map(branch));

        let flow = instruction.flow();
        let destination = match (flow, direct) {
            (Flow::Call, _) => return,
            (_, Some(target)) => Destination::Known(target),
            (Flow::Terminate, _) => Destination::Exit,
            (Flow::IndirectBranch, _) => {
                let register = first_sgpr(instruction);
                match register.and_then(|register| tracker.value_of(register)) {
                    Some(target) => Destination::Known(target),
                    None if routine.kind != Kind::Kernel
                        && register == Some(RETURN_ADDRESS_SGPR) =>
                    {
                        Destination::Exit
                    }
                    None => Destination::Indirect,
                }
            }
            (Flow::ConditionalIndirectBranch | Flow::Join, _) => Destination::Indirect,
            _ => return,
        };
        let is_conditional = flow.falls_through();
        self.transfers.push(Transfer { addresses: item.addresses(), destination, is_conditional });
    }

    pub fn addresses(&self) -> Range<u64> {
        self.start..self.start + self.bytes.len() as u64
    }

    pub fn items(&self) -> impl Iterator<Item = Item<'p>> + use<'p> {
        let (decoder, mut address, mut rest) = (self.decoder, self.start, self.bytes);
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let instruction = decoder.decode(rest).ok();
            let size = instruction.as_ref().map_or(WORD.min(rest.len()), Instruction::size);
            let item = Item { address, bytes: rest.split_off(..size)?, instruction };
            address += size as u64;
            Some(item)
        })
    }

    /// The address of a target that is the start of one of this function's items.
    pub fn local(&self, target: Target) -> Option<u64> {
        let Target::Address(address) = target else { return None };
        let offset = usize::try_from(address.checked_sub(self.start)?).ok()?;
        (offset % WORD == 0 && *self.starts.get(offset / WORD)?).then_some(address)
    }

    /// The addresses within the function that it branches to or points at, in order.
    pub fn local_targets(&self) -> Vec<u64> {
        let mut targets: Vec<_> =
            self.references.iter().filter_map(|r| self.local(r.target)).collect();
        targets.sort_unstable();
        targets.dedup();
        targets
    }
}
