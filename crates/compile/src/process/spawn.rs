//! Running a child with glibc. `std::process` can close descriptors only after a `fork`, which copies
//! the host's page tables.

#![expect(unsafe_code)]

use std::ffi::{CString, OsStr, OsString, c_char, c_int};
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use libc::pid_t;

use super::child::{Child, PATIENCE};

/// The child's descriptor for its end of the lifeline.
const LIFELINE: c_int = 3;
/// The `fcntl` that chooses which signal `O_ASYNC` sends. The `libc` crate lacks it.
const F_SETSIG: c_int = 10;

impl Child<'_> {
    /// Runs it to its end. The status is `None` if the host took it first.
    pub fn run(&self) -> io::Result<Option<ExitStatus>> {
        let (theirs, ours) = io::pipe()?;
        let pid = self.spawn(&theirs)?;
        kill_on_hangup(theirs, if self.interrupt.is_some() { -pid } else { pid });
        Ok(self.wait(pid, &ours))
    }

    fn spawn(&self, lifeline: &PipeReader) -> io::Result<pid_t> {
        let arguments = self.arguments.iter().map(OsString::as_os_str);
        let arguments = [self.program.as_os_str()].into_iter().chain(arguments).map(c_string);
        let arguments: Vec<CString> = arguments.collect::<io::Result<_>>()?;
        let environment: Vec<CString> = (self.environment.iter())
            .map(|(name, value)| c_string(&[name.as_ref(), value.as_os_str()].join("=".as_ref())))
            .collect::<io::Result<_>>()?;
        let folder = self.folder.map(|folder| c_string(folder.as_os_str())).transpose()?;
        let log = c_string(self.log.as_os_str())?;
        let argv = pointers(&arguments);
        let envp = pointers(&environment);
        let mut flags = libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF;
        if self.interrupt.is_some() {
            flags |= libc::POSIX_SPAWN_SETPGROUP;
        }

        let mut pid = 0;
        // SAFETY: glibc's `init` functions only zero these structures, and they are destroyed once.
        // Every string ends with a zero, both lists end with a null, and all outlive the calls.
        unsafe {
            let mut attributes = std::mem::zeroed();
            let mut signals = std::mem::zeroed();
            libc::posix_spawnattr_init(&mut attributes);
            libc::sigemptyset(&mut signals);
            libc::posix_spawnattr_setsigmask(&mut attributes, &signals);
            // clang waits for children of its own.
            libc::sigaddset(&mut signals, libc::SIGCHLD);
            libc::posix_spawnattr_setsigdefault(&mut attributes, &signals);
            libc::posix_spawnattr_setflags(&mut attributes, flags as libc::c_short);

            let actions = &mut std::mem::zeroed();
            libc::posix_spawn_file_actions_init(actions);
            let create = libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC;
            let null = c"/dev/null".as_ptr();
            let prepared = [
                libc::posix_spawn_file_actions_adddup2(actions, lifeline.as_raw_fd(), LIFELINE),
                libc::posix_spawn_file_actions_addopen(actions, 0, null, libc::O_RDONLY, 0),
                libc::posix_spawn_file_actions_addopen(actions, 1, log.as_ptr(), create, 0o600),
                libc::posix_spawn_file_actions_adddup2(actions, 1, 2),
                libc::posix_spawn_file_actions_addclosefrom_np(actions, LIFELINE + 1),
                folder.as_ref().map_or(0, |folder| {
                    libc::posix_spawn_file_actions_addchdir_np(actions, folder.as_ptr())
                }),
            ];
            let started = prepared.into_iter().try_for_each(check).and_then(|()| {
                check(libc::posix_spawn(
                    &mut pid,
                    argv[0],
                    actions,
                    &attributes,
                    argv.as_ptr(),
                    envp.as_ptr(),
                ))
            });
            libc::posix_spawn_file_actions_destroy(actions);
            libc::posix_spawnattr_destroy(&mut attributes);
            started.map(|()| pid)
        }
    }

    fn wait(&self, pid: pid_t, lifeline: &PipeWriter) -> Option<ExitStatus> {
        let mut is_watching = self.interrupt.is_some();
        let mut status = 0;
        loop {
            let options = if is_watching { libc::WNOHANG } else { 0 };
            // SAFETY: `status` outlives the call.
            match unsafe { libc::waitpid(pid, &mut status, options) } {
                0 if self.is_interrupted() => {
                    // SAFETY: the child has not been waited for, so the group is still its own.
                    unsafe { libc::kill(-pid, libc::SIGKILL) };
                    is_watching = false;
                }
                0 => is_watching = !hangs_up_soon(lifeline),
                -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
                // With SIGCHLD ignored, the call still lasts until the child ends, and then fails.
                -1 => return None,
                _ => return Some(ExitStatus::from_raw(status)),
            }
        }
    }
}

/// Has the kernel kill a process, or a group if `owner` is negative, when the pipe's other end closes.
/// That happens however the host ends, and needs no signal handler in it.
fn kill_on_hangup(lifeline: PipeReader, owner: pid_t) {
    // SAFETY: the descriptor is open, and each of these takes an integer.
    unsafe {
        libc::fcntl(lifeline.as_raw_fd(), libc::F_SETOWN, owner);
        libc::fcntl(lifeline.as_raw_fd(), F_SETSIG, libc::SIGKILL);
        libc::fcntl(lifeline.as_raw_fd(), libc::F_SETFL, libc::O_ASYNC);
    }
}

/// Waits a little for the child's end of the pipe to close, as it does when the child ends.
fn hangs_up_soon(lifeline: &PipeWriter) -> bool {
    let mut watched = libc::pollfd { fd: lifeline.as_raw_fd(), events: 0, revents: 0 };
    // SAFETY: `watched` is the one entry, and outlives the call.
    unsafe { libc::poll(&mut watched, 1, PATIENCE.as_millis() as c_int) > 0 }
}

fn c_string(text: &OsStr) -> io::Result<CString> {
    Ok(CString::new(text.as_bytes())?)
}

fn pointers(strings: &[CString]) -> Vec<*mut c_char> {
    strings.iter().map(|text| text.as_ptr().cast_mut()).chain([std::ptr::null_mut()]).collect()
}

fn check(code: c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}
