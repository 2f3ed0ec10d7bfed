//! Running a location expression for each lane, with the thread's registers left unknown.

use gimli::constants as dw;
use gpuobj_dwarf::{self as dwarf, Error, Expression, Machine, Operator, Result, Space};

use super::place::{Piece, Place, Register, Subregister, Sum};

/// A formula that is longer than this helps nobody, and `DW_OP_dup` can double one at each step.
const LONGEST_FORMULA: usize = 200;

/// A number, as far as it can be told without the thread's state.
#[derive(Clone, Debug)]
enum Formula {
    Sum(Sum),
    /// The content of so many bits of a register.
    Bits(Subregister, u64),
    /// The content of so many bits at an address.
    Loaded(Sum, u64),
}

impl From<i64> for Formula {
    fn from(constant: i64) -> Self {
        Self::Sum(Sum { unknown: None, constant })
    }
}

impl Formula {
    fn unknown(text: String, constant: i64) -> Result<Self> {
        if text.len() > LONGEST_FORMULA {
            return Err(Error::Endless);
        }
        Ok(Self::Sum(Sum { unknown: Some(text), constant }))
    }

    fn sum(self) -> Result<Sum> {
        match self {
            Self::Sum(sum) => Ok(sum),
            Self::Bits(start, bits) => Self::unknown(format!("{start}:u{bits}"), 0)?.sum(),
            Self::Loaded(address, bits) => Self::unknown(format!("[{address}]:u{bits}"), 0)?.sum(),
        }
    }
}

/// One lane of a thread of which nothing else is known.
struct Lane(u32);

fn memory_at(name: &str) -> Result<dwarf::Place<Formula>> {
    Ok(dwarf::Place::Memory(Space::DEFAULT, Formula::unknown(name.to_owned(), 0)?))
}

impl Machine for Lane {
    type Number = Formula;

    fn known(&self, number: &Formula) -> Option<i64> {
        match number {
            &Formula::Sum(Sum { unknown: None, constant }) => Some(constant),
            _ => None,
        }
    }

    fn combine(&self, operator: Operator, left: Formula, right: Formula) -> Result<Formula> {
        if let (dw::DW_OP_and, Formula::Bits(start, bits)) = (operator.opcode, &left)
            && let Some(mask) = self.known(&right).map(|mask| mask as u64)
            && mask.checked_add(1).is_some_and(u64::is_power_of_two)
        {
            return Ok(Formula::Bits(*start, u64::from(mask.count_ones()).min(*bits)));
        }
        let (left, right) = (left.sum()?, right.sum()?);
        let constants = || operator.fold(left.constant, right.constant);
        match (operator.opcode, &left.unknown, &right.unknown) {
            (dw::DW_OP_plus | dw::DW_OP_minus, Some(unknown), None)
            | (dw::DW_OP_plus, None, Some(unknown)) => {
                Formula::unknown(unknown.clone(), constants()?)
            }
            (dw::DW_OP_plus, Some(a), Some(b)) => {
                Formula::unknown(format!("({a} + {b})"), constants()?)
            }
            _ => {
                let operand = |sum: Sum| match sum {
                    Sum { unknown: Some(_), constant } if constant != 0 => format!("({sum})"),
                    _ => sum.to_string(),
                };
                let symbol = operator.symbol;
                Formula::unknown(format!("({} {symbol} {})", operand(left), operand(right)), 0)
            }
        }
    }

    fn lane(&self) -> u32 {
        self.0
    }

    fn read(&self, place: &dwarf::Place<Formula>, bits: u64) -> Result<Formula> {
        match place {
            &dwarf::Place::Register { number, bit } => {
                Ok(Formula::Bits(Subregister { register: Register(number), bit }, bits))
            }
            dwarf::Place::Memory(_, address) => Ok(Formula::Loaded(address.clone().sum()?, bits)),
            _ => Err(Error::Unsupported("a load from a constant".into())),
        }
    }

    fn base(&self, register: u64) -> Result<Formula> {
        Formula::unknown(Register(register).to_string(), 0)
    }

    fn frame_base(&self) -> Result<dwarf::Place<Formula>> {
        memory_at("frame_base")
    }

    fn frame_address(&self) -> Result<dwarf::Place<Formula>> {
        memory_at("cfa")
    }
}

/// Where a piece is, in the terms in which it is printed.
fn printable(piece: &dwarf::Piece<Formula>) -> Option<Piece> {
    use dwarf::Place::{Bytes, Composite, Memory, Undefined, Value};
    let place = match piece.place.clone() {
        Undefined => Place::OptimizedOut,
        dwarf::Place::Register { number, bit } => {
            Place::Register(Subregister { register: Register(number), bit })
        }
        Value(Formula::Bits(start, _)) => Place::Register(start),
        Value(Formula::Loaded(address, _)) => Place::Memory(address),
        Value(Formula::Sum(value)) => Place::Value(value),
        Memory(_, Formula::Bits(start, bits)) => Place::Indirect(start, bits),
        Memory(_, address) => Place::Memory(address.sum().ok()?),
        Bytes(bytes) => Place::constant(&bytes),
        Composite(_) => return None,
    };
    Some(Piece { place, bits: piece.bits })
}

/// Where all the lanes of a SIMD width have the variable, as text. `None` if that depends on a
/// branch on the thread's state, or if the expression is malformed or loops.
pub fn describe(expression: &Expression<'_>, simd_width: u8) -> Option<String> {
    let pieces = |lane: u8| match expression.evaluate(&Lane(lane.into())).ok()? {
        dwarf::Place::Composite(pieces) => pieces.iter().map(printable).collect(),
        place => Some(vec![printable(&dwarf::Piece { place, bits: None })?]),
    };
    let lanes = if expression.depends_on_lane() { simd_width } else { 1 };
    Some(super::place::describe(&(0..lanes).map(pieces).collect::<Option<Vec<_>>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(hex: &str, simd_width: u8) -> Option<String> {
        let bytes = hex.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap());
        describe(
            &Expression::decode(&bytes.collect::<Vec<_>>(), gpuobj_dwarf::Vendor::Intel, 8),
            simd_width,
        )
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
