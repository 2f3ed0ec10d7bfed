//! From a tree to text.
//!
//! Back-references let a short name stand for an enormous text, and even for an endless one. So
//! every look at a node is paid for in [`Printer::visit`], and all recursion goes through
//! [`Printer::deeper`]. A method returns `None` once a limit is passed.

mod declarator;
mod list;

use std::mem;
use std::ops::Range;

use list::Repetition;

use crate::tree::{HOLE, Node, NodeId, Tree};

/// The most that is written for one name, counting what is taken back again.
const MOST_BYTES: usize = 1 << 20;
/// Empty packs write nothing, so the limit on bytes alone would not bound the time.
const MOST_VISITS: u32 = 1 << 21;
const MOST_DEPTH: u32 = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Full,
    /// Without template arguments, and without the types of functions and lambdas.
    Outline,
}

/// Where the printer is with respect to template arguments, which a bare `>` would end.
#[derive(Clone, Copy, PartialEq)]
enum Nesting {
    Outside,
    InArguments,
    /// In parentheses within template arguments. Only here does LLVM leave `a > b` bare.
    Shielded,
}

impl Nesting {
    fn in_parentheses(self) -> Self {
        if self == Self::Outside { self } else { Self::Shielded }
    }
}

pub struct Printer<'t> {
    tree: &'t Tree<'t>,
    detail: Detail,
    text: String,
    /// Where each node's text already stands, for those that read the same wherever they are.
    written: Vec<Range<u32>>,
    /// How often the text has depended on its surroundings.
    dependencies: u32,
    nesting: Nesting,
    repetition: Option<Repetition>,
    bytes_erased: usize,
    visits: u32,
    depth: u32,
}

/// The text of one node.
pub fn print(tree: &Tree, id: NodeId, detail: Detail) -> Option<String> {
    let mut printer = Printer::new(tree, detail);
    printer.node(id)?;
    printer.is_within_limits().then_some(printer.text)
}

impl<'t> Printer<'t> {
    pub fn new(tree: &'t Tree<'t>, detail: Detail) -> Self {
        Self {
            tree,
            detail,
            text: String::with_capacity(12 * tree.node_count()),
            written: vec![0..0; tree.node_count()],
            dependencies: 0,
            nesting: Nesting::Outside,
            repetition: None,
            bytes_erased: 0,
            visits: 0,
            depth: 0,
        }
    }

    /// The text of a node. All that one printer is asked for shares its limits.
    pub fn text_of(&mut self, id: NodeId) -> Option<String> {
        let start = self.text.len();
        self.node(id)?;
        Some(self.text[start..].to_owned())
    }

    #[inline]
    fn is_within_limits(&self) -> bool {
        self.visits <= MOST_VISITS && self.text.len() + self.bytes_erased <= MOST_BYTES
    }

    #[inline]
    fn visit(&mut self, id: NodeId) -> Option<&'t Node<'t>> {
        self.visits += 1;
        self.is_within_limits().then(|| &self.tree[id])
    }

    #[inline]
    fn deeper<T>(&mut self, job: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == MOST_DEPTH {
            return None;
        }
        self.depth += 1;
        let result = job(self);
        self.depth -= 1;
        result
    }

    #[inline]
    fn put(&mut self, text: &str) {
        self.text.push_str(text);
    }

    fn erase_from(&mut self, start: usize) {
        self.bytes_erased += self.text.len() - start;
        self.text.truncate(start);
    }

    #[inline]
    fn node(&mut self, id: NodeId) -> Option<()> {
        match self.visit(id)? {
            Node::Text(text) => self.put(text),
            _ => self.copy_or_compose(id)?,
        }
        Some(())
    }

    /// Most of a long name's text is repeated, and is copied from where it first stood.
    fn copy_or_compose(&mut self, id: NodeId) -> Option<()> {
        let earlier = &self.written[id.index()];
        if !earlier.is_empty() {
            self.text.extend_from_within(earlier.start as usize..earlier.end as usize);
            return Some(());
        }
        let start = self.text.len();
        let dependencies = self.dependencies;
        self.deeper(|printer| printer.compose(id))?;
        // The text of a repetition is erased again if its pack turns out to be empty.
        if self.dependencies == dependencies && self.repetition.is_none() {
            self.written[id.index()] = start as u32..self.text.len() as u32;
        }
        Some(())
    }

    fn compose(&mut self, id: NodeId) -> Option<()> {
        let tree = self.tree;
        match tree[id] {
            Node::Instance { template: name, .. }
            | Node::Closure { name, .. }
            | Node::Function { name, .. }
                if self.detail == Detail::Outline =>
            {
                self.node(name)?;
            }
            Node::Text(text) => self.put(text),
            Node::Computed(index) => self.put(tree.computed(index)),
            Node::Phrase(pattern, parts) => self.phrase(pattern, &tree[parts])?,
            Node::List(items) => self.list(items)?,
            Node::Joined(items) => tree[items].iter().try_for_each(|&item| self.node(item))?,
            Node::Scoped { scope, name } | Node::Local { function: scope, name } => {
                self.node(scope)?;
                self.put("::");
                self.node(name)?;
            }
            Node::Instance { template, arguments } => {
                self.node(template)?;
                self.put("<");
                self.nested(Nesting::InArguments, |printer| printer.list(arguments))?;
                self.put(">");
            }
            Node::Tagged { name, tag: rest } | Node::Closure { name, signature: rest } => {
                self.node(name)?;
                self.node(rest)?;
            }
            Node::Constructor { class } => self.class_identifier(class)?,
            Node::Standard(abbreviation) => {
                self.put("std::");
                self.put(abbreviation.short);
            }
            Node::Function { name, result, ref signature } => {
                self.function(name, result, signature)?
            }
            Node::Declaration { of_type, name } => {
                self.before_name(of_type)?;
                self.node(name)?;
                self.right_side(of_type)?;
            }
            Node::LeftSide(of_type) => _ = self.left_side(of_type)?,
            Node::Conforming { base, protocol } => self.phrase("%<%>", &[base, protocol])?,
            Node::Qualified(..)
            | Node::Pointer(_)
            | Node::Reference(..)
            | Node::MemberPointer { .. }
            | Node::Array { .. }
            | Node::FunctionType { .. }
            | Node::Pack(_) => self.both_sides(id)?,
            Node::Expansion(pattern) => self.expansion(pattern)?,
            Node::Awaited => return None,
            Node::Module(text) | Node::Operation { text, .. } => self.node(text)?,
            Node::Greater { text, .. } => {
                self.dependencies += 1;
                self.phrase(if self.nesting == Nesting::Shielded { "%" } else { "(%)" }, &[text])?;
            }
            Node::Shielded(text) => {
                self.nested(self.nesting.in_parentheses(), |printer| printer.node(text))?
            }
        }
        Some(())
    }

    #[inline]
    fn nested(
        &mut self,
        nesting: Nesting,
        job: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let outside = mem::replace(&mut self.nesting, nesting);
        job(self)?;
        self.nesting = outside;
        Some(())
    }

    /// A `<` or `(` in the pattern changes the nesting of the parts after it.
    fn phrase(&mut self, pattern: &str, parts: &[NodeId]) -> Option<()> {
        let outside = self.nesting;
        let mut parts = parts.iter();
        for byte in pattern.bytes() {
            match byte {
                HOLE => {
                    self.node(*parts.next()?)?;
                    continue;
                }
                b'<' => self.nesting = Nesting::InArguments,
                b'(' => self.nesting = outside.in_parentheses(),
                b')' => self.nesting = outside,
                _ => {}
            }
            self.text.push(byte.into());
        }
        self.nesting = outside;
        Some(())
    }

    /// The last identifier in a class's name. A class that has none, such as a lambda's, gives nothing.
    fn class_identifier(&mut self, mut class: NodeId) -> Option<()> {
        let identifier = loop {
            class = match *self.visit(class)? {
                Node::Scoped { name, .. } | Node::Tagged { name, .. } => name,
                Node::Instance { template, .. } => template,
                Node::Text(identifier) => break identifier,
                Node::Standard(abbreviation) => break abbreviation.short,
                _ => break "",
            };
        };
        self.put(identifier);
        Some(())
    }
}
