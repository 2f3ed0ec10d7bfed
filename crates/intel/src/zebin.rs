//! zebin, the ELF format of Intel GPU code.

use std::collections::HashMap;
use std::ops::Range;

use bytes::Bytes;
use gpuobj_object::layout::EM_INTELGT;
use gpuobj_object::{
    CodeObject, Elf, Error, ErrorKind, Format, Function, Kernel, Metadata, Node, RelocationField,
    Resources, Result, Section, Symbol, SymbolKind,
};

use crate::unnamed;

/// Each kernel has a section of its own, with its name after this.
const CODE_PREFIX: &str = ".text.";

/// A label in every kernel, after the code that loads its arguments. It is typed as a function.
const ENTRY_LABEL: &str = "_entry";

/// `.ze_info` lists this among the kernels. It cannot be launched, and only holds the functions
/// that several kernels share or call through pointers.
const VOID_PROGRAM: &str = "Intel_Symbol_Table_Void_Program";

/// An Intel code object. What it answers is in [`CodeObject`].
///
/// This also reads the `.elf` file that IGC dumps for each kernel. That has code and DWARF, but no
/// metadata and an empty target name, and it claims to be for x86-64.
#[derive(Clone, Debug)]
pub struct Zebin {
    elf: Elf,
    target_name: String,
}

impl Zebin {
    /// Reads the headers. The GPU need not be a known one.
    pub fn parse(data: Bytes) -> Result<Self> {
        let elf = Elf::parse(data)?;
        if Format::of(elf.data()) != Format::Zebin {
            let cause = format!("not an Intel GPU code object: ELF machine {}", elf.machine());
            return Err(Error::new(ErrorKind::Unrecognized, cause).at(18));
        }
        let target_name = gpuobj_object::intel::target_name(&elf)?.unwrap_or_default();
        Ok(Self { elf, target_name })
    }

    pub(crate) fn is_intel(object: &dyn CodeObject) -> bool {
        Format::of(object.elf().data()) == Format::Zebin
    }

    /// A debug section with its relocations applied as they are stored.
    pub(crate) fn relocated(&self, name: &str) -> Result<Option<Bytes>> {
        self.elf.debug_section(name, || self.symbols(), |kind| self.relocation_field(kind))
    }

    fn is_dump(&self) -> bool {
        self.elf.machine() != EM_INTELGT
    }

    /// The kernels' sections, each with its kernel's name.
    pub(crate) fn code_sections(&self) -> impl Iterator<Item = (&str, &Section)> {
        code_sections(&self.elf)
    }
}

fn code_sections(elf: &Elf) -> impl Iterator<Item = (&str, &Section)> {
    let sections = elf.sections().iter();
    sections.filter_map(|section| Some((section.name.strip_prefix(CODE_PREFIX)?, section)))
}

/// The code of each kernel with the functions that it calls, and that of the functions which
/// kernels share. Each comes with the name that its section gives it.
#[doc(hidden)]
pub fn code_ranges(object: &dyn CodeObject) -> Result<Vec<(&str, Range<u64>)>> {
    // A section is padded for the prefetcher, so its code ends with its last function. From IGC 2
    // on, a kernel's own symbol leaves out the functions that it calls.
    let mut ends = HashMap::new();
    for symbol in object.elf().symbols()?.iter().filter(|symbol| symbol.size != 0) {
        if let (SymbolKind::Func, Some(section)) = (symbol.kind(), symbol.section) {
            let end = ends.entry(section).or_insert(0);
            *end = symbol.value.saturating_add(symbol.size).max(*end);
        }
    }
    let code = |section: &Section| {
        let size = ends.get(&section.index).map_or(section.size, |&end| section.size.min(end));
        section.address..section.address + size
    };
    Ok(code_sections(object.elf()).map(|(name, section)| (name, code(section))).collect())
}

impl CodeObject for Zebin {
    fn elf(&self) -> &Elf {
        &self.elf
    }

    fn target_name(&self) -> &str {
        &self.target_name
    }

    fn metadata(&self) -> Result<Metadata> {
        let Some(section) = self.elf.section(".ze_info") else { return Ok(Metadata::default()) };
        Metadata::from_yaml(&String::from_utf8_lossy(self.elf.section_data(section)?))
            .map_err(|error| error.shifted(section.offset).within("section .ze_info"))
    }

    fn kernels(&self) -> Result<Vec<Kernel<'_>>> {
        if self.is_dump() {
            let kernel = |(name, code): (_, &Section)| {
                Kernel::new(name, code.addresses(), Resources::default())
            };
            let sections = self.code_sections().filter(|(name, _)| *name != VOID_PROGRAM);
            return Ok(sections.map(kernel).collect());
        }
        let code: HashMap<_, _> = code_ranges(self)?.into_iter().collect();
        let metadata = self.metadata()?;
        let records = metadata.root().get("kernels").into_iter().flat_map(Node::items);
        let kernel = |(number, record): (usize, Node<'_>)| {
            let name = record.get("name").map(Node::to_text).ok_or_else(|| {
                Error::new(ErrorKind::Damaged, format!("kernel {number} has no name"))
                    .within("section .ze_info")
            })?;
            let code = code.get(&*name).cloned().unwrap_or_default();
            Ok(Kernel::new(name.to_string(), code, resources(record)))
        };
        let mut kernels = records.enumerate().map(kernel).collect::<Result<Vec<_>>>()?;
        kernels.retain(|kernel| kernel.name != VOID_PROGRAM);
        Ok(kernels)
    }

    /// The symbols that DWARF's relocations use say which kernel they mean only by their names:
    /// their section index is that of the debug section. Here they are in the kernel's section.
    fn symbols(&self) -> Result<Vec<Symbol<'_>>> {
        let sections: HashMap<_, _> = self.code_sections().collect();
        let mut symbols = self.elf.symbols()?;
        for symbol in &mut symbols {
            if let Some(section) =
                symbol.name.strip_prefix(CODE_PREFIX).and_then(|name| sections.get(name))
            {
                symbol.section = Some(section.index);
                symbol.address = section.address.wrapping_add(symbol.value);
            }
        }
        Ok(symbols)
    }

    /// Before IGC 2, a kernel's symbol covers the functions that follow it in its section. Here the
    /// kernel ends where the first of them starts.
    fn functions(&self) -> Result<Vec<Function<'_>>> {
        let mut symbols = self.elf.symbols()?;
        if self.is_dump() {
            // There is only a symbol for the section.
            for symbol in symbols.iter_mut().filter(|symbol| symbol.kind() == SymbolKind::Section) {
                let section = symbol.section.map(|index| &self.elf.sections()[index]);
                if let Some(name) =
                    section.and_then(|section| section.name.strip_prefix(CODE_PREFIX))
                {
                    (symbol.name, symbol.info) = (name.into(), object::elf::STT_FUNC);
                }
            }
        }
        symbols.retain(|symbol| symbol.name != ENTRY_LABEL);
        let mut functions = Function::all(&self.elf, &symbols);
        let mut next_start = u64::MAX;
        for function in functions.iter_mut().rev() {
            let section = &self.elf.sections()[function.section];
            let owns_section = section.name.strip_prefix(CODE_PREFIX) == Some(&function.name);
            function.is_kernel = owns_section && function.name != VOID_PROGRAM;
            if owns_section && next_start > function.address {
                function.code.end = function.code.end.min(next_start);
            }
            next_start = function.address;
        }
        Ok(functions)
    }

    fn debug_section(&self, name: &str) -> Result<Option<Bytes>> {
        self.relocated(name)?.map(|bytes| unnamed::place(self, name, bytes)).transpose()
    }

    fn relocation_field(&self, kind: u32) -> Option<RelocationField> {
        const R_ZE_NONE: u32 = 0;
        const R_ZE_SYM_ADDR: u32 = 1;
        const R_ZE_SYM_ADDR_32: u32 = 2;
        const R_ZE_SYM_ADDR_32_HI: u32 = 3;
        // x86-64 has the same numbers for the first two.
        match (kind, self.is_dump()) {
            (R_ZE_NONE, _) => Some(RelocationField::Unused),
            (R_ZE_SYM_ADDR, _) => Some(RelocationField::Full64),
            (R_ZE_SYM_ADDR_32, false) | (object::elf::R_X86_64_32, true) => {
                Some(RelocationField::Low32)
            }
            (R_ZE_SYM_ADDR_32_HI, false) => Some(RelocationField::High32),
            _ => None,
        }
    }
}

/// Reads a kernel's record in `.ze_info`, which leaves out the sizes that are 0.
fn resources(record: Node<'_>) -> Resources {
    let number = |node: Option<Node<'_>>| u32::try_from(node?.as_u64()?).ok();
    let setting = |key| record.get("execution_env")?.get(key);
    let simd_width = number(setting("simd_size"));
    let buffer_bytes = |kind: &str, usage: Option<&str>| {
        let has =
            |buffer: Node<'_>, key, value| buffer.get(key).and_then(Node::as_str) == Some(value);
        let for_thread = |buffer: Node<'_>| {
            let is_for_lane = buffer.get("is_simt_thread").and_then(Node::as_bool) == Some(true);
            let copies = simd_width.filter(|_| is_for_lane).unwrap_or(1);
            Some(number(buffer.get("size"))?.saturating_mul(copies))
        };
        let buffers = record.get("per_thread_memory_buffers").into_iter().flat_map(Node::items);
        buffers
            .filter(|&buffer| has(buffer, "type", kind))
            .filter(|&buffer| usage.is_none_or(|usage| has(buffer, "usage", usage)))
            .filter_map(for_thread)
            .reduce(u32::saturating_add)
    };
    let scratch = |usage| buffer_bytes("scratch", usage);
    // Private arrays that are too large for scratch memory are kept in global memory.
    let large_arrays = buffer_bytes("global", Some("private_space")).unwrap_or(0);
    let mut resources = Resources::default();
    resources.simd_width = simd_width;
    resources.grf_count = number(setting("grf_count"));
    resources.slm_bytes = Some(number(setting("slm_size")).unwrap_or(0));
    resources.scratch_bytes = Some(scratch(None).unwrap_or(0).saturating_add(large_arrays));
    // Older compilers state no spill size, and may put spills and private data in one buffer.
    resources.spill_bytes = number(setting("spill_size"))
        .or_else(|| scratch(Some("spill_fill_space")))
        .or_else(|| scratch(Some("single_space")).is_none().then_some(0));
    resources.uses_dynamic_stack =
        Some(setting("has_stack_calls").and_then(Node::as_bool) == Some(true));
    resources.required_workgroup_size = setting("required_work_group_size").and_then(|size| {
        Some([number(size.item(0))?, number(size.item(1))?, number(size.item(2))?])
    });
    resources
}
