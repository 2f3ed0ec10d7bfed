//! The device functions and the DWARF of libraries that people really run.

use std::fmt::Arguments;
use std::path::Path;

use gpuobj_analysis::model::RoutineKind;
use gpuobj_debug::code::{Code, Located};
use gpuobj_debug::{AddressSpace, StopReasons};
use gpuobj_fault::{End, Examiner, Stack, Wave};
use gpuobj_isa::RegisterId;
use gpuobj_object::{Container, Format};
use testkit::inputs;

/// Has all lanes active and every register and byte zero, so whatever can be found can be read.
struct Zeroed<'a> {
    code: &'a Code,
    pc: u64,
}

impl<'a> Wave<'a> for Zeroed<'a> {
    fn pc(&self) -> u64 {
        self.pc
    }

    fn exec(&self) -> Option<u64> {
        Some(u64::MAX)
    }

    fn stop_reasons(&self) -> StopReasons {
        StopReasons::default()
    }

    fn register(&self, _: RegisterId, _: u32) -> Option<u32> {
        Some(0)
    }

    fn read(&self, _: AddressSpace, _: u64, _: u32, to: &mut [u8]) -> Result<(), String> {
        to.fill(0);
        Ok(())
    }

    fn locate(&self, _: u64) -> Option<Located<'a>> {
        Some(Located { index: 0, load_bias: 0, code: Some(self.code) })
    }
}

/// Stops a wave at about `stops` places in each routine of a kind, in every `step`th code object.
fn stop_in(
    library: &Path,
    step: usize,
    kind: RoutineKind,
    stops: usize,
    mut check: impl FnMut(&Stack<'_, '_>, Arguments<'_>),
) {
    let entries = Container::map(library).unwrap().entries().map(Result::unwrap);
    for entry in entries.filter(|entry| entry.format() == Format::AmdgpuElf).step_by(step) {
        let code = Code::new(entry.data().clone()).unwrap();
        let examiner = Examiner::default();
        for routine in code.program().routines().iter().filter(|it| it.kind == kind).take(8) {
            let function = code.program().function(routine.id);
            for inst in function.insts().step_by(function.all().len() / stops + 1) {
                let wave = Zeroed { code: &code, pc: inst.address };
                check(&examiner.stack(&wave), format_args!("{}, {:#x}", entry.place(), wave.pc));
            }
        }
    }
}

#[test]
#[ignore = "needs real libraries"]
fn the_return_address_is_found_throughout_real_device_functions() {
    let mut count = 0;
    let library = inputs::jax().join("jax_rocm10_plugin/_linalg.so");
    stop_in(&library, 3, RoutineKind::Function, 200, |stack, place| {
        assert_eq!(stack.end(), Some(&End::NoCall(0)), "{place}");
        count += 1;
    });
    assert!(count > 500, "{count}");
}

#[test]
#[ignore = "needs real libraries"]
fn every_expression_in_real_dwarf_is_understood() {
    let mut values = 0;
    stop_in(&inputs::rocsparse(), 23, RoutineKind::Kernel, 24, |stack, place| {
        for variable in stack.variables(0, 0, &[]).unwrap() {
            match &variable.value {
                Ok(_) => values += 1,
                Err(why) => assert!(!why.starts_with("its DWARF"), "{place}: {variable:?}"),
            }
        }
    });
    assert!(values > 10_000, "{values}");
}
