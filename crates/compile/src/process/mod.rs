//! Starting a child from inside someone else's process.
//!
//! The host may be huge, have descriptors open without `O_CLOEXEC`, block signals, preload
//! libraries, and ignore `SIGCHLD` or reap every child itself.

mod child;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod fork_server;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod spawn;

pub(crate) use child::Child;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) use fork_server::ForkServers;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use fork_server::serve_if_asked;

/// Keeps a C host clean under valgrind. `tempfile` has `std` allocate a handle for the calling thread,
/// to which `std` keeps only a pointer into the middle. Other threads free theirs when they end, and
/// the main thread's would count as possibly lost.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
pub(crate) fn keep_main_thread_reachable() {
    // A forked child would wait for ever on a lock that another thread held.
    static MAIN: once_cell::race::OnceBox<std::thread::Thread> = once_cell::race::OnceBox::new();
    // SAFETY: both calls take nothing and cannot fail.
    if unsafe { libc::gettid() == libc::getpid() } {
        MAIN.get_or_init(|| Box::new(std::thread::current()));
    }
}
