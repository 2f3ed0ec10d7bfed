//! The lines that are just an address and an instruction, where most of the time of the listing
//! for people goes.

use std::ops::Range;

use gpuobj_isa::Formatter;

use super::buffer::Buffer;
use super::page::{ADDRESS_ROOM, write_address};
use crate::model::Function;

/// Enough for an address, an instruction and the line's end.
const LINE_ROOM: usize = ADDRESS_ROOM + Formatter::ROOM + 1;
/// A run ends when its next line might not fit in this.
const RUN_ROOM: usize = 8 << 10;

/// Lists instructions that start within `addresses`, and says how many. It stops early at bytes
/// that don't decode, and when it has written much.
#[inline(never)]
pub(super) fn list_plain(
    function: &Function,
    formatter: &mut Formatter,
    addresses: Range<u64>,
    text: &mut Buffer,
) -> usize {
    let decoder = function.decoder();
    let routine = function.routine();
    let room = text.room::<RUN_ROOM>();
    let mut address = addresses.start;
    let mut written = 0;
    let mut count = 0;
    while address < addresses.end
        && let Some(line) = room[written..].first_chunk_mut::<LINE_ROOM>()
        && let Ok(instruction) =
            decoder.decode(&routine.bytes[(address - routine.code.start) as usize..])
    {
        let start = write_address(address, line).min(ADDRESS_ROOM);
        let rest = line[start..].first_chunk_mut().expect("a line has room for an instruction");
        let end = start + formatter.write(&instruction, rest).min(Formatter::ROOM);
        line[end] = b'\n';
        written += end + 1;
        address += instruction.size() as u64;
        count += 1;
    }
    text.advance(written);
    count
}
