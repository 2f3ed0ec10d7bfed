//! The numbers of LLVM's bitcode format.

pub(super) use gpuobj_object::layout::BITCODE_MAGIC as MAGIC;

/// Starts a header of five words, of which the third and fourth place the bitcode.
pub(super) const WRAPPER_MAGIC: &[u8] = gpuobj_object::layout::BITCODE_WRAPPER_MAGIC;

/// What introduces each item of a block. Higher numbers choose an abbreviation.
pub(super) mod item {
    pub const END_BLOCK: u64 = 0;
    pub const BLOCK: u64 = 1;
    pub const ABBREVIATION: u64 = 2;
    pub const RECORD: u64 = 3;
    pub const FIRST_ABBREVIATED: u64 = 4;
}

/// The IDs of blocks.
pub(super) mod block {
    pub const INFO: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const IDENTIFICATION: u64 = 13;
    pub const VALUE_NAMES: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const TYPES: u64 = 17;
    pub const USE_LISTS: u64 = 18;
    pub const STRINGS: u64 = 23;
}

/// The codes of the records in a module block.
pub(super) mod module_code {
    pub const VERSION: u64 = 1;
    pub const TRIPLE: u64 = 2;
    pub const DATA_LAYOUT: u64 = 3;
    pub const ASSEMBLY: u64 = 4;
    pub const VARIABLE: u64 = 7;
    pub const FUNCTION: u64 = 8;
    pub const VALUE_NAMES_OFFSET: u64 = 13;
    pub const ALIAS: u64 = 14;
    pub const IFUNC: u64 = 15;
    pub const HASH: u64 = 17;
}

/// The codes of the records in a type block.
pub(super) mod type_code {
    pub const COUNT: u64 = 1;
    pub const VOID: u64 = 2;
    pub const INTEGER: u64 = 7;
    pub const STRUCT_NAME: u64 = 19;
    pub const FUNCTION: u64 = 21;
}

/// The codes of the records in a constants block.
pub(super) mod constant_code {
    pub const SET_TYPE: u64 = 1;
    pub const UNDEFINED: u64 = 3;
    pub const INTEGER: u64 = 4;
    pub const WIDE_INTEGER: u64 = 5;
    pub const FLOAT: u64 = 6;
    pub const AGGREGATE: u64 = 7;
    pub const STRING: u64 = 8;
    pub const C_STRING: u64 = 9;
    pub const CAST: u64 = 11;
    pub const OLD_GEP: u64 = 12;
    pub const OLD_INBOUNDS_GEP: u64 = 20;
    pub const DATA: u64 = 22;
    pub const INLINE_ASM: u64 = 30;
    pub const GEP: u64 = 32;
    /// With the three layouts that came before it.
    pub const INLINE_ASM_FORMS: [u64; 4] = [18, 23, 28, INLINE_ASM];
}

/// The codes of the records in a function block.
pub(super) mod instruction_code {
    pub const DECLARE_BLOCKS: u64 = 1;
    pub const RETURN: u64 = 10;
    pub const BRANCH: u64 = 11;
    pub const SWITCH: u64 = 12;
    pub const UNREACHABLE: u64 = 15;
    pub const PHI: u64 = 16;
    pub const OLD_STORE: u64 = 24;
    pub const INDIRECT_BRANCH: u64 = 31;
    pub const SAME_DEBUG_LOCATION: u64 = 33;
    pub const CALL: u64 = 34;
    pub const DEBUG_LOCATION: u64 = 35;
    pub const FENCE: u64 = 36;
    pub const RESUME: u64 = 39;
    pub const OLD_ATOMIC_STORE: u64 = 42;
    pub const STORE: u64 = 44;
    pub const ATOMIC_STORE: u64 = 45;
    pub const OPERAND_BUNDLE: u64 = 55;
    pub const BLOCK_ADDRESS_USERS: u64 = 60;
    pub const DEBUG_RECORDS: std::ops::RangeInclusive<u64> = 61..=66;
}
