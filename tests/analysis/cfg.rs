//! `cfg`

use gpuobj_analysis::cfg::Graph;
use gpuobj_object::{AmdObject, CodeObject};
use serde_json::json;
use testkit::tempdir;

use super::*;

#[test]
#[ignore = "needs llvm-objdump-22 and librocrand"]
fn blocks_partition_librocrand_and_branches_land_on_their_starts() {
    let dir = tempdir().unwrap();
    let mut kernels = 0;
    for entry in entries(&testkit::inputs::rocrand()) {
        let listing =
            llvm("llvm-objdump").arg("-d").arg(write(dir.path(), "object", entry.data())).text();
        let listed = objdump_instructions(&listing);
        let position = |address| listed.partition_point(|&(start, _)| start < address);
        let object = AmdObject::parse(entry.data().clone()).unwrap();
        for kernel in object.kernels().unwrap() {
            let graph = Graph::new(&object, kernel.code.start).unwrap();
            let mut next = kernel.code.start;
            for block in graph.blocks() {
                assert_eq!((block.addresses.start, listed[position(next)].0), (next, next));
                let instructions = &listed[position(next)..position(block.addresses.end)];
                next = block.addresses.end;
                assert_eq!(block.instructions, instructions.len());
                assert_eq!(
                    block.mix.iter().map(|(_, count)| count).sum::<usize>(),
                    instructions.len()
                );

                let ((_, last), others) = instructions.split_last().unwrap();
                assert!(
                    !others.iter().any(|(_, text)| text.contains("branch") || *text == "s_endpgm")
                );
                let target = |words: &str| {
                    next.wrapping_add_signed(4 * i64::from(words.parse::<u16>().unwrap() as i16))
                };
                let expected = match last.split_once(' ').unwrap_or((last, "")) {
                    ("s_endpgm", _) => vec![],
                    ("s_branch", words) => vec![target(words)],
                    (name, words) if name.starts_with("s_cbranch") => vec![next, target(words)],
                    _ => vec![next],
                };
                let successors =
                    block.edges.iter().map(|edge| graph.blocks()[edge.to].addresses.start);
                assert_eq!(Vec::from_iter(successors), expected, "{last} before {next:#x}");
            }
            assert_eq!(next, kernel.code.end);
            kernels += 1;
        }
    }
    assert_eq!(kernels, 560);
}

#[test]
#[ignore = "needs clang-22"]
fn loops_are_those_that_clang_reports() {
    let dir = tempdir().unwrap();
    for processor in ["gfx803", "gfx1100", "gfx1250"] {
        let assembly =
            fs::read_to_string(compile(dir.path(), "k", LOOPS, processor, &["-S"])).unwrap();
        let assembly =
            assembly.split_once("\nnest:").unwrap().1.split_once(".Lfunc_end").unwrap().0;
        let depths = assembly.lines().filter_map(|line| line.split_once("Loop Header: Depth="));
        let depths: Vec<u64> = depths.map(|(_, depth)| depth.parse().unwrap()).collect();
        assert_eq!(depths.iter().max(), Some(&2));

        let file = compile(dir.path(), "k", LOOPS, processor, &[]);
        let blocks = rows(gpuobj("cfg", &file).args(["-k", "nest"]));
        let heads = blocks.iter().filter(|block| block["loop_head"] == block["label"]);
        assert_eq!(Vec::from_iter(heads.map(|head| head["loop_depth"].as_u64().unwrap())), depths);
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn long_branches_have_edges_and_indirect_ones_a_warning() {
    let dir = tempdir().unwrap();
    let body = "
        s_getpc_b64 s[0:1]
        s_add_u32 s0, s0, 16
        s_addc_u32 s1, s1, 0
        s_setpc_b64 s[0:1]
        s_endpgm
        v_mov_b32 v0, 0
        ds_read_b32 v0, v0
        global_load_dword v0, v[0:1], off
        s_load_dwordx2 s[0:1], s[0:1], 0
        s_waitcnt 0
        s_setpc_b64 s[0:1]
        s_branch 100";
    let file = assemble(dir.path(), "k.o", "gfx900", &assembly_kernel(body));
    let blocks = rows(&mut gpuobj("cfg", &file));
    assert_eq!(
        blocks[0]["successors"],
        json!([{"label": ".LBB2", "kind": "always", "closes_loop": false}])
    );
    assert_eq!(blocks[2]["successors"], json!([]));
    assert_eq!(
        blocks[2]["mix"],
        json!({"valu": 1, "vmem": 1, "smem": 1, "lds": 1, "branch": 1, "control": 1})
    );
    let (status, _, warnings) = outcome(gpuobj("cfg", &file).arg("--svg"));
    assert_eq!(status, 0);
    assert_has(&warnings, "the indirect branch at 0x34 has no known target");
    assert_has(&warnings, "the branch at 0x38 goes to 0x1cc");
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn a_kernel_too_large_to_draw_leaves_no_file_and_still_has_dot() {
    let dir = tempdir().unwrap();
    let source = assembly_kernel(".rept 5000\ns_cbranch_scc0 1\n.endr\ns_nop 0\ns_endpgm");
    let (file, picture) =
        (assemble(dir.path(), "k.o", "gfx900", &source), dir.path().join("k.svg"));
    assert_has(
        &refusal(gpuobj("cfg", &file).arg("--svg").arg(&picture)),
        "too large to draw: it has 5002 blocks",
    );
    assert!(!picture.exists());
    assert_eq!(gpuobj("cfg", &file).text().matches(" -> ").count(), 10_001);
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn a_kernel_of_thousands_of_blocks_is_drawn_in_a_column() {
    let dir = tempdir().unwrap();
    let body = "top:\n.rept 2000\ns_cbranch_scc0 2\n.endr\ns_nop 0\ns_cbranch_vccz top\ns_endpgm";
    let file = assemble(dir.path(), "k.o", "gfx900", &assembly_kernel(body));
    let blocks = rows(&mut gpuobj("cfg", &file));
    let edges: usize =
        blocks.iter().map(|block| block["successors"].as_array().unwrap().len()).sum();
    let picture = gpuobj("cfg", &file).arg("--svg").text();
    assert_eq!(picture.matches("rx='4'").count(), blocks.len());
    assert_eq!(picture.matches("rotate(").count(), edges + 4, "the legend has four arrows");
}

fn reduce() -> Command {
    let mut command = gpuobj("cfg", &sample());
    command.args(["-t", "gfx90a", "-k", "reduce<float>"]);
    command
}

#[test]
fn dot_and_svg_show_every_block_and_edge() {
    let blocks = rows(&mut reduce());
    let (dot, svg) = (reduce().text(), reduce().arg("--svg").text());
    let mut edges = 0;
    for block in &blocks {
        let caption = format!(
            "{} at {}",
            block["label"].as_str().unwrap(),
            block["address"].as_str().unwrap()
        );
        assert_has(&dot, &caption);
        assert_has(&svg, &caption);
        for successor in block["successors"].as_array().unwrap() {
            assert_has(&dot, &format!("{} -> {}", block["label"], successor["label"]));
            edges += 1;
        }
    }
    // The legend has four arrows.
    assert_eq!((dot.matches(" -> ").count(), svg.matches("rotate(").count()), (edges, edges + 4));
    assert_has(&reduce().arg("--instructions").text(), "s_barrier");
}

#[test]
fn the_picture_in_the_docs_is_current() {
    let committed = fs::read_to_string(testkit::inputs::workspace().join("docs/cfg.svg")).unwrap();
    let drawn =
        gpuobj("cfg", &sample()).args(["-t", "gfx90a", "-k", "reduce<float>", "--svg"]).text();
    assert!(drawn == committed, "draw it again with the command in docs/analysing.md");
}

#[test]
fn a_name_stays_text_in_a_picture() {
    let dir = tempdir().unwrap();
    let file =
        write(dir.path(), "object", replaced(sample_object("gfx90a"), b"saxpy", b"<\"&\\\x07"));
    let draw = |flags: &[&str]| gpuobj("cfg", &file).args(["-k", "<\"&"]).args(flags).text();
    assert_has(&draw(&[]), r#"label="<\"&amp;\\\\u{7} (gfx90a)""#);
    assert_has(&draw(&["--svg"]), r#">&lt;"&amp;\\u{7} (gfx90a)<"#);
    assert_has(&gpuobj("size", &file).arg("--svg").text(), r#"&lt;"&amp;\\u{7}"#);
}

#[test]
fn several_matches_are_listed_and_the_input_is_never_overwritten() {
    assert_has(&refusal(gpuobj("cfg", &sample()).args(["-k", "reduce"])), "reduce<double>");
    assert_has(&refusal(gpuobj("cfg", &sample()).args(["-k", "saxpy"])), "--target");
    let dir = tempdir().unwrap();
    let file = write(dir.path(), "object", sample_object("gfx90a"));
    let same = dir.path().join("./object");
    assert_has(
        &refusal(gpuobj("cfg", &file).args(["-k", "saxpy", "--svg"]).arg(&same)),
        "is the input",
    );
    assert_has(&refusal(gpuobj("size", &file).arg("--svg").arg(&same)), "is the input");
    assert_eq!(fs::read(file).unwrap(), sample_object("gfx90a"));
}
