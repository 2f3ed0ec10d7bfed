//! Forks while other threads are inside the library.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;

use crate::client::*;

/// Requires `work` to finish in a forked child.
#[track_caller]
pub fn in_child(work: impl Fn()) {
    let mut status = 0;
    // SAFETY: the child calls only the library and the allocator, and ends without destructors.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(30);
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            libc::_exit(outcome.is_err().into());
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    assert_eq!(status, 0, "the child hung or failed");
}

/// Forks `count` times while each job runs again and again on a thread. Each child does every job.
fn fork_beside(jobs: &[&(dyn Fn() + Sync)], count: usize) {
    // This program's own look-ups of functions must not be under way in a fork.
    jobs.iter().for_each(|job| job());
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        for job in jobs {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    job();
                }
            });
        }
        let forks = scope.spawn(|| {
            (0..count).for_each(|_| in_child(|| jobs.iter().for_each(|job| job())));
        });
        let outcome = forks.join();
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
}

/// The children use the very objects that the threads are changing and reading.
pub fn beside_readers() {
    let object = saxpy();
    let shared = data(kind::EXECUTABLE, "in", &object);
    let address = get!(symbol_get_info(get!(symbol_lookup(shared, c"saxpy")).unwrap(), 5)).unwrap();
    let symbolizer = AtomicU64::new(Symbolizer::new(shared).unwrap().0);

    let make_handles = || {
        let handles = [(); 50].map(|()| get!(create_data(kind::BYTES)).unwrap());
        handles.into_iter().for_each(|data| must!(release_data(data)));
    };
    let read_anew = || {
        must!(set_data(shared, object.len(), object.as_ptr()));
        let root = get!(get_data_metadata(shared)).unwrap();
        assert_eq!(get!(get_metadata_map_size(root)), Ok(3));
        must!(destroy_metadata(root));
        assert!(get!(symbol_lookup(shared, c"saxpy.kd")).is_ok());
    };
    let symbolize_anew = || {
        let old = Symbolizer(symbolizer.load(Ordering::Acquire));
        assert!(old.symbolize(address, true).contains("saxpy at "));
        let new = Symbolizer::new(shared).unwrap();
        must!(destroy_symbolizer_info(symbolizer.swap(new.0, Ordering::AcqRel)));
    };
    fork_beside(&[&make_handles, &read_anew, &symbolize_anew], 100);
    from_and_beside_callbacks(shared, &read_anew);
}

/// A fork must not wait for a callback, which may be waiting for it.
fn from_and_beside_callbacks(data: Handle, work: &(dyn Fn() + Sync)) {
    let root = get!(get_data_metadata(data)).unwrap();
    for_each_entry(root, |key, _| in_child(|| assert!(tree(key).contains("amdhsa."))));

    let meeting = Barrier::new(2);
    thread::scope(|scope| {
        scope.spawn(|| for_each_entry(root, |_, _| _ = (meeting.wait(), meeting.wait())));
        for _ in 0..get!(get_metadata_map_size(root)).unwrap() {
            meeting.wait();
            in_child(work);
            meeting.wait();
        }
    });
}

pub fn beside_a_compile() {
    let compile = || {
        let source = File::new(kind::SOURCE, "a.s", "s_endpgm");
        Job::new("gfx90a", NO_LANGUAGE, &[]).make(ASSEMBLE, &[source], kind::RELOCATABLE, "a.s.o");
    };
    fork_beside(&[&compile], 4);
}
