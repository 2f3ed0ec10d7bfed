//! The control words of a saved wave, and where each generation keeps its state in them.
//!
//! They are 16 hardware words and then the 16 trap temporaries (ttmps). Before gfx1250 they are
//! saved in that order too.

use crate::bits::{Bits, bit, bits, mask};
use crate::register::fields::{self, GFX9, GFX10, GFX11, GFX94, GFX1200, GFX1250, Layouts};
use crate::{BitField, Register, StopReason};

pub(crate) const CONTROL_WORDS: usize = 32;
pub(crate) const M0_WORD: usize = 0;
pub(crate) const PC_WORD: usize = 1;
pub(crate) const EXEC_WORD: usize = 3;
pub(crate) const XNACK_MASK_WORD: usize = 7;
pub(crate) const FIRST_TTMP_WORD: usize = 16;

/// Some bits of one control word.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub word: usize,
    pub bits: Bits,
}

pub(crate) const WHOLE: Bits = bits(0, 31);

pub(crate) const fn ttmp(index: usize, bits: Bits) -> Field {
    Field { word: FIRST_TTMP_WORD + index, bits }
}

/// A register made of named bit fields.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FlagsRegister {
    pub register: Register,
    pub word: usize,
    pub read_only: u32,
    fields: &'static [BitField],
    layout: Layouts,
}

impl FlagsRegister {
    const fn new(register: Register, layout: Layouts, word: usize, fixed: &[(u8, u8)]) -> Self {
        let fields = match register {
            Register::Status => fields::STATUS,
            Register::Mode => fields::MODE,
            Register::Trapsts => fields::TRAPSTS,
            Register::StatePriv => fields::STATE_PRIV,
            Register::TrapCtrl => fields::TRAP_CTRL,
            Register::ExcpFlagPriv => fields::EXCP_FLAG_PRIV,
            Register::ExcpFlagUser => fields::EXCP_FLAG_USER,
            _ => &[],
        };
        Self { register, word, read_only: mask(fixed), fields, layout }
    }

    const fn field(&self, name: &str) -> Field {
        Field { word: self.word, bits: fields::find(self.fields, self.layout, name) }
    }

    pub fn fields(&self) -> impl Iterator<Item = &'static BitField> + use<> {
        let layout = self.layout;
        self.fields.iter().filter(move |field| field.is_in(layout))
    }
}

/// An exception that stops a wave only while its trap is enabled.
pub(crate) struct Maskable {
    pub reason: StopReason,
    pub raised: Field,
    pub enabled: Field,
}

/// One generation's status and control registers, and the fields in them that a debugger acts on.
pub(crate) struct Control {
    pub registers: &'static [FlagsRegister],
    pub scc: Field,
    pub halt: Field,
    pub privileged: Field,
    pub exec_zero: Field,
    pub vcc_zero: Field,
    /// Set by the trap handler, from ABI version 10, to show that it has run.
    pub handler_ran: Option<Field>,
    /// The system's and the user's debug conditions.
    pub debug_conditions: Option<[Field; 2]>,
    /// The depth of the stack that forks and joins use.
    pub csp: Option<Field>,
    pub vgprs_released: Option<Field>,
    pub single_step: Field,
    /// Raised when a single step has run. Without it, only the pc tells.
    pub stepped: Option<Field>,
    pub arithmetic: [Maskable; 7],
    pub watchpoints: [Field; 4],
    pub watchpoints_enabled: Field,
    pub page_fault: Field,
    pub bad_address: Field,
    pub illegal_instruction: Field,
    /// Raised by the traps at a wave's start and end.
    pub start_and_end: Option<[Field; 2]>,
}

macro_rules! arithmetic {
    ($raised:ident $raised_prefix:literal, $enabled:ident $enabled_prefix:literal, $denormal:literal, $divide:literal) => {
        arithmetic!($raised $raised_prefix, $enabled $enabled_prefix;
            FpInvalidOperation "INVALID", FpInputDenormal $denormal, FpDivideBy0 $divide,
            FpOverflow "OVERFLOW", FpUnderflow "UNDERFLOW", FpInexact "INEXACT",
            IntDivideBy0 "INT_DIV0")
    };
    ($raised:ident $raised_prefix:literal, $enabled:ident $enabled_prefix:literal; $($reason:ident $name:literal),*) => {
        [$(Maskable {
            reason: StopReason::$reason,
            raised: $raised.field(concat!($raised_prefix, $name)),
            enabled: $enabled.field(concat!($enabled_prefix, $name)),
        }),*]
    };
}

/// The fields that gfx9 to gfx11 have in common, given the two whose names vary.
const fn before_gfx12(
    registers: &'static [FlagsRegister; 3],
    single_step: &str,
    page_fault: &str,
) -> Control {
    let [status, mode, trapsts] = registers;
    Control {
        registers,
        scc: status.field("SCC"),
        halt: status.field("HALT"),
        privileged: status.field("PRIV"),
        exec_zero: status.field("EXECZ"),
        vcc_zero: status.field("VCCZ"),
        handler_ran: Some(status.field("SKIP_EXPORT")),
        debug_conditions: Some([status.field("COND_DBG_SYS"), status.field("COND_DBG_USER")]),
        csp: None,
        vgprs_released: None,
        single_step: mode.field(single_step),
        stepped: None,
        arithmetic: arithmetic!(trapsts "EXCP.", mode "EXCP_EN.", "DENORM", "DIV0"),
        watchpoints: [
            trapsts.field("EXCP.ADDR_WATCH"),
            trapsts.field("EXCP_HI.ADDR_WATCH1"),
            trapsts.field("EXCP_HI.ADDR_WATCH2"),
            trapsts.field("EXCP_HI.ADDR_WATCH3"),
        ],
        watchpoints_enabled: mode.field("EXCP_EN.ADDR_WATCH"),
        page_fault: trapsts.field(page_fault),
        bad_address: trapsts.field("EXCP.MEM_VIOL"),
        illegal_instruction: trapsts.field("ILLEGAL_INST"),
        start_and_end: None,
    }
}

use Register::{ExcpFlagPriv, ExcpFlagUser, Mode, StatePriv, Status, TrapCtrl, Trapsts};

const STATUS_READ_ONLY: &[(u8, u8)] = &[(5, 7), (9, 12), (14, 16), (18, 19), (22, 26), (28, 31)];
const TRAPSTS_READ_ONLY: &[(u8, u8)] = &[(9, 9), (15, 15), (22, 27)];

pub(crate) const CONTROL_GFX9: Control = {
    const REGISTERS: [FlagsRegister; 3] = [
        FlagsRegister::new(Status, GFX9, 5, STATUS_READ_ONLY),
        FlagsRegister::new(Mode, GFX9, 9, &[(21, 22)]),
        FlagsRegister::new(Trapsts, GFX9, 6, TRAPSTS_READ_ONLY),
    ];
    let [_, mode, _] = REGISTERS;
    Control { csp: Some(mode.field("CSP")), ..before_gfx12(&REGISTERS, "DEBUG_EN", "XNACK_ERROR") }
};

pub(crate) const CONTROL_GFX94: Control = {
    const REGISTERS: [FlagsRegister; 3] = [
        FlagsRegister::new(
            Status,
            GFX94,
            5,
            &[(5, 7), (9, 12), (14, 16), (18, 19), (22, 26), (29, 30)],
        ),
        FlagsRegister::new(Mode, GFX94, 9, &[(22, 22)]),
        FlagsRegister::new(Trapsts, GFX94, 6, &[(9, 9), (15, 15), (27, 27)]),
    ];
    let [_, mode, trapsts] = REGISTERS;
    Control {
        csp: Some(mode.field("CSP")),
        stepped: Some(trapsts.field("TRAP_AFTER_INST")),
        start_and_end: Some([trapsts.field("WAVE_BEGIN"), trapsts.field("WAVE_END")]),
        ..before_gfx12(&REGISTERS, "DEBUG_EN", "XNACK_ERROR")
    }
};

pub(crate) const CONTROL_GFX10: Control = {
    const REGISTERS: [FlagsRegister; 3] = [
        FlagsRegister::new(Status, GFX10, 5, STATUS_READ_ONLY),
        FlagsRegister::new(Mode, GFX10, 8, &[(21, 22)]),
        FlagsRegister::new(Trapsts, GFX10, 6, TRAPSTS_READ_ONLY),
    ];
    before_gfx12(&REGISTERS, "DEBUG_EN", "UTC_ERROR")
};

pub(crate) const CONTROL_GFX11: Control = {
    const REGISTERS: [FlagsRegister; 3] = [
        FlagsRegister::new(Status, GFX11, 5, &[(0, 31)]),
        FlagsRegister::new(Mode, GFX11, 8, &[(22, 22), (24, 26), (28, 31)]),
        FlagsRegister::new(Trapsts, GFX11, 6, &[(9, 9), (21, 27), (29, 31)]),
    ];
    let [status, _, trapsts] = REGISTERS;
    Control {
        vgprs_released: Some(status.field("NO_VGPRS")),
        stepped: Some(trapsts.field("TRAP_AFTER_INST")),
        start_and_end: Some([trapsts.field("WAVE_START"), trapsts.field("WAVE_END")]),
        ..before_gfx12(&REGISTERS, "TRAP_AFTER_INST_EN", "UTC_ERROR")
    }
};

const fn registers_from_gfx12(layout: Layouts, fixed_mode: &[(u8, u8)]) -> [FlagsRegister; 6] {
    [
        FlagsRegister::new(Status, layout, 13, &[(0, 5), (7, 7), (12, 13), (17, 17), (19, 21)]),
        FlagsRegister::new(StatePriv, layout, 5, &[(15, 17), (19, 31)]),
        FlagsRegister::new(Mode, layout, 8, fixed_mode),
        FlagsRegister::new(TrapCtrl, layout, 12, &[(10, 31)]),
        FlagsRegister::new(ExcpFlagPriv, layout, 6, &[(13, 29)]),
        FlagsRegister::new(ExcpFlagUser, layout, 11, &[(7, 29)]),
    ]
}

pub(crate) const CONTROL_GFX1250: Control = Control {
    registers: &registers_from_gfx12(GFX1250, &[(8, 11), (20, 22), (28, 31)]),
    // The driver makes the message that releases them do nothing.
    vgprs_released: None,
    ..CONTROL_GFX12
};

pub(crate) const CONTROL_GFX12: Control = {
    const REGISTERS: [FlagsRegister; 6] =
        registers_from_gfx12(GFX1200, &[(8, 22), (25, 26), (28, 31)]);
    let [status, state, _, traps, raised, user] = REGISTERS;
    Control {
        registers: &REGISTERS,
        scc: state.field("SCC"),
        halt: state.field("HALT"),
        privileged: status.field("PRIV"),
        exec_zero: status.field("EXECZ"),
        vcc_zero: status.field("VCCZ"),
        handler_ran: None,
        debug_conditions: None,
        csp: None,
        vgprs_released: Some(status.field("NO_VGPRS")),
        single_step: traps.field("TRAP_AFTER_INST"),
        stepped: Some(raised.field("TRAP_AFTER_INST")),
        arithmetic: arithmetic!(user "ALU_", traps "ALU_", "INPUT_DENORM", "FLOAT_DIV0"),
        watchpoints: [
            raised.field("ADDR_WATCH0"),
            raised.field("ADDR_WATCH1"),
            raised.field("ADDR_WATCH2"),
            raised.field("ADDR_WATCH3"),
        ],
        watchpoints_enabled: traps.field("ADDR_WATCH"),
        page_fault: raised.field("XNACK_ERROR"),
        bad_address: raised.field("MEMVIOL"),
        illegal_instruction: raised.field("ILLEGAL_INST"),
        start_and_end: Some([raised.field("WAVE_START"), raised.field("WAVE_END")]),
    }
};

// What the runtime's trap handler leaves in the ttmps on every generation.
pub(crate) const WAS_HALTED: Field = ttmp(6, bit(29));
pub(crate) const STOPPED: Field = ttmp(6, bit(30));
pub(crate) const PARKED_PC_HIGH: Field = ttmp(11, bits(7, 22));
/// The first of the two ttmps that are left to the debugger, to tell waves apart.
pub(crate) const WAVE_ID_TTMP: u8 = 4;

/// What differs between generations in the use of the ttmps.
pub(crate) struct Ttmps {
    pub trap_id: Field,
    pub ring_slot: Field,
    pub workgroup: [Field; 3],
    /// If there is such a flag and it is clear, the workgroup's y and z are 0.
    pub has_y_and_z: Option<Field>,
    pub wave_in_group: Field,
    /// Set by a debugger, from ABI version 10, if the fields above were never written.
    pub no_dispatch_data: Option<Field>,
    /// Where launching a wave leaves ttmp6 undefined, this is set once it has been cleared.
    pub initialized: Option<Field>,
    pub parked_pc_low: Field,
}

pub(crate) const TTMPS_GFX9: Ttmps = Ttmps {
    trap_id: ttmp(6, bits(25, 28)),
    ring_slot: ttmp(6, bits(0, 24)),
    workgroup: [ttmp(8, WHOLE), ttmp(9, WHOLE), ttmp(10, WHOLE)],
    has_y_and_z: None,
    wave_in_group: ttmp(11, bits(0, 5)),
    no_dispatch_data: Some(ttmp(6, bit(31))),
    initialized: None,
    parked_pc_low: ttmp(7, WHOLE),
};

pub(crate) const TTMPS_GFX94: Ttmps =
    Ttmps { ring_slot: ttmp(11, bits(6, 30)), initialized: Some(ttmp(11, bit(31))), ..TTMPS_GFX9 };

pub(crate) const TTMPS_GFX12: Ttmps = Ttmps {
    ring_slot: ttmp(8, bits(0, 24)),
    workgroup: [ttmp(9, WHOLE), ttmp(7, bits(0, 15)), ttmp(7, bits(16, 31))],
    has_y_and_z: Some(ttmp(8, bit(30))),
    wave_in_group: ttmp(8, bits(25, 29)),
    no_dispatch_data: None,
    initialized: Some(ttmp(8, bit(31))),
    parked_pc_low: ttmp(10, WHOLE),
    ..TTMPS_GFX9
};

pub(crate) const TTMPS_GFX1250: Ttmps = Ttmps { trap_id: ttmp(11, bits(28, 31)), ..TTMPS_GFX12 };
