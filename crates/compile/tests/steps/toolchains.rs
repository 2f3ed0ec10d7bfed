//! Which clang, lld and device libraries are chosen.

use std::fs;
use std::os::unix::fs::symlink;

use gpuobj_compile::Error;

use crate::support::*;

/// A machine whose `PATH` has only these links.
fn with_programs(links: &[(&str, &str)]) -> Machine {
    let machine = Machine::new();
    fs::create_dir(machine.path("bin")).unwrap();
    for (name, real) in links {
        symlink(real, machine.path("bin").join(name)).unwrap();
    }
    let bin = machine.path("bin");
    machine.with("LLVM_PATH", "").with("PATH", bin)
}

const OLD_CLANG: &str = "/usr/lib/llvm-15/bin/clang";

#[test]
#[ignore = "needs clang 15 and 22"]
fn the_newest_clang_in_path_comes_first_and_rocm_before_it() {
    let machine =
        with_programs(&[("clang", OLD_CLANG), ("clang-15", OLD_CLANG), ("clang-22", CLANG)]);
    let versions = |machine: &Machine| -> Vec<u32> {
        let compiler = machine.compiler();
        let found =
            compiler.toolchains().unwrap().iter().filter(|t| !t.clang().starts_with("/opt"));
        found.map(|toolchain| toolchain.version()).collect()
    };
    assert_eq!(versions(&machine), [22, 15]);
    let rocm = machine.write("rocm/version", "").with_file_name("");
    symlink("/usr/lib/llvm-15", rocm.join("llvm")).unwrap();
    let machine = machine.with("ROCM_PATH", rocm);
    assert_eq!(versions(&machine), [15, 22]);

    let producer = |target| {
        show("llvm-readelf", &["-p.comment"], &done(machine.object(&job(target), KERNEL)).bytes)
    };
    assert!(producer("gfx90a").contains("clang version 15."));
    assert!(producer("gfx1201").contains("clang version 22."));
}

#[test]
#[ignore = "needs clang 15"]
fn a_processor_that_no_clang_knows_is_named() {
    let error = Machine::new().with("LLVM_PATH", "/usr/lib/llvm-15").object(&job("gfx950"), KERNEL);
    let expected =
        format!("no installed clang knows gfx950 (tried {OLD_CLANG}); install a newer one");
    assert_eq!(error.unwrap_err().to_string(), expected);
}

/// The stand-in for clang prints its arguments.
#[test]
#[ignore = "needs device libraries"]
fn libraries_from_clangs_own_llvm_are_left_to_its_driver() {
    let machine = Machine::current();
    machine.script("llvm/bin/clang-19", r#"echo "$@""#);
    let llvm = machine.path("llvm");
    let error = machine.with("LLVM_PATH", llvm).object(&job("gfx90a"), KERNEL).unwrap_err();
    let option = format!("--rocm-device-lib-path={} ", new_libraries().display());
    assert!(error.log().starts_with(&option) && !error.log().contains("-nogpulib"), "{error:?}");
}

#[test]
fn a_missing_toolchain_says_where_it_was_looked_for() {
    let error =
        Machine::new().with("LLVM_PATH", "/no/llvm").object(&job("gfx90a"), KERNEL).unwrap_err();
    assert!(error.to_string().starts_with("no clang was found in LLVM_PATH (/no/llvm)"), "{error}");
}

#[test]
#[ignore = "needs clang and device libraries"]
fn a_missing_linker_and_damaged_libraries_are_named() {
    let machine = with_programs(&[]).with_clang("");
    fs::remove_file(machine.path("llvm/bin/ld.lld")).unwrap();
    let error = machine.compiler().link_executable(&job("gfx90a"), &[]).unwrap_err();
    assert!(matches!(error, Error::NoLinker { .. }), "{error}");

    let machine = Machine::new();
    let library = ["opencl", "ockl", "ocml"]
        .map(|name| machine.write(&format!("rocm/amdgcn/bitcode/{name}.bc"), "BC"));
    let rocm = machine.path("rocm");
    let error = machine
        .with("HIP_DEVICE_LIB_PATH", rocm)
        .object(&job("gfx90a"), KERNEL)
        .unwrap_err()
        .to_string();
    assert!(error.starts_with(&format!("{}: damaged bitcode", library[0].display())), "{error}");
}

#[test]
#[ignore = "needs clang 15 and 22, and device libraries"]
fn the_newest_libraries_that_clang_can_read_are_taken_unless_a_variable_names_others() {
    // Debian 13 keeps them in the folder of the clang that built them.
    let machine = with_programs(&[]).with("HIP_DEVICE_LIB_PATH", "");
    let newer = machine.path("lib/llvm-19/lib/clang/19/amdgcn/bitcode");
    fs::create_dir_all(newer.parent().unwrap()).unwrap();
    symlink(new_libraries(), &newer).unwrap();
    let builder = |machine: &Machine| {
        let compiler = machine.compiler();
        compiler.toolchains().unwrap()[0].device_libraries().unwrap().llvm_version().unwrap()
    };
    let machine = machine.with("LLVM_PATH", "/usr/lib/llvm-15");
    assert_eq!(builder(&machine), 15);
    let machine = machine.with("LLVM_PATH", "/usr/lib/llvm-22");
    assert!(builder(&machine) >= 19);
    assert_eq!(builder(&machine.with("HIP_DEVICE_LIB_PATH", OLD_LIBRARIES)), 15);
}
