//! The numbers that DWARF and instructions give to registers, which are the same on every processor.

use gpuobj_isa::{RegisterFile, RegisterId};
use gpuobj_target::WaveSize::{self, Wave32, Wave64};

use super::Register::{self, *};
use super::{Half, MOST_VGPRS};

impl Register {
    /// The number that DWARF gives it.
    #[doc(hidden)]
    pub fn dwarf(self) -> Option<u64> {
        Some(match self {
            Exec(Wave32) => 1,
            Pc => 16,
            Exec(Wave64) => 17,
            Sgpr(n @ ..64) => 32 + u64::from(n),
            Status => 128,
            Vcc(Wave32) => 512,
            Vcc(Wave64) => 768,
            Sgpr(n) => 1024 + u64::from(n),
            Vgpr(Wave32, n @ ..512) => 1536 + u64::from(n),
            Vgpr(Wave64, n) => 2560 + u64::from(n),
            Agpr(n) => 3072 + u64::from(n),
            Vgpr(Wave32, n) => 3584 + u64::from(n - 512),
            _ => return None,
        })
    }

    /// The register that DWARF gives this number.
    #[doc(hidden)]
    pub fn from_dwarf(number: u64) -> Option<Self> {
        // Each run of numbers but the first SGPRs' counts from a multiple of this.
        const RUN: u16 = MOST_VGPRS / 2;
        let n = (number % u64::from(RUN)) as u16;
        let scalars = [Sgpr((n as u8).wrapping_sub(32)), Sgpr(n as u8)];
        let vectors = [Vgpr(Wave32, n), Vgpr(Wave32, n + RUN), Vgpr(Wave64, n), Agpr(n)];
        let named = [Pc, Status, Exec(Wave32), Exec(Wave64), Vcc(Wave32), Vcc(Wave64)];
        let mut candidates = scalars.into_iter().chain(vectors).chain(named);
        candidates.find(|register| register.dwarf() == Some(number))
    }

    /// The register that an instruction of a wave of this size names.
    #[doc(hidden)]
    pub fn of(id: RegisterId, wave_size: WaveSize) -> Option<Self> {
        Some(match (id, id.numbered()) {
            (_, Some((RegisterFile::Vector, n))) => Vgpr(wave_size, n),
            (_, Some((RegisterFile::Accumulator, n))) => Agpr(n),
            (_, Some((RegisterFile::Scalar, n))) => Sgpr(n as u8),
            (RegisterId::EXEC_LO, _) => ExecHalf(Half::Low),
            (RegisterId::EXEC_HI, _) => ExecHalf(Half::High),
            (RegisterId::VCC_LO, _) => VccHalf(Half::Low),
            (RegisterId::VCC_HI, _) => VccHalf(Half::High),
            (RegisterId::M0, _) => M0,
            _ => return None,
        })
    }

    /// How instructions name one of its 32-bit words. Every word of a vector register has the
    /// register's own name.
    #[doc(hidden)]
    pub fn id(self, word: u64) -> Option<RegisterId> {
        let within = |file: std::ops::Range<usize>, n: u16| {
            file.into_iter().nth(n.into()).and_then(RegisterId::from_index)
        };
        match (self, word) {
            (Vgpr(size, n), _) if word < size.lanes().into() => within(RegisterId::VECTOR, n),
            (Agpr(n), ..64) => within(RegisterId::ACCUMULATOR, n),
            (Sgpr(n), 0) => within(RegisterId::SCALAR, n.into()),
            (Exec(_), 0) => Some(RegisterId::EXEC_LO),
            (Exec(Wave64), 1) => Some(RegisterId::EXEC_HI),
            (Vcc(_), 0) => Some(RegisterId::VCC_LO),
            (Vcc(Wave64), 1) => Some(RegisterId::VCC_HI),
            _ => None,
        }
    }
}
