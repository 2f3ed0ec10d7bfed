//! From the log of a GPU fault to its source line.
//!
//! ```
//! use gpuobj::fault::Options;
//!
//! # std::env::set_current_dir("tests/samples/faults")?;
//! let options = Options::new().search("clang22-O2.hsaco");
//! let report = gpuobj::Opener::new().fault("agent-memory-violation.txt", &options)?;
//! let culprit = &report.groups[0].culprits[0];
//! assert_eq!(culprit.text, "flat_load_dword v2, v[0:1]");
//! assert_eq!(culprit.frames[0].place.line, Some(9));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod groups;
mod logged;
mod messages;
mod options;
mod rows;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use gpuobj_fault::log::{Reader, Record};
use serde::Serialize;

use self::logged::LoggedWaves;
use self::messages::Messages;
pub use self::messages::{Field, Message};
pub use self::options::Options;
pub use self::rows::{CodeObject, Culprit, Group, Instruction, LaneAddress, StackFrame, Variable};
use crate::pasted::Lines;
use crate::{Error, ErrorKind, Opener, Result};

/// What people give in place of a log, by its first bytes. Read as text, each would seem to hold no
/// fault.
const NOT_LOGS: [(&[u8], &str); 7] = [
    (
        b"\x7fELF",
        "this is an ELF file and not a log; give a core dump to `gpuobj core`, and a program after its log",
    ),
    (b"\x1f\x8b", "this is compressed with gzip; decompress it first"),
    (
        b"\x28\xb5\x2f\xfd",
        "this is compressed with zstd; decompress it first, or give a core dump to `gpuobj core`",
    ),
    (b"\xfd7zX", "this is compressed with xz; decompress it first"),
    (b"PK\x03\x04", "this is a zip archive; take the log out of it first"),
    (b"\xff\xfe", "this is UTF-16; convert it to UTF-8 first"),
    (b"\xfe\xff", "this is UTF-16; convert it to UTF-8 first"),
];

/// What a log says of a fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The messages of the runtime and the driver, which have no pc.
    pub messages: Vec<Message>,
    /// How many more there are, beyond the most that are listed.
    pub more_messages: u64,
    /// The code objects that the debug agent names.
    pub code_objects: Vec<CodeObject>,
    /// The waves that it printed. Groups that have a stop reason come first, then larger ones.
    pub groups: Vec<Group>,
    /// What to do to learn more.
    pub next_steps: Vec<&'static str>,
}

impl Report {
    /// Whether the log tells of no fault and no wave.
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty() && self.groups.is_empty()
    }
}

impl Opener {
    /// Reads a log, or standard input for `-`. The log's own folder is searched for code objects too.
    pub fn fault(&self, log: impl AsRef<Path>, options: &Options) -> Result<Report> {
        let path = log.as_ref();
        if path == Path::new("-") {
            return self.fault_in(io::stdin().lock(), options);
        }
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        options.check()?;
        let read = || self.fault_in(File::open(path)?, &options.clone().search(folder));
        read().map_err(|error: Error| error.within(path.display()))
    }

    /// Reads a log from anywhere. Memory follows the number of waves, and not the log's size.
    pub fn fault_in(&self, mut log: impl Read, options: &Options) -> Result<Report> {
        options.check()?;
        let mut start = Vec::new();
        log.by_ref().take(4).read_to_end(&mut start)?;
        if let Some((_, cause)) = NOT_LOGS.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        let opened = typed_arena::Arena::new();
        let mut waves = LoggedWaves::new(&opened, options, self.reporter());
        let mut messages = Messages::default();
        let mut take = |record| match record {
            Record::Wave(wave) => waves.add(&wave),
            Record::Message(message) => {
                messages.add(message);
                Ok(())
            }
        };
        let mut reader = Reader::default();
        let mut lines = Lines::new("the log", start.as_slice().chain(log));
        while let Some(line) = lines.next_line()? {
            reader.line(&line.text).try_for_each(&mut take)?;
        }
        reader.finish().try_for_each(take)?;

        let (code_objects, mut groups) = waves.finish();
        messages.mark_culprits(&mut groups);
        Ok(messages.into_report(code_objects, groups))
    }
}
