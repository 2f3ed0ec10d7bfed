//! Project chores, run as `cargo xtask`.

mod dist;
mod effects;
mod llvm;
mod sweep;
mod tables;
mod vectors;

use clap::Parser;

#[derive(Parser)]
enum Task {
    Dist(dist::Args),
    Comgr(dist::comgr::Args),
    Tables(tables::Args),
    /// Make the table of what each opcode reads and writes again from LLVM 22
    Effects,
    Sweep(sweep::Args),
    /// Record LLVM's answers for the decoder's tests
    Vectors,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Dist(args) => args.run(),
        Task::Comgr(args) => args.run(),
        Task::Tables(args) => args.run(),
        Task::Effects => effects::write(),
        Task::Sweep(args) => args.run(),
        Task::Vectors => vectors::write(),
    }
}
