//! What a host and a fork server agree on. Each job has a connection of its own.

use std::ffi::OsStr;
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::SocketAddr;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

/// The variable that asks a program to serve, and names the socket. Its number changes with this
/// protocol, since the library's file may be replaced under a running host.
pub(super) const SOCKET_VARIABLE: &str = "GPUOBJ_SERVER_SOCKET_1";
/// A server ends when it has had no job for this long.
pub(super) const IDLE_TIME: Duration = Duration::from_secs(3);
/// The fork sends this when it is about to run the program. The server adds its status when it ends.
pub(super) const STARTED: u8 = b'+';

pub(super) fn address(name: &OsStr) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(name.as_bytes())
}

/// Where a job runs, and the file that takes what it prints.
pub(super) struct Request<'a> {
    pub folder: &'a Path,
    pub log: &'a Path,
}

impl<'a> Request<'a> {
    pub fn encode(&self) -> Vec<u8> {
        [self.folder, self.log].map(|path| path.as_os_str().as_bytes()).join(&0)
    }

    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let mut paths = bytes.split(|&byte| byte == 0).map(OsStr::from_bytes).map(Path::new);
        Some(Self { folder: paths.next()?, log: paths.next()? })
    }
}

pub(super) fn encode_status(wait_status: i32) -> [u8; 4] {
    wait_status.to_le_bytes()
}

/// How a job ended, given all that came back. It is `None` if the program never ran.
pub(super) fn decode_reply(reply: &[u8]) -> Option<ExitStatus> {
    match *reply {
        [STARTED, a, b, c, d] => Some(ExitStatus::from_raw(i32::from_le_bytes([a, b, c, d]))),
        // The server was killed, as by Ctrl-C, and so was the job.
        [STARTED] => Some(ExitStatus::from_raw(libc::SIGKILL)),
        _ => None,
    }
}
