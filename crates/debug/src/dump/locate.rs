//! From a pc in a dump to its code object, kernel, source line and instructions.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use gpuobj_isa::Decoder;
use gpuobj_object::{AmdObject, CodeObject, Container, Uri};
use gpuobj_symbolize::Symbolizer;

use super::{CoreDump, DumpedWave, Problem};
use crate::{Architecture, Memory};

/// How far past its file's size a loaded code object's code can end, for the padding of segments.
const LOAD_PADDING: u64 = 64 << 10;
/// Instructions can only be decoded forward, so those before a pc need a known start this near.
const MAX_RUN_UP: u64 = 4 << 20;
/// How many of a path's last names are looked for in a search folder.
const MAX_TAIL: usize = 32;

/// Finds the code that a dump's waves were running. It opens each code object once, when a pc
/// first falls in it.
pub struct Locator<'a> {
    dump: &'a CoreDump,
    folders: Vec<PathBuf>,
    /// Load biases and indexes of the code objects, sorted.
    by_address: Vec<(u64, usize)>,
    /// By URI, since a code object is loaded once for each GPU.
    opened: HashMap<&'a str, Option<Opened>>,
    /// How much more to copy out of the dump, so that overlapping URIs cannot multiply its size.
    memory_budget: u64,
    problems: Vec<Problem>,
    lacks_files: bool,
}

struct Opened {
    object: AmdObject,
    symbolizer: Symbolizer,
    /// Whether a problem has been reported with it. One is enough.
    blamed: bool,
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

/// A `memory://PID#offset=N&size=N` URI has the syntax of a file's, with an address for an offset.
fn parse_uri(text: &str) -> Result<(Uri, bool), String> {
    let in_memory = text.strip_prefix("memory://").map(|rest| format!("file://{rest}"));
    let uri = in_memory.as_deref().unwrap_or(text).parse::<Uri>();
    Ok((uri.map_err(|error| error.to_string())?, in_memory.is_some()))
}

impl<'a> Locator<'a> {
    /// `folders` are searched for files that have moved, before the paths in the dump are tried.
    /// For `/opt/app/lib.so` that means `opt/app/lib.so`, `app/lib.so` and `lib.so` in each.
    pub fn new(dump: &'a CoreDump, folders: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let mut by_address: Vec<_> =
            dump.code_objects.iter().map(|c| c.load_bias).zip(0..).collect();
        by_address.sort_unstable();
        let folders = folders.into_iter().map(Into::into).collect();
        Self {
            dump,
            folders,
            by_address,
            opened: HashMap::new(),
            memory_budget: dump.image.size(),
            problems: Vec::new(),
            lacks_files: false,
        }
    }

    /// Why code that was asked for could not be found, or may be the wrong code.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// Whether one of the problems is a file that is not there, which another folder could mend.
    #[doc(hidden)]
    pub fn lacks_files(&self) -> bool {
        self.lacks_files
    }

    /// The mangled name of the kernel that a wave was launched for.
    pub fn kernel(&mut self, wave: &DumpedWave) -> Option<String> {
        let launch = wave.dispatch?.launch?;
        let mut name_at = |address: u64, suffix: &str| {
            let (_, address, opened) = self.code_at(address)?;
            let symbol = opened?.symbolizer.symbol(address).filter(|s| s.address == address)?;
            symbol.name.strip_suffix(suffix).map(str::to_owned)
        };
        name_at(launch.kernel_descriptor, ".kd").or_else(|| name_at(launch.kernel_entry?, ""))
    }

    /// Names the code at an address of the process.
    pub fn place(&mut self, pc: u64) -> Place {
        let mut place = Place::default();
        let Some((index, address, opened)) = self.code_at(pc) else { return place };
        place.code_object = Some(index);
        let Some(Opened { symbolizer, .. }) = opened else { return place };
        let symbol = symbolizer.symbol(address).filter(|symbol| symbol.is_code);
        place.function = symbol.map(|symbol| (symbol.name.clone(), address - symbol.address));
        match symbolizer.frames(address) {
            Ok(frames) => place.frames.extend(frames.into_iter().map(|frame| SourceFrame {
                function: frame.function.map(Into::into),
                file: frame.location.map(|at| at.file.to_owned()),
                line: frame.location.map(|at| at.line).filter(|&line| line != 0),
                column: frame.location.map(|at| at.column).filter(|&column| column != 0),
            })),
            Err(error) => self.blame(index, &error.to_string()),
        }
        self.compare(index, pc, address);
        place
    }

    /// The instruction at a wave's pc and up to `context` on each side, from its code object or
    /// else from the dump's memory.
    pub fn instructions(&mut self, wave: &DumpedWave, context: usize) -> Vec<CodeLine> {
        let (pc, saved, image) = (wave.wave.pc(), wave.wave.saved(), &self.dump.image);
        let decoder = saved.architecture().decoder.with_wave_size(saved.wave_size());
        let after = (context as u64).saturating_add(1).saturating_mul(Decoder::LONGEST as u64);
        let is_near = |start: &u64| pc.checked_sub(*start).is_some_and(|gap| gap <= MAX_RUN_UP);

        if let Some((_, address, Some(opened))) = self.code_at(pc)
            && let Some(function) = opened.function_range(address)
        {
            let start = Some(pc - (address - function.start)).filter(is_near).unwrap_or(pc);
            let range = address - (pc - start)..function.end.min(address.saturating_add(after));
            if let Ok(bytes) = opened.object.bytes_at(range) {
                return around(decoder, bytes, start, pc, context);
            }
        }
        let is_dumped = |start: &u64| image.available(*start, pc - start) == pc - start;
        let entry = wave.dispatch.and_then(|dispatch| dispatch.launch?.kernel_entry);
        let start = entry.filter(is_near).filter(is_dumped).unwrap_or(pc);
        let mut bytes = vec![0; (pc - start + image.available(pc, after.min(MAX_RUN_UP))) as usize];
        image
            .read(start, &mut bytes)
            .map_or(Vec::new(), |()| around(decoder, &bytes, start, pc, context))
    }

    /// The index of the code object at an address of the process, the address within it, and the
    /// code object itself if it can be opened.
    fn code_at(&mut self, address: u64) -> Option<(usize, u64, Option<&Opened>)> {
        let below = self.by_address.partition_point(|&(bias, _)| bias <= address);
        let &(bias, index) = self.by_address[..below].last()?;
        let (address, text) = (address - bias, self.dump.code_objects[index].uri.as_deref()?);
        if !self.opened.contains_key(text) {
            let opened = self
                .open(text)
                .map_err(|why| self.problems.push(Problem(format!("{text}: {why}"))));
            self.opened.insert(text, opened.ok());
        }
        let opened = self.opened.get(text)?.as_ref();
        let is_inside = match opened {
            Some(opened) => opened.object.elf().section_at(address).is_some(),
            None => (parse_uri(text).ok()?.0.size)
                .is_none_or(|size| address < size.saturating_add(LOAD_PADDING)),
        };
        is_inside.then_some((index, address, opened))
    }

    fn open(&mut self, text: &str) -> Result<Opened, String> {
        let (uri, in_memory) = parse_uri(text)?;
        if in_memory {
            return Opened::new(&Container::new(self.read_memory(&uri)?.into()));
        }
        // The path comes from the dump, so it could name a pipe or a device.
        let paths = self.candidates(&uri.path).filter(|path| path.is_file());
        let mut first_error = None;
        for path in paths {
            let container = Container::map(&path).and_then(|file| file.slice(uri.offset, uri.size));
            match container.map_err(|error| error.to_string()).and_then(|c| Opened::new(&c)) {
                Ok(opened) => return Ok(opened),
                Err(why) => _ = first_error.get_or_insert(format!("{}: {why}", path.display())),
            }
        }
        self.lacks_files |= first_error.is_none();
        Err(first_error.unwrap_or_else(|| {
            "the file is not found, so there are no names or source lines for its code".into()
        }))
    }

    fn read_memory(&mut self, uri: &Uri) -> Result<Vec<u8>, String> {
        let (image, size) = (&self.dump.image, uri.size.ok_or("the URI has no size")?);
        if image.available(uri.offset, size) < size {
            return Err("the dump lacks that memory, which is the host core's to have".into());
        }
        let left = self.memory_budget.checked_sub(size);
        self.memory_budget = left.ok_or("the code objects in memory are larger than the dump")?;
        let mut bytes = vec![0; size as usize];
        image.read(uri.offset, &mut bytes).map_err(|error| error.to_string())?;
        Ok(bytes)
    }

    fn candidates(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let names: Vec<_> =
            path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        let skips = names.len().saturating_sub(MAX_TAIL)..names.len();
        let tails: Vec<PathBuf> = skips.map(|skip| names[skip..].iter().collect()).collect();
        let moved = self
            .folders
            .iter()
            .flat_map(move |folder| tails.iter().map(|tail| folder.join(tail)).collect::<Vec<_>>());
        moved.chain([path.to_owned()])
    }

    /// Catches a file that has been rebuilt since the dump, where the dump has the code too.
    fn compare(&mut self, index: usize, pc: u64, address: u64) {
        let Some(Some(opened)) = self.opened.get(self.uri(index)) else { return };
        let mut dumped = [0; 16];
        if let Ok(in_file) =
            opened.object.bytes_at(address..address.saturating_add(dumped.len() as u64))
            && self.dump.image.read(pc, &mut dumped).is_ok()
            && in_file != dumped
        {
            let problem = format!(
                "its code at {pc:#x} differs from the dump's, so it may not be the build that ran"
            );
            self.blame(index, &problem);
        }
    }

    fn uri(&self, index: usize) -> &'a str {
        self.dump.code_objects[index].uri.as_deref().unwrap_or_default()
    }

    fn blame(&mut self, index: usize, problem: &str) {
        let uri = self.uri(index);
        if let Some(Some(opened)) = self.opened.get_mut(uri)
            && !std::mem::replace(&mut opened.blamed, true)
        {
            self.problems.push(Problem(format!("{uri}: {problem}")));
        }
    }
}

impl Opened {
    fn new(container: &Container) -> Result<Self, String> {
        let object =
            AmdObject::parse(container.data().clone()).map_err(|error| error.to_string())?;
        let symbolizer = Symbolizer::new(&object).map_err(|error| error.to_string())?;
        Ok(Self { object, symbolizer, blamed: false })
    }

    /// The function around an address. Without a symbol, the rest of its section.
    fn function_range(&self, address: u64) -> Option<Range<u64>> {
        let section = self.object.elf().section_at(address)?.addresses();
        Some(match self.symbolizer.symbol(address) {
            Some(symbol) if symbol.size > 0 => {
                symbol.address..section.end.min(symbol.address.saturating_add(symbol.size))
            }
            Some(symbol) => symbol.address..section.end,
            None => address..section.end,
        })
    }
}

/// Decodes `bytes`, which begin at `start`, and keeps what is near the pc.
fn around(decoder: Decoder, bytes: &[u8], start: u64, pc: u64, context: usize) -> Vec<CodeLine> {
    const WORD: usize = Architecture::INSTRUCTION_ALIGNMENT as usize;
    let lines = |from: usize, to: usize| {
        let mut offset = from;
        std::iter::from_fn(move || {
            let rest = bytes.get(offset..to).filter(|rest| rest.len() >= WORD)?;
            let (address, instruction) = (start + offset as u64, decoder.decode(rest).ok());
            offset += instruction.map_or(WORD, |instruction| instruction.size());
            Some(CodeLine { address, instruction })
        })
    };
    let at_pc = (pc - start) as usize;
    let mut before = VecDeque::new();
    for line in lines(0, at_pc) {
        before.push_back(line);
        if before.len() > context {
            before.pop_front();
        }
    }
    before.into_iter().chain(lines(at_pc, bytes.len()).take(context.saturating_add(1))).collect()
}
