//! `cargo xtask vectors`: records some of LLVM's answers, for the tests that run without it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use anyhow::Result;
use gpuobj_isa::rules::Dialect;

use crate::llvm::{Answer, Bytes, Llvm, hex};
use crate::sweep::{Mutator, decoder};

/// The processors, each with a mode as `Dialect::mode` numbers them, and as the vectors name it.
const DIALECTS: [(&str, usize, &str); 19] = [
    ("gfx600", 0, ""),
    ("gfx700", 0, ""),
    ("gfx803", 0, ""),
    ("gfx900", 0, ""),
    ("gfx90a", 0, ""),
    ("gfx950", 0, ""),
    ("gfx1010", 1, ""),
    ("gfx1030", 0, "/wave64"),
    ("gfx1100", 3, ""),
    ("gfx1151", 1, "/fake16"),
    ("gfx1200", 0, "/wave64"),
    ("gfx1201", 1, ""),
    ("gfx1201", 3, "/true16"),
    ("gfx1250", 1, ""),
    ("gfx1250", 3, "/true16"),
    ("gfx1154", 3, ""),
    ("gfx1170", 3, ""),
    ("gfx12-5-generic", 3, ""),
    ("gfx1310", 1, ""),
];

/// About how many opcodes of each family to record for each processor.
const OPCODES: usize = 10;

pub fn write() -> Result<()> {
    let mut files: BTreeMap<_, String> = BTreeMap::new();
    let mut mutator = Mutator::new(0);
    for (name, mode, suffix) in DIALECTS {
        let dialect = Dialect::new(name.parse()?).with_mode(mode);
        let llvm = Llvm::new(dialect);
        let supplement = Llvm::supplement(dialect);
        let is_added = |bytes: Bytes| {
            supplement.as_ref().is_some_and(|other| other.decode(&bytes.0).decoded().is_some())
        };
        let mut families: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (seed, decoded) in llvm.seeds() {
            let family = decoder(dialect).with_undefined(true).decode(&seed.0)?.family();
            families.entry(family).or_default().push((seed, decoded));
        }
        for (family, seeds) in families {
            let file = files.entry(family).or_default();
            let mut rejected = None;
            for (seed, first) in seeds.iter().step_by(seeds.len().div_ceil(OPCODES)) {
                // Walk away from the seed, whose fields are nearly all zero.
                let (mut current, mut last) = (*seed, None);
                for _ in 0..200 {
                    let bytes = mutator.vary(current, first.size).0;
                    match llvm.decode(&bytes.0) {
                        Answer::Decoded(d)
                            if d.opcode == first.opcode
                                && d.is_clean()
                                && !d.is_undefined
                                && !d.misreads_length(bytes) =>
                        {
                            (current, last) = (bytes, Some(d));
                        }
                        Answer::Rejected if !is_added(bytes) => rejected = Some(bytes),
                        _ => {}
                    }
                }
                if let Some(decoded) = last {
                    writeln!(
                        file,
                        "{name}{suffix} {} {}",
                        hex(&current.0[..decoded.size]),
                        decoded.text
                    )?;
                }
            }
            rejected
                .iter()
                .try_for_each(|bytes| writeln!(file, "{name}{suffix} {} invalid", hex(&bytes.0)))?;
        }
    }
    let folder = testkit::inputs::workspace().join("crates/isa/tests/vectors");
    fs::create_dir_all(&folder)?;
    for (family, lines) in files {
        let header = "# LLVM's answers, written by `cargo xtask vectors`: processor, bytes, text.";
        fs::write(folder.join(family.name()).with_extension("txt"), format!("{header}\n{lines}"))?;
    }
    Ok(())
}
