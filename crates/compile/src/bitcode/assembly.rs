//! The inline assembly in a module.

use super::codes::{block, constant_code, instruction_code, module_code};
use super::error::Result;
use super::module::{Item, Module};
use super::reader::Entry;

impl Module<'_> {
    /// The text of all of it, a piece on each line.
    pub fn assembly(&self) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        let mut add = |fields: &[u64]| text.extend(fields.iter().map(|&c| c as u8).chain([b'\n']));
        for item in &self.items {
            match item {
                Item::Record(record) if record.code == module_code::ASSEMBLY => {
                    add(self.fields(record));
                }
                _ => {}
            }
        }
        for constant in &self.constants {
            template(constant.code, self.fields(constant)).into_iter().for_each(&mut add);
        }
        let mut fields = Vec::new();
        for body in self.globals.iter().filter_map(|global| global.body) {
            let mut reader = self.info.open(body);
            // A function's constants come before its first instruction.
            while let Some(entry) = reader.next(&mut fields)? {
                match entry {
                    Entry::Block(inner) if inner.id == block::CONSTANTS => {
                        self.info.open(inner).records(|code, fields| {
                            template(code, fields).into_iter().for_each(&mut add);
                        })?;
                    }
                    Entry::Block(_) | Entry::Record(instruction_code::DECLARE_BLOCKS) => {}
                    Entry::Record(_) => break,
                }
            }
        }
        Ok(text)
    }
}

/// The characters of a constant's template, if it is inline assembly. Their number comes before them,
/// after the flags and, in today's layout, the type.
fn template(code: u64, fields: &[u64]) -> Option<&[u64]> {
    let skipped = match code {
        constant_code::INLINE_ASM => 2,
        _ if constant_code::INLINE_ASM_FORMS.contains(&code) => 1,
        _ => return None,
    };
    let (&length, rest) = fields.get(skipped..)?.split_first()?;
    rest.get(..usize::try_from(length).ok()?)
}
