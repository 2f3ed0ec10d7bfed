//! A progress bar on standard error, for work that turns out to be long.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

const DELAY: Duration = Duration::from_millis(400);
const STEPS: u64 = 1000;

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Set once results reach the screen or a pager, where a bar would be drawn over them.
static IS_SCREEN_TAKEN: AtomicBool = AtomicBool::new(false);

fn bar() -> MutexGuard<'static, Option<ProgressBar>> {
    BAR.lock().unwrap_or_else(PoisonError::into_inner)
}

fn clear() {
    if let Some(bar) = bar().take() {
        bar.finish_and_clear();
    }
}

/// Shows how far a pass has come, from 0 to 1, once it has taken a while and if standard error is a
/// terminal. At 1 the bar is gone.
pub(super) fn set(done: f64) {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let is_due = START.elapsed() >= DELAY && !IS_SCREEN_TAKEN.load(Ordering::Relaxed);
    if done >= 1.0 {
        clear();
    } else if is_due && io::stderr().is_terminal() {
        let new = || {
            let style = ProgressStyle::with_template("reading {wide_bar} {percent:>3}%");
            ProgressBar::new(STEPS).with_style(style.expect("the template is valid"))
        };
        bar().get_or_insert_with(new).set_position((done * STEPS as f64) as u64);
    }
}

/// Takes the bar off the screen while something else is printed.
pub(super) fn suspend<T>(print: impl FnOnce() -> T) -> T {
    match &*bar() {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

pub(super) fn yield_to_output() {
    static IS_FILE: LazyLock<bool> = LazyLock::new(|| gpuobj::FileId::of_stdout().is_some());
    if !*IS_FILE && !IS_SCREEN_TAKEN.swap(true, Ordering::Relaxed) {
        clear();
    }
}
