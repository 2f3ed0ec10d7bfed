//! The debug agent's block for one wave.

use std::collections::HashMap;
use std::ops::Range;

use gpuobj_debug::code::{Code, Located};
use gpuobj_debug::{AddressSpace, StopReason, StopReasons};
use gpuobj_isa::RegisterId;

use super::scan::{after, between, decimal, hexadecimal, squeeze, take};
use crate::{Cause, Culprit, Wave};

/// The agent shows a few instructions on each side of the pc.
const MOST_INSTRUCTIONS: usize = 256;
const WORD_DIGITS: usize = 8;
/// The agent pads the number of a source line to this width.
const LINE_NUMBER_WIDTH: usize = 8;

/// What a log says of one wave.
#[derive(Clone, Debug, Default)]
pub struct LoggedWave {
    /// The prefix of its lines, which tells the processes in one log apart.
    pub process: String,
    /// The agent's number for it.
    pub number: u64,
    /// The address of its next instruction.
    pub pc: u64,
    /// Its kernel's name, demangled.
    pub kernel: Option<String>,
    /// The address at which that kernel starts.
    pub kernel_entry: Option<u64>,
    /// amd-dbgapi's names for why it stopped, in lower case.
    pub stop_reasons: Vec<String>,
    /// The name of the function at its pc, demangled.
    pub function: Option<String>,
    /// The URI of its code object.
    pub uri: Option<String>,
    /// Where that was loaded. The start is the load bias.
    pub loaded_at: Option<Range<u64>>,
    /// The instructions around its pc.
    pub excerpt: Vec<LoggedInstruction>,
    /// Whether lines of another wave are among its own, so that none of its registers is used.
    pub is_mixed: bool,
    registers: HashMap<RegisterId, Vec<u32>>,
    source_file: Option<String>,
    source_line: Option<u32>,
}

/// An instruction, as the agent printed it.
#[derive(Clone, Debug)]
pub struct LoggedInstruction {
    /// Its address in the process.
    pub address: u64,
    /// Its offset in its function.
    pub offset: Option<u64>,
    /// Its text, which wrapping may have cut short.
    pub text: String,
    /// The file and the line that were printed last before it.
    pub source: Option<(String, u32)>,
}

/// The kinds of line that can go on in the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Header,
    Registers,
    Function,
    Uri,
    LoadedAt,
}

/// Where `wave_7: pc=` begins in a line.
pub(super) fn header_start(line: &str) -> Option<usize> {
    let is_header = |rest: &str| decimal(rest).is_some_and(|(_, rest)| rest.starts_with(": pc="));
    let mut starts = memchr::memmem::find_iter(line.as_bytes(), "wave_");
    starts.find(|start| is_header(&line[start + "wave_".len()..]))
}

impl Part {
    /// The part that a line begins, without its prefix and indentation.
    pub fn of(line: &str) -> Option<Self> {
        const OPENINGS: [(&str, Part); 3] = [
            ("Disassembly for function", Part::Function),
            ("code object:", Part::Uri),
            ("loaded at:", Part::LoadedAt),
        ];
        let (name, rest) = take(line, |c| c.is_ascii_alphanumeric());
        if rest.starts_with(':') && (name == "pc" || register(name).is_some()) {
            return Some(Self::Registers);
        }
        OPENINGS.iter().find(|(opening, _)| line.starts_with(opening)).map(|&(_, part)| part)
    }
}

fn register(name: &str) -> Option<RegisterId> {
    let file = match name {
        "exec" => return Some(RegisterId::EXEC_LO),
        "vcc" => return Some(RegisterId::VCC_LO),
        "m0" => return Some(RegisterId::M0),
        _ if name.starts_with('s') => RegisterId::SCALAR,
        _ if name.starts_with('v') => RegisterId::VECTOR,
        _ if name.starts_with('a') => RegisterId::ACCUMULATOR,
        _ => return None,
    };
    RegisterId::from_index(file.into_iter().nth(name[1..].parse().ok()?)?)
}

/// Eight hexadecimal digits, and the rest.
fn word(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at_checked(WORD_DIGITS)?;
    Some((u32::from_str_radix(digits, 16).ok()?, rest))
}

/// `[0] 00000000 [1] 00000001`, as far as it goes on in order.
fn lanes(mut text: &str) -> Vec<u32> {
    let mut lanes = Vec::with_capacity(64);
    let next = |text: &'_ str, lane: usize| -> Option<(u32, usize)> {
        let (number, rest) = decimal(text.trim_ascii_start().strip_prefix('[')?)?;
        let (value, rest) = word(rest.strip_prefix(']')?.trim_ascii_start())?;
        (number == lane as u64).then_some((value, text.len() - rest.len()))
    };
    while let Some((value, used)) = next(text, lanes.len()).filter(|_| lanes.len() < 64) {
        lanes.push(value);
        text = &text[used..];
    }
    lanes
}

impl LoggedWave {
    /// Takes in a part, with whatever lines followed it that begin no other.
    pub(super) fn read(&mut self, part: Part, text: &str) {
        match part {
            Part::Header => _ = self.read_header(text),
            Part::Registers => _ = self.read_registers(text),
            Part::Function => {
                let name = after(text, "function").and_then(|rest| rest.trim().strip_suffix(':'));
                self.function = name.map(str::to_owned);
            }
            Part::Uri => self.uri = after(text, ":").and_then(uri),
            Part::LoadedAt => {
                let text = squeeze(text);
                let range = between(&text, "[", "]").and_then(|range| range.split_once('-'));
                let ends = range.and_then(|(start, end)| hexadecimal(start).zip(hexadecimal(end)));
                self.loaded_at = ends.map(|((start, _), (end, _))| start..end);
            }
        }
    }

    fn read_header(&mut self, text: &str) -> Option<()> {
        let (number, rest) = decimal(after(text, "wave_")?)?;
        self.number = number;
        self.pc = hexadecimal(after(rest, "pc=")?)?.0;
        self.kernel_entry = after(rest, "kernel_code_entry=").and_then(hexadecimal).map(|it| it.0);
        // A kernel's name has brackets and commas of its own.
        let state = text.rfind("(stopped").or_else(|| text.rfind("(running"))?;
        let name = after(&text[..state], "<").and_then(|rest| rest.rsplit_once('>'));
        self.kernel = name.map(|(name, _)| name.to_owned());
        let state = squeeze(&text[state..]).to_ascii_lowercase();
        let reasons = between(&state, "reason:", ")")?.split('|').filter(|&name| name != "none");
        let renamed = |name| if name == "aperture_violation" { "address_error" } else { name };
        self.stop_reasons = reasons.map(renamed).map(str::to_owned).collect();
        Some(())
    }

    fn read_registers(&mut self, mut text: &str) -> Option<()> {
        loop {
            let (name, rest) = text.split_once(':')?;
            let name = name.trim_ascii();
            let rest = rest.trim_ascii_start();
            if rest.starts_with('[') {
                self.set(register(name)?, lanes(rest));
                return Some(());
            }
            let (first, rest) = word(rest)?;
            let second = word(rest).filter(|_| matches!(name, "pc" | "exec" | "vcc"));
            let (high, low) = second.map_or((None, first), |(second, _)| (Some(first), second));
            text = second.map_or(rest, |(_, rest)| rest);
            if name == "pc" {
                self.is_mixed |= u64::from(high?) << 32 | u64::from(low) != self.pc;
                continue;
            }
            let register = register(name)?;
            self.set(register, vec![low]);
            if let Some(high) = high {
                self.set(RegisterId::from_index(register.index() + 1)?, vec![high]);
            }
        }
    }

    fn set(&mut self, register: RegisterId, lanes: Vec<u32>) {
        self.is_mixed |= self.registers.insert(register, lanes).is_some();
    }

    /// Takes in a line of the disassembly, and tells whether it is one.
    pub(super) fn read_excerpt(&mut self, line: &str) -> bool {
        if self.loaded_at.is_none() || self.excerpt.len() == MOST_INSTRUCTIONS {
            return false;
        }
        let line = line.trim_ascii();
        if let Some((address, rest)) = hexadecimal(line.trim_start_matches("=>").trim_ascii_start())
            && let Some((place, text)) = rest.split_once(':')
        {
            self.is_mixed |= line.starts_with("=>") && address != self.pc;
            self.excerpt.push(LoggedInstruction {
                address,
                offset: after(place, "<+").and_then(decimal).map(|(offset, _)| offset),
                text: text.trim_ascii().to_owned(),
                source: self.source_file.clone().zip(self.source_line),
            });
        } else if let Some((number, rest)) = decimal(line)
            && rest
                .bytes()
                .take(LINE_NUMBER_WIDTH.saturating_sub(line.len() - rest.len()))
                .all(|it| it == b' ')
        {
            self.source_line = number.try_into().ok();
        } else if let Some(file) = line.strip_suffix(':').filter(|file| file.contains(['.', '/'])) {
            self.source_file = Some(file.to_owned());
            self.source_line = None;
        } else {
            return false;
        }
        true
    }

    /// Whether a code object, loaded where the log says, has the instructions that the log shows.
    pub fn agrees_with(&self, code: &Code) -> bool {
        let load_bias = self.loaded_at.as_ref().map_or(0, |range| range.start);
        // Releases of LLVM differ in the suffixes that they print.
        let stem = |text: &str| {
            let mnemonic = text.split(' ').next().unwrap_or_default();
            mnemonic.split('_').take(2).collect::<String>()
        };
        let Some(first) = self.excerpt.first() else { return true };
        let Ok(function) = code.program().function_at(first.address.wrapping_sub(load_bias)) else {
            return false;
        };
        self.excerpt.iter().all(|logged| {
            let address = logged.address.wrapping_sub(load_bias);
            // The excerpt runs on into the next function.
            let Some(id) = function.inst_at(address) else { return true };
            let inst = function.inst(id);
            let is_same =
                |it: gpuobj_isa::Instruction| stem(it.mnemonic()).starts_with(&stem(&logged.text));
            inst.address == address && inst.instruction.is_none_or(is_same)
        })
    }
}

/// The URI that a text begins with. It has no spaces, and may end with its size.
fn uri(text: &str) -> Option<String> {
    let text = text.split_ascii_whitespace().next()?;
    let size = after(text, "size=").and_then(|size| hexadecimal(size).or_else(|| decimal(size)));
    let rest = size.map_or("", |(_, rest)| rest);
    Some(text[..text.len() - rest.len()].to_owned())
}

/// A wave in a log, with the code object that it was in.
pub struct WaveInLog<'a, 'l> {
    /// What the log says.
    pub logged: &'l LoggedWave,
    /// The code object, and the addresses at which it was loaded.
    pub code: Option<(Located<'a>, Range<u64>)>,
}

impl WaveInLog<'_, '_> {
    /// The culprits that the few instructions in the log show, for want of the code object: the trap
    /// before the pc, or the accesses that no wait for all vector memory follows.
    pub fn culprits_in_excerpt(&self) -> Vec<Culprit> {
        const ACCESSES: [&str; 7] =
            ["global_", "flat_", "buffer_", "scratch_", "image_", "s_load_", "s_buffer_load_"];
        let LoggedWave { excerpt, pc, .. } = self.logged;
        let before = excerpt.iter().rev().filter(|instruction| instruction.address < *pc);
        let chosen: Vec<_> = match Cause::of(self.stop_reasons()) {
            Some(Cause::Trap) => {
                before.take(1).filter(|it| it.text.starts_with("s_trap")).collect()
            }
            Some(Cause::Instruction) => excerpt.iter().filter(|it| it.address == *pc).collect(),
            Some(Cause::Access) => before
                .take_while(|it| {
                    !(it.text.starts_with("s_waitcnt") && it.text.contains("vmcnt(0)"))
                })
                .filter(|it| ACCESSES.iter().any(|family| it.text.starts_with(family)))
                .collect(),
            _ => Vec::new(),
        };
        let culprit = |instruction: &LoggedInstruction| Culprit {
            pc: instruction.address,
            text: instruction.text.clone(),
            addresses: None,
            results: Vec::new(),
        };
        chosen.into_iter().map(culprit).collect()
    }
}

impl<'a> Wave<'a> for WaveInLog<'a, '_> {
    fn pc(&self) -> u64 {
        self.logged.pc
    }

    fn exec(&self) -> Option<u64> {
        let high = self.register(RegisterId::EXEC_HI, 0).unwrap_or(0);
        Some(u64::from(high) << 32 | u64::from(self.register(RegisterId::EXEC_LO, 0)?))
    }

    fn stop_reasons(&self) -> StopReasons {
        let is_named =
            |reason: &StopReason| self.logged.stop_reasons.iter().any(|it| it == reason.name());
        StopReason::ALL.iter().copied().filter(is_named).collect()
    }

    fn register(&self, register: RegisterId, lane: u32) -> Option<u32> {
        let lanes = self.logged.registers.get(&register).filter(|_| !self.logged.is_mixed)?;
        lanes.get(lane as usize).copied()
    }

    fn read(&self, _: AddressSpace, _: u64, _: u32, _: &mut [u8]) -> Result<(), String> {
        Err("it is in memory, which the log does not have".into())
    }

    fn locate(&self, address: u64) -> Option<Located<'a>> {
        let (located, loaded_at) = self.code.as_ref()?;
        loaded_at.contains(&address).then_some(*located)
    }
}
