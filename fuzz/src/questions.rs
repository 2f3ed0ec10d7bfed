use std::hint::black_box;
use std::io;

use gpuobj::disasm::{Options, Style};
use gpuobj::pasted::{address, amount, bytes, gpus};
use gpuobj::{Input, Opener};

use super::ok;

fn open(input: &[u8]) -> Input {
    Opener::new().open_bytes("input", input.to_vec())
}

/// An AMD code object, through the analyses of its instructions.
pub fn analyses(input: &[u8]) {
    let input = open(input);
    black_box((ok(input.analyze()), ok(input.lint())));
    let mut options = Options::default();
    options.live = true;
    black_box(ok(input.instructions(&options)));
    let mut options = Options::default();
    options.style = Style::Asm;
    ok(input.write_listing(&options, &mut io::sink()));
}

/// A host library, through its constructors and the rules of loading.
pub fn host(input: &[u8]) {
    black_box(gpuobj_host::registered(input));
    black_box(ok(open(input).check(&["gfx90a".parse().unwrap()])));
}

/// Text that someone pasted.
pub fn pasted(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    black_box((ok(address::all_in(&text)), ok(bytes::Reader::new(None).read_all(&text))));
    black_box((ok(amount::bytes(&text)), ok(amount::workgroup_size(&text)), ok(gpus(&[&text]))));
}
