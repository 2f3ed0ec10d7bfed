//! `gpuobj kernels`

mod table;

use std::cmp::Reverse;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use gpuobj_object::{CodeObject, Resources};
use gpuobj_target::{Occupancy, Processor, Resource};

use crate::input::{Inputs, Item, KernelFilter, Name, TargetFilter, demangle_all};
use crate::output::{self, JsonArray, JsonFields, JsonRows};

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
    target: Option<String>,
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
            let serialize = |item: &Item, object: &_| to_json(&rows_of(item, object)?);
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
            rows.chunks(1024).try_for_each(|rows| array.append(&to_json(rows)?))?;
            array.finish()?;
        } else if rows.is_empty() {
            output::note(if self.spills { "no kernel spills" } else { "no kernels" });
        } else {
            table::print(&rows, inputs.is_several())?;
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
        target: item.target().map(str::to_owned),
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

    fn write_json(&self, row: &mut JsonFields<'_>) -> Result<()> {
        let resources = &self.resources;
        row.text("name", self.name.mangled())?;
        row.text("demangled", self.name.demangled())?;
        row.value("target", &self.origin.target)?;
        row.text("file", &self.origin.file)?;
        row.value("bundle", self.origin.bundle)?;
        row.value("vgprs", resources.vgprs)?;
        row.value("agprs", resources.agprs)?;
        row.value("sgprs", resources.sgprs)?;
        row.value("vgpr_spills", resources.vgpr_spills)?;
        row.value("sgpr_spills", resources.sgpr_spills)?;
        row.value("lds_bytes", resources.lds_bytes)?;
        row.value("scratch_bytes", resources.scratch_bytes)?;
        row.value("wavefront_size", resources.wavefront_size)?;
        row.value("code_bytes", self.code_bytes)?;
        row.value("occupancy", self.occupancy.map(|occupancy| occupancy.waves))?;
        row.value("limited_by", self.limited_by())?;
        for (name, value) in [
            ("simd_width", resources.simd_width),
            ("grf_count", resources.grf_count),
            ("slm_bytes", resources.slm_bytes),
            ("spill_bytes", resources.spill_bytes),
        ] {
            if let Some(value) = value {
                row.value(name, value)?;
            }
        }
        Ok(())
    }
}

fn to_json(rows: &[Row]) -> Result<JsonRows> {
    let mut json = JsonRows::default();
    rows.iter().try_for_each(|row| json.push_fields(|fields| row.write_json(fields)))?;
    Ok(json)
}
