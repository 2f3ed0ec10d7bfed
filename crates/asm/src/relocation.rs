//! The types of relocation, and how the assembler spells them.

pub(crate) const ABS64: u32 = 3;
pub(crate) const REL32: u32 = 4;
pub(crate) const REL64: u32 = 5;
pub(crate) const GOTPCREL: u32 = 7;
pub(crate) const GOTPCREL32_LO: u32 = 8;
pub(crate) const GOTPCREL32_HI: u32 = 9;
pub(crate) const REL32_LO: u32 = 10;
pub(crate) const REL32_HI: u32 = 11;
pub(crate) const RELATIVE64: u32 = 13;
pub(crate) const REL16: u32 = 14;

/// The name for `.reloc`, without `R_AMDGPU_`.
pub(crate) fn name(kind: u32) -> Option<&'static str> {
    Some(match kind {
        0 => "NONE",
        1 => "ABS32_LO",
        2 => "ABS32_HI",
        ABS64 => "ABS64",
        REL32 => "REL32",
        REL64 => "REL64",
        6 => "ABS32",
        GOTPCREL => "GOTPCREL",
        GOTPCREL32_LO => "GOTPCREL32_LO",
        GOTPCREL32_HI => "GOTPCREL32_HI",
        REL32_LO => "REL32_LO",
        REL32_HI => "REL32_HI",
        // The linker makes this of an absolute address that it knows.
        RELATIVE64 => "ABS64",
        REL16 => "REL16",
        _ => return None,
    })
}

/// What follows a symbol in an operand, for the types that count from the field.
pub(crate) fn specifier(kind: u32) -> Option<&'static str> {
    Some(match kind {
        REL32 | REL32_LO => "@rel32@lo",
        REL32_HI => "@rel32@hi",
        REL64 => "@rel64",
        GOTPCREL => "@gotpcrel",
        GOTPCREL32_LO => "@gotpcrel32@lo",
        GOTPCREL32_HI => "@gotpcrel32@hi",
        _ => return None,
    })
}

pub(crate) fn is_through_got(kind: u32) -> bool {
    matches!(kind, GOTPCREL | GOTPCREL32_LO | GOTPCREL32_HI)
}
