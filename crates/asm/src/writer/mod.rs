//! Writing the parts of a plan, with the labels and symbols among them.

mod code;
mod data;

use gpuobj_object::Section;
use object::elf::{
    SHF_EXECINSTR, SHF_MERGE, SHF_WRITE, SHT_FINI_ARRAY, SHT_INIT_ARRAY, SHT_NOBITS, STV_DEFAULT,
};

use crate::Assembler;
use crate::indexed::Object;
use crate::links::{Link, Usage};
use crate::pieces::{Kind, Piece, Place};
use crate::plan::{Fate, Mark, Part, Plan};
use crate::relocation;
use crate::symbols::{printable, quoted};
use crate::target::{Anchor, Target};
use crate::text::put;

pub(crate) struct Writer<'w, 'a> {
    plan: &'w Plan<'a>,
    object: &'a Object<'a>,
    assembler: &'w mut Assembler,
    out: &'w mut Vec<u8>,
    /// The section of the part that is being written, and what is still to come in that part.
    section: usize,
    marks: &'w [(Place, Mark)],
    links: &'w [Link<'a>],
}

impl<'w, 'a> Writer<'w, 'a> {
    pub fn new(plan: &'w Plan<'a>, assembler: &'w mut Assembler, out: &'w mut Vec<u8>) -> Self {
        Self { plan, object: plan.object, assembler, out, section: 0, marks: &[], links: &[] }
    }

    pub fn part(&mut self, part: &'w Part<'a>) {
        let pieces = &self.object.pieces[part.pieces.clone()];
        let (first, last) = (&pieces[0], &pieces[pieces.len() - 1]);
        self.section = first.section;
        self.links = if part.fate == Fate::Kept { &part.links.all } else { &[] };

        // A symbol's end belongs to the part before it.
        let marks = &self.plan.marks;
        let before = |place| marks.partition_point(|&mark| mark < (place, Mark::Label));
        let end = Place { address: last.addresses.end, ..first.start() };
        let end = match first.kind {
            Kind::End => marks.partition_point(|&(place, _)| place <= end),
            _ => before(end),
        };
        self.marks = &marks[before(first.start())..end];

        match (first.kind, &part.block, part.links.decoder) {
            (Kind::Code(routine), _, Some(decoder)) => self.routine(routine, pieces, decoder),
            (Kind::Descriptor(_), Some(block), _) => self.descriptor(first, block),
            (Kind::Padding, ..) => self.padding(first),
            (Kind::End, ..) => {}
            _ if part.fate == Fate::Blanked => self.zeros(first),
            _ => self.data(first),
        }
        self.marks_before(last.addresses.end, u64::MAX);
    }

    pub fn open_section(&mut self, section: &Section) {
        let has = |flag: u32| section.flags & u64::from(flag) != 0;
        let is_plain = |c: char| c.is_ascii_graphic() && !matches!(c, '"' | '\\');
        let name = section.name.replace(|c| !is_plain(c), "_");
        let (write, execute) =
            (if has(SHF_WRITE) { "w" } else { "" }, if has(SHF_EXECINSTR) { "x" } else { "" });
        let kind = match section.kind {
            SHT_NOBITS => "nobits",
            SHT_INIT_ARRAY => "init_array",
            SHT_FINI_ARRAY => "fini_array",
            _ => "progbits",
        };
        put!(self.out, "\n\t.section \"{name}\",\"a{write}{execute}\",@{kind}");
        // The assembler knows some names of mergeable sections, and would insist on their flags.
        let first_of_name = self.object.first_sections[&*section.name];
        if has(SHF_MERGE) || first_of_name != section.index {
            put!(self.out, ",unique,{}", section.index);
        }
        put!(self.out, "\n\t.p2align {}\n", section.alignment.max(1).ilog2());
    }

    /// The exponent of the greatest alignment that an address of this section is sure to have.
    fn alignment(&self, address: u64) -> u32 {
        let section = self.object.section(self.section);
        (address - section.address).trailing_zeros().min(section.alignment.max(1).ilog2())
    }

    fn align(&mut self, piece: &Piece, most: u32) {
        let alignment = self.alignment(piece.addresses.start).min(most);
        if alignment > 0 && piece.addresses.start != self.object.section(self.section).address {
            put!(self.out, "\t.p2align {alignment}\n");
        }
    }

    /// The address of the next mark or link.
    #[inline]
    fn next_stop(&self) -> u64 {
        let mark = self.marks.first().map_or(u64::MAX, |(place, _)| place.address);
        self.links.first().map_or(mark, |link| link.address.min(mark))
    }

    /// Writes the marks before `end`, given that the assembler is at `here`.
    fn marks_before(&mut self, here: u64, end: u64) {
        while let [(place, mark), rest @ ..] = self.marks
            && place.address < end
        {
            self.marks = rest;
            self.mark(*place, *mark, place.address - here);
        }
    }

    /// `ahead` is how far inside the next instruction or descriptor the mark is.
    fn mark(&mut self, place: Place, mark: Mark, ahead: u64) {
        let symbols = &self.object.symbols.placed;
        let is_left_to_block = |index| self.plan.left_to_blocks.contains(&index);
        let is_block =
            |index: usize| is_left_to_block(index) && !self.object.section(place.section).is_code();
        let name = match mark {
            Mark::End(index) | Mark::Symbol(index) if is_block(index) => return,
            Mark::End(index) => {
                let name = &symbols[index].spelling;
                return put!(self.out, "\t.size {name}, .{}-{name}\n", Offset(ahead as i64));
            }
            Mark::Pc if ahead == 0 => return put!(self.out, "{}:", self.pc_label(place.address)),
            Mark::Pc => self.pc_label(place.address),
            Mark::Label => self.label(place),
            Mark::Symbol(index) => {
                let named = &symbols[index];
                named.declare(
                    if is_left_to_block(index) { STV_DEFAULT } else { named.visibility() },
                    self.out,
                );
                if named.symbol.size > 0 && self.plan.end_of(index).is_none() {
                    put!(self.out, "\t.size {}, {}\n", named.spelling, named.symbol.size);
                }
                named.spelling.clone()
            }
        };
        match ahead {
            0 => put!(self.out, "{name}:\n"),
            _ => put!(self.out, "\t.set {name}, .+{ahead}\n"),
        }
    }

    fn label(&self, place: Place) -> String {
        let prefix = &self.object.symbols.label_prefix;
        match place.address == self.object.section(place.section).addresses().end {
            true => format!("{prefix}end{}", place.section),
            false => format!("{prefix}{:x}", place.address),
        }
    }

    fn pc_label(&self, address: u64) -> String {
        format!("{}pc_{address:x}", self.object.symbols.label_prefix)
    }

    /// A link's target as an expression, with `specifier` after its symbol.
    fn expression(&self, link: &Link, specifier: &str) -> String {
        let Target { anchor, offset } = link.target;
        let symbols = &self.object.symbols.placed;
        let mut name = match anchor {
            Anchor::Symbol(index) if self.plan.needs_label(link.usage, link.target) => {
                self.label(symbols[index].place())
            }
            Anchor::Symbol(index) => symbols[index].spelling.clone(),
            Anchor::Label(place) => self.label(place),
            Anchor::Unplaced(name) => quoted(printable(name).into_owned()),
        };
        if offset != 0 || !specifier.is_empty() {
            name = format!("{name}{specifier}{}", Offset(offset));
        }
        name
    }

    /// Takes the links before `end`. It writes those that are relocations, given that the assembler
    /// is at `here`, and returns the last of any others.
    fn links_before(&mut self, here: u64, end: u64) -> Option<&'w Link<'a>> {
        let mut other = None;
        while let [link, rest @ ..] = self.links
            && link.address < end
        {
            self.links = rest;
            let Usage::Relocation(kind) = link.usage else {
                other = Some(link);
                continue;
            };
            let (name, target) =
                (relocation::name(kind).unwrap_or_default(), self.expression(link, ""));
            let ahead = Offset(link.address.wrapping_sub(here) as i64);
            put!(self.out, "\t.reloc .{ahead}, R_AMDGPU_{name}, {target}\n");
        }
        other
    }
}

/// Displays as `+8`, as `-8`, or not at all.
struct Offset(i64);

impl std::fmt::Display for Offset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.0 == 0 { Ok(()) } else { write!(f, "{:+}", self.0) }
    }
}
