//! `gpuobj kernels`

use std::cmp::Reverse;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anstyle::Style;
use anyhow::Result;
use gpuobj_object::{CodeObject, Resources};
use gpuobj_target::{Occupancy, Processor, Resource};
use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::input::{Inputs, Item, KernelFilter, Name, TargetFilter, demangle_all};
use crate::output::{self, Column, JsonArray, JsonRows, Table, escape, style};

/// Show each kernel's registers, spills, memory and occupancy
#[derive(clap::Args)]
#[command(after_help = "\
Occupancy is in waves per SIMD, and LIMIT is what keeps out another wave. SPILLS are of VGPRs and SGPRs.

Examples:
  gpuobj kernels librocrand.so --target gfx90a --sort occupancy    the lowest occupancy first
  gpuobj kernels librocsparse.so --spills --sort spills            the kernels that spill
  gpuobj kernels app --kernel 'reduce<float>'                      what would gain this one a wave")]
pub struct Args {
    /// A file, a folder, a file:// URI, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    targets: TargetFilter,
    #[command(flatten)]
    kernels: KernelFilter,
    /// Sort by this, the worst first, and not in file order
    #[arg(long, value_name = "KEY", ignore_case = true)]
    sort: Option<SortKey>,
    /// Only kernels that spill registers
    #[arg(long)]
    spills: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

/// The JSON fields' names are taken too.
#[derive(Clone, Copy, clap::ValueEnum)]
enum SortKey {
    #[value(alias = "demangled")]
    Name,
    Target,
    Occupancy,
    #[value(aliases = ["grfs", "grf_count"])]
    Vgprs,
    Agprs,
    Sgprs,
    #[value(aliases = ["vgpr_spills", "spill_bytes"])]
    Spills,
    #[value(alias = "sgpr_spills")]
    SgprSpills,
    #[value(aliases = ["lds_bytes", "slm", "slm_bytes"])]
    Lds,
    #[value(alias = "scratch_bytes")]
    Scratch,
    #[value(aliases = ["code_bytes", "size"])]
    Code,
}

/// What the kernels of one code object share.
struct Origin {
    file: Arc<str>,
    bundle: usize,
    target: String,
    processor: Option<Processor>,
}

struct Row {
    origin: Arc<Origin>,
    name: Arc<Name>,
    resources: Resources,
    code_bytes: Option<u64>,
    occupancy: Option<Occupancy>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let inputs = Inputs::many(&self.files);
        let selection = self.kernels.select(&[&inputs], &self.targets)?;
        let rows_of = |item: &Item, object: &Arc<dyn CodeObject>| {
            let is_wanted = |name: &str, resources: &Resources| {
                selection.contains(name) && (!self.spills || resources.spills())
            };
            rows(item, &**object, is_wanted)
        };

        let mut array = JsonArray::new();
        if self.json && self.sort.is_none() {
            let serialize = |item: &Item, object: &_| JsonRows::of(rows_of(item, object)?);
            inputs.for_each_object(&self.targets, serialize, |_, rows| array.append(&rows))?;
            return array.finish().map(|()| ExitCode::SUCCESS);
        }

        let mut rows = Vec::new();
        inputs.for_each_object(&self.targets, rows_of, |_, more| {
            rows.extend(more);
            Ok(())
        })?;
        if let Some(key) = self.sort {
            key.sort(&mut rows);
        }
        if self.json {
            rows.iter().try_for_each(|row| array.push(row))?;
            array.finish()?;
        } else if rows.is_empty() {
            output::note(if self.spills { "no kernel spills" } else { "no kernels" });
        } else {
            print(&rows, inputs.is_several())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn rows(
    item: &Item,
    object: &dyn CodeObject,
    is_wanted: impl Fn(&str, &Resources) -> bool,
) -> Result<Vec<Row>> {
    let origin = Arc::new(Origin {
        file: item.file.clone(),
        bundle: item.entry.bundle_index(),
        target: item.target_name().to_owned(),
        processor: object.target_id().map(|target| target.processor()),
    });
    let mut kernels = object.kernels()?;
    kernels.retain(|kernel| is_wanted(&kernel.name, &kernel.resources));
    let names = demangle_all(kernels.iter().map(|kernel| &*kernel.name));
    let rows = kernels.iter().zip(names).map(|(kernel, name)| Row {
        origin: origin.clone(),
        name,
        resources: kernel.resources,
        code_bytes: Some(kernel.code_size()).filter(|&size| size > 0),
        occupancy: origin
            .processor
            .zip(kernel.resources.usage())
            .map(|(p, usage)| p.occupancy(&usage)),
    });
    Ok(rows.collect())
}

impl SortKey {
    fn sort(self, rows: &mut [Row]) {
        let mut most_first = |key: fn(&Resources) -> Option<u32>| {
            rows.sort_by_cached_key(|row| Reverse(key(&row.resources)));
        };
        match self {
            Self::Vgprs => most_first(|r| r.vgprs.or(r.grf_count)),
            Self::Agprs => most_first(|r| r.agprs),
            Self::Sgprs => most_first(|r| r.sgprs),
            Self::SgprSpills => most_first(|r| r.sgpr_spills),
            Self::Spills => {
                most_first(|r| r.sgpr_spills);
                most_first(|r| r.vgpr_spills.or(r.spill_bytes));
            }
            Self::Lds => most_first(|r| r.lds_bytes.or(r.slm_bytes)),
            Self::Scratch => most_first(|r| r.scratch_bytes),
            Self::Code => rows.sort_by_cached_key(|row| Reverse(row.code_bytes)),
            Self::Occupancy => {
                rows.sort_by_cached_key(|r| r.occupancy.map_or(u32::MAX, |o| o.waves))
            }
            Self::Name => rows.sort_by(|a, b| a.name.demangled().cmp(b.name.demangled())),
            Self::Target => {
                rows.sort_by_cached_key(|r| (r.origin.processor, r.origin.target.clone()))
            }
        }
    }
}

impl Row {
    fn limited_by(&self) -> Option<&'static str> {
        self.occupancy?.limited_by.map(Resource::name)
    }

    /// What would gain the kernel a wave, or why nothing would.
    fn advice(&self) -> Option<String> {
        let gain = self.origin.processor?.next_wave(&self.resources.usage()?);
        Some(match (gain, self.occupancy?.limited_by) {
            (Some(gain), _) => gain.to_string(),
            (None, None) => "every wave slot is filled".into(),
            (None, Some(Resource::Vgprs)) => {
                "the descriptor reserves more VGPRs than are used".into()
            }
            (None, Some(_)) => "only another workgroup size would gain a wave".into(),
        })
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut row = serializer.serialize_struct("Row", 0)?;
        let resources = &self.resources;
        row.serialize_field("name", self.name.mangled())?;
        row.serialize_field("demangled", self.name.demangled())?;
        row.serialize_field("target", &self.origin.target)?;
        row.serialize_field("file", &*self.origin.file)?;
        row.serialize_field("bundle", &self.origin.bundle)?;
        row.serialize_field("vgprs", &resources.vgprs)?;
        row.serialize_field("agprs", &resources.agprs)?;
        row.serialize_field("sgprs", &resources.sgprs)?;
        row.serialize_field("vgpr_spills", &resources.vgpr_spills)?;
        row.serialize_field("sgpr_spills", &resources.sgpr_spills)?;
        row.serialize_field("lds_bytes", &resources.lds_bytes)?;
        row.serialize_field("scratch_bytes", &resources.scratch_bytes)?;
        row.serialize_field("wavefront_size", &resources.wavefront_size)?;
        row.serialize_field("code_bytes", &self.code_bytes)?;
        row.serialize_field("occupancy", &self.occupancy.map(|occupancy| occupancy.waves))?;
        row.serialize_field("limited_by", &self.limited_by())?;
        for (name, value) in [
            ("simd_width", resources.simd_width),
            ("grf_count", resources.grf_count),
            ("slm_bytes", resources.slm_bytes),
            ("spill_bytes", resources.spill_bytes),
        ] {
            if let Some(value) = value {
                row.serialize_field(name, &value)?;
            }
        }
        row.end()
    }
}

fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn spills(resources: &Resources) -> String {
    match (resources.vgpr_spills, resources.sgpr_spills) {
        (Some(0), Some(0)) => "0".into(),
        (Some(vgprs), Some(sgprs)) => format!("{vgprs}v {sgprs}s"),
        (vgprs, sgprs) => cell(vgprs.or(sgprs)),
    }
}

/// A `+` marks a stack that can grow past the fixed size.
fn scratch(resources: &Resources) -> String {
    cell(resources.scratch_bytes)
        + if resources.uses_dynamic_stack == Some(true) { "+" } else { "" }
}

fn print(rows: &[Row], shows_files: bool) -> Result<()> {
    let has_agprs = rows.iter().any(|row| row.resources.agprs > Some(0));
    let mut table = Table::new([
        Column::path("FILE"),
        Column::text("TARGET"),
        Column::number("SIMD"),
        Column::number("GRFS"),
        Column::number("VGPRS"),
        Column::number("AGPRS").optional(),
        Column::number("SGPRS"),
        Column::number("SPILLS"),
        Column::number("SPILL BYTES"),
        Column::number("LDS"),
        Column::number("SLM"),
        Column::number("SCRATCH").optional(),
        Column::number("OCC"),
        Column::text("LIMIT").optional(),
        Column::number("CODE").optional(),
        Column::number("WAVE").optional(),
        Column::name("KERNEL"),
    ]);
    for row @ Row { origin, resources, .. } in rows {
        let plain = |text| (Style::new(), text);
        let spill_style = if resources.spills() { style::BAD } else { Style::new() };
        table.push_styled([
            plain(cell(shows_files.then_some(&origin.file))),
            plain(origin.target.clone()),
            plain(cell(resources.simd_width)),
            plain(cell(resources.grf_count)),
            plain(cell(resources.vgprs)),
            plain(cell(resources.agprs.filter(|_| has_agprs))),
            plain(cell(resources.sgprs)),
            (spill_style, spills(resources)),
            (spill_style, cell(resources.spill_bytes)),
            plain(cell(resources.lds_bytes)),
            plain(cell(resources.slm_bytes)),
            plain(scratch(resources)),
            plain(cell(row.occupancy.map(|occupancy| occupancy.waves))),
            (style::WARNING, cell(row.limited_by())),
            plain(cell(row.code_bytes)),
            plain(cell(resources.wavefront_size)),
            plain(row.name.demangled().to_owned()),
        ]);
    }
    let mut out = output::stdout();
    table.write(&mut out)?;
    if rows.iter().all(|row| row.name.mangled() == rows[0].name.mangled()) {
        write_advice(&mut out, rows)?;
    }
    Ok(out.flush()?)
}

/// For a single kernel: its whole name, and on each target what would gain it a wave.
fn write_advice(out: &mut impl Write, rows: &[Row]) -> Result<()> {
    let advice = |row: &Row| Some(format!("{}: {}", escape(&row.origin.target), row.advice()?));
    let mut seen = std::collections::HashSet::new();
    for line in rows.iter().filter_map(advice) {
        if seen.is_empty() {
            writeln!(out, "\n{}", style::paint(style::HEADING, escape(rows[0].name.demangled())))?;
        }
        if seen.insert(line.clone()) {
            writeln!(out, "  {line}")?;
        }
    }
    Ok(())
}
