//! Disassembling one instruction at a time, through callbacks.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicU64, Ordering};

use gpuobj_comgr::{Disassembler, Error, HandleKind, HandleTable, Result, Status};

use crate::guard;
use crate::library::version;
use crate::pointer::{Out, Text, null};

type ReadMemory = extern "C" fn(from: u64, to: *mut c_char, size: u64, user: *mut c_void) -> u64;
type PrintInstruction = extern "C" fn(text: *const c_char, user: *mut c_void);
type PrintAddress = extern "C" fn(address: u64, user: *mut c_void);

/// `amd_comgr_disassembly_info_t`
#[repr(C)]
struct DisassemblyInfo(u64);

#[derive(Clone)]
struct Client {
    disassembler: Disassembler,
    read: ReadMemory,
    print: PrintInstruction,
    annotate: PrintAddress,
}

static CLIENTS: HandleTable<Client> = HandleTable::new(HandleKind::DisassemblyInfo);
static DESTROYED: AtomicU64 = AtomicU64::new(0);

impl DisassemblyInfo {
    /// Taking the table's lock costs a fifth of an instruction's time. So each thread keeps a copy of
    /// its last client, until any is destroyed. A call from inside a callback makes another.
    #[inline(always)]
    fn with_client(self, work: impl FnOnce(&mut Client) -> Result<()>) -> Result<()> {
        type Kept = Box<((u64, u64), Client)>;
        thread_local!(static LAST: Cell<Option<Kept>> = const { Cell::new(None) });
        let key = (self.0, DESTROYED.load(Ordering::Acquire));
        let mut kept = match LAST.try_with(Cell::take) {
            Ok(Some(kept)) if kept.0 == key => kept,
            _ => CLIENTS.with(self.0, |client| Box::new((key, client.clone())))?,
        };
        let result = work(&mut kept.1);
        _ = LAST.try_with(|last| last.set(Some(kept)));
        result
    }
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_create_disassembly_info(
    isa: Text,
    read: Option<ReadMemory>,
    print: Option<PrintInstruction>,
    annotate: Option<PrintAddress>,
    info: Out<DisassemblyInfo>,
) -> Status {
    guard(|| {
        info.fill(|| {
            let client = Client {
                disassembler: Disassembler::new(isa.get()?, version())?,
                read: read.ok_or_else(null)?,
                print: print.ok_or_else(null)?,
                annotate: annotate.ok_or_else(null)?,
            };
            CLIENTS.insert(client).map(DisassemblyInfo)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_destroy_disassembly_info(info: DisassemblyInfo) -> Status {
    guard(|| {
        CLIENTS.remove(info.0)?;
        DESTROYED.fetch_add(1, Ordering::Release);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_comgr_disassemble_instruction(
    info: DisassemblyInfo,
    address: u64,
    user: *mut c_void,
    size: Out<u64>,
) -> Status {
    guard(|| {
        info.with_client(|client| {
            if size.is_null() {
                return Err(null());
            }
            let mut buffer = [0; Disassembler::READ_SIZE];
            let count =
                (client.read)(address, buffer.as_mut_ptr().cast(), buffer.len() as u64, user);
            let bytes = buffer.get(..count as usize).filter(|bytes| !bytes.is_empty());
            let bytes =
                bytes.ok_or_else(|| Error::failed("the callback read nothing, or too much"))?;
            // Callers step over what can't be decoded by the size that comes with the error.
            size.set(count.min(4))?;
            let instruction = client.disassembler.disassemble(bytes, address)?;
            size.set(instruction.size)?;
            (client.print)(instruction.text_with_nul.as_ptr().cast(), user);
            if let Some(target) = instruction.branch_target {
                (client.annotate)(target, user);
            }
            Ok(())
        })
    })
}
