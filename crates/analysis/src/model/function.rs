//! A routine, decoded.

use gpuobj_isa::{Decoded, Decoder, Formatter, Glance, Label};
use gpuobj_target::WaveSize;

use super::blocks::{self, Predecessors};
use super::loops::Loops;
use super::scan::Scan;
use super::{
    BasicBlock, BlockId, Call, Exit, Inst, InstId, InstRange, Loop, LoopId, Program, Reference,
    Role, Routine, WORD, nest, pointers,
};

/// A routine's instructions, blocks and loops. [`Program::function`] makes one.
///
/// It keeps where each instruction starts and decodes it anew for each use, which is faster than
/// storing it.
pub struct Function<'p> {
    program: &'p Program<'p>,
    routine: &'p Routine<'p>,
    decoder: Decoder,
    adds_true16: bool,
    scan: Scan<'p>,
    blocks: Vec<BasicBlock<'p>>,
    predecessors: Predecessors,
    reverse_postorder: Vec<BlockId>,
    loops: Loops,
}

/// Something that a function's bytes don't show, so that what is worked out from them may be incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unknown {
    /// A word that is no instruction. It is taken to do nothing.
    Undecodable(InstId),
    /// A branch to an address in a register. It has no edge.
    IndirectBranch(InstId),
    /// A branch to where neither an instruction of this function nor another routine starts.
    StrayBranch(InstId),
    /// A call whose target the code doesn't show.
    IndirectCall(InstId),
    /// A loop with several entrances.
    IrreducibleLoop(LoopId),
}

impl<'p> Function<'p> {
    pub(super) fn new(program: &'p Program<'p>, routine: &'p Routine<'p>) -> Self {
        let (decoder, adds_true16) = program.decoder(routine.id);
        let mut scan = Scan::new(program, routine, decoder);
        let mut blocks = blocks::find(routine, &mut scan);
        let successors = |from: usize| blocks[from].successors().iter().map(|to| to.block.index());
        let nest = nest::find(blocks.len(), successors);
        for &block in &nest.postorder {
            blocks[block].is_reachable = true;
        }
        let mut function = Self {
            program,
            routine,
            decoder,
            adds_true16,
            scan,
            predecessors: Predecessors::new(&blocks),
            reverse_postorder: nest.postorder.iter().rev().copied().map(BlockId::new).collect(),
            loops: Loops::new(&nest, &mut blocks),
            blocks,
        };
        function.resolve_pointers();
        function
    }

    /// Finds more of the callees that the scan left unknown.
    fn resolve_pointers(&mut self) {
        let has_call = self.calls().iter().any(|call| call.target.is_none());
        let has_jump = self.blocks.iter().any(|block| block.exit == Some(Exit::Indirect));
        if !has_call && !has_jump {
            return;
        }
        for (inst, target) in pointers::resolve(self) {
            // A jump within the function would need an edge, and the graph is made already.
            let leaves = target.address().is_none_or(|at| !self.routine.code.contains(&at));
            let block = self.block_of(inst).id;
            match self.scan.calls.binary_search_by_key(&inst, |call| call.inst) {
                Ok(index) => self.scan.calls[index].target = Some(target),
                Err(_) if leaves => self.blocks[block].exit = Some(Exit::Jump(target)),
                Err(_) => {}
            }
        }
    }

    /// The program that it is in.
    pub fn program(&self) -> &'p Program<'p> {
        self.program
    }

    /// Its name, place and bytes.
    pub fn routine(&self) -> &'p Routine<'p> {
        self.routine
    }

    /// The decoder that reads its code: with its wave size, and with true16 if it needs that.
    pub fn decoder(&self) -> Decoder {
        self.decoder
    }

    /// See [`Program::wave_size`].
    pub fn wave_size(&self) -> WaveSize {
        self.program.wave_size(self.routine.id)
    }

    /// Whether it is read with true16 on a processor where LLVM's default is without.
    pub fn adds_true16(&self) -> bool {
        self.adds_true16
    }

    /// All of its instructions. A word that is no instruction counts as one.
    pub fn all(&self) -> InstRange {
        InstRange { start: InstId::new(0), end: InstId::new(self.scan.words.len() - 1) }
    }

    /// Decodes all of its instructions, in order.
    #[inline]
    pub fn insts(&self) -> impl Iterator<Item = Inst<'p>> + use<'p> {
        self.insts_in(self.all())
    }

    /// Decodes some of its instructions, such as a block's, in order.
    #[inline]
    pub fn insts_in(&self, range: InstRange) -> impl Iterator<Item = Inst<'p>> + use<'p> {
        let rest = &self.routine.bytes[self.offset(range.start)..];
        Insts { decoded: self.decoder.iter(rest, self.address(range.start)), ids: range.indexes() }
    }

    /// Decodes one instruction.
    #[inline(always)]
    pub fn inst(&self, id: InstId) -> Inst<'p> {
        let rest = &self.routine.bytes[self.offset(id)..];
        let size = self.offset(InstId::new(id.index() + 1)) - self.offset(id);
        let instruction = self.decoder.decode(rest).ok();
        Inst { id, address: self.address(id), bytes: &rest[..size], instruction }
    }

    /// See [`Decoder::glance`].
    #[inline(always)]
    pub(crate) fn glance(
        &self,
        id: InstId,
        each: impl FnMut(Label, gpuobj_isa::Role),
    ) -> Option<Glance> {
        self.decoder.glance(
            self.scan.forms[id].into(),
            &self.routine.bytes[self.offset(id)..],
            each,
        )
    }

    /// For each instruction, a number that only instructions with the same mnemonic share.
    pub(crate) fn forms(&self) -> &[u16] {
        &self.scan.forms
    }

    /// Where an instruction starts.
    #[inline]
    pub fn address(&self, id: InstId) -> u64 {
        self.routine.code.start + self.offset(id) as u64
    }

    #[inline]
    fn offset(&self, id: InstId) -> usize {
        (self.scan.words[id] as usize * WORD).min(self.routine.bytes.len())
    }

    /// The instruction that starts at an address or holds it.
    pub fn inst_at(&self, address: u64) -> Option<InstId> {
        let code = &self.routine.code;
        code.contains(&address).then(|| self.scan.inst_holding(address - code.start))
    }

    /// The blocks by address. The first is the entry, unless the function is empty.
    #[inline]
    pub fn blocks(&self) -> &[BasicBlock<'p>] {
        &self.blocks
    }

    /// The block that holds an instruction.
    pub fn block_of(&self, inst: InstId) -> &BasicBlock<'p> {
        &self.blocks[self.blocks.partition_point(|block| block.insts.end <= inst)]
    }

    /// The blocks that lead to a block, by address and once for each edge.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }

    /// The blocks that the entry reaches, each before its successors but for the edges that close
    /// loops. A forward analysis settles fastest in this order, and a backward one in its reverse.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.reverse_postorder
    }

    /// The loops, each before those inside it.
    pub fn loops(&self) -> &[Loop] {
        &self.loops.all
    }

    /// A loop's own blocks by address, and then those of each loop inside it.
    pub fn loop_blocks(&self, id: LoopId) -> &[BlockId] {
        self.loops.members(id)
    }

    /// The loop whose head a block is.
    #[inline]
    pub fn loop_headed_by(&self, block: BlockId) -> Option<&Loop> {
        Some(&self.loops.all[self.blocks[block].innermost_loop?]).filter(|it| it.head == block)
    }

    /// The instructions that hold a distance to something, in order.
    pub fn references(&self) -> &[Reference<'p>] {
        &self.scan.references
    }

    /// What an instruction holds a distance to.
    pub fn reference(&self, inst: InstId) -> Option<&Reference<'p>> {
        let references = self.references();
        references.binary_search_by_key(&inst, |r| r.inst).ok().map(|index| &references[index])
    }

    /// The calls, in order.
    pub fn calls(&self) -> &[Call<'p>] {
        &self.scan.calls
    }

    /// The routine of each call and tail call that leads to one, in no order.
    pub fn callees(&self) -> impl Iterator<Item = &'p Routine<'p>> {
        let jumps = self.blocks.iter().filter_map(|block| match block.exit {
            Some(Exit::Jump(target)) => Some(target),
            _ => None,
        });
        let targets = self.calls().iter().filter_map(|call| call.target).chain(jumps);
        targets.filter_map(|target| self.program.callee(target))
    }

    /// Whether a listing gives a block a label: it is branched to, or heads a loop.
    #[inline]
    pub fn is_labelled(&self, block: &BasicBlock) -> bool {
        block.is_target || self.loop_headed_by(block.id).is_some()
    }

    /// An instruction's text as in a listing, where a branch names its target. It is not escaped.
    /// Give one formatter the instructions in order.
    pub fn text(&self, inst: &Inst, formatter: &mut Formatter) -> String {
        let branch = self.reference(inst.id).filter(|reference| reference.role == Role::Branch);
        inst.text(formatter, branch.map(|branch| self.target_name(branch)).as_deref())
    }

    /// The label that a reference leads to, or else [`Program::describe`]'s name. It is not escaped.
    pub fn target_name(&self, reference: &Reference) -> String {
        match reference.block {
            Some(block) => block.to_string(),
            None => self.program.describe(reference.target),
        }
    }

    /// What is not known about the code that the entry reaches.
    pub fn unknowns(&self) -> impl Iterator<Item = Unknown> {
        let is_reached = |inst: &InstId| self.block_of(*inst).is_reachable;
        let words = self.scan.undecodable.iter().copied().filter(is_reached);
        let calls = self.calls().iter().filter(|call| call.target.is_none()).map(|call| call.inst);
        let reached = self.blocks.iter().filter(|block| block.is_reachable);
        let branches = reached.filter_map(|block| match block.exit? {
            Exit::Indirect => Some(Unknown::IndirectBranch(block.last())),
            Exit::Jump(target) if target.address().is_some() => {
                self.program.callee(target).is_none().then(|| Unknown::StrayBranch(block.last()))
            }
            _ => None,
        });
        let loops = self.loops().iter().filter(|it| it.is_irreducible);
        let loops = loops.filter(|it| self.blocks[it.head].is_reachable);
        (words.map(Unknown::Undecodable))
            .chain(branches)
            .chain(calls.filter(is_reached).map(Unknown::IndirectCall))
            .chain(loops.map(|it| Unknown::IrreducibleLoop(it.id)))
    }
}

/// An adapter would do, but could not be made to inline the decoder into its caller's loop.
struct Insts<'p> {
    decoded: gpuobj_isa::Instructions<'p>,
    ids: std::ops::Range<usize>,
}

impl<'p> Iterator for Insts<'p> {
    type Item = Inst<'p>;

    #[inline(always)]
    fn next(&mut self) -> Option<Inst<'p>> {
        let id = InstId::new(self.ids.next()?);
        let Decoded { address, bytes, instruction, .. } = self.decoded.next()?;
        Some(Inst { id, address, bytes, instruction: instruction.ok() })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.ids.size_hint()
    }
}
