//! Hashes of functions that stay the same when code and data only move.
//!
//! A function's hash covers its bytes, with each distance to something outside it replaced by what
//! is there. Functions and constants that it reaches count by their contents, variables by name.

mod pointee;
mod whole;

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use gpuobj_isa::Formatter;
use gpuobj_object::CodeObject;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::model::routine::without_padding;
use crate::model::{self, Function, Program, Referent, Routine};
use pointee::Locator;
pub(crate) use pointee::{Node, Pointee};

/// A node alone: its hash without the contents of the nodes that it points at.
struct Part {
    hash: u128,
    children: Vec<Node>,
}

pub(crate) struct Fingerprints<'p> {
    program: &'p Program<'p>,
    /// For each routine that may refer to something outside itself.
    scans: Vec<Option<Function<'p>>>,
    locator: Locator<'p>,
    parts: HashMap<Node, Part>,
    wholes: HashMap<Node, u128>,
}

/// The hash of code that can't be decoded, or that refers to nothing.
pub(crate) fn of_bytes(bytes: &[u8]) -> u128 {
    xxh3_128(without_padding(bytes))
}

impl<'p> Fingerprints<'p> {
    pub fn new(program: &'p Program<'p>) -> Self {
        let scan = |routine: &Routine| {
            let is_due = model::may_refer_outside(program, routine);
            is_due.then(|| program.function(routine.id))
        };
        let scans: Vec<_> = program.routines().iter().map(scan).collect();
        let references = scans.iter().flatten().flat_map(Function::references);
        let locator = Locator::new(program, references.map(|reference| reference.target));
        Self { program, scans, locator, parts: HashMap::new(), wholes: HashMap::new() }
    }

    pub fn program(&self) -> &'p Program<'p> {
        self.program
    }

    pub fn locate(&self, target: Referent<'p>) -> Pointee<'p> {
        self.locator.locate(target)
    }

    /// The hash of a node, without the contents of what it points at.
    pub fn own(&mut self, node: &Node) -> u128 {
        self.part(node).hash
    }

    fn part(&mut self, node: &Node) -> &Part {
        if !self.parts.contains_key(node) {
            let part = match node {
                &Node::Routine(index) => {
                    self.routine(&self.program.routines()[index], self.scans[index].as_ref())
                }
                Node::Constant(addresses) => {
                    let mut part = Builder::new(&self.locator);
                    part.hasher.update(
                        self.program.object().bytes_at(addresses.clone()).unwrap_or_default(),
                    );
                    part.add_relocations(self.program, addresses.clone());
                    part.finish()
                }
            };
            self.parts.insert(node.clone(), part);
        }
        &self.parts[node]
    }

    fn routine(&self, routine: &Routine, code: Option<&Function<'p>>) -> Part {
        let Some(code) = code else {
            return Part { hash: of_bytes(routine.bytes), children: Vec::new() };
        };
        let end = routine.unpadded_end();
        let mut references = code.references().iter().peekable();
        let mut part = Builder::new(&self.locator);
        for inst in code.insts().take_while(|inst| inst.address < end) {
            let unpadded = &inst.bytes[..inst.bytes.len().min((end - inst.address) as usize)];
            match references.next_if(|reference| reference.inst == inst.id) {
                Some(outward) if outward.block.is_none() => {
                    part.hasher.update(inst.text(&mut Formatter::new(), Some("")).as_bytes());
                    part.add_pointer(outward.target);
                }
                Some(_) => part.hasher.update(unpadded),
                None => {
                    part.hasher.update(unpadded);
                    part.add_relocations(self.program, inst.addresses());
                }
            }
        }
        part.finish()
    }
}

struct Builder<'l, 'p> {
    locator: &'l Locator<'p>,
    hasher: Xxh3Default,
    children: Vec<Node>,
}

impl<'l, 'p> Builder<'l, 'p> {
    fn new(locator: &'l Locator<'p>) -> Self {
        Self { locator, hasher: Xxh3Default::new(), children: Vec::new() }
    }

    fn add_pointer(&mut self, target: Referent<'p>) {
        let Pointee { name, is_name_significant, node, rival, offset, is_through_got } =
            self.locator.locate(target);
        (name.filter(|_| is_name_significant), node.is_some(), offset, is_through_got)
            .hash(&mut self.hasher);
        self.children.extend(node.into_iter().chain(rival));
    }

    fn add_relocations(&mut self, program: &'p Program, addresses: Range<u64>) {
        for relocation in program.relocations_in(addresses.clone()) {
            (relocation.address - addresses.start, relocation.kind).hash(&mut self.hasher);
            self.add_pointer(relocation.target());
        }
    }

    fn finish(self) -> Part {
        Part { hash: self.hasher.digest128(), children: self.children }
    }
}
