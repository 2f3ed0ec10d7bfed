//! A breakdown as rectangles: the targets with their sections, and below them the code by kernel.

use streemap::Rect;

use super::{Breakdown, Part, Purpose, largest_first};
use crate::svg::{CHARACTER_WIDTH, LINE_HEIGHT, Svg};
use crate::text;

const WIDTH: f64 = 1280.0;
const PANEL_HEIGHT: f64 = 420.0;
const MARGIN: f64 = 12.0;
const INSET: f64 = 3.0;
/// Kernels of a smaller area are drawn as one.
const LEAST_AREA: f64 = 250.0;

fn color(purpose: Option<Purpose>) -> &'static str {
    match purpose {
        Some(Purpose::Code) => "#9cd9a8",
        Some(Purpose::Data) => "#ffe08a",
        Some(Purpose::Metadata) => "#a5d0ff",
        Some(Purpose::DebugInfo) => "#ffc1b3",
        Some(Purpose::Symbols) => "#d8c2fb",
        _ => "#dde2e7",
    }
}

/// The parts, which come largest first, each with its share of an area.
fn tiles(area: Rect<f64>, parts: Vec<Part>) -> Vec<(Part, Rect<f64>)> {
    if area.w < 1.0 || area.h < 1.0 || parts.is_empty() {
        return Vec::new();
    }
    let mut tiles: Vec<_> = parts.into_iter().map(|part| (part, area)).collect();
    streemap::squarify(area, &mut tiles, |(part, _)| part.bytes as f64, |tile, at| tile.1 = at);
    tiles
}

/// Merges the parts that would be too small to see.
fn visible(mut parts: Vec<Part>, area: Rect<f64>) -> Vec<Part> {
    let total: u64 = parts.iter().map(|part| part.bytes).sum();
    let least = total as f64 * LEAST_AREA / (area.w * area.h);
    let small = parts.split_off(parts.partition_point(|part| part.bytes as f64 >= least));
    let (name, bytes) =
        (format!("{} more", small.len()), small.iter().map(|part| part.bytes).sum());
    if bytes > 0 {
        let position = parts.partition_point(|part| part.bytes >= bytes);
        parts.insert(position, Part { name, bytes, ..Part::default() });
    }
    parts
}

struct Treemap<'a> {
    svg: Svg,
    size: &'a dyn Fn(u64) -> String,
}

impl Treemap<'_> {
    fn tile(&mut self, within: &str, part: &Part, at: Rect<f64>, fill: &str) {
        let size = (self.size)(part.bytes);
        let columns = ((at.w - 2.0 * INSET) / CHARACTER_WIDTH) as usize;
        let rows = ((at.h - INSET) / LINE_HEIGHT) as usize;
        // In a small tile, a namespace would crowd out the name.
        let last = part.name.rsplit("::").next().filter(|_| part.name.len() > columns);
        let mut lines =
            text::wrap(last.unwrap_or(&part.name), columns, rows.saturating_sub(1).clamp(1, 3));
        lines.extend((size.len() <= columns).then(|| size.clone()));
        self.svg.with_tip(&format!("{within}: {}, {size}", part.name), |svg| {
            svg.rectangle([at.x, at.y, at.w, at.h], format_args!("fill='{fill}' stroke='white'"));
            for (row, line) in lines.iter().take(if columns < 5 { 0 } else { rows }).enumerate() {
                svg.text(at.x + INSET, at.y + 1.0 + row as f64 * LINE_HEIGHT, "", line);
            }
        });
    }

    /// Draws a frame with a title, and returns the area inside it.
    fn frame(&mut self, part: &Part, at: Rect<f64>) -> Rect<f64> {
        let title = format!("{}  {}", part.name, (self.size)(part.bytes));
        let bar = if at.h > 3.0 * LINE_HEIGHT { LINE_HEIGHT + INSET } else { INSET };
        self.svg.with_tip(&title, |svg| {
            svg.rectangle(
                [at.x, at.y, at.w, at.h],
                format_args!("fill='#32383f' stroke='white' stroke-width='2'"),
            );
            if bar > INSET {
                let title =
                    text::shorten(&title, ((at.w - 4.0 * INSET) / CHARACTER_WIDTH) as usize);
                svg.text(at.x + 2.0 * INSET, at.y + 2.0, "fill='white' font-weight='bold'", &title);
            }
        });
        Rect { x: at.x + INSET, y: at.y + bar, w: at.w - 2.0 * INSET, h: at.h - bar - INSET }
    }
}

impl Breakdown {
    /// A treemap as an SVG picture. `size` spells a number of bytes.
    pub fn to_svg(&self, title: &str, size: impl Fn(u64) -> String) -> String {
        let kernels = self.by_kernel();
        let top = MARGIN + 2.8 * LINE_HEIGHT;
        let panel = |row| Rect {
            x: MARGIN,
            y: top + row * (PANEL_HEIGHT + MARGIN),
            w: WIDTH - 2.0 * MARGIN,
            h: PANEL_HEIGHT,
        };
        let height = panel(if kernels.is_empty() { 1.0 } else { 2.0 }).y;
        let mut map = Treemap { svg: Svg::new(WIDTH, height), size: &size };
        let title = format!("{}: {} of GPU code", text::shorten(title, 120), size(self.bytes()));
        map.svg.text(MARGIN, MARGIN, "font-weight='bold'", &title);
        let mut x = MARGIN;
        let y = MARGIN + 1.3 * LINE_HEIGHT;
        for Part { name, purpose, bytes, .. } in self.by_section() {
            let label = format!("{name} {}", size(bytes));
            map.svg.rectangle([x, y + 3.0, 10.0, 10.0], format_args!("fill='{}'", color(purpose)));
            map.svg.text(x + 14.0, y, "", &label);
            x += 14.0 + (label.len() + 2) as f64 * CHARACTER_WIDTH;
        }

        for (target, area) in tiles(panel(0.0), self.by_target()) {
            let purposes = self.targets[&target.name].sections.iter();
            let purposes = largest_first(purposes.map(|(&name, part)| (name, part)));
            for (purpose, area) in tiles(map.frame(&target, area), purposes) {
                map.tile(&target.name, &purpose, area, color(purpose.purpose));
            }
        }
        if !kernels.is_empty() {
            let bytes = kernels.iter().map(|kernel| kernel.bytes).sum();
            let code = Part { name: "code by kernel".to_owned(), bytes, ..Part::default() };
            let area = map.frame(&code, panel(1.0));
            for (kernel, area) in tiles(area, visible(kernels, area)) {
                map.tile(Purpose::Code.name(), &kernel, area, color(Some(Purpose::Code)));
            }
        }
        map.svg.finish()
    }
}
