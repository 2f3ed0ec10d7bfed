//! Colour, where standard output is a terminal and `NO_COLOR` is not set.

use std::fmt::{self, Display};
use std::sync::LazyLock;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

pub const HEADING: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// Whether standard output gets colour.
pub fn is_on() -> bool {
    static IS_ON: LazyLock<bool> =
        LazyLock::new(|| AutoStream::choice(&std::io::stdout()) != ColorChoice::Never);
    *IS_ON
}

/// Text in a style, or plain if colour is off.
pub fn paint(style: Style, text: impl Display) -> impl Display {
    let style = if is_on() { style } else { Style::new() };
    fmt::from_fn(move |f| write!(f, "{style}{text}{style:#}"))
}
