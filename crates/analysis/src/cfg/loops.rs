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
    /// For each node, the nodes that branch back to it. It heads a loop if there are any.
    pub latches: Vec<Vec<usize>>,
    /// For each node, how many loops it is in.
    pub depth: Vec<usize>,
}

pub(super) fn find<I: Iterator<Item = usize>>(
    nodes: usize,
    successors: impl Fn(usize) -> I,
) -> Nest {
    let mut preorder = Vec::with_capacity(nodes);
    let mut number = vec![None; nodes];
    let mut latches = vec![Vec::new(); nodes];
    let mut edges_under = vec![Vec::new(); nodes];
    let mut path = Vec::new();
    for root in 0..nodes {
        let mut entering = number[root].is_none().then_some(root);
        loop {
            if let Some(node) = entering.take() {
                number[node] = Some(preorder.len());
                preorder.push(node);
                path.push((node, successors(node)));
            }
            let Some((from, unseen)) = path.last_mut() else { break };
            let from = *from;
            let Some(to) = unseen.next() else {
                path.pop();
                continue;
            };
            if number[to].is_none() {
                edges_under[from].push((from, to));
                entering = Some(to);
                continue;
            }
            let ancestors = path.partition_point(|&(node, _)| number[node] <= number[to]);
            match path[..ancestors].last() {
                Some(&(ancestor, _)) if ancestor == to => latches[to].push(from),
                Some(&(ancestor, _)) => edges_under[ancestor].push((from, to)),
                None => {}
            }
        }
    }

    let mut enclosing = vec![None; nodes];
    let mut collapsed_into: Vec<usize> = (0..nodes).collect();
    let mut predecessors = vec![Vec::new(); nodes];
    for &head in preorder.iter().rev() {
        for &(from, to) in &edges_under[head] {
            predecessors[outermost(&mut collapsed_into, to)].push(from);
        }
        let mut pending = latches[head].clone();
        while let Some(node) = pending.pop() {
            let node = outermost(&mut collapsed_into, node);
            if node != head {
                collapsed_into[node] = head;
                enclosing[node] = Some(head);
                pending.append(&mut predecessors[node]);
            }
        }
    }

    let mut depth = vec![0; nodes];
    for &node in &preorder {
        let around = enclosing[node].map_or(0, |head| depth[head]);
        depth[node] = around + usize::from(!latches[node].is_empty());
    }
    Nest { enclosing, latches, depth }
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
    fn depths(successors: &[&[usize]]) -> Vec<usize> {
        super::find(successors.len(), |node| successors[node].iter().copied()).depth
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
        assert_eq!(super::find(nodes, edges).depth[nodes / 2], nodes / 2);
    }
}
