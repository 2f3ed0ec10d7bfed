//! What the Rust interface says of instructions, beyond what the C library's tests compare.

use gpuobj_debug::{Architecture, Half, Instruction, InstructionKind, Register, TrapId};
use gpuobj_target::Processor;

fn decode(processor: &str, word: u32) -> Instruction {
    let architecture = Architecture::new(processor.parse().unwrap()).unwrap();
    architecture.decode(&word.to_le_bytes()).unwrap()
}

#[test]
fn the_special_instructions_decode_as_such_on_every_supported_processor() {
    let mut unsupported = Vec::new();
    for processor in Processor::all().filter(|processor| processor.version().major >= 9) {
        let Ok(architecture) = Architecture::new(processor) else {
            unsupported.push(processor.name());
            continue;
        };
        let text = |bytes: [u8; 4]| architecture.decode(&bytes).unwrap().decoded().to_string();
        assert_eq!(text(architecture.trap_instruction(TrapId::ASSERT)), "s_trap 2");
        assert_eq!(text(architecture.terminating_instruction()), "s_endpgm");
    }
    assert_eq!(
        unsupported,
        ["gfx1170", "gfx1171", "gfx1172", "gfx1310", "gfx11-7-generic", "gfx13-generic"]
    );
}

#[test]
fn ends_and_returns_from_traps_are_not_sequential() {
    assert_eq!(decode("gfx900", 0xbf9b_0000).kind(0), InstructionKind::Terminate);
    let source = [Register::Ttmp(0), Register::Ttmp(1)];
    assert_eq!(decode("gfx900", 0xbe80_1f6c).kind(0), InstructionKind::IndirectBranch { source });
}

#[test]
fn gfx1250s_long_branch_by_a_constant_is_a_branch() {
    let skip = decode("gfx1250", 0xbe80_4b88);
    assert_eq!(skip.decoded().to_string(), "s_add_pc_i64 8");
    assert_eq!(skip.kind(0x100), InstructionKind::Branch { target: 0x10c });
    assert!(!skip.can_be_displaced());
}

#[test]
fn null_is_a_pair_in_both_of_its_encodings() {
    let (source, link) = ([Half::Low, Half::High].map(Register::VccHalf), [Register::Null; 2]);
    for (processor, word) in [("gfx1030", 0xbefd_216a), ("gfx1100", 0xbefc_496a)] {
        assert_eq!(decode(processor, word).kind(0), InstructionKind::IndirectCall { source, link });
    }
}

#[test]
fn only_what_ignores_its_address_can_be_displaced() {
    let cases = [
        ("gfx900", 0xbf80_0000, "s_nop 0", true),
        ("gfx900", 0xbf81_0000, "s_endpgm", true),
        ("gfx900", 0xbf92_0002, "s_trap 2", true),
        ("gfx900", 0xbf90_0003, "s_sendmsg sendmsg(MSG_GS_DONE, GS_OP_NOP)", true),
        ("gfx900", 0xbf82_0003, "s_branch 3", false),
        ("gfx900", 0xbe84_1c00, "s_getpc_b64 s[4:5]", false),
        ("gfx900", 0xbe80_1d06, "s_setpc_b64 s[6:7]", false),
        ("gfx900", 0xbe80_1d07, "s_setpc_b64 s[6:7]", false),
        ("gfx900", 0xbe80_2e08, "s_cbranch_join s8", false),
        ("gfx1030", 0xbd88_0004, "s_subvector_loop_begin s8, 4", false),
        ("gfx1100", 0xbfb6_0003, "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)", false),
    ];
    for (processor, word, text, expected) in cases {
        let instruction = decode(processor, word);
        assert_eq!(
            (&*instruction.decoded().to_string(), instruction.can_be_displaced()),
            (text, expected)
        );
    }
}
