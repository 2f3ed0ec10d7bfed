//! How the commands print. Results go to [`stdout`], as a [`Table`] or as JSON. Everything else
//! goes to standard error. Text from the input passes through [`escape`].

pub mod groups;
mod json;
mod messages;
pub mod pager;
mod progress;
pub mod style;
mod table;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use gpuobj::{Input, OutputFile};

pub use gpuobj::text::human_size;
pub use gpuobj_object::escape;
pub use json::{JsonArray, JsonRows, print_json, print_rows};
pub use messages::{Terminal, exit_status, ignore_closed_pipe, note, or_report, warn};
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
        pager::write(bytes)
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

/// A line with text from the input, escaped and cut to the terminal's width.
pub fn fit(line: &str) -> String {
    gpuobj::text::cut_end(&escape(line), width().unwrap_or(usize::MAX)).into_owned()
}

/// A table's cell for a value that may be absent.
pub fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Writes a picture of an input to a path, or to standard output for `-`.
pub fn write_picture(picture: &str, path: &Path, input: &Input) -> gpuobj::Result<()> {
    OutputFile::new(path, input.given_sources(), input.reporter())?.write_bytes(picture.as_bytes())
}

/// A file's path, or that of a member with its package as a folder.
pub fn path_in(file: &str, member: Option<&str>) -> String {
    member.map_or_else(|| file.to_owned(), |member| format!("{file}/{member}"))
}
