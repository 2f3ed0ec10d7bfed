//! The instruction lines of `llvm-objdump -d`, where nearly all of a listing's time goes.

use gpuobj_isa::digits::upper_hex;
use gpuobj_isa::{Decoder, Formatter, Instruction};

use super::buffer::Buffer;
use crate::model::WORD;

/// This many zero bytes or more are shown as `...`.
pub(super) const ZERO_RUN: usize = 8;
/// Where the comment starts, with the leading tab counted as one column.
const COMMENT_COLUMN: usize = 60;
/// Enough for a tab, an instruction, and its address and encoding.
const LINE_ROOM: usize = Formatter::ROOM + 128;
/// A run ends when its next line might not fit in this.
const RUN_ROOM: usize = 8 << 10;

/// Instructions that have been listed, of which only the last may be a branch.
pub(super) struct Run {
    pub size: usize,
    pub branch: Option<Branch>,
}

pub(super) struct Branch {
    pub instruction: Instruction,
    pub target: u64,
    /// Where its line starts in the text.
    pub line_start: usize,
}

/// Lists instructions that start in the first `limit` bytes, up to a branch, a run of zeros or bytes
/// that don't decode. It is `None` if the first don't.
#[inline(never)]
pub(super) fn list_run(
    decoder: &Decoder,
    formatter: &mut Formatter,
    address: u64,
    code: &[u8],
    limit: usize,
    text: &mut Buffer,
) -> Option<Run> {
    let start = text.len();
    let room = text.room::<RUN_ROOM>();
    let (mut size, mut written, mut branch) = (0, 0, None);
    while let Some(line) = room[written..].first_chunk_mut::<LINE_ROOM>() {
        let (rest, address) = (&code[size..], address.wrapping_add(size as u64));
        let Ok(instruction) = decoder.decode(rest) else { break };
        let line_start = start + written;
        line[0] = b'\t';
        let after_tab = line[1..].first_chunk_mut().expect("a line has room for an instruction");
        let end = 1 + formatter.write(&instruction, after_tab).min(Formatter::ROOM);
        line[end..end + COMMENT_COLUMN].fill(b' ');
        let end = end.max(COMMENT_COLUMN);
        written += end + write_comment(address, rest, instruction.size(), &mut line[end..]);
        size += instruction.size();
        if let Some(target) = instruction.branch_target(address) {
            branch = Some(Branch { instruction, target, line_start });
            break;
        }
        if size >= limit || code[size..].starts_with(&[0; ZERO_RUN]) {
            break;
        }
    }
    text.advance(written);
    (size > 0).then_some(Run { size, branch })
}

/// Writes the address, the first `size` bytes of `code` and the line's end. It gives their length.
#[inline(always)]
fn write_comment(address: u64, code: &[u8], size: usize, out: &mut [u8]) -> usize {
    const COLUMN: usize = 9;
    out[..7].copy_from_slice(b"// 0000");
    let mut end = 7;
    let (high, low) = ((address >> 32) as u32, address as u32);
    if high != 0 {
        let digits = &upper_hex(high)[(high.leading_zeros() as usize / 4).min(4)..];
        out[3..3 + digits.len()].copy_from_slice(digits);
        end = 3 + digits.len();
    }
    let out = &mut out[end..][..COLUMN * (2 + Decoder::LONGEST / WORD)];
    out[..8].copy_from_slice(&upper_hex(low));
    out[8] = b':';
    let words = code.as_chunks::<WORD>().0;
    let mut write_word = |index: usize| {
        let word = words.get(index).map_or(0, |&word| u32::from_le_bytes(word));
        let column = &mut out[COLUMN * (1 + index)..][..COLUMN];
        column[0] = b' ';
        column[1..].copy_from_slice(&upper_hex(word));
    };
    // Writing a second word that isn't needed costs less than guessing the length wrong.
    write_word(0);
    write_word(1);
    (2..size / WORD).for_each(write_word);
    let used = COLUMN * (1 + size / WORD);
    out[used] = b'\n';
    end + used + 1
}

/// Writes a line whose text is not the formatter's.
pub(super) fn list_slowly(line: &str, address: u64, bytes: &[u8], text: &mut Buffer) {
    let padding = (COMMENT_COLUMN - 1).saturating_sub(line.len());
    write!(text, "\t{line}{:padding$}// {address:012X}:", "");
    let (words, odd) = bytes.as_chunks::<WORD>();
    words.iter().for_each(|&word| write!(text, " {:08X}", u32::from_le_bytes(word)));
    odd.iter().for_each(|byte| write!(text, " {byte:02X}"));
    text.push("\n");
}
