//! Addresses in the text of llvm-symbolizer's `--pretty-print`, which comgr hands on.

use std::borrow::Cow;

use gpuobj_object::{CodeObject, Elf, SymbolKind};
use gpuobj_symbolize::Location;
use object::elf::{SHF_ALLOC, STB_LOCAL};

use crate::sync::Section;
use crate::{Data, DataKind, Error, Result};

const UNKNOWN: &str = "??";

/// Describes the addresses of one code object, which it keeps alive.
pub struct Symbolizer {
    debug_info: gpuobj_symbolize::Symbolizer,
    /// By value, one for each.
    labels: Vec<Label>,
    /// The names of the `STT_FILE` symbols.
    files: Vec<String>,
    /// A profiler meets the same names again and again.
    demangled: gpuobj_demangle::Cache,
}

/// A symbol as LLVM's symbolizer sees it. It goes by the value alone, so that one of size 0 reaches past
/// its section, and the sections of a relocatable object overlap. `gpuobj_symbolize` does neither.
#[derive(Debug)]
struct Label {
    name: String,
    value: u64,
    size: u64,
    /// Its address for `gpuobj_symbolize`.
    address: u64,
    /// A local symbol's place in `files`.
    file: Option<usize>,
}

impl Symbolizer {
    /// Reads the symbols of a relocatable, an executable, or bytes that hold one.
    pub fn new(data: Data) -> Result<Self> {
        let kinds = [DataKind::RELOCATABLE, DataKind::EXECUTABLE, DataKind::BYTES];
        let object = data.object_of(&kinds)?.contents()?.code_object()?;
        let debug_info = gpuobj_symbolize::Symbolizer::new(&object).map_err(Error::failed)?;
        let mut symbolizer = Self {
            debug_info,
            labels: Vec::new(),
            files: Vec::new(),
            demangled: Default::default(),
        };
        symbolizer.read_labels(object.elf())?;
        Ok(symbolizer)
    }

    fn read_labels(&mut self, elf: &Elf) -> Result<()> {
        for symbol in elf.symbols().map_err(Error::failed)? {
            let flags = symbol.section.map_or(0, |index| elf.sections()[index].flags);
            match symbol.kind() {
                SymbolKind::File => self.files.push(symbol.name.into_owned()),
                SymbolKind::Section | SymbolKind::Common => {}
                _ if flags & u64::from(SHF_ALLOC) == 0 => {}
                _ => self.labels.push(Label {
                    value: symbol.value,
                    size: symbol.size,
                    address: symbol.address,
                    file: self.files.len().checked_sub(1).filter(|_| symbol.binding() == STB_LOCAL),
                    name: symbol.name.into_owned(),
                }),
            }
        }
        // Of the symbols with one value, the largest counts, and then the last.
        self.labels.sort_by_key(|label| (label.value, label.size));
        self.labels.reverse();
        self.labels.dedup_by_key(|label| label.value);
        self.labels.reverse();
        Ok(())
    }

    fn label(&self, address: u64) -> Option<&Label> {
        let before = &self.labels[..self.labels.partition_point(|label| label.value <= address)];
        before.last().filter(|label| label.size == 0 || address - label.value < label.size)
    }

    fn file_of(&self, label: Option<&Label>) -> Option<&str> {
        Some(&self.files[label?.file?][..]).filter(|file| !file.is_empty())
    }

    /// The inline frames of an instruction, innermost first, as lines of `function at file:line:column`.
    /// Where the DWARF is damaged, the symbol table alone answers.
    pub fn code(&self, address: u64) -> String {
        let _the_caches_have_locks = Section::enter();
        let found = self.debug_info.frames(address).unwrap_or_default().into_iter();
        let mut frames: Vec<_> = found.map(|frame| (frame.function, frame.location)).collect();
        if frames.is_empty() {
            frames.push((None, self.line_of_padding(address)));
        }
        let label = self.label(address);
        let outermost = frames.len() - 1;
        let mut text = String::new();
        for (depth, (function, location)) in frames.into_iter().enumerate() {
            let label = label.filter(|_| depth == outermost);
            let function = label.map(|label| Cow::from(&label.name)).or(function);
            let function = self.demangled.get(function.as_deref().unwrap_or(UNKNOWN));
            let (file, line, column) = match location {
                Some(location) => (location.file, location.line, location.column),
                None => (self.file_of(label).unwrap_or(UNKNOWN), 0, 0),
            };
            let prefix = if depth == 0 { "" } else { " (inlined by) " };
            text += &format!("{prefix}{function} at {file}:{line}:{column}\n");
        }
        text + "\n"
    }

    /// The line table also covers the padding between functions.
    fn line_of_padding(&self, address: u64) -> Option<Location<'_>> {
        let rows = self.debug_info.line_rows(address..address.checked_add(1)?).ok()?;
        rows.first().map(|row| row.location)
    }

    /// Three lines on the variable at an address: its name, its start and size, and its declaration.
    pub fn data(&self, address: u64) -> String {
        let _the_caches_have_locks = Section::enter();
        let Some(label) = self.label(address) else {
            return format!("{UNKNOWN}\n0 0\n{UNKNOWN}:?\n\n");
        };
        let variable = self.debug_info.symbol(label.address);
        let declared = variable.and_then(|variable| self.debug_info.declaration(variable).ok()?);
        let place = match (declared, self.file_of(Some(label))) {
            (Some(location), _) => format!("{}:{}", location.file, location.line),
            (None, Some(file)) => format!("{file}:0"),
            (None, None) => format!("{UNKNOWN}:?"),
        };
        format!("{}\n{} {}\n{place}\n\n", self.demangled.get(&label.name), label.value, label.size)
    }
}
