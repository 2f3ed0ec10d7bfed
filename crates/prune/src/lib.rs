//! Removes the GPU code of other targets from bundles and host binaries.
