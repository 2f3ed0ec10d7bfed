//! Cutting a code object's code sections into functions and what lies between them.

use std::borrow::Cow;
use std::ops::Range;

use gpuobj_object::{CodeObject, Result};

use super::RoutineId;

/// A stretch of a code section: a function, or what lies between two. Routines don't overlap.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Routine<'a> {
    /// Its position in the program.
    pub id: RoutineId,
    /// The symbol's name as mangled, or else the section's.
    pub name: Cow<'a, str>,
    /// What it is.
    pub kind: RoutineKind,
    /// The start, which in code object V2 is that of the `amd_kernel_code_t` before the code.
    pub address: u64,
    /// The addresses of the instructions.
    pub code: Range<u64>,
    /// The bytes of `code`.
    pub bytes: &'a [u8],
}

/// What a [`Routine`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RoutineKind {
    /// A function that a host can launch.
    Kernel,
    /// A device function.
    Function,
    /// Code that no function's symbol covers, as in a stripped object.
    Unnamed,
    /// What tools fill gaps with.
    Padding,
}

impl Routine<'_> {
    /// Whether a host can launch it.
    pub fn is_kernel(&self) -> bool {
        self.kind == RoutineKind::Kernel
    }

    /// Where the code ends, without the padding that a symbol with no size takes in.
    pub(crate) fn unpadded_end(&self) -> u64 {
        self.code.start + without_padding(self.bytes).len() as u64
    }
}

/// The bytes without the words at their end that tools fill gaps with.
#[doc(hidden)]
pub fn without_padding(mut bytes: &[u8]) -> &[u8] {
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
        let gap = |index: usize, code: Range<u64>| {
            let bytes = bytes(&code);
            let is_padding = without_padding(bytes).iter().all(|&byte| byte == 0);
            let kind = if is_padding { RoutineKind::Padding } else { RoutineKind::Unnamed };
            let name = Cow::Borrowed(section.name.as_str());
            let id = RoutineId::new(index);
            (!code.is_empty()).then_some(Routine {
                id,
                name,
                kind,
                address: code.start,
                code,
                bytes,
            })
        };
        next = start;
        let first = functions.partition_point(|function| function.section < section.index);
        for function in functions[first..].iter().take_while(|f| f.section == section.index) {
            if function.address >= next {
                routines.extend(gap(routines.len(), next..function.address));
                routines.push(Routine {
                    id: RoutineId::new(routines.len()),
                    name: function.name.clone(),
                    kind: if function.is_kernel {
                        RoutineKind::Kernel
                    } else {
                        RoutineKind::Function
                    },
                    address: function.address,
                    code: function.code.clone(),
                    bytes: bytes(&function.code),
                });
                next = function.code.end;
            }
        }
        routines.extend(gap(routines.len(), next..end));
        next = end;
    }
    Ok(routines)
}

/// The routine that holds an address.
pub(crate) fn holding<'r, 'a>(
    routines: &'r [Routine<'a>],
    address: u64,
) -> Option<&'r Routine<'a>> {
    let before = &routines[..routines.partition_point(|routine| routine.address <= address)];
    before.last().filter(|routine| address < routine.code.end)
}
