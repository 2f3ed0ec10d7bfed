//! Keeps from `cpp_demangle` the names that it could take minutes over.
//!
//! Where the inside of some constructs fails to parse, it parses that inside again under another
//! rule, so nesting them multiplies the work, and it has no way to be stopped. One pass over the
//! name follows the brackets, without the rest of the grammar, and adds up that work.

/// In bytes parsed. Real names cost a few times their length.
const MOST_WORK: u64 = 1 << 18;

/// How often the inside of a construct can be parsed.
const ONCE: u64 = 1;
const TWICE: u64 = 2;
const LITERAL_TRIES: u64 = 4;
const CONVERSION_TRIES: u64 = 4;

/// The operators whose operands run up to an `E`.
const LIST_OPERATORS: [&[u8]; 11] =
    [b"cl", b"cp", b"cv", b"tl", b"il", b"nw", b"na", b"pi", b"sr", b"sP", b"so"];

struct Bracket {
    /// The product of the tries of this bracket and those around it.
    tries: u64,
    is_literal: bool,
    in_expression: bool,
}

/// What the pass has learned of a name that is safe to parse.
#[derive(Default)]
pub(crate) struct Outline {
    /// Where the parameters start, if it names an instance of a constructor template.
    pub constructor_parameters: Option<usize>,
}

pub(crate) fn outline(name: &[u8]) -> Option<Outline> {
    let (mut outline, mut in_first_name, mut is_constructor_template) =
        (Outline::default(), name.starts_with(b"_ZN"), false);
    let mut open: Vec<Bracket> = Vec::new();
    let (mut rest, mut work) = (name, 0u64);
    // The tries of template arguments that follow the last token, and whether that ended a type.
    let (mut argument_tries, mut after_type) = (ONCE, false);
    // Some constructs have no closing bracket. They are rare, so they count to the name's end.
    let (mut unclosed_tries, mut in_conversion, mut in_dimension) = (ONCE, false, false);
    while let Some(&first) = rest.first() {
        let (tries, is_literal, in_expression) =
            open.last().map_or((ONCE, false, false), |b| (b.tries, b.is_literal, b.in_expression));
        let in_expression = in_expression || in_dimension;
        let mut enter = |more: u64, is_literal, starts_expression: bool| {
            let in_expression = in_expression || starts_expression;
            open.push(Bracket { tries: tries * more, is_literal, in_expression });
        };
        if rest.starts_with(b"cv") && !in_expression {
            in_conversion = true;
            unclosed_tries *= CONVERSION_TRIES;
        }
        if let [b'A', length @ ..] | [b'D', b'v' | b'B' | b'U', length @ ..] = rest {
            in_dimension |= numbered(length) == 0;
        }
        let length = match rest {
            [b'S', b't', name @ ..] if source_name(name) > 0 => source_name(name).saturating_add(2),
            [b'C', b'I', b'0'..=b'9', ..] | [b'T', b's' | b'u' | b'e', ..] | [b'S', b't', ..] => {
                unclosed_tries *= TWICE;
                if first == b'C' { 3 } else { 2 }
            }
            [b'0'..=b'9' | b'n', ..] if is_literal && after_type => run(rest, |c| c != b'E'),
            [b'L', b'a'..=b'z', b'0'..=b'9' | b'n', ..] => run(rest, |c| c != b'E') + 1,
            [b'0'..=b'9', ..] => source_name(rest),
            // A name with internal linkage looks like a literal, but for the missing value.
            [b'L', name @ ..] if is_local_name(name) => 1,
            [b'L', ..] => {
                enter(LITERAL_TRIES, true, false);
                1
            }
            [b'I', ..] => {
                enter(argument_tries, false, false);
                1
            }
            [b'X', ..] | [b'D', b'T' | b't' | b'O', ..] => {
                enter(TWICE, false, true);
                if first == b'X' { 1 } else { 2 }
            }
            [b'F', ..] | [b'U', b'l', ..] => {
                enter(TWICE, false, false);
                1
            }
            [b'_', b'Z', ..] => 2,
            [b'N' | b'J' | b'Z', ..] => {
                enter(ONCE, false, false);
                1
            }
            [b'E', tail @ ..] => {
                open.pop();
                1 + numbered(tail)
            }
            [b'S', b'a'..=b'z', ..] | [b'C' | b'D', b'0'..=b'9', ..] => 2,
            [b'S', tail @ ..] => {
                1 + run(tail, |c| c.is_ascii_digit() || c.is_ascii_uppercase()) + 1
            }
            [b'T' | b'A', tail @ ..] => 1 + numbered(tail),
            [b'D', _, tail @ ..] | [b'U', b't', tail @ ..] => 2 + numbered(tail),
            [b'f', b'p', tail @ ..] if in_expression => 2 + numbered(tail),
            [b'v', b'0'..=b'9', ..] if in_expression => 2,
            _ if in_expression && LIST_OPERATORS.iter().any(|op| rest.starts_with(op)) => {
                enter(TWICE, false, true);
                2
            }
            _ => 1,
        };
        work += tries * unclosed_tries;
        if work > MOST_WORK {
            return None;
        }
        is_constructor_template |=
            open.len() == 1 && matches!(rest, [b'C', b'1'..=b'3', b'I' | b'B', ..]);
        if in_first_name && first == b'E' && open.is_empty() {
            in_first_name = false;
            let at = name.len() - rest.len();
            let has_arguments = name[..at].ends_with(b"E");
            outline.constructor_parameters =
                (is_constructor_template && has_arguments).then_some(at + 1);
        }
        argument_tries = if in_conversion || matches!(first, b'S' | b'T') { TWICE } else { ONCE };
        after_type = matches!(first, b'E' | b'S' | b'T' | b'0'..=b'9');
        rest = rest.get(length..).unwrap_or_default();
    }
    Some(outline)
}

fn run(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|&&c| belongs(c)).count()
}

/// The length of a number with its closing `_`, or 0 if there is none.
fn numbered(text: &[u8]) -> usize {
    let digits = run(text, |c| c.is_ascii_digit());
    if text.get(digits) == Some(&b'_') { digits + 1 } else { 0 }
}

/// The length of an identifier with the count before it.
fn source_name(text: &[u8]) -> usize {
    let digits = &text[..run(text, |c| c.is_ascii_digit())];
    let add = |count: usize, digit: &u8| {
        count.saturating_mul(10).saturating_add(usize::from(digit - b'0'))
    };
    digits.iter().fold(0, add).saturating_add(digits.len())
}

fn is_local_name(text: &[u8]) -> bool {
    let length = source_name(text);
    length > 0 && !matches!(text.get(length), Some(b'0'..=b'9' | b'n' | b'I'))
}
