//! A layout for graphs of any size: the blocks in one column, as in a listing, with the branches
//! on tracks beside it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use dagre::Point;

use super::picture::{Layout, Sketch};

const GAP: f64 = 24.0;
const TRACK_WIDTH: f64 = 9.0;
/// How far from a block's top or bottom a branch meets it.
const INSET: f64 = 10.0;

/// Branches that go down are on the right, and those that go up on the left.
pub(super) fn lay_out(sketch: &Sketch) -> Layout {
    let is_upward = |&(from, to, _): &(usize, usize, _)| to < from;
    let is_downward = |&(from, to, _): &(usize, usize, _)| to > from + 1;
    let mut tracks = vec![0; sketch.edges.len()];
    let left_tracks = assign_tracks(sketch, is_upward, &mut tracks);
    let right_tracks = assign_tracks(sketch, is_downward, &mut tracks);

    let widest = sketch.sizes.iter().map(|&(width, _)| width).fold(0.0, f64::max);
    let left = GAP + left_tracks as f64 * TRACK_WIDTH;
    let middle = left + widest / 2.0;
    let mut height = 0.0;
    let mut centers = Vec::with_capacity(sketch.sizes.len());
    for &(_, block_height) in &sketch.sizes {
        centers.push(Point::new(middle, height + block_height / 2.0));
        height += block_height + GAP;
    }

    let top = |block: usize| centers[block].y - sketch.sizes[block].1 / 2.0;
    let bottom = |block: usize| centers[block].y + sketch.sizes[block].1 / 2.0;
    let route = |(edge, &track): (&(usize, usize, _), &usize)| {
        let &(from, to, _) = edge;
        if !is_upward(edge) && !is_downward(edge) {
            return vec![Point::new(middle, bottom(from)), Point::new(middle, top(to))];
        }
        let side = if is_upward(edge) { -1.0 } else { 1.0 };
        let border = |block: usize| middle + side * sketch.sizes[block].0 / 2.0;
        let x = middle + side * (widest / 2.0 + GAP + track as f64 * TRACK_WIDTH);
        let leaves = bottom(from) - INSET;
        let arrives = top(to) + INSET;
        let corners = [(border(from), leaves), (x, leaves), (x, arrives), (border(to), arrives)];
        corners.map(|(x, y)| Point::new(x, y)).to_vec()
    };
    let routes = sketch.edges.iter().zip(&tracks).map(route).collect();
    let width = left + widest + GAP + right_tracks as f64 * TRACK_WIDTH;
    Layout { width, height, centers, routes }
}

/// Gives the edges of one side tracks on which they don't overlap, and returns how many that takes.
/// Edges to one block share a track.
fn assign_tracks(
    sketch: &Sketch,
    is_on_side: impl Fn(&(usize, usize, super::Edge)) -> bool,
    tracks: &mut [usize],
) -> usize {
    let on_side = || sketch.edges.iter().enumerate().filter(|(_, edge)| is_on_side(edge));
    let mut spans = vec![None; sketch.sizes.len()];
    for (_, &(from, to, _)) in on_side() {
        let (first, last) = spans[to].unwrap_or((to, to));
        spans[to] = Some((first.min(from), last.max(from)));
    }
    // From the bottom up, with the shorter of two that end together nearer to the blocks.
    let mut spans: Vec<_> =
        spans.iter().enumerate().filter_map(|(to, s)| Some(((*s)?, to))).collect();
    spans.sort_by_key(|&((first, last), _)| Reverse((last, first)));
    let mut track_to = vec![0; sketch.sizes.len()];
    let mut busy = BinaryHeap::new();
    let mut free = BinaryHeap::new();
    for ((first, last), to) in spans {
        while let Some(&(busy_from, track)) = busy.peek()
            && busy_from > last
        {
            busy.pop();
            free.push(Reverse(track));
        }
        track_to[to] = free.pop().map_or(busy.len(), |Reverse(track)| track);
        busy.push((first, track_to[to]));
    }
    on_side().for_each(|(index, &(_, to, _))| tracks[index] = track_to[to]);
    busy.len() + free.len()
}
