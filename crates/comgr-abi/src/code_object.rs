//! Questions about a code object or a bundle as a whole.

use gpuobj_comgr::{Data, Status};

use crate::guard;
use crate::library::version;
use crate::pointer::{Array, Buffer, Out, Text, null};

/// `amd_comgr_code_object_info_t`
#[repr(C)]
struct Query {
    isa: Text,
    size: usize,
    offset: u64,
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_data_isa_name(data: Data, size: Out<usize>, name: Buffer) -> Status {
    guard(|| {
        let isa = data.isa_name()?;
        name.write_text(&size, isa.as_bytes())?;
        // This function alone reports the size even when it is given a buffer.
        size.set(isa.len() + 1)
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_lookup_code_object(
    data: Data,
    mut queries: Array<Query>,
    count: usize,
) -> Status {
    guard(|| {
        if queries.is_null() {
            return Err(null());
        }
        // SAFETY: `count` is the array's length, and the array is not `const`.
        let queries = unsafe { queries.get_mut(count) }?;
        let isas: Vec<&[u8]> = queries.iter().map(|query| query.isa.or_empty()).collect();
        let found = data.find_code_objects(&isas, version())?;
        for (query, range) in queries.iter_mut().zip(found) {
            let range = range.unwrap_or_default();
            (query.offset, query.size) = (range.start as u64, range.len());
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_map_elf_virtual_address_to_code_object_offset(
    data: Data,
    address: u64,
    offset: Out<u64>,
    slice_size: Out<u64>,
    nobits: Out<bool>,
) -> Status {
    guard(|| {
        if offset.is_null() || slice_size.is_null() || nobits.is_null() {
            return Err(null());
        }
        let place = data.locate_address(address)?;
        offset.set(place.offset)?;
        slice_size.set(place.slice_size)?;
        nobits.set(place.nobits)
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_demangle_symbol_name(mangled: Data, demangled: Out<Data>) -> Status {
    guard(|| demangled.fill(|| mangled.demangle()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_populate_mangled_names(data: Data, count: Out<usize>) -> Status {
    guard(|| count.fill(|| data.populate_mangled_names()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_mangled_name(
    data: Data,
    index: usize,
    size: Out<usize>,
    name: Buffer,
) -> Status {
    guard(|| name.answer(&size, data.mangled_name(index)))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_populate_name_expression_map(data: Data, count: Out<usize>) -> Status {
    guard(|| count.fill(|| data.populate_name_expressions()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_map_name_expression_to_symbol_name(
    data: Data,
    size: Out<usize>,
    expression: Text,
    name: Buffer,
) -> Status {
    guard(|| name.answer(&size, data.lowered_name(expression.get()?)))
}
