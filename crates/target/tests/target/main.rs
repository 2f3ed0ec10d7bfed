//! The processor table and what follows from it, against LLVM and `AMDGPUUsage.rst`.

mod advice;
mod compatibility;
mod occupancy;
mod processors;
mod target_ids;
