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
    print(gpuobj_demangle::demangle(&name));
    print(gpuobj_demangle::base_name(&name));
}
