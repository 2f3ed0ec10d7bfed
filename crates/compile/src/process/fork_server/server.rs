//! The side that runs inside clang or lld, before their `main`. They have one thread then.

#![expect(unsafe_code)]

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::sockopt::socket_peercred;
use rustix::process::{
    Pid, PidfdFlags, Signal, WaitOptions, getpid, getppid, pidfd_open,
    set_parent_process_death_signal, waitpid,
};
use rustix::stdio::{dup2_stderr, dup2_stdout};

use super::protocol::{IDLE_TIME, Request, SOCKET_VARIABLE, STARTED, address, encode_status};

/// Makes this process a fork server if it was started as one, and then returns only in each job's fork.
///
/// # Safety
///
/// Only the constructor of a shared library may call it. A process that is started as a server has that
/// library preloaded, and so has no other thread yet.
pub unsafe fn serve_if_asked() {
    let Some(name) = env::var_os(SOCKET_VARIABLE) else { return };
    // SAFETY: there is no other thread.
    unsafe {
        env::remove_var(SOCKET_VARIABLE);
        env::remove_var("LD_PRELOAD");
        env::remove_var("LD_BIND_NOW");
    }
    if !matches!(Server::detach(&name).and_then(Server::serve), Ok(Role::Job)) {
        exit();
    }
}

/// What a process is when it leaves the server's loop.
enum Role {
    Server,
    Job,
}

struct Process {
    pid: Pid,
    /// It becomes readable when the process ends.
    handle: OwnedFd,
}

impl Process {
    fn watch(pid: Pid) -> io::Result<Self> {
        Ok(Self { pid, handle: pidfd_open(pid, PidfdFlags::empty())? })
    }
}

struct Job {
    process: Process,
    connection: UnixStream,
}

enum Event {
    /// The host has ended, or has had no job for a while.
    Over,
    Connection,
    JobEnded(usize),
}

struct Server {
    host: Process,
    listener: UnixListener,
    jobs: Vec<Job>,
}

impl Server {
    /// Listens, and goes on as a fork whose parent has ended.
    fn detach(name: &OsStr) -> io::Result<Self> {
        let host = Process::watch(getppid().ok_or(Errno::SRCH)?)?;
        let listener = UnixListener::bind_addr(&address(name)?)?;
        env::set_current_dir("/")?;
        if fork()?.is_some() {
            exit();
        }
        Ok(Self { host, listener, jobs: Vec::new() })
    }

    fn serve(mut self) -> io::Result<Role> {
        let server = getpid();
        loop {
            match self.next_event()? {
                Event::Over => return Ok(Role::Server),
                Event::JobEnded(index) => report(self.jobs.swap_remove(index))?,
                Event::Connection => {
                    let (connection, _) = self.listener.accept()?;
                    if !socket_peercred(&connection).is_ok_and(|peer| peer.pid == self.host.pid) {
                        continue;
                    }
                    let Some(pid) = fork()? else {
                        return become_job(connection, server).map(|()| Role::Job);
                    };
                    self.jobs.push(Job { process: Process::watch(pid)?, connection });
                }
            }
        }
    }

    fn next_event(&self) -> io::Result<Event> {
        let jobs = self.jobs.iter().map(|job| job.process.handle.as_fd());
        let sources = [self.host.handle.as_fd(), self.listener.as_fd()].into_iter().chain(jobs);
        let mut sources: Vec<_> =
            sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)).collect();
        let limit = Timespec::try_from(IDLE_TIME).ok().filter(|_| self.jobs.is_empty());
        retry_on_intr(|| poll(&mut sources, limit.as_ref()))?;
        Ok(match sources.iter().position(|source| !source.revents().is_empty()) {
            None | Some(0) => Event::Over,
            Some(1) => Event::Connection,
            Some(position) => Event::JobEnded(position - 2),
        })
    }
}

fn report(mut job: Job) -> io::Result<()> {
    let (_, status) = waitpid(Some(job.process.pid), WaitOptions::empty())?.ok_or(Errno::CHILD)?;
    // The host may have stopped listening.
    _ = job.connection.write_all(&encode_status(status.as_raw()));
    Ok(())
}

/// Gives a fork what the host would have given a child of its own.
fn become_job(mut connection: UnixStream, server: Pid) -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    if getppid() != Some(server) {
        return Err(Errno::SRCH.into());
    }
    let mut bytes = Vec::new();
    connection.read_to_end(&mut bytes)?;
    let request = Request::decode(&bytes).ok_or(Errno::INVAL)?;
    env::set_current_dir(request.folder)?;
    // SAFETY: a fork has one thread.
    unsafe { env::set_var("TMPDIR", request.folder) };
    let log = File::create(request.log)?;
    dup2_stdout(&log)?;
    dup2_stderr(&log)?;
    connection.write_all(&[STARTED])
}

/// It gives the fork's ID in the parent, and `None` in the fork.
fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: there is no other thread, so the fork finds no lock taken.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        pid => Ok(Pid::from_raw(pid)),
    }
}

/// Ends without the destructors of a program that never began.
fn exit() -> ! {
    // SAFETY: it takes any integer.
    unsafe { libc::_exit(0) }
}
