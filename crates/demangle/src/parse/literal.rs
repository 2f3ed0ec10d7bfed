//! Literals and braced initializers.

use super::float::{self, Format};
use super::{Parser, string};
use crate::tree::{Node, NodeId};

/// The pattern for an integer whose type C++ shows with a suffix, or with nothing.
fn suffixed(type_code: u8) -> Option<&'static str> {
    Some(match type_code {
        b'i' => "%",
        b'j' => "%u",
        b'l' => "%l",
        b'm' => "%ul",
        b'x' => "%ll",
        b'y' => "%ull",
        _ => return None,
    })
}

impl Parser<'_> {
    /// `<expr-primary>`, after its `L`.
    pub(super) fn literal(&mut self) -> Option<NodeId> {
        self.ended_by("E", Self::literal_value)
    }

    fn literal_value(&mut self) -> Option<NodeId> {
        let code = self.input.peek();
        if let Some(pattern) = suffixed(code) {
            self.input.skip(1);
            return self.phrase_of(pattern, Self::integer);
        }
        match code {
            b'b' if self.input.eat("b0") => Some(self.text("false")),
            b'b' if self.input.eat("b1") => Some(self.text("true")),
            b'f' => self.float(Format::Single),
            b'd' => self.float(Format::Double),
            b'e' => self.float(Format::Extended),
            b'_' if self.input.eat("_Z") => self.encoding(),
            b'A' => self.phrase_of("\"<%>\"", Self::any_type),
            b'D' if self.input.eat("Dn") => {
                self.input.eat("0");
                Some(self.text("nullptr"))
            }
            b'U' => {
                let signature = self.lambda_signature()?;
                self.numbered("")?;
                Some(self.phrase("[]%{...}", &[signature]))
            }
            b'b' | b'D' | b'T' => None,
            _ => {
                let parts = [self.any_type()?, self.integer()?];
                Some(self.phrase("(%)%", &parts))
            }
        }
    }

    /// `<number>`
    pub(super) fn integer(&mut self) -> Option<NodeId> {
        let (is_negative, digits) = self.input.signed_digits();
        if digits.is_empty() {
            return None;
        }
        let digits = self.text(digits);
        Some(if is_negative { self.phrase("-%", &[digits]) } else { digits })
    }

    fn float(&mut self, format: Format) -> Option<NodeId> {
        self.input.skip(1);
        float::text(&mut self.input, format).map(|text| self.tree.add_computed(text))
    }

    /// `<type> <braced-expression>* E`
    pub(super) fn typed_braced_list(&mut self) -> Option<NodeId> {
        let of_type = self.any_type()?;
        if let Node::Array { element, .. } = self.tree[of_type]
            && let Node::Text("char") = self.tree[element]
        {
            let mut ahead = self.input.clone();
            if let Some(text) = string::quoted(&mut ahead) {
                self.input = ahead;
                return Some(self.tree.add_computed(text));
            }
        }
        let list = self.braced_list()?;
        Some(self.phrase("%%", &[of_type, list]))
    }

    /// `<braced-expression>* E`
    pub(super) fn braced_list(&mut self) -> Option<NodeId> {
        let initializers = self.list("E", Self::initializer)?;
        Some(self.phrase("{%}", &[initializers]))
    }

    /// `<braced-expression>`: a value, after any number of designators.
    fn initializer(&mut self) -> Option<NodeId> {
        let designators = self.items_until(
            |input| !matches!(input.pair(), [b'd', b'i' | b'x' | b'X']),
            Self::designator,
        )?;
        let value = self.expression()?;
        if self.tree[designators].is_empty() {
            return Some(value);
        }
        let designators = self.tree.add(Node::Joined(designators));
        Some(self.phrase("% = %", &[designators, value]))
    }

    fn designator(&mut self) -> Option<NodeId> {
        self.input.skip(1);
        match self.input.byte() {
            b'i' => self.phrase_of(".%", Self::source_name),
            b'x' => self.phrase_of("[%]", Self::expression),
            _ => {
                let ends = [self.expression()?, self.expression()?];
                Some(self.phrase("[% ... %]", &ends))
            }
        }
    }
}
