//! The vISA debug blob, in which Intel's compiler says where each virtual instruction and variable
//! of a kernel ended up.
//!
//! [`DebugInfo::parse`] decodes all of it, and a [`PcIndex`] answers questions about one pc.

mod error;
mod location;
mod parse;
mod query;
mod serialize;

use serde::Serialize;

pub use error::{Error, ErrorKind};
pub use location::{Location, RegisterFile};
pub use query::{LiveVariable, PcIndex, PcState};

/// A decoded blob: a kernel, and the functions that it calls through the stack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DebugInfo {
    /// The revision of the format.
    pub layout: Layout,
    /// The kernel and its functions, in the blob's order.
    pub objects: Vec<Object>,
}

/// A revision of the format. A blob doesn't state its own: it has the one that uses up its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Layout {
    /// The first.
    V1 = 1,
    /// From IGC 1.0.17791: the count of caller save points has 32 bits.
    V2 = 2,
    /// From IGC 2.2.1: a frame also says where the channel-enable register is saved.
    V3 = 3,
}

/// A kernel, or a function with a stack frame of its own. Code offsets in it count from `start`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Object {
    /// Its name.
    pub name: String,
    /// Its offset in the kernel's binary.
    pub start: u32,
    /// Where the code of each byte offset into the vISA binary begins.
    pub offset_map: Vec<Mapping>,
    /// Where the code of each vISA instruction begins. Scheduling splits and reorders instructions,
    /// so indices repeat and aren't sorted. The entry with the highest offset marks the code's end.
    pub index_map: Vec<Mapping>,
    /// The compiler's variables, with names such as `V33`.
    pub variables: Vec<Variable>,
    /// The functions that share this object's registers and frame.
    pub subroutines: Vec<Subroutine>,
    /// The call frame.
    pub frame: Frame,
}

/// An entry of either map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mapping {
    /// A vISA index or byte offset.
    pub visa: u32,
    /// The offset of machine code from the object's start.
    pub code_offset: u32,
}

/// A vISA variable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Where it is, over ranges of vISA indices. Empty if it was optimized away.
    pub intervals: Vec<Interval<u16>>,
}

/// Where a value is from `start` to `end`, both included.
///
/// An `Interval<u16>` is bounded by vISA indices, and an `Interval<u32>` by code offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Interval<Bound> {
    /// The first position.
    pub start: Bound,
    /// The last position.
    pub end: Bound,
    /// The register file that the value was declared in.
    pub declared: RegisterFile,
    /// Where register allocation put it.
    pub location: Location,
}

/// A function that is called without a stack frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Subroutine {
    /// Its name.
    pub name: String,
    /// The vISA index of its first instruction.
    pub first_index: u32,
    /// The vISA index of its last instruction.
    pub last_index: u32,
    /// Where its return address is.
    pub return_address: Vec<Interval<u16>>,
}

/// What is needed to unwind out of an object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Frame {
    /// The frame's size in bytes.
    pub size: u16,
    /// Where the frame pointer is, if there is one.
    pub frame_pointer: Option<Vec<Interval<u32>>>,
    /// Where the caller's frame pointer is, if it is saved.
    pub caller_frame_pointer: Option<Vec<Interval<u32>>>,
    /// Where the return address is, if it is saved.
    pub return_address: Option<Vec<Interval<u32>>>,
    /// Where the channel-enable register is saved. Only [`Layout::V3`] can say.
    pub channel_enable: Option<ChannelEnableSave>,
    /// The caller's registers that this object saves.
    pub callee_saves: Vec<SavePoint>,
    /// The registers that this object saves around its own calls.
    pub caller_saves: Vec<SavePoint>,
}

/// The store that keeps the lanes which were enabled on entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChannelEnableSave {
    /// The offset in the frame.
    pub frame_offset: u16,
    /// The code offset after the store.
    #[serde(rename = "offset")]
    pub code_offset: u16,
}

/// All the registers that are in a saved state from one code offset up to the next point.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SavePoint {
    /// The code offset from which this holds.
    #[serde(rename = "offset")]
    pub code_offset: u32,
    /// The saved registers.
    pub saves: Vec<Save>,
}

/// A saved part of the general register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Save {
    /// The part's byte offset in the register file.
    pub register_file_offset: u16,
    /// Its size in bytes.
    pub size: u16,
    /// Where the copy is.
    pub location: Location,
}

impl Object {
    /// The bytes of machine code that the index map covers.
    pub fn code_size(&self) -> u32 {
        self.index_map.iter().map(|entry| entry.code_offset).max().unwrap_or(0)
    }

    /// The variables that spend some of their life in memory.
    pub fn spilled_variables(&self) -> impl Iterator<Item = &Variable> {
        let spills =
            |variable: &&Variable| variable.intervals.iter().any(|i| i.location.is_memory());
        self.variables.iter().filter(spills)
    }
}

impl Frame {
    /// The saves that claim a place outside the frame, and so can't be trusted. IGC 1.0.12504
    /// writes such offsets for dg2 and pvc.
    pub fn stray_saves(&self) -> impl Iterator<Item = &Save> {
        let points = self.callee_saves.iter().chain(&self.caller_saves);
        points.flat_map(|point| &point.saves).filter(|save| match save.location {
            Location::Memory { offset, absolute: false } => {
                offset < 0 || i64::from(offset) + i64::from(save.size) > i64::from(self.size)
            }
            _ => false,
        })
    }
}

impl Save {
    /// The number of the register, if the part is one whole register of 32 or 64 bytes.
    pub fn register(&self) -> Option<u16> {
        (matches!(self.size, 32 | 64) && self.register_file_offset.is_multiple_of(self.size))
            .then(|| self.register_file_offset / self.size)
    }
}
