//! `gpuobj symbolize`

mod answer;

use std::io::{self, BufRead, BufReader, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use gpuobj_intel::SourceVariables;
use gpuobj_symbolize::Symbolizer;

use self::answer::{Answer, Data, Frame, Name, Place};
use crate::input::{Chosen, Inputs, Item, KernelFilter, TargetFilter, address, demangle_all};
use crate::output::{self, Hex, JsonArray};

/// Find the function, source line and inline frames of code addresses, and the variable of data addresses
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
    targets: TargetFilter,
    #[command(flatten)]
    kernel: KernelFilter,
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

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(
            self.file != *"-" || !self.addresses.is_empty(),
            "standard input holds the file, so give the addresses as arguments"
        );
        let (Chosen { item, object }, kernel) = self.choose()?;
        let symbolizer = Symbolizer::new(&*object).map_err(|error| item.error(error))?;
        let variables = self.variables.then(|| SourceVariables::new(&*object));
        let variables = variables.transpose().map_err(|error| item.error(error))?;
        if !symbolizer.has_debug_info() {
            let advice =
                object.as_amd().map_or(gpuobj_intel::NO_DWARF_ADVICE, |_| "compile with -g");
            output::warn(format!(
                "{}: no DWARF, so only symbols are named; {advice}",
                item.label()
            ));
        }
        let resolver = Resolver {
            item,
            symbolizer: &symbolizer,
            variables,
            kernel,
            load_bias: self.load_bias.unwrap_or(0),
            demangles: !self.no_demangle,
        };

        if self.json {
            let mut array = JsonArray::new();
            self.for_each_batch(|batch| {
                resolver.answers(batch).iter().try_for_each(|answer| array.push(answer))
            })?;
            array.finish()?;
        } else {
            let mut out = output::stdout();
            self.for_each_batch(|batch| {
                resolver.answers(batch).iter().try_for_each(|answer| answer.write(&mut out))?;
                Ok(out.flush()?)
            })?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The code object, and the kernel's code if addresses are offsets into one.
    fn choose(&self) -> Result<(Chosen, Option<Range<u64>>)> {
        let inputs = Inputs::one(&self.file)?;
        if !self.kernel.is_given() {
            let chosen = inputs.one_object(&self.targets)?;
            // Each of Intel's kernels starts at 0, so an address alone could be in any of them.
            let count = || chosen.object.kernels().map_or(0, |kernels| kernels.len());
            if chosen.object.as_amd().is_some() || count() == 0 {
                return Ok((chosen, None));
            }
        }
        let (chosen, kernel) = inputs.one_kernel(&self.targets, &self.kernel)?;
        Ok((chosen, Some(kernel.code)))
    }

    /// Gives the addresses that are at hand, before reading on could wait.
    fn for_each_batch(&self, mut visit: impl FnMut(&[u64]) -> Result<()>) -> Result<()> {
        const BATCH_BYTES: usize = 256 << 10;
        if !self.addresses.is_empty() {
            let mut addresses =
                self.addresses.iter().flat_map(|text| address::all_in(text)).peekable();
            ensure!(addresses.peek().is_some(), "the arguments hold no address");
            return visit(&Vec::from_iter(addresses.filter_map(output::or_report)));
        }
        let (mut input, mut line) =
            (BufReader::with_capacity(BATCH_BYTES, io::stdin()), Vec::new());
        let (mut number, mut batch) = (0u64, Vec::new());
        while input.read_until(b'\n', &mut line).context("standard input")? > 0 {
            number += 1;

            for address in address::all_in(&String::from_utf8_lossy(&line)) {
                let address = address.with_context(|| format!("standard input, line {number}"));
                batch.extend(output::or_report(address));
            }
            line.clear();
            if !input.buffer().contains(&b'\n') {
                visit(&std::mem::take(&mut batch))?;
            }
        }
        Ok(())
    }
}

/// Answers for addresses as the user gives them. Damage is reported, and what is left is used.
struct Resolver<'a> {
    item: Item,
    symbolizer: &'a Symbolizer,
    variables: Option<SourceVariables>,
    kernel: Option<Range<u64>>,
    load_bias: u64,
    demangles: bool,
}

impl Resolver<'_> {
    /// Works in the order of the addresses, where each search finds its tables still in the cache.
    fn answers(&self, batch: &[u64]) -> Vec<Answer<'_>> {
        let mut located: Vec<_> = batch.iter().map(|&given| self.locate(given)).zip(0..).collect();
        located.sort_unstable();
        let answer = |(address, index): (_, usize)| (index, self.answer(batch[index], address));
        let mut answers: Vec<_> = located.into_iter().map(answer).collect();
        answers.sort_by_cached_key(|&(index, _)| index);
        answers.into_iter().map(|(_, answer)| answer).collect()
    }

    fn answer(&self, given: u64, address: Option<u64>) -> Answer<'_> {
        let variables = self.variables.is_some().then(Vec::new);
        let mut answer = Answer { address: Hex(given), frames: Vec::new(), data: None, variables };
        let Some(address) = address else { return answer };
        let Self { item, symbolizer, variables, .. } = self;
        let damage = |error| output::report(item.error(error));

        let symbol = symbolizer.symbol(address);
        let frames = match symbolizer.frames(address) {
            Ok(frames) => {
                frames.into_iter().map(|frame| (frame.function, frame.location)).collect()
            }
            Err(error) => {
                damage(error);
                Vec::from_iter(symbol.map(|symbol| (Some(symbol.name.as_str().into()), None)))
            }
        };
        answer.frames = (frames.into_iter())
            .map(|(name, location)| Frame {
                function: name.map(|name| self.name(&name)),
                place: Place(location),
            })
            .collect();
        answer.data = symbol.filter(|symbol| !symbol.is_code).map(|symbol| Data {
            name: self.name(&symbol.name),
            offset: address - symbol.address,
            size: symbol.size,
            place: Place(symbolizer.declaration(symbol).map_err(damage).ok().flatten()),
        });
        if let Some(variables) = variables {
            let found = output::or_report(variables.at(address).map_err(|error| item.error(error)));
            answer.variables = Some(found.into_iter().flatten().map(Into::into).collect());
        }
        answer
    }

    fn name(&self, mangled: &str) -> Name {
        match self.demangles {
            true => Name::Demangled(demangle_all([mangled]).remove(0)),
            false => Name::Mangled(mangled.to_owned()),
        }
    }

    /// The code object's own address. One that is outside it gets a warning.
    fn locate(&self, given: u64) -> Option<u64> {
        let address = given.wrapping_sub(self.load_bias);
        let warning = match &self.kernel {
            Some(code) => {
                let size = code.end.saturating_sub(code.start);
                if address < size {
                    return Some(code.start + address);
                }
                format!("{given:#x} is outside the kernel, whose code has {size:#x} bytes")
            }
            None if self.symbolizer.is_code(address) => return Some(address),
            None if self.symbolizer.symbol(address).is_some() => return Some(address),
            None => match self.load_bias {
                0 => format!(
                    "{given:#x} is outside the code; a pc from a running process needs --load-bias"
                ),
                bias if given < bias => {
                    format!("{given:#x} is outside the code: it is below the load bias")
                }
                _ => {
                    format!("{given:#x} is outside the code: less the load bias it is {address:#x}")
                }
            },
        };
        output::warn(format!("{}: {warning}", self.item.label()));
        None
    }
}
