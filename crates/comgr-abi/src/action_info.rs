//! The settings of an action.

use gpuobj_comgr::{ActionInfo, Status};

use crate::guard;
use crate::library::version;
use crate::pointer::{Array, Buffer, CBool, Out, Text};

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_create_action_info(info: Out<ActionInfo>) -> Status {
    guard(|| info.fill(|| ActionInfo::create(version())))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_destroy_action_info(info: ActionInfo) -> Status {
    guard(|| info.destroy())
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_set_isa_name(info: ActionInfo, name: Text) -> Status {
    guard(|| info.set_isa_name(name.or_empty()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_get_isa_name(
    info: ActionInfo,
    size: Out<usize>,
    name: Buffer,
) -> Status {
    guard(|| name.answer(&size, info.isa_name()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_set_option_list(
    info: ActionInfo,
    options: Array<Text>,
    count: usize,
) -> Status {
    guard(|| {
        // SAFETY: `count` is the array's length.
        info.set_options(&unsafe { options.texts(count) }?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_get_option_list_count(
    info: ActionInfo,
    count: Out<usize>,
) -> Status {
    guard(|| count.fill(|| info.option_count()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_get_option_list_item(
    info: ActionInfo,
    index: usize,
    size: Out<usize>,
    option: Buffer,
) -> Status {
    guard(|| option.answer(&size, info.option(index)))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_set_bundle_entry_ids(
    info: ActionInfo,
    ids: Array<Text>,
    count: usize,
) -> Status {
    guard(|| {
        // SAFETY: `count` is the array's length.
        info.set_bundle_entry_ids(&unsafe { ids.texts(count) }?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_get_bundle_entry_id_count(
    info: ActionInfo,
    count: Out<usize>,
) -> Status {
    guard(|| count.fill(|| info.bundle_entry_id_count()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_get_bundle_entry_id(
    info: ActionInfo,
    index: usize,
    size: Out<usize>,
    id: Buffer,
) -> Status {
    guard(|| id.answer(&size, info.bundle_entry_id(index)))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_set_working_directory_path(
    info: ActionInfo,
    path: Text,
) -> Status {
    guard(|| info.set_working_directory(path.or_empty()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_get_working_directory_path(
    info: ActionInfo,
    size: Out<usize>,
    path: Buffer,
) -> Status {
    guard(|| path.answer(&size, info.working_directory()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_set_logging(info: ActionInfo, logging: CBool) -> Status {
    guard(|| info.set_logging(logging.into()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_action_info_get_logging(info: ActionInfo, logging: Out<bool>) -> Status {
    guard(|| logging.fill(|| info.logging()))
}
