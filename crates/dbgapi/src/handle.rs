//! Handles. Each spells out what it names, so there is no table of them to keep or lock.

use std::sync::LazyLock;

use gpuobj_debug::{AddressClass, AddressSpace, Architecture, Register, RegisterClass};
use gpuobj_target::Processor;

use crate::status::{Result, Status};

/// Any of the `amd_dbgapi_*_id_t`: a kind, a processor and an index, in 16, 16 and 32 bits.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Handle {
    pub bits: u64,
}

const ARCHITECTURE: u64 = 1;
/// `AMD_DBGAPI_ADDRESS_SPACE_GLOBAL`, which belongs to no one architecture.
const GLOBAL_SPACE: Handle = Handle { bits: 1 };

/// By processor.
static ARCHITECTURES: LazyLock<Vec<Option<Architecture>>> =
    LazyLock::new(|| Processor::all().map(|p| Architecture::new(p).ok()).collect());

/// Something of an architecture's that has handles.
pub trait Item: Copy + PartialEq + 'static {
    const KIND: u64;
    const INVALID: Status;
    fn all() -> &'static [Self];
}

macro_rules! items {
    ($($item:ty: $kind:literal, $invalid:ident, $all:expr;)*) => {$(
        impl Item for $item {
            const KIND: u64 = $kind;
            const INVALID: Status = Status::$invalid;
            fn all() -> &'static [Self] {
                $all
            }
        }
    )*};
}

static REGISTERS: LazyLock<Vec<Register>> = LazyLock::new(|| Register::all().collect());

items! {
    Register: 2, INVALID_REGISTER, &REGISTERS;
    RegisterClass: 3, INVALID_REGISTER_CLASS, Self::ALL;
    AddressClass: 4, INVALID_ADDRESS_CLASS, Self::ALL;
    AddressSpace: 5, INVALID_ADDRESS_SPACE, Self::ALL;
}

impl Handle {
    fn new(kind: u64, architecture: Architecture, index: usize) -> Self {
        Self { bits: kind << 48 | (architecture.processor().index() as u64) << 32 | index as u64 }
    }

    fn parts(self, kind: u64) -> Option<(&'static Architecture, usize)> {
        let owner = ARCHITECTURES.get(usize::from((self.bits >> 32) as u16))?.as_ref()?;
        (self.bits >> 48 == kind).then_some((owner, self.bits as u32 as usize))
    }

    pub fn of_architecture(architecture: Architecture) -> Self {
        Self::new(ARCHITECTURE, architecture, 0)
    }

    pub fn of<T: Item>(architecture: Architecture, item: T) -> Self {
        let index = T::all().iter().position(|&known| known == item);
        index.map_or(Self { bits: 0 }, |index| Self::new(T::KIND, architecture, index))
    }

    pub fn of_space(architecture: Architecture, space: AddressSpace) -> Self {
        if space == AddressSpace::Global { GLOBAL_SPACE } else { Self::of(architecture, space) }
    }

    #[inline]
    pub fn architecture(self) -> Result<Architecture> {
        match self.parts(ARCHITECTURE) {
            Some((&owner, 0)) => Ok(owner),
            _ => Err(Status::INVALID_ARCHITECTURE),
        }
    }

    pub fn item<T: Item>(self) -> Result<(Architecture, T)> {
        let (owner, index) = self.parts(T::KIND).ok_or(T::INVALID)?;
        Ok((*owner, *T::all().get(index).ok_or(T::INVALID)?))
    }

    pub fn space(self) -> Result<AddressSpace> {
        if self == GLOBAL_SPACE { Ok(AddressSpace::Global) } else { Ok(self.item()?.1) }
    }
}
