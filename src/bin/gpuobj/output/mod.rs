//! How the commands print. Results go to [`stdout`], as a [`Table`] or as JSON. Everything else
//! goes to standard error. Text from the input passes through [`escape`].

mod file;
mod json;
mod messages;
mod picture;
mod progress;
pub mod style;
mod table;

use std::io::{self, BufWriter, Write};

pub use file::write_file;
pub use gpuobj_object::escape;
pub use json::{Hex, JsonArray, JsonFields, JsonRows, print_json};
pub use messages::{
    Choices, exit_status, ignore_closed_pipe, note, or_report, report, unless_reported, warn,
};
pub use picture::{fit, write_picture};
pub use progress::Progress;
pub use table::{Column, Table};

/// Buffered standard output. Flush it at the end, so that a full disk is an error. A closed pipe
/// is an error too, which ends the command quietly once it is passed up.
pub fn stdout() -> BufWriter<Stdout> {
    BufWriter::with_capacity(64 << 10, Stdout(io::stdout()))
}

/// Standard output that takes the progress bar off the screen before it writes there.
pub struct Stdout(io::Stdout);

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        progress::yield_to_output();
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// The width that text for people should fit: `COLUMNS`, or the terminal's. A file has none.
pub fn width() -> Option<usize> {
    let stated = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    stated
        .filter(|&columns| columns > 0)
        .or_else(|| terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into()))
}

/// A size for people, such as `1.6 MB`.
pub fn human_size(bytes: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.into_iter().find(|&(unit, _)| bytes as f64 >= unit * 0.99995) {
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit),
        None => format!("{bytes} B"),
    }
}
