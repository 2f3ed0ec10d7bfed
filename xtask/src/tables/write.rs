//! Merging what was learnt for each processor into the text of the tables.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;
use gpuobj_isa::Family;
use gpuobj_isa::rules::syntax::{NameRow, Processors, Row, Variant};

use super::Learnt;

const HEADER: &str =
    "# Written by `cargo xtask tables`, from LLVM 22's answers. README.md explains the format.\n";

pub fn write(folder: &Path, families: &[Family], all: &[Learnt]) -> Result<()> {
    for &family in families {
        fs::write(folder.join(family.name()).with_extension("txt"), family_text(family, all)?)?;
    }
    let mut names: BTreeMap<_, Processors> = BTreeMap::new();
    for learnt in all {
        for name in &learnt.names {
            names.entry((name.list, name.value, name.text)).or_default().insert(learnt.dialect);
        }
    }
    let mut text = format!("{HEADER}\n# list, value, name, processors\n");
    for ((list, value, name), processors) in names {
        writeln!(text, "{}", NameRow { list, value, text: name.to_owned(), processors })?;
    }
    Ok(fs::write(folder.join("names.txt"), text)?)
}

fn family_text(family: Family, all: &[Learnt]) -> Result<String> {
    let mut rows: BTreeMap<(u32, &str, Vec<&Variant>), Processors> = BTreeMap::new();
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
