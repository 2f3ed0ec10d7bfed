//! Finds the source lines of a pc: `cargo run --example source_line -- FILE TARGET PC`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, file, target, pc] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give FILE TARGET PC".into());
    };
    let pc = u64::from_str_radix(pc.trim_start_matches("0x"), 16)?;
    let input = gpuobj::open(file)?.target(target);
    for frame in &input.symbolize(&[pc])?[0].frames {
        println!("{} at {}", frame.function.as_deref().unwrap_or("??"), frame.place);
    }
    input.take_warnings().iter().for_each(|warning| eprintln!("{warning}"));
    Ok(())
}
