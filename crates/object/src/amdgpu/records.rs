//! What the metadata says of each kernel.

use std::borrow::Cow;

use super::{AmdObject, NOTE_METADATA, NOTE_YAML_METADATA};
use crate::metadata::msgpack::{Cursor, Token};
use crate::reader::text;
use crate::{Metadata, Node, Resources, Result};

#[derive(Default)]
pub(super) struct Record<'a> {
    pub name: Cow<'a, str>,
    /// The name of the descriptor's symbol.
    pub symbol: Cow<'a, [u8]>,
    pub resources: Resources,
}

pub(super) fn read(object: &AmdObject) -> Result<Vec<Record<'_>>> {
    let mut records = Vec::new();
    for note in object.elf.notes()? {
        if note.is(NOTE_METADATA) {
            read_msgpack(&mut Cursor::new(note.data), &mut records).map_err(|e| note.locate(e))?;
        } else if note.is(NOTE_YAML_METADATA) {
            let tree = Metadata::from_yaml(&text(note.data)).map_err(|e| note.locate(e))?;
            records
                .extend(tree.root().get("Kernels").into_iter().flat_map(Node::items).map(from_v2));
        }
    }
    Ok(records)
}

/// Most of a note describes arguments, so this skips through it and builds no tree.
fn read_msgpack<'a>(cursor: &mut Cursor<'a>, records: &mut Vec<Record<'a>>) -> Result<()> {
    let Token::Map(entries) = cursor.token()? else {
        return Err(cursor.error("the metadata is not a map"));
    };
    for _ in 0..entries {
        match (cursor.key()?, cursor.token()?) {
            (b"amdhsa.kernels", Token::List(count)) => {
                for _ in 0..count {
                    records.push(read_kernel(cursor)?);
                    crate::limits::KERNELS.check(records.len())?;
                }
            }
            (b"amdhsa.kernels", _) => return Err(cursor.error("amdhsa.kernels is not a list")),
            (_, value) => cursor.skip_children(value, 1)?,
        }
    }
    Ok(())
}

fn count(token: Token<'_>) -> Option<u32> {
    if let Token::Unsigned(number) = token { number.try_into().ok() } else { None }
}

fn flag(token: Token<'_>) -> Option<bool> {
    if let Token::Bool(value) = token { Some(value) } else { count(token).map(|n| n != 0) }
}

fn read_kernel<'a>(cursor: &mut Cursor<'a>) -> Result<Record<'a>> {
    let Token::Map(entries) = cursor.token()? else {
        return Err(cursor.error("a kernel is not a map"));
    };
    let mut record = Record::default();
    let resources = &mut record.resources;
    for _ in 0..entries {
        let (key, value) = (cursor.key()?, cursor.token()?);
        match (key, value) {
            (b".name", Token::String(name)) => record.name = text(name),
            (b".symbol", Token::String(symbol)) => record.symbol = symbol.into(),
            (b".vgpr_count", _) => resources.vgprs = count(value),
            (b".agpr_count", _) => resources.agprs = count(value),
            (b".sgpr_count", _) => resources.sgprs = count(value),
            (b".vgpr_spill_count", _) => resources.vgpr_spills = count(value),
            (b".sgpr_spill_count", _) => resources.sgpr_spills = count(value),
            (b".group_segment_fixed_size", _) => resources.lds_bytes = count(value),
            (b".private_segment_fixed_size", _) => resources.scratch_bytes = count(value),
            (b".uses_dynamic_stack", _) => resources.uses_dynamic_stack = flag(value),
            (b".wavefront_size", _) => resources.wavefront_size = count(value),
            (b".workgroup_processor_mode", _) => resources.wgp_mode = flag(value),
            (b".max_flat_workgroup_size", _) => resources.max_workgroup_size = count(value),
            (b".kernarg_segment_size", _) => resources.kernarg_bytes = count(value),
            (b".reqd_workgroup_size", Token::List(3)) => {
                let mut size = [None; 3];
                for dimension in &mut size {
                    let value = cursor.token()?;
                    cursor.skip_children(value, 4)?;
                    *dimension = count(value);
                }
                resources.required_workgroup_size = workgroup_size(size);
                continue;
            }
            _ => {}
        }
        cursor.skip_children(value, 3)?;
    }
    if record.name.is_empty() && record.symbol.is_empty() {
        return Err(cursor.error("a kernel has no name"));
    }
    Ok(record)
}

/// A size of zeros means that any will do.
fn workgroup_size([x, y, z]: [Option<u32>; 3]) -> Option<[u32; 3]> {
    Some([x?, y?, z?]).filter(|size| !size.contains(&0))
}

/// V2 leaves out the counts that are 0.
fn from_v2<'a>(kernel: Node<'_>) -> Record<'a> {
    let number = |node: Node<'_>| node.as_u64()?.try_into().ok();
    let properties = kernel.get("CodeProps");
    let stated = |key| properties?.get(key).and_then(number);
    let count = |key| properties?.get(key).map_or(Some(0), number);
    let required = kernel.get("Attrs").and_then(|attrs| attrs.get("ReqdWorkGroupSize"));
    let resources = Resources {
        vgprs: count("NumVGPRs"),
        sgprs: count("NumSGPRs"),
        vgpr_spills: count("NumSpilledVGPRs"),
        sgpr_spills: count("NumSpilledSGPRs"),
        lds_bytes: count("GroupSegmentFixedSize"),
        scratch_bytes: count("PrivateSegmentFixedSize"),
        kernarg_bytes: count("KernargSegmentSize"),
        wavefront_size: stated("WavefrontSize"),
        max_workgroup_size: stated("MaxFlatWorkGroupSize"),
        uses_dynamic_stack: properties
            .map(|p| p.get("IsDynamicCallStack").and_then(Node::as_bool).unwrap_or(false)),
        required_workgroup_size: workgroup_size(
            [0, 1, 2].map(|i| required?.item(i).and_then(number)),
        ),
        ..Resources::default()
    };
    let name = kernel.get("Name").map(Node::to_text).unwrap_or_default().into_owned();
    Record { symbol: name.clone().into_bytes().into(), name: name.into(), resources }
}
