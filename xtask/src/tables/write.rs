//! Merging what was learnt for each processor into the text of the tables.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Error, Result};
use gpuobj_isa::Family;
use gpuobj_isa::rules::syntax::{self, NameRow, Processors, Row, Table, Variant};
use itertools::Itertools;

use super::Learnt;

const HEADER: &str =
    "# Written by `cargo xtask tables`, from LLVM's answers. README.md explains the format.\n";

/// Replaces the rows of the processors that were learnt, and keeps the others'.
pub fn write(folder: &Path, families: &[Family], all: &[Learnt]) -> Result<()> {
    for &family in families {
        let path = folder.join(family.name()).with_extension("txt");
        let old = fs::read_to_string(&path)?.parse().map_err(Error::msg)?;
        fs::write(path, family_text(family, &old, all)?)?;
    }
    let path = folder.join("names.txt");
    let old = fs::read_to_string(&path)?;
    let old: Vec<NameRow> =
        syntax::lines(&old).map(str::parse).try_collect().map_err(Error::msg)?;
    Ok(fs::write(path, names_text(&old, all)?)?)
}

/// What is left of a set without the processors that were learnt, if anything is.
fn kept(mut processors: Processors, all: &[Learnt]) -> Option<Processors> {
    all.iter().for_each(|learnt| processors.remove(learnt.dialect));
    (processors.bits() != 0).then_some(processors)
}

fn names_text(old: &[NameRow], all: &[Learnt]) -> Result<String> {
    let mut names: BTreeMap<_, Processors> = BTreeMap::new();
    for row in old {
        names.extend(
            kept(row.processors, all).map(|kept| ((row.list, row.value, &*row.text), kept)),
        );
    }
    for learnt in all {
        for name in &learnt.names {
            names.entry((name.list, name.value, name.text)).or_default().insert(learnt.dialect);
        }
    }
    let mut text = format!("{HEADER}\n# list, value, name, processors\n");
    for ((list, value, name), processors) in names {
        writeln!(text, "{}", NameRow { list, value, text: name.to_owned(), processors })?;
    }
    Ok(text)
}

fn family_text(family: Family, old: &Table, all: &[Learnt]) -> Result<String> {
    let mut rows: BTreeMap<(u32, &str, Vec<&Variant>), Processors> = BTreeMap::new();
    for row in &old.rows {
        let key = (row.opcode, &*row.mnemonic, old.signatures[&row.signature].iter().collect());
        rows.extend(kept(row.processors, all).map(|kept| (key, kept)));
    }
    for learnt in all {
        let mut signatures: BTreeMap<(u32, &str), Vec<&Variant>> = BTreeMap::new();
        for (form, fit) in learnt.forms.iter().filter(|(form, _)| form.family == family) {
            signatures.entry((form.opcode, &fit.mnemonic)).or_default().push(&fit.variant);
        }
        for ((opcode, mnemonic), mut variants) in signatures {
            variants.sort();
            variants.dedup();
            rows.entry((opcode, mnemonic, variants)).or_default().insert(learnt.dialect);
        }
    }
    // Older processors first, so that adding a new one renames no signature.
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_by_key(|((opcode, mnemonic, _), processors)| {
        (processors.bits().trailing_zeros(), *opcode, *mnemonic)
    });

    // A signature is named after the first instruction that has it.
    let (mut named, mut uses) = (HashMap::new(), HashMap::new());
    let (mut signatures, mut lines) = (String::new(), Vec::new());
    for ((opcode, mnemonic, variants), processors) in &rows {
        if !named.contains_key(variants) {
            let stem = mnemonic.replace("v_dual_", "");
            let stem = stem.strip_prefix("v_").or(stem.strip_prefix("s_")).unwrap_or(&stem);
            let count = uses.entry(stem.to_owned()).and_modify(|count| *count += 1).or_insert(1);
            let name = format!("{stem}#{count}");
            writeln!(signatures, "{name}:")?;
            variants.iter().try_for_each(|variant| writeln!(signatures, "  {variant}"))?;
            named.insert(variants, name);
        }
        let (mnemonic, signature) = (mnemonic.to_string(), named[variants].clone());
        lines.push(Row { opcode: *opcode, mnemonic, signature, processors: *processors });
    }
    lines.sort_by_key(|row| row.opcode);
    let lines: String = lines.iter().map(|row| format!("{row}\n")).collect();
    Ok(format!(
        "{HEADER}\n# opcode, mnemonic, signature, processors\n{lines}\n# signatures\n{signatures}"
    ))
}
