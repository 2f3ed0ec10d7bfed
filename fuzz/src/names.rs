use gpuobj_compile::bitcode::{name_expressions, symbol_names};

use super::{ok, print};

/// LLVM bitcode, for the names in it.
pub fn bitcode(input: &[u8]) {
    ok(symbol_names(input));
    ok(name_expressions(input));
}

/// A mangled name.
pub fn demangle(input: &[u8]) {
    let name = String::from_utf8_lossy(input);
    let text = gpuobj_demangle::demangle(&name);
    print(gpuobj_demangle::base_name(&name));
    print(gpuobj_demangle::kernel_name(&name));
    if let Some(parts) = gpuobj_demangle::parts(&name) {
        assert_eq!(parts.text, text);
    }
}
