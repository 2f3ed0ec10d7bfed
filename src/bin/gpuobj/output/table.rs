//! Tables that fit the terminal. Written to a file or a pipe, nothing is cut.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use anstyle::Style;
use gpuobj::text::{cut_end, fit_kernels, fit_paths, width_of};

use super::{escape, style};

const GAP: usize = 2;

/// Optional columns are dropped before a name is cut to less than this.
const NAME_ROOM: usize = 28;

/// What a template's instances need to be told apart. Columns with one value give way to it.
const KERNEL_ROOM: usize = 44;

/// A name is never cut to less than this. The lines wrap instead.
const LEAST_NAME_ROOM: usize = 12;

/// What a cell without a value shows.
const NO_VALUE: &str = "-";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Number,
    Name,
    Kernel,
    Path,
}

impl Kind {
    fn is_name(self) -> bool {
        matches!(self, Self::Name | Self::Kernel)
    }
}

#[derive(Clone, Copy)]
pub struct Column {
    title: &'static str,
    kind: Kind,
    is_optional: bool,
}

impl Column {
    /// Aligned left.
    pub const fn text(title: &'static str) -> Self {
        Self { title, kind: Kind::Text, is_optional: false }
    }

    /// Aligned right.
    pub const fn number(title: &'static str) -> Self {
        Self { kind: Kind::Number, ..Self::text(title) }
    }

    /// Text whose end is cut off to make the table fit.
    pub const fn name(title: &'static str) -> Self {
        Self { kind: Kind::Name, ..Self::text(title) }
    }

    /// A mangled name, which is shown demangled, and shortened to what tells it from the others.
    pub const fn kernel(title: &'static str) -> Self {
        Self { kind: Kind::Kernel, ..Self::text(title) }
    }

    /// Text whose start is cut off to make the table fit, unless only that tells it from the others.
    pub const fn path(title: &'static str) -> Self {
        Self { kind: Kind::Path, ..Self::text(title) }
    }

    /// Left out of a narrow terminal, the rightmost such column first.
    pub const fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }
}

/// Cells are escaped. An empty cell has no value, and a column of only those is left out.
pub struct Table {
    columns: Vec<Column>,
    /// All the cells' text, row by row.
    text: String,
    /// Where each cell ends in `text`, and its style.
    cells: Vec<(usize, Style)>,
    /// The widest cell of each column.
    widths: Vec<usize>,
    /// The names in a column of kernels, demangled and escaped.
    demangled: HashMap<String, String>,
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        let columns: Vec<_> = columns.into_iter().collect();
        Self {
            widths: vec![0; columns.len()],
            columns,
            text: String::new(),
            cells: Vec::new(),
            demangled: HashMap::new(),
        }
    }

    /// Adds a row, with a cell for each column.
    pub fn push(&mut self, row: impl IntoIterator<Item = impl AsRef<str>>) {
        self.push_styled(row.into_iter().map(|cell| (Style::new(), cell)));
    }

    pub fn push_styled(&mut self, row: impl IntoIterator<Item = (Style, impl AsRef<str>)>) {
        let mut row = row.into_iter();
        for (width, column) in self.widths.iter_mut().zip(&self.columns) {
            let (style, cell) = row.next().expect("a row has a cell for each column");
            let cell = escape(cell.as_ref());
            if column.kind != Kind::Kernel {
                *width = width_of(&cell).max(*width);
            } else if !self.demangled.contains_key(&*cell) {
                let name = escape(&gpuobj_demangle::kernel_name(&cell)).into_owned();
                *width = width_of(&name).max(*width);
                self.demangled.insert(cell.to_string(), name);
            }
            self.text += &cell;
            self.cells.push((self.text.len(), style));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Prints it on standard output. A table without rows prints nothing.
    pub fn print(&self) -> io::Result<()> {
        let mut out = super::stdout();
        self.write(&mut out)?;
        out.flush()
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let layout = self.layout(super::width().unwrap_or(usize::MAX));
        self.write_row(out, &layout, |column| (style::HEADING, self.columns[column].title))?;
        let mut labels = vec![HashMap::new(); self.columns.len()];
        for &(column, width) in
            layout.iter().filter(|&&(column, width)| width < self.widths[column])
        {
            labels[column] = self.labels(column, width);
        }
        for first in (0..self.cells.len()).step_by(self.columns.len()) {
            self.write_row(out, &layout, |column| {
                let text = self.cell_text(first + column);
                let is_kernel = self.columns[column].kind == Kind::Kernel;
                let whole = is_kernel.then(|| &self.demangled[text]);
                match labels[column].get(text).or(whole).map_or(text, String::as_str) {
                    "" => (style::DIM, NO_VALUE),
                    text => (self.cells[first + column].1, text),
                }
            })?;
        }
        Ok(())
    }

    fn cell_text(&self, cell: usize) -> &str {
        let start = cell.checked_sub(1).map_or(0, |before| self.cells[before].0);
        &self.text[start..self.cells[cell].0]
    }

    /// What to show for each text of a column that is too narrow for some.
    fn labels(&self, column: usize, width: usize) -> HashMap<&str, String> {
        let fit = match self.columns[column].kind {
            Kind::Kernel => fit_kernels,
            Kind::Path => fit_paths,
            _ => return HashMap::new(),
        };
        let mut seen = HashSet::new();
        let cells = (column..self.cells.len()).step_by(self.columns.len());
        let texts =
            Vec::from_iter(cells.map(|cell| self.cell_text(cell)).filter(|&t| seen.insert(t)));
        let labels = fit(&texts, width).into_iter().map(|label| escape(&label).into_owned());
        texts.into_iter().zip(labels).collect()
    }

    /// Whether a column of a long table of kernels has the same value in every row.
    fn says_little(&self, column: usize) -> bool {
        const LONG: usize = 20;
        let cells = (column..self.cells.len()).step_by(self.columns.len());
        self.columns.iter().any(|column| column.kind == Kind::Kernel)
            && self.columns[column].kind != Kind::Kernel
            && (self.columns[column].is_optional || self.columns[column].kind != Kind::Number)
            && cells.len() >= LONG
            && cells.into_iter().all(|cell| self.cell_text(cell) == self.cell_text(column))
    }

    /// The columns to show, with their widths.
    fn layout(&self, room: usize) -> Vec<(usize, usize)> {
        let filled = self.widths.iter().enumerate().filter(|&(_, &width)| width > 0);
        let mut layout: Vec<_> =
            filled.map(|(i, &w)| (i, w.max(self.columns[i].title.len()))).collect();
        let has_name = layout.iter().any(|&(i, _)| self.columns[i].kind.is_name());
        let capped = |&(i, width): &(usize, usize), cap: usize| {
            match self.columns[i].kind {
                Kind::Name | Kind::Kernel => width.min(cap),
                // Beside a name, a path gets half as much room.
                Kind::Path => width.min(if has_name { cap.div_ceil(2) } else { cap }),
                Kind::Text | Kind::Number => width,
            }
        };
        let fits = |layout: &[(usize, usize)], cap| {
            layout.iter().map(|column| capped(column, cap) + GAP).sum::<usize>().saturating_sub(GAP)
                <= room
        };
        let says_little = |&(i, _): &(usize, usize)| self.says_little(i);
        while !fits(&layout, KERNEL_ROOM)
            && let Some(last) = layout.iter().rposition(says_little)
        {
            layout.remove(last);
        }
        while !fits(&layout, NAME_ROOM)
            && let Some(last) = layout.iter().rposition(|&(i, _)| self.columns[i].is_optional)
        {
            layout.remove(last);
        }
        if fits(&layout, usize::MAX) {
            return layout;
        }
        let cap = (LEAST_NAME_ROOM..=room.min(u16::MAX.into()))
            .take_while(|&cap| fits(&layout, cap))
            .last()
            .unwrap_or(LEAST_NAME_ROOM);
        layout.iter().map(|column| (column.0, capped(column, cap))).collect()
    }

    fn write_row<'a>(
        &self,
        out: &mut impl Write,
        layout: &[(usize, usize)],
        cell: impl Fn(usize) -> (Style, &'a str),
    ) -> io::Result<()> {
        let mut spaces = 0;
        for &(column, width) in layout {
            let (kind, (style, text)) = (self.columns[column].kind, cell(column));
            let text = cut_end(text, width);
            let padding = width.saturating_sub(width_of(&text));
            let (before, after) = if kind == Kind::Number { (padding, 0) } else { (0, padding) };
            out.write_all(" ".repeat(spaces + before).as_bytes())?;
            write!(out, "{}", style::paint(style, text))?;
            spaces = after + GAP;
        }
        writeln!(out)
    }
}
