//! A queue: its save areas, its ring of dispatch packets, and its scratch memory.

use std::ops::Range;

use gpuobj_object::layout::DESCRIPTOR_ENTRY_OFFSET;

use crate::bits::{Bits, bits, little_endian, u32_at, u64_at};
use crate::family::SCRATCH_SLOTS;
use crate::memory::{read_array, read_u64};
use crate::save_area::Header;
use crate::{AddressMap, Agent, Error, Exceptions, Memory, Register, SaveArea, Wave};

const TYPE_AQL: u32 = 2;
const PACKET_SIZE: u32 = 64;
const PACKET_TYPE: Bits = bits(0, 7);
const PACKET_TYPE_VENDOR: u32 = 0;

// The runtime's `amd_queue_t`, as offsets from its read pointer.
const TMPRING_SIZE: usize = 12;
const SCRATCH_BASE: usize = 32;
const SCRATCH_PER_XCC: usize = 40;
const LAST_ABI_WITH_SCRATCH_PER_XCC: u32 = 10;

/// A queue, as the kernel driver's snapshot describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Queue {
    /// The driver's number for it.
    pub queue_id: u32,
    /// The [`Agent::gpu_id`] of its GPU.
    pub gpu_id: u32,
    /// What the driver has recorded against it.
    pub exceptions: Exceptions,
    /// Whether it takes AQL packets. Only such a queue's waves can be read.
    pub is_aql: bool,
    ring: u64,
    ring_slots: u32,
    write_pointer: u64,
    read_pointer: u64,
    save_area: u64,
    save_area_size: u32,
}

/// The launch of a kernel, from its packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dispatch {
    /// How many packets the queue had been given before this one.
    pub packet_id: u64,
    /// The packet's address.
    pub packet_address: u64,
    /// What the packet says, unless it is in a vendor's format or cannot be read.
    pub launch: Option<Launch>,
}

/// The content of a kernel dispatch packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// Work-items in the grid, along x, y and z.
    pub grid_size: [u32; 3],
    /// Work-items in a workgroup, along x, y and z.
    pub workgroup_size: [u32; 3],
    /// Bytes of scratch memory for a work-item.
    pub private_segment_size: u32,
    /// Bytes of LDS for a workgroup.
    pub group_segment_size: u32,
    /// The address of the kernel's descriptor.
    pub kernel_descriptor: u64,
    /// The address of the kernel's first instruction, if the descriptor can be read.
    pub kernel_entry: Option<u64>,
    /// The address of the kernel's arguments.
    pub kernel_arguments: u64,
}

impl Queue {
    /// Reads the start of a `kfd_queue_snapshot_entry`.
    pub fn from_snapshot(entry: &[u8; 64]) -> Self {
        Self {
            exceptions: Exceptions(u64_at(entry, 0)),
            ring: u64_at(entry, 8),
            write_pointer: u64_at(entry, 16),
            read_pointer: u64_at(entry, 24),
            save_area: u64_at(entry, 32),
            queue_id: u32_at(entry, 40),
            gpu_id: u32_at(entry, 44),
            ring_slots: u32_at(entry, 48) / PACKET_SIZE,
            is_aql: u32_at(entry, 52) == TYPE_AQL,
            save_area_size: u32_at(entry, 56),
        }
    }

    /// The waves that one of its agent's XCCs has saved.
    pub fn save_area(
        &self,
        memory: &dyn Memory,
        agent: &Agent,
        xcc: u32,
    ) -> Result<SaveArea, Error> {
        let address =
            self.save_area.saturating_add(u64::from(xcc) * u64::from(self.save_area_size));
        SaveArea::read(memory, agent.architecture()?, address, xcc)
    }

    /// Takes the size of one XCC's save area from the areas' own headers, and tells whether the
    /// snapshot had another. Some runtimes of 2026 state only the bytes that the first XCC used.
    pub(crate) fn mend_area_size(&mut self, memory: &dyn Memory, xccs: u32) -> bool {
        let bytes_after = |offset: u32| {
            let header = Header::read(memory, self.save_area.checked_add(offset.into())?).ok()?;
            Some(header.debugger_offset)
        };
        let size = bytes_after(0).filter(|all| xccs > 1 && all % xccs == 0).map(|all| all / xccs);
        let is_confirmed = |&size: &u32| size > 0 && bytes_after(size) == Some((xccs - 1) * size);
        let true_size = size.filter(is_confirmed).filter(|&size| size != self.save_area_size);
        self.save_area_size = true_size.unwrap_or(self.save_area_size);
        true_size.is_some()
    }

    /// Whether the snapshot says where the save areas after the first are.
    pub(crate) fn has_area_size(&self) -> bool {
        self.save_area_size != 0
    }

    /// The dispatch in the slot that [`Wave::ring_slot`] gives.
    pub fn dispatch(&self, memory: &dyn Memory, slot: u32) -> Result<Dispatch, Error> {
        if slot >= self.ring_slots {
            let slots = self.ring_slots;
            return Err(Error::Damaged(format!("a wave names slot {slot} of a ring of {slots}")));
        }
        let active = read_u64(memory, self.read_pointer)?..read_u64(memory, self.write_pointer)?;
        let slots = u64::from(self.ring_slots);
        let ahead = (slots + u64::from(slot) - active.start % slots) % slots;
        let packet_id = active.start.checked_add(ahead).filter(|id| active.contains(id));
        let packet_id = packet_id.ok_or_else(|| {
            Error::Damaged(format!(
                "a wave names slot {slot}, and no packet in {active:?} is there"
            ))
        })?;
        let packet_address = self.ring.wrapping_add(u64::from(slot) * u64::from(PACKET_SIZE));
        Ok(Dispatch { packet_id, packet_address, launch: Launch::read(memory, packet_address) })
    }

    /// The address spaces of one of its waves, with the wave's LDS and scratch memory.
    pub fn address_map(
        &self,
        memory: &dyn Memory,
        agent: &Agent,
        wave: &Wave,
    ) -> Result<AddressMap, Error> {
        let scratch = self.scratch(memory, agent, wave)?;
        let can_compare = wave.saved().architecture.family.scratch.is_architected;
        let register = wave.read_register(memory, Register::FlatScratch);
        let differs = register.is_ok_and(|base| base != scratch.start.to_le_bytes());
        Ok(AddressMap {
            apertures: agent.apertures,
            wave_size: wave.saved().wave_size(),
            scratch_is_in_doubt: can_compare && differs && !scratch.is_empty(),
            scratch,
            lds: wave.saved().lds(),
        })
    }

    /// As [`Queue::address_map`], but where the hardware has told the wave where its scratch memory
    /// is, that counts. Then the queue's structure is not needed, which a lightweight dump may lack.
    /// Without it the end of the scratch memory is not known, and is put as far on as it can be.
    #[doc(hidden)]
    pub fn own_address_map(
        &self,
        memory: &dyn Memory,
        agent: &Agent,
        wave: &Wave,
    ) -> Result<AddressMap, Error> {
        let ring = &wave.saved().architecture.family.scratch;
        let register = wave.read_register(memory, Register::FlatScratch).ok();
        let base = register.map(|bytes| little_endian(&bytes)).filter(|_| ring.is_architected);
        let Some(base @ 1..) = base else { return self.address_map(memory, agent, wave) };
        let size = match self.scratch(memory, agent, wave) {
            Ok(scratch) => scratch.end - scratch.start,
            Err(_) => u64::from(ring.slot_size.of(u32::MAX)) * ring.slot_unit,
        };
        Ok(AddressMap {
            apertures: agent.apertures,
            wave_size: wave.saved().wave_size(),
            scratch: base..base.saturating_add(size),
            scratch_is_in_doubt: false,
            lds: wave.saved().lds(),
        })
    }

    fn scratch(
        &self,
        memory: &dyn Memory,
        agent: &Agent,
        wave: &Wave,
    ) -> Result<Range<u64>, Error> {
        let saved = wave.saved();
        let family = saved.architecture.family;
        if !family.wave.has_scratch.is_set(saved.entry) {
            return Ok(0..0);
        }
        let fields = read_array::<48>(memory, self.read_pointer)?;
        let tmpring = u32_at(&fields, TMPRING_SIZE);
        let slots = u64::from(SCRATCH_SLOTS.of(tmpring));
        let size = u64::from(family.scratch.slot_size.of(tmpring)) * family.scratch.slot_unit;
        let engines = u64::from(agent.engines_per_xcc);
        let per_engine = match slots.checked_rem(engines) {
            _ if family.scratch.counted_per_engine => slots,
            Some(0) => slots / engines,
            _ => {
                return Err(Error::Damaged(format!(
                    "{slots} scratch slots cannot be shared evenly by {engines} shader engines"
                )));
            }
        };
        let per_xcc = match u64_at(&fields, SCRATCH_PER_XCC) {
            stated @ 1.. if wave.runtime().abi_version <= LAST_ABI_WITH_SCRATCH_PER_XCC => stated,
            _ => (per_engine * engines).saturating_mul(size),
        };
        let slot = per_engine * u64::from(saved.shader_engine())
            + u64::from(family.wave.scratch_slot.of(saved.entry));
        let end = (per_xcc.checked_mul(saved.xcc().into()))
            .and_then(|offset| offset.checked_add(u64_at(&fields, SCRATCH_BASE)))
            .and_then(|base| base.checked_add((slot + 1) * size))
            .ok_or_else(|| Error::Damaged("scratch memory passes the last address".into()))?;
        Ok(end - size..end)
    }
}

impl Launch {
    fn read(memory: &dyn Memory, address: u64) -> Option<Self> {
        let packet = read_array::<{ PACKET_SIZE as usize }>(memory, address).ok()?;
        if PACKET_TYPE.of(u32_at(&packet, 0)) == PACKET_TYPE_VENDOR {
            return None;
        }
        let kernel_descriptor = u64_at(&packet, 32);
        let entry_field = kernel_descriptor.wrapping_add(DESCRIPTOR_ENTRY_OFFSET.start as u64);
        let distance = read_u64(memory, entry_field);
        Some(Self {
            workgroup_size: [4, 6, 8].map(|offset| u32_at(&packet, offset) & 0xffff),
            grid_size: [12, 16, 20].map(|offset| u32_at(&packet, offset)),
            private_segment_size: u32_at(&packet, 24),
            group_segment_size: u32_at(&packet, 28),
            kernel_descriptor,
            kernel_entry: distance.ok().map(|distance| kernel_descriptor.wrapping_add(distance)),
            kernel_arguments: u64_at(&packet, 40),
        })
    }
}
