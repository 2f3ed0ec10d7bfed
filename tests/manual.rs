//! The README and the manual: their examples run as they are written, and their links lead somewhere.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use testkit::RunExt;
use testkit::inputs::workspace;

/// The commands of a page's `console` blocks, each with the output that the page shows.
fn examples(page: &str) -> Vec<(&str, Vec<&str>)> {
    let blocks = page.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next());
    let mut examples: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in blocks.flat_map(str::lines) {
        match (line.strip_prefix("$ "), examples.last_mut()) {
            (Some(command), _) => examples.push((command, Vec::new())),
            (None, Some((_, output))) => output.push(line),
            (None, None) => panic!("output before any command: {line}"),
        }
    }
    examples
}

/// Runs an example in a folder that has the samples. A line of `…` stands for any lines.
fn check(command: &str, shown: &[&str]) {
    let folder = testkit::tempdir().unwrap();
    fs::create_dir(folder.path().join("samples")).unwrap();
    for sample in fs::read_dir(workspace().join("samples")).unwrap().map(Result::unwrap) {
        fs::copy(sample.path(), folder.path().join("samples").join(sample.file_name())).unwrap();
    }
    for name in ["agent-memory-violation.txt", "clang22-O2.hsaco", "clang22-O2.core.zst"] {
        let sample = workspace().join("tests/samples/faults").join(name);
        fs::copy(sample, folder.path().join(name)).unwrap();
    }
    let arguments =
        command.strip_prefix("gpuobj ").or(command.strip_prefix("cargo run -q --release -- "));
    let mut gpuobj = Command::new(env!("CARGO_BIN_EXE_gpuobj"));
    gpuobj.args(shlex::split(arguments.expect(command)).unwrap());
    let output = gpuobj.current_dir(&folder).env_remove("COLUMNS").run();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let printed: Vec<&str> = text.lines().map(str::trim_end).collect();

    let mut rest = &printed[..];
    for (index, part) in shown.split(|line| line.trim() == "…").enumerate() {
        let found =
            (0..=rest.len()).find(|&at| rest[at..].starts_with(part) && (index > 0 || at == 0));
        rest = &rest[found.unwrap_or_else(|| panic!("`{command}` printed\n{text}")) + part.len()..];
    }
    assert!(
        rest.is_empty() || shown.last().is_some_and(|line| line.trim() == "…"),
        "`{command}` printed\n{text}"
    );
}

#[test]
fn the_readme_shows_real_output() {
    let page = fs::read_to_string(workspace().join("README.md")).unwrap();
    let examples = examples(&page);
    assert!(examples.len() >= 3);
    examples.iter().for_each(|(command, shown)| check(command, shown));
}

fn pages() -> Vec<PathBuf> {
    let files = fs::read_dir(workspace().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

#[test]
fn the_manual_shows_real_output_for_the_samples() {
    let mut count = 0;
    for page in pages() {
        for (command, shown) in examples(&fs::read_to_string(page).unwrap()) {
            let marks = [" samples/", "gpuobj decode", " clang22-O2."];
            if command.starts_with("gpuobj ") && marks.iter().any(|mark| command.contains(mark)) {
                check(command, &shown);
                count += 1;
            }
        }
    }
    assert!(count >= 12);
}

/// The names by which GitHub lets a link lead to a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let others = ["README.md", "CONTRIBUTING.md"].map(|name| workspace().join(name));
    let mut count = 0;
    for page in pages().into_iter().chain(others) {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor =
                || anchors(&fs::read_to_string(&target).unwrap()).iter().any(|it| it == anchor);
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{page:?}: {link}");
            count += 1;
        }
    }
    assert!(count > 50);
}

#[test]
fn the_reference_names_every_json_field() {
    let reference = fs::read_to_string(workspace().join("docs/json.md")).unwrap();
    let interface = fs::read_to_string(workspace().join("tests/library/interface.txt")).unwrap();
    let paths = interface.lines().filter_map(|line| line.strip_prefix("json ")?.split(' ').nth(1));
    // The keys of `flags` are the names of registers.
    let paths = paths.filter(|path| !path.contains(".flags."));
    let fields = paths.filter_map(|path| Some(path.rsplit_once('.')?.1.trim_end_matches("[]")));
    let fields = BTreeSet::from_iter(fields);
    assert!(fields.len() > 100);
    let missing =
        Vec::from_iter(fields.iter().filter(|it| !reference.contains(&format!("`{it}`"))));
    assert!(missing.is_empty(), "{missing:?}");
}
