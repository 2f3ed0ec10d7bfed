//! A GPU, and the exceptions that the kernel driver records for it and its queues.

use std::fmt;

use gpuobj_target::{Processor, Version};

use crate::bits::{u32_at, u64_at};
use crate::{Apertures, Architecture, Error};

/// In an agent's debug properties: every wave gets dispatch data, whatever the runtime asked for.
const DISPATCH_DATA_ALWAYS: u32 = 0x400;

/// A GPU, as the kernel driver's snapshot describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Agent {
    /// The driver's number for it.
    pub gpu_id: u32,
    /// Its PCI bus, device and function, in 8, 5 and 3 bits.
    pub location: u32,
    /// Its PCI device ID.
    pub device_id: u32,
    /// Its processor's version, as major × 10000 + minor × 100 + stepping.
    pub target_version: u32,
    /// How many XCCs it has. Each has its own save area for a queue.
    pub xccs: u32,
    /// What the driver has recorded against it.
    pub exceptions: Exceptions,
    /// Where local and private memory appear among its generic addresses.
    pub apertures: Apertures,
    /// Whether its waves get dispatch data even if the runtime did not ask for it.
    pub dispatch_data_always: bool,
    pub(crate) engines_per_xcc: u32,
}

impl Agent {
    /// Reads the start of a `kfd_dbg_device_info_entry`.
    pub fn from_snapshot(entry: &[u8; 120]) -> Self {
        let arrays = u32_at(entry, 100);
        let arrays_per_engine = u32_at(entry, 104);
        let apertures = Apertures { local: u64_at(entry, 8), private: u64_at(entry, 24) };
        Self {
            exceptions: Exceptions(u64_at(entry, 0)),
            apertures: if apertures.local == apertures.private {
                Apertures::default()
            } else {
                apertures
            },
            gpu_id: u32_at(entry, 56),
            location: u32_at(entry, 60),
            device_id: u32_at(entry, 68),
            target_version: u32_at(entry, 88),
            engines_per_xcc: arrays.checked_div(arrays_per_engine).unwrap_or(0),
            xccs: u32_at(entry, 108).max(1),
            dispatch_data_always: u32_at(entry, 116) & DISPATCH_DATA_ALWAYS != 0,
        }
    }

    /// Its processor, if the version names one.
    pub fn processor(&self) -> Option<Processor> {
        let number = self.target_version;
        let major = u8::try_from(number / 10000).ok()?;
        let minor = (number / 100 % 100) as u8;
        let stepping = (number % 100) as u8;
        Processor::from_version(Version { major, minor, stepping })
    }

    /// Fails if the processor is unknown or has no debugger support.
    pub fn architecture(&self) -> Result<Architecture, Error> {
        Architecture::new(self.processor().ok_or(Error::UnknownProcessor(self.target_version))?)
    }
}

/// A set of the kernel driver's exceptions. It prints as their names with commas between.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exceptions(pub(crate) u64);

/// The driver's exception codes. Code n is bit n − 1 of a set.
const EXCEPTIONS: &[(u32, &str)] = &[
    (1, "wave_abort"),
    (2, "wave_trap"),
    (3, "wave_math_error"),
    (4, "wave_illegal_instruction"),
    (5, "wave_memory_violation"),
    (6, "wave_address_error"),
    (16, "packet_dispatch_dim_invalid"),
    (17, "packet_dispatch_group_segment_size_invalid"),
    (18, "packet_dispatch_code_invalid"),
    (19, "packet_reserved"),
    (20, "packet_unsupported"),
    (21, "packet_dispatch_workgroup_size_invalid"),
    (22, "packet_dispatch_register_count_too_large"),
    (23, "packet_vendor_unsupported"),
    (30, "queue_preemption_error"),
    (33, "device_memory_violation"),
    (34, "device_ras_error"),
    (35, "device_fatal_halt"),
];

/// The codes that announce a new or deleted queue, or a new device, and are no fault.
const NOTICES: [u32; 3] = [31, 32, 36];

impl Exceptions {
    /// The names of those that report a fault. An unknown one is `exception_` and its code.
    pub fn names(self) -> impl Iterator<Item = String> {
        let codes = (1..=64).filter(move |code| self.0 >> (code - 1) & 1 != 0);
        codes.filter(|code| !NOTICES.contains(code)).map(|code| {
            let known = EXCEPTIONS.iter().find(|&&(known, _)| known == code);
            known.map_or_else(|| format!("exception_{code}"), |&(_, name)| name.to_owned())
        })
    }
}

impl fmt::Display for Exceptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.names().collect::<Vec<_>>().join(", "))
    }
}
