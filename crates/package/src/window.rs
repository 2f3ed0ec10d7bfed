//! Writing a ZIP file to a pipe.
//!
//! A member's header states its sizes, so the writer goes back to it once the member is done. It
//! could put them after the member instead, but not every reader takes that for stored members.

use std::cell::RefCell;
use std::io::{self, Cursor, Seek, SeekFrom, Write};

/// The end of an output, held back so that it can still be changed.
#[derive(Default)]
pub struct Window(RefCell<Held>);

#[derive(Default)]
struct Held {
    /// The number of bytes that have been passed on.
    start: u64,
    bytes: Cursor<Vec<u8>>,
}

impl Window {
    /// The size of the whole output so far.
    pub fn end(&self) -> u64 {
        let held = self.0.borrow();
        held.start + held.bytes.get_ref().len() as u64
    }

    /// Passes on the bytes before a position, after which nothing can seek to them.
    pub fn release(&self, position: u64, output: &mut impl Write) -> io::Result<()> {
        let Held { start, bytes } = &mut *self.0.borrow_mut();
        let count = position - *start;
        output.write_all(&bytes.get_ref()[..count as usize])?;
        bytes.get_mut().drain(..count as usize);
        bytes.set_position(bytes.position() - count);
        *start = position;
        Ok(())
    }
}

impl Write for &Window {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().bytes.write(data)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for &Window {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let Held { start, bytes } = &mut *self.0.borrow_mut();
        let target = match target {
            SeekFrom::Start(position) => {
                SeekFrom::Start(position.checked_sub(*start).ok_or(io::ErrorKind::NotSeekable)?)
            }
            relative => relative,
        };
        Ok(*start + bytes.seek(target)?)
    }
}
