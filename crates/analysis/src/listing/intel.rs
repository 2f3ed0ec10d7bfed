//! The listing for people of Intel's code, which `iga64` decodes.

use std::io::Write;

use gpuobj_object::escape;

use super::buffer::Buffer;
use super::page::{LABEL, Page};
use crate::Error;
use crate::model::routine;

/// A kernel's code includes the functions that it calls, and its labels count from its start. So it
/// is decoded whole, and listed whole if it is selected itself.
pub(super) fn write(page: &Page, out: &mut dyn Write) -> Result<(), Error> {
    let listing = page.listing;
    let routines = routine::all(listing.object)?;
    let mut text = Buffer::default();
    for (_, code) in gpuobj_intel::code_ranges(listing.object)? {
        let before = |address| routines.partition_point(|routine| routine.address < address);
        let mut listed = Vec::from_iter(&routines[before(code.start)..before(code.end)]);
        listed.retain(|routine| listing.selects(code.start) || listing.selects(routine.address));
        if listed.is_empty() {
            continue;
        }
        let instructions = gpuobj_intel::disassemble(listing.object, code.clone())?;
        let mut instructions = instructions.into_iter().peekable();
        for routine in listed {
            page.heading(&mut text, routine, "");
            let mut source = page.source_lines(routine);
            while instructions.next_if(|next| next.address < routine.code.start).is_some() {}
            while let Some(next) = instructions.next_if(|next| next.address < routine.code.end) {
                if let Some(label) = next.label {
                    page.line(&mut text, LABEL, &format!("{label}:"));
                }
                source.before(next.address, &mut text);
                page.address(&mut text, next.address - code.start);
                writeln!(text, "{}", escape(&next.text));
            }
        }
        out.write_all(text.as_bytes())?;
        text.truncate(0);
    }
    Ok(())
}
