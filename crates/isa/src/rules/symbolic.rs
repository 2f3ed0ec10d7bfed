//! Immediates that pack several settings: wait counts, hardware registers, messages, swizzles.

use gpuobj_target::Capability;
use gpuobj_target::Generation::{self, Gfx8, Gfx9, Gfx10, Gfx11};

use super::{Context, Dialect, Text};

/// A set of names that differs from one processor to the next, and so comes from the tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum List {
    Hwreg,
    Message,
    SystemMessage,
    Format,
    ExportTarget,
    Version,
}

#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub list: List,
    pub value: u8,
    /// A bit for each processor that has the name, by its index.
    pub processors: u128,
    pub text: &'static str,
}

fn name(list: List, value: u32, context: &Context) -> Option<&'static str> {
    let first = context.names.partition_point(|n| (n.list, u32::from(n.value)) < (list, value));
    let mut same =
        context.names[first..].iter().take_while(|n| (n.list, n.value.into()) == (list, value));
    same.find(|n| n.processors >> context.dialect.processor.index() & 1 == 1).map(|n| n.text)
}

#[inline]
fn bits(value: u32, low: u32, width: u32) -> u32 {
    value >> low & ((1 << width) - 1)
}

/// Writes `name(count)` for each counter that is below its greatest value, or for all if none is.
#[inline]
fn counters(counters: impl Iterator<Item = (&'static str, u32, u32)> + Clone, text: &mut Text) {
    let waits = |&(_, count, width): &(&str, u32, u32)| count != (1 << width) - 1;
    let idle = !counters.clone().any(|counter| waits(&counter));
    counters.filter(|counter| idle || waits(counter)).for_each(|(name, count, _)| {
        text.str(name).byte(b'(').decimal(count).str(") ");
    });
    text.back(1);
}

/// The count and the width of `vmcnt`, `expcnt` and `lgkmcnt` in the operand of `s_waitcnt`.
#[inline]
pub fn wait_counts(value: u32, generation: Generation) -> [(u32, u32); 3] {
    let field = |low, width| (bits(value, low, width), width);
    let split = (bits(value, 0, 4) | bits(value, 14, 2) << 4, 6);
    match generation {
        Gfx9 => [split, field(4, 3), field(8, 4)],
        Gfx10 => [split, field(4, 3), field(8, 6)],
        older if older < Gfx9 => [field(0, 4), field(4, 3), field(8, 4)],
        _ => [field(10, 6), field(0, 3), field(4, 6)],
    }
}

pub fn waitcnt(value: u32, dialect: Dialect, text: &mut Text) {
    let [vm, exp, lgkm] = wait_counts(value, dialect.generation);
    let all = [("vmcnt", vm.0, vm.1), ("expcnt", exp.0, exp.1), ("lgkmcnt", lgkm.0, lgkm.1)];
    counters(all.into_iter(), text);
}

pub fn depctr(value: u32, dialect: Dialect, text: &mut Text) {
    const FIELDS: [(&str, u32, u32); 7] = [
        ("depctr_hold_cnt", 7, 1),
        ("depctr_sa_sdst", 0, 1),
        ("depctr_va_vdst", 12, 4),
        ("depctr_va_sdst", 9, 3),
        ("depctr_va_ssrc", 8, 1),
        ("depctr_va_vcc", 1, 1),
        ("depctr_vm_vsrc", 2, 3),
    ];
    let has_hold_counter = dialect.processor.has(Capability::HoldCounter);
    let fields = if has_hold_counter { &FIELDS[..] } else { &FIELDS[1..] };
    let known = fields.iter().fold(0, |mask, (_, low, width)| mask | ((1 << width) - 1) << low);
    if value & !known != 0 {
        text.hex(value.into());
    } else {
        counters(
            fields.iter().map(|&(name, low, width)| (name, bits(value, low, width), width)),
            text,
        );
    }
}

pub fn delay(value: u32, text: &mut Text) {
    #[rustfmt::skip]
    const DEPENDENCIES: &[&str] = &[
        "VALU_DEP_1", "VALU_DEP_2", "VALU_DEP_3", "VALU_DEP_4",
        "TRANS32_DEP_1", "TRANS32_DEP_2", "TRANS32_DEP_3", "FMA_ACCUM_CYCLE_1",
        "SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3", "/* invalid instid value */",
    ];
    const SKIPS: &[&str] =
        &["NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4", "/* invalid instskip value */"];
    if bits(value, 0, 11) == 0 {
        text.byte(b'0');
        return;
    }
    let mut part = |label: &str, code: u32, names: &[&str]| {
        if code != 0 {
            text.str(label).str(names[(code as usize).min(names.len()) - 1]).str(") | ");
        }
    };
    part("instid0(", bits(value, 0, 4), DEPENDENCIES);
    part("instskip(", bits(value, 4, 3), SKIPS);
    part("instid1(", bits(value, 7, 4), DEPENDENCIES);
    text.back(3);
}

pub fn wait_event(value: u32, dialect: Dialect, text: &mut Text) {
    let (name, bit) = if dialect.generation == Gfx11 {
        ("dont_wait_export_ready", 0)
    } else {
        ("export_ready", 1)
    };
    if value & !(1 << bit) == 0 {
        text.str("{ ").str(name).str(": ").decimal(value >> bit).str(" }");
    } else {
        text.hex(value.into());
    }
}

pub fn hwreg(value: u32, context: &Context, text: &mut Text) {
    let (register, offset, width) = (bits(value, 0, 6), bits(value, 6, 5), bits(value, 11, 5) + 1);
    match name(List::Hwreg, register, context) {
        Some(name) => text.str("hwreg(").str(name),
        None => text.str("hwreg(").decimal(register),
    };
    if (offset, width) != (0, 32) {
        text.str(", ").decimal(offset).str(", ").decimal(width);
    }
    text.byte(b')');
}

pub fn message(value: u32, context: &Context, text: &mut Text) {
    const GS: u32 = 2;
    const GS_DONE: u32 = 3;
    const SYSTEM: u32 = 15;
    const GS_OPERATIONS: [&str; 4] = ["GS_OP_NOP", "GS_OP_CUT", "GS_OP_EMIT", "GS_OP_EMIT_CUT"];
    let older = context.dialect.generation < Gfx11;
    let (id, operation, stream) = match older {
        true => (bits(value, 0, 4), bits(value, 4, 3), bits(value, 8, 2)),
        false => (bits(value, 0, 8), 0, 0),
    };
    // The operation's name and whether a stream follows it, if the combination is a valid one.
    let arguments = match (id, operation, stream) {
        (GS | GS_DONE, 1..4, _) => Some((GS_OPERATIONS[operation as usize], true)),
        (GS_DONE, 0, 0) if older => Some((GS_OPERATIONS[0], false)),
        (GS, ..) if older => None,
        (SYSTEM, _, 0) => name(List::SystemMessage, operation, context).map(|name| (name, false)),
        (_, 0, 0) => Some(("", false)),
        _ => None,
    };
    if let (Some(name), Some((operation, has_stream))) =
        (name(List::Message, id, context), arguments)
    {
        text.str("sendmsg(").str(name);
        if !operation.is_empty() {
            text.str(", ").str(operation);
        }
        if has_stream {
            text.str(", ").decimal(stream);
        }
        text.byte(b')');
    } else if id | operation << 4 | stream << 8 == value {
        text.str("sendmsg(").decimal(id).str(", ").decimal(operation);
        text.str(", ").decimal(stream).byte(b')');
    } else {
        text.decimal(value);
    }
}

pub fn gpr_index(value: u32, text: &mut Text) {
    if value > 15 {
        text.hex(value.into());
        return;
    }
    text.str("gpr_idx(");
    for (bit, operand) in ["SRC0,", "SRC1,", "SRC2,", "DST,"].into_iter().enumerate() {
        text.str(if value >> bit & 1 == 1 { operand } else { "" });
    }
    text.back(usize::from(value != 0));
    text.byte(b')');
}

pub fn version(value: u32, context: &Context, text: &mut Text) {
    if bits(value, 8, 5) != 0 {
        text.hex(value.into());
        return;
    }
    let flags =
        ["W64", "W32", "MDP"].into_iter().zip(13..).filter(|&(_, bit)| value >> bit & 1 == 1);
    let nested = flags.clone().count().saturating_sub(1);
    text.padded(b"((", nested);
    match name(List::Version, bits(value, 0, 8), context) {
        Some(name) => text.str(name),
        None => text.decimal(bits(value, 0, 8)),
    };
    for (index, (flag, _)) in flags.enumerate() {
        text.str("|UC_VERSION_").str(flag).str("_BIT").padded(b")", usize::from(index < nested));
    }
}

pub fn swizzle(value: u32, dialect: Dialect, text: &mut Text) {
    let (and, or, xor) = (bits(value, 0, 5), bits(value, 5, 5), bits(value, 10, 5));
    let (group, newer) = (32 - and, dialect.generation >= Gfx9);
    match value {
        0xe000.. if newer => text.str("swizzle(FFT,").decimal(and),
        0xc000.. if newer => text.str("swizzle(ROTATE,").decimal(xor & 1).byte(b',').decimal(or),
        0x8100.. => {
            text.decimal(value);
            return;
        }
        0x8000.. => text.str("swizzle(QUAD_PERM,").digits(value, 2, 4),
        _ if (and, or) == (31, 0) && xor.is_power_of_two() => {
            text.str("swizzle(SWAP,").decimal(xor)
        }
        _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => {
            text.str("swizzle(REVERSE,").decimal(xor + 1)
        }
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
            text.str("swizzle(BROADCAST,").decimal(group).byte(b',').decimal(or)
        }
        _ => {
            // Each bit of the lane's number is cleared, set, preserved or inverted.
            let letter =
                |bit| b"01pi"[(bits(and & !or, bit, 1) << 1 | bits(or ^ xor, bit, 1)) as usize];
            text.str("swizzle(BITMASK_PERM,\"").padded(&[4, 3, 2, 1, 0].map(letter), 5).byte(b'"')
        }
    }
    .byte(b')');
}

/// A typed buffer's format: one number from gfx10, and a data format with a number format before.
pub fn format(value: u32, context: &Context, text: &mut Text) {
    #[rustfmt::skip]
    const DATA: [&str; 16] = [
        "INVALID", "8", "16", "8_8", "32", "16_16", "10_11_11", "11_11_10", "10_10_10_2",
        "2_10_10_10", "8_8_8_8", "32_32", "16_16_16_16", "32_32_32", "32_32_32_32", "RESERVED_15",
    ];
    let generation = context.dialect.generation;
    if generation >= Gfx10 {
        match name(List::Format, value, context) {
            Some(name) => text.byte(b'[').str(name).byte(b']'),
            None => text.decimal(value),
        };
        return;
    }
    let sixth = if generation >= Gfx8 { "RESERVED_6" } else { "SNORM_OGL" };
    let numbers = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", sixth, "FLOAT"];
    let (data, number) = (bits(value, 0, 4), bits(value, 4, 3));
    text.byte(b'[');
    if data != 1 {
        text.str("BUF_DATA_FORMAT_").named(&DATA, data).padded(b",", usize::from(number != 0));
    }
    if number != 0 {
        text.str("BUF_NUM_FORMAT_").named(&numbers, number);
    }
    text.byte(b']');
}

pub fn export_target(value: u32, context: &Context, text: &mut Text) {
    match name(List::ExportTarget, value, context) {
        Some(name) => text.str(name),
        None => text.str("invalid_target_").decimal(value),
    };
}
