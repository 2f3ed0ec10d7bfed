//! Occupancy, from the binary to what `kernels` shows.

use std::fmt::Write;
use std::fs;

use testkit::{RunExt, tempdir};

use crate::{gpuobj, rows};

#[test]
#[ignore = "needs clang 23"]
fn occupancy_from_the_binary_is_clangs_figure_in_whole_workgroups() {
    let fixed = |size| format!("reqd_work_group_size({size}, 1, 1)");
    let mut source = String::new();
    for (index, (attribute, register, lds_bytes)) in [
        (fixed(256), "v0", 4),
        (fixed(256), "v40", 4),
        (fixed(64), "v128", 4),
        (fixed(64), "s90", 4),
        (fixed(128), "v0", 9000),
        (fixed(896), "v0", 4),
        ("amdgpu_flat_work_group_size(1, 512)".into(), "v0", 30_000),
        ("amdgpu_waves_per_eu(1, 3)".into(), "v0", 4),
    ]
    .into_iter()
    .enumerate()
    {
        let body = format!(
            r#"local volatile char lds[{lds_bytes}]; lds[i] = 1; __asm volatile("" ::: "{register}");"#
        );
        writeln!(source, "kernel __attribute__(({attribute})) void k{index}(int i) {{ {body} }}")
            .unwrap();
    }
    let dir = tempdir().unwrap();
    for flags in [
        &["-mcpu=gfx803"][..],
        &["-mcpu=gfx906"],
        &["-mcpu=gfx950"],
        &["-mcpu=gfx1010"],
        &["-mcpu=gfx1030", "-mcumode"],
        &["-mcpu=gfx1100", "-mwavefrontsize64"],
        &["-mcpu=gfx1201"],
        &["-mcpu=gfx1250"],
        &["-mcpu=gfx1170"],
        &["-mcpu=gfx1310"],
    ] {
        let compile = |stage| {
            let clang = testkit::Release::Llvm23.clang();
            testkit::compile_with(clang, dir.path(), "k", &source, &[flags, &[stage]].concat())
        };
        let assembly = fs::read_to_string(compile("-S")).unwrap();
        let figures = assembly.lines().filter_map(|line| line.strip_prefix("; Occupancy: "));
        let binary = compile("-c");
        let kernels = rows(&gpuobj("kernels").arg(binary).arg("--json").text());
        assert_eq!((kernels.len(), figures.clone().count()), (8, 8));
        let simds: u64 = if flags.contains(&"-mcumode") { 2 } else { 4 };
        for (kernel, figure) in kernels.iter().zip(figures) {
            let figure: u64 = figure.parse().unwrap();
            let lanes = kernel["wavefront_size"].as_u64().unwrap();
            let waves = kernel["workgroup_size"].as_u64().map(|size| size.div_ceil(lanes));
            let expected = waves.map_or(figure, |w| (figure * simds / w * w).div_ceil(simds));
            assert_eq!(kernel["occupancy"], expected, "{flags:?} {}", kernel["name"]);
        }
    }
}
