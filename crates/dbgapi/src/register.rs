//! Registers and register classes.

use std::ffi::{c_int, c_void};

use gpuobj_debug::{Architecture, RegisterClass, RegisterInfo};

use crate::client::{Answer, Out, call, give_list};
use crate::handle::Handle;
use crate::status::{Result, Status};

// Classes answer the first two.
const ARCHITECTURE: c_int = 1;
const NAME: c_int = 2;
const SIZE: c_int = 3;
const TYPE: c_int = 4;
const DWARF: c_int = 5;
const PROPERTIES: c_int = 6;

fn describe(register: Handle) -> Result<(Architecture, RegisterInfo)> {
    let (architecture, register) = register.item()?;
    Ok((architecture, architecture.describe(register).ok_or(Status::INVALID_REGISTER)?))
}

fn properties(info: RegisterInfo) -> u32 {
    u32::from(info.read_only_bits() != 0)
        | u32::from(info.is_volatile()) << 1
        | u32::from(info.invalidates_volatile()) << 2
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_architecture_register_list(
    architecture: Handle,
    count: Out<usize>,
    list: Out<*mut Handle>,
) -> Status {
    call("architecture_register_list", || {
        let owner = architecture.architecture()?;
        give_list(count, list, owner.registers().map(|info| Handle::of(owner, info.register())))
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_register_get_info(
    register: Handle,
    query: c_int,
    size: usize,
    value: Out<c_void>,
) -> Status {
    call("register_get_info", || {
        let ((architecture, info), answer) = (describe(register)?, Answer::new(size, value)?);
        match query {
            ARCHITECTURE => answer.value(Handle::of_architecture(architecture)),
            NAME => answer.text(&info.name()),
            SIZE => answer.value(info.size() as u64),
            TYPE => answer.text(&info.type_name()),
            DWARF => answer.value(info.dwarf().ok_or(Status::NOT_AVAILABLE)?),
            PROPERTIES => answer.value(properties(info)),
            _ => Err(Status::INVALID_ARGUMENT),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_dwarf_register_to_register(
    architecture: Handle,
    number: u64,
    register: Out<Handle>,
) -> Status {
    call("dwarf_register_to_register", || {
        let (owner, place) = (architecture.architecture()?, register.required()?);
        let info =
            owner.register_from_dwarf(number).ok_or(Status::INVALID_ARGUMENT_COMPATIBILITY)?;
        place.set(Handle::of(owner, info.register()));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_architecture_register_class_list(
    architecture: Handle,
    count: Out<usize>,
    list: Out<*mut Handle>,
) -> Status {
    call("architecture_register_class_list", || {
        let owner = architecture.architecture()?;
        give_list(count, list, RegisterClass::ALL.iter().map(|&class| Handle::of(owner, class)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_architecture_register_class_get_info(
    class: Handle,
    query: c_int,
    size: usize,
    value: Out<c_void>,
) -> Status {
    call("architecture_register_class_get_info", || {
        let (architecture, class) = class.item::<RegisterClass>()?;
        let answer = Answer::new(size, value)?;
        match query {
            ARCHITECTURE => answer.value(Handle::of_architecture(architecture)),
            NAME => answer.text(class.name()),
            _ => Err(Status::INVALID_ARGUMENT),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_register_is_in_register_class(
    class: Handle,
    register: Handle,
    state: Out<c_int>,
) -> Status {
    call("register_is_in_register_class", || {
        let (class_owner, class) = class.item::<RegisterClass>()?;
        let ((owner, info), place) = (describe(register)?, state.required()?);
        if owner != class_owner {
            return Err(Status::INVALID_ARGUMENT_COMPATIBILITY);
        }
        place.set(info.classes().contains(&class).into());
        Ok(())
    })
}
