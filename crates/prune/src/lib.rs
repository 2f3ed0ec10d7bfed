//! Removes the GPU code of other targets from bundles and host binaries.
//!
//! ```
//! # std::env::set_current_dir("../../samples")?;
//! let input = gpuobj_object::Container::map("saxpy.hipfb")?;
//! let pruned = gpuobj_prune::prune(&input, &["gfx1100".parse()?])?;
//! let kept = pruned.targets().iter().filter(|target| target.kept);
//! assert!(kept.map(|target| &target.name).eq(["gfx1100"]));
//!
//! let mut output = Vec::new();
//! pruned.write_to(&mut output)?;
//! assert!(output.len() < input.data().len() / 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bundle;
mod chunks;
mod error;
mod host;

use std::io::{self, Write};
use std::ops::Range;

use gpuobj_object::layout::{ARCHIVE_MAGIC, ELF_MAGIC};
use gpuobj_object::{Bundle, BundleKind, Container};
use gpuobj_target::TargetId;

pub use bundle::TargetSummary;
pub use error::Error;

use self::bundle::Pruner;
use self::chunks::Chunks;
use self::error::ensure;
use self::host::{HostFile, Move, PAGE};

/// A pruned file, ready to be written. It shares the unchanged bytes with its input.
#[derive(Clone, Debug)]
pub struct Pruned {
    content: Chunks,
    targets: Vec<TargetSummary>,
}

impl Pruned {
    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.content.size()
    }

    /// What became of each of the input's targets, by name.
    pub fn targets(&self) -> &[TargetSummary] {
        &self.targets
    }

    /// Writes the file.
    pub fn write_to(&self, output: impl Write) -> io::Result<()> {
        self.content.write_to(output)
    }
}

/// Keeps the code that any of `gpus` could load, in a file of offload bundles or in an x86-64 ELF
/// library or program. A feature that a GPU leaves unstated can be either.
pub fn prune(input: &Container, gpus: &[TargetId]) -> Result<Pruned, Error> {
    if gpus.is_empty() {
        return Err(Error::NoGpus);
    }
    let bytes = input.data();
    let mut pruner = Pruner::new(gpus);
    let content = if bytes.starts_with(ELF_MAGIC) {
        let host = HostFile::parse(bytes)?;
        let (fatbin, moves) = repack(input, host.fatbin_offsets(), &mut pruner)?;
        host.rewrite(fatbin, &moves)?
    } else if bytes.starts_with(ARCHIVE_MAGIC) {
        return Err(Error::NotPrunable("an archive"));
    } else if bytes.starts_with(b"MZ") {
        return Err(Error::NotPrunable("a Windows library or program"));
    } else {
        repack(input, 0..bytes.len() as u64, &mut pruner)?.0
    };
    Ok(Pruned { content, targets: pruner.into_summary() })
}

/// Prunes the bundles that fill `area` of the input, and lays them out again.
fn repack(
    input: &Container,
    area: Range<u64>,
    pruner: &mut Pruner<'_>,
) -> Result<(Chunks, Vec<Move>), Error> {
    // Offsets then count from the bytes, also where those are a range of a file.
    let bundles = Container::new(input.data().clone()).bundles();
    let bundles = bundles.into_iter().collect::<Result<Vec<Bundle>, _>>()?;
    let is_offload =
        |bundle: &Bundle| bundle.kind() == BundleKind::Offload && bundle.member().is_none();
    let is_first = |bundle: &Bundle| bundle.file_range().start == area.start && is_offload(bundle);
    if area.start == 0 && !bundles.first().is_some_and(is_first) {
        return Err(Error::NotPrunable("another kind of file"));
    }
    ensure!(
        bundles.first().is_some_and(is_first),
        ".hip_fatbin doesn't start with an offload bundle"
    );

    let (mut packed, mut moves) = (Chunks::default(), Vec::new());
    for bundle in &bundles {
        let Range { start, end } = bundle.file_range();
        ensure!(
            is_offload(bundle) && area.start <= start && end <= area.end,
            "it also has GPU code that is not in an offload bundle in .hip_fatbin ({})",
            bundle.place()
        );
        let from = start - area.start..end - area.start;
        packed.pad_to(packed.size().next_multiple_of(alignment([from.start])));
        let new_start = packed.size();
        packed.push(pruner.prune(bundle)?);
        moves.push(Move { from, to: new_start..packed.size() });
    }
    Ok((packed, moves))
}

/// The greatest alignment, up to a page, that all these offsets have.
fn alignment(offsets: impl IntoIterator<Item = u64>) -> u64 {
    1 << offsets.into_iter().fold(PAGE, |bits, offset| bits | offset).trailing_zeros()
}
