//! The live registers beside a listing's instructions.

use super::buffer::Buffer;
use super::page::{DIM, Page};
use crate::liveness::{Live, Liveness};
use crate::model::{Function, InstId};
use crate::text;

const BAR_COLUMNS: usize = 8;
/// A count of up to four digits, its letter, and a space.
const COUNT_COLUMNS: usize = 5;
const BELOW_PEAK: &str = "\x1b[36m";
const AT_PEAK: &str = "\x1b[1;31m";

/// A bar of the vector registers, which is full at the function's peak, and the counts.
pub(super) struct Gauge {
    liveness: Liveness,
    most: Live,
    most_vectors: u16,
}

impl Gauge {
    pub fn new(liveness: Liveness) -> Self {
        let most_vectors = liveness.counts().iter().map(|live| live.vectors()).max().unwrap_or(0);
        Self { most: liveness.most(), most_vectors, liveness }
    }

    /// The columns that it takes on each line.
    pub fn width(&self) -> usize {
        BAR_COLUMNS + COUNT_COLUMNS * (2 + usize::from(self.most.agprs > 0)) + 2
    }

    /// The comments under a function's heading: its peaks, and what they may miss.
    pub fn write_summary(&self, page: &Page, function: &Function, out: &mut Buffer) {
        let Some(peak) = self.liveness.peak(|live| live.vgprs) else { return };
        let Live { vgprs, agprs, sgprs } = self.most;
        let agprs = if agprs > 0 { format!(", {agprs} AGPRs") } else { String::new() };
        let address = function.address(peak);
        page.line(
            out,
            DIM,
            &format!("; live at most: {vgprs} VGPRs (at {address:#x}){agprs}, {sgprs} SGPRs"),
        );
        for caveat in
            self.liveness.estimate(function).into_iter().chain(self.liveness.caveats(function))
        {
            page.paint(out, DIM, |out| write!(out, "; {caveat}"));
            out.push("\n");
        }
    }

    pub fn write(&self, page: &Page, inst: InstId, out: &mut Buffer) {
        let live = self.liveness.counts()[inst];
        let eighths =
            (8 * BAR_COLUMNS * usize::from(live.vectors())).checked_div(self.most_vectors.into());
        let color = if live.vectors() == self.most_vectors { AT_PEAK } else { BELOW_PEAK };
        page.paint(out, color, |out| {
            write!(out, "{:BAR_COLUMNS$}{:4}v", text::bar(eighths.unwrap_or(0)), live.vgprs);
            if self.most.agprs > 0 {
                write!(out, "{:4}a", live.agprs);
            }
        });
        page.paint(out, DIM, |out| write!(out, "{:4}s", live.sgprs));
        out.push("  ");
    }
}
