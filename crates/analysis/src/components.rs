//! The strongly connected components of a graph, such as the functions that call each other.

/// The components, each after all those that it leads to (Tarjan's method, without recursion).
pub(crate) fn callees_first(successors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    const DONE: usize = usize::MAX;
    // For a node on the stack, the lowest place on it that the node is known to reach.
    let mut lowest: Vec<Option<usize>> = vec![None; successors.len()];
    let mut components = Vec::new();
    let mut stack = Vec::new();
    // Each node that is being searched, its place on the stack, and the successors that are left.
    let mut path = Vec::new();
    for root in 0..successors.len() {
        let mut entering = lowest[root].is_none().then_some(root);
        loop {
            if let Some(node) = entering.take() {
                lowest[node] = Some(stack.len());
                path.push((node, stack.len(), &successors[node][..]));
                stack.push(node);
            }
            let Some((node, place, rest)) = path.last_mut() else { break };
            match rest.first() {
                Some(&next) if lowest[next].is_none() => entering = Some(next),
                Some(&next) => {
                    lowest[*node] = lowest[*node].min(lowest[next]);
                    *rest = &rest[1..];
                }
                None => {
                    if lowest[*node] == Some(*place) {
                        let component = stack.split_off(*place);
                        component.iter().for_each(|&member| lowest[member] = Some(DONE));
                        components.push(component);
                    }
                    path.pop();
                }
            }
        }
    }
    components
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cycle_is_one_component_between_its_callees_and_its_callers() {
        let graph = [vec![1, 4], vec![2], vec![3, 1], vec![], vec![2, 4]];
        assert_eq!(super::callees_first(&graph), [vec![3], vec![1, 2], vec![4], vec![0]]);
    }
}
