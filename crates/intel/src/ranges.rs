//! Finding the ranges that hold a point, without a scan.

/// An interval tree, laid out in a vector that is sorted by start: a slice's root is its middle.
#[derive(Debug)]
pub(crate) struct Ranges<T>(Vec<Node<T>>);

#[derive(Debug)]
struct Node<T> {
    first: u64,
    last: u64,
    /// The greatest `last` in this node's subtree.
    reach: u64,
    /// The position in the input.
    order: usize,
    value: T,
}

impl<T> Ranges<T> {
    /// Takes each range as its first point, its last point and a value.
    pub fn new<P: Into<u64>>(ranges: impl IntoIterator<Item = (P, P, T)>) -> Self {
        let node = |(order, (first, last, value)): (usize, (P, P, T))| Node {
            first: first.into(),
            last: last.into(),
            reach: 0,
            order,
            value,
        };
        let mut nodes: Vec<_> = ranges.into_iter().enumerate().map(node).collect();
        nodes.sort_by_key(|node| node.first);
        set_reach(&mut nodes);
        Self(nodes)
    }

    /// The values of the ranges that hold `point`, in the order in which they were given.
    pub fn at(&self, point: impl Into<u64>) -> impl DoubleEndedIterator<Item = &T> {
        let mut found = Vec::new();
        search(&self.0, point.into(), &mut found);
        found.sort_unstable_by_key(|node| node.order);
        found.into_iter().map(|node| &node.value)
    }
}

fn set_reach<T>(nodes: &mut [Node<T>]) -> u64 {
    let (left, rest) = nodes.split_at_mut(nodes.len() / 2);
    let Some((root, right)) = rest.split_first_mut() else { return 0 };
    root.reach = root.last.max(set_reach(left)).max(set_reach(right));
    root.reach
}

fn search<'a, T>(nodes: &'a [Node<T>], point: u64, found: &mut Vec<&'a Node<T>>) {
    let (left, rest) = nodes.split_at(nodes.len() / 2);
    let Some((root, right)) = rest.split_first().filter(|(root, _)| root.reach >= point) else {
        return;
    };
    search(left, point, found);
    if root.first <= point {
        if point <= root.last {
            found.push(root);
        }
        search(right, point, found);
    }
}
