//! `gpuobj fault`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use gpuobj::fault::{Message, Report};
use gpuobj::text::counted;

use crate::input::{Inspection, opener};
use crate::output;
use crate::output::groups::{self, write_fact};
use crate::output::style::{BAD, paint};

/// Explain the log of a GPU fault, and trace the debug agent's waves to their source lines
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  HSA_TOOLS_LIB=librocm-debug-agent.so.2 HSA_ENABLE_DEBUG=1 ./app 2>fault.log
  gpuobj fault fault.log                  culprits, source lines and call stacks
  gpuobj fault fault.log build/app        the same, if the program has moved or loads code from memory
  dmesg | gpuobj fault -                  what the driver's page faults mean")]
pub struct Args {
    /// The output of the debug agent, the runtime or the kernel; - for standard input
    log: PathBuf,
    /// Programs, libraries, code objects or folders that hold the code which ran
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    inspection: Inspection,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let report = opener().fault(&self.log, &self.inspection.options(&self.files))?;
        if self.json {
            output::print_json(&report)?;
        } else {
            let mut out = output::stdout();
            write(&mut out, &report)?;
            out.flush()?;
        }
        if report.is_empty() {
            bail!(
                "{}: no GPU fault in this log: it has no wave from the debug agent, and no fault \
                 message from the runtime or the kernel",
                self.log.display()
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    groups::write(out, &report.groups, &report.code_objects)?;
    report.messages.iter().try_for_each(|message| write_message(out, message))?;
    if report.more_messages > 0 {
        writeln!(
            out,
            "and {} like these\n",
            counted(report.more_messages as usize, "more message")
        )?;
    }
    report.next_steps.iter().try_for_each(|step| writeln!(out, "{step}"))?;
    match report.groups.iter().map(|group| group.waves.len()).sum() {
        0 => Ok(()),
        waves => writeln!(out, "{} in all", counted(waves, "wave")),
    }
}

fn write_message(out: &mut impl Write, message: &Message) -> io::Result<()> {
    let times =
        if message.count > 1 { format!(", {} times", message.count) } else { String::new() };
    writeln!(out, "{} (line {}{times})", paint(BAD.bold(), message.summary), message.line)?;
    if let Some(kernel) = &message.kernel {
        write_fact(out, "kernel", &gpuobj_demangle::kernel_name(kernel))?;
    }
    for field in &message.fields {
        let meaning = field.meaning.map(|meaning| format!(": {meaning}")).unwrap_or_default();
        write_fact(out, &field.name.replace('_', " "), &format!("{}{meaning}", field.value))?;
    }
    writeln!(out)
}
