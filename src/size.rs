//! What takes the space: by target, by section and by kernel.

pub use gpuobj_analysis::size::Purpose;
use gpuobj_analysis::size::{Breakdown, EntrySize, FileSize, Part};
use serde::Serialize;

use crate::text::human_size;
use crate::{Input, Item, Result};

/// One way to divide the bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum View {
    /// The file as it is stored: GPU code, and the rest. For a package or a folder, it is the sum
    /// of the unpacked files that have GPU code.
    File,
    /// The GPU code, expanded, by target.
    Target,
    /// The same by kind of section.
    Section,
    /// The kernels, with all instances of a template together.
    Kernel,
    /// The GPU code, expanded, by the member of a package or the file of a folder that has it.
    Member,
}

/// One part of a [`View`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The view that it belongs to.
    pub by: View,
    /// The part's name.
    pub name: String,
    /// What a part of the file or a kind of section is for. `name` is then its name.
    #[serde(skip)]
    pub purpose: Option<Purpose>,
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
    files: Vec<Measured>,
    breakdown: Breakdown,
}

/// One file, or one member of a package.
struct Measured {
    label: String,
    stored: FileSize,
    /// Its GPU code, expanded. It has a name if the input has several files.
    code: Part,
}

impl Input {
    /// Measures the file. A target filter leaves the other targets' code out of the GPU code.
    pub fn size(&self) -> Result<Sizes> {
        let mut files: Vec<Measured> = Vec::new();
        let mut breakdown = Breakdown::new();
        let measure = |item: &Item| -> Result<_> { Ok(EntrySize::of(&*item.open()?)?) };
        let work = |item: &Item| Ok(item.is_code_object().then(|| measure(item)).transpose());
        self.for_each_item(work, |item, size| {
            // A damaged code object still takes its space.
            let size = self.reporter().tolerate(size.map_err(|error| item.error(error)))?;
            let opaque = || EntrySize::opaque(item.entry.format(), item.entry.size());
            breakdown.add(item.target_name(), size.flatten().unwrap_or_else(opaque));
            let label = item.source.label();
            if files.last().is_none_or(|file| file.label != label) {
                let mut code = Part::default();
                if item.source.is_found() {
                    code.name = item.member().unwrap_or(&item.file).to_string();
                }
                files.push(Measured { label, stored: FileSize::new(&item.source.container), code });
            }
            let file = files.last_mut().expect("its file was pushed");
            file.stored.add(&item.entry);
            file.code.bytes += item.entry.size();
            file.code.count += 1;
            Ok(())
        })?;
        Ok(Sizes { name: self.name().to_owned(), files, breakdown })
    }
}

impl Sizes {
    /// The parts of every view, each view's largest first.
    pub fn rows(&self) -> Vec<Row> {
        let views = [
            (View::File, self.stored()),
            (View::Member, self.by_member()),
            (View::Target, self.breakdown.by_target()),
            (View::Section, self.breakdown.by_section()),
            (View::Kernel, self.breakdown.by_kernel()),
        ];
        let rows = |(by, parts): (View, Vec<Part>)| {
            parts.into_iter().map(move |part| Row {
                by,
                name: part.name,
                purpose: part.purpose,
                bytes: part.bytes,
                count: (part.count > 0).then_some(part.count),
                duplicates: part.duplicates,
                duplicate_bytes: part.duplicate_bytes,
            })
        };
        views.into_iter().flat_map(rows).collect()
    }

    fn stored(&self) -> Vec<Part> {
        let mut sums: Vec<Part> = Vec::new();
        for part in self.files.iter().flat_map(|file| file.stored.parts()) {
            match sums.iter_mut().find(|sum| sum.name == part.name) {
                Some(sum) => sum.bytes += part.bytes,
                None => sums.push(part),
            }
        }
        sums
    }

    fn by_member(&self) -> Vec<Part> {
        let named = self.files.iter().map(|file| &file.code).filter(|code| !code.name.is_empty());
        let mut parts: Vec<_> = named.cloned().collect();
        parts.sort_by_key(|part| std::cmp::Reverse(part.bytes));
        parts
    }

    /// A treemap of the GPU code.
    pub fn to_svg(&self) -> String {
        self.breakdown.to_svg(&self.name, human_size)
    }
}
