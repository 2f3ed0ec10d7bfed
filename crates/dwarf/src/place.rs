//! Where a value is.

use std::rc::Rc;

use crate::{Error, Machine, Operator, Result};

/// An address space, by its DWARF number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space(pub u64);

impl Space {
    /// The one that an expression means if it names none.
    pub const DEFAULT: Self = Self(0);
    /// AMD's flat addresses.
    pub const GENERIC: Self = Self(1);
    /// One lane's scratch memory, on AMD.
    pub const PRIVATE_LANE: Self = Self(5);
    /// A wave's scratch memory with its lanes interleaved, on AMD.
    pub const PRIVATE_WAVE: Self = Self(6);
}

/// Where a value is. `N` is a [`Machine`]'s number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place<N> {
    /// Nowhere: it is optimized out.
    Undefined,
    /// In a register.
    Register {
        /// DWARF's number for it.
        number: u64,
        /// Where in it the value begins.
        bit: u64,
    },
    /// In memory, at this address.
    Memory(Space, N),
    /// Stored nowhere, but equal to this.
    Value(N),
    /// Stored nowhere, but equal to these bytes.
    Bytes(Rc<[u8]>),
    /// In pieces, none of which is in pieces itself.
    Composite(Rc<[Piece<N>]>),
}

/// A part of a composite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece<N> {
    /// Where it is.
    pub place: Place<N>,
    /// Its size. IGC states none for the elements of a vector.
    pub bits: Option<u64>,
}

impl<N: Clone> Place<N> {
    pub(crate) fn register(number: u64) -> Self {
        Self::Register { number, bit: 0 }
    }

    /// The place that begins `bits` further on.
    pub fn moved(&self, machine: &impl Machine<Number = N>, bits: i64) -> Result<Self> {
        let outside = || Error::damaged("an offset leaves the place that it is into");
        let forward = || u64::try_from(bits).map_err(|_| outside());
        Ok(match self {
            _ if bits == 0 => self.clone(),
            Self::Undefined => Self::Undefined,
            &Self::Register { number, bit } => {
                Self::Register { number, bit: bit.checked_add_signed(bits).ok_or_else(outside)? }
            }
            Self::Memory(..) | Self::Bytes(_) if bits % 8 != 0 => {
                return Err(Error::Unsupported("memory that begins within a byte".into()));
            }
            Self::Memory(space, address) => {
                Self::Memory(*space, Operator::PLUS.with(machine, address.clone(), bits / 8)?)
            }
            Self::Value(value) => Self::Value(Operator::SHR.with(machine, value.clone(), bits)?),
            Self::Bytes(bytes) => {
                Self::Bytes(bytes.get(forward()? as usize / 8..).ok_or_else(outside)?.into())
            }
            Self::Composite(_) => {
                let mut rest = self.pieces(machine, forward()?, u64::MAX - forward()?)?;
                rest.pop_if(|padding| matches!(padding.place, Self::Undefined));
                Self::Composite(rest.into())
            }
        })
    }

    /// The pieces that make up `bits` of it, from bit `start` on. What a composite leaves over is
    /// undefined.
    pub fn pieces(
        &self,
        machine: &impl Machine<Number = N>,
        mut start: u64,
        mut bits: u64,
    ) -> Result<Vec<Piece<N>>> {
        let piece = |place: &Self, start: u64, bits| -> Result<_> {
            let start = start.try_into().map_err(Error::damaged)?;
            Ok(Piece { place: place.moved(machine, start)?, bits: Some(bits) })
        };
        let Self::Composite(all) = self else { return Ok(vec![piece(self, start, bits)?]) };
        let mut pieces = Vec::new();
        for Piece { place, bits: size } in all.iter() {
            let size = size.ok_or_else(|| Error::damaged("a piece has no size"))?;
            let taken = size.saturating_sub(start).min(bits);
            if taken > 0 {
                pieces.push(piece(place, start, taken)?);
            }
            start = start.saturating_sub(size);
            bits -= taken;
        }
        if bits > 0 {
            pieces.push(Piece { place: Self::Undefined, bits: Some(bits) });
        }
        Ok(pieces)
    }
}
