//! Output files, which appear whole or not at all.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use anyhow::{Context, Result};

/// Writes a temporary file beside `path`, and renames it once `write` has succeeded. A link at
/// `path` is replaced, and not followed. A pipe or a device, such as `/dev/stdout`, is written to.
pub fn write_file(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    let fill = |file: &File| -> Result<()> {
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        Ok(std::io::Write::flush(&mut out)?)
    };
    let replace = || -> Result<()> {
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return fill(&File::options().write(true).open(path)?);
        }
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(".".as_ref());
        let create = |path: &Path| File::create_new(path);
        let temporary = tempfile::Builder::new().prefix(".gpuobj-").make_in(folder, create)?;
        fill(temporary.as_file())?;
        temporary.persist(path).map_err(|failure| failure.error)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}
