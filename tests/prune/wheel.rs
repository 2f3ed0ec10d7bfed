//! Wheels.

use std::fs;
use std::path::Path;
use std::process::Command;

use gpuobj_object::Container;
use testkit::{RunExt, inputs};

use crate::fixture::{link, load};
use crate::refusals::assert_refused;
use crate::{prune, size};

/// Makes a wheel of a folder's files, with Python's own ZIP, CSV and hashes.
const PACK: &str = r#"
import base64, csv, hashlib, io, pathlib, sys, zipfile
root = pathlib.Path(sys.argv[1])
record = io.StringIO()
with zipfile.ZipFile(sys.argv[2], "w", zipfile.ZIP_DEFLATED) as wheel:
    for path in sorted(path for path in root.rglob("*") if path.is_file()):
        data, name = path.read_bytes(), str(path.relative_to(root))
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        csv.writer(record).writerow([name, "sha256=" + digest, len(data)])
        wheel.write(path, name)
    wheel.writestr("demo-1.dist-info/RECORD", record.getvalue() + "demo-1.dist-info/RECORD,,\r\n")
"#;

/// Checks the second wheel's `RECORD`, and prints the members that differ from the first's.
const COMPARE: &str = r#"
import base64, csv, hashlib, sys, zipfile
old, new = map(zipfile.ZipFile, sys.argv[1:])
assert sorted(old.namelist()) == sorted(new.namelist())
[record] = [name for name in new.namelist() if name.endswith(".dist-info/RECORD")]
for name, digest, size in csv.reader(new.read(record).decode().splitlines()):
    if name != record:
        data = new.read(name)
        assert digest == "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        assert int(size) == len(data)
for before in old.infolist():
    after = new.getinfo(before.filename)
    assert (before.external_attr >> 16 & 0o777, before.date_time) == (after.external_attr >> 16 & 0o777, after.date_time), before
    if (before.CRC, before.compress_size) != (after.CRC, after.compress_size) and before.filename != record:
        print(before.filename)
"#;

fn python(script: &str, paths: [&Path; 2]) -> String {
    Command::new("python3").args(["-c", script]).args(paths).text()
}

fn install(wheel: &Path, folder: &Path) {
    let mut pip = Command::new("python3");
    pip.args([
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-compile",
        "--target",
    ]);
    pip.arg(folder).arg(wheel).text();
}

#[test]
#[ignore = "needs clang, lld and pip"]
fn a_pruned_wheel_installs_and_its_libraries_load() {
    let folder = testkit::tempdir().unwrap();
    let [tree, installed, input, output] =
        ["tree", "installed", "input.whl", "demo-1-py3-none-any.whl"]
            .map(|name| folder.path().join(name));
    fs::create_dir_all(tree.join("demo-1.dist-info")).unwrap();
    fs::create_dir_all(tree.join("demo")).unwrap();
    let library = "demo/lib, \"one\".so";
    link(&tree.join(library), "first.plain.o second.compressed.o -fuse-ld=lld -shared");
    link(&tree.join("demo/host.so"), "-shared");
    fs::copy(inputs::workspace().join("samples/saxpy.hipfb"), tree.join("demo/other.hipfb"))
        .unwrap();
    fs::copy(inputs::workspace().join("samples/saxpy.tar.gz"), tree.join("demo/packed.tgz"))
        .unwrap();
    fs::write(tree.join("demo/__init__.py"), "").unwrap();
    fs::write(
        tree.join("demo-1.dist-info/METADATA"),
        "Metadata-Version: 2.1\nName: demo\nVersion: 1\n",
    )
    .unwrap();
    fs::write(
        tree.join("demo-1.dist-info/WHEEL"),
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    )
    .unwrap();
    python(PACK, [&tree, &input]);

    let warnings = String::from_utf8(prune(&input, &["gfx1030"], &output).run().stderr).unwrap();
    assert!(
        warnings.contains("demo/other.hipfb") && warnings.contains("nothing for gfx1030"),
        "{warnings}"
    );
    assert!(warnings.contains("demo/packed.tgz: it is a package"), "{warnings}");
    assert_eq!(python(COMPARE, [&input, &output]), format!("{library}\n"));
    assert!(size(&output) + 2 * 2 * 40_000 < size(&input));
    install(&output, &installed);
    let loaded = load(&installed.join(library), Some("answer"));
    assert_eq!((loaded.printed.as_str(), loaded.bundles.len()), ("42\n", 2));
    for bundle in &loaded.bundles {
        let entries = Container::read(bundle).unwrap().entries();
        assert!(entries.map(|entry| entry.unwrap().is_for("gfx1030")).eq([true]));
    }

    assert_refused(&mut prune(&input, &["gfx906"], &output), folder.path(), "nothing for gfx906");
    fs::write(tree.join("demo-1.dist-info/RECORD.jws"), "signature").unwrap();
    python(PACK, [&tree, &input]);
    assert_refused(&mut prune(&input, &["gfx1030"], &output), folder.path(), "is signed");
    let tarball = inputs::workspace().join("samples/saxpy.tar.gz");
    assert_refused(&mut prune(&tarball, &["gfx90a"], &output), folder.path(), "only wheels");
}

#[test]
#[ignore = "needs the wheels and Python"]
fn in_a_real_wheel_only_amds_libraries_change() {
    let folder = testkit::tempdir().unwrap();
    let input = inputs::path("wheels/bitsandbytes.whl");
    let output = folder.path().join("pruned.whl");
    prune(&input, &["gfx90a"], &output).text();
    let changed = python(COMPARE, [&input, &output]);
    assert!(changed.lines().map(|name| name.contains("_rocm")).eq([true; 6]), "{changed}");
}
