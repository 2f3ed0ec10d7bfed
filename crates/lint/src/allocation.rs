//! The rule `register_out_of_range`: the code uses a register that its kernel doesn't allocate.

use std::cmp::Reverse;

use gpuobj_analysis::model::{Function, Program, RoutineId};
use gpuobj_isa::RegisterId;
use gpuobj_target::{Generation, WaveSize};

use crate::code::Code;
use crate::{Finding, Gap, Report, Rule, Severity};

/// The indexes of each register file that a descriptor allocates.
const FILES: [std::ops::Range<usize>; 3] =
    [RegisterId::VECTOR, RegisterId::ACCUMULATOR, RegisterId::SCALAR];

/// The highest register of a file that some code uses, and the first instruction that does.
#[derive(Clone, Copy)]
struct Highest {
    number: u32,
    address: u64,
}

/// What a function needs of each of [`FILES`].
#[derive(Clone, Copy, Default)]
pub struct Demand([Option<Highest>; 3]);

impl Demand {
    pub fn of(function: &Function, code: &Code) -> Self {
        let mut demand = Self::default();
        let mut ends = FILES.map(|file| file.start);
        let blocks = function.blocks().iter().filter(|block| code.is_code(block));
        for inst in blocks.flat_map(|block| block.insts.iter()) {
            for access in code.accesses(inst) {
                let indexes = access.indexes();
                let Some(file) = FILES.iter().position(|file| indexes.start < file.end) else {
                    continue;
                };
                // A block of 32 registers may name more than its mask lets it use.
                let is_masked = || crate::code::mnemonic(function, inst).ends_with("_block");
                if indexes.end > ends[file] && !is_masked() {
                    ends[file] = indexes.end;
                    let number = (indexes.end - 1 - FILES[file].start) as u32;
                    demand.0[file] = Some(Highest { number, address: function.address(inst) });
                }
            }
        }
        demand
    }
}

/// The demands of all functions, and who calls whom.
pub struct Demands<'p> {
    program: &'p Program<'p>,
    demands: Vec<Option<Demand>>,
    callers: Vec<Vec<RoutineId>>,
}

impl<'p> Demands<'p> {
    pub fn new(program: &'p Program<'p>) -> Self {
        let count = program.routines().len();
        Self { program, demands: vec![None; count], callers: vec![Vec::new(); count] }
    }

    pub fn add(&mut self, routine: RoutineId, demand: Demand, callees: &[RoutineId]) {
        self.demands[routine] = Some(demand);
        for &callee in callees {
            self.callers[callee].push(routine);
        }
    }

    /// For each function, the highest register of a file that it or anything that it calls uses.
    fn with_callees(&self, file: usize) -> Vec<Option<Highest>> {
        let own = self.demands.iter().enumerate();
        let own =
            own.filter_map(|(index, demand)| Some((RoutineId::new(index), (*demand)?.0[file]?)));
        let mut own: Vec<_> = own.collect();
        // The highest go first, so that each function is reached once.
        own.sort_by_key(|(_, highest)| Reverse(highest.number));
        let mut all = vec![None; self.demands.len()];
        let mut work = Vec::new();
        for (routine, highest) in own {
            work.push(routine);
            while let Some(routine) = work.pop() {
                if all[routine].is_none() {
                    all[routine] = Some(highest);
                    work.extend(&self.callers[routine]);
                }
            }
        }
        all
    }

    pub fn check(&self, report: &mut Report) {
        let highest = [0, 1, 2].map(|file| self.with_callees(file));
        for kernel in self.program.routines().iter().filter(|it| self.demands[it.id].is_some()) {
            let used = highest.each_ref().map(|file| file[kernel.id]);
            let Some(limits) = self.limits(kernel.id, used[1].is_some(), &mut report.gaps) else {
                continue;
            };
            let files = ["v", "a", "s"].into_iter().zip(["VGPRs", "AGPRs", "SGPRs"]);
            for (((prefix, plural), highest), limit) in files.zip(used).zip(limits) {
                let Some((Highest { number, address }, limit)) = highest.zip(limit) else {
                    continue;
                };
                if number < limit.count {
                    continue;
                }
                let user = match self.program.routine_at(address) {
                    Some(callee) if callee.id != kernel.id => "a function that the kernel calls",
                    _ => "the kernel",
                };
                let Limit { count, directive, base, step } = limit;
                report.findings.push(Finding {
                    rule: Rule::RegisterOutOfRange,
                    severity: Severity::Error,
                    routine: kernel.id,
                    address,
                    message: format!(
                        "{user} uses {prefix}{number}, but its descriptor allocates {count} {plural}; \
                         raise {directive} to {}",
                        (base + number + 1).next_multiple_of(step)
                    ),
                    cause: None,
                });
            }
        }
    }

    /// What a kernel's descriptor allocates of each of [`FILES`]. From gfx10 a wave has all SGPRs.
    fn limits(
        &self,
        kernel: RoutineId,
        uses_agprs: bool,
        gaps: &mut Vec<(RoutineId, Gap)>,
    ) -> Option<[Option<Limit>; 3]> {
        const NEXT_VGPR: &str = ".amdhsa_next_free_vgpr";
        const ACCUMULATOR_GRANULE: u32 = 4;
        const SHARED_GRANULE: u32 = 8;
        /// gfx8 and gfx9 hand out SGPRs by sixteens, although the descriptor counts eights.
        const SGPR_BLOCK: u32 = 16;
        let descriptor = self.program.descriptor(kernel)?;
        let mut dynamic = 0;
        let mut shared = 0;
        let mut first_agpr = None;
        for field in descriptor.fields() {
            let value = field.value as u32;
            match field.name {
                "enable_dynamic_vgpr" => dynamic = value,
                "shared_vgpr_count" if descriptor.wave_size() == WaveSize::Wave64 => shared = value,
                "accum_offset" => first_agpr = Some((value + 1) * ACCUMULATOR_GRANULE),
                _ => {}
            }
        }
        if dynamic != 0 {
            gaps.push((kernel, Gap::DynamicRegisters));
            return None;
        }
        let total = descriptor.reserved_vgprs()? + shared * SHARED_GRANULE;
        let vgprs = match first_agpr {
            Some(count) if uses_agprs && count < total => Limit {
                count,
                directive: ".amdhsa_accum_offset",
                base: 0,
                step: ACCUMULATOR_GRANULE,
            },
            _ => Limit { count: total, directive: NEXT_VGPR, base: 0, step: 1 },
        };
        let base = first_agpr.unwrap_or(0);
        let agprs =
            Limit { count: total.saturating_sub(base), directive: NEXT_VGPR, base, step: 1 };
        let block =
            if self.program.processor().generation() >= Generation::Gfx8 { SGPR_BLOCK } else { 1 };
        let sgprs = descriptor.reserved_sgprs().map(|count| Limit {
            count: count.next_multiple_of(block),
            directive: ".amdhsa_next_free_sgpr",
            base: 0,
            step: 1,
        });
        Some([Some(vgprs), Some(agprs), sgprs])
    }
}

/// How many registers of one file a kernel has.
struct Limit {
    count: u32,
    /// The directive that sets it, and what that counts before the file's first register.
    directive: &'static str,
    base: u32,
    /// The directive takes only multiples of this.
    step: u32,
}
