//! Removes the GPU code of other targets from bundles and host binaries. The same rewriter puts
//! edited code objects into them, for the `gpuobj` library's `replace`.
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
mod linked;
mod openmp;
mod replace;

use std::io::{self, Write};
use std::ops::Range;

use bytes::Bytes;
use gpuobj_object::layout::{ARCHIVE_MAGIC, ELF_MAGIC};
use gpuobj_object::{Bundle, BundleKind, Container, Format, Origin, References};
use gpuobj_target::TargetId;

pub use bundle::TargetSummary;
#[doc(hidden)]
pub use chunks::Chunks;
pub use error::Error;
#[doc(hidden)]
pub use replace::{Replacement, replace};

use self::bundle::Pruner;
use self::host::{Move, PAGE};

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

    /// The file's bytes, in order.
    #[doc(hidden)]
    pub fn pieces(&self) -> &[Bytes] {
        self.content.pieces()
    }

    /// Writes the file.
    pub fn write_to(&self, output: impl Write) -> io::Result<()> {
        self.content.write_to(output)
    }
}

/// Keeps the code that any of `gpus` could load, in a file of offload bundles or in an x86-64 ELF
/// library or program that was built with HIP or OpenMP. A feature that a GPU leaves unstated can be either.
pub fn prune(input: &Container, gpus: &[TargetId]) -> Result<Pruned, Error> {
    if gpus.is_empty() {
        return Err(Error::NoGpus);
    }
    let bytes = input.data();
    let mut pruner = Pruner::new(gpus);
    let content = if Format::of(bytes) == Format::AmdgpuElf {
        repack(&bundles_in(bytes)?, 0, |bundle| pruner.keep_whole(bundle))?.0
    } else if bytes.starts_with(ELF_MAGIC) {
        linked::prune(bytes, &mut pruner)?
    } else if bytes.starts_with(ARCHIVE_MAGIC) {
        return Err(Error::NotPrunable("an archive"));
    } else if bytes.starts_with(b"MZ") {
        return Err(Error::NotPrunable("a Windows library or program"));
    } else {
        let bundles = bundles_in(bytes)?;
        if let Some(cause) = bundles.first().and_then(why_fixed) {
            return Err(Error::CodeNotPrunable(cause));
        }
        let is_offload = |b: &Bundle| b.kind() == BundleKind::Offload && b.member().is_none();
        if bundles.is_empty() || !bundles.iter().all(is_offload) {
            return Err(Error::NotPrunable("another kind of file"));
        }
        repack(&bundles, 0, |bundle| pruner.prune(bundle))?.0
    };
    Ok(Pruned { content, targets: pruner.into_summary() })
}

/// Offsets count from the bytes, also where those are a range of a file.
fn bundles_in(bytes: &Bytes) -> Result<Vec<Bundle>, Error> {
    let container = Container::new(bytes.clone()).with_references(References::Unfollowed);
    Ok(container.bundles().into_iter().collect::<Result<_, _>>()?)
}

/// Why a bundle has to stay as it is, if it is of such a kind.
fn why_fixed(bundle: &Bundle) -> Option<&'static str> {
    Some(match (bundle.kind(), bundle.origin()) {
        (BundleKind::Fatbin, _) => "it is CUDA's",
        (BundleKind::Sycl, _) => "it is SYCL's",
        (BundleKind::Kpack, Origin::Registered) => {
            "it has been moved to kpack archives, so delete those of other GPUs"
        }
        (_, Origin::Data) => "it lies in a data section, where no table says what refers to it",
        _ => return None,
    })
}

/// Rewrites offload bundles that follow each other from `origin` on, and lays them out again.
fn repack(
    bundles: &[Bundle],
    origin: u64,
    mut rewrite: impl FnMut(&Bundle) -> Result<Bytes, Error>,
) -> Result<(Chunks, Vec<Move>), Error> {
    let mut packed = Chunks::default();
    let mut moves = Vec::new();
    for bundle in bundles {
        let Range { start, end } = bundle.file_range();
        let from = start - origin..end - origin;
        packed.pad_to(packed.size().next_multiple_of(alignment([from.start])));
        let new_start = packed.size();
        packed.push(rewrite(bundle)?);
        moves.push(Move { from, to: new_start..packed.size() });
    }
    Ok((packed, moves))
}

/// The greatest alignment, up to a page, that all these offsets have.
fn alignment(offsets: impl IntoIterator<Item = u64>) -> u64 {
    1 << offsets.into_iter().fold(PAGE, |bits, offset| bits | offset).trailing_zeros()
}
