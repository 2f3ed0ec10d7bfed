//! Whether files will run on an AMD GPU, and if not, why.
//!
//! ```
//! let verdicts = gpuobj::open("samples/saxpy.hipfb")?.check(&["gfx1101".parse()?])?;
//! assert!(!verdicts[0].runs);
//! assert_eq!(verdicts[0].uncovered[0].nearest.as_deref(), Some("gfx1100"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod topology;
mod verdict;

use std::sync::Arc;

use gpuobj_target::TargetId;

pub use topology::TOPOLOGY;
use verdict::Contents;
pub use verdict::{Uncovered, Verdict};

use crate::{Error, ErrorKind, Input, Result};

/// One file's bundles for AMD GPUs.
struct File {
    name: Arc<str>,
    is_found: bool,
    bundles: Vec<Contents>,
}

impl Input {
    /// A verdict for each file and GPU. The input's filters play no part.
    pub fn check(&self, gpus: &[TargetId]) -> Result<Vec<Verdict>> {
        let mut verdicts = Vec::new();
        for File { name, is_found, bundles } in self.files_to_check()? {
            if !bundles.is_empty() {
                verdicts.extend(gpus.iter().map(|&gpu| Verdict::new(&name, &bundles, gpu)));
            } else if !is_found {
                let cause = "none of its GPU code names an AMD processor";
                self.reporter().damage(Error::new(ErrorKind::NoCode, cause).within(name))?;
            }
        }
        if verdicts.is_empty() { Err(self.lacks("AMD GPU code")) } else { Ok(verdicts) }
    }

    fn files_to_check(&self) -> Result<Vec<File>> {
        let mut files: Vec<File> = Vec::new();
        self.with_bundles(|bundles| {
            for bundle in bundles {
                let bundle = bundle?;
                let source = &bundle.source;
                let contents = Contents::of(&bundle, self.reporter())?;
                match files.last_mut().filter(|file| Arc::ptr_eq(&file.name, &source.name)) {
                    Some(file) => file.bundles.extend(contents),
                    None => files.push(File {
                        name: source.name.clone(),
                        is_found: source.is_found,
                        bundles: Vec::from_iter(contents),
                    }),
                }
            }
            Ok(())
        })?;
        Ok(files)
    }
}
