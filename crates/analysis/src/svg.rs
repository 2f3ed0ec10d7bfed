//! What the pictures share: a document, and text that stays text.

use std::fmt::{self, Write};

use gpuobj_object::escape;

pub(crate) const FONT_SIZE: f64 = 12.0;
/// Monospaced fonts are about 0.6 em wide.
pub(crate) const CHARACTER_WIDTH: f64 = 7.3;
pub(crate) const LINE_HEIGHT: f64 = 16.0;

/// Formats text as XML character data.
pub(crate) struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        escape(self.0).chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            // XML has no way to write these two.
            '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    }
}

/// A picture on white.
pub(crate) struct Svg(String);

impl Svg {
    pub fn new(width: f64, height: f64) -> Self {
        let mut svg = Self(String::new());
        svg.element(format_args!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{width:.0}' height='{height:.0}' \
             viewBox='0 0 {width:.0} {height:.0}' fill='#1f2328' font-size='{FONT_SIZE}' \
             font-family='DejaVu Sans Mono, Menlo, Consolas, monospace'>"
        ));
        svg.element(format_args!("<rect width='100%' height='100%' fill='white'/>"));
        svg
    }

    pub fn element(&mut self, markup: fmt::Arguments) {
        writeln!(self.0, "{markup}").expect("a String takes any text");
    }

    pub fn rectangle(&mut self, [x, y, width, height]: [f64; 4], attributes: fmt::Arguments) {
        self.element(format_args!(
            "<rect x='{x:.1}' y='{y:.1}' width='{width:.1}' height='{height:.1}' {attributes}/>"
        ));
    }

    /// Draws a line of text whose box has its top left corner here.
    pub fn text(&mut self, x: f64, y: f64, attributes: &str, text: &str) {
        let (baseline, text) = (y + FONT_SIZE, Escaped(text));
        self.element(format_args!("<text x='{x:.1}' y='{baseline:.1}' {attributes}>{text}</text>"));
    }

    /// Draws a group that shows `tip` when the pointer rests on it.
    pub fn with_tip(&mut self, tip: &str, draw: impl FnOnce(&mut Self)) {
        self.element(format_args!("<g><title>{}</title>", Escaped(tip)));
        draw(self);
        self.element(format_args!("</g>"));
    }

    pub fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}
