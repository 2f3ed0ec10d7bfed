//! From a pc in a dump to its code object, kernel, source line and instructions.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use gpuobj_analysis::model::data_directive;
use gpuobj_isa::{Decoder, Formatter};
use gpuobj_object::CodeObject;
use gpuobj_object::layout::DESCRIPTOR_SUFFIX;
use gpuobj_symbolize::Frame;

use super::{CoreDump, DumpedWave, Problem, loaded_image};
use crate::Memory;
use crate::code::{Code, CodeUri, Listed, Located, NotFound, Search};

/// How far past its file's size a loaded code object's code can end, for the padding of segments.
const LOAD_PADDING: u64 = 64 << 10;
/// Instructions can only be decoded forward, so those before a pc need a known start this near.
const MAX_RUN_UP: u64 = 4 << 20;
/// How many bytes of a file's code are compared with the dump's at a pc.
const COMPARED_BYTES: usize = 16;

/// Finds the code that a dump's waves were running. It opens each code object once, when a pc
/// first falls in it.
pub struct Locator<'a> {
    dump: &'a CoreDump,
    search: Search,
    /// Load biases and indexes of the code objects, sorted.
    by_address: Vec<(u64, usize)>,
    /// By URI, since a code object is loaded once for each GPU.
    opened: HashMap<&'a str, OnceLock<Option<Code>>>,
    findings: Mutex<Findings>,
    /// The problems that have been handed out.
    problems: Vec<Problem>,
}

struct Findings {
    problems: Vec<Problem>,
    lacks_files: bool,
    /// The code objects whose content has had a problem reported. One is enough for each.
    blamed: HashSet<String>,
    /// How much more to copy out of the dump, so that overlapping URIs cannot multiply its size.
    memory_budget: u64,
}

/// Where a pc is. Whatever cannot be found is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// An index into [`CoreDump::code_objects`].
    pub code_object: Option<usize>,
    /// The mangled name of the function that holds the pc, and the pc's offset into it.
    pub function: Option<(String, u64)>,
    /// The functions around the pc, with the innermost inlined one first.
    pub frames: Vec<SourceFrame>,
}

/// One function around a pc.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFrame {
    /// Its mangled name.
    pub function: Option<String>,
    /// The source file's path on the machine that compiled it.
    pub file: Option<String>,
    /// From 1.
    pub line: Option<u32>,
    /// From 1.
    pub column: Option<u32>,
}

/// One instruction near a pc.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CodeLine {
    /// Its address in the process.
    pub address: u64,
    /// `None` for a word that is no instruction.
    pub instruction: Option<gpuobj_isa::Instruction>,
}

impl From<Frame<'_>> for SourceFrame {
    fn from(frame: Frame<'_>) -> Self {
        let known = |number: u32| (number != 0).then_some(number);
        Self {
            function: frame.function.map(Into::into),
            file: frame.location.map(|at| at.file.to_owned()),
            line: frame.location.and_then(|at| known(at.line)),
            column: frame.location.and_then(|at| known(at.column)),
        }
    }
}

impl<'a> Locator<'a> {
    /// `folders` are searched for files that have moved, before the paths in the dump are tried.
    /// For `/opt/app/lib.so` that means `opt/app/lib.so`, `app/lib.so` and `lib.so` in each. One of
    /// them may also be a file that holds the code.
    pub fn new(dump: &'a CoreDump, folders: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let loaded = &dump.code_objects;
        let mut by_address: Vec<_> = loaded.iter().map(|it| it.load_bias).zip(0..).collect();
        by_address.sort_unstable();
        let uris = loaded.iter().filter_map(|it| it.uri.as_deref());
        let findings = Findings {
            problems: Vec::new(),
            lacks_files: false,
            blamed: HashSet::new(),
            memory_budget: dump.image.size(),
        };
        Self {
            dump,
            search: Search::new(folders),
            by_address,
            opened: uris.map(|uri| (uri, OnceLock::new())).collect(),
            findings: findings.into(),
            problems: Vec::new(),
        }
    }

    fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Asks a question, and keeps the problems that it met for [`Locator::problems`].
    fn ask<T>(&mut self, question: impl FnOnce(&Self) -> T) -> T {
        let answer = question(self);
        let problems = self.take_problems();
        self.problems.extend(problems);
        answer
    }

    /// Why code that was asked for could not be found, or may be the wrong code.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// The problems that the questions which take `&self` have met since the last call.
    #[doc(hidden)]
    pub fn take_problems(&self) -> Vec<Problem> {
        std::mem::take(&mut self.findings().problems)
    }

    /// Whether one of the problems is a file that is not there, which another folder could mend.
    #[doc(hidden)]
    pub fn lacks_files(&self) -> bool {
        self.findings().lacks_files
    }

    /// The mangled name of the kernel that a wave was launched for.
    pub fn kernel(&mut self, wave: &DumpedWave) -> Option<String> {
        self.ask(|locator| Some(locator.launched(wave)?.1.to_owned()))
    }

    /// The kernel that a wave was launched for: its code object and its mangled name.
    #[doc(hidden)]
    pub fn launched(&self, wave: &DumpedWave) -> Option<(&Code, &str)> {
        let launch = wave.dispatch?.launch?;
        let named = |address: u64, suffix: &str| {
            let Located { load_bias, code, .. } = self.locate(address)?;
            let address = address - load_bias;
            let symbol = code?.symbolizer().symbol(address).filter(|it| it.address == address)?;
            code.zip(symbol.name.strip_suffix(suffix))
        };
        named(launch.kernel_descriptor, DESCRIPTOR_SUFFIX)
            .or_else(|| named(launch.kernel_entry?, ""))
    }

    /// Names the code at an address of the process.
    pub fn place(&mut self, pc: u64) -> Place {
        self.ask(|locator| {
            let Some(Located { index, load_bias, code }) = locator.locate(pc) else {
                return Place::default();
            };
            let address = pc - load_bias;
            let function = code.and_then(|code| code.function(address));
            Place {
                code_object: Some(index),
                function: function.map(|symbol| (symbol.name.clone(), address - symbol.address)),
                frames: locator.frames(pc).into_iter().map(Into::into).collect(),
            }
        })
    }

    /// The functions around an address of the process, with the innermost inlined one first.
    #[doc(hidden)]
    pub fn frames(&self, pc: u64) -> Vec<Frame<'_>> {
        let Some(Located { index, load_bias, code: Some(code) }) = self.locate(pc) else {
            return Vec::new();
        };
        let frames = code.symbolizer().frames(pc - load_bias);
        let frames = frames.map_err(|error| self.blame(index, error)).unwrap_or_default();
        if !self.agrees(code, load_bias, pc - load_bias) {
            let differs = format!("its code at {pc:#x} differs from the dump's");
            self.blame(index, format_args!("{differs}, so it may not be the build that ran"));
        }
        frames
    }

    /// The instruction at a wave's pc and up to `context` on each side, from its code object or
    /// else from the dump's memory.
    pub fn instructions(&mut self, wave: &DumpedWave, context: usize) -> Vec<CodeLine> {
        let listed = self.ask(|locator| locator.listing(wave, context));
        let line = |it: Listed| CodeLine { address: it.address, instruction: it.instruction };
        listed.into_iter().map(line).collect()
    }

    /// As [`Locator::instructions`], with their text.
    #[doc(hidden)]
    pub fn listing(&self, wave: &DumpedWave, context: usize) -> Vec<Listed> {
        let pc = wave.wave.pc();
        if let Some(Located { load_bias, code: Some(code), .. }) = self.locate(pc)
            && let Some(listed) = code.around(pc, load_bias, context)
        {
            return listed;
        }
        let image = &self.dump.image;
        let is_near = |start: &u64| pc.checked_sub(*start).is_some_and(|gap| gap <= MAX_RUN_UP);
        let is_dumped = |start: &u64| image.available(*start, pc - start) == pc - start;
        let entry = wave.dispatch.and_then(|dispatch| dispatch.launch?.kernel_entry);
        let start = entry.filter(is_near).filter(is_dumped).unwrap_or(pc);
        let after = (context as u64).saturating_add(1).saturating_mul(Decoder::LONGEST as u64);
        let mut bytes = vec![0; (pc - start + image.available(pc, after.min(MAX_RUN_UP))) as usize];
        if image.read(start, &mut bytes).is_err() {
            return Vec::new();
        }
        let saved = wave.wave.saved();
        let mut decoder = saved.architecture().decoder.with_wave_size(saved.wave_size());
        if decoder.needs_true16(&bytes) {
            decoder = decoder.with_true16(true);
        }
        around(decoder, &bytes, start, pc, context)
    }

    /// The code object at an address of the process.
    #[doc(hidden)]
    pub fn locate(&self, address: u64) -> Option<Located<'_>> {
        let below = self.by_address.partition_point(|&(bias, _)| bias <= address);
        let &(load_bias, index) = self.by_address[..below].last()?;
        let uri = self.dump.code_objects[index].uri.as_deref()?;
        let code = self.opened.get(uri)?.get_or_init(|| self.open(uri, load_bias)).as_ref();
        let address = address - load_bias;
        let is_inside = match code {
            Some(code) => code.holds(address),
            None => (CodeUri::parse(uri).ok()?.place.size)
                .is_none_or(|size| address < size.saturating_add(LOAD_PADDING)),
        };
        is_inside.then_some(Located { index, load_bias, code })
    }

    /// Opens a code object, or else what the loader copied of it.
    fn open(&self, uri: &str, load_bias: u64) -> Option<Code> {
        let why = match self.open_original(uri, load_bias) {
            Ok(code) => return Some(code),
            Err(why) => why,
        };
        let mut findings = self.findings();
        let copy = loaded_image::rebuild(&self.dump.image, load_bias, findings.memory_budget);
        let copied = copy.as_ref().map_or(0, Vec::len) as u64;
        findings.memory_budget = findings.memory_budget.saturating_sub(copied);
        let copy = copy.and_then(|bytes| Code::new(bytes.into()).ok());
        let loss = match copy {
            Some(_) => {
                "its code is read from the dump, which names only kernels and has no source lines"
            }
            None => "there are no names or source lines for its code",
        };
        findings.problems.push(Problem(format!("{uri}: {why}, so {loss}")));
        copy
    }

    fn open_original(&self, text: &str, load_bias: u64) -> Result<Code, String> {
        let image = &self.dump.image;
        let mut uri = CodeUri::parse(text)?;
        let mut missing = "the file is not found".to_owned();
        if uri.is_in_memory {
            let address = uri.place.offset;
            let size = uri.place.size.ok_or("the URI has no size")?;
            if image.available(address, size) == size {
                return Code::new(self.copy_out(address, size)?.into());
            }
            missing = "the dump lacks that memory".into();
            // Linux leaves the pages of a mapped file out of a core.
            if let Some((path, offset)) = image.mapped_file(address) {
                missing = format!("it is part of {}, which is not found", path.display());
                uri = uri.in_file(path, offset);
            }
        }
        let fits = |code: &Code| {
            let mut starts = code.program().routines().iter().map(|routine| routine.code.start);
            starts.all(|start| self.agrees(code, load_bias, start))
        };
        self.search.find(&uri, fits).map_err(|why| match why {
            NotFound::Unusable(why) => why,
            NotFound::Nowhere => {
                self.findings().lacks_files = true;
                missing
            }
        })
    }

    fn copy_out(&self, address: u64, size: u64) -> Result<Vec<u8>, String> {
        let mut findings = self.findings();
        let left = findings.memory_budget.checked_sub(size);
        findings.memory_budget =
            left.ok_or("the code objects in memory are larger than the dump")?;
        let mut bytes = vec![0; size as usize];
        self.dump.image.read(address, &mut bytes).map_err(|error| error.to_string())?;
        Ok(bytes)
    }

    /// Catches a file that has been rebuilt since the dump, where the dump has the code too.
    fn agrees(&self, code: &Code, load_bias: u64, address: u64) -> bool {
        let mut dumped = [0; COMPARED_BYTES];
        let in_file = code.object().bytes_at(address..address.saturating_add(dumped.len() as u64));
        let is_dumped = self.dump.image.read(load_bias.wrapping_add(address), &mut dumped).is_ok();
        !is_dumped || !in_file.is_ok_and(|bytes| bytes != dumped)
    }

    fn blame(&self, index: usize, problem: impl std::fmt::Display) {
        let uri = self.dump.code_objects[index].uri.as_deref().unwrap_or_default();
        let mut findings = self.findings();
        if findings.blamed.insert(uri.to_owned()) {
            findings.problems.push(Problem(format!("{uri}: {problem}")));
        }
    }
}

/// Decodes `bytes`, which begin at `start`, and keeps what is near the pc.
fn around(decoder: Decoder, bytes: &[u8], start: u64, pc: u64, context: usize) -> Vec<Listed> {
    let mut formatter = Formatter::new();
    let mut list = |decoded: gpuobj_isa::Decoded<'_>| {
        let instruction = decoded.instruction.ok();
        let text = match &instruction {
            Some(instruction) => formatter.format(instruction).to_owned(),
            None => data_directive(decoded.bytes),
        };
        Listed { address: decoded.address, instruction, text }
    };
    let (before, after) = bytes.split_at((pc - start) as usize);
    let mut listed = VecDeque::new();
    for decoded in decoder.iter(before, start) {
        listed.push_back(list(decoded));
        if listed.len() > context {
            listed.pop_front();
        }
    }
    listed.extend(decoder.iter(after, pc).take(context.saturating_add(1)).map(list));
    listed.into()
}
