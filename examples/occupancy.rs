//! Lists a library's kernels with their occupancy: `cargo run --example occupancy -- FILE TARGET`.

fn main() -> gpuobj::Result<()> {
    let [_, file, target] = &Vec::from_iter(std::env::args())[..] else {
        panic!("give FILE TARGET")
    };
    for kernel in gpuobj::open(file)?.target(target).kernels()? {
        println!("{:?} waves: {}", kernel.occupancy, kernel.demangled);
    }
    Ok(())
}
