//! What takes the space: by target, by section and by kernel.

use gpuobj_analysis::size::{Breakdown, EntrySize, FileSize, Part};
use serde::Serialize;

use crate::text::human_size;
use crate::{Input, Item, Result};

/// One way to divide the bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum View {
    /// The file as it is stored: GPU code, and the rest.
    File,
    /// The GPU code, expanded, by target.
    Target,
    /// The same by kind of section.
    Section,
    /// The kernels, with all instances of a template together.
    Kernel,
}

/// One part of a [`View`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The view that it belongs to.
    pub by: View,
    /// The part's name.
    pub name: String,
    /// Its size.
    pub bytes: u64,
    /// How many code objects or kernels it has.
    pub count: Option<usize>,
    /// How many of them repeat another.
    pub duplicates: usize,
    /// The size of those.
    pub duplicate_bytes: u64,
}

/// The sizes of one file.
pub struct Sizes {
    name: String,
    file: FileSize,
    breakdown: Breakdown,
}

impl Input {
    /// Measures the file. A target filter leaves the other targets' code out of the GPU code.
    pub fn size(&self) -> Result<Sizes> {
        let mut file = FileSize::new(&self.only_source()?.container);
        let mut breakdown = Breakdown::new();
        let measure = |item: &Item| -> Result<_> { Ok(EntrySize::of(&*item.open()?)?) };
        let work = |item: &Item| Ok(item.is_code_object().then(|| measure(item)).transpose());
        self.for_each_item(work, |item, size| {
            // A damaged code object still takes its space.
            let size = self.reporter().tolerate(size.map_err(|error| item.error(error)))?;
            let opaque = || EntrySize::opaque(item.entry.format(), item.entry.size());
            breakdown.add(item.target_name(), size.flatten().unwrap_or_else(opaque));
            file.add(&item.entry);
            Ok(())
        })?;
        Ok(Sizes { name: self.name().to_owned(), file, breakdown })
    }
}

impl Sizes {
    /// The parts of every view, each view's largest first.
    pub fn rows(&self) -> Vec<Row> {
        let views = [
            (View::File, self.file.parts()),
            (View::Target, self.breakdown.by_target()),
            (View::Section, self.breakdown.by_section()),
            (View::Kernel, self.breakdown.by_kernel()),
        ];
        let rows = |(by, parts): (View, Vec<Part>)| {
            parts.into_iter().map(move |part| Row {
                by,
                name: part.name,
                bytes: part.bytes,
                count: (part.count > 0).then_some(part.count),
                duplicates: part.duplicates,
                duplicate_bytes: part.duplicate_bytes,
            })
        };
        views.into_iter().flat_map(rows).collect()
    }

    /// A treemap of the GPU code.
    pub fn to_svg(&self) -> String {
        self.breakdown.to_svg(&self.name, human_size)
    }
}
