//! Joins `tables/effects.txt` to the forms, by mnemonic and number of operands.

#[path = "../src/effects/plan.rs"]
mod plan;

use std::collections::HashMap;
use std::fs;

use plan::{IMPLICIT, Memory, Operation, Plan, Role, Space, Step, Switch, Unit};

use crate::family::Family;
use crate::flow::Flow;
use crate::layout::{Check, Form, MsbEffect, Shortcut};
use crate::operand::Half;
use crate::pool::{Pool, Runs};
use crate::rules::{Range, Rule, Slot, syntax};
use crate::{Index, array, narrow};

/// A line of the table. `tables/README.md` explains it.
#[derive(Clone)]
struct Row {
    roles: String,
    /// All but the steps and the switch.
    plan: Plan,
}

const UNKNOWN: Plan = Plan {
    first_step: 0,
    step_count: 0,
    reads: 0,
    writes: 0,
    m0_flag: Range::NONE,
    unit: Unit::Scalar,
    memory: None,
    is_indexed: false,
    is_known: false,
    is_plain: false,
    switch: 0,
};

fn named<T: std::fmt::Debug + Copy>(items: &[T], text: &str) -> T {
    let found = items.iter().find(|item| syntax::snake_case(item) == text);
    *found.unwrap_or_else(|| panic!("unknown word {text:?} in the table of effects"))
}

fn parse(line: &str) -> ((String, usize), Row) {
    use {Operation::*, Space::*};
    let columns: Vec<&str> = line.split_whitespace().collect();
    let [stem, roles, kind, ref rest @ ..] = columns[..] else { panic!("{line:?} is too short") };
    let mut plan = Plan { is_known: true, ..UNKNOWN };
    if let Some((space, operation)) = kind.split_once('.') {
        plan.unit = Unit::Memory;
        plan.memory = Some(Memory {
            space: named(&[Scalar, Buffer, Image, Flat, Global, Scratch, Lds, Tensor], space),
            operation: named(&[Load, Store, Atomic, LoadToLds, StoreFromLds, Other], operation),
        });
    } else {
        use Unit::*;
        plan.unit = named(&[Scalar, Vector, Transcendental, Dot, Matrix, Export], kind);
    }
    let bits = |names: &str| {
        let place = |name| IMPLICIT.iter().position(|&known| known == name);
        names.split(',').map(|name| 1 << place(name).expect("an implicit register")).sum()
    };
    for word in rest {
        match word.split_once('=') {
            Some(("reads", names)) => plan.reads = bits(names),
            Some(("writes", names)) => plan.writes = bits(names),
            None if *word == "indexed" => plan.is_indexed = true,
            _ => panic!("unknown word {word:?} in the table of effects"),
        }
    }
    let roles = roles.trim_matches('-').to_owned();
    ((stem.to_owned(), roles.len()), Row { roles, plan })
}

fn role(letter: u8) -> (Role, Option<Half>) {
    match letter {
        b'r' | b'a' | b'o' => (Role::Read, None),
        b'w' => (Role::Write, None),
        b'm' => (Role::Modify, None),
        b'k' => (Role::Merge, None),
        b'l' => (Role::Merge, Some(Half::Low)),
        b'h' => (Role::Merge, Some(Half::High)),
        _ => panic!("unknown role {:?} in the table of effects", char::from(letter)),
    }
}

fn may_name_registers(slot: &Slot) -> bool {
    use Rule::*;
    matches!(slot.rule, Register(_) | VectorAndVcc | ImageData | ImageAddress(_) | Export)
}

struct Planner<'a> {
    index: &'a Index,
    shortcuts: &'a [Shortcut],
    rows: HashMap<(String, usize), Row>,
    steps: Runs<Step>,
    switches: Pool<Switch>,
}

impl Planner<'_> {
    /// The row of a form. That of a dual instruction is made of its halves'.
    fn row(&self, form: &Form, slots: &[Slot]) -> Option<Row> {
        let mnemonic = &self.index.mnemonics.items[form.mnemonic as usize..];
        let mnemonic = str::from_utf8(&mnemonic[..form.mnemonic_len.into()]).unwrap();
        let names = [plan::stem(mnemonic), self.index.duals.items[usize::from(form.dual)].as_str()];
        let mut halves =
            slots.split(|slot| slot.rule == Rule::Dual).zip(names).map(|(half, name)| {
                self.rows.get(&(name.to_owned(), half.iter().map(plan::operand_count).sum()))
            });
        let mut row = halves.next()??.clone();
        for half in halves {
            row.roles += &half?.roles;
            row.plan.reads |= half?.plan.reads;
        }
        Some(row)
    }

    fn plan(&mut self, form: &Form) -> Plan {
        let shapes = &self.index.shapes;
        let shape = &shapes.shapes.items[usize::from(form.shape)];
        let indexes =
            &shapes.slot_lists.items[shape.first_slot as usize..][..shape.slot_count.into()];
        let slots: Vec<Slot> =
            indexes.iter().map(|&i| shapes.slots.items[usize::from(i)]).collect();
        let Some(Row { roles, mut plan }) = self.row(form, &slots) else { return UNKNOWN };
        if let Some(flag) = modifier(&slots, "gds").or(modifier(&slots, "row_en")) {
            plan.m0_flag = flag.field.0[0];
        }

        let mut steps = Vec::new();
        let mut operand = 0;
        for (&index, slot) in indexes.iter().zip(&slots) {
            if may_name_registers(slot) {
                let (role, half) = role(roles.as_bytes()[operand]);
                let check = self.shortcuts[usize::from(index)].register;
                steps.push(Step { slot: index, check, operand: narrow(operand), role, half });
            }
            operand += plan::operand_count(slot);
        }
        let switch = match roles.bytes().next() {
            Some(b'a') => returns(&slots, Role::Modify),
            Some(b'o') => returns(&slots, Role::Write),
            Some(b'w') if is_vector_result(&slots[0]) => keeps(shape.family, &slots, &mut steps[0]),
            _ => None,
        };
        Plan {
            first_step: narrow(self.steps.add(&steps)),
            step_count: narrow(steps.len()),
            is_plain: is_plain(form, &slots, &plan, &steps),
            switch: switch.map_or(0, |switch| narrow(self.switches.add(switch))),
            ..plan
        }
    }
}

fn is_plain(form: &Form, slots: &[Slot], plan: &Plan, steps: &[Step]) -> bool {
    // Packed arithmetic may pick just one register of a pair.
    let names_pair = |slot: &Slot| matches!(slot.rule, Rule::Register(class) if class.dwords == 2);
    let picks_registers = modifier(slots, "op_sel").is_some() && slots.iter().any(names_pair);
    !picks_registers
        && steps.iter().all(|step| step.check.is_some() && step.half.is_none())
        && !plan.is_indexed
        && plan.writes & plan::EXEC == 0
        && form.msb != MsbEffect::Set
        && !matches!(form.flow, Flow::Call | Flow::IndirectCall)
}

fn is_vector_result(slot: &Slot) -> bool {
    use crate::rules::Bank::*;
    let banks = [Vector, LowVector, VectorHalf, ShortVectorHalf];
    matches!(slot.rule, Rule::Register(class) if banks.contains(&class.bank))
}

fn modifier<'a>(slots: &'a [Slot], name: &str) -> Option<&'a Slot> {
    slots.iter().find(|slot| slot.name() == Some(name))
}

/// When an atomic returns the old value, which gives its first operand another role.
fn returns(slots: &[Slot], role: Role) -> Option<Switch> {
    /// The lowest bit of a temporal hint, above the two of its scope.
    const RETURN: u32 = 1 << 2;
    let flag = modifier(slots, "glc").or(modifier(slots, "sc0")).map(|slot| (slot, 1));
    let (slot, bit) = flag.or(modifier(slots, "th").map(|slot| (slot, RETURN)))?;
    // A bit that the form fixes is in no mask, and reads the same from any instruction.
    let mask = slot.field.place(bit);
    let is_fixed_at_zero = mask == 0 && slot.field.get(&crate::rules::Words::new(&[])) & bit == 0;
    (!is_fixed_at_zero).then_some(Switch { mask, value: mask, role })
}

/// When modifiers make a result keep part of its old value.
fn keeps(family: Family, slots: &[Slot], result: &mut Step) -> Option<Switch> {
    const PRESERVE: u32 = 2;
    /// The bit of `op_sel` that sends a 16-bit result to the upper half.
    const UPPER_RESULT: u128 = 1 << 14;
    let mask_of = |name| modifier(slots, name).map_or(0, |slot| slot.field.mask());
    let upper = if family == Family::Vop3 { mask_of("op_sel") & UPPER_RESULT } else { 0 };
    // A true16 operand names its half by that same bit.
    let upper = upper & !slots[0].field.mask();
    if let Some(unused) = modifier(slots, "dst_unused") {
        let value = unused.field.place(PRESERVE);
        Some(Switch { mask: unused.field.mask(), value, role: Role::Merge })
    } else if modifier(slots, "row_mask").is_some() {
        // DPP skips a lane that is masked out, or whose source is missing unless that reads as zero.
        let all_lanes = mask_of("row_mask") | mask_of("bank_mask") | mask_of("bound_ctrl");
        result.role = Role::Merge;
        Some(Switch { mask: all_lanes | upper, value: all_lanes, role: Role::Write })
    } else {
        (upper != 0).then_some(Switch { mask: upper, value: upper, role: Role::Merge })
    }
}

/// Adds the arrays that `src/effects` reads to `code`.
pub fn lay_out(index: &Index, shortcuts: &[Shortcut], code: &mut String) {
    let read = |path| fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let text = ["tables/effects.txt", "tables/effects_by_hand.txt"].map(read).concat();
    let rows = syntax::lines(&text).map(parse).collect();
    let mut planner =
        Planner { index, shortcuts, rows, steps: Runs::default(), switches: Pool::default() };
    planner.switches.add(Switch { mask: 0, value: 1, role: Role::Read });
    let mut plans = Pool::default();
    let plan_of: Vec<u16> =
        index.forms.items.iter().map(|form| narrow(plans.add(planner.plan(form)))).collect();

    let imports =
        "use crate::effects::{Memory, Operation, Plan, Space, Unit}; use crate::rules::Range;";
    let qualified = |plan: &Plan| {
        let text = format!("{plan:?}").replace("unit: ", "unit: Unit::");
        let text = text.replace("space: ", "space: Space::");
        crate::Verbatim(text.replace("operation: ", "operation: Operation::"))
    };
    let plans: Vec<_> = plans.items.iter().map(qualified).collect();
    array(code, "PLAN_OF", "u16", "", &plan_of);
    array(code, "PLANS", "crate::effects::Plan", imports, &plans);
    let imports = "use crate::{Half::*, Role::*, effects::{Step, Switch}};";
    array(code, "STEPS", "crate::effects::Step", imports, &planner.steps.items);
    array(code, "SWITCHES", "crate::effects::Switch", imports, &planner.switches.items);
}
