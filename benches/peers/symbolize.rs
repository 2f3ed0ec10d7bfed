//! Random pcs of librocsparse beside `llvm-symbolizer`.

use std::fs::{self, File};
use std::process::Command;

use gpuobj_object::{AmdObject, CodeObject, Container, Entry};
use testkit::bench::{self, Cost, compare};
use testkit::{inputs, llvm, tempdir};

const PCS: usize = 20_000;

pub fn run() {
    let container = Container::map(inputs::rocsparse()).unwrap();
    let mut entries: Vec<Entry> = container.entries().map(Result::unwrap).collect();
    entries.retain(|entry| !open(entry).kernels().unwrap().is_empty());

    fastrand::Rng::with_seed(4).shuffle(&mut entries);
    symbolize("20 random code objects", &entries[..20], PCS / 20);
    entries.sort_by_key(Entry::size);
    let largest = &entries[entries.len() - 1..];
    symbolize("the largest code object", largest, PCS);
    symbolize("the largest code object", largest, 10 * PCS);
    symbolize("the largest code object", largest, 1);
}

fn open(entry: &Entry) -> AmdObject {
    AmdObject::parse(entry.data().clone()).unwrap()
}

/// Both read an extracted code object and a file of addresses, and print text.
fn symbolize(what: &str, entries: &[Entry], pcs_each: usize) {
    let (dir, mut rng) = (tempdir().unwrap(), fastrand::Rng::with_seed(4));
    let (object, pcs) = (dir.path().join("object"), dir.path().join("pcs"));
    let measure = |entry: &Entry| {
        let text = open(entry).elf().section(".text").unwrap().addresses();
        let random_pc = |_| format!("{:#x}\n", rng.u64(text.clone()) & !3);
        fs::write(&pcs, (0..pcs_each).map(random_pc).collect::<String>()).unwrap();
        fs::write(&object, entry.data()).unwrap();
        let mut commands = [Command::new(env!("CARGO_BIN_EXE_gpuobj")), llvm("llvm-symbolizer")];
        commands[0].arg("symbolize").arg(&object);
        commands[1].arg("--obj").arg(&object);
        bench::best_in_turns(5, |side| {
            bench::process(commands[side].stdin(File::open(&pcs).unwrap()))
        })
    };
    let (ours, theirs): (Vec<Cost>, Vec<Cost>) =
        entries.iter().map(measure).map(<(_, _)>::from).unzip();
    let job = format!("symbolize {} pcs in {what} of librocsparse", pcs_each * entries.len());
    compare(&job, ours.into_iter().sum(), "llvm-symbolizer", theirs.into_iter().sum());
}
