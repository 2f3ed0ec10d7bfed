//! Stopped waves, as both a dump and a log tell of them.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::Hex;
use crate::symbolize::Frame;

/// The waves that are at one pc for the same reasons, by way of the same calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// Where they are.
    pub pc: Hex,
    /// Why they stopped, by amd-dbgapi's names in lower case.
    pub stop_reasons: Vec<String>,
    /// Their numbers.
    pub waves: Vec<usize>,
    /// The kernels that they belong to, as mangled. A log without its code has them demangled.
    pub kernels: BTreeSet<String>,
    /// An index into the report's code objects.
    pub code_object: Option<usize>,
    /// The function that they are in, named as `kernels` are.
    pub function: Option<String>,
    /// The pc's offset into that function.
    pub offset: Option<u64>,
    /// The source of the instruction that they are at, innermost first. After a trap that is the
    /// trap, which lies before the pc.
    pub frames: Vec<Frame>,
    /// The `assert` that failed, if they are in the function that reports one.
    pub assertion: Option<Frame>,
    /// The instructions around the pc, for the first groups.
    pub instructions: Option<Vec<Instruction>>,
    /// Whether the pc tells which instruction stopped them. `None` if nothing did.
    pub pc_is_exact: Option<bool>,
    /// The trap, or else each memory access that may have faulted, the latest first.
    pub culprits: Vec<Culprit>,
    /// Whether no other instruction can have stopped them. `None` if nothing did.
    pub culprits_are_complete: Option<bool>,
    /// Their calls, innermost first.
    pub stack: Vec<StackFrame>,
    /// Why the stack ends before the kernel, if it does.
    pub stack_end: Option<String>,
    /// The wave whose addresses and variables are given.
    pub wave: usize,
    /// The lane whose variables are given, if any are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lane: Option<u32>,
    /// What the kernel was launched with, if variables are given and the launch is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Vec<Variable>>,
}

/// An instruction near a pc.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Instruction {
    /// Its address in the process.
    pub address: Hex,
    /// `None` for a word that is no instruction.
    pub text: Option<String>,
}

/// An instruction that may have stopped a wave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Culprit {
    /// Its address in the process.
    pub pc: Hex,
    /// Its text.
    pub text: String,
    /// Its source, innermost first.
    pub frames: Vec<Frame>,
    /// For a memory access, the address of each lane that is active now.
    pub addresses: Option<Vec<LaneAddress>>,
    /// Why an access has no addresses.
    pub no_addresses: Option<String>,
    /// Whether those lanes are sure to be the ones that made the access.
    pub lanes_are_exact: Option<bool>,
    /// Whether one of the addresses is in a page that a message in the log names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub touches_faulting_page: Option<bool>,
}

/// What one lane accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LaneAddress {
    /// `None` for a scalar access, which a wave makes once.
    pub lane: Option<u32>,
    /// The first byte.
    pub address: Hex,
}

/// One function on a call stack, with whatever is inlined into it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StackFrame {
    /// The wave's pc in the innermost frame, and a return address in the others.
    pub pc: Hex,
    /// The source of the instruction that it is at, innermost first. In a caller that is the call.
    pub frames: Vec<Frame>,
    /// Whether it called another function than the one before it on the stack. That one ended by
    /// jumping on, which leaves no frame.
    pub tail_call: bool,
    /// Its arguments and locals, those of the innermost scope first, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variables: Option<Vec<Variable>>,
    /// Whether the chosen lane is sure to be running this instruction. If not, it is somewhere else
    /// in the program, and its variables may be stale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lane_is_active: Option<bool>,
}

/// An argument or a local variable, in one lane.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Its value as C would write it.
    pub value: Option<String>,
    /// Why it has no value, such as `optimized out`.
    pub no_value: Option<String>,
    /// Its type.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// The function that declares it, which may be inlined.
    pub function: Option<String>,
    /// Whether it is a parameter.
    pub parameter: bool,
    /// Whether the value is the one that the kernel was launched with, and may have changed since.
    pub at_launch: bool,
}

/// A code object that the runtime had loaded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CodeObject {
    /// Where it was loaded from.
    pub uri: Option<String>,
    /// What was added to its addresses.
    pub load_bias: Hex,
}

impl From<gpuobj_fault::Variable> for Variable {
    fn from(variable: gpuobj_fault::Variable) -> Self {
        Self {
            name: variable.name,
            no_value: variable.value.clone().err(),
            value: variable.value.ok(),
            type_name: variable.type_name,
            function: variable.function,
            parameter: variable.is_parameter,
            at_launch: false,
        }
    }
}

impl From<gpuobj_debug::code::Listed> for Instruction {
    fn from(listed: gpuobj_debug::code::Listed) -> Self {
        Self { address: Hex(listed.address), text: listed.instruction.map(|_| listed.text) }
    }
}
