//! Each kernel's registers, spills, memory and occupancy.
//!
//! ```
//! let transpose = gpuobj::open("samples/saxpy.hipfb")?.target("mi300x").kernel("transpose");
//! let row = &transpose.dynamic_lds(50_000).kernels()?[0];
//! assert_eq!((row.launchable, row.limited_by), (Some(false), Some("lds")));
//! # Ok::<(), gpuobj::Error>(())
//! ```

mod advice;
mod group;
mod opcodes;
mod row;
mod sort;
mod stub;

use gpuobj_isa::Decoder;
use gpuobj_object::{CodeObject, Kernel};
use gpuobj_target::WaveSize;

pub use group::{Group, Span, group};
use opcodes::OpcodeFilter;
pub use row::Row;
pub use sort::SortKey;
pub use stub::Stub;

use crate::text::counted;
use crate::{Input, Result};

/// Which kernels to give, and in what order.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Query {
    /// Only kernels that spill registers.
    pub spills: bool,
    /// Only kernels that, for each of these, have an instruction whose mnemonic matches it. Each is
    /// a glob such as `v_wmma*`, or several with commas. The functions that a kernel calls count.
    pub uses: Vec<String>,
    /// Only kernels with no instruction that matches one of these.
    pub lacks: Vec<String>,
    /// Sorts by this, and not in file order.
    pub sort: Option<SortKey>,
}

/// How many sorted rows are prepared at once.
const ROWS_AT_ONCE: usize = 1024;

impl Input {
    /// A row for each kernel, in file order.
    pub fn kernels(&self) -> Result<Vec<Row>> {
        self.find_kernels(&Query::default())
    }

    /// A row for each kernel that a query lets through.
    pub fn find_kernels(&self, query: &Query) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        let keep = |more| {
            rows.extend(more);
            Ok(())
        };
        self.kernels_in_order(query, |rows| rows, keep)?;
        query.sort.iter().for_each(|key| key.sort(&mut rows));
        Ok(rows)
    }

    /// Gives some rows at a time to `prepare` on some thread, and the results to `take` in order.
    #[doc(hidden)]
    pub fn stream_kernels<T: Send>(
        &self,
        query: &Query,
        prepare: impl Fn(&[Row]) -> T + Sync,
        take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        match query.sort {
            Some(_) => {
                self.find_kernels(query)?.chunks(ROWS_AT_ONCE).map(prepare).try_for_each(take)
            }
            None => self.kernels_in_order(query, |rows| prepare(&rows), take),
        }
    }

    fn kernels_in_order<T: Send>(
        &self,
        query: &Query,
        prepare: impl Fn(Vec<Row>) -> T + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let opcodes = OpcodeFilter::new(&query.uses, &query.lacks)?;
        let selection = self.select_kernels()?;
        let mut incomplete = 0;
        self.for_each_object(
            |item, object| {
                let mut kernels = object.kernels()?;
                kernels.retain(|kernel| selection.contains(&kernel.name));
                kernels.retain(|kernel| !query.spills || kernel.resources.spills());
                let incomplete = match &opcodes {
                    Some(opcodes) => opcodes.retain(&**object, &mut kernels)?,
                    None => 0,
                };
                let launches = self.launches(item, &**object)?;
                let rows = kernels.iter().map(|kernel| launches.row(kernel));
                Ok((prepare(rows.collect::<Result<_>>()?), incomplete))
            },
            |_, (prepared, more)| {
                incomplete += more;
                take(prepared)
            },
        )?;
        if incomplete > 0 {
            self.reporter().warn(format!(
                "{}: not all the code of {} could be searched, because of indirect calls, missing functions or undecodable words",
                self.name(),
                counted(incomplete, "kernel")
            ));
        }
        Ok(())
    }
}

/// An AMD kernel's instructions and their decoder, for a quick look that needs no model of them.
pub(crate) fn code_of<'a>(
    object: &'a dyn CodeObject,
    kernel: &Kernel<'_>,
) -> Option<(Decoder, &'a [u8])> {
    let wave_size = WaveSize::from_lanes(kernel.resources.wavefront_size?)?;
    let decoder = Decoder::new(object.target_id()?.processor()).with_wave_size(wave_size);
    Some((decoder, object.bytes_at(kernel.code.clone()).ok()?))
}
