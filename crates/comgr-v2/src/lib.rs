//! `libamd_comgr.so.2`: the numbers of interface 2.8, and the two functions that 3.0 dropped.

#![cfg(unix)]
#![expect(unsafe_code, reason = "a C interface")]

use gpuobj_comgr::{Action, ActionInfo, DataKind, Language, Status};
use gpuobj_comgr_abi::{Buffer, Interface, Out, Text, export_interface, guard};

export_interface!(Interface {
    version: (2, 8),
    last_data_kind: DataKind::OBJ_BUNDLE,
    languages: &[
        Language::None,
        Language::OpenCl12,
        Language::OpenCl20,
        Language::Hc,
        Language::Hip,
        Language::LlvmIr,
    ],
    actions: &[
        (0, Action::Preprocess),
        (1, Action::AddPrecompiledHeaders),
        (2, Action::CompileToBitcode),
        (3, Action::AddDeviceLibraries),
        (4, Action::LinkBitcode),
        (5, Action::OptimizeBitcode),
        (6, Action::BitcodeToRelocatable),
        (7, Action::BitcodeToAssembly),
        (8, Action::LinkToRelocatable),
        (9, Action::LinkToExecutable),
        (10, Action::Assemble),
        (11, Action::DisassembleRelocatable),
        (12, Action::DisassembleExecutable),
        (13, Action::DisassembleBytes),
        (14, Action::CompileToFatBinary),
        (15, Action::CompileWithDeviceLibraries),
        (16, Action::CompileToRelocatable),
        (17, Action::CompileToExecutable),
        (18, Action::Unbundle),
    ],
});

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_set_options(info: ActionInfo, options: Text) -> Status {
    guard(|| info.set_flat_options(options.or_empty()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_get_options(
    info: ActionInfo,
    size: Out<usize>,
    options: Buffer,
) -> Status {
    guard(|| options.answer(&size, info.flat_options()))
}
