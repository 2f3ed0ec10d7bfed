//! Bundles, packages and slices of files.

use std::os::fd::AsRawFd;

use testkit::{RunExt, llvm};

use crate::client::*;

/// An entry's ID, an ID that is asked for, and whether the entry answers it. `@` is `amdgcn-amd-amdhsa`.
const MATCHES: &[(&str, &str, bool)] = &[
    ("hipv4-@--gfx906", "hip-@--gfx906", true),
    ("hipv4-@--gfx906", "hipv4-@--gfx906:xnack+", true),
    ("hipv4-@--gfx906", "hipv4-@-gfx906", true),
    ("hipv4-@--gfx906", "hipv4-@-unknown-gfx906", true),
    ("hipv4-@--gfx906", "hipv4-@-llvm-gfx906", true),
    ("hipv4-@--gfx906", "openmp-@--gfx906", true),
    ("hipv4-@--gfx906", "hcc-@--gfx906", false),
    ("hipv4-@--gfx906", "hipv4-amdgcn-amd-amdpal--gfx906", false),
    ("hipv4-@--gfx906", "hipv4-@--gfx9-generic", false),
    ("hipv4-@--gfx906", "hipv4-@--gfx906:other+", false),
    ("hipv4-@--gfx906", "hipv4-@--GFX906", false),
    ("hipv4-@--gfx906", "gfx906", false),
    ("hip-@-gfx906", "hipv4-@--gfx906:xnack-", true),
    ("openmp-@--gfx906", "hipv4-@--gfx906", true),
    ("hipv4-@--gfx906:xnack+:sramecc-", "hipv4-@--gfx906:sramecc-:xnack+", true),
    ("hipv4-@--gfx906:xnack+:sramecc-", "hipv4-@--gfx906:xnack+", false),
    ("hipv4-@--gfx906:xnack+", "hipv4-@--gfx906:xnack-", false),
    ("hipv4-@--gfx9-generic", "hipv4-@--gfx906", false),
    ("hipv4-@--gfx9-generic", "hipv4-@--gfx9-generic", true),
    ("hipv4-@--gfx941", "hipv4-@--gfx941:xnack-", true),
    ("hip-spirv64-amd-amdhsa--amdgcnspirv", "hipv4-spirv64-amd-amdhsa-unknown-amdgcnspirv", true),
    ("hip-spirv64-amd-amdhsa--amdgcnspirv", "hipv4-@--gfx906", false),
];

/// A bundle of one entry, laid out as in clang's `ClangOffloadBundler.rst`.
fn bundle_of(id: &str, contents: &[u8]) -> Vec<u8> {
    let magic = b"__CLANG_OFFLOAD_BUNDLE__";
    let offset = magic.len() + 4 * 8 + id.len();
    let numbers = [1, offset, contents.len(), id.len()].map(|n| (n as u64).to_le_bytes());
    [magic, numbers.as_flattened(), id.as_bytes(), contents].concat()
}

/// comgr 6.3.3 passes this too.
pub fn bundle_ids_match() {
    for &(entry, query, answers) in MATCHES {
        let [entry, query] = [entry, query].map(|id| id.replace('@', "amdgcn-amd-amdhsa"));
        let job = Job::new("gfx906", NO_LANGUAGE, &[]);
        with_array(&[&query], |ids, count| {
            must!(action_info_set_bundle_entry_ids(job.0, ids, count))
        });
        let bundle = File::new(kind::OBJ_BUNDLE, "in.fb", bundle_of(&entry, b"code"));
        let found = job.make(UNBUNDLE, &[bundle], kind::EXECUTABLE, &format!("in-{query}.o"));
        assert_eq!(text(&found.bytes), if answers { "code" } else { "" }, "{entry} for {query}");
    }
}

/// HIP 5.6 passes an offset with the size of the whole file. comgr 6.3.3 passes this too.
pub fn slices_may_pass_the_end() {
    let folder = testkit::tempdir().unwrap();
    let path = folder.path().join("file");
    std::fs::write(&path, "abcdef").unwrap();
    let file = std::fs::File::open(path).unwrap();
    let data = get!(create_data(kind::BYTES)).unwrap();
    for (offset, size, expected) in [(2, 6, "cdef\0\0"), (9, 3, "\0\0\0"), (1, u64::MAX, "bcdef\0")]
    {
        must!(set_data_from_file_slice(data, file.as_raw_fd(), offset, size));
        assert_eq!(fetch!(get_data(data)).unwrap(), expected.as_bytes());
    }
}

/// Each image's triple, processor and bytes.
const IMAGES: [(&str, &str, &[u8]); 7] = [
    ("amdgcn-amd-amdhsa", "gfx90a:xnack+", b"\x7fELF for xnack+"),
    ("amdgcn-amd-amdhsa", "gfx90a:xnack-", b"\x7fELF for xnack-"),
    ("amdgcn-amd-amdhsa", "gfx11-generic", b"BC\xc0\xde for gfx11"),
    ("amdgcn-amd-amdhsa", "gfx906", b"text, which has no kind"),
    ("spirv64-amd-amdhsa", "amdgcnspirv", b"\x03\x02\x23\x07 for all"),
    ("nvptx64-nvidia-cuda", "sm_90", b"\x50\xed\x55\xba for sm_90"),
    ("x86_64-unknown-linux-gnu", "generic", b"\x7fELF for the host"),
];

pub fn packages_give_their_images() {
    let folder = testkit::tempdir().unwrap();
    let mut packager = llvm("clang-offload-packager");
    for (index, (triple, arch, bytes)) in IMAGES.iter().enumerate() {
        std::fs::write(folder.path().join(format!("{index}.o")), bytes).unwrap();
        packager.arg(format!("--image=file={index}.o,triple={triple},arch={arch},kind=hip"));
    }
    packager.args(["-o", "package"]).current_dir(&folder).text();
    let bytes = std::fs::read(folder.path().join("package")).unwrap();
    let package = File::new(kind::PACKAGE, "a/lib.bin", &bytes);

    let unpackage = |file: &File, ids: &[&str]| {
        let job = Job::new("gfx906", NO_LANGUAGE, &[]);
        with_array(ids, |ids, count| {
            must!(action_info_set_package_entry_ids(job.0, ids, count / 2))
        });
        job.run(UNPACKAGE, std::slice::from_ref(file))
    };
    let image = |index: usize, kind, extension| {
        let (triple, arch, bytes) = IMAGES[index];
        File::new(kind, &format!("lib-{triple}-{arch}.{extension}"), bytes)
    };
    let amd = "amdgcn-amd-amdhsa";
    let [on, off] = [0, 1].map(|index| image(index, kind::EXECUTABLE, "o"));
    for (ids, expected) in [
        (&[amd, "gfx90a:sramecc+:xnack-"][..], vec![off.clone()]),
        (&[amd, "gfx90a", amd, "gfx90a:xnack+"], vec![on, off]),
        (&[amd, "gfx11-generic", amd, "gfx1030"], vec![image(2, kind::BC, "bc")]),
        (&[IMAGES[4].0, "amdgcnspirv"], vec![image(4, kind::SPIRV, "spv")]),
        (&[IMAGES[5].0, "sm_90"], vec![image(5, kind::FATBIN, "fatbin")]),
        (&[IMAGES[6].0, "znver4"], vec![image(6, kind::EXECUTABLE, "o")]),
        (&["amdgcn-amd-amdpal", "gfx90a"], vec![]),
    ] {
        let outcome = unpackage(&package, ids);
        assert_eq!((outcome.status, outcome.files), (0, expected), "{ids:?}: {}", outcome.log);
    }

    unpackage(&package, &[amd, "gfx906"]).assert_failed(INVALID_ARGUMENT, "gfx906");
    let wrong_kind = File { kind: kind::FATBIN, ..package };
    unpackage(&wrong_kind, &[]).assert_failed(INVALID_ARGUMENT, "PACKAGE");
    let cut = File::new(kind::PACKAGE, "cut", &bytes[..bytes.len() - 9]);
    unpackage(&cut, &[amd, "gfx90a"]).assert_failed(ERROR, "cut: ");
    unpackage(&File::new(kind::PACKAGE, "object", saxpy()), &[])
        .assert_failed(ERROR, "not an offload");
}
