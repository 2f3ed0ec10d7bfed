//! Arrays of `char` in template arguments, which are shown as string literals.

use super::cursor::Cursor;

/// Reads `<expr-primary>* E` as a quoted string, if each is an integer that fits in a byte.
pub fn quoted(input: &mut Cursor) -> Option<String> {
    let mut bytes = Vec::new();
    while !input.eat("E") {
        input.expect("L")?;
        let is_integer = b"achstijlmxynow".contains(&input.byte());
        bytes.push(u8::try_from(input.number(10).filter(|_| is_integer)?).ok()?);
        input.expect("E")?;
    }

    let mut text = String::from('"');
    let mut follows_number = false;
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            // A new literal keeps a digit from being read as part of the escape before it.
            if follows_number && character.is_ascii_hexdigit() {
                text.push_str("\"\"");
            }
            follows_number = push_escaped(&mut text, character);
        }
        // LLVM writes these as they are, which would not be text.
        for byte in chunk.invalid() {
            text += &format!("\\x{byte:X}");
            follows_number = true;
        }
    }
    Some(text + "\"")
}

/// Returns whether the character was written as a number.
fn push_escaped(text: &mut String, character: char) -> bool {
    let code = u32::from(character);
    match character {
        '\0'..='\x06' => *text += &format!("\\{code}"),
        '\x07'..='\r' => {
            text.extend(['\\', b"abtnvfr"[code as usize - 7].into()]);
            return false;
        }
        _ if character.is_ascii_control() => *text += &format!("\\x{code:X}"),
        '"' | '\\' => text.extend(['\\', character]),
        _ => text.push(character),
    }
    character.is_ascii_control()
}
