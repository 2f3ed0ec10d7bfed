//! Single steps, simulated and not.

use std::collections::BTreeMap;

use gpuobj_debug::{Error, Memory, Register, StopReason, WaveState};
use gpuobj_target::WaveSize;
use serde_json::Value;

use crate::live::{FAMILIES, Live};
use crate::synthetic::{self, PC};

const S_NOP: u32 = 0xbf80_0000;

fn number(value: &Value) -> u64 {
    u64::from_str_radix(&value.as_str().unwrap()[2..], 16).unwrap()
}

#[test]
fn every_recorded_step_changes_the_same_registers() {
    let rows: Vec<Value> = serde_json::from_str(include_str!("steps.json")).unwrap();
    assert_eq!(rows.len(), 170);
    for row in rows {
        let (target, lanes) =
            (row["target"].as_str().unwrap(), row["lanes"].as_u64().unwrap() as u32);
        let scc = (number(&row["before"]["scc"]) as u32) << if target == "gfx1201" { 9 } else { 0 };
        let wave = synthetic::Wave { stop: Some(0), flip: vec![(5, scc)], ..Default::default() };
        let mut live = Live::with(target, lanes, wave);

        let size = WaveSize::from_lanes(lanes).unwrap();
        let named = [Register::Pc, Register::Exec(size), Register::Vcc(size), Register::Csp];
        let watched: Vec<_> = (named.into_iter().chain((0..12).map(Register::Sgpr)))
            .filter_map(|register| live.saved().architecture().describe(register))
            .collect();
        let values = |live: &Live| -> BTreeMap<String, u64> {
            watched.iter().map(|info| (info.name(), live.get(info.register()))).collect()
        };
        for (info, index) in watched.iter().zip(0..) {
            let unstated = if info.register() == Register::Csp { 0 } else { 0x5100_0000 + index };
            live.set(info.register(), row["before"].get(info.name()).map_or(unstated, number));
        }
        let mut expected = values(&live);
        expected.extend(
            row["changed"].as_object().unwrap().iter().map(|(k, v)| (k.clone(), number(v))),
        );

        live.put_instruction(
            u32::from_str_radix(row["bytes"].as_str().unwrap(), 16).unwrap().swap_bytes(),
        );
        live.step();
        assert_eq!(live.wave.stop_reasons().to_string(), "single_step", "{row}");
        live.wave = live.afresh();
        assert_eq!(live.wave.state(), WaveState::Stopped, "{row}");
        assert_eq!(values(&live), expected, "{row}");
    }
}

#[test]
fn a_fork_through_registers_is_undone_by_two_joins() {
    let mut live = Live::stopped("gfx906", 64);
    let exec = Register::Exec(WaveSize::Wave64);
    live.set(exec, 0xff);
    [(8, 0x03), (10, 0x3000), (11, 0x7f00)]
        .into_iter()
        .for_each(|(n, v)| live.set(Register::Sgpr(n), v));
    let mut run = |word| {
        live.put_instruction(word);
        live.step();
        (live.wave.pc(), live.wave.exec(), live.get(Register::Csp))
    };
    let (g_fork_s8_s10, join_s12) = (0x9480_0a08, 0xbe80_2e0c);
    assert_eq!(run(g_fork_s8_s10), (0x7f00_0000_3000, 0x03, 1));
    assert_eq!(run(join_s12), (PC + 4, 0xfc, 0));
    assert_eq!(run(join_s12), (PC + 8, 0xfc, 0));
}

#[test]
fn debug_branches_follow_the_two_status_bits() {
    // The opcodes of s_cbranch_cdbg{sys, user, sys_or_user, sys_and_user}.
    let cases =
        [(0, [0, 0, 0, 0]), (1 << 21, [1, 0, 1, 0]), (1 << 20, [0, 1, 1, 0]), (3 << 20, [1; 4])];
    for (status, taken) in cases {
        for (opcode, taken) in (23..).zip(taken) {
            let mut live = Live::stopped("gfx90a", 64);
            live.set(Register::Status, status);
            live.put_instruction(0xbf80_0003 | opcode << 16);
            live.step();
            assert_eq!(live.wave.pc(), PC + 4 + 12 * taken);
        }
    }
}

#[test]
fn stepping_over_the_end_leaves_the_wave_to_terminate() {
    for (processor, lanes) in FAMILIES {
        let mut live = Live::stopped(processor, lanes);
        let end = live.saved().architecture().terminating_instruction();
        live.put_instruction(u32::from_le_bytes(end));
        live.step();
        assert_eq!(live.wave.state(), WaveState::Terminated);
        let left = live.afresh();
        assert_eq!((left.state(), left.is_halted()), (WaveState::Running, false));
        assert_ne!(left.pc(), PC);
        assert_eq!(left.instruction(&live.ram).unwrap().decoded().to_string(), "s_endpgm");
    }
}

#[test]
fn releasing_the_vgprs_is_simulated_from_gfx11() {
    for processor in ["gfx1100", "gfx1200"] {
        let (mut live, v0) = (Live::stopped(processor, 32), Register::Vgpr(WaveSize::Wave32, 0));
        assert!(live.wave.has_register(v0));
        live.put_instruction(0xbfb6_0003);
        live.step();
        assert_eq!(live.wave.pc(), PC + 4);
        assert_eq!(
            live.afresh().read_register(&live.ram, v0),
            Err(Error::NoSuchRegister("v0".into()))
        );
    }
}

#[test]
fn a_halted_wave_runs_nothing() {
    let mut live = Live::stopped("gfx900", 64);
    live.wave.set_halted(&mut live.ram, true).unwrap();
    live.put_instruction(0xbf82_0003);
    live.step();
    assert_eq!((live.wave.state(), live.wave.pc()), (WaveState::SingleStepping, PC));
    assert!(live.afresh().is_halted());
}

#[test]
fn subvector_loops_need_64_lanes() {
    for lanes in [32, 64] {
        let live = Live::stopped("gfx1030", lanes);
        let begin = live.saved().architecture().decode(&0xbd88_0004_u32.to_le_bytes()).unwrap();
        assert_eq!(live.wave.can_simulate(&begin), lanes == 64);
    }
}

#[test]
fn a_program_cannot_reach_the_ttmps() {
    let mut live = Live::stopped("gfx1030", 32);
    live.set(Register::Ttmp(4), 0x1234);
    let (getpc_ttmp4, setpc_ttmp4) = (0xbef0_1f00, 0xbe80_2070);
    for word in [getpc_ttmp4, setpc_ttmp4] {
        live.put_instruction(word);
        live.step();
    }
    assert_eq!((live.get(Register::Ttmp(4)), live.wave.pc()), (0x1234, 0));
}

#[test]
fn a_step_on_the_hardware_is_reported_once_the_pc_has_moved() {
    for (processor, lanes) in FAMILIES {
        let mut live = Live::stopped(processor, lanes);
        live.put_instruction(S_NOP);
        live.step();
        live.reload();
        assert_eq!((live.wave.state(), live.hardware_pc()), (WaveState::SingleStepping, PC));
        let (word, bit) = match processor {
            "gfx1201" => (12, 9),
            _ if processor.starts_with("gfx9") => (9, 11),
            _ => (8, 11),
        };
        assert_eq!(live.word(word), 1 << bit, "{processor}");

        if matches!(processor, "gfx942" | "gfx950") {
            live.raise(6, 1 << 25);
        }
        live.trap_at(PC + 4);
        live.reload();
        assert_eq!(
            (live.wave.pc(), live.wave.stop_reasons().to_string()),
            (PC + 4, "single_step".into())
        );
        live.wave.resume(&mut live.ram).unwrap();
        assert_eq!((live.word(word), live.word(6)), (0, 0), "{processor}");
    }
}

#[test]
fn a_step_that_ran_nothing_is_started_again_unless_it_may_have_jumped_to_itself() {
    let setpc_to_a_constant = 0xbe80_1d80;
    for (word, state) in [
        (S_NOP, WaveState::SingleStepping),
        (setpc_to_a_constant, WaveState::Stopped),
        (!0, WaveState::Stopped),
    ] {
        let mut live = Live::stopped("gfx906", 64);
        live.put_instruction(word);
        live.step();
        live.trap_at(PC);
        live.reload();
        assert_eq!((live.wave.state(), live.wave.pc()), (state, PC));
        assert_eq!(live.afresh().state() == WaveState::Stopped, state == WaveState::Stopped);
        assert_eq!(
            live.wave.stop_reasons().contains(StopReason::SingleStep),
            state == WaveState::Stopped
        );
    }
}

#[test]
fn no_operand_of_a_scalar_instruction_makes_a_step_fail() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut simulated = 0;
    for (processor, lanes) in FAMILIES {
        let mut live = Live::stopped(processor, lanes);
        let (start, architecture) = (live.wave.clone(), live.saved().architecture());
        for _ in 0..5000 {
            let (encoding, free) =
                [(0xbe80_0000, 23), (0xbf80_0000, 22), (0xb000_0000, 28), (0x9480_0000, 16)]
                    [random.usize(..4)];
            let word = encoding | random.u32(..1 << free);
            let Ok(instruction) = architecture.decode(&u64::from(word).to_le_bytes()) else {
                continue;
            };
            live.wave = start.clone();
            live.ram.write(PC, &word.to_le_bytes()).unwrap();
            live.wave.single_step(&mut live.ram).unwrap_or_else(|e| panic!("{instruction:?}: {e}"));
            assert_eq!(
                live.wave.state() != WaveState::SingleStepping,
                start.can_simulate(&instruction)
            );
            simulated += usize::from(start.can_simulate(&instruction));
        }
    }
    assert!(simulated > 1000, "{simulated}");
}
