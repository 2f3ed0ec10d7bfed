//! What is kept of a kernel to compare it by.

use std::hash::Hash;
use std::sync::Arc;

use gpuobj_object::layout::DESCRIPTOR_ENTRY_OFFSET;
use gpuobj_object::{CodeObject, Descriptor, Field, Kernel};
use gpuobj_target::Usage;

use super::Measure;
use super::instructions::{self, Line};
use super::summary::Outline;
use crate::Error;
use crate::fingerprint::{self, Fingerprints, Node};
use crate::model::Program;

/// A kernel's resources and hashes. It outlives its code object, and is much smaller.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub(super) origin: Arc<Origin>,
    pub(super) name: String,
    pub(super) measures: [Option<u32>; Measure::ALL.len()],
    uses_dynamic_stack: Option<bool>,
    pub(super) code: Code,
    pub(super) descriptor: Option<KeptDescriptor>,
}

/// What the kernels of one code object share.
#[derive(Debug)]
pub(super) struct Origin {
    pub target: String,
    pub place: String,
}

/// What is kept of a kernel's instructions.
#[derive(Clone, Debug)]
pub(super) struct Code {
    pub own_hash: u128,
    /// Of the instructions, with the functions and constants that they reach.
    pub whole_hash: u128,
    pub lines: Option<Box<[Line]>>,
    pub outline: Option<Box<Outline>>,
}

/// A descriptor without the distance to its code, which changes when either moves.
#[derive(Clone, Debug)]
pub(super) struct KeptDescriptor {
    pub bytes: Box<[u8]>,
    layout: Descriptor<'static>,
}

/// Which snapshots to take of a code object, and what to keep in them.
#[doc(hidden)]
pub struct Request<'a> {
    /// Whether a mangled name is wanted.
    pub keep: &'a dyn Fn(&str) -> bool,
    /// What a kernel asks of the hardware, with what is known of its launch.
    pub usage: &'a dyn Fn(&Kernel) -> Option<Usage>,
    /// The target, if the container knows it better than the object.
    pub target: Option<&'a str>,
    /// Where the object is within its build. Kernels from equal places are paired first.
    pub place: &'a str,
    /// Whether to keep what [`Pair::hunks`](super::Pair::hunks) needs, for a mangled name.
    pub instructions: &'a dyn Fn(&str) -> bool,
    /// Whether to keep what [`Pair::summary`](super::Pair::summary) needs.
    pub loops: &'a dyn Fn(&str) -> bool,
}

impl<'a> Request<'a> {
    fn new(keep: &'a dyn Fn(&str) -> bool, has_details: &'a dyn Fn(&str) -> bool) -> Self {
        let usage = &|kernel: &Kernel| kernel.resources.usage();
        Self { keep, usage, target: None, place: "", instructions: has_details, loops: has_details }
    }
}

impl Snapshot {
    /// The kernels whose mangled names `keep` accepts. Instructions that can't be decoded, such as
    /// Intel's, are compared as bytes.
    pub fn of(object: &dyn CodeObject, keep: impl Fn(&str) -> bool) -> Result<Vec<Self>, Error> {
        Self::take(object, &Request::new(&keep, &|_| false))
    }

    /// As [`Snapshot::of`], with what [`Pair::hunks`](super::Pair::hunks) and
    /// [`Pair::summary`](super::Pair::summary) need.
    pub fn with_instructions(
        object: &dyn CodeObject,
        keep: impl Fn(&str) -> bool,
    ) -> Result<Vec<Self>, Error> {
        Self::take(object, &Request::new(&keep, &|_| true))
    }

    #[doc(hidden)]
    pub fn take(object: &dyn CodeObject, request: &Request) -> Result<Vec<Self>, Error> {
        let mut kernels = object.kernels()?;
        kernels.retain(|kernel| (request.keep)(&kernel.name));
        if kernels.is_empty() {
            return Ok(Vec::new());
        }
        let program = object.target_id().map(|_| Program::new(object)).transpose()?;
        let mut prints = program.as_ref().map(Fingerprints::new);
        let target = request.target.unwrap_or(object.target_name()).to_owned();
        let origin = Arc::new(Origin { target, place: request.place.to_owned() });
        let mut snapshots = Vec::with_capacity(kernels.len());
        for kernel in kernels {
            let decoded =
                prints.as_mut().and_then(|prints| Code::decoded(prints, &kernel, request));
            let code = match decoded {
                Some(code) => code,
                None => Code::opaque(object.bytes_at(kernel.code.clone())?),
            };
            let usage = (request.usage)(&kernel);
            snapshots.push(Self {
                origin: origin.clone(),
                measures: Measure::ALL.map(|measure| measure.read(object, &kernel, usage.as_ref())),
                uses_dynamic_stack: kernel.resources.uses_dynamic_stack,
                code,
                descriptor: object.descriptor(&kernel)?.map(KeptDescriptor::of),
                name: kernel.name.into_owned(),
            });
        }
        Ok(snapshots)
    }

    /// The kernel's name, as mangled.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The target's name.
    pub fn target(&self) -> &str {
        &self.origin.target
    }

    /// The [`Request::place`] that it was taken with.
    #[doc(hidden)]
    pub fn place(&self) -> &str {
        &self.origin.place
    }

    /// The value of a measure, if the code object gives it.
    pub fn measure(&self, measure: Measure) -> Option<u32> {
        self.measures[measure.position()]
    }

    /// Whether the stack can grow past [`Measure::ScratchBytes`], if the code object says.
    pub fn uses_dynamic_stack(&self) -> Option<bool> {
        self.uses_dynamic_stack
    }

    /// By how much a measure is worse than in another snapshot. It is negative if it is better, and
    /// 0 unless both give it.
    pub fn worsening_since(&self, old: &Self, measure: Measure) -> i64 {
        let both = self.measure(measure).zip(old.measure(measure));
        let growth = both.map_or(0, |(new, old)| i64::from(new) - i64::from(old));
        if measure == Measure::Occupancy { -growth } else { growth }
    }

    pub(super) fn descriptor_bytes(&self) -> Option<&[u8]> {
        self.descriptor.as_ref().map(|descriptor| &*descriptor.bytes)
    }

    /// What must be equal for a kernel to be the same. The code's size is left out, since that of a
    /// symbol without one includes the padding after it.
    pub(super) fn identity(&self) -> impl Eq + Hash {
        let mut measures = self.measures;
        measures[Measure::CodeBytes.position()] = None;
        let has_dynamic_stack = self.uses_dynamic_stack == Some(true);
        (self.code.whole_hash, self.descriptor_bytes(), measures, has_dynamic_stack)
    }
}

impl Code {
    /// `None` if the object doesn't have the kernel's code.
    fn decoded(prints: &mut Fingerprints, kernel: &Kernel, request: &Request) -> Option<Self> {
        let program = prints.program();
        let routine = program.routine_at(kernel.code.start).filter(|_| !kernel.code.is_empty())?;
        let node = Node::Routine(routine.id);
        let is_listed = (request.instructions)(&kernel.name);
        let is_outlined = (request.loops)(&kernel.name);
        let function = (is_listed || is_outlined).then(|| program.function(routine.id));
        let listed = function.as_ref().filter(|_| is_listed);
        let outlined = function.as_ref().filter(|_| is_outlined);
        Some(Self {
            own_hash: prints.own(&node),
            whole_hash: prints.whole(&node),
            lines: listed.map(|function| instructions::lines(function, prints).into()),
            outline: outlined.map(|function| Box::new(Outline::of(function, &kernel.resources))),
        })
    }

    fn opaque(bytes: &[u8]) -> Self {
        let hash = fingerprint::of_bytes(bytes);
        Self { own_hash: hash, whole_hash: hash, lines: None, outline: None }
    }
}

impl KeptDescriptor {
    fn of(descriptor: Descriptor) -> Self {
        let mut bytes = Box::<[u8]>::from(descriptor.bytes());
        bytes[DESCRIPTOR_ENTRY_OFFSET].fill(0);
        Self { bytes, layout: descriptor.with_bytes(&[]) }
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.layout.with_bytes(&self.bytes).fields()
    }
}
