//! The kernel names of librocsparse and the symbols of libLLVM, beside `llvm-cxxfilt`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hint::black_box;

use gpuobj_demangle::{Cache, demangle};
use gpuobj_object::{AmdObject, CodeObject, Container};
use testkit::bench::{self, Cost, best_in_turns, compare};
use testkit::{RunExt, inputs, llvm, tempdir};

pub fn run() {
    let kernels = kernel_names();
    let distinct = BTreeSet::from_iter(kernels.iter().map(String::as_str));
    beside_llvm("kernel names of librocsparse", &distinct);

    let symbols = llvm("llvm-nm")
        .args(["--dynamic", "--just-symbol-name", "/usr/lib/llvm-22/lib/libLLVM.so"])
        .text();
    let unversioned = symbols.lines().filter_map(|symbol| symbol.split('@').next());
    beside_llvm("symbols of libLLVM", &unversioned.filter(|name| name.starts_with("_Z")).collect());

    let [cached, plain] = best_in_turns(7, |side| match side {
        0 => {
            let cache = Cache::default();
            each(&kernels, |name| cache.get(name))
        }
        _ => each(&kernels, |name| demangle(name)),
    });
    let job = format!("demangle the names of all {} kernels through a new cache", kernels.len());
    compare(&job, cached, "no cache", plain);
}

/// The name of each kernel for each target, so most names come several times.
fn kernel_names() -> Vec<String> {
    let mut names = Vec::new();
    for entry in Container::map(inputs::rocsparse()).unwrap().entries() {
        let object = AmdObject::parse(entry.unwrap().data().clone()).unwrap();
        names.extend(object.kernels().unwrap().into_iter().map(|kernel| kernel.name.into_owned()));
    }
    names
}

fn each<N, T>(names: impl IntoIterator<Item = N>, job: impl Fn(N) -> T) -> Cost {
    bench::function(|| names.into_iter().for_each(|name| drop(black_box(job(name)))))
}

fn beside_llvm(what: &str, names: &BTreeSet<&str>) {
    let dir = tempdir().unwrap();
    let list = dir.path().join("names");
    fs::write(&list, names.iter().flat_map(|name| [name, "\n"]).collect::<String>()).unwrap();
    let [ours, theirs] = best_in_turns(7, |side| match side {
        0 => each(names, |name| demangle(name)),
        _ => bench::process(llvm("llvm-cxxfilt").stdin(File::open(&list).unwrap())),
    });
    compare(&format!("demangle the {} {what}", names.len()), ours, "llvm-cxxfilt", theirs);
}
