//! `size`

use gpuobj_object::write_bundle;
use testkit::tempdir;

use super::*;

fn sum(rows: &[Value], by: &str, name: Option<&str>, field: &str) -> u64 {
    let chosen =
        rows.iter().filter(|row| row["by"] == by && name.is_none_or(|name| row["name"] == name));
    chosen.map(|row| row[field].as_u64().unwrap()).sum()
}

#[track_caller]
fn assert_adds_up(file: &Path) -> Vec<Value> {
    let rows = rows(&mut gpuobj("size", file));
    let bytes = |by, name| sum(&rows, by, name, "bytes");
    assert_eq!(bytes("file", None), file.metadata().unwrap().len());
    assert_eq!(bytes("target", None), entries(file).map(|entry| entry.size()).sum::<u64>());
    assert_eq!(bytes("section", None), bytes("target", None));
    assert_eq!(bytes("kernel", None), bytes("section", Some("code")));
    rows
}

#[test]
fn instances_are_grouped_and_the_parts_add_up() {
    let rows = assert_adds_up(&sample());
    assert_eq!(sum(&rows, "kernel", Some("reduce"), "count"), 2);
    assert_eq!(sum(&rows, "kernel", None, "duplicates"), 0);
    let text = gpuobj("size", &sample()).args(["--top", "1"]).text();
    ["█", "gfx1100", "debug_info", "reduce", "2 more", "100.0%"]
        .iter()
        .for_each(|part| assert_has(&text, part));
}

#[test]
fn a_function_that_two_bundles_have_is_a_duplicate() {
    let bundle =
        write_bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx90a", &sample_object("gfx90a"))], 4096);
    let dir = tempdir().unwrap();
    let rows =
        assert_adds_up(&write(dir.path(), "two", [fs::read(sample()).unwrap(), bundle].concat()));
    let alone = super::rows(gpuobj("size", &sample()).args(["-t", "gfx90a"]));
    for by in ["target", "section", "kernel"] {
        assert_eq!(sum(&rows, by, None, "duplicates"), 4);
        assert_eq!(sum(&rows, by, None, "duplicate_bytes"), sum(&alone, "kernel", None, "bytes"));
    }
}

#[test]
fn a_damaged_object_is_reported_and_still_counted() {
    let object = sample_object("gfx90a");
    let ids = ["hipv4-amdgcn-amd-amdhsa--gfx90a", "hipv4-amdgcn-amd-amdhsa--gfx942"];
    let bundle = write_bundle(&[(ids[0], &object[..1000]), (ids[1], b"BC\xc0\xde")], 4096);
    let dir = tempdir().unwrap();
    let (status, json, error) =
        outcome(gpuobj("size", &write(dir.path(), "cut", bundle)).arg("--json"));
    let rows: Vec<Value> = serde_json::from_str(&json).unwrap();
    let bytes = ["other", "bitcode"].map(|name| sum(&rows, "section", Some(name), "bytes"));
    assert_eq!((status, bytes), (2, [1000, 4]));
    assert_has(&error, "gfx90a: offset ");
}

#[test]
#[ignore = "needs llvm-readelf-22 and the real libraries"]
fn sections_and_kernels_equal_llvm_readelf() {
    let library = testkit::inputs::rocrand();
    let rows = assert_adds_up(&library);
    let dir = tempdir().unwrap();
    let (mut debug_info, mut code) = (0, 0);
    for entry in entries(&library) {
        let file = write(dir.path(), "object", entry.data());
        let sections = llvm("llvm-size").arg("-A").arg(&file).text();
        let sizes = sections.lines().filter(|line| line.starts_with(".debug"));
        debug_info += sizes
            .map(|line| line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap())
            .sum::<u64>();
        let symbols = llvm("llvm-readelf").arg("--dyn-syms").arg(&file).text();
        let sizes = symbols.lines().filter(|line| line.contains(" FUNC "));
        code += sizes
            .map(|line| line.split_whitespace().nth(2).unwrap().parse::<u64>().unwrap())
            .sum::<u64>();
    }
    assert_eq!(
        ["debug_info", "code"].map(|name| sum(&rows, "section", Some(name), "bytes")),
        [debug_info, code]
    );

    let compressed = assert_adds_up(
        &testkit::inputs::bitsandbytes().join("bitsandbytes/libbitsandbytes_rocm64.so"),
    );
    assert!(
        sum(&compressed, "file", Some("compressed_gpu_code"), "bytes")
            < sum(&compressed, "target", None, "bytes") / 5
    );
}

#[test]
fn a_treemap_gives_each_target_its_share_of_the_area() {
    let svg = gpuobj("size", &sample()).arg("--svg").text();
    let number = |line: &str, name: &str| -> f64 {
        line.split_once(&format!(" {name}='"))
            .unwrap()
            .1
            .split('\'')
            .next()
            .unwrap()
            .parse()
            .unwrap()
    };
    let frames = svg.lines().filter(|line| line.contains("stroke-width='2'"));
    let areas = frames.map(|line| number(line, "width") * number(line, "height"));
    let targets =
        rows(&mut gpuobj("size", &sample())).into_iter().filter(|row| row["by"] == "target");
    let densities: Vec<_> =
        areas.zip(targets).map(|(area, row)| area / row["bytes"].as_f64().unwrap()).collect();
    assert_eq!(densities.len(), 3);
    assert!(
        densities.iter().all(|density| (density / densities[0] - 1.0).abs() < 0.001),
        "{densities:?}"
    );
    assert_has(&refusal(gpuobj("size", &sample()).args(["--svg", "/dev/full"])), "No space left");
}
