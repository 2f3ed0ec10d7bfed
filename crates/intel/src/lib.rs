//! Intel GPU debug info: vISA debug blobs and zebin.

pub mod visa;
