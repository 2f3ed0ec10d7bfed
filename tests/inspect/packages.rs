//! Wheels, tarballs, conda and Debian packages.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use gpuobj_object::layout::ELF_MAGIC;
use serde_json::{Value, json};
use testkit::{RunExt, inputs, tempdir};

use super::support::*;

fn tar_header(name: &str, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn tarball(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut tarball = Vec::new();
    for (name, data) in files {
        tarball.extend(tar_header(name, data.len() as u64));
        tarball.extend(*data);
        tarball.resize(tarball.len().next_multiple_of(512), 0);
    }
    tarball
}

fn zstd(data: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(data, 1).unwrap()
}

fn members(json: &str) -> Vec<String> {
    let rows: Vec<Value> = serde_json::from_str(json).unwrap();
    column(&rows, "member").into_iter().map(str::to_owned).collect()
}

/// The rows of `list` or `kernels`, with the path in the package or the folder in place of the
/// fields that say where the bytes are.
fn placed(command: &str, input: &Path) -> Vec<Value> {
    let mut rows = rows(&mut gpuobj(command, input));
    for row in &mut rows {
        let found =
            Path::new(row["file"].as_str().unwrap()).strip_prefix(input).unwrap().to_owned();
        row["file"] = if input.is_dir() { json!(found) } else { row["member"].clone() };
        row["member"].take();
        row["uri"].take();
    }
    rows.sort_by_cached_key(|row| row["file"].to_string());
    rows
}

#[test]
#[ignore = "needs zip, tar, xz, zstd, bzip2 and dpkg-deb"]
fn each_kind_of_package_lists_as_its_folder_does() {
    let dir = tempdir().unwrap();
    let long_name = format!("tree/{}/k.hsaco", "long ".repeat(40));
    write(dir.path(), &long_name, saxpy_object("gfx942"));
    write(dir.path(), "tree/lib/a.hipfb", fs::read(saxpy()).unwrap());
    write(dir.path(), "tree/lib/b.aks2", fs::read(sample("demo.aks2")).unwrap());
    write(dir.path(), "tree/lib/c.o", fs::read(sample("magic-inside.o")).unwrap());
    write(dir.path(), "tree/notes.txt", "PK is not enough");
    let control = "Package: x\nVersion: 1\nArchitecture: all\nMaintainer: x\nDescription: x\n";
    write(dir.path(), "tree/DEBIAN/control", control);
    let script = "cd tree && ln -s a.hipfb lib/link && zip -qry ../deflated . && zip -qry0 ../stored .
        tar cf ../gnu . && tar cf ../pax --format=pax . && tar czf ../gzip . && tar cJf ../xz .
        tar cjf ../bzip2 . && tar cf ../pkg-x.tar.zst --zstd . && cd .. && zip -q0 conda pkg-x.tar.zst
        chmod -R 755 tree && dpkg-deb -Zxz -b tree deb && dpkg-deb -Znone -b tree plain-deb";
    Command::new("sh").args(["-ec", script]).current_dir(&dir).text();

    let expected = placed("list", &dir.path().join("tree"));
    assert_eq!(expected.len(), 1 + 3 + 1 + 2);
    let packages =
        "deflated.zip stored.zip gnu pax gzip xz bzip2 pkg-x.tar.zst conda.zip deb plain-deb";
    for package in packages.split(' ') {
        assert_eq!(placed("list", &dir.path().join(package)), expected, "{package}");
    }
    assert_eq!(
        placed("kernels", &dir.path().join("deb")),
        placed("kernels", &dir.path().join("tree"))
    );
}

#[test]
#[ignore = "needs the wheels"]
fn the_bitsandbytes_wheel_has_three_vendors_code_and_lists_as_its_folder_does() {
    let listed = placed("list", &inputs::path("wheels/bitsandbytes.whl"));
    assert_eq!(listed, placed("list", &inputs::bitsandbytes()));
    let count = |format| listed.iter().filter(|row| row["format"] == format).count();
    assert_eq!(count("amdgpu_elf"), 218);
    assert!(["cubin", "ptx", "spirv", "zebin"].into_iter().all(|format| count(format) > 0));
}

#[test]
fn a_package_in_a_package_or_a_folder_is_opened_too() {
    let dir = tempdir().unwrap();
    let wheel = zip(&[("lib/k.hsaco", &saxpy_object("gfx90a"))]);
    write(dir.path(), "all.tar.zst", zstd(&tarball(&[("./dist/x.whl", &wheel)])));
    write(dir.path(), "one.zst", zstd(&saxpy_object("gfx942")));
    write(dir.path(), "text.zst", zstd(b"no code"));
    let listed = rows(&mut gpuobj("list", dir.path()));
    assert_eq!(column(&listed, "target"), ["gfx90a", "gfx942"]);
    assert_eq!(
        [&listed[0]["member"], &listed[1]["member"]],
        [&json!("dist/x.whl/lib/k.hsaco"), &Value::Null]
    );
    failure(gpuobj("list", dir.path().join("text.zst")).run(), &["text.zst", "no GPU code"]);
}

#[test]
fn unusual_packages_are_read_or_warned_of() {
    let object = saxpy_object("gfx90a");
    let list = |package: &[u8]| gpuobj("list", "-").arg("--json").run_with(package);
    let listed = |package: &[u8]| members(str::from_utf8(&list(package).stdout).unwrap());

    let mut v7 = tar::Header::new_old();
    v7.set_size(object.len() as u64);
    let mut tarball = tar::Builder::new(Vec::new());
    tarball.append_data(&mut v7, "k.co", &object[..]).unwrap();
    assert_eq!(listed(&zstd(&tarball.into_inner().unwrap())), ["k.co"]);

    let mut two = zip(&[("one.co", &object), ("two.co", &object)]);
    assert_eq!(listed(&[b"#!/usr/bin/env python3\n", &two[..]].concat()), ["one.co", "two.co"]);
    assert!(list(&two).stderr.is_empty());
    replace_all(&mut two, b"two.co", b"one.co");
    assert!(String::from_utf8_lossy(&list(&two).stderr).contains("1 of its members are not read"));
}

#[test]
fn every_command_takes_a_package() {
    let wheel = zip(&[("lib/k.hsaco", &saxpy_object("gfx90a"))]);
    for command in ["kernels", "symbols", "metadata", "disasm", "size"] {
        assert!(gpuobj(command, "-").text_with(&wheel).contains("saxpy"), "{command}");
    }
}

#[test]
fn a_damaged_member_does_not_hide_the_others() {
    let code = saxpy_object("gfx90a");
    let files = [("a", &code[..]), ("b", &code), ("c", &code)];
    let list = |package: Vec<u8>| gpuobj("list", "-").arg("--json").run_with(package);

    let mut wheel = zip(&files);
    let middle = wheel.len() / 2;
    wheel[middle] ^= 0xff;
    assert_eq!(members(&failure(list(wheel), &["member b"])), ["a", "c"]);

    let mut plain = tarball(&files);
    let second_header = plain.len() / 3;
    plain[second_header] ^= 0xff;
    assert_eq!(members(&failure(list(plain), &["damaged tarball"])), ["a", "c"]);

    let cut = zstd(&tarball(&files)[..2 * second_header - 1000]);
    assert_eq!(members(&failure(list(cut), &["member b", "truncated"])), ["a"]);
    let cut_code = zip(&[("a", &code[..3000]), ("b", &code)]);
    failure(list(cut_code), &["member a", "truncated"]);
    failure(list(zip(&files)[..5000].to_vec()), &["truncated or damaged ZIP"]);
}

#[test]
fn a_members_name_never_chooses_a_path_or_reaches_the_terminal() {
    let dir = tempdir().unwrap();
    let code = saxpy_object("gfx90a");
    let names = ["../../up", "/absolute", "..", "a\x1b[2Jb"];
    let package = write(dir.path(), "deep/in/x.tar", tarball(&names.map(|name| (name, &code[..]))));
    let output = dir.path().join("deep/out");
    let paths = extract(&package, &output, &[]);
    assert_eq!((paths.len(), fs::read_dir(&output).unwrap().count()), (4, 4));
    assert!(paths.iter().all(|path| path.parent() == Some(&output)));
    assert!(!gpuobj("list", &package).text().contains('\x1b'));
}

#[test]
fn packages_past_a_limit_are_refused_at_once() {
    let nest = |depth| (0..depth).fold(saxpy_object("gfx90a"), |inner, _| zip(&[("x", &inner)]));
    assert!(capped("list", &nest(6)).status.success());
    failure(capped("list", &nest(7)), &["limit of 6"]);

    let expansion = "limit of 500 times its size";
    let mebibyte = zstd(&[0; 1 << 20]);
    let huge_member = [zstd(&tar_header("zeros", 100 << 30)), mebibyte.repeat(100 << 10)].concat();
    failure(capped("list", &huge_member), &["member zeros", expansion]);
    let huge_file = [zstd(ELF_MAGIC), mebibyte.repeat(10 << 10)].concat();
    failure(capped("list", &huge_file), &[expansion]);

    let mut claim = zip(&[("big", &saxpy_object("gfx90a"))]);
    let directory = claim.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    claim[directory + 24..][..4].copy_from_slice(&(3_u32 << 30).to_le_bytes());
    failure(capped("list", &claim), &["member big", expansion]);

    // The end records of a ZIP64 file with a million members, whose directory is never read.
    let mut many = zip(&[("x", b"")]);
    many.write_all(
        &[&b"PK\x06\x06"[..], &[0; 28], &1_000_000_u64.to_le_bytes(), &[0; 16], b"PK\x06\x07"]
            .concat(),
    )
    .unwrap();
    failure(capped("list", &many), &["limit of 524288 members"]);
}

#[test]
fn random_damage_to_a_package_is_no_panic() {
    let aks2 = fs::read(sample("demo.aks2")).unwrap();
    let files = [("a", &saxpy_object("gfx90a")[..2000]), ("b", &aks2[..600])];
    let mut random = fastrand::Rng::with_seed(3);
    for package in [zip(&files), tarball(&files), zstd(&tarball(&files))] {
        let mut errors = 0;
        for _ in 0..2000 {
            let mut damaged = package.clone();
            damaged[random.usize(..package.len())] = random.u8(..);
            let members = gpuobj_package::Members::of(&damaged.into());
            errors += members.into_iter().flatten().filter(Result::is_err).count();
        }
        assert!(errors > 100, "{errors}");
    }
}
