//! A layout in layers, by `dagre`. It is the clearest, but takes more than linear time.

use dagre::graph::{Graph, GraphOptions};
use dagre::{EdgeLabel, GraphLabel, LayoutOptions, NodeLabel, Point, Ranker};

use super::Edge;
use super::picture::{Layout, SELF_LOOP, Sketch};

const MOST_BLOCKS: usize = 400;
/// The lengths of the edges, counted in blocks and summed.
const MOST_BLOCKS_PASSED: usize = 8000;

/// An edge's ends and name in the layout, where one that closes a loop is turned to point down.
fn key(&(from, to, edge): &(usize, usize, Edge)) -> [String; 3] {
    let (top, bottom) = if edge.closes_loop { (to, from) } else { (from, to) };
    [top.to_string(), bottom.to_string(), format!("{from}{:?}", edge.kind)]
}

/// `None` if it would take too long.
pub(super) fn lay_out(sketch: &Sketch) -> Option<Layout> {
    if !(1..=MOST_BLOCKS).contains(&sketch.sizes.len()) || sketch.passed() > MOST_BLOCKS_PASSED {
        return None;
    }
    let kind = GraphOptions { directed: true, multigraph: true, compound: true };
    let mut graph = Graph::<NodeLabel, EdgeLabel>::with_options(kind);
    for (index, &(width, height)) in sketch.sizes.iter().enumerate() {
        graph
            .set_node(index.to_string(), Some(NodeLabel { width, height, ..NodeLabel::default() }));
    }
    for edge @ &(from, to, _) in &sketch.edges {
        let [top, bottom, name] = key(edge);
        // Falling through pulls hardest, so that code reads downwards as it does in a listing.
        let weight = if to == from + 1 { 4 } else { 1 };
        graph.set_edge(
            top,
            bottom,
            Some(EdgeLabel { weight, ..EdgeLabel::default() }),
            Some(&name),
        );
    }
    let options = LayoutOptions {
        nodesep: 2.0 * SELF_LOOP,
        edgesep: 14.0,
        ranksep: 32.0,
        ranker: Ranker::TightTree,
        ..LayoutOptions::default()
    };
    dagre::layout(&mut graph, Some(options));

    let center = |index: usize| {
        let node = graph.node(&index.to_string())?;
        Some(Point::new(node.x?, node.y?))
    };
    let route = |edge: &(usize, usize, Edge)| {
        let [top, bottom, name] = key(edge);
        let mut points = graph.edge(&top, &bottom, Some(&name))?.points.clone();
        if edge.2.closes_loop {
            points.reverse();
        }
        Some(points)
    };
    let &GraphLabel { width, height, .. } = graph.graph_label()?;
    Some(Layout {
        width,
        height,
        centers: (0..sketch.sizes.len()).map(center).collect::<Option<_>>()?,
        routes: sketch.edges.iter().map(route).collect::<Option<_>>()?,
    })
}
