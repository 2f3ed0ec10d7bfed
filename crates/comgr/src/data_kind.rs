//! The kinds of data objects.

/// What a data object holds, by comgr's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataKind(u32);

#[expect(missing_docs, reason = "named as in the C header")]
impl DataKind {
    pub const SOURCE: Self = Self(0x1);
    pub const INCLUDE: Self = Self(0x2);
    pub const PRECOMPILED_HEADER: Self = Self(0x3);
    pub const LOG: Self = Self(0x5);
    pub const BC: Self = Self(0x6);
    pub const RELOCATABLE: Self = Self(0x7);
    pub const EXECUTABLE: Self = Self(0x8);
    pub const BYTES: Self = Self(0x9);
    pub const PACKAGE: Self = Self(0xa);
    pub const FATBIN: Self = Self(0x10);
    pub const AR: Self = Self(0x11);
    pub const BC_BUNDLE: Self = Self(0x12);
    pub const AR_BUNDLE: Self = Self(0x13);
    pub const OBJ_BUNDLE: Self = Self(0x14);
    pub const SPIRV: Self = Self(0x15);
}

impl DataKind {
    /// The kind with this number, in an interface whose highest is `last`. As in comgr, the unnamed
    /// numbers between `BYTES` and `FATBIN` are kinds too.
    pub fn from_number(number: u32, last: Self) -> Option<Self> {
        (1..=last.0).contains(&number).then_some(Self(number))
    }

    /// The number in the C header.
    pub fn number(self) -> u32 {
        self.0
    }
}
