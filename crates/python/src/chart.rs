//! What a notebook draws of an analysis and its JSON doesn't have: the registers along the code.

use gpuobj::analyze::{Row, SpillKind};
use serde::Serialize;

/// A chart has at most this many columns, each for a run of instructions.
const MOST_COLUMNS: usize = 240;

/// The fields of `gpuobj._native.Chart`.
#[derive(Serialize)]
pub struct Chart {
    /// The most vector registers that are live in each column.
    heights: Vec<u16>,
    /// The first and the last column of each of the row's loops.
    loops: Vec<[usize; 2]>,
    /// The columns in which vector registers are spilled or loaded back.
    spills: Vec<usize>,
}

impl Chart {
    /// Takes what it draws out of the row, since that is most of the row's memory.
    pub fn take_from(row: &mut Row) -> Self {
        let live = std::mem::take(&mut row.live);
        let columns = live.len().min(MOST_COLUMNS);
        let column = |position: usize| position * columns / live.len().max(1);
        let mut heights = vec![0; columns];
        for (position, live) in live.iter().enumerate() {
            heights[column(position)] = live.vectors().max(heights[column(position)]);
        }
        let loops = row.loops.iter().map(|each| &each.positions);
        let loops = loops.map(|span| [span.start, span.end.saturating_sub(1)].map(column));
        let spills = std::mem::take(&mut row.spills).into_iter();
        let spills = spills.filter(|it| matches!(it.kind, SpillKind::Store | SpillKind::Load));
        let mut spills = Vec::from_iter(spills.map(|spill| column(spill.position)));
        spills.dedup();
        Self { heights, loops: loops.collect(), spills }
    }
}
