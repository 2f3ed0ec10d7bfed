//! The host's side: starting a server, and handing it a job.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use gpuobj_object::layout::ELF_MAGIC;
use rustix::net::sockopt::socket_peercred;
use rustix::process::geteuid;

use super::protocol::{IDLE_TIME, Request, SOCKET_VARIABLE, address, decode_reply};
use crate::process::child::Child;

/// The response file, in the job's folder.
const ARGUMENTS: &str = "gpuobj-arguments";
/// So many runs in quick succession make a burst. A runtime that only starts up makes fewer.
const BURST: u64 = 6;

/// The fork servers of one compiler.
pub(crate) struct ForkServers {
    /// The shared library whose constructor calls [`serve_if_asked`](super::serve_if_asked).
    library: PathBuf,
    /// It keeps others from guessing a socket's name.
    secret: RandomState,
    created: Instant,
    /// When the last run began, in milliseconds since `created`.
    last_run: AtomicU64,
    runs_in_a_row: AtomicU64,
    /// A program that is linked statically, or a kernel before 5.3, can't serve.
    has_failed: AtomicBool,
}

impl ForkServers {
    /// It gives `None` for a path that `LD_PRELOAD` would split or expand.
    pub fn new(library: PathBuf) -> Option<Self> {
        let is_plain = !library.to_string_lossy().contains([' ', ':', '$']);
        is_plain.then(|| Self {
            library,
            secret: RandomState::new(),
            created: Instant::now(),
            last_run: AtomicU64::new(0),
            runs_in_a_row: AtomicU64::new(0),
            has_failed: AtomicBool::new(false),
        })
    }

    /// Runs a child as a server's fork. After `None` it has not run, and must be started the usual way.
    pub fn run(&self, child: &Child) -> Option<ExitStatus> {
        let folder = child.folder.filter(|_| child.interrupt.is_none())?;
        if !self.count_run() {
            return None;
        }
        let arguments = response_file(child.arguments)?;
        let name = self.socket_name(child.program)?;
        let server = connect(&name).or_else(|| self.start(child, &name))?;
        fs::write(folder.join(ARGUMENTS), arguments).ok()?;
        let status = ask(server, &Request { folder, log: child.log });
        _ = fs::remove_file(folder.join(ARGUMENTS));
        status
    }

    /// Counts a run, and says whether it is part of a burst.
    fn count_run(&self) -> bool {
        let now = self.created.elapsed().as_millis() as u64;
        let pause = now.saturating_sub(self.last_run.swap(now, Ordering::Relaxed));
        if u128::from(pause) > IDLE_TIME.as_millis() {
            self.runs_in_a_row.store(0, Ordering::Relaxed);
        }
        self.runs_in_a_row.fetch_add(1, Ordering::Relaxed) >= BURST
    }

    /// A forked host, another user and a replaced program each get a server of their own.
    fn socket_name(&self, program: &Path) -> Option<OsString> {
        let file = fs::metadata(program).ok()?;
        let owner = (std::process::id(), geteuid());
        let hash = self.secret.hash_one((owner, program, file.len(), file.modified().ok()));
        Some(format!("gpuobj-{hash:016x}").into())
    }

    fn start(&self, child: &Child, name: &OsStr) -> Option<UnixStream> {
        if self.has_failed.load(Ordering::Relaxed) || !can_serve(child.program) {
            return None;
        }
        let mut environment = child.environment.to_vec();
        environment.push(("LD_PRELOAD", self.library.clone().into()));
        // Otherwise each fork would look up the same symbols.
        environment.push(("LD_BIND_NOW", "1".into()));
        environment.push((SOCKET_VARIABLE, name.into()));
        let arguments = args![format!("@{ARGUMENTS}")];
        // This process ends as soon as it has forked the server, and only the socket tells how it went.
        _ = Child { arguments: &arguments, environment: &environment, ..*child }.run();
        let server = connect(name);
        self.has_failed.fetch_or(server.is_none(), Ordering::Relaxed);
        server
    }
}

/// clang and lld take a response file for any argument. A script in their place may not.
fn can_serve(program: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let mut magic = [0; ELF_MAGIC.len()];
    (name.starts_with("clang") || name.starts_with("ld.lld"))
        && File::open(program).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *ELF_MAGIC
}

/// Anyone can listen on an abstract socket, so only our own user's counts.
fn connect(name: &OsStr) -> Option<UnixStream> {
    let server = UnixStream::connect_addr(&address(name).ok()?).ok()?;
    (socket_peercred(&server).ok()?.uid == geteuid()).then_some(server)
}

fn ask(mut server: UnixStream, request: &Request) -> Option<ExitStatus> {
    server.write_all(&request.encode()).and_then(|()| server.shutdown(Shutdown::Write)).ok()?;
    let mut reply = Vec::new();
    // What came before an error still tells whether the program ran.
    _ = server.read_to_end(&mut reply);
    decode_reply(&reply)
}

/// The arguments in LLVM's quoting. It gives `None` for one that such a file can't hold.
fn response_file(arguments: &[OsString]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    for argument in arguments.iter().map(|argument| argument.as_bytes()) {
        if argument.is_empty() || argument.contains(&0) {
            return None;
        }
        text.push(b'"');
        for &byte in argument {
            text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    Some(text)
}
