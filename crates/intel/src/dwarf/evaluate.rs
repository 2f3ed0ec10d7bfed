//! Running a location expression for one lane, with the thread's registers left unknown.

use gimli::{DwOp, constants as dw};

use super::operation::{self as intel, Expression, Operands, Operation};
use super::place::{Piece, Place, Register, Subregister, Sum};

/// A formula that is longer than this helps nobody, and `DW_OP_dup` can double one at each step.
const LONGEST_FORMULA: usize = 200;

type Fold = fn(i64, i64) -> Option<i64>;

const BINARY_OPERATIONS: [(DwOp, &str, Fold); 17] = [
    (dw::DW_OP_plus, "+", |a, b| Some(a.wrapping_add(b))),
    (dw::DW_OP_minus, "-", |a, b| Some(a.wrapping_sub(b))),
    (dw::DW_OP_mul, "*", |a, b| Some(a.wrapping_mul(b))),
    (dw::DW_OP_div, "/", i64::checked_div),
    (dw::DW_OP_mod, "%", |a, b| Some((a as u64).checked_rem(b as u64)? as i64)),
    (dw::DW_OP_and, "&", |a, b| Some(a & b)),
    (dw::DW_OP_or, "|", |a, b| Some(a | b)),
    (dw::DW_OP_xor, "^", |a, b| Some(a ^ b)),
    (dw::DW_OP_shl, "<<", |a, b| a.checked_shl(b.try_into().ok()?)),
    (dw::DW_OP_shr, ">>", |a, b| Some((a as u64).checked_shr(b.try_into().ok()?)? as i64)),
    (dw::DW_OP_shra, ">>s", |a, b| a.checked_shr(b.try_into().ok()?)),
    (dw::DW_OP_eq, "==", |a, b| Some((a == b).into())),
    (dw::DW_OP_ne, "!=", |a, b| Some((a != b).into())),
    (dw::DW_OP_lt, "<", |a, b| Some((a < b).into())),
    (dw::DW_OP_le, "<=", |a, b| Some((a <= b).into())),
    (dw::DW_OP_gt, ">", |a, b| Some((a > b).into())),
    (dw::DW_OP_ge, ">=", |a, b| Some((a >= b).into())),
];

/// Where `lane` has the variable. `None` if that depends on a branch on the thread's state, or if
/// the expression is malformed or loops.
pub fn evaluate(expression: &Expression<'_>, lane: u8) -> Option<Vec<Piece>> {
    let Expression { operations, undecoded: [] } = expression else { return None };
    let mut machine = Machine { lane, stack: Vec::new(), pieces: Vec::new() };
    let mut next = 0;
    while let Some(operation) = operations.get(next) {
        next += 1;
        match (operation.opcode, operation.operands) {
            (dw::DW_OP_bra, _) if machine.pop_constant()? == 0 => {}
            (dw::DW_OP_bra | dw::DW_OP_skip, Operands::Signed(distance)) => {
                let target = operation.end + usize::try_from(distance).ok()?;
                next = operations.binary_search_by_key(&target, |skipped| skipped.end).ok()? + 1;
            }
            _ => machine.run(operation)?,
        }
    }
    if machine.pieces.is_empty() || !machine.stack.is_empty() {
        machine.finish_piece(None, 0)?;
    }
    Some(machine.pieces)
}

#[derive(Clone, Debug)]
enum Entry {
    Number(Sum),
    /// A register itself. Intel's operations keep one on the stack, which plain DWARF can't.
    Register(Register),
    /// The content of so many bits of a register.
    Bits(Subregister, u64),
    /// The content of so many bits at an address.
    Loaded(Sum, u64),
    /// The operand of `DW_OP_implicit_value`.
    Implicit(Place),
}

impl Entry {
    fn constant(constant: i64) -> Self {
        Self::Number(Sum { unknown: None, constant })
    }

    fn unknown(text: String, constant: i64) -> Option<Self> {
        (text.len() <= LONGEST_FORMULA)
            .then_some(Self::Number(Sum { unknown: Some(text), constant }))
    }

    fn place(self, is_value: bool) -> Option<Place> {
        Some(match (self, is_value) {
            (Self::Implicit(place), _) => place,
            (Self::Register(register), _) => Place::Register(Subregister { register, bit: 0 }),
            (Self::Bits(start, _), true) => Place::Register(start),
            (Self::Bits(start, bits), false) => Place::Indirect(start, bits),
            // IGC ends a spilled variable's expression with the load, and no `DW_OP_stack_value`.
            (Self::Loaded(address, _), _) => Place::Memory(address),
            (value, true) => Place::Value(value.number()?),
            (address, false) => Place::Memory(address.number()?),
        })
    }

    fn number(self) -> Option<Sum> {
        let unknown = match self {
            Self::Number(sum) => return Some(sum),
            Self::Implicit(_) => return None,
            Self::Register(register) => register.to_string(),
            Self::Bits(start, bits) => format!("{start}:u{bits}"),
            Self::Loaded(address, bits) => format!("[{address}]:u{bits}"),
        };
        Self::unknown(unknown, 0)?.number()
    }
}

struct Machine {
    lane: u8,
    /// Each entry, and whether `DW_OP_stack_value` has made it a value rather than an address.
    /// IGC may go on to compute with a value, and leaves one for each element of a vector.
    stack: Vec<(Entry, bool)>,
    pieces: Vec<Piece>,
}

impl Machine {
    fn pop(&mut self) -> Option<Entry> {
        Some(self.stack.pop()?.0)
    }

    fn pop_number(&mut self) -> Option<Sum> {
        self.pop()?.number()
    }

    fn pop_constant(&mut self) -> Option<u64> {
        let sum = self.pop_number()?;
        sum.unknown.is_none().then_some(sum.constant as u64)
    }

    fn pick(&self, depth: u64) -> Option<Entry> {
        let (entry, _) = self.stack.iter().rev().nth(depth.try_into().ok()?)?;
        (!matches!(entry, Entry::Implicit(_))).then(|| entry.clone())
    }

    fn run(&mut self, operation: &Operation<'_>) -> Option<()> {
        use Operands::{Based, Bits, Block, Signed, Unsigned};
        let opcode = operation.opcode;
        let numbered =
            |first: DwOp| opcode.0.checked_sub(first.0).filter(|n| *n < 32).map(u64::from);
        let result = match (opcode, operation.operands) {
            (dw::DW_OP_nop, _) => return Some(()),
            (dw::DW_OP_drop, _) => return self.stack.pop().map(drop),
            (dw::DW_OP_dup, _) => self.pick(0)?,
            (dw::DW_OP_over, _) => self.pick(1)?,
            (dw::DW_OP_pick, Unsigned(depth)) => self.pick(depth)?,
            (dw::DW_OP_swap, _) => self.stack.remove(self.stack.len().checked_sub(2)?).0,

            (dw::DW_OP_piece, Unsigned(size)) => return self.finish_piece(size.checked_mul(8), 0),
            (dw::DW_OP_bit_piece, Bits(size, offset)) => {
                return self.finish_piece(Some(size), offset);
            }
            (intel::PIECE_STACK, _) => {
                let size = self.pop_constant()?;
                return self.finish_piece(size.checked_mul(8), 0);
            }
            (intel::BIT_PIECE_STACK, _) => {
                let (size, offset) = (self.pop_constant()?, self.pop_constant()?);
                return self.finish_piece(Some(size), offset);
            }

            (intel::PUSH_SIMD_LANE, _) => Entry::constant(self.lane.into()),
            (intel::REGS, _) => Entry::Register(Register(self.pop_constant()?)),
            (intel::PUSH_BIT_PIECE_STACK, _) => {
                let (size, bit) = (self.pop_constant()?, self.pop_constant()?);
                let Entry::Register(register) = self.pop()? else { return None };
                Entry::Bits(Subregister { register, bit }, size)
            }
            (intel::REGVAL_BITS, Unsigned(size)) => {
                let (bit, register) = (self.pop_constant()?, Register(self.pop_constant()?));
                Entry::Bits(Subregister { register, bit }, size)
            }

            (dw::DW_OP_regx, Unsigned(number)) => Entry::Register(Register(number)),
            (dw::DW_OP_bregx, Based(number, offset)) => {
                Entry::unknown(Register(number).to_string(), offset)?
            }
            (dw::DW_OP_fbreg, Signed(offset)) => Entry::unknown("frame_base".to_owned(), offset)?,
            (dw::DW_OP_call_frame_cfa, _) => Entry::unknown("cfa".to_owned(), 0)?,
            (dw::DW_OP_deref, _) => self.load(64)?,
            (dw::DW_OP_deref_size, Unsigned(size)) => self.load(size * 8)?,
            (dw::DW_OP_plus_uconst, Unsigned(addend)) => {
                let sum = self.pop_number()?;
                Entry::Number(Sum { constant: sum.constant.wrapping_add_unsigned(addend), ..sum })
            }
            (dw::DW_OP_implicit_value, Block(bytes)) => Entry::Implicit(Place::constant(bytes)),
            (dw::DW_OP_stack_value, _) => self.pop()?,
            (_, Unsigned(value)) if opcode <= dw::DW_OP_consts => Entry::constant(value as i64),
            (_, Signed(value)) if opcode <= dw::DW_OP_consts => Entry::constant(value),
            (_, Signed(offset)) => {
                Entry::unknown(Register(numbered(dw::DW_OP_breg0)?).to_string(), offset)?
            }
            _ => match (numbered(dw::DW_OP_lit0), numbered(dw::DW_OP_reg0)) {
                (Some(literal), _) => Entry::constant(literal as i64),
                (_, Some(number)) => Entry::Register(Register(number)),
                _ => self.combine(opcode)?,
            },
        };
        self.stack
            .push((result, matches!(opcode, dw::DW_OP_stack_value | dw::DW_OP_implicit_value)));
        Some(())
    }

    fn load(&mut self, bits: u64) -> Option<Entry> {
        match self.pop()? {
            Entry::Register(register) => Some(Entry::Bits(Subregister { register, bit: 0 }, bits)),
            address => Some(Entry::Loaded(address.number()?, bits)),
        }
    }

    fn combine(&mut self, opcode: DwOp) -> Option<Entry> {
        let (_, symbol, fold) = BINARY_OPERATIONS.iter().find(|row| row.0 == opcode)?;
        let (right, left) = (self.pop_number()?, self.pop()?);
        let mask = right.constant as u64;
        if let (dw::DW_OP_and, Entry::Bits(start, bits), None) = (opcode, &left, &right.unknown)
            && mask.checked_add(1).is_some_and(u64::is_power_of_two)
        {
            return Some(Entry::Bits(*start, u64::from(mask.count_ones()).min(*bits)));
        }
        let left = left.number()?;
        let folded = fold(left.constant, right.constant);
        match (opcode, &left.unknown, &right.unknown) {
            (_, None, None) => folded.map(Entry::constant),
            (dw::DW_OP_plus | dw::DW_OP_minus, Some(unknown), None)
            | (dw::DW_OP_plus, None, Some(unknown)) => Entry::unknown(unknown.clone(), folded?),
            (dw::DW_OP_plus, Some(a), Some(b)) => Entry::unknown(format!("({a} + {b})"), folded?),
            _ => {
                let operand = |sum: Sum| match sum {
                    Sum { unknown: Some(_), constant } if constant != 0 => format!("({sum})"),
                    _ => sum.to_string(),
                };
                Entry::unknown(format!("({} {symbol} {})", operand(left), operand(right)), 0)
            }
        }
    }

    /// Turns the stack into the next piece, `offset` bits into the place that it describes.
    fn finish_piece(&mut self, bits: Option<u64>, offset: u64) -> Option<()> {
        let last = match self.stack.pop() {
            None => Place::OptimizedOut,
            Some((address @ Entry::Bits(..), false)) if offset != 0 => {
                Place::Memory(address.number()?)
            }
            Some((entry, is_value)) => entry.place(is_value)?,
        };
        let place = match last {
            Place::Register(start) => {
                Place::Register(Subregister { bit: start.bit.checked_add(offset)?, ..start })
            }
            Place::Memory(address) if offset.is_multiple_of(8) => {
                let constant = address.constant.wrapping_add_unsigned(offset / 8);
                Place::Memory(Sum { constant, ..address })
            }
            place if offset == 0 => place,
            _ => return None,
        };
        let first = self.pieces.len();
        for (element, _) in self.stack.drain(..).filter(|(_, is_value)| *is_value) {
            self.pieces.push(Piece { place: element.place(true)?, bits: None });
        }
        let bits = bits.filter(|_| self.pieces.len() == first);
        self.pieces.push(Piece { place, bits });
        Some(())
    }
}

/// Where all the lanes of a SIMD width have the variable, as text.
pub fn describe(expression: &Expression<'_>, simd_width: u8) -> Option<String> {
    let by_lane = expression.operations.iter().any(|op| op.opcode == intel::PUSH_SIMD_LANE);
    let lanes = (0..if by_lane { simd_width } else { 1 }).map(|lane| evaluate(expression, lane));
    Some(super::place::describe(&lanes.collect::<Option<Vec<_>>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(hex: &str, simd_width: u8) -> Option<String> {
        let bytes = hex.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap());
        describe(&Expression::decode(&bytes.collect::<Vec<_>>(), 8), simd_width)
    }

    #[test]
    fn expressions_of_igc_1_0_become_formulas() {
        for (hex, simd_width, expected) in [
            ("64 9d 40 80 02", 8, "r4.32 (64 bits)"),
            ("9e 08 07 00 00 00 00 00 00 00", 8, "value 7"),
            ("90 8f 01 08 80 08 40 ec 23 10 ed 34 1e 22 23 20", 8, "[r127.16:u64 + 48 + 4*lane]"),
            ("ed 33 25 23 17 eb ed 37 1a 08 20 1e 08 20 ec 9f", 8, "r7.0+4*lane"),
            (
                "ed 32 25 23 20 eb ed 33 1a 08 40 1e 08 40 ec",
                8,
                "lanes 0-3: [(r16.0+8*lane):u64]; lanes 4-7: [(r17.0+8*(lane-4)):u64]",
            ),
            (
                "ed 40 2a 28 13 00 ed 33 25 23 7a eb ed 37 1a 08 20 1e 08 20 ec 9f 2f 12 00 \
                 ed 40 1c 33 25 23 78 eb ed 37 1a 08 20 1e 08 20 ec 9f",
                32,
                "lanes 0-7: r106.0+4*lane; lanes 8-15: r107.0+4*(lane-8); \
                 lanes 16-23: r104.0+4*(lane-16); lanes 24-31: r105.0+4*(lane-24)",
            ),
            ("90 60 94 04 0a ff ff 1a 23 08 9f", 8, "value r80.0:u16 + 8"),
            (
                "ed 34 25 23 75 eb ed 3f 1a 08 20 1e 08 20 ec 9f 0c ff ff ff ff 1a 08 ff 1a 9f",
                16,
                "r101.0+4*lane",
            ),
            ("76 04 08 f0 1a 06 23 08", 8, "[[((scratch_base + 4) & 240)]:u64 + 8]"),
            ("0e 40 00 00 00 00 00 00 09 ed 32 24 22 06", 8, "[scratch + 64 + 4*lane]"),
            ("0e 00 00 00 00 00 00 00 0a", 8, "[slm]"),
            (
                "30 9f 9d 10 00 93 02 61 93 04",
                8,
                "value 0 (16 bits), optimized out (16 bits), r1.0 (32 bits)",
            ),
        ] {
            assert_eq!(place(hex, simd_width).as_deref(), Some(expected), "{hex}");
        }
    }

    #[test]
    fn the_other_intel_operations_take_their_operands_from_the_stack() {
        let regval_bits = "08 8f 0a 00 01 fe 40 23 10 ed 38 1e 22";
        assert_eq!(place(regval_bits, 16).unwrap(), "[r127.32:u64 + 16 + 8*lane]");
        assert_eq!(place("43 eb ed 08 20 1e 08 20 ef", 8).unwrap(), "r3.0+4*lane (32 bits)");
        assert_eq!(
            place("61 34 ee 76 08 32 ee", 8).unwrap(),
            "r1.0 (32 bits), [scratch_base + 8] (16 bits)"
        );
    }

    #[test]
    fn loops_runaway_formulas_and_malformed_expressions_have_no_place() {
        let doubling = format!("76 00{}", " 12 1e".repeat(100));
        for hex in ["2f fd ff", "2f 01 00 08 01", "22", "31 30 1b", "e0", "0a 01", &doubling] {
            assert_eq!(place(hex, 8), None, "{hex}");
        }
    }
}
