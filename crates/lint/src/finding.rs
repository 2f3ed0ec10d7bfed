//! What the rules report.

use std::fmt;
use std::str::FromStr;

use gpuobj_analysis::model::RoutineId;

macro_rules! rules {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// A kind of fault. This crate checks the first three, and the `gpuobj` library the rest.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Rule {
            $($(#[$doc])* $variant,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// Its name in reports and on the command line.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

rules! {
    /// A register is read or overwritten while a load to it may be outstanding.
    MissingWait "missing_wait",
    /// Too few wait states lie between two instructions that the hardware doesn't interlock.
    Hazard "hazard",
    /// The code uses a register that its kernel's descriptor doesn't allocate.
    RegisterOutOfRange "register_out_of_range",
    /// A kernel's descriptor contradicts its metadata.
    DescriptorMismatch "descriptor_mismatch",
    /// A workgroup of the kernel's size can't fit on the GPU.
    WorkgroupTooLarge "workgroup_too_large",
    /// A kernel needs more LDS than a workgroup can have.
    LdsTooLarge "lds_too_large",
    /// The code refers to a symbol that nothing defines.
    UndefinedSymbol "undefined_symbol",
    /// The metadata that a runtime needs is missing.
    NoMetadata "no_metadata",
    /// The host registers a kernel that the device code lacks.
    KernelMissing "kernel_missing",
    /// No runtime would match a bundle entry's ID to its code.
    BundleId "bundle_id",
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that no rule has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownRule(String);

impl fmt::Display for UnknownRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = Rule::ALL.iter().map(|rule| rule.name()).collect();
        write!(f, "no rule is named {:?}; the rules are {}", self.0, names.join(", "))
    }
}

impl std::error::Error for UnknownRule {}

/// Letter case doesn't matter, and a hyphen stands for an underscore.
impl FromStr for Rule {
    type Err = UnknownRule;

    fn from_str(text: &str) -> Result<Self, UnknownRule> {
        let name = text.trim().to_ascii_lowercase().replace('-', "_");
        let rule = Self::ALL.iter().find(|rule| rule.name() == name);
        rule.copied().ok_or_else(|| UnknownRule(text.to_owned()))
    }
}

/// How sure a finding is to matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// It may do no harm.
    Warning,
    /// The code can fail to load, fail to launch, or give a wrong result.
    Error,
}

impl Severity {
    /// `warning` or `error`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A fault at one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule that it breaks.
    pub rule: Rule,
    /// How sure it is to matter.
    pub severity: Severity,
    /// The kernel or function whose fault it is. A kernel answers for the registers of its callees.
    pub routine: RoutineId,
    /// The instruction.
    pub address: u64,
    /// What is wrong, and what would mend it.
    pub message: String,
    /// The earlier instruction that makes it a fault, such as the load that is not waited for.
    pub cause: Option<u64>,
}

/// Something that kept a rule from seeing all of the code, so that no finding is no proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Gap {
    /// A word is no instruction.
    Undecodable,
    /// A branch leads to where the code doesn't show.
    UnknownBranch,
    /// A call leads to where the code doesn't show, or out of the code object.
    UnknownCall,
    /// A callee doesn't start by waiting for its caller's loads, which are followed no further.
    UnwaitedCall,
    /// `m0` chooses registers, so which ones are used is not known.
    IndexedRegisters,
    /// More loads may be outstanding at once than are followed.
    TooManyLoads,
    /// The kernel allocates its VGPRs as it runs.
    DynamicRegisters,
}

impl Gap {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Undecodable => "undecodable",
            Self::UnknownBranch => "unknown_branch",
            Self::UnknownCall => "unknown_call",
            Self::UnwaitedCall => "unwaited_call",
            Self::IndexedRegisters => "indexed_registers",
            Self::TooManyLoads => "too_many_loads",
            Self::DynamicRegisters => "dynamic_registers",
        }
    }
}

/// What a function has that makes it one, such as "words that are no instructions".
impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Undecodable => "words that are no instructions",
            Self::UnknownBranch => "branches whose target is not known",
            Self::UnknownCall => "calls whose target is not known",
            Self::UnwaitedCall => "loads outstanding into a callee that doesn't wait for them",
            Self::IndexedRegisters => "registers that m0 chooses",
            Self::TooManyLoads => "more than 512 loads outstanding at once",
            Self::DynamicRegisters => "VGPRs that are allocated as it runs",
        })
    }
}
