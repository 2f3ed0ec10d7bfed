//! Work on all cores, with the results in order and few of them held at once.
//!
//! There is no pool: each call starts its own threads and ends them, so it works in a forked child.
//! A call from within another's work stays on its thread, since the cores are busy already.

use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Scope};

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// How many threads a call from this thread may use. `RAYON_NUM_THREADS` overrides the number of
/// cores, as it does in most Rust programs.
pub fn threads() -> usize {
    if IS_WORKER.get() {
        return 1;
    }
    let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    asked.or_else(|| thread::available_parallelism().ok()).map_or(1, std::num::NonZero::get)
}

/// Starts a worker, unless the system refuses another thread.
fn spawn<'scope>(scope: &'scope Scope<'scope, '_>, work: impl FnOnce() + Send + 'scope) -> bool {
    let as_worker = || {
        IS_WORKER.set(true);
        work();
    };
    thread::Builder::new().spawn_scoped(scope, as_worker).is_ok()
}

/// Runs `work` on this thread, and on up to `threads - 1` others at the same time.
pub(crate) fn on_threads(threads: usize, work: &(dyn Fn() + Sync)) {
    thread::scope(|scope| {
        for _ in 1..threads {
            spawn(scope, work);
        }
        work();
    });
}

/// Runs `work` on the items in parallel, and `sink` on the results, in order and on this thread.
/// It stops at the first error from `sink`.
pub fn for_each<T: Send, R: Send, E>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
    mut sink: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let threads = threads();
    map_on(threads, items, 4 * threads, work, |results| {
        for result in results {
            sink(result)?;
        }
        Ok(())
    })
}

/// Gives `consume` the results of `work` in order. At most `window` items are being worked on or
/// waiting. The items are taken, and `consume` runs, on this thread. A single item starts no thread.
pub fn map<T: Send, R: Send, O>(
    items: impl IntoIterator<Item = T>,
    window: usize,
    work: impl Fn(T) -> R + Sync,
    consume: impl FnOnce(&mut dyn Iterator<Item = R>) -> O,
) -> O {
    map_on(threads(), items, window, work, consume)
}

fn map_on<T: Send, R: Send, O>(
    threads: usize,
    items: impl IntoIterator<Item = T>,
    window: usize,
    work: impl Fn(T) -> R + Sync,
    consume: impl FnOnce(&mut dyn Iterator<Item = R>) -> O,
) -> O {
    let mut items = items.into_iter().fuse().peekable();
    let most_workers = threads.min(window);
    if most_workers <= 1 {
        return consume(&mut items.map(work));
    }
    let (jobs, queue) = mpsc::channel();
    let queue = Mutex::new(queue);
    thread::scope(|scope| {
        // The workers end when this is dropped, at the end of the scope.
        let jobs = jobs;
        let mut workers = 0;
        let mut pending = VecDeque::new();
        let mut results = std::iter::from_fn(|| {
            while pending.len() < window
                && let Some(item) = items.next()
            {
                let has_company = workers > 0 || items.peek().is_some();
                if has_company && workers < most_workers && spawn(scope, || serve(&queue, &work)) {
                    workers += 1;
                }
                if workers == 0 {
                    return Some(work(item));
                }
                let (sender, receiver) = mpsc::sync_channel(1);
                jobs.send((item, sender)).ok()?;
                pending.push_back(receiver);
            }
            let result = pending.pop_front()?.recv().ok()?;
            Some(result.unwrap_or_else(|panic| resume_unwind(panic)))
        });
        consume(&mut results)
    })
}

/// An item, and where its result goes.
type Job<T, R> = (T, SyncSender<thread::Result<R>>);

fn serve<T, R>(queue: &Mutex<Receiver<Job<T, R>>>, work: &impl Fn(T) -> R) {
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
    while let Some((item, result)) = next() {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(item)));
        // Nobody waits for the results once the consumer has stopped.
        if result.send(outcome).is_err() {
            break;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn results_come_in_order_also_from_nested_calls() {
        let sum_to = |end: u32| map(0..end, 4, |n| n, |numbers| numbers.sum::<u32>());
        let sums: Vec<_> = map(0..200, 8, sum_to, |sums| sums.collect());
        assert_eq!(sums, Vec::from_iter((0..200_u32).map(|n| n * n.saturating_sub(1) / 2)));
    }

    #[test]
    fn work_stays_within_the_window_of_a_consumer_that_stops() {
        let started = AtomicUsize::new(0);
        let work = |_| started.fetch_add(1, Ordering::Relaxed);
        map(0.., 4, work, |results| results.take(10).count());
        assert!((10..=14).contains(&started.into_inner()));
    }

    #[test]
    #[should_panic = "item 5"]
    fn a_panic_reaches_the_caller() {
        map(0..100, 4, |n| assert!(n != 5, "item 5"), |results| results.count());
    }
}
