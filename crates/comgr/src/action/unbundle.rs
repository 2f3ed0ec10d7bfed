//! Taking entries out of bundles.

use super::Run;
use crate::{DataKind, Error, Result};

const EMPTY_ARCHIVE: &[u8] = b"!<arch>\n";

impl Run {
    pub(super) fn unbundle(&self) -> Result<()> {
        for input in &self.inputs {
            let (kind, extension, missing): (_, _, &[u8]) = match input.object.kind {
                DataKind::BC_BUNDLE => (DataKind::BC, "bc", b""),
                DataKind::AR_BUNDLE => (DataKind::AR, "a", EMPTY_ARCHIVE),
                DataKind::OBJ_BUNDLE => (DataKind::EXECUTABLE, "o", b""),
                _ => return Err(Error::invalid(format!("{:?} is of no bundle kind", input.label))),
            };
            let file_name = input.label.rsplit('/').next().unwrap_or_default();
            let stem = file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem);
            for id in &self.settings.bundle_entry_ids {
                let id = String::from_utf8_lossy(id);
                let entry = gpuobj_compile::unbundle(input.for_compiler(), &id);
                let entry = entry.map_err(|error| self.tool_failed(&error))?;
                let name = format!("{stem}-{id}.{extension}");
                self.emit(kind, name, entry.unwrap_or_else(|| missing.to_vec()))?;
            }
        }
        Ok(())
    }
}
