//! A control-flow graph in Graphviz's language.

use gpuobj_object::escape;

use super::{Detail, Graph, Label, SPILL_COLOR};
use crate::text;

/// The inside of a quoted string. Graphviz expands both backslashes and HTML entities there.
fn quote(name: &str) -> String {
    escape(name).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

impl Graph {
    /// The graph as DOT, for Graphviz.
    pub fn to_dot(&self, detail: Detail) -> String {
        let title = quote(&text::shorten(&self.title, 120));
        let mut lines = vec![
            "digraph cfg {".to_owned(),
            format!("  graph [label=\"{title}\", labelloc=t, fontname=monospace];"),
            "  node [shape=box, style=filled, fontname=monospace];".to_owned(),
        ];
        for index in self.boxes() {
            let caption = self.caption(index, detail);
            let label: String = caption.iter().map(|line| quote(line) + "\\l").collect();
            let mut style = format!("fillcolor=\"{}\"", self.fill(index));
            if self.spills(index) {
                style += &format!(", color=\"{SPILL_COLOR}\", penwidth=2");
            }
            lines.push(format!("  \"{}\" [label=\"{label}\", {style}];", Label(index)));
        }
        for (from, edge) in self.edges() {
            let weight = if edge.closes_loop { ", penwidth=2" } else { "" };
            let style = format!("color=\"{}\"{weight}", edge.color());
            lines.push(format!("  \"{}\" -> \"{}\" [{style}];", Label(from), Label(edge.to)));
        }
        lines.join("\n") + "\n}\n"
    }
}
