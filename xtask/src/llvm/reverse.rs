//! A disassembler for gfx6 and gfx7, made by running LLVM's encoder backwards.
//!
//! For each opcode that the assembler accepts, it learns which bits each operand sets. To decode, it
//! reads the operands back from those bits, checks that they encode to the same bytes, and lets LLVM
//! print them. It knows ordinary registers and constants only, and has no answer for the rest.

use std::collections::HashMap;
use std::rc::Rc;

use gpuobj_isa::rules::Dialect;

use super::seeds::{Operands, immediate, varied};
use super::shim::{Machine, Operand, Reply};
use super::{Bytes, Decoded, MERGED, OPCODES, assemble};

/// The bits that, with others, hold the opcode in every family: enough to narrow the search.
const COARSE: u64 = 0xf800_0000;
/// Stands for any literal.
const MARK: i64 = 0x1234_5678;

pub struct Reverse {
    templates: HashMap<u64, Vec<Template>>,
}

struct Template {
    opcode: u32,
    operands: Vec<Operand>,
    fields: Vec<Source>,
    bits: u64,
    size: usize,
    /// The bits that no operand sets.
    fixed: u64,
}

/// Where an operand's value comes from.
enum Source {
    /// For each bit of the instruction that it sets, the bit of the value.
    Immediate(Vec<(u64, i64)>),
    /// The operand for each value of these bits.
    Register(u64, Rc<Choices>),
    Tied(usize),
}

/// An instruction of at most two words, which is all that these processors have.
fn word(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// The numbers of data and address registers in the name of an image opcode.
pub fn image_sizes(name: &str) -> Option<(u8, u8)> {
    let mut sizes =
        name.strip_prefix("IMAGE_")?.split('_').filter_map(|p| p.strip_prefix('V')?.parse().ok());
    Some((sizes.next()?, sizes.next()?))
}

impl Reverse {
    pub fn new(machine: &Machine, dialect: Dialect) -> Self {
        let is_old = |name: &str| {
            name.split('_').any(|part| ["si", "ci", "gfx6", "gfx7"].contains(&part))
                || image_sizes(name).is_some()
                    && name.rsplit('_').next().is_some_and(|p| p.starts_with('V'))
        };
        let mut operands = Operands::new(machine);
        let mut trials = Vec::new();
        for (opcode, _) in (0..).zip(OPCODES.iter()).filter(|(_, name)| is_old(name)) {
            // Zeros don't always assemble: an image needs a dmask, and a returning atomic needs glc.
            for trial in varied(operands.plain(opcode).unwrap_or_default(), &[1, 3, 7, 15, 256]) {
                trials.extend(
                    machine
                        .encode(opcode, &trial)
                        .map(|reply| (opcode, trial, reply.text(), reply)),
                );
            }
        }
        let lines: Vec<&str> = trials.iter().map(|trial| trial.2.as_str()).collect();
        let assembled = assemble(dialect.processor, &lines);
        let mut accepted: Vec<_> = (trials.into_iter().zip(assembled))
            .filter(|((.., reply), bytes)| {
                bytes.as_deref() == Some(&reply.bytes[..reply.size as usize])
            })
            .map(|((opcode, operands, ..), _)| (opcode, operands))
            .collect();
        accepted.dedup_by_key(|(opcode, _)| *opcode);
        // An image opcode's other sizes assemble too, but only with several modifiers set at once.
        let sibling = |opcode: usize| {
            accepted.iter().find(|(other, _)| MERGED[*other as usize] == MERGED[opcode])
        };
        let images = (0..OPCODES.len())
            .filter(|&opcode| is_old(OPCODES[opcode]) && image_sizes(OPCODES[opcode]).is_some());
        let images: Vec<_> = (images.filter_map(|opcode| {
            let (own, theirs) = (operands.plain(opcode as u32)?, &sibling(opcode)?.1);
            let mixed = own
                .iter()
                .zip(theirs)
                .map(|(own, theirs)| if own.is_register { *own } else { *theirs });
            Some((opcode as u32, mixed.collect()))
        }))
        .collect();
        accepted.retain(|(opcode, _)| image_sizes(OPCODES[*opcode as usize]).is_none());
        accepted.extend(images);

        let mut templates: HashMap<u64, Vec<Template>> = HashMap::new();
        let mut known = HashMap::new();
        for (opcode, operands) in accepted {
            let template = Template::learn(machine, opcode, operands, &mut known);
            templates.entry(template.bits & COARSE).or_default().push(template);
        }
        Self { templates }
    }

    pub fn seeds(&self) -> Vec<Bytes> {
        let mut all: Vec<_> = self.templates.values().flatten().collect();
        all.sort_by_key(|template| template.opcode);
        all.into_iter().map(|t| Bytes::padded(&t.bits.to_le_bytes()[..t.size])).collect()
    }

    pub fn decode(&self, machine: &Machine, bytes: Bytes) -> Option<Decoded> {
        let bits = word(&bytes.0);
        let all = self.templates.get(&(bits & COARSE)).into_iter().flatten();
        let mut matching: Vec<_> = all.filter(|t| (bits ^ t.bits) & t.fixed == 0).collect();
        // As on gfx8: the data that dmask and tfe ask for, and the fewest address registers.
        matching.sort_by_key(|template| {
            let name = OPCODES[template.opcode as usize];
            let components =
                if name.contains("GATHER4") { 4 } else { (bits >> 8 & 15).count_ones().max(1) };
            let wanted = components as u8 + (bits >> 16 & 1) as u8;
            (
                image_sizes(name).map(|(data, address)| (address, data != wanted, data)),
                template.fixed.count_zeros(),
            )
        });
        matching.iter().find_map(|template| template.decode(machine, bytes))
    }
}

/// The operand that each value of its bits stands for.
type Choices = HashMap<u64, Operand>;

impl Template {
    fn learn(
        machine: &Machine,
        opcode: u32,
        operands: Vec<Operand>,
        known: &mut HashMap<Vec<(u64, i64)>, Rc<Choices>>,
    ) -> Self {
        let base = machine.encode(opcode, &operands).expect("it encoded before");
        let (bits, size) = (word(&base.bytes), base.size as usize);
        let own = u64::MAX >> (64 - size * 8);
        let infos = machine.operands(opcode).unwrap_or_default();
        let with = |index: usize, operand: Operand| {
            let tied = |i: usize| i == index || infos[i].tied_to == index as i32;
            let changed: Vec<_> =
                (0..operands.len()).map(|i| if tied(i) { operand } else { operands[i] }).collect();
            let reply =
                machine.encode(opcode, &changed).filter(|reply| !reply.text().contains("/*"))?;
            Some(word(&reply.bytes) & own)
        };
        // The encoder takes d16 here too, though the bit is reserved before gfx8.
        let reserved = if image_sizes(OPCODES[opcode as usize]).is_some() { 1 << 63 } else { 0 };
        let mut fixed = own;
        let mut fields = Vec::new();
        for (index, info) in infos.iter().enumerate() {
            fields.push(if let Ok(other) = usize::try_from(info.tied_to) {
                Source::Tied(other)
            } else if info.register_class < 0 {
                let moved =
                    |bit| Some((with(index, immediate(operands[index].value ^ bit))? ^ bits, bit));
                let moved = (0..32).filter_map(|bit| moved(1 << bit));
                let moved: Vec<_> =
                    moved.filter(|&(set, _)| set.is_power_of_two() && set != reserved).collect();
                fixed = moved.iter().fold(fixed, |fixed, (set, _)| fixed & !set);
                Source::Immediate(moved)
            } else {
                let registers =
                    machine.registers(info.register_class).filter(|(name, _)| is_ordinary(name));
                // Only a one-word instruction can have a literal.
                let is_literal = |choice| {
                    size > 4
                        && choice != immediate(MARK)
                        && with(index, choice) == with(index, immediate(MARK))
                };
                let constants =
                    constants().skip(usize::from(size > 4)).filter(|&choice| !is_literal(choice));
                let choices = registers.map(|(_, register)| register).chain(constants);
                let choices: Vec<_> =
                    choices.filter_map(|choice| Some((with(index, choice)?, choice))).collect();
                let mask = choices.iter().fold(0, |mask, (set, _)| mask | set ^ bits);
                fixed &= !mask;
                let key = choices.iter().map(|(set, choice)| (set & mask, choice.value)).collect();
                let table = || {
                    Rc::new(
                        choices.iter().rev().map(|&(set, choice)| (set & mask, choice)).collect(),
                    )
                };
                Source::Register(mask, Rc::clone(known.entry(key).or_insert_with(table)))
            });
        }
        Self { opcode, operands, fields, bits, size, fixed }
    }

    fn decode(&self, machine: &Machine, bytes: Bytes) -> Option<Decoded> {
        let bits = word(&bytes.0);
        let literal = (bits >> 32) as i64;
        let mut operands = self.operands.clone();
        for (index, source) in self.fields.iter().enumerate() {
            operands[index] = match source {
                Source::Tied(other) => operands[*other],
                Source::Immediate(moved) => {
                    let changed = moved.iter().filter(|(set, _)| (bits ^ self.bits) & set != 0);
                    immediate(changed.fold(operands[index].value, |value, (_, bit)| value ^ bit))
                }
                Source::Register(mask, table) => match *table.get(&(bits & mask))? {
                    Operand { value: MARK, is_register: false } => immediate(literal),
                    operand => operand,
                },
            };
        }
        // A double's literal is its upper half.
        let encodes =
            |reply: &Reply| reply.bytes[..reply.size as usize] == bytes.0[..reply.size as usize];
        let widen = |&operand: &Operand| {
            if operand == immediate(literal) { immediate(literal << 32) } else { operand }
        };
        let doubles: Vec<_> = operands.iter().map(widen).collect();
        let reply = [operands, doubles]
            .iter()
            .find_map(|o| machine.encode(self.opcode, o).filter(encodes))?;
        let size = reply.size as usize;
        let decoded = Decoded::of(&reply, false);
        (size <= 8 && decoded.is_clean()).then_some(decoded)
    }
}

fn is_ordinary(name: &str) -> bool {
    let numbered = |prefix, limit| {
        name.split('_').all(|part| {
            part.strip_prefix(prefix).and_then(|n| n.parse().ok()).is_some_and(|n: u32| n < limit)
        })
    };
    numbered("VGPR", 256)
        || numbered("SGPR", 104)
        || ["VCC", "VCC_LO", "EXEC", "EXEC_LO", "M0"].contains(&name)
}

/// The inline constants of every type. Those of another type encode as a literal, so the mark goes first.
fn constants() -> impl Iterator<Item = Operand> {
    let floats = [0.5f64, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0];
    let singles = floats.map(|float| i64::from((float as f32).to_bits()));
    [MARK]
        .into_iter()
        .chain(-16..=64)
        .chain(singles)
        .chain(floats.map(|f| f.to_bits() as i64))
        .map(immediate)
}
