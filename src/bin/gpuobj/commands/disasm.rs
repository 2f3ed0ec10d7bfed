//! `gpuobj disasm`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use gpuobj_analysis::Error;
use gpuobj_analysis::listing::{Listing, Sources};
use gpuobj_object::CodeObject;
use gpuobj_symbolize::Symbolizer;
use gpuobj_target::WaveSize;

use crate::input::{Inputs, Item, KernelFilter, TargetFilter};
use crate::output::{self, style};

/// Disassemble kernels and device functions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpuobj disasm app -t gfx90a -k saxpy            one kernel, with labels and loop heads
  gpuobj disasm app -t gfx90a -k saxpy --source   with its source lines
  gpuobj disasm app --source-map /build=src       sources that have moved since the build
  gpuobj disasm kernel.hsaco --style objdump      what llvm-objdump -d prints")]
pub struct Args {
    /// A file, a file:// URI, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    targets: TargetFilter,
    #[command(flatten)]
    kernels: KernelFilter,
    /// How the listing looks
    #[arg(long, value_enum, default_value_t = Style::Annotated, ignore_case = true)]
    style: Style,
    /// Put source lines among the instructions, or their locations where a file is absent
    #[arg(short = 'S', long)]
    source: bool,
    /// Look for the sources that were compiled under FROM under TO. Implies --source. May repeat
    #[arg(long, value_name = "FROM=TO", value_parser = parse_source_map)]
    source_map: Vec<(String, PathBuf)>,
    /// Decode for waves of 64 lanes, whatever the descriptors or LLVM's defaults say
    #[arg(long)]
    wave64: bool,
    /// Show halves of registers (v1.h) throughout, on the processors that have them
    #[arg(long)]
    true16: bool,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum Style {
    /// Labels, loop heads, demangled names and each kernel's own wave size
    Annotated,
    /// The text of llvm-objdump -d
    Objdump,
}

fn parse_source_map(text: &str) -> Result<(String, PathBuf)> {
    let (from, to) = text.split_once('=').context("give it as FROM=TO")?;
    Ok((from.to_owned(), to.into()))
}

impl Args {
    fn shows_source(&self) -> bool {
        self.source || !self.source_map.is_empty()
    }

    pub fn run(self) -> Result<ExitCode> {
        ensure!(
            self.style == Style::Annotated || !self.shows_source(),
            "--style objdump has no source lines: leave out either it or --source"
        );
        let inputs = Inputs::one(&self.file)?;
        let selection = self.kernels.select_functions(&[&inputs], &self.targets)?;
        let mut sources = Sources::new();
        self.source_map.iter().for_each(|(from, to)| sources.remap(from, to));

        let choose = |_: &Item, object: &Arc<dyn CodeObject>| {
            let functions = self.kernels.is_given().then(|| object.functions()).transpose()?;
            let chosen = functions.map(|functions| {
                let chosen = functions.iter().filter(|function| selection.contains(&function.name));
                chosen.map(|function| function.address..function.code.end).collect::<Vec<_>>()
            });
            Ok((object.clone(), chosen))
        };
        let (mut out, mut is_first) = (output::stdout(), true);
        inputs.for_each_object(&self.targets, choose, |item, (object, chosen)| {
            let listing = match chosen {
                Some(chosen) if chosen.is_empty() => return Ok(()),
                Some(chosen) => Listing::new(&*object).only(chosen),
                None => Listing::new(&*object),
            };
            let listing =
                listing.wave_size(self.wave64.then_some(WaveSize::Wave64)).true16(self.true16);
            let result = match self.style {
                Style::Objdump => listing.write_objdump(&objdump_name(item), &mut out),
                Style::Annotated => {
                    let gap = if std::mem::take(&mut is_first) { "" } else { "\n" };
                    let heading = format!("; {}", item.heading());
                    writeln!(out, "{gap}{}", style::paint(style::HEADING, output::fit(&heading)))?;
                    self.write_annotated(item, &*object, listing, &sources, &mut out)
                }
            };
            out.flush()?;
            match result {
                Err(Error::Output(error)) => return Err(error.into()),
                Err(error) => output::report(item.error(error)),
                Ok(()) => {}
            }
            Ok(())
        })?;

        if let [first, others @ ..] = &sources.missing()[..] {
            let others = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            output::warn(format!(
                "cannot read the source file {first}{others}; if it has moved, give --source-map FROM=TO"
            ));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn write_annotated(
        &self,
        item: &Item,
        object: &dyn CodeObject,
        listing: Listing,
        sources: &Sources,
        out: &mut (dyn Write + Send),
    ) -> Result<(), Error> {
        let listing = listing.color(style::is_on()).width(output::width());
        if !self.shows_source() {
            return listing.write(out);
        }
        let symbolizer = Symbolizer::new(object)?;
        if !symbolizer.has_debug_info() {
            let (file, target) = (&item.file, item.target_name());
            output::warn(format!(
                "{file}: no debug info for {target}, so no source lines; compile with -g"
            ));
        }
        listing.source(&symbolizer, sources).write(out)
    }
}

/// llvm-objdump takes only bare code objects, and names them as they were given.
fn objdump_name(item: &Item) -> String {
    match (item.entry.place(), &*item.file) {
        ("", "-") => "<stdin>".to_owned(),
        ("", file) => file.to_owned(),
        _ => item.entry.uri().map_or_else(|| item.label(), |uri| uri.to_string()),
    }
}
