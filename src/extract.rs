//! Writing each code object to a file of its own.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::{Error, Input, Item, OutputFile, Result};

/// The most characters that one part of a file's name takes from the input.
const PART_LENGTH: usize = 80;

impl Input {
    /// Writes each code object into a folder, which is made if need be, and gives the paths. The
    /// files are named `INPUT.BUNDLE.TARGET.hsaco`, with another extension for other formats.
    pub fn extract(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        self.stream_extract(folder.as_ref(), |path| {
            paths.push(path);
            Ok(())
        })?;
        Ok(paths)
    }

    #[doc(hidden)]
    pub fn stream_extract(
        &self,
        folder: &Path,
        mut written: impl FnMut(PathBuf) -> Result<()>,
    ) -> Result<()> {
        let mut uses = HashMap::new();
        self.with_items(|items| {
            for item in items {
                let item = item?;
                std::fs::create_dir_all(folder).map_err(|error| {
                    Error::from(error)
                        .within(format!("cannot make the folder {}", folder.display()))
                })?;
                let path = folder.join(file_name(&item, &mut uses));
                OutputFile::new(&path, self.given_sources(), self.reporter())?
                    .write_bytes(item.entry.data())?;
                if item.is_code_object() {
                    self.reporter().tolerate(item.object())?;
                }
                written(path)?;
            }
            Ok(())
        })
    }
}

/// A name that no other entry gets, even where letter case doesn't count, and that a shell or a
/// file system makes nothing of.
fn file_name(item: &Item, uses: &mut HashMap<String, usize>) -> String {
    let part = |text: &str| -> String {
        let safe = |c: char| if c.is_ascii_alphanumeric() || "+-".contains(c) { c } else { '_' };
        text.trim_start_matches(['-', '.']).chars().take(PART_LENGTH).map(safe).collect()
    };
    // A compressed file has no path of its own, and a member's folders are left out.
    let named = item.member().unwrap_or(&item.file);
    let path = item.entry.path().or((**named != *"-").then(|| Path::new(&**named)));
    let input = path.and_then(Path::file_prefix).unwrap_or("stdin".as_ref());
    let input = part(&input.to_string_lossy());
    let stem = format!("{input}.{}.{}", item.entry.bundle_index(), part(item.target_name()));
    let extension = item.reader().extension;
    match *uses.entry(stem.to_lowercase()).and_modify(|count| *count += 1).or_insert(1) {
        1 => format!("{stem}.{extension}"),
        count => format!("{stem}.{count}.{extension}"),
    }
}
