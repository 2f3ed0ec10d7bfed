//! The actions and their names.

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
    Unpackage,
    CompileToSpirv,
}

impl Action {
    /// The name of the enumerator in the C header.
    pub(super) fn name(self) -> &'static str {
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
            Self::Unpackage => "AMD_COMGR_ACTION_UNPACKAGE",
            Self::CompileToSpirv => "AMD_COMGR_ACTION_COMPILE_SOURCE_TO_SPIRV",
        }
    }
}
