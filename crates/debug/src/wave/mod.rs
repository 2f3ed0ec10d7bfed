//! A saved wave, as a debugger inspects and controls it.

mod control;
mod registers;
mod simulate;
mod stop_reason;
mod ttmps;

pub use self::stop_reason::{StopReason, StopReasons};
use crate::family::Family;
use crate::family::control::{
    CONTROL_WORDS, EXEC_WORD, Field, PARKED_PC_HIGH, PC_WORD, STOPPED, WAS_HALTED,
};
use crate::{Error, Memory, SavedWave};

/// What the process's runtime has agreed to, which decides what the trap temporaries mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Runtime {
    pub(crate) abi_version: u32,
    dispatch_data: bool,
}

impl Runtime {
    /// `abi_version` is the version in `r_debug`. `dispatch_data` tells whether the hardware writes
    /// each new wave's workgroup and packet into its trap temporaries.
    pub fn new(abi_version: u32, dispatch_data: bool) -> Self {
        Self { abi_version, dispatch_data }
    }

    /// From version 10, the trap handler marks the waves that it stops, and a debugger those that
    /// have no dispatch data.
    fn has_marks(self) -> bool {
        self.abi_version >= 10
    }
}

/// What a wave does when its queue runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaveState {
    /// It runs, unless it is halted.
    Running,
    /// It runs one instruction and then stops.
    SingleStepping,
    /// It waits for the debugger.
    Stopped,
    /// It has been stepped over `s_endpgm`, and ends as soon as the queue runs.
    Terminated,
}

/// A wave of a suspended queue.
///
/// It keeps a copy of its hardware registers and trap temporaries, so most questions need no
/// memory. Every change is written through at once. After the queue has run, the wave is saved
/// somewhere else: find it again and call [`Wave::reload`].
#[derive(Clone, Debug)]
pub struct Wave {
    saved: SavedWave,
    runtime: Runtime,
    words: [u32; CONTROL_WORDS],
    state: WaveState,
    stop_reasons: StopReasons,
    /// Where the last single step began.
    step_start: u64,
}

impl Wave {
    /// Reads a wave for the first time. This writes nothing.
    pub fn load(memory: &dyn Memory, saved: SavedWave, runtime: Runtime) -> Result<Self, Error> {
        let mut wave = Self {
            saved,
            runtime,
            words: read_words(memory, &saved)?,
            state: WaveState::Running,
            stop_reasons: StopReasons::default(),
            step_start: 0,
        };
        wave.notice_stop();
        Ok(wave)
    }

    /// Where it is saved, and what it was given.
    pub fn saved(&self) -> &SavedWave {
        &self.saved
    }

    pub(crate) fn runtime(&self) -> Runtime {
        self.runtime
    }

    /// What it does when its queue runs.
    pub fn state(&self) -> WaveState {
        self.state
    }

    /// Why it stopped. This is empty if it has not, or if it stopped on request.
    pub fn stop_reasons(&self) -> StopReasons {
        self.stop_reasons
    }

    /// The address of its next instruction, even if it is parked elsewhere.
    pub fn pc(&self) -> u64 {
        if self.is_parked() {
            let low = self.get(self.family().ttmps.parked_pc_low);
            u64::from(self.get(PARKED_PC_HIGH)) << 32 | u64::from(low)
        } else {
            self.pair(PC_WORD)
        }
    }

    /// The mask of active lanes.
    pub fn exec(&self) -> u64 {
        self.pair(EXEC_WORD) & self.lane_mask()
    }

    /// Whether the program has halted it, which is apart from being stopped by a debugger.
    pub fn is_halted(&self) -> bool {
        self.is_set(self.halt_field())
    }

    /// The trap handler halts every wave that it stops, and keeps the program's bit elsewhere.
    fn halt_field(&self) -> Field {
        if self.state == WaveState::Stopped { WAS_HALTED } else { self.family().control.halt }
    }

    /// Whether it is stopped with the hardware's pc pointing at a harmless instruction.
    pub fn is_parked(&self) -> bool {
        self.state == WaveState::Stopped && self.parks()
    }

    fn parks(&self) -> bool {
        self.family().parks_from.is_some_and(|version| self.runtime.abi_version >= version)
    }

    /// Takes in a stop that the trap handler has recorded, and tells whether there was one.
    fn notice_stop(&mut self) -> bool {
        let stopped = self.is_set(STOPPED) && self.has_handler_data();
        if stopped {
            self.state = WaveState::Stopped;
            self.stop_reasons = self.raised_reasons();
        }
        stopped
    }

    fn family(&self) -> &'static Family {
        self.saved.architecture.family
    }

    fn lane_mask(&self) -> u64 {
        u64::MAX >> (64 - self.saved.wave_size().lanes())
    }

    fn get(&self, field: Field) -> u32 {
        field.bits.of(self.words[field.word])
    }

    fn is_set(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    fn set(&mut self, field: Field, value: impl Into<u32>) {
        self.words[field.word] = field.bits.replace(self.words[field.word], value.into());
    }

    fn pair(&self, word: usize) -> u64 {
        u64::from(self.words[word + 1]) << 32 | u64::from(self.words[word])
    }

    fn set_pair(&mut self, word: usize, value: u64) {
        self.words[word..word + 2].copy_from_slice(&[value as u32, (value >> 32) as u32]);
    }

    fn set_pc(&mut self, pc: u64) {
        if self.is_parked() {
            self.set(self.family().ttmps.parked_pc_low, pc as u32);
            self.set(PARKED_PC_HIGH, (pc >> 32) as u32);
        } else {
            self.set_pair(PC_WORD, pc);
        }
    }

    /// Makes a change to a copy, and adopts the copy once memory has its control words too.
    fn change(
        &mut self,
        memory: &mut dyn Memory,
        edit: impl FnOnce(&mut Self, &mut dyn Memory) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut changed = self.clone();
        edit(&mut changed, memory)?;
        if changed.words != self.words {
            let bytes = changed.words.map(u32::to_le_bytes);
            for run in self.saved.word_runs() {
                memory.write(self.saved.word_address(run.start), bytes[run].as_flattened())?;
            }
        }
        *self = changed;
        Ok(())
    }
}

fn read_words(memory: &dyn Memory, saved: &SavedWave) -> Result<[u32; CONTROL_WORDS], Error> {
    let mut bytes = [[0; 4]; CONTROL_WORDS];
    for run in saved.word_runs() {
        memory.read(saved.word_address(run.start), bytes[run].as_flattened_mut())?;
    }
    Ok(bytes.map(u32::from_le_bytes))
}
