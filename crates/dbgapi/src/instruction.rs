//! Classifying and disassembling one instruction.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use gpuobj_debug::{Architecture, Instruction, InstructionKind, RegisterPair};

use crate::client::{Out, Place, call, give, give_text, release};
use crate::handle::Handle;
use crate::status::{Result, Status};

type Symbolizer = unsafe extern "C" fn(*mut c_void, u64, *mut *mut c_char) -> Status;

/// Checks the arguments that both functions have, and decodes.
///
/// # Safety
/// `memory` is null or has as many bytes as `size` says.
#[inline]
unsafe fn decode(
    architecture: Handle,
    address: u64,
    size: &Place<u64>,
    memory: *const u8,
) -> Result<(Architecture, Instruction)> {
    if memory.is_null() || size.get() == 0 {
        return Err(Status::INVALID_ARGUMENT);
    }
    let architecture = architecture.architecture()?;
    if !address.is_multiple_of(Architecture::INSTRUCTION_ALIGNMENT) {
        return Err(Status::INVALID_ARGUMENT);
    }
    const MORE_THAN_ANY_INSTRUCTION: u64 = 32;
    let length = size.get().min(MORE_THAN_ANY_INSTRUCTION) as usize;
    // SAFETY: the caller's promise.
    let bytes = unsafe { std::slice::from_raw_parts(memory, length) };
    Ok((architecture, architecture.decode(bytes).map_err(|_| Status::ILLEGAL_INSTRUCTION)?))
}

/// A kind's number, and its information: a number or none, and then register pairs.
#[inline]
fn flatten(kind: InstructionKind) -> (c_int, Option<u64>, [Option<RegisterPair>; 2]) {
    use InstructionKind::*;
    match kind {
        Sequential => (1, None, [None; 2]),
        Branch { target } => (2, Some(target), [None; 2]),
        ConditionalBranch { target } => (3, Some(target), [None; 2]),
        IndirectBranch { source } => (4, None, [Some(source), None]),
        ConditionalIndirectBranch { source } => (5, None, [Some(source), None]),
        Call { target, link } => (6, Some(target), [Some(link), None]),
        IndirectCall { source, link } => (7, None, [Some(source), Some(link)]),
        Terminate => (8, None, [None; 2]),
        Trap(id) => (9, Some(id.0.into()), [None; 2]),
        Halt => (10, None, [None; 2]),
        Barrier => (11, None, [None; 2]),
        Sleep => (12, None, [None; 2]),
        Special => (13, None, [None; 2]),
        _ => (0, None, [None; 2]),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amd_dbgapi_classify_instruction(
    architecture: Handle,
    address: u64,
    size: Out<u64>,
    memory: *const u8,
    kind: Out<c_int>,
    properties: Out<u32>,
    information: Out<*mut u64>,
) -> Status {
    call("classify_instruction", || {
        let (size, kind) = (size.required()?, kind.required()?);
        // SAFETY: the crate's contract.
        let (owner, instruction) = unsafe { decode(architecture, address, &size, memory) }?;
        let (code, number, pairs) = flatten(instruction.dbgapi_kind(address));
        match information.optional() {
            Some(place) if number.is_none() && pairs[0].is_none() => place.set(ptr::null_mut()),
            Some(place) => {
                let handles =
                    pairs.into_iter().flatten().flatten().map(|r| Handle::of(owner, r).bits);
                place.set(give(&number.into_iter().chain(handles).collect::<Vec<_>>())?);
            }
            None => {}
        }
        if let Some(place) = properties.optional() {
            place.set(0);
        }
        size.set(instruction.decoded().size() as u64);
        kind.set(code);
        Ok(())
    })
}

/// The client's name for an address, or else the address.
///
/// # Safety
/// The symbolizer behaves as the header says.
unsafe fn name_address(
    address: u64,
    id: *mut c_void,
    symbolizer: Option<Symbolizer>,
) -> Result<Vec<u8>> {
    let mut symbol = ptr::null_mut();
    // SAFETY: the caller's promise, and `symbol` outlives the call.
    match symbolizer.map(|symbolizer| unsafe { symbolizer(id, address, &mut symbol) }) {
        None | Some(Status::SYMBOL_NOT_FOUND) if address == 0 => Ok(b"0".into()),
        None | Some(Status::SYMBOL_NOT_FOUND) => Ok(format!("{address:#x}").into()),
        Some(Status::SUCCESS) if symbol.is_null() => Err(Status::ERROR),
        Some(Status::SUCCESS) => {
            // SAFETY: on success it is a string from the client's allocator, and ours to free.
            let name = unsafe {
                let name = CStr::from_ptr(symbol).to_bytes().to_vec();
                release(symbol.cast());
                name
            };
            if name.is_empty() { Err(Status::ERROR) } else { Ok(name) }
        }
        Some(_) => Err(Status::CLIENT_CALLBACK),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amd_dbgapi_disassemble_instruction(
    architecture: Handle,
    address: u64,
    size: Out<u64>,
    memory: *const u8,
    text: Out<*mut u8>,
    symbolizer_id: *mut c_void,
    symbolizer: Option<Symbolizer>,
) -> Status {
    call("disassemble_instruction", || {
        let size = size.required()?;
        // SAFETY: the crate's contract.
        let (_, instruction) = unsafe { decode(architecture, address, &size, memory) }?;
        if let Some(place) = text.optional() {
            let mut line = instruction.decoded().to_string().into_bytes();
            if let Some(target) = instruction.annotated_target(address) {
                line.extend(b"  # ");
                // SAFETY: the crate's contract.
                line.extend(unsafe { name_address(target, symbolizer_id, symbolizer) }?);
            }
            place.set(give_text(line)?);
        }
        size.set(instruction.decoded().size() as u64);
        Ok(())
    })
}
