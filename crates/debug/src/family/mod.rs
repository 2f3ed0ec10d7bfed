//! What differs between GPU generations, as a row for each family of processors.

pub(crate) mod control;

use gpuobj_target::{Processor, Version, WaveSize};

use self::control::{
    CONTROL_GFX9, CONTROL_GFX10, CONTROL_GFX11, CONTROL_GFX12, CONTROL_GFX94, CONTROL_GFX1250,
    Control, TTMPS_GFX9, TTMPS_GFX12, TTMPS_GFX94, TTMPS_GFX1250, Ttmps,
};
use crate::bits::{Bits, bit, bits};

pub(crate) struct Family {
    pub wave_sizes: &'static [WaveSize],
    pub vgprs: u16,
    pub sgprs: u8,
    /// How many of a wave's SGPRs hold vcc and, on gfx9, xnack_mask and flat_scratch.
    pub aliased_sgprs: u8,
    pub xnack_mask_size: usize,
    /// Whether a wave is saved with its xnack_mask. amd-dbgapi lists the register either way.
    pub saves_xnack_mask: bool,
    pub flat_scratch_name: &'static str,
    /// The first of flat_scratch's control words, if it is not among the SGPRs.
    pub flat_scratch_word: Option<usize>,
    pub largest_instruction: usize,
    /// `s_trap 0`
    pub trap: u32,
    /// `s_endpgm`
    pub end_program: u32,
    /// The first ABI version in which a stopped wave is parked. The hardware loses a wave that is
    /// halted at `s_endpgm` or, from gfx11, at the message that releases its VGPRs.
    pub parks_from: Option<u32>,
    /// Whether the trap handler can stop a single-stepping wave that has run nothing.
    pub spurious_steps: bool,
    pub control: Control,
    pub ttmps: Ttmps,
    pub state: StateWord,
    pub wave: WaveWord,
    pub scratch: ScratchRing,
}

/// The control stack's description of what the waves after it were given.
pub(crate) struct StateWord {
    pub words: usize,
    /// Unused bytes above each wave.
    pub gap: u64,
    /// The size of the block that begins with the hardware's control words.
    pub control_bytes: u64,
    /// Where the ttmps are, from the start of that block.
    pub ttmp_offset: i64,
    pub vector: VectorFile,
    /// A count of blocks of 16. Without it there are 128.
    pub sgprs: Option<Bits>,
    pub lds: Bits,
    pub lds_unit: u32,
    /// Set if the workgroup has all the LDS of its processor, with that size.
    pub whole_lds: Option<(Bits, u32)>,
}

/// One less than the number of blocks of vector registers.
pub(crate) const VECTOR_BLOCKS: Bits = bits(0, 5);

pub(crate) enum VectorFile {
    /// Blocks of 4 VGPRs.
    Plain,
    /// Blocks of 4 VGPRs, and as many AGPRs.
    Mirrored,
    /// Blocks of 8 registers, of which the first (`vgprs` + 1) × 4 are VGPRs and the rest AGPRs.
    Unified { vgprs: Bits },
    /// Blocks of 256 lanes, and `shared` × 8 registers that both halves of a wave64 use.
    ByWaveSize { wave32: Bits, shared: Bits },
    /// Blocks of 16 VGPRs of 32 lanes.
    Wave32Only,
}

/// The control stack's entry for one wave.
pub(crate) struct WaveWord {
    pub scratch_slot: Bits,
    pub engine: Bits,
    pub has_scratch: Bits,
    pub first_in_group: Bits,
    pub last_in_group: Bits,
}

/// The number of slots in a queue's `COMPUTE_TMPRING_SIZE`.
pub(crate) const SCRATCH_SLOTS: Bits = bits(0, 11);

/// The rest of `COMPUTE_TMPRING_SIZE`.
pub(crate) struct ScratchRing {
    pub slot_size: Bits,
    pub slot_unit: u64,
    /// Whether the slots are counted for one shader engine and not for a whole XCC.
    pub counted_per_engine: bool,
    /// Whether the hardware, and not the kernel's code, puts a wave's base in flat_scratch.
    pub is_architected: bool,
}

const GFX900: Family = Family {
    wave_sizes: &[WaveSize::Wave64],
    vgprs: 256,
    sgprs: 102,
    aliased_sgprs: 6,
    xnack_mask_size: 8,
    saves_xnack_mask: true,
    flat_scratch_name: "flat_scratch",
    flat_scratch_word: None,
    largest_instruction: 8,
    trap: 0xbf92_0000,
    end_program: 0xbf81_0000,
    parks_from: Some(0),
    spurious_steps: true,
    control: CONTROL_GFX9,
    ttmps: TTMPS_GFX9,
    state: StateWord {
        words: 1,
        gap: 64,
        control_bytes: 128,
        ttmp_offset: 64,
        vector: VectorFile::Plain,
        sgprs: Some(bits(6, 8)),
        lds: bits(9, 17),
        lds_unit: 512,
        whole_lds: None,
    },
    wave: WaveWord {
        scratch_slot: bits(0, 8),
        engine: bits(11, 12),
        has_scratch: bit(15),
        first_in_group: bit(17),
        last_in_group: bit(16),
    },
    scratch: ScratchRing {
        slot_size: bits(12, 24),
        slot_unit: 1024,
        counted_per_engine: false,
        is_architected: false,
    },
};

const GFX908: Family = Family {
    state: StateWord { vector: VectorFile::Mirrored, ..GFX900.state },
    wave: WaveWord { engine: bits(11, 13), ..GFX900.wave },
    ..GFX900
};

const GFX90A: Family = Family {
    state: StateWord {
        vector: VectorFile::Unified { vgprs: bits(24, 29) },
        lds: bits(9, 16),
        ..GFX900.state
    },
    wave: WaveWord { engine: bits(9, 11), ..GFX900.wave },
    ..GFX900
};

const GFX942: Family = Family {
    parks_from: None,
    spurious_steps: false,
    control: CONTROL_GFX94,
    ttmps: TTMPS_GFX94,
    wave: WaveWord { engine: bits(9, 10), ..GFX900.wave },
    scratch: ScratchRing { is_architected: true, ..GFX900.scratch },
    ..GFX90A
};

const GFX950: Family = Family { state: StateWord { lds_unit: 1280, ..GFX942.state }, ..GFX942 };

const GFX1010: Family = Family {
    wave_sizes: &[WaveSize::Wave32, WaveSize::Wave64],
    sgprs: 106,
    aliased_sgprs: 2,
    xnack_mask_size: 4,
    flat_scratch_word: Some(9),
    largest_instruction: 20,
    control: CONTROL_GFX10,
    state: StateWord {
        words: 2,
        gap: 0,
        vector: VectorFile::ByWaveSize { wave32: bit(24), shared: bits(26, 29) },
        sgprs: None,
        lds: bits(10, 17),
        ..GFX900.state
    },
    wave: WaveWord {
        scratch_slot: bits(0, 9),
        engine: bits(24, 25),
        has_scratch: bit(11),
        first_in_group: bit(12),
        last_in_group: bit(29),
    },
    ..GFX900
};

const GFX1030: Family = Family { parks_from: None, saves_xnack_mask: false, ..GFX1010 };

const GFX1100: Family = Family {
    trap: 0xbf90_0000,
    end_program: 0xbfb0_0000,
    parks_from: Some(9),
    control: CONTROL_GFX11,
    wave: WaveWord { engine: bits(24, 26), ..GFX1010.wave },
    scratch: ScratchRing {
        slot_size: bits(12, 26),
        slot_unit: 256,
        counted_per_engine: true,
        is_architected: true,
    },
    ..GFX1030
};

const GFX1200: Family = Family {
    flat_scratch_name: "scratch_base",
    largest_instruction: 24,
    control: CONTROL_GFX12,
    ttmps: TTMPS_GFX12,
    state: StateWord { whole_lds: Some((bit(6), 128 << 10)), ..GFX1100.state },
    scratch: ScratchRing { slot_size: bits(12, 29), ..GFX1100.scratch },
    ..GFX1100
};

const GFX1250: Family = Family {
    wave_sizes: &[WaveSize::Wave32],
    vgprs: 1024,
    saves_xnack_mask: true,
    parks_from: None,
    control: CONTROL_GFX1250,
    ttmps: TTMPS_GFX1250,
    state: StateWord {
        control_bytes: 512,
        // They take the top of the SGPRs' block.
        ttmp_offset: -64,
        vector: VectorFile::Wave32Only,
        lds: bits(10, 18),
        lds_unit: 1024,
        whole_lds: None,
        ..GFX1200.state
    },
    wave: WaveWord { last_in_group: bit(13), ..GFX1200.wave },
    ..GFX1200
};

impl Family {
    pub fn of(processor: Processor) -> Option<&'static Self> {
        let Version { major, minor, stepping } = processor.version();
        Some(match (major, minor, stepping) {
            (9, 0, 8) => &GFX908,
            (9, 0, 10) => &GFX90A,
            (9, 0, _) => &GFX900,
            (9, 4, _) => &GFX942,
            (9, 5, _) => &GFX950,
            (10, 1, _) => &GFX1010,
            (10, 3, _) => &GFX1030,
            (11, 0 | 5, _) => &GFX1100,
            (12, 0, _) => &GFX1200,
            (12, 5, _) => &GFX1250,
            _ => return None,
        })
    }

    pub fn has_agprs(&self) -> bool {
        matches!(self.state.vector, VectorFile::Mirrored | VectorFile::Unified { .. })
    }
}
