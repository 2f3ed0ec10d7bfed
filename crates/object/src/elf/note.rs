//! Notes.

use object::elf::{EM_AMDGPU, PT_NOTE, SHT_NOTE};

use super::Elf;
use crate::Result;
use crate::reader::{Budget, Reader, span, until_nul};

/// A note.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note<'a> {
    /// The owner, such as `AMDGPU`, without its NUL.
    pub name: &'a [u8],
    /// The type, which the owner defines.
    pub kind: u32,
    /// The content.
    pub data: &'a [u8],
    /// Where the content is in the file.
    pub offset: u64,
}

impl Elf {
    /// The notes of all note sections, or of the note segments if there are no such sections.
    pub fn notes(&self) -> Result<Vec<Note<'_>>> {
        let sections = self.sections.iter().filter(|section| section.kind == SHT_NOTE);
        let mut areas: Vec<_> = sections.map(|s| (s.offset, s.size, s.alignment)).collect();
        if areas.is_empty() {
            let segments = self.segments()?.into_iter().filter(|segment| segment.kind == PT_NOTE);
            areas.extend(segments.map(|s| (s.offset, s.file_size, s.alignment)));
        }
        let mut budget = Budget::new(self.data.len(), "notes");
        let mut notes = Vec::new();
        for (offset, size, alignment) in areas {
            let area = &self.data[span(&self.data, offset, size, "the notes")?];
            budget.spend(area.len().saturating_mul(size_of::<Note<'_>>() / 12))?;
            // AMD's notes are aligned to 4, though its oldest code objects put them in a section of 8.
            let alignment = if alignment == 8 && self.machine() != EM_AMDGPU { 8 } else { 4 };
            read_notes(area, offset, alignment, &mut notes)
                .map_err(|error| error.shifted(offset))?;
        }
        Ok(notes)
    }
}

fn read_notes<'a>(area: &'a [u8], base: u64, align: u64, notes: &mut Vec<Note<'a>>) -> Result<()> {
    let aligned = |r: Reader<'a>| Reader::new(area, r.position().next_multiple_of(align), "a note");
    let mut reader = Reader::new(area, 0, "a note");
    // What is shorter than a header is padding.
    while reader.remaining() >= 12 {
        let (name_size, size, kind) = (reader.u32()?, reader.u32()?, reader.u32()?);
        let name = until_nul(reader.bytes(name_size.into())?);
        reader = aligned(reader);
        let offset = base + reader.position();
        notes.push(Note { name, kind, data: reader.bytes(size.into())?, offset });
        crate::limits::TABLE_ROWS.check(notes.len())?;
        reader = aligned(reader);
    }
    Ok(())
}
