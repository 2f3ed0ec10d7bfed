//! clang and lld stay loaded during a burst of compiles. That changes no result, and they end with the host.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use testkit::RunExt;

use crate::{host, ours, scratch};

/// A host whose descendants can be told by the folder in their environment.
fn marked_host(folder: &Path, scenario: &[&str]) -> Command {
    let mut host = host(&ours(2), scenario);
    host.env("AMD_COMGR_CACHE", "0").env("TMPDIR", folder);
    host
}

/// The IDs of that host's fork servers and their jobs.
fn served(folder: &Path) -> Vec<String> {
    let mark = format!("TMPDIR={}/", folder.display());
    let has = |id: &str, file: &str, text: &str| {
        let bytes = fs::read(format!("/proc/{id}/{file}")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).contains(text)
    };
    let ids = fs::read_dir("/proc").unwrap().flatten().flat_map(|e| e.file_name().into_string());
    ids.filter(|id| has(id, "cmdline", "@gpuobj-arguments") && has(id, "environ", &mark)).collect()
}

#[track_caller]
fn wait_until_none_is_left(folder: &Path) {
    let start = Instant::now();
    while let [id, ..] = &served(folder)[..] {
        assert!(start.elapsed() < Duration::from_secs(60), "process {id} is still there");
        sleep(Duration::from_millis(50));
    }
}

#[test]
#[ignore = "needs clang"]
fn a_burst_gives_the_same_bytes_and_logs_and_idle_servers_end() {
    let [with, without] = ["1", "0"].map(|setting| {
        let folder = scratch(&format!("burst{setting}"));
        let mut host = marked_host(&folder, &["burst"]);
        host.env("GPUOBJ_FORK_SERVER", setting).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut host = host.spawn().unwrap();
        let lines = BufReader::new(host.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let results: Vec<String> = lines.take_while(|line| line != "done").collect();
        assert_eq!(served(&folder).is_empty(), setting == "0");
        wait_until_none_is_left(&folder);
        assert!(host.wait().unwrap().success());
        assert_eq!(fs::read_dir(folder).unwrap().count(), 0, "files were left behind");
        results
    });
    assert_eq!(with.len(), 7);
    assert_eq!(with, without);
}

#[test]
#[ignore = "needs clang"]
fn a_hung_job_ends_with_its_host_and_fails_with_its_server() {
    for victim in ["host", "server"] {
        let folder = scratch(&format!("hung-{victim}"));
        let pipe = folder.join("pipe");
        Command::new("mkfifo").arg(&pipe).text();
        let mut host = marked_host(&folder, &["burst", "hang"]).arg(&pipe).spawn().unwrap();
        // This returns once clang has opened the pipe, and clang then waits for text.
        let _writer = File::options().write(true).open(&pipe).unwrap();
        let processes = served(&folder);
        assert!(processes.len() >= 2, "a server and its job were expected: {processes:?}");
        if victim == "host" {
            host.kill().unwrap();
        } else {
            let is_server = |id: &&String| {
                fs::read_link(format!("/proc/{id}/cwd")).is_ok_and(|cwd| cwd == Path::new("/"))
            };
            for id in processes.iter().filter(is_server) {
                #[expect(unsafe_code)]
                // SAFETY: it takes two integers.
                unsafe {
                    libc::kill(id.parse().unwrap(), libc::SIGKILL);
                }
            }
        }
        assert_eq!(host.wait().unwrap().success(), victim == "server");
        wait_until_none_is_left(&folder);
    }
}
