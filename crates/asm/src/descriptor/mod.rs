//! Kernel descriptors as `.amdhsa_kernel` blocks.
//!
//! The assembler can't set every bit: compilers before LLVM 21 left a count of SGPRs in a field
//! that gfx10 ignores and the assembler clears. Such a descriptor gets the same directives in a
//! block of macros, which write it as data.

mod directives;

use std::ops::Range;

use gpuobj_object::layout::{DESCRIPTOR_ENTRY_OFFSET, DESCRIPTOR_SUFFIX};
use gpuobj_target::{Generation, Processor};
use object::elf::{STV_DEFAULT, STV_PROTECTED};

use self::directives::Scale;
use crate::Error;
use crate::indexed::Object;
use crate::links::{Link, Usage};
use crate::pieces::{DESCRIPTOR_SIZE, Piece};
use crate::text::{self, WORD, put};

const WORDS: usize = DESCRIPTOR_SIZE as usize / WORD;
const ENTRY_WORDS: Range<usize> =
    DESCRIPTOR_ENTRY_OFFSET.start / WORD..DESCRIPTOR_ENTRY_OFFSET.end / WORD;

/// From gfx10 a wave has all of these, and `.amdhsa_next_free_sgpr` sets nothing.
const RDNA_SGPRS: u32 = 106;

struct Setting {
    /// The name after `.amdhsa_`.
    directive: &'static str,
    value: u32,
    /// Its bits from the descriptor's start.
    bits: Range<usize>,
    scale: Scale,
}

pub(crate) struct Block {
    /// The position of the kernel's symbol, if the assembler's own block gives this descriptor.
    pub kernel: Option<usize>,
    settings: Vec<Setting>,
    /// The bits that no directive sets.
    others: [u32; WORDS],
    vgpr_granule: u32,
}

impl Block {
    pub fn new(
        object: &Object,
        piece: &Piece,
        symbol: usize,
        kernel: Option<usize>,
        links: &[Link],
    ) -> Result<Self, Error> {
        let processor = object.dialect.processor;
        let descriptor = object.program.object().kernel_descriptor_at(piece.addresses.start)?;
        let words = descriptor.bytes().as_chunks::<WORD>().0;
        let mut others: [u32; WORDS] = std::array::from_fn(|at| u32::from_le_bytes(words[at]));
        others[ENTRY_WORDS].fill(0);
        let granules = descriptor.field("granulated_workitem_vgpr_count").unwrap_or(0) as u32 + 1;
        let vgpr_granule = descriptor.reserved_vgprs().unwrap_or(0) / granules;

        let mut settings = Vec::new();
        for (field, bits) in descriptor.placed_fields() {
            let Some(directive) = directives::setting(field.name, processor) else { continue };
            let scale = Scale::of(directive, processor, vgpr_granule);
            let (value, bits) = match (directive, scale.shown(field.value as u32)) {
                ("next_free_sgpr", _) if processor.generation() >= Generation::Gfx10 => {
                    (RDNA_SGPRS, 0..0)
                }
                ("next_free_sgpr", value)
                    if value - scale.unit.min(value) < most_sgprs(processor) =>
                {
                    (value.min(most_sgprs(processor)), bits)
                }
                (_, value) => (value, bits),
            };
            others[bits.start / 32] &= !((((1_u64 << bits.len()) - 1) << (bits.start % 32)) as u32);
            settings.push(Setting { directive, value, bits, scale });
        }
        let block = Self { kernel: None, settings, others, vgpr_granule };
        let fits = |&kernel: &usize| {
            block.is_accepted(processor) && gives_same_symbols(object, symbol, kernel, links)
        };
        Ok(Self { kernel: kernel.filter(fits), ..block })
    }

    fn value(&self, directive: &str) -> u32 {
        let setting = self.settings.iter().find(|setting| setting.directive == directive);
        setting.map_or(0, |setting| setting.value)
    }

    /// Whether the assembler takes the directives, and sets no other bits from them.
    fn is_accepted(&self, processor: Processor) -> bool {
        const USER_SGPRS: [(&str, u32); 8] = [
            ("user_sgpr_private_segment_buffer", 4),
            ("user_sgpr_dispatch_ptr", 2),
            ("user_sgpr_queue_ptr", 2),
            ("user_sgpr_kernarg_segment_ptr", 2),
            ("user_sgpr_dispatch_id", 2),
            ("user_sgpr_flat_scratch_init", 2),
            ("user_sgpr_private_segment_size", 1),
            ("user_sgpr_kernarg_preload_length", 1),
        ];
        /// A fault in these makes each wave take 96 SGPRs, whatever the block says.
        const FIXED_SGPRS: ([&str; 2], u32) = (["gfx802", "gfx805"], 96 - 6);
        let implied: u32 = USER_SGPRS.iter().map(|(name, size)| self.value(name) * size).sum();
        let preloaded = self.value("user_sgpr_kernarg_preload_length");
        let preload_end =
            (preloaded + self.value("user_sgpr_kernarg_preload_offset")) * WORD as u32;
        let sgprs = self.value("next_free_sgpr");
        self.others == [0; WORDS]
            && implied <= self.value("user_sgpr_count")
            && (preloaded == 0 || preloaded <= 16 && preload_end <= self.value("kernarg_size"))
            && self.value("accum_offset") <= self.value("next_free_vgpr")
            && self.value("shared_vgpr_count") == 0
            && sgprs <= most_sgprs(processor)
            && (!FIXED_SGPRS.0.contains(&processor.name()) || sgprs == FIXED_SGPRS.1)
    }

    /// Writes the assembler's own block.
    pub fn write(&self, kernel: &str, out: &mut Vec<u8>) {
        put!(out, "\t.amdhsa_kernel {kernel}\n");
        self.write_settings(out);
        out.extend_from_slice(b"\t.end_amdhsa_kernel\n");
    }

    /// Writes a block of the macros. `entry` is the code's address.
    pub fn write_exact(&self, entry: &str, out: &mut Vec<u8>) {
        put!(out, "\t.amdhsa_kernel_exact entry={entry}, vgpr_granule={}\n", self.vgpr_granule);
        self.write_settings(out);
        for (word, bits) in self.others.iter().enumerate().filter(|(_, bits)| **bits != 0) {
            put!(out, "\t\t.amdhsa_other_bits word={word}, bits={bits:#x}\n");
        }
        out.extend_from_slice(b"\t.end_amdhsa_kernel_exact\n");
    }

    fn write_settings(&self, out: &mut Vec<u8>) {
        for setting in &self.settings {
            out.extend_from_slice(b"\t\t.amdhsa_");
            out.extend_from_slice(setting.directive.as_bytes());
            out.push(b' ');
            text::decimal(setting.value.into(), out);
            out.push(b'\n');
        }
    }

    /// Writes the macros, which serve all the descriptors of a processor.
    pub fn write_macros(&self, label_prefix: &str, out: &mut Vec<u8>) {
        out.extend(include_str!("macros.s").replace(".L_", label_prefix).bytes());
        for Setting { directive, bits, scale: Scale { extra, unit, base }, .. } in &self.settings {
            let (word, shift, width) = (bits.start / 32, bits.start % 32, bits.len());
            put!(out, "\t.amdhsa_define {directive}, {word}, {shift}, {width}");
            match *directive {
                "next_free_vgpr" => put!(out, ", {extra}, {label_prefix}granule, {base}\n"),
                _ if *unit > 1 => put!(out, ", {extra}, {unit}, {base}\n"),
                _ => out.push(b'\n'),
            }
        }
    }
}

/// The greatest `.amdhsa_next_free_sgpr` that the assembler takes.
fn most_sgprs(processor: Processor) -> u32 {
    match processor.generation() {
        Generation::Gfx6 | Generation::Gfx7 => 100,
        Generation::Gfx8 | Generation::Gfx9 => 102,
        _ => RDNA_SGPRS,
    }
}

/// The assembler's block points at its kernel's symbol, and gives the descriptor that symbol's
/// name, binding and visibility. Then it makes the kernel protected, if it had no visibility.
fn gives_same_symbols(object: &Object, descriptor: usize, kernel: usize, links: &[Link]) -> bool {
    let [descriptor, kernel] = [descriptor, kernel].map(|index| &object.symbols.placed[index]);
    let [Link { usage: Usage::Entry, target, .. }] = *links else { return false };
    let has_same_visibility = match descriptor.visibility() {
        STV_DEFAULT => kernel.visibility() == STV_PROTECTED,
        visibility => kernel.visibility() == visibility,
    };
    let bare = |spelling| str::trim_matches(spelling, '"');
    (object.place_of(target), target.offset) == (Some(kernel.place()), 0)
        && descriptor.symbol.binding() == kernel.symbol.binding()
        && has_same_visibility
        // The directive reads no escapes in a name.
        && !kernel.spelling.contains('\\')
        && bare(&descriptor.spelling).strip_prefix(bare(&kernel.spelling)) == Some(DESCRIPTOR_SUFFIX)
        && object.section(kernel.place().section).is_code()
        && !object.section(descriptor.place().section).is_code()
}
