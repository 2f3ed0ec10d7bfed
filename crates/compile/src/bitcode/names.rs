//! The names that comgr reports for bitcode.

use super::codes::{constant_code, module_code};
use super::error::Result;
use super::module::{Global, Module};

/// hiprtc adds a variable with this in its name for each name expression. It holds two pointers: to
/// the expression's text, and to what the expression names.
const NAME_EXPRESSION: &[u8] = b"__amdgcn_name_expr_";

/// The names of a module's variables and then of its functions, declarations included.
pub fn symbol_names(bitcode: &[u8]) -> Result<Vec<String>> {
    let module = Module::parse(bitcode)?;
    let of_kind = |code| module.globals.iter().filter(move |global| global.record.code == code);
    let globals = of_kind(module_code::VARIABLE).chain(of_kind(module_code::FUNCTION));
    Ok(globals.map(|global| text(global.name)).collect())
}

/// Each name expression that hiprtc put in a module, such as `k<float, 16u>`, with its symbol.
pub fn name_expressions(bitcode: &[u8]) -> Result<Vec<(String, String)>> {
    let module = Module::parse(bitcode)?;
    let marked = |global: &&Global| memchr::memmem::find(global.name, NAME_EXPRESSION).is_some();
    // Many expressions may name one symbol, but not so many as to fill the memory.
    let mut budget = bitcode.len().saturating_mul(64);
    let mut found = Vec::new();
    for (expression, symbol) in
        module.globals.iter().filter(marked).filter_map(|g| pair(&module, g))
    {
        budget = (budget.checked_sub(expression.len() + symbol.len()))
            .ok_or_else(|| module.block.error("name expressions overlap"))?;
        let expression: Vec<u8> = expression.iter().map(|&c| c as u8).collect();
        found.push((text(&expression), text(symbol)));
    }
    Ok(found)
}

fn pair<'a>(module: &'a Module, variable: &Global) -> Option<(&'a [u64], &'a [u8])> {
    let (constant_code::AGGREGATE, &[expression, symbol]) = module.constant(variable.value?)?
    else {
        return None;
    };
    let (code, characters) = module.constant(pointee(module, expression)?.value?)?;
    (code == constant_code::C_STRING).then_some((characters, pointee(module, symbol)?.name))
}

/// The global that a constant points into.
fn pointee<'a>(module: &'a Module, mut value: u64) -> Option<&'a Global<'a>> {
    use constant_code::{CAST, GEP, OLD_GEP, OLD_INBOUNDS_GEP};
    const MAX_CASTS: usize = 8;
    for _ in 0..MAX_CASTS {
        value = match module.constant(value) {
            None => return module.globals.get(value as usize),
            Some((CAST | OLD_GEP | OLD_INBOUNDS_GEP, &[_, _, pointer, ..])) => pointer,
            Some((GEP, &[_, _, _, pointer, ..])) => pointer,
            Some(_) => return None,
        };
    }
    None
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
