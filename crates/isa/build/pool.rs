//! Arrays that store equal things once.

use std::collections::HashMap;
use std::hash::Hash;

/// Distinct items.
pub struct Pool<T> {
    pub items: Vec<T>,
    indexes: HashMap<T, usize>,
}

impl<T: Clone + Eq + Hash> Pool<T> {
    /// The item's index.
    pub fn add(&mut self, item: T) -> usize {
        *self.indexes.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self { items: Vec::new(), indexes: HashMap::new() }
    }
}

/// Distinct runs of items, one after another.
pub struct Runs<T> {
    pub items: Vec<T>,
    starts: HashMap<Vec<T>, usize>,
}

impl<T: Clone + Eq + Hash> Runs<T> {
    /// The index of the run's first item.
    pub fn add(&mut self, run: &[T]) -> usize {
        *self.starts.entry(run.to_vec()).or_insert_with(|| {
            self.items.extend_from_slice(run);
            self.items.len() - run.len()
        })
    }
}

impl<T> Default for Runs<T> {
    fn default() -> Self {
        Self { items: Vec::new(), starts: HashMap::new() }
    }
}
