//! `gpuobj decode`

mod hex;

use std::io::{self, BufRead, BufReader, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use gpuobj_isa::{DecodeError, Decoder, Formatter};
use gpuobj_target::{TargetId, WaveSize};
use serde::Serialize;

use crate::input::address;
use crate::output::{self, Hex, JsonArray, style};
use hex::{Order, Reader};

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
    #[arg(short, long, value_name = "T")]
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

#[derive(Serialize)]
struct Row<'a> {
    line: u64,
    address: Hex,
    size: usize,
    text: Option<&'a str>,
    kind: Option<&'static str>,
    branch_target: Option<Hex>,
    #[serde(skip)]
    bytes: &'a [u8],
    #[serde(skip)]
    error: Option<DecodeError>,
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
                if may_wait {
                    out.flush()?;
                }
                Ok(())
            })?;
            out.flush()?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn decoder(&self) -> Decoder {
        let decoder = Decoder::new(self.target.processor());
        let decoder = if self.wave64 { decoder.with_wave_size(WaveSize::Wave64) } else { decoder };
        self.true16.map_or(decoder, |true16| decoder.with_true16(true16))
    }

    /// Gives each instruction, and whether the next may have to wait for more input.
    fn for_each_row(&self, mut visit: impl FnMut(&Row, bool) -> Result<()>) -> Result<()> {
        let order = self.bytes.then_some(Order::Bytes).or(self.words.then_some(Order::Words));
        let mut reader = Reader::new(order);
        if !self.hex.is_empty() {
            return self
                .decode_line(1, &reader.read(&self.hex.join(" "))?, |row| visit(row, false));
        }
        let (mut input, mut text, mut line) = (BufReader::new(io::stdin()), Vec::new(), 0);
        while input.read_until(b'\n', &mut text).context("standard input")? > 0 {
            line += 1;
            let bytes = reader.read(&String::from_utf8_lossy(&text));
            let bytes =
                output::or_report(bytes.with_context(|| format!("standard input, line {line}")));
            self.decode_line(line, &bytes.unwrap_or_default(), |row| {
                visit(row, input.buffer().is_empty())
            })?;
            text.clear();
        }
        Ok(())
    }

    fn decode_line(
        &self,
        line: u64,
        mut rest: &[u8],
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let (decoder, mut formatter, mut address) =
            (self.decoder(), Formatter::new(), self.address);
        while !rest.is_empty() {
            let decoded = decoder.decode(rest);
            let instruction = decoded.as_ref().ok();
            let size = instruction.map_or(rest.len().min(4), |instruction| instruction.size());
            visit(&Row {
                line,
                address: Hex(address),
                size,
                text: instruction.map(|instruction| formatter.format(instruction)),
                kind: instruction.map(|instruction| instruction.flow().name()),
                branch_target: instruction.and_then(|i| i.branch_target(address)).map(Hex),
                bytes: &rest[..size],
                error: decoded.err(),
            })?;
            (rest, address) = (&rest[size..], address.wrapping_add(size as u64));
        }
        Ok(())
    }
}

fn print(row: &Row, out: &mut impl Write) -> io::Result<()> {
    let comment = match row.text {
        Some(text) => {
            write!(out, "{text}")?;
            row.branch_target.map(|target| format!("{:#x}", target.0))
        }
        None => {
            write!(out, "{}", gpuobj_analysis::data_directive(row.bytes))?;
            row.error.map(|error| error.to_string())
        }
    };
    comment.iter().try_for_each(|comment| {
        write!(out, "  {}", style::paint(style::DIM, format_args!("// {comment}")))
    })?;
    writeln!(out)
}
