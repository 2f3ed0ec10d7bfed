//! Whether a whole library runs on a GPU. The runtime picks one code object from each of its
//! bundles, so every bundle needs one that fits.

use std::cmp::Reverse;

use crate::{Feature, Mismatch, TargetId};

/// One code object of a bundle, as [`TargetId::runs_on`] takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offer {
    target: TargetId,
    generic_version: Option<u8>,
}

impl Offer {
    /// Code for `target`, of this generic version.
    pub fn new(target: TargetId, generic_version: Option<u8>) -> Self {
        Self { target, generic_version }
    }
}

/// A bundle with nothing for the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// The bundle's position among those given.
    pub bundle: usize,
    /// The target in it that comes closest.
    pub nearest: TargetId,
    /// Why that one doesn't run.
    pub mismatch: Mismatch,
}

/// How much of a library runs on a GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// The GPU, with any setting filled in that was left unstated and that the answer depends on.
    pub gpu: TargetId,
    /// The bundles that don't run. An empty bundle is not one of them.
    pub gaps: Vec<Gap>,
}

impl Coverage {
    /// Judges each bundle. A feature that `gpu` leaves unstated gets the one setting that covers
    /// the most, since a process can't have both.
    pub fn new(bundles: &[Vec<Offer>], gpu: TargetId) -> Self {
        let gaps_on = |gpu: TargetId| -> Vec<Gap> {
            let real: Vec<TargetId> = refinements(gpu).filter(|&gpu| is_settled(gpu)).collect();
            let judge = |(index, offers): (usize, &Vec<Offer>)| {
                real.iter().find_map(|&gpu| gap(index, offers, gpu))
            };
            bundles.iter().enumerate().filter_map(judge).collect()
        };
        refinements(gpu)
            .map(|gpu| Self { gpu, gaps: gaps_on(gpu) })
            .min_by_key(|coverage| (coverage.gaps.len(), stated_features(coverage.gpu)))
            .expect("a target is a refinement of itself")
    }
}

/// The target itself, and each way to state what it leaves unstated.
fn refinements(gpu: TargetId) -> impl Iterator<Item = TargetId> {
    let choices = |setting| {
        let stated =
            [Feature::Off, Feature::On].into_iter().filter(move |_| setting == Feature::Any);
        std::iter::once(setting).chain(stated)
    };
    choices(gpu.sramecc()).flat_map(move |sramecc| {
        choices(gpu.xnack()).map(move |xnack| gpu.with_sramecc(sramecc).with_xnack(xnack))
    })
}

fn is_settled(gpu: TargetId) -> bool {
    ![gpu.sramecc(), gpu.xnack()].contains(&Feature::Any)
}

fn stated_features(gpu: TargetId) -> usize {
    [gpu.sramecc(), gpu.xnack()].into_iter().filter(|&setting| setting != Feature::Any).count()
}

fn gap(bundle: usize, offers: &[Offer], gpu: TargetId) -> Option<Gap> {
    let miss = |offer: &Offer| {
        let mismatch = offer.target.runs_on(gpu, offer.generic_version).err()?;
        Some(Gap { bundle, nearest: offer.target, mismatch })
    };
    let wanted = gpu.processor().version();
    let misses: Vec<Gap> = offers.iter().map(miss).collect::<Option<_>>()?;
    misses.into_iter().min_by_key(|gap| {
        let there = gap.nearest.processor().version();
        let distance = (
            there.major.abs_diff(wanted.major),
            // From gfx10 on, GPUs are of another design than all before.
            (there.major >= 10) != (wanted.major >= 10),
            there.minor.abs_diff(wanted.minor),
            there.stepping.abs_diff(wanted.stepping),
        );
        (Reverse(gap.mismatch), distance, gap.nearest)
    })
}
