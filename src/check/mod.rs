//! Whether files, packages and folders will run on a GPU, and if not, why.
//!
//! ```
//! let verdicts = gpuobj::open("samples/saxpy.hipfb")?.check(&["gfx1101".parse()?])?;
//! assert!(!verdicts[0].runs);
//! assert_eq!(verdicts[0].uncovered[0].nearest.as_deref(), Some("gfx1100"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod amd;
mod contents;
mod cuda;
mod faults;
mod gpu;
mod report;
mod sets;
mod topology;
mod verdict;
mod visible;

use std::sync::Arc;

use contents::{Contents, File};
use faults::Inspector;
pub use gpu::Gpu;
pub use report::{Answer, Report};
pub use topology::TOPOLOGY;
pub use verdict::{Uncovered, Verdict};

use crate::input::Pass;
use crate::{Error, ErrorKind, Input, Result};

impl Input {
    /// A verdict for each file and GPU. The input runs if all those that
    /// [decide](Verdict::decides) do. The input's filters play no part.
    pub fn check(&self, gpus: &[Gpu]) -> Result<Vec<Verdict>> {
        Ok(self.check_whole(gpus)?.verdicts)
    }

    /// As [`Input::check`], with one answer for each package or folder too.
    pub fn check_whole(&self, gpus: &[Gpu]) -> Result<Report> {
        let (files, pass) = self.files_to_check(gpus)?;
        for file in files.iter().filter(|file| file.whole.is_none()) {
            if let Some(gpu) = gpus.first().filter(|_| !gpus.iter().any(|&gpu| file.is_for(gpu))) {
                let cause = format!("none of its GPU code names an {} processor", gpu.vendor());
                self.reporter().damage(Error::new(ErrorKind::NoCode, cause).within(&file.name))?;
            }
        }
        // A GPU that no file is meant for has no "no" to show, and must not pass for a "yes".
        let report = Report::new(&files, gpus);
        if let Some(gpu) = gpus.iter().find(|&&gpu| !files.iter().any(|file| file.is_for(gpu))) {
            let error = self.lacks(&pass.qualify(&format!("{} GPU code", gpu.vendor())));
            match report.verdicts.is_empty() {
                true => return Err(error),
                false => self.reporter().damage(error)?,
            }
        }
        Ok(report)
    }

    fn files_to_check(&self, gpus: &[Gpu]) -> Result<(Vec<File>, Pass)> {
        let inspector = Inspector { input: self, gpus, hosts: Default::default() };
        let mut files: Vec<File> = Vec::new();
        let mut last_source = std::sync::Weak::new();
        // A library is judged with its kpack archives, whether or not those were given too.
        let pass = self.following_all_references().with_bundles(|bundles| {
            for bundle in bundles {
                let bundle = bundle?;
                let source = Arc::downgrade(&bundle.source);
                if !source.ptr_eq(&last_source) {
                    files.push(File::new(&bundle.source));
                    last_source = source;
                }
                let file = files.last_mut().expect("its file was pushed");
                file.bundles.push(Contents::of(&bundle, &inspector)?);
            }
            Ok(())
        })?;
        contents::join_kpack_archives(&mut files);
        Ok((files, pass))
    }
}
