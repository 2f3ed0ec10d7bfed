//! Asking LLVM for the names that differ between processors: hardware registers, messages, formats.

use gpuobj_isa::Family;
use gpuobj_isa::rules::{List, Name};
use gpuobj_target::Generation;

use super::probe::field;
use crate::llvm::{Bytes, Decoded, Llvm};

/// The families whose instructions show the names.
pub const FAMILIES: [Family; 5] =
    [Family::Sopk, Family::Sopp, Family::Mubuf, Family::Mtbuf, Family::Exp];

/// The names of one processor, in order.
pub fn learn(llvm: &Llvm, seeds: &[(Bytes, Decoded)]) -> Vec<Name> {
    let generation = llvm.dialect.generation;
    let format = field(if generation >= Generation::Gfx12 { 55 } else { 19 }, 7);
    let message = field(0, if generation >= Generation::Gfx11 { 8 } else { 4 });
    // The list, an instruction that uses it, the field, the other bits to try, and how a name starts.
    let lists: [(_, _, _, &[u32], _); 6] = [
        (List::Hwreg, "s_getreg_b32 ", field(0, 6), &[0], "HW_REG_"),
        (List::Message, "s_sendmsg ", message, &[0, 0x10], "MSG_"),
        (List::SystemMessage, "s_sendmsg ", field(4, 3), &[15], "SYSMSG_OP_"),
        (List::Format, "tbuffer_load_format_x ", format, &[0], "BUF_FMT_"),
        (List::ExportTarget, "exp", field(4, 6), &[0], ""),
        (List::Version, "s_version ", field(0, 8), &[0], "UC_VERSION_"),
    ];
    let mut names = Vec::new();
    for (list, mnemonic, field, others, prefix) in lists {
        let Some(&(seed, _)) = seeds.iter().find(|(_, decoded)| decoded.text.starts_with(mnemonic))
        else {
            continue;
        };
        for value in 0..1 << field.width() {
            let found = others.iter().find_map(|&other| {
                let bytes =
                    if other == 0 { seed } else { seed.with(super::probe::field(0, 8), other) };
                let text = llvm.decode(&bytes.with(field, value).0).decoded()?.text;
                let mut words = text.split([' ', ',', '(', ')', '[', ']']).skip(1);
                words
                    .find(|word| word.starts_with(prefix))
                    .filter(|word| !word.starts_with("invalid"))
                    .map(str::to_owned)
            });
            let processors = 1 << llvm.dialect.processor.index();
            names.extend(found.map(|text| Name {
                list,
                value: value as u8,
                processors,
                text: text.leak(),
            }));
        }
    }
    names
}
