//! NVIDIA's GPUs, and the code that each of them runs.

use std::fmt;
use std::str::FromStr;

use gpuobj_object::{Entry, Format};

/// A GPU's compute capability, such as 9.0, which is written `sm_90`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sm {
    major: u8,
    minor: u8,
}

/// The text is not a compute capability.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an NVIDIA GPU such as sm_90")]
pub struct ParseError(String);

/// The GPUs of Tegra systems, which load no other GPU's cubins.
const TEGRA: [Sm; 6] =
    [Sm::new(3, 2), Sm::new(5, 3), Sm::new(6, 2), Sm::new(7, 2), Sm::new(8, 7), Sm::new(10, 1)];

impl Sm {
    const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// Reads `90`, `9.0` or `90a`, and gives the letter too.
    fn with_scope(text: &str) -> Option<(Self, Scope)> {
        let (number, scope) = match (text.strip_suffix('a'), text.strip_suffix('f')) {
            (Some(number), _) => (number, Scope::Architecture),
            (_, Some(number)) => (number, Scope::Family),
            _ => (text, Scope::Portable),
        };
        let (major, minor) = number.split_at_checked(number.len().checked_sub(1)?)?;
        let major = major.strip_suffix('.').unwrap_or(major);
        let is_number = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit());
        let sm = Self::new(major.parse().ok()?, minor.parse().ok()?);
        (is_number(major) && (1..100).contains(&sm.major)).then_some((sm, scope))
    }
}

/// Takes `sm_90`, `sm90`, `compute_90` and `9.0`, in any letter case. An `a` or an `f` at the end
/// names the same GPU.
impl FromStr for Sm {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let lower = text.trim().to_ascii_lowercase();
        let prefixed = ["sm", "compute"].iter().find_map(|prefix| lower.strip_prefix(prefix));
        let number = prefixed.map(|rest| rest.trim_start_matches(['_', '-']));
        let number = number.or_else(|| lower.contains('.').then_some(&lower));
        let sm = number.and_then(Self::with_scope).map(|(sm, _)| sm);
        sm.ok_or_else(|| ParseError(text.to_owned()))
    }
}

impl fmt::Display for Sm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}{}", self.major, self.minor)
    }
}

/// The GPUs whose instructions code may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Scope {
    /// Those that all later GPUs have.
    Portable,
    /// Those of one major version, as in `sm_100f`.
    Family,
    /// Those of one GPU, as in `sm_90a`.
    Architecture,
}

/// What a cubin or a module of PTX was built for, such as `sm_90a` or `compute_80`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    sm: Sm,
    scope: Scope,
    is_ptx: bool,
}

impl Target {
    /// `None` if the entry is neither a cubin nor PTX.
    pub fn of(entry: &Entry) -> Option<Self> {
        let is_ptx = match entry.format() {
            Format::Cubin => false,
            Format::Ptx => true,
            _ => return None,
        };
        let (sm, scope) = Sm::with_scope(entry.target()?.split_once('_')?.1)?;
        Some(Self { sm, scope, is_ptx })
    }

    /// The first GPU that runs it.
    pub fn sm(self) -> Sm {
        self.sm
    }

    /// Whether the driver has to compile it first.
    pub fn is_ptx(self) -> bool {
        self.is_ptx
    }

    /// Whether a GPU runs it, by NVIDIA's rules: a cubin runs on later GPUs of the same major
    /// version, and PTX compiles for any later GPU. An `f` target holds PTX to its major version,
    /// and an `a` target is for one GPU.
    pub fn runs_on(self, gpu: Sm) -> bool {
        let is_later_in_family = gpu.major == self.sm.major && gpu >= self.sm;
        match self.scope {
            _ if gpu == self.sm => true,
            Scope::Architecture => false,
            Scope::Portable if self.is_ptx => gpu >= self.sm,
            Scope::Portable | Scope::Family => {
                is_later_in_family && !TEGRA.contains(&gpu) && !TEGRA.contains(&self.sm)
            }
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.is_ptx { "compute" } else { "sm" };
        let suffix = match self.scope {
            Scope::Portable => "",
            Scope::Family => "f",
            Scope::Architecture => "a",
        };
        write!(f, "{prefix}_{}{}{suffix}", self.sm.major, self.sm.minor)
    }
}
