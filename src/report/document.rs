//! The file: a fixed frame, the style, the packed rows and the script.

const FRAME: &str = include_str!("page/frame.html");

const STYLES: [&str; 4] = [
    include_str!("page/theme.css"),
    include_str!("page/frame.css"),
    include_str!("page/overview.css"),
    include_str!("page/kernel.css"),
];

/// Each after those that it imports.
const MODULES: [&str; 22] = [
    include_str!("page/dom.js"),
    include_str!("page/words.js"),
    include_str!("page/unpack.js"),
    include_str!("page/route.js"),
    include_str!("page/tabs.js"),
    include_str!("page/list.js"),
    include_str!("page/grid.js"),
    include_str!("page/findings.js"),
    include_str!("page/kernel-table.js"),
    include_str!("page/changes.js"),
    include_str!("page/overview.js"),
    include_str!("page/code.js"),
    include_str!("page/choice.js"),
    include_str!("page/chart.js"),
    include_str!("page/assembly.js"),
    include_str!("page/source.js"),
    include_str!("page/inspector.js"),
    include_str!("page/loops.js"),
    include_str!("page/graph.js"),
    include_str!("page/resources.js"),
    include_str!("page/kernel.js"),
    include_str!("page/main.js"),
];

/// The modules become one, in which they see each other's names without importing them. So no two
/// may declare the same name.
fn without_imports(module: &str) -> &str {
    module.rsplit_once(".js\";").map_or(module, |(_, rest)| rest)
}

/// The rows are in Base64, so nothing here needs escaping.
pub(super) fn html<'a>(overview: &'a str, pages: impl Iterator<Item = &'a str>) -> String {
    let mut html = format!("{FRAME}<style>\n{}</style>\n", STYLES.concat());
    for packed in [overview].into_iter().chain(pages) {
        html.extend(["<script type=\"application/gzip\">", packed, "</script>\n"]);
    }
    html.extend(["<script type=\"module\">\n", &MODULES.map(without_imports).concat()]);
    html + "</script>\n"
}
