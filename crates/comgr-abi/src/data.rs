//! Data objects and data sets.

use std::ffi::c_int;
use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

use gpuobj_comgr::{Data, DataSet, Error, Status};

use crate::guard;
use crate::pointer::{Array, Buffer, Out, Text};

const DATA_KIND_UNDEF: u32 = 0;

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_release_data(data: Data) -> Status {
    guard(|| data.release())
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_data_kind(data: Data, kind: Out<u32>) -> Status {
    guard(|| {
        kind.set(DATA_KIND_UNDEF)?;
        kind.set(data.kind()?.number())
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_set_data(data: Data, size: usize, bytes: Array<u8>) -> Status {
    guard(|| {
        // SAFETY: `size` is the array's length.
        data.set_bytes(unsafe { bytes.get(size) }?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_set_data_from_file_slice(
    data: Data,
    descriptor: c_int,
    offset: u64,
    size: u64,
) -> Status {
    guard(|| {
        data.kind()?;
        if descriptor < 0 {
            return Err(Error::failed("the file descriptor is negative"));
        }
        // SAFETY: the file is only read, never closed, and a closed descriptor gives EBADF.
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
        data.set_from_file(&file, offset, size)
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_data(data: Data, size: Out<usize>, bytes: Buffer) -> Status {
    guard(|| bytes.write_bytes(&size, &data.bytes()?))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_set_data_name(data: Data, name: Text) -> Status {
    guard(|| data.set_name(name.or_empty()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_data_name(data: Data, size: Out<usize>, name: Buffer) -> Status {
    guard(|| name.answer(&size, data.name()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_create_data_set(set: Out<DataSet>) -> Status {
    guard(|| set.fill(DataSet::create))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_destroy_data_set(set: DataSet) -> Status {
    guard(|| set.destroy())
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_data_set_add(set: DataSet, data: Data) -> Status {
    guard(|| set.insert(data))
}
