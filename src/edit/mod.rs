//! Putting code objects into a new bundle, or back into the file that they came from.
//!
//! A listing in [`Style::Asm`](crate::disasm::Style::Asm) is the source to edit. Once it is
//! assembled, [`Input::replace`](crate::Input::replace) puts it back, and [`bundle`] packs it anew.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let output = folder.path().join("new.hipfb");
//! let library = gpuobj::open("samples/saxpy.hipfb")?;
//! let code = library.clone().target("gfx90a").code_object()?.elf().data().clone();
//! let object = gpuobj::Opener::new().open_bytes("edited.hsaco", code);
//!
//! let summary = library.replace(&[object], &Default::default(), &output)?;
//! assert_eq!(summary.entries[0].bundle, 0);
//! assert!(summary.findings.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bundle;
mod contract;
mod matching;
mod object;
mod replace;

use serde::Serialize;

pub use bundle::{BundleOptions, bundle};
pub use replace::ReplaceOptions;

use crate::lint;

/// One code object that was put into the output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The file that it came from.
    pub file: String,
    /// Its target.
    pub target: String,
    /// The position of its bundle in the output.
    pub bundle: usize,
    /// Its entry's ID in that bundle.
    pub id: String,
    /// Its size in bytes.
    pub size: u64,
    /// The size of the code object that it replaced.
    pub old_size: Option<u64>,
}

/// What was written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// A row for each code object that was given, in order.
    pub entries: Vec<Row>,
    /// The errors that `lint` finds in the objects that replaced others. They don't stop the write.
    pub findings: Vec<lint::Row>,
    /// The output's size in bytes.
    pub size: u64,
    /// Whether the output went to standard output.
    #[doc(hidden)]
    pub is_on_stdout: bool,
}
