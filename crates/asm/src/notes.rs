//! The metadata as YAML, and the other notes as data.

use std::collections::HashSet;

use gpuobj_object::{CodeObject, Metadata, Node, Note, Value};

use crate::Error;
use crate::symbols::printable;
use crate::text::{self, put};

const METADATA_NOTE: (&[u8], u32) = (b"AMDGPU", 32);
const KERNELS: &str = "amdhsa.kernels";

/// Writes all the notes. With `descriptors`, the metadata has only the kernels of those symbols.
pub(crate) fn write(
    object: &dyn CodeObject,
    descriptors: Option<&HashSet<&str>>,
    out: &mut Vec<u8>,
) -> Result<(), Error> {
    for note in object.elf().notes()? {
        if (note.name, note.kind) != METADATA_NOTE {
            write_data(&note, out);
            continue;
        }
        let metadata = Metadata::from_msgpack(note.data)?;
        let start = out.len();
        out.reserve(2 * note.data.len());
        out.extend_from_slice(b"\n\t.amdgpu_metadata\n---\n");
        let mut yaml = Yaml { out, descriptors, is_exact: is_accepted(metadata.root()) };
        yaml.block(metadata.root(), 0);
        match (yaml.is_exact, descriptors) {
            (true, _) => out.extend_from_slice(b"...\n\t.end_amdgpu_metadata\n"),
            (false, None) => {
                out.truncate(start);
                out.extend_from_slice(
                    b"\n; The assembler would change or refuse this metadata as YAML.",
                );
                write_data(&note, out);
            }
            (false, Some(_)) => {
                let cause = "the assembler would change or refuse its metadata, so it can only be written whole";
                return Err(Error::Layout(cause.into()));
            }
        }
    }
    Ok(())
}

fn write_data(note: &Note, out: &mut Vec<u8>) {
    let name = [note.name, b"\0"].concat();
    out.extend_from_slice(b"\n\t.section .note,\"a\",@note\n\t.p2align 2\n");
    put!(out, "\t.long {}, {}, {}\n", name.len(), note.data.len(), note.kind);
    for bytes in [&name, note.data] {
        text::data(bytes, out);
        out.extend_from_slice(b"\t.p2align 2\n");
    }
}

/// Whether the metadata has what the assembler checks for.
fn is_accepted(root: Node) -> bool {
    const OF_KERNEL: [&str; 9] = [
        ".group_segment_fixed_size",
        ".kernarg_segment_align",
        ".kernarg_segment_size",
        ".name",
        ".private_segment_fixed_size",
        ".sgpr_count",
        ".symbol",
        ".vgpr_count",
        ".wavefront_size",
    ];
    let has_all = |map: Node, keys: &[&str]| {
        map.entries().filter(|(key, _)| key.as_str().is_some_and(|key| keys.contains(&key))).count()
            == keys.len()
    };
    let is_argument = |argument: Node| {
        has_all(argument, &[".offset", ".size"])
            && argument.get(".value_kind").and_then(Node::as_str).is_some_and(is_known_kind)
    };
    let is_kernel = |kernel: Node| {
        has_all(kernel, &OF_KERNEL)
            && kernel.get(".args").is_none_or(|args| args.items().all(is_argument))
    };
    root.get("amdhsa.version").is_some_and(|version| version.items().len() == 2)
        && root
            .get(KERNELS)
            .is_some_and(|kernels| kernels.is_list() && kernels.items().all(is_kernel))
}

fn is_known_kind(kind: &str) -> bool {
    let Some(hidden) = kind.strip_prefix("hidden_") else {
        return matches!(
            kind,
            "by_value"
                | "global_buffer"
                | "dynamic_shared_pointer"
                | "sampler"
                | "image"
                | "pipe"
                | "queue"
        );
    };
    match hidden.rsplit_once('_') {
        Some((stem, "x" | "y" | "z")) => {
            matches!(stem, "block_count" | "group_size" | "remainder" | "global_offset")
        }
        _ => matches!(
            hidden,
            "grid_dims"
                | "none"
                | "printf_buffer"
                | "hostcall_buffer"
                | "heap_v1"
                | "default_queue"
                | "completion_action"
                | "multigrid_sync_arg"
                | "dynamic_lds_size"
                | "private_base"
                | "shared_base"
                | "queue_ptr"
        ),
    }
}

/// YAML for LLVM's reader, which sorts keys, and takes even a quoted `"1"` for a number.
struct Yaml<'w> {
    out: &'w mut Vec<u8>,
    descriptors: Option<&'w HashSet<&'w str>>,
    /// Whether the assembler will make the same tree of what is written so far.
    is_exact: bool,
}

impl Yaml<'_> {
    fn indent(&mut self, width: usize) {
        self.out.resize(self.out.len() + width, b' ');
    }

    /// Writes a node whose first line is already indented.
    fn block(&mut self, node: Node, indent: usize) {
        match node.value() {
            Value::List if node.items().len() > 0 => return self.list(node.items(), indent),
            Value::Map if node.entries().len() > 0 => return self.map(node, indent),
            Value::List => self.out.extend_from_slice(b"[]"),
            Value::Map => self.out.extend_from_slice(b"{}"),
            Value::Unsigned(number) => text::decimal(number, self.out),
            Value::Signed(number) => put!(self.out, "{number}"),
            Value::Bool(value) => put!(self.out, "{value}"),
            Value::String(text) => self.string(text),
            _ => self.is_exact = false,
        }
        self.out.push(b'\n');
    }

    fn list<'n>(&mut self, items: impl Iterator<Item = Node<'n>>, indent: usize) {
        let start = self.out.len();
        for (position, item) in items.enumerate() {
            self.indent(if position == 0 { 0 } else { indent });
            self.out.extend_from_slice(b"- ");
            self.block(item, indent + 2);
        }
        if self.out.len() == start {
            self.out.extend_from_slice(b"[]\n");
        }
    }

    fn map(&mut self, map: Node, indent: usize) {
        let mut previous = "";
        for (position, (key, value)) in map.entries().enumerate() {
            let key = key.as_str().unwrap_or_default();
            self.is_exact &= is_plain(key) && previous < key;
            previous = key;
            self.indent(if position == 0 { 0 } else { indent });
            self.out.extend_from_slice(key.as_bytes());
            if value.items().len() + value.entries().len() > 0 {
                self.out.extend_from_slice(b":\n");
                self.indent(indent + 2);
            } else {
                self.out.extend_from_slice(b": ");
            }
            match (key, self.descriptors, value.as_str()) {
                (KERNELS, Some(kept), _) if indent == 0 => {
                    let symbol =
                        |kernel: &Node| Some(kept.contains(kernel.get(".symbol")?.as_str()?));
                    self.list(
                        value.items().filter(|kernel| symbol(kernel) == Some(true)),
                        indent + 2,
                    );
                }
                (".symbol", _, Some(name)) => {
                    self.string(&printable(name));
                    self.out.push(b'\n');
                }
                _ => self.block(value, indent + 2),
            }
        }
    }

    fn string(&mut self, text: &str) {
        if is_plain(text) {
            return self.out.extend_from_slice(text.as_bytes());
        }
        self.is_exact &= !text.contains(char::REPLACEMENT_CHARACTER);
        self.out.extend_from_slice(b"!str \"");
        for c in text.chars() {
            match c {
                '"' | '\\' => put!(self.out, "\\{c}"),
                ' '..='~' => self.out.push(c as u8),
                _ => put!(self.out, "\\U{:08x}", u32::from(c)),
            }
        }
        self.out.push(b'"');
    }
}

/// Whether text is read back as itself with no quotes and no tag.
fn is_plain(text: &str) -> bool {
    const WORDS: [&str; 13] = [
        "y",
        "n",
        "yes",
        "no",
        "on",
        "off",
        "true",
        "false",
        "null",
        "nan",
        "inf",
        "infinity",
        ".end_amdgpu_metadata",
    ];
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() | (byte == b'_') | (byte == b'.');
    text.strip_prefix('.')
        .unwrap_or(text)
        .starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.bytes().fold(true, |all, byte| all & is_safe(byte))
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}
