//! A name for all that decides a compile's result, other than its inputs.

use crate::cache::Key;
use crate::compiler::Compiler;

impl Compiler {
    /// Text that changes whenever this crate, a toolchain or its device libraries do. A client puts it
    /// in the keys of a cache of its own.
    #[doc(hidden)]
    pub fn identifier(&self) -> String {
        let mut key = Key::new("identifier");
        for toolchain in self.toolchains().unwrap_or_default() {
            toolchain.identify(&mut key);
            if let Ok(libraries) = toolchain.device_libraries() {
                libraries.identify(&mut key);
            }
            if let Some(translator) = self.spirv_translator(toolchain) {
                key.stamp(&translator);
            }
        }
        key.hex()
    }
}
