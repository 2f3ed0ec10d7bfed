//! Taking entries out of bundles.

use gpuobj_compile::Unbundler;
use gpuobj_object::layout::ARCHIVE_MAGIC;

use super::run::Run;
use crate::{DataKind, Error, Result};

impl Run {
    pub(super) fn unbundle(&self) -> Result<()> {
        for input in &self.inputs {
            let (kind, extension, missing): (_, _, &[u8]) = match input.object.kind {
                DataKind::BC_BUNDLE => (DataKind::BC, "bc", b""),
                DataKind::AR_BUNDLE => (DataKind::AR, "a", ARCHIVE_MAGIC),
                DataKind::OBJ_BUNDLE => (DataKind::EXECUTABLE, "o", b""),
                _ => return Err(Error::invalid(format!("{:?} is of no bundle kind", input.label))),
            };
            let bundles = Unbundler::new(&input.label, input.bytes.clone());
            let bundles = bundles.map_err(|error| self.tool_failed(&error))?;
            for id in &self.settings.bundle_entry_ids {
                let id = String::from_utf8_lossy(id);
                let entry = bundles.take(&id).map_err(|error| self.tool_failed(&error))?;
                let name = format!("{}-{id}.{extension}", input.stem());
                self.emit(kind, name, entry.unwrap_or_else(|| missing.to_vec()))?;
            }
        }
        Ok(())
    }
}
