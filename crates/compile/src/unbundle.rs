//! Taking entries out of bundles by their IDs, which match as in `clang-offload-bundler`.

use bytes::Bytes;
use gpuobj_object::layout::ARCHIVE_MAGIC;
use gpuobj_object::{Entry, Format};

use crate::bundles::{best_for, bundles_in};
use crate::error::{Error, Result};
use crate::job::Input;

const FEATURES: [&str; 4] = ["sramecc+", "sramecc-", "xnack+", "xnack-"];

/// Takes an entry from a bundle, by an ID such as `hip-amdgcn-amd-amdhsa--gfx90a:xnack+` or by a bare
/// target such as `gfx90a`. Where there is no such entry, one that leaves some of those features open
/// will do. From an archive of bundles it makes an archive of the entries. It gives `None` if nothing
/// matches.
pub fn unbundle(input: Input, id: &str) -> Result<Option<Vec<u8>>> {
    let target = id.find("gfx").and_then(|at| id[at..].parse().ok());
    let bundles = Unbundler::new(&input.name(), Bytes::copy_from_slice(input.bytes))?;
    bundles.take_chosen(id, |entries| {
        let exact = entries.iter().find(|entry| entry.id() == Some(id));
        exact.or_else(|| best_for(target?, entries)).or_else(|| EntryId::parse(id)?.choose(entries))
    })
}

/// A bundle or an archive of bundles, expanded once for any number of IDs.
pub struct Unbundler {
    name: String,
    is_archive: bool,
    bundles: Vec<Vec<Entry>>,
}

impl Unbundler {
    /// Reads the bundles in `bytes`. Errors call them `name`.
    pub fn new(name: &str, bytes: Bytes) -> Result<Self> {
        let is_archive = bytes.starts_with(ARCHIVE_MAGIC);
        let bundles = bundles_in(name, bytes)?.into_iter().map(|(_, entries)| entries).collect();
        Ok(Self { name: name.into(), is_archive, bundles })
    }

    /// As [`unbundle`], but as comgr chooses: it takes only a whole ID, and gives the first entry that
    /// suits, even if a later one suits better.
    pub fn take(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let Some(wanted) = EntryId::parse(id) else { return Ok(None) };
        self.take_chosen(id, |entries| wanted.choose(entries))
    }

    fn take_chosen(
        &self,
        id: &str,
        choose: impl Fn(&[Entry]) -> Option<&Entry>,
    ) -> Result<Option<Vec<u8>>> {
        let found: Vec<&Entry> =
            self.bundles.iter().filter_map(|entries| choose(entries)).collect();
        if found.is_empty() || !self.is_archive {
            return Ok(found.first().map(|entry| entry.data().to_vec()));
        }
        archive(&found, id).map(Some).map_err(|cause| Error::bad_input(&self.name, cause))
    }
}

fn archive(entries: &[&Entry], id: &str) -> std::io::Result<Vec<u8>> {
    let name = |entry: &&Entry| {
        let member = entry.member().unwrap_or_default();
        let stem = member.rsplit_once('.').map_or(member, |(stem, _)| stem);
        let extension = if entry.format() == Format::Bitcode { "bc" } else { "o" };
        format!("{stem}-{id}.{extension}").replace([':', '/', '\n'], "_").into_bytes()
    };
    let mut archive = ar::GnuBuilder::new(Vec::new(), entries.iter().map(name).collect());
    for entry in entries {
        let mut header = ar::Header::new(name(entry), entry.size());
        header.set_mode(0o644);
        archive.append(&header, &entry.data()[..])?;
    }
    archive.into_inner()
}

/// `KIND-ARCH-VENDOR-OS[-ENVIRONMENT]-PROCESSOR[:FEATURE...]`. The processor is only a name here, so
/// that withdrawn and future ones match too. The environment never counts.
struct EntryId<'a> {
    kind: &'a str,
    triple: [&'a str; 3],
    processor: &'a str,
    features: Vec<&'a str>,
}

impl<'a> EntryId<'a> {
    fn parse(id: &'a str) -> Option<Self> {
        let mut fields = id.splitn(5, '-');
        let kind = match fields.next()? {
            "hipv4" => "hip",
            kind => kind,
        };
        let architecture = match fields.next()? {
            // Newer compilers put the processor's family here, as in `amdgpu9.42`.
            name if name.starts_with("amdgpu") => "amdgcn",
            name => name,
        };
        let triple = [architecture, fields.next()?, fields.next()?];
        let target = match fields.next().unwrap_or_default() {
            _ if kind == "host" => "",
            rest if rest.starts_with("gfx") => rest,
            rest => rest.split_once('-').map_or(rest, |(_environment, target)| target),
        };
        let mut parts = target.split(':');
        let processor = parts.next()?;
        let features: Vec<&str> = parts.collect();
        let is_valid = features.iter().all(|feature| FEATURES.contains(feature));
        is_valid.then_some(Self { kind, triple, processor, features })
    }

    /// The first entry that answers this ID, where one of its own kind comes before any other.
    fn choose<'e>(&self, entries: &'e [Entry]) -> Option<&'e Entry> {
        let answers = entries.iter().filter_map(|entry| {
            let own = EntryId::parse(entry.id()?).filter(|own| own.answers(self))?;
            Some((own.kind != self.kind, entry))
        });
        answers.min_by_key(|&(is_other_kind, _)| is_other_kind).map(|(_, entry)| entry)
    }

    fn answers(&self, wanted: &EntryId) -> bool {
        // HIP and OpenMP link each other's libraries.
        let is_shared = |kind| ["hip", "openmp"].contains(&kind);
        (self.kind == wanted.kind || is_shared(self.kind) && is_shared(wanted.kind))
            && self.triple == wanted.triple
            && self.processor == wanted.processor
            && self.features.iter().all(|feature| wanted.features.contains(feature))
    }
}
