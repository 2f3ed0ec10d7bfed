//! Finding the range that holds an address.

use std::ops::Range;

/// Address ranges with a value each. Where ranges overlap, the one that starts last wins, and of
/// those that start together the one given last, so a nested range hides its parent.
pub(crate) struct RangeMap<T> {
    /// Sorted and disjoint.
    pieces: Vec<(Range<u64>, T)>,
}

impl<T: Copy> RangeMap<T> {
    pub fn new(ranges: Vec<(Range<u64>, T)>) -> Self {
        // Plain numbers are sorted far faster than records.
        let key = |(index, (range, _)): (usize, &(Range<u64>, T))| {
            u128::from(range.start) << u64::BITS | index as u128
        };
        let mut order = Vec::from_iter(ranges.iter().enumerate().map(key));
        order.sort_unstable();
        let sorted = order.into_iter().map(|key| ranges[key as u64 as usize].clone());
        let mut pieces = Vec::with_capacity(ranges.len());
        let mut open: Vec<(u64, T)> = Vec::new();
        let mut at = 0;
        for next in sorted.map(Some).chain([None]) {
            let stop = next.as_ref().map_or(u64::MAX, |(range, _)| range.start);
            while let Some(&(end, value)) = open.last().filter(|_| at < stop) {
                if at < end {
                    pieces.push((at..end.min(stop), value));
                    at = end.min(stop);
                } else {
                    open.pop();
                }
            }
            at = stop;
            open.extend(next.map(|(range, value)| (range.end, value)));
        }
        Self { pieces }
    }

    pub fn get(&self, address: u64) -> Option<T> {
        self.get_until(address).0
    }

    /// The value at an address, and an address after it before which that doesn't change.
    #[inline]
    pub fn get_until(&self, address: u64) -> (Option<T>, u64) {
        match self.pieces.get(self.pieces.partition_point(|(piece, _)| piece.end <= address)) {
            Some((piece, value)) if piece.start <= address => (Some(*value), piece.end),
            Some((piece, _)) => (None, piece.start),
            None => (None, u64::MAX),
        }
    }

    /// The parts of `range` that have a value, in order.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, T)> {
        let first = self.pieces.partition_point(|(piece, _)| piece.end <= range.start);
        self.pieces[first..].iter().map_while(move |(piece, value)| {
            let shared = piece.start.max(range.start)..piece.end.min(range.end);
            (!shared.is_empty()).then_some((shared, *value))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_search_of_every_range() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let ranges: Vec<_> =
                (0..rng.u8(..8)).map(|i| (rng.u64(..20)..rng.u64(..20), i)).collect();
            let map = RangeMap::new(ranges.clone());
            for address in 0..20 {
                let holders = ranges.iter().filter(|(range, _)| range.contains(&address));
                let winner = holders.max_by_key(|(range, _)| range.start).map(|&(_, i)| i);
                assert_eq!(map.get(address), winner, "{address} in {ranges:?}");
                let (_, until) = map.get_until(address);
                assert!(
                    until > address && (address..until.min(20)).all(|it| map.get(it) == winner)
                );
            }
        }
    }
}
