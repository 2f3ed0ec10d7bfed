//! Architectures.

use std::ffi::{c_int, c_void};

use gpuobj_debug::{Architecture, Register, TrapId};
use gpuobj_target::Processor;

use crate::client::{Answer, Out, call, give};
use crate::handle::Handle;
use crate::status::Status;

const NAME: c_int = 1;
const MACHINE: c_int = 2;
const LARGEST_INSTRUCTION_SIZE: c_int = 3;
const INSTRUCTION_ALIGNMENT: c_int = 4;
const BREAKPOINT_SIZE: c_int = 5;
const BREAKPOINT: c_int = 6;
const BREAKPOINT_PC_ADJUST: c_int = 7;
const PC_REGISTER: c_int = 8;

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_get_architecture(machine: u32, architecture: Out<Handle>) -> Status {
    call("get_architecture", || {
        let place = architecture.required()?;
        let found = Processor::from_machine(machine).and_then(|p| Architecture::new(p).ok());
        place.set(Handle::of_architecture(found.ok_or(Status::INVALID_ELF_AMDGPU_MACHINE)?));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn amd_dbgapi_architecture_get_info(
    architecture: Handle,
    query: c_int,
    size: usize,
    value: Out<c_void>,
) -> Status {
    call("architecture_get_info", || {
        let (architecture, answer) = (architecture.architecture()?, Answer::new(size, value)?);
        let breakpoint = architecture.trap_instruction(TrapId::BREAKPOINT);
        match query {
            NAME => answer.text(architecture.processor().name()),
            MACHINE => answer.value(architecture.processor().machine()),
            LARGEST_INSTRUCTION_SIZE => {
                answer.value(architecture.largest_instruction_size() as u64)
            }
            INSTRUCTION_ALIGNMENT => answer.value(Architecture::INSTRUCTION_ALIGNMENT),
            BREAKPOINT_SIZE | BREAKPOINT_PC_ADJUST => answer.value(breakpoint.len() as u64),
            BREAKPOINT => answer.with(|| give(&breakpoint)),
            PC_REGISTER => answer.value(Handle::of(architecture, Register::Pc)),
            _ => Err(Status::INVALID_ARGUMENT),
        }
    })
}
