//! Cutting a function into basic blocks.

use super::{Block, Edge, EdgeKind, Mix, loops};
use crate::code::{Code, Destination};

/// The blocks by address, with their edges and loops, but without their instructions counted.
pub(crate) fn find(code: &Code) -> Vec<Block> {
    let whole = code.addresses();
    let mut starts = code.local_targets();
    starts.extend(code.transfers.iter().map(|transfer| transfer.addresses.end));
    starts.extend([whole.start, whole.end]);
    starts.sort_unstable();
    starts.dedup();

    let mut transfers = code.transfers.iter().peekable();
    let mut blocks = Vec::with_capacity(starts.len());
    for (index, bounds) in starts.windows(2).enumerate() {
        let (start, end) = (bounds[0], bounds[1]);
        let transfer = transfers.next_if(|transfer| transfer.addresses.end == end);
        let target = transfer.and_then(|transfer| match transfer.destination {
            Destination::Known(target) => starts.binary_search(&code.local(target)?).ok(),
            Destination::Exit | Destination::Indirect => None,
        });
        let next = (end < whole.end).then_some(index + 1);
        let edges = match transfer {
            Some(transfer) if transfer.is_conditional => {
                [(next, EdgeKind::NotTaken), (target, EdgeKind::Taken)]
            }
            Some(_) => [(None, EdgeKind::Always), (target, EdgeKind::Always)],
            None => [(next, EdgeKind::Always), (None, EdgeKind::Always)],
        };
        let edge =
            |(to, kind): (Option<usize>, _)| Some(Edge { to: to?, kind, closes_loop: false });
        blocks.push(Block {
            addresses: start..end,
            edges: edges.into_iter().filter_map(edge).collect(),
            loop_head: None,
            loop_depth: 0,
            instructions: 0,
            mix: Mix::default(),
        });
    }

    let nest = loops::find(blocks.len(), |from| blocks[from].edges.iter().map(|edge| edge.to));
    for (index, latches) in nest.latches.iter().enumerate() {
        blocks[index].loop_head =
            if latches.is_empty() { nest.enclosing[index] } else { Some(index) };
        blocks[index].loop_depth = nest.depth[index];
        for &latch in latches {
            blocks[latch].edges.iter_mut().for_each(|edge| edge.closes_loop |= edge.to == index);
        }
    }
    blocks
}
