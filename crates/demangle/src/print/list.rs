//! Lists, and the parameter packs that stand for any number of their items.

use super::{Nesting, Printer};
use crate::tree::{Node, NodeId, Precedence, Run};

/// One turn of a pack expansion.
pub struct Repetition {
    index: usize,
    /// The length of the first pack that the pattern has shown.
    count: Option<usize>,
}

impl Printer<'_> {
    /// Items with commas between them. An item with no text, such as an empty pack, gets no comma.
    pub(super) fn list(&mut self, items: Run) -> Option<()> {
        let tree = self.tree;
        let start = self.text.len();
        for &item in &tree[items] {
            let before_comma = self.text.len();
            if before_comma > start {
                self.put(", ");
            }
            let after_comma = self.text.len();
            match tree.precedence(item) {
                Precedence::Comma => self.phrase("(%)", &[item])?,
                _ => self.node(item)?,
            }
            if self.text.len() == after_comma {
                self.erase_from(before_comma);
            }
        }
        Some(())
    }

    /// The item that a pack stands for here. Outside an expansion that is its first.
    pub(super) fn current_item(&mut self, pack: Run) -> Option<NodeId> {
        self.dependencies += 1;
        let items = &self.tree[pack];
        let Some(repetition) = &mut self.repetition else { return items.first().copied() };
        repetition.count.get_or_insert(items.len());
        items.get(repetition.index).copied()
    }

    pub(super) fn expansion(&mut self, pattern: NodeId) -> Option<()> {
        self.repeat(pattern, |_| {})
    }

    /// Writes a pattern for each item of its pack, and hands each of these texts to `on_item`.
    fn repeat(&mut self, pattern: NodeId, mut on_item: impl FnMut(&str)) -> Option<()> {
        let outer = self.repetition.replace(Repetition { index: 0, count: None });
        let start = self.text.len();
        // Only writing the pattern tells which pack it holds.
        self.node(pattern)?;
        match self.repetition.as_ref()?.count {
            None => {
                self.put("...");
                on_item(&self.text[start..]);
            }
            Some(0) => self.erase_from(start),
            count @ Some(length) => {
                on_item(&self.text[start..]);
                for index in 1..length {
                    self.put(", ");
                    let start = self.text.len();
                    self.repetition = Some(Repetition { index, count });
                    self.node(pattern)?;
                    on_item(&self.text[start..]);
                }
            }
        }
        self.repetition = outer;
        Some(())
    }

    /// The texts of template arguments, with each pack's items one by one.
    pub fn arguments(&mut self, items: Run) -> Option<Vec<String>> {
        let mut texts = Vec::new();
        self.nested(Nesting::InArguments, |printer| printer.collect(items, &mut texts))?;
        Some(texts)
    }

    /// The texts of a function's parameters, with each pack's items one by one.
    pub fn parameters(&mut self, items: Run) -> Option<Vec<String>> {
        let mut texts = Vec::new();
        self.collect(items, &mut texts)?;
        Some(texts)
    }

    fn collect(&mut self, items: Run, texts: &mut Vec<String>) -> Option<()> {
        let tree = self.tree;
        for &item in &tree[items] {
            match *self.visit(item)? {
                Node::List(items) => self.deeper(|printer| printer.collect(items, texts))?,
                Node::Expansion(pattern) => self.repeat(pattern, |text| texts.push(text.into()))?,
                _ => texts.extend(Some(self.text_of(item)?).filter(|text| !text.is_empty())),
            }
        }
        Some(())
    }
}
