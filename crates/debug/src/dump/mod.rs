//! Core dumps: the agents, queues, code objects and waves of a process that has ended.

mod file;
mod image;
mod loaded_image;
mod loader;
mod locate;
mod note;
mod source;

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::ops::RangeInclusive;

pub use self::file::CoreFile;
use self::image::Image;
pub use self::loader::LoadedCodeObject;
use self::loader::RDebug;
pub use self::locate::{CodeLine, Locator, Place, SourceFrame};
use self::note::Note;
use crate::family::control::CONTROL_WORDS;
use crate::{AddressMap, Agent, Dispatch, Error, Memory, Queue, Runtime, StopReasons, Wave};

const ABI_VERSIONS: RangeInclusive<u32> = 8..=11;
const MAX_XCCS: u32 = 64;

/// The GPU's side of a dumped process.
///
/// Reading one gives whatever can be read, and lists the rest among its
/// [`problems`](CoreDump::problems). It holds a few hundred bytes for each wave, and reads
/// registers and memory from the files when they are asked for.
pub struct CoreDump {
    image: Image,
    abi_version: Option<u32>,
    agents: Vec<Agent>,
    queues: Vec<Queue>,
    code_objects: Vec<LoadedCodeObject>,
    waves: Vec<DumpedWave>,
    problems: Vec<Problem>,
    remarks: Vec<Problem>,
}

/// A wave in a dump.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DumpedWave {
    /// Its state.
    pub wave: Wave,
    /// An index into [`CoreDump::agents`].
    pub agent: usize,
    /// An index into [`CoreDump::queues`].
    pub queue: usize,
    /// The launch that it belongs to, if that is known.
    pub dispatch: Option<Dispatch>,
}

/// The waves that are at one pc for the same reasons.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WaveGroup {
    /// Where they are.
    pub pc: u64,
    /// Why they stopped.
    pub stop_reasons: StopReasons,
    /// Indexes into [`CoreDump::waves`]. There is at least one.
    pub waves: Vec<usize>,
}

/// Something that is damaged in a dump or missing from it. It prints as a sentence that says what,
/// and where possible how to supply it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem(String);

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Collects the problems of one dump.
struct Log {
    /// The name of the file with the GPU's note.
    name: String,
    problems: Vec<Problem>,
    remarks: Vec<Problem>,
    /// Whether there are a GPU's and a host's memory, and neither file is cut short.
    is_whole: bool,
    memory_is_missing: bool,
    /// How many save areas could not be read at all. Without the host core, that is every one.
    lost_areas: usize,
}

impl Log {
    fn say(&mut self, text: impl fmt::Display) {
        self.problems.push(Problem(format!("{}: {text}", self.name)));
    }

    fn remark(&mut self, text: impl fmt::Display) {
        self.remarks.push(Problem(format!("{}: {text}", self.name)));
    }

    fn fail(&mut self, subject: impl fmt::Display, error: &Error) {
        self.memory_is_missing |= matches!(error, Error::Memory(_));
        self.say(format_args!("{subject}: {error}"));
    }
}

impl CoreDump {
    /// Reads a merged core, or a GPU core and its host core in either order.
    pub fn read(files: impl IntoIterator<Item = CoreFile>) -> Result<Self, Error> {
        let mut files: Vec<CoreFile> = files.into_iter().collect();
        // The GPU's core goes last, so that its memory counts where both have some.
        files.sort_by_key(|file| file.gpu_note.is_some());
        let damage: Vec<String> = (files.iter())
            .filter_map(|file| Some(format!("{}: {}", file.name, file.damage.as_ref()?)))
            .collect();
        let (name, note) = gpu_note(&files, &damage)?;
        let lacks_host = files.len() == 1 && !files[0].has_host_notes;
        let is_damaged = !damage.is_empty();
        let problems = damage.into_iter().map(Problem).collect();
        let mut log = Log {
            name,
            problems,
            remarks: Vec::new(),
            is_whole: !is_damaged && !lacks_host,
            memory_is_missing: false,
            lost_areas: 0,
        };
        if files.iter().any(|file| file.lacks_padding) {
            log.remark("the runtime left out the padding after the note, as it does into a pipe; the memory is read from where it really is");
        }

        let mut dump = Self {
            image: Image::new(files),
            abi_version: None,
            agents: note.agents,
            queues: note.queues,
            code_objects: Vec::new(),
            waves: Vec::new(),
            problems: Vec::new(),
            remarks: Vec::new(),
        };
        dump.read_loader(note.r_debug, &mut log);
        dump.mend_snapshots(&mut log);
        dump.read_queues(note.dispatch_data, &mut log);
        if log.lost_areas > 1 {
            let count = log.lost_areas;
            log.say(format_args!("{count} save areas in all cannot be read"));
        }
        // `r_debug` is in host memory, so a damaged file that has it is a merged core.
        let damage_explains_it = is_damaged && dump.abi_version.is_some();
        if log.memory_is_missing && lacks_host && !damage_explains_it {
            log.say("this GPU core has no host core with it, and the runtime keeps its structures in host memory; give the same process's host core too (core.PID, or from coredumpctl dump)");
        }
        Ok(Self { problems: log.problems, remarks: log.remarks, ..dump })
    }

    fn read_loader(&mut self, address: u64, log: &mut Log) {
        let (oldest, newest) = ABI_VERSIONS.into_inner();
        let r_debug = match RDebug::read(&self.image, address) {
            Ok(r_debug) => r_debug,
            Err(error) => {
                return log.fail(
                    format_args!("cannot read r_debug, so the code objects are unknown and version {newest} is assumed"),
                    &error,
                );
            }
        };
        if !ABI_VERSIONS.contains(&r_debug.version) {
            log.say(format_args!(
                "r_debug has version {}, and only {oldest} to {newest} are known; it is read as {}",
                r_debug.version,
                r_debug.version.clamp(oldest, newest),
            ));
        }
        let (list, problem) = r_debug.code_objects(&self.image);
        self.abi_version = Some(r_debug.version);
        self.code_objects = list;
        if let Some(error) = problem {
            log.fail("the code object list", &error);
        }
    }

    /// The runtimes that state a wrong size for the save areas also count the shader arrays of all
    /// XCCs, where the driver counts those of one.
    fn mend_snapshots(&mut self, log: &mut Log) {
        let agents = self.agent_indexes();
        let mut mended = BTreeSet::new();
        for queue in self.queues.iter_mut().filter(|queue| queue.is_aql) {
            if let Some(&agent) = agents.get(&queue.gpu_id)
                && queue.mend_area_size(&self.image, self.agents[agent].xccs)
            {
                mended.insert(agent);
            }
        }
        for index in mended {
            let agent = &mut self.agents[index];
            if agent.engines_per_xcc.is_multiple_of(agent.xccs) {
                agent.engines_per_xcc /= agent.xccs;
            }
            log.remark(format_args!(
                "the runtime states a wrong size for the save areas of GPU {}; the size in their own headers is used",
                agent.gpu_id
            ));
        }
    }

    /// By GPU ID.
    fn agent_indexes(&self) -> HashMap<u32, usize> {
        self.agents.iter().map(|agent| agent.gpu_id).zip(0..).collect()
    }

    fn read_queues(&mut self, dispatch_data: bool, log: &mut Log) {
        let version = self.abi_version.unwrap_or(*ABI_VERSIONS.end());
        let agents = self.agent_indexes();
        // Queues that share a save area could otherwise make a small file take any time to read.
        let mut budget = Some(self.image.size());
        for (index, queue) in self.queues.iter().enumerate().filter(|(_, queue)| queue.is_aql) {
            let subject = format!("queue {} of GPU {}", queue.queue_id, queue.gpu_id);
            let Some(&agent_index) = agents.get(&queue.gpu_id) else {
                log.say(format_args!("{subject}: the dump has no such GPU"));
                continue;
            };
            let agent = &self.agents[agent_index];
            if agent.xccs > MAX_XCCS {
                log.say(format_args!(
                    "{subject}: {} XCCs are past the limit of {MAX_XCCS}",
                    agent.xccs
                ));
                continue;
            }
            if let Err(error) = agent.architecture() {
                log.fail(&subject, &error);
                continue;
            }

            let runtime = Runtime::new(version, dispatch_data || agent.dispatch_data_always);
            let mut dispatches = Dispatches::default();
            let xccs = if queue.has_area_size() { agent.xccs } else { 1 };
            if xccs < agent.xccs {
                log.say(format_args!(
                    "{subject}: the size of its save areas is not known, so only XCC 0's waves are read"
                ));
            }
            for xcc in 0..xccs {
                let area = format_args!("the save area of {subject}, XCC {xcc}");
                let (waves, bytes) =
                    read_waves(&self.image, queue, agent, xcc, runtime, &area, log);
                self.waves.extend(waves.into_iter().map(|wave| {
                    let dispatch = dispatches.of(&wave, queue, &self.image);
                    DumpedWave { wave, agent: agent_index, queue: index, dispatch }
                }));
                budget = budget.and_then(|left| left.checked_sub(bytes));
                if budget.is_none() {
                    return log.say("the save areas overlap, so the remaining queues are not read");
                }
            }
            let unknown = format_args!("{subject}: some waves' packets are unknown");
            match dispatches.first_error {
                Some(error @ Error::Memory(_)) if log.is_whole => {
                    log.remark(format_args!("{unknown}, as in a lightweight dump: {error}"));
                }
                Some(error) => log.fail(unknown, &error),
                None => {}
            }
        }
    }

    /// The process's memory.
    pub fn memory(&self) -> &dyn Memory {
        &self.image
    }

    /// The version in the runtime's `r_debug`, if the dump has it.
    pub fn abi_version(&self) -> Option<u32> {
        self.abi_version
    }

    /// The GPUs.
    pub fn agents(&self) -> &[Agent] {
        &self.agents
    }

    /// The queues of all GPUs.
    pub fn queues(&self) -> &[Queue] {
        &self.queues
    }

    /// The code objects, in the runtime's order.
    pub fn code_objects(&self) -> &[LoadedCodeObject] {
        &self.code_objects
    }

    /// The waves, by queue, then XCC, then place in the control stack.
    pub fn waves(&self) -> &[DumpedWave] {
        &self.waves
    }

    /// What could not be read. This is empty for a complete dump.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// What the runtime wrote wrongly or left out, and how the dump was read in spite of it.
    pub fn remarks(&self) -> &[Problem] {
        &self.remarks
    }

    /// The address spaces of one of its waves, through which LDS and scratch memory are read.
    pub fn address_map(&self, wave: &DumpedWave) -> Result<AddressMap, Error> {
        self.queues[wave.queue].address_map(&self.image, &self.agents[wave.agent], &wave.wave)
    }

    /// The waves by pc and stop reasons. Groups that have a reason come first, then larger ones.
    pub fn groups(&self) -> Vec<WaveGroup> {
        let mut members: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, DumpedWave { wave, .. }) in self.waves.iter().enumerate() {
            members.entry((wave.pc(), wave.stop_reasons())).or_default().push(index);
        }
        let group = |((pc, stop_reasons), waves)| WaveGroup { pc, stop_reasons, waves };
        let mut groups: Vec<WaveGroup> = members.into_iter().map(group).collect();
        groups.sort_by_key(|group| {
            let size = std::cmp::Reverse(group.waves.len());
            (group.stop_reasons.is_empty(), size, group.pc, group.waves[0])
        });
        groups
    }
}

/// The one GPU note among files that are sorted to have it last, and the name of its file.
fn gpu_note(files: &[CoreFile], damage: &[String]) -> Result<(String, Note), Error> {
    let problem = match files {
        [.., first @ CoreFile { gpu_note: Some(_), .. }, second] => format!(
            "{} and {} both hold GPU state; give a merged core alone, or one GPU core with its host core",
            first.name, second.name
        ),
        [.., CoreFile { name, gpu_note: Some(bytes), .. }] => match Note::parse(bytes) {
            Ok(note) => return Ok((name.clone(), note)),
            Err(problem) => format!("{name}: the AMDGPU note {problem}"),
        },
        _ if !damage.is_empty() => format!("no AMDGPU note can be read: {}", damage.join("; ")),
        _ => format!(
            "{}: no AMDGPU note, so no GPU state; give the GPU core too (gpucore.PID, which the ROCm runtime writes)",
            files.iter().map(|file| file.name.as_str()).collect::<Vec<_>>().join(" and ")
        ),
    };
    Err(Error::BadFile(problem))
}

/// The waves of one save area, and how many bytes of the dump they account for.
fn read_waves(
    image: &Image,
    queue: &Queue,
    agent: &Agent,
    xcc: u32,
    runtime: Runtime,
    subject: &dyn fmt::Display,
    log: &mut Log,
) -> (Vec<Wave>, u64) {
    let area = match queue.save_area(image, agent, xcc) {
        Ok(area) => area,
        Err(error) => {
            log.lost_areas += 1;
            if log.lost_areas == 1 {
                log.fail(subject, &error);
            }
            return (Vec::new(), 0);
        }
    };
    if let Some(error) = &area.damage {
        log.fail(subject, error);
    }
    let mut waves = Vec::new();
    let mut first_error = None;
    for &saved in &area.waves {
        match Wave::load(image, saved, runtime) {
            Ok(wave) => waves.push(wave),
            Err(error) => _ = first_error.get_or_insert(error),
        }
    }
    if let Some(error) = first_error {
        let all = area.waves.len();
        let lost = all - waves.len();
        log.fail(format_args!("{subject}: {lost} of {all} waves are missing"), &error);
    }
    let bytes = u64::from(area.stack_size) + (waves.len() * CONTROL_WORDS * 4) as u64;
    (waves, bytes)
}

/// One queue's dispatches by ring slot, each read once.
#[derive(Default)]
struct Dispatches {
    by_slot: HashMap<u32, Option<Dispatch>>,
    first_error: Option<Error>,
}

impl Dispatches {
    fn of(&mut self, wave: &Wave, queue: &Queue, image: &Image) -> Option<Dispatch> {
        *self.by_slot.entry(wave.ring_slot()?).or_insert_with_key(|&slot| {
            let dispatch = queue.dispatch(image, slot);
            dispatch.map_err(|error| _ = self.first_error.get_or_insert(error)).ok()
        })
    }
}
