//! The source lines that a loop comes from.

use std::ops::RangeInclusive;

use gpuobj_symbolize::{Calls, Error, Found, LineRow, Location, ScopeId, Symbolizer};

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
    let symbolizer = calls.symbolizer();
    if sources.is_empty() || !symbolizer.has_debug_info() {
        return Ok(sources);
    }
    let mut stretches = Vec::new();
    for each in function.loops() {
        stretches.clear();
        let blocks = function.loop_blocks(each.id).iter().map(|&id| &function.blocks()[id]);
        for block in blocks.take_while(|block| block.innermost_loop == Some(each.id)) {
            add_stretches(block, is_latch(block, each), symbolizer, &mut stretches)?;
        }
        if let Some(whole) = calls.function_at(function.blocks()[each.head].addresses.start)? {
            descend(&mut stretches, whole, calls)?;
        }
        sources[each.id] = lines_in_main_file(&stretches);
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

/// Adds a block's stretches, as if the function had no inlined calls.
fn add_stretches<'s>(
    block: &BasicBlock,
    is_latch: bool,
    symbolizer: &'s Symbolizer,
    stretches: &mut Vec<Stretch<'s>>,
) -> Result<(), Error> {
    symbolizer.each_line_row(block.addresses.clone(), |LineRow { addresses, location, .. }| {
        stretches.extend((location.line != 0).then_some(Stretch {
            start: addresses.start,
            bytes: addresses.end - addresses.start,
            own_place: location,
            call: None,
            closes_loop: is_latch && addresses.end == block.addresses.end,
        }));
    })
}

/// Gives each stretch the next call on the way to it. They are in the order of their addresses, and
/// those that have no call yet are in the scope `whole`.
fn step_in<'s>(
    stretches: &mut [Stretch<'s>],
    whole: ScopeId,
    calls: &mut Calls<'s>,
) -> Result<(), Error> {
    let mut latest: Option<(ScopeId, Found)> = None;
    for stretch in stretches {
        let scope = stretch.call.map_or(whole, |(call, _)| call);
        let found = match latest {
            Some((asked, found)) if asked == scope && stretch.start < found.until => found,
            _ => latest.insert((scope, calls.call_in(scope, stretch.start)?)).1,
        };
        stretch.call = found.call;
    }
    Ok(())
}

/// Steps into the call that holds most of the stretches and the loop's end, for as long as there is one.
fn descend<'s>(
    stretches: &mut Vec<Stretch<'s>>,
    whole: ScopeId,
    calls: &mut Calls<'s>,
) -> Result<(), Error> {
    loop {
        step_in(stretches, whole, calls)?;
        let Some(place) = heaviest(stretches, Stretch::place, is_same_place) else { return Ok(()) };
        let is_in_call = |s: &Stretch<'s>| s.call.is_some_and(|(_, at)| is_same_place(at, place));
        let others = || stretches.iter().filter(|stretch| !is_in_call(stretch));
        let all_bytes: u64 = stretches.iter().map(|stretch| stretch.bytes).sum();
        let other_bytes: u64 = others().map(|stretch| stretch.bytes).sum();
        if 4 * other_bytes > all_bytes || other_bytes > 0 && others().any(|it| it.closes_loop) {
            return Ok(());
        }
        if other_bytes > 0 {
            stretches.retain(is_in_call);
        }
    }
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
