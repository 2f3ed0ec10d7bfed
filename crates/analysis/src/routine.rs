//! Cutting a code object's code sections into functions and what lies between them.

use std::borrow::Cow;
use std::ops::Range;

use gpuobj_object::{CodeObject, Result};

/// A stretch of a code section. Routines don't overlap.
pub(crate) struct Routine<'a> {
    /// The symbol's name, or else the section's.
    pub name: Cow<'a, str>,
    pub kind: Kind,
    /// The start, which in code object V2 is that of the `amd_kernel_code_t` before the code.
    pub address: u64,
    pub code: Range<u64>,
    /// The bytes of `code`.
    pub bytes: &'a [u8],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Kernel,
    Function,
    /// Code that no function's symbol covers, as in a stripped object.
    Unnamed,
    Padding,
}

/// The bytes without the words at their end that tools fill gaps with.
pub(crate) fn without_padding(mut bytes: &[u8]) -> &[u8] {
    const S_NOP: u32 = 0xbf80_0000;
    const S_CODE_END: u32 = 0xbf9f_0000;
    while let Some((rest, last)) = bytes.split_last_chunk()
        && matches!(u32::from_le_bytes(*last), 0 | S_NOP | S_CODE_END)
    {
        bytes = rest;
    }
    bytes
}

/// The routines by address. Of functions that overlap the first stays, and of aliases the kernel.
pub(crate) fn all(object: &dyn CodeObject) -> Result<Vec<Routine<'_>>> {
    let mut functions = object.functions()?;
    functions.sort_by_key(|function| (function.section, function.address, !function.is_kernel));
    let mut sections: Vec<_> = object.sections().iter().filter(|s| s.is_code()).collect();
    sections.sort_by_key(|section| section.address);

    let mut routines = Vec::with_capacity(2 * functions.len());
    let mut next = 0;
    for section in sections {
        let data = object.elf().section_data(section)?;
        let (start, end) = (section.address, section.addresses().end);
        if data.is_empty() || start < next {
            continue;
        }
        let bytes =
            |code: &Range<u64>| &data[(code.start - start) as usize..(code.end - start) as usize];
        let gap = |code: Range<u64>| {
            let bytes = bytes(&code);
            let is_padding = without_padding(bytes).iter().all(|&byte| byte == 0);
            let kind = if is_padding { Kind::Padding } else { Kind::Unnamed };
            let name = Cow::Borrowed(section.name.as_str());
            (!code.is_empty()).then_some(Routine { name, kind, address: code.start, code, bytes })
        };
        next = start;
        let first = functions.partition_point(|function| function.section < section.index);
        for function in functions[first..].iter().take_while(|f| f.section == section.index) {
            if function.address >= next {
                routines.extend(gap(next..function.address));
                routines.push(Routine {
                    name: function.name.clone(),
                    kind: if function.is_kernel { Kind::Kernel } else { Kind::Function },
                    address: function.address,
                    code: function.code.clone(),
                    bytes: bytes(&function.code),
                });
                next = function.code.end;
            }
        }
        routines.extend(gap(next..end));
        next = end;
    }
    Ok(routines)
}

/// The position of the routine that holds an address.
pub(crate) fn position(routines: &[Routine], address: u64) -> Option<usize> {
    let index = routines.partition_point(|routine| routine.address <= address).checked_sub(1)?;
    (address < routines[index].code.end).then_some(index)
}
