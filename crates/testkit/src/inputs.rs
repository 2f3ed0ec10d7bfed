//! The real libraries that `scripts/setup` downloads.

use std::path::{Path, PathBuf};

/// The root of the checkout.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// A path under the folder that `scripts/setup` fills: `$GPUOBJ_INPUTS`, or `target/inputs`.
/// Panics if nothing is there.
pub fn path(name: &str) -> PathBuf {
    let folder = std::env::var_os("GPUOBJ_INPUTS")
        .map_or_else(|| workspace().join("target/inputs"), PathBuf::from);
    let path = folder.join(name);
    assert!(path.exists(), "{} is missing; run scripts/setup", path.display());
    path
}

/// Debian's librocrand: 7 code objects, V4, with DWARF.
pub fn rocrand() -> PathBuf {
    path("librocrand1/usr/lib/x86_64-linux-gnu/librocrand.so.1.1")
}

/// Debian's librocsparse: 1.31 GB, 777 code objects, 88,137 kernels.
pub fn rocsparse() -> PathBuf {
    path("librocsparse0/usr/lib/x86_64-linux-gnu/librocsparse.so.0.1")
}

/// The unpacked wheel of JAX's ROCm plugin: 108 code objects for 27 targets, V6.
pub fn jax() -> PathBuf {
    path("jax-rocm10-plugin")
}

/// The unpacked wheel of bitsandbytes: 218 code objects, 19,075 kernels.
pub fn bitsandbytes() -> PathBuf {
    path("bitsandbytes")
}
