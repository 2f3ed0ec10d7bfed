//! Writing instructions: as text where that assembles to the same bytes, and else as data.

use gpuobj_analysis::model::RoutineId;
use gpuobj_isa::{Decoded, Decoder, Family, Formatter, Instruction, Value};

use super::{Offset, Writer};
use crate::links::{Link, Usage};
use crate::pieces::{KERNEL_ALIGNMENT, Piece, preloaded_entry};
use crate::relocation::{self, GOTPCREL, REL64};
use crate::text::{self, WORD, put};

/// The offset of the branches that gfx101x mishandles.
const MISHANDLED_OFFSET: [u8; 2] = 0x3f_u16.to_le_bytes();

impl Writer<'_, '_> {
    pub(super) fn routine(&mut self, id: RoutineId, pieces: &[Piece], decoder: Decoder) {
        let routine = &self.object.program.routines()[id];
        if routine.address == pieces[0].addresses.start {
            self.out.push(b'\n');
            if routine.is_kernel() {
                self.align(&pieces[0], KERNEL_ALIGNMENT);
            }
        }
        let mut formatter = Formatter::new();
        let mut stop = self.next_stop();
        let body = preloaded_entry(self.object.program, routine);
        for piece in pieces {
            if body == Some(piece.addresses.start) {
                self.align(piece, KERNEL_ALIGNMENT);
                put!(
                    self.out,
                    "; With preloaded arguments a wave starts here, which has to stay 256 bytes into the kernel.\n"
                );
            }
            for next in decoder.iter(self.object.bytes(piece), piece.addresses.start) {
                let (start, end) = (next.address, next.addresses().end);
                let mut link = None;
                if stop < end {
                    link = self.links_before_instruction(start, end);
                    stop = self.next_stop();
                }
                match (&next.instruction, link) {
                    (Ok(instruction), None) => self.plain(instruction, next.bytes, &mut formatter),
                    (Ok(instruction), Some(link)) => {
                        self.linked(&next, instruction, &link, &mut formatter)
                    }
                    (Err(_), _) => text::directive(next.bytes, self.out),
                }
                self.out.push(b'\n');
            }
        }
    }

    #[inline]
    fn plain(&mut self, instruction: &Instruction, bytes: &[u8], formatter: &mut Formatter) {
        if self.assembler.reproduces(instruction, bytes) {
            self.out.push(b'\t');
        } else {
            text::directive(bytes, self.out);
            self.out.extend_from_slice(b" ; ");
        }
        formatter.append(instruction, self.out);
    }

    /// Writes an instruction with a name in place of its distance.
    fn linked(
        &mut self,
        next: &Decoded,
        instruction: &Instruction,
        link: &Link,
        formatter: &mut Formatter,
    ) {
        let (word, literal) = next.bytes.split_at(WORD);
        let operand = self.operand(link, next.bytes.len());
        let is_text = match link.usage {
            // Its operand has to be one name.
            Usage::Branch => {
                link.target.offset == 0
                    && !(self.object.pads_branches() && word.starts_with(&MISHANDLED_OFFSET))
                    && self.assembler.reproduces(instruction, next.bytes)
            }
            // The assembler takes the literal's size from the operand's, and its type from the name.
            Usage::Literal { relocation, .. } => {
                let is_wide = instruction.mnemonic().ends_with("64");
                is_wide == matches!(relocation, REL64 | GOTPCREL)
                    && is_wide == (literal.len() > WORD)
                    && self.assembler.reproduces_with_any_literal(next.bytes)
            }
            _ => false,
        };
        if !is_text {
            match link.usage {
                Usage::Branch => {
                    let rest = u16::from_le_bytes([word[2], word[3]]);
                    // The second term is 0 unless the offset is too great, which the assembler then says.
                    let check = format!("({operand}-.)/{}*65536", WORD * 32769);
                    put!(self.out, "\t.short ({operand}-.-{WORD})/{WORD}+{check}, {rest:#06x}");
                }
                // Past 64 the sum is no byte, and the assembler says so.
                Usage::Inline { .. } => {
                    let code = format!("128+({operand})+({operand})/65*256");
                    put!(
                        self.out,
                        "\t.byte {:#04x}, {code}, {:#04x}, {:#04x}",
                        word[0],
                        word[2],
                        word[3]
                    );
                }
                _ => self.word_and_literal(word, literal.len(), link),
            }
            self.out.extend_from_slice(b" ;");
        }
        self.out.push(if is_text { b'\t' } else { b' ' });
        // Nearly all links are plain branches, whose only operand is the target.
        if instruction.family() == Family::Sopp {
            formatter.reset();
            let pieces = [instruction.mnemonic(), " ", &operand];
            return pieces.iter().for_each(|piece| self.out.extend_from_slice(piece.as_bytes()));
        }
        let is_distance = |value| matches!(value, Value::Literal(_) | Value::BranchOffset(_));
        let operands = instruction.operands();
        let position = operands.clone().position(|operand| is_distance(operand.value));
        let position = position.unwrap_or(operands.len().saturating_sub(1));
        for (index, piece) in formatter.format(instruction).split(' ').enumerate() {
            let comma = if piece.ends_with(',') { "," } else { "" };
            match index {
                0 => self.out.extend_from_slice(piece.as_bytes()),
                _ if index == position + 1 => put!(self.out, " {operand}{comma}"),
                _ => put!(self.out, " {piece}"),
            }
        }
    }

    /// The distance, for an expression that starts where the instruction does.
    fn operand(&self, link: &Link, size: usize) -> String {
        let target = || self.expression(link, "");
        match link.usage {
            // A relocation counts from its field, which is as far into its instruction as the
            // address that `s_getpc_b64` gives is into that one.
            Usage::Literal { pc, relocation, bias } => {
                let target =
                    self.expression(link, relocation::specifier(relocation).unwrap_or_default());
                format!("{target}+(.-{}){}", self.pc_label(pc), Offset(-bias))
            }
            Usage::Resolved { pc, bias, is_high } => {
                let distance =
                    format!("{}-{}{}", target(), self.pc_label(pc), Offset(-bias - WORD as i64));
                if is_high { format!("({distance})>>32") } else { distance }
            }
            Usage::Backward { pc } => format!("{}+{WORD}-({})", self.pc_label(pc), target()),
            Usage::Inline { pc } => format!("{}-{}-{WORD}", target(), self.pc_label(pc)),
            Usage::Jump => format!("{}-.-{size}", target()),
            _ => target(),
        }
    }

    /// Writes an instruction of one word and a literal as data, on one line.
    fn word_and_literal(&mut self, word: &[u8], literal_size: usize, link: &Link) {
        let operand = self.operand(link, WORD + literal_size);
        // Here `.` is the literal's address, a word after the instruction's.
        let correction = match link.usage {
            Usage::Literal { .. } => -(WORD as i64),
            Usage::Jump => WORD as i64,
            _ => 0,
        };
        text::directive(word, self.out);
        put!(self.out, ", {operand}{}", Offset(correction));
        if literal_size > WORD {
            match link.usage {
                // The relocation is for both words.
                Usage::Literal { .. } => put!(self.out, ", 0"),
                _ => put!(self.out, ", ({operand}{})>>32", Offset(2 * correction)),
            }
        }
    }
}

impl<'a> Writer<'_, 'a> {
    /// Writes what goes before an instruction, and returns the link that it holds.
    #[cold]
    fn links_before_instruction(&mut self, start: u64, end: u64) -> Option<Link<'a>> {
        self.marks_before(start, end);
        self.links_before(start, end).filter(|link| link.address == start).copied()
    }
}
