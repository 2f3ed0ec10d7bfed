//! Turns the pieces that `cpp_demangle` writes, in GNU's spelling, into LLVM's.

use std::fmt;

use cpp_demangle::{DemangleNodeType, DemangleWrite};

/// Substitutions can double a name's length with every few bytes.
const MOST_TEXT_BYTES: usize = 1 << 20;

const LITERAL_SUFFIXES: [(&str, &str); 5] = [
    ("(unsigned int)", "u"),
    ("(long)", "l"),
    ("(unsigned long)", "ul"),
    ("(long long)", "ll"),
    ("(unsigned long long)", "ull"),
];

const MODIFIERS: [&str; 5] = ["*", "&&", "&", " const", " volatile"];

/// What the next piece is, where the last one has told.
#[derive(Clone, Copy, Default)]
enum Expected {
    #[default]
    Anything,
    VectorLength,
    VectorEnd,
    LambdaNumber,
    UnnamedNumber,
    /// A piece that LLVM has no counterpart of.
    Dropped,
}

#[derive(Default)]
pub(crate) struct Speller {
    text: String,
    bytes_received: usize,
    expected: Expected,
    nodes: Vec<DemangleNodeType>,
    hides_template_arguments: bool,
    /// Where the hidden template arguments start in `text`, and how many nodes are around them.
    hidden: Option<(usize, usize)>,
    /// Where the number of each open lambda belongs.
    lambdas: Vec<usize>,
    /// Modifiers to write when the nested name that has this many nodes around it ends.
    postponed: Vec<(usize, &'static str)>,
    /// Where each open template parameter starts in `text`.
    open_parameters: Vec<usize>,
    /// Where the one starts that `text` ends with, its modifiers aside.
    last_parameter: Option<usize>,
}

impl Speller {
    pub fn whole() -> Self {
        Self { text: String::with_capacity(256), ..Self::default() }
    }

    pub fn without_template_arguments() -> Self {
        Self { hides_template_arguments: true, ..Self::whole() }
    }

    pub fn finish(self) -> String {
        self.text
    }

    fn strip(&mut self, end: &str) -> bool {
        let rest = self.text.strip_suffix(end).map(str::len);
        rest.inspect(|&length| self.text.truncate(length)).is_some()
    }

    /// `(unsigned int)16` becomes `16u`.
    fn write_number(&mut self, digits: &str) {
        let sign = if self.strip("-") { "-" } else { "" };
        let suffix = LITERAL_SUFFIXES.iter().find(|(cast, _)| self.strip(cast));
        self.text.extend([sign, digits, suffix.map_or("", |&(_, suffix)| suffix)]);
    }

    /// `cpp_demangle` writes `T::type*` as `T*::type` when `T` is itself a nested name.
    fn postpone_modifier(&mut self) {
        let is_member_function = self.text.ends_with(") const");
        let name = self.nodes.iter().rposition(|&node| node == DemangleNodeType::NestedName);
        if let Some(depth) = name.filter(|_| !is_member_function)
            && let Some(modifier) = MODIFIERS.into_iter().find(|modifier| self.strip(modifier))
        {
            self.postponed.push((depth, modifier));
        }
    }

    /// `cpp_demangle` writes the `*` of `T*...` once, after the whole pack. This gives it to each type,
    /// and tells whether the parameter that starts here is a pack.
    fn modify_pack(&mut self, start: usize, modifier: &str) -> bool {
        let Some(parameter) = self.text.get(start..) else { return false };
        let mut depth = 0;
        let is_boundary = |c: char| {
            depth += i32::from("<([".contains(c)) - i32::from(">)]".contains(c));
            c == ',' && depth == 0
        };
        let mut types: Vec<String> = parameter.split(is_boundary).map(Into::into).collect();
        if types.len() == 1 {
            return parameter.is_empty();
        }
        for name in &mut types {
            // References to references collapse.
            match modifier {
                "&" if name.ends_with("&&") => _ = name.pop(),
                "&" | "&&" if name.ends_with('&') => {}
                _ => name.push_str(modifier),
            }
        }
        self.bytes_received += parameter.len();
        self.text.replace_range(start.., &types.join(","));
        true
    }

    fn write_piece(&mut self, piece: &str) {
        if let Some(start) = self.last_parameter.take()
            && ["*", "&", "&&", " ", "const", " const", "volatile", " volatile"].contains(&piece)
        {
            self.last_parameter = Some(start);
            if self.modify_pack(start, piece) {
                return;
            }
        }
        let (text, expected) = match piece {
            // An empty parameter pack leaves its comma behind.
            ", " if self.text.ends_with(['<', '(']) || self.text.ends_with(", ") => return,
            ">" | ")" => {
                let _ = self.strip(", ") || self.strip(" ");
                (piece, Expected::Anything)
            }
            "<" if self.strip("< ") => ("<<", Expected::Anything),
            "::" => {
                self.postpone_modifier();
                (piece, Expected::Anything)
            }
            " __vector(" => (" vector[", Expected::VectorLength),
            "{lambda(" => {
                self.lambdas.push(self.text.len() + "'lambda".len());
                ("'lambda'(", Expected::Anything)
            }
            ")#" => (")", Expected::LambdaNumber),
            "{unnamed type#" => ("'unnamed'", Expected::UnnamedNumber),
            "auto:" => ("auto", Expected::Dropped),
            _ if piece.starts_with(|c: char| c.is_ascii_digit()) => {
                return self.write_number(piece);
            }
            _ => (piece, Expected::Anything),
        };
        self.text.push_str(text);
        self.expected = expected;
    }

    /// GNU counts lambdas from 1. LLVM has no number for the first, and 0 for the second.
    fn number_lambda(&mut self, number: &str) {
        let at = self.lambdas.pop().filter(|&at| self.text.is_char_boundary(at));
        let number = number.parse::<u64>().ok().and_then(|number| number.checked_sub(2));
        if let (Some(at), Some(number)) = (at, number) {
            self.text.insert_str(at, &number.to_string());
        }
    }
}

impl DemangleWrite for Speller {
    fn write_string(&mut self, piece: &str) -> fmt::Result {
        self.bytes_received += piece.len();
        if self.bytes_received > MOST_TEXT_BYTES {
            return Err(fmt::Error);
        }
        match std::mem::take(&mut self.expected) {
            Expected::Anything => self.write_piece(piece),
            Expected::VectorLength => {
                self.text.push_str(piece);
                self.expected = Expected::VectorEnd;
            }
            Expected::VectorEnd => self.text.push_str(if piece == ")" { "]" } else { piece }),
            Expected::LambdaNumber => {
                self.number_lambda(piece);
                self.expected = Expected::Dropped;
            }
            Expected::UnnamedNumber => self.expected = Expected::Dropped,
            Expected::Dropped => {}
        }
        Ok(())
    }

    fn push_demangle_node(&mut self, node: DemangleNodeType) {
        if self.hides_template_arguments && node == DemangleNodeType::TemplateArgs {
            self.hidden
                .get_or_insert((self.text.len().saturating_sub("<".len()), self.nodes.len()));
        }
        if node == DemangleNodeType::TemplateParam {
            self.open_parameters.push(self.text.len());
        }
        self.nodes.push(node);
    }

    fn pop_demangle_node(&mut self) {
        if self.nodes.pop() == Some(DemangleNodeType::TemplateParam) {
            self.last_parameter = self.open_parameters.pop();
        }
        let depth = self.nodes.len();
        while let Some((_, modifier)) = self.postponed.pop_if(|(around, _)| *around >= depth) {
            self.text.push_str(modifier);
        }
        if let Some((start, _)) = self.hidden.take_if(|(_, around)| *around == depth) {
            self.text.truncate(self.text.floor_char_boundary(start));
            self.expected = Expected::Dropped;
        }
    }
}
