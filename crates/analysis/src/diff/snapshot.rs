//! What is kept of a kernel to compare it by.

use std::hash::Hash;
use std::sync::Arc;

use gpuobj_object::layout::DESCRIPTOR_ENTRY_OFFSET;
use gpuobj_object::{CodeObject, Kernel};
use xxhash_rust::xxh3::Xxh3Default;

use super::Measure;
use super::instructions::{self, Line};
use crate::Error;
use crate::fingerprint::{self, Fingerprints, Node};
use crate::model::Program;

/// A kernel's resources and hashes. It outlives its code object, and is much smaller.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub(super) target: Arc<str>,
    pub(super) name: String,
    pub(super) measures: [Option<u32>; Measure::ALL.len()],
    pub(super) hashes: Hashes,
    pub(super) lines: Option<Vec<Line>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Hashes {
    pub instructions: u128,
    /// The instructions, with the functions and constants that they reach.
    pub whole: u128,
    pub descriptor: u128,
}

impl Snapshot {
    /// The kernels whose mangled names `keep` accepts. Instructions that can't be decoded, such as
    /// Intel's, are compared as bytes.
    pub fn of(object: &dyn CodeObject, keep: impl Fn(&str) -> bool) -> Result<Vec<Self>, Error> {
        Self::take(object, &keep, false)
    }

    /// As [`Snapshot::of`], with the text that [`Pair::hunks`](super::Pair::hunks) needs.
    pub fn with_instructions(
        object: &dyn CodeObject,
        keep: impl Fn(&str) -> bool,
    ) -> Result<Vec<Self>, Error> {
        Self::take(object, &keep, true)
    }

    fn take(
        object: &dyn CodeObject,
        keep: &dyn Fn(&str) -> bool,
        with_text: bool,
    ) -> Result<Vec<Self>, Error> {
        let mut kernels = object.kernels()?;
        kernels.retain(|kernel| keep(&kernel.name));
        if kernels.is_empty() {
            return Ok(Vec::new());
        }
        let program = object.target_id().map(|_| Program::new(object)).transpose()?;
        let mut decoded = program.as_ref().map(|program| (program, Fingerprints::new(program)));
        let target: Arc<str> = object.target_name().into();
        let snapshot = |kernel: Kernel| {
            let has_code = !kernel.code.is_empty();
            let routine =
                program.as_ref().and_then(|program| program.routine_at(kernel.code.start));
            let (instructions, whole, lines) =
                match decoded.as_mut().zip(routine).filter(|_| has_code) {
                    Some(((program, prints), routine)) => {
                        let node = Node::Routine(routine.id);
                        let lines = with_text
                            .then(|| instructions::lines(&program.function(routine.id), prints));
                        (prints.own(&node), prints.whole(&node), lines)
                    }
                    None => {
                        let hash = fingerprint::of_bytes(object.bytes_at(kernel.code.clone())?);
                        (hash, hash, None)
                    }
                };
            Ok(Self {
                target: target.clone(),
                measures: Measure::ALL.map(|measure| measure.read(object, &kernel)),
                hashes: Hashes {
                    instructions,
                    whole,
                    descriptor: descriptor_hash(object, &kernel)?,
                },
                name: kernel.name.into_owned(),
                lines,
            })
        };
        kernels.into_iter().map(snapshot).collect()
    }

    /// The value of a measure, if the code object gives it.
    pub fn measure(&self, measure: Measure) -> Option<u32> {
        self.measures[measure as usize]
    }

    /// What must be equal for a kernel to be the same. The code's size is left out, since that of a
    /// symbol without one includes the padding after it.
    pub(super) fn identity(&self) -> impl Eq + Hash + use<> {
        let mut measures = self.measures;
        measures[Measure::CodeBytes as usize] = None;
        (self.hashes, measures)
    }
}

fn descriptor_hash(object: &dyn CodeObject, kernel: &Kernel) -> Result<u128, Error> {
    let mut hasher = Xxh3Default::new();
    if let Some(descriptor) = object.descriptor(kernel)? {
        hasher.update(&descriptor.bytes()[..DESCRIPTOR_ENTRY_OFFSET.start]);
        hasher.update(&descriptor.bytes()[DESCRIPTOR_ENTRY_OFFSET.end..]);
    }
    Ok(hasher.digest128())
}
