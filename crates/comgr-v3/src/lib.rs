//! `libamd_comgr.so.3`: the numbers of interface 3.0, and the functions that 2.9 and 3.1 added.

#![cfg(unix)]
#![expect(unsafe_code, reason = "a C interface")]

use gpuobj_comgr::{Action, ActionInfo, DataKind, Language, Status};
use gpuobj_comgr_abi::{CBool, Interface, export_interface, guard};

export_interface!(Interface {
    version: (3, 0),
    last_data_kind: DataKind::SPIRV,
    has_flat_options: false,
    languages: &[
        Language::None,
        Language::OpenCl12,
        Language::OpenCl20,
        Language::Hip,
        Language::LlvmIr,
    ],
    actions: &[
        (0, Action::Preprocess),
        (1, Action::AddPrecompiledHeaders),
        (2, Action::CompileToBitcode),
        (3, Action::LinkBitcode),
        (4, Action::BitcodeToRelocatable),
        (5, Action::BitcodeToAssembly),
        (6, Action::LinkToRelocatable),
        (7, Action::LinkToExecutable),
        (8, Action::Assemble),
        (9, Action::DisassembleRelocatable),
        (10, Action::DisassembleExecutable),
        (11, Action::DisassembleBytes),
        (12, Action::CompileWithDeviceLibraries),
        (13, Action::CompileToRelocatable),
        (14, Action::CompileToExecutable),
        (15, Action::Unbundle),
        (16, Action::SpirvToRelocatable),
        (19, Action::SpirvToBitcode),
    ],
});

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_set_device_lib_linking(
    info: ActionInfo,
    link: CBool,
) -> Status {
    guard(|| info.set_device_library_linking(link.into()))
}

/// In comgr this chooses whether clang reads its inputs from memory or from disk, which changes no
/// result. Here only the handle is checked.
#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_set_vfs(info: ActionInfo, _use_vfs: CBool) -> Status {
    guard(|| info.logging().map(drop))
}
