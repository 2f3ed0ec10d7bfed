//! The fields of an entry, each of which starts with its size.

pub(crate) fn put_field(out: &mut Vec<u8>, field: &[u8]) {
    out.extend((field.len() as u64).to_le_bytes());
    out.extend(field);
}

pub(crate) fn take_field<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (size, after) = rest.split_first_chunk()?;
    let field;
    (field, *rest) = after.split_at_checked(u64::from_le_bytes(*size) as usize)?;
    Some(field)
}
