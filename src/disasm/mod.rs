//! Listings of kernels and device functions.
//!
//! ```
//! let saxpy = gpuobj::open("samples/saxpy.hipfb")?.target("gfx90a").kernel("saxpy");
//! let mut listing = Vec::new();
//! saxpy.write_listing(&Default::default(), &mut listing)?;
//! assert!(String::from_utf8_lossy(&listing).contains("s_cbranch_execz .LBB2"));
//! # Ok::<(), gpuobj::Error>(())
//! ```

mod assembly;
mod rows;
mod unread;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use gpuobj_analysis::listing::{Listing, Sources};
use gpuobj_object::{CodeObject, escape};
use gpuobj_symbolize::Symbolizer;
use gpuobj_target::WaveSize;

use crate::input::Vendor;
use crate::text::cut_end;
use crate::{Error, Input, Item, Result};
pub use rows::Row;
pub(crate) use unread::Unread;

/// How a listing looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Style {
    /// Labels, loop heads, demangled names and each kernel's own wave size
    #[default]
    Annotated,
    /// The text of llvm-objdump -d
    Objdump,
    /// One code object as source that clang 22 assembles to the same code
    Asm,
}

/// What a listing shows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// How it looks.
    pub style: Style,
    /// Puts source lines among the instructions, or their locations where a file is absent.
    pub source: bool,
    /// For each pair, looks under the second for the sources that were compiled under the first.
    pub source_map: Vec<(String, PathBuf)>,
    /// Shows the live registers before each instruction, and what each wait is for.
    pub live: bool,
    /// Decodes for this wave size, whatever the descriptors or LLVM's defaults say.
    pub wave_size: Option<WaveSize>,
    /// Shows halves of registers throughout, on the processors that have them.
    pub true16: bool,
    /// Uses a terminal's colours.
    pub color: bool,
    /// Cuts names and comments to this many columns.
    pub width: Option<usize>,
}

impl Input {
    /// Writes the listing of each code object. A kernel filter also chooses among device functions.
    pub fn write_listing(&self, options: &Options, out: &mut (dyn Write + Send)) -> Result<()> {
        let extra = [
            (options.source, "source lines", "--source"),
            (options.live, "live registers", "--live"),
        ];
        if options.style != Style::Annotated
            && let Some((_, what, flag)) = extra.iter().find(|(is_asked_for, ..)| *is_asked_for)
        {
            let style = if options.style == Style::Asm { "asm" } else { "objdump" };
            return Err(Error::invalid(format!(
                "--style {style} has no {what}: leave out either it or {flag}"
            )));
        }
        if options.style == Style::Asm {
            return self.write_assembly(options, out);
        }
        let mut sources = Sources::new();
        options.source_map.iter().for_each(|(from, to)| sources.remap(from, to));
        let mut gap = "";
        let is_plain = options.style == Style::Annotated && !options.live;
        let readable: &[_] = if is_plain { &[Vendor::Amd, Vendor::Intel] } else { &[Vendor::Amd] };
        self.for_each_listing(options, readable, |item, object, listing| {
            let result = match options.style {
                Style::Objdump => listing.write_objdump(&objdump_name(item), out),
                _ => {
                    writeln!(
                        out,
                        "{}{}",
                        std::mem::replace(&mut gap, "\n"),
                        heading(item, options)
                    )?;
                    let listing =
                        listing.color(options.color).width(options.width).live(options.live);
                    match options.source {
                        true => self.symbolizer_for_lines(item, object).and_then(|symbolizer| {
                            listing.source(&symbolizer, &sources).write(out)
                        }),
                        false => listing.write(out),
                    }
                }
            };
            out.flush()?;
            match result {
                Err(gpuobj_analysis::Error::Output(error)) => Err(error.into()),
                Err(error) => self.reporter().damage(item.error(error)),
                Ok(()) => Ok(()),
            }
        })?;
        self.warn_of_missing(&sources);
        Ok(())
    }

    /// Gives `visit` each code object that has a chosen function, with the listing of those.
    fn for_each_listing(
        &self,
        options: &Options,
        readable: &[Vendor],
        mut visit: impl FnMut(&Item, &dyn CodeObject, Listing) -> Result<()>,
    ) -> Result<()> {
        let selection = self.select_functions()?;
        let choose = |_: &Item, object: &Arc<dyn CodeObject>| {
            let functions = self.has_kernel_filter().then(|| object.functions()).transpose()?;
            let chosen = functions.map(|functions| {
                let chosen = functions.iter().filter(|function| selection.contains(&function.name));
                chosen.map(|function| function.address..function.code.end).collect::<Vec<_>>()
            });
            Ok((object.clone(), chosen))
        };
        let mut unread = Unread::default();
        self.for_each_object(choose, |item, (object, chosen)| {
            let listing = match chosen {
                Some(chosen) if chosen.is_empty() => return Ok(()),
                _ if !unread.admits(item, readable) => return Ok(()),
                Some(chosen) => Listing::new(&*object).only(chosen),
                None => Listing::new(&*object),
            };
            visit(item, &*object, listing.wave_size(options.wave_size).true16(options.true16))
        })?;
        unread.report(self)
    }

    fn symbolizer_for_lines(
        &self,
        item: &Item,
        object: &dyn CodeObject,
    ) -> Result<Symbolizer, gpuobj_analysis::Error> {
        let symbolizer = Symbolizer::new(object)?;
        if !symbolizer.has_debug_info() {
            let target = item.target_name();
            self.reporter().warn(format!(
                "{}: no debug info for {target}, so no source lines; compile with -g",
                item.file
            ));
        }
        Ok(symbolizer)
    }

    pub(crate) fn warn_of_missing(&self, sources: &Sources) {
        let missing = sources.missing();
        let Some((first, others)) = missing.split_first() else { return };
        let others = match others.len() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        self.reporter().warn(format!(
            "cannot read the source file {first}{others}; if it has moved, give --source-map FROM=TO"
        ));
    }
}

fn heading(item: &Item, options: &Options) -> String {
    let text = format!("; {}", escape(&item.heading()));
    let text = cut_end(&text, options.width.unwrap_or(usize::MAX));
    let style = if options.color { anstyle::Style::new().bold() } else { anstyle::Style::new() };
    format!("{style}{text}{style:#}")
}

/// llvm-objdump takes only bare code objects, and names them as they were given.
fn objdump_name(item: &Item) -> String {
    match (item.entry.place(), &*item.file) {
        ("", "-") => "<stdin>".to_owned(),
        ("", file) => file.to_owned(),
        _ => item.entry.uri().map_or_else(|| item.label(), |uri| uri.to_string()),
    }
}
