//! One ELF core file: its segments and its notes.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use object::LittleEndian as LE;
use object::elf::{
    ELFCLASS64, ELFMAG, EM_AMDGPU, ET_CORE, FileHeader64, NT_FILE, PT_LOAD, PT_NOTE,
    ProgramHeader64,
};
use object::read::ReadCache;
use object::read::elf::{FileHeader, NoteIterator};

use super::source::{self, Source};
use crate::Error;
use crate::bits::little_endian;

const NOTE_OWNER: &[u8] = b"AMDGPU";
const NOTE_TYPE: u32 = 33;
/// The runtime puts a shift count in `p_align`, so that field is no guide.
const NOTE_ALIGNMENT: u64 = 4;
/// The runtime begins the memory at a multiple of this.
const LOAD_ALIGNMENT: u64 = 16;

/// A GPU core, a host core, or the two merged.
///
/// It is read piece by piece and not mapped, so that a dump's size costs no memory.
pub struct CoreFile {
    pub(super) name: String,
    source: Mutex<Source>,
    pub(super) size: u64,
    /// The parts of its loadable segments that are in the file.
    pub(super) segments: Vec<Segment>,
    pub(super) gpu_note: Option<Vec<u8>>,
    /// Whether it has any other note, as every core that the kernel or gdb writes has.
    pub(super) has_host_notes: bool,
    /// The host's list of mapped files.
    file_note: Vec<u8>,
    /// Whether its memory lies before the offsets that its headers state.
    pub(super) lacks_padding: bool,
    pub(super) damage: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub address: u64,
    pub size: u64,
    pub offset: u64,
}

impl CoreFile {
    /// Opens a file. A pipe, and a file that is compressed with zstd, are first copied to a
    /// temporary file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let name = path.as_ref().display().to_string();
        let mut file = File::open(path).map_err(|error| bad_file(&name, error))?;
        match file.stream_position() {
            Ok(_) => Self::new(name, file),
            Err(_) => Self::from_stream(name, file),
        }
    }

    /// Reads the headers of a core from anywhere. `name` stands for it in messages.
    pub fn new(
        name: impl Into<String>,
        mut source: impl Read + Seek + Send + 'static,
    ) -> Result<Self, Error> {
        let name = name.into();
        if source::is_compressed(&mut source).map_err(|error| bad_file(&name, error))? {
            return Self::from_stream(name, source);
        }
        Self::from_source(name, Source::new(source))
    }

    /// Reads a core that can be read only in order, such as standard input, by way of a temporary
    /// file. It may be compressed with zstd.
    pub fn from_stream(name: impl Into<String>, stream: impl Read) -> Result<Self, Error> {
        let name = name.into();
        let (copy, damage) = source::spool(stream).map_err(|error| bad_file(&name, error))?;
        let mut file = Self::from_source(name, Source::new(copy))?;
        file.damage = damage.or(file.damage);
        Ok(file)
    }

    fn from_source(name: String, source: Source) -> Result<Self, Error> {
        let mut file = Self {
            name,
            source: Mutex::new(source),
            size: 0,
            segments: Vec::new(),
            gpu_note: None,
            has_host_notes: false,
            file_note: Vec::new(),
            lacks_padding: false,
            damage: None,
        };
        file.read_headers().map_err(|error| bad_file(&file.name, error))?;
        Ok(file)
    }

    fn source(&self) -> std::sync::MutexGuard<'_, Source> {
        self.source.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.source().read_at(offset, buffer)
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
        let size = self.source().size()?;
        self.size = size;
        let start = self.read_present(0, size_of::<FileHeader64<LE>>() as u64)?;
        let header = match object::from_bytes::<FileHeader64<LE>>(&start) {
            Ok((header, _)) if is_core(header) => header,
            Err(()) if start.starts_with(&ELFMAG) => {
                return Err(io::Error::other("the file is truncated within its ELF header"));
            }
            _ => {
                return Err(io::Error::other(
                    "not a 64-bit ELF core file (decompress it, if that was not done with zstd)",
                ));
            }
        };
        // With 65,535 segments or more, the count is in the first section header.
        let count =
            header.phnum(LE, &ReadCache::new(self.source().reader())).map_err(io::Error::other)?;
        let entry_size = size_of::<ProgramHeader64<LE>>();
        let table_offset = header.e_phoff.get(LE);
        let table_size = count as u64 * entry_size as u64;
        let table = self.read_present(table_offset, table_size)?;
        let entries = object::slice_from_bytes(&table, table.len() / entry_size);
        let entries: &[ProgramHeader64<LE>] = entries.map_or(&[], |(entries, _)| entries);

        let ends = entries.iter().filter(|entry| entry.p_filesz.get(LE) > 0).map(end_in_file);
        let mut needed = ends.fold(table_offset.saturating_add(table_size), u64::max);
        let is_runtimes = header.e_machine.get(LE) == EM_AMDGPU;
        let shift = if is_runtimes { self.missing_padding(entries, needed)? } else { 0 };
        self.lacks_padding = shift > 0;
        needed -= shift;

        let mut blank = 0;
        let mut note_budget = self.size;
        for entry in entries {
            let offset = entry.p_offset.get(LE);
            let stated = entry.p_filesz.get(LE);
            match entry.p_type.get(LE) {
                PT_LOAD => {
                    let address = entry.p_vaddr.get(LE);
                    let offset = offset.saturating_sub(shift);
                    let size = self.present(offset, stated).min(u64::MAX - address);
                    self.segments.push(Segment { address, size, offset });
                }
                PT_NOTE => match note_budget.checked_sub(self.present(offset, stated)) {
                    Some(left) => {
                        note_budget = left;
                        self.read_notes(offset, stated)?;
                    }
                    None => self.damage = Some("its note segments overlap".into()),
                },
                _ => blank += usize::from(object::bytes_of(entry).iter().all(|&byte| byte == 0)),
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

    /// How many bytes of padding after the note were never written. Into a pipe, runtimes from late
    /// 2025 to mid-2026 leave it out. The file is then short by just that much, or if it is also cut
    /// off, has memory where the padding's zeros should be.
    fn missing_padding(&self, entries: &[ProgramHeader64<LE>], needed: u64) -> io::Result<u64> {
        let of_type = |kind| {
            entries.iter().filter(move |it| it.p_type.get(LE) == kind && it.p_filesz.get(LE) > 0)
        };
        let note_end = of_type(PT_NOTE).map(end_in_file).max().unwrap_or(0);
        let first_load = of_type(PT_LOAD).map(|entry| entry.p_offset.get(LE)).min().unwrap_or(0);
        let gap = first_load.saturating_sub(note_end);
        if gap >= LOAD_ALIGNMENT || needed <= self.size {
            return Ok(0);
        }
        let holds_memory = self.read_present(note_end, gap)?.iter().any(|&byte| byte != 0);
        Ok(if needed - self.size == gap || holds_memory { gap } else { 0 })
    }

    /// The file that the process had mapped at an address, and the offset into it.
    pub(super) fn mapped_file(&self, address: u64) -> Option<(PathBuf, u64)> {
        let (words, _) = self.file_note.as_chunks::<8>();
        let ([count, page_size], rest) = words.split_first_chunk()?;
        let mappings = rest.as_chunks::<3>().0.get(..little_endian(count) as usize)?;
        let names = &self.file_note[size_of_val(mappings) + 2 * size_of_val(count)..];
        mappings.iter().zip(names.split(|&byte| byte == 0)).find_map(|(mapping, name)| {
            let [start, end, first_page] = mapping.map(u64::from_le_bytes);
            let start_offset = first_page.checked_mul(little_endian(page_size))?;
            let offset = start_offset.checked_add(address.checked_sub(start)?)?;
            let path = || String::from_utf8_lossy(name).trim_end_matches(" (deleted)").into();
            (address < end).then(|| (path(), offset))
        })
    }

    fn read_notes(&mut self, offset: u64, size: u64) -> io::Result<()> {
        let bytes = self.read_present(offset, size)?;
        let notes = NoteIterator::<FileHeader64<LE>>::new(LE, NOTE_ALIGNMENT, &bytes);
        for note in notes.map_err(io::Error::other)? {
            match note {
                Ok(note) if note.name() == NOTE_OWNER && note.n_type(LE) == NOTE_TYPE => {
                    self.gpu_note = Some(note.desc().to_vec());
                }
                Ok(note) if note.name() == b"CORE" => {
                    self.has_host_notes = true;
                    if note.n_type(LE) == NT_FILE {
                        self.file_note = note.desc().to_vec();
                    }
                }
                Ok(_) => {}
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

fn bad_file(name: &str, error: io::Error) -> Error {
    Error::BadFile(format!("{name}: {error}"))
}

fn end_in_file(entry: &ProgramHeader64<LE>) -> u64 {
    entry.p_offset.get(LE).saturating_add(entry.p_filesz.get(LE))
}

fn is_core(header: &FileHeader64<LE>) -> bool {
    let ident = &header.e_ident;
    ident.magic == ELFMAG && ident.class == ELFCLASS64 && header.e_type.get(LE) == ET_CORE
}
