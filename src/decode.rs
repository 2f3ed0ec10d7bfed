//! Raw bytes as instructions.
//!
//! ```
//! use gpuobj::decode::Decoder;
//!
//! let rows = Decoder::new("gfx90a".parse()?).decode(&[0xf2, 0x04, 0x02, 0x02]);
//! assert_eq!(rows[0].text.as_deref(), Some("v_add_f32_e32 v1, 1.0, v2"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use gpuobj_analysis::data_directive;
use gpuobj_isa::{DecodeError, Decoded, Formatter, RegisterId, VgprBanks};
use gpuobj_target::{TargetId, WaveSize};
use serde::Serialize;

use crate::Hex;

/// An instruction, or a word that is none.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The line of text that the bytes came from, from 1.
    pub line: u64,
    /// Where it is.
    pub address: Hex,
    /// Its length in bytes.
    pub size: usize,
    /// LLVM's text for it, if it is an instruction.
    pub text: Option<String>,
    /// What it does to the program counter, by [`Flow::name`](gpuobj_isa::Flow::name).
    pub kind: Option<&'static str>,
    /// Where a direct branch or call leads.
    pub branch_target: Option<Hex>,
    /// The 32-bit registers that it reads, implicit ones included, such as `v1` and `exec_lo`.
    pub reads: Option<Vec<String>>,
    /// Those that it writes.
    pub writes: Option<Vec<String>>,
    /// For a word that is no instruction: the directive that would give it, and why it is none.
    #[serde(skip)]
    pub invalid: Option<(String, DecodeError)>,
}

/// Decodes for one processor. The wave size and true16 start as LLVM's defaults.
#[derive(Clone, Copy, Debug)]
pub struct Decoder {
    decoder: gpuobj_isa::Decoder,
    address: u64,
}

impl Decoder {
    /// The first byte's address is 0.
    pub fn new(target: TargetId) -> Self {
        Self { decoder: gpuobj_isa::Decoder::new(target.processor()), address: 0 }
    }

    /// Sets the first byte's address, which branch targets count from.
    #[must_use]
    pub fn address(self, address: u64) -> Self {
        Self { address, ..self }
    }

    /// Sets the wave size, which decides how many registers a lane mask takes.
    #[must_use]
    pub fn wave_size(self, wave_size: WaveSize) -> Self {
        Self { decoder: self.decoder.with_wave_size(wave_size), ..self }
    }

    /// Sets whether 16-bit operands are shown as halves of registers.
    #[must_use]
    pub fn true16(self, true16: bool) -> Self {
        Self { decoder: self.decoder.with_true16(true16), ..self }
    }

    /// A row for each instruction.
    pub fn decode(&self, bytes: &[u8]) -> Vec<Row> {
        self.rows(1, bytes, true).collect()
    }

    /// Text for people has no use for `reads` and `writes`, which take most of the time.
    #[doc(hidden)]
    pub fn rows<'a>(
        &self,
        line: u64,
        bytes: &'a [u8],
        with_registers: bool,
    ) -> impl Iterator<Item = Row> + use<'a> {
        let mut formatter = Formatter::new();
        let mut banks = VgprBanks::default();
        self.decoder.iter(bytes, self.address).map(move |decoded| {
            let Decoded { address, bytes, instruction, .. } = decoded;
            let valid = instruction.as_ref().ok();
            let effects = valid.filter(|_| with_registers).map(|it| it.effects(banks));
            banks = valid.map_or(banks, |instruction| banks.after(instruction));
            Row {
                line,
                address: Hex(address),
                size: bytes.len(),
                text: valid.map(|instruction| formatter.format(instruction).to_owned()),
                kind: valid.map(|instruction| instruction.flow().name()),
                branch_target: valid.and_then(|i| i.branch_target(address)).map(Hex),
                reads: effects.as_ref().map(|effects| names(effects.reads())),
                writes: effects.as_ref().map(|effects| names(effects.writes())),
                invalid: instruction.err().map(|error| (data_directive(bytes), error)),
            }
        })
    }
}

fn names(registers: impl Iterator<Item = RegisterId>) -> Vec<String> {
    registers.map(|register| register.to_string()).collect()
}
