//! `gpuobj decode`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use gpuobj::TargetId;
use gpuobj::decode::{Decoder, Row};
use gpuobj::pasted::bytes::{Order, Reader, Reading};
use gpuobj::pasted::{Lines, address};
use gpuobj::target::WaveSize;

use crate::output::{self, JsonArray, style};

/// Decode raw bytes, as debuggers and logs show them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj decode --target gfx90a f2 04 02 02              bytes, in memory order
  gpuobj decode --target gfx90a '[0xf2,0x04,0x02,0x02]'  as llvm-mc shows them
  gpuobj decode --target gfx1030 D5030001 00020501       32-bit words, as llvm-objdump shows them
  gpuobj decode --target gfx1100 --json < trace.txt      each line on its own")]
pub struct Args {
    /// The processor or target ID
    #[arg(short, long, value_name = "T", value_parser = TargetId::lookup)]
    target: TargetId,
    /// Bytes or 32-bit words in hex [default: each line of standard input]
    hex: Vec<String>,
    /// Decode for 64 lanes, where the default is 32 (gfx10 and later)
    #[arg(long)]
    wave64: bool,
    /// Show 16-bit operands as halves of registers [default: true on gfx11, false on gfx12]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    true16: Option<bool>,
    /// Read a group of eight digits as four bytes in memory order
    #[arg(long, conflicts_with = "words")]
    bytes: bool,
    /// Read a group of eight digits as a 32-bit word
    #[arg(long)]
    words: bool,
    /// The address of each line's first byte, for branch targets
    #[arg(long, value_parser = address::one, default_value = "0")]
    address: u64,
    /// Print a JSON array, with a row for each instruction
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        if self.json {
            let mut array = JsonArray::new();
            self.for_each_row(|row, _| array.push(row))?;
            array.finish()?;
        } else {
            let mut out = output::stdout();
            self.for_each_row(|row, may_wait| {
                print(row, &mut out)?;
                if may_wait { out.flush() } else { Ok(()) }
            })?;
            out.flush()?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn decoder(&self) -> Decoder {
        let decoder = Decoder::new(self.target).address(self.address);
        let decoder = if self.wave64 { decoder.wave_size(WaveSize::Wave64) } else { decoder };
        self.true16.map_or(decoder, |true16| decoder.true16(true16))
    }

    /// Gives each instruction, and whether the next may have to wait for more input.
    fn for_each_row(&self, mut visit: impl FnMut(&Row, bool) -> io::Result<()>) -> Result<()> {
        let order = self.bytes.then_some(Order::Bytes).or(self.words.then_some(Order::Words));
        let mut reader = Reader::new(order);
        let decoder = self.decoder();
        let mut decode = |reading: Reading, line, may_wait| {
            reading.guess.iter().for_each(output::warn);
            decoder.rows(line, &reading.bytes, self.json).try_for_each(|row| visit(&row, may_wait))
        };
        if !self.hex.is_empty() {
            return Ok(decode(reader.read_all(&self.hex.join(" "))?, 1, false)?);
        }
        let mut lines = Lines::new("standard input", io::stdin());
        while let Some(line) = lines.next_line()? {
            let reading = reader.read(&line.text).map_err(|error| line.error(error).into());
            decode(
                output::or_report(reading).unwrap_or_default(),
                line.number,
                line.is_last_at_hand,
            )?;
        }
        Ok(())
    }
}

fn print(row: &Row, out: &mut impl Write) -> io::Result<()> {
    let (text, comment) = match &row.invalid {
        Some((directive, error)) => (&**directive, Some(error.to_string())),
        None => {
            (row.text.as_deref().unwrap_or_default(), row.branch_target.map(|at| at.to_string()))
        }
    };
    write!(out, "{text}")?;
    if let Some(comment) = comment {
        write!(out, "  {}", style::paint(style::DIM, format_args!("// {comment}")))?;
    }
    writeln!(out)
}
