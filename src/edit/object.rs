//! The code objects that are to be put into a bundle.

use bytes::Bytes;
use gpuobj_object::{AmdObject, CodeObject, Entry, Format};

use super::Row;
use crate::{Error, ErrorKind, Input, Result, Source};

/// A linked AMD code object for HSA.
pub(super) struct NewObject<'a> {
    pub source: &'a Source,
    entry: Entry,
    pub object: AmdObject,
    /// The code object version.
    pub version: u32,
}

impl<'a> NewObject<'a> {
    /// Every code object of the inputs. Damage is an error even with a sink, since leaving an
    /// object out would write the wrong file.
    pub fn all_of(inputs: &'a [Input]) -> Result<Vec<Self>> {
        let mut objects = Vec::new();
        for input in inputs {
            let source = input.only_source()?;
            let count = objects.len();
            for entry in source.container.entries() {
                let entry = entry.map_err(|error| source.error(error))?;
                if !entry.is_host() {
                    let object = Self::new(source, entry.clone());
                    objects.push(object.map_err(|error| source.error(error.within_entry(&entry)))?);
                }
            }
            if objects.len() == count {
                return Err(input.error(ErrorKind::NoCode, "no code object"));
            }
        }
        if objects.is_empty() {
            Err(Error::invalid("no code object was given"))
        } else {
            Ok(objects)
        }
    }

    fn new(source: &'a Source, entry: Entry) -> Result<Self> {
        let unsupported = |cause: &str| Error::new(ErrorKind::Unsupported, cause);
        if entry.format() != Format::AmdgpuElf {
            return Err(unsupported(&format!("not an AMD code object, but {}", entry.format())));
        }
        let object = AmdObject::parse(entry.data().clone())?;
        let version =
            object.version().ok_or_else(|| unsupported("it is for PAL or Mesa, not HIP"))?;
        if object.elf().is_relocatable() {
            return Err(unsupported("no runtime loads a relocatable object, so link it first"));
        }
        // An object that is cut off or damaged would otherwise fail only on a GPU.
        object.elf().require_sections()?;
        object.kernels()?;
        Ok(Self { source, entry, object, version })
    }

    pub fn target(&self) -> &str {
        self.object.target_name()
    }

    pub fn data(&self) -> &Bytes {
        self.entry.data()
    }

    /// The file and the entry, for messages.
    pub fn label(&self) -> String {
        match self.entry.place() {
            "" => self.source.label(),
            place => format!("{}: {place}", self.source.label()),
        }
    }

    pub fn row(&self, bundle: usize, id: &str) -> Row {
        Row {
            file: self.source.name.to_string(),
            target: self.target().to_owned(),
            bundle,
            id: id.to_owned(),
            size: self.entry.size(),
            old_size: None,
        }
    }
}
