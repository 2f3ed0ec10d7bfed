//! The `gpuobj` command.

mod commands;
mod input;
mod output;
mod parallel;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    output::exit_status(commands::Cli::parse().run())
}
