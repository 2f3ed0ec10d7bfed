//! Dense, typed indexes.

use std::fmt;
use std::ops::{Index, IndexMut};

use crate::cfg::Label;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// The one at a position.
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// Its position, from 0.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        ids!(@subscript $name, [T]);
        ids!(@subscript $name, Vec<T>);
    )*};
    (@subscript $name:ident, $table:ty) => {
        impl<T> Index<$name> for $table {
            type Output = T;

            #[inline]
            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> IndexMut<$name> for $table {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    };
}

ids! {
    /// A routine of a program. They are numbered by address.
    RoutineId
    /// An instruction of a function. They are numbered by address.
    InstId
    /// A block of a function. They are numbered by address, and one prints as its label: `.LBB3`.
    BlockId
    /// A loop of a function. Each comes before the loops inside it, and otherwise by address.
    LoopId
}

impl BlockId {
    /// The block that a function starts with.
    pub const ENTRY: Self = Self(0);
}

impl fmt::Display for BlockId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Label(self.index()).fmt(f)
    }
}

/// Neighbouring instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InstRange {
    /// The first.
    pub start: InstId,
    /// The one after the last.
    pub end: InstId,
}

impl InstRange {
    /// How many there are.
    #[inline]
    pub fn len(self) -> usize {
        self.indexes().len()
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Their positions, to slice a table with.
    #[inline]
    pub fn indexes(self) -> std::ops::Range<usize> {
        self.start.index()..self.end.index()
    }

    /// Each in turn.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + Clone {
        (self.start.0..self.end.0).map(InstId)
    }
}
