//! Each kernel's registers, spills, memory and occupancy.

mod row;
mod sort;

use std::sync::Arc;

use gpuobj_object::{CodeObject, Kernel};

use row::Origin;
pub use row::Row;
pub use sort::SortKey;

use crate::input::{Selection, gather};
use crate::{Input, Item, Result};

/// Which kernels to give, and in what order.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Query {
    /// Only kernels that spill registers.
    pub spills: bool,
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
        let selection = self.select_kernels()?;
        let mut rows = Vec::new();
        let work = |item: &Item, object: &Arc<dyn CodeObject>| {
            self.kernel_rows(item, &**object, &selection, query)
        };
        self.for_each_object(work, gather(&mut rows))?;
        query.sort.iter().for_each(|key| key.sort(&mut rows));
        Ok(rows)
    }

    /// Gives some rows at a time to `prepare` on some thread, and the results to `take` in order.
    #[doc(hidden)]
    pub fn stream_kernels<T: Send>(
        &self,
        query: &Query,
        prepare: impl Fn(&[Row]) -> T + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        if query.sort.is_some() {
            return self.find_kernels(query)?.chunks(ROWS_AT_ONCE).map(prepare).try_for_each(take);
        }
        let selection = self.select_kernels()?;
        self.for_each_object(
            |item, object| Ok(prepare(&self.kernel_rows(item, &**object, &selection, query)?)),
            |_, prepared| take(prepared),
        )
    }

    fn kernel_rows(
        &self,
        item: &Item,
        object: &dyn CodeObject,
        selection: &Selection,
        query: &Query,
    ) -> Result<Vec<Row>> {
        let origin = Origin {
            file: item.file.clone(),
            bundle: item.entry.bundle_index(),
            target: item.target().map(Arc::from),
            processor: object.target_id().map(|target| target.processor()),
        };
        let mut kernels = object.kernels()?;
        kernels.retain(|kernel| selection.contains(&kernel.name));
        kernels.retain(|kernel| !query.spills || kernel.resources.spills());
        let row =
            |kernel: &Kernel<'_>| Row::new(&origin, kernel, self.names().of_code(&kernel.name));
        Ok(kernels.iter().map(row).collect())
    }
}
