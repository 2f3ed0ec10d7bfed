//! Source variables: which are in scope at an address, and where each is.

mod formula;
mod place;

use gpuobj_dwarf::{Expression, Vendor};
use gpuobj_object::{CodeObject, Error, ErrorKind};
use gpuobj_symbolize::Symbolizer;
use gpuobj_symbolize::variables::{Storage, Variable};

use self::place::{Piece, Place, Sum};
use crate::Zebin;

/// The widest SIMD that any Intel GPU runs.
const MOST_LANES: u8 = 32;

/// What to tell someone whose zebin has no DWARF.
#[doc(hidden)]
pub const NO_DWARF_ADVICE: &str = "compile with -g; if IGC still leaves DWARF out, as it may with \
    several kernels, IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir=DIR gives an .elf file for each";

/// The source variables of a code object, indexed by the addresses where they are in scope.
#[derive(Debug)]
pub struct SourceVariables(Symbolizer);

/// A variable or parameter, at one address.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceVariable {
    /// Its name.
    pub name: String,
    /// The function that declares it, which may be inlined. `None` for a global.
    pub function: Option<String>,
    /// Its type, such as `int const *`.
    pub type_name: Option<String>,
    /// The line of its declaration.
    pub line: Option<u64>,
    /// Whether it is a parameter.
    pub is_parameter: bool,
    /// Where it is: `r4.32`, `r26.0+4*lane`, `[r127.16:u64 + 16 + 4*lane]` or `value 7`.
    /// A subregister counts bytes. An expression that has no such formula stands here itself.
    /// `None` if it is optimized out at this address.
    pub location: Option<String>,
    /// The DWARF operations that say so.
    pub expression: Option<String>,
}

impl SourceVariables {
    /// Reads the DWARF of an Intel code object. It is an error if there is none.
    pub fn new(object: &dyn CodeObject) -> Result<Self, Error> {
        if !Zebin::is_intel(object) {
            let cause = "the locations of variables are decoded only for Intel GPU code";
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        let symbolizer = Symbolizer::with_variables(object).map_err(object_error)?;
        if !symbolizer.has_debug_info() {
            return Err(Error::new(ErrorKind::Unsupported, format!("no DWARF: {NO_DWARF_ADVICE}")));
        }
        symbolizer.check_units().map_err(object_error)?;
        Ok(Self(symbolizer))
    }

    /// The variables in scope at an address, those of the innermost scope first.
    pub fn at(&self, address: u64) -> Result<Vec<SourceVariable>, Error> {
        Ok(self.0.variables(address).map_err(object_error)?.into_iter().map(describe).collect())
    }
}

fn object_error(error: gpuobj_symbolize::Error) -> Error {
    match error {
        gpuobj_symbolize::Error::Object(error) => error,
        damage => Error::new(ErrorKind::Damaged, damage),
    }
}

fn describe(variable: Variable<'_>) -> SourceVariable {
    let whole = |place| place::describe(&[vec![Piece { place, bits: None }]]);
    let mut expression_text = None;
    let location = match variable.storage {
        Storage::OptimizedOut => None,
        Storage::Number(constant) => Some(whole(Place::Value(Sum { unknown: None, constant }))),
        Storage::Bytes(bytes) => Some(whole(Place::constant(bytes))),
        Storage::Expression(bytes) => {
            let expression = Expression::decode(bytes, Vendor::Intel, variable.address_size);
            let simd_width = variable.simd_width.unwrap_or(MOST_LANES).clamp(1, MOST_LANES);
            expression_text = Some(expression.to_string());
            formula::describe(&expression, simd_width).or_else(|| expression_text.clone())
        }
    };
    SourceVariable {
        name: variable.name.into_owned(),
        function: variable.function.map(Into::into),
        type_name: variable.type_name,
        line: variable.line,
        is_parameter: variable.is_parameter,
        location,
        expression: expression_text,
    }
}
