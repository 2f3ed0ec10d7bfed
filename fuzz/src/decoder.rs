use std::hint::black_box;

use gpuobj_debug::Architecture;
use gpuobj_isa::{Decoder, Formatter};
use gpuobj_target::{Processor, WaveSize};

use super::{ok, print};

/// A byte for the processor, a byte for the modes, and code that is decoded at every word.
pub fn decoder(input: &[u8]) {
    let [processor, modes, code @ ..] = input else { return };
    let processor = Processor::all().cycle().nth(usize::from(*processor)).unwrap();
    let decoder = Decoder::new(processor)
        .with_wave_size(WaveSize::from_lanes(32 << (modes & 1)).unwrap())
        .with_true16(modes & 2 != 0)
        .with_undefined(modes & 4 != 0);
    let (architecture, mut formatter) = (Architecture::new(processor).ok(), Formatter::new());
    for bytes in (0..code.len()).step_by(4).map(|at| &code[at..]) {
        if let Some(instruction) = ok(decoder.decode(bytes)) {
            assert!((4..=bytes.len().min(Decoder::LONGEST)).contains(&instruction.size()));
            assert!(formatter.format(&instruction).contains(instruction.mnemonic()));
            print(instruction);
            black_box((instruction.flow(), [0, u64::MAX].map(|at| instruction.branch_target(at))));
            black_box(instruction.operands().collect::<Vec<_>>());
            black_box(instruction.modifiers().collect::<Vec<_>>());
        }
        if let Some(Ok(instruction)) = architecture.map(|architecture| architecture.decode(bytes)) {
            black_box((instruction.kind(0), instruction.dbgapi_kind(u64::MAX)));
            black_box((instruction.annotated_target(0), instruction.can_be_displaced()));
        }
    }
}
