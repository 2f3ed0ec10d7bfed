//! A release of LLVM of which there is only the shared library, through its C interface.
//!
//! That gives an instruction's size and text, but not its internal opcode. So the opcode is made up
//! from the text: the mnemonic, and whatever else LLVM has separate opcodes for.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use gpuobj_isa::Family;
use gpuobj_isa::rules::Dialect;
use gpuobj_isa::rules::syntax::Encoding;
use gpuobj_target::{Generation, WaveSize};
use testkit::Release;
use testkit::disassembler::Disassembler;

use super::{Answer, Bytes, Decoded, Opcode, encodings, shim};
use crate::tables::tokens::{self, Key, Token};

pub struct Library {
    pub dialect: Dialect,
    pub encodings: Vec<Encoding>,
    disassembler: RefCell<Disassembler>,
    opcodes: RefCell<HashMap<(String, u128), Opcode>>,
}

impl Library {
    pub fn new(release: Release, dialect: Dialect) -> Self {
        let mut features = Vec::new();
        if dialect.wave != dialect.processor.default_wave_size() {
            assert_eq!(dialect.wave, WaveSize::Wave64);
            features.push("+wavefrontsize64");
        }
        if dialect.generation >= Generation::Gfx11 {
            features.push(if dialect.true16 { "+real-true16" } else { "-real-true16" });
        }
        let processor = release.name_for(dialect.processor.name());
        let disassembler = Disassembler::of(release, processor, &features.join(","));
        Self {
            dialect,
            encodings: encodings(dialect),
            disassembler: RefCell::new(disassembler),
            opcodes: RefCell::default(),
        }
    }

    pub fn decode(&self, bytes: &[u8]) -> Answer {
        let (size, text) = match self.disassemble(bytes) {
            None => return Answer::Unknown,
            Some((0, _)) => return Answer::Rejected,
            Some(answer) => answer,
        };
        let bytes = Bytes::padded(bytes);
        let encoding = Encoding::find(&self.encodings, self.dialect, bytes.head() as u32);
        let family = encoding.map(|encoding| encoding.family);
        let mut name = opcode_name(family, &text, size);
        if self.dialect.true16 && family.is_some_and(|family| self.is_true16(family, bytes, &text))
        {
            name += "_t16";
        }
        // The sizes of matrices depend on the wave's.
        if name.contains("WMMA") {
            name += &format!("_w{}", self.dialect.wave.lanes());
        }
        name += &format!("_gfx{}", self.dialect.processor.version().major);
        let opcode =
            self.opcode(name, encoding.map_or(0, |encoding| bytes.head() & encoding.mask()));
        // The C interface rejects what LLVM calls potentially undefined.
        Answer::Decoded(Decoded { opcode, merged: opcode, size, text, is_undefined: false })
    }

    /// `None` if LLVM crashes, and a size of 0 if it rejects the bytes.
    fn disassemble(&self, bytes: &[u8]) -> Option<(usize, String)> {
        let mut disassembler = self.disassembler.borrow_mut();
        let size = shim::guard(|| disassembler.disassemble(bytes))?;
        Some((size, if size == 0 { String::new() } else { disassembler.text().to_owned() }))
    }

    /// Where no true16 opcode fits, LLVM falls back on the one with whole registers. Only a VGPR
    /// shows which it took, so each source is made one in turn.
    fn is_true16(&self, family: Family, bytes: Bytes, text: &str) -> bool {
        let has_half = |text: &str| text.contains(".l") || text.contains(".h");
        let mnemonic = text.split(' ').next().unwrap_or(text);
        // The bit of each source that makes it a VGPR. With DPP the first is one already.
        let vgpr_bits: &[usize] = match family {
            Family::Vop1 | Family::Vop2 | Family::Vopc => &[8],
            Family::Vop3 | Family::Vop3p => &[40, 49, 58],
            _ => &[],
        };
        let is_dpp = text.contains(" dpp8:") || text.contains(" row_mask:");
        let mut scalars =
            vgpr_bits.iter().skip(is_dpp.into()).filter(|&&bit| bytes.head() >> bit & 1 == 0);
        let shows_half = |&bit: &usize| {
            let answer = self.disassemble(&bytes.flipped(bit).0);
            answer.is_some_and(|(_, text)| text.starts_with(mnemonic) && has_half(&text))
        };
        has_half(text)
            || (mnemonic.contains("16") || mnemonic.contains('8')) && scalars.any(shows_half)
    }

    /// `bits` are the prefix and the opcode field. The number is a hash, so that it is the same for
    /// every processor and in every run.
    fn opcode(&self, name: String, bits: u128) -> Opcode {
        *self.opcodes.borrow_mut().entry((name, bits)).or_insert_with_key(|key| {
            let number = BuildHasherDefault::<DefaultHasher>::default().hash_one(key) as usize;
            Opcode { number, name: key.0.clone().leak() }
        })
    }
}

/// A name in the style of LLVM's own, which all instructions with one layout share.
fn opcode_name(family: Option<Family>, text: &str, size: usize) -> String {
    let mnemonic = text.split(' ').next().unwrap_or(text);
    let mut name = mnemonic.trim_end_matches("_dpp").to_ascii_uppercase();
    let mut add = |part: &str| name.extend(["_", part]);
    let has_flag = |flag| text.split(' ').any(|word| word == flag);
    let operands = || {
        let tokens = tokens::split(text, true).1.into_iter();
        tokens.filter(|token| matches!(token.key, Key::Operand(_)))
    };
    match family {
        Some(Family::Smem) => {
            operands().for_each(|token| add(if is_number(&token) { "IMM" } else { "REG" }));
            if text.contains(" offset:") {
                add("OFFSET");
            }
        }
        Some(Family::Flat) => operands().for_each(|token| {
            let is_vgpr = token.value().starts_with('v') && token.register_count().is_some();
            add(if is_vgpr {
                "VGPR"
            } else if token.value() == "off" {
                "OFF"
            } else {
                "SGPR"
            });
        }),
        Some(Family::Mubuf | Family::Mtbuf) => {
            operands().for_each(|token| add(if token.value() == "off" { "OFF" } else { "REG" }));
            ["offen", "idxen", "tfe", "lds"]
                .into_iter()
                .filter(|&flag| has_flag(flag))
                .for_each(add);
        }
        Some(Family::Mimg | Family::Vsample) if mnemonic.contains("bvh") => {
            add(&size.to_string());
            if has_flag("a16") {
                add("a16");
            }
        }
        Some(Family::Mimg) if size > 8 && mnemonic.starts_with("image_") => add("nsa"),
        _ if mnemonic.contains("f8f6f4") => add(&matrix_widths(text)),
        _ if text.contains(" dpp8:") => add("dpp8"),
        _ if text.contains(" row_mask:") => add("dpp"),
        _ => {}
    }
    name
}

fn is_number(token: &Token) -> bool {
    token.value().starts_with(|first: char| first == '-' || first.is_ascii_digit())
}

/// The bits in an element of each of two matrices, which decide their sizes. LLVM takes both for 8
/// if either format has no name.
fn matrix_widths(text: &str) -> String {
    let width = |modifier: &str| match text.split_once(modifier) {
        Some((_, format)) => format.strip_prefix("MATRIX_FMT_")?.chars().nth("FP".len()),
        None => Some('8'),
    };
    let (a, b) = width(" matrix_a_fmt:").zip(width(" matrix_b_fmt:")).unwrap_or(('8', '8'));
    format!("{a}_{b}")
}
