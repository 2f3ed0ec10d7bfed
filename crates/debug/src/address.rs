//! Address spaces and classes, and the conversion of addresses between them.

use std::fmt;
use std::ops::Range;

use gpuobj_target::WaveSize;

use crate::{Error, Memory};

/// An address space. Every supported processor has the same ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressSpace {
    /// The process's memory.
    Global,
    /// Flat addresses: global ones, but for an aperture each for local and private memory.
    Generic,
    /// A wave's scratch memory as it is stored, with its lanes interleaved.
    PrivateWave,
    /// One lane's scratch memory.
    PrivateLane,
    /// A workgroup's LDS.
    Local,
}

/// What the meaning of an address depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// Each lane has its own memory there.
    Lane,
    /// The lanes of a wave see the same memory.
    Wave,
    /// The waves of a workgroup see the same memory.
    Workgroup,
    /// The whole process sees the same memory.
    Process,
}

/// A kind of pointer in the source language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressClass {
    /// To a lane's own variables.
    Private,
    /// To a workgroup's shared variables.
    Group,
    /// To global memory that does not change.
    Constant,
    /// To global memory.
    Global,
    /// To any of these.
    None,
}

/// Where local and private memory appear among generic addresses. The default is the driver's
/// usual choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Apertures {
    pub(crate) local: u64,
    pub(crate) private: u64,
}

impl Default for Apertures {
    fn default() -> Self {
        Self { local: 1 << 48, private: 1 << 49 }
    }
}

/// The bits of a generic address that choose its aperture.
const APERTURE_MASK: u64 = 0xffff << 48;

/// How many bytes of one lane's scratch memory lie together.
const INTERLEAVE: u64 = 4;

impl Apertures {
    /// The space that an address really lies in, and its address there.
    pub fn resolve(self, space: AddressSpace, address: u64) -> (AddressSpace, u64) {
        let space = match (space, address & APERTURE_MASK) {
            (AddressSpace::Generic, base) if base == self.local => AddressSpace::Local,
            (AddressSpace::Generic, base) if base == self.private => AddressSpace::PrivateLane,
            (AddressSpace::Generic, _) => AddressSpace::Global,
            _ => space,
        };
        (space, address & space.last_address())
    }

    /// What the meaning of an address depends on.
    pub fn scope(self, space: AddressSpace, address: u64) -> Scope {
        match self.resolve(space, address).0 {
            AddressSpace::Global | AddressSpace::Generic => Scope::Process,
            AddressSpace::PrivateWave => Scope::Wave,
            AddressSpace::PrivateLane => Scope::Lane,
            AddressSpace::Local => Scope::Workgroup,
        }
    }

    /// Whether a pointer of this class can refer to the address.
    pub fn is_in_class(self, space: AddressSpace, address: u64, class: AddressClass) -> bool {
        let (space, _) = self.resolve(space, address);
        space != AddressSpace::PrivateWave
            && [space, AddressSpace::Generic].contains(&class.address_space())
    }
}

impl AddressSpace {
    /// Every space, in amd-dbgapi's order.
    pub const ALL: &[Self] =
        &[Self::Global, Self::Generic, Self::PrivateWave, Self::PrivateLane, Self::Local];

    /// The name, in lower snake case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Generic => "generic",
            Self::PrivateWave => "private_wave",
            Self::PrivateLane => "private_lane",
            Self::Local => "local",
        }
    }

    /// The `DW_ASPACE` number.
    pub fn dwarf(self) -> u64 {
        match self {
            Self::Global => 0,
            Self::Generic => 1,
            Self::Local => 3,
            Self::PrivateLane => 5,
            Self::PrivateWave => 6,
        }
    }

    /// The width of an address.
    pub fn address_bits(self) -> u32 {
        if matches!(self, Self::Global | Self::Generic) { 64 } else { 32 }
    }

    /// The value of a null pointer. In the small spaces 0 is a usable address.
    pub fn null_address(self) -> u64 {
        if self.address_bits() == 64 { 0 } else { self.last_address() }
    }

    fn last_address(self) -> u64 {
        u64::MAX >> (64 - self.address_bits())
    }
}

impl fmt::Display for AddressSpace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl AddressClass {
    /// Every class, in amd-dbgapi's order.
    pub const ALL: &[Self] =
        &[Self::Private, Self::Group, Self::Constant, Self::Global, Self::None];

    /// The name, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Private => "private",
            Self::Group => "group",
            Self::Constant => "constant",
            Self::Global => "global",
            Self::None => "none",
        }
    }

    /// The `DW_ADDR` number.
    pub fn dwarf(self) -> u64 {
        match self {
            Self::None => 0,
            Self::Global => 1,
            Self::Constant => 2,
            Self::Group => 3,
            Self::Private => 4,
        }
    }

    /// The space that such a pointer's value is an address in.
    pub fn address_space(self) -> AddressSpace {
        match self {
            Self::Private => AddressSpace::PrivateLane,
            Self::Group => AddressSpace::Local,
            Self::Constant | Self::Global => AddressSpace::Global,
            Self::None => AddressSpace::Generic,
        }
    }
}

/// An address after conversion to another space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Converted {
    /// The address in the new space.
    pub address: u64,
    /// For how many bytes the two spaces run in step from there. It is 0 for a null pointer.
    pub contiguous: u64,
}

/// The address spaces as one wave sees them. [`Queue::address_map`](crate::Queue::address_map)
/// makes one.
#[derive(Clone, Debug)]
pub struct AddressMap {
    pub(crate) apertures: Apertures,
    pub(crate) wave_size: WaveSize,
    pub(crate) scratch: Range<u64>,
    pub(crate) scratch_is_in_doubt: bool,
    pub(crate) lds: Range<u64>,
}

impl AddressMap {
    /// The global addresses of the wave's scratch memory. The range is empty if it has none.
    pub fn scratch(&self) -> Range<u64> {
        self.scratch.clone()
    }

    /// Whether [`AddressMap::scratch`], which comes from the queue, disagrees with the address that
    /// the hardware gave the wave. Only gfx942, gfx950 and gfx11 on have that to compare with.
    #[doc(hidden)]
    pub fn scratch_is_in_doubt(&self) -> bool {
        self.scratch_is_in_doubt
    }

    /// All of the wave's scratch memory, as the 32-bit words of each lane.
    pub fn read_scratch(&self, memory: &dyn Memory) -> Result<Vec<Vec<u32>>, Error> {
        let mut lanes = vec![Vec::new(); self.wave_size.lanes() as usize];
        let mut row = vec![0; lanes.len() * INTERLEAVE as usize];
        for address in self.scratch().step_by(row.len()) {
            memory.read(address, &mut row)?;
            for (lane, &word) in lanes.iter_mut().zip(row.as_chunks().0) {
                lane.push(u32::from_le_bytes(word));
            }
        }
        Ok(lanes)
    }

    /// Converts an address to another space. A conversion between `PrivateLane` and `Global` or
    /// `PrivateWave` needs a lane.
    pub fn convert(
        &self,
        from: AddressSpace,
        address: u64,
        to: AddressSpace,
        lane: Option<u32>,
    ) -> Result<Converted, Error> {
        use AddressSpace::*;
        let impossible = Error::NoConversion(from, address, to);
        let (space, address) = self.apertures.resolve(from, address);
        let through_generic = from == Generic || to == Generic;
        if address == space.null_address() && (through_generic || (space == Local) == (to == Local))
        {
            return Ok(Converted { address: to.null_address(), contiguous: 0 });
        }
        let rest = (space.last_address() - address).saturating_add(1);
        let (address, contiguous) = match (space, to) {
            _ if space == to => (address, rest),
            (Global, Generic) => (address, rest),
            (Local, Generic) => (self.apertures.local | address, rest),
            (PrivateLane, Generic) => (self.apertures.private | address, rest),
            (Local, _) | (_, Local) => return Err(impossible),
            _ => self.convert_scratch(space, address, to, lane)?.ok_or(impossible)?,
        };
        Ok(Converted { address, contiguous })
    }

    /// Converts between the three views of scratch memory, by way of the offset into it.
    fn convert_scratch(
        &self,
        from: AddressSpace,
        address: u64,
        to: AddressSpace,
        lane: Option<u32>,
    ) -> Result<Option<(u64, u64)>, Error> {
        use AddressSpace::*;
        let lanes = self.wave_size.lanes();
        let lane = lane.filter(|&lane| lane < lanes).map(u64::from).ok_or(Error::NoSuchLane(lanes));
        let row = u64::from(lanes) * INTERLEAVE;
        let offset = match from {
            PrivateLane => {
                address / INTERLEAVE * row + lane.clone()? * INTERLEAVE + address % INTERLEAVE
            }
            PrivateWave => address,
            _ => address.wrapping_sub(self.scratch.start),
        };
        let size = self.scratch.end - self.scratch.start;
        if offset >= size {
            return Ok(None);
        }
        let in_word = offset % INTERLEAVE;
        let by_lane = from == PrivateLane || to == PrivateLane;
        let contiguous = if by_lane { INTERLEAVE - in_word } else { size - offset };
        let address = match to {
            PrivateLane if offset % row / INTERLEAVE != lane? => return Ok(None),
            PrivateLane => offset / row * INTERLEAVE + in_word,
            PrivateWave => offset,
            _ => self.scratch.start + offset,
        };
        Ok(Some((address, contiguous)))
    }

    /// Where the bytes at an address are kept while the wave is saved, and how many lie together.
    fn storage(
        &self,
        space: AddressSpace,
        address: u64,
        lane: Option<u32>,
    ) -> Result<(u64, u64), Error> {
        let outside = Error::NoConversion(space, address, AddressSpace::Global);
        match self.apertures.resolve(space, address) {
            (AddressSpace::Global, address) => Ok((address, u64::MAX)),
            (AddressSpace::Local, offset) => {
                let start = self.lds.start.checked_add(offset).filter(|s| self.lds.contains(s));
                start.map(|start| (start, self.lds.end - start)).ok_or(outside)
            }
            (space, address) => {
                self.convert_scratch(space, address, AddressSpace::Global, lane)?.ok_or(outside)
            }
        }
    }

    /// Reads from any space.
    pub fn read(
        &self,
        memory: &dyn Memory,
        space: AddressSpace,
        address: u64,
        lane: Option<u32>,
        buffer: &mut [u8],
    ) -> Result<(), Error> {
        self.for_each_piece(space, address, lane, buffer.len(), |stored, piece| {
            Ok(memory.read(stored, &mut buffer[piece])?)
        })
    }

    /// Writes to any space.
    pub fn write(
        &self,
        memory: &mut dyn Memory,
        space: AddressSpace,
        address: u64,
        lane: Option<u32>,
        bytes: &[u8],
    ) -> Result<(), Error> {
        self.for_each_piece(space, address, lane, bytes.len(), |stored, piece| {
            Ok(memory.write(stored, &bytes[piece])?)
        })
    }

    fn for_each_piece(
        &self,
        space: AddressSpace,
        address: u64,
        lane: Option<u32>,
        size: usize,
        mut transfer: impl FnMut(u64, Range<usize>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut done = 0;
        while done < size {
            let (stored, together) =
                self.storage(space, address.wrapping_add(done as u64), lane)?;
            let end = done + together.min((size - done) as u64) as usize;
            transfer(stored, done..end)?;
            done = end;
        }
        Ok(())
    }
}
