//! zebin through the library, on files that this compiler doesn't write.

use std::fs;

use gpuobj_intel::{SourceVariable, SourceVariables, Zebin};
use gpuobj_object::{CodeObject, Result};

use crate::{CALL, zebin};

/// The variables at addresses all over the first kernel.
fn variables(bytes: Vec<u8>) -> Result<Vec<Vec<SourceVariable>>> {
    let zebin = Zebin::parse(bytes.into())?;
    zebin.functions()?;
    let code = zebin.kernels()?.first().map_or(0..0, |kernel| kernel.code.clone());
    let variables = SourceVariables::new(&zebin)?;
    code.step_by(256).take(32).map(|address| variables.at(address)).collect()
}

fn sample(options: &str) -> Vec<u8> {
    fs::read(&zebin(CALL, "tgllp", options, &[]).files(".", "bin")[0]).unwrap()
}

/// Newer compilers keep the DWARF of several kernels in one zebin.
#[test]
#[ignore = "needs ocloc"]
fn dwarf_follows_a_kernel_that_is_not_the_first_code_in_its_file() {
    let original = sample("-g -cl-opt-disable");
    let parsed = Zebin::parse(original.clone().into()).unwrap();
    let table = u64::from_le_bytes(original[40..48].try_into().unwrap()) as usize;
    let [code, spirv] =
        [".text.caller", ".spv"].map(|name| table + 64 * parsed.elf().section(name).unwrap().index);

    // The SPIR-V gets the code's flags and its place in the table.
    let mut moved = original.clone();
    moved[spirv..][..64].copy_from_slice(&original[code..][..64]);
    moved[code..][..8].copy_from_slice(&original[spirv..][..8]);
    assert_ne!(Zebin::parse(moved.clone().into()).unwrap().kernels().unwrap()[0].code.start, 0);

    let expected = variables(original).unwrap();
    assert_eq!(expected[0].len(), 3);
    assert_eq!(variables(moved).unwrap(), expected);
}

#[test]
#[ignore = "needs ocloc"]
fn a_damaged_zebin_gives_an_answer_or_an_error() {
    let mut random = fastrand::Rng::with_seed(8);
    for original in ["-g", "-g -cl-opt-disable"].map(sample) {
        let dwarf = Zebin::parse(original.clone().into())
            .unwrap()
            .elf()
            .section(".debug_info")
            .unwrap()
            .offset;
        let errors = (0..1000).filter(|_| {
            let mut bytes = original.clone();
            for _ in 0..3 {
                bytes[random.usize(dwarf as usize..original.len())] = random.u8(..);
            }
            variables(bytes).is_err()
        });
        assert!((100..950).contains(&errors.count()));
    }
}
