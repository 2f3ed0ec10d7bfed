//! From bytes to an instruction.

use gpuobj_target::{Processor, WaveSize};

use crate::Instruction;
use crate::rules::{Dialect, Words};
use crate::tables::{self, Candidate, Code, Config, Form, Shape};

/// Decodes the instructions of one processor. Making one costs nothing.
#[derive(Clone, Copy)]
pub struct Decoder {
    dialect: Dialect,
    pub(crate) config: &'static Config,
    accept_undefined: bool,
}

/// Why bytes are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The processor has no instruction with this encoding.
    #[error("invalid instruction")]
    Invalid,
    /// The bytes end within the instruction or its literal.
    #[error("the instruction is cut off")]
    Truncated,
}

impl Decoder {
    /// The most bytes that one instruction takes, on any processor.
    pub const LONGEST: usize = Words::LONGEST;

    /// A decoder with LLVM's defaults: wave32 from gfx10, and true16 on gfx11 and gfx12-5-generic.
    pub fn new(processor: Processor) -> Self {
        let dialect = Dialect::new(processor);
        Self { dialect, config: tables::config(dialect), accept_undefined: false }
    }

    fn with(self, dialect: Dialect) -> Self {
        Self { dialect, config: tables::config(dialect), ..self }
    }

    /// Sets the wave size, which decides the width of lane masks and of matrix operands.
    /// Processors before gfx10 stay at 64 lanes.
    #[must_use]
    pub fn with_wave_size(self, wave_size: WaveSize) -> Self {
        self.with(self.dialect.with_wave(wave_size))
    }

    /// Sets whether 16-bit operands are halves of registers (`v1.h`). This needs gfx11 or later.
    #[must_use]
    pub fn with_true16(self, true16: bool) -> Self {
        self.with(self.dialect.with_true16(true16))
    }

    /// Sets whether to accept two kinds of encoding that llvm-objdump lists although they are not
    /// valid: a `v_cmpx` whose unused result field doesn't name `exec`, as older compilers wrote
    /// it, and a true16 source (`v1.h`) read with true16 off (`v129`). The default is to reject them.
    #[must_use]
    pub fn with_undefined(self, accept_undefined: bool) -> Self {
        Self { accept_undefined, ..self }
    }

    /// The processor.
    pub fn processor(&self) -> Processor {
        self.dialect.processor
    }

    /// Decodes the instruction at the start of `bytes`.
    #[inline(always)]
    pub fn decode(&self, bytes: &[u8]) -> Result<Instruction, DecodeError> {
        let words = Words::new(bytes);
        let mut candidate = self.config.candidate(words.from(0) as u32);
        loop {
            let (form, shape) = candidate.get();
            if words.head() & shape.mask == shape.value
                && let Some(instruction) = self.decode_as(form, shape, &words)
                && instruction.size() <= bytes.len()
            {
                return Ok(instruction);
            }
            candidate = candidate.next().ok_or_else(|| self.diagnose(bytes))?;
        }
    }

    /// Why no form fits.
    #[cold]
    fn diagnose(&self, bytes: &[u8]) -> DecodeError {
        let words = Words::new(bytes);
        let is_cut_off = |(form, shape): (&'static Form, &'static Shape)| {
            let differences = words.head() & shape.mask ^ shape.value;
            match bytes.len() < shape.size.into() {
                true => differences & present(bytes) == 0,
                false => differences == 0 && self.decode_as(form, shape, &words).is_some(),
            }
        };
        let first = self.config.candidate(words.from(0) as u32);
        let candidates = std::iter::successors(Some(first), |candidate| candidate.next());
        if bytes.len() < 4 || candidates.map(Candidate::get).any(is_cut_off) {
            DecodeError::Truncated
        } else {
            DecodeError::Invalid
        }
    }

    /// Checks each register operand, and finds the literal.
    #[inline(always)]
    fn decode_as(
        &self,
        form: &'static Form,
        shape: &'static Shape,
        words: &Words,
    ) -> Option<Instruction> {
        let [a, b, c, d] = &shape.leading;
        let (codes, more) = if shape.is_simple {
            let code = |check| self.config.simple_code(check, words);
            ([code(a), code(b), code(c), code(d)], Code::NOTHING)
        } else {
            // Only this copy is indexed, and so has to be in memory.
            let words = *words;
            let code = |check| self.config.code(check, &words);
            let more = shape.more_checks().iter().map(code).fold(Code::NOTHING, Code::union);
            ([code(a), code(b), code(c), code(d)], more)
        };
        let all = codes.into_iter().fold(more, Code::union);
        let (mut size, mut literal_size) = (shape.size, shape.literal_size);
        if !all.is_plain() {
            if all.is_invalid() || (all.is_undefined() && !self.accept_undefined) {
                return None;
            }
            // All operands share one literal, which may be one that the opcode always has.
            if literal_size == 0 {
                literal_size = all.literal_size();
                size += if shape.overlay && literal_size == 8 { 0 } else { literal_size };
            }
            if size > self.dialect.longest {
                return None;
            }
        }
        let lacks_label = all.lacks_label();
        let Self { dialect, config, .. } = *self;
        Some(Instruction {
            words: *words,
            form,
            shape,
            codes,
            dialect,
            config,
            size,
            literal_size,
            lacks_label,
        })
    }
}

/// The bits of [`Words::head`] that fewer than 16 bytes supply.
fn present(bytes: &[u8]) -> u128 {
    !u128::MAX.unbounded_shl(bytes.len() as u32 * 8)
}

impl std::fmt::Debug for Decoder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Dialect { processor, wave, true16, .. } = self.dialect;
        write!(f, "Decoder({processor}, {wave:?}, true16: {true16})")
    }
}
