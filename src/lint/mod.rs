//! Why code won't load, won't launch, or gives wrong results.
//!
//! ```
//! let library = gpuobj::open("samples/saxpy.hipfb")?;
//! for finding in library.lint()? {
//!     println!("{}: {}: {}", finding.severity, finding.rule, finding.message);
//! }
//! # assert!(library.lint()?.is_empty());
//! # Ok::<(), gpuobj::Error>(())
//! ```

mod code;
mod coverage;
mod loading;
mod row;

pub use coverage::Coverage;
pub use gpuobj_lint::{Gap, Rule, Severity, UnknownRule};
pub use row::{Cause, Line, Row};

use crate::input::gather;
use crate::loading::Hosts;
use crate::{ErrorKind, Input, Item, Result};

impl Input {
    /// The findings of all rules. What could not be analysed is a warning.
    pub fn lint(&self) -> Result<Vec<Row>> {
        Ok(self.lint_allowing(&[])?.0)
    }

    /// The findings of all rules but some, and how much of the code was analysed.
    pub fn lint_allowing(&self, allowed: &[Rule]) -> Result<(Vec<Row>, Coverage)> {
        let mut rows = Vec::new();
        let coverage = self.stream_lint(allowed, gather(&mut rows))?;
        Ok((rows, coverage))
    }

    /// Gives each code object's findings to `take`, in order.
    #[doc(hidden)]
    pub fn stream_lint(
        &self,
        allowed: &[Rule],
        mut take: impl FnMut(&Item, Vec<Row>) -> Result<()>,
    ) -> Result<Coverage> {
        let selection = self.select_functions()?;
        let mut coverage = Coverage::default();
        let hosts = Hosts::default();
        self.for_each_object(
            |item, object| {
                let inspection = self.inspect(item, &**object, &hosts)?;
                let (in_code, mut covered) =
                    self.lint_code(item, &**object, &selection, allowed)?;
                covered.has_unread_host =
                    inspection.has_unread_host && !allowed.contains(&Rule::KernelMissing);
                let mut rows = self.loading_rows(item, inspection.faults, &selection, allowed);
                rows.extend(in_code);
                Ok((rows, covered))
            },
            |item, (rows, covered)| {
                coverage.add(covered);
                take(item, rows)
            },
        )?;
        if coverage.objects == 0 && coverage.foreign_objects > 0 {
            return Err(
                self.error(ErrorKind::Unsupported, "only AMD code can be linted, and it has none")
            );
        }
        for warning in coverage.warnings() {
            self.reporter().warn(warning);
        }
        Ok(coverage)
    }
}
