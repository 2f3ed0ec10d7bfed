//! What LLVM's `MCInstrDesc` says of an instruction.

use super::{Decoded, Llvm, Source};

/// Bits of `TSFlags`, by their names in LLVM's `SIInstrFlags`.
pub mod flag {
    pub const TRANS: u64 = 1 << 16;
    pub const IS_MAI: u64 = 1 << 54;
    pub const IS_DOT: u64 = 1 << 55;
    pub const IS_ATOMIC: u64 = 3 << 57;
    pub const IS_WMMA: u64 = 1 << 59;
    pub const IS_SWMMAC: u64 = 1 << 63;
}

/// An instruction's registers, by LLVM's internal names such as `VGPR4_VGPR5`.
pub struct Described {
    pub decoded: Decoded,
    /// The register of each operand that is written, and of each that is read. Others are `None`.
    pub results: Vec<Option<&'static str>>,
    pub inputs: Vec<Option<&'static str>>,
    pub implicit_reads: Vec<&'static str>,
    pub implicit_writes: Vec<&'static str>,
    pub flags: u64,
    pub may_load: bool,
    pub may_store: bool,
}

impl Llvm {
    /// `None` unless LLVM 22 decodes the bytes and finds no fault with them.
    pub fn describe(&self, bytes: &[u8]) -> Option<Described> {
        let decoded = self.decode(bytes).decoded().filter(|d| d.is_clean() && !d.is_undefined)?;
        let (Source::Machine(machine) | Source::Encoder(machine, _)) = &self.source else {
            return None;
        };
        let opcode = decoded.opcode.number as u32;
        let description = machine.describe(opcode);
        let name = |number: u32| (number != 0).then(|| machine.register_name(number));
        let operands = machine.printed_operands().into_iter();
        let mut results: Vec<_> =
            operands.map(|o| o.is_register.then(|| name(o.value as u32)).flatten()).collect();
        // The disassembler leaves some tied operands empty, or out.
        for (index, info) in machine.operands(opcode)?.iter().enumerate() {
            if let Ok(result) = usize::try_from(info.tied_to) {
                results.resize(results.len().max(index + 1), None);
                results[index] = results[result];
            }
        }
        Some(Described {
            decoded,
            inputs: results.split_off(description.results as usize),
            results,
            implicit_reads: description.implicit_reads.into_iter().map_while(name).collect(),
            implicit_writes: description.implicit_writes.into_iter().map_while(name).collect(),
            flags: description.target_flags,
            may_load: description.may_load,
            may_store: description.may_store,
        })
    }
}
