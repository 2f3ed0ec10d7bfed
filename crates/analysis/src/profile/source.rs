//! The source lines that a loop comes from.

use std::ops::RangeInclusive;

use gpuobj_symbolize::{Error, Location, Symbolizer};

use crate::model::{BasicBlock, Function, Loop};

/// Lines of one source file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceRange<'s> {
    /// The path on the machine that compiled it.
    pub file: &'s str,
    /// From 1.
    pub lines: RangeInclusive<u32>,
}

/// Code that comes from one place.
struct Stretch<'s> {
    /// The places of the inlined calls that lead to it, outermost first, and then its own.
    places: Vec<Location<'s>>,
    bytes: u64,
    /// Whether it ends in a branch back to the loop's head.
    closes_loop: bool,
}

/// For each of a function's loops, the lines of its own instructions, in the innermost inlined
/// function that holds most of them and the branch that closes the loop.
pub fn loop_sources<'s>(
    function: &Function,
    symbolizer: &'s Symbolizer,
) -> Result<Vec<Option<SourceRange<'s>>>, Error> {
    let mut sources = vec![None; function.loops().len()];
    if sources.is_empty() || !symbolizer.has_debug_info() {
        return Ok(sources);
    }
    let rows = symbolizer.line_rows(function.routine().code.clone())?;
    for each in function.loops() {
        let blocks = function.loop_blocks(each.id).iter().map(|&id| &function.blocks()[id]);
        let mut stretches = Vec::new();
        for block in blocks.take_while(|block| block.innermost_loop == Some(each.id)) {
            let bounds = &block.addresses;
            let rows = &rows[rows.partition_point(|row| row.addresses.end <= bounds.start)..];
            let rows = rows.iter().take_while(|row| row.addresses.start < bounds.end);
            for row in rows.filter(|row| row.location.line != 0) {
                let start = row.addresses.start.max(bounds.start);
                let end = row.addresses.end.min(bounds.end);
                let frames = symbolizer.frames(start)?;
                stretches.push(Stretch {
                    places: frames.iter().rev().filter_map(|frame| frame.location).collect(),
                    bytes: end - start,
                    closes_loop: end == bounds.end && is_latch(block, each),
                });
            }
        }
        sources[each.id] = common_lines(stretches);
    }
    // A loop whose own instructions have no line is where the loops inside it are.
    for each in function.loops().iter().rev() {
        let Some((parent, inner)) = each.parent.zip(sources[each.id].clone()) else { continue };
        let outer = sources[parent].get_or_insert(inner.clone());
        let touches = inner.lines.start() >= outer.lines.start();
        if outer.file == inner.file && touches {
            outer.lines = *outer.lines.start()..=*outer.lines.end().max(inner.lines.end());
        }
    }
    Ok(sources)
}

fn is_latch(block: &BasicBlock, of: &Loop) -> bool {
    block.successors().iter().any(|successor| successor.block == of.head)
}

fn common_lines(mut stretches: Vec<Stretch<'_>>) -> Option<SourceRange<'_>> {
    let mut depth = 0;
    loop {
        stretches.retain(|stretch| stretch.places.len() > depth);
        let (place, _) = heaviest(&stretches, |stretch| stretch.places[depth])?;
        let is_in_call = |s: &Stretch| s.places[depth] == place && s.places.len() > depth + 1;
        let all_bytes: u64 = stretches.iter().map(|stretch| stretch.bytes).sum();
        let call_bytes: u64 = stretches.iter().filter(|s| is_in_call(s)).map(|s| s.bytes).sum();
        let is_closed_here = stretches.iter().any(|s| s.closes_loop && !is_in_call(s));
        if is_closed_here || 4 * call_bytes < 3 * all_bytes {
            break;
        }
        stretches.retain(is_in_call);
        depth += 1;
    }
    let (file, _) = heaviest(&stretches, |stretch| stretch.places[depth].file)?;
    let places = stretches.iter().map(|stretch| stretch.places[depth]);
    let lines =
        places.filter(|place| place.file == file && place.line != 0).map(|place| place.line);
    Some(SourceRange { file, lines: lines.clone().min()?..=lines.max()? })
}

/// The key that more than half of the bytes have, if there is one, and otherwise some key
/// (Boyer and Moore's vote).
fn heaviest<'s, K: PartialEq>(
    stretches: &[Stretch<'s>],
    key: impl Fn(&Stretch<'s>) -> K,
) -> Option<(K, u64)> {
    let votes = stretches.iter().map(|stretch| (key(stretch), stretch.bytes));
    votes.reduce(|(leader, lead), (key, bytes)| match leader == key {
        true => (leader, lead + bytes),
        false if lead >= bytes => (leader, lead - bytes),
        false => (key, bytes - lead),
    })
}
