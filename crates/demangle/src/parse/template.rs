//! Template arguments, the parameters that refer to them, lambdas and constraints.

use std::mem;

use super::Parser;
use super::cursor::Cursor;
use super::name::Role;
use crate::tree::{Node, NodeId};

/// What a `<template-param>` means at the parser's position.
#[derive(Default)]
pub struct Parameters {
    /// The arguments of the template being declared, then the parameters of each lambda around here.
    levels: Vec<Vec<NodeId>>,
    /// The level of the lambda whose signature is being read. A parameter that it doesn't declare
    /// comes from an `auto`.
    lambda_level: Option<usize>,
    /// In `operator T<int>`, the parameter is used before its argument is given.
    arguments_come_later: bool,
    /// In a conversion's type, template arguments belong to the operator.
    in_conversion: bool,
    /// A constraint counts levels from the outermost template, whose arguments may not be in the
    /// name at all. Its parameters are printed as they are mangled.
    in_constraint: bool,
    /// Nodes that wait for the argument with this index.
    awaited: Vec<(NodeId, usize)>,
    /// How many names of each [`Kind`] have been made up.
    invented: [u32; 3],
}

/// The kinds of template parameter.
#[derive(Clone, Copy)]
enum Kind {
    Type,
    Value,
    Template,
}

/// Whether a parameter's declaration is followed by uses of it, or only describes an argument.
#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Bound,
    Unbound,
}

fn starts_declaration(input: &Cursor) -> bool {
    matches!(input.pair(), [b'T', b'y' | b'k' | b'n' | b't' | b'p'])
}

impl Parser<'_> {
    /// Runs a rule for an entity that sees none of the template arguments around it.
    pub(super) fn with_own_parameters(
        &mut self,
        rule: impl FnOnce(&mut Self) -> Option<NodeId>,
    ) -> Option<NodeId> {
        let levels = mem::take(&mut self.parameters.levels);
        let node = rule(self)?;
        self.parameters.levels = levels;
        Some(node)
    }

    /// The type that a conversion operator converts to.
    pub(super) fn conversion_type(&mut self, is_declared: bool) -> Option<NodeId> {
        let came_later = self.parameters.arguments_come_later;
        let was_in_conversion = mem::replace(&mut self.parameters.in_conversion, true);
        self.parameters.arguments_come_later |= is_declared;
        let target = self.any_type()?;
        self.parameters.arguments_come_later = came_later;
        self.parameters.in_conversion = was_in_conversion;
        Some(target)
    }

    /// Whether arguments are next, and belong to the parameter or substitution just read.
    pub(super) fn type_takes_arguments(&self) -> bool {
        self.input.peek() == b'I' && !self.parameters.in_conversion
    }

    /// Runs a rule that reads a name, then gives the parameters in it their later arguments.
    pub(super) fn supplying_arguments(
        &mut self,
        rule: impl FnOnce(&mut Self) -> Option<NodeId>,
    ) -> Option<NodeId> {
        let earlier = self.parameters.awaited.len();
        let name = rule(self)?;
        for (node, index) in self.parameters.awaited.drain(earlier..) {
            let argument = *self.parameters.levels.first()?.get(index)?;
            self.tree.replace(node, self.tree[argument]);
        }
        Some(name)
    }

    /// `<template-param>`
    pub(super) fn template_parameter(&mut self) -> Option<NodeId> {
        let start = self.input.position();
        self.input.expect("T")?;
        let level = match self.input.eat("L") {
            true => self.input.index(10).filter(|&level| level > 0)?,
            false => 0,
        };
        let index = self.input.index(10)?;

        let parameters = &mut self.parameters;
        if parameters.in_constraint {
            return Some(self.text(self.input.since(start).strip_suffix('_')?));
        }
        if parameters.arguments_come_later && level == 0 {
            let node = self.tree.add(Node::Awaited);
            parameters.awaited.push((node, index));
            return Some(node);
        }
        if let Some(&argument) = parameters.levels.get(level).and_then(|known| known.get(index)) {
            return Some(argument);
        }
        if parameters.lambda_level != Some(level) || level > parameters.levels.len() {
            return None;
        }
        if level == parameters.levels.len() {
            parameters.levels.push(Vec::new());
        }
        Some(self.text("auto"))
    }

    /// `<template-args>`, applied to a template. Those of a declared name become what `T_` and the
    /// like refer to.
    pub(super) fn instance(&mut self, template: NodeId, role: Role) -> Option<NodeId> {
        self.input.expect("I")?;
        let is_declared = role.is_some();
        if let Some(declared) = role {
            declared.is_template = true;
            self.parameters.levels.clear();
            self.parameters.levels.push(Vec::with_capacity(16));
        }
        let arguments = self.items_until(
            |input| matches!(input.peek(), b'E' | b'Q'),
            |parser| if is_declared { parser.bound_argument() } else { parser.template_argument() },
        )?;
        // LLVM leaves out the constraint on a template's parameters.
        self.requires_clause()?;
        self.input.expect("E")?;
        Some(self.tree.add(Node::Instance { template, arguments }))
    }

    /// A name, with the template arguments that follow it if any do.
    pub(super) fn maybe_instance(&mut self, name: NodeId) -> Option<NodeId> {
        if self.input.peek() == b'I' { self.instance(name, None) } else { Some(name) }
    }

    fn bound_argument(&mut self) -> Option<NodeId> {
        // LLVM doesn't expand a pack that comes with its declaration: it prints `1, 2...`.
        let is_declared = starts_declaration(&self.input);
        let argument = self.template_argument()?;
        let meaning = match self.tree[argument] {
            Node::List(items) if !is_declared => self.tree.add(Node::Pack(items)),
            _ => argument,
        };
        self.parameters.levels.first_mut()?.push(meaning);
        Some(argument)
    }

    /// `<template-arg>`
    pub(super) fn template_argument(&mut self) -> Option<NodeId> {
        while starts_declaration(&self.input) {
            self.parameter_declaration(Binding::Unbound, false)?;
        }
        if self.input.eat("X") {
            self.ended_by("E", Self::expression)
        } else if self.input.eat("J") {
            self.deeper(|parser| parser.list("E", Self::template_argument))
        } else if self.input.eat("LZ") {
            self.ended_by("E", Self::encoding)
        } else if self.input.eat("L") {
            self.deeper(Self::literal)
        } else {
            self.any_type()
        }
    }

    /// `<template-param-decl>`
    fn parameter_declaration(&mut self, binding: Binding, is_pack: bool) -> Option<NodeId> {
        self.deeper(|parser| {
            parser.input.expect("T")?;
            let (of_type, name) = match parser.input.byte() {
                b'p' => return parser.parameter_declaration(binding, true),
                b'y' => (parser.text("typename"), parser.invent_name(Kind::Type, binding)?),
                b'k' => (parser.constraint(Self::name)?, parser.invent_name(Kind::Type, binding)?),
                b'n' => {
                    let name = parser.invent_name(Kind::Value, binding)?;
                    (parser.any_type()?, name)
                }
                b't' => parser.template_template_parameter(binding)?,
                _ => return None,
            };
            let name = if is_pack { parser.phrase("...%", &[name]) } else { name };
            Some(parser.tree.add(Node::Declaration { of_type, name }))
        })
    }

    /// What follows `Tt`: the text before the parameter's name, and the text from its name on.
    fn template_template_parameter(&mut self, binding: Binding) -> Option<(NodeId, NodeId)> {
        let name = self.invent_name(Kind::Template, binding)?;
        let level = self.parameters.levels.len();
        self.parameters.levels.push(Vec::new());
        let declarations = self.bound_declarations()?;
        let clause = self.requires_clause()?;
        self.input.expect("E")?;
        self.parameters.levels.truncate(level);

        let head = self.phrase("template<%> typename", &[declarations]);
        Some((head, clause.map_or(name, |clause| self.phrase("%%", &[name, clause]))))
    }

    /// `<template-param-decl>*`, which fill the innermost level.
    fn bound_declarations(&mut self) -> Option<NodeId> {
        let declarations = self.items_until(
            |input| !starts_declaration(input),
            |parser| parser.parameter_declaration(Binding::Bound, false),
        )?;
        Some(self.tree.add(Node::List(declarations)))
    }

    /// Makes up a name for a parameter: `$T`, then `$T0`, `$T1` and so on.
    fn invent_name(&mut self, kind: Kind, binding: Binding) -> Option<NodeId> {
        let prefix = match kind {
            Kind::Type => "$T",
            Kind::Value => "$N",
            Kind::Template => "$TT",
        };
        let count = &mut self.parameters.invented[kind as usize];
        let name = self.tree.add_computed(match *count {
            0 => prefix.into(),
            count => format!("{prefix}{}", count - 1),
        });
        *count += 1;
        if binding == Binding::Bound {
            self.parameters.levels.last_mut()?.push(name);
        }
        Some(name)
    }

    /// `<unnamed-type-name>`
    pub(super) fn unnamed_type(&mut self, is_declared: bool) -> Option<NodeId> {
        if is_declared {
            self.parameters.levels.clear();
        }
        if self.input.eat("Ut") {
            return self.numbered("'unnamed%'");
        }
        if self.input.eat("Ub") {
            return self.numbered("'block-literal'");
        }
        let signature = self.lambda_signature()?;
        let name = self.numbered("'lambda%'")?;
        Some(self.tree.add(Node::Closure { name, signature }))
    }

    /// `Ul <lambda-sig> E`
    pub(super) fn lambda_signature(&mut self) -> Option<NodeId> {
        self.input.expect("Ul")?;
        let level = self.parameters.levels.len();
        let outer_lambda = self.parameters.lambda_level.replace(level);

        let mut pieces = Vec::new();
        if starts_declaration(&self.input) {
            self.parameters.levels.push(Vec::new());
            pieces.push(self.phrase_of("<%>", Self::bound_declarations)?);
        }
        if let Some(clause) = self.requires_clause()? {
            pieces.push(self.phrase("% ", &[clause]));
        }
        let parameters = self.function_parameters(false)?;
        let parameters = self.tree.add(Node::List(parameters));
        pieces.push(self.phrase("(%)", &[parameters]));
        pieces.extend(self.requires_clause()?);
        self.input.expect("E")?;

        self.parameters.levels.truncate(level);
        self.parameters.lambda_level = outer_lambda;
        let pieces = self.tree.run(&pieces);
        Some(self.tree.add(Node::Joined(pieces)))
    }

    /// `Q <expression>`, if it is next.
    #[inline]
    pub(super) fn requires_clause(&mut self) -> Option<Option<NodeId>> {
        if !self.input.eat("Q") {
            return Some(None);
        }
        let condition = self.constraint(Self::expression)?;
        Some(Some(self.phrase(" requires %", &[condition])))
    }

    fn constraint(&mut self, rule: fn(&mut Self) -> Option<NodeId>) -> Option<NodeId> {
        let was_in_constraint = mem::replace(&mut self.parameters.in_constraint, true);
        let node = rule(self)?;
        self.parameters.in_constraint = was_in_constraint;
        Some(node)
    }
}
