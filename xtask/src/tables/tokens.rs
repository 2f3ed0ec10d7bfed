//! Splitting LLVM's text for an instruction into its operands and modifiers.

/// The modifiers that have no value.
#[rustfmt::skip]
const FLAGS: &[&str] = &[
    "glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "nv", "scale_offset", "gds", "tfe", "lds", "offen",
    "idxen", "addr64", "clamp", "high", "unorm", "da", "r128", "a16", "d16", "lwe", "done", "compr",
    "vm", "row_en", "matrix_a_reuse", "matrix_b_reuse",
];

/// The instructions whose one operand has spaces in it.
const ONE_OPERAND: [&str; 5] =
    ["s_wait_event", "s_waitcnt", "s_waitcnt_depctr", "s_wait_alu", "s_delay_alu"];

/// What tells a token from the others, in any instruction of the same form.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Key {
    Operand(usize),
    Modifier(String),
}

#[derive(Clone, Debug)]
pub struct Token {
    pub key: Key,
    /// With the punctuation before it, and without LLVM's complaints.
    pub text: String,
    /// The length of the part before the value.
    label: usize,
    /// Whether LLVM complained about it.
    pub is_faulty: bool,
}

/// A register operand's sign, bars and `sext`, and what is inside them.
pub struct Decorated<'a> {
    pub decorations: [bool; 3],
    pub core: &'a str,
}

impl Token {
    pub fn label(&self) -> &str {
        &self.text[..self.label]
    }

    pub fn value(&self) -> &str {
        &self.text[self.label..]
    }

    pub fn decorated(&self) -> Decorated<'_> {
        let value = self.value();
        let call = |name| value.strip_prefix(name)?.strip_suffix(')');
        let is_negative_number = value.len() > 1 && value.as_bytes()[1].is_ascii_digit();
        let negated = call("neg(").or(value.strip_prefix('-').filter(|_| !is_negative_number));
        let inner = negated.or(call("sext(")).unwrap_or(value);
        let decorations = [negated.is_some(), inner.starts_with('|'), call("sext(").is_some()];
        Decorated { decorations, core: inner.trim_matches('|') }
    }

    /// How many registers it names, if they are numbered ones.
    pub fn register_count(&self) -> Option<u8> {
        let numbers = self.decorated().core.strip_prefix(['v', 's', 'a'])?;
        match numbers.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')?.split_once(':')) {
            Some((first, last)) => {
                Some((last.parse::<u16>().ok()? - first.parse::<u16>().ok()? + 1) as u8)
            }
            None => numbers.starts_with(|c: char| c.is_ascii_digit()).then_some(1),
        }
    }
}

/// The mnemonic and the tokens. With `split_lists`, each register of `[v1, v2]` is a token.
pub fn split(text: &str, split_lists: bool) -> (&str, Vec<Token>) {
    let text = text.split(';').next().unwrap_or(text).trim_end();
    let (mnemonic, mut rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
    let mut tokens: Vec<Token> = Vec::new();
    // `tensor_stop` has one more space before its first modifier.
    if mnemonic == "tensor_stop" && !rest.is_empty() {
        tokens.push(Token {
            key: Key::Modifier(String::new()),
            text: " ".into(),
            label: 1,
            is_faulty: false,
        });
        rest = &rest[1..];
    }
    while !rest.is_empty() {
        let is_punctuation =
            |c| matches!(c, ' ' | ',' | ':') || split_lists && matches!(c, '[' | ']');
        let mut start = rest.find(|c| !is_punctuation(c)).unwrap_or(rest.len());
        // A scalar tuple that runs into `vcc` is written as a list, but is one operand.
        if rest[..start].ends_with('[') && rest[start..].starts_with('s') {
            start -= 1;
        }
        let end = if ONE_OPERAND.contains(&mnemonic) {
            rest.len()
        } else {
            start + length(&rest[start..])
        };
        let (whole, value) = (&rest[..end], &rest[start..end]);
        let name = value.split([':', '[', '(']).next().unwrap_or(value);
        let modifier = |name: &str, label| (Key::Modifier(name.to_owned()), label);
        let (key, label) = match name {
            _ if ONE_OPERAND.contains(&mnemonic) => (Key::Operand(0), start),
            "mul" | "div" => modifier("omod", 1),
            "row_mask" | "row_en" => modifier(name, whole.len().min(start + name.len() + 1)),
            _ if ["quad_perm", "row_", "wave_", "/* "].iter().any(|p| name.starts_with(p)) => {
                modifier("dpp_ctrl", 1)
            }
            _ if FLAGS.contains(&value)
                && !whole.starts_with(',')
                && (value != "a16" || tokens.len() > 1) =>
            {
                modifier(name, whole.len())
            }
            _ if value[name.len()..].starts_with(':') => modifier(name, start + name.len() + 1),
            _ => (
                Key::Operand(tokens.iter().filter(|t| matches!(t.key, Key::Operand(_))).count()),
                start,
            ),
        };
        let complaint = whole
            .find('/')
            .filter(|&at| whole[at..].starts_with("/*I") || whole[at..].starts_with("/*M"));
        let text = match complaint {
            Some(from) => [&whole[..from], whole.rsplit('/').next().unwrap_or_default()].concat(),
            None => whole.to_owned(),
        };
        tokens.push(Token { key, text, label, is_faulty: complaint.is_some() });
        rest = &rest[end..];
    }
    (mnemonic, tokens)
}

/// The length of the token at the start: up to a space, comma or bracket that is outside all others.
fn length(text: &str) -> usize {
    let (bytes, mut depth, mut at) = (text.as_bytes(), 0, 0);
    while at < bytes.len() {
        match &bytes[at..] {
            // `v1 /*v257*/` is one token.
            [b'/', b'*', ..] | [b' ', b'/', b'*', b'v', ..] => {
                at += text[at..].find("*/").unwrap_or(0) + 1
            }
            [b' ' | b',' | b']', ..] if depth == 0 => break,
            [b'[' | b'(', ..] => depth += 1,
            [b']' | b')', ..] => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    at
}
