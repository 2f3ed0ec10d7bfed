//! What the rules of loading say of the code that a GPU would choose.

use std::collections::BTreeSet;
use std::sync::Arc;

use gpuobj_object::Audience;
use gpuobj_target::TargetId;

use super::Gpu;
use super::contents::Contents;
use super::verdict::{Finding, Uncovered};
use crate::loading::{Effect, Hosts, Inspection, UNREAD_HOST};
use crate::text::counted;
use crate::{Input, Item, Result};

/// Applies the rules to the entries that one of the GPUs could load, and to no others.
pub struct Inspector<'a> {
    pub input: &'a Input,
    pub gpus: &'a [Gpu],
    pub hosts: Hosts,
}

/// One entry, with what the rules found in it.
#[derive(Clone)]
pub struct Inspected {
    target: TargetId,
    audience: Audience,
    inspection: Arc<Inspection>,
}

impl Inspector<'_> {
    pub fn inspect(&self, item: &Item, audience: Audience) -> Result<Option<Inspected>> {
        let Audience::Target { target, .. } = audience else { return Ok(None) };
        let is_admitted = |gpu: &Gpu| matches!(gpu, &Gpu::Amd(gpu) if audience.admits(gpu).is_ok());
        if !item.is_code_object() || !self.gpus.iter().any(is_admitted) {
            return Ok(None);
        }
        let inspection = self.input.inspect(item, &*item.object()?, &self.hosts);
        let inspection = Arc::new(inspection.map_err(|error| item.error(error))?);
        Ok(Some(Inspected { target, audience, inspection }))
    }
}

/// Gathers the faults and needs of several bundles.
#[derive(Default)]
pub struct Tally {
    needs: BTreeSet<String>,
    /// The first fault that stops nothing, and how many there are.
    doubts: Option<(String, usize)>,
}

impl Tally {
    /// Why the code that a GPU chooses from a bundle won't run, if it won't.
    pub fn add(
        &mut self,
        bundle: &Contents,
        entries: &[Inspected],
        gpu: TargetId,
    ) -> Option<Uncovered> {
        // The runtime prefers the processor's own code to its generic family's.
        let admitted = || entries.iter().filter(|entry| entry.audience.admits(gpu).is_ok());
        let is_own = |entry: &Inspected| entry.target.processor() == gpu.processor();
        let has_own = admitted().any(is_own);
        let mut stopping = Vec::new();
        for Inspected { inspection, .. } in admitted().filter(|entry| is_own(entry) == has_own) {
            self.needs.extend(inspection.needs.iter().map(ToString::to_string));
            self.needs.extend(inspection.has_unread_host.then(|| UNREAD_HOST.to_owned()));
            for fault in &inspection.faults {
                match fault.effect {
                    Effect::Stops => stopping.push(fault),
                    _ => self.doubts.get_or_insert_with(|| (fault.sentence(), 0)).1 += 1,
                }
            }
        }
        let first = stopping.first()?;
        Some(Uncovered::faulty(bundle, first.rule, with_others(first.sentence(), stopping.len())))
    }

    pub fn write_notes(self, finding: &mut Finding) {
        finding.notes.extend(self.needs);
        finding.notes.extend(self.doubts.map(|(first, count)| with_others(first, count)));
    }
}

fn with_others(first: String, count: usize) -> String {
    match count - 1 {
        0 => first,
        others => format!("{first} (`gpuobj lint` shows {})", counted(others, "more fault")),
    }
}
