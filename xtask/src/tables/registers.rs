//! Finding the field and the class of a register operand.

use anyhow::{Context, Result, ensure};
use gpuobj_isa::Family;
use gpuobj_isa::rules::{Bank, Class, Field, LITERAL, LITERAL64, Number, Range, Rule, Slot};

use super::fit::Fitter;
use super::model::Model;
use super::probe::{Survey, field, runs};
use super::tokens::{self, Key, Token};
use crate::llvm::{Bytes, Llvm};

/// Codes at the edges of each kind of operand. A narrower field takes their low bits.
#[rustfmt::skip]
const CODES: &[u32] = &[
    0, 1, 2, 4, 100, 102, 104, 106, 107, 108, 112, 124, 125, 126, 127, 128, 129, 193, 209, 230, 235,
    240, 248, 251, 254, 255, 256, 257, 383, 384, 480, 481, 496, 497, 500, 501, 504, 505, 506, 507, 508, 509, 510, 511,
];

/// Literals that tell the types apart: an integer, and 1.0 or a negative number in each format.
const LITERALS: [u64; 10] = [
    1,
    0x3c00,
    0x3c00_3c00,
    0x3f80,
    0x1_3c00,
    0x1_3f80,
    0xfff0,
    0x3f80_0000,
    0x3ff0_0000,
    0x1_1234,
];

/// The banks that a field of each width can have, the simplest first.
fn banks(width: u8) -> &'static [Bank] {
    use Bank::*;
    match width {
        0 => &[Vcc, M0, Off],
        1..=6 => &[Pair, Quad],
        7 => &[Source, Vector, Pair],
        8 => &[Vector, LowVector, Source, Accumulator, ShortVectorHalf, SdwaResult, DualResult],
        9 => &[LowSource, Source, Vector, AccumulatorSource, ShortSourceHalf, VectorHalf, Sdwa],
        _ => &[Source, SourceHalf],
    }
}

/// The longest run of the bits, with at most one more bit above it in the code.
fn code_field(bits: u128, family: Family) -> Option<Field> {
    let mut runs = runs(bits);
    // Only in FLAT does the bit that selects AGPRs lie just below a register's number.
    if let [Range { low: 55, width: 9 }] = runs[..]
        && family == Family::Flat
    {
        runs = vec![Range { low: 56, width: 8 }, Range::bit(55)];
    }
    runs.sort_by_key(|run| std::cmp::Reverse(run.width));
    Field::new(&runs).filter(|field| {
        field.width() <= 10 && runs.iter().skip(1).map(|run| run.width).sum::<u8>() <= 1
    })
}

pub fn fit(
    fitter: &mut Fitter,
    survey: &mut Survey,
    model: Model,
    token: &Token,
    count: Option<u8>,
) -> Result<Slot> {
    let key = &token.key;
    let influence = survey.influences[key];
    // The bits that misalign a tuple change no text. They only draw a complaint.
    let claimed = survey.influences.values().fold(0, |bits, other| bits | other.value);
    let unclaimed = survey.sensitive & survey.free & !claimed;
    let decorations = influence.decorations.iter().fold(0, |all, bits| all | bits);
    let bits = (0..2).fold(influence.value & !decorations, |bits, _| bits | bits >> 1 & unclaimed);
    let field = match *key {
        // The last addresses of a ray are bytes of a fifth word, past the bits that masks hold.
        Key::Operand(index @ 10..) if bits == 0 && count.is_some() => {
            field(48 + index as u8 * 8, 8)
        }
        _ => code_field(bits, survey.form.family).context("that is no register's field")?,
    };

    let start = survey.samples[0].bytes;
    let mut rejected = Vec::new();
    let top = 1 << field.width().saturating_sub(1);
    let mut codes: Vec<u32> =
        CODES.iter().flat_map(|&code| [code, code | top]).map(|code| code % (top * 2)).collect();
    codes.sort_unstable();
    codes.dedup();
    for code in codes {
        if survey.try_bytes(&mut fitter.prober, start.with(field, code)) {
            rejected.push(code);
        }
    }
    if field.width() >= 8 {
        for literal in LITERALS {
            let bytes =
                start.with(field, 255).with_literal(model.size - model.literal_size, literal);
            survey.try_telling(&mut fitter.prober, bytes);
        }
        survey.try_telling(&mut fitter.prober, start.with(field, 248));
        // A 64-bit literal whose lowest 16 bits are an inline constant, where it overlays a dual instruction.
        if survey.form.family == Family::Vopd3 && field.0[0].low == 0 {
            survey.try_telling(
                &mut fitter.prober,
                start.with(field, 254).with_literal(4, 0x1_0002_0040),
            );
        }
    }
    // A longer literal beside one that is always there: LLVM reads both, and nothing encodes that.
    survey.samples.retain(|sample| model.literal_size == 0 || sample.decoded.size == model.size);

    let lanes = is_lane_mask(fitter, start.with(field, 0), token);
    let dwords =
        if lanes { 0 } else { count.unwrap_or(if token.value() == "vcc" { 2 } else { 1 }) };
    let [negate, absolute, sign_extend] =
        influence.decorations.map(|bits| runs(bits).pop().unwrap_or(Range::NONE));
    let spares = [0, 8u8.saturating_sub(dwords), 16u8.saturating_sub(dwords)];
    let classes = spares.into_iter().flat_map(|spare| {
        let numbers = move |&bank| Number::ALL.map(|number| Class { bank, dwords, spare, number });
        banks(field.width()).iter().flat_map(numbers)
    });
    let rejects = |class: &Class| {
        rejected.iter().all(|&code| {
            matches!(class.decode(code, model.dialect), None | Some(LITERAL | LITERAL64))
        })
    };
    let slot =
        |rule| Slot { negate, absolute, sign_extend, ..Slot::new(token.label(), rule, field) };
    // Only a 16-bit source can lose its upper registers to true16; elsewhere they are faulty for other reasons.
    let is_plausible = |class: &Class| {
        class.bank != Bank::LowSource
            || survey.samples.iter().any(|sample| {
                sample.decoded.text.contains("Lo128")
                    && sample.token(key).is_some_and(|t| t.is_faulty)
            })
    };
    let rules = classes.filter(rejects).filter(is_plausible).map(Rule::Register);
    let slots = rules.chain(survey.form.has_vcc_in_bars().then_some(Rule::VectorAndVcc)).map(slot);
    model.choose(slots, key, &survey.samples)
}

/// Whether the operand's text changes with the wave size.
fn is_lane_mask(fitter: &Fitter, bytes: Bytes, token: &Token) -> bool {
    let shown = |llvm: &Llvm| {
        let decoded = llvm.decode(&bytes.0).decoded()?;
        let found = tokens::split(&decoded.text, true)
            .1
            .into_iter()
            .find(|other| other.key == token.key)?;
        Some((decoded.opcode, found.text))
    };
    match (shown(fitter.prober.llvm), fitter.other_wave.and_then(shown)) {
        (Some(here), Some(there)) => here.0 == there.0 && here.1 != there.1,
        // Without a second wave size only `vcc` can tell, and it is the same either way.
        _ => token.value() == "vcc" && fitter.other_wave.is_none(),
    }
}

/// The sources of an export are bytes of the second word, each with an enable bit in the first.
pub fn export(survey: &Survey, model: Model, token: &Token, index: u8) -> Result<Slot> {
    const COMPRESSED: Range = Range::bit(10);
    let source = |index: u8| Range { low: 32 + index * 8, width: 8 };
    let ranges = [source(index), Range::bit(index), COMPRESSED, source(index / 2)];
    let slots = [2, 4].into_iter().filter_map(|count| {
        Some(Slot::new(token.label(), Rule::Export, Field::new(&ranges[..count])?))
    });
    model.choose(slots, &token.key, &survey.samples)
}

/// Finds which two bits of `s_set_vgpr_msb` extend each operand.
pub fn find_msb_groups(
    llvm: &Llvm,
    family: Family,
    mnemonic: &str,
    start: Bytes,
    keys: &[Key],
    slots: &mut [Slot],
) -> Result<()> {
    const SET_VGPR_MSB: u32 = 0xbf86_0000;
    let set = |msb: u32| llvm.follow(&(SET_VGPR_MSB | msb).to_le_bytes());
    // Any operand that can be a VGPR is made one.
    let general = slots
        .iter()
        .filter(|slot| matches!(slot.rule, Rule::Register(_)) && slot.field.0[0].width == 9);
    let start = general.fold(start, |bytes, slot| bytes.with(slot.field, 256));
    // What only LLVM 23 decodes is a bit away from the same opcode in LLVM 22.
    let has_mnemonic = |bytes: &Bytes| {
        let decoded = llvm.decode(&bytes.0).decoded();
        decoded.is_some_and(|decoded| tokens::split(&decoded.text, true).0 == mnemonic)
    };
    let mut near = [start].into_iter().chain((0..128).map(|bit| start.flipped(bit)));
    let Some(start) = near.find(has_mnemonic) else { return assume_msb_groups(family, slots) };
    for group in 0..4 {
        set(1 << (group * 2));
        let text = llvm.decode(&start.0).decoded().map(|decoded| decoded.text).unwrap_or_default();
        for token in tokens::split(&text, true).1.iter().filter(|token| token.text.contains("/*v"))
        {
            if let Some(index) = keys.iter().position(|key| *key == token.key) {
                slots[index].msb = Some(group);
            }
        }
    }
    set(0);
    Ok(())
}

/// For an opcode that LLVM 22 lacks. All that it has of these families use the groups alike.
fn assume_msb_groups(family: Family, slots: &mut [Slot]) -> Result<()> {
    /// Where the three sources and the result start, in the order of their groups.
    const OPERANDS: [u8; 4] = [32, 41, 50, 0];
    ensure!(
        matches!(family, Family::Vop3 | Family::Vop3p),
        "LLVM 22 can't tell its banks of VGPRs"
    );
    for slot in slots.iter_mut().filter(|slot| matches!(slot.rule, Rule::Register(_))) {
        let group = OPERANDS.iter().position(|&low| low == slot.field.0[0].low);
        slot.msb = group.map(|group| group as u8);
    }
    Ok(())
}
