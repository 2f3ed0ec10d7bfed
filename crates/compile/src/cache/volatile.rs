//! Text whose result the cache could not vouch for. A false alarm only costs time.

use crate::bitcode::Module;
use crate::text::{around, contains, is_in_word, spliced, starts_word};

const CLOCK_MACROS: [&str; 3] = ["__TIME__", "__DATE__", "__TIMESTAMP__"];
/// What asks whether a file is there. clang doesn't report where it looked.
const FILE_TESTS: [&str; 2] = ["__has_include", "__has_embed"];
const LONGEST_TEST: usize = FILE_TESTS[0].len();
/// The assembler's directives that read a file. clang reports neither, not even for inline assembly.
const DIRECTIVES: [&str; 2] = [".incbin", ".include"];
/// Those whose arguments can spell any directive.
const MACRO_DIRECTIVES: [&str; 2] = [".macro", ".irp"];
/// How a string in C or in IR may spell the dot, in lower case.
const DOTS: [&str; 6] = [".", "\\x2e", "\\56", "\\056", "\\2e", "\\u002e"];

/// Whether an input gives another result each time, or reads a file that clang doesn't report.
pub(crate) fn is_volatile(input: &[u8]) -> bool {
    if let Ok(module) = Module::parse(input) {
        return module.assembly().map_or(true, |assembly| may_read_files(&assembly));
    }
    let text = spliced(input);
    CLOCK_MACROS.iter().any(|name| contains(&text, name))
        || may_read_files(&text)
        || may_paste_test(&text)
}

/// Whether an option can make the preprocessor ask for a file, which only the files' text is searched for.
pub(crate) fn is_volatile_option(option: &str) -> bool {
    FILE_TESTS.iter().any(|name| option.contains(name))
}

/// Whether there is a word that token pasting could make half of `__has_include` or its like.
fn may_paste_test(text: &[u8]) -> bool {
    let is_half = |word: &[u8]| {
        let is_of = |name: &[u8]| name != word && (name.starts_with(word) || name.ends_with(word));
        FILE_TESTS.iter().any(|name| is_of(name.as_bytes()))
    };
    // One of two halves has one of these.
    ["__ha", "as_include", "as_embed"].iter().any(|piece| {
        around(text, piece).any(|(before, after)| {
            let start = before.len()
                - before.iter().rev().take(LONGEST_TEST).take_while(|c| is_in_word(c)).count();
            let rest = after.iter().take(LONGEST_TEST).take_while(|c| is_in_word(c)).count();
            is_half(&text[start..text.len() - after.len() + rest])
        })
    })
}

/// Directives may be in any letter case, and may be put together from strings or by a macro.
fn may_read_files(text: &[u8]) -> bool {
    let mut folded = with_strings_joined(text);
    folded.make_ascii_lowercase();
    let follows_dot = |before: &[u8]| DOTS.iter().any(|dot| before.ends_with(dot.as_bytes()));
    let has_directive = |name| around(&folded, name).any(|(before, _)| ends_token(before));
    contains(&folded, "incbin")
        || MACRO_DIRECTIVES.into_iter().any(has_directive)
        || around(&folded, "include")
            .any(|(before, after)| follows_dot(before) && !starts_word(after))
        || around(&folded, ".")
            .any(|(before, after)| ends_token(before) && is_directive_piece(after))
}

/// Drops double quotes, and the blanks between two of them.
fn with_strings_joined(text: &[u8]) -> Vec<u8> {
    let pieces = text.split(|&c| c == b'"').filter(|piece| !piece.trim_ascii().is_empty());
    pieces.collect::<Vec<_>>().concat()
}

fn ends_token(text: &[u8]) -> bool {
    let is_separator = |c: &u8| c.is_ascii_whitespace() || b"(,;:=".contains(c);
    text.last().is_none_or(is_separator) || text.ends_with(b"\\n") || text.ends_with(b"\\t")
}

/// Whether what follows a dot starts a directive that something else completes, as in `.inc\suffix`.
fn is_directive_piece(text: &[u8]) -> bool {
    let (letters, rest) = text.split_at(text.iter().take_while(|c| c.is_ascii_lowercase()).count());
    let starts_directive = DIRECTIVES.iter().any(|name| name.as_bytes()[1..].starts_with(letters));
    // `.i` and `.in` alone are likelier to be fields.
    let stands_alone = letters.starts_with(b"inc") && !starts_word(rest);
    starts_directive && (stands_alone || rest.starts_with(b"\\"))
}

#[cfg(test)]
mod tests {
    use super::is_volatile;

    #[test]
    fn directives_that_read_files_count_in_any_spelling() {
        for text in [
            r#".InClUdE "a.s""#,
            r#"asm(".inc" "bin \"a\"");"#,
            r#"asm("." "include \"a\"");"#,
            r#"asm("\x2einclude \"a\"");"#,
            r#"asm(".\151nclude \"a\"");"#,
            r#"module asm "\2Einclude \22a\22""#,
            "asm(\".incl\\\nude \\\"a\\\"\");",
            ".irp end, bin\n.inc\\end \"a\"\n.endr",
            "join .inc, lude",
            ".macro join a, b\n\\a\\b \"f\"\n.endm\njoin .in, cbin",
            "char now[] = __TI\\\r\nME__;",
        ] {
            assert!(is_volatile(text.as_bytes()), "{text}");
        }
    }

    #[test]
    fn ordinary_source_is_not_volatile() {
        let text = "#include \"table.inc\"\nS s = { .i = 1, .increment = 2 };\n\
            void f() { printf(\"done.\\n\", s.included); }\n.size k, .-k";
        assert!(!is_volatile(text.as_bytes()));
    }
}
