//! A code object as functions of typed instructions, with their blocks, loops and calls.
//!
//! A [`Program`] indexes an AMD code object once, and cuts its code into [`Routine`]s.
//! [`Program::function`] decodes one of them into a [`Function`], on any thread. Every analysis in
//! this crate reads that.
//!
//! Instructions, blocks, loops and routines have dense, typed indexes. A table of facts about them
//! is a plain `Vec`, which such an index can subscript.
//!
//! ```
//! use gpuobj_analysis::model::Program;
//!
//! # let file = gpuobj_object::Container::read("../../samples/saxpy.hipfb")?;
//! # let entry = file.entries().flatten().find(|entry| entry.is_for("gfx90a")).unwrap();
//! # let object = gpuobj_object::AmdObject::parse(entry.data().clone())?;
//! let program = Program::new(&object)?;
//! let mut in_loops = 0;
//! for routine in program.routines().iter().filter(|routine| routine.is_kernel()) {
//!     let function = program.function(routine.id);
//!     for block in function.blocks().iter().filter(|block| block.innermost_loop.is_some()) {
//!         for inst in function.insts_in(block.insts) {
//!             println!("{:#x} {:?}", inst.address, inst.instruction);
//!             in_loops += 1;
//!         }
//!     }
//! }
//! assert!(in_loops > 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blocks;
mod function;
mod ids;
mod inst;
mod loops;
mod nest;
mod pc_relative;
mod pointers;
mod program;
pub(crate) mod routine;
mod scan;

pub use blocks::{BasicBlock, Exit, Successor};
pub use function::{Function, Unknown};
pub use ids::{BlockId, InstId, InstRange, LoopId, RoutineId};
pub use inst::Inst;
#[doc(hidden)]
pub use inst::data_directive;
pub(crate) use inst::{WORD, last_operand_start};
pub use loops::Loop;
pub use program::{Program, Referent, Relocation};
pub(crate) use program::{Syntax, decodable};
pub use routine::{Routine, RoutineKind, without_padding};
pub(crate) use scan::may_refer_outside;
pub use scan::{Call, Reference, Role};
