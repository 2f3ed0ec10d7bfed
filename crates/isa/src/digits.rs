//! Numbers as ASCII digits. All the digits are worked out side by side in one 64-bit word, with no
//! loop and no table. Instructions and listings both spend much of their time here.

/// A word with this in each of its bytes.
const fn each_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// Divides each lane of a word by `DIVISOR`. Dividing by d is multiplying by 2^SHIFT / d, rounded up,
/// and shifting that back. It is exact as long as the rounding, times the lane's value, stays below
/// 2^SHIFT. `quotients` masks off what the shift brings down from the lane above.
#[inline(always)]
fn divide_lanes<const DIVISOR: u64, const SHIFT: u32>(lanes: u64, quotients: u64) -> u64 {
    ((lanes * (1u64 << SHIFT).div_ceil(DIVISOR)) >> SHIFT) & quotients
}

/// The last eight decimal digits without leading zeros, and how many they are.
#[inline(always)]
pub fn decimal(value: u32) -> ([u8; 8], usize) {
    // Two lanes of four digits become four of two, then eight of one. The lowest lane comes first.
    let fours = u64::from(value / 10_000 % 10_000) | u64::from(value % 10_000) << 32;
    let hundreds = divide_lanes::<100, 20>(fours, 0x0000_007f_0000_007f);
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = divide_lanes::<10, 10>(twos, 0x000f_000f_000f_000f);
    let digits = tens | (twos - tens * 10) << 8;
    // The last digit stays even if it is a zero.
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    let ascii = (digits | each_byte(b'0')) >> (zeros * 8);
    (ascii.to_le_bytes(), 8 - zeros as usize)
}

/// Eight hex digits in lower case.
#[inline(always)]
pub fn lower_hex(word: u32) -> [u8; 8] {
    hex(word, b'a')
}

/// Eight hex digits in upper case.
#[inline(always)]
pub fn upper_hex(word: u32) -> [u8; 8] {
    hex(word, b'A')
}

#[inline(always)]
fn hex(word: u32, ten: u8) -> [u8; 8] {
    // Spread the word until each four bits have a byte of their own.
    let mut nibbles = u64::from(word);
    nibbles = (nibbles | nibbles << 16) & 0x0000_ffff_0000_ffff;
    nibbles = (nibbles | nibbles << 8) & 0x00ff_00ff_00ff_00ff;
    nibbles = (nibbles | nibbles << 4) & each_byte(15);
    // Adding 6 carries out of just those that are 10 or more.
    let letters = ((nibbles + each_byte(6)) >> 4) & each_byte(1);
    (nibbles + each_byte(b'0') + letters * u64::from(ten - b'0' - 10)).to_be_bytes()
}
