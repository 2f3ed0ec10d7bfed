//! The one compiler of the process.

use std::ffi::{CStr, CString};

use gpuobj_compile::Compiler;

use crate::sync::Once;

/// It reads the environment when it is first needed.
pub(crate) fn compiler() -> &'static Compiler {
    static COMPILER: Once<Compiler> = Once::new();
    COMPILER.get_or_init(|| {
        let compiler = Compiler::from_env();
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        let compiler = compiler.with_fork_servers();
        compiler
    })
}

/// Text that differs whenever the compiler or its device libraries do.
pub fn cache_identifier() -> &'static CStr {
    static IDENTIFIER: Once<CString> = Once::new();
    IDENTIFIER.get().unwrap_or_else(|| {
        // This may run clang, which a fork should not have to wait for.
        let identifier = CString::new(compiler().identifier()).unwrap_or_default();
        IDENTIFIER.get_or_init(|| identifier)
    })
}
