//! The loop nest of a graph, in near-linear time and without recursion.
//!
//! A loop's head is the target of an edge that goes back up the depth-first tree. Loops are
//! collapsed into their heads from the inside out (Havlak's method). An edge across the tree joins
//! in only at the common ancestor of its ends (Ramalingam's correction), so that loops with several
//! entries cost no more than others.

/// The loops of a graph whose nodes are numbered from 0.
pub(super) struct Nest {
    /// For each node, the head of the innermost loop around it, its own loop aside.
    pub enclosing: Vec<Option<usize>>,
    /// For each node, whether a branch goes back to it.
    pub is_head: Vec<bool>,
    /// For each head, whether an edge from outside its loop leads to another of the loop's own nodes.
    pub has_side_entrance: Vec<bool>,
    /// The nodes that node 0 reaches, each after all that the search went on to from it.
    pub postorder: Vec<usize>,
}

/// A stack for each node, all in two allocations.
struct Stacks<T> {
    tops: Vec<Option<u32>>,
    /// Each value, and the cell below it.
    cells: Vec<(T, Option<u32>)>,
}

impl<T: Copy> Stacks<T> {
    fn new(nodes: usize) -> Self {
        Self { tops: vec![None; nodes], cells: Vec::with_capacity(nodes) }
    }

    fn push(&mut self, node: usize, value: T) {
        let below = self.tops[node].replace(self.cells.len() as u32);
        self.cells.push((value, below));
    }

    fn pop(&mut self, node: usize) -> Option<T> {
        let (value, below) = self.cells[self.tops[node]? as usize];
        self.tops[node] = below;
        Some(value)
    }
}

/// What a depth-first search finds.
struct Search {
    preorder: Vec<usize>,
    postorder: Vec<usize>,
    /// For each node, the nodes that branch back to it.
    latches: Stacks<usize>,
    /// For each node, the other edges whose ends have it as their nearest common ancestor.
    edges_under: Stacks<(usize, usize)>,
}

fn search<I: Iterator<Item = usize>>(nodes: usize, successors: impl Fn(usize) -> I) -> Search {
    let mut found = Search {
        preorder: Vec::with_capacity(nodes),
        postorder: Vec::with_capacity(nodes),
        latches: Stacks::new(nodes),
        edges_under: Stacks::new(nodes),
    };
    let mut number = vec![None; nodes];
    let mut path = Vec::with_capacity(nodes);
    for root in 0..nodes {
        let mut entering = number[root].is_none().then_some(root);
        loop {
            if let Some(node) = entering.take() {
                number[node] = Some(found.preorder.len() as u32);
                found.preorder.push(node);
                path.push((node, successors(node)));
            }
            let Some((from, unseen)) = path.last_mut() else { break };
            let from = *from;
            let Some(to) = unseen.next() else {
                found.postorder.extend((root == 0).then_some(from));
                path.pop();
                continue;
            };
            if number[to].is_none() {
                found.edges_under.push(from, (from, to));
                entering = Some(to);
                continue;
            }
            let ancestors = path.partition_point(|&(node, _)| number[node] <= number[to]);
            match path[..ancestors].last() {
                Some(&(ancestor, _)) if ancestor == to => found.latches.push(to, from),
                Some(&(ancestor, _)) => found.edges_under.push(ancestor, (from, to)),
                None => {}
            }
        }
    }
    found
}

pub(super) fn find<I: Iterator<Item = usize>>(
    nodes: usize,
    successors: impl Fn(usize) -> I,
) -> Nest {
    let Search { preorder, postorder, mut latches, mut edges_under } = search(nodes, successors);
    let mut nest = Nest {
        enclosing: vec![None; nodes],
        is_head: latches.tops.iter().map(Option::is_some).collect(),
        has_side_entrance: vec![false; nodes],
        postorder,
    };
    if latches.cells.is_empty() {
        return nest;
    }
    let mut collapsed_into: Vec<usize> = (0..nodes).collect();
    let mut predecessors = Stacks::new(nodes);
    let mut pending = Vec::new();
    for &head in preorder.iter().rev() {
        while let Some((from, to)) = edges_under.pop(head) {
            if let Some(entered) = nest.enclosing[to] {
                nest.has_side_entrance[entered] = true;
            }
            predecessors.push(outermost(&mut collapsed_into, to), from);
        }
        while let Some(node) = pending.pop().or_else(|| latches.pop(head)) {
            let node = outermost(&mut collapsed_into, node);
            if node != head {
                collapsed_into[node] = head;
                nest.enclosing[node] = Some(head);
                pending.extend(std::iter::from_fn(|| predecessors.pop(node)));
            }
        }
    }
    nest
}

fn outermost(collapsed_into: &mut [usize], mut node: usize) -> usize {
    while collapsed_into[node] != node {
        collapsed_into[node] = collapsed_into[collapsed_into[node]];
        node = collapsed_into[node];
    }
    node
}

#[cfg(test)]
mod tests {
    fn nest(successors: &[&[usize]]) -> super::Nest {
        super::find(successors.len(), |node| successors[node].iter().copied())
    }

    fn depth(nest: &super::Nest, node: usize) -> usize {
        let around = std::iter::successors(nest.enclosing[node], |&head| nest.enclosing[head]);
        around.count() + usize::from(nest.is_head[node])
    }

    fn depths(successors: &[&[usize]]) -> Vec<usize> {
        let nest = nest(successors);
        (0..successors.len()).map(|node| depth(&nest, node)).collect()
    }

    #[test]
    fn only_a_loop_with_two_entrances_has_a_side_entrance() {
        assert_eq!(
            nest(&[&[1, 2], &[2], &[1, 3], &[]]).has_side_entrance,
            [false, true, false, false]
        );
        assert_eq!(nest(&[&[1, 2], &[2], &[3], &[2]]).has_side_entrance, [false; 4]);
    }

    #[test]
    fn nested_loops_add_up() {
        assert_eq!(depths(&[&[1], &[2], &[2, 3], &[1, 4], &[]]), [0, 1, 2, 1, 0]);
    }

    #[test]
    fn a_backward_branch_that_closes_no_cycle_is_no_loop() {
        assert_eq!(depths(&[&[2], &[3], &[1], &[]]), [0; 4]);
    }

    #[test]
    fn a_side_entrance_belongs_to_the_outer_loop_only() {
        assert_eq!(depths(&[&[1, 4], &[2], &[1, 3], &[0], &[2]]), [1, 2, 2, 1, 1]);
    }

    #[test]
    fn a_deep_nest_needs_no_deep_stack() {
        let nodes = 200_000;
        let edges = |n: usize| {
            let onward = (n + 1 < nodes).then_some(n + 1);
            onward.into_iter().chain((n >= nodes / 2).then(|| nodes - 1 - n))
        };
        assert_eq!(depth(&super::find(nodes, edges), nodes / 2), nodes / 2);
    }
}
