//! Doing to a saved wave what a control-flow instruction would do to it on the hardware.

use gpuobj_target::WaveSize;

use super::{StopReason, Wave, WaveState};
use crate::bits::little_endian;
use crate::instruction::{Action, Condition};
use crate::{Error, Half, Instruction, Memory, Register, RegisterPair, TrapId};

const EXEC: RegisterPair = [Register::ExecHalf(Half::Low), Register::ExecHalf(Half::High)];
/// The depth of the stack of forks has three bits.
const FORK_DEPTHS: u32 = 8;

impl Wave {
    /// Whether [`Wave::simulate`] can take this instruction's place. It can for those that read or
    /// change the pc, if their operands are proper registers, and for the release of the VGPRs.
    pub fn can_simulate(&self, instruction: &Instruction) -> bool {
        self.action(instruction).is_some()
    }

    fn action(&self, instruction: &Instruction) -> Option<Action> {
        let is_wave64 = self.saved.wave_size() == WaveSize::Wave64;
        let needs_wave64 =
            |action: &Action| matches!(action, Action::BeginHalves(_) | Action::EndHalves(_));
        instruction.action().filter(|action| is_wave64 || !needs_wave64(action))
    }

    /// Single-steps a stopped wave over an instruction as if it were at the pc, where a breakpoint
    /// may be instead. The wave has then stopped again or terminated. A halted wave runs nothing,
    /// and is left single-stepping.
    pub fn simulate(
        &mut self,
        memory: &mut dyn Memory,
        instruction: &Instruction,
    ) -> Result<(), Error> {
        let decoded = instruction.decoded();
        let action =
            self.action(instruction).ok_or_else(|| Error::CannotSimulate(decoded.to_string()))?;
        self.change(memory, |wave, memory| {
            wave.release(WaveState::SingleStepping)?;
            if wave.is_halted() {
                return Ok(());
            }
            let next = wave.pc().wrapping_add(decoded.size() as u64);
            let target = decoded.branch_target(wave.pc()).unwrap_or(next);
            let Some(pc) = (Step { wave, memory, next, target }).run(action)? else {
                return wave.terminate(memory);
            };
            if let Some(flag) = wave.family().control.stepped {
                wave.set(flag, true);
            }
            wave.trap(memory, pc, TrapId(0))?;
            wave.stop_reasons = wave.raised_reasons();
            wave.stop_reasons.insert(StopReason::SingleStep);
            Ok(())
        })
    }

    fn holds(&self, condition: Condition) -> bool {
        let control = &self.family().control;
        match condition {
            Condition::Scc(wanted) => self.is_set(control.scc) == wanted,
            Condition::VccZero(wanted) => self.is_set(control.vcc_zero) == wanted,
            Condition::ExecZero(wanted) => self.is_set(control.exec_zero) == wanted,
            Condition::Debug(test) => (control.debug_conditions)
                .is_some_and(|[system, user]| test(self.is_set(system), self.is_set(user))),
        }
    }
}

/// One instruction being run.
struct Step<'a> {
    wave: &'a mut Wave,
    memory: &'a mut dyn Memory,
    next: u64,
    /// Where it leads if it is a direct branch.
    target: u64,
}

impl Step<'_> {
    /// The new pc, or `None` if the wave ends. Every source is read before anything is written.
    fn run(mut self, action: Action) -> Result<Option<u64>, Error> {
        Ok(Some(match action {
            Action::Branch => self.target,
            Action::BranchIf(condition) if self.wave.holds(condition) => self.target,
            Action::BranchIf(_) => self.next,
            Action::SetPc(source) => self.read_pair(source)?,
            Action::Skip(distance) => self.next.wrapping_add_signed(distance),
            Action::SkipBy(source) => self.next.wrapping_add(self.read_pair(source)?),
            Action::GetPc(link) => self.call(link, self.next)?,
            Action::Call(link) => self.call(link, self.target)?,
            Action::SwapPc { link, source } => self.call(link, self.read_pair(source)?)?,
            Action::Fork { mask, source } => {
                let target = source.map_or(Ok(self.target), |source| self.read_pair(source))?;
                self.fork(self.read_pair(mask)?, target)?
            }
            Action::Join(depth) => self.join(self.read(depth)?)?,
            Action::BeginHalves(spare) => self.begin_halves(spare)?,
            Action::EndHalves(spare) => self.end_halves(spare)?,
            Action::ReleaseVgprs => {
                let flag = self.wave.family().control.vgprs_released;
                flag.into_iter().for_each(|flag| self.wave.set(flag, true));
                self.next
            }
            Action::End => return Ok(None),
        }))
    }

    fn call(&mut self, link: RegisterPair, target: u64) -> Result<u64, Error> {
        self.write_pair(link, self.next)?;
        Ok(target)
    }

    /// The lanes in `mask` go to `target` and the others go on. The smaller part runs first, which
    /// bounds the stack's depth, and the other waits on the stack.
    fn fork(&mut self, mask: u64, target: u64) -> Result<u64, Error> {
        let exec = self.wave.exec();
        let jumping = exec & mask;
        let staying = exec & !mask;
        if staying == 0 {
            return Ok(target);
        }
        if jumping == 0 {
            return Ok(self.next);
        }
        let mut parts = [(jumping, target), (staying, self.next)];
        parts.sort_by_key(|(lanes, _)| lanes.count_ones());
        let [(lanes, pc), (waiting_lanes, waiting_pc)] = parts;

        let depth = self.read(Register::Csp)?;
        let [lanes_slot, pc_slot] = stack_entry(depth);
        self.write_pair(lanes_slot, waiting_lanes)?;
        self.write_pair(pc_slot, waiting_pc)?;
        self.write(Register::Csp, depth + 1)?;
        self.write_pair(EXEC, lanes)?;
        Ok(pc)
    }

    /// Runs the lanes on top of the stack, unless it is back at its depth before the fork.
    fn join(&mut self, depth_before: u32) -> Result<u64, Error> {
        let depth = self.read(Register::Csp)?;
        if depth == depth_before {
            return Ok(self.next);
        }
        let depth = (depth + FORK_DEPTHS - 1) % FORK_DEPTHS;
        let [lanes_slot, pc_slot] = stack_entry(depth);
        self.write(Register::Csp, depth)?;
        self.write_pair(EXEC, self.read_pair(lanes_slot)?)?;
        self.read_pair(pc_slot)
    }

    /// Starts a loop that runs once for each half of a wave64 that has active lanes. `spare` holds
    /// the mask of the half that is not running.
    fn begin_halves(&mut self, spare: Register) -> Result<u64, Error> {
        match (self.read(EXEC[0])?, self.read(EXEC[1])?) {
            (0, 0) => return Ok(self.target),
            (0, _) => self.write(spare, 0)?,
            (_, high) => {
                self.write(spare, high)?;
                self.write(EXEC[1], 0)?;
            }
        }
        Ok(self.next)
    }

    fn end_halves(&mut self, spare: Register) -> Result<u64, Error> {
        match (self.read(EXEC[0])?, self.read(EXEC[1])?, self.read(spare)?) {
            (_, 0, 0) => {}
            (low, 0, high) => {
                self.write_pair(EXEC, u64::from(high) << 32)?;
                self.write(spare, low)?;
                return Ok(self.target);
            }
            (_, _, low) => self.write(EXEC[0], low)?,
        }
        Ok(self.next)
    }

    /// To a program the trap temporaries are zero, and an SGPR that it wasn't given is `s0`.
    fn read(&self, register: Register) -> Result<u32, Error> {
        let register = match register {
            Register::Ttmp(_) => Register::Null,
            Register::Sgpr(_) if !self.wave.has_register(register) => Register::Sgpr(0),
            _ => register,
        };
        Ok(little_endian(&self.wave.read_register(self.memory, register)?) as u32)
    }

    /// A program's writes to either of those are dropped.
    fn write(&mut self, register: Register, value: u32) -> Result<(), Error> {
        if matches!(register, Register::Ttmp(_)) || !self.wave.has_register(register) {
            return Ok(());
        }
        self.wave.store(self.memory, register, &value.to_le_bytes())
    }

    fn read_pair(&self, [low, high]: RegisterPair) -> Result<u64, Error> {
        Ok(u64::from(self.read(high)?) << 32 | u64::from(self.read(low)?))
    }

    fn write_pair(&mut self, [low, high]: RegisterPair, value: u64) -> Result<(), Error> {
        self.write(low, value as u32)?;
        self.write(high, (value >> 32) as u32)
    }
}

/// The SGPRs that hold the lanes and the pc of one entry in the stack of forks.
fn stack_entry(depth: u32) -> [RegisterPair; 2] {
    let first = (depth % FORK_DEPTHS) as u8 * 4;
    [first, first + 2].map(|low| [Register::Sgpr(low), Register::Sgpr(low + 1)])
}
