//! A line of xxd, hexdump, od, `readelf -x` or `objdump -s`: an offset, groups, and often the same
//! bytes as text. The text proves that the line is a dump's, and can tell the order of the bytes.

use super::groups::{as_number, in_memory_order};
use super::{Order, Reading};
use crate::pasted::{is_hex, without_0x};

/// More than any tool puts on a line by default.
const MOST_GROUPS: usize = 64;

pub fn read(line: &str, order: Option<Order>) -> Option<Reading> {
    let (offset, mut rest) = line.split_once(char::is_whitespace)?;
    let has_colon = offset.ends_with(':');
    let offset = offset.trim_end_matches(':');
    if offset.len() < 4 || !is_hex(without_0x(offset).unwrap_or(offset)) {
        return None;
    }

    // The text can look like one more group, so each end of the groups is tried.
    let mut groups = Vec::new();
    while groups.len() < MOST_GROUPS {
        let trimmed = rest.trim_start();
        let (group, after) = trimmed.split_once(char::is_whitespace).unwrap_or((trimmed, ""));
        if !is_hex(group) || group.len() % 2 != 0 {
            break;
        }
        groups.push(group);
        rest = after;
        if let Some(reading) = with_text(&groups, rest, has_colon, order) {
            return Some(reading);
        }
    }

    // od and plain hexdump print numbers, after an offset that is as long as no group.
    let width = groups.first()?.len();
    let is_od = !has_colon
        && matches!(offset.len(), 6 | 7)
        && offset.starts_with('0')
        && without_0x(offset).is_none()
        && width.is_power_of_two()
        && groups.iter().all(|group| group.len() == width)
        && rest.trim().is_empty();
    is_od.then(|| numbers(&groups).into())
}

fn numbers(groups: &[&str]) -> Vec<u8> {
    groups.iter().flat_map(|group| as_number(group, group.len())).collect()
}

fn with_text(
    groups: &[&str],
    text: &str,
    has_colon: bool,
    order: Option<Order>,
) -> Option<Reading> {
    let text = text.trim();
    let unframed = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    let shows = |bytes: &[u8]| {
        let shown = bytes.iter().map(|&b| if matches!(b, b' '..=b'~') { b.into() } else { '.' });
        let shown = String::from_iter(shown);
        let mut texts = [('|', '|'), ('>', '<')].into_iter().filter_map(unframed).chain([text]);
        !text.is_empty() && texts.any(|text| text.trim() == shown.trim())
    };
    let bytes = Vec::from_iter(groups.iter().flat_map(|group| in_memory_order(group)));
    let numbers = numbers(groups);
    // Only od frames its text so, and only `xxd -e` and `xxd -g4` make groups of eight after a colon.
    let is_od = text.starts_with('>') && text.ends_with('<');
    let is_unclear = has_colon && groups[0].len() >= 8;
    Some(match (shows(&bytes), shows(&numbers)) {
        (false, false) => return None,
        (true, false) => bytes.into(),
        (false, true) => numbers.into(),
        _ if is_od => numbers.into(),
        _ if !is_unclear || order == Some(Order::Bytes) => bytes.into(),
        _ if order == Some(Order::Words) => numbers.into(),
        _ => Reading::guessed(numbers, groups[0], "a number, as xxd -e writes it"),
    })
}
