//! zebin through the commands that AMD code goes through.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json as value};
use testkit::RunExt;

use crate::{Build, CALL, MULTI, SPILL, STACK_CALLS, failure, gpuobj, json, zebin};

const UNOPTIMIZED: &str = "-g -cl-opt-disable";

fn binary(build: &Build) -> PathBuf {
    build.files(".", "bin").remove(0)
}

fn readelf(option: &str, file: &Path) -> String {
    Command::new("readelf").args(["-W", option]).arg(file).text()
}

fn rows(table: &Value) -> impl Iterator<Item = &Value> {
    table.as_array().unwrap().iter()
}

fn named<'a>(table: &'a Value, name: &str) -> &'a Value {
    rows(table).find(|row| row["name"] == name).unwrap_or_else(|| panic!("no {name} in {table}"))
}

/// The (name, value, size) of each symbol, by readelf.
fn symbols(file: &Path) -> Vec<(String, u64, u64)> {
    let symbol = |line: &str| {
        let [_, value, size, _, _, _, _, name] = line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some((name.to_owned(), u64::from_str_radix(value, 16).ok()?, size.parse().ok()?))
    };
    readelf("--syms", file).lines().filter_map(symbol).collect()
}

/// The (address, line) rows of a dumped `.elf` file, whose relocations readelf can apply.
fn line_table(dump: &Path) -> Vec<(u64, u64)> {
    let row = |line: &str| {
        let mut words = line.strip_prefix("kernel.cl ")?.split_whitespace();
        let (line, address) = (words.next()?.parse().ok()?, words.next()?);
        Some((u64::from_str_radix(address.trim_start_matches("0x"), 16).ok()?, line))
    };
    let rows: Vec<_> = readelf("--debug-dump=decodedline", dump).lines().filter_map(row).collect();
    assert!(rows.len() > 3);
    rows
}

fn address_of_line(dump: &Path, line: u64) -> String {
    format!("{:#x}", line_table(dump).iter().find(|row| row.1 == line).unwrap().0)
}

#[test]
#[ignore = "needs ocloc"]
fn list_names_each_device_as_ocloc_does() {
    for device in ["skl", "icllp", "tgllp", "adl-p", "dg1", "dg2", "pvc"] {
        let build = zebin("kernel void empty() {}", device, "-w", &[]);
        let listed =
            json(gpuobj("list", &binary(&build)).args(["--target", &device.to_uppercase()]));
        assert_eq!(
            (&listed[0]["target"], &listed[0]["format"]),
            (&value!(device), &value!("zebin"))
        );
        assert_eq!(listed[0]["size"], fs::metadata(binary(&build)).unwrap().len());
    }
}

#[test]
#[ignore = "needs ocloc"]
fn a_fat_binary_has_a_zebin_for_each_device() {
    let build = zebin(MULTI, "tgllp,acm-g10", "-w", &[]);
    let listed = json(gpuobj("list", &build.files(".", "ar")[0]));
    assert!(rows(&listed).map(|row| &row["target"]).eq(["tgllp", "dg2"].iter()), "{listed}");
}

#[test]
#[ignore = "needs ocloc"]
fn kernels_have_intels_resources_and_none_of_amds_columns() {
    let source = format!(
        "{SPILL} __attribute__((intel_reqd_sub_group_size(16))) kernel void shares(global int *p) {{
             local int tile[256];
             tile[p[0]] = p[1];
             barrier(CLK_LOCAL_MEM_FENCE);
             p[2] = tile[p[3]];
         }}"
    );
    let build = zebin(&source, "tgllp", "-w", &[]);
    let file = binary(&build);
    let kernels = json(gpuobj("kernels", &file));
    let (shares, spill) = (named(&kernels, "shares"), named(&kernels, "spill"));
    let resources =
        ["simd_width", "grf_count", "slm_bytes", "scratch_bytes"].map(|key| &shares[key]);
    assert_eq!(resources, [16, 128, 1024, 0].map(Value::from).each_ref());
    assert!(shares["vgprs"].is_null() && shares["occupancy"].is_null());

    let ze_info = readelf("--string-dump=.ze_info", &file).split_whitespace().collect::<String>();
    let scratch = spill["scratch_bytes"].as_u64().unwrap();
    assert!(ze_info.contains(&format!("_space\\nsize:{scratch}\\n")), "{scratch} in {ze_info}");
    let symbol = symbols(&file).into_iter().find(|symbol| symbol.0 == "spill").unwrap();
    assert_eq!(spill["code_bytes"], symbol.2);

    let table = gpuobj("kernels", &file).text().to_uppercase();
    assert!(["SIMD", "GRF", "SLM"].iter().all(|column| table.contains(column)), "{table}");
    assert!(!["VGPR", "SGPR", "LDS"].iter().any(|column| table.contains(column)), "{table}");
}

#[test]
#[ignore = "needs ocloc"]
fn symbols_metadata_and_extract_give_what_the_file_has() {
    let build = zebin(MULTI, "pvc", "-g", &[]);
    let file = binary(&build);
    let printed = json(gpuobj("symbols", &file));
    let printed = rows(&printed).map(|row| value!([row["name"], row["address"], row["size"]]));
    let expected = symbols(&file).into_iter().map(|s| value!([s.0, format!("{:#x}", s.1), s.2]));
    assert_eq!(printed.collect::<Vec<_>>(), expected.collect::<Vec<_>>());

    let bytes = fs::read(&file).unwrap();
    let text = String::from_utf8_lossy(&bytes);
    let ze_info = &text[text.find("---\nversion:").unwrap()..text.rfind("\n...\n").unwrap()];
    let yaml = |text: &str| yaml_rust2::YamlLoader::load_from_str(text).unwrap();
    assert_eq!(yaml(&gpuobj("metadata", &file).text()), yaml(ze_info));

    let folder = testkit::tempdir().unwrap();
    gpuobj("extract", &file).arg("-o").arg(folder.path()).text();
    let extracted =
        fs::read_dir(&folder).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap());
    assert!(extracted.eq([bytes]));
}

#[test]
#[ignore = "needs ocloc"]
fn every_row_of_the_line_table_is_found_in_the_zebin_and_in_the_dump() {
    for device in ["skl", "tgllp", "dg2", "pvc"] {
        let build = zebin(CALL, device, UNOPTIMIZED, &[]);
        let dump = build.files("dump", "elf").remove(0);
        let table = line_table(&dump);
        for file in [binary(&build), dump] {
            let addresses = table.iter().map(|row| format!("{:#x}", row.0));
            let answers =
                json(gpuobj("symbolize", &file).args(["--kernel", "caller"]).args(addresses));
            assert_eq!(rows(&answers).count(), table.len());
            for (answer, &(address, line)) in rows(&answers).zip(&table) {
                let function = ["leaf", "mid", "caller"][((line - 1) / 4).min(2) as usize];
                let frame = &answer["frames"][0];
                assert_eq!(
                    value!([frame["function"], frame["line"]]),
                    value!([function, line]),
                    "{device} {address:#x}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs ocloc"]
fn an_unoptimized_variable_is_in_the_slot_that_the_compiler_gave_it() {
    let build = zebin(CALL, "tgllp", UNOPTIMIZED, &[]);
    let dump = build.files("dump", "elf").remove(0);
    // The compiler's listing has the frame pointer as `%fp ... type=uq ... (r127.2)`.
    let listing = fs::read_to_string(&build.files("dump", "asm")[0]).unwrap();
    let declaration = listing.lines().find(|line| line.starts_with("//.declare %fp")).unwrap();
    let (register, element) = declaration.rsplit_once('(').unwrap().1.split_once('.').unwrap();
    let frame_pointer = format!("{register}.{}:u64", 8 * element[..1].parse::<u32>().unwrap());

    let address = address_of_line(&dump, 12);
    for file in [binary(&build), dump] {
        let answer =
            json(gpuobj("symbolize", &file).args(["--kernel", "caller", "--variables", &address]));
        assert_eq!(answer[0]["frames"][0]["line"], 12);
        let variables = &answer[0]["variables"];
        assert!(rows(variables).map(|row| &row["name"]).eq(["p", "i", "x"].iter()), "{variables}");
        // After 16 bytes of frame descriptor come 8 lanes of each `int`, and then of the pointer.
        for (name, type_name, slot) in
            [("i", "int", "16 + 4"), ("x", "int", "48 + 4"), ("p", "int *", "80 + 8")]
        {
            let variable = named(variables, name);
            assert_eq!(variable["type"], type_name);
            assert_eq!(variable["location"], format!("[{frame_pointer} + {slot}*lane]"));
            assert!(
                variable["expression"].as_str().unwrap().contains("DW_OP_INTEL_push_simd_lane")
            );
        }
        let text = gpuobj("symbolize", &file).args(["--variables", &address]).text();
        assert!(text.contains(&format!("[{frame_pointer} + 48 + 4*lane]")), "{text}");
    }
}

#[test]
#[ignore = "needs ocloc and iga64"]
fn an_optimized_variable_is_in_the_register_that_its_load_fills() {
    let build = zebin(CALL, "tgllp", "-g", STACK_CALLS);
    let listing = gpuobj("disasm", &binary(&build)).text();
    let load = listing.lines().find(|line| line.contains("surface read")).unwrap();
    let register = load.split_whitespace().find(|word| word.starts_with('r')).unwrap();
    let address = address_of_line(&build.files("dump", "elf")[0], 12);
    let answer = json(gpuobj("symbolize", &binary(&build)).args(["--variables", &address]));
    assert_eq!(named(&answer[0]["variables"], "x")["location"], format!("{register}.0+4*lane"));
}

#[test]
#[ignore = "needs ocloc"]
fn a_spilled_variable_is_in_a_slot_that_the_visa_blob_knows() {
    let each = |line: &str| (0..150).map(|n| line.replace('#', &n.to_string())).collect::<String>();
    let (loads, uses) = (each("float v# = p[i + 64 * #];"), each("sum = sum * v# + j;"));
    let source = format!(
        "kernel void many(global float *p, int n) {{ int i = get_global_id(0); float sum = 1; {loads}
         for (int j = 0; j < n; j++) {{ {uses} }} p[i] = sum; }}"
    );
    let build = zebin(&source, "tgllp", "-g", &[]);
    let size = json(gpuobj("kernels", &binary(&build)))[0]["code_bytes"].as_u64().unwrap();
    let pc = format!("{:#x}", size * 8 / 10);
    let state =
        json(gpuobj("visa", build.files("dump", "dbg").last().unwrap()).args(["--pc", &pc]));
    let slots = rows(&state["objects"][0]["spills"]).map(|spill| &spill["location"]["offset"]);
    let slots: Vec<_> = slots
        .map(|offset| format!("[scratch + {offset} + 4*lane]").replace(" + 0 ", " "))
        .collect();

    let answer = json(gpuobj("symbolize", &binary(&build)).args(["--variables", &pc]));
    let places = rows(&answer[0]["variables"]).filter_map(|variable| variable["location"].as_str());
    let spilled: Vec<_> =
        places.filter(|place| place.starts_with('[')).map(str::to_owned).collect();
    assert!(
        spilled.len() > 10 && spilled.iter().all(|place| slots.contains(place)),
        "{spilled:?} {slots:?}"
    );
}

#[test]
#[ignore = "needs ocloc"]
fn each_of_several_kernels_has_its_dwarf_in_the_dump_folder() {
    let build = zebin(MULTI, "dg2", "-g", &[]);
    let output = gpuobj("symbolize", &binary(&build)).args(["--kernel", "clampsum", "0x10"]).run();
    let [answer, warning] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(answer.contains("clampsum") && warning.contains("no DWARF"), "{answer}{warning}");
    let message = failure(gpuobj("symbolize", &binary(&build)).arg("0x10"));
    assert!(message.contains("scale") && message.contains("clampsum"), "{message}");

    for (dump, (kernel, line)) in
        build.files("dump", "elf").iter().zip([("scale", 4), ("clampsum", 11)])
    {
        assert_eq!(json(gpuobj("kernels", dump))[0]["name"], kernel);
        let answer = json(gpuobj("symbolize", dump).args([
            "--kernel",
            kernel,
            &address_of_line(dump, line),
        ]));
        let frame = &answer[0]["frames"][0];
        assert_eq!(value!([frame["function"], frame["line"]]), value!([kernel, line]));
    }
}

#[test]
#[ignore = "needs ocloc and iga64"]
fn disasm_has_the_instructions_of_the_compilers_listing() {
    for device in ["skl", "tgllp", "dg2", "pvc"] {
        let build = zebin(MULTI, device, "-w", &[]);
        let expected = fs::read_to_string(build.files("dump", "asm").last().unwrap()).unwrap();
        // What comes before an execution size such as `(16|M0)` is a mnemonic.
        let mnemonics = |listing: &str| -> Vec<String> {
            let code = listing.lines().map(|line| line.split("//").next().unwrap());
            code.filter_map(|line| {
                let words: Vec<_> = line.split_whitespace().collect();
                let pair = words.windows(2).find(|pair| pair[1].contains("|M"))?;
                // The compiler spells some sends as the loads and stores that they are.
                let is_send = pair[0].contains(".ugm");
                Some(format!("{} {}", if is_send { "send.ugm" } else { pair[0] }, pair[1]))
            })
            .collect()
        };
        let listing = gpuobj("disasm", &binary(&build)).args(["--kernel", "clampsum"]).text();
        assert!(mnemonics(&expected).len() > 10);
        assert_eq!(mnemonics(&listing), mnemonics(&expected), "{device}");
    }
}

#[test]
#[ignore = "needs ocloc and iga64"]
fn disasm_puts_a_source_line_before_its_instructions() {
    let build = zebin(CALL, "tgllp", UNOPTIMIZED, &[]);
    let listing = gpuobj("disasm", &binary(&build)).arg("--source").text();
    let (_, after) = listing.split_once("int t = a * b;").expect(&listing);
    let (line, _) = after.split_once("return t + 3;").unwrap();
    assert!(line.contains(" mul (") && !line.contains(" call "), "{line}");
}

#[test]
#[ignore = "needs ocloc"]
fn disasm_without_iga64_names_its_package() {
    let build = zebin(MULTI, "tgllp", "-w", &[]);
    let message = failure(gpuobj("disasm", &binary(&build)).env("PATH", "/nonexistent"));
    assert!(message.contains("iga64") && message.contains("libigc-tools"), "{message}");
}

#[test]
#[ignore = "needs ocloc"]
fn oclocs_older_format_is_named_with_the_option_that_gives_a_zebin() {
    let build = Build::new(CALL, "tgllp", &[], &[]);
    assert!(failure(gpuobj("kernels", &binary(&build))).contains("--format zebin"));
    // The SPIR-V that it was compiled from is still listed.
    let listed = gpuobj("list", &binary(&build)).run();
    assert!(String::from_utf8_lossy(&listed.stdout).contains("spirv"));
    assert!(String::from_utf8_lossy(&listed.stderr).contains("--format zebin"));
}

#[test]
#[ignore = "needs ocloc"]
fn a_local_array_is_among_the_variables() {
    const SOURCE: &str = "kernel void k(global int *p, int n) {
        local int tile[64];
        tile[get_local_id(0)] = n; barrier(CLK_LOCAL_MEM_FENCE);
        p[0] = tile[n];
    }";
    let build = zebin(SOURCE, "dg2", UNOPTIMIZED, &[]);
    let address = address_of_line(&build.files("dump", "elf")[0], 4);
    let answer = json(gpuobj("symbolize", &binary(&build)).args(["--variables", &address]));
    assert_eq!(named(&answer[0]["variables"], "tile")["type"], "int[64]");
}
