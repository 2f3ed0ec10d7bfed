//! Why a blob can't be read.

/// A fault in a blob, and where it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}at offset {offset} ({offset:#x}): {kind}", entry(.object))]
#[non_exhaustive]
pub struct Error {
    /// The offset of the field at fault.
    pub offset: usize,
    /// The name of the object that was being read.
    pub object: Option<String>,
    /// The cause.
    pub kind: ErrorKind,
}

fn entry(object: &Option<String>) -> String {
    object.as_ref().map(|name| format!("object {name:.80?} ")).unwrap_or_default()
}

const HOW_TO_DUMP: &str = "compile with `IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir=DIR ocloc \
    compile -options -g ...` and take a kernel's .dbg file from DIR";

/// The cause of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file is something else.
    #[error("not a vISA debug blob: the magic is {0:#010x}, not 0xdeadd010")]
    WrongMagic(u32),
    /// The file is the `.dbg` that ocloc writes beside a binary, which is another format.
    #[error("this is ocloc's own .dbg (magic CTNI), not a vISA debug blob; {HOW_TO_DUMP}")]
    OclocDebugData,
    /// The file is an ELF file, such as a zebin.
    #[error("this is an ELF file, and the vISA debug blob is never inside one; {HOW_TO_DUMP}")]
    Elf,
    /// The blob ends inside the named field.
    #[error("the blob is cut off in {0}")]
    CutOff(&'static str),
    /// A list has more items than the rest of the blob could hold.
    #[error(
        "impossible count: {count} {items} can't fit in the {remaining} bytes that remain, so the \
         blob is cut off or damaged"
    )]
    ImpossibleCount {
        /// What is counted.
        items: &'static str,
        /// The count.
        count: u32,
        /// The bytes after the count.
        remaining: usize,
    },
    /// A kind or a flag has a value that the format doesn't define.
    #[error("unknown {field} {value}")]
    UnknownKind {
        /// The field.
        field: &'static str,
        /// Its value.
        value: u8,
    },
    /// This many bytes follow the last object.
    #[error("{0} bytes follow the last object, which fits no known layout")]
    TrailingBytes(usize),
}
