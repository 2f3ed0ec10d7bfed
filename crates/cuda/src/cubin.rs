//! The cubin, NVIDIA's ELF format.

use std::collections::HashMap;

use gpuobj_object::cuda::cubin_target;
use gpuobj_object::layout::EM_CUDA;
use gpuobj_object::{
    Bytes, CodeObject, Elf, Error, ErrorKind, Kernel, Metadata, RelocationField, Resources, Result,
    Section, Symbol, SymbolKind,
};

use crate::attributes;

/// In `st_other`: the function is a kernel.
const STO_CUDA_ENTRY: u8 = 0x10;

/// The stack size that stands for "unknown", as that of a kernel that recurses is.
const UNBOUNDED_STACK: u32 = u32::MAX;

const WARP_SIZE: u32 = 32;

/// A CUDA code object. What it answers is in [`CodeObject`].
#[derive(Clone, Debug)]
pub struct Cubin {
    elf: Elf,
    target_name: String,
}

impl Cubin {
    #[doc(hidden)]
    pub const NO_METADATA: &str =
        "a cubin has no tree of metadata; `gpuobj kernels` shows its resources";

    /// Reads the headers.
    pub fn parse(data: Bytes) -> Result<Self> {
        let elf = Elf::parse(data)?;
        if elf.machine() != EM_CUDA {
            let cause = format!("not a CUDA code object: ELF machine {}", elf.machine());
            return Err(Error::new(ErrorKind::Unrecognized, cause).at(18));
        }
        Ok(Self { target_name: cubin_target(&elf), elf })
    }

    /// What `.nv.info` says of each function, by the attribute and the symbol's index.
    fn function_values(&self) -> Result<HashMap<(u8, usize), u32>> {
        let Some(section) = self.elf.section(".nv.info") else { return Ok(HashMap::new()) };
        let all = attributes::read(&self.elf, section)?;
        let value = |attribute: &attributes::Attribute<'_>| {
            let [symbol, value] = attribute.words()?;
            Some(((attribute.kind, symbol as usize), value))
        };
        Ok(all.iter().filter_map(value).collect())
    }

    fn kernel<'a>(
        &self,
        symbol: Symbol<'a>,
        own: &OwnSections<'_>,
        values: &HashMap<(u8, usize), u32>,
    ) -> Result<Kernel<'a>> {
        let code = &self.elf.sections()[symbol.section.unwrap_or_default()];
        let value = |attribute| values.get(&(attribute, symbol.index)).copied();
        let size = |section: Option<&Section>| section.map_or(Some(0), |s| s.size.try_into().ok());
        let stack = value(attributes::STACK_SIZE).unwrap_or(0);

        let mut resources = Resources::default();
        // Before sm_90 the count is also in the top byte of the code's `sh_info`.
        let in_header = Some(code.info >> 24).filter(|&count| count != 0);
        resources.registers = value(attributes::REGISTER_COUNT).or(in_header);
        resources.stack_bytes = (stack != UNBOUNDED_STACK).then_some(stack);
        resources.uses_dynamic_stack = Some(stack == UNBOUNDED_STACK);
        resources.shared_bytes = size(own.shared);
        resources.local_bytes = size(own.local);
        resources.constant_bytes = size(own.constants);
        resources.wavefront_size = Some(WARP_SIZE);
        let settings = own.info.map(|info| attributes::read(&self.elf, info)).transpose()?;
        for setting in settings.unwrap_or_default() {
            match setting.kind {
                attributes::MAX_THREADS => {
                    let product = |size: [u32; 3]| size.into_iter().fold(1, u32::saturating_mul);
                    resources.max_workgroup_size = setting.words().map(product);
                }
                attributes::REQUIRED_THREADS => resources.required_workgroup_size = setting.words(),
                attributes::PARAMETERS_SIZE => resources.kernarg_bytes = setting.short(),
                _ => {}
            }
        }
        // The section also has the helper functions that were compiled into the kernel.
        Ok(Kernel::new(symbol.name, code.addresses(), resources))
    }
}

/// The sections that are named after one function.
#[derive(Default)]
struct OwnSections<'a> {
    info: Option<&'a Section>,
    shared: Option<&'a Section>,
    local: Option<&'a Section>,
    constants: Option<&'a Section>,
}

impl<'a> OwnSections<'a> {
    fn by_function(elf: &'a Elf) -> HashMap<&'a str, Self> {
        let mut all = HashMap::<_, Self>::new();
        for section in elf.sections() {
            let name = section.name.strip_prefix(".nv.").and_then(|name| name.split_once('.'));
            let Some((kind, function)) = name else { continue };
            let field: fn(&mut Self) -> &mut Option<&'a Section> = match kind {
                "info" => |own| &mut own.info,
                "shared" => |own| &mut own.shared,
                "local" => |own| &mut own.local,
                "constant0" => |own| &mut own.constants,
                _ => continue,
            };
            *field(all.entry(function).or_default()) = Some(section);
        }
        all
    }
}

impl CodeObject for Cubin {
    fn elf(&self) -> &Elf {
        &self.elf
    }

    fn target_name(&self) -> &str {
        &self.target_name
    }

    /// In the order of their code.
    fn kernels(&self) -> Result<Vec<Kernel<'_>>> {
        self.elf.require_sections()?;
        let mut symbols = self.elf.symbols()?;
        symbols.retain(|symbol| {
            symbol.kind() == SymbolKind::Func
                && symbol.other & STO_CUDA_ENTRY != 0
                && symbol.section.is_some()
        });
        symbols.sort_by_key(|symbol| symbol.section);
        let values = self.function_values()?;
        let mut sections = OwnSections::by_function(&self.elf);
        let mut kernels = Vec::with_capacity(symbols.len());
        for symbol in symbols {
            let own = sections.remove(&*symbol.name).unwrap_or_default();
            kernels.push(self.kernel(symbol, &own, &values)?);
        }
        Ok(kernels)
    }

    /// A cubin has no tree of metadata, so this is an error. [`CodeObject::kernels`] has what its
    /// attributes say.
    fn metadata(&self) -> Result<Metadata> {
        Err(Error::new(ErrorKind::Unsupported, Self::NO_METADATA))
    }

    fn relocation_field(&self, _kind: u32) -> Option<RelocationField> {
        None
    }
}
