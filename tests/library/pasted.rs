//! Pasted text is read rightly, or refused. The lines are what the tools that they name print.

use std::fs::File;

use gpuobj::pasted::bytes::Reader;
use gpuobj::pasted::{address, amount};
use testkit::RunExt;

use crate::{SAXPY, assert_has, gpuobj, parts, rows};

/// `v_add_f32_e32 v1, 1.0, v2` and `s_cbranch_execz 3`.
const CODE: [u8; 8] = [0xf2, 0x04, 0x02, 0x02, 0x03, 0x00, 0x88, 0xbf];

#[test]
fn each_tools_spelling_gives_the_same_bytes_with_no_guess() {
    for (tool, text) in [
        ("Python's repr", r"b'\xf2\x04\x02\x02\x03\x00\x88\xbf'"),
        ("a bytearray", r"code = bytearray(b'\xf2\x04\x02\x02\x03\x00\x88\xbf')"),
        ("C", r#""\xf2\x04\x02\x02" "\x03\x00\x88\xbf";"#),
        ("gdb's char array", r#"$1 = "\362\004\002\002\003\000\210\277""#),
        ("Python's hex(':')", "f2:04:02:02:03:00:88:bf"),
        (".NET", "F2-04-02-02-03-00-88-BF"),
        ("Rust's {:x?}", "[f2, 4, 2, 2, 3, 0, 88, bf]"),
        ("gdb's x/g", "0x1600 <k>:\t0xbf880003020204f2"),
        ("gdb's x/h", "0x1600 <k>:\t0x04f2\t0x0202\t0x0003\t0xbf88"),
        ("gdb's p/x", "$2 = {0x20204f2, 0xbf880003}"),
        ("gdb's disassemble /r", "=> 0x1600 <+0>:\tf2 04 02 02 03 00 88 bf\tv_add_f32 v1, v[2:3]"),
        ("Python's map(hex)", "['0x20204f2', '0xbf880003']"),
        ("assembly", "\t.long 0x020204f2, 3213361155 // two words"),
        ("assembly", ".byte 0xf2, 4, 2, 2\n.short 3, 0xbf88"),
        ("assembly", ".quad 0xbf880003020204f2"),
        ("a listing", "  001600  .long 0x020204f2\n  001604  .long 0xbf880003"),
        ("xxd", "00000000: f204 0202 0300 88bf                      ........"),
        ("hexdump -C", "00000000  f2 04 02 02 03 00 88 bf         |........|\n00000008"),
        ("hexdump", "0000000 04f2 0202 0003 bf88\n0000008"),
        ("od -tx4", "0000000 020204f2 bf880003\n0000010"),
        ("od -Ax -tx1z", "000000 f2 04 02 02 03 00 88 bf          >........<\n000008"),
        ("readelf -x", "Hex dump of section '.text':\n  0x00001600 f2040202 030088bf     ........"),
        ("objdump -s", "Contents of section .text:\n 1600 f2040202 030088bf     ........"),
        ("Linux", "[  12.5] amdgpu: Code: f2 04 02 02 <03> 00 88 bf"),
    ] {
        let reading = Reader::new(None).read_all(text).unwrap_or_else(|e| panic!("{tool}: {e}"));
        assert_eq!((&reading.bytes[..], reading.guess), (&CODE[..], None), "{tool}");
    }
}

#[test]
fn letters_in_a_string_or_a_dump_are_bytes_and_show_the_order() {
    // `v_mov_b32_e32 v0, 0x232f2f41`, whose last bytes look like comments.
    let expected = [0xff, 0x02, 0x00, 0x7e, b'A', b'/', b'/', b'#'];
    for text in [
        r"b'\xff\x02\x00~A//#'",
        "00000000: ff02007e 412f2f23                    ...~A//#",
        "00000000: 7e0002ff 232f2f41                    ...~A//#",
    ] {
        let reading = Reader::new(None).read(text).unwrap();
        assert_eq!((&reading.bytes[..], reading.guess), (&expected[..], None), "{text}");
    }
}

#[test]
fn text_that_could_mean_two_things_is_refused_or_comes_with_its_guess() {
    for text in [
        "[242, 4, 2, 2]",
        "[12, 4, 2, 20]",
        "f2040202 030088bf",
        "bf880003020204f2",
        "04f2 0202",
        "0x4f2 0x202",
        "0xf2 0x14 0x12 0x12 0xbf880003",
        "020204f2:bf880003",
        "020204f2 03 00 88 bf",
        "0000000 002362 001002",
        "00000000: 020204f2 bf880003                    ........",
        "0x00000000bf880003020204f2",
        r"b'\xf2\x04\x02",
        r#""\362\004", '\002' <repeats 2 times>"#,
        "b'f2040202'",
        ".long 010",
        ".byte 0x1f2",
        "s_cbranch_execz 3  // 0x14",
        "  001f10  s_waitcnt lgkmcnt(0)",
        "0000000 0000 0000\n*",
    ] {
        let reading = Reader::new(None).read_all(text);
        assert!(reading.as_ref().map_or(true, |r| r.guess.is_some()), "{text}: {reading:?}");
    }
}

#[test]
fn decode_reads_its_own_directives_and_a_word_without_its_leading_zero() {
    for text in ["0x20204f2", ".long 0x020204f2", ".byte 0xf2, 0x04, 0x02, 0x02"] {
        let (_, printed, errors) = parts(gpuobj("decode -t gfx90a").arg(text).run());
        assert_eq!((&*printed, &*errors), ("v_add_f32_e32 v1, 1.0, v2\n", ""));
    }
}

#[test]
fn a_tools_whole_line_gives_its_one_address() {
    for line in [
        "#0  0x0000000000001f10 in saxpy (n=1, a=2, x=0x7ffff0000000) at saxpy.hip:31",
        "#12 0x1f10 in add<float> (a=0xdead) at add.h:3",
        "=> 0x1f10 <_Z5saxpy+16>:\ts_load_dword s0, s[4:5], 0x10",
        "   0x1f10 <reduce<float>(float const*)+16>:\t0xbf8cc07f\t0x7d980000",
        "$1 = (void (*)()) 0x1f10 <saxpy+16>",
        "pc             0x1f10      0x1f10 <saxpy(int, float)+16>",
        "Breakpoint 1 at 0x1f10: file saxpy.hip, line 31.",
        "frame #0: 0x0000000000001f10 a.out`saxpy at saxpy.hip:31:7",
        "wave_3: pc=0x1f10 (kernel_code_entry=0x1f00, kernargs=0x7f00) (stopped, reason: MEMORY_VIOLATION)",
        "  001f10  s_waitcnt lgkmcnt(0)",
        "\ts_load_dword s0, s[4:5], 0x10    // 000000001F10: C0020002 00000010",
        "0000000000001f10 <saxpy>:",
    ] {
        assert_eq!(address::all_in(line).map_err(|e| e.to_string()), Ok(vec![0x1f10]), "{line}");
    }
}

#[test]
fn a_line_without_a_clear_address_gives_none() {
    for line in [
        "#0  saxpy (n=1, x=0x7ffff0000000) at saxpy.hip:31",
        "Line 31 of \"saxpy.hip\" starts at address 0x1f10 <saxpy+16> and ends at 0x1f20 <saxpy+32>.",
        "add a face to 0x10 and 0x20",
        "0x10 0x2g 0x30",
    ] {
        assert!(address::all_in(line).is_err(), "{line}");
    }
}

#[test]
fn lines_may_end_in_any_way() {
    let lines = |text: &str| -> Vec<_> {
        let json = gpuobj("decode -t gfx90a --json").text_with(text);
        let rows: Vec<serde_json::Value> = serde_json::from_str(&json).unwrap();
        rows.iter().map(|row| row["line"].as_u64().unwrap()).collect()
    };
    for end in ["\n", "\r\n", "\r"] {
        assert_eq!(lines(&["0xbf810000", "", "0xbf810000"].join(end)), [1, 3], "{end:?}");
    }
}

#[test]
fn a_line_without_end_is_refused() {
    for command in ["decode -t gfx90a", &format!("symbolize {SAXPY} -t gfx90a")] {
        let output = gpuobj(command).stdin(File::open("/dev/zero").unwrap()).output().unwrap();
        let (status, _, errors) = parts(output);
        assert_eq!(status, Some(2));
        assert_has(&errors, "line 1 is longer than the limit of 64 MiB");
    }
}

#[test]
fn amounts_are_read_as_people_type_them() {
    for text in ["49152", " 49,152 ", "0xC000", "48K", "48 KiB", "48kb", "49_152"] {
        assert_eq!(amount::bytes(text).ok(), Some(49152), "{text}");
    }
    for text in ["1024", "1,024", "32x32", "32,32,1", "(16, 16, 4)", "0x400"] {
        assert_eq!(amount::workgroup_size(text).ok(), Some(1024), "{text}");
    }
    assert!(["1,5K", "1.5K", "-1", "4194304K", ""].iter().all(|text| amount::bytes(text).is_err()));
    assert!(["0", "16x0", "x"].iter().all(|text| amount::workgroup_size(text).is_err()));
}

#[test]
fn products_name_targets_in_every_flag() {
    assert_eq!(rows(&mut gpuobj(&format!("list {SAXPY} -t mi300x")))[0]["target"], "gfx942");
    let check = format!("check {SAXPY} --gpu 'RX 7900 XTX, gfx90a gfx942' --gpu 'Radeon 8060S'");
    let gpus: Vec<_> = rows(&mut gpuobj(&check)).iter().map(|row| row["gpu"].clone()).collect();
    assert_eq!(gpus, ["gfx1100", "gfx90a", "gfx942", "gfx1151"]);
    assert_eq!(gpuobj("decode -t MI210 0xbf810000").text(), "s_endpgm\n");
}
