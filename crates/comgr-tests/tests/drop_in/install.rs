//! The install tree: what it holds, what the libraries export, and C programs built against it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use testkit::RunExt;

use crate::{bare, client, dist, ours, quietly, rocm, samples, scratch};

const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/drop_in/client.c");
const DEBIANS: &str = "/usr/lib/x86_64-linux-gnu/libamd_comgr.so.2";

/// The functions, as `name@@node` or, where that is not the default node, `name@node`.
fn exports(library: &Path) -> BTreeSet<String> {
    let symbols = Command::new("nm").args(["-D", "--defined-only"]).arg(library).text();
    let symbols = symbols.lines().filter(|line| !line.contains(" A amd_comgr"));
    symbols.map(|line| line.rsplit(' ').next().unwrap().into()).collect()
}

#[test]
#[ignore = "needs comgr 6.3.3"]
fn version_2_exports_comgrs_functions_in_their_nodes_and_nothing_else() {
    let mut expected = exports(&rocm("lib/libamd_comgr.so.2"));
    assert_eq!(expected.len(), 64);
    expected.insert("amd_comgr_get_isa_count@amd_comgr_1.8".into());
    assert_eq!(exports(&ours(2)), expected);
}

/// The nodes after 2.8, as in AMD's version script. `amd_comgr_3.1` is gpuobj 0.1.0's spelling.
const ADDED_IN_VERSION_3: [&str; 12] = [
    "action_info_set_device_lib_linking@@amd_comgr_2.9",
    "action_info_set_vfs@@amd_comgr3.1",
    "action_info_set_vfs@amd_comgr_3.1",
    "hotswap_rewrite@@amd_comgr_3.2",
    "action_info_set_block_sizes@@amd_comgr_3.3",
    "action_info_get_block_sizes_count@@amd_comgr_3.3",
    "action_info_get_block_sizes@@amd_comgr_3.3",
    "hotswap_rewrite_with_options@@amd_comgr_3.4",
    "action_info_set_package_entry_ids@@amd_comgr_3.5",
    "action_info_get_package_entry_id_count@@amd_comgr_3.5",
    "action_info_get_package_entry_id@@amd_comgr_3.5",
    "get_cache_identifier@@amd_comgr_3.6",
];

#[test]
fn version_3_drops_the_flat_options_and_adds_the_nodes_through_3_6() {
    let mut expected = exports(&bare(2));
    expected.retain(|name| !name.contains("_options@"));
    expected.extend(ADDED_IN_VERSION_3.map(|name| format!("amd_comgr_{name}")));
    assert_eq!(exports(&bare(3)), expected);
}

#[test]
fn each_header_declares_what_its_library_exports() {
    for (major, header) in [(2, "amd_comgr2/amd_comgr.h"), (3, "amd_comgr.h")] {
        let text = declarations(&bare(major).with_file_name("../include").join(header));
        let mut declared = words_starting_with(&text, "amd_comgr_");
        declared.retain(|name| text.contains(&format!("{name}(")));
        let exported = exports(&bare(major));
        assert_eq!(declared, exported.iter().flat_map(|name| name.split('@').next()).collect());
    }
}

#[test]
fn the_libraries_have_their_sonames_and_need_only_the_c_runtime() {
    for major in [2, 3] {
        let dynamic = Command::new("readelf").env("LC_ALL", "C").arg("-d").arg(bare(major)).text();
        assert!(dynamic.contains(&format!("soname: [libamd_comgr.so.{major}]")), "{dynamic}");
        for needed in dynamic.lines().filter(|line| line.contains("NEEDED")) {
            let runtime = ["[libc.so", "[libm.so", "[libgcc_s.so", "[ld-linux"];
            assert!(runtime.iter().any(|name| needed.contains(name)), "{needed}");
        }
    }
}

#[test]
#[ignore = "needs the device libraries"]
fn the_tree_holds_the_command_the_debug_library_and_the_manual() {
    assert_eq!(
        fs::read_link(dist().join("lib/libamd_comgr.so")).unwrap(),
        Path::new("libamd_comgr.so.3")
    );
    assert!(Command::new(dist().join("bin/gpuobj")).arg("targets").text().contains("gfx90a"));
    for path in [
        "lib/libgpuobj_dbgapi.so",
        "include/gpuobj_dbgapi.h",
        "share/man/man1/gpuobj.1",
        "share/bash-completion/completions/gpuobj",
        "share/zsh/site-functions/_gpuobj",
        "share/fish/vendor_completions.d/gpuobj.fish",
        "share/doc/gpuobj/docs/comgr.md",
    ] {
        assert!(fs::metadata(dist().join(path)).is_ok_and(|file| file.len() > 0), "{path}");
    }
}

fn cc() -> Command {
    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Wextra", "-Werror"]);
    cc
}

/// Runs the C client on our libraries. A warning from the loader would fail it.
fn run_client(command: &mut Command) -> String {
    command.args(["v2-gfx906.so", "v3-gfx906.so"].map(|name| samples::folder().join(name)));
    quietly(command.env("LD_LIBRARY_PATH", dist().join("lib")))
}

#[test]
#[ignore = "needs Debian's comgr, valgrind and clang"]
fn a_program_built_against_debians_comgr_runs_on_ours_and_is_clean_under_valgrind() {
    let program = scratch("debian").join("client");
    cc().args([CLIENT, DEBIANS, "-o"]).arg(&program).text();
    let imports = Command::new("nm").arg("-D").arg(&program).text();
    assert!(imports.contains("amd_comgr_get_isa_count@amd_comgr_1.8"));
    assert_eq!(run_client(&mut client(&program)), "2.8\n");

    let mut valgrind = client("valgrind");
    valgrind.args(["--quiet", "--error-exitcode=1", "--leak-check=full"]).arg(&program);
    assert_eq!(run_client(&mut valgrind), "2.8\n");
}

#[test]
#[ignore = "needs pkg-config and clang"]
fn pkg_config_finds_each_version() {
    for (package, version) in [("amd_comgr2", "2.8\n"), ("amd_comgr", "3.6\n")] {
        let mut pkg_config = Command::new("pkg-config");
        pkg_config.env("PKG_CONFIG_LIBDIR", dist().join("lib/pkgconfig"));
        let flags = pkg_config.args(["--cflags", "--libs", package]).text();
        let program = scratch("pkg-config").join(package);
        cc().arg(CLIENT).args(flags.split_whitespace()).arg("-o").arg(&program).text();
        assert_eq!(run_client(&mut client(&program)), version);
    }
}

#[test]
#[ignore = "needs cmake and clang"]
fn find_package_gives_version_3_unless_asked_for_2() {
    for (asked, version) in [("2.4", "2.8\n"), ("3.2", "3.6\n"), ("", "3.6\n")] {
        let folder = scratch(&format!("cmake{asked}"));
        let project = format!(
            "cmake_minimum_required(VERSION 3.16)\nproject(client C)\n\
             find_package(amd_comgr {asked} REQUIRED CONFIG)\n\
             add_executable(client {CLIENT})\ntarget_link_libraries(client amd_comgr)\n"
        );
        fs::write(folder.join("CMakeLists.txt"), project).unwrap();
        Command::new("cmake").arg(".").env("CMAKE_PREFIX_PATH", dist()).current_dir(&folder).text();
        Command::new("cmake").args(["--build", "."]).current_dir(&folder).text();
        assert_eq!(run_client(&mut client(folder.join("client"))), version);
    }
}

/// A header after the preprocessor, without what it includes.
fn declarations(header: &Path) -> String {
    let text = Command::new("cc").args(["-E", "-P", "-DAMD_COMGR_BUILD"]).arg(header).text();
    text[text.find("typedef enum amd_comgr_status_s").unwrap()..].into()
}

fn words_starting_with<'a>(text: &'a str, prefix: &str) -> BTreeSet<&'a str> {
    text.split(|c: char| c != '_' && !c.is_alphanumeric())
        .filter(|w| w.starts_with(prefix))
        .collect()
}

/// The values that a header gives to these enumerators, as `NAME:=value`.
fn values(header: &Path, names: &BTreeSet<&str>) -> String {
    let prints: String =
        names.iter().map(|name| format!("printf(\"{name}:=%d\\n\", {name});")).collect();
    let folder = testkit::tempdir().unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-w", "-include", "stdio.h", "-include"]).arg(header).args(["-xc", "-"]);
    cc.current_dir(&folder).text_with(format!("int main(void) {{ {prints} }}"));
    Command::new(folder.path().join("a.out")).text()
}

#[test]
#[ignore = "needs comgr 6.3.3"]
fn the_version_2_header_declares_what_amds_does() {
    let headers =
        [dist().join("include/amd_comgr2/amd_comgr.h"), rocm("include/amd_comgr/amd_comgr.h")];
    let [ours, theirs] = headers.each_ref().map(|header| declarations(header));
    assert_eq!(
        words_starting_with(&ours, "amd_comgr_"),
        words_starting_with(&theirs, "amd_comgr_")
    );
    let enumerators = words_starting_with(&theirs, "AMD_COMGR_");
    assert_eq!(values(&headers[0], &enumerators), values(&headers[1], &enumerators));

    // Declaring each function again is an error if its type differs. AMD's 2.x lacks one `const`.
    let is_function = |text: &&str| text.contains('(');
    let again: String = ours.split_inclusive(';').filter(is_function).collect();
    let mut cc = cc();
    cc.args(["-fsyntax-only", "-include"]).arg(&headers[1]).args(["-xc", "-"]);
    cc.text_with(again.replace("const char *expression", "char *expression"));
}

#[test]
#[ignore = "needs tinygrad"]
fn the_version_3_header_has_the_numbers_of_tinygrads_bindings() {
    let header = dist().join("include/amd_comgr.h");
    let bindings = testkit::inputs::path("tinygrad/tinygrad/runtime/autogen/comgr_3.py");
    let bindings = fs::read_to_string(bindings).unwrap();
    let text = declarations(&header);
    let names = words_starting_with(&text, "AMD_COMGR_");
    let values = values(&header, &names);
    let newer = values.lines().filter(|value| !bindings.contains(&format!("({value})")));
    // The bindings are of 3.0. These are from AMD's later headers.
    let expected = [
        "AMD_COMGR_ACTION_COMPILE_SOURCE_TO_SPIRV:=20",
        "AMD_COMGR_ACTION_LAST:=20",
        "AMD_COMGR_ACTION_UNPACKAGE:=17",
        "AMD_COMGR_DATA_KIND_PACKAGE:=10",
        "AMD_COMGR_HOTSWAP_REWRITE_FLAG_ENTRY_TRAMPOLINES:=1",
        "AMD_COMGR_HOTSWAP_REWRITE_FLAG_NONE:=0",
        "AMD_COMGR_HOTSWAP_REWRITE_FLAG_STRICT_MODE:=2",
    ];
    assert_eq!(newer.collect::<Vec<_>>(), expected);
}
