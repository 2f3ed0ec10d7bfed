//! `compile` and `doctor`. The steps themselves are tested in `crates/compile`.

use std::ffi::OsStr;
use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use libc::{SIGINT, SIGKILL, SIGTERM};
use serde_json::Value;
use testkit::{RunExt, TempDir, llvm};

const OPENCL: &str = "kernel void k(global float *p) { p[get_global_id(0)] = sin(p[0]); }";
const HIP: &str = "#include <hip/hip_runtime.h>
__global__ __launch_bounds__(64) void k(float *p, int n) {
  __shared__ float tile[64];
  tile[threadIdx.x] = sinf(p[blockIdx.x * blockDim.x + threadIdx.x]);
  __syncthreads();
  atomicAdd(p + gridDim.x, tile[n]);
}";

const LLVM: &str = "/usr/lib/llvm-22";
const OLD_LIBRARIES: &str = "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode";

/// A folder to work in, with its own cache and `TMPDIR`. It has clang 22, Debian's device libraries
/// and no HIP headers, whatever else is installed.
struct Project(TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let this = Self(testkit::tempdir().unwrap());
        for folder in ["tmp", "no-hip"] {
            fs::create_dir(this.path(folder)).unwrap();
        }
        for (name, text) in files {
            fs::create_dir_all(this.path(name).parent().unwrap()).unwrap();
            fs::write(this.path(name), text).unwrap();
        }
        this
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn gpuobj(&self, words: &str) -> Command {
        self.run(env!("CARGO_BIN_EXE_gpuobj"), words)
    }

    fn run(&self, program: impl AsRef<OsStr>, words: &str) -> Command {
        let mut command = Command::new(program);
        command.args(words.split(' ')).current_dir(self.path("")).env_clear();
        command.env("PATH", "/usr/bin:/bin").env("TMPDIR", self.path("tmp"));
        command.env("AMD_COMGR_CACHE_DIR", self.path("cache"));
        command.env("LLVM_PATH", LLVM).env("HIP_DEVICE_LIB_PATH", OLD_LIBRARIES);
        command.env("HIP_PATH", self.path("no-hip"));
        command
    }

    fn inspect(&self, tool: &str, words: &str) -> String {
        llvm(tool).args(words.split(' ')).current_dir(self.path("")).text()
    }

    fn is_tidy(&self) -> bool {
        fs::read_dir(self.path("tmp")).unwrap().next().is_none()
    }
}

/// What a command that must fail with status 2 printed.
fn error_of(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.run();
    assert_eq!((status.code(), &stdout[..]), (Some(2), &b""[..]));
    String::from_utf8(stderr).unwrap()
}

#[test]
#[ignore = "needs clang and device libraries"]
fn each_emit_feeds_the_next() {
    let project = Project::new(&[("k.cl", OPENCL)]);
    project.gpuobj("compile k.cl --target GFX1100 --emit bitcode -o k.bc").text();
    project.gpuobj("compile k.bc --target gfx1100 --emit assembly -o k.s").text();
    project.gpuobj("compile k.s --target gfx1100 --emit relocatable -o k.o").text();
    project.gpuobj("compile k.o --target amdgcn-amd-amdhsa--gfx1100 -o k.hsaco").text();
    let notes = project.inspect("llvm-readelf", "-h --notes k.hsaco");
    assert!(notes.contains("DYN (") && notes.contains("gfx1100") && notes.contains("k.kd"));
    assert!(project.is_tidy());
}

#[test]
#[ignore = "needs clang and device libraries"]
fn several_targets_make_a_fat_binary_of_hip() {
    let project = Project::new(&[("k.hip", HIP)]);
    project.gpuobj("compile k.hip -t gfx90a:xnack+,gfx1201 -t gfx950 -o k.hipfb").text();
    let list = project.inspect("clang-offload-bundler", "--list --type=o --input=k.hipfb");
    let mut targets: Vec<_> = list.lines().filter_map(|id| Some(id.split_once("--")?.1)).collect();
    targets.sort();
    assert_eq!(targets, ["gfx1201", "gfx90a:xnack+", "gfx950"]);
    assert!(
        error_of(&mut project.gpuobj("compile k.hip -t gfx90a,gfx950 --emit asm -o -"))
            .contains("fat binary")
    );
}

#[test]
#[ignore = "needs clang and device libraries"]
fn relocatable_device_code_is_linked_across_sources() {
    let caller = "__device__ int seven(); __global__ void k(int *p) { *p = seven(); }";
    let project =
        Project::new(&[("a.hip", caller), ("b.hip", "__device__ int seven() { return 7; }")]);
    let assembly =
        project.gpuobj("compile a.hip b.hip -t gfx90a --emit asm -o - -- -fgpu-rdc").text();
    assert!(assembly.contains(", 7\n") && !assembly.contains("s_swappc"), "{assembly}");
}

#[test]
#[ignore = "needs clang and device libraries"]
fn a_source_on_disk_finds_its_headers_and_keeps_its_path() {
    let source = "\u{feff}#include \"../near.h\"\r\n#include <far.h>\r\nkernel void NEAR() {}\r\nkernel void FAR() {}\r\n";
    let project = Project::new(&[
        ("src/K.CL", source),
        ("near.h", "#define NEAR a"),
        ("inc/far.h", "#define FAR b"),
    ]);
    let compile = || project.gpuobj("compile src/K.CL -t gfx90a -o k.hsaco -v -- -Iinc -g").run();
    let runs_clang = |output: Output| {
        assert!(output.status.success());
        String::from_utf8(output.stderr).unwrap().contains("clang")
    };
    assert!(runs_clang(compile()) && !runs_clang(compile()));
    fs::write(project.path("inc/far.h"), "#define FAR changed").unwrap();
    assert!(runs_clang(compile()));
    assert!(project.inspect("llvm-nm", "k.hsaco").contains("changed.kd"));
    let sources = project.inspect("llvm-dwarfdump", "--show-sources k.hsaco");
    assert!(sources.contains(project.path("src/K.CL").to_str().unwrap()), "{sources}");
}

#[test]
#[ignore = "needs clang and device libraries"]
fn standard_input_and_awkward_file_names_compile() {
    let project =
        Project::new(&[("@k.cl", OPENCL), ("k.cl", "--no-such-option"), ("-k.cl", OPENCL)]);
    let emit = "-t gfx900 --emit asm -o -";
    for source in ["- -x opencl2.0", "/dev/stdin -x cl", "@k.cl", "./-k.cl"] {
        let assembly = project.gpuobj(&format!("compile {source} {emit}")).text_with(OPENCL);
        assert!(assembly.contains(".amdhsa_kernel k"), "{source}");
    }
}

#[test]
#[ignore = "needs clang and device libraries"]
fn a_compile_error_shows_diagnostics_and_keeps_the_old_output() {
    let project = Project::new(&[("dir/bad.cl", "\n#error \x1b[31m"), ("out", "old")]);
    let error = error_of(&mut project.gpuobj("compile dir/bad.cl -t gfx90a -o out"));
    assert!(error.starts_with("dir/bad.cl:2:2: error:") && !error.contains('\x1b'), "{error}");
    assert!(error.ends_with("error: compiling dir/bad.cl for gfx90a failed\n"), "{error}");
    assert!(fs::read(project.path("out")).unwrap() == b"old" && project.is_tidy());
}

#[test]
fn mistakes_on_the_command_line_are_named() {
    let project = Project::new(&[("k.cl", OPENCL), ("k.txt", OPENCL)]);
    for (words, cause) in [
        ("k.cl -t gfx9oa -o out", "gfx90a"),
        ("k.txt -t gfx90a -o out", "k.txt: its name doesn't tell its language"),
        ("absent.cl -t gfx90a -o out", "absent.cl"),
        ("k.cl -t gfx90a -o ./k.cl", "is the input"),
        ("k.cl -t gfx90a -o out", "no clang was found in LLVM_PATH (/no/llvm)"),
    ] {
        let error =
            error_of(project.gpuobj(&format!("compile {words}")).env("LLVM_PATH", "/no/llvm"));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
#[ignore = "needs clang and device libraries"]
fn processes_that_share_a_cache_agree() {
    let project = Project::new(&[("k.cl", OPENCL)]);
    let start = |_| {
        let mut command = project.gpuobj("compile k.cl -t gfx90a -o -");
        command.env("AMD_COMGR_CACHE_POLICY", "cache_size_files=1");
        command.stdout(Stdio::piped()).spawn().unwrap()
    };
    let outputs = [0; 6].map(start).map(|child| child.wait_with_output().unwrap());
    assert!(outputs[0].status.success() && outputs.iter().all(|output| *output == outputs[0]));
}

#[test]
#[ignore = "needs clang and device libraries"]
fn a_signal_ends_a_hung_clang_and_leaves_nothing_behind() {
    for (signal, to_group) in [(SIGINT, true), (SIGINT, false), (SIGTERM, false), (SIGKILL, false)]
    {
        // clang waits for ever on the pipe, and opening its other end shows that it has got there.
        let project = Project::new(&[("k.cl", "#include \"pipe\"")]);
        Command::new("mkfifo").arg(project.path("pipe")).text();
        // A shell starts a job in the background with Ctrl-C ignored.
        let mut command = project.run("env", "--default-signal=INT");
        command.arg(env!("CARGO_BIN_EXE_gpuobj")).args("compile k.cl -t gfx90a -o out".split(' '));
        let mut child = command.process_group(0).spawn().unwrap();
        let mut pipe = fs::File::create(project.path("pipe")).unwrap();
        assert!(!project.is_tidy());
        let victim = format!("{}{}", if to_group { "-" } else { "" }, child.id());
        Command::new("bash").args(["-c", &format!("kill -{signal} -- {victim}")]).text();
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert!((project.is_tidy() || signal == SIGKILL) && !project.path("out").exists());
        // A clang that lived would take all of this.
        let error = (0..1000).find_map(|_| pipe.write_all(&[b' '; 1 << 16]).err());
        assert_eq!(error.map(|error| error.kind()), Some(ErrorKind::BrokenPipe), "{signal}");
    }
}

#[test]
#[ignore = "needs clang and device libraries"]
fn doctor_shows_what_was_found() {
    let report: Value =
        serde_json::from_str(&Project::new(&[]).gpuobj("doctor --json").text()).unwrap();
    let first = &report["toolchains"][0];
    assert_eq!((&report["ready"], &report["install"]), (&Value::Bool(true), &Value::Null));
    assert_eq!(
        (&first["clang"], &first["version"]),
        (&"/usr/lib/llvm-22/bin/clang".into(), &22.into())
    );
    assert!(first["targets"].as_array().unwrap().contains(&"gfx950".into()));
    assert!(first["device_libraries"].as_str().unwrap().ends_with("amdgcn/bitcode"));
}

#[test]
fn doctor_gives_the_command_that_installs_what_is_missing() {
    let text = Project::new(&[]).gpuobj("doctor").env("LLVM_PATH", "/no/llvm").text();
    let command = text.lines().last().unwrap();
    assert!(text.contains("not found") && text.contains("/no/llvm"), "{text}");
    assert!(
        ["clang", "lld", "rocm-device-libs"].iter().all(|name| command.contains(name)),
        "{text}"
    );
}

#[test]
#[ignore = "needs clang and device libraries"]
fn the_command_finds_libraries_and_llvm_beside_itself_unless_anyone_may_write_there() {
    let project = Project::new(&[("tree/bin/.keep", ""), ("tree/lib/gpuobj/.keep", "")]);
    let program = project.path("tree/bin/gpuobj");
    Command::new("cp").arg(env!("CARGO_BIN_EXE_gpuobj")).arg(&program).text();
    let carried = project.path("tree/lib/gpuobj/amdgcn");
    symlink(testkit::inputs::path("device-libs-6.4.3/lib/amdgcn"), &carried).unwrap();
    symlink(LLVM, project.path("tree/llvm")).unwrap();
    symlink(&program, project.path("link")).unwrap();
    let found = || {
        let mut doctor = project.run(project.path("link"), "doctor --json");
        doctor.env_remove("LLVM_PATH").env_remove("HIP_DEVICE_LIB_PATH");
        let report: Value = serde_json::from_str(&doctor.text()).unwrap();
        let first = &report["toolchains"][0];
        ["clang", "device_libraries"].map(|key| PathBuf::from(first[key].as_str().unwrap()))
    };
    let [clang, libraries] = found();
    assert_eq!(clang, project.path("tree/llvm/bin/clang"));
    // A machine may have newer ones than those that are carried.
    assert!(libraries == carried.join("bitcode") || !libraries.starts_with(OLD_LIBRARIES));

    fs::set_permissions(project.path("tree"), fs::Permissions::from_mode(0o1777)).unwrap();
    assert!(found().iter().all(|path| !path.starts_with(project.path("tree"))));
}

/// The real HIP 6.3.3 starts with the libraries of 6.4.3, and not with Debian's.
#[test]
#[ignore = "needs clang and device libraries"]
fn doctor_says_whether_a_runtime_would_start() {
    let project = Project::new(&[]);
    let text = project.gpuobj("doctor").text();
    let verdict = "HIP 6.3 would not start: the device libraries lack __ockl_dm_init_v1\n";
    assert!(text.contains(verdict) && text.contains("set HIP_DEVICE_LIB_PATH"), "{text}");

    let mut doctor = project.gpuobj("doctor --json");
    doctor.env("HIP_DEVICE_LIB_PATH", testkit::inputs::path("device-libs-6.4.3"));
    let report: Value = serde_json::from_str(&doctor.text()).unwrap();
    let runtimes = report["runtimes"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(runtimes.iter().map(|row| row["starts"] == true)),
        [true, true, false]
    );
}

#[test]
#[ignore = "needs clang and device libraries"]
fn the_cache_does_not_change_the_name_of_a_large_header() {
    let padding = "// padding\n".repeat(8000);
    let header = format!("{padding}static int f(int i) {{ return __builtin_FILE()[i]; }}");
    let source = "kernel void k(global int *p) { *p = f(*p); }";
    let project = Project::new(&[("dir/big.h", &header), ("k.cl", source)]);
    let [off, on] = ["0", "1"].map(|cache| {
        let mut command =
            project.gpuobj("compile k.cl -t gfx900 --emit asm -o - -- -include dir/big.h");
        command.env("AMD_COMGR_CACHE", cache).text()
    });
    assert_eq!(off, on);
}
