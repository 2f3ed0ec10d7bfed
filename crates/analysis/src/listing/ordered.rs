//! Renders the pieces of a listing on several threads, and writes them in order.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::buffer::Buffer;
use crate::parallel;

/// A piece that grows past this waits for its turn and streams, so that memory stays bounded.
const BUFFER_BYTES: usize = 1 << 20;

/// How many finished pieces may wait for an earlier one, for each thread.
const WAITING_PER_THREAD: usize = 2;

struct Queue<'w> {
    out: &'w mut (dyn Write + Send),
    /// The piece whose text comes next.
    turn: usize,
    waiting: BTreeMap<usize, Buffer>,
    spare: Vec<Buffer>,
    /// The first failure. Nothing is written after it.
    error: Option<io::Error>,
}

impl Queue<'_> {
    fn write(&mut self, text: &mut Buffer) {
        if self.error.is_none() {
            self.error = self.out.write_all(text.as_bytes()).err();
        }
        text.truncate(0);
    }
}

struct Shared<'w> {
    queue: Mutex<Queue<'w>>,
    advanced: Condvar,
    most_waiting: usize,
}

impl<'w> Shared<'w> {
    fn wait_until(&self, ready: impl Fn(&Queue) -> bool) -> MutexGuard<'_, Queue<'w>> {
        let queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        let queue = self.advanced.wait_while(queue, |queue| queue.error.is_none() && !ready(queue));
        queue.unwrap_or_else(PoisonError::into_inner)
    }
}

/// Where one thread puts the text of the piece that it is rendering.
pub(super) struct Sink<'s, 'w> {
    pub text: Buffer,
    piece: usize,
    shared: &'s Shared<'w>,
}

impl Sink<'_, '_> {
    /// Writes the text out if there is much of it. Call this between lines.
    #[inline]
    pub fn make_room(&mut self) {
        if self.text.len() >= BUFFER_BYTES {
            self.shared.wait_until(|queue| queue.turn == self.piece).write(&mut self.text);
        }
    }

    /// Hands the piece over. Returns whether the output still works.
    fn finish(&mut self) -> bool {
        let room = |queue: &Queue| queue.waiting.len() < self.shared.most_waiting;
        let mut guard = self.shared.wait_until(|queue| queue.turn == self.piece || room(queue));
        let queue = &mut *guard;
        if queue.turn == self.piece {
            queue.write(&mut self.text);
            queue.turn += 1;
            while let Some(mut text) = queue.waiting.remove(&queue.turn) {
                queue.write(&mut text);
                queue.spare.push(text);
                queue.turn += 1;
            }
            self.shared.advanced.notify_all();
        } else {
            let empty = queue.spare.pop().unwrap_or_default();
            queue.waiting.insert(self.piece, mem::replace(&mut self.text, empty));
        }
        queue.error.is_none()
    }
}

impl Drop for Sink<'_, '_> {
    /// A thread that unwinds never takes its turn, and the others must not wait for it.
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.shared.wait_until(|_| true).error = Some(io::ErrorKind::Other.into());
        }
        self.shared.advanced.notify_all();
    }
}

/// Writes what `render` makes of each piece. The thread that rendered a piece writes it if it can,
/// while the text is still in its cache.
pub(super) fn write<P: Sync>(
    pieces: &[P],
    out: &mut (dyn Write + Send),
    render: impl Fn(&P, &mut Sink) + Sync,
) -> io::Result<()> {
    let threads = match pieces.len() {
        ..=1 => 1,
        many => many.min(parallel::threads()),
    };
    write_on(threads, pieces, out, render)
}

fn write_on<P: Sync>(
    threads: usize,
    pieces: &[P],
    out: &mut (dyn Write + Send),
    render: impl Fn(&P, &mut Sink) + Sync,
) -> io::Result<()> {
    let queue = Queue { out, turn: 0, waiting: BTreeMap::new(), spare: Vec::new(), error: None };
    let shared = Shared {
        queue: Mutex::new(queue),
        advanced: Condvar::new(),
        most_waiting: threads * WAITING_PER_THREAD,
    };
    let next = AtomicUsize::new(0);
    let work = || {
        let mut sink = Sink { text: Buffer::default(), piece: 0, shared: &shared };
        loop {
            sink.piece = next.fetch_add(1, Ordering::Relaxed);
            let Some(piece) = pieces.get(sink.piece) else { break };
            render(piece, &mut sink);
            if !sink.finish() {
                break;
            }
        }
    };
    parallel::on_threads(threads, &work);
    let queue = shared.queue.into_inner().unwrap_or_else(PoisonError::into_inner);
    queue.error.map_or(Ok(()), Err)
}

/// Groups neighbouring items into pieces whose text fits in a core's cache.
pub(super) fn pieces<T>(items: &[T], code_bytes: impl Fn(&T) -> usize) -> Vec<&[T]> {
    const PIECE_CODE_BYTES: usize = 6 << 10;
    let mut total = 0;
    let ends_piece = |item: &T| {
        total += code_bytes(item);
        let full = total >= PIECE_CODE_BYTES;
        if full {
            total = 0;
        }
        full
    };
    items.split_inclusive(ends_piece).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lengths() -> Vec<(u8, usize)> {
        (0..200).map(|n| (n, if n % 50 == 7 { 3000 } else { usize::from(n % 5) })).collect()
    }

    fn render(&(byte, kilobytes): &(u8, usize), sink: &mut Sink) {
        for _ in 0..kilobytes {
            sink.text.push([byte; 1024]);
            sink.make_room();
            assert!(sink.text.len() < BUFFER_BYTES);
        }
    }

    #[test]
    fn uneven_pieces_come_out_in_order_through_bounded_buffers() {
        let mut out = Vec::new();
        write_on(5, &lengths(), &mut out, render).unwrap();
        let expected: Vec<_> = lengths().iter().map(|&(byte, n)| vec![byte; n * 1024]).collect();
        assert!(out == expected.concat());
    }

    #[test]
    fn a_failed_write_stops_every_thread() {
        let result = write_on(5, &lengths(), &mut &mut [0; 5000][..], render);
        assert_eq!(result.unwrap_err().kind(), io::ErrorKind::WriteZero);
    }
}
