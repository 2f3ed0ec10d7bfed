//! What changes the meaning of a field from one processor or mode to another.

use gpuobj_target::{Capability, Generation, Processor, WaveSize};

/// The processors that came after LLVM 22, and so have LLVM 23's text.
const LLVM_23: [&str; 8] = [
    "gfx1154",
    "gfx1170",
    "gfx1171",
    "gfx1172",
    "gfx1310",
    "gfx11-7-generic",
    "gfx12-5-generic",
    "gfx13-generic",
];

/// A processor in one of its modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Dialect {
    pub processor: Processor,
    pub generation: Generation,
    pub wave: WaveSize,
    pub true16: bool,
    /// The most bytes that an instruction and its literal may take.
    pub longest: u8,
    /// Whether vector tuples start at even registers, as from gfx90a.
    pub aligned_tuples: bool,
    /// Whether 16-bit image components share a register.
    pub packed_d16: bool,
    /// Whether there are 64-bit literals and the flat scratch base, as on gfx125x.
    pub literal64: bool,
    /// Whether the text is LLVM 23's. It marks more literals, and lets scalar tuples run into `vcc`.
    pub llvm23: bool,
}

impl Dialect {
    /// The mode that LLVM assumes.
    pub fn new(processor: Processor) -> Self {
        let generation = processor.generation();
        let llvm23 = LLVM_23.contains(&processor.name());
        let longest = if processor.has(Capability::ScaledMatrices) {
            16
        } else if generation >= Generation::Gfx10 {
            20
        } else {
            8
        };
        Self {
            processor,
            generation,
            wave: processor.default_wave_size(),
            true16: generation == Generation::Gfx11 || llvm23 && generation == Generation::Gfx12,
            longest,
            aligned_tuples: processor.has(Capability::AlignedTuples),
            packed_d16: processor.has(Capability::PackedD16),
            literal64: processor.has(Capability::Literal64),
            llvm23,
        }
    }

    /// Processors before gfx10 stay at 64 lanes.
    pub fn with_wave(self, wave: WaveSize) -> Self {
        if self.generation >= Generation::Gfx10 { Self { wave, ..self } } else { self }
    }

    /// Processors before gfx11 have no true16 syntax.
    pub fn with_true16(self, true16: bool) -> Self {
        Self { true16: true16 && self.generation >= Generation::Gfx11, ..self }
    }

    /// A number below 4 for the wave size and true16 together.
    pub fn mode(self) -> usize {
        usize::from(self.wave == WaveSize::Wave32) | usize::from(self.true16) << 1
    }

    /// The processor in this mode, or in the nearest one that it has.
    pub fn with_mode(self, mode: usize) -> Self {
        let wave = if mode & 1 == 1 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        self.with_wave(wave).with_true16(mode & 2 != 0)
    }

    /// Every mode that a processor has.
    pub fn modes(processor: Processor) -> impl Iterator<Item = Self> {
        let real =
            move |mode| Some(Self::new(processor).with_mode(mode)).filter(|d| d.mode() == mode);
        (0..4).filter_map(real)
    }

    /// The number of scalar registers that hold a bit for each lane.
    pub fn mask_dwords(self) -> u8 {
        (self.wave.lanes() / 32) as u8
    }
}
