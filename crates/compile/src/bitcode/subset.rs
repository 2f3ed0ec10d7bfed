//! Cutting a library down to the functions that are wanted, and renaming them.
//!
//! Most of the time that clang takes over a small OpenCL kernel goes to the 13,000 functions of
//! `opencl.bc` that it doesn't call. Code refers to values by number, so each function that is left
//! out becomes an undefined constant with the same number. The bodies that stay are then copied bit
//! for bit.

use std::borrow::Cow;

use super::body::References;
use super::codes::{block, constant_code, module_code};
use super::error::Result;
use super::module::{Item, Module};
use super::writer::Writer;

const LINKAGE_FIELD: usize = 5;
const WEAK_ODR: u64 = 17;

/// Some functions of a module, with everything that they need.
pub(crate) struct Subset<'m, 'a> {
    module: &'m Module<'a>,
    kept: Vec<bool>,
}

impl<'m, 'a> Subset<'m, 'a> {
    pub fn new(module: &'m Module<'a>, mut wanted: impl FnMut(&'a [u8]) -> bool) -> Result<Self> {
        let references = References::new(module)?;
        let mut kept = vec![false; module.globals.len()];
        let mut pending: Vec<u64> = (module.globals.iter().zip(0..))
            .filter(|(global, _)| {
                global.record.code == module_code::VARIABLE
                    || global.is_defined() && wanted(global.name)
            })
            .map(|(_, value)| value)
            .collect();
        references.of_module(&mut pending)?;
        while let Some(value) = pending.pop() {
            if let Some(kept @ false) = kept.get_mut(value as usize) {
                *kept = true;
                references.of_global(&module.globals[value as usize], &mut pending)?;
            }
        }
        Ok(Self { module, kept })
    }

    /// The names of what it needs from elsewhere.
    pub fn undefined(&self) -> impl Iterator<Item = &'a [u8]> {
        let globals = self.module.globals.iter().zip(&self.kept);
        globals
            .filter(|(global, kept)| **kept && !global.is_defined())
            .map(|(global, _)| global.name)
    }

    /// A bitcode file, in which each name is what `rename` makes of it. A linker keeps the functions
    /// that `pin` chooses even if nothing calls them.
    pub fn write(
        &self,
        rename: impl Fn(&[u8]) -> Cow<[u8]>,
        pin: impl Fn(&[u8]) -> bool,
    ) -> Vec<u8> {
        let module = self.module;
        let mut strings = module.strings.to_vec();
        let mut out = Writer::new();
        module.identification.iter().for_each(|block| out.copy(block));
        out.block(block::MODULE, |out| {
            let left_out = |item: &Item| matches!(*item, Item::Global(index) if !self.kept[index]);
            for run in module.items.chunk_by(|a, b| left_out(a) && left_out(b)) {
                match &run[0] {
                    first if left_out(first) => out.block(block::CONSTANTS, |out| {
                        run.iter().for_each(|_| out.record(constant_code::UNDEFINED, &[]));
                    }),
                    &Item::Global(index) => {
                        let global = &module.globals[index];
                        let mut fields = module.fields(&global.record).to_vec();
                        if let Cow::Owned(name) = rename(global.name) {
                            (fields[0], fields[1]) = (strings.len() as u64, name.len() as u64);
                            strings.extend(name);
                        }
                        if pin(global.name)
                            && let Some(linkage) = fields.get_mut(LINKAGE_FIELD)
                        {
                            *linkage = WEAK_ODR;
                        }
                        out.record(global.record.code, &fields);
                    }
                    &Item::Body(index) => {
                        let body = module.globals[index].body.filter(|_| self.kept[index]);
                        body.iter().for_each(|body| out.copy(body));
                    }
                    // What is passed over describes the old file. LLVM does without it.
                    Item::Record(record) => match record.code {
                        module_code::VALUE_NAMES_OFFSET | module_code::HASH => {}
                        code => out.record(code, module.fields(record)),
                    },
                    Item::Block(inner) => match inner.id {
                        block::VALUE_NAMES | block::USE_LISTS => {}
                        _ => out.copy(inner),
                    },
                }
            }
        });
        out.finish(&strings)
    }
}
