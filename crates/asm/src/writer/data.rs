//! Writing data, padding and kernel descriptors.

use super::Writer;
use crate::descriptor::Block;
use crate::links::{Link, Usage};
use crate::pieces::{KERNEL_ALIGNMENT, Kind, Piece};
use crate::relocation::{ABS64, RELATIVE64};
use crate::text::{self, WORD, put};

const POINTER_SIZE: u64 = 8;

impl Writer<'_, '_> {
    pub(super) fn data(&mut self, piece: &Piece) {
        if piece.kind == Kind::Variable {
            self.align(piece, u32::MAX);
        }
        let bytes = self.object.bytes(piece);
        let (mut here, end) = (piece.addresses.start, piece.addresses.end);
        while here < end {
            self.marks_before(here, here + 1);
            if let [link @ Link { usage: Usage::Relocation(ABS64 | RELATIVE64), .. }, rest @ ..] =
                self.links
                && link.address == here
                && POINTER_SIZE <= end - here
            {
                self.links = rest;
                self.marks_before(here, here + POINTER_SIZE);
                self.links_before(here, here + POINTER_SIZE);
                put!(self.out, "\t.quad {}\n", self.expression(link, ""));
                here += POINTER_SIZE;
                continue;
            }
            self.links_before(here, here + 1);
            let stop = self.next_stop().min(end);
            let offset = |address: u64| (address - piece.addresses.start) as usize;
            match bytes.get(offset(here)..offset(stop)) {
                Some(run) => text::data(run, self.out),
                None => put!(self.out, "\t.zero {}\n", stop - here),
            }
            here = stop;
        }
    }

    pub(super) fn zeros(&mut self, piece: &Piece) {
        self.marks_before(piece.addresses.start, piece.addresses.end);
        put!(self.out, "\t.zero {}\n", piece.size());
    }

    /// Padding that only aligns the next function becomes a directive that does so after edits too.
    pub(super) fn padding(&mut self, piece: &Piece) {
        let (words, rest) = self.object.bytes(piece).as_chunks::<WORD>();
        let end = piece.addresses.end;
        if !rest.is_empty() || self.next_stop() < end {
            return self.data(piece);
        }
        let next = self.object.program.routine_at(end);
        let next = next.filter(|_| end < self.object.section(self.section).addresses().end);
        let needed = match next {
            Some(routine) if routine.is_kernel() => KERNEL_ALIGNMENT,
            _ => piece.size().ilog2() + 1,
        };
        let only_aligns =
            next.is_some() && piece.size() >> needed == 0 && self.alignment(end) >= needed;
        for run in words.chunk_by(|a, b| a == b) {
            let word = u32::from_le_bytes(run[0]);
            match only_aligns && run.len() == words.len() {
                true => put!(self.out, "\t.p2alignl {needed}, {word:#010x}\n"),
                false => put!(self.out, "\t.fill {}, {WORD}, {word:#010x}\n", run.len()),
            }
        }
    }

    pub(super) fn descriptor(&mut self, piece: &Piece, block: &Block) {
        let (start, end) = (piece.addresses.start, piece.addresses.end);
        self.out.push(b'\n');
        self.align(piece, piece.size().ilog2());
        self.marks_before(start, end);
        match (block.kernel, self.links_before(start, end)) {
            (Some(kernel), _) => {
                block.write(&self.object.symbols.placed[kernel].spelling, self.out)
            }
            (None, entry) => {
                let entry = entry.map(|entry| self.expression(entry, "")).unwrap_or_default();
                block.write_exact(&entry, self.out);
            }
        }
    }
}
