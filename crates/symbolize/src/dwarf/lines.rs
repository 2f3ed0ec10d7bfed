//! A unit's line table.

use std::ops::Range;
use std::sync::OnceLock;

use super::{Result, UnitRef};
use crate::range_map::RangeMap;

/// A row takes about this much of a line program, or a little more.
const USUAL_ROW_BYTES: usize = 5;

/// A place in the source, with its file still a number.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Place {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

pub(super) struct Lines {
    /// Each row's first address. Within a sequence, addresses rise. They are kept apart from
    /// the places because searching them is bound by cache misses.
    starts: Vec<u64>,
    places: Vec<Place>,
    /// The first row of each sequence, and the one after its last.
    sequences: RangeMap<(usize, usize)>,
}

impl Lines {
    pub fn read(unit: UnitRef<'_, '_>) -> Result<Self> {
        let bytes = unit.line_program.as_ref().map_or(0, |program| program.header().unit_length());
        let mut starts = Vec::with_capacity(bytes / USUAL_ROW_BYTES);
        let mut places = Vec::with_capacity(bytes / USUAL_ROW_BYTES);
        let mut sequences = Vec::new();
        let mut program = unit.line_program.clone().map(|program| program.rows());
        let mut first = 0;
        while let Some(program) = &mut program
            && let Some((_, row)) = program.next_row()?
        {
            if row.end_sequence() {
                if let Some(&start) = starts.get(first) {
                    sequences.push((start..row.address(), (first, starts.len())));
                }
                first = starts.len();
                continue;
            }
            let place = Place {
                file: narrow(row.file_index()),
                line: row.line().map_or(0, |line| narrow(line.get())),
                column: match row.column() {
                    gimli::ColumnType::LeftEdge => 0,
                    gimli::ColumnType::Column(column) => narrow(column.get()),
                },
            };
            match (starts[first..].last(), places.last_mut()) {
                (Some(&start), Some(last)) if start == row.address() || *last == place => {
                    *last = place
                }
                _ => {
                    starts.push(row.address());
                    places.push(place);
                }
            }
        }
        starts.shrink_to_fit();
        places.shrink_to_fit();
        Ok(Self { starts, places, sequences: RangeMap::new(sequences) })
    }

    pub fn sequences(&self) -> impl Iterator<Item = Range<u64>> {
        self.sequences.within(0..u64::MAX).map(|(range, _)| range)
    }

    /// The rows that cover part of `range`, cut to it.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, Place)> {
        self.sequences.within(range).flat_map(move |(range, (first, end))| {
            let passed = self.starts[first..end].partition_point(|&start| start <= range.start);
            (first + passed.saturating_sub(1)..end).map_while(move |row| {
                let start = self.starts[row];
                let next = self.starts[..end].get(row + 1);
                let stop = next.map_or(range.end, |&next| next.min(range.end));
                (start < range.end).then_some((start.max(range.start)..stop, self.places[row]))
            })
        })
    }
}

pub(super) fn narrow(number: u64) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}

/// The paths of a unit's files, each joined when it is first wanted.
pub(super) struct Files(Box<[OnceLock<Option<Box<str>>>]>);

impl Files {
    pub fn new(unit: UnitRef<'_, '_>) -> Self {
        let count = unit.line_program.as_ref().map_or(0, |p| p.header().file_names().len());
        // Before DWARF 5, numbers start at 1.
        Self((0..=count).map(|_| OnceLock::new()).collect())
    }

    pub fn path(&self, unit: UnitRef<'_, '_>, number: u32) -> Option<&str> {
        self.0.get(number as usize)?.get_or_init(|| join_path(unit, number)).as_deref()
    }
}

fn join_path(unit: UnitRef<'_, '_>, number: u32) -> Option<Box<str>> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(number.into())?;
    // Directory 0 is the compilation folder, which DWARF 5's table holds a copy of.
    let compilation_folder = unit.comp_dir.filter(|_| file.directory_index() != 0);
    let folder = file.directory(header).and_then(|folder| unit.attr_string(folder).ok());
    let name = unit.attr_string(file.path_name()).ok()?;

    let mut path = String::new();
    for part in [compilation_folder, folder, Some(name)].into_iter().flatten() {
        let part = part.to_string_lossy();
        if is_absolute(&part) {
            path.clear();
        } else if !path.is_empty() && !path.ends_with(['/', '\\']) {
            path.push('/');
        }
        path.push_str(&part);
    }
    Some(path.into())
}

/// By the rules of either system, since the code may have been built on the other.
fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', ..] | [b'\\', b'\\', ..] | [_, b':', b'/' | b'\\', ..])
}
