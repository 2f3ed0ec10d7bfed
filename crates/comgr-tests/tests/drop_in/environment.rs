//! The environment variables.

use std::fs;
use std::process::Command;

use testkit::RunExt;

use crate::{bare, host, ours, quietly, scratch, write_program};

#[test]
#[ignore = "needs clang"]
fn the_environment_redirects_logs_and_keeps_temporaries() {
    let folder = scratch("environment");
    let build = |variables: &[(&str, &str)]| {
        let mut host = host(&ours(2), &["build"]);
        quietly(host.arg(&folder).env("TMPDIR", &folder).envs(variables.iter().copied()))
    };
    let verbose = ("AMD_COMGR_EMIT_VERBOSE_LOGS", "1");
    let no_log = "log object: \"\"\n";
    assert_eq!(build(&[("AMD_COMGR_EMIT_VERBOSE_LOGS", "0")]), no_log);
    assert!(build(&[verbose]).starts_with("log object: \"amd_comgr_do_action:"));
    assert!(
        build(&[("AMD_COMGR_REDIRECT_LOGS", "no/such")])
            .contains("cannot redirect the log to no/such")
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);

    let printed = build(&[verbose, ("AMD_COMGR_REDIRECT_LOGS", "stdout")]);
    for line in [
        "\t  ActionKind: AMD_COMGR_ACTION_COMPILE_SOURCE_TO_BC\n",
        "\t     Options: \"-DQUOTE=\\\"x\\\"\"\n",
        "\tReturnStatus: AMD_COMGR_STATUS_SUCCESS\n",
        "amd_comgr_release_data: AMD_COMGR_STATUS_ERROR_INVALID_ARGUMENT: not a live Data handle",
        no_log,
    ] {
        assert!(printed.contains(line), "{line:?} is not in {printed}");
    }

    fs::write(folder.join("log"), "earlier\n").unwrap();
    assert_eq!(build(&[verbose, ("AMD_COMGR_REDIRECT_LOGS", "log")]), no_log);
    assert!(
        fs::read_to_string(folder.join("log"))
            .unwrap()
            .starts_with("earlier\namd_comgr_do_action:")
    );

    build(&[("AMD_COMGR_TIME_STATISTICS", "1"), ("AMD_COMGR_SAVE_TEMPS", "1")]);
    let times = fs::read_to_string(folder.join("PerfStatsLog.txt")).unwrap();
    assert!(
        times.starts_with("AMD_COMGR_ACTION_COMPILE_SOURCE_TO_BC ") && times.ends_with(" ms\n")
    );
    assert!(fs::read_dir(&folder).unwrap().any(|entry| entry.unwrap().path().is_dir()));
}

/// The status and the log object of a HIP compile that fails unless `VALUE` is defined.
fn compile_hip(major: u32, variables: &[(&str, &str)]) -> String {
    let folder = scratch(&format!("variables{major}"));
    let mut host = host(&ours(major), &["hip"]);
    quietly(host.current_dir(&folder).env("TMPDIR", &folder).envs(variables.iter().copied()))
}

#[test]
#[ignore = "needs clang"]
fn version_3_follows_the_newer_variables_and_version_2_does_not() {
    let folder = scratch("variables3");
    let level = |level| compile_hip(3, &[("AMD_COMGR_LOG_LEVEL", level)]);
    let marks = ["undeclared identifier", "error: compiling", "\"-nogpuinc\" \"", "ActionKind"];
    for (number, shown) in [("0", 1), ("1", 2), ("3", 3), ("4", 4)] {
        let log = level(number);
        assert_eq!(marks.map(|mark| log.contains(mark)), [0, 1, 2, 3].map(|n| n < shown), "{log}");
    }

    let variables = [
        ("AMD_COMGR_DRIVER_OPTIONS_APPEND", "-O1  -DVALUE=7"),
        ("AMD_COMGR_USE_EMBEDDED_LIBCXX", "force"),
        ("AMD_COMGR_SAVE_LLVM_TEMPS", "1"),
        ("AMD_COMGR_TIME_STATISTICS", "1"),
        ("AMD_COMGR_TIME_STATISTICS_GRANULARITY", "us"),
        ("AMD_COMGR_REDIRECT_LOGS", "log"),
    ];
    let printed = compile_hip(3, &variables);
    let redirected = fs::read_to_string(folder.join("log")).unwrap();
    assert!(printed.starts_with("status 0\n") && redirected.contains(" us\n"), "{printed}");
    for log in [printed, redirected] {
        assert!(log.contains("carries no C++ headers"), "{log}");
    }
    let kept = Command::new("find").arg(&folder).args(["-name", "*.hipi"]).text();
    assert!(fs::read_to_string(kept.trim()).unwrap().contains("value = 7;"));

    assert_eq!(compile_hip(2, &variables).trim(), "status 1");
    assert!(fs::read_to_string(scratch("variables2").join("log")).unwrap().contains(" ms\n"));
}

#[test]
fn the_cache_identifier_changes_with_the_compiler_and_its_libraries() {
    let llvm = scratch("identifier");
    let bitcode = llvm.join("amdgcn/bitcode");
    fs::create_dir_all(&bitcode).unwrap();
    fs::create_dir(llvm.join("bin")).unwrap();
    let files = [llvm.join("bin/clang-22"), bitcode.join("ocml.bc"), bitcode.join("ockl.bc")];
    files.iter().for_each(|file| write_program(file, ""));
    let identifier = || {
        let mut host = host(&bare(3), &["cache identifier"]);
        quietly(host.env("LLVM_PATH", &llvm).env("HIP_DEVICE_LIB_PATH", &bitcode))
    };

    let mut last = identifier();
    assert_eq!(identifier(), last);
    for file in &files {
        write_program(file, "replaced");
        assert_ne!(std::mem::replace(&mut last, identifier()), last, "{}", file.display());
    }
}
