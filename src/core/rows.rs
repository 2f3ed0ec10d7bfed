//! A dumped process.

use std::sync::Arc;

use gpuobj_debug::{CoreDump, DumpedWave, StopReason, WaveState};
use serde::Serialize;

use crate::Hex;
use crate::fault::{CodeObject, Group};

/// What a core dump says of the GPUs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the runtime's `r_debug`.
    pub abi_version: Option<u32>,
    /// The GPUs.
    pub agents: Vec<Agent>,
    /// Their queues.
    pub queues: Vec<Queue>,
    /// The code objects, in the runtime's order.
    pub code_objects: Vec<CodeObject>,
    /// The waves by where they are. Groups that have a stop reason come first, then larger ones.
    pub groups: Vec<Group>,
    /// What is damaged or missing.
    pub problems: Vec<String>,
}

/// A GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Agent {
    /// The driver's number for it.
    pub gpu_id: u32,
    /// Its processor.
    pub target: Option<&'static str>,
    /// How many XCCs it has.
    pub xccs: u32,
    /// What the driver has recorded against it.
    pub exceptions: Vec<String>,
    /// How many waves were read from it.
    pub waves: usize,
}

/// A queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Queue {
    /// The driver's number for it.
    pub queue_id: u32,
    /// Its GPU.
    pub gpu_id: u32,
    /// Whether it takes AQL packets. Only such a queue's waves can be read.
    pub aql: bool,
    /// What the driver has recorded against it.
    pub exceptions: Vec<String>,
    /// How many waves were read from it.
    pub waves: usize,
}

/// One wave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Wave {
    /// Its number in the dump, from 0.
    pub wave: usize,
    /// The address of its next instruction.
    pub pc: Hex,
    /// The mask of active lanes.
    pub exec: Hex,
    /// 32 or 64.
    pub lanes: u32,
    /// Whether the trap handler stopped it.
    pub stopped: bool,
    /// Whether the program halted it.
    pub halted: bool,
    /// Why it stopped.
    pub stop_reasons: Vec<&'static str>,
    /// Its workgroup's position in the grid.
    pub workgroup: Option<[u32; 3]>,
    /// Its number in its workgroup.
    pub wave_in_group: Option<u32>,
    /// How many packets its queue had been given before its own.
    pub packet_id: Option<u64>,
    /// What that packet says.
    pub launch: Option<Launch>,
    /// The kernel that it was launched for, as mangled.
    pub kernel: Option<Arc<str>>,
    /// Its processor.
    pub target: &'static str,
    /// Its GPU.
    pub gpu_id: u32,
    /// Its queue.
    pub queue_id: u32,
    /// The XCC that it ran on.
    pub xcc: u32,
    /// The shader engine within that.
    pub engine: u32,
    /// How many VGPRs it was given.
    pub vgprs: u32,
    /// How many AGPRs it was given.
    pub agprs: u32,
    /// The size of its workgroup's LDS.
    pub lds_bytes: u64,
}

/// A kernel's launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Launch {
    /// Work-items in the grid.
    pub grid_size: [u32; 3],
    /// Work-items in a workgroup.
    pub workgroup_size: [u32; 3],
    /// The address of the kernel's arguments.
    pub arguments: Hex,
}

impl Report {
    pub(super) fn new(dump: &CoreDump, groups: Vec<Group>) -> Self {
        let agents = dump.agents().iter().map(|agent| Agent {
            gpu_id: agent.gpu_id,
            target: agent.processor().map(|processor| processor.name()),
            xccs: agent.xccs,
            exceptions: agent.exceptions.names().collect(),
            waves: 0,
        });
        let queues = dump.queues().iter().map(|queue| Queue {
            queue_id: queue.queue_id,
            gpu_id: queue.gpu_id,
            aql: queue.is_aql,
            exceptions: queue.exceptions.names().collect(),
            waves: 0,
        });
        let code_objects = dump
            .code_objects()
            .iter()
            .map(|loaded| CodeObject { uri: loaded.uri.clone(), load_bias: Hex(loaded.load_bias) });
        let mut report = Self {
            abi_version: dump.abi_version(),
            agents: agents.collect(),
            queues: queues.collect(),
            code_objects: code_objects.collect(),
            groups,
            problems: dump.problems().iter().map(ToString::to_string).collect(),
        };
        for wave in dump.waves() {
            report.agents[wave.agent].waves += 1;
            report.queues[wave.queue].waves += 1;
        }
        report
    }
}

impl Wave {
    pub(super) fn new(dump: &CoreDump, number: usize, kernel: Option<&str>) -> Self {
        let DumpedWave { wave, queue, dispatch, .. } = &dump.waves()[number];
        let saved = wave.saved();
        let queue = &dump.queues()[*queue];
        let launch = dispatch.and_then(|dispatch| dispatch.launch).map(|launch| Launch {
            grid_size: launch.grid_size,
            workgroup_size: launch.workgroup_size,
            arguments: Hex(launch.kernel_arguments),
        });
        Self {
            wave: number,
            pc: Hex(wave.pc()),
            exec: Hex(wave.exec()),
            lanes: saved.wave_size().lanes(),
            stopped: wave.state() == WaveState::Stopped,
            halted: wave.is_halted(),
            stop_reasons: wave.stop_reasons().iter().map(StopReason::name).collect(),
            workgroup: wave.workgroup(),
            wave_in_group: wave.wave_in_group(),
            packet_id: dispatch.map(|dispatch| dispatch.packet_id),
            launch,
            kernel: kernel.map(Into::into),
            target: saved.architecture().processor().name(),
            gpu_id: queue.gpu_id,
            queue_id: queue.queue_id,
            xcc: saved.xcc(),
            engine: saved.shader_engine(),
            vgprs: saved.vgprs(),
            agprs: saved.agprs(),
            lds_bytes: saved.lds().end - saved.lds().start,
        }
    }
}
