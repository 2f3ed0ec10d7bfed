//! Round trips of shipped code. `ROUND_TRIPS=N` tries up to N code objects of each library.

use std::path::{Path, PathBuf};
use std::{env, fs, panic};

use gpuobj_object::{Container, Format};
use testkit::inputs;
use walkdir::WalkDir;

use crate::{is_instruction_as_data, round_trip};

/// Tries a seeded choice of the code objects in a file or a folder: by default, `usual` small ones.
fn check(root: &Path, usual: usize) {
    const SMALL: u64 = 2 << 20;
    let asked = env::var("ROUND_TRIPS").ok().map(|count| count.parse().unwrap());
    let files =
        WalkDir::new(root).sort_by_file_name().into_iter().map(|file| file.unwrap().into_path());
    let is_binary = |path: &PathBuf| {
        path == root || path.extension().is_some_and(|it| it == "so" || it == "hsaco")
    };
    let mut objects = Vec::new();
    for file in files.filter(is_binary).filter(|path| path.is_file()) {
        let entries = Container::map(&file).unwrap().entries().map(Result::unwrap);
        let entries = entries.filter(|entry| entry.format() == Format::AmdgpuElf);
        objects.extend(
            entries
                .filter(|entry| asked.is_some() || entry.size() < SMALL)
                .map(|e| (file.clone(), e)),
        );
    }
    assert!(objects.len() >= usual);
    fastrand::Rng::with_seed(1).shuffle(&mut objects);
    objects.truncate(asked.unwrap_or(usual));

    let folder = testkit::tempdir().unwrap();
    let path = folder.path().join("object");
    let mut failures = 0;
    for (file, entry) in &objects {
        print!("{} {}: ", file.file_name().unwrap().display(), entry.place());
        fs::write(&path, entry.data()).unwrap();
        let tried = panic::catch_unwind(|| {
            let source = round_trip(&path, &[]);
            assert!(!source.contains("; Warning"));
            let as_data = source.lines().filter(|line| is_instruction_as_data(line));
            let (as_data, lines) = (as_data.count(), source.lines().count());
            println!("{as_data} instructions are data, in {lines} lines");
            assert!(as_data * 4 < lines);
        });
        failures += usize::from(tried.is_err());
    }
    assert_eq!(failures, 0, "of {}", objects.len());
}

#[test]
#[ignore = "needs librocrand and clang"]
fn librocrand() {
    check(&inputs::rocrand(), 1);
}

#[test]
#[ignore = "needs the jax wheel and clang"]
fn the_jax_wheel() {
    check(&inputs::jax(), 24);
}

#[test]
#[ignore = "needs clang"]
fn the_triton_samples() {
    check(&inputs::workspace().join("tests/samples/triton"), 9);
}

#[test]
#[ignore = "needs librocsparse and clang"]
fn librocsparse() {
    check(&inputs::rocsparse(), 8);
}

#[test]
#[ignore = "needs bitsandbytes and clang"]
fn bitsandbytes() {
    check(&inputs::bitsandbytes(), 4);
}
