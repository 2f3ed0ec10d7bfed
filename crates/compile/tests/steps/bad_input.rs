//! Each fault is an error that names its cause. `Machine` checks that nothing is left behind.

use gpuobj_compile::{Emit, Error, Input, Language};

use crate::support::*;

#[test]
#[ignore = "needs clang and device libraries"]
fn diagnostics_have_the_callers_names() {
    let job = job("gfx90a").include(Input::new("sub/bad.h", b"\nint x = ;"));
    for name in ["dir/my kernel.cl", "k.cl", "<null>"] {
        let source = Input::new(name, b"#include <sub/bad.h>\nfloat y = nothing;");
        let error =
            Machine::new().compiler().compile(&job, source, Language::OpenCl20, Emit::Executable);
        let error = error.unwrap_err();
        assert_eq!(error.to_string(), format!("compiling {name} for gfx90a failed"));
        let log = error.log();
        assert!(log.contains("\nsub/bad.h:2:9: error: expected expression"), "{log}");
        assert!(log.contains(&format!("\n{name}:2:11: error: use of undeclared")), "{log}");
    }
}

#[test]
#[ignore = "needs clang and device libraries"]
fn an_undefined_function_is_named_with_its_source() {
    let source = Input::new("k.cl", b"void absent(void); kernel void k() { absent(); }");
    let error = Machine::new().compiler().compile(
        &job("gfx90a"),
        source,
        Language::OpenCl12,
        Emit::Executable,
    );
    let error = error.unwrap_err();
    assert!(
        error.log().contains("symbol: absent") && error.log().contains("by k.cl:"),
        "{}",
        error.log()
    );
}

#[test]
#[ignore = "needs clang and device libraries"]
fn a_crash_is_told_from_an_error() {
    let error = Machine::new().object(&job("gfx90a"), "#pragma clang __debug crash").unwrap_err();
    assert!(
        matches!(error, Error::Crashed { .. }) && error.log().contains("Stack dump"),
        "{error}"
    );
    let error =
        Machine::new().with_clang("kill -KILL $$").object(&job("gfx90a"), KERNEL).unwrap_err();
    assert!(error.to_string().contains("crashed (signal: 9 (SIGKILL))"), "{error}");
}

#[test]
#[ignore = "needs clang and device libraries"]
fn options_that_stop_the_compiler_are_errors() {
    let fail = |options: &str| {
        Machine::new().object(&job("gfx90a").options(options.split(' ')), KERNEL).unwrap_err()
    };
    assert!(matches!(fail("-mllvm --help"), Error::NoOutput { .. }));
    assert!(matches!(fail("--version"), Error::NoOutput { .. }));
    assert!(fail("-mllvm -no-such").log().contains("Unknown command line argument '-no-such'"));
    assert!(fail("--no-such").log().contains("'--no-such'"));
    assert_eq!(fail("-O2 -Xclang").to_string(), "-Xclang needs a value");
    assert!(fail("-DA\0").to_string().contains("zero byte"));
}

#[test]
#[ignore = "needs clang and device libraries"]
fn damaged_bitcode_and_objects_are_errors_that_name_the_input() {
    let machine = Machine::new();
    let job = job("gfx90a");
    let compiler = machine.compiler();
    let source = Input::new("k.cl", KERNEL.as_bytes());
    let [bitcode, object] = [Emit::Bitcode, Emit::Relocatable]
        .map(|emit| done(compiler.compile(&job, source, Language::OpenCl12, emit)).bytes);
    let mut garbled = bitcode.clone();
    garbled[bitcode.len() / 2..][..400].fill(0x55);
    let mut errors = Vec::new();
    for damaged in [&bitcode[..bitcode.len() / 2], &garbled, b"neither IR nor bitcode"] {
        let damaged = Input::new("hurt.bin", damaged);
        errors.push(compiler.compile(&job, damaged, Language::LlvmIr, Emit::Relocatable));
        errors.push(compiler.link_bitcode(&job, &[Input::new("good", &bitcode), damaged]));
    }
    let cut = [Input::new("hurt.bin", &object[..object.len() / 2])];
    errors.extend([compiler.link_executable(&job, &cut), compiler.link_relocatable(&job, &cut)]);
    for error in errors.into_iter().map(Result::unwrap_err) {
        assert!(
            error.to_string().contains("hurt.bin") && !error.log().contains("gpuobj-input"),
            "{error}"
        );
    }
}

#[test]
#[ignore = "needs clang"]
fn an_unusable_temporary_folder_is_named() {
    let machine = Machine::new();
    let file = machine.write("file", "");
    let error =
        machine.with("TMPDIR", &file).object(&job("gfx90a"), KERNEL).unwrap_err().to_string();
    assert!(error.contains(file.to_str().unwrap()) && error.contains("TMPDIR"), "{error}");
}

#[test]
#[ignore = "needs clang"]
fn no_name_leaves_the_scratch_folder_or_becomes_an_option() {
    let machine = Machine::new();
    let options = format!("@{}", machine.write("options", "--no-such-option").display());
    let absolute = machine.path("escaped").display().to_string();
    let long = "n".repeat(5000);
    let names =
        ["../x", "../../escaped", "a/../../../escaped", &absolute, "<null>", "-o", "-", &options];
    let no_file = ["", ".", "a\0b", &long];
    let compiler = machine.compiler();
    for name in names.into_iter().chain(no_file).chain(["gpuobj-output", "a=b\n"]) {
        let source = Input::new(name, b"kernel void k() {}");
        let mut job = job("gfx900").device_libraries(false);
        if no_file.contains(&name) {
            let error = machine.object(&job.clone().include(source), "").unwrap_err();
            assert!(matches!(error, Error::BadInput { .. }), "{name:?}: {error}");
        } else {
            job = job.include(source);
        }
        let output = done(compiler.compile(&job, source, Language::OpenCl12, Emit::Executable));
        assert!(contains(&output.bytes, "k.kd"), "{name:?}");
    }
    assert!(!machine.path("escaped").exists());
}

#[test]
fn a_step_that_makes_no_sense_is_refused() {
    let source = Input::new("k.s", b"s_endpgm");
    let error = Machine::new().compiler().compile(
        &job("gfx900"),
        source,
        Language::Assembly,
        Emit::Bitcode,
    );
    assert_eq!(error.unwrap_err().to_string(), "k.s: Assembly cannot be made Bitcode");
}

#[test]
#[ignore = "needs clang"]
fn a_stray_file_in_the_temporary_folder_hides_no_include() {
    let machine = Machine::new();
    let stray = machine.write("tmp/x.h", "#error stray");
    let job =
        job("gfx900").device_libraries(false).include(Input::new("../x.h", b"kernel void k() {}"));
    assert!(contains(&done(machine.object(&job, "#include \"../x.h\"")).bytes, "k.kd"));
    std::fs::remove_file(stray).unwrap();
}

#[test]
#[ignore = "needs clang"]
fn a_byte_order_mark_and_crlf_change_nothing_in_ir_and_assembly() {
    let machine = Machine::new();
    let ir = "source_filename = \"k\"\ndefine void @f() {\n ret void\n}\n";
    for (language, clean) in [(Language::LlvmIr, ir), (Language::Assembly, ".text\nf: s_endpgm\n")]
    {
        let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let path = machine.write("k", &saved);
        let [clean, saved] = [clean, &saved].map(str::as_bytes);
        let [clean, in_memory, on_disk] =
            [Input::new("k", clean), Input::new("k", saved), Input::file(&path, saved)].map(
                |input| {
                    done(machine.compiler().compile(
                        &job("gfx900"),
                        input,
                        language,
                        Emit::Relocatable,
                    ))
                    .bytes
                },
            );
        assert!(clean == in_memory && clean == on_disk, "{language:?}");
    }
}

#[test]
#[ignore = "needs clang and device libraries"]
fn code_for_another_gpu_is_refused() {
    let machine = Machine::new();
    let compiler = machine.compiler();
    let source = Input::new("k.cl", b"kernel void k() {}");
    for emit in [Emit::Bitcode, Emit::Relocatable] {
        let built = done(compiler.compile(&job("gfx90a"), source, Language::OpenCl12, emit));
        let inputs = [(Input::new("old", &built.bytes), Language::LlvmIr)];
        done(compiler.build(&job("gfx90a"), &inputs, Emit::Executable));
        let error = compiler.build(&job("gfx1030"), &inputs, Emit::Executable).unwrap_err();
        assert!(error.to_string().contains("built for gfx90a, not for gfx1030"), "{error}");
    }
    let targets = ["gfx90a", "gfx90a:xnack+"].map(|name| name.parse().unwrap());
    let error = compiler.fat_binary(&job("gfx90a"), &[(source, Language::OpenCl12)], &targets);
    assert!(error.unwrap_err().to_string().contains("gfx90a and gfx90a:xnack+"));
}
