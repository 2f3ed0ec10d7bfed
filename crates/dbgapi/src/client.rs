//! The client's side of a call: its callbacks, and the places where it wants results.

use std::ffi::{CString, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::sync::{PoisonError, RwLock};

use crate::status::{Result, Status};

/// `amd_dbgapi_callbacks_t`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Callbacks {
    allocate: Option<extern "C" fn(usize) -> *mut c_void>,
    deallocate: Option<unsafe extern "C" fn(*mut c_void)>,
    about_processes: [Option<unsafe extern "C" fn()>; 4],
    log: Option<unsafe extern "C" fn(c_int, *const c_char)>,
}

const LOG_FATAL_ERROR: c_int = 1;
const LOG_TRACE: c_int = 4;

pub static LOG_LEVEL: AtomicI32 = AtomicI32::new(0);
static CALLBACKS: RwLock<Option<Callbacks>> = RwLock::new(None);
/// Whether there are callbacks. Calls that allocate nothing look at this alone, and take no lock.
static INITIALIZED: AtomicBool = AtomicBool::new(false);

pub fn initialize(callbacks: Option<Callbacks>) -> Result {
    let mut current = CALLBACKS.write().unwrap_or_else(PoisonError::into_inner);
    if current.is_some() {
        return Err(Status::ALREADY_INITIALIZED);
    }
    let complete = |c: &Callbacks| {
        let own = c.allocate.is_some() && c.deallocate.is_some() && c.log.is_some();
        own && c.about_processes.iter().all(Option::is_some)
    };
    *current = Some(callbacks.filter(complete).ok_or(Status::INVALID_ARGUMENT)?);
    INITIALIZED.store(true, Ordering::Release);
    Ok(())
}

pub fn finalize() -> Result {
    let mut current = CALLBACKS.write().unwrap_or_else(PoisonError::into_inner);
    INITIALIZED.store(false, Ordering::Release);
    current.take().map(drop).ok_or(Status::NOT_INITIALIZED)
}

/// A copy, so that no lock is held while the client's code runs.
fn callbacks() -> Option<Callbacks> {
    *CALLBACKS.read().unwrap_or_else(PoisonError::into_inner)
}

/// Runs the body of an exported function that needs the library to be initialized.
#[inline]
pub fn call(name: &str, body: impl FnOnce() -> Result) -> Status {
    if !INITIALIZED.load(Ordering::Acquire) {
        return Status::NOT_INITIALIZED;
    }
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => Status::SUCCESS,
        Ok(Err(status)) => logged(LOG_TRACE, name, status),
        Err(_) => logged(LOG_FATAL_ERROR, name, Status::FATAL),
    }
}

#[cold]
fn logged(level: c_int, name: &str, status: Status) -> Status {
    if LOG_LEVEL.load(Ordering::Relaxed) >= level
        && let (Some(log), Some(text)) = (callbacks().and_then(|c| c.log), status.text())
        && let Ok(message) = CString::new(format!("amd_dbgapi_{name}: {}", text.to_string_lossy()))
    {
        // SAFETY: the message outlives the call.
        unsafe { log(level, message.as_ptr()) };
    }
    status
}

/// Copies values into memory from the client's allocator.
pub fn give<T: Copy>(values: &[T]) -> Result<*mut T> {
    let allocate = callbacks().and_then(|c| c.allocate).ok_or(Status::NOT_INITIALIZED)?;
    let size = size_of_val(values);
    let memory = NonNull::new(allocate(size)).ok_or(Status::CLIENT_CALLBACK)?;
    // SAFETY: the allocator gave `size` new bytes.
    unsafe { memory.as_ptr().copy_from_nonoverlapping(values.as_ptr().cast(), size) };
    Ok(memory.as_ptr().cast())
}

/// Copies text, with a NUL after it, into memory from the client's allocator.
pub fn give_text(text: impl AsRef<[u8]>) -> Result<*mut u8> {
    give(&[text.as_ref(), b"\0"].concat())
}

/// # Safety
/// The memory came from the client's allocator, and nothing uses it afterwards.
pub unsafe fn release(memory: *mut c_void) {
    if let Some(deallocate) = callbacks().and_then(|c| c.deallocate) {
        // SAFETY: the caller's promise.
        unsafe { deallocate(memory) };
    }
}

/// A pointer from the client to where a result goes. Only C makes these, as the arguments of
/// exported functions, and so the crate's contract holds for each.
#[repr(transparent)]
pub struct Out<T>(Option<NonNull<T>>);

/// An [`Out`] that is not null.
pub struct Place<T>(NonNull<T>);

impl<T> Out<T> {
    pub fn optional(self) -> Option<Place<T>> {
        self.0.map(Place)
    }

    pub fn required(self) -> Result<Place<T>> {
        self.optional().ok_or(Status::INVALID_ARGUMENT)
    }
}

impl<T: Copy> Place<T> {
    /// Only for arguments that the header says are read.
    pub fn get(&self) -> T {
        // SAFETY: the crate's contract.
        unsafe { self.0.read_unaligned() }
    }

    pub fn set(self, value: T) {
        // SAFETY: the crate's contract.
        unsafe { self.0.write_unaligned(value) };
    }
}

/// Hands a list of handles to the client.
pub fn give_list<T: Copy>(
    count: Out<usize>,
    list: Out<*mut T>,
    items: impl Iterator<Item = T>,
) -> Result {
    let (count, list, items) = (count.required()?, list.required()?, items.collect::<Vec<T>>());
    list.set(give(&items)?);
    count.set(items.len());
    Ok(())
}

/// Where a `_get_info` function puts its answer.
pub struct Answer {
    size: usize,
    place: Place<c_void>,
}

impl Answer {
    pub fn new(size: usize, place: Out<c_void>) -> Result<Self> {
        Ok(Self { size, place: place.required()? })
    }

    /// The size is checked before the value is made, so that a refusal allocates nothing.
    pub fn with<T: Copy>(self, value: impl FnOnce() -> Result<T>) -> Result {
        if self.size != size_of::<T>() {
            return Err(Status::INVALID_ARGUMENT_COMPATIBILITY);
        }
        Place(self.place.0.cast()).set(value()?);
        Ok(())
    }

    pub fn value<T: Copy>(self, value: T) -> Result {
        self.with(|| Ok(value))
    }

    pub fn text(self, text: &str) -> Result {
        self.with(|| give_text(text))
    }
}
