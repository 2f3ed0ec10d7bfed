//! C++ names in LLVM's spelling.
//!
//! ```
//! let kernel = "_ZN3lib5scaleIfEEvPT_";
//! assert_eq!(gpuobj_demangle::demangle(kernel), "void lib::scale<float>(float*)");
//! assert_eq!(gpuobj_demangle::base_name(kernel), "lib::scale");
//! assert_eq!(gpuobj_demangle::demangle("not_mangled"), "not_mangled");
//! ```

use std::borrow::Cow;

use cpp_demangle::{DemangleOptions, Symbol};

/// Longer names are not demangled.
pub const MAX_NAME_BYTES: usize = 64 << 10;

fn print(name: &str, options: &DemangleOptions) -> Option<String> {
    if !name.starts_with("_Z") || name.len() > MAX_NAME_BYTES {
        return None;
    }
    Symbol::new(name).ok()?.demangle_with_options(options).ok()
}

/// The name as `llvm-cxxfilt` prints it. One that can't be demangled comes back unchanged.
pub fn demangle(name: &str) -> Cow<'_, str> {
    print(name, &DemangleOptions::new()).map_or(Cow::Borrowed(name), Cow::Owned)
}

/// The qualified name of a mangled symbol, without return type, template arguments or parameters,
/// which all instances of a template share. One that can't be demangled comes back unchanged.
pub fn base_name(name: &str) -> Cow<'_, str> {
    let Some(mut text) = print(name, &DemangleOptions::new().no_params().no_return_type()) else {
        return Cow::Borrowed(name);
    };
    let mut depth = 0;
    text.retain(|c| {
        let outside = depth == 0 && c != '<';
        depth += i32::from(c == '<') - i32::from(c == '>');
        outside
    });
    Cow::Owned(text)
}
