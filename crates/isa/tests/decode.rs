//! The decoder without LLVM. `cargo xtask sweep` and its tests compare with LLVM itself.

use std::fs;
use std::path::Path;

use gpuobj_isa::{
    DecodeError, Decoder, Family, Flow, Formatter, Half, RegisterFile, Special, Value,
};
use gpuobj_target::{Processor, WaveSize};

fn bytes(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

/// A decoder for `gfx1201` or `gfx1201/true16`.
fn decoder(name: &str) -> Decoder {
    let (processor, mode) = name.split_once('/').unwrap_or((name, ""));
    let decoder = Decoder::new(processor.parse().unwrap());
    match mode {
        "" => decoder,
        "wave64" => decoder.with_wave_size(WaveSize::Wave64),
        _ => decoder.with_true16(mode == "true16"),
    }
}

fn values(processor: &str, hex: &str) -> Vec<Value> {
    decoder(processor)
        .decode(&bytes(hex))
        .unwrap()
        .operands()
        .map(|operand| operand.value)
        .collect()
}

fn registers(processor: &str, hex: &str) -> Vec<(RegisterFile, u16, u8)> {
    let register = |value| {
        if let Value::Register(r) = value { Some((r.file, r.index, r.count)) } else { None }
    };
    values(processor, hex).into_iter().filter_map(register).collect()
}

#[test]
fn the_recorded_answers_of_every_family_hold() {
    for &family in Family::ALL {
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join(format!("tests/vectors/{}.txt", family.name()));
        let vectors = fs::read_to_string(path).unwrap();
        assert!(vectors.lines().count() > 5, "{family:?}");
        for line in vectors.lines().skip(1) {
            let [processor, hex, text] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let (decoder, bytes) = (decoder(processor), bytes(hex));
            let Ok(instruction) = decoder.decode(&bytes) else {
                assert_eq!(text, "invalid", "{line}");
                continue;
            };
            assert_eq!(
                (instruction.to_string().as_str(), instruction.size()),
                (text, bytes.len()),
                "{line}"
            );
            assert_eq!(Some(instruction.mnemonic()), text.split(' ').next());
            for cut in 0..bytes.len() {
                // An image instruction's first words can be a whole instruction of another family.
                let short = decoder.decode(&bytes[..cut]).map(|other| other.family() == family);
                assert!(
                    matches!(short, Err(DecodeError::Truncated) | Ok(false)),
                    "{line} cut at {cut}"
                );
            }
        }
    }
}

/// From a hand-written kernel of AMD's. It leaves an unused field at 0, which LLVM 22 rejects.
#[test]
fn gfx1250_decodes_the_scaled_matrix_instructions_that_only_llvm_23_does() {
    let scaled = decoder("gfx1250").decode(&bytes("000035ccc8890300040033cc40891204")).unwrap();
    assert_eq!(
        scaled.to_string(),
        "v_wmma_scale_f32_16x16x128_f8f6f4 v[4:11], v[64:79], v[68:83], v[4:11], v200, v196"
    );
}

#[test]
fn any_bytes_give_an_instruction_within_them_or_an_error() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut formatter = Formatter::new();
    for processor in Processor::all() {
        let mut decoded = 0;
        for _ in 0..10_000 {
            let wave = if random.bool() { WaveSize::Wave32 } else { WaveSize::Wave64 };
            let decoder = Decoder::new(processor).with_wave_size(wave).with_true16(random.bool());
            let bytes: Vec<u8> = (0..random.usize(..24)).map(|_| random.u8(..)).collect();
            let Ok(instruction) = decoder.with_undefined(random.bool()).decode(&bytes) else {
                continue;
            };
            assert!((4..=bytes.len()).contains(&instruction.size()), "{processor} {bytes:x?}");
            assert!(formatter.format(&instruction).starts_with(instruction.mnemonic()));
            assert!(instruction.operands().len() + instruction.modifiers().count() < 32);
            decoded += 1;
        }
        assert!(decoded > 2000, "{processor}: {decoded}");
    }
}

#[test]
fn bytes_that_crash_llvm_are_answered() {
    assert_eq!(decoder("gfx1201").decode(&bytes("ff5095be00000000")).map(|i| i.size()), Ok(8));
    assert_eq!(decoder("gfx1250").decode(&bytes("ffff0abf")).err(), Some(DecodeError::Truncated));
    // No literal fits beside a VOP3 instruction before gfx10.
    assert_eq!(
        decoder("gfx900").decode(&bytes("000001d1ff00000001020304")).err(),
        Some(DecodeError::Invalid)
    );
}

#[test]
fn operands_are_typed() {
    use RegisterFile::{Accumulator, Scalar, Vector};
    // s_load_dwordx2 s[4:5], s[0:1], 0x10
    assert_eq!(registers("gfx900", "000106c010000000"), [(Scalar, 4, 2), (Scalar, 0, 2)]);
    assert_eq!(values("gfx900", "000106c010000000")[2], Value::Immediate(16));
    // v_mov_b32_e32 v0, 0x12345678 and v_add_f32_e32 v1, 1.0, v2 and s_mov_b64 exec, -1
    assert_eq!(values("gfx900", "ff02007e78563412")[1], Value::Literal(0x1234_5678));
    assert_eq!(values("gfx900", "f2040202")[1], Value::Float(1.0));
    assert_eq!(values("gfx900", "c101febe"), [Value::Special(Special::Exec), Value::Integer(-1)]);
    // s_mov_b64 s[0:1], 0x112345678
    assert_eq!(values("gfx1250", "fe0180be7856341201000000")[1], Value::Literal(0x1_1234_5678));
    // v_mfma_f32_32x32x1f32 a[0:31], a0, a0, a[192:223] blgp:7
    assert_eq!(registers("gfx908", "0000c0d3000102ff")[3], (Accumulator, 192, 32));
    // image_load v[0:3], v4, s[0:7] dmask:0xf
    assert_eq!(
        registers("gfx900", "000f00f004000000"),
        [(Vector, 0, 4), (Vector, 4, 1), (Scalar, 0, 8)]
    );
    // v_add_f16_e32 v0.l, v1.h, v2.l
    assert!(
        matches!(values("gfx1100", "81050064")[1], Value::Register(r) if (r.index, r.half) == (1, Some(Half::High)))
    );
}

#[test]
fn signs_bars_and_modifiers_are_typed() {
    // v_add_f32_e64 v0, -v1, |v2| clamp
    let add = decoder("gfx900").decode(&bytes("008201d101050220")).unwrap();
    let marks: Vec<_> = add.operands().map(|operand| (operand.negate, operand.absolute)).collect();
    assert_eq!(marks, [(false, false), (true, false), (false, true)]);
    // global_load_dword v0, v[2:3], off offset:-16 glc
    let load = decoder("gfx900").decode(&bytes("f09f51dc02007f00")).unwrap();
    let modifiers: Vec<_> =
        load.modifiers().map(|modifier| (modifier.name, modifier.value)).collect();
    assert_eq!(modifiers, [("offset", -16), ("glc", 1)]);
    assert_eq!(load.operands().last().unwrap().value, Value::Off);
}

#[test]
fn control_flow_comes_with_its_target() {
    for (hex, flow, target) in [
        ("feff82bf", Flow::Branch, Some(0xffc)),
        ("030084bf", Flow::ConditionalBranch, Some(0x1010)),
        ("020084ba", Flow::Call, Some(0x100c)),
        ("041d80be", Flow::IndirectBranch, None),
        ("041e9ebe", Flow::IndirectCall, None),
        ("000081bf", Flow::Terminate, None),
        ("020092bf", Flow::Trap, None),
        ("01008dbf", Flow::Halt, None),
        ("00008dbf", Flow::Sequential, None),
        ("00008abf", Flow::Barrier, None),
    ] {
        let instruction = decoder("gfx900").decode(&bytes(hex)).unwrap();
        assert_eq!(
            (instruction.flow(), instruction.branch_target(0x1000)),
            (flow, target),
            "{instruction}"
        );
    }
}

#[test]
fn undefined_encodings_are_decoded_only_on_request() {
    for (processor, hex, text) in [
        ("gfx1030", "000011d400000000", "v_cmpx_lt_f32_e64 s0, s0"),
        ("gfx1201", "81050064", "v_add_f16_e32 v0, v129, v2"),
    ] {
        assert_eq!(decoder(processor).decode(&bytes(hex)).err(), Some(DecodeError::Invalid));
        assert_eq!(
            decoder(processor).with_undefined(true).decode(&bytes(hex)).unwrap().to_string(),
            text
        );
    }
}
