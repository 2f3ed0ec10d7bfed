//! The text of `llvm-objdump -d`.

use std::borrow::Cow;
use std::io::Write;
use std::ops::Range;

use gpuobj_isa::{Decoder, Formatter};
use gpuobj_object::{CodeObject, Section, SymbolKind, escape};
use object::elf::SHF_EXECINSTR;

use super::Listing;
use super::objdump_lines::{Branch, ZERO_RUN, list_run, list_slowly};
use super::ordered::{self, Sink};
use crate::model::{WORD, data_directive, last_operand_start};
use crate::{Error, model};

const V2_HEADER_BYTES: usize = 256;

/// A symbol as llvm-objdump sees it: in a relocatable object, every section starts at 0.
struct Name<'a> {
    address: u64,
    text: Cow<'a, str>,
    kind: SymbolKind,
}

/// The bytes from one address that has symbols to the next.
struct Chunk<'a> {
    section: &'a Section,
    data: &'a [u8],
    offsets: Range<usize>,
    names: &'a [Name<'a>],
    is_first_of_section: bool,
}

struct Lister<'a> {
    decoder: Decoder,
    is_relocatable: bool,
    /// For each section, and then for the symbols in none: the symbols by address and name.
    names: Vec<Vec<Name<'a>>>,
    /// By address, and then by size.
    sections: Vec<&'a Section>,
}

fn is_listed(section: &Section) -> bool {
    section.flags & u64::from(SHF_EXECINSTR) != 0 && section.file_size() > 0
}

pub(super) fn write(
    listing: &Listing,
    file_name: &str,
    out: &mut (dyn Write + Send),
) -> Result<(), Error> {
    let (object, processor) = model::decodable(listing.object)?;
    let mut decoder = Decoder::new(processor).with_undefined(true);
    if let Some(wave_size) = listing.syntax.wave_size {
        decoder = decoder.with_wave_size(wave_size);
    }
    if listing.syntax.true16 {
        decoder = decoder.with_true16(true);
    }
    let mut sections: Vec<_> = object.sections().iter().collect();
    sections.sort_by_key(|section| (section.stated_address, section.size));
    let is_relocatable = object.elf().is_relocatable();
    let lister = Lister { decoder, is_relocatable, names: names(object)?, sections };
    let chunks = lister.chunks(listing)?;

    write!(out, "\n{}:\tfile format elf64-amdgpu\n", escape(file_name))?;
    let pieces = ordered::pieces(&chunks, |chunk| chunk.offsets.len());
    Ok(ordered::write(&pieces, out, |piece, sink| {
        piece.iter().for_each(|chunk| lister.list(chunk, sink));
    })?)
}

fn names(object: &dyn CodeObject) -> Result<Vec<Vec<Name<'_>>>, Error> {
    let sections = object.sections();
    let mut names: Vec<_> = (0..=sections.len()).map(|_| Vec::new()).collect();
    for symbol in object.symbols()? {
        let kind = symbol.kind();
        if symbol.name.is_empty() || matches!(kind, SymbolKind::Section | SymbolKind::File) {
            continue;
        }
        let base = symbol.section.filter(|_| object.elf().is_relocatable());
        let address = symbol.value.wrapping_add(base.map_or(0, |s| sections[s].stated_address));
        let name = Name { address, text: symbol.name, kind };
        names[symbol.section.unwrap_or(sections.len())].push(name);
    }
    for section in sections.iter().filter(|section| is_listed(section)) {
        let (names, address) = (&mut names[section.index], section.stated_address);
        if names.iter().map(|name| name.address).min() != Some(address) {
            names.push(Name {
                address,
                text: Cow::Borrowed(&section.name),
                kind: SymbolKind::Section,
            });
        }
    }
    for names in &mut names {
        names.sort_by(|a, b| (a.address, &a.text).cmp(&(b.address, &b.text)));
        for name in names {
            if let Cow::Owned(escaped) = escape(&name.text) {
                name.text = escaped.into();
            }
        }
    }
    Ok(names)
}

impl Lister<'_> {
    fn chunks<'s>(&'s self, listing: &Listing<'s>) -> Result<Vec<Chunk<'s>>, Error> {
        let mut chunks = Vec::new();
        for section in listing.object.sections().iter().filter(|section| is_listed(section)) {
            let data = listing.object.elf().section_data(section)?;
            let offset = |names: &[Name]| {
                let offset = names[0].address.checked_sub(section.stated_address)?;
                Some(offset.min(data.len() as u64) as usize)
            };
            let mut is_first_of_section = true;
            let mut groups =
                self.names[section.index].chunk_by(|a, b| a.address == b.address).peekable();
            while let Some(names) = groups.next() {
                let end = groups.peek().and_then(|next| offset(next)).unwrap_or(data.len());
                let Some(start) = offset(names).filter(|&start| start < end) else { continue };
                let address = section.address.wrapping_add(start as u64);
                let has_header = names.iter().any(|name| name.kind == SymbolKind::HsaKernel);
                let code = address.wrapping_add(V2_HEADER_BYTES as u64);
                if listing.selects(address) || has_header && listing.selects(code) {
                    chunks.push(Chunk {
                        section,
                        data,
                        offsets: start..end,
                        names,
                        is_first_of_section,
                    });
                    is_first_of_section = false;
                }
            }
        }
        Ok(chunks)
    }

    fn list(&self, chunk: &Chunk, sink: &mut Sink) {
        let text = &mut sink.text;
        if chunk.is_first_of_section {
            write!(text, "\nDisassembly of section {}:\n", escape(&chunk.section.name));
        }
        let is_code = |name: &&Name| !matches!(name.kind, SymbolKind::Object | SymbolKind::Common);
        let code_name = chunk.names.iter().rfind(is_code);
        let Some(shown) = code_name.or(chunk.names.last()) else { return };
        text.push("\n");
        text.push_hex(shown.address, 16);
        text.push(" <");
        text.push(&*shown.text);
        text.push(">:\n");

        let mut start = chunk.offsets.start;
        if let Some(kernel) = chunk.names.iter().find(|name| name.kind == SymbolKind::HsaKernel) {
            writeln!(text, "; error decoding {}: code object v2 is not supported", kernel.text);
            text.push("; decoding failed region as bytes\n");
            // llvm-objdump shows the section's first bytes here, whichever kernel it is at.
            for byte in chunk.data.iter().take(V2_HEADER_BYTES) {
                writeln!(text, "\t.byte\t {byte:#X}");
            }
            start += V2_HEADER_BYTES;
        }
        match code_name {
            Some(_) => self.list_code(chunk, start, sink),
            None => list_data(chunk, sink),
        }
    }

    fn list_code(&self, chunk: &Chunk, mut offset: usize, sink: &mut Sink) {
        let address_of = |offset: usize| chunk.section.stated_address.wrapping_add(offset as u64);
        // Most branches stay inside their chunk, where there is no other symbol to search for.
        let inside = address_of(chunk.offsets.start + 1)..address_of(chunk.offsets.end);
        let ends = [inside.start, inside.end.wrapping_sub(1)];
        let [first, last] = ends.map(|address| self.name_before(chunk.section, address));
        let own_name = first.filter(|&first| last.is_some_and(|last| std::ptr::eq(first, last)));

        let mut formatter = Formatter::new();
        while offset < chunk.offsets.end {
            sink.make_room();
            let text = &mut sink.text;
            // An instruction may run past the next symbol, but a run of zeros may not.
            let (rest, own) = (&chunk.data[offset..], &chunk.data[offset..chunk.offsets.end]);
            if own.starts_with(&[0; ZERO_RUN]) {
                text.push("\t\t...\n");
                offset += own.iter().take_while(|&&byte| byte == 0).count() / WORD * WORD;
                continue;
            }
            let address = address_of(offset);
            let Some(run) = list_run(&self.decoder, &mut formatter, address, rest, own.len(), text)
            else {
                let bytes = &rest[..rest.len().min(WORD)];
                list_slowly(&data_directive(bytes), address, bytes, text);
                formatter.reset();
                offset += bytes.len();
                continue;
            };
            offset += run.size;
            let Some(Branch { instruction, target, line_start }) = run.branch else { continue };
            let name = own_name.filter(|_| inside.contains(&target));
            if name.is_none()
                && let Some(label) = self.label_at(chunk.section, target)
            {
                let start = offset - instruction.size();
                let whole = formatter.format(&instruction);
                let line = format!("{}{label}", &whole[..last_operand_start(whole.as_bytes())]);
                text.truncate(line_start);
                list_slowly(&line, address_of(start), &chunk.data[start..offset], text);
            } else if instruction.annotated_target(0).is_some()
                && let Some(name) = name.or_else(|| self.name_before(chunk.section, target))
            {
                text.truncate(text.len() - 1);
                text.push(" <");
                text.push(&*name.text);
                if target != name.address {
                    text.push("+0x");
                    text.push_hex(target - name.address, 1);
                }
                text.push(">\n");
            }
        }
    }

    /// The symbol that takes the place of a branch's offset.
    fn label_at(&self, section: &Section, address: u64) -> Option<&str> {
        let names = &self.names[section.index];
        let first = names.partition_point(|name| name.address < address);
        let mut here = names[first..].iter().take_while(|name| name.address == address);
        here.find(|name| name.kind == SymbolKind::NoType).map(|name| &*name.text)
    }

    /// The symbol from which a branch's target is counted.
    fn name_before(&self, section: &Section, target: u64) -> Option<&Name<'_>> {
        let preceding = |index: usize| {
            let names = &self.names[index];
            let name = names[..names.partition_point(|name| name.address <= target)].last();
            // A section's own name stands in for a symbol only once that section has been reached.
            name.filter(|name| name.kind != SymbolKind::Section || index <= section.index)
        };
        let in_section = if self.is_relocatable {
            preceding(section.index)
        } else {
            let before =
                &self.sections[..self.sections.partition_point(|s| s.stated_address <= target)];
            let nearest = before.chunk_by(|a, b| a.stated_address == b.stated_address).next_back();
            nearest.and_then(|sections| sections.iter().rev().find_map(|s| preceding(s.index)))
        };
        in_section.or_else(|| preceding(self.names.len() - 1))
    }
}

fn list_data(chunk: &Chunk, sink: &mut Sink) {
    const ROW: usize = 8;
    let rows = chunk.data[chunk.offsets.clone()].chunks(ROW);
    for (row, offset) in rows.zip(chunk.offsets.clone().step_by(ROW)) {
        sink.make_room();
        let text = &mut sink.text;
        write!(text, "{:8x}:", chunk.section.stated_address.wrapping_add(offset as u64));
        row.iter().for_each(|byte| write!(text, " {byte:02x}"));
        write!(text, "{:1$}", "", 3 * (ROW - row.len()) + 9);
        for &byte in row {
            text.push([if matches!(byte, b' '..=b'~') { byte } else { b'.' }]);
        }
        text.push("\n");
    }
}
