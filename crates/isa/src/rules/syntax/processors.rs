//! Sets of processors and modes, such as `900..950,1100../wave32`.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use gpuobj_target::Processor;

use super::Error;
use crate::rules::Dialect;

/// The order of ranges: by version, with a generic processor before the first that it stands for.
static ORDER: LazyLock<Vec<Processor>> = LazyLock::new(|| {
    let mut order: Vec<_> = Processor::all().collect();
    order.sort_by_key(|processor| (processor.version(), !processor.is_generic()));
    order
});

/// The conditions on a mode, each with a bit for every [`Dialect::mode`] that meets it.
const CONDITIONS: [(&str, u8); 4] =
    [("wave64", 0b0101), ("wave32", 0b1010), ("fake16", 0b0011), ("true16", 0b1100)];

/// For each [`Dialect::mode`], a bit for each processor's index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Processors([u128; 4]);

impl Processors {
    pub fn insert(&mut self, dialect: Dialect) {
        self.0[dialect.mode()] |= 1 << dialect.processor.index();
    }

    pub fn remove(&mut self, dialect: Dialect) {
        self.0[dialect.mode()] &= !(1 << dialect.processor.index());
    }

    pub fn contains(&self, dialect: Dialect) -> bool {
        self.0[dialect.mode()] >> dialect.processor.index() & 1 == 1
    }

    /// A bit for each processor that is there in any mode.
    pub fn bits(&self) -> u128 {
        self.0.iter().fold(0, |all, mode| all | mode)
    }

    /// The shortest conditions that together select the modes in which a processor is there.
    fn conditions(&self, processor: Processor) -> Vec<String> {
        let modes = |keep: &dyn Fn(Dialect) -> bool| {
            Dialect::modes(processor).filter(|&d| keep(d)).fold(0, |bits, d| bits | 1 << d.mode())
        };
        let (possible, mut left): (u8, u8) = (modes(&|_| true), modes(&|d| self.contains(d)));
        let single = CONDITIONS.map(|(name, modes)| (format!("/{name}"), modes));
        let double = (0..4).map(|i| (&single[i % 2], &single[2 + i / 2]));
        let double: Vec<_> = double.map(|(a, b)| (format!("{}{}", a.0, b.0), a.1 & b.1)).collect();
        let mut chosen = Vec::new();
        for (text, modes) in [(String::new(), 0b1111)].into_iter().chain(single).chain(double) {
            let modes = modes & possible;
            if modes != 0 && modes & !left == 0 {
                chosen.push(text);
                left &= !modes;
            }
        }
        chosen
    }
}

impl fmt::Display for Processors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |processor: Processor| &processor.name()["gfx".len()..];
        let all: Vec<_> = ORDER.iter().map(|&p| (p, self.conditions(p))).collect();
        let mut terms = Vec::new();
        for run in all.chunk_by(|a, b| a.1 == b.1) {
            let (first, last) = (short(run[0].0), short(run[run.len() - 1].0));
            let range = if run.len() == 1 { first.to_owned() } else { format!("{first}..{last}") };
            terms.extend(run[0].1.iter().map(|condition| format!("{range}{condition}")));
        }
        f.write_str(&terms.join(","))
    }
}

impl FromStr for Processors {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let position = |name: &str| {
            let found = ORDER.iter().position(|p| p.name().strip_prefix("gfx") == Some(name));
            found.ok_or(format!("unknown processor {name:?}"))
        };
        let mut set = Self::default();
        for term in text.split(',') {
            let mut parts = term.split('/');
            let range = parts.next().unwrap_or_default();
            let (first, last) = range.split_once("..").unwrap_or((range, range));
            let last = if last.is_empty() { ORDER.len() - 1 } else { position(last)? };
            let mut modes = 0b1111;
            for part in parts {
                let condition = CONDITIONS.iter().find(|(name, _)| *name == part);
                modes &= condition.ok_or(format!("unknown mode {part:?}"))?.1;
            }
            let dialects = ORDER[position(first)?..=last].iter().flat_map(|&p| Dialect::modes(p));
            dialects.filter(|d| modes >> d.mode() & 1 == 1).for_each(|d| set.insert(d));
        }
        Ok(set)
    }
}
