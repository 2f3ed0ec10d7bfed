//! The listing for people of AMD's code.

use std::io::Write;

use gpuobj_demangle::demangle;
use gpuobj_isa::{Formatter, Instruction};
use gpuobj_object::Symbol;

use super::buffer::Buffer;
use super::ordered::{self, Sink};
use super::page::{DIM, INDENT, LABEL, Page};
use crate::Error;
use crate::cfg::{self, Block, Label, Unit};
use crate::code::{Code, Reference, Role, data_directive, last_operand_start};
use crate::program::Program;
use crate::routine::{Kind, Routine};

pub(super) fn write(page: &Page, out: &mut (dyn Write + Send)) -> Result<(), Error> {
    let program = &Program::new(page.listing.object)?;
    let is_listed = |r: &&Routine| r.kind != Kind::Padding && page.listing.selects(r.address);
    let routines: Vec<_> = program.routines.iter().filter(is_listed).collect();
    let pieces = ordered::pieces(&routines, |routine| routine.bytes.len());
    Ok(ordered::write(&pieces, out, |piece, sink| {
        for &routine in *piece {
            let code = Code::scan(program, routine, page.listing.syntax);
            Function { page, program, routine, blocks: cfg::blocks::find(&code), code }.list(sink);
        }
    })?)
}

struct Function<'a> {
    page: &'a Page<'a>,
    program: &'a Program<'a>,
    routine: &'a Routine<'a>,
    code: Code<'a>,
    blocks: Vec<Block>,
}

impl Function<'_> {
    fn list(&self, sink: &mut Sink) {
        let Self { page, program, routine, code, .. } = self;
        let true16 = if code.adds_true16 { ", true16" } else { "" };
        page.heading(&mut sink.text, routine, &format!(", wave{}{true16}", code.wave_size.lanes()));
        if routine.address < code.start {
            self.list_v2_header(&mut sink.text);
        }

        let is_other = |symbol: &&Symbol| symbol.name != routine.name;
        let mut symbols = program.symbols_in(code.addresses()).iter().filter(is_other).peekable();
        let mut targets = self.labelled().into_iter().peekable();
        let mut references = code.references.iter().peekable();
        let mut source = page.source_lines(routine);
        let mut formatter = Formatter::new();
        for item in code.items() {
            sink.make_room();
            let out = &mut sink.text;
            while let Some(symbol) = symbols.next_if(|symbol| symbol.address <= item.address) {
                page.line(out, LABEL, &format!("{}:", demangle(&symbol.name)));
            }
            if targets.next_if_eq(&item.address).is_some() {
                self.list_label(item.address, out);
            }
            source.before(item.address, out);
            page.address(out, item.address);
            match &item.instruction {
                Some(instruction) => {
                    let reference = references.next_if(|r| r.address == item.address);
                    self.list_instruction(&mut formatter, instruction, reference, out);
                }
                None => {
                    formatter.reset();
                    page.paint(out, Unit::Invalid.ansi(), |out| {
                        out.push(data_directive(item.bytes))
                    });
                }
            }
            out.push("\n");
        }
    }

    /// The blocks that are branched to, and the loop heads, which may be only fallen into.
    fn labelled(&self) -> Vec<u64> {
        let heads = self.blocks.iter().enumerate().filter(|(n, block)| block.loop_head == Some(*n));
        let mut addresses = self.code.local_targets();
        addresses.extend(heads.map(|(_, block)| block.addresses.start));
        addresses.sort_unstable();
        addresses.dedup();
        addresses
    }

    fn list_v2_header(&self, out: &mut Buffer) {
        let Ok(header) = self.program.object.kernel_code_at(self.routine.address) else { return };
        self.page.line(out, DIM, "  .amd_kernel_code_t");
        for field in header.fields() {
            writeln!(out, "    {} = {}", field.name, field.value);
        }
        self.page.line(out, DIM, "  .end_amd_kernel_code_t");
    }

    fn list_label(&self, address: u64, out: &mut Buffer) {
        let index = cfg::position(&self.blocks, address);
        self.page.paint(out, LABEL, |out| write!(out, "{}:", Label(index)));
        let block = &self.blocks[index];
        if block.loop_head == Some(index) {
            self.page
                .paint(out, LABEL, |out| write!(out, "  ; loop head, depth {}", block.loop_depth));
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

        let Some(&Reference { role, target, .. }) = reference else { return };
        let label = self.code.local(target).map(|at| Label(cfg::position(&self.blocks, at)));
        let name =
            || label.map_or_else(|| self.program.describe(target), |label| label.to_string());
        match role {
            Role::Branch => page.fitted(out, LABEL, INDENT + text.len(), &name()),
            Role::Pointer => page.fitted(out, DIM, INDENT + text.len(), &format!("  ; {}", name())),
            Role::PointerHigh => {}
        }
    }
}
