//! Works out, for each variant, what lets the decoder and the formatter skip most of its slots.

use crate::family::Family;
use crate::layout::{Check, LEADING, Shape, Shortcut};
use crate::narrow;
use crate::pool::{Pool, Runs};
use crate::rules::syntax::Variant;
use crate::rules::{Class, Range, Rule, Slot, Words};

/// What a table of codes is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Checked {
    /// The padding of a shape with few operands.
    Nothing,
    /// A class, for a field of `width` bits.
    Class {
        class: Class,
        width: u8,
        /// Whether a 32-bit literal that is always there comes later, and rules out a longer one.
        before_literal: bool,
    },
    /// The field of [`Rule::Exec`].
    Exec,
}

#[derive(Default)]
pub struct Shapes {
    pub shapes: Pool<Shape>,
    pub checks: Runs<Check>,
    pub slots: Pool<Slot>,
    pub slot_lists: Runs<u16>,
    pub classes: Pool<Checked>,
}

impl Shapes {
    pub fn add(&mut self, family: Family, variant: &Variant) -> u16 {
        let slots = &variant.slots;
        let is_plain = |&(index, slot): &(usize, &Slot)| {
            matches!(slot.rule, Rule::Register(_))
                && slot.label.as_str() == if index == 0 { " " } else { ", " }
        };
        let plain = slots.iter().enumerate().take(LEADING).take_while(is_plain).count();
        let padding =
            Check { class: narrow(self.classes.add(Checked::Nothing)), ..Check::default() };
        let mut checks: Vec<Check> =
            slots.iter().filter_map(|slot| self.check(slot, slots)).collect();
        let more = checks.split_off(plain);
        checks.resize(LEADING, padding);

        // A modifier whose field is constant, or fixed at another value, is always shown.
        let quiet_bits = |slot: &Slot| slot.field.place(slot.quiet.unwrap_or(0));
        let can_be_quiet = |slot: &Slot| {
            let bits = quiet_bits(slot) & !variant.mask | variant.value;
            !slot.is_shown(&Words::new(&bits.to_le_bytes()))
        };
        let always_shown =
            slots.iter().rposition(|slot| !can_be_quiet(slot)).map_or(0, |last| last + 1);
        let optional = || slots[always_shown..].iter().filter(|slot| slot.rule != Rule::Exec);
        let modifiers = optional().fold(0, |bits, slot| bits | slot.field.mask()) & !variant.mask;
        let decorations = slots[..plain].iter().flat_map(|s| [s.negate, s.absolute, s.sign_extend]);
        let indexes: Vec<u16> = slots.iter().map(|&slot| narrow(self.slots.add(slot))).collect();
        narrow(self.shapes.add(Shape {
            mask: variant.mask,
            value: variant.value,
            decorations: decorations.fold(0, |bits, bit| bits | bit.mask()),
            modifiers,
            quiet: optional().fold(0, |bits, slot| bits | quiet_bits(slot)) & modifiers,
            is_simple: more.is_empty() && checks.iter().all(|c| c.low < 64 && c.top_weight == 0),
            leading: checks.try_into().expect("padded above"),
            first_slot: narrow(self.slot_lists.add(&indexes)),
            first_check: narrow(self.checks.add(&more)),
            check_count: narrow(more.len()),
            slot_count: narrow(slots.len()),
            plain: narrow(plain),
            always_shown: narrow(always_shown),
            size: variant.size,
            literal_size: slots.iter().map(Slot::literal_size).max().unwrap_or(0),
            overlay: slots.iter().any(|slot| slot.rule == Rule::Overlay),
            family,
        }))
    }

    /// The shortcut of each slot.
    pub fn shortcuts(&mut self) -> Vec<Shortcut> {
        let (slots, never) =
            (self.slots.items.clone(), Shortcut { watched: 0, value: 1, register: None });
        let shortcut = |slot: Slot| match (slot.rule, slot.quiet) {
            (Rule::Register(_), None) if slot.misread.is_none() => Shortcut {
                watched: slot.negate.mask() | slot.absolute.mask() | slot.sign_extend.mask(),
                value: 0,
                register: self.check(&slot, &[]),
            },
            (_, quiet) => {
                let value = slot.field.place(quiet.unwrap_or(0));
                let is_shown = slot.is_shown(&Words::new(&value.to_le_bytes()));
                if is_shown {
                    never
                } else {
                    Shortcut { watched: slot.field.mask(), value, ..never }
                }
            }
        };
        slots.into_iter().map(shortcut).collect()
    }

    fn check(&mut self, slot: &Slot, all: &[Slot]) -> Option<Check> {
        let checked = match slot.rule {
            Rule::Exec => Checked::Exec,
            _ => Checked::Class {
                class: slot.checked_class(all.iter().map(|s| s.rule))?,
                width: slot.field.width(),
                before_literal: all.iter().take_while(|s| s.literal_size() == 0).any(|s| s == slot)
                    && all.iter().any(|s| s.literal_size() == 4),
            },
        };
        let (low, top) = match slot.field.ranges().collect::<Vec<_>>()[..] {
            [] => (Range::NONE, Range::NONE),
            [Range { low, width: 10 }] => (Range { low, width: 9 }, Range::bit(low + 9)),
            [low] => (low, Range::NONE),
            [low, top @ Range { width: 1, .. }] => (low, top),
            _ => panic!(
                "a register's field is a range and at most one more bit, unlike {}",
                slot.field
            ),
        };
        assert!(low.width <= 9, "{} is too wide for a register", slot.field);
        Some(Check {
            low: low.low,
            top: top.low,
            class: narrow(self.classes.add(checked)),
            mask: (1 << low.width) - 1,
            top_weight: u16::from(top.width) << low.width,
        })
    }
}
