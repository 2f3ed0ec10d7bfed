//! The hash of a node with all that it reaches, in time linear in the graph.

use std::hash::Hash;

use foldhash::{HashMap, HashMapExt};
use xxhash_rust::xxh3::Xxh3Default;

use super::{Fingerprints, Node};
use crate::components;

impl Fingerprints<'_> {
    /// The hash of a node and of all that it reaches.
    pub fn whole(&mut self, root: &Node) -> u128 {
        let part = self.part(root);
        if part.children.is_empty() {
            return part.hash;
        }
        if !self.wholes.contains_key(root) {
            let (nodes, successors) = self.unhashed_from(root);
            for component in components::callees_first(&successors) {
                self.hash_component(&Vec::from_iter(component.iter().map(|&at| nodes[at].clone())));
            }
        }
        self.wholes[root]
    }

    /// The nodes that a root reaches and that have no whole hash yet, with the edges among them.
    fn unhashed_from(&mut self, root: &Node) -> (Vec<Node>, Vec<Vec<usize>>) {
        let mut met = Numbering::from(root);
        let mut successors = Vec::new();
        while let Some(node) = met.nodes.get(successors.len()).cloned() {
            self.part(&node);
            let children = self.parts[&node].children.iter();
            let unhashed = children.filter(|child| !self.wholes.contains_key(child));
            successors.push(unhashed.map(|child| met.number(child)).collect());
        }
        (met.nodes, successors)
    }

    /// Hashes nodes that all reach each other, once all else that they reach is hashed. They are
    /// named by the order in which they are met from the one with the least hash, which no move changes.
    fn hash_component(&mut self, members: &[Node]) {
        if let [leaf] = members
            && self.parts[leaf].children.is_empty()
        {
            self.wholes.insert(leaf.clone(), self.parts[leaf].hash);
            return;
        }
        let name = |node: &Node| match *node {
            Node::Routine(id) => Some(&self.program.routines()[id].name),
            Node::Constant(_) => None,
        };
        let Some(first) = members.iter().min_by_key(|node| (self.parts[node].hash, name(node)))
        else {
            return;
        };
        let mut met = Numbering::from(first);
        let mut hasher = Xxh3Default::new();
        for visited in 0..members.len() {
            let part = &self.parts[&met.nodes[visited]];
            part.hash.hash(&mut hasher);
            for child in &part.children {
                self.wholes.get(child).ok_or_else(|| met.number(child)).hash(&mut hasher);
            }
        }
        for (number, node) in met.nodes.into_iter().enumerate() {
            let mut own = hasher.clone();
            number.hash(&mut own);
            self.wholes.insert(node, own.digest128());
        }
    }
}

/// Nodes in the order that they were met in.
struct Numbering {
    nodes: Vec<Node>,
    numbers: HashMap<Node, usize>,
}

impl Numbering {
    fn from(first: &Node) -> Self {
        let mut numbering = Self { nodes: Vec::new(), numbers: HashMap::new() };
        numbering.number(first);
        numbering
    }

    fn number(&mut self, node: &Node) -> usize {
        *self.numbers.entry(node.clone()).or_insert_with(|| {
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }
}
