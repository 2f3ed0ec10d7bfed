//! What changed in the kernels between two builds.
//!
//! Take a [`Snapshot`] of each kernel of both builds, and [`compare`] them. Code that only moved is
//! the same: branches and pointers are compared by what they point at.

mod edits;
mod instructions;
mod measure;
mod pairing;
mod snapshot;
mod summary;

use gpuobj_object::Field;

pub use edits::Hunk;
pub use measure::Measure;
pub use pairing::{compare, compare_targets};
#[doc(hidden)]
pub use snapshot::Request;
pub use snapshot::Snapshot;
pub use summary::{Scope, Section, Tally};

/// A kernel in the old build, the new one, or both.
#[derive(Clone, Copy, Debug)]
pub struct Pair<'a> {
    old: Option<&'a Snapshot>,
    new: Option<&'a Snapshot>,
    /// The new one if there is one.
    either: &'a Snapshot,
    former: Option<&'a Snapshot>,
}

/// Where a changed kernel differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// In its own instructions.
    Instructions,
    /// In a function or a constant that it uses.
    References,
    /// In its kernel descriptor.
    Descriptor,
    /// In what the metadata or the launch says of its resources.
    Metadata,
}

impl Cause {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::References => "references",
            Self::Descriptor => "descriptor",
            Self::Metadata => "metadata",
        }
    }
}

/// A field of the kernel descriptor that differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldChange {
    /// The name in LLVM's AMDGPU documentation, in lower case.
    pub name: &'static str,
    /// Its value in the old build, as stored.
    pub old: i128,
    /// Its value in the new build.
    pub new: i128,
}

/// What became of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Status {
    /// Both builds have it, and it differs.
    Changed,
    /// Only the new build has it.
    Added,
    /// Only the old build has it.
    Removed,
    /// It has at most moved.
    Same,
}

impl Status {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Changed => "changed",
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Same => "same",
        }
    }
}

impl<'a> Pair<'a> {
    /// The kernel's name, as mangled.
    pub fn name(&self) -> &'a str {
        &self.either.name
    }

    /// The target's name, in the new build if that has the kernel.
    pub fn target(&self) -> &'a str {
        self.either.target()
    }

    /// The kernel before.
    pub fn before(&self) -> Option<&'a Snapshot> {
        self.old
    }

    /// The kernel after.
    pub fn after(&self) -> Option<&'a Snapshot> {
        self.new
    }

    /// What became of it.
    pub fn status(&self) -> Status {
        match (self.old, self.new) {
            (None, _) => Status::Added,
            (_, None) => Status::Removed,
            (Some(old), Some(new)) if old.identity() == new.identity() => Status::Same,
            _ => Status::Changed,
        }
    }

    /// The removed kernel that an added one seems to be under a new name: it is of the same C++
    /// template, and has gained template arguments or other parameters.
    pub fn former(&self) -> Option<&'a Snapshot> {
        self.former
    }

    /// Where a changed kernel differs, by the first that applies.
    pub fn cause(&self) -> Option<Cause> {
        let (old, new) = self.old.zip(self.new)?;
        let causes = [
            (old.code.own_hash != new.code.own_hash, Cause::Instructions),
            (old.code.whole_hash != new.code.whole_hash, Cause::References),
            (old.descriptor_bytes() != new.descriptor_bytes(), Cause::Descriptor),
            (self.status() == Status::Changed, Cause::Metadata),
        ];
        causes.into_iter().find(|&(applies, _)| applies).map(|(_, cause)| cause)
    }

    /// The fields that both builds' descriptors have, with different values.
    pub fn descriptor_changes(&self) -> Vec<FieldChange> {
        let [Some(old), Some(new)] = [self.old, self.new].map(|side| side?.descriptor.as_ref())
        else {
            return Vec::new();
        };
        if old.bytes == new.bytes {
            return Vec::new();
        }
        let old: Vec<_> = old.fields().collect();
        let change = |new: Field| {
            let old = old.iter().find(|old| old.name == new.name)?.value;
            (old != new.value).then_some(FieldChange { name: new.name, old, new: new.value })
        };
        new.fields().filter_map(change).collect()
    }

    /// By how much a measure got worse. It is negative if it got better, and 0 unless both builds
    /// give it.
    pub fn worsening(&self, measure: Measure) -> i64 {
        self.new.zip(self.old).map_or(0, |(new, old)| new.worsening_since(old, measure))
    }

    /// The instructions' diff, if both sides were taken by [`Snapshot::with_instructions`] from code
    /// that can be decoded. Labels have the numbers of the old build's listing.
    pub fn hunks(&self) -> Option<Vec<Hunk>> {
        Some(instructions::hunks(self.old?.code.lines.as_ref()?, self.new?.code.lines.as_ref()?))
    }

    /// The opcode counts of the kernel, of its code outside loops, and of each loop, under the same
    /// condition as [`Pair::hunks`]. Loops are paired in their order, by how alike they are.
    pub fn summary(&self) -> Option<Vec<Section<'a>>> {
        Some(summary::sections(self.old?.code.outline.as_ref()?, self.new?.code.outline.as_ref()?))
    }
}
