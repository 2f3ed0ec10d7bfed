//! Registers: their names, sizes, types, classes and DWARF numbers.

pub(crate) mod fields;
mod numbers;

use gpuobj_target::WaveSize::{self, Wave32, Wave64};

pub use self::fields::BitField;
use crate::Architecture;
use crate::family::control::FlagsRegister;

/// A register of a wave. [`Architecture::describe`] tells whether a processor has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Register {
    /// A vector register. Those that the halves of a wave64 share have 32 lanes.
    Vgpr(WaveSize, u16),
    /// An accumulation register.
    Agpr(u16),
    /// A scalar register.
    Sgpr(u8),
    /// One of the last SGPRs of a gfx9 wave, which hold `flat_scratch`, `xnack_mask` and `vcc`.
    AliasedSgpr(u8),
    /// A trap temporary.
    Ttmp(u8),
    /// `m0`
    M0,
    /// The program counter. For a parked wave, this is where it stopped.
    Pc,
    /// `mode`
    Mode,
    /// `trapsts`, before gfx12.
    Trapsts,
    /// `trap_ctrl`, from gfx12.
    TrapCtrl,
    /// `excp_flag_priv`, from gfx12.
    ExcpFlagPriv,
    /// `excp_flag_user`, from gfx12.
    ExcpFlagUser,
    /// `xnack_mask`
    XnackMask,
    /// `flat_scratch`, which gfx12 calls `scratch_base`.
    FlatScratch,
    /// `status` as the program had it, without what the trap handler changed.
    Status,
    /// `state_priv` as the program had it, from gfx12.
    StatePriv,
    /// The mask of active lanes. Writing it updates `EXECZ`.
    Exec(WaveSize),
    /// The vector condition code. Writing it updates `VCCZ`.
    Vcc(WaveSize),
    /// 32 bits of `exec`, as an instruction names them.
    ExecHalf(Half),
    /// 32 bits of `vcc`.
    VccHalf(Half),
    /// 32 bits of `xnack_mask`, on gfx9.
    XnackMaskHalf(Half),
    /// 32 bits of `flat_scratch`.
    FlatScratchHalf(Half),
    /// The two trap temporaries in which a debugger keeps its name for the wave.
    WaveId,
    /// The depth of gfx9's stack of forks, which is part of `mode`.
    Csp,
    /// Reads as 0 and ignores writes.
    Null,
}

/// One half of a 64-bit register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    /// Bits 0 to 31.
    Low,
    /// Bits 32 to 63.
    High,
}

/// A group of registers that a debugger shows together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RegisterClass {
    /// What a program computes with.
    General,
    /// Status and control.
    System,
    /// The trap temporaries.
    Trap,
    /// VGPRs and AGPRs.
    Vector,
    /// SGPRs.
    Scalar,
}

impl RegisterClass {
    /// Every class, in amd-dbgapi's order.
    pub const ALL: &[Self] = &[Self::General, Self::System, Self::Trap, Self::Vector, Self::Scalar];

    /// The name, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::General => "general",
            Self::System => "system",
            Self::Trap => "trap",
            Self::Vector => "vector",
            Self::Scalar => "scalar",
        }
    }
}

/// A register of one processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterInfo {
    architecture: Architecture,
    register: Register,
}

const VECTOR_REGISTERS: u16 = 256;
/// gfx1250 has this many, of 32 lanes.
const MOST_VGPRS: u16 = 1024;
const TTMPS: u8 = 16;

impl Register {
    /// Every register of any processor, in the order of amd-dbgapi's lists.
    #[doc(hidden)]
    pub fn all() -> impl Iterator<Item = Self> {
        use Register::*;
        let vector = |register: fn(u16) -> Register| (0..VECTOR_REGISTERS).map(register);
        let sgprs = 0..106;
        let halves = [ExecHalf, VccHalf, XnackMaskHalf, FlatScratchHalf];
        vector(|n| Vgpr(Wave64, n))
            .chain(vector(Agpr))
            .chain((0..MOST_VGPRS).map(|n| Vgpr(Wave32, n)))
            .chain(sgprs.clone().map(Sgpr))
            .chain(sgprs.map(AliasedSgpr))
            .chain((0..TTMPS).map(Ttmp))
            .chain([M0, Pc, Mode, Trapsts, TrapCtrl, ExcpFlagPriv, ExcpFlagUser, XnackMask])
            .chain([FlatScratch, Status, StatePriv, Exec(Wave32), Exec(Wave64)])
            .chain([Vcc(Wave32), Vcc(Wave64), WaveId, Csp, Null])
            .chain(halves.into_iter().flat_map(|half| [half(Half::Low), half(Half::High)]))
    }
}

impl Architecture {
    /// The registers that are in some class, in amd-dbgapi's order. A name comes twice where
    /// there is a register for each wave size, and for the aliased SGPRs.
    pub fn registers(self) -> impl Iterator<Item = RegisterInfo> {
        let described = Register::all().filter_map(move |register| self.describe(register));
        described.filter(|info| !info.classes().is_empty())
    }

    /// The facts about a register, if this processor has it.
    pub fn describe(self, register: Register) -> Option<RegisterInfo> {
        use Register::*;
        let family = self.family;
        let info = RegisterInfo { architecture: self, register };
        let exists = match register {
            Vgpr(size, n) => family.wave_sizes.contains(&size) && n < family.vgprs,
            Agpr(n) => family.has_agprs() && n < VECTOR_REGISTERS,
            Sgpr(n) | AliasedSgpr(n) => n < family.sgprs,
            Ttmp(n) => n < TTMPS,
            Exec(size) | Vcc(size) => family.wave_sizes.contains(&size),
            Mode | Trapsts | TrapCtrl | ExcpFlagPriv | ExcpFlagUser | Status | StatePriv => {
                info.flags().is_some()
            }
            XnackMaskHalf(_) => family.xnack_mask_size == 8,
            Csp => family.control.csp.is_some(),
            M0 | Pc | XnackMask | FlatScratch | WaveId | Null => true,
            ExecHalf(_) | VccHalf(_) | FlatScratchHalf(_) => true,
        };
        exists.then_some(info)
    }

    /// The register that DWARF gives this number.
    pub fn register_from_dwarf(self, number: u64) -> Option<RegisterInfo> {
        self.describe(Register::from_dwarf(number)?)
    }
}

impl RegisterInfo {
    /// Which register this is.
    pub fn register(self) -> Register {
        self.register
    }

    pub(crate) fn flags(self) -> Option<&'static FlagsRegister> {
        self.architecture.family.control.registers.iter().find(|r| r.register == self.register)
    }

    /// The name that debuggers show.
    pub fn name(self) -> String {
        use Register::*;
        let flat_scratch = self.architecture.family.flat_scratch_name;
        let half = |name, half| format!("{name}_{}", if half == Half::Low { "lo" } else { "hi" });
        match self.register {
            Vgpr(_, n) => format!("v{n}"),
            Agpr(n) => format!("a{n}"),
            Sgpr(n) | AliasedSgpr(n) => format!("s{n}"),
            Ttmp(n) => format!("ttmp{n}"),
            M0 => "m0".into(),
            Pc => "pc".into(),
            Mode => "mode".into(),
            Trapsts => "trapsts".into(),
            TrapCtrl => "trap_ctrl".into(),
            ExcpFlagPriv => "excp_flag_priv".into(),
            ExcpFlagUser => "excp_flag_user".into(),
            XnackMask => "xnack_mask".into(),
            FlatScratch => flat_scratch.into(),
            Status => "status".into(),
            StatePriv => "state_priv".into(),
            Exec(_) => "exec".into(),
            Vcc(_) => "vcc".into(),
            ExecHalf(which) => half("exec", which),
            VccHalf(which) => half("vcc", which),
            XnackMaskHalf(which) => half("xnack_mask", which),
            FlatScratchHalf(which) => half(flat_scratch, which),
            WaveId => "wave_id".into(),
            Csp => "csp".into(),
            Null => "null".into(),
        }
    }

    /// The number of 32-bit lanes of a vector register.
    pub fn lanes(self) -> Option<u32> {
        match self.register {
            Register::Vgpr(size, _) => Some(size.lanes()),
            Register::Agpr(_) => Some(Wave64.lanes()),
            _ => None,
        }
    }

    /// The size in bytes.
    pub fn size(self) -> usize {
        use Register::*;
        match self.register {
            Pc | FlatScratch | WaveId | Exec(Wave64) | Vcc(Wave64) => 8,
            XnackMask => self.architecture.family.xnack_mask_size,
            _ => 4 * self.lanes().unwrap_or(1) as usize,
        }
    }

    /// The type in amd-dbgapi's C-like notation, such as `int32_t[64]`.
    pub fn type_name(self) -> String {
        match (self.register, self.lanes()) {
            (_, Some(lanes)) => format!("int32_t[{lanes}]"),
            (Register::Sgpr(_) | Register::AliasedSgpr(_), _) => "int32_t".into(),
            (Register::Pc, _) => "void (*)()".into(),
            (Register::TrapCtrl, _) => fields::flags_type("trapctrl", self.fields()),
            _ if self.flags().is_some() => fields::flags_type(&self.name(), self.fields()),
            _ => format!("uint{}_t", self.size() * 8),
        }
    }

    /// The named bit fields of a status or control register, lowest first.
    pub fn fields(self) -> impl Iterator<Item = &'static BitField> {
        self.flags().into_iter().flat_map(FlagsRegister::fields)
    }

    /// A value of it in words: the flags that are set, and the other fields with their values.
    #[doc(hidden)]
    pub fn field_names(self, value: u32) -> Vec<String> {
        let describe = |field: &BitField| {
            let name = field.name();
            let value = field.extract(value);
            match field.value_name(value) {
                Some(value) => Some(format!("{name}={value}")),
                None if value == 0 => None,
                None if field.bits().count() == 1 => Some(name.to_owned()),
                None => Some(format!("{name}={value}")),
            }
        };
        self.fields().filter_map(describe).collect()
    }

    /// The classes that it is in. Halves and pseudo registers are in none.
    pub fn classes(self) -> &'static [RegisterClass] {
        use {Register::*, RegisterClass::*};
        match self.register {
            Vgpr(..) | Agpr(_) => &[General, Vector],
            Sgpr(_) => &[General, Scalar],
            AliasedSgpr(_) => &[Scalar],
            // The context save handler overwrites the others.
            Ttmp(4..=11 | 13) => &[Trap],
            M0 | Pc | Exec(_) | Vcc(_) => &[General],
            XnackMask | FlatScratch => &[System],
            _ if self.flags().is_some() => &[System],
            _ => &[],
        }
    }

    /// The number that DWARF gives it.
    pub fn dwarf(self) -> Option<u64> {
        self.register.dwarf()
    }

    /// The bits that a write leaves as they were.
    pub fn read_only_bits(self) -> u64 {
        match self.register {
            Register::Pc => Architecture::INSTRUCTION_ALIGNMENT - 1,
            _ => self.flags().map_or(0, |flags| flags.read_only.into()),
        }
    }

    fn is_aliased(self) -> bool {
        use Register::*;
        let half = matches!(self.register, VccHalf(_) | XnackMaskHalf(_) | FlatScratchHalf(_));
        half || matches!(self.register, AliasedSgpr(_) | Vcc(_) | XnackMask | FlatScratch)
    }

    /// Whether writing another register can change it.
    pub fn is_volatile(self) -> bool {
        self.is_aliased() || self.register == Register::Status
    }

    /// Whether writing it can change the volatile registers.
    pub fn invalidates_volatile(self) -> bool {
        self.is_aliased() || matches!(self.register, Register::Exec(_) | Register::ExecHalf(_))
    }
}
