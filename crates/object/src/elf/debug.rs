//! Relocations, and debug sections made ready to read.

use bytes::Bytes;
use object::LittleEndian as LE;
use object::elf::{self, Rel64, Rela64};

use super::{Elf, Section, Symbol};
use crate::reader::{Reader, span};
use crate::{Codec, Error, ErrorKind, Result};

/// A relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Relocation {
    /// `r_offset`: an offset into the section in a relocatable object, and otherwise an address.
    pub offset: u64,
    /// The type, which the machine defines.
    pub kind: u32,
    /// The symbol's [`index`](Symbol::index), or 0 for none.
    pub symbol: usize,
    /// The addend, or `None` if the relocated field holds it.
    pub addend: Option<i64>,
}

/// The part of symbol + addend that a relocation writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelocationField {
    /// Nothing.
    Unused,
    /// The low 32 bits.
    Low32,
    /// The high 32 bits.
    High32,
    /// All 64 bits.
    Full64,
}

impl Section {
    /// Whether it is a table of relocations. Its `info` is then the index of the section that they
    /// apply to, and its `link` that of their symbol table.
    #[doc(hidden)]
    pub fn is_relocations(&self) -> bool {
        matches!(self.kind, elf::SHT_REL | elf::SHT_RELA)
    }
}

impl Elf {
    /// The relocations in one table, or none if the section is no such table.
    #[doc(hidden)]
    pub fn relocations_in(&self, table: &Section) -> Result<Vec<Relocation>> {
        let relocation = |offset, info: u64, addend| Relocation {
            offset,
            kind: info as u32,
            symbol: (info >> 32) as usize,
            addend,
        };
        let rel = |r: &Rel64<LE>| relocation(r.r_offset.get(LE), r.r_info.get(LE), None);
        let rela = |r: &Rela64<LE>| {
            relocation(r.r_offset.get(LE), r.r_info.get(LE), Some(r.r_addend.get(LE)))
        };
        Ok(match table.kind {
            elf::SHT_REL => self.table(table)?.iter().map(rel).collect(),
            elf::SHT_RELA => self.table(table)?.iter().map(rela).collect(),
            _ => Vec::new(),
        })
    }

    /// The relocations that apply to a section of a relocatable object. Their symbols are those of
    /// [`Elf::symbols`].
    #[doc(hidden)]
    pub fn relocations_for(&self, section: &Section) -> Result<Vec<Relocation>> {
        let mut relocations = Vec::new();
        let subject = |table: usize| self.sections[table].info as usize;
        let first = self.relocation_tables.partition_point(|&table| subject(table) < section.index);
        for &table in
            self.relocation_tables[first..].iter().take_while(|&&t| subject(t) == section.index)
        {
            relocations.extend(self.relocations_in(&self.sections[table])?);
        }
        Ok(relocations)
    }

    /// A section, decompressed and with its relocations applied.
    #[doc(hidden)]
    pub fn debug_section<'a>(
        &self,
        name: &str,
        symbols: impl FnOnce() -> Result<Vec<Symbol<'a>>>,
        field: impl Fn(u32) -> Option<RelocationField>,
    ) -> Result<Option<Bytes>> {
        let gnu_name = || self.section(&format!(".z{}", name.strip_prefix('.')?));
        let Some(section) = self.section(name).or_else(gnu_name) else {
            return Ok(None);
        };
        let locate = |error: Error| section.locate(error.shifted(section.offset));
        let stored = self.data.slice_ref(self.section_data(section)?);
        let data = decompress(section, stored).map_err(locate)?;
        let relocations =
            if self.is_relocatable() { self.relocations_for(section)? } else { vec![] };
        if relocations.is_empty() {
            return Ok(Some(data));
        }
        let (mut data, symbols) = (Vec::from(data), symbols()?);
        for relocation in relocations {
            relocation.apply(&mut data, &symbols, field(relocation.kind)).map_err(locate)?;
        }
        Ok(Some(data.into()))
    }
}

impl Relocation {
    fn apply(
        self,
        data: &mut [u8],
        symbols: &[Symbol<'_>],
        field: Option<RelocationField>,
    ) -> Result<()> {
        let (size, shift) = match field {
            Some(RelocationField::Unused) => return Ok(()),
            Some(RelocationField::Low32) => (4, 0),
            Some(RelocationField::High32) => (4, 32),
            Some(RelocationField::Full64) => (8, 0),
            None => {
                let cause = format!("unknown relocation type {}", self.kind);
                return Err(Error::new(ErrorKind::Unsupported, cause).at(self.offset));
            }
        };
        let missing = || Error::damaged(self.offset, format!("no symbol {}", self.symbol));
        let address = match self.symbol.checked_sub(1) {
            Some(position) => symbols.get(position).ok_or_else(missing)?.address,
            None => 0,
        };
        let range = span(data, self.offset, size as u64, "a relocated field")?;
        let mut stored = [0; 8];
        stored[..size].copy_from_slice(&data[range.clone()]);
        let addend = self.addend.unwrap_or(i64::from_le_bytes(stored) << shift);
        let value = address.wrapping_add_signed(addend) >> shift;
        data[range].copy_from_slice(&value.to_le_bytes()[..size]);
        Ok(())
    }
}

fn decompress(section: &Section, stored: Bytes) -> Result<Bytes> {
    let mut header = Reader::new(&stored, 0, "the compression header");
    let (codec, size) = if section.flags & u64::from(elf::SHF_COMPRESSED) != 0 {
        let (kind, _, size, _align) = (header.u32()?, header.u32()?, header.u64()?, header.u64()?);
        match kind {
            elf::ELFCOMPRESS_ZLIB => (Codec::Zlib, size),
            elf::ELFCOMPRESS_ZSTD => (Codec::Zstd, size),
            _ => return Err(Error::new(ErrorKind::Unsupported, format!("unknown codec {kind}"))),
        }
    } else if section.name.starts_with(".zdebug") && header.bytes(4)? == b"ZLIB" {
        (Codec::Zlib, u64::from_be_bytes(header.array()?))
    } else {
        return Ok(stored);
    };
    Ok(codec.expand(&stored[header.position() as usize..], size)?.into())
}
