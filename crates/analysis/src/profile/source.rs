//! The source lines that a loop comes from.

use std::ops::{Range, RangeInclusive};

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
struct Stretch {
    /// Where a list has its own place, and then those of the inlined calls that lead to it.
    places: Range<usize>,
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
    let mut stretches = Vec::new();
    let mut places = Vec::new();
    for each in function.loops() {
        let blocks = function.loop_blocks(each.id).iter().map(|&id| &function.blocks()[id]);
        stretches.clear();
        places.clear();
        for block in blocks.take_while(|block| block.innermost_loop == Some(each.id)) {
            let bounds = &block.addresses;
            let rows = &rows[rows.partition_point(|row| row.addresses.end <= bounds.start)..];
            let rows = rows.iter().take_while(|row| row.addresses.start < bounds.end);
            for row in rows.filter(|row| row.location.line != 0) {
                let start = row.addresses.start.max(bounds.start);
                let end = row.addresses.end.min(bounds.end);
                let first = places.len();
                places.push(row.location);
                symbolizer.add_call_sites(start, &mut places)?;
                stretches.push(Stretch {
                    places: first..places.len(),
                    bytes: end - start,
                    closes_loop: end == bounds.end && is_latch(block, each),
                });
            }
        }
        sources[each.id] = common_lines(&mut stretches, &places);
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

fn common_lines<'s>(
    stretches: &mut Vec<Stretch>,
    places: &[Location<'s>],
) -> Option<SourceRange<'s>> {
    // Each round looks at the outermost place that is left, and may then step into the call there.
    let outermost = |stretch: &Stretch| places[stretch.places.end - 1];
    loop {
        let (place, _) = heaviest(stretches, outermost)?;
        let is_in_call = |s: &Stretch| s.places.len() > 1 && outermost(s) == place;
        let all_bytes: u64 = stretches.iter().map(|stretch| stretch.bytes).sum();
        let call_bytes: u64 = stretches.iter().filter(|s| is_in_call(s)).map(|s| s.bytes).sum();
        let is_closed_here = stretches.iter().any(|s| s.closes_loop && !is_in_call(s));
        if is_closed_here || 4 * call_bytes < 3 * all_bytes {
            break;
        }
        stretches.retain(is_in_call);
        stretches.iter_mut().for_each(|stretch| stretch.places.end -= 1);
    }
    let (file, _) = heaviest(stretches, |stretch| outermost(stretch).file)?;
    let places = stretches.iter().map(outermost);
    let lines =
        places.filter(|place| place.file == file && place.line != 0).map(|place| place.line);
    Some(SourceRange { file, lines: lines.clone().min()?..=lines.max()? })
}

/// The key that more than half of the bytes have, if there is one, and otherwise some key
/// (Boyer and Moore's vote).
fn heaviest<K: PartialEq>(stretches: &[Stretch], key: impl Fn(&Stretch) -> K) -> Option<(K, u64)> {
    let votes = stretches.iter().map(|stretch| (key(stretch), stretch.bytes));
    votes.reduce(|(leader, lead), (key, bytes)| match leader == key {
        true => (leader, lead + bytes),
        false if lead >= bytes => (leader, lead - bytes),
        false => (key, bytes - lead),
    })
}
