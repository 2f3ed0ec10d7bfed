//! Lays out the text in `tables/` as the arrays that `src/tables` reads.

// The library's own definitions, of which this uses a part.
#![allow(dead_code, unused_imports, missing_docs, rustdoc::broken_intra_doc_links)]

#[path = "../src/digits.rs"]
mod digits;
#[path = "../src/family.rs"]
mod family;
#[path = "../src/flow.rs"]
mod flow;
#[path = "../src/tables/layout.rs"]
mod layout;
#[path = "../src/operand.rs"]
mod operand;
#[path = "../src/rules/mod.rs"]
mod rules;

mod classes;
mod effects;
mod mnemonics;
mod pool;
mod shapes;
mod source;

use std::collections::{BTreeMap, HashMap};
use std::fmt::{Debug, Write};
use std::path::Path;
use std::{env, fs};

use family::Family;
use flow::Flow;
use gpuobj_target::Processor;
use layout::{Encoding, Form, LONGEST_MNEMONIC};
use operand::{Register, RegisterFile, Special};
use pool::{Pool, Runs};
use rules::{Dialect, Label, syntax};
use shapes::Shapes;
use source::{Candidate, Source};

/// The arrays that lead from a first word to its forms.
#[derive(Default)]
struct Index {
    shapes: Shapes,
    mnemonics: Runs<u8>,
    duals: Pool<Label>,
    forms: Runs<Form>,
    opcodes: Runs<layout::Candidate>,
    /// The first form of each list of rows that has been laid out.
    chains: HashMap<(Family, Vec<usize>), u16>,
}

impl Index {
    /// Lays out the forms of one opcode, in the order in which to try them.
    fn chain(
        &mut self,
        source: &Source,
        encoding: &syntax::Encoding,
        rows: Vec<usize>,
        dialect: Dialect,
    ) -> u16 {
        let key = (encoding.family, rows);
        if let Some(&first) = self.chains.get(&key) {
            return first;
        }
        let candidates = source.candidates(encoding, &key.1, dialect);
        let mut forms: Vec<Form> =
            candidates.iter().map(|c| self.form(encoding.family, c)).collect();
        forms.last_mut().expect("a signature with no variant").is_last = true;
        let first = narrow(self.forms.add(&forms));
        self.chains.insert(key, first);
        first
    }

    fn form(&mut self, family: Family, candidate: &Candidate) -> Form {
        let (mnemonic, dual) =
            candidate.mnemonic.split_once("::").unwrap_or((candidate.mnemonic, ""));
        assert!(mnemonic.len() <= LONGEST_MNEMONIC, "{mnemonic} is too long");
        Form {
            mnemonic: narrow(self.mnemonics.add(mnemonic.as_bytes())),
            mnemonic_len: narrow(mnemonic.len()),
            dual: narrow(self.duals.add(Label::new(dual))),
            shape: self.shapes.add(family, &candidate.variant),
            flow: mnemonics::flow(mnemonic),
            msb: mnemonics::msb_effect(mnemonic),
            is_last: false,
        }
    }

    /// The encoding for each value of a first word's upper nine bits, on one processor in one mode.
    fn encodings(&mut self, source: &Source, dialect: Dialect) -> Vec<Encoding> {
        let mut known = HashMap::new();
        let of_prefix = |prefix: u32| {
            let found = syntax::Encoding::find(&source.encodings, dialect, prefix << 23);
            found.map_or(Encoding::default(), |found| {
                *known.entry(found.family).or_insert_with(|| self.encoding(source, found, dialect))
            })
        };
        (0..512).map(of_prefix).collect()
    }

    fn encoding(
        &mut self,
        source: &Source,
        encoding: &syntax::Encoding,
        dialect: Dialect,
    ) -> Encoding {
        // An opcode's further ranges are checked with the variant's fixed bits.
        let range = encoding.opcode.0[0];
        let mut rows: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
        for (index, row) in source.rows(encoding.family, dialect) {
            rows.entry(row.opcode % (1 << range.width)).or_default().push(index);
        }
        let mut table = vec![layout::Candidate::default(); 1 << range.width];
        for (opcode, rows) in rows {
            let form = self.chain(source, encoding, rows, dialect);
            table[opcode as usize] =
                layout::Candidate { form, shape: self.forms.items[usize::from(form)].shape };
        }
        let start = narrow(self.opcodes.add(&table));
        Encoding { shift: range.low, mask: narrow(table.len() - 1), start }
    }
}

fn narrow<T: TryFrom<usize>>(value: usize) -> T {
    value
        .try_into()
        .unwrap_or_else(|_| panic!("{value} has outgrown its field in src/tables/layout.rs"))
}

/// Writes a static array. The variants of enums get their paths from the imports at its top.
fn array<T: Debug>(code: &mut String, name: &str, kind: &str, imports: &str, items: &[T]) {
    let count = items.len();
    writeln!(
        code,
        "#[allow(unused_imports)] pub(crate) static {name}: [{kind}; {count}] = {{ {imports} ["
    )
    .unwrap();
    items.iter().for_each(|item| writeln!(code, "{item:?},").unwrap());
    code.push_str("] };\n");
}

/// Source text, for [`array()`] to write as it is.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Verbatim(String);

impl Debug for Verbatim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

fn main() {
    println!("cargo::rerun-if-changed=tables");
    let source = Source::read(Path::new("tables"));

    // Form 0 is what every unused opcode has, and matches nothing.
    let mut index = Index::default();
    let variant = syntax::Variant { size: 0, mask: 0, value: 1, slots: Vec::new() };
    let nothing = index.form(Family::Sopp, &Candidate { mnemonic: "", variant });
    index.forms.add(&[Form { is_last: true, ..nothing }]);
    index.opcodes.add(&[layout::Candidate::default()]);

    let dialects: Vec<Dialect> = Processor::all().flat_map(Dialect::modes).collect();
    let encodings: Vec<_> =
        dialects.iter().map(|&dialect| index.encodings(&source, dialect)).collect();
    let shortcuts = index.shapes.shortcuts();
    let mut classes = classes::Classes::new();
    let mut configs = Pool::default();
    let mut config_of = vec![[0; 4]; Processor::all().len()];
    for (&dialect, encodings) in dialects.iter().zip(encodings) {
        let classes = classes.starts(&index.shapes.classes.items, dialect);
        let config = format!("Config {{ encodings: {encodings:?}, classes: {classes:?} }}");
        config_of[dialect.processor.index()][dialect.mode()] = configs.add(Verbatim(config));
    }

    let mut code = String::new();
    let shapes = &index.shapes;
    array(&mut code, "CONFIG_OF", "[u8; 4]", "", &config_of);
    array(&mut code, "CONFIGS", "Config", "", &configs.items);
    array(&mut code, "FORMS", "Form", "use {Flow::*, MsbEffect::*};", &index.forms.items);
    array(&mut code, "SHAPES", "Shape", "use Family::*;", &shapes.shapes.items);
    array(&mut code, "CHECKS", "Check", "", &shapes.checks.items);
    array(&mut code, "SLOT_LISTS", "u16", "", &shapes.slot_lists.items);
    let imports = "use crate::rules::{Bank::*, Class, Field, Gradients::*, Image, Label, Number::*, Range, Rule::*};";
    array(&mut code, "SLOTS", "Slot", imports, &shapes.slots.items);
    array(&mut code, "SHORTCUTS", "Shortcut", "", &shortcuts);
    array(&mut code, "NAMES", "Name", "use crate::rules::List::*;", &source.names);

    array(&mut code, "RUNS", "Run", "use crate::Half::*;", &classes.runs);

    effects::lay_out(&index, &shortcuts, &mut code);

    let out = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    let write = |name: &str, bytes: Vec<u8>| fs::write(Path::new(&out).join(name), bytes).unwrap();
    write("tables.rs", code.into_bytes());
    let opcodes = index.opcodes.items.iter().flat_map(|opcode| [opcode.form, opcode.shape]);
    write("opcodes.bin", opcodes.flat_map(u16::to_le_bytes).collect());
    write("codes.bin", classes.codes.items.iter().flat_map(|code| code.to_le_bytes()).collect());
    write("operands.bin", classes.labels.items.iter().flat_map(|label| label.0).collect());
    write("duals.bin", index.duals.items.iter().flat_map(|label| label.0).collect());
    write("mnemonics.txt", [&index.mnemonics.items[..], &[b' '; LONGEST_MNEMONIC]].concat());
}
