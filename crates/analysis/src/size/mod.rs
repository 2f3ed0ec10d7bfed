//! Where the bytes of GPU code go: by target, by section and by kernel.
//!
//! Measure each entry with [`EntrySize`], on any thread, and add them to a [`Breakdown`].

mod file;
mod purpose;
mod sections;
mod treemap;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use gpuobj_demangle::base_name;
use gpuobj_object::{CodeObject, ErrorKind, Format};

use crate::Error;
use crate::fingerprint::{self, Fingerprints, Node};
use crate::model::{Program, Routine, RoutineKind, routine};
pub use file::FileSize;
pub use purpose::Purpose;

/// What code that no function's symbol covers is listed as.
const UNNAMED: &str = "(no symbol)";

/// The bytes of one entry of a container.
#[derive(Clone, Debug)]
pub struct EntrySize {
    sections: Vec<(Purpose, u64)>,
    functions: Vec<Function>,
}

#[derive(Clone, Debug)]
struct Function {
    name: String,
    bytes: u64,
    fingerprint: u128,
}

impl EntrySize {
    /// Measures a code object.
    pub fn of(object: &dyn CodeObject) -> Result<Self, Error> {
        if object.target_id().is_none() {
            let routines = routine::all(object)?;
            return Self::new(object, &routines, |routine| fingerprint::of_bytes(routine.bytes));
        }
        let program = Program::new(object)?;
        let mut prints = Fingerprints::new(&program);
        Self::new(object, program.routines(), |routine| prints.whole(&Node::Routine(routine.id)))
    }

    fn new(
        object: &dyn CodeObject,
        routines: &[Routine],
        mut fingerprint: impl FnMut(&Routine) -> u128,
    ) -> Result<Self, Error> {
        let sections = sections::split(object, routines).ok_or_else(|| {
            let cause = "the sections and headers take more bytes than the code object has";
            gpuobj_object::Error::new(ErrorKind::Damaged, cause)
        })?;
        let code = routines.iter().filter(|routine| routine.kind != RoutineKind::Padding);
        let functions = code.map(|routine| Function {
            name: if routine.kind == RoutineKind::Unnamed { UNNAMED } else { &routine.name }
                .to_owned(),
            bytes: routine.bytes.len() as u64,
            fingerprint: fingerprint(routine),
        });
        Ok(Self { sections, functions: functions.collect() })
    }

    /// An entry that has no sections to look into, such as bitcode or a damaged code object.
    pub fn opaque(format: Format, bytes: u64) -> Self {
        let purpose = match format {
            Format::Bitcode => Purpose::Bitcode,
            Format::Spirv => Purpose::Spirv,
            _ => Purpose::Other,
        };
        Self { sections: vec![(purpose, bytes)], functions: Vec::new() }
    }
}

/// A share of the bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// A target, a kind of section, or the name that a template's instances share.
    pub name: String,
    /// What a part of a file or a kind of section is for. `name` is then the purpose's name.
    pub purpose: Option<Purpose>,
    /// Its size, expanded.
    pub bytes: u64,
    /// A target's entries, or a template's different instances.
    pub count: usize,
    /// How many functions in it repeat one that an earlier entry has for the same target.
    pub duplicates: usize,
    /// The size of those.
    pub duplicate_bytes: u64,
}

impl Part {
    fn of(purpose: Purpose) -> Self {
        Self { name: purpose.name().to_owned(), purpose: Some(purpose), ..Self::default() }
    }

    fn absorb(&mut self, other: &Self) {
        self.bytes += other.bytes;
        self.duplicates += other.duplicates;
        self.duplicate_bytes += other.duplicate_bytes;
    }
}

#[derive(Clone, Debug, Default)]
struct Target {
    total: Part,
    sections: BTreeMap<&'static str, Part>,
    /// The instance's position and its fingerprint.
    seen: HashSet<(usize, u128)>,
}

impl Target {
    fn section(&mut self, purpose: Purpose) -> &mut Part {
        self.sections.entry(purpose.name()).or_insert_with(|| Part::of(purpose))
    }
}

/// The sizes of many entries, summed.
#[derive(Clone, Debug, Default)]
pub struct Breakdown {
    targets: BTreeMap<String, Target>,
    templates: Vec<Part>,
    template_positions: HashMap<String, usize>,
    /// For a mangled name, its own position and its template's.
    instances: HashMap<String, (usize, usize)>,
}

impl Breakdown {
    /// Nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an entry.
    pub fn add(&mut self, target_name: &str, entry: EntrySize) {
        let mut target = self.targets.remove(target_name).unwrap_or_default();
        target.total.count += 1;
        for (purpose, bytes) in entry.sections {
            target.total.bytes += bytes;
            target.section(purpose).bytes += bytes;
        }
        for Function { name, bytes, fingerprint } in entry.functions {
            let (instance, template) = self.positions(name);
            let is_duplicate = !target.seen.insert((instance, fingerprint));
            let repeats = match is_duplicate {
                true => Part { duplicates: 1, duplicate_bytes: bytes, ..Part::default() },
                false => Part::default(),
            };
            target.total.absorb(&repeats);
            target.section(Purpose::Code).absorb(&repeats);
            self.templates[template].absorb(&Part { bytes, ..repeats });
        }
        self.targets.insert(target_name.to_owned(), target);
    }

    fn positions(&mut self, mangled: String) -> (usize, usize) {
        let instance = self.instances.len();
        *self.instances.entry(mangled).or_insert_with_key(|mangled| {
            let name = Cow::into_owned(base_name(mangled));
            let template = *self.template_positions.entry(name).or_insert_with_key(|name| {
                self.templates.push(Part { name: name.clone(), ..Part::default() });
                self.templates.len() - 1
            });
            self.templates[template].count += 1;
            (instance, template)
        })
    }

    /// The size of all entries, expanded.
    pub fn bytes(&self) -> u64 {
        self.targets.values().map(|target| target.total.bytes).sum()
    }

    /// The targets, largest first. They add up to [`Breakdown::bytes`].
    pub fn by_target(&self) -> Vec<Part> {
        largest_first(self.targets.iter().map(|(name, target)| (&**name, &target.total)))
    }

    /// The kinds of section, largest first: `code`, `data`, `metadata`, `debug_info`, `symbols`,
    /// `headers`, `padding`, `bitcode`, `spirv`, `mercury` and `other`. They add up to [`Breakdown::bytes`].
    pub fn by_section(&self) -> Vec<Part> {
        let mut sums = BTreeMap::<_, Part>::new();
        for (&purpose, part) in self.targets.values().flat_map(|target| &target.sections) {
            sums.entry(purpose).and_modify(|sum| sum.absorb(part)).or_insert_with(|| part.clone());
        }
        largest_first(sums.iter().map(|(&purpose, part)| (purpose, part)))
    }

    /// The kernels and device functions, largest first, with a template's instances as one. They add
    /// up to the `code` of [`Breakdown::by_section`].
    pub fn by_kernel(&self) -> Vec<Part> {
        largest_first(self.templates.iter().map(|template| (&*template.name, template)))
    }
}

fn largest_first<'a>(parts: impl Iterator<Item = (&'a str, &'a Part)>) -> Vec<Part> {
    let named = |(name, part): (&str, &Part)| Part { name: name.to_owned(), ..part.clone() };
    let mut parts: Vec<_> = parts.filter(|(_, part)| part.bytes > 0).map(named).collect();
    parts.sort_by_key(|part| Reverse(part.bytes));
    parts
}
