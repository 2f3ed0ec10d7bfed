//! Code objects V2 to V6, against what clang and LLVM's tools say of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gpuobj_object::{AmdObject, CodeObject};
use serde_json::Value;
use testkit::{RunExt, compile_opencl, compile_with, llvm, tempdir};
use yaml_rust2::{Yaml, YamlLoader};

use super::support::*;

const SOURCE: &str = r#"
__attribute__((noinline)) float square(float x) { return x * x; }
kernel void calls(global float *p) { p[0] = square(p[1]); }
__attribute__((reqd_work_group_size(64, 2, 1))) kernel void tiled(global float *p, int i) {
  volatile local float tile[5000];
  volatile float own[40];
  own[i] = tile[__builtin_amdgcn_workitem_id_y()];
  tile[i] = p[i] = own[i + 1];
}
__attribute__((amdgpu_num_vgpr(24))) kernel void spills(global volatile float16 *p) {
  float16 a = p[0], b = p[1], c = p[2], d = p[3];
  p[0] = d; p[1] = c; p[2] = b; p[3] = a;
}
__attribute__((amdgpu_waves_per_eu(1, 2))) kernel void capped(global int *p) { *p = 1; }
"#;

/// Versions 2 and 3 need an older clang.
fn compile(dir: &Path, version: u32, target: &str, flags: &[&str]) -> PathBuf {
    let clang = if version < 4 { Command::new("clang-15") } else { llvm("clang") };
    let (version, target) = (format!("-mcode-object-version={version}"), format!("-mcpu={target}"));
    compile_with(clang, dir, "kernels", SOURCE, &[&[&*version, &target], flags].concat())
}

fn to_json(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::Hash(map) => map.iter().map(|(k, v)| (k.as_str().unwrap(), to_json(v))).collect(),
        Yaml::Array(items) => items.iter().map(to_json).collect(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Boolean(value) => (*value).into(),
        other => other.as_str().unwrap().into(),
    }
}

fn documents(text: &str) -> Vec<Value> {
    let document = |text: &str| {
        let yaml = text.split("\n...").next().unwrap();
        to_json(&YamlLoader::load_from_str(yaml).unwrap()[0])
    };
    text.split("---\n").skip(1).map(document).collect()
}

/// Name, type, value and size of each symbol in `.symtab`.
fn readelf_symbols(path: &Path) -> Vec<(String, String, u64, u64)> {
    let text = llvm("llvm-readelf").arg("--symbols").arg(path).text();
    let row = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let kind = words[3].trim_start_matches("AMDGPU_").to_lowercase();
        (
            words[7].into(),
            kind,
            u64::from_str_radix(words[1], 16).unwrap(),
            words[2].parse().unwrap(),
        )
    };
    text.split("'.symtab'").nth(1).unwrap().lines().skip(3).map(row).collect()
}

#[test]
#[ignore = "needs LLVM and clang-15"]
fn every_version_linked_or_not_equals_readelf() {
    let dir = tempdir().unwrap();
    for (version, target) in [
        (2, "gfx900:xnack-"),
        (2, "gfx906:sramecc-:xnack+"),
        (3, "gfx908:sramecc+:xnack-"),
        (4, "gfx90a:xnack+"),
        (5, "gfx1030"),
        (6, "gfx11-generic"),
    ] {
        for flags in [&[][..], &["-c", "-ffunction-sections"]] {
            // clang-15 can't write V2 with sramecc off, though V2 means that.
            let path = compile(dir.path(), version, &target.replace(":sramecc-", ""), flags);
            let listed = &rows(&mut gpuobj("list", &path))[0];
            assert_eq!(
                (&listed["target"], &listed["code_object_version"]),
                (&target.into(), &version.into())
            );

            let expected = documents(&llvm("llvm-readelf").arg("--notes").arg(&path).text());
            assert_eq!(rows(&mut gpuobj("metadata", &path)), expected);
            assert_eq!(documents(&gpuobj("metadata", &path).text()), expected);

            let symbols = readelf_symbols(&path);
            let ours = rows(&mut gpuobj("symbols", &path));
            assert_eq!(ours.len(), symbols.len());
            for (row, (name, kind, value, size)) in ours.iter().zip(&symbols) {
                assert!(row["name"] == **name && row["type"] == **kind, "{row}");
                assert!(row["value"] == format!("{value:#x}") && row["size"] == *size, "{row}");
            }

            let (header, list, vgprs) = match version {
                2 => (256, "Kernels", "/CodeProps/NumVGPRs"),
                _ => (0, "amdhsa.kernels", "/.vgpr_count"),
            };
            let kernels = rows(&mut gpuobj("kernels", &path));
            assert_eq!(column(&kernels, "name"), ["calls", "tiled", "spills", "capped"]);
            for (kernel, record) in kernels.iter().zip(expected[0][list].as_array().unwrap()) {
                let size = symbols.iter().find(|symbol| kernel["name"] == symbol.0).unwrap().3;
                assert_eq!(kernel["code_bytes"], size - header, "{kernel}");
                assert_eq!(Some(&kernel["vgprs"]), record.pointer(vgprs));
            }
            assert_eq!(kernels[1]["lds_bytes"], 20_000);
            assert_eq!(column(&rows(gpuobj("kernels", &path).arg("--spills")), "name"), ["spills"]);

            let object = AmdObject::parse(fs::read(&path).unwrap().into()).unwrap();
            let functions = object.functions().unwrap();
            assert!(functions.windows(2).all(|pair| pair[0].code.end <= pair[1].address));
            assert_eq!(functions.iter().filter(|function| function.is_kernel).count(), 4);
            assert!(
                functions.iter().any(|function| function.name == "square" && !function.is_kernel)
            );
        }
    }
}

/// The fields of each descriptor, out of their groups.
fn descriptors(path: &Path) -> Vec<BTreeMap<String, Value>> {
    let flatten = |descriptor: &Value| {
        let groups = descriptor.as_object().unwrap().values().filter_map(Value::as_object);
        groups
            .flatten()
            .chain(descriptor.as_object().unwrap())
            .map(|(k, v)| (k.clone(), v.clone()))
            .collect()
    };
    let trees = rows(gpuobj("metadata", path).arg("--descriptors"));
    trees[0]["descriptors"].as_array().unwrap().iter().map(flatten).collect()
}

#[test]
#[ignore = "needs clang-15"]
fn a_v2_header_equals_clangs_assembly() {
    let dir = tempdir().unwrap();
    let ours = descriptors(&compile(dir.path(), 2, "gfx803", &[]));
    let assembly = fs::read_to_string(compile(dir.path(), 2, "gfx803", &["-S"])).unwrap();
    let headers: Vec<_> = assembly.split("\t.amd_kernel_code_t").skip(1).collect();
    assert_eq!(headers.len(), ours.len());
    for (header, fields) in headers.iter().zip(ours) {
        let stated = header.lines().filter_map(|line| line.trim().split_once(" = "));
        let shared: Vec<_> = stated.filter(|(name, _)| fields.contains_key(*name)).collect();
        assert!(shared.len() >= 55, "{}", shared.len());
        shared
            .into_iter()
            .for_each(|(name, value)| assert_eq!(fields[name].to_string(), value, "{name}"));
    }
}

#[test]
#[ignore = "needs LLVM"]
fn descriptors_equal_objdump_and_occupancy_equals_clang() {
    let renamed = [
        ("user_sgpr_", "enable_sgpr_"),
        ("system_", "enable_"),
        ("workgroup_processor_mode", "wgp_mode"),
        ("memory_ordered", "mem_ordered"),
        ("forward_progress", "fwd_progress"),
        ("fp16_overflow", "fp16_ovfl"),
        ("round_robin_scheduling", "enable_wg_rr_en"),
        ("", "enable_"),
        ("", ""),
    ];
    let dir = tempdir().unwrap();
    for (target, flags) in [
        ("gfx803", &[][..]),
        ("gfx90a", &[]),
        ("gfx1030", &["-mwavefrontsize64", "-mcumode"]),
        ("gfx1100", &[]),
        ("gfx1201", &[]),
        ("gfx1250", &[]),
    ] {
        let path = compile(dir.path(), 6, target, flags);
        let listing = llvm("llvm-objdump").args(["-D", "-j", ".rodata"]).arg(&path).text();
        let blocks: Vec<_> = listing.split(".amdhsa_kernel ").skip(1).collect();
        assert_eq!(blocks.len(), 4);
        for (block, fields) in blocks.iter().zip(descriptors(&path)) {
            let mut compared = BTreeSet::new();
            let directives =
                block.lines().filter_map(|l| l.trim().strip_prefix(".amdhsa_")?.split_once(' '));
            for (directive, value) in directives {
                let rename = |(old, new)| Some(format!("{new}{}", directive.strip_prefix(old)?));
                if let Some(name) =
                    renamed.into_iter().filter_map(rename).find(|n| fields.contains_key(n))
                {
                    let ours = fields[&name].as_u64().unwrap();
                    let ours = if name == "accum_offset" { (ours + 1) * 4 } else { ours };
                    assert_eq!(ours.to_string(), value, "{target} {name}");
                    compared.insert(name);
                }
            }
            assert!(compared.len() >= 20, "{target}: {compared:?}");
        }

        let kernels = rows(&mut gpuobj("kernels", &path));
        let assembly =
            fs::read_to_string(compile(dir.path(), 6, target, &[flags, &["-S"]].concat())).unwrap();
        let stated: Vec<_> =
            assembly.lines().filter_map(|line| line.strip_prefix("; Occupancy: ")).collect();
        // For a kernel that makes calls, clang prints an expression.
        let ours: Vec<_> = kernels.iter().map(|kernel| kernel["occupancy"].to_string()).collect();
        assert_eq!(ours[1..], stated[1..], "{target}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn the_notes_of_linked_objects_are_merged() {
    let dir = tempdir().unwrap();
    let objects = ["one", "two"].map(|name| {
        let source = format!(r#"kernel void {name}(int i) {{ printf("{name} %d", i); }}"#);
        compile_opencl(dir.path(), name, &source, &["-mcpu=gfx90a", "-c"])
    });
    let linked = dir.path().join("linked");
    llvm("ld.lld").arg("-shared").args(&objects).arg("-o").arg(&linked).text();
    let notes = documents(&llvm("llvm-readelf").arg("--notes").arg(&linked).text());
    assert_eq!(notes.len(), 2);
    let mut expected = notes[0].clone();
    for key in ["amdhsa.kernels", "amdhsa.printf"] {
        expected[key].as_array_mut().unwrap().push(notes[1][key][0].clone());
    }
    assert_eq!(rows(&mut gpuobj("metadata", &linked)), [expected]);
    assert_eq!(column(&rows(&mut gpuobj("kernels", &linked)), "name"), ["one", "two"]);
}

#[test]
#[ignore = "needs LLVM"]
fn assembly_without_metadata_or_sizes_has_its_kernel() {
    let dir = tempdir().unwrap();
    let source = ".globl k\n.type k,@function\nk: s_nop 0\ns_endpgm\n.rodata\n.amdhsa_kernel k\n\
        .amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n.amdhsa_group_segment_fixed_size 12\n.end_amdhsa_kernel\n";
    let path = dir.path().join("k.o");
    let mut assembler = llvm("llvm-mc");
    assembler
        .args(["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-filetype=obj", "-o"])
        .arg(&path)
        .text_with(source);
    let kernel = &rows(&mut gpuobj("kernels", &path))[0];
    assert!(
        kernel["name"] == "k" && kernel["code_bytes"] == 8 && kernel["lds_bytes"] == 12,
        "{kernel}"
    );
    assert!(kernel["vgprs"].is_null());
}
