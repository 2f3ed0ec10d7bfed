//! C++ names in LLVM's spelling.
//!
//! ```
//! let kernel = "_ZN3lib5scaleIfLj16EEEvPT_";
//! assert_eq!(gpuobj_demangle::demangle(kernel), "void lib::scale<float, 16u>(float*)");
//! assert_eq!(gpuobj_demangle::base_name(kernel), "lib::scale");
//! assert_eq!(gpuobj_demangle::demangle("not_mangled"), "not_mangled");
//! ```
//!
//! A name comes back unchanged if it is not a valid Itanium name, is longer than
//! [`MAX_NAME_BYTES`], would print as more than 1 MiB, or nests far deeper than real names do.
//!
//! The grammar is `cpp_demangle`'s, and some things still differ from LLVM. Expressions have more
//! parentheses, and floating-point literals print as their bits. A template around a parameter
//! pack is printed once, not for each type. And where a template argument is a lambda from within
//! another template, the two can take a parameter's type from different templates.

mod screen;
mod spelling;

use std::borrow::Cow;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use spelling::Speller;

/// Longer names are not demangled.
pub const MAX_NAME_BYTES: usize = 64 << 10;

/// In grammar rules, of which a level of template arguments takes up to eight.
const MOST_RECURSION: u32 = 160;

/// The name as `llvm-cxxfilt` prints it, or unchanged if it can't be demangled.
pub fn demangle(name: &str) -> Cow<'_, str> {
    // The compiler appends suffixes, such as a kernel descriptor's `.kd`, to a finished name.
    let (mangled, suffix) = name.split_at(name.find('.').unwrap_or(name.len()));
    let text = print(mangled, DemangleOptions::new(), Speller::whole());
    match text.filter(|_| name.len() <= MAX_NAME_BYTES) {
        Some(text) if suffix.is_empty() => text.into(),
        Some(text) => format!("{text} ({suffix})").into(),
        None => name.into(),
    }
}

/// The qualified name without return type, template arguments, parameters or suffix, which all
/// instances of a template share. A name that can't be demangled comes back unchanged.
pub fn base_name(name: &str) -> Cow<'_, str> {
    let mangled = name.split('.').next().unwrap_or(name);
    let options = DemangleOptions::new().no_params().no_return_type();
    print(mangled, options, Speller::without_template_arguments()).map_or(name.into(), Cow::Owned)
}

fn print(mangled: &str, options: DemangleOptions, mut speller: Speller) -> Option<String> {
    if !mangled.starts_with("_Z") || mangled.len() > MAX_NAME_BYTES {
        return None;
    }
    let mut mangled = Cow::from(mangled.as_bytes());
    // `cpp_demangle` drops the first type of every template as its return type, which a
    // constructor doesn't have. This gives it one to drop.
    if let Some(at) = screen::outline(&mangled)?.constructor_parameters {
        mangled.to_mut().insert(at, b'v');
    }
    let parse_options = ParseOptions::default().recursion_limit(MOST_RECURSION);
    let symbol = Symbol::new_with_options(mangled, &parse_options).ok()?;
    symbol.structured_demangle(&mut speller, &options.recursion_limit(2 * MOST_RECURSION)).ok()?;
    Some(speller.finish())
}
