//! Finding what an image opcode's address holds, and the sizes of its operands.

use anyhow::{Result, bail};
use gpuobj_isa::Family;
use gpuobj_isa::rules::{Field, Gradients, Image, Range, Rule, Slot};
use gpuobj_target::Generation;
use itertools::iproduct;

use super::model::Model;
use super::probe::{FormId, Prober, Sample, Survey, field};
use super::tokens::{self, Key, Token};
use crate::llvm::{Bytes, MERGED, OPCODES, image_sizes};

/// Replaces the first two slots, which are the data and the address.
pub fn fit(
    prober: &mut Prober,
    survey: &mut Survey,
    model: Model,
    slots: &mut [Slot],
) -> Result<()> {
    /// On gfx90a this bit puts the data in AGPRs.
    const ACCUMULATOR: Range = Range::bit(16);
    let (form, generation) = (survey.form, model.dialect.generation);
    let (mut data, address) = match generation >= Generation::Gfx12 {
        true => (field(32, 8), field(64, 8)),
        false => (field(40, 8), field(32, 8)),
    };
    if survey.samples.iter().any(|sample| sample.tokens[0].value().starts_with('a')) {
        data.0[1] = ACCUMULATOR;
    }

    // Every dimension with and without a16, and the last registers, where only the defaults fit.
    let modifier = |name| modifier_field(slots, name);
    let start = survey.samples[0].bytes;
    for (dim, a16) in iproduct!(0..8, 0..2) {
        survey.try_bytes(prober, start.with(modifier("dim"), dim).with(modifier("a16"), a16));
    }
    let mut rejected = Vec::new();
    for (field, register, dmask) in iproduct!([data, address], 243..256, [1, 15]) {
        let bytes = start
            .with(field, register)
            .with(modifier("dmask"), dmask)
            .with(modifier("dim"), dmask / 7);
        if survey.try_bytes(prober, bytes) {
            rejected.push(bytes);
        }
    }

    slots[0].field = data;
    slots[1].field = address;
    let sizes = match image_sizes(form.name()) {
        Some(_) => named_sizes(form),
        None => shown_sizes(prober, survey, slots),
    };
    let (data_sizes, address_sizes) =
        sizes.into_iter().fold((0u8, 0u32), |all, (d, a)| (all.0 | 1 << d, all.1 | 1 << a));
    let scattered = form.name().contains("_nsa")
        || form.family == Family::Vsample
        || generation >= Generation::Gfx12;
    let images = iproduct!(
        (1..8).filter(|size| data_sizes >> size & 1 == 1),
        (1..32).filter(|size| address_sizes >> size & 1 == 1),
        [false, true],
        [false, true],
        [Gradients::Absent, Gradients::Full, Gradients::Half],
        [false, true],
        0..4
    );
    let images =
        images.map(|(data, address, gather, coordinates, gradients, level, extra)| Image {
            data,
            data_sizes,
            address,
            address_sizes,
            gather,
            scattered,
            extra,
            gradients,
            coordinates,
            level,
        });
    let keys = [Key::Operand(0), Key::Operand(1)];
    let mut nearest = survey.samples.len() - 1;
    for image in images {
        slots[1].rule = Rule::ImageAddress(image);
        let is_valid = |slot: &Slot, bytes: Bytes| {
            let class = slot.checked_class(slots.iter().map(|slot| slot.rule));
            class.is_some_and(|class| {
                class.decode(slot.field.get(&bytes.words()), model.dialect).is_some()
            })
        };
        if rejected.iter().any(|&bytes| slots[..2].iter().all(|slot| is_valid(slot, bytes))) {
            continue;
        }
        let fails = |sample: &Sample| {
            !slots.iter().zip(&keys).all(|(slot, key)| {
                is_valid(slot, sample.bytes) && model.explains(slot, slots, key, sample)
            })
        };
        match survey.samples.iter().rposition(fails) {
            Some(index) => nearest = nearest.min(index),
            None => return Ok(()),
        }
    }
    bail!(
        "no layout with data sizes {data_sizes:#b} and address sizes {address_sizes:#b} explains {}",
        survey.samples[nearest]
    )
}

fn modifier_field(slots: &[Slot], name: &str) -> Field {
    slots.iter().find(|slot| slot.name() == Some(name)).map_or(Field::NONE, |slot| slot.field)
}

/// The numbers of data and address registers that exist, from the names of LLVM 22's opcodes.
fn named_sizes(form: FormId) -> Vec<(u8, u8)> {
    let merged = MERGED.iter().zip(OPCODES.iter());
    let merged = merged.filter(|(merged, _)| **merged == form.internal.number);
    merged.filter_map(|(_, name)| image_sizes(name)).collect()
}

/// The same from the text, under every setting of the modifiers that they follow from.
fn shown_sizes(prober: &mut Prober, survey: &mut Survey, slots: &[Slot]) -> Vec<(u8, u8)> {
    let start = survey.samples[0].bytes;
    let set = |bytes: Bytes, (name, value)| bytes.with(modifier_field(slots, name), value);
    // A size shows only where the registers have room for it, and the dimension suits the layout.
    let start = slots[..2].iter().fold(start, |bytes, slot| bytes.with(slot.field, 0));
    for (dmask, (d16, tfe), dim) in iproduct!([1, 3, 7, 15], [(0, 0), (0, 1), (1, 1)], 0..8) {
        let settings = [("dmask", dmask), ("d16", d16), ("tfe", tfe), ("dim", dim), ("a16", 0)];
        survey.try_bytes(prober, settings.into_iter().fold(start, set));
    }
    let sizes = |sample: &Sample| {
        let [data, address, ..] = &sample.tokens[..] else { return None };
        let parts = tokens::split(&address.text, true).1;
        Some((data.register_count()?, parts.iter().filter_map(Token::register_count).sum()))
    };
    survey.samples.iter().filter_map(sizes).collect()
}
