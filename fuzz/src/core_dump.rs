use std::hint::black_box;
use std::io::Cursor;
use std::path::PathBuf;

use gpuobj_debug::{CoreDump, CoreFile, Locator};
use gpuobj_fault::{Examiner, WaveInDump};

use super::fault::examine;
use super::{ok, print};

/// A merged core: its waves, their registers, their code and their stacks.
pub fn core_dump(input: &[u8]) {
    let file = CoreFile::new("input", Cursor::new(input.to_vec()));
    let Some(dump) = ok(file.and_then(|file| CoreDump::read([file]))) else { return };
    dump.problems().iter().for_each(print);
    dump.groups().iter().for_each(|group| print(group.stop_reasons));

    // A locator would open the files that the input names, and a finding must not depend on those.
    let mut uris = dump.code_objects().iter().filter_map(|object| object.uri.as_deref());
    let is_self_contained = uris.all(|uri| uri.starts_with("memory://"));
    let mut locator = is_self_contained.then(|| Locator::new(&dump, Vec::<PathBuf>::new()));
    for dumped in dump.waves().iter().take(4) {
        let wave = &dumped.wave;
        black_box((ok(dump.address_map(dumped)), wave.instruction(dump.memory())));
        for info in wave.registers() {
            black_box(ok(wave.read_register(dump.memory(), info.register())));
        }
        if let Some(locator) = &mut locator {
            black_box((locator.kernel(dumped), locator.place(wave.pc())));
            black_box(locator.instructions(dumped, 3));
            examine(&Examiner::default(), &WaveInDump::new(&dump, locator, dumped, 0));
        }
    }
}
