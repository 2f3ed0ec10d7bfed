//! The variables that are in scope at an address, and what the DWARF says of where each is.

use std::borrow::Cow;

use gimli::{AttributeValue, DwAt, constants as dw};

use super::entry::{Entry, Value};
use super::functions::{self, Detail};
use super::types::TypeId;
use super::{DebugInfo, Result, Slice, Unit, UnitRef, cached};
use crate::Error;

const DW_AT_INTEL_SIMD_WIDTH: DwAt = DwAt(0x2400);

/// A variable or parameter, at one address.
#[derive(Clone, Debug)]
pub struct Variable<'a> {
    /// Its name.
    pub name: Cow<'a, str>,
    /// The plain name of the function that declares it. `None` for a global.
    pub function: Option<Cow<'a, str>>,
    /// Whether that function is inlined into the one that holds the code.
    pub is_inlined: bool,
    /// Whether it is a parameter.
    pub is_parameter: bool,
    /// The line of its declaration.
    pub line: Option<u64>,
    /// Its type.
    pub type_id: Option<TypeId>,
    /// Its type as C would write it, with each qualifier on the right of what it qualifies.
    pub type_name: Option<String>,
    /// Where it is.
    pub storage: Storage<'a>,
    /// For a static variable, the address that its expression begins with, and the rest of that.
    pub linked: Option<(u64, &'a [u8])>,
    /// Its unit, from which the types in its expression are counted.
    pub unit: TypeId,
    /// The expression for the base of its function's frame.
    pub frame_base: Option<&'a [u8]>,
    /// The size of an address in those expressions.
    pub address_size: u8,
    /// The number of lanes, where Intel's compiler states it.
    pub simd_width: Option<u8>,
}

/// What the DWARF says of where a variable is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage<'a> {
    /// Nothing.
    OptimizedOut,
    /// It is where this expression says.
    Expression(&'a [u8]),
    /// It is constant.
    Number(i64),
    /// It is constant, and has these bytes.
    Bytes(&'a [u8]),
}

impl<'data> DebugInfo<'data> {
    pub fn variables(&self, address: u64) -> Result<Vec<Variable<'data>>, Error> {
        match self.unit_at(address) {
            Some(unit) => self.variables_in(unit, address).map_err(|fault| unit.blame(fault)),
            None => self.check_whole().map(|()| Vec::new()),
        }
    }

    fn variables_in(&self, unit: &Unit<'data>, address: u64) -> Result<Vec<Variable<'data>>> {
        let raw = unit.raw.unit_ref(&self.dwarf);
        let entry = |offset| Entry::new(self, unit, offset);
        let mut scopes = Vec::new();
        if let Some(function) = unit.function_at(&self.dwarf, address)? {
            scopes.extend(function.scopes(raw, address, Detail::Variables)?);
        }
        let function = scopes.last().copied();
        let frame_base = match function {
            Some(function) => expression(entry(function.entry), dw::DW_AT_frame_base, address)?,
            None => None,
        };
        let local_scopes = scopes.len();
        scopes.extend(cached(&unit.own_scope, || functions::unit_scope(raw))?);

        // A scope inherits its width from the one around it, so the outermost comes first here.
        let mut simd_width = None;
        let mut variables = Vec::new();
        for (depth, scope) in scopes.iter().enumerate().rev() {
            let stated = entry(scope.entry).number(DW_AT_INTEL_SIMD_WIDTH)?;
            simd_width = stated.and_then(|width| width.try_into().ok()).or(simd_width);
            let declarer = if depth < local_scopes { entry(scope.origin).name()? } else { None };
            for variable in scope.variables.iter().rev().copied().map(entry) {
                // One without a name is the compiler's own.
                let Some(name) = variable.name()? else { continue };
                let type_entry = variable.type_entry()?;
                let storage = storage(variable, address)?;
                variables.push(Variable {
                    name,
                    function: declarer.clone(),
                    is_inlined: function.is_some_and(|function| function.origin != scope.origin),
                    is_parameter: variable.tag()? == dw::DW_TAG_formal_parameter,
                    line: variable.number(dw::DW_AT_decl_line)?,
                    type_id: type_entry.map(TypeId::of),
                    type_name: type_entry.map(Entry::type_name).transpose()?,
                    storage,
                    linked: linked(raw, storage),
                    unit: TypeId::of(entry(gimli::UnitOffset(0))),
                    frame_base,
                    address_size: raw.encoding().address_size,
                    simd_width,
                });
            }
        }
        variables.reverse();
        Ok(variables)
    }
}

fn storage<'data>(variable: Entry<'_, 'data>, address: u64) -> Result<Storage<'data>> {
    if let Some(expression) = expression(variable, dw::DW_AT_location, address)? {
        return Ok(Storage::Expression(expression));
    }
    Ok(match variable.value(dw::DW_AT_const_value)? {
        Some(AttributeValue::Block(bytes)) => Storage::Bytes(bytes.slice()),
        other => other.and_then(constant).map_or(Storage::OptimizedOut, Storage::Number),
    })
}

fn linked<'data>(unit: UnitRef<'_, 'data>, storage: Storage<'data>) -> Option<(u64, &'data [u8])> {
    let Storage::Expression(bytes) = storage else { return None };
    let mut rest = Slice::new(bytes, gimli::LittleEndian);
    let address = match gimli::Operation::parse(&mut rest, unit.encoding()).ok()? {
        gimli::Operation::Address { address } => address,
        gimli::Operation::AddressIndex { index } => unit.address(index).ok()?,
        _ => return None,
    };
    Some((address, rest.slice()))
}

pub(super) fn constant(value: Value<'_>) -> Option<i64> {
    match value {
        AttributeValue::Sdata(signed) => Some(signed),
        other => other.udata_value().map(|unsigned| unsigned as i64),
    }
}

/// An attribute's expression, or the one in its location list that holds at an address.
fn expression<'data>(
    entry: Entry<'_, 'data>,
    name: DwAt,
    address: u64,
) -> Result<Option<&'data [u8]>> {
    let Some((holder, location)) = entry.inherited(&[name])? else { return Ok(None) };
    let mut expression = location.exprloc_value();
    if let Some(mut list) = holder.unit_ref().attr_locations(location)? {
        while let Some(item) = list.next()? {
            if (item.range.begin..item.range.end).contains(&address) {
                expression = Some(item.data);
                break;
            }
        }
    }
    Ok(expression.map(|expression| expression.0.slice()).filter(|bytes| !bytes.is_empty()))
}
