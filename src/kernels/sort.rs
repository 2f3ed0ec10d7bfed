//! Putting the worst kernels first.

use std::cmp::Reverse;

use super::Row;

/// What to sort kernels by. The worst come first, and names and targets in their own order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum SortKey {
    /// The demangled name
    #[cfg_attr(feature = "cli", value(alias = "demangled"))]
    Name,
    /// The processor, the oldest first
    Target,
    /// Waves per SIMD
    Occupancy,
    /// Vector registers, or Intel's general ones
    #[cfg_attr(feature = "cli", value(aliases = ["grfs", "grf_count"]))]
    Vgprs,
    /// Accumulation registers
    Agprs,
    /// Scalar registers
    Sgprs,
    /// Spills of vector registers, and then of scalar ones
    #[cfg_attr(feature = "cli", value(aliases = ["vgpr_spills", "spill_bytes"]))]
    Spills,
    /// Spills of scalar registers
    #[cfg_attr(feature = "cli", value(alias = "sgpr_spills"))]
    SgprSpills,
    /// LDS, or Intel's shared local memory
    #[cfg_attr(feature = "cli", value(aliases = ["lds_bytes", "slm", "slm_bytes"]))]
    Lds,
    /// Scratch memory
    #[cfg_attr(feature = "cli", value(alias = "scratch_bytes"))]
    Scratch,
    /// Bytes of code
    #[cfg_attr(feature = "cli", value(aliases = ["code_bytes", "size"]))]
    Code,
}

impl SortKey {
    pub(super) fn sort(self, rows: &mut [Row]) {
        let mut most_first =
            |key: fn(&Row) -> Option<u32>| rows.sort_by_cached_key(|row| Reverse(key(row)));
        match self {
            Self::Vgprs => most_first(Row::general_registers),
            Self::Agprs => most_first(|row| row.agprs),
            Self::Sgprs => most_first(|row| row.sgprs),
            Self::SgprSpills => most_first(|row| row.sgpr_spills),
            Self::Spills => {
                most_first(|row| row.sgpr_spills);
                most_first(|row| row.vgpr_spills.or(row.spill_bytes));
            }
            Self::Lds => most_first(Row::total_lds_bytes),
            Self::Scratch => most_first(|row| row.scratch_bytes.or(row.stack_bytes)),
            Self::Code => rows.sort_by_cached_key(|row| Reverse(row.code_bytes)),
            Self::Occupancy => rows.sort_by_cached_key(|row| row.occupancy.unwrap_or(u32::MAX)),
            Self::Name => rows.sort_by_cached_key(|row| row.demangled.clone()),
            Self::Target => rows.sort_by_cached_key(|row| (row.processor, row.target.clone())),
        }
    }
}
