//! From an address to its function, source line and inline frames, or to its variable.
//!
//! ```
//! let saxpy = gpuobj::open("samples/saxpy.hipfb")?.target("gfx90a").kernel("saxpy");
//! // With a kernel, an address is an offset into it.
//! let row = &saxpy.symbolize(&[0x14])?[0];
//! assert_eq!(row.frames[0].place.line, Some(31));
//! # Ok::<(), gpuobj::Error>(())
//! ```

mod rows;
mod texts;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gpuobj_intel::SourceVariables;

pub use rows::{Data, Frame, Place, Row, Variable};

use self::texts::Texts;
use crate::input::Chosen;
use crate::{Hex, Input, Item, Result};

/// How addresses are read, and what the answers hold.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Where the code object was loaded, which is subtracted from each address.
    pub load_bias: u64,
    /// Also gives where each source variable in scope is. This is for Intel's code.
    pub variables: bool,
    /// Gives names as they are mangled.
    pub mangled: bool,
}

/// Answers for the addresses of one code object. It reads each part of the DWARF once.
pub struct Symbolizer {
    input: Input,
    item: Item,
    symbolizer: gpuobj_symbolize::Symbolizer,
    variables: Option<SourceVariables>,
    /// The kernel's code, if addresses are offsets into one.
    kernel: Option<Range<u64>>,
    options: Options,
}

impl Input {
    /// A row for each address in the one code object that the filters leave. With a kernel filter,
    /// the addresses are offsets into that kernel.
    pub fn symbolize(&self, addresses: &[u64]) -> Result<Vec<Row>> {
        self.symbolizer(Options::default())?.symbolize(addresses)
    }

    /// As [`Input::symbolize`], with options, and for addresses that come a few at a time.
    pub fn symbolizer(&self, options: Options) -> Result<Symbolizer> {
        let (Chosen { item, object }, kernel) = self.address_space()?;
        let symbolizer = gpuobj_symbolize::Symbolizer::new(&*object).map_err(|e| item.error(e))?;
        let variables = options.variables.then(|| SourceVariables::new(&*object));
        let variables = variables.transpose().map_err(|error| item.error(error))?;
        if let Some(vendor) = item.vendor().filter(|_| !symbolizer.has_debug_info()) {
            let (label, advice) = (item.label(), vendor.dwarf_advice());
            self.reporter().warn(format!("{label}: no DWARF, so only symbols are named; {advice}"));
        }
        Ok(Symbolizer { input: self.clone(), item, symbolizer, variables, kernel, options })
    }

    /// The code object, and the kernel's code if addresses are offsets into one.
    fn address_space(&self) -> Result<(Chosen, Option<Range<u64>>)> {
        if !self.has_kernel_filter() {
            let chosen = self.one_object()?;
            let has_kernels = || chosen.object.kernels().is_ok_and(|kernels| !kernels.is_empty());
            if !(chosen.item.vendor().is_some_and(|v| v.counts_from_each_kernel()) && has_kernels())
            {
                return Ok((chosen, None));
            }
        }
        let (chosen, kernel) = self.one_kernel()?;
        Ok((chosen, Some(kernel.code)))
    }
}

impl Symbolizer {
    /// A row for each address. One that is outside the code object gets an empty row and a warning.
    pub fn symbolize(&self, addresses: &[u64]) -> Result<Vec<Row>> {
        // In the order of the addresses, each search finds its tables still in the cache.
        let mut located: Vec<_> =
            addresses.iter().map(|&given| self.locate(given)).zip(0..).collect();
        located.sort_unstable();
        let empty = |&given: &u64| Row {
            address: Hex(given),
            frames: Vec::new(),
            data: None,
            variables: self.variables.is_some().then(Vec::new),
        };
        let mut rows = Vec::from_iter(addresses.iter().map(empty));
        let mut texts = Texts::default();
        let filled = located.into_iter().try_for_each(|(address, index): (_, usize)| {
            address.map_or(Ok(()), |address| self.fill(&mut rows[index], address, &mut texts))
        });
        self.input.given_sources().try_for_each(|source| source.ensure_unchanged())?;
        filled.map(|()| rows)
    }

    /// Damage is reported, and what is left is used.
    fn fill<'a>(&'a self, row: &mut Row, address: u64, texts: &mut Texts<'a>) -> Result<()> {
        let symbol = self.symbolizer.symbol(address);
        row.frames = match self.tolerate(self.symbolizer.frames(address))? {
            Some(frames) => {
                frames.iter().map(|frame| texts.frame(frame, |name| self.name(name))).collect()
            }
            None => Vec::from_iter(symbol.map(|symbol| Frame {
                function: Some(self.name(&symbol.name)),
                place: Place::default(),
            })),
        };
        if let Some(symbol) = symbol.filter(|symbol| !symbol.is_code) {
            row.data = Some(Data {
                name: self.name(&symbol.name),
                offset: address - symbol.address,
                size: symbol.size,
                place: self.tolerate(self.symbolizer.declaration(symbol))?.flatten().into(),
            });
        }
        if let Some(variables) = &self.variables {
            let found = self.tolerate(variables.at(address))?.unwrap_or_default();
            row.variables = Some(found.into_iter().map(Into::into).collect());
        }
        Ok(())
    }

    fn tolerate<T>(&self, result: Result<T, impl Into<crate::Error>>) -> Result<Option<T>> {
        self.input.reporter().tolerate(result.map_err(|error| self.item.error(error)))
    }

    fn name(&self, mangled: &str) -> Arc<str> {
        if self.options.mangled { mangled.into() } else { self.input.names().of_code(mangled) }
    }

    /// The code object's own address. One that is outside it gets a warning.
    fn locate(&self, given: u64) -> Option<u64> {
        let address = given.wrapping_sub(self.options.load_bias);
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
            None => match self.options.load_bias {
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
        self.input.reporter().warn(format!("{}: {warning}", self.item.label()));
        None
    }
}

impl fmt::Debug for Symbolizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Symbolizer").field("object", &self.item.label()).finish_non_exhaustive()
    }
}
