//! Saying what the counts may miss.

use super::Liveness;
use crate::model::{Function, InstId, Unknown};

impl Liveness {
    /// Why the counts may differ from the compiler's, if they may.
    ///
    /// A compiler turns `&&`, `break` and some `else`s into branches on flags. The code then has paths
    /// that no lane takes, and doesn't show which values the compiler keeps along them.
    pub fn estimate(&self, function: &Function) -> Option<String> {
        let address = function.address(self.first_flag?);
        Some(format!(
            "the code branches on flags (see {address:#x}), so the live counts may differ from the compiler's"
        ))
    }

    /// A sentence for each way in which the function's graph or these counts may be incomplete.
    pub fn caveats(&self, function: &Function) -> Vec<String> {
        let [mut words, mut indirect, mut stray, mut loops] = [const { Vec::new() }; 4];
        for unknown in function.unknowns() {
            match unknown {
                Unknown::Undecodable(inst) => words.push(inst),
                Unknown::IndirectBranch(inst) => indirect.push(inst),
                Unknown::StrayBranch(inst) => stray.push(inst),
                Unknown::IrreducibleLoop(id) => {
                    loops.push(function.blocks()[function.loops()[id].head].insts.start);
                }
                Unknown::IndirectCall(_) => {}
            }
        }
        let not_followed = "loops and live registers beyond are unknown";
        let kinds: [(&[InstId], &str, &str); 6] = [
            (&words, "undecodable word", "what is read and written there is unknown"),
            (&indirect, "indirect branch", not_followed),
            (&stray, "branch to no known instruction", not_followed),
            (
                &loops,
                "irreducible loop",
                "it has several entrances, so its head is one choice of several",
            ),
            (&self.guessed_calls, "call of unknown or recursive code", "the arguments are guessed"),
            (&self.indexed, "access to registers by index", "the live counts may be too low"),
        ];
        let sentence = |(insts, what, consequence): (&[InstId], &str, &str)| {
            let (&first, others) = insts.split_first()?;
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            Some(format!("{what} at {:#x}{more}: {consequence}", function.address(first)))
        };
        kinds.into_iter().filter_map(sentence).collect()
    }
}
