//! What files have for each vendor's GPUs. It doesn't keep the code, which can be gigabytes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gpuobj_object::{Audience, BundleKind, Origin};

use super::faults::Inspector;
use super::{Gpu, amd, cuda};
use crate::input::OpenBundle;
use crate::{Error, ErrorKind, Item, Result, Source};

/// A file, or a member of a package.
pub struct File {
    pub name: Arc<str>,
    pub member: Option<Arc<str>>,
    /// The folder or package that was given, unless this file itself was.
    pub whole: Option<Arc<str>>,
    pub bundles: Vec<Contents>,
}

impl File {
    pub fn new(source: &Source) -> Self {
        let Source { name, member, whole, .. } = source;
        Self {
            name: name.clone(),
            member: member.clone(),
            whole: whole.clone(),
            bundles: Vec::new(),
        }
    }

    /// Whether it has code for the GPU's vendor.
    pub fn is_for(&self, gpu: Gpu) -> bool {
        self.bundles.iter().any(|bundle| bundle.is_for(gpu))
    }

    pub fn is_host_binary(&self) -> bool {
        self.bundles.iter().any(|bundle| bundle.origin != Origin::Loose)
    }

    /// The processors that it has code for.
    pub fn processors(&self) -> BTreeSet<&str> {
        self.bundles.iter().flat_map(|bundle| &bundle.processors).map(String::as_str).collect()
    }
}

/// One bundle.
#[derive(Clone)]
pub struct Contents {
    pub index: usize,
    pub origin: Origin,
    pub is_damaged: bool,
    pub amd: Option<amd::Code>,
    pub cuda: Option<cuda::Code>,
    pub kpack: Option<Kpack>,
    processors: BTreeSet<String>,
}

#[derive(Clone)]
pub enum Kpack {
    /// A bundle with its entries, by its host binary's name and its own key.
    Code { binary: String, key: String },
    /// It stands for all the bundles of this host binary, which are in archives.
    Reference { binary: String },
}

impl Contents {
    pub fn of(open: &OpenBundle, inspector: &Inspector<'_>) -> Result<Self> {
        let bundle = &open.bundle;
        let kpack = bundle.kpack_binary().map(str::to_owned).map(|binary| {
            match bundle.is_kpack_reference() {
                true => Kpack::Reference { binary },
                false => Kpack::Code { binary, key: bundle.place().to_owned() },
            }
        });
        let mut contents = Self {
            index: bundle.index(),
            origin: bundle.origin(),
            is_damaged: open.is_damaged,
            amd: kpack.is_some().then(amd::Code::default),
            cuda: None,
            kpack,
            processors: BTreeSet::new(),
        };
        // What a damaged bundle has lost is of the vendor whose container it is.
        match bundle.kind() {
            BundleKind::Fatbin if open.is_damaged => contents.cuda = Some(cuda::Code::default()),
            BundleKind::Fatbin | BundleKind::Sycl => {}
            _ if open.is_damaged => contents.amd = Some(amd::Code::default()),
            _ => {}
        }
        for item in &open.items {
            contents.add(item, inspector)?;
        }
        Ok(contents)
    }

    fn add(&mut self, item: &Item, inspector: &Inspector<'_>) -> Result<()> {
        let inspect = |audience| Ok((audience, inspector.inspect(item, audience)?));
        match inspector.input.reporter().tolerate(audience(item).and_then(inspect))? {
            Some((Audience::NotAmd, _)) => {
                let Some(target) = gpuobj_cuda::Target::of(&item.entry) else { return Ok(()) };
                self.cuda.get_or_insert_default().add(target, item);
                self.processors.insert(target.sm().to_string());
                return Ok(());
            }
            Some((audience, inspected)) => {
                let code = self.amd.get_or_insert_default();
                code.add(audience, item);
                code.inspected.extend(inspected);
            }
            None => {
                self.amd.get_or_insert_default();
                self.is_damaged = true;
            }
        }
        self.processors.extend(item.target().and_then(|t| t.split(':').next()).map(str::to_owned));
        Ok(())
    }

    pub fn is_for(&self, gpu: Gpu) -> bool {
        match gpu {
            Gpu::Amd(_) => self.amd.is_some(),
            Gpu::Nvidia(_) => self.cuda.is_some(),
        }
    }

    /// Takes another bundle's entries as more to choose from.
    pub fn absorb(&mut self, other: &Self) {
        self.is_damaged |= other.is_damaged;
        self.processors.extend(other.processors.iter().cloned());
        other.amd.iter().for_each(|code| self.amd.get_or_insert_default().absorb(code));
        other.cuda.iter().for_each(|code| self.cuda.get_or_insert_default().absorb(code));
    }
}

/// The runtime chooses an entry by its ID, so one whose header disagrees is chosen and then fails.
/// An entry that holds no code is damaged.
fn audience(item: &Item) -> Result<Audience> {
    let audience = item.entry.audience().map_err(|error| item.source.error(error))?;
    match audience {
        Audience::Conflict { id, .. } => Ok(Audience::Target { target: id, generic_version: None }),
        Audience::NotCode(target) => {
            let refusal = audience.admits(target);
            refusal
                .map(|()| audience)
                .map_err(|why| item.error(Error::new(ErrorKind::Damaged, why)))
        }
        _ => Ok(audience),
    }
}

/// A library in a package has no folder to find its kpack archives from, so this gives it the
/// bundles that any archive of the input has under its name.
pub fn join_kpack_archives(files: &mut [File]) {
    let mut by_binary = BTreeMap::<String, BTreeMap<String, Contents>>::new();
    for bundle in files.iter().flat_map(|file| &file.bundles) {
        if let (Some(Kpack::Code { binary, key }), Origin::Loose) = (&bundle.kpack, bundle.origin) {
            let keys = by_binary.entry(binary.clone()).or_default();
            let first = || Contents { origin: Origin::Registered, ..bundle.clone() };
            keys.entry(key.clone())
                .and_modify(|joined| joined.absorb(bundle))
                .or_insert_with(first);
        }
    }
    for file in files {
        let join = |bundle: Contents| match &bundle.kpack {
            Some(Kpack::Reference { binary }) if let Some(keys) = by_binary.get(binary) => {
                let numbered = keys.values().cloned().zip(bundle.index..);
                numbered.map(|(joined, index)| Contents { index, ..joined }).collect()
            }
            _ => vec![bundle],
        };
        file.bundles = std::mem::take(&mut file.bundles).into_iter().flat_map(join).collect();
    }
}
