//! The `gpuobj` command.

mod commands;
mod help;
mod input;
mod output;
mod signals;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use commands::Cli;

fn main() -> ExitCode {
    signals::explain_truncation();
    let mut arguments = help::grouped(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches_mut(&mut arguments).unwrap_or_else(|error| error.exit());
    output::exit_status(cli.run())
}
