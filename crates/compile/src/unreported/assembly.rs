//! Assembly that may read a file, wherever it is kept.

use gpuobj_object::layout::{ARCHIVE_MAGIC, THIN_ARCHIVE_MAGIC};
use object::read::archive::ArchiveFile;

use crate::bitcode::{Module, is_bitcode};
use crate::text::{around, contains, is_in_word};

/// The directives that read a file, and those whose arguments can spell any directive.
const DIRECTIVES: [&str; 5] = ["incbin", "include", "macro", "irp", "irpc"];
/// What may be replaced or dropped before the assembler sees it: the operands and dialect
/// alternatives of inline assembly, and the `\()` in a `.rept`.
const SUBSTITUTIONS: &[u8] = b"%${|}\\";
/// How IR ends the operands that print a symbol's name, which can be any piece of a directive.
const NAMING_OPERANDS: [&str; 2] = [":c}", ":a}"];

/// Whether assembly, or a template of inline assembly, may hold a directive that reads a file.
pub(crate) fn assembly_reads_files(text: &[u8]) -> bool {
    let mut dots = around(text, ".").filter(|(before, _)| !before.last().is_some_and(is_in_word));
    let has_directive = dots.any(|(_, after)| {
        let (letters, rest) =
            after.split_at(after.iter().take_while(|c| c.is_ascii_alphabetic()).count());
        let may_go_on = rest.first().is_some_and(|c| SUBSTITUTIONS.contains(c));
        DIRECTIVES.iter().any(|name| {
            let length = if may_go_on { letters.len().min(name.len()) } else { name.len() };
            letters.eq_ignore_ascii_case(&name.as_bytes()[..length])
        })
    });
    has_directive || NAMING_OPERANDS.iter().any(|operand| contains(text, operand))
}

/// The same for the inline assembly in bitcode or in IR as text.
pub(crate) fn ir_reads_files(module: &[u8]) -> bool {
    if !is_bitcode(module) {
        return contains(module, "asm") && assembly_reads_files(&unescaped(module));
    }
    let assembly = Module::parse(module).and_then(|module| module.assembly());
    assembly.map_or(true, |assembly| assembly_reads_files(&assembly))
}

/// The same for a file that is linked, which may be bitcode or an archive of it.
pub(crate) fn linking_reads_files(file: &[u8]) -> bool {
    let object_reads_files = |object: &[u8]| is_bitcode(object) && ir_reads_files(object);
    if !file.starts_with(ARCHIVE_MAGIC) {
        // A thin archive's members are other files.
        return file.starts_with(THIN_ARCHIVE_MAGIC) || object_reads_files(file);
    }
    let Ok(archive) = ArchiveFile::parse(file) else { return true };
    let mut members = archive.members().map(|member| member.and_then(|member| member.data(file)));
    members.any(|member| member.map_or(true, object_reads_files))
}

/// Undoes the escapes of IR's strings, which are two backslashes, or one and two hexadecimal digits.
fn unescaped(mut text: &[u8]) -> Vec<u8> {
    let digit = |c: &u8| char::from(*c).to_digit(16).map(|value| value as u8);
    let mut plain = Vec::with_capacity(text.len());
    loop {
        let byte;
        (byte, text) = match text {
            [] => return plain,
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', high, low, rest @ ..] => match digit(high).zip(digit(low)) {
                Some((high, low)) => (high << 4 | low, rest),
                None => (b'\\', &text[1..]),
            },
            [other, rest @ ..] => (*other, rest),
        };
        plain.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::{assembly_reads_files, ir_reads_files};

    #[test]
    fn directives_that_read_files_count_in_any_spelling() {
        for text in [
            r#".InClUdE "a.s""#,
            r#"1:".incbin" "a""#,
            ".macro join a, b\n\\a\\b \"f\"\n.endm\njoin .in, cbin",
            ".irpc letter, n\n.incbi\\letter \"a\"\n.endr",
            "$(.$|$)incbin \"a\"",
            "${0:a} \"a\"",
        ] {
            assert!(assembly_reads_files(text.as_bytes()), "{text}");
        }
        assert!(ir_reads_files(br#"module asm ".rept 1\0a.in\\()cbin \22a\22\0a.endr""#));
    }

    #[test]
    fn ordinary_assembly_reads_no_files() {
        let text = b".if 1\n.size k, .-k\n.int 1.5\n.includes: .quad table.include\n.endif";
        assert!(!assembly_reads_files(text));
        assert!(!ir_reads_files(br#"call void asm "s_nop $0", "i"(i32 %a.i)"#));
    }
}
