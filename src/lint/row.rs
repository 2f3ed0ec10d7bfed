//! One finding.

use std::fmt::Display;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::{Rule, Severity};
use crate::symbolize::Frame;
use crate::{Hex, Item};

/// One finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The rule that is broken.
    #[serde(serialize_with = "by_name")]
    pub rule: Rule,
    /// How sure it is to matter.
    #[serde(serialize_with = "by_name")]
    pub severity: Severity,
    /// The file that holds the code.
    pub file: Arc<str>,
    /// The code object's target.
    pub target: Option<Arc<str>>,
    /// The position of the code object's bundle in the file.
    pub bundle: usize,
    /// The kernel or device function, as mangled, if the finding is about one.
    pub kernel: Option<Arc<str>>,
    /// Its name for people.
    pub demangled: Option<Arc<str>>,
    /// The instruction, if the finding is about one.
    pub address: Option<Hex>,
    /// What is wrong, and what would mend it.
    pub message: String,
    /// The functions and source lines around the instruction, the innermost first.
    pub frames: Vec<Frame>,
    /// The earlier instruction that makes it a fault, such as the load that is not waited for.
    pub cause: Option<Cause>,
    /// The instruction, its cause, and their neighbours, by address.
    pub context: Vec<Line>,
}

/// The earlier of a finding's two instructions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// Where it is.
    pub address: Hex,
    /// The functions and source lines around it, the innermost first.
    pub frames: Vec<Frame>,
}

/// An instruction near a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Line {
    /// Where it is.
    pub address: Hex,
    /// Its length in bytes.
    pub size: usize,
    /// LLVM's text for it.
    pub text: String,
}

impl Row {
    /// A finding about a code object as a whole.
    pub(crate) fn new(item: &Item, rule: Rule, severity: Severity, message: String) -> Self {
        Self {
            rule,
            severity,
            file: item.file.clone(),
            target: item.target().map(Arc::from),
            bundle: item.entry.bundle_index(),
            kernel: None,
            demangled: None,
            address: None,
            message,
            frames: Vec::new(),
            cause: None,
            context: Vec::new(),
        }
    }
}

fn by_name<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}
