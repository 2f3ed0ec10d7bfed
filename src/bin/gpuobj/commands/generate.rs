//! `gpuobj generate`: man pages and shell completions.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::CommandFactory;

use super::Cli;

/// Write man pages or shell completions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj generate man ~/.local/share/man/man1
  gpuobj generate completions bash > ~/.local/share/bash-completion/completions/gpuobj")]
pub struct Args {
    #[command(subcommand)]
    what: What,
}

#[derive(clap::Subcommand)]
enum What {
    /// Write a man page for each command into a folder
    Man {
        /// The folder, which is made if it is missing
        dir: PathBuf,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self.what {
            What::Man { dir } => std::fs::create_dir_all(&dir)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &dir))
                .with_context(|| format!("cannot write man pages to {}", dir.display()))?,
            What::Completions { shell } => {
                // clap_complete panics on a failed write, such as to a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "gpuobj", &mut script);
                std::io::stdout().write_all(&script)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
