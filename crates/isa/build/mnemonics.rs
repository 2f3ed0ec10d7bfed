//! What follows from an instruction's name, whatever its encoding.

use crate::flow::Flow;
use crate::layout::MsbEffect;

pub fn flow(mnemonic: &str) -> Flow {
    match mnemonic {
        "s_branch" => Flow::Branch,
        "s_cbranch_join" => Flow::Join,
        "s_cbranch_g_fork" => Flow::ConditionalIndirectBranch,
        "s_subvector_loop_begin" | "s_subvector_loop_end" => Flow::ConditionalBranch,
        _ if mnemonic.starts_with("s_cbranch_") => Flow::ConditionalBranch,
        "s_setpc_b64" | "s_set_pc_i64" | "s_add_pc_i64" => Flow::IndirectBranch,
        "s_rfe_b64" | "s_rfe_i64" | "s_rfe_restore_b64" => Flow::IndirectBranch,
        "s_call_b64" | "s_call_i64" => Flow::Call,
        "s_swappc_b64" | "s_swap_pc_i64" => Flow::IndirectCall,
        _ if mnemonic.starts_with("s_endpgm") => Flow::Terminate,
        "s_trap" => Flow::Trap,
        "s_sethalt" => Flow::Halt,
        "s_barrier" | "s_barrier_wait" => Flow::Barrier,
        "s_sleep" | "s_sleep_var" | "s_monitor_sleep" => Flow::Sleep,
        _ => Flow::Sequential,
    }
}

/// LLVM forgets the state at the instructions that it lets end a basic block.
pub fn msb_effect(mnemonic: &str) -> MsbEffect {
    match flow(mnemonic) {
        _ if mnemonic == "s_set_vgpr_msb" => MsbEffect::Set,
        Flow::Branch | Flow::ConditionalBranch | Flow::Terminate => MsbEffect::Clear,
        _ if ["s_set_pc_i64", "s_add_pc_i64", "s_code_end"].contains(&mnemonic) => MsbEffect::Clear,
        _ => MsbEffect::Keep,
    }
}
