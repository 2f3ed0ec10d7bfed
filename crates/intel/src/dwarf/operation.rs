//! DWARF expressions with Intel's operations, which general DWARF readers stop at.

use std::fmt;

use gimli::{DwOp, EndianSlice, LittleEndian, Reader, constants as dw};

/// Pops a register's number and pushes the register.
pub const REGS: DwOp = DwOp(0xeb);
/// Pops a size and an offset in bits and then a register, and pushes those bits of it.
pub const PUSH_BIT_PIECE_STACK: DwOp = DwOp(0xec);
/// Pushes the number of the lane being examined.
pub const PUSH_SIMD_LANE: DwOp = DwOp(0xed);
/// `DW_OP_piece`, with its size popped.
pub const PIECE_STACK: DwOp = DwOp(0xee);
/// `DW_OP_bit_piece`, with its size and then its offset popped.
pub const BIT_PIECE_STACK: DwOp = DwOp(0xef);
/// Pops an offset in bits and a register's number, and pushes as many bits as its operand says.
pub const REGVAL_BITS: DwOp = DwOp(0xfe);

const INTEL_NAMES: [(DwOp, &str); 6] = [
    (REGS, "regs"),
    (PUSH_BIT_PIECE_STACK, "push_bit_piece_stack"),
    (PUSH_SIMD_LANE, "push_simd_lane"),
    (PIECE_STACK, "piece_stack"),
    (BIT_PIECE_STACK, "bit_piece_stack"),
    (REGVAL_BITS, "regval_bits"),
];

/// One operation of an expression.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    pub opcode: DwOp,
    pub operands: Operands<'a>,
    /// The offset of the next operation.
    pub end: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Operands<'a> {
    None,
    Unsigned(u64),
    Signed(i64),
    /// A size and an offset in bits.
    Bits(u64, u64),
    /// A register and an offset.
    Based(u64, i64),
    Block(&'a [u8]),
}

/// The operations of an expression, up to the first that can't be decoded.
#[derive(Debug)]
pub struct Expression<'a> {
    pub operations: Vec<Operation<'a>>,
    pub undecoded: &'a [u8],
}

impl<'a> Expression<'a> {
    pub fn decode(bytes: &'a [u8], address_size: u8) -> Self {
        let mut operations = Vec::new();
        let mut undecoded = bytes;
        while let Some((&opcode, rest)) = undecoded.split_first() {
            let (opcode, mut rest) = (DwOp(opcode), EndianSlice::new(rest, LittleEndian));
            let Ok(operands) = operands(opcode, &mut rest, address_size) else { break };
            undecoded = rest.slice();
            operations.push(Operation { opcode, operands, end: bytes.len() - undecoded.len() });
        }
        Self { operations, undecoded }
    }
}

fn operands<'a>(
    opcode: DwOp,
    bytes: &mut EndianSlice<'a, LittleEndian>,
    address_size: u8,
) -> gimli::Result<Operands<'a>> {
    use Operands::{Based, Bits, Block, Signed, Unsigned};
    let between = |first: DwOp, last: DwOp| (first..=last).contains(&opcode);
    Ok(match opcode {
        dw::DW_OP_addr => Unsigned(bytes.read_address(address_size)?),
        dw::DW_OP_const1u
        | dw::DW_OP_pick
        | dw::DW_OP_deref_size
        | dw::DW_OP_xderef_size
        | REGVAL_BITS => Unsigned(bytes.read_u8()?.into()),
        dw::DW_OP_const2u => Unsigned(bytes.read_u16()?.into()),
        dw::DW_OP_const4u => Unsigned(bytes.read_u32()?.into()),
        dw::DW_OP_const8u => Unsigned(bytes.read_u64()?),
        dw::DW_OP_const1s => Signed(bytes.read_i8()?.into()),
        dw::DW_OP_const2s | dw::DW_OP_bra | dw::DW_OP_skip => Signed(bytes.read_i16()?.into()),
        dw::DW_OP_const4s => Signed(bytes.read_i32()?.into()),
        dw::DW_OP_const8s => Signed(bytes.read_i64()?),
        dw::DW_OP_constu | dw::DW_OP_plus_uconst | dw::DW_OP_regx | dw::DW_OP_piece => {
            Unsigned(bytes.read_uleb128()?)
        }
        dw::DW_OP_consts | dw::DW_OP_fbreg => Signed(bytes.read_sleb128()?),
        _ if between(dw::DW_OP_breg0, dw::DW_OP_breg31) => Signed(bytes.read_sleb128()?),
        dw::DW_OP_bregx => Based(bytes.read_uleb128()?, bytes.read_sleb128()?),
        dw::DW_OP_bit_piece => Bits(bytes.read_uleb128()?, bytes.read_uleb128()?),
        dw::DW_OP_implicit_value => {
            let size = bytes.read_uleb128_u32()?;
            Block(bytes.split(size as usize)?.slice())
        }
        dw::DW_OP_deref
        | dw::DW_OP_nop
        | dw::DW_OP_push_object_address
        | dw::DW_OP_call_frame_cfa
        | dw::DW_OP_stack_value => Operands::None,
        _ if between(dw::DW_OP_dup, dw::DW_OP_reg31) || between(REGS, BIT_PIECE_STACK) => {
            Operands::None
        }
        _ => return Err(gimli::Error::InvalidExpression(opcode)),
    })
}

/// Bytes as `01 00 ff`.
pub struct HexBytes<'a>(pub &'a [u8]);

impl fmt::Display for HexBytes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = |index| if index == 0 { "" } else { " " };
        self.0.iter().enumerate().try_for_each(|(i, byte)| write!(f, "{}{byte:02x}", space(i)))
    }
}

impl fmt::Display for Operation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match INTEL_NAMES.iter().find(|(opcode, _)| *opcode == self.opcode) {
            Some((_, name)) => write!(f, "DW_OP_INTEL_{name}")?,
            None => write!(f, "{}", self.opcode)?,
        }
        match self.operands {
            Operands::None => Ok(()),
            Operands::Unsigned(value) => write!(f, " {value}"),
            Operands::Signed(value) => write!(f, " {value}"),
            Operands::Bits(size, offset) => write!(f, " {size} {offset}"),
            Operands::Based(register, offset) => write!(f, " {register} {offset}"),
            Operands::Block(bytes) => write!(f, " <{}>", HexBytes(bytes)),
        }
    }
}

impl fmt::Display for Expression<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for operation in &self.operations {
            write!(f, "{separator}{operation}")?;
            separator = ", ";
        }
        match self.undecoded {
            [] => Ok(()),
            bytes => write!(f, "{separator}<undecoded {}>", HexBytes(bytes)),
        }
    }
}
