//! Pictures, and single lines that fit the terminal.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};

use super::{escape, stdout, table, width, write_file};

/// Writes a picture of the file `input` to a path, or to standard output for `-`.
pub fn write_picture(picture: &str, path: &Path, input: Option<&Path>) -> Result<()> {
    if path == Path::new("-") {
        let mut out = stdout();
        out.write_all(picture.as_bytes())?;
        return Ok(out.flush()?);
    }
    let is_input = path
        .canonicalize()
        .is_ok_and(|path| input.and_then(|i| i.canonicalize().ok()) == Some(path));
    ensure!(!is_input, "{} is the input: give the picture another path", path.display());
    write_file(path, |out| Ok(out.write_all(picture.as_bytes())?))
}

/// A line with text from the input, escaped and cut to the terminal's width.
pub fn fit(line: &str) -> String {
    table::cut_end(&escape(line), width().unwrap_or(usize::MAX)).into_owned()
}
