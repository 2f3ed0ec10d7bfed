//! Types.

use super::Parser;
use super::cursor::Cursor;
use super::name::Unscoped;
use crate::tree::{Node, NodeId, Qualifiers, Reference, Signature};

/// The `<builtin-type>`s of one letter.
fn builtin(code: u8) -> Option<&'static str> {
    Some(match code {
        b'a' => "signed char",
        b'b' => "bool",
        b'c' => "char",
        b'd' => "double",
        b'e' => "long double",
        b'f' => "float",
        b'g' => "__float128",
        b'h' => "unsigned char",
        b'i' => "int",
        b'j' => "unsigned int",
        b'l' => "long",
        b'm' => "unsigned long",
        b'n' => "__int128",
        b'o' => "unsigned __int128",
        b's' => "short",
        b't' => "unsigned short",
        b'v' => "void",
        b'w' => "wchar_t",
        b'x' => "long long",
        b'y' => "unsigned long long",
        b'z' => "...",
        _ => return None,
    })
}

/// The `<builtin-type>`s of a `D` and one letter.
fn later_builtin(code: u8) -> Option<&'static str> {
    Some(match code {
        b'a' => "auto",
        b'c' => "decltype(auto)",
        b'd' => "decimal64",
        b'e' => "decimal128",
        b'f' => "decimal32",
        b'h' => "half",
        b'i' => "char32_t",
        b'n' => "std::nullptr_t",
        b's' => "char16_t",
        b'u' => "char8_t",
        _ => return None,
    })
}

/// Whether a `<function-type>` is next. Its qualifiers look like any other type's.
fn starts_function_type(input: &Cursor) -> bool {
    let qualifiers = b"rVK".iter().fold(0, |n, &code| n + usize::from(input.ahead(n) == code));
    let code = [input.ahead(qualifiers), input.ahead(qualifiers + 1)];
    matches!(code, [b'F', _] | [b'D', b'o' | b'O' | b'w' | b'x'])
}

impl Parser<'_> {
    /// `<type>`
    pub(super) fn any_type(&mut self) -> Option<NodeId> {
        if let Some(name) = builtin(self.input.peek()) {
            self.input.skip(1);
            return Some(self.text(name));
        }
        self.deeper(Self::longer_type)
    }

    /// A type of more than one letter. It is remembered, unless it is a back-reference, a built-in
    /// type or a constrained `auto`.
    fn longer_type(&mut self) -> Option<NodeId> {
        let new = match self.input.pair() {
            [b'r' | b'V' | b'K' | b'F' | b'D', _] if starts_function_type(&self.input) => {
                self.function_type()?
            }
            [b'r' | b'V' | b'K' | b'U', _] => self.qualified_type()?,
            [b'P' | b'R' | b'O' | b'C' | b'G' | b'M' | b'A' | b'u', _] => self.derived_type()?,
            [b'D', b't' | b'T'] => self.decltype()?,
            [b'D', b'p' | b'v' | b'B' | b'U'] => self.later_derived_type()?,
            [b'D', b'k' | b'K'] => return self.later_derived_type(),
            [b'D', _] => return self.later_builtin_type(),
            [b'T', b's' | b'u' | b'e'] => self.elaborated_type()?,
            [b'T', _] => {
                let parameter = self.template_parameter()?;
                if self.type_takes_arguments() {
                    self.remember(parameter);
                    self.instance(parameter, None)?
                } else {
                    parameter
                }
            }
            [b'S', second] if second != b't' => match self.unscoped_name(None)? {
                Unscoped::Known(name) if self.type_takes_arguments() => {
                    self.instance(name, None)?
                }
                Unscoped::Known(known) => return Some(known),
                Unscoped::New(name) if self.input.peek() == b'I' => {
                    self.remember(name);
                    self.instance(name, None)?
                }
                Unscoped::New(name) => name,
            },
            _ => self.name()?,
        };
        Some(self.remember(new))
    }

    fn derived_type(&mut self) -> Option<NodeId> {
        let node = match self.input.byte() {
            b'P' => Node::Pointer(self.any_type()?),
            b'R' => Node::Reference(self.any_type()?, Reference::Lvalue),
            b'O' => Node::Reference(self.any_type()?, Reference::Rvalue),
            b'M' => Node::MemberPointer { class: self.any_type()?, member: self.any_type()? },
            b'A' => Node::Array { length: self.length()?, element: self.any_type()? },
            b'C' => return self.phrase_of("% complex", Self::any_type),
            b'G' => return self.phrase_of("% imaginary", Self::any_type),
            _ => return self.vendor_type(),
        };
        Some(self.tree.add(node))
    }

    /// The derived types whose codes start with `D`.
    fn later_derived_type(&mut self) -> Option<NodeId> {
        self.input.skip(1);
        match self.input.byte() {
            b'p' => self.any_type().map(|pattern| self.tree.add(Node::Expansion(pattern))),
            b'k' => self.phrase_of("% auto", Self::name),
            b'K' => self.phrase_of("% decltype(auto)", Self::name),
            b'B' | b'U' if self.input.peek() == b'_' => None,
            b'B' => self.phrase_of("_BitInt(%)", Self::length),
            b'U' => self.phrase_of("unsigned _BitInt(%)", Self::length),
            _ => {
                let length = self.length()?;
                let element =
                    if self.input.eat("p") { self.text("pixel") } else { self.any_type()? };
                Some(self.phrase("% vector[%]", &[element, length]))
            }
        }
    }

    fn later_builtin_type(&mut self) -> Option<NodeId> {
        if self.input.eat("DF16b") {
            return Some(self.text("std::bfloat16_t"));
        }
        if self.input.eat("DF") {
            return self.numbered("_Float%");
        }
        if let Some(name) = later_builtin(self.input.ahead(1)) {
            self.input.skip(2);
            return Some(self.text(name));
        }
        self.fixed_point_type()
    }

    /// Embedded C's `[DS] DA <size>` and `[DS] DR <size>`.
    fn fixed_point_type(&mut self) -> Option<NodeId> {
        let saturation = if self.input.eat("DS") { "_Sat " } else { "" };
        self.input.expect("D")?;
        let kind = match self.input.byte() {
            b'A' => "_Accum",
            b'R' => "_Fract",
            _ => return None,
        };
        let size = match self.input.byte() {
            b's' => "short ",
            b't' => "unsigned short ",
            b'i' => "",
            b'j' => "unsigned ",
            b'l' => "long ",
            b'm' => "unsigned long ",
            _ => return None,
        };
        let words = [saturation, size, kind].map(|word| self.text(word));
        Some(self.phrase("%%%", &words))
    }

    /// The length of an array or a vector, and its `_`. It is a number, an expression or nothing.
    fn length(&mut self) -> Option<NodeId> {
        match self.input.peek() {
            b'0'..=b'9' | b'_' => self.numbered("%"),
            _ => self.ended_by("_", Self::expression),
        }
    }

    /// What follows `u`: a compiler's own type, or its trait such as `__decay(T)`.
    fn vendor_type(&mut self) -> Option<NodeId> {
        let name = self.source_name()?;
        if !self.input.eat("I") {
            return Some(name);
        }
        let operand = self.ended_by("E", Self::any_type)?;
        Some(self.phrase("%(%)", &[name, operand]))
    }

    fn elaborated_type(&mut self) -> Option<NodeId> {
        self.input.skip(1);
        let pattern = match self.input.byte() {
            b's' => "struct %",
            b'u' => "union %",
            _ => "enum %",
        };
        self.phrase_of(pattern, Self::name)
    }

    /// `<decltype>`
    pub(super) fn decltype(&mut self) -> Option<NodeId> {
        self.input.expect("Dt").or_else(|| self.input.expect("DT"))?;
        let operand = self.ended_by("E", Self::expression)?;
        Some(self.phrase("decltype(%)", &[operand]))
    }

    /// `<qualified-type>`. Address spaces are among the vendors' qualifiers that start with `U`.
    fn qualified_type(&mut self) -> Option<NodeId> {
        if !self.input.eat("U") {
            let qualifiers = self.qualifiers();
            let base = self.any_type()?;
            let is_plain = qualifiers == Qualifiers::default();
            return Some(if is_plain {
                base
            } else {
                self.tree.add(Node::Qualified(base, qualifiers))
            });
        }
        let qualifier = self.input.identifier()?;
        if let Some(protocol) = qualifier.strip_prefix("objcproto") {
            let protocol = self.text(Cursor::new(protocol).identifier()?);
            let base = self.deeper(Self::qualified_type)?;
            return Some(self.tree.add(Node::Conforming { base, protocol }));
        }
        let qualifier = self.text(qualifier);
        let qualifier = self.maybe_instance(qualifier)?;
        let base = self.deeper(Self::qualified_type)?;
        Some(self.phrase("% %", &[base, qualifier]))
    }

    /// `<CV-qualifiers>`
    pub(super) fn qualifiers(&mut self) -> Qualifiers {
        let is_restrict = self.input.eat("r");
        let is_volatile = self.input.eat("V");
        let is_const = self.input.eat("K");
        Qualifiers { is_const, is_volatile, is_restrict }
    }

    /// `<ref-qualifier>`, if one is next.
    pub(super) fn reference_qualifier(&mut self) -> Option<Reference> {
        if self.input.eat("R") {
            return Some(Reference::Lvalue);
        }
        self.input.eat("O").then_some(Reference::Rvalue)
    }

    /// `<function-type>`
    fn function_type(&mut self) -> Option<NodeId> {
        let qualifiers = self.qualifiers();
        let trailer = self.exception_specification()?;
        // Neither `transaction_safe` nor `extern "C"` is printed.
        self.input.eat("Dx");
        self.input.expect("F")?;
        self.input.eat("Y");

        let result = self.any_type()?;
        let is_end = |input: &mut Cursor| {
            while input.eat("v") {}
            matches!(input.pair(), [b'E', _] | [b'R' | b'O', b'E'])
        };
        let parameters = self.items_until(is_end, Self::any_type)?;
        let reference = self.reference_qualifier();
        self.input.expect("E")?;
        let signature = Signature { parameters, qualifiers, reference, trailer };
        Some(self.tree.add(Node::FunctionType { result, signature }))
    }

    /// `<exception-spec>`, if one is next.
    fn exception_specification(&mut self) -> Option<Option<NodeId>> {
        Some(if self.input.eat("Do") {
            Some(self.text(" noexcept"))
        } else if self.input.eat("DO") {
            let condition = self.ended_by("E", Self::expression)?;
            Some(self.phrase(" noexcept(%)", &[condition]))
        } else if self.input.eat("Dw") {
            let types = self.list("E", Self::any_type)?;
            Some(self.phrase(" throw(%)", &[types]))
        } else {
            None
        })
    }
}
