//! One run of an action: its inputs, its settings, and where its results go.

use std::sync::Arc;

use bytes::Bytes;
use gpuobj_target::TargetId;

use super::kind::Action;
use crate::action_info::Settings;
use crate::data::DataObject;
use crate::log::Log;
use crate::{ActionInfo, DataKind, DataSet, Error, Result};

/// An input, as it was when the action began.
pub(super) struct Input {
    pub object: Arc<DataObject>,
    /// The name as tools and logs show it.
    pub label: String,
    name: Bytes,
    pub bytes: Bytes,
}

impl Input {
    fn new(object: Arc<DataObject>) -> Self {
        let name = object.name().unwrap_or_default();
        let label = String::from_utf8_lossy(&name).into_owned();
        Self { label, name, bytes: object.bytes(), object }
    }

    /// The name of what an action makes of this input.
    pub(super) fn name_with(&self, suffix: &str) -> Vec<u8> {
        [&self.name, suffix.as_bytes()].concat()
    }

    /// The name without its folders and its extension.
    pub(super) fn stem(&self) -> &str {
        let file_name = self.label.rsplit('/').next().unwrap_or_default();
        file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem)
    }

    pub(super) fn for_compiler(&self) -> gpuobj_compile::Input<'_> {
        gpuobj_compile::Input::new(&self.label, &self.bytes)
    }
}

/// It works on copies, so it holds no lock on any handle.
pub(super) struct Run {
    pub action: Action,
    pub settings: Settings,
    pub inputs: Vec<Input>,
    pub results: DataSet,
    pub log: Log,
}

impl Run {
    pub(super) fn new(
        action: Action,
        info: ActionInfo,
        inputs: DataSet,
        results: DataSet,
    ) -> Result<Self> {
        let settings = info.settings()?;
        let inputs = inputs.members()?.into_iter().map(Input::new).collect();
        // A stale set is refused before any work is done.
        results.extend([])?;
        Ok(Self { action, log: Log::new(settings.version), settings, inputs, results })
    }

    pub(super) fn inputs_of<'a>(
        &'a self,
        kinds: &'a [DataKind],
    ) -> impl Iterator<Item = &'a Input> {
        self.inputs.iter().filter(|input| kinds.contains(&input.object.kind))
    }

    /// The inputs of an action that takes no other kind beside this one, which is called `what`.
    pub(super) fn inputs_all_of(&self, kind: DataKind, what: &str) -> Result<&[Input]> {
        match self.inputs.iter().find(|input| input.object.kind != kind) {
            Some(input) => Err(Error::invalid(format!("{:?} is not of kind {what}", input.label))),
            None => Ok(&self.inputs),
        }
    }

    pub(super) fn target(&self) -> Result<TargetId> {
        let isa = self.settings.isa.as_ref();
        isa.ok_or_else(|| Error::invalid("the action needs an ISA name"))?.gpu()
    }

    pub(super) fn raw_options(&self) -> Vec<&[u8]> {
        self.settings.options(if self.action == Action::AddDeviceLibraries { b',' } else { b' ' })
    }

    pub(super) fn options(&self) -> Result<Vec<&str>> {
        let text = |option: &[u8]| format!("the option {} is not UTF-8", option.escape_ascii());
        let options = self.raw_options().into_iter();
        options.map(|o| str::from_utf8(o).map_err(|_| Error::invalid(text(o)))).collect()
    }

    pub(super) fn emit(
        &self,
        kind: DataKind,
        name: impl Into<Bytes>,
        bytes: impl Into<Bytes>,
    ) -> Result<()> {
        self.results.extend([DataObject::filled(kind, name, bytes)?])
    }

    /// The error of a step that failed, whose diagnostics go to the log.
    pub(super) fn tool_failed(&self, error: &gpuobj_compile::Error) -> Error {
        self.log.add(error.log());
        Error::failed(error)
    }
}
