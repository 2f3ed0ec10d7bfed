//! Reading a constructor from its start to its end, and keeping track of which registers hold
//! known addresses. clang's constructors have no loops, and branch only around one call.

use std::collections::BTreeMap;

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};

use crate::image::{Image, Pointee};
use crate::{FatBinary, Kind, Registered};

const REGISTER_FAT_BINARY: &[u8] = b"__hipRegisterFatBinary";

/// The runtime's functions that take a name. In all of them it is the fourth argument.
const REGISTER_NAME: [(&[u8], Kind); 5] = [
    (b"__hipRegisterFunction", Kind::Kernel),
    (b"__hipRegisterVar", Kind::Variable),
    (b"__hipRegisterManagedVar", Kind::Variable),
    (b"__hipRegisterSurface", Kind::Variable),
    (b"__hipRegisterTexture", Kind::Variable),
];

/// The general registers, by their numbers in the encoding.
const REGISTERS: usize = 16;
const FIRST_ARGUMENT: usize = 7;
const FOURTH_ARGUMENT: usize = 1;
const CLOBBERED_BY_CALLS: [usize; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];

/// A registration record has a magic number and a version, and then the fat binary's address.
const RECORD_POINTER_OFFSET: u64 = 8;

/// Once the code has moved to kpack archives, all records point to one reference to those. They
/// have this magic, and an index after the pointer.
const KPACK_RECORD_MAGIC: &[u8] = b"HIPK";
const RECORD_INDEX_OFFSET: usize = 16;

/// The fat binary is registered first, so a constructor that hasn't done so by now is another kind.
const MOST_INSTRUCTIONS_BEFORE: usize = 64;

/// Without optimization, the names are registered in a function that the constructor calls.
const DEEPEST_CALL: usize = 2;

/// A compiler that moves the call out of line jumps back once. Any more than this is a loop.
const MOST_JUMPS: usize = 4;

pub fn follow_all(image: &Image) -> BTreeMap<FatBinary, Registered> {
    let mut reader = Reader { image, found: BTreeMap::new(), budget: image.file_size };
    for constructor in image.constructors() {
        reader.follow(constructor, Path::default());
    }
    reader.found
}

struct Reader<'i> {
    image: &'i Image<'i>,
    found: BTreeMap<FatBinary, Registered>,
    /// How many more bytes of code and names may be read. Real constructors read each byte once.
    budget: usize,
}

/// What is known at a point of one way through a constructor.
#[derive(Clone, Default)]
struct Path<'i> {
    registers: Registers<'i>,
    fat_binary: Option<FatBinary>,
    has_branched: bool,
    jumps: usize,
    depth: usize,
}

impl<'i> Reader<'i> {
    /// Follows code to its end, and gives the fat binary that is registered by then.
    fn follow(&mut self, start: u64, mut path: Path<'i>) -> Option<FatBinary> {
        for (count, instruction) in instructions(self.image, start).enumerate() {
            let is_affordable = self.spend(instruction.len());
            if path.fat_binary.is_none() && count > MOST_INSTRUCTIONS_BEFORE {
                return None;
            }
            match instruction.mnemonic() {
                Mnemonic::INVALID => break,
                _ if !is_affordable => break,
                Mnemonic::Ret | Mnemonic::Ud2 | Mnemonic::Int3 => return path.fat_binary,
                // The branch around the registration may lead to it, or past it.
                Mnemonic::Je | Mnemonic::Jne if path.fat_binary.is_none() && !path.has_branched => {
                    path.has_branched = true;
                    if let Some(found) = self.follow(instruction.near_branch64(), path.clone()) {
                        return Some(found);
                    }
                }
                Mnemonic::Jmp => match self.callee(&instruction, &path.registers) {
                    Some(Pointee::Address(_)) if path.jumps == MOST_JUMPS => break,
                    Some(Pointee::Address(to)) => {
                        return self.follow(to, Path { jumps: path.jumps + 1, ..path });
                    }
                    callee => {
                        self.call(callee, &mut path);
                        return path.fat_binary;
                    }
                },
                Mnemonic::Call => self.call(self.callee(&instruction, &path.registers), &mut path),
                _ => path.registers.step(&instruction, self.image),
            }
        }
        self.entry(path.fat_binary?).is_partial = true;
        path.fat_binary
    }

    fn call(&mut self, callee: Option<Pointee<'i>>, path: &mut Path<'i>) {
        match (callee, path.fat_binary) {
            (Some(Pointee::Import(REGISTER_FAT_BINARY)), _) => {
                path.fat_binary = self.fat_binary(&path.registers);
                path.fat_binary.iter().for_each(|&at| _ = self.entry(at));
            }
            (Some(Pointee::Import(function)), Some(fat_binary)) => {
                self.register(fat_binary, function, &path.registers);
            }
            (Some(Pointee::Address(function)), Some(_)) if path.depth < DEEPEST_CALL => {
                self.follow(function, Path { depth: path.depth + 1, ..path.clone() });
            }
            (None, Some(fat_binary)) => self.entry(fat_binary).is_partial = true,
            _ => {}
        }
        CLOBBERED_BY_CALLS.iter().for_each(|&number| path.registers.0[number] = None);
    }

    fn spend(&mut self, bytes: usize) -> bool {
        self.budget = self.budget.saturating_sub(bytes);
        self.budget > 0
    }

    fn entry(&mut self, fat_binary: FatBinary) -> &mut Registered {
        self.found.entry(fat_binary).or_default()
    }

    /// A call to another library goes through a stub, which jumps to where a word points.
    fn callee(&self, call: &Instruction, registers: &Registers<'i>) -> Option<Pointee<'i>> {
        let direct = match call.op0_kind() {
            OpKind::NearBranch64 => Pointee::Address(call.near_branch64()),
            _ => registers.value(call, 0, self.image)?,
        };
        let Pointee::Address(address) = direct else { return Some(direct) };
        let first = instructions(self.image, address)
            .take(2)
            .find(|i| i.mnemonic() != Mnemonic::Endbr64)?;
        match first.mnemonic() == Mnemonic::Jmp && first.is_ip_rel_memory_operand() {
            true => self.image.pointer_in(first.ip_rel_memory_address()),
            false => Some(direct),
        }
    }

    fn fat_binary(&self, registers: &Registers) -> Option<FatBinary> {
        let record = registers.address(FIRST_ARGUMENT)?;
        let fields = self.image.bytes_from(record)?;
        if fields.starts_with(KPACK_RECORD_MAGIC) {
            let index = fields.get(RECORD_INDEX_OFFSET..)?.first_chunk()?;
            return Some(FatBinary::InKpack(u64::from_le_bytes(*index)));
        }
        let address = self.image.address_in(record.checked_add(RECORD_POINTER_OFFSET)?)?;
        self.image.file_offset(address).map(FatBinary::At)
    }

    fn register(&mut self, fat_binary: FatBinary, function: &[u8], registers: &Registers) {
        let Some(&(_, kind)) = REGISTER_NAME.iter().find(|(name, _)| *name == function) else {
            return;
        };
        let bytes = registers.address(FOURTH_ARGUMENT).and_then(|at| self.image.bytes_from(at));
        let length = bytes.map(|bytes| memchr::memchr(0, bytes).unwrap_or(bytes.len()));
        let name = bytes.zip(length.filter(|&length| length > 0 && self.spend(length)));
        match name.and_then(|(bytes, length)| str::from_utf8(&bytes[..length]).ok()) {
            Some(name) => self.entry(fat_binary).names.push((kind, name.to_owned())),
            None => self.entry(fat_binary).is_partial = true,
        }
    }
}

fn instructions<'i>(
    image: &Image<'i>,
    address: u64,
) -> impl Iterator<Item = Instruction> + use<'i> {
    let code = image.bytes_from(address).unwrap_or_default();
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter()
}

#[derive(Clone, Default)]
struct Registers<'i>([Option<Pointee<'i>>; REGISTERS]);

/// The number of a register of 32 or 64 bits. A write to either sets all 64.
fn number(register: Register) -> Option<usize> {
    let in_run = |first: Register| {
        (register as usize).checked_sub(first as usize).filter(|&n| n < REGISTERS)
    };
    in_run(Register::RAX).or_else(|| in_run(Register::EAX))
}

impl<'i> Registers<'i> {
    fn address(&self, number: usize) -> Option<u64> {
        match self.0[number]? {
            Pointee::Address(address) => Some(address),
            Pointee::Import(_) => None,
        }
    }

    fn value(
        &self,
        instruction: &Instruction,
        operand: u32,
        image: &Image<'i>,
    ) -> Option<Pointee<'i>> {
        match instruction.op_kind(operand) {
            OpKind::Register => self.0[number(instruction.op_register(operand))?],
            OpKind::Memory if instruction.is_ip_rel_memory_operand() => {
                image.pointer_in(instruction.ip_rel_memory_address())
            }
            _ => instruction.try_immediate(operand).ok().map(Pointee::Address),
        }
    }

    /// Any other instruction makes the register that it names first unknown.
    fn step(&mut self, instruction: &Instruction, image: &Image<'i>) {
        let Some(written) = number(instruction.op0_register()) else { return };
        self.0[written] = match instruction.mnemonic() {
            Mnemonic::Push | Mnemonic::Test | Mnemonic::Cmp => return,
            Mnemonic::Mov => self.value(instruction, 1, image),
            Mnemonic::Lea if instruction.is_ip_rel_memory_operand() => {
                Some(Pointee::Address(instruction.ip_rel_memory_address()))
            }
            _ => None,
        };
    }
}
