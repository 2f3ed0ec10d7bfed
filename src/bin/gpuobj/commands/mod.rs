//! The subcommands. Each has a file, with its `Args` and their `run`.

mod analyze;
mod bundle;
mod cfg;
mod check;
mod compile;
mod core;
mod decode;
mod diff;
mod disasm;
mod doctor;
mod extract;
mod fault;
mod generate;
mod kernels;
mod lint;
mod list;
mod metadata;
mod prune;
mod registers;
mod replace;
mod report;
mod size;
mod symbolize;
mod symbols;
mod targets;
mod visa;

use std::process::ExitCode;

/// Opens anything that holds GPU code and answers questions about it, with no GPU, ROCm or LLVM
#[derive(clap::Parser)]
#[command(version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print long results straight to the terminal, and not through $GPUOBJ_PAGER, $PAGER or less
    #[arg(long, global = true, display_order = 900)]
    no_pager: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    List(list::Args),
    Kernels(kernels::Args),
    Symbols(symbols::Args),
    Metadata(metadata::Args),
    Extract(extract::Args),
    Disasm(disasm::Args),
    Analyze(analyze::Args),
    Decode(decode::Args),
    Symbolize(symbolize::Args),
    Check(check::Args),
    Lint(lint::Args),
    Size(size::Args),
    Diff(diff::Args),
    Cfg(cfg::Args),
    Report(report::Args),
    Prune(prune::Args),
    Bundle(bundle::Args),
    Replace(replace::Args),
    Compile(compile::Args),
    Doctor(doctor::Args),
    Targets(targets::Args),
    Registers(registers::Args),
    Core(core::Args),
    Fault(fault::Args),
    Visa(visa::Args),
    Generate(generate::Args),
}

impl Cli {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        // These answer each line of standard input as it comes, which a pager would get in the way of.
        let is_dialogue = matches!(self.command, Command::Decode(_) | Command::Symbolize(_));
        if !self.no_pager && !is_dialogue {
            crate::output::pager::allow();
        }
        match self.command {
            Command::List(args) => args.run(),
            Command::Kernels(args) => args.run(),
            Command::Symbols(args) => args.run(),
            Command::Metadata(args) => args.run(),
            Command::Extract(args) => args.run(),
            Command::Disasm(args) => args.run(),
            Command::Analyze(args) => args.run(),
            Command::Decode(args) => args.run(),
            Command::Symbolize(args) => args.run(),
            Command::Check(args) => args.run(),
            Command::Lint(args) => args.run(),
            Command::Size(args) => args.run(),
            Command::Diff(args) => args.run(),
            Command::Cfg(args) => args.run(),
            Command::Report(args) => args.run(),
            Command::Prune(args) => args.run(),
            Command::Bundle(args) => args.run(),
            Command::Replace(args) => args.run(),
            Command::Compile(args) => args.run(),
            Command::Doctor(args) => args.run(),
            Command::Targets(args) => args.run(),
            Command::Registers(args) => args.run(),
            Command::Core(args) => args.run(),
            Command::Fault(args) => args.run(),
            Command::Visa(args) => args.run(),
            Command::Generate(args) => args.run(),
        }
    }
}
