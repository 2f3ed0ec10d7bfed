//! A first instruction for every opcode, where there is no encoder to ask.
//!
//! Random bytes miss the opcodes that fix many bits. But a new opcode nearly always fixes the same
//! bits as some older one, so each opcode number is tried with the other bits of all older ones.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::LazyLock;

use gpuobj_isa::Family;
use gpuobj_isa::rules::Dialect;
use gpuobj_isa::rules::syntax::Encoding;
use gpuobj_target::Generation;

use super::library::Library;
use super::{Bytes, Llvm, encodings};

/// For each family, the distinct instructions of some processors once prefix and opcode are cleared.
type Patterns = BTreeMap<Family, BTreeSet<Bytes>>;

static CDNA: LazyLock<Patterns> = LazyLock::new(|| patterns(&["gfx942"]));
static RDNA: LazyLock<Patterns> = LazyLock::new(|| patterns(&["gfx1151", "gfx1201", "gfx1250"]));

fn patterns(processors: &[&str]) -> Patterns {
    let mut patterns = Patterns::new();
    for name in processors {
        let dialect = Dialect::new(name.parse().expect("a processor"));
        let encodings = encodings(dialect);
        for (bytes, _) in Llvm::new(dialect).seeds() {
            let encoding = Encoding::find(&encodings, dialect, bytes.head() as u32);
            let encoding = encoding.expect("encodings.txt has every family of LLVM 22");
            patterns
                .entry(encoding.family)
                .or_default()
                .insert(bytes.with_bits(encoding.mask(), 0));
        }
    }
    patterns
}

/// Instructions that between them have every opcode of these families, the plainest first.
pub fn candidates(library: &Library, families: &[Family]) -> Vec<Bytes> {
    let patterns = if library.dialect.generation < Generation::Gfx10 { &CDNA } else { &RDNA };
    let mut search =
        Search { library, families, seen: HashSet::new(), found: Vec::new(), fresh: Vec::new() };
    for encoding in library.encodings.iter().filter(|encoding| families.contains(&encoding.family))
    {
        for opcode in 0..1 << encoding.opcode.width() {
            for pattern in patterns.get(&encoding.family).into_iter().flatten() {
                search.ask(pattern.with_bits(encoding.mask(), encoding.bits(opcode)));
            }
        }
    }
    // An opcode's other layouts are a bit away from one that is known.
    while let Some((bytes, size)) = search.fresh.pop() {
        (0..size * 8).for_each(|bit| search.ask(bytes.flipped(bit)));
    }
    search.found.sort_by_key(|bytes| (bytes.head().count_ones(), *bytes));
    search.found
}

struct Search<'a> {
    library: &'a Library,
    families: &'a [Family],
    seen: HashSet<(usize, bool)>,
    found: Vec<Bytes>,
    /// The instructions whose neighbours are yet to be tried, with their sizes.
    fresh: Vec<(Bytes, usize)>,
}

impl Search<'_> {
    fn ask(&mut self, bytes: Bytes) {
        let Some(decoded) = self.library.decode(&bytes.0).decoded() else { return };
        let Library { dialect, encodings, .. } = self.library;
        let Some(encoding) = Encoding::find(encodings, *dialect, bytes.head() as u32) else {
            panic!("encodings.txt has no family for {bytes:02x?}, {}", decoded.text)
        };
        if decoded.misreads_length(bytes) || !self.families.contains(&encoding.family) {
            return;
        }
        let is_new = self.seen.insert(decoded.form());
        if is_new {
            self.fresh.push((bytes, decoded.size));
        }
        if is_new || decoded.is_clean() {
            self.found.push(bytes);
        }
    }
}
