//! What the command does on a terminal: the pager, and the front page of its help.

#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::FromRawFd;
use std::process::{Command, Stdio};
use std::ptr;

use testkit::{RunExt, tempdir};

use crate::{SAXPY, assert_has, gpuobj};

/// Runs a command whose output goes to a terminal of 24 lines, and gives what that shows.
#[expect(unsafe_code)]
fn on_terminal(mut command: Command) -> String {
    let size = libc::winsize { ws_row: 24, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
    let (mut screen, mut side) = (0, 0);
    // SAFETY: the pointers are valid, and the two new descriptors belong to nothing else.
    let (mut screen, side) = unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut side, ptr::null_mut(), ptr::null(), &size), 0);
        for descriptor in [screen, side] {
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        }
        (File::from_raw_fd(screen), File::from_raw_fd(side))
    };
    command.env("TERM", "xterm").env("NO_COLOR", "1").stdin(Stdio::null());
    let mut child = command.stdout(side.try_clone().unwrap()).stderr(side).spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // Reading ends with an error once no process has the other side.
    _ = screen.read_to_end(&mut shown);
    assert!(child.wait().unwrap().success());
    String::from_utf8(shown).unwrap().replace("\r\n", "\n")
}

fn with_pager(arguments: &str, pager: &str) -> String {
    let mut command = gpuobj(&format!("{arguments} {SAXPY}"));
    command.env("GPUOBJ_PAGER", pager);
    on_terminal(command)
}

#[test]
fn only_what_is_longer_than_the_screen_goes_to_the_pager() {
    let listing = gpuobj("disasm").arg(SAXPY).text();
    let marked = String::from_iter(listing.lines().map(|line| format!("> {line}\n")));
    assert_eq!(with_pager("disasm", "sed 's/^/> /'"), marked);
    assert_eq!(with_pager("list", "sed 's/^/> /'"), gpuobj("list").arg(SAXPY).text());
    assert_eq!(with_pager("disasm --no-pager", "sed 's/^/> /'"), listing);
}

#[test]
fn a_pager_that_is_missing_or_leaves_early_is_no_error() {
    let listing = gpuobj("disasm").arg(SAXPY).text();
    assert_eq!(with_pager("disasm", ""), listing);
    assert_eq!(with_pager("disasm", "/nowhere/less"), listing);
    assert_eq!(with_pager("disasm", "true"), "");
}

#[test]
fn the_pager_is_not_run_by_a_shell() {
    let folder = tempdir().unwrap();
    let shown = with_pager("disasm", &format!("echo > {}/made", folder.path().display()));
    assert_has(&shown, "/made");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn help_lists_commands_under_the_question_that_they_answer() {
    let help = gpuobj("--help").text();
    let group = help.split("\n\n").find(|group| group.starts_with("Why won't it run")).unwrap();
    let commands = group.lines().skip(1).filter_map(|line| line.split_whitespace().next());
    assert_eq!(Vec::from_iter(commands), ["check", "lint"]);
    assert!(help.lines().all(|line| line.chars().count() <= 100), "{help}");
}
