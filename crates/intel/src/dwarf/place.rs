//! Where a variable is, as text for people: `r26.0+4*lane`, `[r127.16:u64 + 16 + 4*lane]`.

use std::fmt;

use gpuobj_dwarf::HexBytes;

/// A register, by its DWARF number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u64);

const SPECIAL_REGISTERS: [(u64, &str); 9] = [
    (0, "ip"),
    (1, "ce"),
    (5, "binding_table_base"),
    (6, "scratch_base"),
    (7, "general_state_base"),
    (8, "surface_state_base"),
    (9, "bindless_surface_base"),
    (10, "bindless_sampler_base"),
    (11, "scratch_slot_1_base"),
];

/// The first number, the count and the prefix of each register file.
const REGISTER_FILES: [(u64, u64, &str); 5] =
    [(16, 256, "r"), (272, 16, "a"), (288, 16, "f"), (304, 32, "acc"), (336, 16, "mme")];

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let holds = |file: &&(u64, u64, &str)| (file.0..file.0 + file.1).contains(&self.0);
        if let Some((first, _, prefix)) = REGISTER_FILES.iter().find(holds) {
            write!(f, "{prefix}{}", self.0 - first)
        } else if let Some((_, name)) = SPECIAL_REGISTERS.iter().find(|row| row.0 == self.0) {
            f.write_str(name)
        } else {
            write!(f, "register{:#x}", self.0)
        }
    }
}

/// A register from some bit on. It prints as `r4.32`, where the subregister counts bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subregister {
    pub register: Register,
    pub bit: u64,
}

impl Subregister {
    /// How many whole bytes further on in the same register `next` is.
    fn bytes_to(self, next: Self) -> Option<i64> {
        let bits = next.bit.checked_signed_diff(self.bit)?;
        (self.register == next.register && bits % 8 == 0 && self.bit.is_multiple_of(8))
            .then_some(bits / 8)
    }
}

impl fmt::Display for Subregister {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bit % 8 {
            0 => write!(f, "{}.{}", self.register, self.bit / 8),
            _ => write!(f, "{}.bit{}", self.register, self.bit),
        }
    }
}

/// A number that may depend on the thread's state: an unknown plus a constant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sum {
    /// The unknown, as text that can stand beside any operator.
    pub unknown: Option<String>,
    pub constant: i64,
}

/// The upper half of an address in which IGC names another space than global memory.
const ADDRESS_TAGS: [(i64, &str); 2] = [(0x0900_0000, "scratch"), (0x0a00_0000, "slm")];

impl Sum {
    /// This address, with its space's name in the place of its tag.
    fn untagged(&self) -> Self {
        let Some((_, space)) = ADDRESS_TAGS.iter().find(|tag| tag.0 == self.constant >> 32) else {
            return self.clone();
        };
        let rest = self.unknown.as_ref().map(|rest| format!(" + {rest}")).unwrap_or_default();
        Self { unknown: Some(format!("{space}{rest}")), constant: self.constant & 0xffff_ffff }
    }
}

impl fmt::Display for Sum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.constant < 0 { '-' } else { '+' };
        match (&self.unknown, self.constant) {
            (None, small @ -9999..=9999) => write!(f, "{small}"),
            (None, large) => write!(f, "{large:#x}"),
            (Some(unknown), 0) => f.write_str(unknown),
            (Some(unknown), small @ -9999..=9999) => write!(f, "{unknown} {sign} {}", small.abs()),
            (Some(unknown), large) => write!(f, "{unknown} {sign} {:#x}", large.unsigned_abs()),
        }
    }
}

/// Where one lane has a variable, or a piece of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Subregister),
    /// In memory, at this address.
    Memory(Sum),
    /// In memory, at the address in so many bits of a register.
    Indirect(Subregister, u64),
    /// Stored nowhere, but equal to this.
    Value(Sum),
    /// Stored nowhere, but equal to these bytes.
    Bytes(Vec<u8>),
    OptimizedOut,
}

impl Place {
    /// A constant, which prints as a number if it could be one.
    pub fn constant(bytes: &[u8]) -> Self {
        if !(1..=8).contains(&bytes.len()) {
            return Self::Bytes(bytes.to_vec());
        }
        let mut number = [0; 8];
        number[..bytes.len()].copy_from_slice(bytes);
        Self::Value(Sum { unknown: None, constant: i64::from_le_bytes(number) })
    }
}

/// A place, with its size in bits if the variable is in pieces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub place: Place,
    pub bits: Option<u64>,
}

impl Piece {
    /// How many bytes further on `next` is, if it differs in nothing else.
    fn stride_to(&self, next: &Self) -> Option<i64> {
        match (&self.place, &next.place) {
            _ if self.bits != next.bits => None,
            (a, b) if a == b => Some(0),
            (Place::Register(a), Place::Register(b)) => a.bytes_to(*b),
            (Place::Indirect(a, bits), Place::Indirect(b, next)) if bits == next => a.bytes_to(*b),
            (Place::Memory(a), Place::Memory(b)) if a.unknown == b.unknown => {
                b.constant.checked_sub(a.constant)
            }
            _ => None,
        }
    }

    /// Describes a run of lanes, of which this is the first.
    fn describe(&self, first_lane: usize, stride: i64) -> String {
        let step = |plus: &str| match (stride, first_lane) {
            (0, _) => String::new(),
            (_, 0) => format!("{plus}{stride}*lane"),
            _ => format!("{plus}{stride}*(lane-{first_lane})"),
        };
        let place = match &self.place {
            Place::Register(start) => format!("{start}{}", step("+")),
            Place::Memory(address) => format!("[{}{}]", address.untagged(), step(" + ")),
            Place::Indirect(start, bits) if stride == 0 => format!("[{start}:u{bits}]"),
            Place::Indirect(start, bits) => format!("[({start}{}):u{bits}]", step("+")),
            Place::Value(value) => format!("value {value}"),
            Place::Bytes(bytes) => format!("value <{}>", HexBytes(bytes)),
            Place::OptimizedOut => "optimized out".to_owned(),
        };
        match self.bits {
            Some(bits) => format!("{place} ({bits} bits)"),
            None => place,
        }
    }
}

fn strides(lane: &[Piece], next: &[Piece]) -> Option<Vec<i64>> {
    (lane.len() == next.len()).then_some(())?;
    lane.iter().zip(next).map(|(piece, next)| piece.stride_to(next)).collect()
}

/// Describes the pieces of a run of lanes, given the first lane's and each piece's stride from lane
/// to lane. Many evenly spaced pieces in memory get one formula.
fn describe_pieces(pieces: &[Piece], lane_strides: &[i64], first_lane: usize) -> String {
    const FEWEST_TO_FOLD: usize = 4;
    let gap_after = |index: usize| {
        let next = pieces.get(index + 1).filter(|next| matches!(next.place, Place::Memory(_)))?;
        pieces[index].stride_to(next).filter(|_| lane_strides[index] == lane_strides[index + 1])
    };
    let mut texts = Vec::new();
    let mut first = 0;
    while first < pieces.len() {
        let text = pieces[first].describe(first_lane, lane_strides[first]);
        let run = gap_after(first).map(|gap| {
            let followers = (first..).take_while(|&index| gap_after(index) == Some(gap));
            (1 + followers.count(), gap)
        });
        match run {
            Some((count @ FEWEST_TO_FOLD.., gap)) => {
                texts.push(format!("{count} from {text} by {gap}"));
                first += count;
            }
            _ => {
                texts.push(text);
                first += 1;
            }
        }
    }
    texts.join(", ")
}

/// Describes the pieces of all lanes, with one formula for each run of evenly spaced lanes.
pub fn describe(lanes: &[Vec<Piece>]) -> String {
    let mut runs = Vec::new();
    let mut first = 0;
    while first < lanes.len() {
        let mut steps = lanes[first..].windows(2).map(|pair| strides(&pair[0], &pair[1]));
        let stride = steps.next().flatten();
        let last = match stride {
            Some(_) => first + 1 + steps.take_while(|step| *step == stride).count(),
            None => first,
        };
        let stride = stride.unwrap_or_else(|| vec![0; lanes[first].len()]);
        let pieces = describe_pieces(&lanes[first], &stride, first);
        let label = match last - first + 1 {
            all if all == lanes.len() => String::new(),
            1 => format!("lane {first}: "),
            _ => format!("lanes {first}-{last}: "),
        };
        runs.push(label + &pieces);
        first = last + 1;
    }
    runs.join("; ")
}
