//! The arguments that say what a command is about.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use clap::builder::NonEmptyStringValueParser;
use gpuobj::{Input, Opener, Result, pasted};

use crate::output::Terminal;

/// It maps files, and tells the terminal of damage and progress.
pub fn opener() -> &'static Opener {
    static OPENER: LazyLock<Opener> =
        LazyLock::new(|| Opener::new().map_files(true).sink(Arc::new(Terminal)));
    &OPENER
}

#[derive(clap::Args)]
pub struct Targets {
    /// Only code for this target: gfx90a, gfx90a:xnack+, mi300x or a full ISA name. May repeat
    #[arg(short, long = "target", value_name = "TARGET", value_parser = NonEmptyStringValueParser::new())]
    targets: Vec<String>,
}

impl Targets {
    /// One file or folder, which must open.
    pub fn open(&self, file: &Path) -> Result<Input> {
        Ok(self.narrow(opener().open(file)?))
    }

    /// Files and folders. Those that don't open are reported.
    pub fn open_all(&self, files: &[PathBuf]) -> Result<Input> {
        Ok(self.narrow(opener().open_all(files)?))
    }

    fn narrow(&self, input: Input) -> Input {
        self.targets.iter().fold(input, |input, target| input.target(target))
    }
}

/// `--target` and `--kernel`.
#[derive(clap::Args)]
pub struct Filters {
    #[command(flatten)]
    targets: Targets,
    /// Only kernels whose mangled or demangled name contains this, spaces aside. An exact name
    /// wins. May repeat
    #[arg(short, long = "kernel", value_name = "NAME")]
    kernels: Vec<String>,
}

impl Filters {
    /// One file or folder, which must open.
    pub fn open(&self, file: &Path) -> Result<Input> {
        Ok(self.narrow(self.targets.open(file)?))
    }

    /// Files and folders. Those that don't open are reported.
    pub fn open_all(&self, files: &[PathBuf]) -> Result<Input> {
        Ok(self.narrow(self.targets.open_all(files)?))
    }

    fn narrow(&self, input: Input) -> Input {
        self.kernels.iter().fold(input, |input, kernel| input.kernel(kernel))
    }
}

/// What a launch adds to what a code object says.
#[derive(clap::Args)]
pub struct Launch {
    /// The LDS that each launch adds, such as 16384 or 48K [default: Triton's JSON beside the code]
    #[arg(long, value_name = "BYTES", value_parser = pasted::amount::bytes)]
    dynamic_lds: Option<u32>,
    /// The work-items in a workgroup, such as 256 or 16x16 [default: Triton's JSON, or the best]
    #[arg(long, value_name = "N", value_parser = pasted::amount::workgroup_size)]
    workgroup_size: Option<u32>,
}

impl Launch {
    pub fn apply(&self, input: Input) -> Input {
        let input = self.dynamic_lds.into_iter().fold(input, Input::dynamic_lds);
        self.workgroup_size.into_iter().fold(input, Input::workgroup_size)
    }
}

/// How much `core` and `fault` show of each group of waves.
#[derive(clap::Args)]
pub struct Inspection {
    /// Show the arguments and locals of each frame, for the first active lane
    #[arg(long)]
    variables: bool,
    /// Show this lane's variables, vector registers and scratch memory
    #[arg(long, value_name = "N")]
    pub lane: Option<u32>,
    /// How many instructions to show on each side of a pc
    #[arg(short = 'C', long, value_name = "N", default_value_t = 3)]
    context: usize,
}

impl Inspection {
    /// `places` are searched for code objects.
    pub fn options(&self, places: &[PathBuf]) -> gpuobj::fault::Options {
        let options = gpuobj::fault::Options::new().context(self.context).variables(self.variables);
        let options = self.lane.into_iter().fold(options, |options, lane| options.lane(lane));
        places.iter().fold(options, |options, place| options.search(place))
    }
}
