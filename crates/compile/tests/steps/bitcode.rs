//! Names in bitcode, against LLVM's own reader.

use gpuobj_compile::bitcode::{name_expressions, symbol_names};
use testkit::{RunExt, llvm};

use crate::support::*;

/// What hiprtc appends to a source for two name expressions.
const NAMED: &str = r#"template <class T, unsigned N> __attribute__((global)) void k(T *) {}
    namespace n { __attribute__((device)) int v; }
    static __attribute__((device)) const void *__amdgcn_name_expr_1[] = {"k<float, 16u>", (void *)&k<float, 16u>};
    static auto __amdgcn_name_expr_stub_1 = __amdgcn_name_expr_1;
    static __attribute__((device)) const void *__amdgcn_name_expr_2[] = {"&n::v", (void *)&n::v};
    static auto __amdgcn_name_expr_stub_2 = __amdgcn_name_expr_2;"#;

fn named_bitcode(mut clang: std::process::Command) -> Vec<u8> {
    clang.args(["--cuda-device-only", "--no-gpu-bundle-output", "-nogpulib", "-nogpuinc", "-O3"]);
    clang.args(["-c", "-emit-llvm", "-x", "hip", "-", "-o", "-"]).run_with(NAMED).stdout
}

#[test]
#[ignore = "needs clang 15 and 22"]
fn name_expressions_lead_to_kernels_and_variables() {
    for clang in [llvm("clang"), std::process::Command::new("clang-15")] {
        let mut found = name_expressions(&named_bitcode(clang)).unwrap();
        found.sort();
        let expected = [("&n::v", "_ZN1n1vE"), ("k<float, 16u>", "_Z1kIfLj16EEvPT_")];
        assert_eq!(found, expected.map(|(text, symbol)| (text.into(), symbol.into())));
    }
}

#[test]
#[ignore = "needs LLVM and device libraries"]
fn symbol_names_are_in_llvms_order() {
    let library = testkit::inputs::path("device-libs-6.4.3/lib/amdgcn/bitcode/ocml.bc");
    let library = std::fs::read(library).unwrap();
    let text = show("llvm-dis", &[], &library);
    let globals =
        text.lines().filter(|line| ["@", "define", "declare"].iter().any(|s| line.starts_with(s)));
    let globals = globals.filter(|line| !line.contains(" alias "));
    let names =
        globals.map(|line| line.split_once('@').unwrap().1.split([' ', '(']).next().unwrap());
    // LLVM renames old intrinsics as it reads, and numbers what has no name.
    let is_plain = |name: &&str| name.starts_with("__");
    let expected: Vec<&str> = names.filter(is_plain).collect();
    let found = symbol_names(&library).unwrap();
    assert!(expected.len() > 500);
    assert_eq!(found.iter().map(String::as_str).filter(is_plain).collect::<Vec<_>>(), expected);
}

#[test]
#[ignore = "needs clang"]
fn damaged_bitcode_never_panics() {
    let good = named_bitcode(llvm("clang"));
    for end in 0..good.len() - 8 {
        assert!(symbol_names(&good[..end]).is_err(), "cut at {end}");
    }
    let mut random = fastrand::Rng::with_seed(1);
    let refused = (0..20_000).filter(|_| {
        let mut damaged = good.clone();
        (0..4).for_each(|_| damaged[random.usize(..good.len())] = random.u8(..));
        symbol_names(&damaged).is_err() | name_expressions(&damaged).is_err()
    });
    assert!(refused.count() > 1000);
}
