//! Writing a wheel again with some members replaced.

use std::collections::HashMap;
use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use gpuobj_object::{Bytes, Container, Error, ErrorKind, References, Result};
use sha2::{Digest, Sha256};
use zip::ZipWriter;

use crate::limits::Allowance;
use crate::members::{Kind, Member};
use crate::window::Window;
use crate::zip::{Zip, damaged};

/// A member's new bytes, in pieces.
pub type Replacement = Vec<Bytes>;

/// A ZIP file with a `RECORD`, which has each member's hash and size.
pub struct Wheel {
    zip: Zip,
    allowance: Allowance,
    record_index: usize,
}

impl Wheel {
    /// Fails for any other package, and for a wheel whose signature would no longer hold.
    pub fn open(data: &Bytes) -> Result<Self> {
        let refusal = |cause| Err(Error::new(ErrorKind::Unsupported, cause));
        let other = "of packages only wheels can be written again, and this is none";
        if Kind::of(data) != Some(Kind::Zip) {
            return refusal(other);
        }
        let mut allowance = Allowance::new(data.len());
        let zip = Zip::open(data.clone(), &mut allowance)?;
        if let Some(error) = zip.repeated_names() {
            return Err(error);
        }
        let find = |file: &str| {
            (0..zip.archive.len()).find(|&index| {
                let name = zip.name(index);
                name.split_once('/')
                    .is_some_and(|(top, rest)| top.ends_with(".dist-info") && rest == file)
            })
        };
        if find("RECORD.jws").or_else(|| find("RECORD.p7s")).is_some() {
            return refusal("the wheel is signed, and its signature would no longer hold");
        }
        let Some(record_index) = find("RECORD") else { return refusal(other) };
        Ok(Self { zip, allowance, record_index })
    }

    /// Asks `replace` about each member that may hold GPU code. All other members are copied as
    /// they are stored. `RECORD` comes last, since it has the hashes of the new ones.
    pub fn write<E: From<Error>>(
        mut self,
        mut output: impl Write,
        mut replace: impl FnMut(&Member) -> Result<Option<Replacement>, E>,
    ) -> Result<(), E> {
        let window = Window::default();
        let mut writer = ZipWriter::new(&window);
        let mut rows = HashMap::new();
        for index in (0..self.zip.archive.len()).filter(|&index| index != self.record_index) {
            let settled = window.end();
            let path = self.zip.name(index);
            let data = self.zip.read(index, &mut self.allowance, crate::body::is_wanted)?;
            let member = data.map(|data| {
                let container = Container::new(data).with_references(References::Unfollowed);
                Member { path: path.clone(), container }
            });
            match member.as_ref().map(&mut replace).transpose()?.flatten() {
                Some(pieces) => {
                    add(&mut writer, &mut self.zip, index, &pieces)?;
                    rows.insert(path, hash_and_size(&pieces));
                }
                None => {
                    let stored = self.zip.archive.by_index_raw(index).map_err(damaged)?;
                    writer.raw_copy_file(stored).map_err(unwritable)?;
                }
            }
            // Starting this member has finished the one before it.
            window.release(settled, &mut output).map_err(Error::from)?;
        }
        let record = self.zip.read(self.record_index, &mut self.allowance, |_| true)?;
        let record = updated_record(&record.unwrap_or_default(), rows)?;
        add(&mut writer, &mut self.zip, self.record_index, &[record.into()])?;
        writer.finish().map_err(unwritable)?;
        window.release(window.end(), &mut output).map_err(Error::from)?;
        Ok(())
    }
}

fn unwritable(error: zip::result::ZipError) -> Error {
    io::Error::from(error).into()
}

/// Adds a member with the name, time, permissions and compression of an old one.
fn add(
    writer: &mut ZipWriter<&Window>,
    old: &mut Zip,
    index: usize,
    pieces: &[Bytes],
) -> Result<()> {
    let options = old.archive.by_index_raw(index).map_err(damaged)?.options();
    writer.start_file(old.name(index), options).map_err(unwritable)?;
    pieces.iter().try_for_each(|piece| Ok(writer.write_all(piece)?))
}

/// The last two fields of a member's row in `RECORD`.
fn hash_and_size(pieces: &[Bytes]) -> String {
    let hash = pieces.iter().fold(Sha256::new(), Sha256::chain_update).finalize();
    let size: usize = pieces.iter().map(Bytes::len).sum();
    format!("sha256={},{size}", URL_SAFE_NO_PAD.encode(hash))
}

/// `RECORD` is CSV. Only the path may have a comma or a quote, and other rows stay as they are.
fn updated_record(record: &[u8], mut rows: HashMap<String, String>) -> Result<String> {
    let record = str::from_utf8(record)
        .map_err(|_| Error::new(ErrorKind::Damaged, "the wheel's RECORD is not UTF-8"))?;
    let mut updated = String::with_capacity(record.len());
    for line in record.split_inclusive('\n') {
        let row = line.trim_end_matches(['\r', '\n']);
        let field = row.rsplitn(3, ',').nth(2).unwrap_or_default();
        let quoted = field.strip_prefix('"').and_then(|field| field.strip_suffix('"'));
        let path = quoted.map_or_else(|| field.to_owned(), |path| path.replace("\"\"", "\""));
        match rows.remove(&path) {
            Some(rest) => updated.extend([field, ",", &rest, &line[row.len()..]]),
            None => updated.push_str(line),
        }
    }
    match rows.keys().min() {
        Some(path) => {
            Err(Error::new(ErrorKind::Damaged, format!("the wheel's RECORD lacks {path}")))
        }
        None => Ok(updated),
    }
}
