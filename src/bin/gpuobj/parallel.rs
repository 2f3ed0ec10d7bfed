//! Work on all cores, with the results in order and few of them held at once.

use std::collections::VecDeque;
use std::sync::mpsc;

use rayon::Scope;

/// Runs `work` on the items in parallel, and `sink` on the results, in order and on this thread.
/// It stops at the first error from `sink`.
pub fn for_each<T: Send, R: Send, E>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
    sink: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let window = 4 * rayon::current_num_threads();
    rayon::in_place_scope(|scope| map(scope, items.into_iter(), window, &work).try_for_each(sink))
}

/// The results of `work` in order. At most `window` items are being worked on or waiting.
pub fn map<'scope, T: Send + 'scope, R: Send + 'scope>(
    scope: &Scope<'scope>,
    items: impl Iterator<Item = T>,
    window: usize,
    work: &'scope (impl Fn(T) -> R + Sync),
) -> impl Iterator<Item = R> {
    let mut items = items.fuse();
    let mut pending = VecDeque::new();
    std::iter::from_fn(move || {
        // If the pool's own threads waited here, none might be left to do the work.
        if rayon::current_thread_index().is_some() {
            return items.next().map(work);
        }
        for item in items.by_ref().take(window - pending.len()) {
            let (sender, receiver) = mpsc::sync_channel(1);
            scope.spawn(move |_| drop(sender.send(work(item))));
            pending.push_back(receiver);
        }
        // A worker that panicked sends nothing, and the scope passes its panic on.
        pending.pop_front()?.recv().ok()
    })
}
