//! The inline assembly in a module.

use super::codes::{block, constant_code, instruction_code, module_code};
use super::error::Result;
use super::module::{Item, Module};
use super::reader::Entry;

impl Module<'_> {
    /// The text of all of it, a piece on each line, with a few stray bytes around each.
    pub fn assembly(&self) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        let mut add = |fields: &[u64]| text.extend(fields.iter().map(|&c| c as u8).chain([b'\n']));
        let is_assembly = |code| constant_code::INLINE_ASM_FORMS.contains(&code);
        for item in &self.items {
            match item {
                Item::Record(record) if record.code == module_code::ASSEMBLY => {
                    add(self.fields(record));
                }
                _ => {}
            }
        }
        for constant in self.constants.iter().filter(|constant| is_assembly(constant.code)) {
            add(self.fields(constant));
        }
        let mut fields = Vec::new();
        for body in self.globals.iter().filter_map(|global| global.body) {
            let mut reader = self.info.open(body);
            // A function's constants come before its first instruction.
            while let Some(entry) = reader.next(&mut fields)? {
                match entry {
                    Entry::Block(inner) if inner.id == block::CONSTANTS => {
                        self.info.open(inner).records(|code, fields| {
                            if is_assembly(code) {
                                add(fields);
                            }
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
