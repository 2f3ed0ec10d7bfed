//! `libamd_comgr.so.3`: the numbers of interface 3.6, and the functions that came after 2.8.

#![cfg(unix)]
#![expect(unsafe_code, reason = "a C interface")]

use std::ffi::{c_char, c_void};

use gpuobj_comgr::{
    Action, ActionInfo, Data, DataKind, Error, Language, PackageEntryId, Result, Status,
    cache_identifier,
};
use gpuobj_comgr_abi::{Array, Buffer, CBool, Interface, Out, Text, export_interface, guard};

export_interface!(Interface {
    version: (3, 6),
    last_data_kind: DataKind::SPIRV,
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
        (17, Action::Unpackage),
        (19, Action::SpirvToBitcode),
        (20, Action::CompileToSpirv),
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

/// The hotswap functions patched code for an early stepping of gfx1250. AMD has withdrawn that, and
/// kept them as functions that always fail.
const NO_HOTSWAP: &str = "hotswap rewriting has been withdrawn";

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_hotswap_rewrite(
    _input: Data,
    _from_isa: Text,
    _to_isa: Text,
    _output: Out<Data>,
) -> Status {
    guard(|| Err(Error::invalid(NO_HOTSWAP)))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_hotswap_rewrite_with_options(
    _input: Data,
    _from_isa: Text,
    _to_isa: Text,
    _options: *const c_void,
    _output: Out<Data>,
) -> Status {
    guard(|| Err(Error::invalid(NO_HOTSWAP)))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_set_block_sizes(
    info: ActionInfo,
    sizes: Array<usize>,
    count: usize,
) -> Status {
    guard(|| {
        // SAFETY: `count` is the array's length.
        info.set_block_sizes(unsafe { sizes.get(count) }?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_get_block_sizes_count(
    info: ActionInfo,
    count: Out<usize>,
) -> Status {
    guard(|| count.fill(|| Ok(info.block_sizes()?.len())))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_get_block_sizes(
    info: ActionInfo,
    count: usize,
    mut sizes: Array<usize>,
) -> Status {
    guard(|| {
        let stored = info.block_sizes()?;
        // SAFETY: `count` is the array's length, and the array is not `const`.
        let room = unsafe { sizes.get_mut(count) }?.get_mut(..stored.len());
        room.ok_or_else(|| Error::invalid("the array is too short"))?.copy_from_slice(&stored);
        Ok(())
    })
}

/// `amd_comgr_target_id_t`
#[repr(C)]
struct TargetId {
    triple: Text,
    processor: Text,
}

impl TargetId {
    fn copy(&self) -> Result<PackageEntryId> {
        let triple = self.triple.get()?.to_vec().into();
        let processor = self.processor.get()?.to_vec().into();
        Ok(PackageEntryId { triple, processor })
    }
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_set_package_entry_ids(
    info: ActionInfo,
    ids: Array<TargetId>,
    count: usize,
) -> Status {
    guard(|| {
        // SAFETY: `count` is the array's length.
        let ids = unsafe { ids.get(count) }?;
        info.set_package_entry_ids(ids.iter().map(TargetId::copy).collect::<Result<_>>()?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_get_package_entry_id_count(
    info: ActionInfo,
    count: Out<usize>,
) -> Status {
    guard(|| count.fill(|| info.package_entry_id_count()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_get_package_entry_id(
    info: ActionInfo,
    index: usize,
    triple_size: Out<usize>,
    triple: Buffer,
    processor_size: Out<usize>,
    processor: Buffer,
) -> Status {
    guard(|| {
        let id = info.package_entry_id(index)?;
        triple.answer(&triple_size, Ok(id.triple))?;
        processor.answer(&processor_size, Ok(id.processor))
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_cache_identifier(identifier: Out<*const c_char>) -> Status {
    guard(|| identifier.fill(|| Ok(cache_identifier().as_ptr())))
}
