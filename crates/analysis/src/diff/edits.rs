//! The edits between two texts, found in a way that depends on nothing but the texts.

use std::fmt;
use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, Interner};

const CONTEXT_LINES: usize = 3;

/// Neighbouring changes with the lines around them. It prints as the `@@` line of a unified diff.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hunk {
    /// The lines of the old text that it covers, counted from 0.
    pub old: Range<usize>,
    /// The lines of the new text.
    pub new: Range<usize>,
    /// Each line's sign (`-`, `+` or a space) and text.
    pub lines: Vec<(char, String)>,
}

impl fmt::Display for Hunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let span = |lines: &Range<usize>| {
            format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
        };
        write!(f, "@@ -{} +{} @@", span(&self.old), span(&self.new))
    }
}

/// Lines of the old text, and those of the new that take their place.
struct Edit {
    old: Range<usize>,
    new: Range<usize>,
}

/// Myers's method with the bounds that GNU diff and git put on its search, which count steps.
fn edits<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<Edit> {
    let mut input =
        InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(old.len()) };
    input.update_before(old.iter());
    input.update_after(new.iter());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let lines = |lines: Range<u32>| lines.start as usize..lines.end as usize;
    diff.hunks().map(|hunk| Edit { old: lines(hunk.before), new: lines(hunk.after) }).collect()
}

/// The positions in both texts of each line that stays.
pub(super) fn common<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<(usize, usize)> {
    let end = Edit { old: old.len()..old.len(), new: new.len()..new.len() };
    let mut pairs = Vec::new();
    let mut from = (0, 0);
    for edit in edits(old, new).into_iter().chain([end]) {
        pairs.extend((from.0..edit.old.start).zip(from.1..));
        from = (edit.old.end, edit.new.end);
    }
    pairs
}

/// The unified diff.
pub(super) fn hunks(old: &[String], new: &[String]) -> Vec<Hunk> {
    let signed = |sign, lines: &[String]| Vec::from_iter(lines.iter().map(|l| (sign, l.clone())));
    let hunk = |group: &[Edit]| {
        let first = &group[0];
        let last = &group[group.len() - 1];
        let before = first.old.start.min(CONTEXT_LINES);
        let after = (old.len() - last.old.end).min(CONTEXT_LINES);
        let mut lines = Vec::new();
        let mut shown = first.old.start - before;
        for edit in group {
            lines.extend(signed(' ', &old[shown..edit.old.start]));
            lines.extend(signed('-', &old[edit.old.clone()]));
            lines.extend(signed('+', &new[edit.new.clone()]));
            shown = edit.old.end;
        }
        lines.extend(signed(' ', &old[shown..shown + after]));
        Hunk {
            old: first.old.start - before..last.old.end + after,
            new: first.new.start - before..last.new.end + after,
            lines,
        }
    };
    let share_context = |a: &Edit, b: &Edit| b.old.start - a.old.end <= 2 * CONTEXT_LINES;
    edits(old, new).chunk_by(share_context).map(hunk).collect()
}
