//! C's inside-out way of writing types. In `int (*name)[3]`, the type has a left side, `int (*`, and
//! a right side, `)[3]`.

use super::Printer;
use crate::tree::{Node, NodeId, Qualifiers, Reference, Signature};

/// What a type is under its qualifiers, as far as the declarator around it cares.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Array,
    Function,
    /// A pointer or reference that leads to an array or a function.
    Indirect,
    /// A type with no right side.
    Simple,
}

impl Shape {
    /// The shape of a pointer or reference to a type of this shape.
    fn indirect(self) -> Self {
        if self == Self::Simple { self } else { Self::Indirect }
    }
}

impl Reference {
    fn symbol(self) -> &'static str {
        match self {
            Self::Lvalue => "&",
            Self::Rvalue => "&&",
        }
    }
}

impl Printer<'_> {
    pub(super) fn function(
        &mut self,
        name: NodeId,
        result: Option<NodeId>,
        signature: &Signature,
    ) -> Option<()> {
        if let Some(result) = result {
            self.before_name(result)?;
        }
        self.node(name)?;
        self.signature(signature, result)
    }

    /// A type's left side, and a space unless the name goes inside the type.
    pub(super) fn before_name(&mut self, of_type: NodeId) -> Option<()> {
        if self.left_side(of_type)? == Shape::Simple {
            self.put(" ");
        }
        Some(())
    }

    /// A type with no name inside it.
    pub(super) fn both_sides(&mut self, id: NodeId) -> Option<()> {
        if self.left_side(id)? == Shape::Simple { Some(()) } else { self.right_side(id) }
    }

    pub(super) fn left_side(&mut self, id: NodeId) -> Option<Shape> {
        self.deeper(|printer| match *printer.visit(id)? {
            Node::Text(text) => {
                printer.put(text);
                Some(Shape::Simple)
            }
            Node::Qualified(base, qualifiers) => {
                let shape = printer.left_side(base)?;
                printer.qualifiers(qualifiers);
                Some(shape)
            }
            Node::Pointer(target) => match printer.protocol_of_any_object(target) {
                Some(protocol) => printer.phrase("id<%>", &[protocol]).map(|()| Shape::Simple),
                None => printer.open_indirection(target, "*"),
            },
            Node::Reference(target, kind) => {
                let (target, kind) = printer.collapse(target, kind)?;
                printer.open_indirection(target, kind.symbol())
            }
            Node::MemberPointer { class, member } => {
                let shape = printer.left_side(member)?;
                printer.put(if matches!(shape, Shape::Array | Shape::Function) {
                    "("
                } else {
                    " "
                });
                printer.node(class)?;
                printer.put("::*");
                Some(shape.indirect())
            }
            Node::Array { element, .. } => printer.left_side(element).map(|_| Shape::Array),
            Node::FunctionType { result, .. } => {
                printer.left_side(result)?;
                printer.put(" ");
                Some(Shape::Function)
            }
            Node::Pack(pack) => match printer.current_item(pack) {
                Some(item) => printer.left_side(item),
                None => Some(Shape::Simple),
            },
            _ => printer.node(id).map(|()| Shape::Simple),
        })
    }

    pub(super) fn right_side(&mut self, id: NodeId) -> Option<()> {
        self.deeper(|printer| match *printer.visit(id)? {
            Node::Qualified(base, _) => printer.right_side(base),
            Node::Pointer(target) | Node::MemberPointer { member: target, .. } => {
                printer.close_indirection(target)
            }
            Node::Reference(target, kind) => {
                let (target, _) = printer.collapse(target, kind)?;
                printer.close_indirection(target)
            }
            Node::Array { element, length } => {
                printer.put(if printer.text.ends_with(']') { "[" } else { " [" });
                printer.node(length)?;
                printer.put("]");
                printer.right_side(element)
            }
            Node::FunctionType { result, ref signature } => {
                printer.signature(signature, Some(result))
            }
            Node::Pack(pack) => {
                printer.current_item(pack).map_or(Some(()), |item| printer.right_side(item))
            }
            _ => Some(()),
        })
    }

    #[inline]
    fn open_indirection(&mut self, target: NodeId, symbol: &str) -> Option<Shape> {
        let shape = self.left_side(target)?;
        match shape {
            Shape::Array => self.put(" ("),
            Shape::Function => self.put("("),
            Shape::Indirect | Shape::Simple => {}
        }
        self.put(symbol);
        Some(shape.indirect())
    }

    fn close_indirection(&mut self, target: NodeId) -> Option<()> {
        if self.is_array_or_function(target)? {
            self.put(")");
        }
        self.right_side(target)
    }

    fn signature(&mut self, signature: &Signature, result: Option<NodeId>) -> Option<()> {
        self.put("(");
        self.nested(self.nesting.in_parentheses(), |printer| printer.list(signature.parameters))?;
        self.put(")");
        if let Some(result) = result {
            self.right_side(result)?;
        }
        self.qualifiers(signature.qualifiers);
        if let Some(reference) = signature.reference {
            self.put(" ");
            self.put(reference.symbol());
        }
        signature.trailer.map_or(Some(()), |trailer| self.node(trailer))
    }

    fn qualifiers(&mut self, qualifiers: Qualifiers) {
        if qualifiers.is_const {
            self.put(" const");
        }
        if qualifiers.is_volatile {
            self.put(" volatile");
        }
        if qualifiers.is_restrict {
            self.put(" restrict");
        }
    }

    fn is_array_or_function(&mut self, mut id: NodeId) -> Option<bool> {
        loop {
            id = match *self.visit(id)? {
                Node::Qualified(base, _) => base,
                Node::Pack(pack) => match self.current_item(pack) {
                    Some(item) => item,
                    None => return Some(false),
                },
                node => {
                    return Some(matches!(node, Node::Array { .. } | Node::FunctionType { .. }));
                }
            };
        }
    }

    /// Applies C++'s rule for references to references, which template arguments can make.
    fn collapse(&mut self, mut target: NodeId, mut kind: Reference) -> Option<(NodeId, Reference)> {
        loop {
            target = match *self.visit(target)? {
                Node::Reference(inner, inner_kind) => {
                    kind = kind.min(inner_kind);
                    inner
                }
                Node::Pack(pack) => match self.current_item(pack) {
                    Some(item) => item,
                    None => return Some((target, kind)),
                },
                _ => return Some((target, kind)),
            };
        }
    }

    /// Objective-C writes a pointer to any object of a protocol as `id<Protocol>`.
    fn protocol_of_any_object(&self, target: NodeId) -> Option<NodeId> {
        let Node::Conforming { base, protocol } = self.tree[target] else { return None };
        matches!(self.tree[base], Node::Text("objc_object")).then_some(protocol)
    }
}
