//! The area in which a suspended queue's waves are saved, and the control stack that describes it.
//!
//! Waves fill the area from its end downward. From its highest address, a wave has: a gap, the LDS
//! of its workgroup if it is the first in it, the control words, SGPRs, AGPRs or shared VGPRs, and
//! VGPRs.

use std::ops::Range;

use gpuobj_target::WaveSize;

use crate::bits::{Bits, bit, u32_at};
use crate::family::control::{
    CONTROL_WORDS, EXEC_WORD, FIRST_TTMP_WORD, M0_WORD, PC_WORD, WAVE_ID_TTMP, XNACK_MASK_WORD,
};
use crate::family::{StateWord, VECTOR_BLOCKS, VectorFile};
use crate::memory::read_array;
use crate::{Architecture, Error, Half, Memory, Register};

const IS_EVENT: Bits = bit(30);
const IS_STATE: Bits = bit(31);
/// The words at the top of a control stack that are commands and not entries.
const PREAMBLE_WORDS: usize = 2;
/// Hundreds of times what a full GPU needs.
const MAX_CONTROL_STACK: u32 = 16 << 20;

/// The waves that one XCC has saved for one queue.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SaveArea {
    /// The waves, in the order of the control stack, as far as it could be followed.
    pub waves: Vec<SavedWave>,
    /// The first thing found wrong with the control stack. Waves after it may be missing.
    pub damage: Option<Error>,
    pub(crate) stack_size: u32,
}

/// Where one wave is saved, and what it was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SavedWave {
    pub(crate) architecture: Architecture,
    allocation: Allocation,
    pub(crate) entry: u32,
    xcc: u32,
    /// The address of the control words.
    control: u64,
    lds: Option<(u64, u32)>,
    pub(crate) debugger_area: Option<u64>,
}

/// A decoded state word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Allocation {
    wave_size: WaveSize,
    vgprs: u32,
    agprs: u32,
    shared_vgprs: u32,
    sgprs: u32,
    lds_size: u32,
}

fn vector_size(wave_size: WaveSize) -> u64 {
    u64::from(wave_size.lanes()) * 4
}

impl Allocation {
    fn decode(format: &StateWord, word: u32) -> Option<Self> {
        let blocks = VECTOR_BLOCKS.of(word) + 1;
        let plain = Self {
            wave_size: WaveSize::Wave64,
            vgprs: blocks * 4,
            agprs: 0,
            shared_vgprs: 0,
            sgprs: format.sgprs.map_or(128, |blocks| blocks.of(word) * 16),
            lds_size: match format.whole_lds {
                Some((flag, size)) if flag.is_set(word) => size,
                _ => format.lds.of(word) * format.lds_unit,
            },
        };
        Some(match format.vector {
            VectorFile::Plain => plain,
            VectorFile::Wave32Only => {
                Self { wave_size: WaveSize::Wave32, vgprs: blocks * 16, ..plain }
            }
            VectorFile::Mirrored => Self { agprs: plain.vgprs, ..plain },
            VectorFile::Unified { vgprs } => {
                let vgprs = (vgprs.of(word) + 1) * 4;
                Self { vgprs, agprs: (blocks * 8).checked_sub(vgprs)?, ..plain }
            }
            VectorFile::ByWaveSize { wave32, shared } => {
                let wave_size =
                    if wave32.is_set(word) { WaveSize::Wave32 } else { plain.wave_size };
                let vgprs = blocks * 256 / wave_size.lanes();
                Self { wave_size, vgprs, shared_vgprs: shared.of(word) * 8, ..plain }
            }
        })
    }

    // How far below the control words each kind of register begins.

    fn sgpr_depth(&self) -> u64 {
        u64::from(self.sgprs) * 4
    }

    fn agpr_or_shared_depth(&self) -> u64 {
        self.sgpr_depth()
            + u64::from(self.agprs) * vector_size(WaveSize::Wave64)
            + u64::from(self.shared_vgprs) * vector_size(WaveSize::Wave32)
    }

    fn vgpr_depth(&self) -> u64 {
        self.agpr_or_shared_depth() + u64::from(self.vgprs) * vector_size(self.wave_size)
    }
}

/// The start of a save area. Offsets count from there.
pub(crate) struct Header {
    stack_offset: u32,
    stack_size: u32,
    waves_end: u32,
    waves_size: u32,
    /// The debugger's area lies after the save areas of all XCCs.
    pub debugger_offset: u32,
    debugger_size: u32,
}

impl Header {
    pub fn read(memory: &dyn Memory, address: u64) -> Result<Self, Error> {
        let record = read_array::<24>(memory, address)?;
        Ok(Self {
            stack_offset: u32_at(&record, 0),
            stack_size: u32_at(&record, 4),
            waves_end: u32_at(&record, 8),
            waves_size: u32_at(&record, 12),
            debugger_offset: u32_at(&record, 16),
            debugger_size: u32_at(&record, 20),
        })
    }
}

impl SaveArea {
    /// Walks the control stack of the save area at `address`, which belongs to XCC number `xcc`.
    /// This fails only if nothing at all can be read.
    pub fn read(
        memory: &dyn Memory,
        architecture: Architecture,
        address: u64,
        xcc: u32,
    ) -> Result<Self, Error> {
        let mut header = Header::read(memory, address)?;
        if address.checked_add(2 << 32).is_none() {
            return Err(Error::Damaged("it lies at the very end of the address space".into()));
        }

        let mut area = Self { waves: Vec::new(), damage: None, stack_size: 0 };
        area.repair(&mut header);
        let stack =
            area.read_stack(memory, address + u64::from(header.stack_offset), header.stack_size);
        if let Err(problem) = area.walk(architecture, address, xcc, &header, &stack) {
            area.note(problem);
        }
        Ok(area)
    }

    fn note(&mut self, problem: String) {
        self.damage
            .get_or_insert(Error::Damaged(format!("the control stack is damaged: {problem}")));
    }

    /// Cuts the sizes in a header to what its offsets leave room for.
    fn repair(&mut self, header: &mut Header) {
        let Header { stack_offset, stack_size, waves_end, waves_size, .. } = *header;
        if waves_size > waves_end {
            self.note(format!("{waves_size} bytes of waves cannot end at offset {waves_end:#x}"));
            header.waves_size = waves_end;
            return;
        }
        let room = (waves_end - waves_size).saturating_sub(stack_offset) & !3;
        if stack_size > room || stack_size % 4 != 0 {
            self.note(format!(
                "it claims {stack_size} bytes at offset {stack_offset:#x}, where {room} bytes of whole words fit below the waves"
            ));
            // With no room at all, the size of the waves is as likely to be wrong.
            header.stack_size = if room == 0 { stack_size } else { stack_size.min(room) };
        }
    }

    /// The words of the stack, up to the first that cannot be read.
    fn read_stack(&mut self, memory: &dyn Memory, address: u64, size: u32) -> Vec<u32> {
        if size > MAX_CONTROL_STACK {
            self.note(format!("its {size} bytes are past the limit of {MAX_CONTROL_STACK}"));
            return Vec::new();
        }
        let mut words = Vec::new();
        let mut buffer = [0; 4096];
        let mut end = address + u64::from(size);
        loop {
            let next = address + words.len() as u64 * 4;
            let length = (end.saturating_sub(next) as usize).min(buffer.len()) & !3;
            if length == 0 {
                self.stack_size = words.len() as u32 * 4;
                return words;
            }
            match memory.read(next, &mut buffer[..length]) {
                Ok(()) => {
                    words.extend(
                        buffer[..length].as_chunks().0.iter().map(|&w| u32::from_le_bytes(w)),
                    );
                }
                Err(error) => {
                    end = error.address().min(next + length as u64 - 1);
                    self.damage.get_or_insert(error.into());
                }
            }
        }
    }

    fn walk(
        &mut self,
        architecture: Architecture,
        address: u64,
        xcc: u32,
        header: &Header,
        stack: &[u32],
    ) -> Result<(), String> {
        let format = &architecture.family.state;
        let flags = &architecture.family.wave;
        let debugger_area = (header.debugger_offset != 0 && header.debugger_size >= 16)
            .then(|| (address + u64::from(header.debugger_offset)).next_multiple_of(4));
        let mut top = address + u64::from(header.waves_end);
        let bottom = top - u64::from(header.waves_size);
        let mut state = None;
        let mut lds = None;

        let mut words = stack.iter().copied().enumerate().skip(PREAMBLE_WORDS);
        while let Some((index, word)) = words.next() {
            let blame = |problem: &str| format!("word {index} ({word:#010x}) {problem}");
            if IS_EVENT.is_set(word) {
                continue;
            }
            if IS_STATE.is_set(word) {
                let decoded = Allocation::decode(format, word);
                state = Some(decoded.ok_or_else(|| blame("gives more VGPRs than registers"))?);
                if words.by_ref().take(format.words - 1).count() < format.words - 1 {
                    return Err(blame("is half of a state"));
                }
                continue;
            }

            let allocation = state.ok_or_else(|| blame("is a wave with no state before it"))?;
            let is_first = flags.first_in_group.is_set(word);
            let own_lds = if is_first { allocation.lds_size } else { 0 };
            let above = format.gap + u64::from(own_lds) + format.control_bytes;
            if above + allocation.vgpr_depth() > top - bottom {
                return Err(blame("is a wave that does not fit in what is left of the wave area"));
            }
            let control = top - above;
            top = control - allocation.vgpr_depth();
            if is_first {
                lds = Some((control + format.control_bytes, own_lds));
            } else if lds.is_none() {
                self.note(blame("is a wave whose workgroup has no first wave"));
            }
            let entry = word;
            self.waves.push(SavedWave {
                architecture,
                allocation,
                entry,
                xcc,
                control,
                lds,
                debugger_area,
            });
            if flags.last_in_group.is_set(word) {
                lds = None;
            }
        }
        match top - bottom {
            0 => Ok(()),
            left => Err(format!("it accounts for all but {left} bytes of the wave area")),
        }
    }
}

impl SavedWave {
    /// The processor that the wave ran on.
    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    /// The number of lanes.
    pub fn wave_size(&self) -> WaveSize {
        self.allocation.wave_size
    }

    /// How many VGPRs were allocated, not counting shared ones.
    pub fn vgprs(&self) -> u32 {
        self.allocation.vgprs
    }

    /// How many AGPRs were allocated.
    pub fn agprs(&self) -> u32 {
        self.allocation.agprs
    }

    /// The XCC that it ran on.
    pub fn xcc(&self) -> u32 {
        self.xcc
    }

    /// The shader engine that it was launched on, within its XCC.
    pub fn shader_engine(&self) -> u32 {
        self.architecture.family.wave.engine.of(self.entry)
    }

    /// The global addresses at which its workgroup's LDS is saved. The range is empty if there is
    /// none.
    pub fn lds(&self) -> Range<u64> {
        self.lds.map_or(0..0, |(start, size)| start..start + u64::from(size))
    }

    /// The runs of control words that each lie together.
    pub(crate) fn word_runs(&self) -> [Range<usize>; 2] {
        [0..FIRST_TTMP_WORD, FIRST_TTMP_WORD..CONTROL_WORDS]
    }

    pub(crate) fn word_address(&self, index: usize) -> u64 {
        let ttmps = self.control.wrapping_add_signed(self.architecture.family.state.ttmp_offset);
        match index.checked_sub(FIRST_TTMP_WORD) {
            Some(ttmp) => ttmps + ttmp as u64 * 4,
            None => self.control + index as u64 * 4,
        }
    }

    /// The index of the control word at an address, if one is there.
    pub(crate) fn word_at(&self, address: u64) -> Option<usize> {
        self.word_runs().into_iter().find_map(|mut run| {
            run.nth(usize::try_from(address.checked_sub(self.word_address(run.start))? / 4).ok()?)
        })
    }

    /// The address at which a register is saved, if the wave was given it. What is stored there
    /// for `Pc`, `Status` and `StatePriv` is the trap handler's doing; [`Wave`](crate::Wave) gives
    /// the program's values.
    pub fn register_address(&self, register: Register) -> Option<u64> {
        use Register::*;
        let info = self.architecture.describe(register)?;
        let family = self.architecture.family;
        let given = &self.allocation;

        let word = |index: usize| Some(self.word_address(index));
        let sgpr = |n: u32| self.control - given.sgpr_depth() + u64::from(n) * 4;
        let vector = |depth: u64, n: u32, count: u32| {
            (n < count).then(|| self.control - depth + u64::from(n) * info.size() as u64)
        };
        let half = |whole: Option<u64>, half| Some(whole? + if half == Half::Low { 0 } else { 4 });
        // vcc has the last two SGPRs, xnack_mask the two before, and flat_scratch two more.
        let end = given.sgprs.min((family.sgprs + family.aliased_sgprs).into());
        let from_end = |distance: u32| end.checked_sub(distance).map(sgpr);
        let plain_sgprs = end.saturating_sub(family.aliased_sgprs.into());

        match register {
            Vgpr(size, n) if size == given.wave_size && u32::from(n) < given.vgprs => {
                vector(given.vgpr_depth(), n.into(), given.vgprs)
            }
            Vgpr(WaveSize::Wave32, n) => {
                let n = u32::from(n).checked_sub(given.vgprs)?;
                vector(given.agpr_or_shared_depth(), n, given.shared_vgprs)
            }
            Agpr(n) => vector(given.agpr_or_shared_depth(), n.into(), given.agprs),
            Sgpr(n) => (u32::from(n) < plain_sgprs).then(|| sgpr(n.into())),
            AliasedSgpr(n) if (plain_sgprs..end).contains(&n.into()) => match end - u32::from(n) {
                4 => word(XNACK_MASK_WORD),
                3 => word(XNACK_MASK_WORD + 1),
                distance => from_end(distance),
            },
            Ttmp(n) => word(FIRST_TTMP_WORD + usize::from(n)),
            WaveId => self.register_address(Ttmp(WAVE_ID_TTMP)),
            M0 => word(M0_WORD),
            Pc => word(PC_WORD),
            Exec(size) if size == given.wave_size => word(EXEC_WORD),
            ExecHalf(which) => half(word(EXEC_WORD), which),
            Vcc(size) if size == given.wave_size => from_end(2),
            VccHalf(which) => half(from_end(2), which),
            XnackMask if !family.saves_xnack_mask => None,
            XnackMask if info.size() * 8 == given.wave_size.lanes() as usize => {
                word(XNACK_MASK_WORD)
            }
            XnackMaskHalf(which) => half(word(XNACK_MASK_WORD), which),
            FlatScratch => family.flat_scratch_word.map_or_else(|| from_end(6), word),
            FlatScratchHalf(which) => half(self.register_address(FlatScratch), which),
            _ => word(info.flags()?.word),
        }
    }
}
