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
struct Stretch<'s> {
    place: Location<'s>,
    /// Where a list has the places of the inlined calls that lead to it, innermost first.
    calls: Range<usize>,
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
    let mut starts = Vec::new();
    let mut counts = Vec::new();
    for each in function.loops() {
        let blocks = function.loop_blocks(each.id).iter().map(|&id| &function.blocks()[id]);
        let before = stretches.len();
        for block in blocks.take_while(|block| block.innermost_loop == Some(each.id)) {
            let bounds = &block.addresses;
            let rows = &rows[rows.partition_point(|row| row.addresses.end <= bounds.start)..];
            let rows = rows.iter().take_while(|row| row.addresses.start < bounds.end);
            for row in rows.filter(|row| row.location.line != 0) {
                let start = row.addresses.start.max(bounds.start);
                let end = row.addresses.end.min(bounds.end);
                starts.push(start);
                stretches.push(Stretch {
                    place: row.location,
                    calls: 0..0,
                    bytes: end - start,
                    closes_loop: end == bounds.end && is_latch(block, each),
                });
            }
        }
        counts.push(stretches.len() - before);
    }
    let sites = symbolizer.call_sites(&starts)?;
    let mut stretches = stretches
        .into_iter()
        .zip(sites.chains)
        .map(|(stretch, calls)| Stretch { calls, ..stretch });
    for (source, count) in sources.iter_mut().zip(counts) {
        *source = common_lines(stretches.by_ref().take(count).collect(), &sites.places);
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
    mut stretches: Vec<Stretch<'s>>,
    sites: &[Location<'s>],
) -> Option<SourceRange<'s>> {
    // Each round looks at the outermost place that is left, and may then step into the call there.
    let outermost = |s: &Stretch<'s>| sites[s.calls.clone()].last().copied().unwrap_or(s.place);
    loop {
        let place = heaviest(&stretches, outermost, is_same_place)?;
        let is_in_call =
            |s: &Stretch<'s>| !s.calls.is_empty() && is_same_place(outermost(s), place);
        let all_bytes: u64 = stretches.iter().map(|stretch| stretch.bytes).sum();
        let call_bytes: u64 = stretches.iter().filter(|s| is_in_call(s)).map(|s| s.bytes).sum();
        let is_closed_here = stretches.iter().any(|s| s.closes_loop && !is_in_call(s));
        if is_closed_here || 4 * call_bytes < 3 * all_bytes {
            break;
        }
        stretches.retain(is_in_call);
        stretches.iter_mut().for_each(|stretch| stretch.calls.end -= 1);
    }
    let file = heaviest(&stretches, |stretch| outermost(stretch).file, is_same_file)?;
    let places = stretches.iter().map(outermost).filter(|place| is_same_file(place.file, file));
    let lines = places.map(|place| place.line).filter(|&line| line != 0);
    Some(SourceRange { file, lines: lines.clone().min()?..=lines.max()? })
}

/// Paths are long, and equal ones are nearly always one string.
fn is_same_file(one: &str, other: &str) -> bool {
    std::ptr::eq(one, other) || one == other
}

fn is_same_place(one: Location, other: Location) -> bool {
    (one.line, one.column) == (other.line, other.column) && is_same_file(one.file, other.file)
}

/// The key that more than half of the bytes have, if there is one, and otherwise some key
/// (Boyer and Moore's vote).
fn heaviest<'s, K: Copy>(
    stretches: &[Stretch<'s>],
    key: impl Fn(&Stretch<'s>) -> K,
    is_same: impl Fn(K, K) -> bool,
) -> Option<K> {
    let votes = stretches.iter().map(|stretch| (key(stretch), stretch.bytes));
    let winner = votes.reduce(|(leader, lead), (key, bytes)| match is_same(leader, key) {
        true => (leader, lead + bytes),
        false if lead >= bytes => (leader, lead - bytes),
        false => (key, bytes - lead),
    });
    winner.map(|(key, _)| key)
}
