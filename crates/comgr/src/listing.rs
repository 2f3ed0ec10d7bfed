//! A whole code object, in the format of the old llvm-objdump that comgr has a copy of.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::ops::Range;

use gpuobj_isa::{Decoded, Decoder, Formatter, Instruction};
use gpuobj_object::{Elf, Section, SymbolKind};
use object::elf::SHF_EXECINSTR;

use crate::symbol_table::name_of;
use crate::{Error, Result};

const WORD: usize = 4;
/// The size of V2's `amd_kernel_code_t`, and the most padding that is cut from before one.
const KERNEL_CODE_SIZE: usize = 256;
/// An instruction's text is padded to this, after its tab.
const TEXT_WIDTH: usize = 59;
const DATA_PER_LINE: usize = 8;

struct Label<'a> {
    address: u64,
    name: &'a str,
    kind: SymbolKind,
}

struct Listing<'a> {
    elf: &'a Elf,
    decoder: Decoder,
    /// For each section, by address and then by name.
    labels: Vec<Vec<Label<'a>>>,
    /// The indexes of the loaded sections, by address.
    sections: BTreeMap<u64, usize>,
    /// The first untyped label at each address of each section, which a branch to it shows by name.
    branch_labels: BTreeMap<(usize, u64), &'a str>,
}

pub(crate) fn write(elf: &Elf, decoder: Decoder) -> Result<String> {
    let symbols = elf.symbols().map_err(Error::failed)?;
    let mut labels: Vec<Vec<Label>> = elf.sections().iter().map(|_| Vec::new()).collect();
    for symbol in &symbols {
        let name = name_of(elf, symbol);
        if let Some(section) = symbol.section.filter(|_| !name.is_empty()) {
            labels[section].push(Label { address: symbol.value, name, kind: symbol.kind() });
        }
    }
    let mut branch_labels = BTreeMap::new();
    for (section, labels) in elf.sections().iter().zip(&mut labels) {
        labels.sort_by_key(|label| (label.address, label.name));
        for label in labels.iter().filter(|label| label.kind == SymbolKind::NoType) {
            branch_labels.entry((section.index, label.address)).or_insert(label.name);
        }
        if is_code(section) {
            let address = section.stated_address;
            let name = &section.name;
            labels.insert(0, Label { address, name, kind: SymbolKind::Func });
        }
    }
    let loaded = elf.sections().iter().filter(|section| section.is_loaded());
    let sections = loaded.map(|section| (section.stated_address, section.index)).collect();

    let listing = Listing { elf, decoder, labels, sections, branch_labels };
    let mut out = String::from("\n:\tfile format elf64-amdgpu\n\n");
    for section in elf.sections().iter().filter(|section| is_code(section)) {
        let bytes = elf.section_data(section).map_err(Error::failed)?;
        listing.section(&mut out, section, bytes).map_err(Error::failed)?;
    }
    Ok(out)
}

fn is_code(section: &Section) -> bool {
    section.flags & u64::from(SHF_EXECINSTR) != 0 && section.file_size() > 0
}

impl Listing<'_> {
    fn section(&self, out: &mut String, section: &Section, bytes: &[u8]) -> fmt::Result {
        write!(out, "Disassembly of section {}:", section.name)?;
        let labels = &self.labels[section.index];
        let offset = |label: &Label| {
            label.address.saturating_sub(section.stated_address).min(bytes.len() as u64) as usize
        };
        for (position, label) in labels.iter().enumerate() {
            let next = labels.get(position + 1);
            let mut start = offset(label);
            let mut end = next.map_or(bytes.len(), offset);
            if start >= end {
                continue;
            }
            end -= (end - start) % WORD;
            if label.kind == SymbolKind::HsaKernel {
                start = end.min(start + KERNEL_CODE_SIZE);
            }
            if next.is_none_or(|next| next.kind == SymbolKind::HsaKernel) {
                let words = bytes[start..end].rchunks(WORD).take(KERNEL_CODE_SIZE / WORD);
                end -= WORD * words.take_while(|&word| word == [0; WORD]).count();
            }
            writeln!(out, "\n{}:", label.name)?;
            match label.kind {
                SymbolKind::Object => data(out, label.address, &bytes[start..end])?,
                _ => self.code(out, section, bytes, start..end)?,
            }
        }
        Ok(())
    }

    /// The last instruction may reach past `range`.
    fn code(
        &self,
        out: &mut String,
        section: &Section,
        bytes: &[u8],
        range: Range<usize>,
    ) -> fmt::Result {
        let mut formatter = Formatter::new();
        let start = section.stated_address.wrapping_add(range.start as u64);
        let is_in_range = |next: &Decoded| next.address.wrapping_sub(start) < range.len() as u64;
        for next in self.decoder.iter(&bytes[range.start..], start).take_while(is_in_range) {
            let Decoded { address, bytes, instruction: Ok(instruction), .. } = next else {
                out.push_str(" <unknown>\n");
                continue;
            };
            let text = formatter.format(&instruction);
            let label = self.branch_label(section, &instruction, address);
            match label.zip(text.rsplit_once(' ')) {
                Some((label, (head, _))) => {
                    write!(out, "\t{:TEXT_WIDTH$}", format!("{head} {label}"))?
                }
                None => write!(out, "\t{text:TEXT_WIDTH$}")?,
            }
            write!(out, "// {address:012X}: ")?;
            for &word in bytes.as_chunks().0 {
                write!(out, "{:08X} ", u32::from_le_bytes(word))?;
            }
            if let Some(target) = instruction.annotated_target(address).filter(|_| label.is_none())
            {
                self.annotate(out, section, target)?;
            }
            out.push('\n');
        }
        Ok(())
    }

    fn branch_label(
        &self,
        section: &Section,
        instruction: &Instruction,
        address: u64,
    ) -> Option<&str> {
        self.branch_labels.get(&(section.index, instruction.branch_target(address)?)).copied()
    }

    /// Writes a branch's target as an offset from the label before it.
    fn annotate(&self, out: &mut String, section: &Section, target: u64) -> fmt::Result {
        let holder = match self.sections.range(..=target).next_back() {
            _ if self.elf.is_relocatable() => section.index,
            Some((_, &index)) => index,
            None => return Ok(()),
        };
        let labels = &self.labels[holder];
        match labels[..labels.partition_point(|label| label.address <= target)].last() {
            Some(label) if label.address == target => write!(out, " <{}>", label.name),
            Some(label) => {
                write!(out, " <{}+0x{:X}>", label.name, target.wrapping_sub(label.address))
            }
            None => Ok(()),
        }
    }
}

/// A variable among the code, in hex and ASCII.
fn data(out: &mut String, address: u64, bytes: &[u8]) -> fmt::Result {
    for (start, line) in (0..).step_by(DATA_PER_LINE).zip(bytes.chunks(DATA_PER_LINE)) {
        write!(out, "{:8x}:\t", address.wrapping_add(start as u64))?;
        line.iter().try_for_each(|byte| write!(out, " {byte:02x}"))?;
        write!(out, "{:1$}", "", 3 * (DATA_PER_LINE - line.len()) + 9)?;
        // comgr drops the ASCII of a last line that is full.
        if start + DATA_PER_LINE != bytes.len() {
            out.extend(line.iter().map(|&b| if matches!(b, b' '..=b'~') { b.into() } else { '.' }));
        }
        out.push('\n');
    }
    Ok(())
}
