//! One processor, and the facts that follow from its row in the table.

use std::cmp::Reverse;
use std::fmt;
use std::str::FromStr;

use crate::table::{FAMILIES, PROCESSORS, Row, Switches};
use crate::{Limits, ParseError};

/// An AMD GPU processor, such as `gfx90a` or `gfx11-generic`. Processors sort oldest first, with
/// the generic ones last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Processor(u8);

/// A major version of the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Generation {
    /// GCN 1, Southern Islands.
    Gfx6,
    /// GCN 2, Sea Islands.
    Gfx7,
    /// GCN 3 and 4, Volcanic Islands.
    Gfx8,
    /// Vega, and CDNA 1 to 4.
    Gfx9,
    /// RDNA 1 and 2.
    Gfx10,
    /// RDNA 3 and 3.5, and gfx117x.
    Gfx11,
    /// RDNA 4, and gfx125x.
    Gfx12,
    /// gfx1310.
    Gfx13,
}

/// The version that a processor's name spells: gfx90a is 9.0.10.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The generation's number.
    pub major: u8,
    /// The family within the generation.
    pub minor: u8,
    /// The chip within the family.
    pub stepping: u8,
}

/// The number of lanes in a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WaveSize {
    /// 32 lanes, from gfx10 on.
    Wave32,
    /// 64 lanes.
    Wave64,
}

impl WaveSize {
    /// The wave size with this many lanes.
    pub fn from_lanes(lanes: u32) -> Option<Self> {
        [Self::Wave32, Self::Wave64].into_iter().find(|size| size.lanes() == lanes)
    }

    /// 32 or 64.
    pub fn lanes(self) -> u32 {
        match self {
            Self::Wave32 => 32,
            Self::Wave64 => 64,
        }
    }
}

impl Processor {
    /// Every known processor, in order.
    pub fn all() -> impl ExactSizeIterator<Item = Self> + Clone {
        (0..PROCESSORS.len() as u8).map(Self)
    }

    /// Looks up a name, or an old name such as `fiji`, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|p| p.names().any(|known| known.eq_ignore_ascii_case(name)))
    }

    /// Looks up an `EF_AMDGPU_MACH` value, the low byte of a code object's `e_flags`.
    pub fn from_machine(machine: u32) -> Option<Self> {
        Self::all().find(|p| p.machine() == machine)
    }

    /// The real, not generic, processor that has this version.
    pub fn from_version(version: Version) -> Option<Self> {
        Self::all().find(|p| !p.is_generic() && p.version() == version)
    }

    fn row(self) -> &'static Row {
        &PROCESSORS[usize::from(self.0)]
    }

    fn names(self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name()).chain(self.old_names().iter().copied())
    }

    /// The position in [`Processor::all`], which changes when a processor is added.
    #[doc(hidden)]
    pub fn index(self) -> usize {
        usize::from(self.0)
    }

    /// The `gfx` name.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The chip names that LLVM also accepts, such as `fiji`.
    pub fn old_names(self) -> &'static [&'static str] {
        self.row().old_names
    }

    /// The names that it is sold under, such as `MI300X` and `RX 7900 XTX`. The list is not
    /// complete, and it is empty for a generic processor.
    pub fn products(self) -> &'static [&'static str] {
        self.row().products
    }

    /// The `EF_AMDGPU_MACH` value.
    pub fn machine(self) -> u32 {
        u32::from(self.row().machine)
    }

    /// The version. A generic processor has the one that LLVM gives it.
    pub fn version(self) -> Version {
        let [major, minor, stepping] = self.row().version;
        Version { major, minor, stepping }
    }

    /// The major version of the instruction set.
    pub fn generation(self) -> Generation {
        match self.version().major {
            ..=6 => Generation::Gfx6,
            7 => Generation::Gfx7,
            8 => Generation::Gfx8,
            9 => Generation::Gfx9,
            10 => Generation::Gfx10,
            11 => Generation::Gfx11,
            12 => Generation::Gfx12,
            13.. => Generation::Gfx13,
        }
    }

    /// Whether this stands for a family of processors, as `gfx11-generic` does.
    pub fn is_generic(self) -> bool {
        self.name().ends_with("-generic")
    }

    /// The generic processor whose code this one runs, and the first generic version that it does.
    pub(crate) fn membership(self) -> Option<(Self, u8)> {
        let (generic, since, _) = FAMILIES.iter().find(|row| row.2.contains(&self.name()))?;
        Some((Self::from_name(generic)?, *since))
    }

    /// The generic processor whose code this one runs: `gfx11-generic` for `gfx1151`.
    pub fn generic(self) -> Option<Self> {
        self.membership().map(|(generic, _)| generic)
    }

    /// The processors that a generic one stands for. A real processor has none.
    pub fn members(self) -> impl Iterator<Item = Self> {
        Self::all().filter(move |p| p.generic() == Some(self))
    }

    /// The sizes of its register files and LDS.
    pub fn limits(self) -> &'static Limits {
        self.row().limits
    }

    /// Whether code for it can depend on the `xnack` feature.
    pub fn supports_xnack(self) -> bool {
        self.row().switches != Switches::Neither
    }

    /// Whether code for it can depend on the `sramecc` feature.
    pub fn supports_sramecc(self) -> bool {
        self.row().switches == Switches::XnackAndSramecc
    }

    /// The wave size that compilers and disassemblers assume when they are not told.
    pub fn default_wave_size(self) -> WaveSize {
        if self.generation() >= Generation::Gfx10 { WaveSize::Wave32 } else { WaveSize::Wave64 }
    }

    /// The processor whose name is closest to a mistyped one, if any is close. Of equally close
    /// ones, it is the one that starts most alike and then has the nearest digit.
    fn nearest(name: &str) -> Option<Self> {
        const MOST_EDITS: usize = 3;
        let name = name.to_ascii_lowercase();
        let likeness = |known: &str| {
            let pairs = name.bytes().zip(known.bytes());
            let shared = pairs.clone().take_while(|(a, b)| a == b).count();
            let next_gap = pairs.map(|(a, b)| a.abs_diff(b)).nth(shared);
            (Reverse(strsim::damerau_levenshtein(&name, known)), shared, Reverse(next_gap))
        };
        let ((Reverse(edits), ..), processor) = Self::all()
            .flat_map(|p| p.names().map(move |known| (p, known)))
            .filter(|(_, known)| name.len() <= known.len() + MOST_EDITS)
            .map(|(p, known)| (likeness(known), p))
            .max()?;
        (edits <= MOST_EDITS).then_some(processor)
    }
}

impl FromStr for Processor {
    type Err = ParseError;

    fn from_str(name: &str) -> Result<Self, ParseError> {
        let name = name.trim();
        Self::from_name(name).ok_or_else(|| ParseError::UnknownProcessor {
            name: name.to_owned(),
            nearest: Self::nearest(name),
        })
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
