//! What launchers and loggers put before each line, such as `[rank3]: ` or a time.

/// The start of one process's lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prefix {
    text: String,
    /// The text without times and spaces, which is the same on all its lines.
    pub key: String,
}

impl Prefix {
    pub fn new(text: &str) -> Self {
        let text = text.trim_end();
        Self { text: text.to_owned(), key: key(text) }
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    /// The rest of a line that has this prefix.
    pub fn strip<'l>(&self, line: &'l str) -> Option<&'l str> {
        let (start, rest) = line.split_at_checked(self.text.len())?;
        let has_time = self.key.len() < self.text.bytes().filter(|&byte| byte != b' ').count();
        (start == self.text || has_time && key(start) == self.key).then_some(rest)
    }
}

/// How many bytes at the start of two lines are the same prefix. It ends before a space.
pub fn shared(one: &str, other: &str) -> usize {
    const MOST_BYTES: usize = 160;
    let ends = one.match_indices(' ').map(|(end, _)| end).take_while(|&end| end <= MOST_BYTES);
    let is_shared = |&end: &usize| {
        let start = other.split_at_checked(end).filter(|(_, rest)| rest.starts_with(' '));
        start.is_some_and(|(start, _)| key(start) == key(&one[..end]))
    };
    ends.filter(is_shared).last().map_or(0, |end| end + 1)
}

fn key(text: &str) -> String {
    let is_numeric = |c: char| c.is_ascii_digit() || ":.,-/".contains(c);
    let mut key = String::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let numeric = rest.find(|c| !is_numeric(c)).unwrap_or(rest.len());
        let (run, after) = rest.split_at(numeric.max(first.len_utf8()));
        if first != ' ' && !is_time(run) {
            key.push_str(run);
        }
        rest = after;
    }
    key
}

/// Whether some digits and signs hold a time of day, a date, or seconds with their fraction.
fn is_time(run: &str) -> bool {
    let has = |pattern: &[u8]| {
        let fits = |(&wanted, byte): (&u8, &u8)| {
            *byte == wanted || wanted == b'0' && byte.is_ascii_digit()
        };
        run.as_bytes().windows(pattern.len()).any(|bytes| pattern.iter().zip(bytes).all(fits))
    };
    [&b"00:00:00"[..], b"0000-00-00", b"0000/00/00", b"0.000"].into_iter().any(has)
}
