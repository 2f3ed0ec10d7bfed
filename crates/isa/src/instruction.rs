//! A decoded instruction.

use std::fmt;

use crate::rules::{Context, Dialect, Rule, Words};
use crate::tables::{self, Code, Config, Form, Shape};
use crate::{Family, Flow, Formatter, Modifier, Operand, Value};

/// One instruction. Its operands and text are worked out when they are asked for.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub(crate) words: Words,
    pub(crate) form: &'static Form,
    pub(crate) shape: &'static Shape,
    /// What the shape's leading operands name.
    pub(crate) codes: [Code; tables::LEADING],
    pub(crate) dialect: Dialect,
    pub(crate) config: &'static Config,
    pub(crate) size: u8,
    /// How many of the last bytes are a literal.
    pub(crate) literal_size: u8,
    /// Whether a register operand's text was not rendered at build time, as with a literal.
    pub(crate) lacks_label: bool,
}

impl Instruction {
    /// The length in bytes, with any literal.
    #[inline]
    pub fn size(&self) -> usize {
        self.size.into()
    }

    /// The mnemonic as LLVM prints it, suffix included: `v_add_f32_e64`. For a dual instruction it
    /// is that of the first half.
    #[inline]
    pub fn mnemonic(&self) -> &'static str {
        self.form.mnemonic()
    }

    /// The encoding family.
    #[inline]
    pub fn family(&self) -> Family {
        self.shape.family
    }

    /// The operands, in the order of the text. A dual instruction gives those of both halves.
    pub fn operands(&self) -> impl ExactSizeIterator<Item = Operand> + Clone + use<> {
        /// An image instruction has data, up to 13 addresses, a resource and a sampler.
        const MOST: usize = 16;
        let (mut operands, mut count) = ([Operand::from(Value::Off); MOST], 0);
        let context = self.context(0);
        for slot in context.iter() {
            slot.operands(&context, |operand| {
                operands[count] = operand;
                count += 1;
            });
        }
        operands.into_iter().take(count)
    }

    /// The modifiers that the text shows, in its order.
    pub fn modifiers(&self) -> impl Iterator<Item = Modifier> + use<> {
        let words = self.words;
        let shown = self.shape.slots().filter(move |slot| slot.is_shown(&words));
        shown.filter_map(move |slot| {
            Some(Modifier { name: slot.name()?, value: slot.number(&words) })
        })
    }

    /// Where a wave goes next.
    #[inline]
    pub fn flow(&self) -> Flow {
        match self.form.flow {
            Flow::Halt if self.words.from(0) & 1 == 0 => Flow::Sequential,
            flow => flow,
        }
    }

    /// Where a direct branch or call leads, given the instruction's own address.
    #[inline(always)]
    pub fn branch_target(&self, address: u64) -> Option<u64> {
        if !matches!(self.form.flow, Flow::Branch | Flow::ConditionalBranch | Flow::Call) {
            return None;
        }
        let offset = self.shape.slots().find(|slot| slot.rule == Rule::Branch)?.number(&self.words);
        Some(address.wrapping_add_signed(i64::from(self.size) + offset * 4))
    }

    /// The target that LLVM annotates. It looks only at the first input, and so misses calls and forks.
    #[doc(hidden)]
    #[inline(always)]
    pub fn annotated_target(&self, address: u64) -> Option<u64> {
        let is_first = || self.form.flow != Flow::Call && self.mnemonic() != "s_cbranch_i_fork";
        self.branch_target(address).filter(|_| is_first())
    }

    #[inline(always)]
    pub(crate) fn context(&self, msb: u8) -> Context<'_> {
        Context {
            words: &self.words,
            dialect: self.dialect,
            slots: &tables::SLOTS,
            chosen: self.shape.slot_indexes(),
            names: &tables::NAMES,
            dual: self.form.dual(),
            literal: self.words.literal(self.size, self.literal_size),
            msb,
        }
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Formatter::new().format(self))
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Instruction({self})")
    }
}
