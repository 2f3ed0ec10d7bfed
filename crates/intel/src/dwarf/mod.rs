//! Source variables: which are in scope at an address, and where each is.

mod entry;
mod evaluate;
mod operation;
mod place;

use gimli::{AttributeValue, DwAt, Reader as _, Section, UnitOffset, constants::*};
use gpuobj_object::{CodeObject, Error, ErrorKind};

use self::entry::{Entry, Reader};
use self::operation::Expression;
use self::place::{Piece, Place, Sum};
use crate::Zebin;
use crate::ranges::Ranges;

const DW_AT_INTEL_SIMD_WIDTH: DwAt = DwAt(0x2400);
/// The widest SIMD that any Intel GPU runs.
const MOST_LANES: u8 = 32;

/// What to tell someone whose zebin has no DWARF.
#[doc(hidden)]
pub const NO_DWARF_ADVICE: &str = "compile with -g; if IGC still leaves DWARF out, as it may with \
    several kernels, IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir=DIR gives an .elf file for each";

/// The source variables of a code object, indexed by the addresses where they are in scope.
#[derive(Debug)]
pub struct SourceVariables {
    dwarf: gimli::Dwarf<Reader>,
    units: Vec<gimli::Unit<Reader>>,
    scopes: Vec<Scope>,
    by_address: Ranges<usize>,
}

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

/// A unit, function, inlined call or block.
#[derive(Debug)]
struct Scope {
    unit: usize,
    function: Option<UnitOffset>,
    simd_width: u8,
    variables: Vec<UnitOffset>,
}

impl SourceVariables {
    /// Reads the DWARF of an Intel code object. It is an error if there is none.
    pub fn new(object: &dyn CodeObject) -> Result<Self, Error> {
        if !Zebin::is_intel(object) {
            let cause = "the locations of variables are decoded only for Intel GPU code";
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        let dwarf = gimli::Dwarf::load(|section| {
            let bytes = object.debug_section(section.name())?.unwrap_or_default();
            Ok::<_, Error>(Reader::new(bytes[..].into(), gimli::LittleEndian))
        })?;
        if dwarf.debug_info.reader().is_empty() {
            return Err(Error::new(ErrorKind::Unsupported, format!("no DWARF: {NO_DWARF_ADVICE}")));
        }
        Self::index(dwarf)
            .map_err(|cause| Error::new(ErrorKind::Damaged, cause).within(".debug_info"))
    }

    fn index(mut dwarf: gimli::Dwarf<Reader>) -> gimli::Result<Self> {
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let (mut units, mut scopes, mut ranges) = (Vec::new(), Vec::new(), Vec::new());
        // Scopes can share a range list, which must not multiply the work.
        let most_ranges = dwarf.debug_info.reader().len() * 4;
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            // The scopes around the current entry, each with its depth.
            let mut open: Vec<(isize, usize)> = Vec::new();
            let (mut entries, mut depth) = (unit.entries(), 0);
            while let Some((step, entry)) = entries.next_dfs()? {
                depth += step;
                open.truncate(open.partition_point(|scope| scope.0 < depth));
                let parent: Option<&mut Scope> = open.last().map(|scope| &mut scopes[scope.1]);
                let function = match (entry.tag(), parent) {
                    (gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter, Some(parent)) => {
                        parent.variables.push(entry.offset());
                        continue;
                    }
                    // IGC states no addresses for a call whose only trace is a `local` array.
                    (gimli::DW_TAG_inlined_subroutine, Some(_))
                        if dwarf.die_ranges(&unit, entry)?.next()?.is_none() =>
                    {
                        continue;
                    }
                    (gimli::DW_TAG_subprogram | gimli::DW_TAG_inlined_subroutine, _) => {
                        Some(entry.offset())
                    }
                    (gimli::DW_TAG_lexical_block, Some(parent)) => parent.function,
                    (gimli::DW_TAG_compile_unit | gimli::DW_TAG_subroutine_type, _) => None,
                    _ => continue,
                };
                let stated = entry.attr_value(DW_AT_INTEL_SIMD_WIDTH)?.and_then(|v| v.u8_value());
                let inherited = open.last().map(|scope| scopes[scope.1].simd_width);
                let simd_width = stated.or(inherited).unwrap_or(MOST_LANES).clamp(1, MOST_LANES);
                let mut covered = dwarf.die_ranges(&unit, entry)?;
                while let Some(range) = covered.next()? {
                    if range.begin < range.end {
                        ranges.push((range.begin, range.end - 1, scopes.len()));
                    }
                }
                if ranges.len() > most_ranges {
                    return Err(gimli::Error::InvalidAddressRange);
                }
                open.push((depth, scopes.len()));
                scopes.push(Scope {
                    unit: units.len(),
                    function,
                    simd_width,
                    variables: Vec::new(),
                });
            }
            units.push(unit);
        }
        Ok(Self { dwarf, units, scopes, by_address: Ranges::new(ranges) })
    }

    /// The variables in scope at an address, those of the innermost scope first.
    pub fn at(&self, address: u64) -> Result<Vec<SourceVariable>, Error> {
        let mut scopes: Vec<_> = self.by_address.at(address).rev().collect();
        scopes.dedup();
        let mut variables = Vec::new();
        for scope in scopes.into_iter().map(|&index| &self.scopes[index]) {
            let unit = self.units[scope.unit].unit_ref(&self.dwarf);
            for &offset in &scope.variables {
                let entry = Entry { unit, offset };
                let variable = describe(entry, scope, address);
                variables.extend(variable.map_err(|cause| entry.blame(cause))?);
            }
        }
        Ok(variables)
    }
}

/// `None` for a variable with no name, which the compiler made up.
fn describe(
    entry: Entry<'_>,
    scope: &Scope,
    address: u64,
) -> gimli::Result<Option<SourceVariable>> {
    let Some(name) = entry.name()? else { return Ok(None) };
    let function = scope.function.map(|offset| Entry { offset, ..entry }.name());
    let (location, expression) = match expression_at(entry, address)? {
        Some(bytes) => {
            let expression = Expression::decode(&bytes, entry.unit.encoding().address_size);
            let text = expression.to_string();
            let formula = evaluate::describe(&expression, scope.simd_width);
            (Some(formula.unwrap_or_else(|| text.clone())), Some(text))
        }
        None => (
            constant(entry)?.map(|place| place::describe(&[vec![Piece { place, bits: None }]])),
            None,
        ),
    };
    Ok(Some(SourceVariable {
        name,
        function: function.transpose()?.flatten(),
        type_name: entry.type_name()?,
        line: entry.inherited(DW_AT_decl_line)?.and_then(|line| line.udata_value()),
        is_parameter: entry.tag()? == gimli::DW_TAG_formal_parameter,
        location,
        expression,
    }))
}

fn expression_at(entry: Entry<'_>, address: u64) -> gimli::Result<Option<Reader>> {
    let Some(location) = entry.inherited(DW_AT_location)? else { return Ok(None) };
    let mut expression = location.exprloc_value();
    if let Some(mut list) = entry.unit.attr_locations(location)? {
        while let Some(item) = list.next()? {
            if (item.range.begin..item.range.end).contains(&address) {
                expression = Some(item.data);
                break;
            }
        }
    }
    Ok(expression.map(|expression| expression.0).filter(|bytes| !bytes.is_empty()))
}

fn constant(entry: Entry<'_>) -> gimli::Result<Option<Place>> {
    Ok(entry.inherited(DW_AT_const_value)?.and_then(|value| {
        let constant = match value {
            AttributeValue::Block(bytes) => return Some(Place::constant(&bytes)),
            AttributeValue::Sdata(signed) => signed,
            other => other.udata_value()? as i64,
        };
        Some(Place::Value(Sum { unknown: None, constant }))
    }))
}
