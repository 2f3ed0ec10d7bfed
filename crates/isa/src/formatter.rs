//! From an instruction to LLVM's text.

use std::ops::Range;

use crate::Instruction;
use crate::rules::{BUFFER, Text};
use crate::tables::{MsbEffect, SHORTCUTS, SLOTS};

/// Writes instructions as LLVM prints them, without the leading tab. That is LLVM 22, or LLVM 23 for
/// the processors that it added.
///
/// On gfx125x the text depends on the last `s_set_vgpr_msb` (`v1 /*v257*/`), so give a formatter the
/// instructions in order, and [`reset`](Formatter::reset) it where a new function starts.
#[derive(Clone, Debug)]
pub struct Formatter {
    msb: u8,
    buffer: [u8; BUFFER],
}

impl Formatter {
    /// The room that [`write`](Formatter::write) needs. It may grow in later versions.
    pub const ROOM: usize = BUFFER;

    /// A formatter that has seen no instruction.
    pub fn new() -> Self {
        Self { msb: 0, buffer: [0; BUFFER] }
    }

    /// Forgets the instructions so far.
    pub fn reset(&mut self) {
        self.msb = 0;
    }

    /// The instruction's text.
    #[inline]
    pub fn format(&mut self, instruction: &Instruction) -> &str {
        let len = write(instruction, &mut self.msb, &mut self.buffer);
        str::from_utf8(&self.buffer[..len]).unwrap_or_default()
    }

    /// Adds the instruction's text, which is ASCII, to `out`.
    #[inline]
    pub fn append(&mut self, instruction: &Instruction, out: &mut Vec<u8>) {
        let len = write(instruction, &mut self.msb, &mut self.buffer);
        // Copying a fixed length, which nearly all texts fit into, takes no call and no branch.
        const USUAL: usize = 64;
        let end = out.len() + len;
        out.extend_from_slice(&self.buffer[..USUAL]);
        if len > USUAL {
            out.extend_from_slice(&self.buffer[USUAL..len]);
        }
        out.truncate(end);
    }

    /// Writes the instruction's text at the start of `out` and returns its length. The bytes after
    /// the text are overwritten too. This is the fastest way, since it copies nothing.
    #[inline(always)]
    pub fn write(&mut self, instruction: &Instruction, out: &mut [u8; Self::ROOM]) -> usize {
        write(instruction, &mut self.msb, out)
    }
}

impl Default for Formatter {
    fn default() -> Self {
        Self::new()
    }
}

#[inline(always)]
fn write(instruction: &Instruction, msb: &mut u8, out: &mut [u8; BUFFER]) -> usize {
    let Instruction { form, shape, words, .. } = instruction;
    let is_quiet = words.head() & shape.modifiers == shape.quiet;
    let end = usize::from(if is_quiet { shape.always_shown } else { shape.slot_count });
    let mut text = Text::new(out);
    let (mnemonic, len) = form.padded_mnemonic();
    text.padded(mnemonic, len);

    // Most instructions are a few plain registers, whose names were rendered at build time.
    let mut written = 0;
    if (words.head() & shape.decorations == 0) & !instruction.lacks_label & (*msb == 0) {
        text.byte(b' ');
        for code in instruction.codes {
            code.write(&mut text);
        }
        written = usize::from(shape.plain);
        text.back(if written == 0 { 1 } else { 2 });
    }
    let mut len = text.end();
    if written < end {
        // The copy lets the instruction stay in registers on the common path.
        len = write_slots(&{ *instruction }, *msb, written..end, text);
    }

    match form.msb {
        MsbEffect::Keep => {}
        MsbEffect::Set => *msb = words.from(0) as u8,
        MsbEffect::Clear => *msb = 0,
    }
    len
}

#[inline(never)]
fn write_slots(instruction: &Instruction, msb: u8, range: Range<usize>, mut text: Text) -> usize {
    let Instruction { words, config, .. } = instruction;
    for &index in &instruction.shape.slot_indexes()[range] {
        let (slot, shortcut) = (&SLOTS[usize::from(index)], &SHORTCUTS[usize::from(index)]);
        if words.head() & shortcut.watched == shortcut.value {
            let Some(check) = &shortcut.register else { continue };
            let code = config.code(check, words);
            if code.is_plain() && msb == 0 {
                code.write(text.label(&slot.label.0));
                text.back(2);
                continue;
            }
        }
        if slot.is_shown(words) {
            slot.write(&instruction.context(msb), &mut text);
        }
    }
    text.end()
}
