//! The accesses that may be outstanding at one place.

use gpuobj_target::Generation;

use super::Wait;
use super::queue::Queue;

/// The most accesses that are followed at once, which keeps time and memory linear.
pub(super) const CAPACITY: usize = 512;

/// One access, in one of its queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pending {
    /// The index of its event.
    pub event: u32,
    pub queue: Queue,
    /// The fewest accesses that have joined its queue after it, on any path. In a queue that has no
    /// order it stays 0. A wait covers the access if it lets no more than this many remain.
    pub age: u8,
    /// Whether it may be left out in silence, to leave room for others.
    pub is_optional: bool,
}

impl Pending {
    fn key(&self) -> (u32, Queue) {
        (self.event, self.queue)
    }

    pub fn is_covered_by(&self, wait: Wait, generation: Generation) -> bool {
        wait.count(self.queue.counter(generation)).is_some_and(|count| count <= self.age)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct State {
    /// In order of event and queue.
    pub pending: Vec<Pending>,
    /// Whether LDS has been given any data, on some path.
    pub lds_has_data: bool,
    /// Whether an access was left out for lack of room, on some path.
    pub has_overflowed: bool,
}

impl State {
    /// Makes the accesses that are in a queue older by one. The wave stalls while a counter is full,
    /// so an access that has a counter's worth behind it has finished.
    pub fn age(&mut self, queue: Queue, generation: Generation) {
        if queue.is_ordered() {
            let limit = queue.counter(generation).limit(generation);
            self.pending.retain_mut(|pending| {
                pending.age += u8::from(pending.queue == queue);
                pending.queue != queue || pending.age < limit
            });
        }
    }

    /// Adds an access or makes it younger, and tells whether that changed anything.
    pub fn insert(&mut self, new: Pending) -> bool {
        match self.pending.binary_search_by_key(&new.key(), Pending::key) {
            Ok(place) if self.pending[place].age <= new.age => return false,
            Ok(place) => self.pending[place].age = new.age,
            Err(_) if new.is_optional && self.pending.len() >= CAPACITY / 16 => return false,
            Err(_) if self.pending.len() >= CAPACITY => {
                return !std::mem::replace(&mut self.has_overflowed, true);
            }
            Err(place) => self.pending.insert(place, new),
        }
        true
    }

    /// Takes in what another path brings, and tells whether that changed anything.
    pub fn join(&mut self, other: &Self) -> bool {
        let flags = (self.lds_has_data, self.has_overflowed);
        self.lds_has_data |= other.lds_has_data;
        self.has_overflowed |= other.has_overflowed;
        let mut has_changed = flags != (self.lds_has_data, self.has_overflowed);
        if self.pending.is_empty() {
            self.pending.clone_from(&other.pending);
            return has_changed || !other.pending.is_empty();
        }
        for &pending in &other.pending {
            has_changed |= self.insert(pending);
        }
        has_changed
    }
}
