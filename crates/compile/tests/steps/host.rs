//! Living in a host with habits of its own. Each test runs itself again, as such a host.

use std::process::Command;

use gpuobj_compile::{Compiler, Emit, Error, Input, Language};
use testkit::RunExt;

use crate::support::*;

/// Whether this is the host. If not, it runs `test` in one that bash has prepared with `habits`.
fn is_host(test: &str, habits: &str) -> bool {
    if std::env::var_os("IS_HOST").is_some() {
        return true;
    }
    let mut host = Command::new("bash");
    host.args(["-c", &format!("{habits} \"$@\""), "host"]).arg(std::env::current_exe().unwrap());
    let report = host.args(["--ignored", "--exact", test]).env("IS_HOST", "1").text();
    assert!(report.contains("1 passed"), "{report}");
    false
}

#[test]
#[ignore = "needs clang and device libraries"]
fn success_errors_and_crashes_are_told_apart_when_sigchld_is_ignored() {
    let name = "host::success_errors_and_crashes_are_told_apart_when_sigchld_is_ignored";
    if !is_host(name, "exec env --ignore-signal=CHLD") {
        return;
    }
    assert!(Command::new("true").status().is_err(), "the status should be lost");
    let machine = Machine::new();
    let compile = |options: &str, source: &str| {
        let job = job("gfx90a").options(options.split(' '));
        let source = Input::new("k.cl", source.as_bytes());
        machine.compiler().compile(&job, source, Language::OpenCl12, Emit::Executable)
    };
    assert!(contains(&done(compile("", KERNEL)).bytes, "k.kd"));
    assert!(matches!(compile("", "error"), Err(Error::Failed { .. })));
    assert!(matches!(
        compile("", "void f(void); kernel void k() { f(); }"),
        Err(Error::Failed { .. })
    ));
    assert!(matches!(compile("", "#pragma clang __debug crash"), Err(Error::Crashed { .. })));
    assert!(matches!(compile("--version", KERNEL), Err(Error::NoOutput { .. })));
}

#[test]
#[ignore = "needs device libraries"]
fn a_child_gets_no_descriptors_preloads_or_blocked_signals() {
    let name = "host::a_child_gets_no_descriptors_preloads_or_blocked_signals";
    if !is_host(name, "exec 7</dev/null env --block-signal=USR1 LD_PRELOAD=libm.so.6 CPATH=/") {
        return;
    }
    assert!(std::path::Path::new("/proc/self/fd/7").exists());
    let report =
        "test -e /proc/$$/fd/7 && echo descriptor; env; exec grep SigBlk /proc/self/status";
    let machine = Machine::new().with_clang(report);
    let compiler = Compiler::with_env(
        std::env::vars_os()
            .chain(machine.variables.iter().map(|(name, value)| (name.into(), value.clone()))),
    );
    let error = compiler
        .compile(&job("gfx90a"), Input::new("k", b""), Language::OpenCl12, Emit::Bitcode)
        .unwrap_err();
    let log = error.log();
    assert!(log.contains("SigBlk:\t0000000000000000"), "{log}");
    assert!(["descriptor", "LD_PRELOAD", "CPATH"].iter().all(|word| !log.contains(word)), "{log}");
}
