//! `gpuobj visa --json`

use gpuobj_intel::visa::{
    DebugInfo, Interval, LiveVariable, Location, Mapping, Object, PcState, Save, SavePoint,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::output::Hex;

pub fn blob(info: &DebugInfo) -> Value {
    json!({ "layout": info.layout as u8, "objects": list(&info.objects, object) })
}

pub fn states(pc: u64, states: &[PcState<'_>]) -> Value {
    json!({ "pc": Hex(pc), "objects": list(states, state) })
}

fn list<'a, T: 'a>(items: impl IntoIterator<Item = &'a T>, item: impl Fn(&'a T) -> Value) -> Value {
    items.into_iter().map(item).collect()
}

fn object(object: &Object) -> Value {
    let frame = &object.frame;
    let pair = |entry: &Mapping| json!([entry.visa, entry.code_offset]);
    let point = |point: &SavePoint| json!({ "offset": point.code_offset, "saves": list(&point.saves, save) });
    json!({
        "name": object.name,
        "start": object.start,
        "offset_map": list(&object.offset_map, pair),
        "index_map": list(&object.index_map, pair),
        "variables": list(&object.variables, |variable| json!({
            "name": variable.name,
            "intervals": intervals(&variable.intervals),
        })),
        "subroutines": list(&object.subroutines, |subroutine| json!({
            "name": subroutine.name,
            "first_index": subroutine.first_index,
            "last_index": subroutine.last_index,
            "return_address": intervals(&subroutine.return_address),
        })),
        "frame": {
            "size": frame.size,
            "frame_pointer": frame.frame_pointer.as_deref().map(intervals),
            "caller_frame_pointer": frame.caller_frame_pointer.as_deref().map(intervals),
            "return_address": frame.return_address.as_deref().map(intervals),
            "channel_enable": frame.channel_enable.map(|save| json!({
                "frame_offset": save.frame_offset,
                "offset": save.code_offset,
            })),
            "callee_saves": list(&frame.callee_saves, point),
            "caller_saves": list(&frame.caller_saves, point),
        },
    })
}

fn state(state: &PcState<'_>) -> Value {
    let variable =
        |live: &LiveVariable<'_>| json!({ "name": live.name, "location": location(live.location) });
    json!({
        "name": state.object.name,
        "start": state.object.start,
        "offset": state.code_offset,
        "visa_index": state.visa_index,
        "subroutine": state.subroutine.map(|subroutine| &subroutine.name),
        "variables": list(&state.variables, variable),
        "spills": list(state.spills(), variable),
        "frame_pointer": state.frame_pointer.map(location),
        "caller_frame_pointer": state.caller_frame_pointer.map(location),
        "return_address": state.return_address.map(location),
        "channel_enable": state.channel_enable.map(location),
        "callee_saves": list(state.callee_saves, save),
        "caller_saves": list(state.caller_saves, save),
    })
}

fn intervals<Bound: Serialize>(intervals: &[Interval<Bound>]) -> Value {
    list(intervals, |interval| {
        json!({
            "start": interval.start,
            "end": interval.end,
            "declared": interval.declared.name(),
            "location": location(interval.location),
        })
    })
}

fn save(save: &Save) -> Value {
    json!({
        "register": save.register(),
        "register_file_offset": save.register_file_offset,
        "size": save.size,
        "location": location(save.location),
    })
}

fn location(location: Location) -> Value {
    match location {
        Location::Register { file, register, subregister } => {
            json!({ "kind": file.name(), "register": register, "subregister": subregister })
        }
        Location::Memory { offset, absolute } => {
            json!({ "kind": "memory", "offset": offset, "absolute": absolute })
        }
        _ => Value::Null,
    }
}
