//! Intel's vISA debug blob: where instructions, variables and spills ended up.
//!
//! ```
//! let blob = gpuobj::Opener::new().visa("tests/samples/intel/call.dbg")?;
//! assert_eq!(gpuobj::visa::at(&blob, 0x100).objects[0].object.name, "caller");
//! # Ok::<(), gpuobj::Error>(())
//! ```

use std::path::Path;

use gpuobj_intel::visa::PcIndex;
pub use gpuobj_intel::visa::{DebugInfo, Interval, Location, Object, PcState, Save};
use serde::Serialize;

use crate::{Error, ErrorKind, Hex, Opener, Result};

/// What holds just before the instruction at one pc.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AtPc<'a> {
    /// The offset into the kernel's code.
    pub pc: Hex,
    /// The state of each kernel or function that holds it. There is at most one, unless the blob
    /// describes several kernels.
    pub objects: Vec<PcState<'a>>,
}

impl Opener {
    /// Reads a blob, or standard input for `-`.
    pub fn visa(&self, path: impl AsRef<Path>) -> Result<DebugInfo> {
        let source = self.source(path.as_ref())?;
        let info = DebugInfo::parse(source.container.data());
        let info =
            info.map_err(|error| Error::new(ErrorKind::Damaged, error).within(&source.name))?;
        for object in &info.objects {
            if let Some(first) = object.frame.stray_saves().next() {
                self.reporter().warn(format_args!(
                    "{}: {} saves registers outside its frame of {} bytes, the first at {}: \
                     the compiler's save offsets can't be trusted",
                    source.name, object.name, object.frame.size, first.location,
                ));
            }
        }
        Ok(info)
    }
}

/// The instruction, the live variables and the frame at an offset into the kernel's code.
pub fn at(blob: &DebugInfo, pc: u64) -> AtPc<'_> {
    AtPc { pc: Hex(pc), objects: PcIndex::new(blob).query(pc).collect() }
}
