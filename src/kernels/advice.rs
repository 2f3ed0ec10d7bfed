//! What to do about a kernel, the most pressing thing first.

use gpuobj_object::Resources;
use gpuobj_target::{Advice, Obstacle, Processor, Usage};

use super::Stub;
use crate::text::counted;

pub struct Facts<'a> {
    pub processor: Processor,
    pub usage: &'a Usage,
    pub resources: &'a Resources,
    pub stub: Option<Stub>,
    pub has_unknown_lds: bool,
}

impl Facts<'_> {
    /// Clauses, with semicolons between them.
    pub fn advice(&self) -> String {
        let next_wave = self.processor.advice(self.usage);
        if let Advice::CannotLaunch(_) = next_wave {
            return next_wave.to_string();
        }
        if let Some(stub @ (Stub::Empty | Stub::Traps)) = self.stub {
            return stub.explanation().to_owned();
        }
        let spills_vgprs = self.resources.vgpr_spills > Some(0);
        let next_wave = match next_wave {
            _ if self.has_unknown_lds => Some(
                "it takes LDS at launch, so its occupancy may be lower: give the size with --dynamic-lds"
                    .to_owned(),
            ),
            // Fewer registers would only spill more.
            Advice::Save(gain) if spills_vgprs && gain.vgprs + gain.agprs > 0 => None,
            _ => Some(next_wave.to_string()),
        };
        let stub = self.stub.map(|stub| stub.explanation().to_owned());
        let bound = spills_vgprs.then(|| self.binding_launch_bound()).flatten();
        let mut clauses = [self.spills(), bound, stub, next_wave].into_iter().flatten();
        let first = clauses.next().unwrap_or_default();
        clauses.fold(first, |text, clause| text + "; " + &clause)
    }

    fn spills(&self) -> Option<String> {
        let count = |spills: Option<u32>, file| {
            spills.filter(|&count| count > 0).map(|count| counted(count as usize, file))
        };
        let has_scratch = self.resources.scratch_bytes != Some(0);
        let vgprs = count(self.resources.vgpr_spills, "VGPR");
        Some(match (vgprs, count(self.resources.sgpr_spills, "SGPR")) {
            (None, None) => return None,
            (None, Some(sgprs)) => {
                format!("it spills {sgprs} to lanes of VGPRs, which costs little")
            }
            (Some(vgprs), _) if !has_scratch => format!("it spills {vgprs}, but not to memory"),
            (Some(vgprs), _) => format!("it spills {vgprs} to scratch memory: mend that first"),
        })
    }

    /// The compiler gives a kernel only so many VGPRs that its largest workgroup fits.
    fn binding_launch_bound(&self) -> Option<String> {
        let limits = self.processor.limits();
        let largest = *self.usage.workgroup_sizes.end();
        let shared_agprs = if limits.has_unified_registers { limits.agprs_per_wave } else { 0 };
        let mut roomier = self.usage.clone();
        roomier.vgprs += limits.vgpr_granule(roomier.wave_size);
        roomier.launch_workgroup_size = Some(largest);
        match self.processor.advice(&roomier) {
            Advice::CannotLaunch(Obstacle::Registers { most, largest_workgroup, .. })
                if largest_workgroup > 0 && most < limits.vgprs_per_wave + shared_agprs =>
            {
                Some(format!(
                    "workgroups of {largest} hold it to {most} VGPRs, and a launch bound of {largest_workgroup} or less would allow more"
                ))
            }
            _ => None,
        }
    }
}
