//! Hashes of functions that stay the same when code and data only move.
//!
//! A function's hash covers its bytes, with each distance to something outside it replaced by what
//! is there. Functions and constants that it reaches count by their contents, variables by name.

mod pointee;

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use gpuobj_isa::Formatter;
use gpuobj_object::CodeObject;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::code::{self, Code, Reference, Syntax};
use crate::program::{Program, Target};
use crate::routine::{Routine, without_padding};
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
    scans: Vec<Option<Code<'p>>>,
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
        let scan = |routine| {
            let is_due = code::may_refer_outside(program, routine);
            is_due.then(|| Code::scan(program, routine, Syntax::default()))
        };
        let scans: Vec<_> = program.routines.iter().map(scan).collect();
        let references = scans.iter().flatten().flat_map(|code| &code.references);
        let locator = Locator::new(program, references.map(|reference| reference.target));
        Self { program, scans, locator, parts: HashMap::new(), wholes: HashMap::new() }
    }

    pub fn locate(&self, target: Target<'p>) -> Pointee<'p> {
        self.locator.locate(target)
    }

    /// The hash of a node, without the contents of what it points at.
    pub fn own(&mut self, node: &Node) -> u128 {
        self.part(node).hash
    }

    /// The hash of a node and of all that it reaches.
    pub fn whole(&mut self, root: &Node) -> u128 {
        if let Part { hash, children } = self.part(root)
            && children.is_empty()
        {
            return *hash;
        }
        if let Some(&hash) = self.wholes.get(root) {
            return hash;
        }
        // Calls can form cycles, so nodes are named by the order that they are met in.
        let (mut met, mut numbers) = (vec![root.clone()], HashMap::from([(root.clone(), 0)]));
        let mut hasher = Xxh3Default::new();
        let mut visited = 0;
        while let Some(node) = met.get(visited) {
            let part = self.part(node);
            part.hash.hash(&mut hasher);
            for child in &part.children {
                let number = numbers.entry(child.clone()).or_insert_with(|| {
                    met.push(child.clone());
                    met.len() - 1
                });
                number.hash(&mut hasher);
            }
            visited += 1;
        }
        *self.wholes.entry(root.clone()).or_insert(hasher.digest128())
    }

    fn part(&mut self, node: &Node) -> &Part {
        if !self.parts.contains_key(node) {
            let part = match node {
                &Node::Routine(index) => {
                    self.routine(&self.program.routines[index], self.scans[index].as_ref())
                }
                Node::Constant(addresses) => {
                    let mut part = Builder::new(&self.locator);
                    part.hasher.update(
                        self.program.object.bytes_at(addresses.clone()).unwrap_or_default(),
                    );
                    part.add_relocations(self.program, addresses.clone());
                    part.finish()
                }
            };
            self.parts.insert(node.clone(), part);
        }
        &self.parts[node]
    }

    fn routine(&self, routine: &Routine, code: Option<&Code<'p>>) -> Part {
        let Some(code) = code else {
            return Part { hash: of_bytes(routine.bytes), children: Vec::new() };
        };
        let end = code.start + without_padding(code.bytes).len() as u64;
        let is_outward = |reference: &&Reference| code.local(reference.target).is_none();
        let mut references = code.references.iter().filter(is_outward).peekable();
        let mut part = Builder::new(&self.locator);
        for item in code.items().take_while(|item| item.address < end) {
            if let Some(reference) = references.next_if(|r| r.address == item.address) {
                part.hasher.update(item.text(&mut Formatter::new(), Some("")).as_bytes());
                part.add_pointer(reference.target);
            } else {
                part.hasher
                    .update(&item.bytes[..item.bytes.len().min((end - item.address) as usize)]);
                if code.references.binary_search_by_key(&item.address, |r| r.address).is_err() {
                    part.add_relocations(self.program, item.addresses());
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

    fn add_pointer(&mut self, target: Target<'p>) {
        let Pointee { name, is_name_significant, node, rival, offset, is_through_got } =
            self.locator.locate(target);
        (name.filter(|_| is_name_significant), node.is_some(), offset, is_through_got)
            .hash(&mut self.hasher);
        self.children.extend(node.into_iter().chain(rival));
    }

    fn add_relocations(&mut self, program: &'p Program, addresses: Range<u64>) {
        for relocation in program.relocations_in(addresses.clone()) {
            (relocation.address - addresses.start, relocation.kind).hash(&mut self.hasher);
            self.add_pointer(relocation.target(relocation.addend.unwrap_or(0)));
        }
    }

    fn finish(self) -> Part {
        Part { hash: self.hasher.digest128(), children: self.children }
    }
}
