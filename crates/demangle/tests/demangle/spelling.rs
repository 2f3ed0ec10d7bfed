//! Names as `llvm-cxxfilt` 22 prints them.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use gpuobj_demangle::demangle;
use gpuobj_object::{Container, ErrorKind};
use testkit::{RunExt, inputs, llvm};

use crate::known_names;
use crate::parts::assert_parts_agree;

#[test]
fn names_are_spelled_as_llvm_does() {
    for (mangled, text) in known_names() {
        assert_eq!(demangle(mangled), text);
    }
}

/// Asserts that every name reads as LLVM's does, and returns LLVM's texts.
fn compare_with_llvm(names: &BTreeSet<String>) -> Vec<String> {
    let lines: String = names.iter().flat_map(|name| [name, "\n"]).collect();
    let texts: Vec<_> = llvm("llvm-cxxfilt").text_with(lines).lines().map(String::from).collect();
    assert_eq!(texts.len(), names.len());
    for (name, text) in names.iter().zip(&texts) {
        assert_eq!(demangle(name), *text, "{name}");
    }
    texts
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_known_names_are_llvms() {
    let (mangled, texts): (Vec<_>, Vec<_>) = known_names().unzip();
    assert_eq!(llvm("llvm-cxxfilt").args(mangled).text().lines().collect::<Vec<_>>(), texts);
}

/// Adds the mangled names in a file's string tables, which hold its symbols and DWARF linkage names.
fn collect_names(file: &[u8], names: &mut BTreeSet<String>) {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte);
    for before in memchr::memmem::find_iter(file, b"\0_Z") {
        let rest = &file[before + 1..];
        let name = &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())];
        if name.iter().all(is_in_name) {
            names.insert(String::from_utf8(name.to_vec()).unwrap());
        }
    }
}

/// The names in the host's code and in each code object of a library, or of a folder's libraries.
fn collect_library(path: &Path, names: &mut BTreeSet<String>) {
    if path.is_dir() {
        for child in fs::read_dir(path).unwrap() {
            collect_library(&child.unwrap().path(), names);
        }
    } else if path.file_name().unwrap().to_str().unwrap().contains(".so") {
        let container = Container::map(path).unwrap();
        collect_names(container.data(), names);
        for entry in container.entries() {
            match entry {
                Ok(entry) => collect_names(entry.data(), names),
                Err(error) => assert_eq!(error.kind(), ErrorKind::Unrecognized, "{error}"),
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM 22 and the real libraries"]
fn every_name_in_real_libraries_is_llvms() {
    for (library, least_count) in [
        (inputs::rocrand(), 700),
        (inputs::rocsparse(), 30_000),
        (inputs::jax(), 10_000),
        (inputs::bitsandbytes(), 700),
        ("/usr/lib/llvm-22/lib/libLLVM.so.22.1".into(), 30_000),
        ("/usr/lib/llvm-22/lib/libclang-cpp.so.22.1".into(), 30_000),
    ] {
        let mut names = BTreeSet::new();
        collect_library(&library, &mut names);
        println!("{}: {} names", library.display(), names.len());
        assert!(names.len() >= least_count);
        for (name, text) in names.iter().zip(compare_with_llvm(&names)) {
            assert_parts_agree(name, &text);
        }
    }
}

/// Makes random names from the rules in `grammar.txt`.
struct Generator {
    forms: HashMap<&'static str, Vec<&'static str>>,
    rng: fastrand::Rng,
}

impl Generator {
    fn new() -> Self {
        let mut forms = HashMap::<_, Vec<_>>::new();
        for line in include_str!("../grammar.txt").lines().filter(|line| !line.starts_with('#')) {
            if let Some((rule, rest)) = line.split_once(' ') {
                forms.entry(rule).or_default().extend(rest.split_whitespace());
            }
        }
        Self { forms, rng: fastrand::Rng::with_seed(4) }
    }

    /// Once `depth` is used up, forms that mention few rules are preferred, so that the name ends.
    fn write(&mut self, rule: &str, depth: u32, name: &mut String) {
        let forms = &self.forms[rule];
        let draws = if depth == 0 { 5 } else { 1 };
        let drawn = (0..draws).map(|_| forms[self.rng.usize(..forms.len())]);
        let mut form = drawn.min_by_key(|form| form.matches('<').count()).unwrap();
        while let Some((letters, rest)) = form.split_once('<') {
            let (inner_rule, rest) = rest.split_once('>').unwrap();
            name.push_str(letters);
            self.write(inner_rule, depth.saturating_sub(1), name);
            form = rest;
        }
        name.push_str(form);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn random_names_from_the_whole_grammar_are_llvms() {
    let mut generator = Generator::new();
    let mut names = BTreeSet::new();
    for count in 0..100_000 {
        let mut name = String::from("_Z");
        generator.write("encoding", 1 + count % 4, &mut name);
        names.insert(name);
    }
    let texts = compare_with_llvm(&names);
    let valid = names.iter().zip(&texts).filter(|(name, text)| name != text).count();
    println!("{valid} of {} names are valid", names.len());
    assert!(valid > names.len() / 2);
}
