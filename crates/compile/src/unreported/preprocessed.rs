//! Judging what clang's preprocessor makes of a source, with the clock and the tests for files trapped.

use super::file_tests::FileTests;
use super::gate::Gate;
use super::macros::Macros;
use super::templates::templates_read_files;
use crate::text::{around, contains, is_in_word, lines};

/// The macros to preprocess with. A test with no operand is an error wherever it is expanded, and no
/// option or pragma silences that. Poison reports each use of a test and leaves its meaning alone.
pub(crate) const PROBE: &str = "\
#define __TIME__ __has_include
#define __DATE__ __has_include
#define __TIMESTAMP__ __has_include
#pragma GCC poison __has_include __has_include_next __has_embed
";
const LONGEST_RAW_DELIMITER: usize = 16;

/// Whether a line of clang's log only tells of a test that a file spells. One that a macro made, or
/// that stands for the clock, comes with a note.
pub(crate) fn is_harmless_message(line: &str) -> bool {
    line.starts_with("In file included from ")
        || line.ends_with(": error: attempt to use a poisoned identifier")
}

/// Takes the output of `-E -dD` and the files that were read. If nothing unreported is in them, it
/// gives the gate for other text that uses their macros.
pub(crate) fn review(preprocessed: &[u8], files: &[Vec<u8>]) -> Option<Gate> {
    let disarms_probe = lines(preprocessed).any(|line| {
        line.starts_with(b"#undef __has_include") || line.starts_with(b"#define __has_include")
    });
    if disarms_probe || has_directive_in_raw_string(preprocessed) {
        return None;
    }
    let macros = Macros::parse(preprocessed)?;
    let gate = macros.gate();
    let (directives, code): (Vec<_>, Vec<_>) =
        lines(preprocessed).partition(|line| line.starts_with(b"#"));
    // The compiler expands the macros in a pragma such as `unroll`, but `-E` doesn't.
    let mut pragmas = directives.iter().filter(|line| line.starts_with(b"#pragma"));
    let tests = FileTests { replaced: macros.replaced_in_tests(), gate: &gate };
    let is_safe = pragmas.all(|pragma| gate.passes(pragma) || is_diagnostic(pragma))
        && !templates_read_files(&code.join(&b'\n'))
        && files.iter().all(|text| tests.are_literal_in(text));
    is_safe.then_some(gate)
}

/// No macro is expanded in such a pragma, and the name of a warning may have `asm` in it.
fn is_diagnostic(pragma: &[u8]) -> bool {
    [b"#pragma GCC diagnostic ".as_slice(), b"#pragma clang diagnostic "]
        .iter()
        .any(|start| pragma.starts_with(start))
}

/// Whether a raw string may hold a line that looks like a directive, or go on after a directive's line.
/// Whether `R"` starts one depends on the dialect and on what precedes it, so each is taken to.
fn has_directive_in_raw_string(text: &[u8]) -> bool {
    around(text, "R\"").any(|(before, after)| {
        let prefix = before.rsplit(|c| !is_in_word(c)).next().unwrap_or_default();
        let may_be_raw = matches!(prefix, b"" | b"u8" | b"u" | b"U" | b"L");
        let Some((contents, _)) = raw_string(after).filter(|_| may_be_raw) else { return false };
        let is_in_directive = || lines(before).next_back().is_some_and(|it| it.starts_with(b"#"));
        contains(contents, "\n#") || contents.contains(&b'\n') && is_in_directive()
    })
}

/// Takes what follows `R"`, and gives the string's contents and what follows the string.
pub(super) fn raw_string(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let open = text.iter().take(LONGEST_RAW_DELIMITER + 1).position(|&c| c == b'(')?;
    let end = [b")", &text[..open], b"\""].concat();
    let rest = &text[open + 1..];
    let length = memchr::memmem::find(rest, &end)?;
    Some((&rest[..length], &rest[length + end.len()..]))
}
