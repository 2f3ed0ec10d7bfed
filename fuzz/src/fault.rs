use std::hint::black_box;
use std::sync::LazyLock;

use gpuobj_debug::code::{Code, Located};
use gpuobj_debug::{AddressSpace, StopReason, StopReasons};
use gpuobj_dwarf::{Error, Expression, Machine, Place, Space, UnwindSection, UnwindTable, Vendor};
use gpuobj_fault::log::{LoggedWave, Reader, Record, WaveInLog};
use gpuobj_fault::{Examiner, Wave};
use gpuobj_isa::RegisterId;

use super::{ok, print};

/// The code that the sample log of a memory violation ran.
static CODE: LazyLock<Code> = LazyLock::new(|| {
    let bytes: &[u8] = include_bytes!("../../tests/samples/faults/clang22-O2.hsaco");
    Code::new(bytes.into()).unwrap()
});

/// A fault's log: its messages, and its waves' stacks in a code object that is not damaged.
pub fn fault_log(input: &[u8]) {
    let examiner = Examiner::default();
    let take = |record| match record {
        Record::Wave(wave) => examine_logged(&examiner, &wave),
        Record::Message(message) => _ = black_box(message),
    };
    let mut reader = Reader::default();
    for line in String::from_utf8_lossy(input).lines() {
        reader.line(line).for_each(take);
    }
    reader.finish().for_each(take);
}

fn examine_logged(examiner: &Examiner<'static>, logged: &LoggedWave) {
    let code = logged.loaded_at.clone().map(|addresses| {
        (Located { index: 0, load_bias: addresses.start, code: Some(&*CODE) }, addresses)
    });
    let wave = WaveInLog { logged, code };
    black_box((logged.agrees_with(&CODE), wave.culprits_in_excerpt()));
    examine(examiner, &wave);
}

/// A wave's culprits, its stack and the variables of its first frames.
pub(super) fn examine<'a>(examiner: &Examiner<'a>, wave: &dyn Wave<'a>) {
    let stack = examiner.stack(wave);
    black_box(stack.culprits(true));
    stack.end().into_iter().for_each(print);
    for depth in 0..stack.frames().len().min(8) {
        black_box(ok(stack.variables(depth, 0, &[])));
    }
}

/// A code object, with waves that stop in each of its first functions. Any other bytes are taken as
/// `.debug_frame`, as `.eh_frame` and as an expression of either vendor.
pub fn unwind(input: &[u8]) {
    if let Ok(code) = Code::new(input.to_vec().into()) {
        let examiner = Examiner::default();
        for routine in code.program().routines().iter().take(4) {
            let middle = routine.code.start.midpoint(routine.code.end) & !3;
            for pc in [routine.code.start, middle, routine.code.end.wrapping_sub(4)] {
                examine(&examiner, &StoppedAt { code: &code, pc });
            }
        }
        return;
    }
    for section in [UnwindSection::Debug, UnwindSection::Eh(0x1000)] {
        let mut table = UnwindTable::default();
        table.add(input, section);
        for code in table.functions().take(8) {
            black_box([code.start, code.end.wrapping_sub(1)].map(|address| ok(table.row(address))));
        }
    }
    for vendor in [Vendor::Amd, Vendor::Intel] {
        let expression = Expression::decode(input, vendor, 8);
        print(&expression);
        let place = ok(expression.as_clang_means_it(&[]).evaluate(&Obliging));
        black_box(place.map(|place| ok(place.pieces(&Obliging, 32, 64))));
    }
}

/// A wave whose memory is all zeros, and whose registers all hold the low half of its pc.
struct StoppedAt<'a> {
    code: &'a Code,
    pc: u64,
}

impl<'a> Wave<'a> for StoppedAt<'a> {
    fn pc(&self) -> u64 {
        self.pc
    }

    fn exec(&self) -> Option<u64> {
        Some(0xf)
    }

    fn stop_reasons(&self) -> StopReasons {
        [StopReason::MemoryViolation].into_iter().collect()
    }

    fn register(&self, _: RegisterId, _: u32) -> Option<u32> {
        Some(self.pc as u32)
    }

    fn read(&self, _: AddressSpace, _: u64, _: u32, to: &mut [u8]) -> Result<(), String> {
        to.fill(0);
        Ok(())
    }

    fn locate(&self, _: u64) -> Option<Located<'a>> {
        Some(Located { index: 0, load_bias: 0, code: Some(self.code) })
    }
}

/// Has every register and all memory, so that no expression ends for want of them.
struct Obliging;

impl Machine for Obliging {
    type Number = i64;

    fn known(&self, number: &i64) -> Option<i64> {
        Some(*number)
    }

    fn lane(&self) -> u32 {
        5
    }

    fn read(&self, _: &Place<i64>, bits: u64) -> Result<i64, Error> {
        Ok(bits as i64)
    }

    fn base(&self, register: u64) -> Result<i64, Error> {
        Ok(register as i64)
    }

    fn frame_base(&self) -> Result<Place<i64>, Error> {
        Ok(Place::Memory(Space::PRIVATE_LANE, 16))
    }

    fn frame_address(&self) -> Result<Place<i64>, Error> {
        Ok(Place::Memory(Space::PRIVATE_WAVE, 1024))
    }

    fn entry_value(&self, number: u64) -> Result<Place<i64>, Error> {
        Ok(Place::Register { number, bit: 0 })
    }
}
