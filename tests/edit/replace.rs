//! `gpuobj replace`: what a runtime is handed afterwards, and what is refused.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gpuobj_object::Container;
use testkit::{RunExt, inputs, llvm};

use crate::fixture::{BUILT, Payloads, TARGETS, assert_readelf_is_content, link, load, unbundle};
use crate::{assemble, assert_refuses, gpuobj, sample, source_of};

const NOPS: usize = 3000;

fn replace(file: &Path, objects: &[&Path]) -> Command {
    let mut command = gpuobj("replace");
    command.arg(file).args(objects);
    command
}

/// The source with `s_nop`s at a kernel's start. They differ, so that compressed code grows too.
fn with_nops(source: &str, kernel: &str) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let nops: String = (0..NOPS).map(|_| format!("\ts_nop {}\n", random.u8(..16))).collect();
    let label = format!("\n{kernel}:\n");
    assert!(source.contains(&label));
    source.replace(&label, &format!("{label}{nops}"))
}

/// Grows the first translation unit's code for a target, and returns the new file.
fn check_grown(input: &Path, target: &str, function: Option<&str>) -> PathBuf {
    let [object, output, stripped] =
        ["hsaco", "grown", "stripped"].map(|end| input.with_added_extension(end));
    let (original, before) = (fs::read(input).unwrap(), load(input, function));
    let source = source_of(&before.bundles[0], &["--target", target]);
    assemble(&with_nops(&source, "_Z5firstPm"), &object);
    replace(input, &[&object]).arg("-o").arg(&output).text();
    assert!(fs::read(input).unwrap() == original);
    assert_readelf_is_content(&output);

    let after = load(&output, function);
    assert_eq!((after.printed.as_str(), after.bundles.len()), ("42\n", 2));
    let mut expected = unbundle(&before.bundles[0]);
    expected.insert(target.to_owned(), fs::read(&object).unwrap());
    assert!(unbundle(&after.bundles[0]) == expected);
    let [old, new] = [before, after].map(|it| [0, 1].map(|at| fs::read(&it.bundles[at]).unwrap()));
    assert_eq!(old[0][..8], new[0][..8], "the magic, version or method");
    assert!(old[1] == new[1] && old[0].len() < new[0].len());

    for mut strip in [Command::new("strip"), llvm("llvm-strip")] {
        strip.arg(&output).arg("-o").arg(&stripped).text();
        let loaded = load(&stripped, function);
        assert!(
            loaded.printed == "42\n" && fs::read(&loaded.bundles[0]).unwrap() == new[0],
            "{strip:?}"
        );
    }
    output
}

fn check_linked(arguments: &str) {
    println!("{arguments}");
    let folder = testkit::tempdir().unwrap();
    let input = folder.path().join("input");
    link(&input, arguments);
    check_grown(&input, TARGETS[0], arguments.contains("-shared").then_some("answer"));
}

#[test]
#[ignore = "needs clang and lld"]
fn libraries_and_programs_of_both_linkers_grow_and_still_run() {
    for linker in ["bfd", "lld"] {
        for kind in ["-shared", "-pie", "-no-pie"] {
            check_linked(&format!("first.plain.o second.plain.o -fuse-ld={linker} {kind}"));
        }
    }
}

#[test]
#[ignore = "needs clang and lld"]
fn compressed_bundles_and_the_linkers_other_layouts_grow_and_still_run() {
    for flags in [
        "-fuse-ld=bfd -shared",
        "-fuse-ld=bfd -pie -Wl,-T,last.ld",
        "-fuse-ld=lld -shared -Wl,-z,pack-relative-relocs",
        "-fuse-ld=bfd -shared -Wl,-z,noseparate-code,-z,max-page-size=0x200000,--build-id=none",
        "-fuse-ld=lld -pie -Wl,--no-rosegment,-z,max-page-size=0x10000,--apply-dynamic-relocs",
    ] {
        check_linked(&format!("first.compressed.o second.plain.o {flags}"));
        check_linked(&format!("first.plain.o second.compressed.o {flags}"));
    }
}

#[test]
#[ignore = "needs clang and lld"]
fn a_result_can_be_edited_again_and_pruned() {
    let folder = testkit::tempdir().unwrap();
    for (kind, function) in [("-fuse-ld=lld -shared", Some("answer")), ("-fuse-ld=bfd -pie", None)]
    {
        let [mut file, pruned] = ["input", "pruned"].map(|name| folder.path().join(name));
        link(&file, &format!("first.plain.o second.plain.o {kind}"));
        for target in TARGETS {
            file = check_grown(&file, target, function);
        }
        gpuobj("prune").arg(&file).args(["--keep", TARGETS[0], "-o"]).arg(&pruned).text();
        assert_readelf_is_content(&pruned);
        check_grown(&pruned, TARGETS[0], function);
    }
}

#[test]
#[ignore = "needs clang and lld"]
fn a_file_with_damaged_headers_grows_whole_or_is_refused() {
    const HEADER_BYTES: usize = 2000;
    let folder = testkit::tempdir().unwrap();
    let [input, object, output] =
        ["input", "object", "output"].map(|name| folder.path().join(name));
    link(&input, "first.plain.o -fuse-ld=lld -pie");
    assemble(&with_nops(&source_of(&input, &["-t", TARGETS[0]]), "_Z5firstPm"), &object);
    let (intact, objects) = (fs::read(&input).unwrap(), [gpuobj::open(&object).unwrap()]);
    let mut random = fastrand::Rng::with_seed(1);
    let mut written = 0;
    for _ in 0..400 {
        let mut damaged = intact.clone();
        let start = random.choice([0, intact.len() - HEADER_BYTES]).unwrap();
        for _ in 0..4 {
            damaged[start + random.usize(..HEADER_BYTES)] ^= 1 << random.u8(..8);
        }
        let damaged = gpuobj::Opener::new().open_bytes("damaged", damaged);
        match damaged.replace(&objects, &Default::default(), &output) {
            Ok(summary) => {
                assert_eq!(fs::metadata(&output).unwrap().len(), summary.size);
                assert!(summary.size < 3 * intact.len() as u64);
                fs::remove_file(&output).unwrap();
                written += 1;
            }
            Err(_) => assert_eq!(fs::read_dir(&folder).unwrap().count(), 2),
        }
    }
    assert!((50..350).contains(&written), "{written}");
}

#[test]
#[ignore = "needs librocrand and clang"]
fn a_real_library_hands_over_its_edited_object() {
    let folder = testkit::tempdir().unwrap();
    let [object, output] = ["object", "output.so"].map(|name| folder.path().join(name));
    let source = source_of(&inputs::rocrand(), &["--target", "gfx1030"]);
    let kernel =
        source.lines().find_map(|line| line.strip_prefix("\t.type ")?.strip_suffix(",@function"));
    assemble(&with_nops(&source, kernel.unwrap()), &object);
    replace(&inputs::rocrand(), &[&object]).arg("-o").arg(&output).text();
    assert_readelf_is_content(&output);

    // It returns ROCRAND_STATUS_OUT_OF_RANGE for a null pointer.
    let [before, after] =
        [&inputs::rocrand(), &output].map(|file| load(file, Some("rocrand_get_version")));
    assert_eq!(after.printed, "104\n");
    // LLVM 22's bundler refuses this library's old ID for the host, also before the edit.
    let payloads = |bundle: &Path| {
        let entries = Container::map(bundle).unwrap().entries().map(Result::unwrap);
        Payloads::from_iter(
            entries.map(|entry| (entry.id().unwrap().to_owned(), entry.data().to_vec())),
        )
    };
    let mut expected = payloads(&before.bundles[0]);
    *expected.get_mut("hipv4-amdgcn-amd-amdhsa--gfx1030").unwrap() = fs::read(&object).unwrap();
    assert!(payloads(&after.bundles[0]) == expected);
}

const VARIABLES: &str = r#"
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);
__attribute__((device)) int table[LENGTH];
extern "C" __attribute__((global)) void stays() {}
extern "C" __attribute__((global)) void KERNEL(int *p, INDEX i) { *p = table[i]; }
"#;

/// Compiles `VARIABLES` with these definitions and flags.
fn compile(output: &Path, flags: &str) {
    let source = output.with_extension("hip");
    fs::write(&source, VARIABLES).unwrap();
    llvm("clang")
        .args(
            "-x hip -nogpuinc -nogpulib --no-offload-new-driver --offload-arch=gfx942 -O1 -fPIC -w"
                .split(' '),
        )
        .args("-DLENGTH=4 -DKERNEL=look_up -DINDEX=int -c -o".split(' '))
        .arg(output)
        .args(flags.split(' '))
        .arg(source)
        .text();
}

#[test]
#[ignore = "needs clang and lld"]
fn what_the_host_registers_has_to_stay() {
    let folder = testkit::tempdir().unwrap();
    let [unit, library, bundle, new, output] =
        ["unit.o", "library", "bundle", "new", "output"].map(|name| folder.path().join(name));
    compile(&unit, "-cuid=old");
    compile(&bundle, "-cuid=old --cuda-device-only");
    link(&library, &format!("{} -shared", unit.display()));
    for (change, cause) in [
        ("-DKERNEL=renamed", "the kernel look_up would go missing"),
        ("-DINDEX=long", "argument 2 from a value of 4 bytes at offset 8 to a value of 8 bytes"),
        ("-Dtable=renamed", "the variable table would go missing"),
        ("-DLENGTH=2", "the variable table would have 8 bytes, not 16"),
    ] {
        compile(&new, &format!("--cuda-device-only {change}"));
        assert_refuses(&mut replace(&library, &[&new]), &[cause, "the host registers"]);
        assert_refuses(&mut replace(&bundle, &[&new]), &[cause, "no record says what is used"]);
    }
    compile(&new, "--cuda-device-only -cuid=new -O0");
    replace(&library, &[&new]).arg("-o").arg(&output).text();
    assert!(unbundle(&load(&output, Some("answer")).bundles[0]) == unbundle(&new));
    assert_refuses(&mut replace(&unit, &[&new]), &["not linked"]);
}

#[test]
#[ignore = "needs clang and lld"]
fn an_entry_is_found_by_its_target_and_its_kernels() {
    let folder = testkit::tempdir().unwrap();
    let [library, twice, first, second, output] =
        ["library", "twice", "first", "second", "output"].map(|name| folder.path().join(name));
    link(&library, "first.plain.o second.compressed.o -shared");
    for (object, kernel) in [(&first, "first"), (&second, "second")] {
        assemble(&source_of(&library, &["-t", TARGETS[3], "-k", kernel]), object);
    }
    let rows = replace(&library, &[&second, &first]).arg("--json").arg("-o").arg(&output).text();
    let rows: serde_json::Value = serde_json::from_str(&rows).unwrap();
    assert_eq!([&rows[0]["bundle"], &rows[1]["bundle"]], [1, 0]);
    for (bundle, object) in load(&output, Some("answer")).bundles.iter().zip([&first, &second]) {
        assert!(unbundle(bundle)[TARGETS[3]] == fs::read(object).unwrap());
    }

    assert_refuses(&mut replace(&library, &[&first, &first]), &["both for gfx90a:xnack-"]);
    assert_refuses(
        &mut replace(&sample(), &[&first]),
        &["matches no entry", "gfx1100, gfx90a, gfx942"],
    );
    assert_refuses(replace(&library, &[&first]).arg("--bundle=1"), &["second", "would go missing"]);
    assert_refuses(replace(&library, &[&first]).arg("--bundle=2"), &["no bundle 2"]);
    assert_refuses(
        &mut replace(&BUILT.join("second.plain.o"), &[&first]),
        &["has any of its kernels"],
    );
    fs::write(&twice, [fs::read(&library).unwrap(), b"signature".to_vec()].concat()).unwrap();
    assert_refuses(&mut replace(&twice, &[&first]), &["belong to no section"]);
}

#[test]
#[ignore = "needs clang"]
fn a_bundles_number_chooses_among_equals_and_lints_errors_are_shown() {
    let folder = testkit::tempdir().unwrap();
    let [twice, object, output] =
        ["twice", "object", "output"].map(|name| folder.path().join(name));
    let mut once = fs::read(sample()).unwrap();
    once.resize(once.len().next_multiple_of(4096), 0);
    fs::write(&twice, once.repeat(2)).unwrap();
    let source = source_of(&sample(), &["-t", "gfx942"]);
    assemble(&source.replacen("\ts_waitcnt vmcnt(0)\n", "", 1), &object);
    assert_refuses(&mut replace(&twice, &[&object]), &["--bundle", "bundle 0", "bundle 1"]);

    let run = replace(&twice, &[&object]).args(["--bundle", "1", "-o"]).arg(&output).run();
    assert!(
        run.status.success() && String::from_utf8(run.stderr).unwrap().contains("[missing_wait]")
    );
    let entries = Container::map(&output).unwrap().entries().map(Result::unwrap);
    let new = entries.filter(|entry| entry.data() == &fs::read(&object).unwrap());
    assert_eq!(Vec::from_iter(new.map(|entry| entry.bundle_index())), [1]);
    assert!(fs::read(&output).unwrap().starts_with(&once));

    let onto_itself = replace(&twice, &[&object]).args(["--bundle", "1", "-o"]).arg(&twice).run();
    assert!(onto_itself.status.code() == Some(2) && fs::read(&twice).unwrap() == once.repeat(2));
}
