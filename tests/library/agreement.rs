//! Commands that share a rule give answers that agree.

use std::fs;

use gpuobj::object::write_bundle;
use testkit::{RunExt, compile_opencl, tempdir};

use crate::{gpuobj, parts, rows, saxpy_object};

/// The sample's gfx90a code, with the header's two bits for xnack set to any, off or on.
fn with_xnack(bits: u8) -> Vec<u8> {
    const FEATURES: usize = 49;
    let mut object = saxpy_object("gfx90a");
    object[FEATURES] = object[FEATURES] & !0b11 | bits;
    object
}

#[test]
fn prune_keeps_code_exactly_where_check_says_yes() {
    let folder = tempdir().unwrap();
    let settings = [("", 1), (":xnack-", 2), (":xnack+", 3)];
    for (id, _) in settings {
        for (header, bits) in settings {
            let entry = (&*format!("hipv4-amdgcn-amd-amdhsa--gfx90a{id}"), &*with_xnack(bits));
            fs::write(folder.path().join("in"), write_bundle(&[entry], 4096)).unwrap();
            for gpu in ["gfx90a:xnack-", "gfx90a:xnack+", "gfx908"] {
                let succeeds = |command: &str| {
                    gpuobj(command).arg(gpu).current_dir(&folder).run().status.success()
                };
                let expected = gpu != "gfx908" && gpu.ends_with(id) && gpu.ends_with(header);
                let answers = [succeeds("check in --gpu"), succeeds("prune in -o out --keep")];
                assert_eq!(answers, [expected; 2], "ID {id:?}, header {header:?}, {gpu}");
            }
        }
    }
}

#[test]
#[ignore = "needs clang 22"]
fn symbolize_names_the_symbol_at_each_address_that_symbols_gives() {
    let source = "global int table[4] = {1}; constant int limits[2] = {3, 4};
        __attribute__((noinline)) int helper(int i) { return table[i] + limits[i]; }
        kernel void first(global int *p) { *p = helper(*p); }
        kernel void second(global int *p) { *p = 2; }";
    let folder = tempdir().unwrap();
    for stage in ["-c", "-g0"] {
        let flags =
            ["-mcpu=gfx90a", "-cl-std=CL2.0", "-ffunction-sections", "-fdata-sections", stage];
        let file = compile_opencl(folder.path(), "k", source, &flags);
        let mut symbols = rows(gpuobj("symbols").arg(&file));
        symbols.retain(|symbol| symbol["size"] != 0 && symbol["section"].is_string());
        assert!(symbols.len() >= 7);
        for symbol in symbols {
            let address = symbol["address"].as_str().unwrap();
            let answer = &rows(gpuobj("symbolize --no-demangle").arg(&file).arg(address))[0];
            let name = answer["frames"][0].get("function").unwrap_or(&answer["data"]["name"]);
            assert_eq!(name, &symbol["name"], "{stage} {address}");
        }
    }
}

#[test]
fn check_says_no_where_kernels_says_that_a_kernel_cannot_launch() {
    for (sample, launches) in [("w4s3", true), ("w4s4", false)] {
        let file = format!("tests/samples/triton/matmul_gfx942_128x128x64_{sample}/matmul.hsaco");
        assert_eq!(rows(gpuobj("kernels").arg(&file))[0]["launchable"], launches);
        for command in ["check --gpu gfx942", "lint"] {
            let (status, said, _) = parts(gpuobj(command).arg(&file).run());
            assert_eq!(status, Some(i32::from(!launches)), "{command}: {said}");
            assert_eq!(said.contains("98304 bytes of LDS, and at most 65536 fit"), !launches);
        }
    }
}
