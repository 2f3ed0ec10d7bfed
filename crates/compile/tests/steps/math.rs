//! OpenCL's math functions against comgr 6.3.3's. There is no GPU, but LLVM works out a call whose
//! arguments are constants.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use gpuobj_compile::{Emit, Error, Input, Language};
use testkit::comgr::{Comgr, Request, action, language};

use crate::support::*;

/// The functions of the specification's table, by their arguments. `x`, `y` and `z` have the type under
/// test, `n` is an integer, and `w` and `i` take a second result.
const FUNCTIONS: [(&str, &str); 8] = [
    (
        "x",
        "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp \
         exp2 exp10 expm1 fabs floor ilogb lgamma log log2 log10 log1p logb rint round rsqrt sin sinh \
         sinpi sqrt tan tanh tanpi tgamma trunc degrees radians sign",
    ),
    (
        "x, y",
        "atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr remainder",
    ),
    ("x, y, z", "fma mad mix"),
    ("x, n", "ldexp pown rootn"),
    ("x, &w", "fract modf sincos"),
    ("x, &i", "frexp lgamma_r"),
    ("x, y, &i", "remquo"),
    ("(BITS)n", "nan"),
];
/// Each type, the integer of its size, and its bits of fraction.
const TYPES: [(&str, &str, u32); 3] =
    [("half", "ushort", 10), ("float", "uint", 23), ("double", "ulong", 52)];
/// Those that also have a quick form for `float`, whose name has `half_` or `native_` before it.
const QUICK_FUNCTIONS: [(&str, &str); 2] =
    [("x", "cos exp exp2 exp10 log log2 log10 recip rsqrt sin sqrt tan"), ("x, y", "divide powr")];
const VALUES: usize = 3;
/// The libraries that hold code, in the order in which comgr gives its own.
const LIBRARIES: [&str; 3] = ["opencl.bc", "ocml.bc", "ockl.bc"];

/// Values for `x` in a function's domain. LLVM doesn't work out the root of a negative number.
fn values(function: &str) -> [&'static str; VALUES] {
    match function.trim_start_matches("half_").trim_start_matches("native_") {
        "acos" | "acospi" | "asin" | "asinpi" | "atanh" => ["0.71875", "-0.3125", "0.09375"],
        "acosh" => ["1.71875", "5.5", "300"],
        "log" | "log2" | "log10" | "pow" | "powr" | "rsqrt" | "sqrt" => ["0.71875", "5.5", "300"],
        _ => ["0.71875", "-0.3125", "5.5"],
    }
}

/// Definitions for the instructions that LLVM doesn't work out, as exact as their type allows.
/// `T` stands for the type, and `S` for its suffix. LLVM does work out `v_sin` and `v_cos`, and a
/// definition of ours would then apply only to the calls that a compiler had left.
const INSTRUCTIONS: [(&str, &str); 5] = [
    ("sqrt", "%r = call T @llvm.sqrt.S(T %x)"),
    ("rsq", "%root = call T @llvm.sqrt.S(T %x)\n%r = fdiv T 1.0, %root"),
    ("rcp", "%r = fdiv T 1.0, %x"),
    ("exp2", "%r = call T @llvm.exp2.S(T %x)"),
    ("log", "%r = call T @llvm.log2.S(T %x)"),
];

struct Function {
    name: String,
    arguments: &'static str,
    is_quick: bool,
}

fn functions() -> Vec<Function> {
    let mut all = Vec::new();
    for (prefix, table) in
        [("", &FUNCTIONS[..]), ("half_", &QUICK_FUNCTIONS), ("native_", &QUICK_FUNCTIONS)]
    {
        for &(arguments, names) in table {
            let names = names.split(' ').map(|name| format!("{prefix}{name}"));
            all.extend(names.map(|name| Function {
                name,
                arguments,
                is_quick: !prefix.is_empty(),
            }));
        }
    }
    all
}

/// A function `TYPE_NAME_VALUE` that returns the bits of each result, and one with `_second` after that.
fn source(is_wanted: impl Fn(&str, &str) -> bool) -> String {
    let mut source = String::from("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n");
    for Function { name, arguments, is_quick } in functions() {
        let types = TYPES.iter().filter(|(real, ..)| !is_quick || *real == "float");
        for (real, bits, _) in types.filter(|(real, ..)| is_wanted(real, &name)) {
            let second = match arguments.rsplit_once('&') {
                Some((_, variable)) => vec![("_second", variable)],
                None => Vec::new(),
            };
            for (at, value) in values(&name).iter().enumerate() {
                for (suffix, result) in [("", "r")].iter().chain(&second) {
                    let arguments = arguments.replace("BITS", bits);
                    source += &format!(
                        "__attribute__((flatten)) ulong {real}_{name}_{at}{suffix}(void) {{
                            {real} x = {value}, y = 1.375, z = -2.25, w; int n = 3, i;
                            {real} r = {name}({arguments});
                            return __builtin_astype(({real}){result}, {bits}); }}\n"
                    );
                }
            }
        }
    }
    source
}

/// What each function of a module returns.
fn results(bitcode: &[u8]) -> BTreeMap<String, u64> {
    let text = show("llvm-dis", &[], bitcode);
    let mut module = String::new();
    for line in text.lines() {
        let is_modelled =
            |(name, _): &(&str, &str)| line.contains(&format!("@llvm.amdgcn.{name}.f"));
        if !INSTRUCTIONS.iter().any(is_modelled) {
            module += line;
        } else if !line.starts_with("declare") {
            module += &line.replace("@llvm.amdgcn.", "@model.");
        }
        module += "\n";
    }
    for (name, body) in INSTRUCTIONS {
        for (real, suffix) in [("half", "f16"), ("float", "f32"), ("double", "f64")] {
            let function =
                format!("define internal T @model.{name}.S(T %x) {{\n{body}\nret T %r\n}}\n");
            module += &function.replace('T', real).replace('S', suffix);
        }
    }
    let folded = show("opt", &["-S", "-O3", "-inline-threshold=100000"], module.as_bytes());
    let result = |function: &str| {
        let (head, body) = function.split_once('\n').unwrap();
        let name =
            head.split(['@', '(']).find(|word| TYPES.iter().any(|t| word.starts_with(t.0)))?;
        let value = body.lines().find(|line| line.starts_with("  "))?.strip_prefix("  ret i64 ");
        let value: i64 = value.and_then(|text| text.parse().ok()).unwrap_or_else(|| {
            panic!("{name} is not worked out: {}", body.split("\n}").next().unwrap())
        });
        Some((name.to_owned(), value as u64))
    };
    folded.split("\ndefine hidden ").skip(1).filter_map(result).collect()
}

/// How many values of its type lie between two results. All NaNs count as one.
fn distance(name: &str, ours: u64, theirs: u64) -> u64 {
    let (real, _, fraction) = TYPES.into_iter().find(|t| name.starts_with(t.0)).unwrap();
    let magnitude = match real {
        "half" => i16::MAX as u64,
        "float" => i32::MAX as u64,
        _ => i64::MAX as u64,
    };
    let is_nan = |bits: u64| bits & magnitude > magnitude >> fraction << fraction;
    if is_nan(ours) && is_nan(theirs) { 0 } else { ours.abs_diff(theirs) }
}

/// Copies a folder of libraries into one of the machine's, over any files that are there.
fn copy_libraries(from: &Path, machine: &Machine, to: &str) -> PathBuf {
    for file in files_in(from) {
        let name = file.file_name().unwrap().to_str().unwrap();
        machine.write(&format!("{to}/{name}"), fs::read(&file).unwrap());
    }
    machine.path(to)
}

/// The results that differ, each with its distance.
fn differences(ours: &BTreeMap<String, u64>, theirs: &BTreeMap<String, u64>) -> Vec<String> {
    let distances = ours.iter().map(|(name, &bits)| (name, distance(name, bits, theirs[name])));
    distances.filter(|(_, by)| *by != 0).map(|(name, by)| format!("{name} by {by}")).collect()
}

/// Each of three sets of libraries goes through both compilers.
fn compare(target: &str) {
    const NONE: [&str; 0] = [];
    let comgr = Comgr::load();
    let isa = format!("amdgcn-amd-amdhsa--{target}");
    let all = source(|_, _| true);
    let request = Request {
        isa: &isa,
        language: language::OPENCL_2_0,
        actions: &[action::ADD_PRECOMPILED_HEADERS, action::SOURCE_WITH_LIBRARIES_TO_BITCODE],
        options: "-O3",
        source: &all,
        include: None,
    };
    let by_comgr = |libraries: &Path, source: &str| {
        let options = &format!("-O3 --rocm-device-lib-path={}", libraries.display());
        results(&comgr.bitcode(&Request { options, source, ..request }))
    };
    let compile = |libraries: &Path, source: &str| {
        let machine = Machine::new().with("HIP_DEVICE_LIB_PATH", libraries);
        let source = Input::new("math.cl", source.as_bytes());
        machine.compiler().compile(&job(target), source, Language::OpenCl20, Emit::Bitcode)
    };
    let by_us = |libraries: &Path, source: &str| {
        let results = results(&done(compile(libraries, source)).bytes);
        assert_eq!(results.len(), source.matches("flatten").count());
        results
    };
    let expected = results(&comgr.bitcode(&request));
    assert_eq!(expected["half_sin_0"], 0x3944, "0.6582, as the C library gives it");

    let machine = Machine::new();
    let actions = &[action::ADD_DEVICE_LIBRARIES];
    let added = comgr.run(&Request { actions, options: "wavefrontsize64", ..request });
    let comgrs = machine.path("comgr");
    for (index, name) in (0..).zip(LIBRARIES) {
        machine.write(&format!("comgr/{name}"), comgr.bitcode_at(added, index));
    }
    assert_eq!(differences(&by_us(&comgrs, &all), &expected), NONE);

    let with_new = by_us(&new_libraries(), &all);
    assert_eq!(differences(&with_new, &by_comgr(&new_libraries(), &all)), NONE);
    // 6.4.3 has a longer polynomial. The exact value is 1625.05 units in the last place, for which it
    // gives 1625, and 6.3.3 gives 1624.
    assert_eq!(differences(&with_new, &expected), ["half_atanpi_0 by 1"]);

    let old = Path::new(OLD_LIBRARIES);
    assert!(matches!(compile(old, &all), Err(Error::OldDeviceLibraries { .. })));
    let allowed = source(|real, name| (real, name) != ("half", "sin"));
    let with_old = by_us(old, &allowed);
    // comgr's driver wants a file for each constant, and Debian's set is older than some, such as gfx1100's.
    let [_, debians] = [&new_libraries(), old].map(|from| copy_libraries(from, &machine, "debian"));
    assert_eq!(differences(&with_old, &by_comgr(&debians, &allowed)), NONE);
    // Debian's libraries compute these otherwise, within the error that OpenCL allows.
    let by_rounding = [
        "float_erfc_2 by 1",
        "float_half_exp_2 by 1",
        "float_lgamma_2 by 2",
        "float_lgamma_r_2 by 2",
        "float_log_1 by 1",
        "float_native_exp_2 by 1",
        "float_tgamma_1 by 1",
    ];
    assert_eq!(differences(&with_old, &expected), by_rounding);
}

#[test]
#[ignore = "needs clang, device libraries and comgr 6.3.3"]
fn math_functions_equal_comgrs_on_gfx90a() {
    compare("gfx90a");
}

#[test]
#[ignore = "needs clang, device libraries and comgr 6.3.3"]
fn math_functions_equal_comgrs_on_gfx1100() {
    compare("gfx1100");
}
