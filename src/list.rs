//! What an input holds: its code objects and their targets.

use std::collections::BTreeMap;
use std::sync::Arc;

use gpuobj_cuda::Ptx;
use gpuobj_object::{CodeObject, Format};
use serde::{Serialize, Serializer};

use crate::check::Gpu;
use crate::{Input, Item, Result};

/// A code object, or other device code such as bitcode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The file as it was given, or as found in a folder.
    pub file: Arc<str>,
    /// The target, if the file states one.
    pub target: Option<String>,
    /// What the bytes are.
    #[serde(serialize_with = "format_name")]
    pub format: Format,
    /// The number of bytes, expanded.
    pub size: u64,
    /// The runtime's name for it, unless it is compressed, in a package or in no file.
    pub uri: Option<String>,
    /// The position of its bundle in the file, from 0.
    pub bundle: usize,
    /// The bundler's ID for it.
    pub id: Option<String>,
    /// Its file's path in the package that `file` names. Outside a package it is `archive_member`.
    pub member: Option<Arc<str>>,
    /// The member of a static library or an AKS2 pack that holds it.
    pub archive_member: Option<String>,
    /// The host binary's section that holds it.
    pub section: Option<String>,
    /// The version of AMD's code object format.
    pub code_object_version: Option<u32>,
    /// Whether the file holds it compressed.
    #[serde(skip)]
    pub is_compressed: bool,
}

fn format_name<S: Serializer>(format: &Format, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(format.name())
}

/// The code objects of one file that share a target and a format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The file as it was given, or as found in a folder.
    pub file: Arc<str>,
    /// The path in the package that `file` names.
    pub member: Option<Arc<str>>,
    /// The target, if the file states one.
    pub target: Option<String>,
    /// What the bytes are.
    #[serde(serialize_with = "format_name")]
    pub format: Format,
    /// The version of AMD's code object format.
    pub code_object_version: Option<u32>,
    /// How many code objects there are.
    pub objects: usize,
    /// How many kernels they have, if they can be counted.
    pub kernels: Option<usize>,
    /// Their bytes, expanded.
    pub size: u64,
}

/// What the code objects of one [`Summary`] have in common, in the order that those are sorted by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    file_position: usize,
    gpu: Option<Gpu>,
    target: Option<String>,
    format: Format,
    version: Option<u32>,
}

fn version(object: &dyn CodeObject) -> Option<u32> {
    object.as_amd()?.version()
}

impl Input {
    /// A row for each code object. One whose headers are damaged still gets a row.
    pub fn objects(&self) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.stream_objects(|row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    #[doc(hidden)]
    pub fn stream_objects(&self, mut take: impl FnMut(Row) -> Result<()>) -> Result<()> {
        self.with_items(|mut items| {
            (&mut items).try_for_each(|item| take(self.object_row(&item?)?))
        })
    }

    fn object_row(&self, item: &Item) -> Result<Row> {
        let entry = &item.entry;
        let object = item.is_code_object().then(|| item.object()).transpose();
        let object = self.reporter().tolerate(object)?.flatten();
        Ok(Row {
            file: item.file.clone(),
            target: item.target().map(str::to_owned),
            format: entry.format(),
            size: entry.size(),
            uri: entry.uri().map(|uri| uri.to_string()),
            bundle: entry.bundle_index(),
            id: entry.id().map(str::to_owned),
            member: item.member_name(),
            archive_member: entry.member().map(str::to_owned),
            section: entry.section().map(str::to_owned),
            code_object_version: object.and_then(|object| version(&*object)),
            is_compressed: entry.file_offset().is_none(),
        })
    }

    /// A row for each target of each file.
    pub fn summary(&self) -> Result<Vec<Summary>> {
        let (rows, result) = self.summary_so_far();
        result.map(|()| rows)
    }

    /// The rows up to the error, if there is one.
    #[doc(hidden)]
    pub fn summary_so_far(&self) -> (Vec<Summary>, Result<()>) {
        let count = |item: &Item| -> Result<_> {
            if item.entry.format() == Format::Ptx {
                return Ok(Some((None, Ptx::parse(item.entry.data())?.kernel_names().len())));
            }
            let Some(object) = item.is_code_object().then(|| item.open()).transpose()? else {
                return Ok(None);
            };
            Ok(Some((version(&*object), object.kernels()?.len())))
        };
        let mut groups = BTreeMap::new();
        let mut files = Vec::new();
        let work = |item: &Item| Ok(count(item));
        let result = self.for_each_item(work, |item, counted| {
            let file = (item.file.clone(), item.member().cloned());
            if files.last() != Some(&file) {
                files.push(file);
            }
            let counted = self.reporter().tolerate(counted.map_err(|error| item.error(error)))?;
            let (version, kernels) = counted.flatten().unzip();
            let group = Group {
                file_position: files.len(),
                gpu: item.target().and_then(|target| target.parse().ok()),
                target: item.target().map(str::to_owned),
                format: item.entry.format(),
                version: version.flatten(),
            };
            let row = groups.entry(group).or_insert_with_key(|group| Summary {
                file: item.file.clone(),
                member: item.member().cloned(),
                target: group.target.clone(),
                format: group.format,
                code_object_version: group.version,
                objects: 0,
                kernels: None,
                size: 0,
            });
            row.objects += 1;
            row.size += item.entry.size();
            if let Some(kernels) = kernels {
                *row.kernels.get_or_insert(0) += kernels;
            }
            Ok(())
        });
        (groups.into_values().collect(), result)
    }
}
