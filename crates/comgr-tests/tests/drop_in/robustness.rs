//! Whatever the host does, and whatever else it has loaded, it lives.

use std::fs;

use crate::{bare, host, ours, quietly, samples, scratch};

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
fn every_bad_argument_is_refused() {
    for major in [2, 3] {
        let count = quietly(&mut host(&bare(major), &["careless"]));
        assert!(count.trim().parse::<u32>().unwrap() >= 300, "{count}");
    }
}

#[test]
fn any_thread_and_any_callback_may_call_in() {
    quietly(&mut host(&bare(3), &["concurrency"]));
}

#[test]
fn a_child_forked_beside_busy_threads_can_use_their_objects() {
    quietly(&mut host(&bare(3), &["fork", "readers"]));
}

#[test]
#[ignore = "needs clang"]
fn a_child_forked_during_a_compile_can_compile() {
    quietly(host(&ours(2), &["fork", "compile"]).env("AMD_COMGR_CACHE", "0"));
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
