//! Address classes and address spaces.

use std::ffi::{c_int, c_void};

use gpuobj_debug::{AddressClass, AddressSpace, Apertures, Scope};

use crate::client::{Answer, Out, call, give_list};
use crate::handle::Handle;
use crate::status::Status;

const CLASS_NAME: c_int = 1;
const CLASS_ADDRESS_SPACE: c_int = 2;
const CLASS_DWARF: c_int = 3;

const SPACE_NAME: c_int = 1;
const SPACE_ADDRESS_SIZE: c_int = 2;
const SPACE_NULL_ADDRESS: c_int = 3;
const SPACE_ACCESS: c_int = 4;
const SPACE_DWARF: c_int = 5;

const ACCESS_ALL: c_int = 1;

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_architecture_address_class_list(
    architecture: Handle,
    count: Out<usize>,
    list: Out<*mut Handle>,
) -> Status {
    call("architecture_address_class_list", || {
        let owner = architecture.architecture()?;
        give_list(count, list, AddressClass::ALL.iter().map(|&class| Handle::of(owner, class)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_address_class_get_info(
    class: Handle,
    query: c_int,
    size: usize,
    value: Out<c_void>,
) -> Status {
    call("address_class_get_info", || {
        let ((owner, class), answer) = (class.item::<AddressClass>()?, Answer::new(size, value)?);
        match query {
            CLASS_NAME => answer.text(class.name()),
            CLASS_ADDRESS_SPACE => answer.value(Handle::of_space(owner, class.address_space())),
            CLASS_DWARF => answer.value(class.dwarf()),
            _ => Err(Status::INVALID_ARGUMENT),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_dwarf_address_class_to_address_class(
    architecture: Handle,
    number: u64,
    class: Out<Handle>,
) -> Status {
    call("dwarf_address_class_to_address_class", || {
        let (owner, place) = (architecture.architecture()?, class.required()?);
        let found = AddressClass::ALL.iter().find(|class| class.dwarf() == number);
        place.set(Handle::of(owner, *found.ok_or(Status::INVALID_ARGUMENT_COMPATIBILITY)?));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_architecture_address_space_list(
    architecture: Handle,
    count: Out<usize>,
    list: Out<*mut Handle>,
) -> Status {
    call("architecture_address_space_list", || {
        let owner = architecture.architecture()?;
        give_list(
            count,
            list,
            AddressSpace::ALL.iter().map(|&space| Handle::of_space(owner, space)),
        )
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_address_space_get_info(
    space: Handle,
    query: c_int,
    size: usize,
    value: Out<c_void>,
) -> Status {
    call("address_space_get_info", || {
        let (space, answer) = (space.space()?, Answer::new(size, value)?);
        match query {
            SPACE_NAME => answer.text(space.name()),
            SPACE_ADDRESS_SIZE => answer.value(u64::from(space.address_bits())),
            SPACE_NULL_ADDRESS => answer.value(space.null_address()),
            SPACE_ACCESS => answer.value(ACCESS_ALL),
            SPACE_DWARF => answer.value(space.dwarf()),
            _ => Err(Status::INVALID_ARGUMENT),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_dwarf_address_space_to_address_space(
    architecture: Handle,
    number: u64,
    space: Out<Handle>,
) -> Status {
    call("dwarf_address_space_to_address_space", || {
        let (owner, place) = (architecture.architecture()?, space.required()?);
        let found = AddressSpace::ALL.iter().find(|space| space.dwarf() == number);
        place.set(Handle::of_space(owner, *found.ok_or(Status::INVALID_ARGUMENT_COMPATIBILITY)?));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_address_dependency(
    space: Handle,
    address: u64,
    dependency: Out<c_int>,
) -> Status {
    call("address_dependency", || {
        let (space, place) = (space.space()?, dependency.required()?);
        place.set(match Apertures::default().scope(space, address) {
            Scope::Lane => 1,
            Scope::Wave => 2,
            Scope::Workgroup => 3,
            Scope::Process => 5,
            _ => 0,
        });
        Ok(())
    })
}
