//! Metadata trees.

use std::ffi::c_void;

use gpuobj_comgr::{Data, MetadataKind, MetadataNode, Status};

use crate::guard;
use crate::pointer::{Buffer, Out, Text, null};

/// As in comgr, the status that it returns is ignored.
type VisitEntry = extern "C" fn(key: MetadataNode, value: MetadataNode, user: *mut c_void) -> u32;

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_data_metadata(data: Data, node: Out<MetadataNode>) -> Status {
    guard(|| node.fill(|| data.metadata()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_destroy_metadata(node: MetadataNode) -> Status {
    guard(|| node.destroy())
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_metadata_kind(node: MetadataNode, kind: Out<MetadataKind>) -> Status {
    guard(|| kind.fill(|| node.kind()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_metadata_string(
    node: MetadataNode,
    size: Out<usize>,
    text: Buffer,
) -> Status {
    guard(|| node.with_text(|scalar| text.write_text(&size, scalar))?)
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_metadata_map_size(node: MetadataNode, size: Out<usize>) -> Status {
    guard(|| size.fill(|| node.map_size()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_iterate_map_metadata(
    node: MetadataNode,
    visit: Option<VisitEntry>,
    user: *mut c_void,
) -> Status {
    guard(|| {
        let visit = visit.ok_or_else(null)?;
        node.for_each_entry(|key, value| _ = visit(key, value, user))
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_metadata_lookup(
    node: MetadataNode,
    key: Text,
    value: Out<MetadataNode>,
) -> Status {
    guard(|| value.fill(|| node.lookup(key.get()?)))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_get_metadata_list_size(node: MetadataNode, size: Out<usize>) -> Status {
    guard(|| size.fill(|| node.list_size()))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_index_list_metadata(
    node: MetadataNode,
    index: usize,
    item: Out<MetadataNode>,
) -> Status {
    guard(|| item.fill(|| node.item(index)))
}
