//! What is to be run.

use std::ffi::OsString;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How often a wait looks whether it is interrupted.
pub(super) const PATIENCE: Duration = Duration::from_millis(50);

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
    /// Set to have it killed.
    pub interrupt: Option<&'a AtomicBool>,
}

impl Child<'_> {
    pub fn is_interrupted(&self) -> bool {
        self.interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    /// Runs it to its end. The status is `None` if the host took it first.
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    pub fn run(&self) -> std::io::Result<Option<std::process::ExitStatus>> {
        let log = std::fs::File::create(self.log)?;
        let mut command = std::process::Command::new(self.program);
        command.args(self.arguments).env_clear().envs(self.environment.iter().cloned());
        command.stdin(std::process::Stdio::null()).stdout(log.try_clone()?).stderr(log);
        if let Some(folder) = self.folder {
            command.current_dir(folder);
        }
        let mut child = command.spawn()?;
        while self.interrupt.is_some() && matches!(child.try_wait(), Ok(None)) {
            if self.is_interrupted() {
                child.kill()?;
            }
            std::thread::sleep(PATIENCE);
        }
        Ok(child.wait().ok())
    }
}
