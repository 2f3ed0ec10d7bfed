//! The listing for people of AMD's code.

use std::cmp::Reverse;
use std::io::Write;

use gpuobj_demangle::demangle;
use gpuobj_isa::{Formatter, Instruction};
use gpuobj_object::Symbol;

use super::buffer::Buffer;
use super::gauge::Gauge;
use super::ordered::{self, Sink};
use super::page::{DIM, INDENT, LABEL, Page};
use super::plain_lines::list_plain;
use crate::Error;
use crate::cfg::Unit;
use crate::liveness::Solver;
use crate::model::{
    BasicBlock, Function, InstId, Program, Reference, Role, data_directive, last_operand_start,
};
use crate::waits::{Outstanding, Waits};

pub(super) fn write(
    page: &Page,
    program: &Program,
    out: &mut (dyn Write + Send),
) -> Result<(), Error> {
    let routines = page.listing.routines(program);
    let pieces = ordered::pieces(&routines, |routine| routine.bytes.len());
    let solver = page.listing.is_live.then(|| Solver::new(program));
    Ok(ordered::write(&pieces, out, |piece, sink| {
        for routine in *piece {
            let function = program.function(routine.id);
            let gauge = solver.as_ref().map(|solver| Gauge::new(solver.solve(&function)));
            Lister { page, function, gauge }.list(sink);
        }
    })?)
}

struct Lister<'a> {
    page: &'a Page<'a>,
    function: Function<'a>,
    gauge: Option<Gauge>,
}

impl Lister<'_> {
    fn list(&self, sink: &mut Sink) {
        let Self { page, function, gauge } = self;
        let routine = function.routine();
        let true16 = if function.adds_true16() { ", true16" } else { "" };
        let lanes = function.wave_size().lanes();
        page.heading(&mut sink.text, routine, &format!(", wave{lanes}{true16}"));
        if let Some(gauge) = gauge {
            gauge.write_summary(page, function, &mut sink.text);
        }
        let waits = gauge.as_ref().map(|_| Waits::new(function));
        if let Some(caveat) = waits.as_ref().and_then(Waits::caveat) {
            page.line(&mut sink.text, DIM, &format!("; {caveat}"));
        }
        if routine.address < routine.code.start {
            self.list_v2_header(&mut sink.text);
        }

        let symbols = function.program().symbols_in(routine.code.clone());
        let is_other = |symbol: &&Symbol| symbol.name != routine.name;
        let mut symbols = symbols.iter().filter(is_other).peekable();
        let mut references = function.references().iter().peekable();
        let mut waits = waits.iter().flat_map(Waits::awaited).peekable();
        let mut source = page.source_lines(routine);
        let mut formatter = Formatter::new();
        let is_plain = gauge.is_none() && !page.listing.color && page.listing.source.is_none();
        for block in function.blocks() {
            let mut rest = block.insts.indexes();
            while !rest.is_empty() {
                let id = InstId::new(rest.start);
                sink.make_room();
                let out = &mut sink.text;
                let address = function.address(id);
                while let Some(symbol) = symbols.next_if(|symbol| symbol.address <= address) {
                    page.line(out, LABEL, &format!("{}:", demangle(&symbol.name)));
                }
                if id == block.insts.start {
                    self.list_label(block, out);
                }
                if is_plain {
                    let symbol = symbols.peek().map_or(u64::MAX, |symbol| symbol.address);
                    let reference =
                        references.peek().map_or(u64::MAX, |r| function.address(r.inst));
                    let end = block.addresses.end.min(symbol).min(reference);
                    let listed = list_plain(function, &mut formatter, address..end, out);
                    rest.start += listed;
                    if listed > 0 {
                        continue;
                    }
                }
                rest.start += 1;
                let inst = function.inst(id);
                source.before(inst.address, out);
                page.address(out, inst.address);
                if let Some(gauge) = gauge {
                    gauge.write(page, inst.id, out);
                }
                match &inst.instruction {
                    Some(instruction) => {
                        let reference = references.next_if(|reference| reference.inst == inst.id);
                        self.list_instruction(&mut formatter, instruction, reference, out);
                    }
                    None => {
                        formatter.reset();
                        let directive = data_directive(inst.bytes);
                        page.paint(out, Unit::Invalid.ansi(), |out| out.push(directive));
                    }
                }
                if let Some((_, awaited)) = waits.next_if(|(wait, _)| *wait == inst.id) {
                    self.list_awaited(&awaited, out);
                }
                out.push("\n");
            }
        }
    }

    /// Names the access that is likely to take longest: vector memory before the rest, and of
    /// those the one that began last.
    fn list_awaited(&self, awaited: &[Outstanding], out: &mut Buffer) {
        let Some(latest) =
            awaited.iter().min_by_key(|it| (it.counter as u8, it.later, Reverse(it.inst)))
        else {
            return;
        };
        let inst = self.function.inst(latest.inst);
        let mnemonic = inst.instruction.map_or("", |instruction| instruction.mnemonic());
        self.page.paint(out, DIM, |out| {
            write!(out, "  ; for {mnemonic} at {:x}", inst.address);
            if awaited.len() > 1 {
                write!(out, " and {} more", awaited.len() - 1);
            }
        });
    }

    fn list_v2_header(&self, out: &mut Buffer) {
        let function = &self.function;
        let Some(header) = function.program().descriptor(function.routine().id) else { return };
        self.page.line(out, DIM, "  .amd_kernel_code_t");
        for field in header.fields() {
            writeln!(out, "    {} = {}", field.name, field.value);
        }
        self.page.line(out, DIM, "  .end_amd_kernel_code_t");
    }

    fn list_label(&self, block: &BasicBlock, out: &mut Buffer) {
        if !self.function.is_labelled(block) {
            return;
        }
        self.page.paint(out, LABEL, |out| {
            out.push_label(block.id);
            out.push(":");
        });
        if let Some(headed) = self.function.loop_headed_by(block.id) {
            self.page.paint(out, LABEL, |out| write!(out, "  ; loop head, depth {}", headed.depth));
        }
        out.push("\n");
    }

    #[inline]
    fn list_instruction(
        &self,
        formatter: &mut Formatter,
        instruction: &Instruction,
        reference: Option<&Reference>,
        out: &mut Buffer,
    ) {
        let page = self.page;
        let label = reference.filter(|it| it.role == Role::Branch).and_then(|it| it.block);
        if !page.listing.color && (reference.is_none() || label.is_some()) {
            let room = out.room();
            let length = formatter.write(instruction, room);
            let Some(label) = label else { return out.advance(length) };
            let length = last_operand_start(&room[..length]);
            out.advance(length);
            return out.push_label(label);
        }
        let mut text = formatter.format(instruction);
        if reference.is_some_and(|reference| reference.role == Role::Branch) {
            text = &text[..last_operand_start(text.as_bytes())];
        }
        let (mnemonic, operands) = text.split_at(text.find(' ').unwrap_or(text.len()));
        page.paint(out, Unit::of(Some(instruction)).ansi(), |out| out.push(mnemonic));
        out.push(operands);

        let Some(reference) = reference else { return };
        let used = INDENT + self.gauge.as_ref().map_or(0, Gauge::width) + text.len();
        let name = || self.function.target_name(reference);
        match reference.role {
            Role::Branch => page.fitted(out, LABEL, used, &name()),
            Role::Pointer => page.fitted(out, DIM, used, &format!("  ; {}", name())),
            Role::PointerHigh => {}
        }
    }
}
