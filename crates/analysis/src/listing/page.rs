//! The look of the listing for people, whoever decoded the instructions.

use std::iter::Peekable;
use std::sync::OnceLock;
use std::vec;

use gpuobj_demangle::demangle;
use gpuobj_object::escape;
use gpuobj_symbolize::LineRow;

use super::buffer::{Buffer, write_hex};
use super::{Listing, own_frame};
use crate::model::{Routine, RoutineKind};
use crate::{Error, text};

pub(super) const DIM: &str = "\x1b[2m";
pub(super) const LABEL: &str = "\x1b[1;33m";
const BOLD: &str = "\x1b[1m";
const SOURCE: &str = "\x1b[3;94m";
const RESET: &str = "\x1b[0m";

/// The columns that an address and the space around it take.
pub(super) const INDENT: usize = 10;
/// The fewest digits that an address is shown with.
const ADDRESS_DIGITS: usize = INDENT - 4;
/// The most bytes that [`write_address`] touches.
pub(super) const ADDRESS_ROOM: usize = 20;
/// On a terminal, longer names are cut off.
const MOST_NAME_LINES: usize = 4;

pub(super) struct Page<'a> {
    pub listing: &'a Listing<'a>,
    dwarf_error: OnceLock<gpuobj_symbolize::Error>,
}

impl<'a> Page<'a> {
    pub fn new(listing: &'a Listing<'a>) -> Self {
        Self { listing, dwarf_error: OnceLock::new() }
    }

    pub fn finish(self) -> Result<(), Error> {
        self.dwarf_error.into_inner().map_or(Ok(()), |error| Err(error.into()))
    }

    #[inline]
    pub fn paint(&self, out: &mut Buffer, color: &str, write: impl FnOnce(&mut Buffer)) {
        if self.listing.color {
            out.push(color);
        }
        write(out);
        if self.listing.color {
            out.push(RESET);
        }
    }

    /// Writes text from the input, on a line that has `used` columns taken.
    pub fn fitted(&self, out: &mut Buffer, color: &str, used: usize, words: &str) {
        let room = self.listing.width.map_or(usize::MAX, |width| width.saturating_sub(used).max(8));
        self.paint(out, color, |out| out.push(&*text::shorten(&escape(words), room)));
    }

    pub fn line(&self, out: &mut Buffer, color: &str, words: &str) {
        self.fitted(out, color, 0, words);
        out.push("\n");
    }

    pub fn heading(&self, out: &mut Buffer, routine: &Routine, notes: &str) {
        let name = demangle(&routine.name);
        let label = format!("{}:", escape(&name));
        out.push("\n");
        let lines = match self.listing.width {
            Some(width) => text::wrap(&label, width, MOST_NAME_LINES),
            None => vec![label],
        };
        lines.iter().for_each(|line| self.line(out, BOLD, line));
        if name != routine.name {
            self.line(out, DIM, &format!("; {}", routine.name));
        }
        let kind = match routine.kind {
            RoutineKind::Kernel => "kernel",
            RoutineKind::Function => "function",
            RoutineKind::Unnamed | RoutineKind::Padding => "code in no function",
        };
        self.line(out, DIM, &format!("; {kind}, {} bytes{notes}", routine.bytes.len()));
    }

    /// Starts an instruction's line.
    #[inline]
    pub fn address(&self, out: &mut Buffer, address: u64) {
        out.push("  ");
        self.paint(out, DIM, |out| out.push_hex(address, ADDRESS_DIGITS));
        out.push("  ");
    }

    pub fn source_lines(&self, routine: &Routine) -> SourceLines<'_> {
        let rows = self.listing.source.and_then(|(symbolizer, _)| {
            let rows = symbolizer.line_rows(routine.code.clone());
            rows.map_err(|error| self.dwarf_error.set(error)).ok()
        });
        let rows = rows.unwrap_or_default().into_iter().peekable();
        SourceLines { page: self, rows, shown: ("", 0), shown_call: None }
    }
}

/// What [`Page::address`] writes without colour, and its length.
#[inline(always)]
pub(super) fn write_address(address: u64, out: &mut [u8]) -> usize {
    out[..2].fill(b' ');
    let end = 2 + write_hex(address, ADDRESS_DIGITS, &mut out[2..]);
    out[end..end + 2].fill(b' ');
    end + 2
}

/// A function's line table, as it is walked beside the instructions.
pub(super) struct SourceLines<'a> {
    page: &'a Page<'a>,
    rows: Peekable<vec::IntoIter<LineRow<'a>>>,
    shown: (&'a str, u32),
    /// The function's own line that was shown last, while the lines since are from other files.
    shown_call: Option<(&'a str, u32)>,
}

impl<'a> SourceLines<'a> {
    /// Writes the source line of an instruction, unless the one before has the same.
    #[inline]
    pub fn before(&mut self, address: u64, out: &mut Buffer) {
        while self.rows.next_if(|row| row.addresses.end <= address).is_some() {}
        if let Some(row) = self.rows.next_if(|row| row.addresses.start <= address) {
            self.enter(address, (row.location.file, row.location.line), out);
        }
    }

    fn enter(&mut self, address: u64, place: (&'a str, u32), out: &mut Buffer) {
        // Line 0 is code that the compiler made up.
        if place.1 == 0 {
            return;
        }
        let call = self.own_line(address).filter(|&(path, _)| path != place.0);
        let is_new_call =
            call.is_some_and(|call| ![self.shown_call, Some(self.shown)].contains(&Some(call)));
        if let Some(call) = call.filter(|_| is_new_call) {
            self.show("", call, out);
        }
        if is_new_call || place != self.shown {
            self.show(if call.is_some() { "  " } else { "" }, place, out);
        }
        self.shown = place;
        self.shown_call = call;
    }

    /// The line of the function that holds the code, whatever was inlined there.
    fn own_line(&self, address: u64) -> Option<(&'a str, u32)> {
        let (symbolizer, _) = self.page.listing.source?;
        let frames = symbolizer.frames(address).map_err(|e| self.page.dwarf_error.set(e)).ok()?;
        let own = own_frame(&frames, |frame| frame.function.as_deref())?;
        let place = own.location.filter(|place| place.line != 0)?;
        Some((place.file, place.line))
    }

    fn show(&self, indent: &str, (path, line): (&str, u32), out: &mut Buffer) {
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let fits =
            |words: &String| self.page.listing.width.is_none_or(|width| words.len() <= width);
        let words = match self.page.listing.source.and_then(|(_, sources)| sources.line(path, line))
        {
            Some(source) => format!("; {indent}{name}:{line}  {source}"),
            None => Some(format!("; {indent}{path}:{line}"))
                .filter(fits)
                .unwrap_or_else(|| format!("; {indent}…/{name}:{line}")),
        };
        self.page.line(out, SOURCE, &words);
    }
}
