use std::hint::black_box;
use std::io;

use bytes::Bytes;
use gpuobj_analysis::cfg::{Detail, Graph};
use gpuobj_analysis::diff::{Snapshot, compare};
use gpuobj_analysis::listing::Listing;
use gpuobj_analysis::size::{Breakdown, EntrySize};
use gpuobj_intel::visa::{DebugInfo, PcIndex};
use gpuobj_intel::{SourceVariables, Zebin};
use gpuobj_object::{AmdObject, CodeObject};
use gpuobj_symbolize::Symbolizer;

use super::{ok, print};

/// An AMD code object, from its header to its control-flow graphs.
pub fn code_object(input: &[u8]) {
    let Some(object) = ok(AmdObject::parse(Bytes::copy_from_slice(input))) else { return };
    black_box(object.isa_name());
    any_vendor(&object);
    ok(Listing::new(&object).color(true).width(Some(60)).write(&mut io::sink()));
    ok(Listing::new(&object).write_objdump("input", &mut io::sink()));
    for function in ok(object.functions()).iter().flatten().take(4) {
        if let Some(graph) = ok(Graph::new(&object, function.address)) {
            black_box((graph.to_dot(Detail::Instructions), ok(graph.to_svg(Detail::Summary))));
        }
    }
    if let Some(kernels) = ok(Snapshot::with_instructions(&object, |_| true)) {
        for pair in ok(compare(&kernels, &kernels)).iter().flatten() {
            black_box((pair.status(), pair.cause(), pair.hunks()));
        }
    }
}

/// A vISA debug blob or a zebin. There is no listing, which Intel's program makes.
pub fn intel(input: &[u8]) {
    if let Some(info) = ok(DebugInfo::parse(input)) {
        let index = PcIndex::new(&info);
        for object in info.objects.iter().take(4) {
            black_box((object.spilled_variables().count(), object.frame.stray_saves().count()));
            for part in 0..=4 {
                let pc = u64::from(object.start) + u64::from(object.code_size()) * part / 4;
                let variables = index.query(pc).flat_map(|state| state.variables);
                variables.for_each(|variable| print(variable.location));
            }
        }
    }
    if let Some(zebin) = ok(Zebin::parse(Bytes::copy_from_slice(input))) {
        any_vendor(&zebin);
        if let Some(variables) = ok(SourceVariables::new(&zebin)) {
            addresses(&zebin).into_iter().for_each(|address| drop(ok(variables.at(address))));
        }
    }
}

fn any_vendor(object: &dyn CodeObject) {
    let elf = object.elf();
    black_box((ok(elf.segments()), ok(elf.notes()), ok(elf.dynamic_symbols())));
    for symbol in ok(object.symbols()).iter().flatten() {
        print(gpuobj_demangle::demangle(&symbol.name));
    }
    kernels_and_metadata(object);
    source_lines(object);
    if let Some(size) = ok(EntrySize::of(object)) {
        let mut sizes = Breakdown::new();
        sizes.add(object.target_name(), size);
        black_box((sizes.by_section(), sizes.by_kernel()));
        black_box(sizes.to_svg("input", |bytes| bytes.to_string()));
    }
}

fn kernels_and_metadata(object: &dyn CodeObject) {
    let kernels = ok(object.kernels()).unwrap_or_default();
    let mut descriptors = Vec::new();
    for kernel in &kernels {
        if let Some((target, usage)) = object.target_id().zip(kernel.resources.usage()) {
            black_box((target.processor().occupancy(&usage), target.processor().next_wave(&usage)));
        }
        descriptors.extend(ok(object.descriptor(kernel)).flatten().map(|d| (&*kernel.name, d)));
    }
    if let Some(mut metadata) = ok(object.metadata()) {
        ok(metadata.add_descriptors(&descriptors));
        print(&metadata);
        ok(metadata.retain_kernels(|name| name.len() % 2 == 0));
        ok(serde_json::to_writer(io::sink(), &metadata));
    }
}

fn source_lines(object: &dyn CodeObject) {
    let Some(symbolizer) = ok(Symbolizer::new(object)) else { return };
    for address in addresses(object) {
        black_box(ok(symbolizer.frames(address)));
        symbolizer.symbol(address).map(|symbol| ok(symbolizer.declaration(symbol)));
    }
    black_box(ok(symbolizer.line_rows(0..u64::MAX)));
}

/// Some addresses in each of the first symbols.
fn addresses(object: &dyn CodeObject) -> Vec<u64> {
    let mut addresses = vec![0, u64::MAX];
    for symbol in ok(object.symbols()).iter().flatten().filter(|symbol| symbol.size > 0).take(8) {
        addresses.extend((0..4).map(|part| symbol.address.wrapping_add(symbol.size / 4 * part)));
    }
    addresses
}
