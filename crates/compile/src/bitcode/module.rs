//! The top of a module: its global values and constants. Function bodies stay unread.

use std::ops::Range;

use super::codes::{block, constant_code, module_code};
use super::error::{Error, Result};
use super::reader::{Block, BlockInfo, Entry, top_level};

pub(super) struct Record {
    pub code: u64,
    fields: Range<usize>,
}

/// Something directly inside the module block.
pub(super) enum Item<'a> {
    Record(Record),
    /// An index into `Module::globals`.
    Global(usize),
    /// The body of the global with this index.
    Body(usize),
    Block(Block<'a>),
}

/// A variable, function or alias. Its record starts with its name's offset and size, then its type.
pub(super) struct Global<'a> {
    pub name: &'a [u8],
    pub record: Record,
    pub body: Option<Block<'a>>,
    /// A variable's initializer, or what an alias stands for.
    pub value: Option<u64>,
}

impl Global<'_> {
    pub fn is_defined(&self) -> bool {
        self.body.is_some() || self.value.is_some()
    }
}

/// Values are numbered in one sequence: the globals, then the constants.
pub(crate) struct Module<'a> {
    pub(super) identification: Option<Block<'a>>,
    pub(super) block: Block<'a>,
    pub(super) info: BlockInfo,
    pub(super) items: Vec<Item<'a>>,
    pub(super) globals: Vec<Global<'a>>,
    pub(super) constants: Vec<Record>,
    pub(super) strings: &'a [u8],
    fields: Vec<u64>,
}

/// The major version of the LLVM that wrote a file, from its first hundred bytes.
pub(crate) fn producer_version(start: &[u8]) -> Option<u32> {
    let first = top_level(start).ok()?.next()?.ok().filter(|b| b.id == block::IDENTIFICATION)?;
    let mut fields = Vec::new();
    BlockInfo::default().open(first).next(&mut fields).ok()?;
    let producer: String = fields.iter().map(|&c| char::from(c as u8)).collect();
    producer.strip_prefix("LLVM")?.split('.').next()?.parse().ok()
}

impl<'a> Module<'a> {
    /// Reads the first module of a file.
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let blocks: Vec<Block<'a>> = top_level(file)?.collect::<Result<_>>()?;
        let find = |id| blocks.iter().copied().find(|block| block.id == id);
        let missing = |cause| Error { offset: file.len(), cause };
        let mut module = Self {
            identification: find(block::IDENTIFICATION),
            block: find(block::MODULE).ok_or_else(|| missing("there is no module"))?,
            info: BlockInfo::default(),
            items: Vec::new(),
            globals: Vec::new(),
            constants: Vec::new(),
            strings: &[],
            fields: Vec::new(),
        };
        let strings = find(block::STRINGS).ok_or_else(|| missing("there is no string table"))?;
        let mut reader = module.info.open(strings);
        reader.next(&mut Vec::new())?;
        module.strings = reader.blob;
        module.read_items()?;
        // LLVM's names never overlap. If they could, a small file could list gigabytes.
        if module.globals.iter().map(|global| global.name.len()).sum::<usize>() > file.len() {
            return Err(strings.error("names overlap"));
        }
        Ok(module)
    }

    /// The names of what it defines.
    pub fn defined(&self) -> impl Iterator<Item = &'a [u8]> {
        self.globals.iter().filter(|global| global.is_defined()).map(|global| global.name)
    }

    /// The names of what it declares and doesn't define.
    pub fn undefined(&self) -> impl Iterator<Item = &'a [u8]> {
        self.globals.iter().filter(|global| !global.is_defined()).map(|global| global.name)
    }

    /// The `target-cpu` attributes of its functions.
    pub fn processors(&self) -> Result<Vec<String>> {
        self.attributes("target-cpu")
    }

    /// The values that its functions give an attribute.
    pub(super) fn attributes(&self, key: &str) -> Result<Vec<String>> {
        let key = Vec::from_iter(key.bytes().chain([0]).map(u64::from));
        let mut names = Vec::new();
        for item in &self.items {
            if let Item::Block(groups) = item
                && groups.id == block::ATTRIBUTE_GROUPS
            {
                self.info.open(*groups).records(|_, fields| {
                    let at = fields.windows(key.len()).position(|window| window == key);
                    let value =
                        at.map(|at| fields[at + key.len()..].iter().take_while(|&&c| c != 0));
                    names.extend(
                        value.map(|value| value.map(|&c| char::from(c as u8)).collect::<String>()),
                    );
                })?;
            }
        }
        Ok(names)
    }

    pub(super) fn fields(&self, record: &Record) -> &[u64] {
        &self.fields[record.fields.clone()]
    }

    /// The code and fields of the constant that has this value number.
    pub(super) fn constant(&self, value: u64) -> Option<(u64, &[u64])> {
        let record = self.constants.get((value as usize).checked_sub(self.globals.len())?)?;
        Some((record.code, self.fields(record)))
    }

    fn read_items(&mut self) -> Result<()> {
        let no_info = BlockInfo::default();
        let mut reader = no_info.open(self.block);
        let mut awaiting_bodies = std::collections::VecDeque::new();
        let mut fields = Vec::new();
        while let Some(entry) = reader.next(&mut fields)? {
            let item = match entry {
                Entry::Block(body) if body.id == block::FUNCTION => {
                    let index: usize = awaiting_bodies
                        .pop_front()
                        .ok_or_else(|| body.error("a body belongs to no function"))?;
                    self.globals[index].body = Some(body);
                    Item::Body(index)
                }
                Entry::Block(inner) => {
                    match inner.id {
                        block::INFO => self.info = BlockInfo::read(inner)?,
                        block::CONSTANTS => self.read_constants(inner)?,
                        _ => {}
                    }
                    Item::Block(inner)
                }
                Entry::Record(code) => {
                    use module_code::{ALIAS, FUNCTION, IFUNC, VARIABLE};
                    let record = store(&mut self.fields, code, &fields);
                    if !matches!(code, VARIABLE | FUNCTION | ALIAS | IFUNC) {
                        self.items.push(Item::Record(record));
                        continue;
                    }
                    let &[offset, size, _type, _flags, detail, ..] = &fields[..] else {
                        return Err(reader.error("a global's record is too short"));
                    };
                    let name = (self.strings.get(offset as usize..))
                        .and_then(|rest| rest.get(..size as usize))
                        .ok_or_else(|| reader.error("a name is outside the string table"))?;
                    let value = match code {
                        VARIABLE => detail.checked_sub(1),
                        FUNCTION => None,
                        _ => Some(detail),
                    };
                    if code == FUNCTION && detail == 0 {
                        awaiting_bodies.push_back(self.globals.len());
                    }
                    self.globals.push(Global { name, record, body: None, value });
                    Item::Global(self.globals.len() - 1)
                }
            };
            self.items.push(item);
        }
        Ok(())
    }

    fn read_constants(&mut self, block: Block<'a>) -> Result<()> {
        self.info.open(block).records(|code, fields| {
            if code != constant_code::SET_TYPE {
                self.constants.push(store(&mut self.fields, code, fields));
            }
        })
    }
}

fn store(all: &mut Vec<u64>, code: u64, fields: &[u64]) -> Record {
    all.extend_from_slice(fields);
    Record { code, fields: all.len() - fields.len()..all.len() }
}
