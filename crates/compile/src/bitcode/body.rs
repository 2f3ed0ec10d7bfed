//! Which globals the code and constants of a module may refer to.
//!
//! Telling exactly would take the layout of every instruction. Here any field that would name a
//! global if it were an operand counts, which errs only towards keeping too much.

use super::codes::instruction_code::*;
use super::codes::{block, constant_code, type_code};
use super::error::Result;
use super::module::{Global, Item, Module};
use super::reader::{Block, Entry};

/// In a call's second field: fast-math flags come before the callee's type.
const CALL_HAS_MATH_FLAGS: u64 = 1 << 17;
const METADATA_VALUE: u64 = 2;

/// Whether a record in a function, other than a call, gives a value and so takes a number.
fn gives_value(code: u64) -> bool {
    let ends_block = [RETURN, BRANCH, INDIRECT_BRANCH, SWITCH, RESUME, UNREACHABLE];
    let only_writes = [STORE, OLD_STORE, ATOMIC_STORE, OLD_ATOMIC_STORE, FENCE];
    let annotates =
        [DECLARE_BLOCKS, OPERAND_BUNDLE, BLOCK_ADDRESS_USERS, DEBUG_LOCATION, SAME_DEBUG_LOCATION];
    !(ends_block.contains(&code)
        || only_writes.contains(&code)
        || annotates.contains(&code)
        || DEBUG_RECORDS.contains(&code))
}

#[derive(Clone, Copy, Default)]
struct Type {
    is_void: bool,
    returns_void: bool,
    parameters: u64,
}

pub(super) struct References<'m, 'a> {
    module: &'m Module<'a>,
    types: Vec<Type>,
}

impl<'m, 'a> References<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Result<Self> {
        let mut this = Self { module, types: Vec::new() };
        for types in blocks(module, block::TYPES) {
            module.info.open(types).records(|code, fields| {
                let next = match (code, fields) {
                    (type_code::COUNT | type_code::STRUCT_NAME, _) => return,
                    (type_code::FUNCTION, [_variadic, result, parameters @ ..]) => Type {
                        is_void: false,
                        returns_void: this.type_at(Some(result)).is_void,
                        parameters: parameters.len() as u64,
                    },
                    _ => Type { is_void: code == type_code::VOID, ..Type::default() },
                };
                this.types.push(next);
            })?;
        }
        Ok(this)
    }

    /// Adds the values that the module's own constants and metadata refer to.
    pub fn of_module(&self, found: &mut Vec<u64>) -> Result<()> {
        for constant in &self.module.constants {
            of_constant(constant.code, self.module.fields(constant), found);
        }
        blocks(self.module, block::METADATA).try_for_each(|block| self.of_metadata(block, found))
    }

    /// Adds the values that one global refers to.
    pub fn of_global(&self, global: &Global, found: &mut Vec<u64>) -> Result<()> {
        found.extend(global.value);
        let Some(body) = global.body else { return Ok(()) };
        let module = self.module;
        let parameters = self.type_at(module.fields(&global.record).get(2)).parameters;
        // An operand is the distance back from the number that the next value will take.
        let mut next = (module.globals.len() + module.constants.len()) as u64 + parameters;
        let mut reader = module.info.open(body);
        let mut fields = Vec::new();
        while let Some(entry) = reader.next(&mut fields)? {
            let back = |&distance: &u64| next.checked_sub(distance);
            match entry {
                Entry::Block(inner) if inner.id == block::CONSTANTS => {
                    module.info.open(inner).records(|code, fields| {
                        of_constant(code, fields, found);
                        next += u64::from(code != constant_code::SET_TYPE);
                    })?;
                }
                Entry::Block(inner) if inner.id == block::METADATA => {
                    self.of_metadata(inner, found)?;
                }
                Entry::Block(_) => {}
                Entry::Record(CALL) => {
                    let has_flags = fields.get(1).is_some_and(|f| f & CALL_HAS_MATH_FLAGS != 0);
                    let mut rest = fields.iter().skip(2 + usize::from(has_flags));
                    let callee_type = self.type_at(rest.next());
                    found.extend(rest.filter_map(back));
                    next += u64::from(!callee_type.returns_void);
                }
                Entry::Record(code) => {
                    // A phi's operands have a sign in their lowest bit.
                    let shift = u32::from(code == PHI);
                    found.extend(fields.iter().filter_map(|field| back(&(field >> shift))));
                    next += u64::from(gives_value(code));
                }
            }
        }
        Ok(())
    }

    fn of_metadata(&self, block: Block, found: &mut Vec<u64>) -> Result<()> {
        self.module.info.open(block).records(|code, fields| {
            found.extend(fields.get(1).filter(|_| code == METADATA_VALUE));
        })
    }

    fn type_at(&self, index: Option<&u64>) -> Type {
        index.and_then(|&index| self.types.get(index as usize)).copied().unwrap_or_default()
    }
}

fn of_constant(code: u64, fields: &[u64], found: &mut Vec<u64>) {
    use constant_code::{
        C_STRING, DATA, FLOAT, INLINE_ASM, INTEGER, SET_TYPE, STRING, WIDE_INTEGER,
    };
    if !matches!(
        code,
        SET_TYPE | INTEGER | WIDE_INTEGER | FLOAT | STRING | C_STRING | DATA | INLINE_ASM
    ) {
        found.extend(fields);
    }
}

fn blocks<'a>(module: &Module<'a>, id: u64) -> impl Iterator<Item = Block<'a>> {
    module.items.iter().filter_map(move |item| match item {
        Item::Block(block) if block.id == id => Some(*block),
        _ => None,
    })
}
