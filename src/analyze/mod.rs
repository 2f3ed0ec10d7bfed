//! Why a kernel may be slow: its live registers, its loops and its spills.
//!
//! ```
//! let reduce = gpuobj::open("samples/saxpy.hipfb")?.target("gfx90a").kernel("reduce<float>");
//! let rows = reduce.analyze()?;
//! assert!(Some(u32::from(rows[0].peak_vgprs)) <= rows[0].kernel.vgprs);
//! assert!(rows[0].loops.iter().any(|each| each.counts.of(gpuobj::analyze::Work::Barrier) > 0));
//! # Ok::<(), gpuobj::Error>(())
//! ```

mod concern;
mod row;

use std::cmp::Reverse;
use std::sync::Arc;

pub use gpuobj_analysis::liveness::Live;
use gpuobj_analysis::liveness::Solver;
use gpuobj_analysis::model::Program;
use gpuobj_analysis::parallel;
use gpuobj_analysis::profile::Opcodes;
pub use gpuobj_analysis::profile::{Opcode, SpillKind, Work};
use gpuobj_object::CodeObject;
use gpuobj_symbolize::Symbolizer;

use crate::disasm::Unread;
use crate::input::{Selection, Vendor};
use crate::{Error, ErrorKind, Input, Item, Result};
pub use concern::{Concern, ConcernKind};
use row::{Context, Subject};
pub use row::{Counts, Lines, Loop, NextWave, Row, Spill};

/// How many kernels of one code object a thread takes at a time.
const KERNELS_AT_ONCE: usize = 16;

/// A code object's results, and what went wrong on the way without stopping it.
struct Analyzed<T> {
    results: Vec<(Rank, T)>,
    damage: Option<Error>,
}

type Rank = Reverse<Option<(ConcernKind, u64)>>;

impl Input {
    /// A row for each kernel. Those that most deserve a look come first, and the rest in file order.
    pub fn analyze(&self) -> Result<Vec<Row>> {
        self.analyze_with(|row| row)
    }

    /// As [`Input::analyze`], keeping only what `prepare` makes of each row, on some thread.
    #[doc(hidden)]
    pub fn analyze_with<T: Send>(&self, prepare: impl Fn(Row) -> T + Sync) -> Result<Vec<T>> {
        let selection = self.select_kernels()?;
        let work = |item: &Item, object: &Arc<dyn CodeObject>| {
            self.analyze_object(item, &**object, &selection, &prepare)
        };
        let mut all = Vec::new();
        let mut unread = Unread::default();
        self.for_each_object(work, |item, Analyzed { results, damage }| {
            unread.admits(item, &[Vendor::Amd]);
            all.extend(results);
            damage.map_or(Ok(()), |error| self.reporter().damage(item.error(error)))
        })?;
        unread.report(self)?;
        all.sort_by_key(|&(rank, _)| rank);
        Ok(all.into_iter().map(|(_, result)| result).collect())
    }

    fn analyze_object<T: Send>(
        &self,
        item: &Item,
        object: &dyn CodeObject,
        selection: &Selection,
        prepare: &(impl Fn(Row) -> T + Sync),
    ) -> Result<Analyzed<T>> {
        let mut kernels = object.kernels()?;
        kernels.retain(|kernel| selection.contains(&kernel.name));
        let mut analyzed = Analyzed { results: Vec::new(), damage: None };
        if kernels.is_empty() || item.vendor() != Some(Vendor::Amd) {
            return Ok(analyzed);
        }
        let program = Program::new(object)?;
        let launches = self.launches(item, object)?;
        let mut subjects = Vec::with_capacity(kernels.len());
        for kernel in &kernels {
            let Some(routine) =
                program.routine_at(kernel.code.start).filter(|_| !kernel.code.is_empty())
            else {
                let cause = format!("the kernel {} has metadata but no code", kernel.name);
                analyzed.damage.get_or_insert(Error::new(ErrorKind::NoCode, cause));
                continue;
            };
            subjects.push(Subject { kernel, routine: routine.id });
        }

        let context = Context {
            program: &program,
            solver: Solver::new(&program),
            symbolizer: Symbolizer::new(object)?,
            launches: &launches,
            names: self.names(),
            dwarf_error: Default::default(),
        };
        let result = |subject: &Subject, opcodes: &mut Opcodes| {
            let row = context.row(subject, opcodes)?;
            let rank = Reverse(row.concern.as_ref().map(|concern| (concern.kind, concern.weight)));
            Ok((rank, prepare(row)))
        };
        let work = |subjects: &[Subject]| {
            let opcodes = &mut Opcodes::default();
            subjects.iter().map(|subject| result(subject, opcodes)).collect::<Result<Vec<_>>>()
        };
        parallel::for_each(subjects.chunks(KERNELS_AT_ONCE), work, |results| {
            results.map(|results| analyzed.results.extend(results))
        })?;
        analyzed.damage = analyzed.damage.or(context.dwarf_error.into_inner().map(Error::from));
        Ok(analyzed)
    }
}
