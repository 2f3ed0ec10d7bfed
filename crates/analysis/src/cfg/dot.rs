//! A control-flow graph in Graphviz's language.

use gpuobj_object::escape;

use super::{Detail, Graph, Label};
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
        for (index, block) in self.blocks.iter().enumerate() {
            let caption = self.caption(index, detail);
            let label: String = caption.iter().map(|line| quote(line) + "\\l").collect();
            let (name, fill) = (Label(index), block.fill());
            lines.push(format!("  \"{name}\" [label=\"{label}\", fillcolor=\"{fill}\"];"));
        }
        for (index, block) in self.blocks.iter().enumerate() {
            for edge in &block.edges {
                let (from, to, color) = (Label(index), Label(edge.to), edge.color());
                let weight = if edge.closes_loop { ", penwidth=2" } else { "" };
                lines.push(format!("  \"{from}\" -> \"{to}\" [color=\"{color}\"{weight}];"));
            }
        }
        lines.join("\n") + "\n}\n"
    }
}
