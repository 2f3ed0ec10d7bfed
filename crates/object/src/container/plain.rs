//! Clang's offload bundle: a magic, a count, and a table of (offset, size, id).

use std::ops::Range;

use super::bundle::Content;
use super::part::Part;
use super::region::Region;
use crate::layout::BUNDLE_MAGIC;
use crate::reader::{Reader, span, text};
use crate::{Error, Result};

/// The alignment of bundles in a `.hip_fatbin` section.
pub(super) const FAT_BINARY_ALIGNMENT: usize = 4096;

/// A row's offset, size and id length.
const ROW_SIZE: usize = 24;

struct Row<'a> {
    position: u64,
    offset: u64,
    size: u64,
    id: &'a [u8],
}

impl Row<'_> {
    fn range(&self, data: &[u8], table_end: u64) -> Result<Range<usize>> {
        let offset = if self.size == 0 { self.offset.min(table_end) } else { self.offset };
        span(data, offset, self.size, "the entry")
    }
}

/// The size of the bundle at the data's start, unless its table shows damage.
pub(super) fn sound_size(data: &[u8]) -> Option<usize> {
    let mut reader = Reader::new(data, 0, "the bundle's table");
    let rows = rows(&mut reader).ok()?;
    let table_end = reader.position();
    if overlapping(&rows, table_end, data).contains(&true) {
        return None;
    }
    let further = |end: usize, row: &Row<'_>| Some(end.max(row.range(data, table_end).ok()?.end));
    rows.iter().try_fold(table_end as usize, further)
}

/// Reads the bundle at a region's start. The size is that of the bytes accounted for, also after
/// an error.
pub(super) fn read(region: &Region) -> (Result<Content>, usize) {
    let (parts, size) = parts(region);
    (parts.map(Content::Parts), size)
}

pub(super) fn parts(region: &Region) -> (Result<Vec<Result<Part>>>, usize) {
    let mut reader = Reader::new(&region.data, 0, "the bundle's table");
    let rows = rows(&mut reader);
    let table_end = reader.position();
    let rows = match rows {
        Ok(rows) => rows,
        Err(error) => return (Err(error), table_end as usize),
    };
    let overlaps = overlapping(&rows, table_end, &region.data);
    let mut overlap_count = overlaps.iter().filter(|&&overlaps| overlaps).count();
    let (mut parts, mut end) = (Vec::new(), table_end as usize);
    for (row, overlaps) in rows.iter().zip(overlaps) {
        let id = text(row.id);
        let named = region.named(format_args!("entry {id}"));
        if !overlaps {
            let range = row.range(&region.data, table_end);
            end = range.as_ref().map_or(end, |range| end.max(range.end));
            let part = range.map(|range| Part::new(Some(id.into_owned()), named.slice(range)));
            parts.push(part.map_err(|error| named.locate(error)));
        } else if overlap_count > 0 {
            let count = std::mem::take(&mut overlap_count);
            let cause = format!("overlaps another entry or the table ({count} in all do)");
            parts.push(Err(named.locate(Error::damaged(row.position, cause))));
        }
    }
    (Ok(parts), end)
}

fn rows<'a>(reader: &mut Reader<'a>) -> Result<Vec<Row<'a>>> {
    if reader.bytes(BUNDLE_MAGIC.len() as u64)? != BUNDLE_MAGIC {
        return Err(Error::damaged(0, "expected an offload bundle's magic"));
    }
    let count = reader.u64()?;
    if count > reader.remaining() / ROW_SIZE as u64 {
        let cause = format!("an entry count of {count} can't fit in {} bytes", reader.remaining());
        return Err(Error::damaged(BUNDLE_MAGIC.len() as u64, cause));
    }
    crate::limits::ENTRIES.check(count as usize)?;
    (0..count)
        .map(|_| {
            let position = reader.position();
            let (offset, size, id_size) = (reader.u64()?, reader.u64()?, reader.u64()?);
            if id_size == 0 {
                return Err(Error::damaged(position, "an entry has no id"));
            }
            Ok(Row { position, offset, size, id: reader.bytes(id_size)? })
        })
        .collect()
}

/// A plain bundle's (id, offset, size) rows, unchecked, for a caller that has only its first page.
pub fn bundle_table(data: &[u8]) -> Result<Vec<(&[u8], u64, u64)>> {
    let rows = rows(&mut Reader::new(data, 0, "the bundle's table"))?;
    Ok(rows.into_iter().map(|row| (row.id, row.offset, row.size)).collect())
}

/// Marks the rows that run into the table or into a later entry. Rows outside the data are left
/// to be reported as that.
fn overlapping(rows: &[Row<'_>], table_end: u64, data: &[u8]) -> Vec<bool> {
    let fits = |row: &Row<'_>| row.offset.saturating_add(row.size) <= data.len() as u64;
    let mut order: Vec<_> =
        (0..rows.len()).filter(|&i| rows[i].size > 0 && fits(&rows[i])).collect();
    order.sort_by_key(|&i| std::cmp::Reverse(rows[i].offset));
    let (mut overlaps, mut next_start) = (vec![false; rows.len()], u64::MAX);
    for i in order {
        overlaps[i] = rows[i].offset < table_end || rows[i].offset + rows[i].size > next_start;
        if !overlaps[i] {
            next_start = rows[i].offset;
        }
    }
    overlaps
}

/// Writes a plain offload bundle of (id, bytes) entries, as `clang-offload-bundler` does. HIP fat
/// binaries have an `alignment` of 4096, and bitcode bundles of 1.
pub fn write_bundle(entries: &[(impl AsRef<str>, impl AsRef<[u8]>)], alignment: usize) -> Vec<u8> {
    let entries = || entries.iter().map(|(id, data)| (id.as_ref(), data.as_ref()));
    let align = |offset: usize| offset.next_multiple_of(alignment.max(1));
    let mut out = [BUNDLE_MAGIC, &(entries().len() as u64).to_le_bytes()].concat();
    let mut end = out.len() + entries().map(|(id, _)| ROW_SIZE + id.len()).sum::<usize>();
    for (id, data) in entries() {
        for field in [align(end), data.len(), id.len()] {
            out.extend((field as u64).to_le_bytes());
        }
        out.extend(id.as_bytes());
        end = align(end) + data.len();
    }
    out.reserve_exact(end - out.len());
    for (_, data) in entries() {
        out.resize(align(out.len()), 0);
        out.extend(data);
    }
    out
}
