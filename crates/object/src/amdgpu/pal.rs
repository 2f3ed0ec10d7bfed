//! PAL's pipelines, which graphics drivers load. Each hardware stage is shown as a kernel.

use std::collections::BTreeMap;

use super::AmdObject;
use crate::{CodeObject, Kernel, Node, Resources, Result};

pub(super) const ELFOSABI_AMDGPU_PAL: u8 = 65;

// Before version 3, the metadata has the values of hardware registers in place of named settings.
const COMPUTE_DISPATCH_INITIATOR: u64 = 0x2e00;
const COMPUTE_PGM_RSRC1: u64 = 0x2e12;
const COMPUTE_PGM_RSRC2: u64 = 0x2e13;
const SPI_PS_IN_CONTROL: u64 = 0xa1b6;
const VGT_SHADER_STAGES_EN: u64 = 0xa2d5;

/// The register and the bit that make a stage's waves 32 lanes wide.
const WAVE32_BITS: [(&str, u64, u32); 5] = [
    (".cs", COMPUTE_DISPATCH_INITIATOR, 15),
    (".ps", SPI_PS_IN_CONTROL, 15),
    (".hs", VGT_SHADER_STAGES_EN, 21),
    (".gs", VGT_SHADER_STAGES_EN, 22),
    (".vs", VGT_SHADER_STAGES_EN, 23),
];

const RSRC1_WGP_MODE_BIT: u32 = 29;
const RSRC2_LDS_SHIFT: u32 = 15;
const RSRC2_LDS_MASK: u64 = 0x1ff;

/// The stages of all pipelines, without their code.
pub(super) fn stages(object: &AmdObject) -> Result<Vec<Kernel<'static>>> {
    let metadata = object.metadata()?;
    let major = object.target_id().map(|target| target.processor().version().major);
    let mut kernels = Vec::new();
    for pipeline in metadata.root().get("amdpal.pipelines").into_iter().flat_map(Node::items) {
        let registers = pipeline.get(".registers").map(|registers| {
            let numbers = |(key, value): (Node<'_>, Node<'_>)| key.as_u64().zip(value.as_u64());
            registers.entries().filter_map(numbers).collect()
        });
        for (key, settings) in pipeline.get(".hardware_stages").into_iter().flat_map(Node::entries)
        {
            let stage =
                Stage { key: &key.to_text(), settings, registers: registers.as_ref(), major };
            kernels.push(Kernel::new(stage.symbol(), 0..0, stage.resources()));
            crate::limits::KERNELS.check(kernels.len())?;
        }
    }
    Ok(kernels)
}

struct Stage<'a> {
    /// Such as `.cs`.
    key: &'a str,
    settings: Node<'a>,
    registers: Option<&'a BTreeMap<u64, u64>>,
    /// The processor's major version, if it is known.
    major: Option<u8>,
}

impl Stage<'_> {
    fn symbol(&self) -> String {
        let stated =
            [".entry_point_symbol", ".entry_point"].iter().find_map(|key| self.settings.get(key));
        let usual = || format!("_amdgpu_{}_main", self.key.trim_start_matches('.'));
        stated.map_or_else(usual, |name| name.to_text().into_owned())
    }

    fn resources(&self) -> Resources {
        let number = |node: Option<Node<'_>>| u32::try_from(node?.as_u64()?).ok();
        let count = |key| number(self.settings.get(key));
        let dimensions = self.settings.get(".threadgroup_dimensions").and_then(|size| {
            Some([number(size.item(0))?, number(size.item(1))?, number(size.item(2))?])
        });
        let wgp_mode = self.settings.get(".wgp_mode").and_then(Node::as_bool);
        Resources {
            vgprs: count(".vgpr_count"),
            sgprs: count(".sgpr_count"),
            lds_bytes: count(".lds_size").or_else(|| self.lds_in_registers()),
            scratch_bytes: count(".scratch_memory_size"),
            wavefront_size: count(".wavefront_size").or_else(|| self.lanes_in_registers()),
            wgp_mode: wgp_mode.or_else(|| self.wgp_mode_in_registers()),
            required_workgroup_size: dimensions.filter(|size| !size.contains(&0)),
            ..Resources::default()
        }
    }

    /// A register that is left out is 0.
    fn register(&self, number: u64) -> Option<u64> {
        Some(self.registers?.get(&number).copied().unwrap_or(0))
    }

    fn compute_register(&self, number: u64) -> Option<u64> {
        self.register(number).filter(|_| self.key == ".cs")
    }

    fn lanes_in_registers(&self) -> Option<u32> {
        if self.major? < 10 {
            return Some(64);
        }
        let &(_, register, bit) = WAVE32_BITS.iter().find(|(key, ..)| *key == self.key)?;
        Some(if self.register(register)? >> bit & 1 == 1 { 32 } else { 64 })
    }

    fn lds_in_registers(&self) -> Option<u32> {
        let blocks = self.compute_register(COMPUTE_PGM_RSRC2)? >> RSRC2_LDS_SHIFT & RSRC2_LDS_MASK;
        let block_size = if self.major? < 7 { 256 } else { 512 };
        Some(blocks as u32 * block_size)
    }

    fn wgp_mode_in_registers(&self) -> Option<bool> {
        let rsrc1 = self.compute_register(COMPUTE_PGM_RSRC1)?;
        (self.major? >= 10).then_some(rsrc1 >> RSRC1_WGP_MODE_BIT & 1 == 1)
    }
}
