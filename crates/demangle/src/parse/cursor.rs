//! The letters, numbers and identifiers of a mangled name. A cursor only moves forward.

#[derive(Clone)]
pub struct Cursor<'a> {
    text: &'a str,
    position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, position: 0 }
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn is_at_end(&self) -> bool {
        self.position >= self.text.len()
    }

    /// What has not been read.
    pub fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.position..).unwrap_or_default()
    }

    /// What has been read since an earlier position.
    pub fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.position).unwrap_or_default()
    }

    /// A byte further on. Past the end it is 0, which no rule starts with.
    #[inline]
    pub fn ahead(&self, distance: usize) -> u8 {
        self.text.as_bytes().get(self.position + distance).copied().unwrap_or(0)
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.ahead(0)
    }

    /// The next two bytes, which select most rules.
    #[inline]
    pub fn pair(&self) -> [u8; 2] {
        [self.ahead(0), self.ahead(1)]
    }

    #[inline]
    pub fn skip(&mut self, bytes: usize) {
        self.position += bytes;
    }

    pub fn byte(&mut self) -> u8 {
        let byte = self.peek();
        self.skip(1);
        byte
    }

    /// Reads `code` if it is next.
    #[inline]
    pub fn eat(&mut self, code: &str) -> bool {
        let is_next = self.rest().starts_with(code.as_bytes());
        if is_next {
            self.skip(code.len());
        }
        is_next
    }

    #[inline]
    pub fn expect(&mut self, code: &str) -> Option<()> {
        self.eat(code).then_some(())
    }

    #[inline]
    pub fn take_while(&mut self, is_wanted: impl Fn(&u8) -> bool) -> &'a str {
        let start = self.position;
        self.skip(self.rest().iter().take_while(|byte| is_wanted(byte)).count());
        self.since(start)
    }

    /// Decimal digits, of which there may be none.
    pub fn digits(&mut self) -> &'a str {
        self.take_while(u8::is_ascii_digit)
    }

    /// `[n] <digits>`: whether the number is negative, and its digits.
    pub fn signed_digits(&mut self) -> (bool, &'a str) {
        let is_negative = self.eat("n");
        (is_negative, self.digits())
    }

    /// A number of at least one digit. The digits above 9 are capital letters.
    #[inline]
    pub fn number(&mut self, radix: u8) -> Option<usize> {
        let start = self.position;
        let mut value: usize = 0;
        loop {
            let digit = match self.peek() {
                byte @ b'0'..=b'9' => byte - b'0',
                byte @ b'A'..=b'Z' if byte - b'A' + 10 < radix => byte - b'A' + 10,
                _ => return (self.position > start).then_some(value),
            };
            value = value.checked_mul(radix.into())?.checked_add(digit.into())?;
            self.skip(1);
        }
    }

    /// `_` is 0, and `<number> _` is one more than the number.
    #[inline]
    pub fn index(&mut self, radix: u8) -> Option<usize> {
        if self.eat("_") {
            return Some(0);
        }
        let number = self.number(radix)?;
        self.expect("_")?;
        number.checked_add(1)
    }

    /// `<source-name>`: a length, and that many bytes.
    #[inline]
    pub fn identifier(&mut self) -> Option<&'a str> {
        let length = self.number(10).filter(|&length| length > 0)?;
        let identifier = self.text.get(self.position..self.position.checked_add(length)?)?;
        self.skip(length);
        Some(identifier)
    }
}
