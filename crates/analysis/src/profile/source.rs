//! The source lines that a loop comes from.

use std::ops::RangeInclusive;

use gpuobj_symbolize::{Calls, Error, LineRow, Location, ScopeId};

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
    start: u64,
    bytes: u64,
    /// Where its line table has it.
    own_place: Location<'s>,
    /// The outermost call that leads to it and has not been stepped into, with its place.
    call: Option<(ScopeId, Location<'s>)>,
    /// Whether it ends in a branch back to the loop's head.
    closes_loop: bool,
}

impl<'s> Stretch<'s> {
    fn place(&self) -> Location<'s> {
        self.call.map_or(self.own_place, |(_, place)| place)
    }
}

/// For each of a function's loops, the lines of its own instructions, in the innermost inlined
/// function that holds most of them and the branch that closes the loop.
#[doc(hidden)]
pub fn loop_sources<'s>(
    function: &Function,
    calls: &mut Calls<'s>,
) -> Result<Vec<Option<SourceRange<'s>>>, Error> {
    let mut sources = vec![None; function.loops().len()];
    if !calls.symbolizer().has_debug_info() {
        return Ok(sources);
    }
    let mut stretches = Vec::new();
    for each in function.loops() {
        stretches.clear();
        let blocks = function.loop_blocks(each.id).iter().map(|&id| &function.blocks()[id]);
        for block in blocks.take_while(|block| block.innermost_loop == Some(each.id)) {
            add_stretches(block, is_latch(block, each), calls, &mut stretches)?;
        }
        sources[each.id] = common_lines(&mut stretches, calls)?;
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

fn add_stretches<'s>(
    block: &BasicBlock,
    is_latch: bool,
    calls: &mut Calls<'s>,
    stretches: &mut Vec<Stretch<'s>>,
) -> Result<(), Error> {
    let whole = calls.function_at(block.addresses.start)?;
    for LineRow { addresses, location, .. } in
        calls.symbolizer().line_rows(block.addresses.clone())?
    {
        if location.line == 0 {
            continue;
        }
        stretches.push(Stretch {
            start: addresses.start,
            bytes: addresses.end - addresses.start,
            own_place: location,
            call: whole.map_or(Ok(None), |whole| calls.call_in(whole, addresses.start))?,
            closes_loop: is_latch && addresses.end == block.addresses.end,
        });
    }
    Ok(())
}

fn common_lines<'s>(
    stretches: &mut Vec<Stretch<'s>>,
    calls: &mut Calls<'s>,
) -> Result<Option<SourceRange<'s>>, Error> {
    // Each round looks at the outermost place that is left, and may then step into the call there.
    while let Some(place) = heaviest(stretches, Stretch::place, is_same_place) {
        let is_in_call = |s: &Stretch<'s>| s.call.is_some_and(|(_, at)| is_same_place(at, place));
        let all_bytes: u64 = stretches.iter().map(|stretch| stretch.bytes).sum();
        let call_bytes: u64 = stretches.iter().filter(|s| is_in_call(s)).map(|s| s.bytes).sum();
        let is_closed_here = stretches.iter().any(|s| s.closes_loop && !is_in_call(s));
        if is_closed_here || 4 * call_bytes < 3 * all_bytes {
            break;
        }
        stretches.retain(is_in_call);
        for stretch in stretches.iter_mut() {
            stretch.call =
                stretch.call.map_or(Ok(None), |(call, _)| calls.call_in(call, stretch.start))?;
        }
    }
    Ok(lines_in_main_file(stretches))
}

fn lines_in_main_file<'s>(stretches: &[Stretch<'s>]) -> Option<SourceRange<'s>> {
    let file = heaviest(stretches, |stretch| stretch.place().file, is_same_file)?;
    let places =
        stretches.iter().map(Stretch::place).filter(|place| is_same_file(place.file, file));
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
