//! Exploring one form of an opcode: which bits are fixed, and which bits move each token.

use std::collections::BTreeMap;

use gpuobj_isa::Family;
use gpuobj_isa::rules::syntax::Encoding;
use gpuobj_isa::rules::{Field, Range};
use gpuobj_target::Generation;

use super::tokens::{self, Key, Token};
use crate::llvm::{Answer, Bytes, Decoded, Llvm, Opcode, hex};

/// What LLVM decodes alike: its internal opcode, with those merged that one signature covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FormId {
    pub family: Family,
    pub opcode: u32,
    /// The first internal opcode of those merged.
    pub internal: Opcode,
    /// Tells apart what one internal opcode has several layouts for.
    layout: usize,
}

impl FormId {
    pub fn name(self) -> &'static str {
        self.internal.name
    }

    /// Whether LLVM prints `|v1, vcc_lo|` for the last two operands.
    pub fn has_vcc_in_bars(self) -> bool {
        ["V_CNDMASK_B32_dpp_gfx12", "V_CNDMASK_B32_dpp_gfx13"].contains(&self.name())
    }

    pub fn is_image(self) -> bool {
        // A ray's operands are ordinary ones.
        self.name().starts_with("IMAGE_") && !self.name().contains("BVH")
    }
}

/// Asks LLVM about instructions, and notes each form that it meets.
pub struct Prober<'a> {
    pub llvm: &'a Llvm,
    pub encodings: Vec<Encoding>,
    /// An instruction of each form so far.
    pub met: BTreeMap<FormId, Bytes>,
}

pub enum Outcome {
    Same(Decoded),
    Rejected,
    Other,
}

impl Prober<'_> {
    pub fn encoding(&self, bytes: Bytes) -> &Encoding {
        let found = Encoding::find(&self.encodings, self.llvm.dialect, bytes.head() as u32);
        found.unwrap_or_else(|| panic!("encodings.txt has no family for {bytes:02x?}"))
    }

    pub fn note(&mut self, bytes: Bytes, decoded: &Decoded) -> FormId {
        let encoding = self.encoding(bytes);
        let name = decoded.opcode.name;
        // More words of addresses make another layout. From gfx13 only a literal makes one longer.
        let has_sizes = name.starts_with("IMAGE_") && !self.llvm.dialect.literal64;
        let layout = if has_sizes { decoded.size } else { decoded.form().1.into() };
        let (family, opcode) = (encoding.family, encoding.opcode.get(&bytes.words()));
        let id = FormId { family, opcode, internal: decoded.merged, layout };
        self.met.entry(id).or_insert(bytes);
        id
    }

    pub fn ask(&mut self, form: FormId, bytes: Bytes) -> Outcome {
        match self.llvm.decode(&bytes.0) {
            Answer::Decoded(decoded) if decoded.misreads_length(bytes) => Outcome::Other,
            Answer::Decoded(decoded) if self.note(bytes, &decoded) == form => {
                Outcome::Same(decoded)
            }
            Answer::Rejected => Outcome::Rejected,
            _ => Outcome::Other,
        }
    }
}

/// An instruction of the form, with LLVM's answer.
#[derive(Clone)]
pub struct Sample {
    pub bytes: Bytes,
    pub decoded: Decoded,
    pub tokens: Vec<Token>,
}

impl Sample {
    pub fn new(form: FormId, bytes: Bytes, decoded: Decoded) -> Self {
        let mut tokens = tokens::split(&decoded.text, !form.is_image()).1;
        if form.has_vcc_in_bars() {
            let vcc = tokens.remove(3);
            tokens[2].text += &vcc.text;
        }
        Self { bytes, tokens, decoded }
    }

    pub fn token(&self, key: &Key) -> Option<&Token> {
        self.tokens.iter().find(|token| token.key == *key)
    }
}

impl std::fmt::Display for Sample {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {:?}", hex(&self.bytes.0[..self.decoded.size]), self.decoded.text)
    }
}

/// The bits that change one token.
#[derive(Clone, Copy, Default)]
pub struct Influence {
    pub value: u128,
    /// Those that only add a sign, bars or `sext`.
    pub decorations: [u128; 3],
}

/// What a random walk over a form's bits has shown.
pub struct Survey {
    pub form: FormId,
    /// The first is where the walk began.
    pub samples: Vec<Sample>,
    pub influences: BTreeMap<Key, Influence>,
    /// The bits that changed within the form.
    pub free: u128,
    /// The bits whose change made LLVM complain or refuse.
    pub sensitive: u128,
    /// The instructions that were chosen to tell one rule from another.
    pub telling: Vec<Bytes>,
}

impl Survey {
    /// Flips each bit in turn, for several rounds, and after the first round keeps half the flips.
    pub fn walk(prober: &mut Prober, form: FormId, start: Sample) -> Self {
        // Single flips cross these fields slowly: matrix formats, and operands for which most
        // codes have no answer.
        let is_slow = form.name().contains("F8F6F4")
            || prober.llvm.dialect.generation < Generation::Gfx8 && form.family <= Family::Smem;
        let rounds = if is_slow { 100 } else { 12 };
        let opcode_bits = prober.encoding(start.bytes).mask();
        let mut random = fastrand::Rng::with_seed(form.internal.number as u64);
        let influences =
            start.tokens.iter().map(|token| (token.key.clone(), Influence::default())).collect();
        let size = start.decoded.size;
        let mut survey = Self {
            form,
            samples: vec![start],
            influences,
            free: 0,
            sensitive: 0,
            telling: Vec::new(),
        };
        let mut current = 0;
        for round in 0..rounds {
            for bit in (0..size * 8)
                .filter(|&bit| round == 0 || opcode_bits.unbounded_shr(bit as u32) & 1 == 0)
            {
                let (bytes, mask) =
                    (survey.samples[current].bytes.flipped(bit), 1u128.unbounded_shl(bit as u32));
                match prober.ask(form, bytes) {
                    Outcome::Same(decoded) => {
                        let sample = Sample::new(form, bytes, decoded);
                        survey.compare(current, &sample, mask);
                        // A literal's text would make other bits look like part of its operand.
                        let has_literal =
                            sample.decoded.size != size || survey.has_literal_source(&sample);
                        let is_worse = !sample.decoded.is_clean()
                            && survey.samples[current].decoded.is_clean();
                        // The scalar result of an SDWA comparison shows only once it isn't `vcc`.
                        let registers =
                            |s: &Sample| s.tokens.iter().filter_map(Token::register_count).count();
                        let keep = if round == 0 {
                            registers(&sample) > registers(&survey.samples[current])
                        } else {
                            random.bool()
                        };
                        if keep && !has_literal && !is_worse {
                            current = survey.samples.len();
                        }
                        survey.samples.push(sample);
                    }
                    Outcome::Rejected => survey.sensitive |= mask,
                    Outcome::Other => {}
                }
            }
        }
        survey
    }

    fn has_literal_source(&self, sample: &Sample) -> bool {
        let was_register = |token: &&Token| {
            self.samples[0].token(&token.key).and_then(Token::register_count).is_some()
        };
        sample.tokens.iter().filter(was_register).any(|token| token.text.contains("0x"))
    }

    fn compare(&mut self, before: usize, after: &Sample, bit: u128) {
        let before = &self.samples[before];
        self.free |= bit;
        if before.decoded.is_clean() != after.decoded.is_clean() {
            self.sensitive |= bit;
        }
        for key in before.tokens.iter().chain(&after.tokens).map(|token| &token.key) {
            let (old, new) = (before.token(key), after.token(key));
            if old.map(|token| &token.text) == new.map(|token| &token.text) {
                continue;
            }
            let influence = self.influences.entry(key.clone()).or_default();
            match old.zip(new).map(|(old, new)| (old.decorated(), new.decorated())) {
                Some((old, new)) if old.core == new.core && matches!(key, Key::Operand(_)) => {
                    let changed =
                        (0..3).filter(|&kind| old.decorations[kind] != new.decorations[kind]);
                    changed.for_each(|kind| influence.decorations[kind] |= bit);
                }
                _ => influence.value |= bit,
            }
        }
    }

    /// Adds LLVM's answer to the samples, and tells whether it rejected the bytes.
    pub fn try_bytes(&mut self, prober: &mut Prober, bytes: Bytes) -> bool {
        match prober.ask(self.form, bytes) {
            Outcome::Same(decoded) => self.samples.push(Sample::new(self.form, bytes, decoded)),
            Outcome::Rejected => return true,
            Outcome::Other => {}
        }
        false
    }

    pub fn try_telling(&mut self, prober: &mut Prober, bytes: Bytes) {
        self.telling.push(bytes);
        self.try_bytes(prober, bytes);
    }

    /// The keys in the order of the text.
    pub fn order(&self) -> Vec<Key> {
        let mut pairs: Vec<_> = self
            .samples
            .iter()
            .flat_map(|s| s.tokens.windows(2))
            .map(|w| (&w[0].key, &w[1].key))
            .collect();
        pairs.sort();
        pairs.dedup();
        let mut left: Vec<&Key> = self.influences.keys().collect();
        let mut order = Vec::new();
        while !left.is_empty() {
            let is_next = |key: &&Key| {
                !pairs.iter().any(|(earlier, later)| later == key && left.contains(earlier))
            };
            order.push(left.remove(left.iter().position(is_next).unwrap_or(0)).clone());
        }
        order
    }
}

/// The runs of set bits, the lowest first.
pub fn runs(mut bits: u128) -> Vec<Range> {
    let mut runs = Vec::new();
    while bits != 0 {
        let low = bits.trailing_zeros();
        let range = Range { low: low as u8, width: (bits >> low).trailing_ones().min(32) as u8 };
        bits &= !range.mask();
        runs.push(range);
    }
    runs
}

pub fn field(low: u8, width: u8) -> Field {
    Field([Range { low, width }, Range::NONE, Range::NONE, Range::NONE])
}
