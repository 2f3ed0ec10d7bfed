//! One line of the table, as LLVM describes it.

use std::collections::BTreeSet;
use std::fmt;

use gpuobj_isa::Family;
use gpuobj_isa::rules::{Bank, Rule, Slot};
use itertools::Itertools;

use crate::llvm::described::{Described, flag};
use crate::llvm::{Bytes, Llvm};
use crate::sweep::decoder;

#[derive(Clone, PartialEq)]
pub struct Row {
    pub stem: &'static str,
    /// A letter for each operand.
    pub roles: Vec<u8>,
    /// The unit, or the kind of memory.
    pub unit: &'static str,
    /// What is done to the memory.
    pub operation: Option<&'static str>,
    pub reads: BTreeSet<&'static str>,
    pub writes: BTreeSet<&'static str>,
    pub is_indexed: bool,
}

impl Row {
    /// The row of an instruction, or of each half of a dual one.
    pub fn learn(llvm: &Llvm, bytes: Bytes) -> Vec<Self> {
        let instruction = decoder(llvm.dialect).decode(&bytes.0);
        let (Some(described), Ok(instruction)) = (llvm.describe(&bytes.0), instruction) else {
            return Vec::new();
        };
        let row = |(stem, slots): (&'static str, Vec<&Slot>)| {
            let (unit, operation) = kind(stem, instruction.family(), &described);
            let mut row = Self {
                stem,
                roles: slots.iter().map(|slot| role(llvm, bytes, &described, slot)).collect(),
                unit,
                operation,
                reads: implicit(&described.implicit_reads),
                writes: implicit(&described.implicit_writes),
                is_indexed: false,
            };
            row.show_implicit(&slots);
            row
        };
        instruction.parts().into_iter().map(row).collect()
    }

    /// Moves implicit registers to the operands that show them. A result is among the first two.
    fn show_implicit(&mut self, slots: &[&Slot]) {
        for (place, slot) in slots.iter().enumerate() {
            let Rule::Register(class) = slot.rule else { continue };
            match class.bank {
                Bank::Vcc if place < 2 => {
                    self.roles[place] = b'w';
                    self.writes.remove("vcc");
                }
                Bank::Vcc => _ = self.reads.remove("vcc"),
                Bank::M0 => _ = self.reads.remove("m0"),
                _ => {}
            }
        }
    }

    /// Takes in another opcode that has the same stem and as many operands, unless the two differ.
    pub fn absorb(&mut self, other: &Self) -> bool {
        if self.stem.starts_with("v_dual_") {
            // A half reads what all the pairs that it is in read.
            self.reads.retain(|name| other.reads.contains(name));
            return self.roles == other.roles;
        }
        self == other
    }
}

/// Whether the operand in a slot is read, written, or both.
fn role(llvm: &Llvm, bytes: Bytes, before: &Described, slot: &Slot) -> u8 {
    let value = slot.field.get(&bytes.words());
    let changed = [8, 4, 2, 1].into_iter().filter_map(|step| {
        let after = llvm.describe(&bytes.with(slot.field, value ^ step).0)?;
        (after.decoded.opcode == before.decoded.opcode).then_some(after)
    });
    for after in changed {
        match (after.results != before.results, after.inputs != before.inputs) {
            (true, true) => return b'm',
            (true, false) => return b'w',
            (false, true) => return b'r',
            (false, false) => {}
        }
    }
    b'r'
}

/// The table's names for implicit registers. The mode and the counters are not registers of a program.
fn implicit(names: &[&'static str]) -> BTreeSet<&'static str> {
    let named = names.iter().filter_map(|&name| match name {
        "EXEC" => Some("exec"),
        "VCC" | "VCC_LO" => Some("vcc"),
        "SCC" => Some("scc"),
        "M0" => Some("m0"),
        "FLAT_SCR" => Some("flat_scratch"),
        "MODE" | "ASYNCcnt" | "TENSORcnt" => None,
        _ => panic!("unknown implicit register {name}"),
    });
    named.collect()
}

/// The unit, or else the kind of memory and what is done to it.
fn kind(stem: &str, family: Family, described: &Described) -> (&'static str, Option<&'static str>) {
    use Family::*;
    let space = match family {
        _ if stem.starts_with("v_") => return (vector_unit(stem, described.flags), None),
        Sop1 | Sop2 | Sopc | Sopk | Sopp => return ("scalar", None),
        Exp => return ("export", None),
        Smem => "scalar",
        Ds | Ldsdir => "lds",
        Mubuf | Mtbuf => "buffer",
        Mimg if stem.starts_with("tensor_") => "tensor",
        Mimg | Vsample => "image",
        Flat if stem.starts_with("flat_") => "flat",
        Flat if stem.starts_with("scratch_") => "scratch",
        Flat if stem.starts_with("tensor_") => "tensor",
        Flat => "global",
        _ => unreachable!("{stem} is of an unknown family"),
    };
    (space, Some(operation(stem, space, described)))
}

fn vector_unit(stem: &str, flags: u64) -> &'static str {
    let has = |wanted: u64| flags & wanted != 0;
    match stem {
        _ if stem.starts_with("v_accvgpr_") || stem.starts_with("v_dual_") => "vector",
        _ if has(flag::IS_MAI | flag::IS_WMMA | flag::IS_SWMMAC) => "matrix",
        _ if has(flag::TRANS) => "transcendental",
        _ if has(flag::IS_DOT) => "dot",
        _ => "vector",
    }
}

/// LLVM's flags alone won't do: they call a write to LDS atomic, and an exchange of two words not.
fn operation(stem: &str, space: &str, described: &Described) -> &'static str {
    let has = |parts: &[&str]| parts.iter().any(|part| stem.contains(part));
    let has_result = !described.results.is_empty();
    match (described.may_load, described.may_store) {
        _ if has(&["_gws_", "tensor_save", "tensor_stop"]) => "other",
        _ if has(&["_atomic_", "xchg", "_src2_"]) => "atomic",
        _ if has(&["ds_write", "ds_store"]) => "store",
        _ if described.flags & flag::IS_ATOMIC != 0 => "atomic",
        (true, _) if has(&["_load"]) && space != "lds" && !has_result => "load_to_lds",
        (_, true) if has(&["_store"]) && has(&["_lds"]) => "store_from_lds",
        (true, false) if has_result => "load",
        (false, true) => "store",
        _ => "other",
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let roles = if self.roles.is_empty() { b"-" } else { &self.roles[..] };
        write!(f, "{} {} {}", self.stem, roles.escape_ascii(), self.unit)?;
        self.operation.iter().try_for_each(|operation| write!(f, ".{operation}"))?;
        for (key, names) in [("reads", &self.reads), ("writes", &self.writes)] {
            if !names.is_empty() {
                write!(f, " {key}={}", names.iter().join(","))?;
            }
        }
        f.write_str(if self.is_indexed { " indexed" } else { "" })
    }
}
