//! The code objects that waves ran, for a dump and for a log alike.

mod search;

use gpuobj_analysis::model::{Function, InstId, InstRange, Program};
use gpuobj_isa::{Flow, Formatter};
use gpuobj_object::{AmdObject, Bytes, CodeObject};
use gpuobj_symbolize::{Symbol, Symbolizer};
use gpuobj_target::Capability;

pub use self::search::{CodeUri, NotFound, Search};

self_cell::self_cell!(
    struct Indexed {
        owner: AmdObject,
        #[covariant]
        dependent: Program,
    }
);

/// An open code object. Its addresses are its own, without a load bias.
pub struct Code {
    indexed: Indexed,
    symbolizer: Symbolizer,
    eh_frame: Bytes,
    debug_frame: Bytes,
}

/// An address of a process, in the code object that was loaded there.
#[derive(Clone, Copy)]
pub struct Located<'a> {
    /// The code object's place in the process's list.
    pub index: usize,
    /// What was added to its addresses.
    pub load_bias: u64,
    /// The code object, if it was found.
    pub code: Option<&'a Code>,
}

/// An instruction, and its text.
#[derive(Clone, Debug)]
pub struct Listed {
    /// Where it starts.
    pub address: u64,
    /// `None` for a word that is no instruction.
    pub instruction: Option<gpuobj_isa::Instruction>,
    /// For such a word, a `.long`.
    pub text: String,
}

impl Code {
    /// The error is a sentence.
    pub fn new(bytes: Bytes) -> Result<Self, String> {
        let object = AmdObject::parse(bytes).map_err(|error| error.to_string())?;
        let symbolizer = Symbolizer::with_variables(&object).map_err(|error| error.to_string())?;
        // Without rules a stack is found from the code, so a damaged section is no loss.
        let rules = |name| object.debug_section(name).ok().flatten().unwrap_or_default();
        let eh_frame = rules(".eh_frame");
        let debug_frame = rules(".debug_frame");
        let indexed = Indexed::try_new(object, |object| Program::new(object));
        Ok(Self {
            indexed: indexed.map_err(|error| error.to_string())?,
            symbolizer,
            eh_frame,
            debug_frame,
        })
    }

    /// The ELF file.
    pub fn object(&self) -> &AmdObject {
        self.indexed.borrow_owner()
    }

    /// Its functions.
    pub fn program(&self) -> &Program<'_> {
        self.indexed.borrow_dependent()
    }

    /// Its symbols and DWARF.
    pub fn symbolizer(&self) -> &Symbolizer {
        &self.symbolizer
    }

    /// Its `.eh_frame`, or nothing.
    pub fn eh_frame(&self) -> &[u8] {
        &self.eh_frame
    }

    /// Its `.debug_frame`, or nothing.
    pub fn debug_frame(&self) -> &[u8] {
        &self.debug_frame
    }

    /// Whether an address is in one of its sections, or just past the last instruction of one,
    /// where a trap leaves the pc.
    pub fn holds(&self, address: u64) -> bool {
        self.object().elf().section_at(address).is_some()
            || self.symbolizer.is_code(address.wrapping_sub(1))
    }

    /// The symbol of the function that holds an address.
    pub fn function(&self, address: u64) -> Option<&Symbol> {
        self.symbolizer.symbol(address).filter(|symbol| symbol.is_code)
    }

    /// The instruction at a pc, and up to `context` on each side in its function, where the code object
    /// was loaded with this bias. A pc just past a function, where a trap leaves it, belongs to that.
    pub fn around(&self, pc: u64, load_bias: u64, context: usize) -> Option<Vec<Listed>> {
        let address = pc.checked_sub(load_bias)?;
        let before = self.program().function_at(address.saturating_sub(1)).ok();
        let ends_in_trap = |function: &Function<'_>| {
            let last = function.insts().last().and_then(|inst| inst.instruction);
            function.routine().code.end == address && last.is_some_and(|it| it.flow() == Flow::Trap)
        };
        let function = before.filter(ends_in_trap).or(self.program().function_at(address).ok())?;
        let middle = function.inst_at(address).unwrap_or(function.all().end).index();
        let shown = middle.saturating_sub(context)..=middle.saturating_add(context);
        let ids: Vec<InstId> =
            function.all().iter().filter(|id| shown.contains(&id.index())).collect();
        Some(list(&function, &ids, load_bias))
    }
}

/// Some of a function's instructions, given in order, with their addresses in the process.
pub fn list(function: &Function<'_>, ids: &[InstId], load_bias: u64) -> Vec<Listed> {
    let mut formatter = Formatter::new();
    // Where VGPRs are in banks, an instruction's text depends on those before it.
    let has_banks = function.program().processor().has(Capability::VgprBanks);
    let mut next = function.all().start;
    let list = |&id: &InstId| {
        for before in
            function.insts_in(InstRange { start: next, end: id }).take_while(|_| has_banks)
        {
            before.text(&mut formatter, None);
        }
        next = InstId::new(id.index() + 1);
        let inst = function.inst(id);
        let text = inst.text(&mut formatter, None);
        Listed {
            address: load_bias.wrapping_add(inst.address),
            instruction: inst.instruction,
            text,
        }
    };
    ids.iter().map(list).collect()
}
