//! Every action that needs a compiler, by the loaded library's numbers.

use std::slice::from_ref;

use crate::client::*;

const TARGET: &str = "gfx90a:xnack+";
const OPENCL: &str =
    "#include \"sub/scale.h\"\nkernel void k(global float *p) { *p = sin(*p) * SCALE; }";
const HIP_KERNEL: &str = r#"extern "C" __attribute__((device)) float __ocml_sin_f32(float);
extern "C" __attribute__((global)) void k(float *p) { *p = __ocml_sin_f32(*p); }"#;

fn opencl() -> [File; 2] {
    [
        File::new(kind::SOURCE, "k.cl", OPENCL),
        File::new(kind::INCLUDE, "sub/scale.h", "#define SCALE 1234"),
    ]
}

fn plain() -> Job {
    Job::new(TARGET, NO_LANGUAGE, &[])
}

/// Requires a code object for the target that defines `k` and needs no other symbol.
#[track_caller]
fn assert_complete(file: &File) {
    let data = file.data();
    assert_eq!(text(&fetch!(get_data_isa_name(data)).unwrap()), isa(TARGET).to_str().unwrap());
    assert!(get!(symbol_lookup(data, c"k.kd")).is_ok());
    let mut undefined = Vec::new();
    for_each_symbol(data, |symbol| {
        undefined.extend((get!(symbol_get_info(symbol, 4)) == Ok(1)).then(|| symbol_name(symbol)));
    });
    assert!(undefined.is_empty(), "{undefined:?}");
}

fn finish(bitcode: &File) -> File {
    let name = format!("{}.o", bitcode.name);
    let object = plain().make(CODEGEN, from_ref(bitcode), kind::RELOCATABLE, &name);
    plain().make(LINK_EXECUTABLE, &[object], kind::EXECUTABLE, "a.so")
}

pub fn all(samples: &str) {
    bundles_link_by_their_entry_for_the_target(samples);
    opencl_step_by_step();
    hip_in_one_step();
    failures_explain_themselves();
    if version().0 == 2 { only_in_version_2() } else { only_in_version_3() }
}

/// One compile and one failure, for watching what the environment does to logs. Prints the log object.
pub fn build(folder: &str) {
    std::env::set_current_dir(folder).unwrap();
    let outcome = Job::new(TARGET, OPENCL_1_2, &["-DQUOTE=\"x\""]).run(TO_BC, &opencl());
    assert_eq!((outcome.status, comgr!(release_data(0))), (0, INVALID_ARGUMENT), "{}", outcome.log);
    println!("log object: {:?}", outcome.log);
}

/// Compiles HIP that needs the macro `VALUE`, and prints the status and the log.
pub fn print_hip_log() {
    let source = File::new(kind::SOURCE, "k.hip", "__attribute__((device)) int value = VALUE;");
    let outcome = Job::new(TARGET, HIP, &["-nogpuinc", "-UVALUE"]).run(TO_BC, &[source]);
    println!("status {}\n{}", outcome.status, outcome.log);
}

/// Options that comgr 6.3.3 takes and a stock clang 22 doesn't. `folder` becomes the working directory.
pub fn options_of_real_clients(folder: &str) {
    let assembly = [File::new(kind::SOURCE, "a.s", "s_endpgm")];
    let miopen = Job::new("gfx90a:xnack-", NO_LANGUAGE, &["-mno-xnack"]);
    let object = miopen.make(ASSEMBLE, &assembly, kind::RELOCATABLE, "a.s.o");
    assert!(text(&fetch!(get_data_isa_name(object.data())).unwrap()).ends_with("gfx90a:xnack-"));

    let pointers = "kernel void k(global float *p) { global int *q = p; *q = 1; }";
    let pointers = [File::new(kind::SOURCE, "k.cl", pointers)];
    let outcome = Job::new(TARGET, OPENCL_1_2, &[]).run(TO_BC, &pointers);
    assert!(
        outcome.status == 0 && outcome.log.contains("warning: incompatible pointer"),
        "{outcome:?}"
    );
    let strict = Job::new(TARGET, OPENCL_1_2, &["-Werror", "-I."]);
    strict.run(TO_BC, &pointers).assert_failed(ERROR, "error: incompatible pointer");
    // The OpenCL runtime passes these again. 6.3.3 refuses that, and 7.0.2 doesn't.
    if version().0 == 3 {
        strict.make(CODEGEN, &outcome.files, kind::RELOCATABLE, "k.cl.bc.o");
    }

    std::env::set_current_dir(folder).unwrap();
    let source = [File::new(kind::SOURCE, "k.hip", HIP_KERNEL)];
    for (option, expected) in [("-save-temps=obj", &[][..]), ("-save-temps", &["bc", "hipi", "s"])]
    {
        let job = Job::new("gfx90a", HIP, &["-O3", "-nogpuinc", option]);
        let object = job.make(TO_RELOCATABLE, &source, kind::RELOCATABLE, "k.hip.o");
        assert!(get!(symbol_lookup(object.data(), c"k.kd")).is_ok());
        let names = std::fs::read_dir(".").unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<String> = names.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        let expected = expected.iter().map(|end| format!("k-hip-amdgcn-amd-amdhsa-gfx90a.{end}"));
        assert_eq!(names, expected.collect::<Vec<_>>());
    }
    assert!(text(&read("k-hip-amdgcn-amd-amdhsa-gfx90a.s")).contains("v_mul_f32"));
    let job = Job::new(TARGET, OPENCL_1_2, &["-save-temps"]);
    let source = File::new(kind::SOURCE, "k.cl", "#define N 1234\nconstant int n = N;");
    job.make(TO_BC, &[source], kind::BC, "k.cl.bc");
    assert!(text(&read("k.cli")).contains("n = 1234;"));
}

fn opencl_step_by_step() {
    let job = Job::new(TARGET, OPENCL_2_0, &["-O2", ""]);
    let expanded = job.make(PREPROCESS, &opencl(), kind::SOURCE, "k.cl.i");
    assert!(text(&expanded.bytes).contains("* 1234;"));

    let with_header = job.run(ADD_HEADERS, &opencl()).files;
    assert_eq!(with_header[2].kind, kind::PRECOMPILED_HEADER);
    let bitcode = job.make(TO_BC_WITH_LIBRARIES, &with_header, kind::BC, "k.cl.bc");
    let other = File::new(kind::SOURCE, "j.cl", "kernel void j() {}");
    let other = job.make(TO_BC, &[other], kind::BC, "j.cl.bc");
    let linked = plain().make(LINK_BC, &[bitcode, other], kind::BC, "linked.bc");
    let assembly = plain().make(CODEGEN_ASSEMBLY, from_ref(&linked), kind::SOURCE, "linked.bc.s");
    let object = plain().make(ASSEMBLE, &[assembly], kind::RELOCATABLE, "linked.bc.s.o");
    let object = plain().make(LINK_RELOCATABLE, &[object], kind::RELOCATABLE, "a.o");
    let executable = plain().make(LINK_EXECUTABLE, &[object], kind::EXECUTABLE, "a.so");
    assert_complete(&executable);
    let listing = plain().make(DISASSEMBLE_EXECUTABLE, &[executable], kind::SOURCE, "a.so.s");
    assert!(text(&listing.bytes).contains("\nj:\n\ts_endpgm"));

    let [source, header] = opencl();
    let both = [source, File::new(kind::SOURCE, &header.name, &header.bytes)];
    assert_eq!(job.run(TO_BC, &both).files.len(), 2);

    let from_ir = Job::new(TARGET, LLVM_IR, &[]);
    assert_complete(&from_ir.make(TO_EXECUTABLE, &[linked], kind::EXECUTABLE, "linked.bc.so"));
}

fn bundles_link_by_their_entry_for_the_target(samples: &str) {
    for (kind, name) in [(kind::BC_BUNDLE, "bc.bundle"), (kind::AR_BUNDLE, "bundles.a")] {
        let bundle = File::new(kind, name, read(&format!("{samples}/{name}")));
        let linked =
            Job::new("gfx906", NO_LANGUAGE, &[]).make(LINK_BC, &[bundle], kind::BC, "linked.bc");
        assert_eq!(get!(populate_name_expression_map(linked.data())), Ok(2));
    }
}

fn hip_in_one_step() {
    let job = Job::new(TARGET, HIP, &["-nogpuinc"]);
    let source = [File::new(kind::SOURCE, "k", HIP_KERNEL)];
    assert_complete(&job.make(TO_RELOCATABLE, &source, kind::RELOCATABLE, "k.o"));
    assert_complete(&job.make(TO_EXECUTABLE, &source, kind::EXECUTABLE, "k.so"));
}

fn failures_explain_themselves() {
    let job = Job::new(TARGET, OPENCL_1_2, &[]);
    let [source, header] = opencl();
    job.run(TO_BC, from_ref(&source)).assert_failed(ERROR, "k.cl:1:10: fatal error: 'sub/scale.h'");
    job.run(TO_RELOCATABLE, &opencl()).assert_failed(INVALID_ARGUMENT, "HIP");
    plain().run(TO_BC, &opencl()).assert_failed(INVALID_ARGUMENT, "language");
    let with_relocations = Job::new(TARGET, NO_LANGUAGE, &["-r"]);
    with_relocations.run(DISASSEMBLE_BYTES, &[]).assert_failed(INVALID_ARGUMENT, "\"-r\"");

    let folder = testkit::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("sub")).unwrap();
    std::fs::write(folder.path().join(header.name), header.bytes).unwrap();
    let path = c_string(folder.path().to_str().unwrap());
    must!(action_info_set_working_directory_path(job.0, &path));
    job.make(TO_BC, &[source], kind::BC, "k.cl.bc");
}

fn only_in_version_2() {
    let job = Job::new(TARGET, OPENCL_1_2, &[]);
    must!(action_info_set_options(job.0, c"-DUNUSED  -O1"));
    let bitcode = job.make(TO_BC, &opencl(), kind::BC, "k.cl.bc");
    must!(action_info_set_options(job.0, c"finite_only,wavefrontsize64"));
    let with_libraries = job.run(ADD_LIBRARIES, &[bitcode]).files;
    let linked = plain().make(LINK_BC, &with_libraries, kind::BC, "linked.bc");
    assert_complete(&finish(&plain().make(OPTIMIZE, &[linked], kind::BC, "linked.bc.bc")));
    must!(action_info_set_options(job.0, c"finite_only,fast"));
    job.run(ADD_LIBRARIES, &[]).assert_failed(INVALID_ARGUMENT, "\"fast\"");

    let job =
        Job::new(TARGET, HIP, &["-nogpuinc", "--offload-arch=gfx906", "--amdgpu-target=gfx1030"]);
    let source = [File::new(kind::SOURCE, "k", HIP_KERNEL)];
    let fat = job.make(TO_FATBIN, &source, kind::FATBIN, "k.fatbin");
    let found = look_up(fat.data(), &["gfx906", "gfx1030"]).unwrap();
    assert!(found.iter().all(|&(offset, _)| fat.bytes[offset as usize..].starts_with(b"\x7fELF")));

    Job::new(TARGET, HC, &[]).run(TO_BC, &source).assert_failed(INVALID_ARGUMENT, "unsupported");
}

fn only_in_version_3() {
    assert_eq!(get!(action_info_get_option_list_count(get!(create_action_info()).unwrap())), Ok(0));
    let job = Job::new(TARGET, OPENCL_1_2, &[]);
    must!(action_info_set_vfs(job.0, 1));
    let bitcode = job.make(TO_BC, &opencl(), kind::BC, "k.cl.bc");
    let unlinked = job.make(CODEGEN, from_ref(&bitcode), kind::RELOCATABLE, "k.cl.bc.o");
    assert!(get!(symbol_lookup(unlinked.data(), c"_Z3sinf")).is_ok());
    must!(action_info_set_device_lib_linking(job.0, 1));
    assert_complete(&job.make(CODEGEN, &[bitcode], kind::RELOCATABLE, "k.cl.bc.o"));
    assert_complete(&finish(&job.make(TO_BC, &opencl(), kind::BC, "k.cl.bc")));
}
