//! Which parts the source has, and where its labels go.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use gpuobj_analysis::parallel;
use gpuobj_object::layout::DESCRIPTOR_SUFFIX;

use crate::Error;
use crate::descriptor::Block;
use crate::indexed::Object;
use crate::links::{Links, Usage};
use crate::pieces::{self, Kind, Piece, Place};
use crate::target::{Anchor, Target};

/// What is kept or left out as a whole: one piece, or the adjacent pieces of one routine.
pub(crate) struct Part<'a> {
    /// Positions in [`Object::pieces`].
    pub pieces: Range<usize>,
    pub links: Links<'a>,
    pub fate: Fate,
    /// For a descriptor that is kept.
    pub block: Option<Block>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Kept,
    Dropped,
    /// Zeros take its place, so that the data around it stays as far apart.
    Blanked,
}

/// What the source says at a place, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mark {
    /// The end of the symbol at this position.
    End(usize),
    /// It precedes the symbols, so that what is added after a symbol's line is after both.
    Label,
    Symbol(usize),
    /// The label of an `s_getpc_b64`, which shares its line so that nothing comes between them.
    Pc,
}

pub(crate) struct Plan<'a> {
    pub object: &'a Object<'a>,
    /// By place.
    pub parts: Vec<Part<'a>>,
    /// Whether every part is kept.
    is_whole: bool,
    pub marks: Vec<(Place, Mark)>,
    /// The symbols that an `.amdhsa_kernel` block defines or gives a visibility to.
    pub left_to_blocks: HashSet<usize>,
}

impl<'a> Plan<'a> {
    /// With `roots`, it has only the code at those addresses and what that reaches.
    pub fn new(object: &'a Object<'a>, roots: Option<&[u64]>) -> Result<Self, Error> {
        let is_same_routine =
            |a: &Piece, b: &Piece| a.kind == b.kind && matches!(a.kind, Kind::Code(_));
        let mut next = 0;
        let groups = object.pieces.chunk_by(is_same_routine).map(|group| {
            next += group.len();
            next - group.len()..next
        });
        let fate = if roots.is_some() { Fate::Dropped } else { Fate::Kept };
        let scan = |pieces: Range<usize>| {
            let links = Links::find(object, &object.pieces[pieces.clone()])?;
            Ok(Part { pieces, links, fate, block: None })
        };
        let groups: Vec<_> = groups.collect();
        let batches = batches(&groups, |pieces| size(&object.pieces[pieces.clone()]));
        let mut parts = Vec::with_capacity(groups.len());
        let scan_batch = |batch: &[Range<usize>]| -> Result<Vec<_>, Error> {
            batch.iter().cloned().map(scan).collect()
        };
        parallel::for_each(batches, scan_batch, |scanned| scanned.map(|some| parts.extend(some)))?;

        let mut plan = Self {
            object,
            parts,
            is_whole: roots.is_none(),
            marks: Vec::new(),
            left_to_blocks: HashSet::new(),
        };
        if let Some(roots) = roots {
            plan.keep_reached(roots);
        }
        plan.add_blocks()?;
        plan.add_marks();
        Ok(plan)
    }

    pub fn first_piece(&self, part: &Part) -> &'a Piece {
        &self.object.pieces[part.pieces.start]
    }

    pub fn kept(&self) -> impl Iterator<Item = &Part<'a>> {
        self.parts.iter().filter(|part| part.fate == Fate::Kept)
    }

    pub fn is_kept(&self, place: Place) -> bool {
        self.is_whole || self.parts[self.part_holding(place)].fate == Fate::Kept
    }

    fn part_holding(&self, place: Place) -> usize {
        let piece = pieces::holding(&self.object.pieces, place);
        self.parts.partition_point(|part| part.pieces.end <= piece)
    }

    fn part_of(&self, target: Target) -> Option<usize> {
        Some(self.part_holding(self.object.place_of(target)?))
    }

    fn kind(&self, part: usize) -> Kind {
        self.first_piece(&self.parts[part]).kind
    }

    fn parts_of_section(&self, section: usize) -> Range<usize> {
        let before = |end| self.parts.partition_point(|part| self.first_piece(part).section < end);
        before(section)..before(section + 1)
    }

    fn keep_reached(&mut self, roots: &[u64]) {
        let mut descriptors: HashMap<usize, Vec<usize>> = HashMap::new();
        for (index, part) in self.parts.iter().enumerate() {
            let entry = part.links.all.iter().find(|link| link.usage == Usage::Entry);
            if let Some(code) = entry.and_then(|link| self.part_of(link.target)) {
                descriptors.entry(code).or_default().push(index);
            }
        }
        let roots: HashSet<u64> = roots.iter().copied().collect();
        let is_root = |&index: &usize| {
            let pieces = &self.object.pieces[self.parts[index].pieces.clone()];
            matches!(self.kind(index), Kind::Code(_))
                && pieces.iter().any(|piece| roots.contains(&piece.addresses.start))
        };
        let mut due: Vec<usize> = (0..self.parts.len()).filter(is_root).collect();
        let mut whole_sections = HashSet::new();
        while let Some(index) = due.pop() {
            if std::mem::replace(&mut self.parts[index].fate, Fate::Kept) == Fate::Kept {
                continue;
            }
            due.extend(descriptors.remove(&index).unwrap_or_default());
            due.extend(self.followers(index));
            for link in &self.parts[index].links.all {
                let Some(reached) = self.part_of(link.target) else { continue };
                let is_plain = match self.kind(reached) {
                    Kind::Variable | Kind::Descriptor(_) => link.target.offset == 0,
                    Kind::Unnamed | Kind::End => false,
                    Kind::Code(_) | Kind::Padding => true,
                };
                // A pointer that is not to the start of a variable may be meant for any near it.
                let section = self.first_piece(&self.parts[reached]).section;
                if !is_plain && whole_sections.insert(section) {
                    let is_data =
                        |&part: &usize| matches!(self.kind(part), Kind::Variable | Kind::Unnamed);
                    due.extend(self.parts_of_section(section).filter(is_data));
                }
                if is_plain || !matches!(self.kind(reached), Kind::Descriptor(_)) {
                    due.push(reached);
                }
            }
        }
        for index in whole_sections
            .into_iter()
            .flat_map(|section| self.parts_of_section(section))
            .collect::<Vec<_>>()
        {
            if matches!(self.kind(index), Kind::Descriptor(_))
                && self.parts[index].fate == Fate::Dropped
            {
                self.parts[index].fate = Fate::Blanked;
            }
        }
    }

    /// What has to stay with a part although nothing points at it: the rest of its routine, the
    /// code that it runs into, and its section's end, whose padding the hardware prefetches.
    fn followers(&self, index: usize) -> Vec<usize> {
        let section = self.parts_of_section(self.first_piece(&self.parts[index]).section);
        let ending = section
            .clone()
            .rev()
            .take_while(|&part| matches!(self.kind(part), Kind::End | Kind::Padding));
        let mut followers: Vec<usize> = ending.collect();
        let Kind::Code(routine) = self.kind(index) else { return followers };
        let routines = self.object.program.routines();
        let start_of = |part: usize| self.first_piece(&self.parts[part]).addresses.start;
        let is_inside = |&part: &usize| routines[routine].code.contains(&start_of(part));
        for part in (index + 1..section.end).take_while(is_inside) {
            followers.push(part);
            if matches!(self.kind(part), Kind::Code(_)) {
                break;
            }
        }

        let next = (index + 1..section.end).find(|&part| self.kind(part) != Kind::Padding);
        if let Some(next) = next.filter(|_| self.parts[index].links.falls_through)
            && matches!(self.kind(next), Kind::Code(next) if !routines[next].is_kernel())
        {
            followers.extend(index + 1..=next);
        }
        followers
    }

    fn add_blocks(&mut self) -> Result<(), Error> {
        let symbols = &self.object.symbols;
        for part in self.parts.iter_mut().filter(|part| part.fate == Fate::Kept) {
            let piece = &self.object.pieces[part.pieces.start];
            let Kind::Descriptor(symbol) = piece.kind else { continue };
            let name = symbols.placed[symbol].symbol.name.strip_suffix(DESCRIPTOR_SUFFIX);
            let kernel = name.and_then(|name| symbols.find(name));
            let block = Block::new(self.object, piece, symbol, kernel, &part.links.all)?;
            if let Some(kernel) = block.kernel {
                self.left_to_blocks.insert(symbol);
                let is_protected_by_block =
                    symbols.placed[symbol].visibility() != symbols.placed[kernel].visibility();
                self.left_to_blocks.extend(is_protected_by_block.then_some(kernel));
                part.links.all.retain(|link| link.usage != Usage::Entry);
            }
            part.block = Some(block);
        }
        Ok(())
    }

    fn add_marks(&mut self) {
        let mut marks = Vec::new();
        for part in self.kept() {
            let section = self.first_piece(part).section;
            for link in &part.links.all {
                marks.extend(link.usage.pc().map(|address| (Place { section, address }, Mark::Pc)));
                match link.target.anchor {
                    Anchor::Label(place) => marks.push((place, Mark::Label)),
                    // A macro's argument loses its quotes, and a blanked descriptor its symbol.
                    Anchor::Symbol(_) if self.needs_label(link.usage, link.target) => {
                        marks.extend(self.object.place_of(link.target).map(|at| (at, Mark::Label)));
                    }
                    _ => {}
                }
            }
        }
        for (index, named) in self.object.symbols.placed.iter().enumerate() {
            let start = named.place();
            if !self.is_kept(start) {
                continue;
            }
            marks.push((start, Mark::Symbol(index)));
            if named.symbol.size > 0 {
                marks.extend(self.end_of(index).map(|end| (end, Mark::End(index))));
            }
        }
        marks.sort_unstable();
        marks.dedup();
        self.marks = marks;
    }

    /// Whether the source names a symbol's place by a label of its own.
    pub fn needs_label(&self, usage: Usage, target: Target) -> bool {
        usage == Usage::Entry || self.object.place_of(target).is_some_and(|at| !self.is_kept(at))
    }

    /// Where a symbol ends, if the source has that place, so that its size can follow edits.
    pub fn end_of(&self, symbol: usize) -> Option<Place> {
        let named = &self.object.symbols.placed[symbol];
        let start = named.place();
        let address = start.address.checked_add(named.symbol.size)?;
        let is_inside = address <= self.object.section(start.section).addresses().end;
        let last_byte = Place { address: address.checked_sub(1)?, ..start };
        (is_inside && self.is_kept(last_byte)).then_some(Place { address, ..start })
    }
}

pub(crate) fn size(pieces: &[Piece]) -> u64 {
    pieces.iter().map(Piece::size).sum()
}

/// Cuts items into runs that are large enough to be worth a thread's while.
pub(crate) fn batches<T>(mut items: &[T], size: impl Fn(&T) -> u64) -> Vec<&[T]> {
    const BYTES: u64 = 1 << 15;
    let mut batches = Vec::new();
    while !items.is_empty() {
        let mut total: u64 = 0;
        let is_full = |item| {
            total = total.saturating_add(size(item));
            total >= BYTES
        };
        let count = items.iter().position(is_full).map_or(items.len(), |last| last + 1);
        batches.extend(items.split_off(..count));
    }
    batches
}
