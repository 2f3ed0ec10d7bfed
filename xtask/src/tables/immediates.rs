//! Finding the field and the rule of an immediate operand or a modifier.

use anyhow::Result;
use gpuobj_isa::rules::{Field, Number, Range, Rule, Slot};
use itertools::Itertools;

use super::model::Model;
use super::probe::{Prober, Survey, field, runs};
use super::tokens::{Key, Token};

/// The rules that a token can have. Where several explain it, the first is taken.
fn rules(token: &Token, mnemonic: &str, bits: u32) -> &'static [Rule] {
    use Rule::*;
    let is_branch =
        ["branch", "s_call", "s_subvector_loop"].iter().any(|part| mnemonic.contains(part));
    match &token.key {
        Key::Operand(_) if bits == 64 => &[Literal64],
        Key::Operand(_) if bits == 32 => &[Literal, LiteralConstant],
        Key::Operand(_) if is_branch => &[Branch],
        Key::Operand(_) => &[
            Decimal,
            Hex,
            SignedHex,
            Constant,
            Waitcnt,
            Depctr,
            Delay,
            Hwreg,
            Message,
            GprIndex,
            Version,
            Attribute,
            Parameter,
            ExportTarget,
            WaitEvent,
        ],
        Key::Modifier(_) if token.value().is_empty() => &[Flag],
        Key::Modifier(name) => match name.as_str() {
            "omod" => &[Omod],
            "dpp_ctrl" => &[DppControl, DppControl64],
            "dpp8" => &[Dpp8],
            "th" => &[LoadHint, StoreHint, AtomicHint],
            _ => &[
                Decimal,
                Signed,
                Hex,
                SignedHex,
                Bitop,
                Swizzle,
                Format,
                Select,
                Unused,
                Dim,
                Scope,
                MatrixFormat,
                MatrixScale,
                ScaleFormat,
            ],
        },
    }
}

/// The ways in which these bits may make up a value, the likeliest first.
fn fields(bits: u128) -> Vec<Field> {
    let runs = runs(bits);
    let (Some(first), Some(last)) = (runs.first(), runs.last()) else {
        // The form fixes every bit of it.
        let (zero, one) = (Range::ZERO, Range::ONE);
        return [&[one][..], &[zero, zero, one], &[one; 4]]
            .into_iter()
            .filter_map(Field::new)
            .collect();
    };
    if bits.count_ones() == 64 {
        return vec![field(first.low, 32)];
    }
    // A field may have bits that change nothing, or that this form fixes.
    let (low, high) = (first.low, last.low + last.width);
    let windows = (0..=3.min(low))
        .cartesian_product(0..=3)
        .map(|(below, above)| (low - below, high + above - (low - below)));
    let windows = windows.filter(|&(_, width)| width <= 32).map(|(low, width)| field(low, width));
    let immediate16 = (high <= 16 && runs.len() > 1).then(|| field(0, 16));
    // Or its parts may be in another order, with one run cut in two.
    let cuts = runs
        .iter()
        .enumerate()
        .flat_map(|(index, run)| (1..run.width).map(move |width| (index, *run, width)));
    let cut = cuts.map(|(index, run, width)| {
        let halves =
            [Range { width, ..run }, Range { low: run.low + width, width: run.width - width }];
        [&runs[..index], &halves, &runs[index + 1..]].concat()
    });
    let orders =
        [runs.clone()].into_iter().chain(cut).filter(|parts| parts.len() <= 4).flat_map(|parts| {
            parts
                .iter()
                .copied()
                .permutations(parts.len())
                .filter_map(|parts| Field::new(&parts))
                .collect_vec()
        });
    immediate16.into_iter().chain(Field::new(&runs)).chain(windows).chain(orders).collect()
}

/// The field of a list such as `[0,1,1]`: for each element, the bit that it follows or a constant.
fn list_field(survey: &Survey, key: &Key, bits: u128) -> Option<Field> {
    let lists = survey
        .samples
        .iter()
        .filter_map(|sample| Some((sample.bytes.words(), sample.token(key)?.value())));
    let lists: Vec<_> = lists.collect();
    let sources = (0..128).filter(|bit| bits >> bit & 1 == 1).map(Range::bit);
    let mut ranges: Vec<Range> = Vec::new();
    for element in 0..lists.first()?.1.len() / 2 {
        let follows = |range: &Range| {
            lists.iter().all(|(words, list)| {
                list.as_bytes().get(1 + element * 2) == Some(&(b'0' + range.get(words) as u8))
            })
        };
        // A list with one live element shows only while that is set, so bits go before constants.
        let unused =
            sources.clone().filter(|bit| ranges.iter().all(|range| range.mask() & bit.mask() == 0));
        let range = unused.chain([Range::ZERO, Range::ONE]).find(follows)?;
        match ranges.last_mut() {
            Some(last) if last.low + last.width == range.low && range.mask() != 0 => {
                last.width += 1
            }
            _ => ranges.push(range),
        }
    }
    Field::new(&ranges)
}

pub fn fit(prober: &mut Prober, survey: &mut Survey, model: Model, token: &Token) -> Result<Slot> {
    let (key, start) = (&token.key, survey.samples[0].bytes);
    let bits = match key {
        // Most of its values give the same complaint in a 64-bit operation, which hides its extent.
        Key::Modifier(name) if name == "dpp_ctrl" => field(model.size as u8 * 8 - 24, 9).mask(),
        _ => survey.influences[key].value,
    };
    // The walk seldom meets small numbers, which many rules write differently.
    if let Some(field) = Field::new(&runs(bits)).filter(|field| (4..=32).contains(&field.width())) {
        for value in [0, 1, 3, 10, 11, 64, 65, 129, 193, 240, 0x150, u32::MAX] {
            survey.try_telling(prober, start.with(field, value));
        }
    }
    let candidates = if token.value().starts_with("[0") || token.value().starts_with("[1") {
        list_field(survey, key, bits).map(|field| (Rule::Bits, field))
    } else {
        None
    };
    let mnemonic = survey.samples[0].decoded.text.split(' ').next().unwrap_or_default();
    let rules = rules(token, mnemonic, bits.count_ones());
    let others =
        fields(bits).into_iter().flat_map(|field| rules.iter().map(move |&rule| (rule, field)));
    let without = survey.samples.iter().find(|sample| sample.token(key).is_none());
    let slots = candidates.into_iter().chain(others).map(|(rule, field)| Slot {
        quiet: without.map(|sample| {
            if token.label() == " th:" { 0 } else { field.get(&sample.bytes.words()) }
        }),
        ..Slot::new(token.label(), rule, field)
    });
    let misread = |slot| {
        [None, Some(Number::B32), Some(Number::F16), Some(Number::I16)]
            .map(|misread| Slot { misread, ..slot })
    };
    model.choose(slots.flat_map(misread), key, &survey.samples)
}
