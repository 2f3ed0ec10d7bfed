//! What needs no object: the names of statuses, and the known ISAs.

use std::ffi::{CStr, c_char};

use gpuobj_comgr::{Error, MetadataNode, Status, isa_names};

use crate::guard;
use crate::library::version;
use crate::pointer::{Out, Text};

const STATUS_NAMES: [&CStr; 4] = [c"SUCCESS", c"ERROR", c"INVALID_ARGUMENT", c"OUT_OF_RESOURCES"];

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_status_string(status: u32, text: Out<*const c_char>) -> Status {
    guard(|| {
        let name = STATUS_NAMES.get(status as usize);
        text.set(name.ok_or_else(|| Error::invalid("no status has that number"))?.as_ptr())
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_isa_count(count: Out<usize>) -> Status {
    guard(|| count.set(isa_names(version()).len()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_isa_name(index: usize, name: Out<*const c_char>) -> Status {
    guard(|| {
        let known = isa_names(version()).get(index);
        name.set(known.ok_or_else(|| Error::invalid("no ISA has that index"))?.as_ptr())
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_isa_metadata(name: Text, node: Out<MetadataNode>) -> Status {
    guard(|| node.fill(|| MetadataNode::of_isa(name.get()?, version())))
}
