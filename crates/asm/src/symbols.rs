//! The symbols that the source defines, and how it spells them.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use gpuobj_object::{AmdObject, CodeObject, Symbol, SymbolKind, escape};
use object::elf::{
    SHN_ABS, SHN_COMMON, STB_LOCAL, STB_WEAK, STV_DEFAULT, STV_HIDDEN, STV_INTERNAL, STV_PROTECTED,
};

use crate::Error;
use crate::pieces::{Place, is_written};
use crate::text::put;

/// The section index of a variable in LDS that has yet to be given an address.
const SHN_AMDGPU_LDS: u16 = 0xff00;

/// A symbol with its name in the source.
pub(crate) struct Named<'a> {
    pub symbol: Symbol<'a>,
    /// With quotes, if it needs them.
    pub spelling: String,
}

pub(crate) struct Symbols<'a> {
    /// Those that lie in the sections which are written, by place.
    pub placed: Vec<Named<'a>>,
    /// The undefined, absolute and common ones.
    pub unplaced: Vec<Named<'a>>,
    /// The names that the source can't have, since they are taken or hold control characters.
    pub renamed: Vec<String>,
    /// What the source's own labels start with, and no symbol does.
    pub label_prefix: String,
    by_name: HashMap<Cow<'a, str>, usize>,
}

impl<'a> Symbols<'a> {
    pub fn new(object: &'a AmdObject) -> Result<Self, Error> {
        let sections = object.sections();
        let is_kept = |symbol: &Symbol| match symbol.section.map(|index| &sections[index]) {
            _ if symbol.name.is_empty() => false,
            _ if matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File) => false,
            Some(section) => {
                is_written(section)
                    && (section.address..=section.addresses().end).contains(&symbol.address)
            }
            None => !symbol.is_undefined() || symbol.binding() != STB_LOCAL,
        };
        let mut symbols = object.symbols()?;
        symbols.retain(is_kept);

        // Linking can leave several local symbols of one name. A global one keeps its name.
        symbols.sort_by_key(|symbol| symbol.binding() == STB_LOCAL);
        let mut taken: HashSet<Cow<str>> = sections.iter().map(|s| Cow::from(&s.name)).collect();
        let (mut named, mut renamed) = (Vec::new(), Vec::new());
        for symbol in symbols {
            let mut name = printable(&symbol.name).into_owned();
            while !taken.insert(name.clone().into()) {
                name = format!("{name}.{}", symbol.index);
            }
            if name != symbol.name {
                renamed.push(symbol.name.to_string());
            }
            named.push(Named { spelling: quoted(name), symbol });
        }

        let underscores = |named: &Named| {
            let rest = named.symbol.name.strip_prefix(".L").unwrap_or_default();
            rest.bytes().take_while(|&byte| byte == b'_').count()
        };
        let label_prefix =
            format!(".L_{}", "_".repeat(named.iter().map(underscores).max().unwrap_or(0)));
        let (mut placed, unplaced): (Vec<_>, _) =
            named.into_iter().partition(|named| named.symbol.section.is_some());
        placed.sort_by_key(|named| (named.place(), named.symbol.size));
        let by_name = placed.iter().map(|named| named.symbol.name.clone()).zip(0..).collect();
        Ok(Self { placed, unplaced, renamed, label_prefix, by_name })
    }

    /// The position in `placed` of the symbol with a name.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// The positions in `placed` of the symbols that start at a place, the largest first.
    pub fn at(&self, place: Place) -> impl Iterator<Item = usize> {
        let end = self.placed.partition_point(|named| named.place() <= place);
        (0..end).rev().take_while(move |&index| self.placed[index].place() == place)
    }
}

impl Named<'_> {
    pub fn place(&self) -> Place {
        Place { section: self.symbol.section.unwrap_or(0), address: self.symbol.address }
    }

    pub fn visibility(&self) -> u8 {
        self.symbol.other & 3
    }

    /// Whether another object could take its place, so that the linker refuses a distance to it.
    pub fn is_preemptible(&self) -> bool {
        self.symbol.binding() != STB_LOCAL && self.visibility() == STV_DEFAULT
    }

    /// Writes its binding and its type, and this visibility.
    pub fn declare(&self, visibility: u8, out: &mut Vec<u8>) {
        let binding = match self.symbol.binding() {
            STB_LOCAL => None,
            STB_WEAK => Some((".weak", "")),
            _ => Some((".globl", "")),
        };
        let visibility = match visibility {
            STV_INTERNAL => Some((".internal", "")),
            STV_HIDDEN => Some((".hidden", "")),
            STV_PROTECTED => Some((".protected", "")),
            _ => None,
        };
        let kind = match self.symbol.kind() {
            SymbolKind::Func => Some((".type", ",@function")),
            SymbolKind::Object => Some((".type", ",@object")),
            _ => None,
        };
        for (directive, rest) in [binding, visibility, kind].into_iter().flatten() {
            put!(out, "\t{directive} {}{rest}\n", self.spelling);
        }
    }

    /// Writes a symbol that lies in no section.
    pub fn write_unplaced(&self, out: &mut Vec<u8>) {
        let Self { symbol: Symbol { value, size, shndx, .. }, spelling } = self;
        self.declare(self.visibility(), out);
        match *shndx {
            SHN_ABS => put!(out, "\t.set {spelling}, {value:#x}\n"),
            SHN_COMMON => put!(out, "\t.comm {spelling}, {size}, {}\n", (*value).max(1).ilog2()),
            SHN_AMDGPU_LDS => put!(out, "\t.amdgpu_lds {spelling}, {size}, {value}\n"),
            _ => {}
        }
    }
}

/// The assembler has no escapes for a name's characters, so those that a terminal would act on
/// become part of another name.
pub(crate) fn printable(name: &str) -> Cow<'_, str> {
    escape(name)
}

/// A name as the assembler reads it back: bare only where it can't be a register or a keyword.
pub(crate) fn quoted(name: String) -> String {
    const WORDS: [&str; 26] = [
        "abs",
        "neg",
        "sext",
        "lit",
        "lit64",
        "off",
        "null",
        "max",
        "or",
        "alignto",
        "occupancy",
        "extrasgprs",
        "totalnumvgprs",
        "vcc",
        "exec",
        "m0",
        "scc",
        "src",
        "tba",
        "tma",
        "pc",
        "flat_scratch",
        "xnack_mask",
        "shared",
        "private",
        "lds_direct",
    ];
    let is_word = |word: &&str| {
        name.strip_prefix(word)
            .is_some_and(|rest| matches!(rest.as_bytes(), [] | [b'_' | b'z', ..]))
    };
    let stem = name.split(|c: char| c.is_ascii_digit() || c == '.').next().unwrap_or_default();
    let is_bare = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'))
        && !matches!(stem, "v" | "s" | "a" | "acc" | "ttmp" | "pops_exiting_wave_id")
        && !WORDS.iter().any(is_word);
    if is_bare { name } else { format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"")) }
}
