//! Starting a child from inside someone else's process.
//!
//! The host may be huge, have descriptors open without `O_CLOEXEC`, block signals, preload
//! libraries, and ignore `SIGCHLD` or reap every child itself.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::ExitStatus;

/// A program to run, with no input.
pub(crate) struct Child<'a> {
    pub program: &'a Path,
    pub arguments: &'a [OsString],
    /// Its whole environment.
    pub environment: &'a [(&'a str, OsString)],
    /// Where it runs, if not where the host does.
    pub folder: Option<&'a Path>,
    /// The file that takes its standard output and error.
    pub log: &'a Path,
}

impl Child<'_> {
    /// Runs it to its end. The status is `None` if the host took it first.
    ///
    /// `std::process` can close descriptors only after a `fork`, which copies the host's page tables.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code)]
    pub fn run(&self) -> io::Result<Option<ExitStatus>> {
        use std::ffi::{CString, OsStr};
        use std::os::unix::ffi::OsStrExt;
        use std::os::unix::process::ExitStatusExt;

        let c_string = |text: &OsStr| CString::new(text.as_bytes()).map_err(io::Error::from);
        let pointers = |strings: &[CString]| -> Vec<*mut libc::c_char> {
            strings.iter().map(|s| s.as_ptr().cast_mut()).chain([std::ptr::null_mut()]).collect()
        };
        let check = |code| if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) };

        let arguments = self.arguments.iter().map(OsString::as_os_str);
        let arguments = [self.program.as_os_str()].into_iter().chain(arguments).map(c_string);
        let arguments: Vec<CString> = arguments.collect::<io::Result<_>>()?;
        let environment: Vec<CString> = (self.environment.iter())
            .map(|(name, value)| c_string(&[name.as_ref(), value.as_os_str()].join("=".as_ref())))
            .collect::<io::Result<_>>()?;
        let folder = self.folder.map(|folder| c_string(folder.as_os_str())).transpose()?;
        let log = c_string(self.log.as_os_str())?;
        let (argv, envp) = (pointers(&arguments), pointers(&environment));

        let mut pid = 0;
        // SAFETY: glibc's `init` functions only zero these structures, and they are destroyed once.
        // Every string ends with a zero, both lists end with a null, and all outlive the calls.
        unsafe {
            let (mut actions, mut attributes, mut signals) = std::mem::zeroed();
            libc::posix_spawn_file_actions_init(&mut actions);
            libc::posix_spawnattr_init(&mut attributes);
            libc::sigemptyset(&mut signals);
            libc::posix_spawnattr_setsigmask(&mut attributes, &signals);
            // clang waits for children of its own.
            libc::sigaddset(&mut signals, libc::SIGCHLD);
            libc::posix_spawnattr_setsigdefault(&mut attributes, &signals);
            let flags = libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF;
            libc::posix_spawnattr_setflags(&mut attributes, flags as libc::c_short);

            let create = libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC;
            let (null, log) = (c"/dev/null".as_ptr(), log.as_ptr());
            let prepared = [
                libc::posix_spawn_file_actions_addopen(&mut actions, 0, null, libc::O_RDONLY, 0),
                libc::posix_spawn_file_actions_addopen(&mut actions, 1, log, create, 0o600),
                libc::posix_spawn_file_actions_adddup2(&mut actions, 1, 2),
                libc::posix_spawn_file_actions_addclosefrom_np(&mut actions, 3),
                folder.as_ref().map_or(0, |folder| {
                    libc::posix_spawn_file_actions_addchdir_np(&mut actions, folder.as_ptr())
                }),
            ];
            let started = prepared.into_iter().try_for_each(check).and_then(|()| {
                let (program, argv, envp) = (argv[0], argv.as_ptr(), envp.as_ptr());
                check(libc::posix_spawn(&mut pid, program, &actions, &attributes, argv, envp))
            });
            libc::posix_spawn_file_actions_destroy(&mut actions);
            libc::posix_spawnattr_destroy(&mut attributes);
            started?;
        }

        let mut status = 0;
        // SAFETY: `status` outlives the call.
        while unsafe { libc::waitpid(pid, &mut status, 0) } != pid {
            // With SIGCHLD ignored, the call still lasts until the child ends, and then fails.
            if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return Ok(None);
            }
        }
        Ok(Some(ExitStatus::from_raw(status)))
    }

    /// Runs it to its end. The status is `None` if the host took it first.
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    pub fn run(&self) -> io::Result<Option<ExitStatus>> {
        let log = std::fs::File::create(self.log)?;
        let mut command = std::process::Command::new(self.program);
        command.args(self.arguments).env_clear().envs(self.environment.iter().cloned());
        command.stdin(std::process::Stdio::null()).stdout(log.try_clone()?).stderr(log);
        if let Some(folder) = self.folder {
            command.current_dir(folder);
        }
        Ok(command.spawn()?.wait().ok())
    }
}

/// Keeps a C host clean under valgrind. `tempfile` has `std` allocate a handle for the calling thread,
/// to which `std` keeps only a pointer into the middle. Other threads free theirs when they end, and
/// the main thread's would count as possibly lost.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
pub(crate) fn keep_main_thread_reachable() {
    static MAIN: std::sync::OnceLock<std::thread::Thread> = std::sync::OnceLock::new();
    // SAFETY: both calls take nothing and cannot fail.
    if unsafe { libc::gettid() == libc::getpid() } {
        MAIN.get_or_init(std::thread::current);
    }
}
