//! Names in expressions that depend on a template's parameters, such as `T::value`.

use super::Parser;
use crate::tree::{Node, NodeId};

impl Parser<'_> {
    /// `<unresolved-name>`, after any `gs`.
    pub(super) fn unresolved_name(&mut self, is_global: bool) -> Option<NodeId> {
        let rooted = |parser: &mut Self, name| match is_global {
            true => parser.phrase("::%", &[name]),
            false => name,
        };
        if !self.input.eat("sr") {
            return self.base_unresolved_name().map(|name| rooted(self, name));
        }
        let scope = if self.input.eat("N") {
            let outermost = self.dependent_scope()?;
            self.qualifier_levels(outermost)?
        } else if self.input.peek().is_ascii_digit() {
            let outermost = self.simple_id().map(|name| rooted(self, name))?;
            self.qualifier_levels(outermost)?
        } else {
            self.dependent_scope()?
        };
        let name = self.base_unresolved_name()?;
        Some(self.tree.add(Node::Scoped { scope, name }))
    }

    /// `<unresolved-qualifier-level>* E`
    fn qualifier_levels(&mut self, mut scope: NodeId) -> Option<NodeId> {
        while !self.input.eat("E") {
            let name = self.simple_id()?;
            scope = self.tree.add(Node::Scoped { scope, name });
        }
        Some(scope)
    }

    /// `<unresolved-type> [<template-args>]`
    fn dependent_scope(&mut self) -> Option<NodeId> {
        let scope = self.unresolved_type()?;
        self.maybe_instance(scope)
    }

    fn unresolved_type(&mut self) -> Option<NodeId> {
        let new = match self.input.peek() {
            b'T' => self.template_parameter()?,
            b'D' => self.decltype()?,
            _ => return self.substitution(),
        };
        Some(self.remember(new))
    }

    /// `<simple-id>`
    fn simple_id(&mut self) -> Option<NodeId> {
        let name = self.source_name()?;
        self.maybe_instance(name)
    }

    /// `<base-unresolved-name>`
    fn base_unresolved_name(&mut self) -> Option<NodeId> {
        if self.input.peek().is_ascii_digit() {
            return self.simple_id();
        }
        if self.input.eat("dn") {
            let is_named = self.input.peek().is_ascii_digit();
            let class = if is_named { self.simple_id()? } else { self.unresolved_type()? };
            let class = self.tree.add(Node::LeftSide(class));
            return Some(self.phrase("~%", &[class]));
        }
        self.input.eat("on");
        let name = self.operator_name(None)?;
        self.maybe_instance(name)
    }
}
