//! The listing for people of Intel's code, which `iga64` decodes.

use std::io::Write;

use gpuobj_object::escape;

use super::buffer::Buffer;
use super::page::{LABEL, Page};
use crate::Error;
use crate::routine::{self, Kind};

pub(super) fn write(page: &Page, out: &mut dyn Write) -> Result<(), Error> {
    let object = page.listing.object;
    let mut text = Buffer::default();
    for routine in routine::all(object)? {
        if routine.kind == Kind::Padding || !page.listing.selects(routine.address) {
            continue;
        }
        let instructions = gpuobj_intel::disassemble(object, routine.code.clone())?;
        // Intel's tools count from the start of the kernel's section.
        let start = object.elf().section_at(routine.address).map_or(0, |section| section.address);
        page.heading(&mut text, &routine, "");
        let mut source = page.source_lines(&routine);
        for instruction in instructions {
            if let Some(label) = instruction.label {
                page.line(&mut text, LABEL, &format!("{label}:"));
            }
            source.before(instruction.address, &mut text);
            page.address(&mut text, instruction.address.wrapping_sub(start));
            writeln!(text, "{}", escape(&instruction.text));
        }
        out.write_all(text.as_bytes())?;
        text.clear();
    }
    Ok(())
}
