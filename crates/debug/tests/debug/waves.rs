//! A wave's registers, stop reasons, traps and trap temporaries.

use gpuobj_debug::{Error, Memory, Register, StopReason, TrapId, WaveState};
use gpuobj_target::WaveSize::{Wave32, Wave64};

use crate::live::{FAMILIES, Live};
use crate::synthetic::{Gpu, PC, Process, TTMP, Wave, save_area};

fn stopped_with(processor: &str, flip: &[(usize, u32)]) -> Live {
    Live::with(processor, 64, Wave { stop: Some(0), flip: flip.into(), ..Default::default() })
}

#[test]
fn exception_flags_give_their_reasons_and_are_cleared_by_resuming() {
    /// The processor, the flags that are raised, the traps that are enabled, and the reasons.
    type Case = (&'static str, (usize, u32), (usize, u32), &'static str);
    let cases: &[Case] = &[
        ("gfx900", (6, 1 << 8), (9, 0), "address_error"),
        ("gfx900", (6, 1 << 8 | 1 << 28), (9, 0), "memory_violation"),
        ("gfx90a", (6, 1 << 11), (9, 0), "illegal_instruction"),
        (
            "gfx90a",
            (6, 0b100_0101),
            (9, 0x7f << 12),
            "fp_divide_by_0, fp_invalid_operation, int_divide_by_0",
        ),
        ("gfx942", (6, 1 << 24), (9, 0), "trap"),
        (
            "gfx1030",
            (6, 0b11_1010),
            (8, 0x7f << 12),
            "fp_input_denormal, fp_overflow, fp_underflow, fp_inexact",
        ),
        ("gfx1030", (6, 1 << 28), (8, 0), "memory_violation"),
        ("gfx1100", (6, 1 << 20 | 1 << 13), (8, 1 << 19), "watchpoint, single_step"),
        ("gfx1201", (6, 1 << 4), (12, 0), "address_error"),
        (
            "gfx1201",
            (6, 1 << 4 | 1 << 12 | 1 << 6),
            (12, 0),
            "memory_violation, illegal_instruction",
        ),
        ("gfx1201", (11, 0b100_0100), (12, 0x7f), "fp_divide_by_0, int_divide_by_0"),
    ];
    for &(processor, raised, enabled, reasons) in cases {
        let mut live = stopped_with(processor, &[raised, enabled]);
        assert_eq!(live.wave.stop_reasons().to_string(), reasons, "{processor}");
        live.wave.resume(&mut live.ram).unwrap();
        assert_eq!((live.word(raised.0), live.word(enabled.0)), (0, enabled.1), "{reasons}");
    }
}

#[test]
fn a_masked_exception_is_no_reason_and_stays_raised() {
    let mut live = stopped_with("gfx906", &[(6, 0xff)]);
    assert!(live.wave.stop_reasons().is_empty());
    live.wave.resume(&mut live.ram).unwrap();
    assert_eq!(live.word(6), 0xff);
}

#[test]
fn traps_are_enabled_in_mode_or_trap_ctrl() {
    use StopReason::*;
    for (processor, word, shift) in [("gfx908", 9, 12), ("gfx1100", 8, 12), ("gfx1200", 12, 0)] {
        let mut live = Live::stopped(processor, 64);
        let reasons = [FpInvalidOperation, IntDivideBy0, Watchpoint, AssertTrap];
        live.wave.set_traps_enabled(&mut live.ram, reasons.into_iter().collect(), true).unwrap();
        assert_eq!(live.word(word), 0b1100_0001 << shift);
        live.wave
            .set_traps_enabled(&mut live.ram, [IntDivideBy0].into_iter().collect(), false)
            .unwrap();
        assert_eq!(live.word(word), 0b1000_0001 << shift);
    }
}

#[test]
fn triggered_watchpoints_are_listed_only_if_they_stopped_the_wave() {
    let listed = |processor, flip: &[_]| -> Vec<u32> {
        stopped_with(processor, flip).wave.triggered_watchpoints().collect()
    };
    assert_eq!(listed("gfx90a", &[(6, 1 << 7 | 1 << 14), (9, 1 << 19)]), [0, 3]);
    assert_eq!(listed("gfx1201", &[(6, 0b0110), (12, 1 << 7)]), [1, 2]);
    assert!(listed("gfx90a", &[(6, 1 << 7)]).is_empty());
}

#[test]
fn the_trap_handler_gives_each_id_its_reason() {
    let ids =
        [(1, "breakpoint"), (2, "assert_trap"), (3, "debug_trap"), (7, "trap"), (0x12, "trap")];
    for ((processor, lanes), (id, reason)) in FAMILIES.into_iter().zip(ids.into_iter().cycle()) {
        let mut live = Live::with(processor, lanes, Wave::default());
        live.wave.simulate_trap_handler(&mut live.ram, PC + 8, TrapId(id)).unwrap();
        let found = live.afresh();
        assert_eq!((found.pc(), &*found.stop_reasons().to_string()), (PC + 8, reason));
        assert_eq!((found.workgroup(), found.ring_slot()), (Some([3, 2, 1]), Some(5)));
    }
}

#[test]
fn a_stopped_wave_is_parked_where_it_could_not_halt_and_resumes_as_it_was() {
    for ((processor, lanes), abi_version) in FAMILIES.into_iter().flat_map(|f| [(f, 8), (f, 9)]) {
        let process = Process::new([Gpu::new(processor, lanes, vec![Wave::default()])]);
        let mut live = Live::new(&Process { abi_version, ..process });
        assert_eq!(live.wave.resume(&mut live.ram), Err(Error::NotStopped));
        live.wave.stop(&mut live.ram).unwrap();
        let parks = match processor {
            "gfx942" | "gfx950" | "gfx1030" => false,
            "gfx1100" | "gfx1151" | "gfx1201" => abi_version >= 9,
            _ => true,
        };
        assert_eq!(
            (live.wave.is_parked(), live.hardware_pc() != PC),
            (parks, parks),
            "{processor}"
        );
        assert_eq!(live.word(5), if processor == "gfx1201" { 1 << 14 } else { 1 << 13 });
        assert!(!live.wave.is_halted());

        live.set(Register::Pc, PC + 0x103);
        assert_eq!(live.afresh().pc(), PC + 0x100);
        live.wave.resume(&mut live.ram).unwrap();
        assert_eq!((live.hardware_pc(), live.word(5)), (PC + 0x100, 0));
        assert_eq!(live.afresh().state(), WaveState::Running);
    }
}

#[test]
fn a_queue_without_a_debugger_area_cannot_park_and_the_wave_is_unchanged() {
    let mut process = Process::new([Gpu::new("gfx900", 64, vec![Wave::default()])]);
    process.patches.push((save_area(0) + 16, vec![0; 8]));
    let mut live = Live::new(&process);
    assert_eq!(live.wave.stop(&mut live.ram), Err(Error::NoDebuggerArea));
    assert_eq!((live.wave.state(), live.word(5)), (WaveState::Running, 0));
}

#[test]
fn the_programs_halt_bit_shows_in_status_and_outlasts_a_stop() {
    for (processor, register, halt) in
        [("gfx90a", Register::Status, 1 << 13), ("gfx1200", Register::StatePriv, 1 << 14)]
    {
        let mut live = Live::stopped(processor, 64);
        assert_eq!(live.get(register), 0);
        live.set(register, 0);
        assert_eq!(live.word(5), halt, "the hardware stays halted");
        live.set(register, halt.into());
        assert!(live.afresh().is_halted());
        live.wave.resume(&mut live.ram).unwrap();
        assert_eq!((live.word(5), live.get(register)), (halt, halt.into()));
        live.wave.set_halted(&mut live.ram, false).unwrap();
        assert_eq!(live.word(5), 0);
    }
}

#[test]
fn writes_keep_read_only_bits_and_update_the_zero_flags() {
    let mut live = stopped_with("gfx900", &[(5, 1 << 5)]);
    live.set(Register::Mode, 0xffff_ffff);
    assert_eq!((live.get(Register::Mode), live.get(Register::Csp)), (0xff9f_ffff, 7));
    live.set(Register::Exec(Wave64), 0);
    live.set(Register::Vcc(Wave64), 0);
    assert_eq!(live.get(Register::Status), 1 << 9 | 1 << 10, "PRIV is hidden");
    live.wave.write_register(&mut live.ram, Register::Exec(Wave64), 7, &[0x80]).unwrap();
    live.set(Register::AliasedSgpr(31), 2);
    assert_eq!((live.wave.exec(), live.get(Register::Vcc(Wave64))), (1 << 63, 2 << 32));
    assert_eq!((live.get(Register::Status), live.word(5)), (0, 1 << 13 | 1 << 5));

    live.set(Register::WaveId, 5 << 32 | 4);
    live.set(Register::Null, 9);
    assert_eq!((live.word(TTMP + 4), live.word(TTMP + 5), live.get(Register::Null)), (4, 5, 0));
    let past = live.wave.write_register(&mut live.ram, Register::M0, 2, &[0; 4]);
    assert_eq!(past, Err(Error::PastRegister("m0".into(), 4)));
}

/// Each register's distance in bytes from the control words.
fn offsets<const N: usize>(live: &Live, registers: [Register; N]) -> [Option<i64>; N] {
    let address = |register| live.saved().register_address(register).map(|address| address as i64);
    registers.map(|register| Some(address(register)? - address(Register::M0)?))
}

/// Replaces the state word of a process's first wave, which must keep the wave's size.
fn with_state(processor: &str, vgprs: u32, state: u32) -> Live {
    let mut process =
        Process::new([Gpu { vgprs, ..Gpu::new(processor, 64, vec![Wave::default()]) }]);
    process.patches.push((save_area(0) + 72, state.to_le_bytes().into()));
    Live::new(&process)
}

#[test]
fn gfx9_keeps_vcc_and_flat_scratch_in_its_last_sgprs() {
    use Register::*;
    // 32 SGPRs, and 16 vector registers of which 12 are VGPRs.
    let live = with_state("gfx90a", 16, 1 << 31 | 2 << 24 | 2 << 6 | 1);
    let scalars =
        [Sgpr(25), Sgpr(26), AliasedSgpr(25), FlatScratch, AliasedSgpr(29), Vcc(Wave64), XnackMask];
    assert_eq!(
        offsets(&live, scalars),
        [Some(-28), None, None, Some(-24), Some(32), Some(-8), Some(28)]
    );
    let vectors = [Agpr(0), Agpr(4), Vgpr(Wave64, 11), Vgpr(Wave64, 12), Vgpr(Wave32, 0)];
    assert_eq!(offsets(&live, vectors), [Some(-128 - 1024), None, Some(-128 - 1280), None, None]);
}

#[test]
fn shared_vgprs_follow_the_private_ones_with_32_lanes() {
    use Register::*;
    // 4 private VGPRs and 8 shared ones.
    let mut live = with_state("gfx1030", 8, 1 << 31 | 1 << 26);
    let registers =
        [Vgpr(Wave64, 0), Vgpr(Wave64, 4), Vgpr(Wave32, 3), Vgpr(Wave32, 4), Vgpr(Wave32, 12)];
    assert_eq!(offsets(&live, registers), [Some(-512 - 2048), None, None, Some(-512 - 1024), None]);
    let scalars = [Sgpr(105), Vcc(Wave64), Vcc(Wave32), FlatScratch, Mode];
    assert_eq!(offsets(&live, scalars), [Some(-92), Some(-88), None, Some(36), Some(32)]);

    live.wave.write_register(&mut live.ram, Vgpr(Wave32, 4), 124, &[1, 2, 3, 4]).unwrap();
    let mut lane = [0; 4];
    live.ram.read(live.saved().register_address(Vgpr(Wave32, 5)).unwrap() - 4, &mut lane).unwrap();
    assert_eq!(lane, [1, 2, 3, 4]);
}

#[test]
fn dispatch_data_that_was_never_written_is_unknown() {
    for (processor, lanes) in FAMILIES {
        let wave = Wave { stop: Some(2), ..Default::default() };
        let process = Process::new([Gpu::new(processor, lanes, vec![wave])]);
        let wave = Live::new(&Process { dispatch_data: false, ..process }).wave;
        assert_eq!((wave.workgroup(), wave.wave_in_group(), wave.ring_slot()), (None, None, None));
        assert_eq!((wave.pc(), &*wave.stop_reasons().to_string()), (PC, "assert_trap"));
    }
}

#[test]
fn a_debuggers_mark_of_missing_dispatch_data_counts_from_version_10() {
    for (processor, abi_version, known) in
        [("gfx90a", 9, true), ("gfx90a", 10, false), ("gfx942", 11, false), ("gfx1201", 10, true)]
    {
        let wave = Wave { flip: vec![(TTMP + 6, 1 << 31)], ..Default::default() };
        let process = Process::new([Gpu::new(processor, 64, vec![wave])]);
        assert_eq!(
            Live::new(&Process { abi_version, ..process }).wave.workgroup().is_some(),
            known
        );
    }
}

#[test]
fn gfx12_has_y_and_z_only_if_it_says_so() {
    assert_eq!(stopped_with("gfx1200", &[(TTMP + 8, 1 << 30)]).wave.workgroup(), Some([3, 0, 0]));
}

#[test]
fn leftovers_in_ttmp6_are_not_a_stop_and_initializing_clears_them() {
    let leftovers = (TTMP + 6, 0xf << 27);
    for (processor, mark) in [("gfx942", TTMP + 11), ("gfx1201", TTMP + 8)] {
        let flip = vec![leftovers, (mark, 1 << 31)];
        let mut live = Live::with(processor, 64, Wave { flip, ..Default::default() });
        assert_eq!(live.wave.state(), WaveState::Running);
        live.wave.initialize_ttmps(&mut live.ram).unwrap();
        assert_eq!((live.word(TTMP + 6), live.word(mark) >> 31), (0, 1));
        assert_eq!(live.afresh().workgroup(), Some([3, 2, 1]));
    }

    let wave = Wave { flip: vec![leftovers], ..Default::default() };
    let process = Process::new([Gpu::new("gfx906", 64, vec![wave])]);
    let mut live = Live::new(&Process { dispatch_data: false, ..process });
    assert_eq!(live.wave.state(), WaveState::Running);
    live.wave.initialize_ttmps(&mut live.ram).unwrap();
    assert_eq!([6, 8, 9, 10, 11].map(|n| live.word(TTMP + n)), [1 << 31, 0, 0, 0, 0]);
}

#[test]
fn initializing_keeps_a_stop_that_the_trap_handler_has_marked() {
    let wave = Wave { stop: Some(2), flip: vec![(5, 1 << 18)], ..Default::default() };
    let process = Process::new([Gpu::new("gfx906", 64, vec![wave])]);
    let mut live = Live::new(&Process { dispatch_data: false, ..process });
    live.wave.initialize_ttmps(&mut live.ram).unwrap();
    assert_eq!(
        (live.afresh().pc(), &*live.afresh().stop_reasons().to_string()),
        (PC, "assert_trap")
    );
}
