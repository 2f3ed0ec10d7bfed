//! Unwind rules from `.eh_frame` and `.debug_frame`.
//!
//! gimli stops at AMD's two instructions that give the frame address a space, and gives no way to
//! read on past them.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use gimli::{DwCfa, DwEhPe, LittleEndian, Reader, constants as dw};

use crate::{Error, MOST_STEPS, Result, Slice, Space};

const DW_CFA_LLVM_DEF_ASPACE_CFA: DwCfa = DwCfa(0x30);
const DW_CFA_LLVM_DEF_ASPACE_CFA_SF: DwCfa = DwCfa(0x31);
/// Three instructions have their opcode in the top two bits of a byte, and an operand in these.
const PACKED_OPERAND: u8 = 0x3f;
/// A length that announces 64-bit DWARF.
const LONG_FORMAT: u32 = u32::MAX;

/// Which section a table is. They differ in how one entry names another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnwindSection {
    /// `.eh_frame`, which is loaded at this address.
    Eh(u64),
    /// `.debug_frame`
    Debug,
}

/// How to find the canonical frame address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameAddress<'a> {
    /// A register plus an offset.
    Based {
        /// DWARF's number for it.
        register: u64,
        /// In bytes.
        offset: i64,
        /// The space that the sum is an address in.
        space: Space,
    },
    /// An expression's result.
    Expression(&'a [u8]),
}

/// Where the value is that a register had in the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule<'a> {
    /// Nowhere.
    Undefined,
    /// Still in the register.
    Same,
    /// In memory, so many bytes from the frame address.
    Offset(i64),
    /// In another register.
    Register(u64),
    /// At the place that an expression gives.
    Expression(&'a [u8]),
}

/// The rules at one address.
#[derive(Clone, Debug, Default)]
pub struct Row<'a> {
    /// `None` where the compiler gives a function an entry and no rules.
    pub frame_address: Option<FrameAddress<'a>>,
    /// The number of the register that stands for the return address.
    pub return_address: u64,
    rules: BTreeMap<u64, Rule<'a>>,
}

impl<'a> Row<'a> {
    /// A register's rule, if it has one.
    pub fn rule(&self, register: u64) -> Option<Rule<'a>> {
        self.rules.get(&register).copied()
    }
}

/// What the entries of several functions share.
#[derive(Clone, Copy)]
struct Common<'a> {
    code_unit: u64,
    data_unit: i64,
    return_address: u64,
    pointers: DwEhPe,
    has_augmentation_data: bool,
    instructions: Slice<'a>,
}

struct Function<'a> {
    code: Range<u64>,
    common: Common<'a>,
    instructions: Slice<'a>,
}

/// The unwind rules of a code object, by function.
#[derive(Default)]
pub struct UnwindTable<'a> {
    /// By their first address.
    functions: Vec<Function<'a>>,
    damage: Option<Error>,
}

impl<'a> UnwindTable<'a> {
    /// Adds a section's functions, as far as it can be read.
    pub fn add(&mut self, bytes: &'a [u8], section: UnwindSection) {
        if let Err(error) = self.read(Slice::new(bytes, LittleEndian), section) {
            self.damage.get_or_insert(error);
        }
        self.functions.sort_by_key(|function| function.code.start);
    }

    fn read(&mut self, all: Slice<'a>, section: UnwindSection) -> Result<()> {
        let mut commons = HashMap::new();
        let mut rest = all;
        while !rest.is_empty() {
            let start = rest.offset_from(all) as u64;
            let mut entry = match rest.read_u32()? {
                0 => continue,
                LONG_FORMAT => return Err(Error::Unsupported("64-bit unwind entries".into())),
                length => rest.split(length as usize)?,
            };
            let link_offset = entry.offset_from(all) as u64;
            let common_offset = match (section, entry.read_u32()?) {
                (UnwindSection::Eh(_), 0) | (UnwindSection::Debug, u32::MAX) => {
                    commons.insert(start, Common::read(entry)?);
                    continue;
                }
                (UnwindSection::Eh(_), distance) => link_offset.wrapping_sub(distance.into()),
                (UnwindSection::Debug, offset) => offset.into(),
            };
            let common: Common<'a> = *commons
                .get(&common_offset)
                .ok_or_else(|| Error::damaged("an unwind entry has no common part before it"))?;
            let origin = match (section, common.pointers.application()) {
                (UnwindSection::Eh(address), dw::DW_EH_PE_pcrel) => {
                    address.wrapping_add(entry.offset_from(all) as u64)
                }
                _ => 0,
            };
            let first = origin.wrapping_add(read_pointer(&mut entry, common.pointers)?);
            let code = first..first.saturating_add(read_pointer(&mut entry, common.pointers)?);
            if common.has_augmentation_data {
                read_block(&mut entry)?;
            }
            self.functions.push(Function { code, common, instructions: entry });
        }
        Ok(())
    }

    fn function(&self, address: u64) -> Option<&Function<'a>> {
        let before = self.functions.partition_point(|function| function.code.start <= address);
        self.functions[..before].last().filter(|function| function.code.contains(&address))
    }

    /// The addresses of each function that has an entry, in order.
    pub fn functions(&self) -> impl Iterator<Item = Range<u64>> {
        self.functions.iter().map(|function| function.code.clone())
    }

    /// The rules at an address, or `None` if the compiler wrote none for it.
    pub fn row(&self, address: u64) -> Result<Option<Row<'a>>> {
        let Some(function) = self.function(address) else {
            return self.damage.clone().map_or(Ok(None), Err);
        };
        let common = function.common;
        let mut program = Program {
            common,
            bytes_left: address - function.code.start,
            row: Row { return_address: common.return_address, ..Row::default() },
            initial: Row::default(),
            remembered: Vec::new(),
            steps: 0,
        };
        program.run(common.instructions)?;
        program.initial = program.row.clone();
        program.run(function.instructions)?;
        Ok(Some(program.row).filter(|row| row.frame_address.is_some()))
    }
}

fn read_block<'a>(bytes: &mut Slice<'a>) -> Result<Slice<'a>> {
    let size = bytes.read_uleb128_u32()?;
    Ok(bytes.split(size as usize)?)
}

fn read_pointer(bytes: &mut Slice<'_>, encoding: DwEhPe) -> Result<u64> {
    Ok(match encoding.format() {
        dw::DW_EH_PE_absptr | dw::DW_EH_PE_udata8 | dw::DW_EH_PE_sdata8 => bytes.read_u64()?,
        dw::DW_EH_PE_udata4 => bytes.read_u32()?.into(),
        dw::DW_EH_PE_sdata4 => i64::from(bytes.read_i32()?) as u64,
        format => return Err(Error::Unsupported(format.to_string())),
    })
}

impl<'a> Common<'a> {
    fn read(mut bytes: Slice<'a>) -> Result<Self> {
        let version = bytes.read_u8()?;
        let augmentation = bytes.read_null_terminated_slice()?;
        if version >= 4 {
            let _address_and_segment_sizes = bytes.split(2)?;
        }
        let code_unit = bytes.read_uleb128()?;
        let data_unit = bytes.read_sleb128()?;
        let return_address =
            if version == 1 { bytes.read_u8()?.into() } else { bytes.read_uleb128()? };
        let pointers = match augmentation.slice() {
            b"zR" => DwEhPe(read_block(&mut bytes)?.read_u8()?),
            // A vendor's name in brackets adds no data.
            [] | [b'[', ..] => dw::DW_EH_PE_absptr,
            _ => {
                let name = augmentation.to_string_lossy();
                return Err(Error::Unsupported(format!("the augmentation {name:?}")));
            }
        };
        Ok(Self {
            code_unit,
            data_unit,
            return_address,
            pointers,
            has_augmentation_data: augmentation.starts_with(b"z"),
            instructions: bytes,
        })
    }
}

/// Runs a function's instructions up to an address.
struct Program<'a> {
    common: Common<'a>,
    /// How much code lies between the current row and the address.
    bytes_left: u64,
    row: Row<'a>,
    initial: Row<'a>,
    remembered: Vec<Row<'a>>,
    steps: usize,
}

impl<'a> Program<'a> {
    fn run(&mut self, mut bytes: Slice<'a>) -> Result<()> {
        while !bytes.is_empty() {
            self.steps += 1;
            if self.steps > MOST_STEPS {
                return Err(Error::Endless);
            }
            let byte = bytes.read_u8()?;
            let (opcode, packed) = match byte & !PACKED_OPERAND {
                0 => (DwCfa(byte), None),
                high => (DwCfa(high), Some(u64::from(byte & PACKED_OPERAND))),
            };
            let advance = match (opcode, packed) {
                (dw::DW_CFA_advance_loc, Some(units)) => units,
                (dw::DW_CFA_advance_loc1, _) => bytes.read_u8()?.into(),
                (dw::DW_CFA_advance_loc2, _) => bytes.read_u16()?.into(),
                (dw::DW_CFA_advance_loc4, _) => bytes.read_u32()?.into(),
                _ => self.change(opcode, packed, &mut bytes).map(|()| 0)?,
            };
            match self.bytes_left.checked_sub(advance.saturating_mul(self.common.code_unit)) {
                Some(left) => self.bytes_left = left,
                None => break,
            }
        }
        Ok(())
    }

    fn change(&mut self, opcode: DwCfa, packed: Option<u64>, bytes: &mut Slice<'a>) -> Result<()> {
        match opcode {
            dw::DW_CFA_nop => {}
            dw::DW_CFA_remember_state => {
                self.steps += self.row.rules.len();
                self.remembered.push(self.row.clone());
            }
            dw::DW_CFA_restore_state => {
                let remembered = self.remembered.pop();
                self.row = remembered.ok_or_else(|| Error::damaged("no state is remembered"))?;
            }
            dw::DW_CFA_def_cfa_expression => {
                let expression = read_block(bytes)?.slice();
                self.row.frame_address = Some(FrameAddress::Expression(expression));
            }
            dw::DW_CFA_def_cfa
            | dw::DW_CFA_def_cfa_sf
            | dw::DW_CFA_def_cfa_register
            | dw::DW_CFA_def_cfa_offset
            | dw::DW_CFA_def_cfa_offset_sf
            | DW_CFA_LLVM_DEF_ASPACE_CFA
            | DW_CFA_LLVM_DEF_ASPACE_CFA_SF => self.change_frame_address(opcode, bytes)?,
            _ => {
                let register = packed.map_or_else(|| bytes.read_uleb128(), Ok)?;
                match self.read_rule(opcode, register, bytes)? {
                    Some(rule) => self.row.rules.insert(register, rule),
                    None => self.row.rules.remove(&register),
                };
            }
        }
        Ok(())
    }

    fn read_rule(
        &self,
        opcode: DwCfa,
        register: u64,
        bytes: &mut Slice<'a>,
    ) -> Result<Option<Rule<'a>>> {
        let scaled = |units: i64| Rule::Offset(units.wrapping_mul(self.common.data_unit));
        Ok(Some(match opcode {
            dw::DW_CFA_restore | dw::DW_CFA_restore_extended => {
                return Ok(self.initial.rule(register));
            }
            dw::DW_CFA_undefined => Rule::Undefined,
            dw::DW_CFA_same_value => Rule::Same,
            dw::DW_CFA_offset | dw::DW_CFA_offset_extended => scaled(bytes.read_uleb128()? as i64),
            dw::DW_CFA_offset_extended_sf => scaled(bytes.read_sleb128()?),
            dw::DW_CFA_register => Rule::Register(bytes.read_uleb128()?),
            dw::DW_CFA_expression => Rule::Expression(read_block(bytes)?.slice()),
            _ => return Err(Error::Unsupported(opcode.to_string())),
        }))
    }

    fn change_frame_address(&mut self, opcode: DwCfa, bytes: &mut Slice<'a>) -> Result<()> {
        let (mut register, mut offset, mut space) = match self.row.frame_address {
            Some(FrameAddress::Based { register, offset, space }) => (register, offset, space),
            _ => (0, 0, Space::DEFAULT),
        };
        if !matches!(opcode, dw::DW_CFA_def_cfa_offset | dw::DW_CFA_def_cfa_offset_sf) {
            register = bytes.read_uleb128()?;
        }
        match opcode {
            dw::DW_CFA_def_cfa_register => {}
            dw::DW_CFA_def_cfa | dw::DW_CFA_def_cfa_offset | DW_CFA_LLVM_DEF_ASPACE_CFA => {
                offset = bytes.read_uleb128()? as i64;
            }
            _ => offset = bytes.read_sleb128()?.wrapping_mul(self.common.data_unit),
        }
        if matches!(opcode, DW_CFA_LLVM_DEF_ASPACE_CFA | DW_CFA_LLVM_DEF_ASPACE_CFA_SF) {
            space = Space(bytes.read_uleb128()?);
        }
        self.row.frame_address = Some(FrameAddress::Based { register, offset, space });
        Ok(())
    }
}
