//! Lists a library's kernels with their occupancy: `cargo run --example occupancy -- FILE TARGET`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, file, target] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give FILE TARGET".into());
    };
    for kernel in gpuobj::open(file)?.target(target).kernels()? {
        let waves = kernel.occupancy.map_or("unknown".into(), |waves| waves.to_string());
        println!("{waves} waves: {}", kernel.demangled);
    }
    Ok(())
}
