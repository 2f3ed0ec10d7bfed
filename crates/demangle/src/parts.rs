//! A name taken apart, for programs that shorten or group names.

use crate::parse::Symbol;
use crate::print::{Detail, Printer, print};
use crate::tree::{Node, NodeId, Run, Tree};

/// The parts of a C++ name, each in LLVM's spelling.
///
/// The examples are for `void lib::Box<int>::fill<float, 16u>(float*, int)`. A symbol that the
/// compiler made for something else, such as `vtable for Box<int>`, is all `name`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parts {
    /// The whole name, as [`demangle`](crate::demangle) gives it.
    pub text: String,
    /// `void`. Only the name of a function template records its return type.
    pub return_type: Option<String>,
    /// `lib::Box::fill`, as [`base_name`](crate::base_name) gives it. All instances share it.
    pub template: String,
    /// `lib::Box<int>`. It is empty for a name at the top level.
    pub scope: String,
    /// `fill`
    pub name: String,
    /// `float` and `16u`: the arguments of `name` itself. Each item of a pack counts as one.
    pub template_arguments: Vec<String>,
    /// `float*` and `int`. Each item of a pack counts as one. `None` if this is not a function.
    pub parameters: Option<Vec<String>>,
}

impl Parts {
    pub(crate) fn of(symbol: &Symbol) -> Option<Self> {
        let tree = &symbol.tree;
        // This comes first, since it also shows that the tree has no cycle for `Path::of` to follow.
        let text = print(tree, symbol.whole, Detail::Full)?;
        let (name, result, parameters) = match tree[symbol.subject] {
            Node::Function { name, result, signature } => {
                (name, result, Some(signature.parameters))
            }
            _ => (symbol.subject, None, None),
        };
        let path = Path::of(tree, name);

        let mut printer = Printer::new(tree, Detail::Full);
        let scopes: Option<Vec<_>> = path.scopes.iter().map(|&id| printer.text_of(id)).collect();
        Some(Self {
            text,
            return_type: if let Some(id) = result { Some(printer.text_of(id)?) } else { None },
            template: print(tree, symbol.subject, Detail::Outline)?,
            scope: scopes?.join("::"),
            name: printer.text_of(path.name)?,
            template_arguments: path
                .arguments
                .map_or(Some(Vec::new()), |run| printer.arguments(run))?,
            parameters: if let Some(run) = parameters {
                Some(printer.parameters(run)?)
            } else {
                None
            },
        })
    }
}

/// A qualified name, split before its last component.
struct Path {
    scopes: Vec<NodeId>,
    name: NodeId,
    arguments: Option<Run>,
}

impl Path {
    fn of(tree: &Tree, name: NodeId) -> Self {
        let mut path = Self { scopes: Vec::new(), name, arguments: None };
        loop {
            path.name = match tree[path.name] {
                Node::Scoped { scope, name } | Node::Local { function: scope, name } => {
                    path.scopes.push(scope);
                    name
                }
                Node::Instance { template, arguments } if path.arguments.is_none() => {
                    path.arguments = Some(arguments);
                    template
                }
                _ => return path,
            };
        }
    }
}
