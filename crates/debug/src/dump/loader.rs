//! The runtime's `r_debug`, and its list of the code objects that are loaded.

use std::collections::HashSet;

use super::image::Image;
use crate::bits::{u32_at, u64_at};
use crate::memory::read_array;
use crate::{Error, Memory};

/// Room for a path of 4,096 bytes that are all percent-encoded.
const MAX_URI: usize = 16 << 10;

/// A code object that the runtime had loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadedCodeObject {
    /// What to add to an address in the code object to get the address in the process.
    pub load_bias: u64,
    /// Where it was loaded from, as a `file://` or `memory://` URI, if the dump has that.
    pub uri: Option<String>,
}

pub(super) struct RDebug {
    pub version: u32,
    first_entry: u64,
}

impl RDebug {
    pub fn read(image: &Image, address: u64) -> Result<Self, Error> {
        let record = read_array::<16>(image, address)?;
        Ok(Self { version: u32_at(&record, 0), first_entry: u64_at(&record, 8) })
    }

    /// Follows the list as far as it can be followed, and gives the first thing that was wrong.
    pub fn code_objects(&self, image: &Image) -> (Vec<LoadedCodeObject>, Option<Error>) {
        let mut list = Vec::new();
        let mut problem = None;
        let mut next = self.first_entry;
        let mut seen = HashSet::new();
        let mut bytes_read = 0;
        let end = loop {
            if next == 0 {
                break None;
            }
            if !seen.insert(next) {
                let count = list.len();
                break Some(Error::Damaged(format!(
                    "it loops back to {next:#x} after {count} entries"
                )));
            }
            if bytes_read > image.size() {
                break Some(Error::Damaged("it is larger than the dump".into()));
            }
            let entry = match read_array::<32>(image, next) {
                Ok(entry) => entry,
                Err(error) => break Some(error.into()),
            };
            let mut text = Vec::new();
            let uri = match read_string(image, u64_at(&entry, 8), &mut text) {
                Ok(()) => Some(String::from_utf8_lossy(&text).into_owned()),
                Err(error) => {
                    problem.get_or_insert(error);
                    None
                }
            };
            bytes_read += (entry.len() + text.len()) as u64;
            list.push(LoadedCodeObject { load_bias: u64_at(&entry, 0), uri });
            next = u64_at(&entry, 24);
        };
        (list, end.or(problem))
    }
}

fn read_string(image: &Image, address: u64, text: &mut Vec<u8>) -> Result<(), Error> {
    let mut buffer = [0; 256];
    while text.len() < MAX_URI {
        let next = address + text.len() as u64;
        // Asking for one byte that is not there gets the error that says so.
        let piece = &mut buffer[..image.available(next, 256).max(1) as usize];
        image.read(next, piece)?;
        let end = piece.iter().position(|&byte| byte == 0);
        text.extend_from_slice(&piece[..end.unwrap_or(piece.len())]);
        if end.is_some() {
            return Ok(());
        }
    }
    Err(Error::Damaged(format!("the URI at {address:#x} is past the limit of {MAX_URI} bytes")))
}
