//! The values of a frame's variables, and of a kernel's arguments.

mod print;

use gpuobj_debug::code::Code;
use gpuobj_debug::{AddressSpace, Register};
use gpuobj_dwarf::{Error, Expression, Machine, Place, Space, Vendor};
use gpuobj_isa::RegisterId;
use gpuobj_object::{Argument, ArgumentKind};
use gpuobj_symbolize::variables::{self as dwarf, Storage};

use self::print::print;
use crate::stack::{FrameMachine, optimized_out};
use crate::{Stack, Wave};

/// The registers that point into the stack, and never hold a variable.
const STACK_REGISTERS: [Register; 2] = [Register::Sgpr(32), Register::Sgpr(33)];

/// A parameter or a local variable, in one lane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// The function that declares it, which may be inlined.
    pub function: Option<String>,
    /// Whether that function is inlined into the frame's.
    pub is_inlined: bool,
    /// Its type.
    pub type_name: Option<String>,
    /// Whether it is a parameter.
    pub is_parameter: bool,
    /// Its value as C would write it, or why it has none.
    pub value: Result<String, String>,
}

impl Variable {
    fn new(variable: dwarf::Variable<'_>, value: Result<String, String>) -> Self {
        Self {
            name: variable.name.into_owned(),
            function: variable.function.map(Into::into),
            is_inlined: variable.is_inlined,
            type_name: variable.type_name,
            is_parameter: variable.is_parameter,
            value,
        }
    }
}

impl Stack<'_, '_> {
    /// The variables of a frame, those of the innermost scope first. `unloaded` are the registers
    /// that the innermost frame is still waiting for. The error is damage in the DWARF.
    pub fn variables(
        &self,
        depth: usize,
        lane: u32,
        unloaded: &[RegisterId],
    ) -> Result<Vec<Variable>, gpuobj_symbolize::Error> {
        let frame = &self.frames[depth];
        let Some(code) = &frame.code else { return Ok(Vec::new()) };
        let symbolizer = code.functions.code.symbolizer();
        let mut variables = symbolizer.variables(code.site.addresses.start)?;
        variables.retain(|variable| variable.function.is_some());
        let after_call = (depth > 0).then(|| symbolizer.variables(code.site.addresses.end));
        let after_call = after_call.transpose()?;
        let value = |variable: &dwarf::Variable<'_>, extends_sign| {
            if frame.entered.has(lane) == Some(false) {
                return Err(Error::Missing(format!("lane {lane} did not make this call")));
            }
            let mut machine = FrameMachine::new(self, depth, lane).ok_or_else(optimized_out)?;
            machine.frame_base = variable.frame_base;
            machine.unit = Some(variable.unit);
            machine.extends_sign = extends_sign;
            machine.unloaded = if depth == 0 { unloaded } else { &[] };
            // A location that ends with the call is often out of date: LLVM leaves it in place when it
            // reuses the register for an argument.
            let is_same = |it: &dwarf::Variable<'_>| {
                it.name == variable.name && it.storage == variable.storage
            };
            machine.needs_callee_saved =
                after_call.as_ref().is_some_and(|all| !all.iter().any(is_same));
            let place = match variable.storage {
                Storage::OptimizedOut => return Err(optimized_out()),
                Storage::Number(number) => Place::Value(number),
                Storage::Bytes(bytes) => Place::Bytes(bytes.into()),
                _ if let Some((address, rest)) = variable.linked => {
                    let rest = Expression::decode(rest, Vendor::Amd, variable.address_size);
                    static_place(&machine, address, &rest, frame.load_bias())?
                }
                Storage::Expression(bytes) => {
                    let expression = Expression::decode(bytes, Vendor::Amd, variable.address_size);
                    machine.names_lanes = expression.has_extensions();
                    let stack_registers = STACK_REGISTERS.map(|it| it.dwarf().unwrap_or_default());
                    expression.as_clang_means_it(&stack_registers).evaluate(&machine)?
                }
            };
            let read = |start: u64, bits: u64| {
                let part = Place::Composite(place.pieces(&machine, start, bits)?.into());
                Ok(machine.read(&part, bits)? as u64)
            };
            print(symbolizer, variable.type_id, &read)
        };
        let evaluated = variables.into_iter().map(|variable| {
            // DWARF computes in 64 bits, and LLVM doesn't say how a register's 32 are to be widened.
            let value = match [false, true].map(|extends_sign| value(&variable, extends_sign)) {
                [Ok(unsigned), Ok(signed)] if unsigned != signed => {
                    Err("its DWARF does not say whether a register is signed".to_owned())
                }
                [value, _] => value.map_err(|why| why.to_string()),
            };
            Variable::new(variable, value)
        });
        Ok(evaluated.collect())
    }
}

/// Where a static variable is. `rest` follows the address in its expression.
fn static_place(
    machine: &FrameMachine<'_, '_>,
    address: u64,
    rest: &Expression<'_>,
    load_bias: u64,
) -> Result<Place<i64>, Error> {
    let start = Place::Memory(Space::DEFAULT, address as i64);
    let place =
        if rest.is_generic_mark() { Ok(start) } else { rest.evaluate_from(machine, Some(start)) };
    // Compilers give all variables in LDS the address 0, as linkers do those that they drop.
    match place {
        Ok(Place::Memory(Space::DEFAULT | Space::GENERIC, found)) if address != 0 => {
            Ok(Place::Memory(Space::DEFAULT, found.wrapping_add_unsigned(load_bias)))
        }
        _ => Err(Error::Missing("it is in LDS or was dropped, and has no known address".into())),
    }
}

/// The arguments that a kernel was launched with, from the buffer at `address`. They have their
/// names and types from the DWARF if there is any, and else what the metadata says.
pub fn kernel_arguments(
    wave: &dyn Wave<'_>,
    code: &Code,
    kernel: &str,
    address: u64,
) -> gpuobj_object::Result<Vec<Variable>> {
    let mut arguments = code.object().arguments()?.remove(kernel).unwrap_or_default();
    arguments.retain(|argument| !matches!(argument.kind, ArgumentKind::Hidden(_)));
    let mut parameters = parameters(code, kernel);
    if parameters.len() != arguments.len() {
        parameters.clear();
    }
    let mut parameters = parameters.into_iter();
    let describe = |(index, argument): (usize, Argument)| {
        let read = |start: u64, bits: u64| {
            if start.saturating_add(bits) > u64::from(argument.size) * 8 {
                return Err(Error::Missing("its type is larger than the argument".into()));
            }
            let mut bytes = [0; 8];
            let address = address.wrapping_add(u64::from(argument.offset) + start / 8);
            let wanted = &mut bytes[..bits.div_ceil(8) as usize];
            wave.read(AddressSpace::Global, address, 0, wanted).map_err(Error::Missing)?;
            Ok(u64::from_le_bytes(bytes))
        };
        if let Some(parameter) = parameters.next() {
            let value = print(code.symbolizer(), parameter.type_id, &read);
            return Variable::new(parameter, value.map_err(|why| why.to_string()));
        }
        Variable {
            name: argument.name.clone().unwrap_or_else(|| format!("argument {index}")),
            function: None,
            is_inlined: false,
            type_name: argument.type_name.clone(),
            is_parameter: true,
            value: print::untyped(argument.size.into(), &read).map_err(|why| why.to_string()),
        }
    };
    Ok(arguments.into_iter().enumerate().map(describe).collect())
}

/// A kernel's own parameters, by its DWARF.
fn parameters<'a>(code: &'a Code, kernel: &str) -> Vec<dwarf::Variable<'a>> {
    let routine = code.program().routines().iter().find(|it| it.is_kernel() && it.name == kernel);
    let at_entry = routine.and_then(|it| code.symbolizer().variables(it.code.start).ok());
    let mut variables = at_entry.unwrap_or_default();
    variables.retain(|variable| variable.is_parameter && !variable.is_inlined);
    variables
}
