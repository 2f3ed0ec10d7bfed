//! `gpuobj decode`. The expected text is llvm-mc 22's.

use std::process::Command;

use serde_json::{Value, json};
use testkit::RunExt;

fn decode(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    command.arg("decode").args(arguments.split(' '));
    command
}

#[test]
fn every_way_of_writing_the_bytes_gives_the_same_instruction() {
    for input in [
        "ff 02 00 7e 78 56 34 12",
        "ff02007e78563412\n",
        "\u{feff}FF 02 00 7E 78 56 34 12\r\n\r\n",
        "0xff,0x02,0x00,0x7e,0x78,0x56,0x34,0x12,",
        "0XFF 0x2 0x0 0X7E 0x78 0x56 0x34 0x12 # a comment",
        "\tv_mov_b32_e32 v0, 0x12345678   ; encoding: [0xff,0x02,0x00,0x7e,0x78,0x56,0x34,0x12]",
        "7E0002FF 12345678",
        "ff 02 00 7e 78 56 34 12 // a remark: this one",
        "ff 02 00 7e 78 56 34 12 ; a remark",
        r"\xff\x02\x00\x7e\x78\x56\x34\x12",
        "k.so:\tfile format elf64-amdgpu\n\t.text\n0000000000001600 <k>:\n7E0002FF 12345678",
        "7e0002ff, 12345678",
        "\tv_mov_b32_e32 v0, 0x12345678  // 000000001600: 7E0002FF 12345678 <k<a::b>+0x8>",
        "0x7ffff7fb1600 <k(a::b)+4>:\t0x7e0002ff\t0x12345678",
    ] {
        assert_eq!(
            decode("--target GFX90A").text_with(input),
            "v_mov_b32_e32 v0, 0x12345678\n",
            "{input:?}"
        );
    }
}

#[test]
fn eight_bare_digits_are_read_with_a_warning_unless_an_option_says_how() {
    for (arguments, warns) in [
        ("000081bf", true),
        ("BF810000", true),
        ("0xbf810000", false),
        ("--words bf810000", false),
        ("--bytes 000081BF", false),
    ] {
        let output = decode(&format!("-t gfx900 {arguments}")).run();
        assert_eq!(output.stdout, b"s_endpgm\n", "{arguments}");
        assert_eq!(!output.stderr.is_empty(), warns, "{arguments}");
    }
}

#[test]
fn json_gives_each_line_on_its_own_and_invalid_words_are_answers() {
    let input = "03 00 88 bf 00 00 81 bf\n\nff ff ff ff\nff 02 00 7e 00\n";
    let rows: Value =
        serde_json::from_str(&decode("-t gfx900 --json --address 1000").text_with(input)).unwrap();
    let fields =
        |row: &Value| json!(["line", "size", "text", "kind", "branch_target"].map(|key| &row[key]));
    assert_eq!(
        rows.as_array().unwrap().iter().map(fields).collect::<Value>(),
        json!([
            [1, 4, "s_cbranch_execz 3", "direct_branch_conditional", "0x1010"],
            [1, 4, "s_endpgm", "terminate", null],
            [3, 4, null, null, null],
            [4, 4, null, null, null],
            [4, 1, null, null, null],
        ])
    );
}

#[test]
fn wave_size_and_true16_are_options() {
    assert_eq!(decode("-t gfx1030 01 05 00 02").text(), "v_cndmask_b32_e32 v0, v1, v2, vcc_lo\n");
    assert_eq!(
        decode("-t gfx1030 --wave64 01 05 00 02").text(),
        "v_cndmask_b32_e32 v0, v1, v2, vcc\n"
    );
    assert_eq!(decode("-t gfx1201 01 05 00 64").text(), "v_add_f16_e32 v0, v1, v2\n");
    assert_eq!(
        decode("-t gfx1201 --true16 81 05 00 64").text(),
        "v_add_f16_e32 v0.l, v1.h, v2.l\n"
    );
    assert_eq!(
        decode("-t gfx1100 --true16=false 01 05 00 64").text(),
        "v_add_f16_e32 v0, v1, v2\n"
    );
}

#[test]
fn the_upper_bits_of_vgprs_last_to_the_end_of_a_line() {
    let text = decode("-t gfx1250").text_with("BF860001 7E000301\n0x7E000301\n");
    assert_eq!(text, "s_set_vgpr_msb 1\nv_mov_b32_e32 v0, v1 /*v257*/\nv_mov_b32_e32 v0, v1\n");
}

#[test]
fn a_bad_line_is_named_and_the_others_are_still_decoded() {
    let output = decode("-t gfx900").run_with("00 00 8z bf\n00 00 81 bf\n");
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(message.contains("line 1") && message.contains("8z"), "{message}");
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &b"s_endpgm\n"[..]));
}

#[test]
fn an_unknown_processor_gets_a_suggestion() {
    let output = decode("-t gxf900 00").run();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("gfx900"));
}
