//! The records of a cubin's `.nv.info` sections.

use gpuobj_object::{Elf, Error, Result, Section};

// In `.nv.info`, each with a symbol's index and then a value.
pub const STACK_SIZE: u8 = 0x12;
pub const REGISTER_COUNT: u8 = 0x2f;

// In `.nv.info.KERNEL`. The first two have three dimensions.
pub const MAX_THREADS: u8 = 0x05;
pub const REQUIRED_THREADS: u8 = 0x10;
pub const PARAMETERS_SIZE: u8 = 0x19;

/// In this format a record's 16 bits are the size of the data after them. In others they are the
/// data.
const FORMAT_SIZED: u8 = 4;

pub struct Attribute<'a> {
    pub kind: u8,
    data: &'a [u8],
}

impl Attribute<'_> {
    pub fn short(&self) -> Option<u32> {
        Some(u16::from_le_bytes(self.data.try_into().ok()?).into())
    }

    pub fn words<const N: usize>(&self) -> Option<[u32; N]> {
        Some(self.data.as_chunks().0.first_chunk()?.map(u32::from_le_bytes))
    }
}

pub fn read<'a>(elf: &'a Elf, section: &Section) -> Result<Vec<Attribute<'a>>> {
    let all = elf.section_data(section)?;
    let mut rest = all;
    let mut attributes = Vec::new();
    while !rest.is_empty() {
        let Some((attribute, after)) = split_first(rest) else {
            let offset = section.offset + (all.len() - rest.len()) as u64;
            let error = Error::damaged(offset, "truncated: a record passes the section's end");
            return Err(error.within(format_args!("section {}", section.name)));
        };
        attributes.push(attribute);
        rest = after;
    }
    Ok(attributes)
}

fn split_first(records: &[u8]) -> Option<(Attribute<'_>, &[u8])> {
    let (&[format, kind], rest) = records.split_first_chunk()?;
    let (value, rest) = rest.split_first_chunk()?;
    let (data, rest) = match format {
        FORMAT_SIZED => rest.split_at_checked(u16::from_le_bytes(*value).into())?,
        _ => (&value[..], rest),
    };
    Some((Attribute { kind, data }, rest))
}
