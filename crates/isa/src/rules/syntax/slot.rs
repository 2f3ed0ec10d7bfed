//! The text of one slot, such as `src2.f64[49:41];neg=62` or `offset:signed[12:0]?0`.

use std::fmt;
use std::str::FromStr;

use super::{Error, named, number, snake_case};
use crate::rules::{Bank, Class, Field, Gradients, Image, Label, Number, Range, Rule, Slot};

const BANKS: [(&str, Bank); 18] = [
    ("v", Bank::Vector),
    ("vlow", Bank::LowVector),
    ("a", Bank::Accumulator),
    ("src", Bank::Source),
    ("srclow", Bank::LowSource),
    ("asrc", Bank::AccumulatorSource),
    ("pair", Bank::Pair),
    ("quad", Bank::Quad),
    ("vhalf", Bank::VectorHalf),
    ("vshort", Bank::ShortVectorHalf),
    ("srchalf", Bank::SourceHalf),
    ("srcshort", Bank::ShortSourceHalf),
    ("sdwa", Bank::Sdwa),
    ("sdwadst", Bank::SdwaResult),
    ("vdual", Bank::DualResult),
    ("vcc", Bank::Vcc),
    ("m0", Bank::M0),
    ("off", Bank::Off),
];

/// The rules that have no parameters.
#[rustfmt::skip]
const PLAIN_RULES: &[Rule] = {
    use Rule::*;
    &[
        VectorAndVcc, ImageData, Export, Dual, Exec, Overlay, Literal, LiteralConstant, Literal64, Constant, Decimal, Signed,
        Hex, SignedHex, Branch, Flag, Bits, Waitcnt, Depctr, Delay, Hwreg, Message, GprIndex, Version,
        Swizzle, Format, Attribute, Parameter, ExportTarget, Omod, Bitop, DppControl, DppControl64,
        Dpp8, Select, Unused, Dim, Scope, LoadHint, StoreHint, AtomicHint, MatrixFormat, MatrixScale,
        ScaleFormat, WaitEvent,
    ]
};

/// The label of a slot that states none.
fn usual_label(index: usize) -> &'static str {
    if index == 0 { " " } else { ", " }
}

/// A modifier's label: its name, and a colon unless the rule shows no value.
fn modifier_label(name: &str, rule: Rule) -> String {
    format!(" {name}{}", if rule == Rule::Flag { "" } else { ":" })
}

pub fn write(slot: &Slot, index: usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match (slot.label.as_str(), slot.name()) {
        (label, _) if label == usual_label(index) => {}
        (label, Some(name)) if label == modifier_label(name, slot.rule) => write!(f, "{name}:")?,
        (label, _) => write!(f, "'{}'", label.replace(' ', "~"))?,
    }
    write!(f, "{}", slot.rule)?;
    if slot.field != Field::NONE {
        write!(f, "[{}]", slot.field)?;
    }
    slot.quiet.iter().try_for_each(|quiet| write!(f, "?{quiet}"))?;
    for (key, bit) in [("neg", slot.negate), ("abs", slot.absolute), ("sext", slot.sign_extend)] {
        if bit != Range::NONE {
            write!(f, ";{key}={bit}")?;
        }
    }
    slot.misread.iter().try_for_each(|number| write!(f, ";misread={}", snake_case(number)))?;
    slot.msb.iter().try_for_each(|group| write!(f, ";msb={group}"))
}

pub fn parse(text: &str, index: usize) -> Result<Slot, Error> {
    let (quoted, rest) = match text.strip_prefix('\'').and_then(|rest| rest.split_once('\'')) {
        Some((label, rest)) => (Some(label.replace('~', " ")), rest),
        None => (None, text),
    };
    let mut parts = rest.split(';');
    let head = parts.next().unwrap_or_default();
    let (head, quiet) =
        head.split_once('?').map_or((head, None), |(head, quiet)| (head, Some(quiet)));
    let (head, field) =
        head.strip_suffix(']').and_then(|h| h.split_once('[')).unwrap_or((head, ""));
    let (name, rule) = head.split_once(':').map_or((None, head), |(name, rule)| (Some(name), rule));
    let mut slot = Slot::new(usual_label(index), rule.parse()?, field.parse()?);
    if let Some(label) = quoted.or(name.map(|name| modifier_label(name, slot.rule))) {
        slot.label = Label::new(&label);
    }
    slot.quiet = quiet.map(number).transpose()?;
    for part in parts {
        match part.split_once('=') {
            Some(("neg", bit)) => slot.negate = bit.parse()?,
            Some(("abs", bit)) => slot.absolute = bit.parse()?,
            Some(("sext", bit)) => slot.sign_extend = bit.parse()?,
            Some(("misread", number)) => slot.misread = Some(named(&Number::ALL, number)?),
            Some(("msb", group)) => slot.msb = Some(number(group)?),
            _ => return Err(format!("unknown setting {part:?}")),
        }
    }
    Ok(slot)
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ZERO => f.write_str("=0"),
            Self::ONE => f.write_str("=1"),
            Self { low, width: 1 } => write!(f, "{low}"),
            Self { low, width } => write!(f, "{}:{low}", low + width - 1),
        }
    }
}

impl FromStr for Range {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (high, low) = match text {
            "=0" => return Ok(Self::ZERO),
            "=1" => return Ok(Self::ONE),
            _ => text.split_once(':').unwrap_or((text, text)),
        };
        let (high, low): (u8, u8) = (number(high)?, number(low)?);
        Ok(Self { low, width: high.checked_sub(low).ok_or(format!("bad range {text:?}"))? + 1 })
    }
}

/// As in the manuals, the most significant bits come first.
impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            &self.ranges().rev().map(|range| range.to_string()).collect::<Vec<_>>().join(","),
        )
    }
}

impl FromStr for Field {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let ranges: Vec<Range> =
            text.split_terminator(',').rev().map(str::parse).collect::<Result<_, _>>()?;
        Self::new(&ranges).ok_or(format!("too many ranges in {text:?}"))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Register(Class { bank, dwords, spare, number }) => {
                f.write_str(
                    BANKS.iter().find(|known| known.1 == bank).map_or("", |known| known.0),
                )?;
                match dwords {
                    0 => f.write_str("*lanes")?,
                    1 => {}
                    _ => write!(f, "*{dwords}")?,
                }
                if spare != 0 {
                    write!(f, "+{spare}")?;
                }
                if number != Number::B32 {
                    write!(f, ".{}", snake_case(&number))?;
                }
                Ok(())
            }
            Self::ImageAddress(image) => {
                let Image { data, data_sizes, address, address_sizes, extra, .. } = image;
                write!(f, "image_address(data={data}/{data_sizes:#x}")?;
                write!(f, ",address={address}/{address_sizes:#x}")?;
                if extra != 0 {
                    write!(f, ",extra={extra}")?;
                }
                let flags = [
                    ("gradients", image.gradients == Gradients::Full),
                    ("g16", image.gradients == Gradients::Half),
                    ("coordinates", image.coordinates),
                    ("level", image.level),
                    ("gather", image.gather),
                    ("scattered", image.scattered),
                ];
                flags.iter().filter(|flag| flag.1).try_for_each(|flag| write!(f, ",{}", flag.0))?;
                f.write_str(")")
            }
            _ => f.write_str(&snake_case(self)),
        }
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if let Some(settings) =
            text.strip_prefix("image_address(").and_then(|s| s.strip_suffix(')'))
        {
            return parse_image(settings).map(Self::ImageAddress);
        }
        let (rest, number_type) = text.split_once('.').unwrap_or((text, "b32"));
        let (rest, spare) = rest.split_once('+').unwrap_or((rest, "0"));
        let (bank, dwords) = rest.split_once('*').unwrap_or((rest, "1"));
        let Some(&(_, bank)) = BANKS.iter().find(|known| known.0 == bank) else {
            return named(PLAIN_RULES, text);
        };
        let dwords = if dwords == "lanes" { 0 } else { number(dwords)? };
        let (spare, number) = (number(spare)?, named(&Number::ALL, number_type)?);
        Ok(Self::Register(Class { bank, dwords, spare, number }))
    }
}

fn parse_image(settings: &str) -> Result<Image, Error> {
    let has = |flag| settings.split(',').any(|setting| setting == flag);
    let value = |key| settings.split(',').find_map(|s| s.strip_prefix(key)?.strip_prefix('='));
    let sizes =
        |key| value(key).and_then(|v| v.split_once('/')).ok_or(format!("no {key} in {settings:?}"));
    let (data, address) = (sizes("data")?, sizes("address")?);
    Ok(Image {
        data: number(data.0)?,
        data_sizes: number(data.1)?,
        address: number(address.0)?,
        address_sizes: number(address.1)?,
        gather: has("gather"),
        scattered: has("scattered"),
        extra: number(value("extra").unwrap_or("0"))?,
        gradients: match (has("gradients"), has("g16")) {
            (true, _) => Gradients::Full,
            (_, true) => Gradients::Half,
            _ => Gradients::Absent,
        },
        coordinates: has("coordinates"),
        level: has("level"),
    })
}
