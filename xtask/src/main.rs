//! Project chores, run as `cargo xtask`.

mod dist;

use clap::Parser;

#[derive(Parser)]
enum Task {
    Dist(dist::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Dist(args) => args.run(),
    }
}
