//! What an instruction means to a debugger that steps over it.

use gpuobj_isa::{DecodeError, Flow, RegisterFile, Special, Value};

use crate::bits::{Bits, bit, bits};
use crate::{Architecture, Half, Register, TrapId};

// The lowest bits of the scalar encodings' operand fields. A pair must begin at an even register,
// and the decoder drops this bit as LLVM does.
const ODD_SOURCE: Bits = bit(0);
const ODD_SECOND_SOURCE: Bits = bit(8);
const ODD_DESTINATION: Bits = bit(16);
/// The id of `s_trap`, and the message of `s_sendmsg`.
const SMALL_IMMEDIATE: Bits = bits(0, 7);
const MESSAGE_RELEASE_VGPRS: u32 = 3;

/// The two registers that hold an address, the low half first.
pub type RegisterPair = [Register; 2];

/// A decoded instruction, with the questions that a debugger has about it.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    decoded: gpuobj_isa::Instruction,
    first_word: u32,
    can_release_vgprs: bool,
}

/// Where a wave goes after an instruction, and which registers decide it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are the same throughout")]
pub enum InstructionKind {
    /// It cannot be told: this is `s_code_end`, or an address is in an odd pair or no register,
    /// or a distance is in a register.
    Unknown,
    /// To the next instruction.
    Sequential,
    /// To `target`.
    Branch { target: u64 },
    /// To `target`, or to the next instruction.
    ConditionalBranch { target: u64 },
    /// To the address in `source`.
    IndirectBranch { source: RegisterPair },
    /// To the address in `source`, or to the next instruction.
    ConditionalIndirectBranch { source: RegisterPair },
    /// To `target`, with the return address in `link`.
    Call { target: u64, link: RegisterPair },
    /// To the address in `source`, with the return address in `link`.
    IndirectCall { source: RegisterPair, link: RegisterPair },
    /// Nowhere.
    Terminate,
    /// To the trap handler.
    Trap(TrapId),
    /// To the next instruction, once it is no longer halted.
    Halt,
    /// To the next instruction, once its workgroup has arrived.
    Barrier,
    /// To the next instruction, after a pause.
    Sleep,
    /// To wherever the stack of forks says.
    Special,
}

/// What an instruction does that running it at another address would get wrong.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    Branch,
    BranchIf(Condition),
    GetPc(RegisterPair),
    SetPc(RegisterPair),
    /// `s_add_pc_i64`, by a constant.
    Skip(i64),
    /// `s_add_pc_i64`, by the distance in a pair.
    SkipBy(RegisterPair),
    Call(RegisterPair),
    SwapPc {
        link: RegisterPair,
        source: RegisterPair,
    },
    Fork {
        mask: RegisterPair,
        source: Option<RegisterPair>,
    },
    Join(Register),
    BeginHalves(Register),
    EndHalves(Register),
    End,
    ReleaseVgprs,
}

#[derive(Clone, Copy)]
pub(crate) enum Condition {
    Scc(bool),
    VccZero(bool),
    ExecZero(bool),
    /// A test of the system's and the user's debug conditions.
    Debug(fn(bool, bool) -> bool),
}

impl Architecture {
    /// Decodes the instruction at the start of `bytes`.
    #[inline]
    pub fn decode(&self, bytes: &[u8]) -> Result<Instruction, DecodeError> {
        Ok(Instruction {
            decoded: self.decoder.decode(bytes)?,
            first_word: bytes.first_chunk().map_or(0, |&word| u32::from_le_bytes(word)),
            can_release_vgprs: self.family.control.vgprs_released.is_some(),
        })
    }
}

impl Instruction {
    /// Its size, text and operands.
    #[inline]
    pub fn decoded(&self) -> &gpuobj_isa::Instruction {
        &self.decoded
    }

    /// Classifies it, given its address.
    #[inline]
    pub fn kind(&self, address: u64) -> InstructionKind {
        let is_program_control = self.decoded.family() == gpuobj_isa::Family::Sopp;
        if self.decoded.flow() == Flow::Sequential && !is_program_control {
            return InstructionKind::Sequential;
        }
        self.control_kind(address).unwrap_or(InstructionKind::Unknown)
    }

    /// As [`Instruction::kind`], but calls sequential what amd-dbgapi wrongly does.
    #[doc(hidden)]
    #[inline]
    pub fn dbgapi_kind(&self, address: u64) -> InstructionKind {
        match self.decoded.flow() {
            Flow::Terminate if self.decoded.mnemonic().starts_with("s_endpgm_") => {
                InstructionKind::Sequential
            }
            Flow::IndirectBranch if self.returns_from_trap() => InstructionKind::Sequential,
            Flow::Sleep if self.decoded.mnemonic() != "s_sleep" => InstructionKind::Sequential,
            _ => self.kind(address),
        }
    }

    /// The address that amd-dbgapi's text ends with. LLVM gives it none for calls and forks.
    #[doc(hidden)]
    pub fn annotated_target(&self, address: u64) -> Option<u64> {
        self.decoded.annotated_target(address)
    }

    fn returns_from_trap(&self) -> bool {
        self.decoded.mnemonic().starts_with("s_rfe")
    }

    fn control_kind(&self, address: u64) -> Option<InstructionKind> {
        use InstructionKind::*;
        let target = || self.decoded.branch_target(address);
        Some(match self.decoded.flow() {
            _ if self.decoded.mnemonic() == "s_code_end" => Unknown,
            _ if self.decoded.mnemonic() == "s_add_pc_i64" => {
                let next = address.wrapping_add(self.decoded.size() as u64);
                Branch { target: next.wrapping_add_signed(self.long_branch_distance()?) }
            }
            Flow::Sequential => Sequential,
            Flow::Branch => Branch { target: target()? },
            Flow::ConditionalBranch => {
                if self.decoded.mnemonic() == "s_cbranch_i_fork" {
                    self.pair(0, ODD_DESTINATION)?;
                }
                ConditionalBranch { target: target()? }
            }
            Flow::IndirectBranch => IndirectBranch { source: self.pair(0, ODD_SOURCE)? },
            Flow::ConditionalIndirectBranch if ODD_SOURCE.is_set(self.first_word) => Unknown,
            Flow::ConditionalIndirectBranch => {
                ConditionalIndirectBranch { source: self.pair(1, ODD_SECOND_SOURCE)? }
            }
            Flow::Call => Call { target: target()?, link: self.pair(0, ODD_DESTINATION)? },
            Flow::IndirectCall => IndirectCall {
                source: self.pair(1, ODD_SOURCE)?,
                link: self.pair(0, ODD_DESTINATION)?,
            },
            Flow::Terminate => Terminate,
            Flow::Trap => Trap(TrapId(SMALL_IMMEDIATE.of(self.first_word) as u8)),
            Flow::Halt => Halt,
            Flow::Barrier => Barrier,
            Flow::Sleep => Sleep,
            Flow::Join => Special,
            _ => Unknown,
        })
    }

    /// Whether it does the same when it is copied elsewhere and single-stepped there, which is how
    /// a debugger steps over a breakpoint. If not, see [`Wave::can_simulate`](crate::Wave::can_simulate).
    pub fn can_be_displaced(&self) -> bool {
        let reads_pc = matches!(self.decoded.mnemonic(), "s_getpc_b64" | "s_get_pc_i64");
        let stays = self.goes_on() || self.kind(0) == InstructionKind::Terminate;
        stays && !reads_pc && !self.releases_vgprs()
    }

    /// Whether the pc is sure to be at the next instruction after it has run.
    pub(crate) fn goes_on(&self) -> bool {
        use InstructionKind::*;
        matches!(self.kind(0), Sequential | Trap(_) | Halt | Barrier | Sleep)
    }

    fn releases_vgprs(&self) -> bool {
        self.can_release_vgprs
            && self.decoded.mnemonic() == "s_sendmsg"
            && SMALL_IMMEDIATE.of(self.first_word) == MESSAGE_RELEASE_VGPRS
    }

    /// `None` if there is nothing to simulate, or an operand is not a proper register.
    pub(crate) fn action(&self) -> Option<Action> {
        use Action::*;
        let destination = || self.pair(0, ODD_DESTINATION);
        Some(match self.decoded.mnemonic() {
            "s_branch" => Branch,
            "s_cbranch_scc0" => BranchIf(Condition::Scc(false)),
            "s_cbranch_scc1" => BranchIf(Condition::Scc(true)),
            "s_cbranch_vccz" => BranchIf(Condition::VccZero(true)),
            "s_cbranch_vccnz" => BranchIf(Condition::VccZero(false)),
            "s_cbranch_execz" => BranchIf(Condition::ExecZero(true)),
            "s_cbranch_execnz" => BranchIf(Condition::ExecZero(false)),
            "s_cbranch_cdbgsys" => BranchIf(Condition::Debug(|system, _| system)),
            "s_cbranch_cdbguser" => BranchIf(Condition::Debug(|_, user| user)),
            "s_cbranch_cdbgsys_or_user" => BranchIf(Condition::Debug(|a, b| a || b)),
            "s_cbranch_cdbgsys_and_user" => BranchIf(Condition::Debug(|a, b| a && b)),
            "s_getpc_b64" | "s_get_pc_i64" => GetPc(destination()?),
            "s_setpc_b64" | "s_set_pc_i64" => SetPc(self.pair(0, ODD_SOURCE)?),
            "s_add_pc_i64" => match self.long_branch_distance() {
                Some(distance) => Skip(distance),
                None => SkipBy(self.pair(0, ODD_SOURCE)?),
            },
            "s_call_b64" | "s_call_i64" => Call(destination()?),
            "s_swappc_b64" | "s_swap_pc_i64" => {
                SwapPc { link: destination()?, source: self.pair(1, ODD_SOURCE)? }
            }
            "s_cbranch_i_fork" => Fork { mask: destination()?, source: None },
            "s_cbranch_g_fork" => Fork {
                mask: self.pair(0, ODD_SOURCE)?,
                source: Some(self.pair(1, ODD_SECOND_SOURCE)?),
            },
            "s_cbranch_join" => Join(self.register(0)?),
            "s_subvector_loop_begin" => BeginHalves(self.register(0)?),
            "s_subvector_loop_end" => EndHalves(self.register(0)?),
            _ if self.kind(0) == InstructionKind::Terminate => End,
            _ if self.releases_vgprs() => ReleaseVgprs,
            _ => return None,
        })
    }

    /// The operand of `s_add_pc_i64`, if it is a constant. A 32-bit literal is signed.
    fn long_branch_distance(&self) -> Option<i64> {
        match self.operand(0)? {
            Value::Integer(distance) => Some(distance),
            Value::Literal(bits) if self.decoded.size() == 8 => Some((bits as i32).into()),
            Value::Literal(bits) => Some(bits as i64),
            _ => None,
        }
    }

    fn operand(&self, index: usize) -> Option<Value> {
        Some(self.decoded.operands().nth(index)?.value)
    }

    /// The first 32 bits of a scalar operand.
    fn register(&self, index: usize) -> Option<Register> {
        first_register(self.operand(index)?)
    }

    fn pair(&self, index: usize, odd: Bits) -> Option<RegisterPair> {
        use Register::*;
        let low = first_register(self.operand(index)?)?;
        let high = match low {
            Null => Null,
            _ if odd.is_set(self.first_word) => return None,
            Sgpr(n) => Sgpr(n + 1),
            Ttmp(n) => Ttmp(n + 1),
            VccHalf(_) => VccHalf(Half::High),
            ExecHalf(_) => ExecHalf(Half::High),
            FlatScratchHalf(_) => FlatScratchHalf(Half::High),
            XnackMaskHalf(_) => XnackMaskHalf(Half::High),
            _ => return None,
        };
        Some([low, high])
    }
}

fn first_register(operand: Value) -> Option<Register> {
    use Special::*;
    Some(match operand {
        Value::Register(register) => match register.file {
            RegisterFile::Scalar => Register::Sgpr(register.index.try_into().ok()?),
            RegisterFile::TrapTemporary => Register::Ttmp(register.index.try_into().ok()?),
            _ => return None,
        },
        Value::Special(Vcc | VccLo) => Register::VccHalf(Half::Low),
        Value::Special(VccHi) => Register::VccHalf(Half::High),
        Value::Special(Exec | ExecLo) => Register::ExecHalf(Half::Low),
        Value::Special(ExecHi) => Register::ExecHalf(Half::High),
        Value::Special(FlatScratch | FlatScratchLo) => Register::FlatScratchHalf(Half::Low),
        Value::Special(FlatScratchHi) => Register::FlatScratchHalf(Half::High),
        Value::Special(XnackMask | XnackMaskLo) => Register::XnackMaskHalf(Half::Low),
        Value::Special(XnackMaskHi) => Register::XnackMaskHalf(Half::High),
        Value::Special(M0) => Register::M0,
        Value::Special(Null) => Register::Null,
        _ => return None,
    })
}
