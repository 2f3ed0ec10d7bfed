//! The `gpuobj` command.

mod commands;
mod input;
mod output;
mod signals;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    signals::explain_truncation();
    output::exit_status(commands::Cli::parse().run())
}
