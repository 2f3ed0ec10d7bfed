//! What the product's rules would print for a variant, to hold against LLVM's text.

use anyhow::{Result, bail};
use gpuobj_isa::rules::syntax::Variant;
use gpuobj_isa::rules::{BUFFER, Context, Dialect, Label, Name, Rule, Slot, Text};

use super::probe::Sample;
use super::tokens::Key;
use crate::llvm::{Bytes, Decoded};

/// All that the rules need beside the slots.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    pub dialect: Dialect,
    pub names: &'a [Name],
    pub dual: Label,
    pub size: usize,
    /// How many of those bytes are a literal that is always there.
    pub literal_size: usize,
}

impl<'a> Model<'a> {
    pub fn of(variant: &Variant, mnemonic: &str, dialect: Dialect, names: &'a [Name]) -> Self {
        let dual = Label::new(mnemonic.split_once("::").map_or("", |(_, dual)| dual));
        let literal_size = variant.slots.iter().map(Slot::literal_size).max().unwrap_or(0).into();
        Self { dialect, names, dual, size: variant.size.into(), literal_size }
    }

    /// Whether the text that `shown` of the slots give for an instruction of `size` bytes is `wanted`.
    fn gives(
        &self,
        slots: &[Slot],
        shown: &[Slot],
        bytes: Bytes,
        size: usize,
        wanted: &str,
    ) -> bool {
        let mut buffer = [0; BUFFER];
        self.write(slots, shown, bytes, size, &mut buffer) == wanted.as_bytes()
    }

    pub fn write<'b>(
        &self,
        slots: &[Slot],
        shown: &[Slot],
        bytes: Bytes,
        size: usize,
        buffer: &'b mut [u8; BUFFER],
    ) -> &'b [u8] {
        const IN_ORDER: [u16; 32] = {
            let (mut indexes, mut index) = ([0; 32], 0);
            while index < 32 {
                indexes[index] = index as u16;
                index += 1;
            }
            indexes
        };
        let is_overlay = size == self.size && self.literal_size == 0 && size == 12;
        let start = if is_overlay { 4 } else { (self.size - self.literal_size).min(size) };
        let literal = bytes.0[start..size].iter().rev();
        let context = Context {
            words: &bytes.words(),
            dialect: self.dialect,
            slots,
            chosen: &IN_ORDER[..slots.len()],
            names: self.names,
            dual: &self.dual.0,
            literal: literal.fold(0, |value, &byte| value << 8 | u64::from(byte)),
            msb: 0,
        };
        let mut text = Text::new(buffer);
        shown
            .iter()
            .filter(|slot| slot.is_shown(context.words))
            .for_each(|slot| slot.write(&context, &mut text));
        let end = text.end();
        &buffer[..end]
    }

    /// Whether a slot, among the others, gives a sample's token.
    pub fn explains(&self, slot: &Slot, others: &[Slot], key: &Key, sample: &Sample) -> bool {
        let token = sample.token(key);
        let is_faulty = token.is_some_and(|token| token.is_faulty);
        if let Rule::Register(class) = slot.rule {
            let code = slot.field.get(&sample.bytes.words());
            if class.decode(code, self.dialect).is_none() || class.is_undefined(code) {
                return is_faulty;
            }
        }
        let wanted = token.map_or("", |token| &token.text);
        is_faulty || self.gives(others, &[*slot], sample.bytes, sample.decoded.size, wanted)
    }

    /// The first of the slots that explains a token in every sample.
    pub fn choose(
        &self,
        slots: impl Iterator<Item = Slot>,
        key: &Key,
        samples: &[Sample],
    ) -> Result<Slot> {
        let mut nearest = None;
        for slot in slots {
            match samples.iter().rposition(|sample| !self.explains(&slot, &[], key, sample)) {
                None => return Ok(slot),
                Some(index) if nearest.is_none_or(|(least, _)| index < least) => {
                    nearest = Some((index, slot))
                }
                Some(_) => {}
            }
        }
        let Some((index, slot)) = nearest else { bail!("no rule rejects what LLVM rejects") };
        bail!("the nearest is {}[{}], which fails on {}", slot.rule, slot.field, samples[index])
    }

    /// Whether the slots give the whole text, where LLVM's is clean.
    pub fn agrees(&self, slots: &[Slot], bytes: Bytes, decoded: &Decoded) -> bool {
        let operands = decoded.text.find(' ').map_or("", |space| &decoded.text[space..]);
        !decoded.is_clean() || self.gives(slots, slots, bytes, decoded.size, operands)
    }
}
