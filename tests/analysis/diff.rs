//! `diff`

use gpuobj_object::write_bundle;
use testkit::tempdir;

use super::*;

/// `first` comes before the others, so that they and their tables move when it grows.
const BUILD: &str = "
constant int own[OWN] = {1, 2};
kernel void first(global int *p) { p[0] = own[p[1]]; FIRST }
constant int table[8] = {3, 1, 4, 1, 5, 9, 2, TABLE};
global int counter;
__attribute__((noinline)) static int callee(int x) { return x * x + CALLEE; }
kernel void named(global int *p, global long *q) { p[0] = table[p[1]] + counter + own[1]; }
kernel void unnamed(global int *p) { const int t[] = {2, 7, 1, 8, 2, 8, 1, UNNAMED, 9, 9, 7, 4, 5, 6, 1, 3, 1}; p[0] = t[p[1]]; }
kernel void caller(global int *p) { p[0] = callee(p[1]); }
kernel void looping(global int *p, int n) {
  LOOPING
  _Pragma(\"nounroll\") for (int i = 0; i < n; i++) if (p[i] > 4) p[2 * i] += n;
}
EXTRA";

fn build(
    dir: &Path,
    name: &str,
    processor: &str,
    flags: &[&str],
    edits: &[(&str, &str)],
) -> PathBuf {
    let defaults = [
        ("OWN", "4"),
        ("FIRST", ""),
        ("TABLE", "6"),
        ("CALLEE", "3"),
        ("UNNAMED", "8"),
        ("LOOPING", ""),
        ("EXTRA", ""),
    ];
    let source =
        edits.iter().chain(&defaults).fold(BUILD.to_owned(), |source, (a, b)| source.replace(a, b));
    compile(dir, name, &source, processor, flags)
}

pub fn diff(old: &Path, new: &Path) -> Command {
    let mut command = gpuobj("diff", old);
    command.arg(new);
    command
}

/// `name status cause` of each kernel that is not the same.
fn differences(old: &Path, new: &Path) -> Vec<String> {
    let rows = rows(&mut diff(old, new)).into_iter().filter(|row| row["status"] != "same");
    let words = |row: Value| {
        Vec::from_iter(["name", "status", "cause"].iter().filter_map(|key| row[key].as_str()))
            .join(" ")
    };
    rows.map(words).collect()
}

const GROWTH: &str = "_Pragma(\"unroll\") for (int i = 2; i < 40; i++) p[p[i]] += i;";

#[test]
#[ignore = "needs clang-22"]
fn editing_one_kernel_reports_only_it_though_the_others_and_their_tables_move() {
    let dir = tempdir().unwrap();
    for (processor, flags) in [
        ("gfx803", &[][..]),
        ("gfx90a", &["-c"]),
        ("gfx1030", &["-fvisibility=default"]),
        ("gfx1100", &["-Wl,--strip-all"]),
        ("gfx1201", &["-g"]),
        ("gfx1250", &[]),
    ] {
        let old = build(dir.path(), "old", processor, flags, &[]);
        let new = build(dir.path(), "new", processor, flags, &[("FIRST", GROWTH), ("OWN", "300")]);
        assert_eq!(differences(&old, &new), ["first changed instructions"], "{processor}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_changed_table_or_callee_changes_the_kernels_that_use_it() {
    let dir = tempdir().unwrap();
    for flags in [&[][..], &["-c"], &["-Wl,--strip-all"]] {
        let old = build(dir.path(), "old", "gfx942", flags, &[]);
        for (part, kernel) in [("TABLE", "named"), ("UNNAMED", "unnamed"), ("CALLEE", "caller")] {
            let new = build(dir.path(), "new", "gfx942", flags, &[(part, "5")]);
            assert_eq!(differences(&old, &new), [format!("{kernel} changed references")]);
            assert_eq!(
                diff(&old, &new).args(["-k", kernel]).text().matches("; contents").count(),
                2
            );
        }
    }
}

#[test]
#[ignore = "needs clang-22"]
fn linking_changes_no_kernel() {
    let dir = tempdir().unwrap();
    let [object, linked] = [("object", &["-c"][..]), ("linked", &[])]
        .map(|(name, flags)| build(dir.path(), name, "gfx900", flags, &[]));
    assert_eq!(differences(&object, &linked), [""; 0]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_pointer_to_just_before_a_table_follows_the_table() {
    let dir = tempdir().unwrap();
    let link = |name: &str, before: &str, last: u32| {
        let body = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, t@rel32@lo-4\ns_addc_u32 s1, s1, t@rel32@hi+4\ns_endpgm";
        let source = format!(
            "{}{before}\nt: .long 1, 2, {last}\n.size t, 12\n.protected k",
            assembly_kernel(body)
        );
        let (object, linked) =
            (assemble(dir.path(), "k.o", "gfx900", &source), dir.path().join(name));
        llvm("ld.lld").arg("-shared").arg(object).arg("-o").arg(&linked).text();
        linked
    };
    let old = link("old", "", 3);
    assert_eq!(differences(&old, &link("moved", ".zero 32", 3)), [""; 0]);
    assert_eq!(differences(&old, &link("edited", "", 4)), ["k changed references"]);
}

#[test]
#[ignore = "needs clang-22"]
fn a_new_branch_does_not_renumber_the_labels_after_it() {
    let dir = tempdir().unwrap();
    let old = build(dir.path(), "old", "gfx900", &[], &[]);
    let early_exit = "__asm volatile(\"s_cbranch_execnz 1\\ns_sleep 1\\ns_sleep 2\");";
    let new = build(dir.path(), "new", "gfx900", &[], &[("LOOPING", early_exit)]);
    let text = diff(&old, &new).args(["-k", "looping"]).text();
    assert_has(&text, "\n+  s_sleep 1\n+.LBB");
    assert!(!text.lines().any(|line| line.starts_with('-') && line.contains(".LBB")), "{text}");
}

#[test]
#[ignore = "needs clang-22"]
fn the_worst_comes_first_and_the_gate_closes_only_on_regressions() {
    let dir = tempdir().unwrap();
    let build = |name, small: u32, values: u32, lds: u32, other: &str| {
        let source = format!(
            "kernel void small(global int *p) {{ *p = {small}; }}
             kernel void hungry(global int *p) {{ local int l[{lds}]; l[p[0]] = p[1]; p[2] = l[p[3]]; }}
             __attribute__((amdgpu_num_vgpr(16))) kernel void spilling(volatile global int *p) {{
               int v[{values}];
               p += __builtin_amdgcn_workitem_id_x();
               _Pragma(\"unroll\") for (int i = 0; i < {values}; i++) v[i] = p[i];
               _Pragma(\"unroll\") for (int i = 0; i < {values}; i++) p[i] = v[i];
             }}
             kernel void {other}() {{}}"
        );
        compile(dir.path(), name, &source, "gfx900", &[])
    };
    let (old, new) = (build("old", 1, 2, 16, "gone"), build("new", 1000, 40, 12_000, "fresh"));
    let expected = [
        "spilling changed instructions",
        "hungry changed descriptor",
        "small changed instructions",
        "fresh added",
        "gone removed",
    ];
    assert_eq!(differences(&old, &new), expected);
    assert_has(&diff(&old, &new).text(), "64→48000");

    assert_eq!(outcome(&mut diff(&old, &new)).0, 0);
    for condition in
        ["spills", "occupancy", "Spills,OCCUPANCY", "lds", "registers", "scratch", "size"]
    {
        assert_eq!(outcome(diff(&old, &new).args(["--fail-on", condition])).0, 1, "{condition}");
        assert_eq!(outcome(diff(&new, &old).args(["--fail-on", condition])).0, 0, "{condition}");
    }
}

#[test]
#[ignore = "needs librocsparse"]
fn librocsparse_against_itself_has_no_change() {
    let library = testkit::inputs::rocsparse();
    assert_eq!(
        diff(&library, &library).args(["--fail-on", "any"]).text(),
        "no change in 88137 kernels\n"
    );
}

#[test]
fn any_two_containers_are_matched_by_target() {
    let dir = tempdir().unwrap();
    let [one, other] =
        ["gfx90a", "gfx1100"].map(|target| write(dir.path(), target, sample_object(target)));
    assert_eq!(diff(&sample(), &one).args(["-t", "gfx90a"]).text(), "no change in 4 kernels\n");
    let (status, text, warning) = outcome(diff(&sample(), &one).args(["--fail-on", "removed"]));
    assert_eq!(status, 1);
    assert_has(&text, "0 changed, 0 added, 8 removed, 4 same");
    assert_has(&warning, "has kernels for gfx942");
    assert_has(
        &refusal(&mut diff(&one, &other)),
        "no target in common: the old build has gfx90a, and the new one gfx1100",
    );
    assert_has(&refusal(&mut diff(&one, &write(dir.path(), "notes", "text"))), "notes: ");
}

#[test]
fn kernels_of_one_name_are_paired_with_their_equals_first() {
    const S_ENDPGM: [u8; 4] = 0xbf81_0000_u32.to_le_bytes();
    const S_TRAP: [u8; 4] = 0xbf92_0002_u32.to_le_bytes();
    let bundle =
        |object: Vec<u8>| write_bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx90a", &object)], 4096);
    let (a, b) = (
        bundle(sample_object("gfx90a")),
        bundle(replaced(sample_object("gfx90a"), &S_ENDPGM, &S_TRAP)),
    );
    let dir = tempdir().unwrap();
    let [ab, ba, aa] = [("ab", [&a, &b]), ("ba", [&b, &a]), ("aa", [&a, &a])]
        .map(|(name, [first, second])| write(dir.path(), name, [&first[..], second].concat()));
    assert_eq!(differences(&ab, &ba), [""; 0]);
    assert_eq!(differences(&ba, &aa).len(), 4);
    assert_has(&diff(&aa, &ab).args(["-k", "saxpy"]).text(), "\n-  s_endpgm\n+  s_trap 2\n");
}

#[test]
#[ignore = "needs clang-22"]
fn a_table_that_is_read_from_before_its_start_still_counts() {
    const SOURCE: &str = "
        constant int a[8] = {1, 2, 3, 4, 5, 6, 7, 8}, b[8] = {9, 8, 7, EDITED, 5, 4, 3, 2};
        kernel void ka(global int *p, long i) { p[0] = a[i + 1]; }
        kernel void kb(global int *p, long i) { p[0] = b[i - 1]; }";
    let dir = tempdir().unwrap();
    let [old, new] =
        ["1", "2"].map(|n| compile(dir.path(), n, &SOURCE.replace("EDITED", n), "gfx90a", &[]));
    assert_eq!(differences(&old, &new), ["kb changed references"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_change_at_the_far_end_of_a_long_cycle_of_calls_is_seen_and_a_move_is_not() {
    const FUNCTIONS: usize = 3000;
    let dir = tempdir().unwrap();
    let build = |name: &str, order: Vec<usize>, last: u32| {
        let function = |n: usize| {
            let constant = if n == FUNCTIONS - 1 { last } else { 0 };
            let next = (n + 1) % FUNCTIONS;
            let call = format!(
                "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, f{next}@rel32@lo+4\ns_addc_u32 s5, s5, f{next}@rel32@hi+12"
            );
            format!(
                ".type f{n},@function\nf{n}:\ns_nop {constant}\n{call}\ns_setpc_b64 s[4:5]\n.size f{n}, .-f{n}\n"
            )
        };
        let kernel =
            assembly_kernel("s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, f0@rel32@lo+4\ns_endpgm");
        let functions: String = order.into_iter().map(function).collect();
        assemble(dir.path(), name, "gfx900", &format!("{kernel}.text\n{functions}"))
    };
    let old = build("old", (0..FUNCTIONS).collect(), 1);
    assert_eq!(differences(&old, &build("moved", (0..FUNCTIONS).rev().collect(), 1)), [""; 0]);
    assert_eq!(
        differences(&old, &build("edited", (0..FUNCTIONS).collect(), 2)),
        ["k changed references"]
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_long_diff_is_as_short_as_gnu_diffs() {
    let dir = tempdir().unwrap();
    let build = |seed: u64| {
        let [mut common, mut own] = [5, seed].map(fastrand::Rng::with_seed);
        let line = |_| {
            let shared = common.u32(..);
            let bits = if own.u8(..10) == 0 { own.u32(..) } else { shared };
            format!("v_add_f32_e32 v{}, v{}, v{}\n", bits & 15, bits >> 4 & 15, bits >> 8 & 15)
        };
        let body: String = (0..20_000).map(line).collect();
        let object = assemble(dir.path(), &format!("{seed}.o"), "gfx900", &assembly_kernel(&body));
        (write(dir.path(), &format!("{seed}.s"), body), object)
    };
    let [(old_text, old), (new_text, new)] = [0, 1].map(build);
    let changed = |text: &str, signs: [&str; 2]| {
        text.lines().filter(|line| signs.iter().any(|sign| line.starts_with(sign))).count()
    };
    let gnu = changed(&outcome(Command::new("diff").args([old_text, new_text])).1, ["<", ">"]);
    let ours = changed(&diff(&old, &new).args(["-k", "k"]).text(), ["- ", "+ "]);
    assert!(gnu > 5000 && ours.abs_diff(gnu) <= gnu / 100, "{ours} lines, against {gnu}");
}
