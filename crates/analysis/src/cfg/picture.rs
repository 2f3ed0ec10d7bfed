//! A control-flow graph as SVG, laid out by `dagre`.

use dagre::{EdgeLabel, GraphLabel, LayoutOptions, NodeLabel, Point, Ranker};

use super::{Detail, Edge, EdgeKind, Graph, Unit};
use crate::svg::{CHARACTER_WIDTH, LINE_HEIGHT, Svg};
use crate::{Error, text};

/// Layout takes more than linear time in the blocks, and in the blocks that edges pass by.
const MOST_BLOCKS: usize = 400;
const MOST_BLOCKS_PASSED: usize = 8000;

const MARGIN: f64 = 16.0;
const PADDING: f64 = 8.0;
const BAR_HEIGHT: f64 = 6.0;
/// How far a block's edge to itself reaches out.
const SELF_LOOP: f64 = 26.0;
const LEAST_WIDTH: f64 = 640.0;
const HEADER_HEIGHT: f64 = MARGIN + 4.5 * LINE_HEIGHT;

const LEGEND: [(&str, Edge); 4] = [
    ("taken", Edge { to: 0, kind: EdgeKind::Taken, closes_loop: false }),
    ("not taken", Edge { to: 0, kind: EdgeKind::NotTaken, closes_loop: false }),
    ("always", Edge { to: 0, kind: EdgeKind::Always, closes_loop: false }),
    ("closes a loop", Edge { to: 0, kind: EdgeKind::Always, closes_loop: true }),
];

type Layout = dagre::graph::Graph<NodeLabel, EdgeLabel>;

fn box_size(caption: &[String]) -> (f64, f64) {
    let columns = caption.iter().map(|line| line.chars().count()).max().unwrap_or(0);
    let height = caption.len() as f64 * LINE_HEIGHT + BAR_HEIGHT;
    (columns as f64 * CHARACTER_WIDTH + 2.0 * PADDING, height + 2.0 * PADDING)
}

/// An edge's ends and name in the layout, where one that closes a loop is turned to point down.
fn edge_key(from: usize, edge: &Edge) -> [String; 3] {
    let (top, bottom) = if edge.closes_loop { (edge.to, from) } else { (from, edge.to) };
    [top.to_string(), bottom.to_string(), format!("{from}{:?}", edge.kind)]
}

impl Graph {
    /// The graph as an SVG picture.
    ///
    /// # Errors
    /// [`Error::TooLargeToDraw`] for more than 400 blocks, or for a tangle of long edges.
    pub fn to_svg(&self, detail: Detail) -> Result<String, Error> {
        let passed: usize = self.edges().map(|(from, edge)| from.abs_diff(edge.to)).sum();
        if self.blocks.len() > MOST_BLOCKS || passed > MOST_BLOCKS_PASSED {
            return Err(Error::TooLargeToDraw {
                blocks: self.blocks.len(),
                passed,
                most_blocks: MOST_BLOCKS,
                most_passed: MOST_BLOCKS_PASSED,
            });
        }
        let captions: Vec<_> = (0..self.blocks.len()).map(|n| self.caption(n, detail)).collect();
        let layout = self.lay_out(&captions);
        let size = layout.graph_label::<GraphLabel>().filter(|_| !captions.is_empty());
        let (graph_width, height) = size.map_or((0.0, 0.0), |size| (size.width, size.height));
        let width = (graph_width + 2.0 * (MARGIN + SELF_LOOP)).max(LEAST_WIDTH);

        let mut svg = Svg::new(width, HEADER_HEIGHT + height + MARGIN);
        self.draw_header(&mut svg, width);
        let left = (width - graph_width) / 2.0;
        svg.element(format_args!("<g transform='translate({left:.1} {HEADER_HEIGHT})'>"));
        for (from, edge) in self.edges() {
            let [top, bottom, name] = edge_key(from, edge);
            if let Some(route) = layout.edge(&top, &bottom, Some(&name)) {
                let mut points = route.points.clone();
                if edge.closes_loop {
                    points.reverse();
                }
                draw_edge(&mut svg, edge, &points);
            }
        }
        for (index, caption) in captions.iter().enumerate() {
            if let Some(&NodeLabel { x: Some(x), y: Some(y), .. }) = layout.node(&index.to_string())
            {
                self.draw_block(&mut svg, index, caption, Point { x, y });
            }
        }
        svg.element(format_args!("</g>"));
        Ok(svg.finish())
    }

    fn edges(&self) -> impl Iterator<Item = (usize, &Edge)> {
        let blocks = self.blocks.iter().enumerate();
        blocks.flat_map(|(from, block)| block.edges.iter().map(move |edge| (from, edge)))
    }

    fn lay_out(&self, captions: &[Vec<String>]) -> Layout {
        let kind = dagre::graph::GraphOptions { directed: true, multigraph: true, compound: true };
        let mut layout = Layout::with_options(kind);
        for (index, caption) in captions.iter().enumerate() {
            let (width, height) = box_size(caption);
            let node = NodeLabel { width, height, ..NodeLabel::default() };
            layout.set_node(index.to_string(), Some(node));
        }
        for (from, edge) in self.edges().filter(|(from, edge)| *from != edge.to) {
            let [top, bottom, name] = edge_key(from, edge);
            // Falling through pulls hardest, so that code reads downwards as it does in a listing.
            let weight = if edge.to == from + 1 { 4 } else { 1 };
            let route = EdgeLabel { weight, ..EdgeLabel::default() };
            layout.set_edge(top, bottom, Some(route), Some(&name));
        }
        let options = LayoutOptions {
            nodesep: 2.0 * SELF_LOOP,
            edgesep: 14.0,
            ranksep: 32.0,
            ranker: Ranker::TightTree,
            ..LayoutOptions::default()
        };
        if !captions.is_empty() {
            dagre::layout(&mut layout, Some(options));
        }
        layout
    }

    fn draw_header(&self, svg: &mut Svg, width: f64) {
        let columns = ((width - 2.0 * MARGIN) / CHARACTER_WIDTH) as usize;
        svg.with_tip(&self.title, |svg| {
            svg.text(MARGIN, MARGIN, "font-weight='bold'", &text::shorten(&self.title, columns));
        });
        let advance = |name: &str| (name.len() + 2) as f64 * CHARACTER_WIDTH;
        let (mut x, y) = (MARGIN, MARGIN + 1.4 * LINE_HEIGHT);
        for (name, edge) in LEGEND {
            draw_edge(svg, &edge, &[Point::new(x, y + 8.0), Point::new(x + 24.0, y + 8.0)]);
            svg.text(x + 28.0, y, "", name);
            x += 28.0 + advance(name);
        }
        let (mut x, y) = (MARGIN, y + 1.2 * LINE_HEIGHT);
        let used = |unit: &Unit| self.blocks.iter().any(|block| block.mix.count(*unit) > 0);
        for unit in Unit::ALL.into_iter().filter(used) {
            svg.rectangle([x, y + 3.0, 10.0, 10.0], format_args!("fill='{}'", unit.color()));
            svg.text(x + 14.0, y, "", unit.name());
            x += 14.0 + advance(unit.name());
        }
    }

    fn draw_block(&self, svg: &mut Svg, index: usize, caption: &[String], center: Point) {
        let block = &self.blocks[index];
        let (width, height) = box_size(caption);
        let (left, top) = (center.x - width / 2.0, center.y - height / 2.0);
        for edge in block.edges.iter().filter(|edge| edge.to == index) {
            let turns = [(0.0, 14.0), (SELF_LOOP, 18.0), (SELF_LOOP, -18.0), (0.0, -14.0)];
            let points = turns.map(|(x, y)| Point::new(left + width + x, center.y + y));
            draw_edge(svg, edge, &points);
        }
        let outline = format_args!("rx='4' fill='{}' stroke='#57606a'", block.fill());
        svg.rectangle([left, top, width, height], outline);
        let mut y = top + PADDING - 2.0;
        for (row, line) in caption.iter().enumerate() {
            svg.text(left + PADDING, y, if row == 0 { "font-weight='bold'" } else { "" }, line);
            y += LINE_HEIGHT;
        }
        let mut x = left + PADDING;
        for (unit, count) in block.mix.iter() {
            let share = (width - 2.0 * PADDING) * count as f64 / block.instructions as f64;
            svg.rectangle([x, y + 3.0, share, BAR_HEIGHT], format_args!("fill='{}'", unit.color()));
            x += share;
        }
    }
}

/// A line through the points with its corners rounded, and an arrowhead at the last.
fn draw_edge(svg: &mut Svg, edge: &Edge, points: &[Point]) {
    let ([first, ..], [.., before, last]) = (points, points) else { return };
    let mut path = format!("M{:.1} {:.1}", first.x, first.y);
    for corner in points.windows(3) {
        let (entry, exit) = (towards(&corner[1], &corner[0]), towards(&corner[1], &corner[2]));
        let Point { x, y } = corner[1];
        path +=
            &format!("L{:.1} {:.1}Q{x:.1} {y:.1} {:.1} {:.1}", entry.x, entry.y, exit.x, exit.y);
    }
    let (color, width) = (edge.color(), if edge.closes_loop { 2.2 } else { 1.3 });
    let Point { x, y } = last;
    svg.element(format_args!(
        "<path d='{path}L{x:.1} {y:.1}' fill='none' stroke='{color}' stroke-width='{width}'/>"
    ));
    let angle = (y - before.y).atan2(x - before.x).to_degrees();
    svg.element(format_args!(
        "<path d='M1 0L-8 4L-8 -4Z' fill='{color}' transform='translate({x:.1} {y:.1}) rotate({angle:.0})'/>"
    ));
}

/// Where the rounding of a corner meets the line to its neighbour.
fn towards(corner: &Point, neighbour: &Point) -> Point {
    const RADIUS: f64 = 20.0;
    let (x, y) = (neighbour.x - corner.x, neighbour.y - corner.y);
    let share = (RADIUS / x.hypot(y)).min(0.5);
    Point::new(corner.x + x * share, corner.y + y * share)
}
