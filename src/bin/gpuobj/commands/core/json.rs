//! A dump as one JSON object. Each wave is written as it is read.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use gpuobj_debug::{CoreDump, Locator, StopReason, StopReasons, WaveGroup, WaveState};
use gpuobj_demangle::demangle;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::contents::{self, Value};
use super::{Args, summary, wave};
use crate::output::{self, Hex};

/// An array whose items are made while it is written.
struct Lazy<I>(RefCell<I>);

impl<I: Iterator<Item: Serialize>> Serialize for Lazy<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&mut *self.0.borrow_mut())
    }
}

/// An object, with its keys in this order.
struct Named<T>(Vec<(String, T)>);

impl<T: Serialize> Serialize for Named<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

struct Words(Vec<u32>);

impl Serialize for Words {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|&word| Hex(word.into())))
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum RegisterValue {
    Scalar(Hex),
    Lanes(Words),
}

#[derive(Serialize)]
struct Dump<G, W> {
    abi_version: Option<u32>,
    agents: Vec<serde_json::Value>,
    queues: Vec<serde_json::Value>,
    code_objects: Vec<serde_json::Value>,
    groups: G,
    waves: W,
    problems: Vec<String>,
}

#[derive(Serialize)]
struct Group<'a> {
    pc: Hex,
    stop_reasons: Vec<&'static str>,
    waves: &'a [usize],
    kernels: BTreeSet<String>,
    code_object: Option<usize>,
    function: Option<String>,
    offset: Option<u64>,
    frames: Vec<serde_json::Value>,
    instructions: Option<Vec<serde_json::Value>>,
}

#[derive(Serialize)]
struct Wave {
    wave: usize,
    pc: Hex,
    exec: Hex,
    lanes: u32,
    stopped: bool,
    halted: bool,
    stop_reasons: Vec<&'static str>,
    workgroup: Option<[u32; 3]>,
    wave_in_group: Option<u32>,
    packet_id: Option<u64>,
    kernel: Option<String>,
    gpu_id: u32,
    queue_id: u32,
    xcc: u32,
    vgprs: u32,
    agprs: u32,
    lds_bytes: u64,
    registers: Option<Named<Option<RegisterValue>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    flags: Option<Named<Vec<String>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lds: Option<Option<Words>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scratch: Option<Option<Vec<Words>>>,
}

fn names(reasons: StopReasons) -> Vec<&'static str> {
    reasons.iter().map(StopReason::name).collect()
}

impl<'a> Group<'a> {
    fn new(
        dump: &CoreDump,
        locator: &mut Locator,
        group: &'a WaveGroup,
        context: Option<usize>,
    ) -> Self {
        let place = locator.place(group.pc);
        let frames = place.frames.iter().map(|frame| {
            let function = frame.function.as_deref().map(demangle);
            json!({ "function": function, "file": frame.file, "line": frame.line, "column": frame.column })
        });
        let instructions = context.map(|context| {
            let lines = locator.instructions(&dump.waves()[group.waves[0]], context).into_iter();
            let text = |instruction: gpuobj_isa::Instruction| instruction.to_string();
            lines.map(|line| json!({ "address": Hex(line.address), "text": line.instruction.map(text) })).collect()
        });
        Self {
            pc: Hex(group.pc),
            stop_reasons: names(group.stop_reasons),
            waves: &group.waves,
            kernels: summary::kernels(dump, locator, &group.waves),
            code_object: place.code_object,
            function: place.function.as_ref().map(|(name, _)| name.clone()),
            offset: place.function.as_ref().map(|&(_, offset)| offset),
            frames: frames.collect(),
            instructions,
        }
    }
}

impl Wave {
    fn new(args: &Args, dump: &CoreDump, locator: &mut Locator, index: usize) -> Self {
        let dumped = &dump.waves()[index];
        let (wave, saved, queue) =
            (&dumped.wave, dumped.wave.saved(), &dump.queues()[dumped.queue]);
        let registers = args.registers.then(|| contents::registers(dump, index));
        let flags = registers.as_ref().map(|registers| {
            let flags = registers.iter().filter_map(|(info, value)| match value {
                &Some(Value::Scalar(value)) if info.fields().next().is_some() => {
                    Some((info.name(), wave::field_names(*info, value)))
                }
                _ => None,
            });
            Named(flags.collect())
        });
        let value = |value| match value {
            Value::Scalar(value) => RegisterValue::Scalar(Hex(value)),
            Value::Lanes(words) => RegisterValue::Lanes(Words(words)),
        };
        let by_name = |registers: Vec<(gpuobj_debug::RegisterInfo, Option<Value>)>| {
            Named(
                registers.into_iter().map(|(info, read)| (info.name(), read.map(value))).collect(),
            )
        };
        let scratch = || Some(contents::scratch(dump, index)?.into_iter().map(Words).collect());
        Self {
            wave: index,
            pc: Hex(wave.pc()),
            exec: Hex(wave.exec()),
            lanes: saved.wave_size().lanes(),
            stopped: wave.state() == WaveState::Stopped,
            halted: wave.is_halted(),
            stop_reasons: names(wave.stop_reasons()),
            workgroup: wave.workgroup(),
            wave_in_group: wave.wave_in_group(),
            packet_id: dumped.dispatch.map(|dispatch| dispatch.packet_id),
            kernel: locator.kernel(dumped),
            gpu_id: queue.gpu_id,
            queue_id: queue.queue_id,
            xcc: saved.xcc(),
            vgprs: saved.vgprs(),
            agprs: saved.agprs(),
            lds_bytes: saved.lds().end - saved.lds().start,
            registers: registers.map(by_name),
            flags,
            lds: args.lds.then(|| contents::lds(dump, index).map(Words)),
            scratch: args.scratch.then(scratch),
        }
    }
}

pub fn print(
    args: &Args,
    dump: &CoreDump,
    locator: &mut Locator,
    chosen: Range<usize>,
) -> Result<()> {
    let agents = dump.agents().iter().map(|agent| {
        let target = agent.processor().map(|processor| processor.name());
        let exceptions: Vec<_> = agent.exceptions.names().collect();
        json!({ "gpu_id": agent.gpu_id, "target": target, "xccs": agent.xccs, "exceptions": exceptions })
    });
    let queues = dump.queues().iter().map(|queue| {
        let exceptions: Vec<_> = queue.exceptions.names().collect();
        json!({ "queue_id": queue.queue_id, "gpu_id": queue.gpu_id, "aql": queue.is_aql, "exceptions": exceptions })
    });
    let code_objects = (dump.code_objects().iter())
        .map(|loaded| json!({ "uri": loaded.uri, "load_bias": Hex(loaded.load_bias) }));

    let (groups, locator) = (dump.groups(), RefCell::new(locator));
    let detailed = summary::detailed(&groups);
    let groups = groups.iter().enumerate().map(|(index, group)| {
        Group::new(
            dump,
            &mut locator.borrow_mut(),
            group,
            (index < detailed).then_some(args.context),
        )
    });
    let waves = chosen.map(|index| Wave::new(args, dump, &mut locator.borrow_mut(), index));
    output::print_json(&Dump {
        abi_version: dump.abi_version(),
        agents: agents.collect(),
        queues: queues.collect(),
        code_objects: code_objects.collect(),
        groups: Lazy(groups.into()),
        waves: Lazy(waves.into()),
        problems: dump.problems().iter().map(ToString::to_string).collect(),
    })
}
