//! Finding a data object's symbols.

use std::sync::Arc;

use crate::contents::Contents;
use crate::{Data, DataKind, Error, Result, Symbol};

impl Data {
    fn code_contents(self) -> Result<Arc<Contents>> {
        let object = self.object_of(&[DataKind::RELOCATABLE, DataKind::EXECUTABLE])?;
        object.contents().map_err(Error::failed)
    }

    /// Calls `visit` with each symbol, in the table's order.
    pub fn for_each_symbol(self, visit: impl FnMut(Symbol)) -> Result<()> {
        self.code_contents()?.symbol_table()?.handles().for_each(visit);
        Ok(())
    }

    /// The first symbol with this name.
    pub fn symbol(self, name: &[u8]) -> Result<Symbol> {
        let missing = || Error::failed(format_args!("no symbol {}", name.escape_ascii()));
        self.code_contents()?.symbol_table()?.find(name).ok_or_else(missing)
    }
}
