//! Reading `tables/`.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::str::FromStr;

use crate::family::Family;
use crate::rules::syntax::{self, Encoding, NameRow, Row, Table, Variant};
use crate::rules::{Bank, Dialect, Name, Rule, Words};

pub struct Source {
    pub encodings: Vec<Encoding>,
    pub names: Vec<Name>,
    families: HashMap<Family, Table>,
}

/// One form of an opcode.
pub struct Candidate<'a> {
    pub mnemonic: &'a str,
    pub variant: Variant,
}

fn parse<T: FromStr<Err = syntax::Error>>(line: &str) -> T {
    line.parse().unwrap_or_else(|error| panic!("{error}, in the line {line:?}"))
}

impl Source {
    pub fn read(folder: &Path) -> Self {
        let read = |name: &str| {
            let path = folder.join(name).with_extension("txt");
            fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
        };
        let name = |row: NameRow| Name {
            list: row.list,
            value: row.value,
            processors: row.processors.bits(),
            text: row.text.leak(),
        };
        let mut names: Vec<Name> = syntax::lines(&read("names")).map(parse).map(name).collect();
        names.sort_by_key(|name| (name.list, name.value));
        let table =
            |family: Family| read(family.name()).parse().unwrap_or_else(|error| panic!("{error}"));
        Self {
            encodings: syntax::lines(&read("encodings")).map(parse).collect(),
            names,
            families: Family::ALL.iter().map(|&f| (f, table(f))).collect(),
        }
    }

    /// The rows that hold for a processor, with their indexes.
    pub fn rows(&self, family: Family, dialect: Dialect) -> impl Iterator<Item = (usize, &Row)> {
        let rows = self.families[&family].rows.iter().enumerate();
        rows.filter(move |(_, row)| row.processors.contains(dialect))
    }

    /// The forms of these rows, in the order in which to try them.
    pub fn candidates(
        &self,
        encoding: &Encoding,
        rows: &[usize],
        dialect: Dialect,
    ) -> Vec<Candidate<'_>> {
        let table = &self.families[&encoding.family];
        let further_ranges = encoding.opcode.mask() & !encoding.opcode.0[0].mask();
        let mut candidates = Vec::new();
        for row in rows.iter().map(|&index| &table.rows[index]) {
            let signature = table.signatures.get(&row.signature);
            for variant in signature.unwrap_or_else(|| panic!("no signature {}", row.signature)) {
                let mask = variant.mask | further_ranges;
                let value = variant.value | encoding.bits(row.opcode) & further_ranges;
                let variant = Variant { mask, value, ..variant.clone() };
                candidates.push(Candidate { mnemonic: &row.mnemonic, variant });
            }
        }
        // A true16 form wins, and then the one that fixes more bits. But the most general form is the common one, so it
        // goes first where it cannot take an instruction from another.
        candidates.sort_by_key(|candidate| {
            (!has_halves(&candidate.variant), candidate.variant.mask.count_zeros())
        });
        if let [others @ .., general] = &candidates[..]
            && others.iter().all(|other| excludes(&general.variant, &other.variant, dialect))
        {
            candidates.rotate_right(1);
        }
        candidates
    }
}

fn has_halves(variant: &Variant) -> bool {
    use Bank::{ShortSourceHalf, ShortVectorHalf, SourceHalf, VectorHalf};
    variant.slots.iter().any(|slot| matches!(slot.rule, Rule::Register(class) if matches!(class.bank, VectorHalf | ShortVectorHalf | SourceHalf | ShortSourceHalf)))
}

/// Whether the bits that `other` fixes are never valid for `variant`.
fn excludes(variant: &Variant, other: &Variant, dialect: Dialect) -> bool {
    let words = Words::new(&other.value.to_le_bytes());
    (variant.value ^ other.value) & variant.mask & other.mask != 0
        || variant.slots.iter().any(|slot| {
            matches!(slot.rule, Rule::Register(class)
                if slot.field.0[0].mask() & !other.mask == 0
                    && class.decode(slot.field.get(&words), dialect).is_none())
        })
}
