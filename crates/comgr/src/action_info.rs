//! Action info: the target, language and options that an action runs with.

use bytes::Bytes;

use crate::handle::{HandleKind, HandleTable};
use crate::isa::IsaName;
use crate::{Error, Result, Version};

/// The language of an action's sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// Not set.
    #[default]
    None,
    /// OpenCL C 1.2.
    OpenCl12,
    /// OpenCL C 2.0.
    OpenCl20,
    /// Heterogeneous Compute C++, which can be set but not compiled.
    Hc,
    /// HIP.
    Hip,
    /// LLVM IR, as text or bitcode.
    LlvmIr,
}

impl Language {
    /// The name of the enumerator in the C header.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::None => "AMD_COMGR_LANGUAGE_NONE",
            Self::OpenCl12 => "AMD_COMGR_LANGUAGE_OPENCL_1_2",
            Self::OpenCl20 => "AMD_COMGR_LANGUAGE_OPENCL_2_0",
            Self::Hc => "AMD_COMGR_LANGUAGE_HC",
            Self::Hip => "AMD_COMGR_LANGUAGE_HIP",
            Self::LlvmIr => "AMD_COMGR_LANGUAGE_LLVM_IR",
        }
    }
}

/// An action's options, in the form that they were given in. They can be read back only in that form.
#[derive(Clone, Debug)]
enum Options {
    Flat(Bytes),
    List(Vec<Bytes>),
}

/// An image to take out of a package.
#[derive(Clone, Debug)]
pub struct PackageEntryId {
    /// Such as `amdgcn-amd-amdhsa`.
    pub triple: Bytes,
    /// Such as `gfx90a:xnack+`.
    pub processor: Bytes,
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub version: Version,
    pub isa: Option<IsaName>,
    pub language: Language,
    options: Options,
    pub bundle_entry_ids: Vec<Bytes>,
    pub package_entry_ids: Vec<PackageEntryId>,
    pub block_sizes: Vec<usize>,
    pub working_directory: Bytes,
    pub logging: bool,
    pub link_device_libraries: bool,
}

impl Settings {
    /// The options that are not empty. Flat ones are split at `separator`.
    pub(crate) fn options(&self, separator: u8) -> Vec<&[u8]> {
        let mut options: Vec<&[u8]> = match &self.options {
            Options::Flat(text) => text.split(|&byte| byte == separator).collect(),
            Options::List(list) => list.iter().map(|option| &option[..]).collect(),
        };
        options.retain(|option| !option.is_empty());
        options
    }

    fn option_list(&self) -> Result<&[Bytes]> {
        match &self.options {
            Options::List(list) => Ok(list),
            Options::Flat(_) => Err(Error::failed("the options were not set as a list")),
        }
    }
}

/// The handle of an action's settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct ActionInfo(u64);

static TABLE: HandleTable<Settings> = HandleTable::new(HandleKind::ActionInfo);

fn copy_all(texts: &[&[u8]]) -> Vec<Bytes> {
    texts.iter().map(|text| Bytes::copy_from_slice(text)).collect()
}

fn item<T: Clone>(list: &[T], index: usize) -> Result<T> {
    list.get(index).cloned().ok_or_else(|| Error::invalid("the list has no item at that index"))
}

impl ActionInfo {
    /// Makes settings with no target, no language, no options and no log.
    pub fn create(version: Version) -> Result<Self> {
        let options = match version {
            Version::V2 => Options::Flat(Bytes::new()),
            Version::V3 => Options::List(Vec::new()),
        };
        let settings = Settings {
            version,
            isa: None,
            language: Language::None,
            options,
            bundle_entry_ids: Vec::new(),
            package_entry_ids: Vec::new(),
            block_sizes: Vec::new(),
            working_directory: Bytes::new(),
            logging: false,
            link_device_libraries: false,
        };
        TABLE.insert(settings).map(Self)
    }

    /// Destroys the settings.
    pub fn destroy(self) -> Result<()> {
        TABLE.remove(self.0).map(drop)
    }

    /// A copy, so that an action runs with no lock held.
    pub(crate) fn settings(self) -> Result<Settings> {
        TABLE.with(self.0, |settings| settings.clone())
    }

    /// The ISA name as it was set, or nothing.
    pub fn isa_name(self) -> Result<String> {
        TABLE.with(self.0, |s| s.isa.as_ref().map(|isa| isa.text.clone()).unwrap_or_default())
    }

    /// Sets the target, such as `amdgcn-amd-amdhsa--gfx90a:xnack+`. An empty name clears it.
    pub fn set_isa_name(self, name: &[u8]) -> Result<()> {
        let version = TABLE.with(self.0, |settings| settings.version)?;
        let isa = (!name.is_empty()).then(|| IsaName::parse(name, version)).transpose()?;
        TABLE.with(self.0, |settings| settings.isa = isa)
    }

    /// The language of the sources.
    pub fn language(self) -> Result<Language> {
        TABLE.with(self.0, |settings| settings.language)
    }

    /// Sets the language of the sources.
    pub fn set_language(self, language: Language) -> Result<()> {
        TABLE.with(self.0, |settings| settings.language = language)
    }

    /// The options, if they were set as one string.
    pub fn flat_options(self) -> Result<Bytes> {
        TABLE.with(self.0, |settings| match &settings.options {
            Options::Flat(text) => Ok(text.clone()),
            Options::List(_) => Err(Error::failed("the options were set as a list")),
        })?
    }

    /// Sets the options as one string: split at commas for adding device libraries, else at spaces.
    pub fn set_flat_options(self, text: &[u8]) -> Result<()> {
        TABLE.with(self.0, |s| s.options = Options::Flat(Bytes::copy_from_slice(text)))
    }

    /// The number of options, if they were set as a list.
    pub fn option_count(self) -> Result<usize> {
        TABLE.with(self.0, |settings| Ok(settings.option_list()?.len()))?
    }

    /// One of the options, if they were set as a list.
    pub fn option(self, index: usize) -> Result<Bytes> {
        TABLE.with(self.0, |settings| item(settings.option_list()?, index))?
    }

    /// Sets the options as a list.
    pub fn set_options(self, options: &[&[u8]]) -> Result<()> {
        TABLE.with(self.0, |settings| settings.options = Options::List(copy_all(options)))
    }

    /// The number of entries to unbundle.
    pub fn bundle_entry_id_count(self) -> Result<usize> {
        TABLE.with(self.0, |settings| settings.bundle_entry_ids.len())
    }

    /// One of the entries to unbundle.
    pub fn bundle_entry_id(self, index: usize) -> Result<Bytes> {
        TABLE.with(self.0, |settings| item(&settings.bundle_entry_ids, index))?
    }

    /// Sets the entries to unbundle, such as `hip-amdgcn-amd-amdhsa--gfx90a`.
    pub fn set_bundle_entry_ids(self, ids: &[&[u8]]) -> Result<()> {
        TABLE.with(self.0, |settings| settings.bundle_entry_ids = copy_all(ids))
    }

    /// The number of images to take out of packages.
    pub fn package_entry_id_count(self) -> Result<usize> {
        TABLE.with(self.0, |settings| settings.package_entry_ids.len())
    }

    /// One of the images to take out of packages.
    pub fn package_entry_id(self, index: usize) -> Result<PackageEntryId> {
        TABLE.with(self.0, |settings| item(&settings.package_entry_ids, index))?
    }

    /// Sets the images to take out of packages.
    pub fn set_package_entry_ids(self, ids: Vec<PackageEntryId>) -> Result<()> {
        TABLE.with(self.0, |settings| settings.package_entry_ids = ids)
    }

    /// The workgroup sizes that kernels from SPIR-V get copies for.
    pub fn block_sizes(self) -> Result<Vec<usize>> {
        TABLE.with(self.0, |settings| settings.block_sizes.clone())
    }

    /// Sets the workgroup sizes that kernels from SPIR-V get copies for.
    pub fn set_block_sizes(self, sizes: &[usize]) -> Result<()> {
        TABLE.with(self.0, |settings| settings.block_sizes = sizes.to_vec())
    }

    /// The folder that is searched for includes first, or nothing.
    pub fn working_directory(self) -> Result<Bytes> {
        TABLE.with(self.0, |settings| settings.working_directory.clone())
    }

    /// Sets the folder that is searched for includes first.
    pub fn set_working_directory(self, path: &[u8]) -> Result<()> {
        TABLE.with(self.0, |settings| settings.working_directory = Bytes::copy_from_slice(path))
    }

    /// Whether an action adds its log to its results.
    pub fn logging(self) -> Result<bool> {
        TABLE.with(self.0, |settings| settings.logging)
    }

    /// Sets whether an action adds its log to its results.
    pub fn set_logging(self, logging: bool) -> Result<()> {
        TABLE.with(self.0, |settings| settings.logging = logging)
    }

    /// Sets whether compiling and generating code link the device libraries.
    pub fn set_device_library_linking(self, link: bool) -> Result<()> {
        TABLE.with(self.0, |settings| settings.link_device_libraries = link)
    }
}
