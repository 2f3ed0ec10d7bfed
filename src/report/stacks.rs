//! The instructions' stacks of inlined calls, as one tree. In a kernel of templates they are deep
//! and have long names, and would be most of a page if each instruction had its own.

use std::collections::HashMap;

use serde::Serialize;

use super::packing::Columns;
use crate::symbolize::Frame;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
struct Node<'a> {
    function: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    /// The position of the node that it was inlined at, which is an earlier one.
    caller: Option<usize>,
}

#[derive(Default)]
pub(super) struct Stacks<'a> {
    nodes: Vec<Node<'a>>,
    positions: HashMap<Node<'a>, usize>,
    /// The last stack from the outside in. The next usually shares most of it.
    last: Vec<(&'a Frame, usize)>,
}

impl<'a> Stacks<'a> {
    /// Takes frames that are innermost first, and gives the position of the innermost one's node.
    pub fn add(&mut self, frames: &'a [Frame]) -> Option<usize> {
        let pairs = self.last.iter().zip(frames.iter().rev());
        let shared = pairs.take_while(|&(&(last, _), frame)| last == frame).count();
        self.last.truncate(shared);
        for frame in frames.iter().rev().skip(shared) {
            let node = Node {
                function: frame.function.as_deref(),
                file: frame.place.file.as_deref(),
                line: frame.place.line,
                caller: self.innermost(),
            };
            let position = self.positions.entry(node).or_insert_with(|| {
                self.nodes.push(node);
                self.nodes.len() - 1
            });
            self.last.push((frame, *position));
        }
        self.innermost()
    }

    fn innermost(&self) -> Option<usize> {
        self.last.last().map(|&(_, position)| position)
    }

    pub fn columns(&self) -> Columns {
        self.nodes.iter().collect()
    }
}
