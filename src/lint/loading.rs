//! The findings about what stops a load or a launch.

use super::{Row, Rule};
use crate::input::Selection;
use crate::loading::Fault;
use crate::{Input, Item};

impl Input {
    /// A fault of the whole code object is one of each kernel in it, so no kernel filter hides it.
    pub(super) fn loading_rows(
        &self,
        item: &Item,
        mut faults: Vec<Fault>,
        selection: &Selection,
        allowed: &[Rule],
    ) -> Vec<Row> {
        faults.retain(|fault| !allowed.contains(&fault.rule));
        faults.retain(|fault| fault.kernel.as_ref().is_none_or(|name| selection.contains(name)));
        let row = |fault: Fault| Row {
            demangled: fault.kernel.as_ref().map(|name| self.names().of_code(name)),
            kernel: fault.kernel.clone(),
            ..Row::new(item, fault.rule, fault.severity(), fault.message)
        };
        faults.into_iter().map(row).collect()
    }
}
