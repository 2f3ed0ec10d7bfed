//! The symbols that clang's input and output leave undefined.

use std::collections::HashSet;

use memchr::memmem;
use object::{Object, ObjectSymbol};

use crate::bitcode::{self, Module};
use crate::error::{Error, Result};
use crate::text::{lines, words};

/// What IR needs from elsewhere: the names in bitcode, and the lines that hold them in text. Damage
/// is left for clang to report.
pub(crate) fn declared_in_ir(ir: &[u8]) -> Vec<&[u8]> {
    if let Ok(module) = Module::parse(ir) {
        return module.undefined().filter(|name| !name.starts_with(b"llvm.")).collect();
    }
    let is_declaration = |line: &&[u8]| {
        let has = |text| memmem::find(line, text).is_some();
        has(b"declare ") && !has(b"@llvm.") || has(b"@__oclc_")
    };
    lines(ir).filter(is_declaration).collect()
}

/// What clang's output leaves undefined. For text it is more than that.
pub(super) fn undefined_in(output: &[u8]) -> Result<HashSet<&[u8]>> {
    if bitcode::is_bitcode(output) {
        let module = Module::parse(output).map_err(|e| Error::bad_input("clang's output", e))?;
        return Ok(module.undefined().filter(|name| !name.starts_with(b"llvm.")).collect());
    }
    if let Ok(file) = object::File::parse(output) {
        let undefined = file.symbols().filter(|symbol| symbol.is_undefined());
        let names = undefined.filter_map(|symbol| symbol.name_bytes().ok());
        return Ok(names.filter(|name| !name.is_empty()).collect());
    }
    if is_ir_text(output) {
        return Ok(declared_in_ir(output).into_iter().flat_map(words).collect());
    }
    // Assembly: every word outside comments and strings, but those that are labels.
    let code = || lines(output).filter_map(|line| line.split(|c| b";\"".contains(c)).next());
    let labels = code().filter_map(|line| line.trim_ascii_end().strip_suffix(b":"));
    Ok(&code().flat_map(words).collect::<HashSet<_>>() - &labels.collect())
}

/// Whether clang's output is LLVM IR, from which later steps may yet drop what nothing calls.
pub(super) fn is_ir(output: &[u8]) -> bool {
    bitcode::is_bitcode(output) || is_ir_text(output)
}

fn is_ir_text(output: &[u8]) -> bool {
    output.starts_with(b"; ModuleID")
}
