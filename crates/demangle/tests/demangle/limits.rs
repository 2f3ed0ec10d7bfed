//! Names that are invalid, damaged or made to do harm.

use gpuobj_demangle::{MAX_NAME_BYTES, base_name, demangle, kernel_name, parts};

use crate::known_names;

fn base_36(digit: u32) -> char {
    char::from_digit(digit, 36).unwrap().to_ascii_uppercase()
}

fn assert_unchanged(name: &str) {
    assert!(demangle(name) == name && base_name(name) == name, "{name:.100}");
    assert!(kernel_name(name) == name && parts(name).is_none(), "{name:.100}");
}

#[test]
fn what_is_not_a_mangled_name_comes_back_unchanged() {
    // `f` and `i` alone are the manglings of types, which a kernel's name is not.
    for name in [
        "",
        "f",
        "i",
        "_Z",
        "_Z9short",
        "_Z1fv!",
        "_Z1fDB_",
        "saxpy.kd",
        "_Z1é",
        "_Z99999999999999999999x",
    ] {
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
    let level = |n| format!("S_IS{0}_S{0}_E", base_36(n));
    let name = |levels| format!("_Z1f1aIiiE{}", (0..levels).map(level).collect::<String>());
    assert_eq!(demangle(&name(1)), "f(a<int, int>, a<a<int, int>, a<int, int>>)");
    assert_eq!(demangle(&name(36)), name(36));
}

/// The stack that musl gives a thread, which is the smallest in common use.
fn on_a_small_stack(test: fn()) {
    std::thread::Builder::new().stack_size(128 << 10).spawn(test).unwrap().join().unwrap();
}

#[test]
fn nesting_of_any_depth_fits_a_small_stack() {
    on_a_small_stack(|| {
        for (open, innermost, close) in [
            ("P", "i", ""),
            ("K", "i", ""),
            ("U1q", "i", ""),
            ("A1_", "i", ""),
            ("Dp", "i", ""),
            ("1aI", "i", "E"),
            ("N1aI", "i", "EE"),
            ("J", "i", "E"),
            ("PFv", "i", "E"),
            ("Z1fI", "i", "EvvE1a"),
            ("N1aUl", "i", "E_E"),
            ("N1aUlTn", "i", "vE_E"),
            ("N1acv", "i", "E"),
            ("L1aI", "i", "E1E"),
            ("LZ1fI", "i", "EE"),
            ("DTst", "i", "E"),
            ("DTngtl", "i", "EE"),
            ("DTflplst", "i", "E"),
            ("DTsr1aI", "i", "EE1bE"),
            ("DTrqT", "i", "EE"),
        ] {
            let name = |n| format!("_Z1fI{}{innermost}{}Evv", open.repeat(n), close.repeat(n));
            let deepest = (1..300).filter(|&n| parts(&name(n)).is_some()).max();
            assert!(deepest >= Some(30), "{open} nests to {deepest:?}");
            assert_unchanged(&name(4000));
        }
    });
}

#[test]
fn depth_that_comes_from_back_references_fits_a_small_stack() {
    on_a_small_stack(|| {
        assert_unchanged(&format!("_ZN{}E", "1a".repeat(30_000)));
        // The conversion's type is its own template argument.
        for cycle in ["T_", "PT_", "RT_", "KT_", "A1_T_", "FvT_E", "DpT_", "NT_C1E"] {
            let name = format!("_ZN1acv{cycle}I{}EEv", if cycle == "T_" { "S0_" } else { "S1_" });
            assert!(demangle(&name) == name && parts(&name).is_none(), "{name}");
        }
    });
}

#[test]
fn a_name_that_takes_long_to_print_nothing_comes_back_unchanged() {
    let thrice_the_last = |n: u32| format!("DpFvS{0}_S{0}_S{0}_T_E", base_36(3 * n));
    let name =
        |levels| format!("_Z1fIJEEvT_{}", (0..levels).map(thrice_the_last).collect::<String>());
    assert_eq!(demangle(&name(1)), "void f<>()");
    assert_eq!(demangle(&name(3)), "void f<>()");
    assert_eq!(demangle(&name(12)), name(12));
}

#[test]
fn names_that_would_make_a_parser_backtrack_come_back_unchanged() {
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
fn deep_and_wide_valid_names_are_demangled() {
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
fn damaged_names_never_panic_and_have_parts_if_they_have_a_text() {
    let names = known_names().map(|(mangled, _)| mangled);
    let names: Vec<&str> = names.filter(|name| name.is_ascii()).collect();
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..50_000 {
        let [a, b] = [(); 2].map(|()| names[rng.usize(..names.len())]);
        let name = format!("{}{}", &a[..rng.usize(2..a.len())], &b[rng.usize(2..b.len())..]);
        match parts(&name) {
            Some(parts) => assert_eq!(parts.text, demangle(&name)),
            None => assert_eq!(demangle(&name), name),
        }
    }
}
