//! Actions: from a set of inputs to a set of results, with a log.

mod compile;
mod disassemble;
mod libraries;
mod unbundle;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;

use crate::action_info::Settings;
use crate::data::DataObject;
use crate::handle::lock;
use crate::{ActionInfo, DataKind, DataSet, Error, Result, Status, log};

/// Every action of either major version. The C header says what each takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it")]
pub enum Action {
    Preprocess,
    AddPrecompiledHeaders,
    CompileToBitcode,
    AddDeviceLibraries,
    LinkBitcode,
    OptimizeBitcode,
    BitcodeToRelocatable,
    BitcodeToAssembly,
    LinkToRelocatable,
    LinkToExecutable,
    Assemble,
    DisassembleRelocatable,
    DisassembleExecutable,
    DisassembleBytes,
    CompileToFatBinary,
    CompileWithDeviceLibraries,
    CompileToRelocatable,
    CompileToExecutable,
    Unbundle,
    SpirvToRelocatable,
    SpirvToBitcode,
}

/// An input, as it was when the action began.
struct Input {
    object: Arc<DataObject>,
    /// The name as tools and logs show it.
    label: String,
    name: Bytes,
    bytes: Bytes,
}

/// One run of an action. It works on copies, so it holds no lock on any handle.
struct Run {
    action: Action,
    settings: Settings,
    inputs: Vec<Input>,
    results: DataSet,
    /// Shared, since the compiler traces its commands from several threads.
    log: Mutex<String>,
}

impl Action {
    /// Runs the action and adds what it makes to `results`, the log too if `info` asks for one.
    pub fn run(self, info: ActionInfo, inputs: DataSet, results: DataSet) -> Result<()> {
        let settings = info.settings()?;
        let inputs = inputs.members()?.into_iter().map(Input::new).collect();
        results.extend([])?;
        let run = Run { action: self, settings, inputs, results, log: Mutex::default() };

        let verbose = log::verbose();
        if verbose {
            run.log(&run.describe());
        }
        let start = Instant::now();
        let outcome = run.dispatch();
        if let Err(error) = &outcome {
            run.log(&format!("error: {error}"));
        }
        if let Err(error) = log::record_time(self.name(), start.elapsed()) {
            run.log(&format!("warning: cannot write the time statistics: {error}"));
        }
        if verbose {
            let status = outcome.as_ref().map_or_else(Error::status, |()| Status::Success);
            run.log(&format!("\tReturnStatus: {}\n\n", status.name()));
        }

        let log = log::deliver(std::mem::take(&mut lock(&run.log)));
        if run.settings.logging {
            run.emit(DataKind::LOG, "comgr.log", log)?;
        }
        outcome
    }

    /// The name of the enumerator in the C header.
    fn name(self) -> &'static str {
        match self {
            Self::Preprocess => "AMD_COMGR_ACTION_SOURCE_TO_PREPROCESSOR",
            Self::AddPrecompiledHeaders => "AMD_COMGR_ACTION_ADD_PRECOMPILED_HEADERS",
            Self::CompileToBitcode => "AMD_COMGR_ACTION_COMPILE_SOURCE_TO_BC",
            Self::AddDeviceLibraries => "AMD_COMGR_ACTION_ADD_DEVICE_LIBRARIES",
            Self::LinkBitcode => "AMD_COMGR_ACTION_LINK_BC_TO_BC",
            Self::OptimizeBitcode => "AMD_COMGR_ACTION_OPTIMIZE_BC_TO_BC",
            Self::BitcodeToRelocatable => "AMD_COMGR_ACTION_CODEGEN_BC_TO_RELOCATABLE",
            Self::BitcodeToAssembly => "AMD_COMGR_ACTION_CODEGEN_BC_TO_ASSEMBLY",
            Self::LinkToRelocatable => "AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_RELOCATABLE",
            Self::LinkToExecutable => "AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE",
            Self::Assemble => "AMD_COMGR_ACTION_ASSEMBLE_SOURCE_TO_RELOCATABLE",
            Self::DisassembleRelocatable => "AMD_COMGR_ACTION_DISASSEMBLE_RELOCATABLE_TO_SOURCE",
            Self::DisassembleExecutable => "AMD_COMGR_ACTION_DISASSEMBLE_EXECUTABLE_TO_SOURCE",
            Self::DisassembleBytes => "AMD_COMGR_ACTION_DISASSEMBLE_BYTES_TO_SOURCE",
            Self::CompileToFatBinary => "AMD_COMGR_ACTION_COMPILE_SOURCE_TO_FATBIN",
            Self::CompileWithDeviceLibraries => {
                "AMD_COMGR_ACTION_COMPILE_SOURCE_WITH_DEVICE_LIBS_TO_BC"
            }
            Self::CompileToRelocatable => "AMD_COMGR_ACTION_COMPILE_SOURCE_TO_RELOCATABLE",
            Self::CompileToExecutable => "AMD_COMGR_ACTION_COMPILE_SOURCE_TO_EXECUTABLE",
            Self::Unbundle => "AMD_COMGR_ACTION_UNBUNDLE",
            Self::SpirvToRelocatable => "AMD_COMGR_ACTION_COMPILE_SPIRV_TO_RELOCATABLE",
            Self::SpirvToBitcode => "AMD_COMGR_ACTION_TRANSLATE_SPIRV_TO_BC",
        }
    }
}

impl Input {
    fn new(object: Arc<DataObject>) -> Self {
        let name = object.name().unwrap_or_default();
        let label = String::from_utf8_lossy(&name).into_owned();
        Self { label, name, bytes: object.bytes(), object }
    }

    /// The name of what an action makes of this input.
    fn name_with(&self, suffix: &str) -> Vec<u8> {
        [&self.name, suffix.as_bytes()].concat()
    }
}

impl Run {
    fn dispatch(&self) -> Result<()> {
        use gpuobj_compile::{Emit, Language};

        let on_request = self.settings.link_device_libraries;
        match self.action {
            Action::Preprocess => self.compile(self.language()?, Emit::Preprocessed, false),
            Action::CompileToBitcode => self.compile(self.language()?, Emit::Bitcode, on_request),
            Action::CompileWithDeviceLibraries => {
                self.compile(self.language()?, Emit::Bitcode, true)
            }
            Action::CompileToRelocatable => self.compile(self.hip_only()?, Emit::Relocatable, true),
            Action::CompileToExecutable => self.compile(self.language()?, Emit::Executable, true),
            Action::OptimizeBitcode => self.compile(Language::LlvmIr, Emit::Bitcode, on_request),
            Action::BitcodeToRelocatable => {
                self.compile(Language::LlvmIr, Emit::Relocatable, on_request)
            }
            Action::BitcodeToAssembly => self.compile(Language::LlvmIr, Emit::Assembly, on_request),
            Action::Assemble => self.compile(Language::Assembly, Emit::Relocatable, false),
            Action::CompileToFatBinary => self.compile_to_fat_binary(),
            Action::LinkBitcode => self.link_bitcode(),
            Action::LinkToRelocatable => self.link_to_relocatable(),
            Action::LinkToExecutable => self.link_to_executable(),
            Action::AddPrecompiledHeaders => self.add_precompiled_header(),
            Action::AddDeviceLibraries => self.add_device_libraries(),
            Action::DisassembleRelocatable => self.disassemble(DataKind::RELOCATABLE),
            Action::DisassembleExecutable => self.disassemble(DataKind::EXECUTABLE),
            Action::DisassembleBytes => self.disassemble(DataKind::BYTES),
            Action::Unbundle => self.unbundle(),
            Action::SpirvToRelocatable | Action::SpirvToBitcode => {
                Err(Error::failed(format!("{} is unsupported", self.action.name())))
            }
        }
    }

    fn inputs_of<'a>(&'a self, kinds: &'a [DataKind]) -> impl Iterator<Item = &'a Input> {
        self.inputs.iter().filter(|input| kinds.contains(&input.object.kind))
    }

    fn target(&self) -> Result<gpuobj_target::TargetId> {
        let isa = self.settings.isa.as_ref();
        isa.map(|isa| isa.target).ok_or_else(|| Error::invalid("the action needs an ISA name"))
    }

    fn raw_options(&self) -> Vec<&[u8]> {
        self.settings.options(if self.action == Action::AddDeviceLibraries { b',' } else { b' ' })
    }

    fn options(&self) -> Result<Vec<&str>> {
        let text = |option: &[u8]| format!("the option {} is not UTF-8", option.escape_ascii());
        let options = self.raw_options().into_iter();
        options.map(|o| str::from_utf8(o).map_err(|_| Error::invalid(text(o)))).collect()
    }

    fn emit(&self, kind: DataKind, name: impl Into<Bytes>, bytes: impl Into<Bytes>) -> Result<()> {
        self.results.extend([DataObject::filled(kind, name, bytes)?])
    }

    /// Adds whole lines to the log.
    fn log(&self, text: &str) {
        let mut log = lock(&self.log);
        log.push_str(text);
        if !text.is_empty() && !text.ends_with('\n') {
            log.push('\n');
        }
    }

    /// The head of a verbose log, in comgr's layout.
    fn describe(&self) -> String {
        let quote = |option| format!(" {:?}", String::from_utf8_lossy(option));
        format!(
            "amd_comgr_do_action:\n\
             \t  ActionKind: {}\n\
             \t     IsaName: {}\n\
             \t     Options:{}\n\
             \t        Path: {}\n\
             \t    Language: {}\n",
            self.action.name(),
            self.settings.isa.as_ref().map_or("", |isa| &isa.text),
            self.raw_options().into_iter().map(quote).collect::<String>(),
            String::from_utf8_lossy(&self.settings.working_directory),
            self.settings.language.name(),
        )
    }
}
