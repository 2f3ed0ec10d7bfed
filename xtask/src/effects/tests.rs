use std::collections::{BTreeMap, BTreeSet};

use gpuobj_isa::{Family, Half, Instruction, RegisterId, Special, Value, VgprBanks};
use gpuobj_target::Generation;

use super::*;
use crate::llvm::described::Described;
use crate::llvm::hex;
use crate::sweep::{Mutator, decoder};

/// A register that one side has and the other lacks.
struct Difference<'a> {
    instruction: &'a Instruction,
    generation: Generation,
    register: &'a str,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    ReadAdded,
    ReadDropped,
    WriteAdded,
    WriteDropped,
}
use Kind::*;

impl Difference<'_> {
    fn is_in(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.instruction.mnemonic().contains(part))
    }

    fn modifier(&self, name: &str) -> Option<i64> {
        self.instruction.modifiers().find(|modifier| modifier.name == name).map(|m| m.value)
    }

    fn is_first_operand(&self) -> bool {
        let effects = self.instruction.effects(VgprBanks::default());
        let first = effects.accesses().iter().filter(|access| access.operand == Some(0));
        first.flat_map(|access| access.registers()).any(|id| id.to_string() == self.register)
    }

    fn keeps_result(&self) -> bool {
        self.kind == ReadAdded && self.is_first_operand()
    }
}

type Explains = fn(&Difference) -> bool;

/// Every deliberate difference from `MCInstrDesc`. `docs/disassembly.md` lists them too.
const DELIBERATE: &[(&str, Explains)] = &[
    ("from gfx9, m0 doesn't bound LDS, and before it only addresses are bounded", |d| {
        let is_unbounded = d.generation >= Generation::Gfx9 || d.is_in(&["ds_nop"]);
        let is_other_use =
            d.is_in(&["_gws_", "append", "consume", "addtid", "_direct_", "_param_"]);
        d.kind == ReadDropped
            && d.register == "m0"
            && d.is_in(&["ds_"])
            && is_unbounded
            && !is_other_use
    }),
    ("m0 bounds GDS", |d| d.kind == ReadAdded && d.register == "m0" && d.modifier("gds").is_some()),
    ("a d16 load keeps the other half", |d| d.keeps_result() && d.is_in(&["_d16"])),
    ("a block load keeps the registers that m0 leaves out", |d| {
        d.keeps_result() && d.is_in(&["_load_block"])
    }),
    ("a conditional move keeps its result", |d| d.keeps_result() && d.is_in(&["s_cmov"])),
    ("these accumulate in their result", |d| {
        d.keeps_result() && d.is_in(&["s_bitset", "v_pk_fmac", "_pkaccum", "v_interp_p2_f32"])
    }),
    ("s_bitset reads no register but its own two", |d| {
        d.kind == ReadDropped && d.is_in(&["s_bitset"])
    }),
    ("an image atomic writes if and only if it returns", |d| {
        let returns =
            d.modifier("glc").is_some() || d.modifier("th").is_some_and(|hint| hint & 1 == 1);
        d.kind == if returns { WriteAdded } else { WriteDropped } && d.is_in(&["image_atomic"])
    }),
    ("UNUSED_PRESERVE keeps the rest of the result", |d| {
        d.keeps_result() && d.modifier("dst_unused") == Some(2)
    }),
    ("op_sel for the upper half keeps the lower", |d| {
        let is_vop3 = d.instruction.family() == Family::Vop3;
        d.keeps_result() && is_vop3 && d.modifier("op_sel").is_some()
    }),
    ("DPP that writes every lane keeps nothing", |d| {
        let is_full = |name| d.modifier(name) == Some(15);
        let all_lanes =
            is_full("row_mask") && is_full("bank_mask") && d.modifier("bound_ctrl").is_some();
        d.kind == ReadDropped && d.is_first_operand() && (all_lanes || d.modifier("dpp8").is_some())
    }),
    ("an indexed move writes its first operand, or a register after it", |d| {
        matches!(d.kind, WriteAdded | ReadAdded) && d.is_first_operand() && d.is_in(&["_movrel"])
    }),
    ("a subvector loop saves exec in its operand", |d| {
        d.kind == WriteAdded && d.is_in(&["s_subvector_loop"])
    }),
    ("indexed moves obey exec", |d| {
        let is_exec = d.register.starts_with("exec");
        d.kind == ReadAdded && is_exec && d.is_in(&["v_movrelsd_2", "v_swaprel"])
    }),
    ("v_interp_p2_f16 reads m0 on gfx9 too", |d| {
        d.kind == ReadAdded && d.register == "m0" && d.is_in(&["v_interp_p2_f16"])
    }),
    ("s_setvskip leaves scc alone", |d| d.kind == WriteDropped && d.is_in(&["s_setvskip"])),
    ("an SDWA comparison writes vcc only if it names it", |d| {
        d.kind == WriteDropped && d.register.starts_with("vcc") && d.is_in(&["_sdwa"])
    }),
    ("an export reads only the sources that it shows", |d| {
        d.kind == ReadDropped && d.instruction.family() == Family::Exp
    }),
];

/// The 32-bit registers behind one of LLVM's names, as we name them. A lane mask takes `mask` of them.
fn registers(name: &str, mask: usize) -> Vec<String> {
    let pair =
        |name: &str, count| ["lo", "hi"][..count].iter().map(|h| format!("{name}_{h}")).collect();
    let name = ["_ci", "_vi", "_gfx9plus", "_gfxpre11", "_gfx11plus", "_LO16", "_HI16"]
        .iter()
        .fold(name.to_owned(), |name, suffix| name.replace(suffix, ""));
    match name.as_str() {
        "VCC" | "EXEC" | "XNACK_MASK" | "TBA" | "TMA" => pair(&name.to_lowercase(), 2),
        "FLAT_SCR" => pair("flat_scratch", 2),
        "SRC_VCCZ" => pair("vcc", mask),
        "SRC_EXECZ" => pair("exec", mask),
        "SRC_SCC" => vec!["scc".into()],
        "LDS_DIRECT" => vec!["m0".into()],
        "MODE" | "ASYNCcnt" | "TENSORcnt" => Vec::new(),
        _ if name.starts_with("SRC_") || name.starts_with("SGPR_NULL") => Vec::new(),
        _ if name.contains("GPR") || name.starts_with("TTMP") => {
            name.split('_').map(|one| one.replace("GPR", "").to_lowercase()).collect()
        }
        _ => vec![name.replace("FLAT_SCR", "flat_scratch").to_lowercase()],
    }
}

/// LLVM's implicit `exec` and `vcc` are 64 bits wide in any wave.
fn expected(explicit: &[Option<&str>], implicit: &[&str], mask: usize) -> BTreeSet<String> {
    let explicit = explicit.iter().flatten().flat_map(|name| registers(name, mask));
    let implicit = implicit.iter().flat_map(|&name| match name {
        "EXEC" => registers("SRC_EXECZ", mask),
        "VCC" | "VCC_LO" => registers("SRC_VCCZ", mask),
        _ => registers(name, mask),
    });
    explicit.chain(implicit).collect()
}

fn names(registers: impl Iterator<Item = RegisterId>) -> BTreeSet<String> {
    registers.map(|register| register.to_string()).collect()
}

/// Each typed operand that names registers, spelled as LLVM's internal name would be.
fn typed_operands(instruction: &Instruction) -> Vec<String> {
    use gpuobj_isa::RegisterFile::*;
    let spelled = instruction.operands().filter_map(|operand| match operand.value {
        Value::Register(register) => {
            let prefix = match register.file {
                Scalar => "SGPR",
                Vector => "VGPR",
                Accumulator => "AGPR",
                _ => "TTMP",
            };
            let half = match register.half {
                Some(Half::Low) => "_LO16",
                Some(Half::High) => "_HI16",
                None => "",
            };
            let numbers = register.index..register.index + u16::from(register.count);
            Some(numbers.map(|n| format!("{prefix}{n}{half}")).collect::<Vec<_>>().join("_"))
        }
        Value::Special(Special::Exec) => Some("EXEC".to_owned()),
        _ => None,
    });
    spelled.collect()
}

#[derive(Default)]
struct Tally {
    compared: usize,
    opcodes: BTreeSet<usize>,
    used: BTreeSet<&'static str>,
    /// An example for each mnemonic that differs for no known reason.
    faults: BTreeMap<&'static str, String>,
}

impl Tally {
    fn compare(&mut self, dialect: Dialect, bytes: &[u8], described: &Described) {
        let Ok(instruction) = decoder(dialect).decode(bytes) else { return };
        let text = &described.decoded.text;
        let mut fault = |what: String| {
            let example = || format!("{} {} {text}: {what}", dialect.processor, hex(bytes));
            self.faults.entry(instruction.parts()[0].0).or_insert_with(example);
        };
        let mask = dialect.mask_dwords().into();
        let effects = instruction.effects(VgprBanks::default());
        let reads = expected(&described.inputs, &described.implicit_reads, mask);
        let writes = expected(&described.results, &described.implicit_writes, mask);
        let (our_reads, our_writes) = (names(effects.reads()), names(effects.writes()));
        let sides = [
            (ReadAdded, our_reads.difference(&reads)),
            (ReadDropped, reads.difference(&our_reads)),
            (WriteAdded, our_writes.difference(&writes)),
            (WriteDropped, writes.difference(&our_writes)),
        ];
        for (kind, registers) in sides {
            for register in registers {
                let generation = dialect.generation;
                let difference =
                    Difference { instruction: &instruction, generation, register, kind };
                match DELIBERATE.iter().find(|(_, explains)| explains(&difference)) {
                    Some((reason, _)) => _ = self.used.insert(reason),
                    None => fault(format!("{kind:?} {register}")),
                }
            }
        }
        let theirs = described.results.iter().chain(&described.inputs).flatten();
        let theirs: Vec<_> =
            theirs.map(|name| name.replace("_vi", "").replace("_gfx9plus", "")).collect();
        for operand in typed_operands(&instruction) {
            if !theirs.contains(&operand) {
                fault(format!("LLVM has no operand {operand} in {theirs:?}"));
            }
        }
        self.compared += 1;
        self.opcodes.insert(described.decoded.opcode.number);
    }
}

/// Compares an instruction of every opcode, and the ends of a few random walks from it.
fn sweep(dialect: Dialect) -> Tally {
    let llvm = Llvm::new(dialect);
    let mut mutator = Mutator::new(dialect.processor.machine().into());
    let mut tally = Tally::default();
    for (mut bytes, first) in llvm.seeds() {
        let describe = |bytes: crate::llvm::Bytes| {
            let described = llvm.describe(&bytes.0)?;
            let is_same = described.decoded.opcode == first.opcode;
            (is_same && !described.decoded.misreads_length(bytes)).then_some(described)
        };
        for step in 0..=24 {
            let varied = if step == 0 { bytes } else { mutator.vary(bytes, first.size).0 };
            if let Some(described) = describe(varied) {
                bytes = varied;
                if step % 4 == 0 {
                    tally.compare(dialect, &bytes.0, &described);
                }
            }
        }
    }
    tally
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_opcode_has_the_operands_reads_and_writes_that_llvm_describes() {
    // These have opcodes of their own, for the same mnemonics, in the other wave size and true16 mode.
    let others = ["gfx1100", "gfx1201", "gfx1250"].map(dialect).map(|d| d.with_mode(d.mode() ^ 3));
    let mut dialects = PROCESSORS.map(dialect).to_vec();
    dialects.extend(others.into_iter().chain(["gfx810", "gfx1251"].map(dialect)));
    let tallies: Vec<Tally> = dialects.into_par_iter().map(sweep).collect();

    let faults: BTreeMap<_, _> = tallies.iter().flat_map(|tally| &tally.faults).collect();
    let faults: Vec<&str> = faults.into_values().map(String::as_str).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    for (reason, _) in DELIBERATE {
        assert!(tallies.iter().any(|tally| tally.used.contains(reason)), "never met: {reason}");
    }
    let opcodes: BTreeSet<_> = tallies.iter().flat_map(|tally| &tally.opcodes).collect();
    let compared: usize = tallies.iter().map(|tally| tally.compared).sum();
    println!("{compared} instructions of {} internal opcodes", opcodes.len());
    assert!(opcodes.len() > 15_000 && compared > 100_000);
}
