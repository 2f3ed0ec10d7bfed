//! `gpuobj symbolize`

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use gpuobj::pasted::{Lines, address};
use gpuobj::symbolize::{Data, Options, Place, Row};

use crate::input::Filters;
use crate::output::style::{HEADING, paint};
use crate::output::{self, JsonArray, JsonRows, escape};

/// Find the function, source line and inline frames, or the variable, at an address
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj symbolize librocrand.so --target gfx1030 0x78f00
  gpuobj symbolize 'file:///lib/librocrand.so#offset=12926976&size=1642416' \\
      --load-bias 0x7f3a40000000 0x7f3a40078f00          a pc from a fault report
  gpuobj symbolize kernels.hsaco --kernel saxpy 0x40    an offset into a kernel
  gpuobj symbolize kernels.hsaco --json < samples.txt   many addresses")]
pub struct Args {
    /// A file, a file:// URI, or - for standard input
    file: PathBuf,
    /// Hexadecimal, with or without 0x. With none, they are read from standard input
    #[arg(value_name = "ADDRESS")]
    addresses: Vec<String>,
    #[command(flatten)]
    filters: Filters,
    /// Where the code object was loaded, to subtract from each address
    #[arg(long, value_name = "ADDRESS", value_parser = address::one)]
    load_bias: Option<u64>,
    /// Also show where each source variable in scope is (Intel only)
    #[arg(long)]
    variables: bool,
    /// Print names as they are mangled
    #[arg(long)]
    no_demangle: bool,
    /// Print a JSON array, with a row for each address
    #[arg(long)]
    json: bool,
}

const UNKNOWN: &str = "??";

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(
            self.file != *"-" || !self.addresses.is_empty(),
            "standard input holds the file, so give the addresses as arguments"
        );
        let mut options = Options::default();
        options.load_bias = self.load_bias.unwrap_or(0);
        options.variables = self.variables;
        options.mangled = self.no_demangle;
        // Freeing its tables one by one, just before the process ends, would be time lost.
        let symbolizer = ManuallyDrop::new(self.filters.open(&self.file)?.symbolizer(options)?);

        if self.json {
            let mut array = JsonArray::new();
            self.for_each_batch(|batch| {
                Ok(array.append(JsonRows::of(symbolizer.symbolize(batch)?))?)
            })?;
            array.finish()?;
        } else {
            let mut out = output::stdout();
            self.for_each_batch(|batch| {
                symbolizer.symbolize(batch)?.iter().try_for_each(|row| write(row, &mut out))?;
                Ok(out.flush()?)
            })?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Gives the addresses that are at hand, before reading on could wait.
    fn for_each_batch(&self, mut visit: impl FnMut(&[u64]) -> Result<()>) -> Result<()> {
        let mut batch = Vec::new();
        if !self.addresses.is_empty() {
            let mut is_any_refused = false;
            for line in self.addresses.iter().flat_map(|text| text.split(['\n', '\r'])) {
                let read = address::read_line(line, &mut batch).map_err(Into::into);
                is_any_refused |= output::or_report(read).is_none();
            }
            ensure!(is_any_refused || !batch.is_empty(), "the arguments hold no address");
            return visit(&batch);
        }
        let mut lines = Lines::new("standard input", io::stdin());
        while let Some(line) = lines.next_line()? {
            let read = address::read_line(&line.text, &mut batch);
            output::or_report(read.map_err(|error| line.error(error).into()));
            if line.is_last_at_hand {
                visit(&std::mem::take(&mut batch))?;
            }
        }
        Ok(())
    }
}

fn write(row: &Row, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}", paint(HEADING, row.address))?;
    for (depth, frame) in row.frames.iter().enumerate() {
        let function = escape(frame.function.as_deref().unwrap_or(UNKNOWN));
        let note = if depth + 1 < row.frames.len() { " (inlined)" } else { "" };
        let gap = if depth < 10 { "  " } else { " " };
        put(out, ["  #", itoa::Buffer::new().format(depth), gap, &function, note, "\n"])?;
        write_place(&frame.place, "at", out)?;
    }
    if let Some(Data { name, offset, size, place, .. }) = &row.data {
        writeln!(out, "  data {}+{offset:#x} ({size} bytes)", escape(name))?;
        write_place(place, "declared at", out)?;
    } else if row.frames.is_empty() {
        writeln!(out, "  {UNKNOWN} (in no function or variable)")?;
    }
    for variable in row.variables.iter().flatten() {
        let type_name = variable.type_name.as_deref().unwrap_or(UNKNOWN);
        let location = variable.location.as_deref().unwrap_or("optimized out");
        writeln!(out, "  {}", escape(&format!("{type_name} {}: {location}", variable.name)))?;
    }
    Ok(())
}

fn write_place(place: &Place, lead: &str, out: &mut impl Write) -> io::Result<()> {
    let (Some(file), Some(line)) = (&place.file, place.line) else { return Ok(()) };
    put(out, ["      ", lead, " ", &escape(file), ":", itoa::Buffer::new().format(line)])?;
    if let Some(column @ 1..) = place.column {
        put(out, [":", itoa::Buffer::new().format(column)])?;
    }
    put(out, ["\n"])
}

/// A profile has millions of frames, and `write!` takes longer over one than finding it does.
fn put<const N: usize>(out: &mut impl Write, pieces: [&str; N]) -> io::Result<()> {
    pieces.iter().try_for_each(|piece| out.write_all(piece.as_bytes()))
}
