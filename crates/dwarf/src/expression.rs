//! Decoding and printing expressions.

use std::fmt;

use gimli::{DwOp, LittleEndian, Reader, constants as dw};

use crate::Slice;

/// Whose extensions an expression uses. The two gave the same numbers different meanings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// `DW_OP_LLVM_*`
    Amd,
    /// `DW_OP_INTEL_*`
    Intel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Opcode {
    Standard(DwOp),
    Intel(Intel),
    Llvm(Llvm),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intel {
    /// Pops a register's number and pushes the register.
    Regs,
    /// Pops a size and an offset in bits and then a register, and pushes those bits of it.
    PushBitPieceStack,
    PushSimdLane,
    /// `DW_OP_piece`, with its size popped.
    PieceStack,
    /// `DW_OP_bit_piece`, with its size and then its offset popped.
    BitPieceStack,
    /// Pops an offset in bits and a register's number, and pushes as many bits as its operand says.
    RegvalBits,
}

const INTEL: [(u8, Intel, &str); 6] = [
    (0xeb, Intel::Regs, "regs"),
    (0xec, Intel::PushBitPieceStack, "push_bit_piece_stack"),
    (0xed, Intel::PushSimdLane, "push_simd_lane"),
    (0xee, Intel::PieceStack, "piece_stack"),
    (0xef, Intel::BitPieceStack, "bit_piece_stack"),
    (0xfe, Intel::RegvalBits, "regval_bits"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Llvm {
    Nop,
    /// Pops an address space and an address, and pushes that memory.
    FormAspaceAddress,
    PushLane,
    /// Pops a number of bytes, and moves the place on top by them.
    Offset,
    OffsetUconst,
    BitOffset,
    /// Pushes the place that now holds what a register held when the function was entered.
    CallFrameEntryReg,
    Undefined,
    /// `DW_OP_bregx`, in an address space that it pops.
    AspaceBregx,
    /// Closes a composite, so that it can be an operand.
    PieceEnd,
    /// Repeats a place.
    Extend,
    /// Pops a mask and two places, and takes each part from the upper one where its bit is set.
    SelectBitPiece,
}

/// AMD's operations are this byte and then a code.
const LLVM_USER: u8 = 0xe9;

/// Each operation's code, and the byte of its own that an earlier draft gave it.
const LLVM: [(u64, Option<u8>, Llvm, &str); 12] = [
    (1, None, Llvm::Nop, "nop"),
    (2, Some(0xe1), Llvm::FormAspaceAddress, "form_aspace_address"),
    (3, Some(0xe2), Llvm::PushLane, "push_lane"),
    (4, Some(0xe3), Llvm::Offset, "offset"),
    (5, Some(0xe4), Llvm::OffsetUconst, "offset_uconst"),
    (6, Some(0xe5), Llvm::BitOffset, "bit_offset"),
    (7, Some(0xe6), Llvm::CallFrameEntryReg, "call_frame_entry_reg"),
    (8, Some(0xe7), Llvm::Undefined, "undefined"),
    (9, Some(0xe8), Llvm::AspaceBregx, "aspace_bregx"),
    (10, Some(0xea), Llvm::PieceEnd, "piece_end"),
    (11, Some(0xeb), Llvm::Extend, "extend"),
    (12, Some(0xec), Llvm::SelectBitPiece, "select_bit_piece"),
];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation<'a> {
    pub opcode: Opcode,
    pub operands: Operands<'a>,
    /// The offset of the next operation.
    pub end: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operands<'a> {
    None,
    Unsigned(u64),
    Signed(i64),
    /// A size in bits, and an offset in bits or a count.
    Bits(u64, u64),
    /// A register and an offset.
    Based(u64, i64),
    Block(&'a [u8]),
}

/// The operations of an expression, up to the first that can't be decoded. It prints as their names
/// and operands.
#[derive(Clone, Debug)]
pub struct Expression<'a> {
    pub(crate) vendor: Vendor,
    pub(crate) operations: Vec<Operation<'a>>,
    pub(crate) undecoded: &'a [u8],
}

impl<'a> Expression<'a> {
    /// Any bytes decode. What is not understood fails only when the expression is evaluated.
    pub fn decode(bytes: &'a [u8], vendor: Vendor, address_size: u8) -> Self {
        let mut operations = Vec::new();
        let mut rest = Slice::new(bytes, LittleEndian);
        let mut undecoded = bytes;
        while let Ok(opcode) = opcode(&mut rest, vendor)
            && let Ok(operands) = operands(opcode, &mut rest, vendor, address_size)
        {
            undecoded = rest.slice();
            operations.push(Operation { opcode, operands, end: bytes.len() - undecoded.len() });
        }
        Self { vendor, operations, undecoded }
    }

    /// Whether it asks which lane is being examined.
    pub fn depends_on_lane(&self) -> bool {
        let pushes_lane = [Opcode::Intel(Intel::PushSimdLane), Opcode::Llvm(Llvm::PushLane)];
        self.operations.iter().any(|operation| pushes_lane.contains(&operation.opcode))
    }

    /// Whether it has any of its vendor's own operations.
    pub fn has_extensions(&self) -> bool {
        self.operations.iter().any(|operation| !matches!(operation.opcode, Opcode::Standard(_)))
    }
}

fn opcode(bytes: &mut Slice<'_>, vendor: Vendor) -> gimli::Result<Opcode> {
    let byte = bytes.read_u8()?;
    let extension = match vendor {
        Vendor::Intel => INTEL.iter().find(|row| row.0 == byte).map(|row| Opcode::Intel(row.1)),
        Vendor::Amd if byte == LLVM_USER => {
            let code = bytes.read_uleb128()?;
            LLVM.iter().find(|row| row.0 == code).map(|row| Opcode::Llvm(row.2))
        }
        Vendor::Amd => LLVM.iter().find(|row| row.1 == Some(byte)).map(|row| Opcode::Llvm(row.2)),
    };
    Ok(extension.unwrap_or(Opcode::Standard(DwOp(byte))))
}

fn operands<'a>(
    opcode: Opcode,
    bytes: &mut Slice<'a>,
    vendor: Vendor,
    address_size: u8,
) -> gimli::Result<Operands<'a>> {
    use Operands::{Based, Bits, Unsigned};
    Ok(match opcode {
        // IGC writes a size of 256 bits or more as 16 bits, where DWARF has LEB128.
        Opcode::Standard(dw::DW_OP_bit_piece)
            if vendor == Vendor::Intel && bytes.first() == Some(&0) =>
        {
            Bits(bytes.read_u16()?.into(), bytes.read_uleb128()?)
        }
        Opcode::Standard(opcode) => standard_operands(opcode, bytes, address_size)?,
        Opcode::Intel(Intel::RegvalBits) => Unsigned(bytes.read_u8()?.into()),
        Opcode::Llvm(Llvm::OffsetUconst | Llvm::CallFrameEntryReg) => {
            Unsigned(bytes.read_uleb128()?)
        }
        Opcode::Llvm(Llvm::AspaceBregx) => Based(bytes.read_uleb128()?, bytes.read_sleb128()?),
        Opcode::Llvm(Llvm::Extend | Llvm::SelectBitPiece) => {
            Bits(bytes.read_uleb128()?, bytes.read_uleb128()?)
        }
        Opcode::Intel(_) | Opcode::Llvm(_) => Operands::None,
    })
}

fn standard_operands<'a>(
    opcode: DwOp,
    bytes: &mut Slice<'a>,
    address_size: u8,
) -> gimli::Result<Operands<'a>> {
    use Operands::{Based, Bits, Block, Signed, Unsigned};
    let between = |first: DwOp, last: DwOp| (first..=last).contains(&opcode);
    Ok(match opcode {
        dw::DW_OP_addr => Unsigned(bytes.read_address(address_size)?),
        dw::DW_OP_const1u | dw::DW_OP_pick | dw::DW_OP_deref_size | dw::DW_OP_xderef_size => {
            Unsigned(bytes.read_u8()?.into())
        }
        dw::DW_OP_const2u => Unsigned(bytes.read_u16()?.into()),
        dw::DW_OP_const4u => Unsigned(bytes.read_u32()?.into()),
        dw::DW_OP_const8u => Unsigned(bytes.read_u64()?),
        dw::DW_OP_const1s => Signed(bytes.read_i8()?.into()),
        dw::DW_OP_const2s | dw::DW_OP_bra | dw::DW_OP_skip => Signed(bytes.read_i16()?.into()),
        dw::DW_OP_const4s => Signed(bytes.read_i32()?.into()),
        dw::DW_OP_const8s => Signed(bytes.read_i64()?),
        dw::DW_OP_constu
        | dw::DW_OP_plus_uconst
        | dw::DW_OP_regx
        | dw::DW_OP_piece
        | dw::DW_OP_convert => Unsigned(bytes.read_uleb128()?),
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
        _ if between(dw::DW_OP_dup, dw::DW_OP_reg31) => Operands::None,
        _ => return Err(gimli::Error::InvalidExpression(opcode)),
    })
}

/// Prints bytes as `01 00 ff`.
pub struct HexBytes<'a>(pub &'a [u8]);

impl fmt::Display for HexBytes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = |index| if index == 0 { "" } else { " " };
        self.0.iter().enumerate().try_for_each(|(i, byte)| write!(f, "{}{byte:02x}", space(i)))
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Standard(opcode) => opcode.fmt(f),
            Self::Intel(opcode) => write!(f, "DW_OP_INTEL_{}", INTEL[opcode as usize].2),
            Self::Llvm(opcode) => write!(f, "DW_OP_LLVM_{}", LLVM[opcode as usize].3),
        }
    }
}

impl fmt::Display for Operation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.opcode.fmt(f)?;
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
