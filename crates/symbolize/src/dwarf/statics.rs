//! A unit's variables that have a fixed address.

use std::collections::HashMap;

use gimli::{Operation, UnitOffset};

use super::{Result, UnitRef};

/// The entry of the variable that starts at each address.
pub(super) type Statics = HashMap<u64, UnitOffset>;

pub(super) fn read(unit: UnitRef<'_, '_>) -> Result<Statics> {
    let mut statics = Statics::new();
    let mut entries = unit.entries();
    while let Some((_, entry)) = entries.next_dfs()? {
        if entry.tag() != gimli::DW_TAG_variable {
            continue;
        }
        let Some(location) = entry.attr(gimli::DW_AT_location)?.and_then(|a| a.exprloc_value())
        else {
            continue;
        };
        // GPU compilers write operations of their own, but never for a fixed address.
        let address = match location.operations(unit.encoding()).next() {
            Ok(Some(Operation::Address { address })) => address,
            Ok(Some(Operation::AddressIndex { index })) => unit.address(index)?,
            _ => continue,
        };
        statics.insert(address, entry.offset());
    }
    Ok(statics)
}
