//! One operand or modifier of an instruction: which bits, under which rule.

use super::class::write_register;
use super::{Bank, Class, Dialect, Field, Image, LITERAL, LITERAL64, Label, Name, Number, Range};
use super::{Text, Words, image, modifier, symbolic};
use crate::operand::{Operand, Register, RegisterFile, Value};

/// How a field's value is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rule {
    Register(Class),
    /// A VGPR and `vcc`, which LLVM puts inside the VGPR's bars in one instruction.
    VectorAndVcc,
    /// An image's data registers, whose number follows from the modifiers.
    ImageData,
    /// An image's address registers, as a tuple or a list. The field is the first one.
    ImageAddress(Image),
    /// A VGPR, its enable bit, then the compression bit and the VGPR that it selects instead.
    Export,
    /// The mnemonic of a dual instruction's second half.
    Dual,
    /// Nothing is shown, but the instruction is undefined unless the field names `exec`.
    Exec,
    /// Nothing is shown, but for a 64-bit literal LLVM reads the instruction's own last two words.
    Overlay,
    /// A literal that is always there, in hex.
    Literal,
    /// A literal that is always there, shown as the inline constant that has its bits if one does.
    LiteralConstant,
    /// A 64-bit literal that is always there. The field is its lower half.
    Literal64,
    /// An integer, in decimal up to 64 and in hex from there.
    Constant,
    Decimal,
    Signed,
    Hex,
    SignedHex,
    Branch,
    /// Only the label.
    Flag,
    /// `[0,1,1]`
    Bits,
    Waitcnt,
    Depctr,
    Delay,
    Hwreg,
    Message,
    GprIndex,
    Version,
    Swizzle,
    Format,
    /// An interpolated attribute: two bits of channel, then its number.
    Attribute,
    Parameter,
    ExportTarget,
    Omod,
    Bitop,
    DppControl,
    /// A DPP control of a 64-bit operation, which can only broadcast.
    DppControl64,
    Dpp8,
    Select,
    Unused,
    Dim,
    Scope,
    /// A temporal hint above its two bits of scope, on which its name depends.
    LoadHint,
    StoreHint,
    AtomicHint,
    MatrixFormat,
    MatrixScale,
    ScaleFormat,
    WaitEvent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot {
    /// The text before the value: `, ` or ` offset:`.
    pub label: Label,
    pub rule: Rule,
    pub field: Field,
    /// The value at which a modifier is left out.
    pub quiet: Option<u32>,
    pub negate: Range,
    pub absolute: Range,
    pub sign_extend: Range,
    /// Which two bits of `s_set_vgpr_msb` extend a VGPR's number.
    pub msb: Option<u8>,
    /// LLVM shows the field as if it were the code of a constant of this type. That is its fault,
    /// but the text is LLVM's. Typed operands and modifiers have the true value.
    pub misread: Option<Number>,
}

/// What a slot may need to know of its instruction.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub words: &'a Words,
    pub dialect: Dialect,
    /// All the slots, of which the instruction has those in `chosen`.
    pub slots: &'a [Slot],
    pub chosen: &'a [u16],
    pub names: &'a [Name],
    /// The mnemonic of a dual instruction's second half.
    pub dual: &'a [u8; 32],
    /// The bits of the literal that all operands share, or 0.
    pub literal: u64,
    /// The operand of the `s_set_vgpr_msb` that is in force.
    pub msb: u8,
}

impl<'a> Context<'a> {
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &'a Slot> + use<'a> {
        let slots = self.slots;
        self.chosen.iter().map(move |&index| &slots[usize::from(index)])
    }

    /// The value of a modifier, or 0 if the instruction has none of that name.
    pub(super) fn modifier(&self, name: &str) -> u32 {
        let slot = self.iter().find(|slot| slot.name() == Some(name));
        slot.map_or(0, |slot| slot.field.get(self.words))
    }
}

const VECTOR: Class = Class::new(Bank::Vector, 1);

fn vcc(dialect: Dialect) -> Value {
    Class::new(Bank::Vcc, 0).decode(0, dialect).unwrap_or(Value::Off)
}

impl Slot {
    pub fn new(label: &str, rule: Rule, field: Field) -> Self {
        let (label, none) = (Label::new(label), Range::NONE);
        Self {
            label,
            rule,
            field,
            quiet: None,
            negate: none,
            absolute: none,
            sign_extend: none,
            msb: None,
            misread: None,
        }
    }

    /// The name, if this is a modifier.
    pub fn name(&self) -> Option<&str> {
        match self.rule {
            Rule::Omod => Some("omod"),
            Rule::DppControl | Rule::DppControl64 => Some("dpp_ctrl"),
            _ => Some(self.label.as_str().trim_matches([' ', ':', ',', '[', ']'])),
        }
        .filter(|name| !name.is_empty())
    }

    /// Whether the text shows it.
    #[inline]
    pub fn is_shown(&self, words: &Words) -> bool {
        match (self.rule, self.quiet) {
            (Rule::Exec | Rule::Overlay, _) => false,
            (_, None) => true,
            (Rule::LoadHint | Rule::StoreHint | Rule::AtomicHint, _) => self.field.get(words) > 3,
            (_, Some(quiet)) => self.field.get(words) != quiet,
        }
    }

    /// The value as a number, with its sign if it has one.
    pub fn number(&self, words: &Words) -> i64 {
        match self.rule {
            Rule::Signed | Rule::SignedHex | Rule::Branch => self.field.get_signed(words).into(),
            Rule::LoadHint | Rule::StoreHint | Rule::AtomicHint => {
                (self.field.get(words) >> 2).into()
            }
            _ => self.field.get(words).into(),
        }
    }

    /// The size in bytes, if this is a literal that is always there, and else 0.
    pub fn literal_size(&self) -> u8 {
        match self.rule {
            Rule::Literal | Rule::LiteralConstant => 4,
            Rule::Literal64 => 8,
            _ => 0,
        }
    }

    /// The class whose codes decide whether the instruction is valid.
    pub fn checked_class(&self, context: impl Iterator<Item = Rule>) -> Option<Class> {
        match self.rule {
            Rule::Register(class) => Some(class),
            Rule::ImageData | Rule::ImageAddress(_) => image::checked_class(self.rule, context),
            _ => None,
        }
    }

    /// Gives each operand that the slot holds: none for a modifier, several for an image's address.
    pub fn operands(&self, context: &Context, mut each: impl FnMut(Operand)) {
        let words = context.words;
        let value = match self.rule {
            Rule::Register(class) => match class.decode(self.field.get(words), context.dialect) {
                Some(Value::Literal(_)) => Value::Literal(context.literal),
                value => value.unwrap_or(Value::Off),
            },
            Rule::ImageData | Rule::ImageAddress(_) => {
                return image::registers(self, context, |r| each(Value::Register(r).into()));
            }
            Rule::Export => self.export(context),
            Rule::VectorAndVcc => self.vector(context),
            Rule::Literal | Rule::LiteralConstant | Rule::Literal64 => {
                Value::Literal(context.literal)
            }
            Rule::Branch => Value::BranchOffset(self.number(words) * 4),
            Rule::Dual | Rule::Exec | Rule::Overlay | Rule::Flag => return,
            _ if self.name().is_some() => return,
            _ => Value::Immediate(self.number(words)),
        };
        let [negate, absolute, sign_extend] = self.decorations(words);
        each(Operand { value, negate, absolute, sign_extend });
        if self.rule == Rule::VectorAndVcc {
            each(vcc(context.dialect).into());
        }
    }

    fn vector(&self, context: &Context) -> Value {
        VECTOR.decode(self.field.get(context.words), context.dialect).unwrap_or(Value::Off)
    }

    #[inline]
    pub fn decorations(&self, words: &Words) -> [bool; 3] {
        [self.negate, self.absolute, self.sign_extend].map(|bit| bit.get(words) != 0)
    }

    fn export(&self, context: &Context) -> Value {
        let [plain, enabled, compressed, other] =
            self.field.0.map(|range| range.get(context.words));
        let index = if compressed == 1 { other } else { plain };
        let register = VECTOR.decode(index, context.dialect);
        register.filter(|_| enabled == 1).unwrap_or(Value::Off)
    }

    /// Writes the label and the value, whether or not [`Slot::is_shown`].
    #[inline]
    pub fn write(&self, context: &Context, text: &mut Text) {
        let (words, dialect) = (context.words, context.dialect);
        let value = self.field.get(words);
        let value = self.misread.map_or(value, |number| number.misread(value));
        text.label(&self.label.0);
        match self.rule {
            Rule::Register(class) => {
                let operand = class.decode(value, dialect).unwrap_or(Value::Off);
                self.write_operand(class, operand, context, text);
            }
            Rule::Export => {
                self.write_operand(VECTOR, self.export(context), context, text);
            }
            Rule::VectorAndVcc => self.write_operand(VECTOR, self.vector(context), context, text),
            Rule::ImageData | Rule::ImageAddress(_) => image::write(self, context, text),
            Rule::Dual => _ = text.label(context.dual),
            Rule::Exec | Rule::Overlay | Rule::Flag => {}
            Rule::Literal | Rule::Hex => _ = text.hex(value.into()),
            Rule::LiteralConstant | Rule::Constant => {
                Number::B32.write_bits(value.into(), dialect, text)
            }
            Rule::Literal64 if context.literal >> 32 == 0 => {
                Number::F64.write_literal64(context.literal, dialect, text);
            }
            Rule::Literal64 => Number::F64.write_hex(context.literal, text),
            Rule::Decimal | Rule::Branch => _ = text.decimal(value),
            Rule::Signed => _ = text.signed(self.field.get_signed(words)),
            Rule::SignedHex => {
                let value = self.field.get_signed(words);
                text.padded(b"-", usize::from(value < 0)).hex(value.unsigned_abs().into());
            }
            Rule::Bits => {
                _ = text.byte(b'[').digits(value, 1, self.field.width().into()).byte(b']')
            }
            Rule::Waitcnt => symbolic::waitcnt(value, dialect, text),
            Rule::Depctr => symbolic::depctr(value, dialect, text),
            Rule::Delay => symbolic::delay(value, text),
            Rule::WaitEvent => symbolic::wait_event(value, dialect, text),
            Rule::Hwreg => symbolic::hwreg(value, context, text),
            Rule::Message => symbolic::message(value, context, text),
            Rule::GprIndex => symbolic::gpr_index(value, text),
            Rule::Version => symbolic::version(value, context, text),
            Rule::Swizzle => symbolic::swizzle(value, dialect, text),
            Rule::Format => symbolic::format(value, context, text),
            Rule::ExportTarget => symbolic::export_target(value, context, text),
            rule => modifier::write(rule, value, dialect, text),
        }
    }

    /// Writes a register or constant, with its sign and bars.
    #[inline]
    fn write_operand(&self, class: Class, value: Value, context: &Context, text: &mut Text) {
        let [negate, absolute, sign_extend] = self.decorations(context.words);
        // -1 and neg(1) are different operands. LLVM prints what it has marked `lit` as a register.
        let spelled_out = negate
            && !absolute
            && match value {
                LITERAL => !class.number.is_marked(context.literal, context.dialect),
                LITERAL64 => !Number::is_marked64(context.literal, context.dialect),
                _ => matches!(value, Value::Integer(_) | Value::Float(_) | Value::Immediate(_)),
            };
        text.padded(b"sext(", 5 * usize::from(sign_extend));
        text.padded(b"neg(", 4 * usize::from(spelled_out));
        text.padded(b"-", usize::from(negate && !spelled_out)).padded(b"|", absolute.into());
        match value {
            LITERAL => class.number.write_literal(context.literal, context.dialect, text),
            LITERAL64 => class.number.write_literal64(context.literal, context.dialect, text),
            _ => class.write(value, text),
        }
        if let (Value::Register(register), Some(group)) = (value, self.msb) {
            let index = register.index + u16::from(context.msb >> (group * 2) & 3) * 256;
            if (256..=1024 - u16::from(register.count)).contains(&index)
                && register.file == RegisterFile::Vector
            {
                write_register(Register { index, ..register }, text.str(" /*"));
                text.str("*/");
            }
        }
        if self.rule == Rule::VectorAndVcc {
            class.write(vcc(context.dialect), text.str(", "));
        }
        text.padded(b"|", absolute.into()).padded(b")", usize::from(spelled_out || sign_extend));
    }
}
