//! Runs compiled code on one wave, to know its true call stack at every instruction.
//!
//! Moves, stack accesses and the arithmetic of masks and stack pointers are done as the hardware does
//! them. Every other instruction writes random bits, so each seed takes other paths with other lanes.

use std::collections::HashMap;
use std::path::Path;

use gpuobj_debug::code::{Code, Located};
use gpuobj_debug::{AddressSpace, StopReasons};
use gpuobj_isa::{Access, Flow, Instruction, Operation, RegisterId, Space, Value, VgprBanks};
use gpuobj_object::CodeObject;

pub const LOAD_BIAS: u64 = 0x7f12_3400_0000;

/// By index, and then by lane.
#[derive(Clone)]
pub struct Registers(Vec<Vec<u32>>);

impl Registers {
    pub fn get(&self, register: RegisterId, lane: u32) -> u32 {
        let lanes = &self.0[register.index()];
        lanes[lane as usize % lanes.len()]
    }
}

pub struct Call {
    pub return_address: u64,
    /// As the callee found them.
    pub registers: Registers,
}

pub struct Emulator<'a> {
    code: &'a Code,
    instructions: HashMap<u64, Instruction>,
    random: fastrand::Rng,
    registers: Registers,
    /// By lane and address.
    scratch: HashMap<(u32, u32), u32>,
    pub lanes: u32,
    pc: u64,
    /// Outermost first.
    pub calls: Vec<Call>,
    pub stop_reasons: StopReasons,
}

fn is_vector(register: RegisterId) -> bool {
    register.index() < RegisterId::SCALAR.start
}

impl<'a> Emulator<'a> {
    pub fn new(code: &'a Code, seed: u64) -> Self {
        let program = code.program();
        let kernel = program.routines().iter().find(|routine| routine.is_kernel()).unwrap();
        let lanes = program.wave_size(kernel.id).lanes();
        let insts = program.routines().iter().flat_map(|it| program.function(it.id).insts());
        let mut random = fastrand::Rng::with_seed(seed);
        let words = |index: usize| {
            let is_used = index % 1024 < 256;
            let count = if index < RegisterId::SCALAR.start && is_used { lanes } else { 1 };
            (0..count).map(|_| random.u32(..)).collect()
        };
        Self {
            code,
            instructions: insts.filter_map(|it| Some((it.address, it.instruction?))).collect(),
            registers: Registers((0..RegisterId::COUNT).map(words).collect()),
            random,
            scratch: HashMap::new(),
            lanes,
            pc: kernel.code.start,
            calls: Vec::new(),
            stop_reasons: StopReasons::default(),
        }
    }

    pub fn instruction(&self) -> Instruction {
        self.instructions[&self.pc]
    }

    /// The debug agent's block for the wave, once it has taken the trap that it is at.
    pub fn as_trapped_in_log(&self, file: &Path) -> String {
        let pc = LOAD_BIAS + self.pc + 4;
        let mut log = format!("wave_1: pc={pc:#x} (stopped, reason: ASSERT_TRAP)\n\n");
        for register in (0..106).map(RegisterId::scalar) {
            log += &format!("  {register}: {:08x}\n", self.registers.get(register, 0));
        }
        for register in (0..64).map(RegisterId::vector) {
            let lane = |lane| format!(" [{lane}] {:08x}", self.registers.get(register, lane));
            log += &format!("  {register}:{}\n", String::from_iter((0..self.lanes).map(lane)));
        }
        log + &format!(
            "  exec: {:016x}\n\n  code object: file://{}\n  loaded at: [{LOAD_BIAS:#x}-{:#x}]\n",
            self.mask(RegisterId::EXEC_LO),
            file.display(),
            LOAD_BIAS + 0x10_0000
        )
    }

    fn mask(&self, low: RegisterId) -> u64 {
        let high = RegisterId::from_index(low.index() + 1).unwrap();
        let high = if self.lanes == 64 { self.registers.get(high, 0) } else { 0 };
        u64::from(high) << 32 | u64::from(self.registers.get(low, 0))
    }

    fn set_scalars(&mut self, registers: impl Iterator<Item = RegisterId>, value: u64) {
        for (register, word) in registers.zip([value as u32, (value >> 32) as u32].repeat(8)) {
            self.registers.0[register.index()][0] = word;
        }
    }

    fn set_exec(&mut self, value: u64) {
        let halves = [RegisterId::EXEC_LO, RegisterId::EXEC_HI];
        self.set_scalars(halves.into_iter().take(self.lanes as usize / 32), value);
    }

    /// Runs one instruction, and tells whether the wave goes on.
    pub fn step(&mut self) -> bool {
        let instruction = self.instruction();
        if matches!(instruction.flow(), Flow::Terminate | Flow::Trap) {
            return false;
        }
        let effects = instruction.effects(VgprBanks::default());
        let operands: Vec<_> = instruction.operands().map(|operand| operand.value).collect();
        let access = |place: u8| effects.accesses().iter().find(|it| it.operand == Some(place));
        let before = self.registers.clone_used(effects.accesses());
        let input = |place: u8, lane: u32| match (access(place), operands[usize::from(place)]) {
            (Some(access), _) => (access.registers().zip([0, 32]))
                .map(|(it, shift)| {
                    u64::from(before[&it][lane as usize % before[&it].len()]) << shift
                })
                .sum(),
            (_, Value::Integer(number)) => number as u64,
            (_, Value::Immediate(number)) => i64::from(number as i16) as u64,
            (_, Value::Literal(bits)) => bits,
            (_, Value::Float(number)) => (number as f32).to_bits().into(),
            _ => 0,
        };
        let exec = self.mask(RegisterId::EXEC_LO);
        let scc = self.registers.get(RegisterId::SCC, 0) & 1;
        let active: Vec<u32> = (0..self.lanes).filter(|lane| exec >> lane & 1 == 1).collect();
        let mnemonic = instruction.mnemonic();
        let words: Vec<_> = mnemonic.split('_').collect();
        let next = self.pc + instruction.size() as u64;
        let target = instruction.branch_target(self.pc);
        self.pc = next;

        let result = || access(0).unwrap().registers();
        match (instruction.flow(), &words[..]) {
            (Flow::Branch, _) => self.pc = target.unwrap(),
            (Flow::ConditionalBranch, [_, _, condition]) => {
                let is_taken = match *condition {
                    "execz" | "execnz" => (exec == 0) == (*condition == "execz"),
                    "vccz" | "vccnz" => {
                        (self.mask(RegisterId::VCC_LO) == 0) == (*condition == "vccz")
                    }
                    _ => (scc == 1) == (*condition == "scc1"),
                };
                self.pc = if is_taken { target.unwrap() } else { next };
            }
            (Flow::IndirectCall, _) => {
                self.set_scalars(result(), LOAD_BIAS + next);
                let registers = self.registers.clone();
                self.calls.push(Call { return_address: LOAD_BIAS + next, registers });
                self.pc = input(1, 0) - LOAD_BIAS;
            }
            (Flow::IndirectBranch, _) => {
                self.calls.pop_if(|call| call.return_address == input(0, 0));
                self.pc = input(0, 0) - LOAD_BIAS;
            }
            (_, ["s", "getpc", ..] | ["s", "get", "pc", ..]) => {
                self.set_scalars(result(), LOAD_BIAS + next)
            }
            (_, ["s", "mov" | "movk", ..]) => self.set_scalars(result(), input(1, 0)),
            (_, ["s", "sext", ..]) => self.set_scalars(result(), input(1, 0) as i16 as u64),
            (_, ["s", "cselect", _]) => self.set_scalars(result(), input(2 - scc as u8, 0)),
            (_, ["s", "addk", ..]) => {
                self.set_scalars(result(), input(0, 0).wrapping_add(input(1, 0)))
            }
            (_, ["s", "add", "nc", _]) => {
                self.set_scalars(result(), input(1, 0).wrapping_add(input(2, 0)))
            }
            (_, ["s", "add" | "addc", ..]) => {
                let carry = if words[1] == "addc" || words.contains(&"ci") { scc } else { 0 };
                let sum = u64::from(input(1, 0) as u32)
                    + u64::from(input(2, 0) as u32)
                    + u64::from(carry);
                self.set_scalars(result().chain([RegisterId::SCC]), sum);
            }
            (_, ["s", .., "wrexec", _]) => {
                let mask = logic(&words, input(1, 0), exec).unwrap();
                self.set_scalars(result(), mask);
                self.set_exec(mask);
            }
            (_, ["s", .., "saveexec", _]) => {
                self.set_scalars(result(), exec);
                self.set_exec(logic(&words, input(1, 0), exec).unwrap());
            }
            (_, ["s", ..])
                if operands.len() == 3
                    && let Some(value) = logic(&words, input(1, 0), input(2, 0)) =>
            {
                self.set_scalars(result(), value);
            }
            (_, ["v", "writelane", _]) => {
                self.registers.0[access(0).unwrap().first.index()][input(2, 0) as usize] =
                    input(1, 0) as u32;
            }
            (_, ["v", "readfirstlane", _]) => {
                self.set_scalars(result(), input(1, active.first().copied().unwrap_or(0)));
            }
            (_, ["v", "readlane", _]) => self.set_scalars(result(), input(1, input(2, 0) as u32)),
            (_, ["v", "mov", "b32", "e32"] | ["v", "accvgpr", ..]) => {
                let lanes = &mut self.registers.0[access(0).unwrap().first.index()];
                active.iter().for_each(|&lane| lanes[lane as usize] = input(1, lane) as u32);
            }
            (_, ["v", "mov", "b64", _]) => {
                for (register, shift) in result().zip([0, 32]) {
                    let lanes = &mut self.registers.0[register.index()];
                    active
                        .iter()
                        .for_each(|&it| lanes[it as usize] = (input(1, it) >> shift) as u32);
                }
            }
            (_, ["v", "dual", ..]) => {
                self.scramble(effects.accesses(), mnemonic, exec);
                let text = instruction.to_string();
                let halves = text.split(" :: ").zip([0, operands.len() as u8 - 2]);
                for (_, place) in halves.filter(|(half, _)| half.starts_with("v_dual_mov_b32")) {
                    let lanes = &mut self.registers.0[access(place).unwrap().first.index()];
                    active.iter().for_each(|&it| lanes[it as usize] = input(place + 1, it) as u32);
                }
            }
            _ if let Some(memory) = effects.memory()
                && matches!(memory.space, Space::Scratch | Space::Buffer)
                && operands.contains(&Value::Off) =>
            {
                let base = match memory.space {
                    Space::Scratch => input(2, 0) as u32,
                    _ => input(3, 0) as u32 / self.lanes,
                };
                let offset = instruction.modifiers().find(|it| it.name == "offset");
                let address = base.wrapping_add(offset.map_or(0, |it| it.value as u32));
                let is_store = memory.operation == Operation::Store;
                let data = access(u8::from(is_store && memory.space == Space::Scratch)).unwrap();
                self.transfer(data, address, is_store, &active);
            }
            _ => self.scramble(effects.accesses(), mnemonic, exec),
        }
        true
    }

    fn transfer(&mut self, data: &Access, address: u32, is_store: bool, active: &[u32]) {
        for (register, word) in data.registers().zip(0..) {
            for &lane in active {
                let place = (lane, address.wrapping_add(4 * word));
                let stored = self.scratch.entry(place).or_insert_with(|| self.random.u32(..));
                let held = &mut self.registers.0[register.index()][lane as usize];
                if is_store { *stored = *held } else { *held = *stored }
            }
        }
    }

    fn scramble(&mut self, accesses: &[Access], mnemonic: &str, exec: u64) {
        for access in accesses.iter().filter(|access| access.is_written()) {
            if is_vector(access.first) {
                for register in access.registers() {
                    let lanes = self.registers.0[register.index()].iter_mut().zip(0..);
                    let active = lanes.filter(|(_, lane)| exec >> lane & 1 == 1);
                    active.for_each(|(word, _)| *word = self.random.u32(..));
                }
                continue;
            }
            let value = match self.random.u64(..) {
                bits if mnemonic.starts_with("v_cmp") => bits & exec,
                // Small enough to be the size of an array on the stack.
                bits => bits & 0xf_0000_000f,
            };
            self.set_scalars(access.registers(), value);
        }
    }
}

impl Registers {
    fn clone_used(&self, accesses: &[Access]) -> HashMap<RegisterId, Vec<u32>> {
        let used = accesses.iter().flat_map(Access::registers);
        used.map(|register| (register, self.0[register.index()].clone())).collect()
    }
}

fn logic(words: &[&str], left: u64, right: u64) -> Option<u64> {
    Some(match words[1..] {
        ["andn2", ..] | ["and", "not1", ..] => left & !right,
        ["orn2", ..] | ["or", "not1", ..] => left | !right,
        ["and", ..] => left & right,
        ["or", ..] => left | right,
        ["xor", ..] => left ^ right,
        ["lshl", "b32"] => left << (right & 31),
        ["lshr", "b32"] => left >> (right & 31),
        _ => return None,
    })
}

impl<'a> gpuobj_fault::Wave<'a> for Emulator<'a> {
    fn pc(&self) -> u64 {
        LOAD_BIAS + self.pc
    }

    fn exec(&self) -> Option<u64> {
        Some(self.mask(RegisterId::EXEC_LO))
    }

    fn stop_reasons(&self) -> StopReasons {
        self.stop_reasons
    }

    fn register(&self, register: RegisterId, lane: u32) -> Option<u32> {
        Some(self.registers.get(register, lane))
    }

    fn read(
        &self,
        space: AddressSpace,
        address: u64,
        lane: u32,
        to: &mut [u8],
    ) -> Result<(), String> {
        if space == AddressSpace::Global {
            let start = address.wrapping_sub(LOAD_BIAS);
            let bytes = self.code.object().bytes_at(start..start + to.len() as u64);
            to.copy_from_slice(bytes.map_err(|error| error.to_string())?);
            return Ok(());
        }
        for (byte, address) in to.iter_mut().zip(address as u32..) {
            let word = self.scratch.get(&(lane, address & !3)).unwrap_or(&0xdead_beef);
            *byte = word.to_le_bytes()[address as usize % 4];
        }
        Ok(())
    }

    fn locate(&self, address: u64) -> Option<Located<'a>> {
        let is_inside = self.code.holds(address.checked_sub(LOAD_BIAS)?);
        is_inside.then_some(Located { index: 0, load_bias: LOAD_BIAS, code: Some(self.code) })
    }
}
