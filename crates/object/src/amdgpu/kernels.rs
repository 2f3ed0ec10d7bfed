//! Joining the metadata's kernels with their descriptors and their code.

use std::borrow::Cow;
use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use super::records::{self, Record};
use super::{AmdObject, Descriptor, pal};
use crate::layout::DESCRIPTOR_SUFFIX;
use crate::reader::text;
use crate::{CodeObject, Function, Kernel, Result, Symbol, SymbolKind};

/// The kernel's name, if a symbol is what a kernel is launched from.
fn launched_name<'s>(symbol: &'s Symbol<'_>) -> Option<&'s str> {
    match symbol.kind() {
        _ if symbol.section.is_none() => None,
        SymbolKind::HsaKernel => Some(&symbol.name),
        SymbolKind::Object => symbol.name.strip_suffix(DESCRIPTOR_SUFFIX),
        _ => None,
    }
}

/// Hand-written assembly may give a kernel no `.type`, and runtimes launch it all the same.
fn with_kernels_typed<'s, 'a>(symbols: &'s [Symbol<'a>]) -> Cow<'s, [Symbol<'a>]> {
    let launched = LazyCell::new(|| HashSet::from_iter(symbols.iter().filter_map(launched_name)));
    let mut typed = Cow::Borrowed(symbols);
    for (position, symbol) in symbols.iter().enumerate() {
        let is_label = symbol.kind() == SymbolKind::NoType && symbol.section.is_some();
        if is_label && launched.contains(&*symbol.name) {
            typed.to_mut()[position].info = symbol.info & !0xf | object::elf::STT_FUNC;
        }
    }
    typed
}

/// The functions, with V2's headers cut from their code.
fn function_code<'a>(object: &AmdObject, symbols: &[Symbol<'a>]) -> Vec<Function<'a>> {
    let mut functions = Function::all(&object.elf, &with_kernels_typed(symbols));
    let headers = symbols.iter().filter(|symbol| symbol.kind() == SymbolKind::HsaKernel);
    let headers: HashSet<u64> = headers.map(|symbol| symbol.address).collect();
    for function in functions.iter_mut().filter(|function| headers.contains(&function.address)) {
        let entry = object.kernel_code_at(function.address).map(|header| header.entry_address());
        function.code.start = entry.unwrap_or(u64::MAX).clamp(function.address, function.code.end);
    }
    functions
}

pub(super) fn functions<'a>(
    object: &AmdObject,
    symbols: &[Symbol<'a>],
) -> Result<Vec<Function<'a>>> {
    let stages = if object.is_pal() { pal::stages(object)? } else { Vec::new() };
    let stages = stages.iter().map(|stage| &*stage.name);
    let kernels: HashSet<&str> = symbols.iter().filter_map(launched_name).chain(stages).collect();
    let mut functions = function_code(object, symbols);
    for function in &mut functions {
        function.is_kernel = kernels.contains(&*function.name);
    }
    Ok(functions)
}

fn descriptor_at<'a>(object: &'a AmdObject, symbol: &Symbol<'_>) -> Result<Descriptor<'a>> {
    let descriptor = match symbol.kind() {
        SymbolKind::HsaKernel => object.kernel_code_at(symbol.address),
        _ => object.kernel_descriptor_at(symbol.address),
    };
    descriptor.map_err(|error| error.within(format_args!("symbol {}", symbol.name)))
}

/// A PAL pipeline's stages, each with the code of the function that it names.
fn stages(object: &AmdObject) -> Result<Vec<Kernel<'static>>> {
    let functions = Function::all(&object.elf, &object.symbols()?);
    let code: HashMap<_, _> = functions.iter().map(|f| (&*f.name, &f.code)).collect();
    let mut stages = pal::stages(object)?;
    for stage in &mut stages {
        stage.code = code.get(&*stage.name).map_or(0..0, |&code| code.clone());
    }
    Ok(stages)
}

pub(super) fn kernels(object: &AmdObject) -> Result<Vec<Kernel<'_>>> {
    if object.is_pal() {
        return stages(object);
    }
    let records = records::read(object)?;
    let symbols = object.symbols()?;
    let functions = function_code(object, &symbols);
    let by_name =
        LazyCell::new(|| functions.iter().map(|f| (&*f.name, f)).collect::<HashMap<_, _>>());

    // A relocatable object's descriptors don't point at their code yet.
    let code = |symbol: &Symbol<'_>, descriptor: &Descriptor<'_>| {
        let function = if object.elf.is_relocatable() {
            by_name.get(launched_name(symbol)?).copied()
        } else {
            let found =
                functions.binary_search_by_key(&descriptor.entry_address(), |f| f.code.start);
            found.ok().map(|index| &functions[index])
        };
        function.map(|function| function.code.clone())
    };
    let complete = |kernel: &mut Kernel<'_>, symbol: &Symbol<'_>| -> Result<()> {
        let descriptor = descriptor_at(object, symbol)?;
        kernel.code = code(symbol, &descriptor).unwrap_or_default();
        kernel.descriptor_address = Some(symbol.address);
        descriptor.complete(&mut kernel.resources);
        Ok(())
    };

    let launched: Vec<_> = symbols.iter().filter(|s| launched_name(s).is_some()).collect();
    let positions: HashMap<&[u8], usize> =
        launched.iter().map(|s| s.name.as_bytes()).zip(0..).collect();
    let mut is_described = vec![false; launched.len()];
    let mut kernels = Vec::with_capacity(records.len());
    for Record { name, symbol, resources } in records {
        let name = if name.is_empty() { without_suffix(&text(&symbol)) } else { name };
        let mut kernel = Kernel::new(name, 0..0, resources);
        if let Some(&position) = positions.get(&*symbol) {
            is_described[position] = true;
            complete(&mut kernel, launched[position])?;
        }
        kernels.push(kernel);
    }
    // Assembly is often written without metadata.
    for (symbol, _) in launched.iter().zip(is_described).filter(|(_, described)| !described) {
        let mut kernel = Kernel { name: without_suffix(&symbol.name), ..Kernel::default() };
        complete(&mut kernel, symbol)?;
        kernels.push(kernel);
    }
    Ok(kernels)
}

fn without_suffix(symbol: &str) -> Cow<'static, str> {
    symbol.strip_suffix(DESCRIPTOR_SUFFIX).unwrap_or(symbol).to_owned().into()
}
