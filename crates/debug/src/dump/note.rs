//! The `AMDGPU` note: the kernel driver's snapshot of the runtime, the agents and the queues.

use crate::bits::{u32_at, u64_at};
use crate::{Agent, Queue};

const VERSION: u64 = 1;
/// The versions of the driver's interface that have these snapshots.
const DRIVERS: std::ops::Range<(u32, u32)> = (1, 13)..(2, 0);

pub(super) struct Note {
    pub r_debug: u64,
    pub dispatch_data: bool,
    pub agents: Vec<Agent>,
    pub queues: Vec<Queue>,
}

/// Takes `count` records of `size` bytes, of which a newer driver's may have more than the `N`
/// that are known.
fn records<'a, const N: usize>(
    bytes: &mut &'a [u8],
    what: &str,
    count: u32,
    size: u64,
) -> Result<impl Iterator<Item = &'a [u8; N]> + use<'a, N>, String> {
    if count > 0 && size < N as u64 {
        return Err(format!("gives its {what} records {size} bytes, and they need {N}"));
    }
    let total = size.checked_mul(count.into()).and_then(|total| usize::try_from(total).ok());
    let taken = total.and_then(|total| bytes.split_off(..total));
    let taken =
        taken.ok_or_else(|| format!("is too short for {count} {what} records of {size} bytes"))?;
    Ok(taken.chunks_exact((size as usize).max(N)).filter_map(<[u8]>::first_chunk))
}

impl Note {
    /// An error completes a sentence that begins with "the note".
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let (header, mut rest) =
            bytes.split_first_chunk::<40>().ok_or("is too short for its header")?;
        let version = u64_at(header, 0);
        let driver = (u32_at(header, 8), u32_at(header, 12));
        if version != VERSION {
            return Err(format!("has version {version}, and only {VERSION} is known"));
        }
        if !DRIVERS.contains(&driver) {
            let (major, minor) = driver;
            return Err(format!("is from KFD {major}.{minor}, and only 1.13 up to 2.0 is known"));
        }
        let runtime = records::<16>(&mut rest, "runtime", 1, u64_at(header, 16))?.next();
        let agents = records(&mut rest, "agent", u32_at(header, 24), u32_at(header, 28).into())?;
        let queues = records(&mut rest, "queue", u32_at(header, 32), u32_at(header, 36).into())?;
        Ok(Self {
            r_debug: runtime.map_or(0, |runtime| u64_at(runtime, 0)),
            dispatch_data: runtime.is_some_and(|runtime| u32_at(runtime, 12) != 0),
            agents: agents.map(Agent::from_snapshot).collect(),
            queues: queues.map(Queue::from_snapshot).collect(),
        })
    }
}
