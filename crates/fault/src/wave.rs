//! What is known of a stopped wave, from a dump or from a log.

use std::cell::OnceCell;

use gpuobj_debug::code::Located;
use gpuobj_debug::{
    AddressMap, AddressSpace, CoreDump, DumpedWave, Error, Locator, Register, StopReasons,
};
use gpuobj_isa::RegisterId;
use gpuobj_target::WaveSize;

/// A stopped wave, in a process whose code objects live for `'a`.
pub trait Wave<'a> {
    /// The address of its next instruction.
    fn pc(&self) -> u64;

    /// The mask of active lanes, if it is known.
    fn exec(&self) -> Option<u64>;

    /// Why it stopped.
    fn stop_reasons(&self) -> StopReasons;

    /// A scalar register, or one lane of a vector register.
    fn register(&self, register: RegisterId, lane: u32) -> Option<u32>;

    /// Reads memory as a lane sees it. The error says why that cannot be done.
    fn read(
        &self,
        space: AddressSpace,
        address: u64,
        lane: u32,
        to: &mut [u8],
    ) -> Result<(), String>;

    /// The code object at an address of its process.
    fn locate(&self, address: u64) -> Option<Located<'a>>;
}

/// A wave in a core dump.
pub struct WaveInDump<'a> {
    dump: &'a CoreDump,
    /// The dump's code.
    pub locator: &'a Locator<'a>,
    /// Its state.
    pub dumped: &'a DumpedWave,
    /// Its place among the dump's waves.
    pub number: usize,
    address_map: OnceCell<Result<AddressMap, String>>,
}

impl<'a> WaveInDump<'a> {
    /// `dumped` is one of the dump's waves, and `locator` is the dump's.
    pub fn new(
        dump: &'a CoreDump,
        locator: &'a Locator<'a>,
        dumped: &'a DumpedWave,
        number: usize,
    ) -> Self {
        Self { dump, locator, dumped, number, address_map: OnceCell::new() }
    }

    fn wave_size(&self) -> WaveSize {
        self.dumped.wave.saved().wave_size()
    }
}

impl<'a> Wave<'a> for WaveInDump<'a> {
    fn pc(&self) -> u64 {
        self.dumped.wave.pc()
    }

    fn exec(&self) -> Option<u64> {
        Some(self.dumped.wave.exec())
    }

    fn stop_reasons(&self) -> StopReasons {
        self.dumped.wave.stop_reasons()
    }

    fn register(&self, id: RegisterId, lane: u32) -> Option<u32> {
        let register = Register::of(id, self.wave_size())?;
        let bytes = self.dumped.wave.read_register(self.dump.memory(), register).ok()?;
        let word = if is_vector(id) { lane as usize } else { 0 };
        bytes.as_chunks().0.get(word).copied().map(u32::from_le_bytes)
    }

    fn read(
        &self,
        space: AddressSpace,
        address: u64,
        lane: u32,
        to: &mut [u8],
    ) -> Result<(), String> {
        let memory = self.dump.memory();
        if space == AddressSpace::Global {
            return memory.read(address, to).map_err(|error| error.to_string());
        }
        let map = self.address_map.get_or_init(|| {
            let agent = &self.dump.agents()[self.dumped.agent];
            let queue = &self.dump.queues()[self.dumped.queue];
            let map = queue.own_address_map(memory, agent, &self.dumped.wave);
            map.map_err(|error| format!("the wave's scratch memory is not found: {error}"))
        });
        let map = map.as_ref().map_err(String::clone)?;
        map.read(memory, space, address, Some(lane), to).map_err(|error| match error {
            Error::NoConversion(AddressSpace::PrivateLane, ..) => {
                "it is past the end of the wave's scratch memory, so the stack may have overflowed"
                    .into()
            }
            error => error.to_string(),
        })
    }

    fn locate(&self, address: u64) -> Option<Located<'a>> {
        self.locator.locate(address)
    }
}

/// Whether each lane has its own value of a register.
pub(crate) fn is_vector(register: RegisterId) -> bool {
    register.index() < RegisterId::SCALAR.start
}
