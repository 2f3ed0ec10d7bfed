//! Writes an AMD code object as source that clang 22 assembles to the same code.
//!
//! Branches, pointers and relocations name what they lead to, so instructions can be added and
//! removed. An encoding that the assembler would write differently stays exact as data.
//!
//! ```
//! # let file = gpuobj_object::Container::read("../../samples/saxpy.hipfb")?;
//! # let entry = file.entries().flatten().find(|entry| entry.is_for("gfx90a")).unwrap();
//! # let object = gpuobj_object::AmdObject::parse(entry.data().clone())?;
//! let mut source = Vec::new();
//! let warnings = gpuobj_asm::write(&object, &Default::default(), &mut source)?;
//! assert!(String::from_utf8(source)?.contains(".amdhsa_kernel"));
//! assert!(warnings.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The sections are cut into `pieces`, the `links` between them are found, a `plan` says which stay
//! and where labels go, and a `writer` turns each into text, asking `exact` about each instruction.

mod descriptor;
mod error;
mod exact;
mod far_branch;
mod header;
mod indexed;
mod links;
mod notes;
mod pieces;
mod plan;
mod relocation;
mod symbols;
mod target;
mod text;
mod writer;

use std::collections::HashSet;
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use gpuobj_analysis::model::Program;
use gpuobj_analysis::parallel;
use gpuobj_object::CodeObject;
use gpuobj_target::WaveSize;

pub use error::Error;
#[doc(hidden)]
pub use exact::Assembler;

use self::indexed::Object;
use self::pieces::Kind;
use self::plan::{Fate, Part, Plan};
use self::writer::Writer;

/// What the source holds, and which mode of the assembler it is for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Only the functions that start at these addresses, and all that they reach.
    pub only: Option<Vec<u64>>,
    /// The wave size that the assembler will be told, if not the processor's usual one.
    pub wave_size: Option<WaveSize>,
    /// Whether the assembler will be told to use true16, where that is not its default.
    pub true16: bool,
}

/// Writes the source. It returns the warnings that the source's first comment has too, such as
/// that a distance could not be given a name. After an error about the object, nothing is written.
pub fn write(
    object: &dyn CodeObject,
    options: &Options,
    out: &mut dyn Write,
) -> Result<Vec<String>, Error> {
    let program = Program::new(object)?;
    let indexed = Object::new(&program, options)?;
    let plan = Plan::new(&indexed, options.only.as_deref())?;

    let mut ending = b"\n".to_vec();
    let used = options.only.is_some().then(|| header::used_unplaced(&plan));
    for named in &indexed.symbols.unplaced {
        if used.as_ref().is_none_or(|used| used.contains(&*named.symbol.name)) {
            named.write_unplaced(&mut ending);
        }
    }
    let descriptors = options.only.is_some().then(|| kept_descriptors(&plan));
    notes::write(object, descriptors.as_ref(), &mut ending)?;

    let warnings = header::warnings(&plan);
    let mut start = Vec::new();
    header::write(&plan, &warnings, &mut start);
    out.write_all(&start)?;
    write_sections(&plan, out)?;
    out.write_all(&ending)?;
    Ok(warnings)
}

/// The names of the descriptors that the source has.
fn kept_descriptors<'a>(plan: &Plan<'a>) -> HashSet<&'a str> {
    let name = |part| match plan.first_piece(part).kind {
        Kind::Descriptor(symbol) => Some(&*plan.object.symbols.placed[symbol].symbol.name),
        _ => None,
    };
    plan.kept().filter_map(name).collect()
}

fn write_sections(plan: &Plan, out: &mut dyn Write) -> std::io::Result<()> {
    let section = |part: &Part| plan.object.section(plan.first_piece(part).section);
    let mut parts: Vec<_> = plan.parts.iter().filter(|part| part.fate != Fate::Dropped).collect();
    // An `.amdhsa_kernel` block reads its kernel's symbol, so the code comes first.
    parts.sort_by_key(|part| !section(part).is_code());
    let mut previous = None;
    let opens_section = |part| previous.replace(section(part).index) != Some(section(part).index);
    let opens: Vec<bool> = parts.iter().copied().map(opens_section).collect();
    let parts: Vec<_> = parts.into_iter().zip(opens).collect();

    // Each assembler has learnt the forms that it has seen, so they are used again.
    let idle = Mutex::new(Vec::new());
    let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
    // So are the buffers, since new memory costs more than filling it does.
    let spare = Mutex::new(Vec::new());
    let spare = || spare.lock().unwrap_or_else(PoisonError::into_inner);
    let write_batch = |batch: &[(&Part, bool)]| {
        let mut assembler = idle().pop().unwrap_or_else(|| Assembler::new(plan.object.dialect));
        let mut text = spare().pop().unwrap_or_else(|| Vec::with_capacity(1 << 18));
        let mut writer = Writer::new(plan, &mut assembler, &mut text);
        for &(part, opens_section) in batch {
            if opens_section {
                writer.open_section(section(part));
            }
            writer.part(part);
        }
        idle().push(assembler);
        text
    };
    let batches =
        plan::batches(&parts, |(part, _)| plan::size(&plan.object.pieces[part.pieces.clone()]));
    parallel::for_each(batches, write_batch, |mut text| {
        out.write_all(&text)?;
        text.clear();
        spare().push(text);
        Ok(())
    })
}
