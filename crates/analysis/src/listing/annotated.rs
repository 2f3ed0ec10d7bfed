//! The listing for people of AMD's code.

use std::io::Write;

use gpuobj_demangle::demangle;
use gpuobj_isa::{Formatter, Instruction};
use gpuobj_object::Symbol;

use super::buffer::Buffer;
use super::ordered::{self, Sink};
use super::page::{DIM, INDENT, LABEL, Page};
use crate::Error;
use crate::cfg::Unit;
use crate::model::{
    BasicBlock, Function, Program, Reference, Role, Routine, RoutineKind, data_directive,
    last_operand_start,
};

pub(super) fn write(page: &Page, out: &mut (dyn Write + Send)) -> Result<(), Error> {
    let program = &Program::new(page.listing.object)?.with_syntax(page.listing.syntax);
    let is_listed =
        |r: &&Routine| r.kind != RoutineKind::Padding && page.listing.selects_routine(r);
    let routines: Vec<_> = program.routines().iter().filter(is_listed).collect();
    let pieces = ordered::pieces(&routines, |routine| routine.bytes.len());
    Ok(ordered::write(&pieces, out, |piece, sink| {
        for routine in *piece {
            Lister { page, function: program.function(routine.id) }.list(sink);
        }
    })?)
}

struct Lister<'a> {
    page: &'a Page<'a>,
    function: Function<'a>,
}

impl Lister<'_> {
    fn list(&self, sink: &mut Sink) {
        let Self { page, function } = self;
        let routine = function.routine();
        let true16 = if function.adds_true16() { ", true16" } else { "" };
        let lanes = function.wave_size().lanes();
        page.heading(&mut sink.text, routine, &format!(", wave{lanes}{true16}"));
        if routine.address < routine.code.start {
            self.list_v2_header(&mut sink.text);
        }

        let symbols = function.program().symbols_in(routine.code.clone());
        let is_other = |symbol: &&Symbol| symbol.name != routine.name;
        let mut symbols = symbols.iter().filter(is_other).peekable();
        let mut references = function.references().iter().peekable();
        let mut source = page.source_lines(routine);
        let mut formatter = Formatter::new();
        for block in function.blocks() {
            for inst in function.insts_in(block.insts) {
                sink.make_room();
                let out = &mut sink.text;
                while let Some(symbol) = symbols.next_if(|symbol| symbol.address <= inst.address) {
                    page.line(out, LABEL, &format!("{}:", demangle(&symbol.name)));
                }
                if inst.id == block.insts.start {
                    self.list_label(block, out);
                }
                source.before(inst.address, out);
                page.address(out, inst.address);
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
                out.push("\n");
            }
        }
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

    /// Labels the blocks that are branched to, and the loop heads, which may be only fallen into.
    fn list_label(&self, block: &BasicBlock, out: &mut Buffer) {
        let headed = self.function.loop_headed_by(block.id);
        if !block.is_target && headed.is_none() {
            return;
        }
        self.page.paint(out, LABEL, |out| write!(out, "{}:", block.id));
        if let Some(headed) = headed {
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
        if reference.is_none() && !page.listing.color {
            let length = formatter.write(instruction, out.room());
            return out.advance(length);
        }
        let mut text = formatter.format(instruction);
        if reference.is_some_and(|reference| reference.role == Role::Branch) {
            text = &text[..last_operand_start(text.as_bytes())];
        }
        let (mnemonic, operands) = text.split_at(text.find(' ').unwrap_or(text.len()));
        page.paint(out, Unit::of(Some(instruction)).ansi(), |out| out.push(mnemonic));
        out.push(operands);

        let Some(&Reference { role, target, block, .. }) = reference else { return };
        let name = || match block {
            Some(block) => block.to_string(),
            None => self.function.program().describe(target),
        };
        match role {
            Role::Branch => page.fitted(out, LABEL, INDENT + text.len(), &name()),
            Role::Pointer => page.fitted(out, DIM, INDENT + text.len(), &format!("  ; {}", name())),
            Role::PointerHigh => {}
        }
    }
}
