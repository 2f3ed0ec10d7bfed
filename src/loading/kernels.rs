//! The rules about one kernel: `no_metadata`, `descriptor_mismatch`, `workgroup_too_large` and
//! `lds_too_large`.

use gpuobj_lint::Rule;
use std::collections::HashSet;

use gpuobj_object::{CodeObject, Descriptor, Kernel, Resources};
use gpuobj_target::{Advice, Obstacle, Processor, Usage};

use super::Effect::{self, Doubtful, Stops, Wrong};
use super::Fault;
use crate::Result;
use crate::launch::Launches;

pub fn check(
    launches: &Launches<'_>,
    kernels: &[Kernel<'_>],
    is_embedded: bool,
) -> Result<Vec<Fault>> {
    let object = launches.object;
    // A program can launch such code through HSA, and a link can add the metadata.
    let may_lack_metadata = is_embedded || object.elf().is_relocatable();
    let no_metadata = |cause: &str| {
        let effect = if may_lack_metadata { Doubtful } else { Stops };
        Fault::new(Rule::NoMetadata, effect, cause.to_owned())
    };
    let has_metadata = kernels.iter().any(|kernel| is_described(&kernel.resources));
    let mut faults = Vec::new();
    if !has_metadata && !kernels.is_empty() {
        faults.push(no_metadata(
            "there is no metadata for its kernels, so HIP and OpenCL won't load it: add an .amdgpu_metadata block",
        ));
    }
    let exported = exported_addresses(object)?;
    for kernel in kernels {
        let mut own = Vec::new();
        if let Some((exported, address)) = exported.as_ref().zip(kernel.descriptor_address)
            && is_described(&kernel.resources)
            && !exported.contains(&address)
        {
            let cause = "the descriptor that its metadata names is local, so the loader won't find it: make the kernel .globl";
            own.push(Fault::new(Rule::DescriptorMismatch, Stops, cause.to_owned()));
        }
        match object.descriptor(kernel)? {
            Some(descriptor) if is_described(&kernel.resources) => {
                own.extend(contradictions(&kernel.resources, &descriptor));
            }
            Some(_) if has_metadata => {
                own.push(no_metadata(
                    "the metadata doesn't describe it, so HIP and OpenCL won't find it",
                ));
            }
            Some(_) => {}
            None => {
                let cause = "the descriptor that its metadata names as .symbol is not there";
                own.push(Fault::new(Rule::DescriptorMismatch, Stops, cause.to_owned()));
            }
        }
        if let Some((processor, usage)) = launches.processor.zip(launches.usage(kernel)) {
            own.extend(misfit(processor, usage, &kernel.resources));
        }
        faults.extend(own.into_iter().map(|fault| fault.in_kernel(&kernel.name)));
    }
    Ok(faults)
}

/// Where the symbols are that the loader sees, once the object is linked.
fn exported_addresses(object: &dyn CodeObject) -> Result<Option<HashSet<u64>>> {
    if object.elf().section(".dynsym").is_none() {
        return Ok(None);
    }
    Ok(Some(object.elf().dynamic_symbols()?.iter().map(|symbol| symbol.address).collect()))
}

/// Only the metadata gives these, and it must give them.
fn is_described(resources: &Resources) -> bool {
    resources.kernarg_bytes.is_some() || resources.max_workgroup_size.is_some()
}

/// HIP sizes a launch by the metadata, a program on HSA by the descriptor, and the hardware sets up
/// each wave by the descriptor alone.
fn contradictions(stated: &Resources, descriptor: &Descriptor<'_>) -> Vec<Fault> {
    // A size of 0 means that the descriptor doesn't state one.
    let kernarg_bytes = descriptor.field("kernarg_size").and_then(|size| size.try_into().ok());
    let kernarg_bytes = kernarg_bytes.filter(|&size| size > 0);
    let mut faults = Vec::new();
    let mut compare =
        |what: &str, stated: Option<u32>, stored: Option<u32>, effects: [Option<Effect>; 2]| {
            let Some((stated, stored)) = stated.zip(stored).filter(|(a, b)| a != b) else { return };
            let [if_less, if_more] = effects;
            let effect = if stated < stored { if_less } else { if_more };
            faults.extend(effect.map(|effect| {
                let message =
                    format!("the metadata gives {stated} {what}, but the descriptor {stored}");
                Fault::new(Rule::DescriptorMismatch, effect, message)
            }));
        };
    let memory = [Some(Stops), Some(Wrong)];
    compare("bytes of LDS", stated.lds_bytes, stated.reserved_lds_bytes, memory);
    compare("bytes of scratch memory", stated.scratch_bytes, descriptor.scratch_bytes(), memory);
    compare(
        "lanes in a wave",
        stated.wavefront_size,
        Some(descriptor.wave_size().lanes()),
        [Some(Stops); 2],
    );
    compare("bytes of arguments", stated.kernarg_bytes, kernarg_bytes, [Some(Doubtful), None]);
    // Whether the code really uses that many is for `register_out_of_range` to say.
    let registers = [None, Some(Doubtful)];
    compare("VGPRs", stated.vgprs, stated.reserved_vgprs, registers);
    compare(
        "SGPRs",
        stated.sgprs,
        stated.reserved_sgprs.map(|count| count.next_multiple_of(SGPR_BLOCK)),
        registers,
    );
    faults
}

/// The hardware allocates SGPRs in blocks of up to this many, whatever the descriptor counts in.
const SGPR_BLOCK: u32 = 16;

fn misfit(processor: Processor, mut usage: Usage, resources: &Resources) -> Option<Fault> {
    let obstacle = |usage: &Usage| match processor.advice(usage) {
        Advice::CannotLaunch(obstacle) => Some(obstacle),
        _ => None,
    };
    let most = resources.max_workgroup_size.filter(|&most| most > 0);
    if let Some(obstacle) = obstacle(&usage) {
        let is_lds = matches!(obstacle, Obstacle::Lds { .. });
        let rule = if is_lds { Rule::LdsTooLarge } else { Rule::WorkgroupTooLarge };
        return Some(Fault::new(rule, Stops, format!("it cannot launch: {obstacle}")));
    }
    let (effect, message) = match usage.workgroup_size() {
        Some(size) => {
            let most = most.filter(|&most| most < size)?;
            (
                Stops,
                format!("it requires workgroups of {size}, and its metadata allows at most {most}"),
            )
        }
        None => {
            usage.launch_workgroup_size = most;
            let obstacle = obstacle(&usage)?;
            (
                Doubtful,
                format!("it allows workgroups of {}, which cannot launch: {obstacle}", most?),
            )
        }
    };
    Some(Fault::new(Rule::WorkgroupTooLarge, effect, message))
}
