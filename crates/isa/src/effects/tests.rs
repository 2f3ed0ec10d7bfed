//! The bytes are llvm-mc's, and the registers are from AMD's ISA guides. `cargo test -p xtask`
//! compares every opcode with LLVM.

use std::collections::BTreeSet;

use super::*;
use crate::Decoder;

fn decode(processor: &str, words: &[u32]) -> Instruction {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    Decoder::new(processor.parse().unwrap()).decode(&bytes).unwrap()
}

/// Such as `v1 s4 -> v1`.
fn summary(effects: &Effects) -> String {
    let reads = effects.reads().map(|register| register.to_string());
    let writes = effects.writes().map(|register| register.to_string());
    reads.chain(["->".to_owned()]).chain(writes).collect::<Vec<_>>().join(" ")
}

#[test]
fn no_opcode_of_any_processor_lacks_effects() {
    let lacking = FORMS
        .iter()
        .zip(&PLAN_OF)
        .filter(|&(form, &plan)| !PLANS[usize::from(plan)].is_known && !form.mnemonic().is_empty());
    let names: BTreeSet<_> = lacking.map(|(form, _)| form.mnemonic()).collect();
    assert!(names.is_empty(), "tables/effects*.txt have no row for {names:?}");
}

#[test]
fn explicit_tied_and_implicit_registers_are_all_there() {
    #[rustfmt::skip]
    let cases: &[(&str, &[u32], &str, &str)] = &[
        ("gfx90a", &[0x3802_0702], "v_addc_co_u32_e32 v1, vcc, v2, v3, vcc",
            "v2 v3 vcc_lo vcc_hi exec_lo exec_hi -> v1 vcc_lo vcc_hi"),
        ("gfx90a", &[0xbe80_206a], "s_and_saveexec_b64 s[0:1], vcc",
            "vcc_lo vcc_hi exec_lo exec_hi -> s0 s1 exec_lo exec_hi scc"),
        ("gfx90a", &[0xd28a_0001, 0x0001_0602], "v_writelane_b32 v1, s2, 3",
            "v1 s2 -> v1"),
        ("gfx90a", &[0xd3c2_8000, 0x0402_0300], "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]",
            "v0 v1 a0 a1 a2 a3 exec_lo exec_hi -> a0 a1 a2 a3"),
        ("gfx90a", &[0xe108_0000, 0x8001_0100], "buffer_atomic_add v1, off, s[4:7], 0",
            "v1 s4 s5 s6 s7 exec_lo exec_hi ->"),
        ("gfx90a", &[0xe108_4000, 0x8001_0100], "buffer_atomic_add v1, off, s[4:7], 0 glc",
            "v1 s4 s5 s6 s7 exec_lo exec_hi -> v1"),
        ("gfx90a", &[0x7e02_02fa, 0xff01_1102], "v_mov_b32_dpp v1, v2 row_shr:1 row_mask:0xf bank_mask:0xf",
            "v1 v2 exec_lo exec_hi -> v1"),
        ("gfx90a", &[0x7e02_02fa, 0xff09_1102], "v_mov_b32_dpp v1, v2 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1",
            "v2 exec_lo exec_hi -> v1"),
        ("gfx803", &[0xd86c_0000, 0x0100_0002], "ds_read_b32 v1, v2",
            "v2 exec_lo exec_hi m0 -> v1"),
        ("gfx900", &[0xd86c_0000, 0x0100_0002], "ds_read_b32 v1, v2",
            "v2 exec_lo exec_hi -> v1"),
        ("gfx1030", &[0x7da4_0501], "v_cmpx_eq_u32_e32 v1, v2",
            "v1 v2 exec_lo -> exec_lo"),
        ("gfx1100", &[0xc812_0501, 0x0002_0b04], "v_dual_fmac_f32 v0, v1, v2 :: v_dual_cndmask_b32 v3, v4, v5",
            "v0 v1 v2 v4 v5 exec_lo vcc_lo -> v0 v3"),
    ];
    for &(processor, words, text, wanted) in cases {
        let instruction = decode(processor, words);
        assert_eq!(instruction.to_string(), text);
        assert_eq!(summary(&instruction.effects(VgprBanks::default())), wanted, "{text}");
    }
}

#[test]
fn a_d16_load_names_the_half_that_it_writes_and_its_kind_of_memory() {
    let load = decode("gfx900", &[0xd8b6_0000, 0x0100_0002]);
    assert_eq!(load.to_string(), "ds_read_u16_d16_hi v1, v2");
    let effects = load.effects(VgprBanks::default());
    let result = effects.accesses()[0];
    assert_eq!((result.role, result.half), (Role::Merge, Some(Half::High)));
    assert_eq!(effects.memory(), Some(Memory { space: Space::Lds, operation: Operation::Load }));
}

#[test]
fn s_set_vgpr_msb_extends_each_operand_by_its_own_bits() {
    let set = decode("gfx1250", &[0xbf86_00c9]);
    let add = decode("gfx1250", &[0x0602_0702]);
    assert_eq!(add.to_string(), "v_add_f32_e32 v1, v2, v3");
    let banks = VgprBanks::default().after(&set);
    assert_eq!(summary(&add.effects(banks)), "v258 v515 exec_lo -> v769");
    assert_eq!(banks.after(&add), banks);
}

#[test]
fn any_instruction_names_only_registers_that_exist() {
    let mut random = fastrand::Rng::with_seed(1);
    for processor in gpuobj_target::Processor::all() {
        for _ in 0..3000 {
            let bytes: [u8; 20] = std::array::from_fn(|_| random.u8(..));
            let Ok(instruction) = Decoder::new(processor).decode(&bytes) else { continue };
            let effects = instruction.effects(VgprBanks(random.u8(..)));
            let fits = |access: &Access| access.indexes().end <= RegisterId::COUNT;
            assert!(effects.accesses().iter().all(fits), "{instruction}: {effects:?}");
        }
    }
}

#[test]
fn a_glance_agrees_with_the_whole_effects() {
    let mut random = fastrand::Rng::with_seed(2);
    let (mut decoded, mut glanced) = (0, 0);
    for processor in gpuobj_target::Processor::all() {
        for _ in 0..20_000 {
            // Most encodings want zeros in many places.
            let bytes: [u8; 20] =
                std::array::from_fn(|at| random.u8(..) & if at < 4 { !0 } else { random.u8(..) });
            let decoder = Decoder::new(processor).with_true16(random.bool()).with_undefined(true);
            let Ok(instruction) = decoder.decode(&bytes) else { continue };
            decoded += 1;
            let mut seen = Vec::new();
            let see = |label: Label, role| seen.push(label.registers().map(|it| (it, role)));
            let Some(glance) = decoder.glance(instruction.fields().form(), &bytes, see) else {
                continue;
            };
            let Some(mut seen) = seen.into_iter().collect::<Option<Vec<_>>>() else { continue };
            seen.retain(|((registers, _), _)| !registers.is_empty());
            glanced += 1;
            let effects = instruction.effects(VgprBanks::default());
            let (named, unnamed): (Vec<&Access>, Vec<_>) =
                effects.accesses().iter().partition(|access| access.operand.is_some());
            let named = Vec::from_iter(named.iter().map(|it| ((it.indexes(), it.half), it.role)));
            assert_eq!(seen, named, "{processor}: {instruction}");
            assert!(!instruction.mnemonic().starts_with("v_pk_fma_f32"));
            let writes = |first| unnamed.iter().any(|it| it.first == first && it.is_written());
            assert_eq!(glance.writes_vcc, writes(RegisterId::VCC_LO), "{instruction}");
            assert!(!writes(RegisterId::EXEC_LO) && !effects.is_indexed(), "{instruction}");
            assert_eq!(VgprBanks::default().after(&instruction), VgprBanks::default());
        }
    }
    assert!(2 * glanced > decoded, "{glanced} of {decoded}");
}
