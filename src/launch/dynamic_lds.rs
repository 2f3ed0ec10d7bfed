//! Which kernels take LDS at launch. No field says so, but two things show it: an argument that
//! the runtime fills in for it, and code that uses LDS while the kernel declares none.

use std::collections::HashSet;
use std::sync::OnceLock;

use gpuobj_isa::{Decoder, Instruction, Operation, Space};
use gpuobj_object::{AmdObject, ArgumentKind, CodeObject, Kernel};

use crate::Result;

/// The top six bits of every instruction of the DS family.
const DS_ENCODING: u32 = 0b11_0110;
const ENCODING_SHIFT: u32 = 26;

pub struct DynamicLds<'a> {
    object: Option<&'a AmdObject>,
    by_argument: OnceLock<Result<HashSet<String>>>,
}

impl<'a> DynamicLds<'a> {
    pub fn new(object: &'a dyn CodeObject) -> Self {
        Self { object: object.as_amd(), by_argument: OnceLock::new() }
    }

    pub fn is_taken_by(&self, kernel: &Kernel<'_>) -> Result<bool> {
        let Some(object) = self.object else { return Ok(false) };
        let by_argument = self.by_argument.get_or_init(|| with_argument(object));
        if by_argument.as_ref().map_err(Clone::clone)?.contains(&*kernel.name) {
            return Ok(true);
        }
        let resources = &kernel.resources;
        let declares_none = resources.reserved_lds_bytes.or(resources.lds_bytes) == Some(0);
        let code = crate::kernels::code_of(object, kernel).filter(|_| declares_none);
        Ok(code.is_some_and(|(decoder, code)| uses_lds(&decoder, code)))
    }
}

fn with_argument(object: &AmdObject) -> Result<HashSet<String>> {
    // Reading all the arguments is slow, and few code objects have the word that starts these kinds.
    let mark = if object.version() > Some(2) { "dynamic_" } else { "DynamicShared" };
    let has_mark = |data: &[u8]| {
        let mut found = memchr::memmem::find_iter(data, mark);
        // The key `.uses_dynamic_stack` has it too.
        found.any(|at| !data[at + mark.len()..].starts_with(b"stack"))
    };
    if !object.elf().notes()?.iter().any(|note| has_mark(note.data)) {
        return Ok(HashSet::new());
    }
    let shows_it = |kind: &ArgumentKind| match kind {
        ArgumentKind::DynamicSharedPointer => true,
        ArgumentKind::Hidden(name) => name == "dynamic_lds_size",
        _ => false,
    };
    let kernels = object.arguments()?.into_iter();
    let taking = kernels.filter(|(_, arguments)| arguments.iter().any(|a| shows_it(&a.kind)));
    Ok(taking.map(|(name, _)| name).collect())
}

/// Decoding all the code would take many times as long as the rest of `kernels`, so that waits
/// until some word looks like such an instruction. The word may yet be part of another.
fn uses_lds(decoder: &Decoder, code: &[u8]) -> bool {
    const WORDS_AT_ONCE: usize = 16;
    let is_ds = |word: &[u8; 4]| u32::from_le_bytes(*word) >> ENCODING_SHIFT == DS_ENCODING;
    let looks_like_it =
        |index: usize| decoder.decode(&code[4 * index..]).is_ok_and(|i| is_access(&i));
    let mut runs = code.as_chunks::<4>().0.chunks(WORDS_AT_ONCE).zip((0..).step_by(WORDS_AT_ONCE));
    let is_likely = runs.any(|(words, first)| {
        // Without an early exit, this is vectorized.
        words.iter().fold(false, |any, word| any | is_ds(word))
            && words.iter().zip(first..).any(|(word, index)| is_ds(word) && looks_like_it(index))
    });
    is_likely && decoder.iter(code, 0).any(|next| next.instruction.is_ok_and(|i| is_access(&i)))
}

/// Atomics don't count: the compiler turns one on a generic pointer into a branch for each space.
fn is_access(instruction: &Instruction) -> bool {
    instruction.memory().is_some_and(|memory| {
        memory.space == Space::Lds && matches!(memory.operation, Operation::Load | Operation::Store)
    }) && instruction.modifiers().all(|modifier| modifier.name != "gds")
}
