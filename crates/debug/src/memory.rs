//! The memory of the process being debugged.

/// The global address space of a process: a core dump, or a live process whose queues are
/// suspended.
pub trait Memory {
    /// Fills the whole buffer, or fails.
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), MemoryError>;

    /// Writes all the bytes, or fails. Memory that cannot change need not implement this.
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MemoryError> {
        let _ = bytes;
        Err(MemoryError::new(address, "is read-only"))
    }
}

/// An access to [`Memory`] that failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("address {address:#x} {cause}")]
pub struct MemoryError {
    address: u64,
    cause: String,
}

impl MemoryError {
    /// `cause` completes a sentence that begins with the address, as "is not mapped" does.
    pub fn new(address: u64, cause: impl Into<String>) -> Self {
        Self { address, cause: cause.into() }
    }

    /// The first address that could not be reached.
    pub fn address(&self) -> u64 {
        self.address
    }
}

pub(crate) fn read_array<const N: usize>(
    memory: &dyn Memory,
    address: u64,
) -> Result<[u8; N], MemoryError> {
    let mut bytes = [0; N];
    memory.read(address, &mut bytes)?;
    Ok(bytes)
}

pub(crate) fn read_u64(memory: &dyn Memory, address: u64) -> Result<u64, MemoryError> {
    read_array(memory, address).map(u64::from_le_bytes)
}
