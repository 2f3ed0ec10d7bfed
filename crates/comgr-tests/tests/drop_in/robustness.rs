//! Whatever the host does, and whatever else it has loaded, it lives.

use std::fs;

use crate::{host, ours, quietly, samples, scratch};

#[test]
#[ignore = "needs clang"]
fn careless_calls_and_damaged_inputs_end_no_host_and_print_nothing() {
    let log = scratch("careless").join("log");
    for major in [2, 3] {
        let temporary = scratch(&format!("careless{major}"));
        let mut host = host(&ours(major), &["careless"]);
        if major == 3 {
            host.env("AMD_COMGR_EMIT_VERBOSE_LOGS", "1").env("AMD_COMGR_REDIRECT_LOGS", &log);
        }
        let count = quietly(host.arg(samples::folder()).env("TMPDIR", &temporary));
        assert!(count.trim().parse::<u32>().unwrap() >= 600, "{count}");
        assert_eq!(fs::read_dir(temporary).unwrap().count(), 0, "files were left behind");
    }
    // A panic that is caught looks like any other error, except in the log.
    let log = fs::read_to_string(log).unwrap();
    assert!(log.contains("not a live Data handle"));
    assert_eq!(log.lines().find(|line| line.contains("a fault in the library")), None);
}

#[test]
#[ignore = "needs clang"]
fn any_thread_and_any_callback_may_call_in() {
    quietly(host(&ours(3), &["concurrency"]).arg(samples::folder().join("v4-gfx906.so")));
}

#[test]
#[ignore = "needs clang and libLLVM-15"]
fn every_action_works_beside_another_llvm() {
    for major in [2, 3] {
        quietly(
            host(&ours(major), &["actions"])
                .arg(samples::folder())
                .env("LD_PRELOAD", "libLLVM-15.so.1"),
        );
    }
}

#[test]
#[ignore = "needs clang"]
fn the_environment_redirects_logs_and_keeps_temporaries() {
    let folder = scratch("environment");
    let build = |variables: &[(&str, &str)]| {
        let mut host = host(&ours(3), &["build"]);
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
