//! Ending well on a signal: with no half-written file left, and with the cause of a `SIGBUS`.

#[cfg(unix)]
pub use unix::{deferred, explain_truncation, leave_interrupts_to_pager, remove_on_signal};

#[cfg(not(unix))]
pub fn deferred<T>(work: impl FnOnce(&std::sync::atomic::AtomicBool) -> T) -> T {
    work(&false.into())
}

#[cfg(not(unix))]
pub fn explain_truncation() {}

#[cfg(not(unix))]
pub fn leave_interrupts_to_pager() {}

#[cfg(not(unix))]
pub fn remove_on_signal(_: Option<&std::path::Path>) {}

#[cfg(unix)]
#[expect(unsafe_code)]
mod unix {
    use std::ffi::{CString, c_char, c_int, c_void};
    use std::os::unix::ffi::OsStrExt;
    use std::path::Path;
    use std::sync::Once;
    use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, Ordering};
    use std::{mem, ptr};

    use libc::{SIGBUS, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ, siginfo_t};

    static PARTIAL_FILE: AtomicPtr<c_char> = AtomicPtr::new(ptr::null_mut());

    /// Gives `work` a flag that the signals which end a process set. They end it once `work` returns.
    pub fn deferred<T>(work: impl FnOnce(&AtomicBool) -> T) -> T {
        static HAS_ARRIVED: AtomicBool = AtomicBool::new(false);
        static SIGNAL: AtomicI32 = AtomicI32::new(0);
        extern "C" fn note(signal: c_int, _: *mut siginfo_t, _: *mut c_void) {
            SIGNAL.store(signal, Ordering::SeqCst);
            HAS_ARRIVED.store(true, Ordering::SeqCst);
        }
        let signals = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
        signals.into_iter().for_each(|signal| handle(signal, note));
        let result = work(&HAS_ARRIVED);
        signals.into_iter().for_each(|signal| handle(signal, end_by_signal));
        if HAS_ARRIVED.load(Ordering::SeqCst) {
            end_by_signal(SIGNAL.load(Ordering::SeqCst), ptr::null_mut(), ptr::null_mut());
        }
        result
    }

    /// Has the signals that end a process remove this file first.
    pub fn remove_on_signal(path: Option<&Path>) {
        static HANDLERS: Once = Once::new();
        HANDLERS.call_once(|| {
            for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ] {
                handle(signal, end_by_signal);
            }
        });
        // The last name is never freed, since a handler on another thread may be reading it.
        let name = path.and_then(|path| CString::new(path.as_os_str().as_bytes()).ok());
        PARTIAL_FILE.store(name.map_or(ptr::null_mut(), CString::into_raw), Ordering::SeqCst);
    }

    /// Ctrl-C stops a pager's search. If it ended this process too, the shell would take the
    /// terminal back while the pager still reads from it.
    pub fn leave_interrupts_to_pager() {
        // SAFETY: ignoring a signal installs no handler.
        unsafe { libc::signal(SIGINT, libc::SIG_IGN) };
    }

    /// Turns the fault on a mapped file that has shrunk into an error that says so.
    pub fn explain_truncation() {
        handle(SIGBUS, end_with_cause);
    }

    /// A signal that the parent has set to be ignored, as `nohup` does, stays so.
    fn handle(signal: c_int, handler: extern "C" fn(c_int, *mut siginfo_t, *mut c_void)) {
        // SAFETY: all zeros is a valid `sigaction`, and the handler has `SA_SIGINFO`'s signature.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = handler as usize;
                action.sa_flags = libc::SA_SIGINFO;
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
    }

    fn remove_partial_file() {
        let name = PARTIAL_FILE.load(Ordering::SeqCst);
        if !name.is_null() {
            // SAFETY: it came from `CString::into_raw`, and is never freed.
            unsafe { libc::unlink(name) };
        }
    }

    extern "C" fn end_by_signal(signal: c_int, _: *mut siginfo_t, _: *mut c_void) {
        remove_partial_file();
        // SAFETY: both may be called in a handler. The signal is delivered once this returns.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }

    /// The fault is in code that reads an input, and never in the allocator, so this may allocate.
    /// It takes no lock, as the thread may hold that of standard error.
    extern "C" fn end_with_cause(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
        static IS_ENDING: AtomicBool = AtomicBool::new(false);
        // SAFETY: the system passes a valid `siginfo_t`, which for this signal has an address.
        let (code, address) = unsafe { ((*info).si_code, (*info).si_addr() as usize) };
        if code != libc::BUS_ADRERR {
            return end_by_signal(signal, info, context);
        }
        while IS_ENDING.swap(true, Ordering::SeqCst) {
            std::thread::park();
        }
        remove_partial_file();
        let file = file_mapped_at(address).unwrap_or_else(|| "an input".to_owned());
        let error = gpuobj::Source::changed(file.as_ref()).to_string();
        let message = format!("error: {}\n", crate::output::escape(&error));
        // SAFETY: the pointer and the length are those of `message`.
        unsafe {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(2);
        }
    }

    fn file_mapped_at(address: usize) -> Option<String> {
        let maps = std::fs::read("/proc/self/maps").ok()?;
        String::from_utf8_lossy(&maps).lines().find_map(|line| {
            let (start, end) = line.split_once(' ')?.0.split_once('-')?;
            let addresses =
                usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
            let path = &line[line.find('/')?..];
            addresses.contains(&address).then(|| path.to_owned())
        })
    }
}
