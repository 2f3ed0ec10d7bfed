//! The pointers that C passes in. All reading and writing through them is here.
//!
//! Rust code can't make these types: a value arrives only as an argument of an exported function,
//! whose caller promises that it is null or points at what the header says. That is why their methods,
//! and so the exported functions, are safe.

use std::ffi::{CStr, c_char, c_void};

use gpuobj_comgr::{Error, Result};

#[cold]
pub(crate) fn null() -> Error {
    Error::invalid("a required pointer is null")
}

/// C's `bool`. Any byte but zero is true, since foreign-function libraries often pass an `int`.
#[repr(transparent)]
pub struct CBool(u8);

impl From<CBool> for bool {
    fn from(value: CBool) -> Self {
        value.0 != 0
    }
}

/// Where a result goes.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub(crate) fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// Stores the result of `make`, which doesn't run if the pointer is null.
    #[inline]
    pub fn fill(&self, make: impl FnOnce() -> Result<T>) -> Result<()> {
        if self.is_null() {
            return Err(null());
        }
        let value = make()?;
        // SAFETY: the caller gave room for a `T`.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }

    pub(crate) fn set(&self, value: T) -> Result<()> {
        self.fill(|| Ok(value))
    }
}

/// A `void *` whose type depends on another argument.
#[repr(transparent)]
pub(crate) struct Untyped(*mut c_void);

impl Untyped {
    /// # Safety
    ///
    /// The header must promise room for a `T` in this call.
    pub(crate) unsafe fn cast<T>(self) -> Out<T> {
        Out(self.0.cast())
    }

    /// Writes the text and a NUL.
    ///
    /// # Safety
    ///
    /// The header must promise room for both in this call.
    pub(crate) unsafe fn write_text(self, text: &[u8]) -> Result<()> {
        let mut size = text.len() + 1;
        if self.0.is_null() {
            return Err(null());
        }
        Buffer(self.0.cast()).write_text(&Out(&raw mut size), text)
    }
}

/// A buffer of the caller's, which is null when only its size is asked for.
#[repr(transparent)]
pub struct Buffer(*mut c_char);

impl Buffer {
    /// With no buffer, stores the size that the text and its NUL need. With one, copies as much of
    /// them as `size` has room for.
    #[inline]
    pub(crate) fn write_text(&self, size: &Out<usize>, text: &[u8]) -> Result<()> {
        self.write(size, text, text.len() + 1)
    }

    /// Writes the text of a call that may have failed. A null `size` is the error that counts first.
    pub fn answer(&self, size: &Out<usize>, text: Result<impl AsRef<[u8]>>) -> Result<()> {
        if size.is_null() {
            return Err(null());
        }
        self.write_text(size, text?.as_ref())
    }

    /// As [`Self::write_text`], but the size leaves out the NUL. Clients do read a log into a buffer
    /// that is one byte larger and expect it there.
    pub(crate) fn write_bytes(&self, size: &Out<usize>, bytes: &[u8]) -> Result<()> {
        self.write(size, bytes, bytes.len())
    }

    #[inline]
    fn write(&self, size: &Out<usize>, bytes: &[u8], needed: usize) -> Result<()> {
        if self.0.is_null() || size.is_null() {
            return size.set(needed);
        }
        // SAFETY: with a buffer, `size` holds its length, and no more than that is written.
        unsafe {
            let room = size.0.read_unaligned();
            self.0.copy_from_nonoverlapping(bytes.as_ptr().cast(), room.min(bytes.len()));
            if room > bytes.len() {
                self.0.add(bytes.len()).write(0);
            }
        }
        Ok(())
    }
}

/// A string that ends in a NUL.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    /// The text, without its NUL.
    pub fn get(&self) -> Result<&[u8]> {
        if self.0.is_null() {
            return Err(null());
        }
        // SAFETY: the caller gave a string, which lasts for the call.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    /// For the arguments where comgr takes null as the empty string.
    pub fn or_empty(&self) -> &[u8] {
        self.get().unwrap_or_default()
    }
}

/// The start of an array, whose length is another argument.
#[repr(transparent)]
pub struct Array<T>(*mut T);

impl<T> Array<T> {
    pub(crate) fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// Where a slice of this length can start. An empty array may be null.
    fn start(&self, length: usize) -> Result<*mut T> {
        if length == 0 {
            Ok(std::ptr::dangling_mut())
        } else if self.is_null() || !self.0.is_aligned() {
            Err(null())
        } else if length > isize::MAX as usize / size_of::<T>() {
            Err(Error::invalid("the length is larger than any array"))
        } else {
            Ok(self.0)
        }
    }

    /// The items.
    ///
    /// # Safety
    ///
    /// `length` must be the one that the caller passed with this array.
    pub unsafe fn get(&self, length: usize) -> Result<&[T]> {
        // SAFETY: the caller gave that many items, which last for the call.
        Ok(unsafe { std::slice::from_raw_parts(self.start(length)?, length) })
    }

    /// The items, for writing.
    ///
    /// # Safety
    ///
    /// As for [`Self::get`], and the header must declare the array without `const`.
    pub unsafe fn get_mut(&mut self, length: usize) -> Result<&mut [T]> {
        // SAFETY: as above.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.start(length)?, length) })
    }
}

impl Array<Text> {
    /// # Safety
    ///
    /// As for [`Self::get`].
    pub(crate) unsafe fn texts(&self, length: usize) -> Result<Vec<&[u8]>> {
        // SAFETY: passed on to our caller.
        unsafe { self.get(length) }?.iter().map(Text::get).collect()
    }
}
