//! The examples in the README and the manual, run as they are written.

use std::fs;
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
    for name in ["samples/saxpy.hip", "samples/saxpy.hipfb"] {
        fs::copy(workspace().join(name), folder.path().join(name)).unwrap();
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

#[test]
fn the_manual_shows_real_output_for_the_sample() {
    let mut count = 0;
    for entry in fs::read_dir(workspace().join("docs")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "md") {
            continue;
        }
        let page = fs::read_to_string(path).unwrap();
        for (command, shown) in examples(&page) {
            let marks = [" samples/saxpy.hipfb", "gpuobj decode", " clang22-O2."];
            if marks.iter().any(|mark| command.contains(mark)) {
                check(command, &shown);
                count += 1;
            }
        }
    }
    assert!(count >= 4);
}
