//! A made-up process that can be changed, as a live debugger would reach it.

use std::collections::HashMap;

use gpuobj_debug::{Agent, Memory, MemoryError, Queue, Register, Runtime, SavedWave, Wave};

use crate::synthetic::{self, Gpu, Process};

/// One processor of each family, with a wave size that it has.
pub const FAMILIES: [(&str, u32); 10] = [
    ("gfx900", 64),
    ("gfx908", 64),
    ("gfx90a", 64),
    ("gfx942", 64),
    ("gfx950", 64),
    ("gfx1010", 32),
    ("gfx1030", 64),
    ("gfx1100", 32),
    ("gfx1151", 64),
    ("gfx1201", 32),
];

/// What was never written is zero.
#[derive(Default)]
pub struct Ram(HashMap<u64, u8>);

impl Memory for Ram {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), MemoryError> {
        (address..).zip(buffer).for_each(|(at, byte)| *byte = *self.0.get(&at).unwrap_or(&0));
        Ok(())
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MemoryError> {
        self.0.extend((address..).zip(bytes.iter().copied()));
        Ok(())
    }
}

/// The first wave of a process.
pub struct Live {
    pub ram: Ram,
    pub agent: Agent,
    pub queue: Queue,
    pub wave: Wave,
    runtime: Runtime,
}

impl Live {
    pub fn new(process: &Process) -> Self {
        let (image, mut ram) = (process.image(), Ram::default());
        image.writes.iter().for_each(|(address, bytes)| ram.write(*address, bytes).unwrap());
        let agent = Agent::from_snapshot(&image.agents[0]);
        let queue = Queue::from_snapshot(&image.queues[0]);
        let area = queue.save_area(&ram, &agent, 0).unwrap();
        assert_eq!(area.damage, None);
        let runtime = Runtime::new(process.abi_version, process.dispatch_data);
        let wave = Wave::load(&ram, area.waves[0], runtime).unwrap();
        Self { ram, agent, queue, wave, runtime }
    }

    pub fn with(processor: &str, lanes: u32, wave: synthetic::Wave) -> Self {
        Self::new(&Process::new([Gpu::new(processor, lanes, vec![wave])]))
    }

    pub fn stopped(processor: &str, lanes: u32) -> Self {
        Self::with(processor, lanes, synthetic::Wave { stop: Some(0), ..Default::default() })
    }

    pub fn saved(&self) -> SavedWave {
        *self.wave.saved()
    }

    /// The wave as another debugger would find it in memory.
    pub fn afresh(&self) -> Wave {
        Wave::load(&self.ram, self.saved(), self.runtime).unwrap()
    }

    pub fn get(&self, register: Register) -> u64 {
        let bytes = self.wave.read_register(&self.ram, register).unwrap();
        bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    pub fn set(&mut self, register: Register, value: u64) {
        let size = self.saved().architecture().describe(register).unwrap().size();
        self.wave.write_register(&mut self.ram, register, 0, &value.to_le_bytes()[..size]).unwrap();
    }

    fn word_address(&self, word: usize) -> u64 {
        self.saved().register_address(Register::M0).unwrap() + word as u64 * 4
    }

    /// A control word as the hardware has it.
    pub fn word(&self, word: usize) -> u32 {
        let mut bytes = [0; 4];
        self.ram.read(self.word_address(word), &mut bytes).unwrap();
        u32::from_le_bytes(bytes)
    }

    pub fn hardware_pc(&self) -> u64 {
        u64::from(self.word(2)) << 32 | u64::from(self.word(1))
    }

    /// Changes a control word behind the wave's back, as the hardware does.
    pub fn raise(&mut self, word: usize, bits: u32) {
        self.ram.write(self.word_address(word), &(self.word(word) | bits).to_le_bytes()).unwrap();
    }

    /// Stops the wave behind its back, as the trap handler does.
    pub fn trap_at(&mut self, pc: u64) {
        self.afresh().simulate_trap_handler(&mut self.ram, pc, gpuobj_debug::TrapId(0)).unwrap();
    }

    pub fn reload(&mut self) {
        let saved = self.saved();
        self.wave.reload(&mut self.ram, saved).unwrap();
    }

    pub fn put_instruction(&mut self, word: u32) {
        self.ram.write(self.wave.pc(), &word.to_le_bytes()).unwrap();
    }

    pub fn step(&mut self) {
        self.wave.single_step(&mut self.ram).unwrap();
    }
}
