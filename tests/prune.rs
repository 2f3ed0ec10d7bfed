//! `gpuobj prune`: what it keeps, that the result loads, and what it refuses.

#[path = "prune/fixture.rs"]
mod fixture;
#[path = "prune/openmp.rs"]
mod openmp;
#[path = "prune/refusals.rs"]
mod refusals;
#[path = "prune/wheel.rs"]
mod wheel;

use std::fs;
use std::path::Path;
use std::process::Command;

use gpuobj_object::Container;
use testkit::{RunExt, llvm};

use self::fixture::{BUILT, TARGETS, assert_readelf_is_content, link, load, unbundle};

fn prune(input: &Path, keep: &[&str], output: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    command.arg("prune").arg(input).arg("--keep").args(keep).arg("-o").arg(output);
    command
}

fn size(file: &Path) -> u64 {
    fs::metadata(file).unwrap().len()
}

/// Links, prunes and runs a file, and compares what the runtime gets with what it got before.
fn check_linked(arguments: &str) {
    println!("{arguments}");
    let folder = testkit::tempdir().unwrap();
    let [input, output, stripped] =
        ["input", "output", "stripped"].map(|name| folder.path().join(name));
    link(&input, arguments);
    let original = fs::read(&input).unwrap();
    prune(&input, &["gfx1101"], &output).text();
    assert!(fs::read(&input).unwrap() == original);
    assert_readelf_is_content(&output);

    let function = arguments.contains("-shared").then_some("answer");
    let (before, after) = (load(&input, function), load(&output, function));
    assert_eq!((after.printed.as_str(), after.bundles.len()), ("42\n", 2));
    let mut removed = 0;
    for (old, new) in before.bundles.iter().zip(&after.bundles) {
        assert_eq!(
            fs::read(old).unwrap()[..8],
            fs::read(new).unwrap()[..8],
            "the magic, version or method"
        );
        removed += size(old) - size(new);
    }
    let expected = BUNDLES
        .each_ref()
        .map(|all| vec![("gfx11-generic".to_owned(), all["gfx11-generic"].clone())]);
    for (bundle, expected) in after.bundles.iter().zip(expected) {
        assert!(unbundle(bundle).into_iter().eq(expected));
    }
    assert!(removed > 2 * 3 * 40_000);
    assert!(
        size(&input) - size(&output) + 2 * 4096 >= removed,
        "a page a bundle is all that may stay"
    );

    for mut strip in [Command::new("strip"), llvm("llvm-strip")] {
        strip.arg(&output).arg("-o").arg(&stripped).text();
        assert_eq!(load(&stripped, function).printed, "42\n", "{strip:?}");
        assert!(size(&stripped) < size(&output), "{strip:?}");
    }
}

/// The payloads of the two translation units, by LLVM.
static BUNDLES: std::sync::LazyLock<[fixture::Payloads; 2]> = std::sync::LazyLock::new(|| {
    let folder = testkit::tempdir().unwrap();
    ["first", "second"].map(|name| unbundle(&bundle_of(&format!("{name}.plain.o"), folder.path())))
});

fn bundle_of(object: &str, folder: &Path) -> std::path::PathBuf {
    let bundle = folder.join(object).with_extension("hipfb");
    let dump = format!("--dump-section=.hip_fatbin={}", bundle.display());
    llvm("llvm-objcopy").arg(dump).arg(BUILT.join(object)).arg(folder.join("copy")).text();
    bundle
}

#[test]
#[ignore = "needs clang and lld"]
fn libraries_and_programs_of_both_linkers_shrink_and_still_run() {
    for linker in ["bfd", "lld"] {
        for kind in ["-shared", "-pie", "-no-pie"] {
            check_linked(&format!("first.plain.o second.plain.o -fuse-ld={linker} {kind}"));
        }
    }
}

#[test]
#[ignore = "needs clang and lld"]
fn compressed_bundles_stay_compressed_also_among_plain_ones() {
    check_linked("first.compressed.o second.compressed.o -fuse-ld=bfd -shared");
    check_linked("first.plain.o second.compressed.o -fuse-ld=lld -shared");
    check_linked("first.compressed.o second.plain.o -fuse-ld=lld -no-pie");
}

#[test]
#[ignore = "needs clang and lld"]
fn the_linkers_other_layouts_shrink_and_still_run() {
    for flags in [
        "-fuse-ld=bfd -pie -Wl,-T,last.ld",
        "-fuse-ld=bfd -pie -Wl,-z,pack-relative-relocs",
        "-fuse-ld=lld -shared -Wl,-z,pack-relative-relocs",
        "-fuse-ld=bfd -shared -Wl,-z,noseparate-code,-z,max-page-size=0x200000,--build-id=none",
        "-fuse-ld=lld -pie -Wl,--no-rosegment,-z,max-page-size=0x10000,--apply-dynamic-relocs",
    ] {
        check_linked(&format!("first.plain.o second.plain.o {flags}"));
    }
}

#[test]
#[ignore = "needs clang and lld"]
fn a_pruned_file_can_be_pruned_again_and_keeping_all_changes_nothing() {
    let folder = testkit::tempdir().unwrap();
    let [all, same, two, one] = ["all", "same", "two", "one"].map(|name| folder.path().join(name));
    link(&all, "first.plain.o second.compressed.o -fuse-ld=lld -pie");
    prune(&all, &["gfx90a", "gfx1030", "gfx1100"], &same).text();
    assert!(fs::read(&all).unwrap() == fs::read(&same).unwrap());
    prune(&all, &["gfx90a"], &two).text();
    prune(&two, &["gfx90a:xnack-"], &one).text();
    assert!(size(&one) + 70_000 < size(&two));
    assert_readelf_is_content(&one);
    let loaded = load(&one, None);
    assert_eq!(loaded.printed, "42\n");
    assert!(loaded.bundles.iter().all(|bundle| unbundle(bundle).keys().eq(["gfx90a:xnack-"])));
}

#[test]
#[ignore = "needs clang"]
fn a_bundle_keeps_what_the_gpus_would_load() {
    let folder = testkit::tempdir().unwrap();
    let output = folder.path().join("output");
    let [plain, compressed] =
        ["first.plain.o", "first.compressed.o"].map(|o| bundle_of(o, folder.path()));
    for (input, keep, expected) in [
        (&plain, &["gfx90a"][..], &TARGETS[2..]),
        (&plain, &["GFX90A:sramecc+:xnack+"], &TARGETS[2..3]),
        (&plain, &["gfx1030,gfx1151"], &TARGETS[..2]),
        (&compressed, &["amdgcn-amd-amdhsa--gfx1100", "gfx1030"], &TARGETS[..2]),
    ] {
        prune(input, keep, &output).text();
        let expected =
            expected.iter().map(|&target| (target.to_owned(), BUNDLES[0][target].clone()));
        assert!(unbundle(&output).into_iter().eq(expected), "{keep:?}");
        assert_eq!(fs::read(input).unwrap()[..8], fs::read(&output).unwrap()[..8]);
    }
}

fn check_real(library: &Path, function: &str, bundles: usize) {
    let folder = testkit::tempdir().unwrap();
    let output = folder.path().join("pruned.so");
    prune(library, &["gfx1030"], &output).text();
    assert_readelf_is_content(&output);

    let entries = |file: &Path| Container::map(file).unwrap().entries().map(Result::unwrap);
    let (kept, removed): (Vec<_>, Vec<_>) =
        entries(library).partition(|e| e.target() == Some("gfx1030"));
    let removed: u64 = removed.iter().map(|entry| entry.size()).sum();
    assert!(size(library) - size(&output) >= removed / 100 * 95);

    let loaded = load(&output, Some(function.split('=').next().unwrap()));
    assert_eq!(loaded.printed.trim(), function.split('=').nth(1).unwrap());
    assert_eq!((loaded.bundles.len(), kept.len()), (bundles, bundles));
    let registered = loaded.bundles.iter().flat_map(|bundle| entries(bundle));
    assert!(
        registered
            .map(|entry| entry.data().clone())
            .eq(kept.iter().map(|entry| entry.data().clone()))
    );
    assert!(unbundle(&loaded.bundles[bundles - 1])["gfx1030"] == kept[bundles - 1].data()[..]);
}

#[test]
#[ignore = "needs librocrand, librocsparse and clang"]
fn real_libraries_save_what_was_removed_and_still_load() {
    // What they return for a null pointer: ROCRAND_STATUS_OUT_OF_RANGE and
    // rocsparse_status_invalid_pointer.
    check_real(&testkit::inputs::rocrand(), "rocrand_get_version=104", 1);
    check_real(&testkit::inputs::rocsparse(), "rocsparse_create_mat_descr=3", 111);
}

#[test]
#[ignore = "needs librocrand and clang-offload-bundler"]
fn a_bundle_that_was_compressed_hard_still_shrinks() {
    let folder = testkit::tempdir().unwrap();
    let [code, input, output] = ["code", "input", "output"].map(|name| folder.path().join(name));
    let library = Container::map(testkit::inputs::rocrand()).unwrap();
    let object = library.entries().next().unwrap().unwrap();
    fs::write(&code, &object.data()[1..300_000]).unwrap();
    fs::write(&output, &object.data()[1_000_000..1_010_000]).unwrap();
    llvm("clang-offload-bundler")
        .args(["--type=o", "--compress", "--compression-level=19"])
        .arg("--targets=hipv4-amdgcn-amd-amdhsa--gfx906,hipv4-amdgcn-amd-amdhsa--gfx908")
        .args([&code, &output].map(|file| format!("--input={}", file.display())))
        .arg(format!("--output={}", input.display()))
        .text();
    prune(&input, &["gfx906"], &output).text();
    assert!(size(&output) < size(&input));
    assert!(unbundle(&output).into_values().eq([fs::read(code).unwrap()]));
}
