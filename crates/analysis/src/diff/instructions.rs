//! A kernel's instructions as text without addresses, and the diff of two such texts.

use std::collections::HashMap;

use gpuobj_demangle::demangle;
use gpuobj_isa::Formatter;
use gpuobj_object::escape;

use super::edits::{self, Hunk};
use crate::cfg::Label;
use crate::fingerprint::Fingerprints;
use crate::model::{Function, Referent, Role};

/// An instruction or a label.
#[derive(Clone, Debug)]
pub(super) struct Line {
    /// Up to the label, if the line ends in one. It is empty where a label is defined.
    text: String,
    label: Option<usize>,
}

pub(super) fn lines<'p>(function: &Function<'p>, prints: &mut Fingerprints<'p>) -> Vec<Line> {
    let end = function.routine().unpadded_end();
    let mut formatter = Formatter::new();
    let mut lines = Vec::with_capacity(function.all().len());
    for block in function.blocks().iter().take_while(|block| block.addresses.start < end) {
        if block.is_target {
            lines.push(Line { text: String::new(), label: Some(block.id.index()) });
        }
        for inst in function.insts_in(block.insts).take_while(|inst| inst.address < end) {
            let reference = function.reference(inst.id);
            let label = reference.and_then(|reference| Some(reference.block?.index()));
            let operand = reference.map(|reference| match label {
                Some(_) => String::new(),
                None => name(prints, reference.target, reference.role),
            });
            lines.push(Line { text: inst.text(&mut formatter, operand.as_deref()), label });
        }
    }
    lines
}

/// Such as `table+8@lo  ; contents 5f3a91c2`, so that a line changes when what it points at does.
fn name<'p>(prints: &mut Fingerprints<'p>, target: Referent<'p>, role: Role) -> String {
    let pointee = prints.locate(target);
    let mut text = escape(&demangle(pointee.name.unwrap_or("unnamed"))).into_owned();
    if pointee.offset != 0 {
        text += &format!("{:+}", pointee.offset);
    }
    text += if pointee.is_through_got { "@got" } else { "" };
    match (role, pointee.node) {
        (Role::PointerHigh, _) => text + "@hi",
        (_, Some(node)) => format!("{text}  ; contents {:08x}", prints.whole(&node) as u32),
        (_, None) => text,
    }
}

/// One new block would renumber all labels after it. So the texts are first lined up without the
/// numbers, and a new label that lines up with an old one takes its number.
fn old_numbers(old: &[Line], new: &[Line]) -> HashMap<usize, usize> {
    let [old_texts, new_texts] =
        [old, new].map(|lines| Vec::from_iter(lines.iter().map(|l| &l.text)));
    let common = edits::common(&old_texts, &new_texts);
    let pairs = common.into_iter().map(|(in_old, in_new)| (&new[in_new], &old[in_old]));
    let definitions = pairs.filter(|(line, _)| line.text.is_empty());
    definitions.filter_map(|(new, old)| new.label.zip(old.label)).collect()
}

fn render(lines: &[Line], number: impl Fn(usize) -> usize) -> Vec<String> {
    let render = |Line { text, label }: &Line| match label.map(|label| Label(number(label))) {
        Some(label) if text.is_empty() => format!("{label}:"),
        Some(label) => format!("  {text}{label}"),
        None => format!("  {text}"),
    };
    lines.iter().map(render).collect()
}

pub(super) fn hunks(old: &[Line], new: &[Line]) -> Vec<Hunk> {
    let numbers = old_numbers(old, new);
    let unused = old.iter().filter_map(|line| line.label).max().map_or(0, |last| last + 1);
    let old = render(old, |label| label);
    let new = render(new, |label| *numbers.get(&label).unwrap_or(&(unused + label)));
    edits::hunks(&old, &new)
}
