//! The JSON that Triton leaves beside each code object in its cache. Triton asks for all of a
//! kernel's LDS at launch, so only this file has the size.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use gpuobj_object::{CodeObject, Kernel};
use serde::Deserialize;

use super::Launch;
use crate::{Item, Reporter};

/// Triton's files have about a kilobyte.
const MOST_BYTES: u64 = 1 << 20;

#[derive(Clone, Deserialize)]
pub struct Settings {
    name: String,
    shared: u32,
    num_warps: u32,
    num_stages: Option<u32>,
    warp_size: Option<u32>,
    target: Option<Target>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum Target {
    /// AMD's `arch` is a processor's name, and NVIDIA's is a number.
    Described { arch: serde_json::Value, warp_size: Option<u32> },
    /// Triton before 3.0 wrote a list.
    Other(serde::de::IgnoredAny),
}

/// The settings for a file that is one code object. A file that isn't Triton's for this code object
/// gets a warning.
pub fn beside(item: &Item, object: &dyn CodeObject, reporter: &Reporter) -> Option<Settings> {
    let code = item.entry.path().filter(|_| item.entry.place().is_empty())?;
    let path = Some(code.with_extension("json")).filter(|path| path != code && path.is_file())?;
    let warn = |cause| {
        reporter.warn(format_args!("{}: not used for {}: {cause}", path.display(), item.file));
    };
    read(&path).and_then(|settings| settings.checked(item, object)).map_err(warn).ok()
}

fn read(path: &Path) -> Result<Settings, String> {
    let mut text = String::new();
    let read =
        File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_string(&mut text));
    if read.map_err(|error| error.to_string())? as u64 > MOST_BYTES {
        return Err(format!("it is larger than the limit of {} MiB", MOST_BYTES >> 20));
    }
    Settings::parse(&text)
}

impl Settings {
    pub fn parse(json: &str) -> Result<Self, String> {
        let settings = serde_json::from_str(json.trim_start_matches('\u{feff}'));
        settings.map_err(|error| format!("it is not Triton's JSON: {error}"))
    }

    /// Settings that the caller gave, unless they are for other code, which gets a warning.
    pub fn given_for(
        &self,
        item: &Item,
        object: &dyn CodeObject,
        reporter: &Reporter,
    ) -> Option<Self> {
        let warn = |cause| {
            reporter.warn(format_args!("{}: Triton's metadata is not used: {cause}", item.file));
        };
        self.clone().checked(item, object).map_err(warn).ok()
    }

    fn checked(self, item: &Item, object: &dyn CodeObject) -> Result<Self, String> {
        if let Some(Target::Described { arch, .. }) = &self.target
            && let Some(arch) = arch.as_str().filter(|arch| !item.entry.is_for(arch))
        {
            return Err(format!("it is for {arch}, and the code is for {}", item.target_name()));
        }
        // A code object whose kernels can't be read is reported by whoever asks for them.
        if object.kernels().is_ok_and(|kernels| kernels.iter().all(|k| k.name != self.name)) {
            return Err(format!("it is for {:.80}, and the code has no such kernel", self.name));
        }
        if self.num_warps == 0 { Err("its num_warps is 0".to_owned()) } else { Ok(self) }
    }

    pub fn launch_of(&self, kernel: &Kernel<'_>) -> Option<Launch> {
        let of_target = match self.target {
            Some(Target::Described { warp_size, .. }) => warp_size,
            _ => None,
        };
        let lanes = self.warp_size.or(of_target).or(kernel.resources.wavefront_size);
        (kernel.name == self.name).then(|| Launch {
            dynamic_lds_bytes: Some(self.shared),
            workgroup_size: lanes.map(|lanes| lanes.saturating_mul(self.num_warps)),
            warps: Some(self.num_warps),
            stages: self.num_stages,
        })
    }
}
