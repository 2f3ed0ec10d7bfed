//! Flags and JSON fields that were released stay, with the type that they had.
//!
//! `interface.txt` may only grow, which `scripts/compatibility` enforces. `BLESS=1` adds what is new.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::Value;
use testkit::{RunExt, tempdir};

const LIST: &str = "tests/library/interface.txt";

/// Commands whose JSON is compared. Between them, each field has a value at least once.
const QUESTIONS: &str = include_str!("questions.txt");

/// The keys under these come from the input.
const OPEN_MAPS: [&str; 5] = ["mix", "mnemonics", "descriptors", "descriptor", "registers"];

/// `GPUOBJ_RELEASE` names another build of the command, to record a release's interface.
fn gpuobj() -> Command {
    Command::new(std::env::var_os("GPUOBJ_RELEASE").unwrap_or(env!("CARGO_BIN_EXE_gpuobj").into()))
}

/// Adds the flags of a command.
fn add_flags(command: &str, found: &mut BTreeSet<String>) {
    let help = gpuobj().args(command.split(' ').skip(1)).arg("-h").text();
    found.insert(format!("command {command}"));
    let mut flag = "";
    for line in help.lines().take_while(|line| !line.starts_with("Examples")) {
        let names = line.split_whitespace().take_while(|word| word.starts_with('-'));
        for name in names.filter(|_| line.starts_with("  -") || line.starts_with("      --")) {
            flag = name.split([',', '[', '=']).next().unwrap();
            found.insert(format!("flag {command} {flag}"));
        }
    }
    assert!(!flag.is_empty(), "{help}");
}

/// The completion script is made from the same definitions as the parser, and is not wrapped.
fn add_commands_and_values(found: &mut BTreeSet<String>) {
    let script = gpuobj().args(["generate", "completions", "bash"]).text();
    let mut command = String::new();
    let mut flag = "";
    for line in script.lines().map(str::trim) {
        if let Some(name) = line
            .strip_suffix(')')
            .filter(|name| name.starts_with("gpuobj") && !name.contains([',', '(']))
        {
            command = name.replace("__subcmd__", " ").replace("__", " ");
            if !command.contains(" help") {
                add_flags(&command, found);
            }
        } else if let Some(name) = line.strip_suffix(')').filter(|name| name.starts_with('-')) {
            flag = name;
        } else if let Some(values) = line.strip_prefix("COMPREPLY=($(compgen -W \"") {
            let values = values
                .split('"')
                .next()
                .unwrap()
                .split(' ')
                .filter(|value| !value.starts_with('$'));
            found.extend(values.map(|value| format!("value {command} {flag} {value}")));
        }
    }
}

fn add_fields(path: &str, value: &Value, found: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => None,
        Value::Bool(_) => Some("boolean"),
        Value::Number(_) => Some("number"),
        Value::String(_) => Some("string"),
        Value::Array(items) => {
            items.iter().for_each(|item| add_fields(&format!("{path}[]"), item, found));
            Some("array")
        }
        Value::Object(_) if OPEN_MAPS.iter().any(|key| path.ends_with(key)) => Some("object"),
        Value::Object(fields) => {
            fields
                .iter()
                .for_each(|(key, field)| add_fields(&format!("{path}.{key}"), field, found));
            Some("object")
        }
    };
    found.insert(kind.map_or_else(|| path.to_owned(), |kind| format!("{path} {kind}")));
}

fn offered() -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    add_commands_and_values(&mut found);
    let folder = tempdir().unwrap();
    for question in QUESTIONS.lines().filter(|line| !line.starts_with('#')) {
        let question = question.replace("OUT", folder.path().join("out").to_str().unwrap());
        let arguments = shlex::split(&question).unwrap();
        let mut command = gpuobj();
        command.env_clear().env("AMD_COMGR_CACHE_DIR", folder.path());
        match serde_json::from_slice(&command.args(&arguments).arg("--json").run().stdout) {
            Ok(json) => add_fields(&format!("json {} ", arguments[0]), &json, &mut found),
            Err(error) => {
                assert!(std::env::var_os("GPUOBJ_RELEASE").is_some(), "{question}: {error}")
            }
        }
    }
    found
}

#[test]
fn every_flag_and_json_field_in_the_list_is_still_there_and_none_is_missing_from_it() {
    let offered = offered();
    let mut listed =
        BTreeSet::from_iter(fs::read_to_string(LIST).unwrap().lines().map(str::to_owned));
    // A field that was only ever seen as null may have gained a type.
    let has =
        |lines: &BTreeSet<String>, line: &String| lines.contains(line) || has_type(lines, line);
    let lost = Vec::from_iter(listed.iter().filter(|line| !has(&offered, line)));
    assert!(lost.is_empty(), "released, and now gone: {lost:#?}");

    let new = Vec::from_iter(
        offered.iter().filter(|line| !has(&listed, line) && !has_type(&offered, line)),
    );
    if std::env::var_os("BLESS").is_some() {
        listed.extend(new.into_iter().cloned());
        fs::write(LIST, String::from_iter(listed.iter().map(|line| format!("{line}\n")))).unwrap();
    } else {
        assert!(new.is_empty(), "run with BLESS=1 to promise these for good: {new:#?}");
    }
}

/// Whether a line for a null field is covered by one that gives the field's type.
fn has_type(lines: &BTreeSet<String>, line: &str) -> bool {
    line.starts_with("json") && lines.range(format!("{line} ")..format!("{line}!")).next().is_some()
}
