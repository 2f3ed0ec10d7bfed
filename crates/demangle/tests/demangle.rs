//! Spelling and limits. The command's tests compare the kernel names of real libraries.

use gpuobj_demangle::{MAX_NAME_BYTES, base_name, demangle};
use testkit::{RunExt, llvm};

/// Mangled names, each with what `llvm-cxxfilt` 22 prints.
fn known_names() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("names.txt").lines().map(|line| line.split_once(' ').unwrap())
}

#[test]
fn names_are_spelled_as_llvm_does() {
    for (mangled, text) in known_names() {
        assert_eq!(demangle(mangled), text);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_known_names_are_llvms() {
    let (mangled, texts): (Vec<_>, Vec<_>) = known_names().unzip();
    assert_eq!(llvm("llvm-cxxfilt").args(mangled).text().lines().collect::<Vec<_>>(), texts);
}

#[test]
fn base_names_have_no_template_arguments_at_any_level() {
    for (mangled, base) in [
        ("_ZN2ns3BoxIJifEE4fillILi3EEEvPf", "ns::Box::fill"),
        ("_ZN12_GLOBAL__N_11lEv.kd", "(anonymous namespace)::l"),
        ("_ZNK1SlsIiEEbT_", "S::operator<<"),
        ("_ZNK1SltES_", "S::operator<"),
        ("saxpy", "saxpy"),
    ] {
        assert_eq!(base_name(mangled), base);
    }
}

fn assert_unchanged(name: &str) {
    assert!(demangle(name) == name && base_name(name) == name, "{name:.100}");
}

#[test]
fn what_is_not_a_mangled_name_comes_back_unchanged() {
    // `f` and `i` alone are the manglings of types, which a kernel's name is not.
    for name in
        ["", "f", "i", "_Z", "_Z9short", "_Z1fv!", "saxpy.kd", "_Z1é", "_Z99999999999999999999x"]
    {
        assert_unchanged(name);
    }
}

#[test]
fn the_length_limit_is_exact() {
    let name = |length: usize| format!("_Z1f{}", "i".repeat(length - 4));
    assert!(demangle(&name(MAX_NAME_BYTES)).starts_with("f(int, int"));
    assert_unchanged(&name(MAX_NAME_BYTES + 1));
}

#[test]
fn a_name_that_doubles_with_each_substitution_comes_back_unchanged() {
    let level =
        |n| format!("S_IS{0}_S{0}_E", char::from_digit(n, 36).unwrap().to_ascii_uppercase());
    let name = |levels| format!("_Z1f1aIiiE{}", (0..levels).map(level).collect::<String>());
    assert_eq!(demangle(&name(1)), "f(a<int, int>, a<a<int, int>, a<int, int>>)");
    assert_eq!(demangle(&name(36)), name(36));
}

#[test]
fn endless_nesting_fits_a_small_stack() {
    let nest = || {
        for unit in ["P", "1aI", "N1aI", "J", "Z1a", "PF", "IXng", "A1_"] {
            assert_unchanged(&format!("_Z1fI{}i", unit.repeat(10_000)));
        }
        assert_unchanged("_Z1fIT_EvT_");
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(nest).unwrap().join().unwrap();
}

/// Unscreened, each of these takes `cpp_demangle` minutes or more.
#[test]
fn names_that_make_the_parser_backtrack_come_back_unchanged() {
    for (unit, levels) in [
        ("1aIL", 16),
        ("S_I", 24),
        ("St1aI", 24),
        ("CI1", 24),
        ("IGVStpl", 22),
        ("nwnwstA", 14),
        ("ZcvS_IvE", 24),
        ("ZcvSbIL", 12),
    ] {
        assert_unchanged(&format!("_Z1fI1aE1b{}1aI{}", unit.repeat(levels), "i".repeat(5000)));
    }
}

#[test]
fn deep_and_wide_valid_names_pass_the_screen() {
    let deep = format!("_Z1fIN2ck1aI{}i{}Evv", "NS0_1bI".repeat(14), "EE".repeat(15));
    assert_eq!(demangle(&deep).matches("ck::b<").count(), 14);
    let wide =
        format!("_Z1fIN2ck1aIiEE{}Evv", "NS1_ILNS0_4KindE2EL4Mode1ESt4pairIiiEEE".repeat(300));
    assert_eq!(
        demangle(&wide).matches("ck::a<(ck::Kind)2, (Mode)1, std::pair<int, int>>").count(),
        300
    );
}

#[test]
fn damaged_names_never_panic() {
    let names: Vec<&str> = known_names().map(|(mangled, _)| mangled).collect();
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..20_000 {
        let [a, b] = [(); 2].map(|()| names[rng.usize(..names.len())]);
        let name = format!("{}{}", &a[..rng.usize(2..a.len())], &b[rng.usize(2..b.len())..]);
        assert_eq!(demangle(&name) == name, demangle(&name).starts_with("_Z"), "{name}");
        base_name(&name);
    }
}
