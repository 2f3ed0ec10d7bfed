//! LLVM as the reference for instructions: what it makes of some bytes, and which opcodes it has.

mod assembler;
pub mod described;
mod library;
mod reverse;
mod search;
mod seeds;
mod shim;

use std::collections::HashMap;
use std::sync::LazyLock;

use gpuobj_isa::Family;
use gpuobj_isa::rules::syntax::{self, Encoding};
use gpuobj_isa::rules::{Dialect, Field, Words};
use gpuobj_target::{Capability, Generation};
use testkit::Release;

pub use assembler::assemble;
use library::Library;
use reverse::Reverse;
pub use reverse::image_sizes;
use shim::{Machine, Reply};

/// The name of every internal opcode of LLVM 22, such as `V_ADD_F32_e64_gfx10`.
pub static OPCODES: LazyLock<Vec<&str>> =
    LazyLock::new(|| Machine::new("gfx900", "", false).opcode_names());

/// For each internal opcode, the first that differs from it only in register sizes or in AGPRs.
pub static MERGED: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let mut first = HashMap::new();
    let merged = OPCODES.iter().enumerate().map(|(opcode, name)| {
        let is_size = |part: &str| image_sizes(name).is_some() && part.starts_with('V');
        let parts =
            name.split('_').filter(|part| !is_size(part) && !["agpr", "acd", "vcd"].contains(part));
        *first.entry(parts.collect::<Vec<_>>()).or_insert(opcode)
    });
    merged.collect()
});

/// The lines of `encodings.txt` that hold for a processor.
pub fn encodings(dialect: Dialect) -> Vec<Encoding> {
    let all = syntax::lines(include_str!("../../../crates/isa/tables/encodings.txt"));
    let all = all.map(|line| line.parse::<Encoding>().expect("the decoder's build has read it"));
    all.filter(|encoding| encoding.processors.contains(dialect)).collect()
}

/// One of LLVM's internal opcodes. With LLVM 22, the number is an index into [`OPCODES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Opcode {
    pub number: usize,
    pub name: &'static str,
}

impl Opcode {
    fn numbered(number: usize) -> Self {
        Self { number, name: OPCODES[number] }
    }
}

/// An instruction and what follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bytes(pub [u8; Words::LONGEST]);

impl Bytes {
    /// Follows an instruction with bytes that make an ordinary literal of any type.
    pub fn padded(instruction: &[u8]) -> Self {
        let mut bytes = std::array::from_fn(|index| 0x51 + index as u8);
        bytes[..instruction.len()].copy_from_slice(instruction);
        Self(bytes)
    }

    pub fn words(self) -> Words {
        Words::new(&self.0)
    }

    pub fn head(self) -> u128 {
        self.words().head()
    }

    pub fn flipped(mut self, bit: usize) -> Self {
        self.0[bit / 8] ^= 1 << (bit % 8);
        self
    }

    pub fn with(self, field: Field, value: u32) -> Self {
        self.with_bits(field.mask(), field.place(value))
    }

    pub fn with_bits(mut self, mask: u128, bits: u128) -> Self {
        let head = self.head() & !mask | bits;
        self.0[..16].copy_from_slice(&head.to_le_bytes());
        self
    }

    /// Overwrites the bytes from `offset` on, as far as there is room.
    pub fn with_literal(mut self, offset: usize, literal: u64) -> Self {
        self.0.iter_mut().skip(offset).zip(literal.to_le_bytes()).for_each(|(to, from)| *to = from);
        self
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub enum Answer {
    Decoded(Decoded),
    Rejected,
    /// LLVM crashed, or has no way to tell.
    Unknown,
}

#[derive(Clone)]
pub struct Decoded {
    pub opcode: Opcode,
    /// The first opcode that differs from it only in register sizes or in AGPRs.
    pub merged: Opcode,
    pub size: usize,
    pub text: String,
    /// Whether LLVM calls the encoding potentially undefined.
    pub is_undefined: bool,
}

impl Answer {
    pub fn decoded(self) -> Option<Decoded> {
        if let Self::Decoded(decoded) = self { Some(decoded) } else { None }
    }
}

impl Decoded {
    fn of(reply: &Reply, is_undefined: bool) -> Self {
        let number = reply.opcode as usize;
        Self {
            opcode: Opcode::numbered(number),
            merged: Opcode::numbered(MERGED[number]),
            size: reply.size as usize,
            text: reply.text(),
            is_undefined,
        }
    }

    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or(&self.text)
    }

    /// The opcode, and for DPP8 whether it fetches inactive lanes, which no single bit switches.
    pub fn form(&self) -> (usize, bool) {
        (
            self.opcode.number,
            self.text.split_once("dpp8:").is_some_and(|(_, rest)| rest.contains("fi:1")),
        )
    }

    /// Whether LLVM took a DPP control of 255 for the code of a literal, and read one that isn't there.
    pub fn misreads_length(&self, bytes: Bytes) -> bool {
        let name = self.opcode.name;
        let control = |at: usize| bytes.0[at] == 255 && bytes.0[at + 1] & 1 == 0;
        let is_wrong = || match name.contains("dpp8") {
            true => {
                !self.text.contains("dpp8:[7,7,3,0,0,0,0,0]")
                    && bytes.0[self.size - 7..][..3] == [255, 0, 0]
            }
            false => !self.text.contains("quad_perm:[3,3,3,3]") && control(self.size - 7),
        };
        // A DPP instruction is one word longer than its base, which starts with 0xcc or more in VOP3.
        let own = if bytes.0[3] >= 0xcc { 12 } else { 8 };
        // A two-word one has no operand that could be a literal.
        self.size == own + 4 && name.contains("_dpp") && (own == 8 || is_wrong())
    }

    /// Whether a tuple of scalar registers runs into `vcc`, which only LLVM 23 allows.
    fn runs_into_vcc(&self) -> bool {
        self.text.contains(",vcc_lo")
    }

    /// Whether LLVM found no fault with an operand.
    pub fn is_clean(&self) -> bool {
        // A complaint is `/*Invalid…*/`, `/*INV_OP*/` or `/*Missing…*/`, or follows a semicolon.
        let complains = |(at, _)| matches!(self.text.as_bytes()[at..], [_, b'I' | b'M', ..]);
        !self.text.contains(';') && !self.text.match_indices('*').any(complains)
    }
}

/// A release of LLVM, for one processor in one mode.
pub struct Llvm {
    pub dialect: Dialect,
    pub release: Release,
    source: Source,
}

enum Source {
    /// LLVM 22's disassembler.
    Machine(Machine),
    /// What stands in for the disassembler that gfx6 and gfx7 lack.
    Encoder(Machine, Reverse),
    Library(Box<Library>),
}

impl Llvm {
    /// The release whose text the processor has.
    pub fn new(dialect: Dialect) -> Self {
        Self::of(if dialect.llvm23 { Release::Llvm23 } else { Release::Llvm22 }, dialect)
    }

    /// The release that has the say on the bytes that LLVM 22 rejects. That came before gfx125x was
    /// done, and after gfx940 was withdrawn.
    pub fn supplement(dialect: Dialect) -> Option<Self> {
        if Release::of(dialect.processor.name()) == Release::Llvm15 {
            return Some(Self::of(Release::Llvm15, dialect));
        }
        let is_unfinished = dialect.processor.has(Capability::VgprBanks) && !dialect.llvm23;
        is_unfinished.then(|| Self::of(Release::Llvm23, Dialect { llvm23: true, ..dialect }))
    }

    /// Its answer as a supplement, if that is an instruction which the tables should have.
    pub fn addition(&self, bytes: &[u8]) -> Option<Decoded> {
        // LLVM 15's disassembler also takes the opcodes of other processors.
        const LEFT_OUT_OF_GFX942: [&str; 2] = ["buffer_wbinvl1", "buffer_wbinvl1_vol"];
        self.decode(bytes).decoded().filter(|decoded| match self.release {
            Release::Llvm15 => LEFT_OUT_OF_GFX942.contains(&decoded.mnemonic()),
            _ => !decoded.runs_into_vcc(),
        })
    }

    pub fn of(release: Release, dialect: Dialect) -> Self {
        let machine = |decodes| {
            Machine::new(release.name_for(dialect.processor.name()), &features(dialect), decodes)
        };
        let source = if release != Release::Llvm22 {
            Source::Library(Box::new(Library::new(release, dialect)))
        } else if dialect.generation >= Generation::Gfx8 {
            Source::Machine(machine(true))
        } else {
            let machine = machine(false);
            let reverse = Reverse::new(&machine, dialect);
            Source::Encoder(machine, reverse)
        };
        Self { dialect, release, source }
    }

    pub fn decode(&self, bytes: &[u8]) -> Answer {
        self.decode_with(bytes, false)
    }

    /// Decodes an instruction of a listing. With LLVM 22, the text of later ones may depend on it.
    pub fn follow(&self, bytes: &[u8]) -> Answer {
        self.decode_with(bytes, true)
    }

    fn decode_with(&self, bytes: &[u8], follow: bool) -> Answer {
        const SOFT_FAIL: i32 = 1;
        match &self.source {
            Source::Library(library) => library.decode(bytes),
            Source::Encoder(machine, reverse) => {
                let decoded = reverse.decode(machine, Bytes::padded(bytes));
                decoded.filter(|d| d.size <= bytes.len()).map_or(Answer::Unknown, Answer::Decoded)
            }
            Source::Machine(machine) => match machine.decode(bytes, follow) {
                (..0, _) => Answer::Unknown,
                (0, _) => Answer::Rejected,
                (status, reply) => Answer::Decoded(Decoded::of(&reply, status == SOFT_FAIL)),
            },
        }
    }

    /// An instruction for each internal opcode that LLVM decodes on this processor.
    pub fn seeds(&self) -> Vec<(Bytes, Decoded)> {
        self.seeds_of(Family::ALL)
    }

    /// Those of these families, and of any others that come for free.
    pub fn seeds_of(&self, families: &[Family]) -> Vec<(Bytes, Decoded)> {
        let candidates = match &self.source {
            Source::Machine(machine) => seeds::encoded(machine),
            Source::Encoder(_, reverse) => reverse.seeds(),
            Source::Library(library) => search::candidates(library, families),
        };
        let decoded =
            candidates.into_iter().filter_map(|b| Some((b, self.decode(&b.0).decoded()?)));
        let mut seeds: Vec<_> = decoded.collect();
        // Of the instructions that reach an opcode, keep a clean one that is rich in VGPRs.
        let vgprs = |text: &str| text.matches(" v").count() - text.matches(" vcc").count();
        seeds.sort_by_cached_key(|(_, d)| {
            (d.form(), !d.is_clean(), d.size, usize::MAX - vgprs(&d.text))
        });
        seeds.dedup_by_key(|(_, decoded)| decoded.form());
        seeds
    }
}

/// LLVM 22's `-mattr` for a mode. It is empty for the default one.
fn features(dialect: Dialect) -> String {
    let default = Dialect::new(dialect.processor);
    let wave = (dialect.wave != default.wave).then_some("+wavefrontsize64");
    let sign = if dialect.true16 { "+real-true16" } else { "-real-true16" };
    let true16 = (dialect.true16 != default.true16).then_some(sign);
    wave.into_iter().chain(true16).collect::<Vec<_>>().join(",")
}
