//! What an instruction does to the program counter.

/// Where a wave goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Flow {
    /// To the next instruction.
    Sequential,
    /// To [`branch_target`](crate::Instruction::branch_target).
    Branch,
    /// To the branch target, or to the next instruction.
    ConditionalBranch,
    /// To an address that depends on a register: `s_setpc_b64`, `s_rfe_b64`.
    IndirectBranch,
    /// To an address in a register pair, or to the next instruction: `s_cbranch_g_fork`.
    ConditionalIndirectBranch,
    /// To the branch target, saving the return address in the first operand.
    Call,
    /// To the address in the second operand, saving the return address in the first.
    IndirectCall,
    /// Nowhere: `s_endpgm` and its variants.
    Terminate,
    /// To the trap handler, and usually back to the next instruction.
    Trap,
    /// To the next instruction, once the wave is resumed: `s_sethalt` with its low bit set.
    Halt,
    /// To the next instruction, once the workgroup has arrived.
    Barrier,
    /// To the next instruction, after a pause.
    Sleep,
    /// To the address on top of the branch stack, or to the next instruction: `s_cbranch_join`.
    Join,
}

impl Flow {
    /// The name of amd-dbgapi's instruction kind for it, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sequential => "sequential",
            Self::Branch => "direct_branch",
            Self::ConditionalBranch => "direct_branch_conditional",
            Self::IndirectBranch => "indirect_branch_register_pair",
            Self::ConditionalIndirectBranch => "indirect_branch_conditional_register_pair",
            Self::Call => "direct_call_register_pair",
            Self::IndirectCall => "indirect_call_register_pairs",
            Self::Terminate => "terminate",
            Self::Trap => "trap",
            Self::Halt => "halt",
            Self::Barrier => "barrier",
            Self::Sleep => "sleep",
            Self::Join => "special",
        }
    }

    /// Whether the next instruction can run after this one, at once or on a return.
    pub fn falls_through(self) -> bool {
        !matches!(self, Self::Branch | Self::IndirectBranch | Self::Terminate)
    }
}
