//! The names of functions, variables and classes.

use super::Parser;
use crate::tree::{Abbreviation, Node, NodeId, Qualifiers, Reference};

/// What the name of the function being declared says about the type that follows it.
#[derive(Default)]
pub struct Declared {
    /// The name ends with template arguments.
    pub is_template: bool,
    /// It is a constructor, a destructor or a conversion.
    pub never_has_result: bool,
    /// The first parameter is C++23's `this`.
    pub has_explicit_object: bool,
    pub qualifiers: Qualifiers,
    pub reference: Option<Reference>,
}

/// `None` for a name that is only mentioned, such as a parameter's class.
pub type Role<'r> = Option<&'r mut Declared>;

fn abbreviation(code: u8) -> Option<&'static Abbreviation> {
    const STRING: &[&str] = &["char", "std::char_traits<char>", "std::allocator<char>"];
    const STREAM: &[&str] = &["char", "std::char_traits<char>"];
    Some(match code {
        b'a' => &Abbreviation { short: "allocator", template: "allocator", arguments: &[] },
        b'b' => &Abbreviation { short: "basic_string", template: "basic_string", arguments: &[] },
        b's' => &Abbreviation { short: "string", template: "basic_string", arguments: STRING },
        b'i' => &Abbreviation { short: "istream", template: "basic_istream", arguments: STREAM },
        b'o' => &Abbreviation { short: "ostream", template: "basic_ostream", arguments: STREAM },
        b'd' => &Abbreviation { short: "iostream", template: "basic_iostream", arguments: STREAM },
        _ => return None,
    })
}

/// The start of a name that isn't nested.
pub enum Unscoped {
    New(NodeId),
    /// A back-reference, which must not be remembered a second time.
    Known(NodeId),
}

impl Parser<'_> {
    /// `<name>`, of something that is only mentioned.
    pub(super) fn name(&mut self) -> Option<NodeId> {
        self.name_as(None)
    }

    /// `<name>`, of the function or variable that an `<encoding>` declares.
    pub(super) fn declared_name(&mut self, declared: &mut Declared) -> Option<NodeId> {
        self.supplying_arguments(|parser| parser.name_as(Some(declared)))
    }

    fn name_as(&mut self, mut role: Role) -> Option<NodeId> {
        self.deeper(|parser| {
            if parser.input.eat("N") {
                return parser.nested_name(role);
            }
            if parser.input.eat("Z") {
                return parser.local_name(role);
            }
            let name = parser.unscoped_name(role.as_deref_mut())?;
            let template = match (name, parser.input.peek()) {
                (Unscoped::New(name), b'I') => parser.remember(name),
                (Unscoped::Known(name), b'I') => name,
                (Unscoped::New(name), _) => return Some(name),
                (Unscoped::Known(_), _) => return None,
            };
            parser.instance(template, role)
        })
    }

    /// `<unscoped-name>` or `<substitution>`
    pub(super) fn unscoped_name(&mut self, role: Role) -> Option<Unscoped> {
        let scope = self.input.eat("St").then(|| self.text("std"));
        let mut module = None;
        if self.input.peek() == b'S' {
            let known = self.substitution()?;
            if !matches!(self.tree[known], Node::Module(_)) {
                return scope.is_none().then_some(Unscoped::Known(known));
            }
            module = Some(known);
        }
        self.component(scope, module, role).map(Unscoped::New)
    }

    /// `<nested-name>`, after its `N`.
    fn nested_name(&mut self, mut role: Role) -> Option<NodeId> {
        self.member_qualifiers(role.as_deref_mut());
        let mut prefix = None;
        while !self.input.eat("E") {
            if let Some(declared) = &mut role {
                declared.is_template = false;
            }
            let longer = match (self.input.pair(), prefix) {
                ([b'I', _], Some(template)) => match self.tree[template] {
                    Node::Instance { .. } => return None,
                    _ => self.instance(template, role.as_deref_mut())?,
                },
                ([b'T', _], None) => self.template_parameter()?,
                ([b'D', b't' | b'T'], None) => self.decltype()?,
                ([b'S', _], _) => {
                    let known =
                        if self.input.eat("St") { self.text("std") } else { self.substitution()? };
                    match (self.tree[known], prefix) {
                        (Node::Module(_), _) => {
                            self.component(prefix, Some(known), role.as_deref_mut())?
                        }
                        (_, None) => {
                            prefix = Some(known);
                            continue;
                        }
                        (_, Some(_)) => return None,
                    }
                }
                _ => self.component(prefix, None, role.as_deref_mut())?,
            };
            prefix = Some(self.remember(longer));
            // This marks a variable whose initializer holds the lambda that follows.
            self.input.eat("M");
        }
        // Only prefixes count. If the whole name is a type, it is remembered as one.
        self.substitutions.pop()?;
        prefix
    }

    fn member_qualifiers(&mut self, role: Role) {
        let mut unused = Declared::default();
        let declared = role.unwrap_or(&mut unused);
        if self.input.eat("H") {
            declared.has_explicit_object = true;
        } else {
            declared.qualifiers = self.qualifiers();
            declared.reference = self.reference_qualifier();
        }
    }

    /// `<local-name>`, after its `Z`.
    fn local_name(&mut self, role: Role) -> Option<NodeId> {
        let function = self.ended_by("E", Self::encoding)?;
        // As in LLVM, the entity's template arguments are forgotten where its name ends. A local
        // function template whose type mentions them anew is therefore not demangled.
        let name = self.with_own_parameters(|parser| parser.local_entity(role))?;
        Some(self.tree.add(Node::Local { function, name }))
    }

    fn local_entity(&mut self, role: Role) -> Option<NodeId> {
        if self.input.eat("d") {
            // The number of the parameter whose default argument holds the entity.
            self.input.signed_digits();
            self.input.expect("_")?;
            return self.name_as(role);
        }
        let is_string = self.input.eat("s");
        let name = if is_string { self.text("string literal") } else { self.name_as(role)? };
        self.discriminator();
        Some(name)
    }

    /// Passes over a `<discriminator>`, which tells local entities of the same name apart.
    fn discriminator(&mut self) {
        let count_digits = |bytes: &[u8]| bytes.iter().take_while(|b| b.is_ascii_digit()).count();
        let length = match self.input.rest() {
            [b'_', b'0'..=b'9', ..] => 2,
            [b'_', b'_', rest @ ..] => match count_digits(rest) {
                digits if rest.get(digits) == Some(&b'_') => digits + 3,
                _ => 0,
            },
            // Bare digits count only at the very end of the symbol.
            rest if count_digits(rest) == rest.len() => rest.len(),
            _ => 0,
        };
        self.input.skip(length);
    }

    /// `<unqualified-name>`, joined to its scope.
    fn component(
        &mut self,
        mut scope: Option<NodeId>,
        module: Option<NodeId>,
        role: Role,
    ) -> Option<NodeId> {
        let module = self.module_name(module)?;
        let is_friend = scope.is_some() && self.input.eat("F");
        // This marks internal linkage.
        self.input.eat("L");

        let mut name = match self.input.pair() {
            [b'1'..=b'9', _] => self.source_name()?,
            [b'U', _] => self.unnamed_type(role.is_some())?,
            [b'D', b'C'] => self.structured_binding()?,
            [b'C' | b'D', _] if module.is_none() => {
                let class = self.unabbreviated(scope?);
                scope = Some(class);
                self.constructor_or_destructor(class, role)?
            }
            _ => self.operator_name(role)?,
        };
        if let Some(module) = module {
            let tag = self.phrase("@%", &[module]);
            name = self.tree.add(Node::Tagged { name, tag });
        }
        name = self.abi_tags(name)?;
        if is_friend {
            name = self.phrase("friend %", &[name]);
        }
        Some(scope.map_or(name, |scope| self.tree.add(Node::Scoped { scope, name })))
    }

    /// `<source-name>`
    pub(super) fn source_name(&mut self) -> Option<NodeId> {
        let identifier = self.input.identifier()?;
        let is_anonymous = identifier.starts_with("_GLOBAL__N");
        Some(self.text(if is_anonymous { "(anonymous namespace)" } else { identifier }))
    }

    fn structured_binding(&mut self) -> Option<NodeId> {
        self.input.expect("DC").filter(|()| self.input.peek() != b'E')?;
        let names = self.list("E", Self::source_name)?;
        Some(self.phrase("[%]", &[names]))
    }

    /// `<module-name>`, if one is next, as a continuation of `module`.
    #[inline]
    pub(super) fn module_name(&mut self, mut module: Option<NodeId>) -> Option<Option<NodeId>> {
        while self.input.eat("W") {
            let is_partition = self.input.eat("P");
            let name = self.source_name()?;
            let path = match (module, is_partition) {
                (None, false) => name,
                (None, true) => self.phrase(":%", &[name]),
                (Some(parent), false) => self.phrase("%.%", &[parent, name]),
                (Some(parent), true) => self.phrase("%:%", &[parent, name]),
            };
            let longer = self.tree.add(Node::Module(path));
            module = Some(self.remember(longer));
        }
        Some(module)
    }

    /// `<abi-tags>`, if any are next.
    #[inline]
    fn abi_tags(&mut self, mut name: NodeId) -> Option<NodeId> {
        while self.input.eat("B") {
            let tag = self.input.identifier()?;
            let tag = self.text(tag);
            let tag = self.phrase("[abi:%]", &[tag]);
            name = self.tree.add(Node::Tagged { name, tag });
        }
        Some(name)
    }

    /// `<ctor-dtor-name>`
    fn constructor_or_destructor(&mut self, class: NodeId, mut role: Role) -> Option<NodeId> {
        if let Some(declared) = &mut role {
            declared.never_has_result = true;
        }
        let name = self.tree.add(Node::Constructor { class });
        if self.input.byte() == b'D' {
            let is_valid = matches!(self.input.byte(), b'0' | b'1' | b'2' | b'4' | b'5');
            return is_valid.then(|| self.phrase("~%", &[name]));
        }
        let is_inherited = self.input.eat("I");
        if !matches!(self.input.byte(), b'1'..=b'5') {
            return None;
        }
        if is_inherited {
            // The base class that it comes from isn't printed.
            self.name_as(role)?;
        }
        Some(name)
    }

    /// A constructor belongs to `std::basic_string<char, ...>`, and not to its alias `std::string`.
    fn unabbreviated(&mut self, class: NodeId) -> NodeId {
        let Node::Standard(abbreviation) = self.tree[class] else { return class };
        let scope = self.text("std");
        let name = self.text(abbreviation.template);
        let template = self.tree.add(Node::Scoped { scope, name });
        if abbreviation.arguments.is_empty() {
            return template;
        }
        let arguments: Vec<_> = abbreviation.arguments.iter().map(|text| self.text(text)).collect();
        let arguments = self.tree.run(&arguments);
        self.tree.add(Node::Instance { template, arguments })
    }

    /// `<substitution>`, but for `St`.
    pub(super) fn substitution(&mut self) -> Option<NodeId> {
        self.input.expect("S")?;
        if !self.input.peek().is_ascii_lowercase() {
            return self.substitutions.get(self.input.index(36)?).copied();
        }
        let name = self.tree.add(Node::Standard(abbreviation(self.input.byte())?));
        if self.input.peek() != b'B' {
            return Some(name);
        }
        let tagged = self.abi_tags(name)?;
        Some(self.remember(tagged))
    }
}
