//! The bounds past which input is refused.

/// How deep containers may lie within containers.
pub const CONTAINER_DEPTH: usize = 8;

/// How deep metadata may nest.
pub const METADATA_DEPTH: usize = 128;

/// The bytes that one compressed bundle or section may expand to.
pub const EXPANDED_SIZE: u64 = 16 << 30;

/// How many times its own size a file may grow through shared names or YAML aliases.
pub const SHARING_FACTOR: usize = 64;
