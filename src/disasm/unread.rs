//! Code objects whose instructions a question can't read.

use crate::input::Vendor;
use crate::text::counted;
use crate::{ErrorKind, Input, Item, Result};

/// Counts such objects, so that a package with hundreds of them gets one message.
#[derive(Default)]
pub(crate) struct Unread {
    intel: usize,
    cuda: usize,
    has_others: bool,
}

impl Unread {
    /// Whether an item's vendor is one of those that can be read.
    pub fn admits(&mut self, item: &Item, readable: &[Vendor]) -> bool {
        match item.vendor().filter(|vendor| !readable.contains(vendor)) {
            Some(Vendor::Intel) => self.intel += 1,
            Some(Vendor::Nvidia) => self.cuda += 1,
            Some(Vendor::Amd) | None => {
                self.has_others = true;
                return true;
            }
        }
        false
    }

    /// It is a warning, or an error if there was nothing else.
    pub fn report(self, input: &Input) -> Result<()> {
        self.report_with(input, "CUDA code is not disassembled")
    }

    /// The same, for a question that has another reason to leave out CUDA code.
    pub fn report_with(self, input: &Input, cuda_cause: &str) -> Result<()> {
        let causes = [
            (self.cuda, cuda_cause),
            (self.intel, "graphs, live registers, rows and other styles are for AMD code only"),
        ];
        for (count, cause) in causes.into_iter().filter(|&(count, _)| count > 0) {
            if !self.has_others {
                return Err(input.error(ErrorKind::Unsupported, cause));
            }
            let objects = counted(count, "code object");
            input.reporter().warn(format!("{}: left out {objects}: {cause}", input.name()));
        }
        Ok(())
    }
}
