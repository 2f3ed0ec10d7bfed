//! What registers and stack slots hold at one instruction, in terms of what the registers held when
//! the function was entered.

use std::collections::{BTreeMap, BTreeSet};

use gpuobj_isa::RegisterId;

use super::convention::{RETURN_ADDRESS, Registers, STACK_POINTER};

/// The registers that are followed as scalars: the SGPRs, and the named ones up to `exec`.
const SCALARS: std::ops::Range<usize> = RegisterId::SCALAR.start..RegisterId::EXEC_HI.index() + 1;

/// What a scalar register or a lane holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Unknown,
    /// The same for all lanes, and wrapping.
    Sum(Base, u32),
    /// What the same lane of this vector register held on entry.
    Lane(RegisterId),
    /// The lanes that were not active when it was made, which may have been the entry's.
    OtherLanes {
        of_entry: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Base {
    Zero,
    /// The low half of the code object's load bias.
    Code,
    /// What this scalar register held on entry.
    Entry(RegisterId),
    /// A realigned frame: the entry's stack pointer, plus `add`, and masked.
    Aligned {
        add: u32,
        mask: u32,
    },
}

impl Value {
    pub fn entry(register: RegisterId) -> Self {
        Self::Sum(Base::Entry(register), 0)
    }

    pub fn constant(self) -> Option<u32> {
        if let Self::Sum(Base::Zero, constant) = self { Some(constant) } else { None }
    }

    fn join(self, other: Self) -> Self {
        if self == other { self } else { Self::Unknown }
    }
}

impl Base {
    /// Its number, if the stack pointer on entry decides it.
    pub fn on_stack(self, entry_stack_pointer: u32) -> Option<u32> {
        match self {
            Self::Entry(STACK_POINTER) => Some(entry_stack_pointer),
            Self::Aligned { add, mask } => Some(entry_stack_pointer.wrapping_add(add) & mask),
            _ => None,
        }
    }
}

/// Something with a word for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Register(RegisterId),
    /// So many bytes from a base, in each lane's scratch memory.
    Slot(Base, i32),
}

/// What the lanes of a [`Holder`] hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vector {
    /// Those that were active on entry.
    pub active: Value,
    pub inactive: Value,
    /// Those that were written singly, which the other two don't speak for.
    pub single: BTreeMap<u32, Value>,
}

impl Vector {
    pub const UNKNOWN: Self = Self::all(Value::Unknown);

    pub const fn all(value: Value) -> Self {
        Self { active: value, inactive: value, single: BTreeMap::new() }
    }

    /// What a lane holds, whether or not it was active on entry.
    pub fn lane(&self, lane: u32) -> Value {
        self.single.get(&lane).copied().unwrap_or(self.active.join(self.inactive))
    }

    pub fn set_lane(&mut self, lane: u32, value: Value) {
        if value == self.active && value == self.inactive {
            self.single.remove(&lane);
        } else {
            self.single.insert(lane, value);
        }
    }

    fn join(&self, other: &Self) -> Self {
        let mut joined = Self {
            active: self.active.join(other.active),
            inactive: self.inactive.join(other.inactive),
            single: BTreeMap::new(),
        };
        for &lane in self.single.keys().chain(other.single.keys()) {
            joined.set_lane(lane, self.lane(lane).join(other.lane(lane)));
        }
        joined
    }

    /// Whether it has a part of the return address in a lane of its own.
    fn keeps_return_address(&self) -> bool {
        self.single.values().any(|value| RETURN_ADDRESS.map(Value::entry).contains(value))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    scalars: [Value; SCALARS.end - SCALARS.start],
    /// The vector registers whose active lanes have been overwritten. Most that are used come to
    /// this, so it is kept small.
    overwritten: Registers,
    /// Every holder that is neither that, nor an untouched register, nor an unknown slot.
    others: BTreeMap<Holder, Vector>,
}

fn scalars() -> impl Iterator<Item = RegisterId> {
    SCALARS.filter_map(RegisterId::from_index)
}

impl State {
    pub fn on_entry() -> Self {
        let mut registers = scalars();
        Self {
            scalars: std::array::from_fn(|_| registers.next().map_or(Value::Unknown, Value::entry)),
            overwritten: Registers::default(),
            others: BTreeMap::new(),
        }
    }

    /// The state in which nothing is known but the inactive lanes, which no ordinary instruction writes.
    pub fn unknown() -> Self {
        let mut state = Self::on_entry();
        state.forget(&Registers::matching(|_| true));
        state
    }

    pub fn scalar(&self, register: RegisterId) -> Value {
        let index = register.index().wrapping_sub(SCALARS.start);
        self.scalars.get(index).copied().unwrap_or(Value::Unknown)
    }

    pub fn set_scalar(&mut self, register: RegisterId, value: Value) {
        if let Some(held) = self.scalars.get_mut(register.index().wrapping_sub(SCALARS.start)) {
            *held = value;
        }
    }

    /// Each scalar register with its value.
    pub fn scalars(&self) -> impl Iterator<Item = (RegisterId, Value)> {
        scalars().zip(self.scalars.iter().copied())
    }

    pub fn vector(&self, holder: Holder) -> Vector {
        self.others.get(&holder).cloned().unwrap_or_else(|| self.plain(holder))
    }

    /// What a holder has if it is not among the others.
    fn plain(&self, holder: Holder) -> Vector {
        let Holder::Register(register) = holder else { return Vector::UNKNOWN };
        let own = Value::Lane(register);
        let active = if self.overwritten.contains(register) { Value::Unknown } else { own };
        Vector { active, ..Vector::all(own) }
    }

    pub fn set_vector(&mut self, holder: Holder, vector: Vector) {
        if let Holder::Register(register) = holder {
            self.overwritten.set(register, vector.active != Value::Lane(register));
        }
        if vector == self.plain(holder) {
            self.others.remove(&holder);
        } else {
            self.others.insert(holder, vector);
        }
    }

    /// The holders that may have something of another register's, registers before slots.
    pub fn copies(&self) -> impl Iterator<Item = (Holder, &Vector)> {
        self.others.iter().map(|(&holder, vector)| (holder, vector))
    }

    /// Whether a register has what it had on entry, in its active lanes if it has lanes.
    pub fn is_kept(&self, register: RegisterId) -> bool {
        if !crate::wave::is_vector(register) {
            return self.scalar(register) == Value::entry(register);
        }
        let has_single_lanes = |vector: &Vector| !vector.single.is_empty();
        !self.overwritten.contains(register)
            && !self.others.get(&Holder::Register(register)).is_some_and(has_single_lanes)
    }

    /// Forgets what a call may change. A compiler that knows more of the callee than this does
    /// leaves the return address only where it is safe, so that is kept.
    pub fn forget(&mut self, changed: &Registers) {
        for register in scalars().filter(|&register| changed.contains(register)) {
            self.set_scalar(register, Value::Unknown);
        }
        let before: Vec<_> =
            self.copies().map(|(holder, vector)| (holder, vector.clone())).collect();
        self.overwritten.add_all(changed);
        for (holder, mut vector) in before {
            let Holder::Register(register) = holder else { continue };
            if changed.contains(register) && !vector.keeps_return_address() {
                vector.active = Value::Unknown;
                vector.single.values_mut().for_each(|value| *value = Value::Unknown);
            }
            self.set_vector(holder, vector);
        }
    }

    /// Keeps only what `other` says too, and tells whether that changed anything.
    pub fn join(&mut self, other: &Self) -> bool {
        let before = self.clone();
        for (value, other) in self.scalars.iter_mut().zip(other.scalars) {
            *value = value.join(other);
        }
        self.overwritten.add_all(&other.overwritten);
        let holders: BTreeSet<_> = before.others.keys().chain(other.others.keys()).collect();
        for &holder in holders {
            self.set_vector(holder, before.vector(holder).join(&other.vector(holder)));
        }
        *self != before
    }
}
