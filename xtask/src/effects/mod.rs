//! `cargo xtask effects`: makes `crates/isa/tables/effects.txt` from LLVM's `MCInstrDesc`.
//!
//! An operand's role is found by changing its register, and seeing which of LLVM's operands follow.

mod corrections;
mod row;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, ensure};
use gpuobj_isa::rules::Dialect;
use rayon::prelude::*;

use crate::llvm::{Llvm, OPCODES};
use row::Row;

/// Processors that have, between them, every mnemonic that LLVM 22 describes.
const PROCESSORS: [&str; 14] = [
    "gfx600", "gfx700", "gfx803", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1013",
    "gfx1030", "gfx1100", "gfx1151", "gfx1201", "gfx1250",
];

fn dialect(name: &str) -> Dialect {
    Dialect::new(name.parse().expect("a processor"))
}

/// The rows of one processor, each with the opcode that it comes from.
fn learn(dialect: Dialect) -> Vec<(Row, usize)> {
    let llvm = Llvm::new(dialect);
    let seeds = llvm.seeds().into_iter();
    // The build script knows what DPP and SDWA add to an opcode.
    let is_plain = |name: &str| !name.contains("_dpp") && !name.contains("_sdwa");
    let plain = seeds.filter(|(_, decoded)| is_plain(decoded.opcode.name));
    let rows = plain.flat_map(|(bytes, decoded)| {
        Row::learn(&llvm, bytes).into_iter().map(move |row| (row, decoded.opcode.number))
    });
    rows.collect()
}

fn table() -> Result<String> {
    let learnt: Vec<_> = PROCESSORS.map(dialect).into_par_iter().flat_map_iter(learn).collect();
    let mut rows: BTreeMap<_, (Row, usize)> = BTreeMap::new();
    let mut conflicts = BTreeMap::new();
    for (mut row, opcode) in learnt {
        corrections::apply(&mut row);
        let key = (row.stem, row.roles.len());
        let (known, first) = rows.entry(key).or_insert((row.clone(), opcode));
        if !known.absorb(&row) {
            let (first, second) = (OPCODES[*first], OPCODES[opcode]);
            conflicts.insert(key, format!("{known} ({first}), but {row} ({second})\n"));
        }
    }
    let conflicts: String = conflicts.into_values().collect();
    let mut text = String::from(
        "# Written by `cargo xtask effects`, from LLVM 22's answers. README.md explains the format.\n\n",
    );
    rows.values().try_for_each(|(row, _)| writeln!(text, "{row}"))?;
    ensure!(conflicts.is_empty(), "opcodes that share a row differ:\n{conflicts}");
    Ok(text)
}

pub fn write() -> Result<()> {
    let path = testkit::inputs::workspace().join("crates/isa/tables/effects.txt");
    Ok(std::fs::write(path, table()?)?)
}
