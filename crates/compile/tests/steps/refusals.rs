//! With any device libraries, a compile is right or it is refused.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gpuobj_compile::{Emit, Error, Input, Job, Language, LibraryOptions, Output};
use testkit::{RunExt, llvm};

use crate::support::*;

const HALF_SINE: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global half *p) { p[0] = sin((half)1); }";
const DOT: &str = "int __ockl_sdot8(int, int, int, bool);
    kernel void k(global int *p) { p[0] = __ockl_sdot8(p[1], p[2], p[3], false); }";

fn compile(machine: &Machine, job: &Job, source: &str, emit: Emit) -> Result<Output, Error> {
    machine.compiler().compile(job, Input::new("k.cl", source.as_bytes()), Language::OpenCl20, emit)
}

#[track_caller]
fn assert_blames_libraries(result: Result<Output, Error>, function: &str) {
    let error = result.unwrap_err();
    let text = format!("{}{error}", error.log());
    let parts = [&format!("needs {function},"), OLD_LIBRARIES, "set HIP_DEVICE_LIB_PATH"];
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

#[test]
#[ignore = "needs clang and device libraries"]
fn a_function_that_is_wrong_or_missing_in_old_libraries_is_refused_and_right_in_new_ones() {
    let clock = "ulong __ockl_steadyctr_u64(void);
        kernel void k(global ulong *p) { *p = __ockl_steadyctr_u64(); }";
    let sync = "void __ockl_grid_sync(void); kernel void k() { __ockl_grid_sync(); }";
    let [old, new] = Machine::both();
    for (target, source, function, code) in [
        ("gfx90a", HALF_SINE, "__ocml_sin_f16", "0x3abb"),
        ("gfx1100", DOT, "__ockl_sdot8", "v_dot8_i32_iu4"),
        ("gfx90a", clock, "__ockl_steadyctr_u64", "s_memrealtime"),
        ("gfx942", sync, "__ockl_grid_sync", "global_atomic_add"),
    ] {
        for emit in [Emit::Assembly, Emit::Executable] {
            assert_blames_libraries(compile(&old, &job(target), source, emit), function);
        }
        assert!(contains(&done(compile(&new, &job(target), source, Emit::Assembly)).bytes, code));
    }
    let matching_clang = old.with("LLVM_PATH", "/usr/lib/llvm-15");
    let result = compile(&matching_clang, &job("gfx90a"), HALF_SINE, Emit::Bitcode);
    assert_blames_libraries(result, "__ocml_sin_f16");
}

/// As a client of comgr does it, with `ADD_DEVICE_LIBRARIES`.
#[test]
#[ignore = "needs clang and device libraries"]
fn libraries_that_are_linked_in_a_step_of_their_own_are_refused_too() {
    let machine = Machine::new();
    let compiler = machine.compiler();
    let job = job("gfx1100").device_libraries(false);
    let target = "gfx1100".parse().unwrap();
    let libraries =
        compiler.device_libraries(target, Language::OpenCl20, LibraryOptions::default()).unwrap();
    for (source, function) in [(HALF_SINE, "__ocml_sin_f16"), (DOT, "__ockl_sdot8")] {
        let bitcode = done(compile(&machine, &job, source, Emit::Bitcode)).bytes;
        let mut inputs = vec![Input::new("k.bc", &bitcode)];
        inputs.extend(libraries.iter().map(|(name, bytes)| Input::new(name, bytes)));
        let linked = done(compiler.link_bitcode(&job, &inputs)).bytes;
        let result =
            compiler.compile(&job, Input::new("k.bc", &linked), Language::LlvmIr, Emit::Executable);
        assert_blames_libraries(result, function);
    }
}

#[test]
#[ignore = "needs clang and device libraries"]
fn a_call_to_any_removed_function_is_an_error_and_an_unused_one_is_not() {
    let machine = Machine::current();
    let special = r#"__attribute__((target("gfx11-insts"))) int special(int x) { return x * x; }"#;
    let called = format!("{special} kernel void k(global int *p) {{ *p = special(*p); }}");
    let is_refused = |result: Result<Output, Error>| {
        let text = result.unwrap_err().to_string();
        text.ends_with("needs special, which uses the feature gfx11-insts that this GPU lacks")
    };
    for option in ["-O3", "-O0", "-g", "-w", "-Rpass=inline", "-fgpu-rdc"] {
        let job = job("gfx900").options([option]);
        assert!(is_refused(compile(&machine, &job, &called, Emit::Relocatable)), "{option}");
    }
    let bitcode = done(compile(&machine, &job("gfx900"), &called, Emit::Bitcode)).bytes;
    let inputs = [Input::new("k.bc", &bitcode)];
    assert!(is_refused(machine.compiler().link_executable(&job("gfx900"), &inputs)));

    let unused = format!("{special} {KERNEL}");
    assert_eq!(done(compile(&machine, &job("gfx900"), &unused, Emit::Executable)).log, "");
    let remarks = job("gfx900").options(["-Rpass=inline"]);
    let log = done(compile(&machine, &remarks, &unused, Emit::Relocatable)).log;
    assert!(log.contains("inlined into") && !log.contains("removing"), "{log}");
}

#[test]
#[ignore = "needs clang and device libraries"]
fn a_debug_build_may_keep_a_branch_to_a_function_for_other_gpus() {
    let job = job("gfx900").options(["-O0"]);
    for machine in Machine::both() {
        assert!(contains(
            &done(compile(&machine, &job, DOT, Emit::Assembly)).bytes,
            "_store_dword"
        ));
    }
}

/// comgr 6.3.3 gives this format and this argument.
#[test]
#[ignore = "needs clang 15 and 22, and device libraries"]
fn opencl_printf_writes_to_the_printf_buffer() {
    let source = r#"kernel void say(int n) { printf("count %d\n", n); }"#;
    for machine in Machine::both() {
        let output = done(compile(&machine, &job("gfx90a"), source, Emit::Executable));
        let notes = show("llvm-readelf", &["--notes"], &output.bytes);
        assert!(notes.contains("1:1:4:count %d") && notes.contains("hidden_printf_buffer"));
    }
    let machine = Machine::new().with("LLVM_PATH", "/usr/lib/llvm-15");
    let error = compile(&machine, &job("gfx90a"), source, Emit::Executable).unwrap_err();
    assert_eq!(error.to_string(), "k.cl: clang 15 drops calls to printf; use a newer one");
    done(compile(&machine, &job("gfx90a"), "kernel void k() {} // printf", Emit::Executable));
}

/// A public function of the libraries, as `llvm-dis` shows it.
struct Function {
    name: String,
    result: String,
    parameters: Vec<String>,
    /// The features that it and all that it leads to ask for.
    features: BTreeSet<String>,
    /// The names of all those.
    reaches: BTreeSet<String>,
}

/// The functions of ockl and ocml that lead to one which asks for a feature. LLVM removes no others.
fn functions_at_risk(folder: &Path) -> Vec<Function> {
    let mut all = Vec::new();
    for library in ["ockl.bc", "ocml.bc"] {
        let text = llvm("llvm-dis").arg(folder.join(library)).args(["-o", "-"]).text();
        let groups: BTreeMap<&str, &str> = (text.lines())
            .filter_map(|line| line.strip_prefix("attributes ")?.split_once(" = "))
            .filter_map(|(group, rest)| Some((group, rest.split_once(r#""target-features"=""#)?.1)))
            .map(|(group, rest)| (group, rest.split('"').next().unwrap()))
            .collect();
        let name_at = |text: &'_ str| text.split(['(', ',', ' ']).next().unwrap().to_owned();
        let definitions: BTreeMap<String, &str> = (text.split("\ndefine ").skip(1))
            .map(|rest| rest.split("\n}").next().unwrap())
            .map(|definition| (name_at(definition.split('@').nth(1).unwrap()), definition))
            .collect();
        for (name, definition) in definitions.iter().filter(|(name, _)| name.starts_with("__oc")) {
            let mut features = BTreeSet::new();
            let mut reached = vec![name.clone()];
            let mut seen = BTreeSet::new();
            while let Some(next) = reached.pop() {
                let Some(text) = definitions.get(&next).filter(|_| seen.insert(next)) else {
                    continue;
                };
                let head = text.lines().next().unwrap();
                features
                    .extend(head.split(' ').filter_map(|word| Some(groups.get(word)?.to_string())));
                reached.extend(text.split('@').skip(2).map(name_at));
            }
            all.extend(Function::new(name, definition, features, seen));
        }
    }
    all
}

impl Function {
    fn new(
        name: &str,
        definition: &str,
        features: BTreeSet<String>,
        reaches: BTreeSet<String>,
    ) -> Option<Self> {
        let (result, rest) = definition.lines().next()?.split_once(&format!(" @{name}("))?;
        let parameters = rest.split(", ").filter(|_| !rest.starts_with(')'));
        let parameters = parameters.filter(|text| text.contains('%')).map(type_in);
        let parameters = parameters.collect::<Option<_>>()?;
        let result = type_in(result.rsplit(") ").find(|part| type_in(part).is_some())?)?;
        (!features.is_empty()).then(|| Self {
            name: name.into(),
            result,
            parameters,
            features,
            reaches,
        })
    }

    /// IR that calls it, and then leaves a comment in the assembly.
    fn caller(&self) -> String {
        let Self { name, result, .. } = self;
        let list = self.parameters.iter().enumerate().map(|(at, kind)| format!("{kind} %a{at}"));
        let list = list.collect::<Vec<_>>().join(", ");
        let [assign, value] = if result == "void" { ["", ""] } else { ["%r =", "%r"] };
        format!(
            "declare {result} @{name}({list})
            define {result} @call{name}({list}) {{
                {assign} call {result} @{name}({list})
                call void asm sideeffect \"; after {name};\", \"\"()
                ret {result} {value}
            }}\n"
        )
    }
}

/// The type among a parameter's or a result's attributes.
fn type_in(text: &str) -> Option<String> {
    if let Some(start) = text.find('<') {
        return Some(text[start..=text.find('>')?].into());
    }
    if let Some(start) = text.find("ptr addrspace") {
        return Some(text[start..start + "ptr addrspace(1)".len()].into());
    }
    let types = ["void", "ptr", "half", "float", "double", "i1", "i8", "i16", "i32", "i64"];
    text.split(' ').find(|word| types.contains(word)).map(String::from)
}

/// Compiles calls to all of these, and gives the names of those that are refused.
fn sweep<'a>(machine: &Machine, target: &str, functions: &[&'a Function]) -> Vec<&'a str> {
    let callers: String = functions.iter().map(|function| function.caller()).collect();
    let module = format!("target triple = \"amdgcn-amd-amdhsa\"\n{callers}");
    let job = job(target).device_libraries(true).options(["-O1"]);
    let module = Input::new("sweep.ll", module.as_bytes());
    let error = match machine.compiler().compile(&job, module, Language::LlvmIr, Emit::Assembly) {
        Err(error) => error,
        Ok(output) => {
            for Function { name, .. } in functions {
                assert!(contains(&output.bytes, &format!("; after {name};")), "{name} on {target}");
            }
            return Vec::new();
        }
    };
    let said = format!("{error}\n{}", error.log());
    let named: BTreeSet<&str> =
        said.split([' ', ',', '\n']).filter(|word| word.contains("__oc")).collect();
    let is_named =
        |name: &String| named.contains(&**name) || named.contains(&*format!("call{name}"));
    let (refused, others): (Vec<&Function>, Vec<_>) =
        functions.iter().partition(|function| function.reaches.iter().any(is_named));
    assert!(!refused.is_empty(), "no function is named on {target}: {said}");
    refused.iter().map(|function| &*function.name).chain(sweep(machine, target, &others)).collect()
}

/// Of a family that asks for the same features, such as the wave reductions, it takes only the first
/// unless `GPUOBJ_SWEEP` is set.
#[test]
#[ignore = "needs clang, LLVM and device libraries"]
fn no_library_function_leaves_its_caller_empty_on_any_generation() {
    const LARGEST_WHOLE_FAMILY: usize = 3;
    let targets =
        ["gfx600", "gfx700", "gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201"];
    for (machine, folder) in Machine::both().iter().zip([OLD_LIBRARIES.into(), new_libraries()]) {
        let all = functions_at_risk(&folder);
        let mut families: BTreeMap<_, Vec<&Function>> = BTreeMap::new();
        all.iter()
            .for_each(|function| families.entry(&function.features).or_default().push(function));
        if std::env::var_os("GPUOBJ_SWEEP").is_none() {
            let large = families.values_mut().filter(|family| family.len() > LARGEST_WHOLE_FAMILY);
            large.for_each(|family| family.truncate(1));
        }
        let functions: Vec<&Function> = families.into_values().flatten().collect();
        for target in targets {
            let refused = sweep(machine, target, &functions);
            let is_old = folder == Path::new(OLD_LIBRARIES);
            let lacks_dot = is_old && ["gfx1100", "gfx1201"].contains(&target);
            assert_eq!(refused.contains(&"__ockl_sdot4"), lacks_dot, "{target}");
            // The GPUs before gfx8 have no real-time clock, and gfx942 has no images.
            let can_do_all = !lacks_dot && !["gfx600", "gfx700", "gfx942"].contains(&target);
            assert_eq!(refused.is_empty(), can_do_all, "{target}: {refused:?}");
        }
    }
}
