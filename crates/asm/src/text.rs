//! Appending to the source's text.

use gpuobj_isa::digits::lower_hex;

/// `write!` into a `Vec<u8>`, which can't fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {
        _ = std::io::Write::write_fmt($out, format_args!($($format)*))
    };
}
pub(crate) use put;

pub(crate) const WORD: usize = 4;

/// Writes bytes as one directive with no end of line: `.long` for whole words, and else `.byte`.
pub(crate) fn directive(bytes: &[u8], out: &mut Vec<u8>) {
    if let (words, []) = bytes.as_chunks::<WORD>() {
        out.extend_from_slice(b"\t.long");
        for &word in words {
            out.extend_from_slice(b" 0x");
            out.extend_from_slice(&lower_hex(u32::from_le_bytes(word)));
            out.push(b',');
        }
    } else {
        out.extend_from_slice(b"\t.byte");
        bytes.iter().for_each(|byte| put!(out, " {byte:#04x},"));
    }
    out.pop();
}

/// Writes any number of bytes as lines of data.
pub(crate) fn data(mut bytes: &[u8], out: &mut Vec<u8>) {
    const LINE: usize = 4 * WORD;
    while !bytes.is_empty() {
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        let size = if zeros >= LINE || zeros == bytes.len() {
            let size = if zeros == bytes.len() { zeros } else { zeros / WORD * WORD };
            put!(out, "\t.zero {size}");
            size
        } else {
            let size = bytes.len().min(LINE);
            directive(&bytes[..size], out);
            size
        };
        out.push(b'\n');
        bytes = &bytes[size..];
    }
}

/// Writes a number in decimal, several times faster than `put!`.
pub(crate) fn decimal(number: u64, out: &mut Vec<u8>) {
    if number >= 10 {
        decimal(number / 10, out);
    }
    out.push(b'0' + (number % 10) as u8);
}
