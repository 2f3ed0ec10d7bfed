//! The grammar of the Itanium C++ ABI, section 5.1. Comments name its rules as `<rule>`.
//!
//! The next few bytes always decide which rule applies, and a rule that fails ends the parse. No
//! rule is tried a second time, so time and memory grow in step with the name.

mod cursor;
mod expression;
mod float;
mod literal;
mod name;
mod operator;
mod string;
mod symbol;
mod template;
mod types;
mod unresolved;

use cursor::Cursor;
pub use symbol::Symbol;
use template::Parameters;

use crate::tree::{Node, NodeId, Run, Tree};

/// How many rules may be open at once. A level of template arguments takes two.
const MOST_DEPTH: u32 = 256;

struct Parser<'a> {
    input: Cursor<'a>,
    tree: Tree<'a>,
    /// What `S_`, `S0_` and so on refer to.
    substitutions: Vec<NodeId>,
    /// What `T_`, `T0_` and so on refer to.
    parameters: Parameters,
    /// The items so far of all the lists that are open.
    open_items: Vec<NodeId>,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn new(mangled: &'a str) -> Self {
        Self {
            input: Cursor::new(mangled),
            tree: Tree::for_name(mangled.len()),
            substitutions: Vec::with_capacity(64),
            parameters: Parameters::default(),
            open_items: Vec::with_capacity(32),
            depth: 0,
        }
    }

    /// Runs a rule one level deeper. Every cycle in the grammar passes through here.
    #[inline]
    fn deeper<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == MOST_DEPTH {
            return None;
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    /// Reads items until `is_end`, which may consume what ends them.
    #[inline]
    fn items_until(
        &mut self,
        is_end: impl Fn(&mut Cursor) -> bool,
        mut item: impl FnMut(&mut Self) -> Option<NodeId>,
    ) -> Option<Run> {
        let start = self.open_items.len();
        while !is_end(&mut self.input) {
            let item = item(self)?;
            self.open_items.push(item);
        }
        let run = self.tree.run(&self.open_items[start..]);
        self.open_items.truncate(start);
        Some(run)
    }

    /// `<item>* <end>`, as a list with commas.
    #[inline]
    fn list(&mut self, end: &str, item: fn(&mut Self) -> Option<NodeId>) -> Option<NodeId> {
        let items = self.items_until(|input| input.eat(end), item)?;
        Some(self.tree.add(Node::List(items)))
    }

    /// `<rule> <end>`
    #[inline]
    fn ended_by(&mut self, end: &str, rule: fn(&mut Self) -> Option<NodeId>) -> Option<NodeId> {
        let node = rule(self)?;
        self.input.expect(end)?;
        Some(node)
    }

    #[inline]
    fn text(&mut self, text: &'a str) -> NodeId {
        self.tree.add(Node::Text(text))
    }

    #[inline]
    fn phrase(&mut self, pattern: &'static str, parts: &[NodeId]) -> NodeId {
        let parts = self.tree.run(parts);
        self.tree.add(Node::Phrase(pattern, parts))
    }

    /// A phrase around what one rule reads.
    #[inline]
    fn phrase_of(
        &mut self,
        pattern: &'static str,
        rule: fn(&mut Self) -> Option<NodeId>,
    ) -> Option<NodeId> {
        let part = rule(self)?;
        Some(self.phrase(pattern, &[part]))
    }

    /// A phrase around the digits that are next, if any are, and the `_` after them.
    fn numbered(&mut self, pattern: &'static str) -> Option<NodeId> {
        let digits = self.input.digits();
        let digits = self.text(digits);
        self.input.expect("_")?;
        Some(self.phrase(pattern, &[digits]))
    }

    /// Makes a node the next thing that the name can refer back to.
    fn remember(&mut self, node: NodeId) -> NodeId {
        self.substitutions.push(node);
        node
    }
}
