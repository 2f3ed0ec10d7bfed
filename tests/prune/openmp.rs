//! Libraries and programs with OpenMP's images.

use std::fs;
use std::path::Path;
use std::process::Command;

use gpuobj_object::Container;
use testkit::{RunExt, llvm};

use crate::{assert_readelf_is_content, prune, size};

/// Each image has a table of 40 kB.
const SOURCE: &str = r#"
void scale(long *a) {
#pragma omp target map(tofrom : a[:1])
  {
    static const volatile long table[5000] = {1};
    *a = table[*a];
  }
}
"#;

/// It stands in for OpenMP's runtime, and writes out the images that are registered with it.
const RUNTIME: &str = r#"
#include <stdio.h>
struct Image { const char *start, *end, *first_symbol, *last_symbol; };
struct Registry { int count; struct Image *images; };
void __tgt_register_lib(struct Registry *registry) {
  for (struct Image *image = registry->images; image < registry->images + registry->count; image++)
    fwrite(image->start, 1, image->end - image->start, stdout);
}
void __tgt_unregister_lib(void) {}
void __tgt_target_kernel(void) {}
int main(void) { return 0; }
"#;

fn images(file: &Path, targets: &[&str]) -> Vec<u8> {
    let entries = Container::read(file).unwrap().entries().map(Result::unwrap);
    entries
        .filter(|entry| targets.iter().any(|t| entry.is_for(t)))
        .flat_map(|e| e.data().to_vec())
        .collect()
}

#[test]
#[ignore = "needs clang and lld"]
fn openmps_runtime_is_handed_only_the_kept_images() {
    let folder = testkit::tempdir().unwrap();
    let clang = |arguments: &str| {
        let mut clang = llvm("clang");
        clang.current_dir(&folder).args(arguments.split(' '));
        clang
    };
    let openmp = "-O1 -fopenmp --offload-arch=gfx90a,gfx942,gfx1100 -nogpulib";
    fs::write(folder.path().join("scale.c"), SOURCE).unwrap();
    clang(&format!("{openmp} -fPIC -c scale.c")).text();
    clang("-fPIC -xc -c - -o runtime.o").text_with(RUNTIME);
    let [input, output] = ["input", "output"].map(|name| folder.path().join(name));
    for linking in
        ["-fuse-ld=bfd -shared", "-fuse-ld=lld -pie -Wl,-z,pack-relative-relocs", "-no-pie -s"]
    {
        let rest = "-nodefaultlibs -lc -Xoffload-linker --unresolved-symbols=ignore-all";
        clang(&format!("{openmp} {linking} scale.o runtime.o {rest} -o input")).text();
        for keep in [&["gfx90a"][..], &["gfx1100", "gfx942"]] {
            prune(&input, keep, &output).text();
            assert_readelf_is_content(&output);
            assert!(size(&output) + 35_000 * (3 - keep.len() as u64) < size(&input));

            let listing = llvm("llvm-objdump").arg("--offloading").arg(&output).text();
            assert_eq!(listing.matches("OFFLOADING IMAGE").count(), keep.len());
            let registered = match linking.contains("-shared") {
                true => Command::new("true").env("LD_PRELOAD", &output).run(),
                false => Command::new(&output).run(),
            };
            assert!(
                registered.status.success() && registered.stdout == images(&input, keep),
                "{linking}"
            );
        }
    }
}
