//! The paths that a wave can take through a function, and those that one of its lanes can.
//!
//! A lane has paths that the wave doesn't: it skips a masked region that has no branch around it.
//! And it lacks some, since it runs exactly one side of an `if` with an `else`. The instructions that
//! flip `exec` between the sides are therefore two nodes, one for the lanes of each side. A block
//! that branches on a flag likewise has a node for each way into it that settles the flag.

use std::collections::BTreeMap;

use super::flags::{self, Route};
use super::flow::{Edges, Transfer};
use super::masks::{Region, Regions, Skip};
use super::touches::{Bits, Touch, Touches};
use crate::model::routine::without_padding;
use crate::model::{BasicBlock, BlockId, Function, InstId, InstRange};

pub(super) struct Paths {
    /// The blocks, cut where lanes leave and join. They are the first nodes of each graph.
    pub segments: Vec<InstRange>,
    /// The segments that no known path from the entry leads to.
    unreached: Vec<usize>,
    wave_forward: Edges,
    wave_backward: Edges,
    /// `None` if each lane has just the paths of the wave.
    lanes: Option<Lanes>,
}

struct Lanes {
    backward: Edges,
    /// For each node after the segments, the segment that it is another node of.
    twins: Vec<usize>,
    /// For each segment, the lanes that are off while it runs, as a position in `waiting`.
    waiting_in: Vec<Option<usize>>,
    waiting: Vec<Waiting>,
}

/// Lanes that are off where the code has no branch for them to take.
struct Waiting {
    /// The node at which they go on.
    node: usize,
    /// Other lanes that were off already, as an earlier position in the same list.
    with: Option<usize>,
}

/// What is needed after a segment.
#[derive(Clone, Copy)]
pub(super) struct After {
    /// By the lanes that run it.
    pub live: Bits,
    /// By the lanes that wait for it to end, so that none of its writes frees these.
    pub held: Bits,
}

impl Paths {
    pub fn new(function: &Function, regions: &Regions, touches: &Touches) -> Self {
        let segments = segments(function, regions);
        let mut first_segments = Vec::with_capacity(function.blocks().len() + 1);
        let mut starts = function.blocks().iter().map(|block| block.insts.start).peekable();
        for (index, segment) in segments.iter().enumerate() {
            first_segments.extend(starts.next_if_eq(&segment.start).map(|_| index));
        }
        first_segments.push(segments.len());

        let mut edges = Vec::with_capacity(2 * segments.len());
        let mut unreached = Vec::new();
        for block in function.blocks() {
            let first = first_segments[block.id];
            let last = first_segments[block.id.index() + 1] - 1;
            edges.extend((first..last).map(|segment| (segment, segment + 1)));
            edges.extend(block.successors().iter().map(|to| (last, first_segments[to.block])));
            unreached.extend(is_entered_unseen(function, block).then_some(first));
        }
        let routes = flags::routes(function, touches, &regions.on_vcc);
        let has_own_paths = regions.all.len() + regions.untaken.len() + routes.len() > 0;
        let builder = LaneBuilder { function, regions, routes: &routes, segments: &segments };
        Self {
            unreached,
            wave_forward: Edges::new(segments.len(), edges.iter().copied()),
            wave_backward: Edges::new(segments.len(), edges.iter().map(|&(from, to)| (to, from))),
            lanes: has_own_paths.then(|| builder.build(&edges)),
            segments,
        }
    }

    /// Each segment's position, with its share of a group's touches.
    #[inline]
    pub fn split<'t>(
        &self,
        mut touches: &'t mut [Touch],
    ) -> impl Iterator<Item = (usize, &'t mut [Touch])> {
        self.segments.iter().enumerate().map(move |(index, segment)| {
            let count = touches.iter().take_while(|touch| touch.inst < segment.end).count();
            (index, touches.split_off_mut(..count).unwrap_or_default())
        })
    }

    /// For each segment, what any path of the wave carries to its start, from the entry and from
    /// code that only an unknown branch can lead to.
    pub fn forward(&self, transfers: &[Transfer], at_entry: Bits, at_unreached: Bits) -> Vec<Bits> {
        let mut before = vec![0; transfers.len()];
        before.iter_mut().take(1).for_each(|entry| *entry = at_entry);
        self.unreached.iter().for_each(|&segment| before[segment] = at_unreached);
        self.wave_forward.spread(&mut before, 0..transfers.len(), |segment| transfers[segment]);
        before
    }

    /// For each segment, what any path carries back to its end: any lane's path, or else the wave's.
    pub fn backward(&self, transfers: &[Transfer], by_lane: bool) -> Vec<After> {
        let lanes = self.lanes.as_ref().filter(|_| by_lane);
        let edges = lanes.map_or(&self.wave_backward, |lanes| &lanes.backward);
        let twins = lanes.map_or(&[][..], |lanes| &lanes.twins);
        let count = transfers.len();
        let transfer = |node: usize| transfers[node.checked_sub(count).map_or(node, |n| twins[n])];
        let mut after = vec![0; edges.nodes()];
        edges.spread(&mut after, (0..edges.nodes()).rev(), transfer);

        let mut all: Vec<_> = after[..count].iter().map(|&live| After { live, held: 0 }).collect();
        let Some(lanes) = lanes else { return all };
        for (&segment, &live) in twins.iter().zip(&after[count..]) {
            all[segment].live |= live;
        }
        let mut held = Vec::with_capacity(lanes.waiting.len());
        for &Waiting { node, with } in &lanes.waiting {
            held.push(transfer(node).apply(after[node]) | with.map_or(0, |earlier| held[earlier]));
        }
        for (after, waiting) in all.iter_mut().zip(&lanes.waiting_in) {
            after.held = waiting.map_or(0, |waiting| held[waiting]);
        }
        all
    }
}

/// Whether only a branch that is not known can lead to a block. Padding that aligns a loop is never run.
fn is_entered_unseen(function: &Function, block: &BasicBlock) -> bool {
    let is_code =
        || function.insts_in(block.insts).any(|inst| !without_padding(inst.bytes).is_empty());
    !block.is_reachable && function.predecessors(block.id).is_empty() && is_code()
}

fn segments(function: &Function, regions: &Regions) -> Vec<InstRange> {
    let mut cuts: Vec<_> = function.blocks().iter().map(|block| block.insts.start).collect();
    cuts.push(function.all().end);
    for region in &regions.all {
        cuts.extend(region.flip.map(|flip| flip.start));
        match region.skip {
            Some(Skip::Branch(_)) => {}
            Some(Skip::Until(end)) => cuts.extend([region.start, end]),
            None => cuts.extend(region.flip.map(|_| region.start)),
        }
    }
    cuts.sort();
    cuts.dedup();
    cuts.array_windows().map(|&[start, end]| InstRange { start, end }).collect()
}

struct LaneBuilder<'a> {
    function: &'a Function<'a>,
    regions: &'a Regions,
    routes: &'a [Route],
    segments: &'a [InstRange],
}

impl LaneBuilder<'_> {
    fn segment_of(&self, inst: InstId) -> usize {
        self.segments.partition_point(|segment| segment.end <= inst)
    }

    /// The segment of the flip that switches a region's lanes on again, if a flip does.
    fn waking_flip(&self, region: &Region, skip: Skip) -> Option<usize> {
        let Regions { all, changes, .. } = self.regions;
        let change = match skip {
            Skip::Until(inst) => inst,
            Skip::Branch(block) => {
                let insts = self.function.blocks()[block].insts;
                let first = changes.get(changes.partition_point(|&inst| inst < insts.start))?;
                Some(*first).filter(|&inst| inst < insts.end)?
            }
        };
        let flip = all.get(all.partition_point(|next| next.start <= change))?.flip?;
        (flip.start == change && flip.wakes(region)).then(|| self.segment_of(change))
    }

    /// For an edge into a block of one segment, the segment that a wave must go on to from there.
    fn settled_ways(&self) -> BTreeMap<(usize, usize), usize> {
        let blocks = self.function.blocks();
        let first = |block: BlockId| self.segment_of(blocks[block].insts.start);
        let last = |block: BlockId| self.segment_of(blocks[block].last());
        let routes = self.routes.iter().filter(|it| first(it.through) == last(it.through));
        routes.map(|it| ((last(it.from), first(it.through)), first(it.to))).collect()
    }

    fn build(&self, wave_edges: &[(usize, usize)]) -> Lanes {
        let count = self.segments.len();
        let mut twins = Vec::new();
        let mut twin_of = vec![None; count];
        // For each segment, the wave's edge from it that only the lanes that are off take.
        let mut branch_from = vec![None; count];
        let mut edges = Vec::with_capacity(wave_edges.len() + self.regions.all.len());
        let mut waiting = Vec::new();
        let mut waiting_in = vec![None; count];
        // For each region, its innermost entry in `waiting`, and each entry's segments.
        let mut waiting_of: Vec<Option<usize>> = Vec::with_capacity(self.regions.all.len());
        let mut spans = Vec::new();
        for region in &self.regions.all {
            let around = region.parent.and_then(|parent| waiting_of[parent]);
            waiting_of.push(around);
            let Some(skip) = region.skip else { continue };
            let from = self.segment_of(InstId::new(region.start.index() - 1));
            let to = self.segment_of(match skip {
                Skip::Branch(block) => self.function.blocks()[block].insts.start,
                Skip::Until(inst) => inst,
            });
            let flip = self.waking_flip(region, skip);
            let node = flip.map_or(to, |flip| {
                *twin_of[flip].get_or_insert_with(|| {
                    twins.push(flip);
                    count + twins.len() - 1
                })
            });
            edges.push((from, node));
            match skip {
                Skip::Until(_) => {
                    waiting_of.last_mut().into_iter().for_each(|own| *own = Some(waiting.len()));
                    spans.push((from + 1..to, waiting.len()));
                    waiting.push(Waiting { node, with: around });
                }
                Skip::Branch(_) => {
                    branch_from[from] = Some(to);
                    if flip.is_some_and(|flip| flip != to) {
                        waiting_in[to] = Some(waiting.len());
                        waiting.push(Waiting { node, with: None });
                    }
                }
            }
        }
        for &(from, to) in &self.regions.untaken {
            let blocks = self.function.blocks();
            branch_from[self.segment_of(blocks[from].last())] =
                Some(self.segment_of(blocks[to].insts.start));
        }
        mark_innermost(&spans, &mut waiting_in);

        // The lanes that a flip switches on run what follows it. Those that it switches off skip that.
        let settled = self.settled_ways();
        for &(from, to) in wave_edges {
            if branch_from[from].take_if(|skipped| *skipped == to).is_some() {
                continue;
            }
            let source = twin_of[from].unwrap_or(from);
            match settled.get(&(from, to)).filter(|_| twin_of[to].is_none()) {
                Some(&next) => {
                    let twin = count + twins.len();
                    twins.push(to);
                    edges.extend([(source, twin), (twin, next)]);
                }
                None => edges.push((source, to)),
            }
        }
        let backward = Edges::new(count + twins.len(), edges.iter().map(|&(from, to)| (to, from)));
        Lanes { backward, twins, waiting_in, waiting }
    }
}

/// Gives each place the value of the innermost span around it. The spans nest, and are in order.
fn mark_innermost(spans: &[(std::ops::Range<usize>, usize)], places: &mut [Option<usize>]) {
    let mut spans = spans.iter().peekable();
    let mut around = Vec::new();
    for (index, place) in places.iter_mut().enumerate() {
        around.extend(std::iter::from_fn(|| spans.next_if(|(span, _)| span.start <= index)));
        while around.pop_if(|(span, _)| span.end <= index).is_some() {}
        *place = around.last().map(|&&(_, value)| value).or(*place);
    }
}
