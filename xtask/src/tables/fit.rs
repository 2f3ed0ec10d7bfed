//! Fitting a variant to one form of an opcode: a slot for each token, that explains every sample.

use anyhow::{Context, Result, bail};
use gpuobj_isa::Family;
use gpuobj_isa::rules::syntax::Variant;
use gpuobj_isa::rules::{BUFFER, Field, LITERAL64, Label, Name, Rule, Slot};

use super::model::Model;
use super::probe::{FormId, Outcome, Prober, Sample, Survey, field};
use super::tokens::{Key, Token};
use super::{image, immediates, registers};
use crate::llvm::{Bytes, Llvm};

#[derive(Clone)]
pub struct Fit {
    pub mnemonic: String,
    pub variant: Variant,
    /// The first instruction of the walk, a few from later on, and those that told rules apart.
    witnesses: Vec<Bytes>,
}

impl Fit {
    pub fn start(&self) -> Bytes {
        self.witnesses[0]
    }
}

/// What fitting needs beside the form.
pub struct Fitter<'a> {
    pub prober: Prober<'a>,
    /// The same processor with the other wave size, if it has one.
    pub other_wave: Option<&'a Llvm>,
    /// If the processor has `s_set_vgpr_msb`, an LLVM whose text shows what that does.
    pub banked: Option<&'a Llvm>,
    pub names: &'a [Name],
}

impl Fitter<'_> {
    pub fn fit(&mut self, form: FormId, bytes: Bytes) -> Result<Fit> {
        let Outcome::Same(decoded) = self.prober.ask(form, bytes) else {
            bail!("it decodes only once")
        };
        let start = Sample::new(form, bytes, decoded);
        let size = start.decoded.size;
        let dual = start.tokens.iter().find(|token| token.label().contains("::")).map(Token::value);
        let first = start.decoded.text.split(' ').next().unwrap_or_default().to_owned();
        let mnemonic = dual.map_or(first.clone(), |dual| format!("{first}::{dual}"));
        let dual = Label::new(dual.unwrap_or_default());

        let mut survey = Survey::walk(&mut self.prober, form, start);
        let widest = survey.influences.iter().filter(|(key, _)| matches!(key, Key::Operand(_)));
        let literal_size = match widest.map(|(_, influence)| influence.value.count_ones()).max() {
            Some(bits @ (32 | 64)) if !form.is_image() => bits as usize / 8,
            _ => 0,
        };
        let model = Model {
            dialect: self.prober.llvm.dialect,
            names: self.names,
            dual,
            size,
            literal_size,
        };

        survey.samples.retain(|sample| literal_size == 0 || sample.decoded.size == size);
        let order = survey.order();
        let mut slots = Vec::new();
        for key in &order {
            let slot = self.slot(&mut survey, model, key);
            slots.push(slot.with_context(|| {
                format!("{key:?}, in the bits {:#x}", survey.influences[key].value)
            })?);
        }
        if form.is_image() {
            image::fit(&mut self.prober, &mut survey, model, &mut slots)?;
        }
        if let Some(banked) = self.banked {
            registers::find_msb_groups(banked, form.family, &first, bytes, &order, &mut slots)?;
        }
        if survey.samples.iter().any(|sample| sample.decoded.is_undefined) {
            slots.push(Slot::new("", Rule::Exec, field(0, 8)));
        }
        let overlays = |sample: &Sample| {
            let names_literal64 = |slot: &Slot| matches!(slot.rule, Rule::Register(class) if class.decode(slot.field.get(&sample.bytes.words()), model.dialect) == Some(LITERAL64));
            sample.decoded.size == size && slots.iter().any(names_literal64)
        };
        if literal_size == 0 && survey.samples.iter().any(overlays) {
            slots.push(Slot::new("", Rule::Overlay, Field::NONE));
        }
        if let Some(sample) =
            survey.samples.iter().find(|s| !model.agrees(&slots, s.bytes, &s.decoded))
        {
            let mut buffer = [0; BUFFER];
            let ours = String::from_utf8_lossy(model.write(
                &slots,
                &slots,
                sample.bytes,
                sample.decoded.size,
                &mut buffer,
            ));
            bail!("the slots give {ours:?} for {sample}");
        }

        let changed =
            survey.samples.iter().fold(survey.free, |bits, s| bits | s.bytes.head() ^ bytes.head());
        let own = !u128::MAX.unbounded_shl(size as u32 * 8);
        let mask = own & !changed & !self.prober.encoding(bytes).mask();
        let witnesses = survey
            .samples
            .iter()
            .step_by(survey.samples.len().div_ceil(12))
            .map(|s| s.bytes)
            .chain(survey.telling)
            .collect();
        Ok(Fit {
            mnemonic,
            variant: Variant { size: size as u8, mask, value: bytes.head() & mask, slots },
            witnesses,
        })
    }

    fn slot(&mut self, survey: &mut Survey, model: Model, key: &Key) -> Result<Slot> {
        let tokens = || survey.samples.iter().filter_map(|sample| sample.token(key));
        let token = tokens().next().context("it never shows")?.clone();
        let is_operand = matches!(key, Key::Operand(_));
        let count = tokens().find_map(Token::register_count).filter(|_| is_operand);
        match *key {
            _ if token.label().contains("::") => {
                Ok(Slot::new(token.label(), Rule::Dual, Field::NONE))
            }
            Key::Operand(0 | 1) if survey.form.is_image() => {
                Ok(Slot::new(token.label(), Rule::ImageData, Field::NONE))
            }
            Key::Operand(index @ 1..) if survey.form.family == Family::Exp => {
                registers::export(survey, model, &token, index as u8 - 1)
            }
            Key::Operand(_)
                if count.is_some() || ["vcc", "vcc_lo", "m0", "off"].contains(&token.value()) =>
            {
                registers::fit(self, survey, model, &token, count)
            }
            _ => immediates::fit(&mut self.prober, survey, model, &token),
        }
    }

    /// Whether a fit for another processor or mode holds here too, around its own samples.
    pub fn holds(&mut self, form: FormId, fit: &Fit) -> bool {
        let Fit { variant, witnesses, .. } = fit;
        let model = Model::of(variant, &fit.mnemonic, self.prober.llvm.dialect, self.names);
        let opcode_bits = self.prober.encoding(witnesses[0]).mask();
        let flips = (0..model.size * 8).map(|bit| witnesses[0].flipped(bit));
        witnesses.iter().copied().chain(flips).enumerate().all(|(index, bytes)| {
            let fits = bytes.head() & variant.mask == variant.value
                && (bytes.head() ^ witnesses[0].head()) & opcode_bits == 0;
            let is_valid = |slot: &Slot| {
                let class = slot.checked_class(variant.slots.iter().map(|slot| slot.rule));
                class.is_none_or(|class| {
                    class.decode(slot.field.get(&bytes.words()), model.dialect).is_some()
                })
            };
            let accepts = fits && variant.slots.iter().all(is_valid);
            match self.prober.ask(form, bytes) {
                Outcome::Same(decoded) => {
                    (accepts || fits && !decoded.is_clean())
                        && model.agrees(&variant.slots, bytes, &decoded)
                }
                Outcome::Rejected => !accepts,
                Outcome::Other => index > 0,
            }
        })
    }
}
