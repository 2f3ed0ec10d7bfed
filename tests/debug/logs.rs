//! `fault`, on the real debug agent's output and on the messages that have no pc.

use std::fs;

use gpuobj::Opener;
use gpuobj::fault::{Options, Report};
use testkit::{RunExt, tempdir};

use crate::dumps::{sample, stack_lines};
use crate::{assert_has, gpuobj, json, run};

const ASSERT: &str = "agent-assert.txt";
const VIOLATION: &str = "agent-memory-violation.txt";

const MESSAGES: &str = include_str!("../samples/faults/messages.txt");

fn text(name: &str) -> String {
    fs::read_to_string(sample(name)).unwrap()
}

fn read(log: &str) -> Report {
    let options =
        Options::new().search(sample("clang22-O0.hsaco")).search(sample("clang22-O2.hsaco"));
    Opener::new().fault_in(log.as_bytes(), &options.variables(true)).unwrap()
}

fn wrapped(log: &str, width: usize) -> String {
    let pieces = |line: &str| match line.is_empty() {
        true => "\n".to_owned(),
        false => line
            .as_bytes()
            .chunks(width)
            .map(|it| format!("{}\n", str::from_utf8(it).unwrap()))
            .collect(),
    };
    log.lines().map(pieces).collect()
}

fn prefixed(log: &str, prefix: impl Fn(usize) -> String) -> String {
    log.lines().enumerate().map(|(number, line)| format!("{}{line}\n", prefix(number))).collect()
}

#[test]
fn each_log_gives_its_line_with_its_code_object_and_without() {
    for (log, code, line, stack) in [
        (ASSERT, "clang22-O0.hsaco", 8, [8, 14, 19, 26]),
        (VIOLATION, "clang22-O2.hsaco", 9, [0, 13, 19, 26]),
    ] {
        let group = &json(gpuobj("fault").arg(sample(log)).arg(sample(code)))["groups"][0];
        assert_eq!(group["culprits"][0]["frames"][0]["line"], line);
        assert_eq!((stack_lines(group), &group["kernels"]), (json!(stack), &json!(["walk"])));

        let group = &json(gpuobj("fault").arg(sample(log)))["groups"][0];
        assert_eq!(group["culprits"][0]["frames"][0]["line"], line);
        assert_eq!(group["stack_end"], "the code object is not found");
    }
}

#[test]
fn a_code_object_is_found_by_its_saved_name_or_its_uri_and_another_build_is_refused() {
    let dir = tempdir().unwrap();
    let saved = dir.path().join("memory___4711_offset_0x55d000001000_size_10304");
    fs::copy(sample("clang22-O0.hsaco"), &saved).unwrap();
    let lines = |log: &str, folder: Option<&std::path::Path>| {
        let report = gpuobj("fault").args(["--json", "-"]).args(folder).text_with(log);
        stack_lines(&serde_json::from_str::<serde_json::Value>(&report).unwrap()["groups"][0])
    };
    assert_eq!(lines(&text(ASSERT), Some(dir.path())), json!([8, 14, 19, 26]));
    let with_file = |name| {
        let uri = format!("file://{}", sample(name).display());
        text(ASSERT).replace("memory://4711#offset=0x55d000001000&size=10304", &uri)
    };
    assert_eq!(lines(&with_file("clang22-O0.hsaco"), None), json!([8, 14, 19, 26]));
    assert_eq!(lines(&with_file("clang22-O2.hsaco"), None), json!([8]));
}

#[test]
fn wrapping_prefixes_and_crlf_change_nothing() {
    for log in [text(ASSERT), text(VIOLATION)] {
        let clean = read(&log).groups;
        let rank = |log: &str| prefixed(log, |_| "[rank3]: ".into());
        let timed =
            prefixed(&log, |n| format!("2026-03-01 12:00:{:02}.{:03} 7: ", n % 60, n % 999));
        let mut forms = vec![log.replace('\n', "\r\n"), rank(&log), timed];
        forms.push(log.lines().map(|line| format!("\x1b[1;31m{line}\x1b[0m\n")).collect());
        forms.push(format!("\u{feff}{}", &log[log.find("wave_").unwrap()..]));
        forms.push(log.replace("    loaded at", "Epoch 3 of 9\n    loaded at"));
        for width in [61, 80, 100, 132] {
            forms.extend([
                wrapped(&log, width),
                wrapped(&rank(&log), width),
                rank(&wrapped(&log, width)),
            ]);
        }
        for (number, form) in forms.iter().enumerate() {
            assert_eq!(read(form).groups, clean, "form {number}");
        }
    }
}

#[test]
fn interleaved_processes_are_told_apart_by_their_prefixes_and_never_mixed_without() {
    let interleave = |prefixes: [&str; 2]| {
        let logs = [ASSERT, VIOLATION].map(text);
        let lines = logs.iter().zip(prefixes).flat_map(|(log, prefix)| {
            log.lines().enumerate().map(move |(number, line)| (number, format!("{prefix}{line}\n")))
        });
        let mut lines: Vec<_> = lines.collect();
        lines.sort_by_key(|(number, _)| *number);
        read(&lines.into_iter().map(|(_, line)| line).collect::<String>())
    };
    let depths = |report: Report| report.groups.iter().map(|it| it.stack.len()).collect::<Vec<_>>();
    assert_eq!(depths(interleave(["1: ", "12: "])), [4, 4]);
    assert_eq!(depths(interleave(["", ""])), [1, 1]);
}

#[test]
fn waves_at_one_place_are_one_group_and_their_addresses_are_held_against_the_faulting_page() {
    let log = text(VIOLATION);
    let report = read(&[&log, &log.replace("wave_1:", "wave_2:"), MESSAGES].concat());
    let [group] = &report.groups[..] else { panic!("{report:?}") };
    assert_eq!(group.waves, [1, 2]);
    assert_eq!(group.culprits[0].touches_faulting_page, Some(true));
}

/// clang 22 compiles `p[i]` with a signed `i` to such an access for gfx1250, with no sign extension before it.
#[test]
#[ignore = "needs clang"]
fn on_gfx1250_an_offset_in_a_vgpr_is_signed_and_may_be_scaled() {
    let dir = tempdir().unwrap();
    let source = "kernel void k(global long *p) { p[(int)__builtin_amdgcn_workitem_id_x() - (int)p[1]] = 7; }";
    let file = testkit::compile_opencl(dir.path(), "k", source, &["-mcpu=gfx1250"]);
    let code = gpuobj::open(&file).unwrap().instructions(&Default::default()).unwrap();
    let at = code.iter().position(|row| row.text.contains("global_store_b64")).unwrap();
    let (store, after) = (&code[at], &code[at + 1]);
    assert!(store.text.contains("scale_offset"), "{}", store.text);

    let lanes = String::from_iter((0..32).map(|lane| format!(" [{lane}] {:08x}", -1 - lane)));
    let vectors = String::from_iter((0..8).map(|number| format!("  v{number}:{lanes}\n")));
    let scalars = String::from_iter((0..16).map(|number| format!("  s{number}: 00001000\n")));
    let log = format!(
        "wave_1: pc={} (stopped, reason: MEMORY_VIOLATION)\n\nscalar registers:\n{scalars}\n\
         vector registers:\n{vectors}\nsystem registers:\n  exec: 00000003\n\n\
         Disassembly for function k:\n    code object: file://{}\n    loaded at: [0x0-0x8000]\n\
         \x20=> {0} <+0>:    {}\n\nEnd of disassembly.\n",
        after.address,
        file.display(),
        after.text,
    );
    let report = json!(read(&log));
    let addresses = &report["groups"][0]["culprits"][0]["addresses"];
    let expected =
        json!([{"lane": 0, "address": "0x100000000ff8"}, {"lane": 1, "address": "0x100000000ff0"}]);
    assert_eq!(addresses, &expected, "{report}");
}

#[test]
fn messages_without_a_pc_have_their_fields_explained_however_they_are_wrapped() {
    assert_has(
        &gpuobj("fault").arg("-").text_with(MESSAGES),
        &[
            "node 3:",
            "reason Page not present or supervisor privilege: nothing is mapped",
            "address 0x0: at or near 0",
            "status HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION: an address outside",
            "grid 8192 x 1 x 1",
            "kernel blur(float*, int)",
            "client TCP: a vector load",
            "access write",
            "vmid 8",
            "HSA_TOOLS_LIB=librocm-debug-agent.so.2",
        ],
    );
    let fields = |log: &str| -> Vec<_> {
        read(log)
            .messages
            .into_iter()
            .map(|it| (it.kind, it.kernel, it.address, it.fields))
            .collect()
    };
    assert_eq!(fields(MESSAGES).len(), 5);
    for width in [60, 80, 100] {
        assert_eq!(fields(&wrapped(MESSAGES, width)), fields(MESSAGES), "{width}");
    }
    assert_eq!(fields(&prefixed(MESSAGES, |n| format!("[ 512.{n:06}] "))), fields(MESSAGES));
}

#[test]
fn a_log_with_no_fault_says_so() {
    let (status, _, errors) = run(gpuobj("fault").arg(sample("stack.hip")));
    assert_eq!(status, 2);
    assert_has(&errors, &["no GPU fault in this log"]);
}

/// The shape that users' reports have: the launch comes before the error, and only may have a name.
#[test]
fn each_launch_keeps_its_own_kernel_and_packet() {
    let failure = |name: &str, size: u32| {
        format!(
            "{name}VGPU=0x5601 SWq=0x7e13, HWq=0x7e14, id=1\n\
             \tgrid=[{size}, 1, 1], workgroup=[64, 1, 1]\n\
             \tkernel_obj=0x7e12d0004940, kernarg_address=0x0x7e12f0000000\n\
             :0:rocdevice.cpp :3100: 817 us:  Callback: Queue 0x7e14 aborting with error : \
             HSA_STATUS_ERROR_EXCEPTION: an exception. code: 0x1016\n"
        )
    };
    let long = format!("_Z{0}{1}v", 120, "k".repeat(120));
    let log = failure("Kernel Name: _Z4blurv\n", 1)
        + &failure("", 2)
        + &failure(&format!("Kernel Name: {long}\n"), 3);
    for log in [wrapped(&log, 80), prefixed(&log, |_| "[rank3]: ".into()), log] {
        let messages = read(&log).messages;
        let facts = messages.iter().map(|it| json!([it.kernel, it.fields[0].value, it.count]));
        let expected = [
            json!(["_Z4blurv", "1 x 1 x 1", 1]),
            json!([null, "HSA_STATUS_ERROR_EXCEPTION", 3]),
            json!([null, "2 x 1 x 1", 1]),
            json!([long, "3 x 1 x 1", 1]),
        ];
        assert_eq!(facts.collect::<Vec<_>>(), expected, "{log}");
    }
}

#[test]
fn older_and_rarer_messages_are_read_and_a_status_that_was_unreadable_is_not_decoded() {
    let driver = |status| {
        format!(
            "amdgpu 0000:0b:00.0: [gfxhub0] retry page fault (src_id:0 ring:0 vmid:8 pasid:1)\n\
             amdgpu 0000:0b:00.0:   at page 0x00007e11c4a00000 from 27\n\
             amdgpu 0000:0b:00.0: VM_L2_PROTECTION_FAULT_STATUS:{status}\n\
             amdgpu 0000:0b:00.0:   Faulty UTCL2 client ID: CB (0x0)"
        )
    };
    let cases = [
        (&*driver("0xFFFFFFFF"), "0000:0b:00.0|0x7e11c4a00000|0xffffffff"),
        (&driver("0x00000000"), "0000:0b:00.0|0x7e11c4a00000|0x00000000"),
        ("Device::callbackQueue aborting with status: 0x100f", "HSA_STATUS_ERROR_INVALID_ISA"),
        (
            "Queue at 0x7e13 inactivated due to async error:\n\tHSA_STATUS_ERROR_MEMORY_FAULT: x",
            "HSA_STATUS_ERROR_MEMORY_FAULT",
        ),
        (
            "System event (HSA_AMD_GPU_MEMORY_FAULT_EVENT: write access to a read-only page)\n\
             Faulting page: 0x7e11c4a00000\nabort",
            "0x7e11c4a00000|Write access to a read-only page",
        ),
    ];
    for (log, expected) in cases {
        let [message] = &read(log).messages[..] else { panic!("{log}") };
        let values: Vec<_> = message.fields.iter().map(|field| &*field.value).collect();
        assert_eq!(values.join("|"), expected);
    }
}

#[test]
fn words_that_other_programs_print_too_are_no_fault() {
    assert!(read("Kernel Name: blur\nDuration: 3 ms\nbroker: Queue error, retrying\n").is_empty());
}

#[test]
fn a_file_that_is_not_text_is_named_and_not_called_free_of_faults() {
    for (file, cause) in [("clang22-O0.hsaco", "an ELF file"), ("host.core.zst", "with zstd")] {
        let (status, _, errors) = run(gpuobj("fault").arg(sample(file)));
        assert_eq!(status, 2);
        assert_has(&errors, &[file, cause]);
    }
}
