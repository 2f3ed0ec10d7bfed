//! Running an expression for one lane.

use gimli::{DwOp, constants as dw};

use crate::expression::{Intel, Llvm, Opcode, Operands, Operation};
use crate::{Error, Expression, Piece, Place, Result, Space, Vendor};

/// The most operations that an expression may run. Each piece that it handles counts as one too.
pub const MOST_STEPS: usize = 65_536;

/// What an expression runs on.
pub trait Machine {
    /// A number on the stack.
    type Number: Clone + From<i64>;

    /// The number's value, unless it depends on something that the machine leaves open.
    fn known(&self, number: &Self::Number) -> Option<i64>;

    /// Applies an operator to numbers that are not both known.
    fn combine(
        &self,
        operator: Operator,
        _: Self::Number,
        _: Self::Number,
    ) -> Result<Self::Number> {
        Err(Error::Unsupported(format!("`{}` on an unknown number", operator.symbol)))
    }

    /// The lane that is being examined.
    fn lane(&self) -> u32;

    /// The content of the first `bits` of a place.
    fn read(&self, place: &Place<Self::Number>, bits: u64) -> Result<Self::Number>;

    /// The number in a register, to which `DW_OP_breg` adds its offset.
    fn base(&self, register: u64) -> Result<Self::Number>;

    /// The memory that `DW_OP_fbreg` counts from.
    fn frame_base(&self) -> Result<Place<Self::Number>>;

    /// The memory at the canonical frame address.
    fn frame_address(&self) -> Result<Place<Self::Number>>;

    /// Where the value is now that a register had when the function was entered.
    fn entry_value(&self, register: u64) -> Result<Place<Self::Number>> {
        Err(Error::Unsupported(format!("the value of register {register} on entry")))
    }

    /// A number as the integer type at an offset in the expression's unit holds it.
    fn convert(&self, _number: Self::Number, _type_offset: u64) -> Result<Self::Number> {
        Err(Error::Unsupported(dw::DW_OP_convert.to_string()))
    }
}

/// An operation that pops two numbers and pushes one.
#[derive(Clone, Copy, Debug)]
pub struct Operator {
    /// Its operation.
    pub opcode: DwOp,
    /// How C writes it.
    pub symbol: &'static str,
    fold: fn(i64, i64) -> Option<i64>,
}

impl Operator {
    const fn new(opcode: DwOp, symbol: &'static str, fold: fn(i64, i64) -> Option<i64>) -> Self {
        Self { opcode, symbol, fold }
    }

    pub(crate) const PLUS: Self = Self::new(dw::DW_OP_plus, "+", |a, b| Some(a.wrapping_add(b)));
    const MUL: Self = Self::new(dw::DW_OP_mul, "*", |a, b| Some(a.wrapping_mul(b)));
    const XOR: Self = Self::new(dw::DW_OP_xor, "^", |a, b| Some(a ^ b));
    pub(crate) const SHR: Self = Self::new(dw::DW_OP_shr, ">>", |a, b| {
        Some((a as u64).checked_shr(b.try_into().ok()?)? as i64)
    });

    const ALL: [Self; 17] = [
        Self::PLUS,
        Self::MUL,
        Self::XOR,
        Self::SHR,
        Self::new(dw::DW_OP_minus, "-", |a, b| Some(a.wrapping_sub(b))),
        Self::new(dw::DW_OP_div, "/", i64::checked_div),
        Self::new(dw::DW_OP_mod, "%", |a, b| Some((a as u64).checked_rem(b as u64)? as i64)),
        Self::new(dw::DW_OP_and, "&", |a, b| Some(a & b)),
        Self::new(dw::DW_OP_or, "|", |a, b| Some(a | b)),
        Self::new(dw::DW_OP_shl, "<<", |a, b| a.checked_shl(b.try_into().ok()?)),
        Self::new(dw::DW_OP_shra, ">>s", |a, b| a.checked_shr(b.try_into().ok()?)),
        Self::new(dw::DW_OP_eq, "==", |a, b| Some((a == b).into())),
        Self::new(dw::DW_OP_ne, "!=", |a, b| Some((a != b).into())),
        Self::new(dw::DW_OP_lt, "<", |a, b| Some((a < b).into())),
        Self::new(dw::DW_OP_le, "<=", |a, b| Some((a <= b).into())),
        Self::new(dw::DW_OP_gt, ">", |a, b| Some((a > b).into())),
        Self::new(dw::DW_OP_ge, ">=", |a, b| Some((a >= b).into())),
    ];

    /// Applies it to two known numbers.
    pub fn fold(self, left: i64, right: i64) -> Result<i64> {
        (self.fold)(left, right)
            .ok_or_else(|| Error::damaged(format!("{left} {} {right} has no value", self.symbol)))
    }

    fn apply<M: Machine>(
        self,
        machine: &M,
        left: M::Number,
        right: M::Number,
    ) -> Result<M::Number> {
        match (machine.known(&left), machine.known(&right)) {
            (Some(left), Some(right)) => Ok(self.fold(left, right)?.into()),
            _ => machine.combine(self, left, right),
        }
    }

    pub(crate) fn with<M: Machine>(
        self,
        machine: &M,
        left: M::Number,
        right: i64,
    ) -> Result<M::Number> {
        self.apply(machine, left, right.into())
    }
}

impl Expression<'_> {
    /// Where the value is that the expression describes.
    pub fn evaluate<M: Machine>(&self, machine: &M) -> Result<Place<M::Number>> {
        self.evaluate_from(machine, None)
    }

    /// As [`Expression::evaluate`], with a place on the stack to begin with. An unwind rule begins
    /// with the frame address.
    pub fn evaluate_from<M: Machine>(
        &self,
        machine: &M,
        first: Option<Place<M::Number>>,
    ) -> Result<Place<M::Number>> {
        if let Some(&opcode) = self.undecoded.first() {
            return Err(Error::Unsupported(DwOp(opcode).to_string()));
        }
        let stack = first.into_iter().map(Entry::Place).collect();
        let mut run = Run { machine, vendor: self.vendor, stack, steps: 0 };
        let mut next = 0;
        while let Some(operation) = self.operations.get(next) {
            run.count(1)?;
            next += 1;
            match (operation.opcode, operation.operands) {
                (Opcode::Standard(dw::DW_OP_bra), _) if run.pop_known()? == 0 => {}
                (Opcode::Standard(dw::DW_OP_bra | dw::DW_OP_skip), Operands::Signed(distance)) => {
                    next = self.jump(operation, distance)?;
                }
                (Opcode::Standard(opcode), operands) => run.standard(opcode, operands)?,
                (Opcode::Intel(opcode), operands) => run.intel(opcode, operands)?,
                (Opcode::Llvm(opcode), operands) => run.llvm(opcode, operands)?,
            }
        }
        run.finish()
    }

    /// The index of the operation that a branch leads to.
    fn jump(&self, branch: &Operation<'_>, distance: i64) -> Result<usize> {
        let after = |offset| self.operations.binary_search_by_key(&offset, |before| before.end);
        let index = match branch.end.checked_add_signed(distance as isize) {
            Some(0) => Some(0),
            offset => offset.and_then(|offset| after(offset).ok()).map(|before| before + 1),
        };
        index.ok_or_else(|| Error::damaged("a branch leads to no operation"))
    }
}

/// A number on the stack is the same thing as the default space's memory at that address.
enum Entry<N> {
    Place(Place<N>),
    /// A composite that the next piece is added to.
    Open(Vec<Piece<N>>),
}

struct Run<'m, M: Machine> {
    machine: &'m M,
    vendor: Vendor,
    stack: Vec<Entry<M::Number>>,
    steps: usize,
}

fn underflow() -> Error {
    Error::damaged("an operation lacks an operand")
}

impl<M: Machine> Run<'_, M> {
    fn count(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps > MOST_STEPS { Err(Error::Endless) } else { Ok(()) }
    }

    fn push(&mut self, place: Place<M::Number>) -> Result<()> {
        self.stack.push(Entry::Place(place));
        Ok(())
    }

    fn push_number(&mut self, number: impl Into<M::Number>) -> Result<()> {
        self.push(Place::Memory(Space::DEFAULT, number.into()))
    }

    /// IGC ends the expression of a spilled variable with the load, and no `DW_OP_stack_value`.
    fn push_loaded(&mut self, place: &Place<M::Number>, bits: u64) -> Result<()> {
        let number = self.machine.read(place, bits)?;
        match (self.vendor, place) {
            (Vendor::Intel, Place::Memory(..) | Place::Value(_)) => self.push(Place::Value(number)),
            _ => self.push_number(number),
        }
    }

    fn pop(&mut self) -> Result<Place<M::Number>> {
        let Some(Entry::Place(place)) = self.stack.pop() else { return Err(underflow()) };
        match &place {
            Place::Composite(pieces) => self.count(pieces.len())?,
            Place::Bytes(bytes) => self.count(bytes.len() / 8)?,
            _ => {}
        }
        Ok(place)
    }

    /// Compilers go on computing with what they have called a value, and IGC with a register too.
    fn pop_number(&mut self) -> Result<M::Number> {
        match self.pop()? {
            Place::Memory(_, number) | Place::Value(number) => Ok(number),
            Place::Register { number, bit: 0 } => self.machine.base(number),
            _ => Err(Error::damaged("a place is used as a number")),
        }
    }

    fn pop_known(&mut self) -> Result<i64> {
        let number = self.pop_number()?;
        let known = self.machine.known(&number);
        known.ok_or_else(|| Error::Missing("it depends on the thread's state".into()))
    }

    fn pop_unsigned(&mut self) -> Result<u64> {
        Ok(self.pop_known()? as u64)
    }

    /// The index of the entry so far below the top.
    fn below_top(&self, depth: u64) -> Result<usize> {
        self.stack.len().checked_sub(depth as usize + 1).ok_or_else(underflow)
    }

    fn pick(&mut self, depth: u64) -> Result<()> {
        match &self.stack[self.below_top(depth)?] {
            Entry::Place(place) => self.push(place.clone()),
            Entry::Open(_) => Err(underflow()),
        }
    }

    /// Moves the top entry `depth` entries down.
    fn sink(&mut self, depth: u64) -> Result<()> {
        let first = self.below_top(depth)?;
        self.stack[first..].rotate_right(1);
        Ok(())
    }

    fn apply_to_top(&mut self, operator: Operator, right: i64) -> Result<()> {
        let left = self.pop_number()?;
        self.push_number(operator.with(self.machine, left, right)?)
    }

    fn push_based(&mut self, space: Space, register: u64, offset: i64) -> Result<()> {
        let address = Operator::PLUS.with(self.machine, self.machine.base(register)?, offset)?;
        self.push(Place::Memory(space, address))
    }

    fn push_moved(&mut self, place: &Place<M::Number>, count: i64, unit: i64) -> Result<()> {
        let bits = count.checked_mul(unit).ok_or_else(|| Error::damaged("an offset overflows"))?;
        self.push(place.moved(self.machine, bits)?)
    }

    fn standard(&mut self, opcode: DwOp, operands: Operands<'_>) -> Result<()> {
        use Operands::{Based, Bits, Block, Signed, Unsigned};
        let among = |first: DwOp, last: DwOp| {
            (first..=last).contains(&opcode).then(|| u64::from(opcode.0 - first.0))
        };
        match (opcode, operands) {
            (dw::DW_OP_nop, _) => Ok(()),
            (dw::DW_OP_drop, _) => self.pop().map(drop),
            (dw::DW_OP_dup, _) => self.pick(0),
            (dw::DW_OP_over, _) => self.pick(1),
            (dw::DW_OP_pick, Unsigned(depth)) => self.pick(depth),
            (dw::DW_OP_swap, _) => self.sink(1),
            (dw::DW_OP_rot, _) => self.sink(2),

            (dw::DW_OP_piece, Unsigned(bytes)) => self.add_piece(Some(bytes.saturating_mul(8)), 0),
            (dw::DW_OP_bit_piece, Bits(size, offset)) => self.add_piece(Some(size), offset),
            (dw::DW_OP_implicit_value, Block(bytes)) => {
                self.count(bytes.len() / 8)?;
                self.push(Place::Bytes(bytes.into()))
            }
            (dw::DW_OP_stack_value, _) => match self.pop()? {
                Place::Memory(_, number) => self.push(Place::Value(number)),
                place => self.push(place),
            },

            (dw::DW_OP_regx, Unsigned(number)) => self.push(Place::register(number)),
            (dw::DW_OP_bregx, Based(number, offset)) => {
                self.push_based(Space::DEFAULT, number, offset)
            }
            (dw::DW_OP_fbreg, Signed(offset)) => {
                self.push_moved(&self.machine.frame_base()?, offset, 8)
            }
            (dw::DW_OP_call_frame_cfa, _) => self.push(self.machine.frame_address()?),
            (dw::DW_OP_deref, _) => self.dereference(64),
            (dw::DW_OP_deref_size, Unsigned(bytes)) => self.dereference(bytes * 8),

            (dw::DW_OP_plus_uconst, Unsigned(addend)) => match self.pop()? {
                memory @ Place::Memory(..) => self.push_moved(&memory, addend as i64, 8),
                other => {
                    self.push(other)?;
                    self.apply_to_top(Operator::PLUS, addend as i64)
                }
            },
            (dw::DW_OP_convert, Unsigned(type_offset)) => {
                let number = self.pop_number()?;
                self.push_number(self.machine.convert(number, type_offset)?)
            }
            (dw::DW_OP_neg, _) => self.apply_to_top(Operator::MUL, -1),
            (dw::DW_OP_not, _) => self.apply_to_top(Operator::XOR, -1),
            // On AMD its meaning depends on the space and on where the code object is loaded.
            (dw::DW_OP_addr, _) if self.vendor == Vendor::Amd => {
                Err(Error::Unsupported(opcode.to_string()))
            }
            (_, Unsigned(value)) if opcode <= dw::DW_OP_consts => self.push_number(value as i64),
            (_, Signed(value)) if opcode <= dw::DW_OP_consts => self.push_number(value),
            (_, Signed(offset)) if let Some(number) = among(dw::DW_OP_breg0, dw::DW_OP_breg31) => {
                self.push_based(Space::DEFAULT, number, offset)
            }
            _ if let Some(literal) = among(dw::DW_OP_lit0, dw::DW_OP_lit31) => {
                self.push_number(literal as i64)
            }
            _ if let Some(number) = among(dw::DW_OP_reg0, dw::DW_OP_reg31) => {
                self.push(Place::register(number))
            }
            _ if let Some(operator) = Operator::ALL.iter().find(|row| row.opcode == opcode) => {
                let right = self.pop_number()?;
                let left = self.pop_number()?;
                self.push_number(operator.apply(self.machine, left, right)?)
            }
            _ => Err(Error::Unsupported(opcode.to_string())),
        }
    }

    fn dereference(&mut self, bits: u64) -> Result<()> {
        let place = match self.pop()? {
            Place::Value(address) => Place::Memory(Space::DEFAULT, address),
            place => place,
        };
        self.push_loaded(&place, bits)
    }

    fn intel(&mut self, opcode: Intel, operands: Operands<'_>) -> Result<()> {
        match (opcode, operands) {
            (Intel::PushSimdLane, _) => self.push_number(i64::from(self.machine.lane())),
            (Intel::Regs, _) => {
                let number = self.pop_unsigned()?;
                self.push(Place::register(number))
            }
            (Intel::PushBitPieceStack, _) => {
                let size = self.pop_unsigned()?;
                let bit = self.pop_unsigned()?;
                let Place::Register { number, .. } = self.pop()? else { return Err(underflow()) };
                self.push_loaded(&Place::Register { number, bit }, size)
            }
            (Intel::RegvalBits, Operands::Unsigned(size)) => {
                let bit = self.pop_unsigned()?;
                let number = self.pop_unsigned()?;
                self.push_loaded(&Place::Register { number, bit }, size)
            }
            (Intel::RegvalBits, _) => Err(underflow()),
            (Intel::PieceStack, _) => {
                let bytes = self.pop_unsigned()?;
                self.add_piece(Some(bytes.saturating_mul(8)), 0)
            }
            (Intel::BitPieceStack, _) => {
                let size = self.pop_unsigned()?;
                let offset = self.pop_unsigned()?;
                self.add_piece(Some(size), offset)
            }
        }
    }

    fn llvm(&mut self, opcode: Llvm, operands: Operands<'_>) -> Result<()> {
        use Operands::{Based, Bits, Unsigned};
        match (opcode, operands) {
            (Llvm::Nop, _) => Ok(()),
            (Llvm::PushLane, _) => self.push_number(i64::from(self.machine.lane())),
            (Llvm::Undefined, _) => self.push(Place::Undefined),
            (Llvm::FormAspaceAddress, _) => {
                let space = Space(self.pop_unsigned()?);
                let address = self.pop_number()?;
                self.push(Place::Memory(space, address))
            }
            (Llvm::AspaceBregx, Based(register, offset)) => {
                let space = Space(self.pop_unsigned()?);
                self.push_based(space, register, offset)
            }
            (Llvm::Offset | Llvm::BitOffset, _) => {
                let count = self.pop_known()?;
                let place = self.pop()?;
                self.push_moved(&place, count, if opcode == Llvm::Offset { 8 } else { 1 })
            }
            (Llvm::OffsetUconst, Unsigned(bytes)) => {
                let place = self.pop()?;
                self.push_moved(&place, bytes as i64, 8)
            }
            (Llvm::CallFrameEntryReg, Unsigned(register)) => {
                self.push(self.machine.entry_value(register)?)
            }
            (Llvm::PieceEnd, _) => match self.stack.pop() {
                Some(Entry::Open(pieces)) => self.push(Place::Composite(pieces.into())),
                _ => Err(underflow()),
            },
            (Llvm::Extend, Bits(size, count)) => {
                let place = self.pop()?;
                self.compose(size, (0..count).map(|_| (&place, 0)))
            }
            (Llvm::SelectBitPiece, Bits(size, count @ ..=64)) => {
                let mask = self.pop_unsigned()?;
                let where_set = self.pop()?;
                let where_clear = self.pop()?;
                let choose =
                    |part: u64| if mask >> part & 1 == 1 { &where_set } else { &where_clear };
                self.compose(size, (0..count).map(|part| (choose(part), part.saturating_mul(size))))
            }
            _ => Err(Error::damaged("a selection has more parts than its mask")),
        }
    }

    /// Pushes a composite that has `size` bits of each place, from the given bit on.
    fn compose<'p>(
        &mut self,
        size: u64,
        parts: impl Iterator<Item = (&'p Place<M::Number>, u64)>,
    ) -> Result<()>
    where
        M::Number: 'p,
    {
        let mut pieces = Vec::new();
        for (place, start) in parts {
            self.count(if let Place::Composite(all) = place { all.len() + 1 } else { 1 })?;
            pieces.extend(place.pieces(self.machine, start, size)?);
        }
        self.push(Place::Composite(pieces.into()))
    }

    /// Makes the top of the stack the next piece, from `offset` bits into it.
    fn add_piece(&mut self, size: Option<u64>, offset: u64) -> Result<()> {
        let last = match self.stack.last() {
            Some(Entry::Place(_)) => self.pop()?,
            _ => Place::Undefined,
        };
        // IGC leaves a value on the stack for each element of a vector, and one piece ends them all.
        let mut added = Vec::new();
        while self.vendor == Vendor::Intel && matches!(self.stack.last(), Some(Entry::Place(_))) {
            if let place @ (Place::Value(_) | Place::Bytes(_)) = self.pop()? {
                added.push(Piece { place, bits: None });
            }
        }
        added.reverse();
        match size.filter(|_| added.is_empty()) {
            Some(size) => added = last.pieces(self.machine, offset, size)?,
            None => {
                let place = last.moved(self.machine, offset as i64)?;
                added.push(Piece { place, bits: None });
            }
        }
        match self.stack.last_mut() {
            Some(Entry::Open(pieces)) => pieces.append(&mut added),
            _ => self.stack.push(Entry::Open(added)),
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Place<M::Number>> {
        if self.vendor == Vendor::Intel && matches!(self.stack.last(), Some(Entry::Place(_))) {
            self.add_piece(None, 0)?;
        }
        Ok(match self.stack.pop() {
            None => Place::Undefined,
            Some(Entry::Place(place)) => place,
            Some(Entry::Open(pieces)) => Place::Composite(pieces.into()),
        })
    }
}
