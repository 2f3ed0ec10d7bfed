//! One ELF core file: its segments and its notes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use object::LittleEndian as LE;
use object::elf::{ELFCLASS64, ELFMAG, ET_CORE, FileHeader64, PT_LOAD, PT_NOTE, ProgramHeader64};
use object::read::ReadCache;
use object::read::elf::{FileHeader, NoteIterator};

use crate::Error;

const NOTE_OWNER: &[u8] = b"AMDGPU";
const NOTE_TYPE: u32 = 33;
/// The runtime puts a shift count in `p_align`, so that field is no guide.
const NOTE_ALIGNMENT: u64 = 4;

trait Source: Read + Seek + Send {}
impl<T: Read + Seek + Send> Source for T {}

/// A GPU core, a host core, or the two merged.
///
/// It is read piece by piece and not mapped, so that a dump's size costs no memory.
pub struct CoreFile {
    pub(super) name: String,
    source: Mutex<Box<dyn Source>>,
    pub(super) size: u64,
    /// The parts of its loadable segments that are in the file.
    pub(super) segments: Vec<Segment>,
    pub(super) gpu_note: Option<Vec<u8>>,
    /// Whether it has any other note, as every core that the kernel or gdb writes has.
    pub(super) has_host_notes: bool,
    pub(super) damage: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub address: u64,
    pub size: u64,
    pub offset: u64,
}

impl CoreFile {
    /// Opens a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let name = path.as_ref().display().to_string();
        let file = File::open(path).map_err(|error| Error::BadFile(format!("{name}: {error}")))?;
        Self::new(name, file)
    }

    /// Reads the headers of a core from anywhere. `name` stands for it in messages.
    pub fn new(
        name: impl Into<String>,
        source: impl Read + Seek + Send + 'static,
    ) -> Result<Self, Error> {
        let mut file = Self {
            name: name.into(),
            source: Mutex::new(Box::new(source)),
            size: 0,
            segments: Vec::new(),
            gpu_note: None,
            has_host_notes: false,
            damage: None,
        };
        match file.read_headers() {
            Ok(()) => Ok(file),
            Err(error) => Err(Error::BadFile(format!("{}: {error}", file.name))),
        }
    }

    fn source(&self) -> std::sync::MutexGuard<'_, Box<dyn Source>> {
        self.source.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut source = self.source();
        source.seek(SeekFrom::Start(offset))?;
        source.read_exact(buffer)
    }

    /// How many of these bytes are before the end of the file.
    fn present(&self, offset: u64, size: u64) -> u64 {
        size.min(self.size.saturating_sub(offset))
    }

    /// Reads as many of these bytes as the file has.
    fn read_present(&self, offset: u64, size: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.present(offset, size) as usize];
        self.read_at(offset.min(self.size), &mut bytes)?;
        Ok(bytes)
    }

    fn read_headers(&mut self) -> io::Result<()> {
        let size = self.source().seek(SeekFrom::End(0))?;
        self.size = size;
        let start = self.read_present(0, size_of::<FileHeader64<LE>>() as u64)?;
        let header = match object::from_bytes::<FileHeader64<LE>>(&start) {
            Ok((header, _)) if is_core(header) => header,
            Err(()) if start.starts_with(&ELFMAG) => {
                return Err(io::Error::other("the file is truncated within its ELF header"));
            }
            _ => {
                return Err(io::Error::other(
                    "not a 64-bit ELF core file (decompress it if it is compressed)",
                ));
            }
        };
        // With 65,535 segments or more, the count is in the first section header.
        let count =
            header.phnum(LE, &ReadCache::new(&mut *self.source())).map_err(io::Error::other)?;
        let entry_size = size_of::<ProgramHeader64<LE>>();
        let (table_offset, table_size) = (header.e_phoff.get(LE), count as u64 * entry_size as u64);
        let table = self.read_present(table_offset, table_size)?;
        let entries =
            object::slice_from_bytes::<ProgramHeader64<LE>>(&table, table.len() / entry_size);

        let mut needed = table_offset.saturating_add(table_size);
        let (mut blank, mut note_budget) = (0, self.size);
        for entry in entries.map_or(&[][..], |(entries, _)| entries) {
            let (offset, stated) = (entry.p_offset.get(LE), entry.p_filesz.get(LE));
            let (address, size) = (entry.p_vaddr.get(LE), self.present(offset, stated));
            match entry.p_type.get(LE) {
                PT_LOAD => {
                    self.segments.push(Segment { address, size: size.min(!address), offset })
                }
                PT_NOTE if size > note_budget => {
                    self.damage = Some("its note segments overlap".into());
                }
                PT_NOTE => {
                    note_budget -= size;
                    self.read_notes(offset, size)?;
                }
                _ => blank += usize::from(object::bytes_of(entry).iter().all(|&byte| byte == 0)),
            }
            if stated > 0 {
                needed = needed.max(offset.saturating_add(stated));
            }
        }

        let advice = "copy it again, or raise the limit (ulimit -c unlimited) and dump again";
        if needed > self.size {
            self.damage = Some(format!("it is truncated to {size} of {needed} bytes; {advice}"));
        } else if blank > 0 {
            self.damage = Some(format!(
                "it is truncated: {blank} of its {count} segments were never written; {advice}"
            ));
        }
        Ok(())
    }

    fn read_notes(&mut self, offset: u64, size: u64) -> io::Result<()> {
        let bytes = self.read_present(offset, size)?;
        let notes = NoteIterator::<FileHeader64<LE>>::new(LE, NOTE_ALIGNMENT, &bytes);
        for note in notes.map_err(io::Error::other)? {
            match note {
                Ok(note) if note.name() == NOTE_OWNER && note.n_type(LE) == NOTE_TYPE => {
                    self.gpu_note = Some(note.desc().to_vec());
                }
                Ok(note) => self.has_host_notes |= note.name() == b"CORE",
                Err(error) => {
                    self.damage =
                        Some(format!("the notes at offset {offset:#x} are damaged: {error}"));
                    break;
                }
            }
        }
        Ok(())
    }
}

fn is_core(header: &FileHeader64<LE>) -> bool {
    let ident = &header.e_ident;
    ident.magic == ELFMAG && ident.class == ELFCLASS64 && header.e_type.get(LE) == ET_CORE
}
