//! Instruction bytes as people paste them: from llvm-mc, llvm-objdump, a debugger or a hex dump.

use anyhow::{Result, bail};

use crate::output;

/// How to read a group of eight digits. Groups of any other length are bytes in memory order.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Bytes,
    Words,
}

pub struct Reader {
    order: Option<Order>,
    has_warned: bool,
}

impl Reader {
    /// With no `order`, each line's own form decides.
    pub fn new(order: Option<Order>) -> Self {
        Self { order, has_warned: false }
    }

    pub fn read(&mut self, line: &str) -> Result<Vec<u8>> {
        let (data, has_address) = data_part(line);
        let data = data.replace("\\x", " ");
        let groups: Vec<&str> = data.split(separates).filter(|group| !group.is_empty()).collect();
        let order = match (self.order, &groups[..]) {
            (Some(order), _) => order,
            (None, [alone]) if alone.len() == 8 && !has_address && !alone.contains(['x', 'X']) => {
                self.guess(alone)
            }
            (None, _) => Order::Words,
        };
        let mut bytes = Vec::new();
        for group in groups {
            let digits = group.strip_prefix("0x").or(group.strip_prefix("0X")).unwrap_or(group);
            let values: Option<Vec<u8>> =
                digits.chars().map(|c| Some(c.to_digit(16)? as u8)).collect();
            match values.as_deref() {
                Some(&[single]) => bytes.push(single),
                Some(values) if !values.is_empty() && values.len() % 2 == 0 => {
                    let start = bytes.len();
                    bytes.extend(values.chunks(2).map(|pair| pair[0] << 4 | pair[1]));
                    if values.len() == 8 && order == Order::Words {
                        bytes[start..].reverse();
                    }
                }
                _ => bail!("\"{group:.80}\" is not bytes in hex: give two digits for each"),
            }
        }
        Ok(bytes)
    }

    /// Eight bare digits on their own could be either. llvm-objdump writes its words in capitals.
    fn guess(&mut self, digits: &str) -> Order {
        let is_word = digits.contains(|c: char| c.is_ascii_uppercase());
        if !std::mem::replace(&mut self.has_warned, true) {
            let reading = if is_word { "a 32-bit word" } else { "four bytes in memory order" };
            output::warn(format_args!(
                "read {digits} as {reading}; --bytes or --words says which is meant"
            ));
        }
        if is_word { Order::Words } else { Order::Bytes }
    }
}

fn separates(c: char) -> bool {
    c.is_whitespace() || "\u{feff},;[]{}\"'".contains(c)
}

/// The hex within a line, without the text, address, symbol or comment that tools put around it.
fn data_part(line: &str) -> (&str, bool) {
    let line = line.split('#').next().unwrap_or(line);
    if line.contains("file format elf64") || line.trim() == ".text" {
        return ("", true);
    }
    // In a tool's line the hex is in the comment. After hex, a comment is only a remark.
    let is_hex = |text: &str| {
        text.chars().all(|c| c.is_ascii_hexdigit() || "xX".contains(c) || separates(c))
    };
    let comment = match line.split_once("//").or(line.split_once(';').filter(|_| !is_hex(line))) {
        Some((data, _)) if is_hex(data) && !data.trim().is_empty() => return (data, false),
        _ => line.rsplit_once("//").map_or(line, |(_, comment)| comment),
    };
    let data = comment.rsplit_once(">:").map_or(comment, |(_, data)| data);
    let data = data.split('<').next().unwrap_or(data);
    let data = data.rsplit(':').next().unwrap_or(data);
    (data, data.len() != line.len())
}
