//! What the metadata says of each kernel's arguments.

use std::collections::BTreeMap;

use super::AmdObject;
use crate::layout::DESCRIPTOR_SUFFIX;
use crate::{CodeObject, Error, ErrorKind, Node, Result};

/// One value in the buffer of arguments that a kernel is launched with.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument {
    /// The name in the source, if the compiler kept it.
    pub name: Option<String>,
    /// The type in the source, such as `float*`, if the compiler kept it.
    pub type_name: Option<String>,
    /// Where it starts in the buffer.
    pub offset: u32,
    /// The bytes that it takes there.
    pub size: u32,
    /// What the value is.
    pub kind: ArgumentKind,
}

/// What an [`Argument`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArgumentKind {
    /// A number or a structure, copied into the buffer.
    ByValue,
    /// A pointer to global memory.
    GlobalBuffer,
    /// A pointer to the LDS that the launch adds.
    DynamicSharedPointer,
    /// A value that the runtime fills in. The name is code object V3's without `hidden_`, such as
    /// `block_count_x`.
    Hidden(String),
    /// Another kind, by code object V3's name for it, such as `image` or `sampler`.
    Other(String),
}

impl ArgumentKind {
    fn named(name: &str) -> Self {
        match (name, name.strip_prefix("hidden_")) {
            ("by_value", _) => Self::ByValue,
            ("global_buffer", _) => Self::GlobalBuffer,
            ("dynamic_shared_pointer", _) => Self::DynamicSharedPointer,
            (_, Some(hidden)) => Self::Hidden(hidden.to_owned()),
            (_, None) => Self::Other(name.to_owned()),
        }
    }
}

impl AmdObject {
    /// Each kernel's arguments in order, under its [`Kernel::name`](crate::Kernel::name). A kernel
    /// that the metadata doesn't describe is missing.
    pub fn arguments(&self) -> Result<BTreeMap<String, Vec<Argument>>> {
        let metadata = self.metadata()?;
        let root = metadata.root();
        let current = items(root, "amdhsa.kernels").map(|kernel| {
            let symbol = || Some(text(kernel, ".symbol")?.strip_suffix(DESCRIPTOR_SUFFIX)?.into());
            (text(kernel, ".name").or_else(symbol), items(kernel, ".args").map(argument).collect())
        });
        let v2 = items(root, "Kernels").map(|kernel| (text(kernel, "Name"), v2_arguments(kernel)));
        let checked = |(name, arguments): (Option<String>, Option<Vec<Argument>>)| {
            let name = name.unwrap_or_default();
            let Some(arguments) = arguments else {
                let cause = format!("an argument of {name} has no valid offset, size or kind");
                return Err(Error::new(ErrorKind::Damaged, cause).within("metadata note"));
            };
            Ok((name, arguments))
        };
        current.chain(v2).map(checked).collect()
    }
}

fn items<'a>(map: Node<'a>, key: &str) -> impl Iterator<Item = Node<'a>> + use<'a> {
    map.get(key).into_iter().flat_map(Node::items)
}

fn text(map: Node<'_>, key: &str) -> Option<String> {
    Some(map.get(key)?.to_text().into_owned())
}

fn number(map: Node<'_>, key: &str) -> Option<u32> {
    map.get(key)?.as_u64()?.try_into().ok()
}

fn argument(node: Node<'_>) -> Option<Argument> {
    Some(Argument {
        name: text(node, ".name"),
        type_name: text(node, ".type_name"),
        offset: number(node, ".offset")?,
        size: number(node, ".size")?,
        kind: ArgumentKind::named(&text(node, ".value_kind")?),
    })
}

/// V2 states each argument's alignment in place of its offset.
fn v2_arguments(kernel: Node<'_>) -> Option<Vec<Argument>> {
    let mut end: u32 = 0;
    let place = |node| {
        let offset = end.checked_next_multiple_of(number(node, "Align")?)?;
        let size = number(node, "Size")?;
        end = offset.checked_add(size)?;
        let kind = ArgumentKind::named(&snake_case(&text(node, "ValueKind")?));
        let name = text(node, "Name");
        Some(Argument { name, type_name: text(node, "TypeName"), offset, size, kind })
    };
    items(kernel, "Args").map(place).collect()
}

/// V2's `HiddenGlobalOffsetX` is V3's `hidden_global_offset_x`. One word was also joined.
fn snake_case(camel_case: &str) -> String {
    let mut snake = String::new();
    for letter in camel_case.replace("MultiGrid", "Multigrid").chars() {
        if letter.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
