//! HIP objects to link, and a stand-in runtime to load the results with.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use testkit::{RunExt, llvm};

pub const TARGETS: [&str; 4] = ["gfx1030", "gfx11-generic", "gfx90a:xnack+", "gfx90a:xnack-"];

/// Each processor gets a table of its own noise, so that compression can't hide what is removed.
const KERNEL: &str = r#"
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);
struct Noise { unsigned long words[5000]; };
constexpr Noise noise(const char *seed) {
  Noise noise{};
  unsigned long state = 0;
  while (*seed) state = state * 131 + *seed++;
  for (auto &word : noise.words) word = state = state * 6364136223846793005 + 1;
  return noise;
}
__attribute__((global)) void NAME(unsigned long *p) {
#ifdef __HIP_DEVICE_COMPILE__
  static constexpr Noise table = noise(__amdgcn_target_id__);
  *p = table.words[*p];
#endif
}
"#;

/// The answer needs constants, data, thread-local storage and the unwind tables behind the bundles.
const HOST: &str = r#"
#include <cstdio>
#include <stdexcept>
static const char *volatile text = "forty";
thread_local int two = 2;
extern "C" int answer() {
  try { throw std::runtime_error(text); }
  catch (const std::exception &error) { return error.what()[4] == 'y' ? 40 + two : 0; }
}
int main() { std::printf("%d\n", answer()); }
"#;

/// Holds `{first,second}.{plain,compressed}.o`, `host.o`, the runtime and its loader.
pub static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(env!("CARGO_CRATE_NAME"));
    fs::create_dir_all(&folder).unwrap();
    let clang = || {
        let mut clang = llvm("clang");
        clang.current_dir(&folder).args(["-O1", "-fPIC"]);
        clang
    };
    for name in ["first", "second"] {
        for (kind, flag) in
            [("plain", "--no-offload-compress"), ("compressed", "--offload-compress")]
        {
            fs::write(folder.join(format!("{name}.hip")), KERNEL.replace("NAME", name)).unwrap();
            clang()
                .args(["-nogpuinc", "-nogpulib", "--no-offload-new-driver", flag, "-c"])
                .args(TARGETS.map(|target| format!("--offload-arch={target}")))
                .args([
                    format!("-cuid={name}"),
                    format!("{name}.hip"),
                    "-o".into(),
                    format!("{name}.{kind}.o"),
                ])
                .text();
        }
    }
    clang().args(["-x", "c++", "-c", "-", "-o", "host.o"]).text_with(HOST);

    // Libraries of over 2 GiB put their bundles last, to keep the rest within reach of the code.
    let script = "SECTIONS { .hip_fatbin : { *(.hip_fatbin) } } INSERT AFTER .bss";
    fs::write(folder.join("last.ld"), script).unwrap();

    fs::write(folder.join("runtime.c"), include_str!("runtime.c")).unwrap();
    fs::write(folder.join("versions"), "hip_4.2 { global: *; };").unwrap();
    clang()
        .args(["runtime.c", "-shared", "-o", "libamdhip64.so.5"])
        .arg("-Wl,--version-script=versions,-soname=libamdhip64.so.5")
        .text();
    clang().args(["runtime.c", "-DLOADER", "-o", "loader"]).text();
    folder
});

/// Links `host.o` and these objects and flags.
pub fn link(output: &Path, arguments: &str) {
    llvm("clang++")
        .current_dir(&*BUILT)
        .args(arguments.split(' '))
        .args(["host.o", "libamdhip64.so.5", "-o"])
        .arg(output)
        .text();
}

/// A bundle's payloads by target, as LLVM reads them.
pub type Payloads = BTreeMap<String, Vec<u8>>;

pub fn unbundle(bundle: &Path) -> Payloads {
    let bundler = || {
        let mut bundler = llvm("clang-offload-bundler");
        bundler.arg("--type=o").arg(format!("--input={}", bundle.display()));
        bundler
    };
    let folder = testkit::tempdir().unwrap();
    let listed = bundler().arg("--list").text();
    let ids = listed.lines().filter(|id| !id.starts_with("host-"));
    ids.map(|id| {
        let payload = folder.path().join("payload");
        let output = format!("--output={}", payload.display());
        bundler().args(["--unbundle", &format!("--targets={id}"), &output]).text();
        (id.split_once("--").unwrap().1.to_owned(), fs::read(payload).unwrap())
    })
    .collect()
}

/// What came of running a program, or of calling a function in a library.
pub struct Loaded {
    pub printed: String,
    /// The bundles that the runtime was handed, in order.
    pub bundles: Vec<PathBuf>,
    _folder: testkit::TempDir,
}

pub fn load(file: &Path, function: Option<&str>) -> Loaded {
    let folder = testkit::tempdir().unwrap();
    let mut command = Command::new(function.map_or(file.to_owned(), |_| BUILT.join("loader")));
    if let Some(function) = function {
        command.arg(file).arg(function);
    }
    let printed = command.env("LD_LIBRARY_PATH", &*BUILT).env("BUNDLES", folder.path()).text();
    let mut bundles: Vec<_> =
        fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path()).collect();
    bundles.sort();
    Loaded { printed, bundles, _folder: folder }
}

pub fn assert_readelf_is_content(file: &Path) {
    // LLVM's --all also walks the bundles, and stumbles over mixed ones before any pruning.
    let llvm_options =
        &["--headers", "--dynamic", "--relocs", "--symbols", "--notes", "--unwind", "-V"][..];
    for (mut readelf, options) in
        [(Command::new("readelf"), &["--all"][..]), (llvm("llvm-readelf"), llvm_options)]
    {
        let output = readelf.args(options).arg(file).run();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}
