//! Types: their names, and how their values are laid out.

use gimli::{DwAt, constants as dw};

use super::entry::{Entry, MOST_LINKS};
use super::variables::constant;
use super::{DebugInfo, Result};
use crate::Error;

const DW_AT_LLVM_ADDRESS_SPACE: DwAt = DwAt(0x3e10);
/// AMD's region, local and private address spaces, whose pointers have 32 bits.
const SMALL_SPACES: [u64; 3] = [2, 3, 5];

/// A type, by the offset of its entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(usize);

impl TypeId {
    pub(super) fn of(entry: Entry<'_, '_>) -> Self {
        Self(entry.unit.offset.saturating_add(entry.offset.0))
    }

    /// The type so many bytes further on.
    #[must_use]
    pub fn plus(self, offset: u64) -> Self {
        Self(self.0.saturating_add(offset as usize))
    }
}

/// The outermost level of a type.
#[derive(Clone, Debug)]
pub struct Type {
    /// The bytes that a value takes, if the DWARF states it.
    pub size: Option<u64>,
    /// What they mean.
    pub kind: Kind,
}

/// What the bytes of a value mean.
#[derive(Clone, Debug)]
pub enum Kind {
    /// `bool`
    Boolean,
    /// An integer or a character.
    Integer {
        /// Whether it is in two's complement.
        is_signed: bool,
    },
    /// An IEEE 754 number.
    Float,
    /// The upper 16 bits of a 32-bit float.
    BrainFloat,
    /// A pointer or a reference.
    Pointer,
    /// An integer with names for some of its values.
    Enumeration {
        /// Whether it is in two's complement.
        is_signed: bool,
        /// The values and their names.
        names: Vec<(i64, String)>,
    },
    /// A structure, class or union.
    Record(Vec<Member>),
    /// An array or a vector.
    Array {
        /// The type of its elements.
        element: TypeId,
        /// The length of each dimension that has a fixed one, outermost first.
        counts: Vec<Option<u64>>,
    },
    /// Something else, or something that is only declared.
    Other,
}

/// A field or a base class.
#[derive(Clone, Debug)]
pub struct Member {
    /// A base class and an anonymous union have none.
    pub name: Option<String>,
    /// Its type.
    pub type_id: TypeId,
    /// Where it starts in the record.
    pub bit_offset: u64,
    /// The width of a bit field.
    pub bits: Option<u64>,
}

impl DebugInfo<'_> {
    pub fn describe(&self, id: TypeId) -> Result<Type, Error> {
        let described = Entry::at(self, id.0).and_then(|entry| entry.peeled()?.describe());
        described.map_err(|fault| fault.at(".debug_info", id.0))
    }
}

impl Entry<'_, '_> {
    /// The type as C would write it, with each qualifier on the right of what it qualifies.
    pub fn type_name(self) -> Result<String> {
        let mut next = Some(self);
        let mut wrappers = Vec::new();
        let mut text = loop {
            let Some(current) = next else { break "void".to_owned() };
            if let Some(name) = current.name()? {
                break name.into_owned();
            }
            let dimension = |count: Option<u64>| count.map_or("[]".into(), |n| format!("[{n}]"));
            wrappers.push(match current.tag()? {
                _ if wrappers.len() == MOST_LINKS => break "...".to_owned(),
                dw::DW_TAG_pointer_type => " *".to_owned(),
                dw::DW_TAG_reference_type => " &".to_owned(),
                dw::DW_TAG_rvalue_reference_type => " &&".to_owned(),
                dw::DW_TAG_const_type => " const".to_owned(),
                dw::DW_TAG_volatile_type => " volatile".to_owned(),
                dw::DW_TAG_restrict_type => " restrict".to_owned(),
                dw::DW_TAG_array_type => current.counts()?.into_iter().map(dimension).collect(),
                _ => break "(unnamed)".to_owned(),
            });
            next = current.type_entry()?;
        };
        text.extend(wrappers.into_iter().rev());
        Ok(text)
    }

    /// The type under aliases and qualifiers.
    fn peeled(mut self) -> Result<Self> {
        const WRAPPERS: [gimli::DwTag; 5] = [
            dw::DW_TAG_typedef,
            dw::DW_TAG_const_type,
            dw::DW_TAG_volatile_type,
            dw::DW_TAG_restrict_type,
            dw::DW_TAG_atomic_type,
        ];
        for _ in 0..MOST_LINKS {
            match self.type_entry()? {
                Some(inner) if WRAPPERS.contains(&self.tag()?) => self = inner,
                _ => break,
            }
        }
        Ok(self)
    }

    fn describe(self) -> Result<Type> {
        let mut size = self.number(dw::DW_AT_byte_size)?;
        let kind = match self.tag()? {
            _ if self.value(dw::DW_AT_declaration)?.is_some() => Kind::Other,
            dw::DW_TAG_base_type => self.base_kind()?,
            dw::DW_TAG_pointer_type
            | dw::DW_TAG_reference_type
            | dw::DW_TAG_rvalue_reference_type => {
                size = size.or(Some(self.pointer_size()?));
                Kind::Pointer
            }
            dw::DW_TAG_enumeration_type => self.enumeration()?,
            dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type => {
                let members = self.children()?.into_iter().map(Entry::member);
                Kind::Record(members.filter_map(Result::transpose).collect::<Result<_>>()?)
            }
            dw::DW_TAG_array_type if let Some(element) = self.type_entry()? => {
                Kind::Array { element: TypeId::of(element), counts: self.counts()? }
            }
            _ => Kind::Other,
        };
        Ok(Type { size, kind })
    }

    fn base_kind(self) -> Result<Kind> {
        let Some(gimli::AttributeValue::Encoding(encoding)) = self.value(dw::DW_AT_encoding)?
        else {
            return Ok(Kind::Other);
        };
        // LLVM's one-bit types claim a whole byte, and on a GPU may be one bit of a mask of lanes.
        if matches!(self.name()?.as_deref(), Some("DW_ATE_unsigned_1" | "DW_ATE_signed_1")) {
            return Ok(Kind::Other);
        }
        Ok(match encoding {
            dw::DW_ATE_boolean => Kind::Boolean,
            dw::DW_ATE_signed | dw::DW_ATE_signed_char => Kind::Integer { is_signed: true },
            dw::DW_ATE_unsigned | dw::DW_ATE_unsigned_char | dw::DW_ATE_UTF => {
                Kind::Integer { is_signed: false }
            }
            // DWARF has no encoding of its own for it.
            dw::DW_ATE_float if self.name()?.as_deref() == Some("__bf16") => Kind::BrainFloat,
            dw::DW_ATE_float => Kind::Float,
            _ => Kind::Other,
        })
    }

    fn pointer_size(self) -> Result<u64> {
        let space = match self.inherited(&[DW_AT_LLVM_ADDRESS_SPACE, dw::DW_AT_address_class])? {
            Some((_, gimli::AttributeValue::AddressClass(class))) => Some(class.0),
            other => other.and_then(|(_, space)| space.udata_value()),
        };
        let is_small = space.is_some_and(|space| SMALL_SPACES.contains(&space));
        Ok(if is_small { 4 } else { self.unit_ref().encoding().address_size.into() })
    }

    fn enumeration(self) -> Result<Kind> {
        let underlying = self.type_entry()?.map(|entry| entry.peeled()?.base_kind()).transpose()?;
        let mut names = Vec::new();
        for enumerator in self.children()? {
            let value = enumerator.value(dw::DW_AT_const_value)?.and_then(constant);
            names.extend(value.zip(enumerator.name()?.map(String::from)));
        }
        let is_signed = !matches!(underlying, Some(Kind::Integer { is_signed: false }));
        Ok(Kind::Enumeration { is_signed, names })
    }

    /// `None` for a child of a record that takes no room in it, such as a method.
    fn member(self) -> Result<Option<Member>> {
        let is_stored = matches!(self.tag()?, dw::DW_TAG_member | dw::DW_TAG_inheritance)
            && self.value(dw::DW_AT_declaration)?.is_none();
        let Some(type_entry) = self.type_entry()?.filter(|_| is_stored) else { return Ok(None) };
        // The place of a virtual base is an expression, and a union's members state none.
        let byte_offset = self.value(dw::DW_AT_data_member_location)?;
        let Some(byte_offset) = byte_offset.map_or(Some(0), |value| value.udata_value()) else {
            return Ok(None);
        };
        let mut bit_offset = byte_offset.saturating_mul(8);
        let bits = self.number(dw::DW_AT_bit_size)?;
        if let Some(stated) = self.number(dw::DW_AT_data_bit_offset)? {
            bit_offset = stated;
        } else if let Some(from_top) = self.number(dw::DW_AT_bit_offset)? {
            let unit_bits = self.number(dw::DW_AT_byte_size)?.unwrap_or(0).saturating_mul(8);
            let below = unit_bits.saturating_sub(from_top).saturating_sub(bits.unwrap_or(0));
            bit_offset = bit_offset.saturating_add(below);
        }
        let name = self.name()?.map(String::from);
        Ok(Some(Member { name, type_id: TypeId::of(type_entry), bit_offset, bits }))
    }

    fn counts(self) -> Result<Vec<Option<u64>>> {
        let count = |subrange: Self| {
            let last = subrange.number(dw::DW_AT_upper_bound)?;
            Ok(subrange.number(dw::DW_AT_count)?.or(last.and_then(|last| last.checked_add(1))))
        };
        self.children()?.into_iter().map(count).collect()
    }
}
