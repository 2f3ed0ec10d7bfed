//! A control-flow graph as SVG.

use dagre::Point;

use super::{Detail, Edge, EdgeKind, Graph, SPILL_COLOR, Shown, Unit, column, layers};
use crate::svg::{CHARACTER_WIDTH, LINE_HEIGHT, Svg};
use crate::{Error, text};

/// A picture of more blocks would be too tall for a viewer to open.
const MOST_BLOCKS: usize = 5000;

const MARGIN: f64 = 16.0;
const PADDING: f64 = 8.0;
const BAR_HEIGHT: f64 = 6.0;
/// How far a block's edge to itself reaches out.
pub(super) const SELF_LOOP: f64 = 26.0;
const LEAST_WIDTH: f64 = 640.0;
const HEADER_HEIGHT: f64 = MARGIN + 4.5 * LINE_HEIGHT;

const LEGEND: [(&str, Edge); 4] = [
    ("taken", Edge { to: 0, kind: EdgeKind::Taken, closes_loop: false }),
    ("not taken", Edge { to: 0, kind: EdgeKind::NotTaken, closes_loop: false }),
    ("always", Edge { to: 0, kind: EdgeKind::Always, closes_loop: false }),
    ("closes a loop", Edge { to: 0, kind: EdgeKind::Always, closes_loop: true }),
];

/// What is to be laid out.
pub(super) struct Sketch {
    /// Each box's width and height.
    pub sizes: Vec<(f64, f64)>,
    /// Each with the positions of two different boxes: where it starts and where it ends.
    pub edges: Vec<(usize, usize, Edge)>,
}

impl Sketch {
    /// The lengths of the edges, counted in boxes and summed.
    pub fn passed(&self) -> usize {
        self.edges.iter().map(|&(from, to, _)| from.abs_diff(to)).sum()
    }
}

/// Where the parts of a [`Sketch`] go.
pub(super) struct Layout {
    pub width: f64,
    pub height: f64,
    /// For each box.
    pub centers: Vec<Point>,
    /// For each edge.
    pub routes: Vec<Vec<Point>>,
}

fn box_size(caption: &[String]) -> (f64, f64) {
    let columns = caption.iter().map(|line| line.chars().count()).max().unwrap_or(0);
    let height = caption.len() as f64 * LINE_HEIGHT + BAR_HEIGHT;
    (columns as f64 * CHARACTER_WIDTH + 2.0 * PADDING, height + 2.0 * PADDING)
}

impl Graph {
    /// The graph as an SVG picture. Past 400 blocks, or with a tangle of long edges, the blocks
    /// are in one column.
    ///
    /// # Errors
    /// [`Error::TooLargeToDraw`] for more than 5,000 blocks.
    pub fn to_svg(&self, detail: Detail) -> Result<String, Error> {
        let boxes: Vec<_> = self.boxes().collect();
        let position = |block: usize| boxes.partition_point(|&earlier| earlier < block);
        let edges = self.edges().filter(|&(from, edge)| from != edge.to);
        let captions: Vec<_> = boxes.iter().map(|&index| self.caption(index, detail)).collect();
        let sketch = Sketch {
            sizes: captions.iter().map(|caption| box_size(caption)).collect(),
            edges: edges.map(|(from, &edge)| (position(from), position(edge.to), edge)).collect(),
        };
        if boxes.len() > MOST_BLOCKS {
            return Err(Error::TooLargeToDraw {
                blocks: boxes.len(),
                passed: sketch.passed(),
                most_blocks: MOST_BLOCKS,
                most_passed: usize::MAX,
            });
        }
        let layout = layers::lay_out(&sketch).unwrap_or_else(|| column::lay_out(&sketch));
        let width = (layout.width + 2.0 * (MARGIN + SELF_LOOP)).max(LEAST_WIDTH);

        let mut svg = Svg::new(width, HEADER_HEIGHT + layout.height + MARGIN);
        self.draw_header(&mut svg, width);
        let left = (width - layout.width) / 2.0;
        svg.element(format_args!("<g transform='translate({left:.1} {HEADER_HEIGHT})'>"));
        for ((.., edge), route) in sketch.edges.iter().zip(&layout.routes) {
            draw_edge(&mut svg, edge, route);
        }
        for ((&index, caption), center) in boxes.iter().zip(&captions).zip(layout.centers) {
            self.draw_block(&mut svg, index, caption, center);
        }
        svg.element(format_args!("</g>"));
        Ok(svg.finish())
    }

    fn draw_header(&self, svg: &mut Svg, width: f64) {
        let columns = ((width - 2.0 * MARGIN) / CHARACTER_WIDTH) as usize;
        svg.with_tip(&self.title, |svg| {
            svg.text(MARGIN, MARGIN, "font-weight='bold'", &text::shorten(&self.title, columns));
        });
        let advance = |name: &str| (name.len() + 2) as f64 * CHARACTER_WIDTH;
        let mut x = MARGIN;
        let y = MARGIN + 1.4 * LINE_HEIGHT;
        for (name, edge) in LEGEND {
            draw_edge(svg, &edge, &[Point::new(x, y + 8.0), Point::new(x + 24.0, y + 8.0)]);
            svg.text(x + 28.0, y, "", name);
            x += 28.0 + advance(name);
        }
        let mut x = MARGIN;
        let y = y + 1.2 * LINE_HEIGHT;
        let used = |unit: &Unit| self.drawn().any(|(_, block)| block.mix.count(*unit) > 0);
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
        let is_full = self.shown[index] == Shown::Fully;
        for edge in block.edges.iter().filter(|edge| is_full && edge.to == index) {
            let turns = [(0.0, 14.0), (SELF_LOOP, 18.0), (SELF_LOOP, -18.0), (0.0, -14.0)];
            let points = turns.map(|(x, y)| Point::new(left + width + x, center.y + y));
            draw_edge(svg, edge, &points);
        }
        let (stroke, stroke_width) =
            if self.spills(index) { (SPILL_COLOR, 2.5) } else { ("#57606a", 1.0) };
        let fill = self.fill(index);
        let outline =
            format_args!("rx='4' fill='{fill}' stroke='{stroke}' stroke-width='{stroke_width}'");
        svg.rectangle([left, top, width, height], outline);
        let mut y = top + PADDING - 2.0;
        for (row, line) in caption.iter().enumerate() {
            svg.text(left + PADDING, y, if row == 0 { "font-weight='bold'" } else { "" }, line);
            y += LINE_HEIGHT;
        }
        let mut x = left + PADDING;
        for (unit, count) in block.mix.iter().filter(|_| is_full) {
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
