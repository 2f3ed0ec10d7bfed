//! Symbol tables and the symbolizer.

use std::ffi::{CString, c_char, c_void};
use std::sync::Arc;

use gpuobj_comgr::{Data, Error, HandleKind, HandleTable, Status, Symbol, Symbolizer};

use crate::guard;
use crate::pointer::{CBool, Out, Text, Untyped, null};

/// As in comgr, the status that it returns is ignored.
type VisitSymbol = extern "C" fn(symbol: Symbol, user: *mut c_void) -> u32;
type PrintSymbol = extern "C" fn(text: *const c_char, user: *mut c_void);

/// `amd_comgr_symbolizer_info_t`
#[repr(C)]
struct SymbolizerInfo(u64);

static SYMBOLIZERS: HandleTable<(Arc<Symbolizer>, PrintSymbol)> =
    HandleTable::new(HandleKind::SymbolizerInfo);

// `amd_comgr_symbol_info_t`
const NAME_LENGTH: u32 = 0;
const NAME: u32 = 1;
const TYPE: u32 = 2;
const SIZE: u32 = 3;
const IS_UNDEFINED: u32 = 4;
const VALUE: u32 = 5;

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_iterate_symbols(
    data: Data,
    visit: Option<VisitSymbol>,
    user: *mut c_void,
) -> Status {
    guard(|| {
        let visit = visit.ok_or_else(null)?;
        data.for_each_symbol(|symbol| _ = visit(symbol, user))
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_symbol_lookup(data: Data, name: Text, symbol: Out<Symbol>) -> Status {
    guard(|| symbol.fill(|| data.symbol(name.get()?)))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_symbol_get_info(symbol: Symbol, attribute: u32, value: Untyped) -> Status {
    guard(|| {
        // SAFETY: these are the types that the header gives for each attribute.
        symbol.with_info(|info| unsafe {
            match attribute {
                NAME_LENGTH => value.cast::<usize>().set(info.name.len()),
                NAME => value.write_text(&info.name),
                TYPE => value.cast::<i32>().set(info.type_number),
                SIZE => value.cast::<u64>().set(info.size),
                IS_UNDEFINED => value.cast::<bool>().set(info.is_undefined),
                VALUE => value.cast::<u64>().set(info.value),
                _ => Err(Error::invalid("no symbol attribute has that number")),
            }
        })?
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_create_symbolizer_info(
    data: Data,
    print: Option<PrintSymbol>,
    info: Out<SymbolizerInfo>,
) -> Status {
    guard(|| {
        info.fill(|| {
            let print = print.ok_or_else(null)?;
            SYMBOLIZERS.insert((Arc::new(Symbolizer::new(data)?), print)).map(SymbolizerInfo)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_destroy_symbolizer_info(info: SymbolizerInfo) -> Status {
    guard(|| SYMBOLIZERS.remove(info.0).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_symbolize(
    info: SymbolizerInfo,
    address: u64,
    is_code: CBool,
    user: *mut c_void,
) -> Status {
    guard(|| {
        let (symbolizer, print) = SYMBOLIZERS.with(info.0, |entry| entry.clone())?;
        if user.is_null() {
            return Err(null());
        }
        let text = if is_code.into() { symbolizer.code(address) } else { symbolizer.data(address) };
        let text = CString::new(text).map_err(Error::failed)?;
        print(text.as_ptr(), user);
        Ok(())
    })
}
