//! C's inside-out way of writing types. In `int (*name)[3]`, the type has a left side, `int (*`, and
//! a right side, `)[3]`.

use super::Printer;
use crate::tree::{Node, NodeId, Qualifiers, Reference, Signature};

/// What a type is under its qualifiers, as far as the declarator around it cares.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Array,
    Function,
    /// A pointer or reference to this type.
    Indirect(NodeId),
    Simple,
}

impl Shape {
    /// Whether a `*` or `&` on such a type needs parentheses.
    fn binds_tighter(self) -> bool {
        matches!(self, Self::Array | Self::Function)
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
        self.left_side(of_type)?;
        let mut shape = self.shape(of_type)?;
        while let Shape::Indirect(target) = shape {
            shape = self.shape(target)?;
        }
        if shape == Shape::Simple {
            self.put(" ");
        }
        Some(())
    }

    pub(super) fn left_side(&mut self, id: NodeId) -> Option<()> {
        self.deeper(|printer| {
            match *printer.visit(id)? {
                Node::Qualified(base, qualifiers) => {
                    printer.left_side(base)?;
                    printer.qualifiers(qualifiers);
                }
                Node::Pointer(target) => match printer.protocol_of_any_object(target) {
                    Some(protocol) => printer.phrase("id<%>", &[protocol])?,
                    None => printer.open_indirection(target, "*")?,
                },
                Node::Reference(target, kind) => {
                    let (target, kind) = printer.collapse(target, kind)?;
                    printer.open_indirection(target, kind.symbol())?;
                }
                Node::MemberPointer { class, member } => {
                    printer.left_side(member)?;
                    let needs_parentheses = printer.shape(member)?.binds_tighter();
                    printer.put(if needs_parentheses { "(" } else { " " });
                    printer.node(class)?;
                    printer.put("::*");
                }
                Node::Array { element, .. } => printer.left_side(element)?,
                Node::FunctionType { result, .. } => {
                    printer.left_side(result)?;
                    printer.put(" ");
                }
                Node::Pack(pack) => {
                    if let Some(item) = printer.current_item(pack) {
                        printer.left_side(item)?;
                    }
                }
                _ => printer.node(id)?,
            }
            Some(())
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

    fn open_indirection(&mut self, target: NodeId, symbol: &str) -> Option<()> {
        self.left_side(target)?;
        match self.shape(target)? {
            Shape::Array => self.put(" ("),
            Shape::Function => self.put("("),
            Shape::Indirect(_) | Shape::Simple => {}
        }
        self.put(symbol);
        Some(())
    }

    fn close_indirection(&mut self, target: NodeId) -> Option<()> {
        if self.shape(target)?.binds_tighter() {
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

    fn shape(&mut self, mut id: NodeId) -> Option<Shape> {
        loop {
            id = match *self.visit(id)? {
                Node::Qualified(base, _) => base,
                Node::Pack(pack) => match self.current_item(pack) {
                    Some(item) => item,
                    None => return Some(Shape::Simple),
                },
                Node::Array { .. } => return Some(Shape::Array),
                Node::FunctionType { .. } => return Some(Shape::Function),
                Node::Pointer(target)
                | Node::Reference(target, _)
                | Node::MemberPointer { member: target, .. } => {
                    return Some(Shape::Indirect(target));
                }
                _ => return Some(Shape::Simple),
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
