//! What commands need of any vendor's code object.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;
use gpuobj_target::{TargetId, Usage, WaveSize};

use crate::{
    AmdObject, Descriptor, Elf, Metadata, RelocationField, Result, Section, Symbol, SymbolKind,
};

/// A GPU code object in ELF form. Addresses are those of [`Section::address`], so they are distinct
/// in relocatable objects too.
pub trait CodeObject: Send + Sync {
    /// The file's structure.
    fn elf(&self) -> &Elf;

    /// The target's name, such as `gfx90a:xnack+`, also for a processor that is not known.
    fn target_name(&self) -> &str;

    /// The kernels, in the metadata's order.
    fn kernels(&self) -> Result<Vec<Kernel<'_>>>;

    /// The metadata as one tree. The root is an empty map if the object has none.
    fn metadata(&self) -> Result<Metadata>;

    /// What a type of relocation writes into a debug section, or `None` for an unknown type.
    fn relocation_field(&self, kind: u32) -> Option<RelocationField>;

    /// The target, if it is a known AMD processor.
    fn target_id(&self) -> Option<TargetId> {
        None
    }

    /// The AMD code object that this is.
    fn as_amd(&self) -> Option<&AmdObject> {
        None
    }

    /// The record that the hardware launches one of this object's kernels from, if there is one.
    fn descriptor(&self, _kernel: &Kernel<'_>) -> Result<Option<Descriptor<'_>>> {
        Ok(None)
    }

    /// The sections, by ELF index.
    fn sections(&self) -> &[Section] {
        self.elf().sections()
    }

    /// The symbol table, or the dynamic one of a stripped object, without the null symbol.
    fn symbols(&self) -> Result<Vec<Symbol<'_>>> {
        self.elf().symbols()
    }

    /// The kernels and device functions that have a symbol, by address.
    fn functions(&self) -> Result<Vec<Function<'_>>> {
        let mut functions = Function::all(self.elf(), &self.symbols()?);
        let mut kernels: Vec<u64> = self.kernels()?.iter().map(|k| k.code.start).collect();
        kernels.sort_unstable();
        for function in &mut functions {
            function.is_kernel = kernels.binary_search(&function.code.start).is_ok();
        }
        Ok(functions)
    }

    /// The bytes at a range of addresses, such as [`Kernel::code`].
    fn bytes_at(&self, addresses: Range<u64>) -> Result<&[u8]> {
        self.elf().bytes_at(addresses)
    }

    /// A section such as `.debug_info`, decompressed and with its relocations applied.
    fn debug_section(&self, name: &str) -> Result<Option<Bytes>> {
        self.elf().debug_section(name, || self.symbols(), |kind| self.relocation_field(kind))
    }
}

/// An entry point that a host can launch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel<'a> {
    /// The name, as mangled.
    pub name: Cow<'a, str>,
    /// The addresses of the instructions. It is empty if the object doesn't have them.
    pub code: Range<u64>,
    /// The address of the kernel descriptor, or of the `amd_kernel_code_t`.
    pub descriptor_address: Option<u64>,
    /// What it needs of the hardware.
    pub resources: Resources,
}

impl<'a> Kernel<'a> {
    /// A kernel without a descriptor.
    pub fn new(name: impl Into<Cow<'a, str>>, code: Range<u64>, resources: Resources) -> Self {
        Self { name: name.into(), code, descriptor_address: None, resources }
    }

    /// The size of the instructions in bytes.
    pub fn code_size(&self) -> u64 {
        self.code.end.saturating_sub(self.code.start)
    }

    /// Copies the name, so that the kernel can outlive its code object.
    pub fn into_owned(self) -> Kernel<'static> {
        Kernel { name: self.name.into_owned().into(), ..self }
    }
}

/// What a kernel needs of the hardware. A value that the code object doesn't give is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Vector registers for each lane. Where the register file is unified, it includes the AGPRs.
    pub vgprs: Option<u32>,
    /// The vector registers that the descriptor reserves: `vgprs` rounded up, or more if the
    /// compiler was told to cap the occupancy.
    pub reserved_vgprs: Option<u32>,
    /// Accumulation registers for each lane.
    pub agprs: Option<u32>,
    /// Scalar registers for each wave.
    pub sgprs: Option<u32>,
    /// The scalar registers that the descriptor reserves. From gfx10 on it reserves none.
    pub reserved_sgprs: Option<u32>,
    /// The LDS that the descriptor asks for. It is `lds_bytes`, unless one of the two was edited.
    pub reserved_lds_bytes: Option<u32>,
    /// Vector registers spilled.
    pub vgpr_spills: Option<u32>,
    /// Scalar registers spilled.
    pub sgpr_spills: Option<u32>,
    /// Local data share for each workgroup, without what a launch adds.
    pub lds_bytes: Option<u32>,
    /// Private memory for each lane, without a dynamic stack. On Intel, for each thread.
    pub scratch_bytes: Option<u32>,
    /// Whether the stack can grow past `scratch_bytes`.
    pub uses_dynamic_stack: Option<bool>,
    /// Lanes in a wave.
    pub wavefront_size: Option<u32>,
    /// Whether a workgroup may span a workgroup processor (gfx10 on), and not only a compute unit.
    pub wgp_mode: Option<bool>,
    /// The most work-items in a workgroup.
    pub max_workgroup_size: Option<u32>,
    /// The one workgroup size that it may be launched with.
    pub required_workgroup_size: Option<[u32; 3]>,
    /// The size of the arguments.
    pub kernarg_bytes: Option<u32>,
    /// Intel: lanes in a thread.
    pub simd_width: Option<u32>,
    /// Intel: general registers for each thread.
    pub grf_count: Option<u32>,
    /// Intel: shared local memory for each workgroup.
    pub slm_bytes: Option<u32>,
    /// Intel: scratch memory for spills.
    pub spill_bytes: Option<u32>,
    /// CUDA: registers for each thread.
    pub registers: Option<u32>,
    /// CUDA: the stack of each thread, which is where spills go.
    pub stack_bytes: Option<u32>,
    /// CUDA: shared memory for each block, without what a launch adds.
    pub shared_bytes: Option<u32>,
    /// CUDA: local memory for each thread, apart from the stack.
    pub local_bytes: Option<u32>,
    /// CUDA: the kernel's own bank of constants, which ends with its arguments.
    pub constant_bytes: Option<u32>,
}

impl Resources {
    /// What [`Processor::occupancy`](gpuobj_target::Processor::occupancy) asks for, if it is known.
    /// Where the metadata and the descriptor disagree, it follows the descriptor, as the hardware does.
    pub fn usage(&self) -> Option<Usage> {
        let mut usage = Usage::new(WaveSize::from_lanes(self.wavefront_size?)?);
        usage.vgprs = [self.vgprs, self.reserved_vgprs].into_iter().flatten().min()?;
        usage.agprs = self.agprs.unwrap_or(0).min(usage.vgprs);
        usage.reserved_vgprs = self.reserved_vgprs.unwrap_or(0);
        usage.sgprs = [self.sgprs, self.reserved_sgprs].into_iter().flatten().min().unwrap_or(0);
        usage.reserved_sgprs = self.reserved_sgprs.unwrap_or(0);
        usage.lds_bytes = self.reserved_lds_bytes.or(self.lds_bytes)?;
        usage.wgp_mode = self.wgp_mode.unwrap_or(usage.wgp_mode);
        if let Some(dimensions) = self.required_workgroup_size {
            let size = dimensions.into_iter().fold(1, u32::saturating_mul);
            usage.workgroup_sizes = size..=size;
        } else if let Some(size @ 1..) = self.max_workgroup_size {
            usage.workgroup_sizes = 1..=size;
        }
        Some(usage)
    }

    /// Whether any register is spilled.
    pub fn spills(&self) -> bool {
        [self.vgpr_spills, self.sgpr_spills, self.spill_bytes].iter().any(|&count| count > Some(0))
    }
}

/// A kernel or a device function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function<'a> {
    /// The symbol's name.
    pub name: Cow<'a, str>,
    /// The index of its section.
    pub section: usize,
    /// The symbol's address. That of a V2 kernel is its `amd_kernel_code_t`'s, before the code.
    pub address: u64,
    /// The addresses of the instructions. A symbol without a size ends where the next one starts.
    pub code: Range<u64>,
    /// Whether a host can launch it.
    pub is_kernel: bool,
}

impl<'a> Function<'a> {
    /// The function symbols that lie in a section, by address. None is marked as a kernel yet.
    #[doc(hidden)]
    pub fn all(elf: &Elf, symbols: &[Symbol<'a>]) -> Vec<Self> {
        let function = |symbol: &Symbol<'a>| {
            let (section, address) = (symbol.section?, symbol.address);
            let bounds = elf.sections().get(section)?.addresses();
            let end =
                if symbol.size == 0 { bounds.end } else { address.saturating_add(symbol.size) };
            let code = bounds.contains(&address).then(|| address..end.min(bounds.end))?;
            let name = symbol.name.clone();
            Some((Self { name, section, address, code, is_kernel: false }, symbol.size == 0))
        };
        let mut found: Vec<_> = symbols
            .iter()
            .filter(|symbol| matches!(symbol.kind(), SymbolKind::Func | SymbolKind::HsaKernel))
            .filter_map(function)
            .collect();
        found.sort_by_key(|(function, _)| function.address);
        let (mut start, mut next_start) = (u64::MAX, u64::MAX);
        for (function, is_unsized) in found.iter_mut().rev() {
            if function.address < start {
                (start, next_start) = (function.address, start);
            }
            if *is_unsized {
                function.code.end = function.code.end.min(next_start);
            }
        }
        found.into_iter().map(|(function, _)| function).collect()
    }
}
