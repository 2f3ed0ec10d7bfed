//! The processor table and what follows from it, against LLVM 22 and `AMDGPUUsage.rst`.

mod compatibility;
mod occupancy;
mod processors;
mod target_ids;
