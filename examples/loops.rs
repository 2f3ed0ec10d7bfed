//! Counts the instructions in each loop, through the model of typed instructions that the commands
//! share: `cargo run --example loops -- FILE TARGET`.

use gpuobj::analysis::model::Program;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, file, target] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give FILE TARGET".into());
    };
    let object = gpuobj::open(file)?.target(target).code_object()?;
    let program = Program::new(&*object)?;
    for routine in program.routines() {
        let function = program.function(routine.id);
        for found in function.loops() {
            let blocks = function.loop_blocks(found.id).iter();
            let count: usize = blocks.map(|&id| function.blocks()[id].insts.len()).sum();
            println!("{}: {count} instructions in {}", gpuobj::demangle(&routine.name), found.head);
        }
    }
    Ok(())
}
