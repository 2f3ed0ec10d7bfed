//! The library as a whole: which version it is, and what it does when it is loaded.

use std::panic;

use gpuobj_comgr::Version;

unsafe extern "Rust" {
    /// [`export_interface`](crate::export_interface) defines it in each library.
    safe static GPUOBJ_COMGR_VERSION: Version;
}

/// The version of the library that this crate is linked into.
pub fn version() -> Version {
    GPUOBJ_COMGR_VERSION
}

/// The loader runs this, so no call and no fork can come between its steps.
pub extern "C" fn on_load() {
    extern "C" fn before_fork() {
        gpuobj_comgr::before_fork();
    }
    extern "C" fn after_fork() {
        gpuobj_comgr::after_fork();
    }

    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this is the library's constructor.
    unsafe {
        gpuobj_comgr::serve_if_asked();
    }
    // The library has its own copy of `std`, so this leaves a Rust host's hook alone.
    panic::set_hook(Box::new(|_| {}));
    // SAFETY: the handlers take nothing, and stay mapped since the library is never unloaded.
    unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork)) };
}
