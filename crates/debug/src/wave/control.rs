//! Running, single-stepping and stopping a wave.

use gpuobj_isa::Decoder;

use super::{StopReason, Wave, WaveState, read_words};
use crate::family::control::{PC_WORD, STOPPED, WAS_HALTED};
use crate::{Architecture, Error, Instruction, Memory, SavedWave, TrapId};

// The first eight bytes of a queue's debugger area hold two instructions to point waves at.
const PARKING_OFFSET: u64 = 0;
const ENDING_OFFSET: u64 = 4;

impl Wave {
    /// Reads the wave again after its queue has run, and finds out whether it has stopped.
    ///
    /// A single step that stopped before running anything, as a context save can make it, is
    /// started again and not reported.
    pub fn reload(&mut self, memory: &mut dyn Memory, saved: SavedWave) -> Result<(), Error> {
        self.words = read_words(memory, &saved)?;
        self.saved = saved;
        let was = self.state;
        if matches!(was, WaveState::Stopped | WaveState::Terminated) || !self.notice_stop() {
            return Ok(());
        }
        if was != WaveState::SingleStepping || !self.family().spurious_steps {
            return Ok(());
        }
        if self.pc() == self.step_start {
            if !self.stop_reasons.is_empty() {
                return Ok(());
            }
            // Any other instruction may have jumped to itself, and would be stepped for ever.
            if self.instruction(memory).is_some_and(|next| next.goes_on()) {
                return self.change(memory, |wave, _| wave.release(WaveState::SingleStepping));
            }
        }
        self.stop_reasons.insert(StopReason::SingleStep);
        Ok(())
    }

    /// The instruction at the pc, if memory has a valid one there.
    pub fn instruction(&self, memory: &dyn Memory) -> Option<Instruction> {
        let mut architecture = self.saved.architecture;
        architecture.decoder = architecture.decoder.with_wave_size(self.saved.wave_size());
        let mut buffer = [0; Decoder::LONGEST];
        // The instruction may be the last thing in its mapping.
        let size = (1..=buffer.len() / 4)
            .rev()
            .map(|words| words * 4)
            .find(|&size| memory.read(self.pc(), &mut buffer[..size]).is_ok())?;
        architecture.decode(&buffer[..size]).ok()
    }

    /// Stops it, with no stop reason. This does nothing to a wave that has stopped or ended.
    pub fn stop(&mut self, memory: &mut dyn Memory) -> Result<(), Error> {
        if matches!(self.state, WaveState::Stopped | WaveState::Terminated) {
            return Ok(());
        }
        self.change(memory, |wave, memory| wave.trap(memory, wave.pc(), TrapId(0)))
    }

    /// Lets a stopped wave run, and clears the exceptions that were its stop reasons.
    pub fn resume(&mut self, memory: &mut dyn Memory) -> Result<(), Error> {
        self.change(memory, |wave, _| wave.release(WaveState::Running))
    }

    /// Lets a stopped wave run one instruction. If that can be simulated, the wave has stopped
    /// again or terminated when this returns. Otherwise the step happens when the queue runs.
    pub fn single_step(&mut self, memory: &mut dyn Memory) -> Result<(), Error> {
        match self.instruction(memory) {
            Some(next) if self.can_simulate(&next) => self.simulate(memory, &next),
            _ => self.change(memory, |wave, _| wave.release(WaveState::SingleStepping)),
        }
    }

    /// Halts it or lets it go on, as `s_sethalt` does. A stopped wave stays stopped.
    pub fn set_halted(&mut self, memory: &mut dyn Memory, halted: bool) -> Result<(), Error> {
        self.change(memory, |wave, _| {
            wave.set(wave.halt_field(), halted);
            Ok(())
        })
    }

    /// Does what the runtime's trap handler does for `s_trap`: stops the wave at `pc`, with the
    /// reason that `id` stands for and those of any exceptions that are raised.
    pub fn simulate_trap_handler(
        &mut self,
        memory: &mut dyn Memory,
        pc: u64,
        id: TrapId,
    ) -> Result<(), Error> {
        self.change(memory, |wave, memory| {
            wave.trap(memory, pc, id)?;
            wave.stop_reasons = wave.raised_reasons();
            Ok(())
        })
    }

    pub(super) fn trap(
        &mut self,
        memory: &mut dyn Memory,
        pc: u64,
        id: TrapId,
    ) -> Result<(), Error> {
        let control = &self.family().control;
        let halted = self.is_halted();
        self.clear_stale_handler_data();
        self.set(STOPPED, true);
        self.set(WAS_HALTED, halted);
        // The field is too narrow for high ids, which must not pass for low ones.
        let trap_id = self.family().ttmps.trap_id;
        self.set(trap_id, u32::from(id.0).min(trap_id.bits.of(u32::MAX)));
        self.set(control.halt, true);
        if let Some(mark) = control.handler_ran.filter(|_| !self.runtime.dispatch_data) {
            self.set(mark, true);
        }
        self.state = WaveState::Stopped;
        self.set_pc(pc & !(Architecture::INSTRUCTION_ALIGNMENT - 1));
        if self.parks() {
            let harmless = self.saved.architecture.trap_instruction(TrapId::ASSERT);
            self.point_at(memory, PARKING_OFFSET, harmless)?;
        }
        Ok(())
    }

    /// Undoes [`Wave::trap`].
    pub(super) fn release(&mut self, state: WaveState) -> Result<(), Error> {
        if self.state != WaveState::Stopped {
            return Err(Error::NotStopped);
        }
        let control = &self.family().control;
        let pc = self.pc();
        let halted = self.is_halted();
        self.clear_stop_reasons();
        for field in self.stop_fields().into_iter().chain(control.handler_ran) {
            self.set(field, false);
        }
        self.set(control.halt, halted);
        self.set(control.single_step, state == WaveState::SingleStepping);
        self.state = state;
        self.step_start = pc;
        self.set_pc(pc);
        Ok(())
    }

    /// Leaves a released wave to end by itself. Stepping over `s_endpgm` would raise no trap.
    pub(super) fn terminate(&mut self, memory: &mut dyn Memory) -> Result<(), Error> {
        self.set(self.family().control.single_step, false);
        self.state = WaveState::Terminated;
        self.point_at(memory, ENDING_OFFSET, self.saved.architecture.terminating_instruction())
    }

    /// Points the hardware's pc at an instruction that this puts in the debugger area.
    fn point_at(
        &mut self,
        memory: &mut dyn Memory,
        offset: u64,
        bytes: [u8; 4],
    ) -> Result<(), Error> {
        let address = self.saved.debugger_area.ok_or(Error::NoDebuggerArea)? + offset;
        memory.write(address, &bytes)?;
        self.set_pair(PC_WORD, address);
        Ok(())
    }
}
