//! Expressions. Parentheses are put in here, where the precedence of both sides is known.

use super::Parser;
use super::operator::{Fixity, operator};
use crate::tree::Precedence::{self, Assignment, Cast, Comma, Conditional, Or, Postfix, Unary};
use crate::tree::{Node, NodeId};

impl<'a> Parser<'a> {
    /// `<expression>`
    pub(super) fn expression(&mut self) -> Option<NodeId> {
        self.deeper(|parser| {
            let is_global = parser.input.eat("gs");
            match parser.input.pair() {
                [b'L', _] => {
                    parser.input.skip(1);
                    parser.literal()
                }
                [b'T', _] => parser.template_parameter(),
                [b'f', b'p'] => parser.function_parameter(),
                [b'f', b'L'] if parser.input.ahead(2).is_ascii_digit() => {
                    parser.function_parameter()
                }
                [b'f', _] => parser.fold(),
                [b'u', _] => parser.vendor_expression(),
                [b'0'..=b'9', _] | [b's', b'r'] | [b'o' | b'd', b'n'] => {
                    parser.unresolved_name(is_global)
                }
                code => {
                    parser.input.skip(2);
                    parser.coded_expression(code, is_global)
                }
            }
        })
    }

    /// What follows the two letters of an operator or a keyword.
    fn coded_expression(&mut self, code: [u8; 2], is_global: bool) -> Option<NodeId> {
        match &code {
            b"cl" => self.call("%(%)"),
            b"cp" => self.call("(%)(%)"),
            b"ix" => self.subscript(),
            b"qu" => self.conditional(),
            b"nw" => self.new_expression("new", is_global),
            b"na" => self.new_expression("new[]", is_global),
            b"dl" => self.delete_expression("delete", is_global),
            b"da" => self.delete_expression("delete[]", is_global),

            b"cv" => self.conversion(),
            b"sc" => self.named_cast("static_cast<%>(%)"),
            b"dc" => self.named_cast("dynamic_cast<%>(%)"),
            b"cc" => self.named_cast("const_cast<%>(%)"),
            b"rc" => self.named_cast("reinterpret_cast<%>(%)"),
            b"mc" => self.member_pointer_conversion(),
            b"so" => self.subobject(),

            b"st" => self.keyword("sizeof (%)", Unary, Self::any_type),
            b"sz" => self.keyword("sizeof (%)", Unary, Self::expression),
            b"at" => self.keyword("alignof (%)", Unary, Self::any_type),
            b"az" => self.keyword("alignof (%)", Unary, Self::expression),
            b"ti" => self.keyword("typeid (%)", Postfix, Self::any_type),
            b"te" => self.keyword("typeid (%)", Postfix, Self::expression),
            b"nx" => self.keyword("noexcept (%)", Unary, Self::expression),
            b"tw" => self.phrase_of("throw %", Self::expression),
            b"tr" => Some(self.text("throw")),

            b"sp" => self.expansion(),
            b"sZ" if self.input.peek() == b'T' => self.phrase_of("sizeof...(%)", Self::expansion),
            b"sZ" => self.phrase_of("sizeof... (%)", Self::function_parameter),
            b"sP" => self.phrase_of("sizeof... (%)", |p| p.list("E", Self::template_argument)),

            b"il" => self.braced_list(),
            b"tl" => self.typed_braced_list(),
            b"rq" => self.phrase_of("requires %", Self::requirements),
            b"rQ" => {
                let parts = [self.list("_", Self::any_type)?, self.requirements()?];
                Some(self.phrase("requires (%) %", &parts))
            }
            _ => self.regular_operation(code),
        }
    }

    fn operation(&mut self, pattern: &'static str, parts: &[NodeId], level: Precedence) -> NodeId {
        let text = self.phrase(pattern, parts);
        self.tree.add(Node::Operation { text, precedence: level })
    }

    /// An expression, in parentheses unless its precedence is acceptable.
    fn operand(&mut self, is_acceptable: impl Fn(Precedence) -> bool) -> Option<NodeId> {
        let operand = self.expression()?;
        let is_bare = is_acceptable(self.tree.precedence(operand));
        Some(if is_bare { operand } else { self.phrase("(%)", &[operand]) })
    }

    fn regular_operation(&mut self, code: [u8; 2]) -> Option<NodeId> {
        let (spelling, fixity) = operator(code)?;
        let symbol = self.text(spelling);
        match fixity {
            Fixity::Prefix => self.prefix(symbol, Unary),
            Fixity::Step if self.input.eat("_") => self.prefix(symbol, Postfix),
            Fixity::Step => {
                let operand = self.operand(|inner| inner <= Postfix)?;
                Some(self.operation("%%", &[operand, symbol], Postfix))
            }
            Fixity::Access(level) => self.left_associative("%%%", symbol, level),
            Fixity::Infix(Comma) => self.left_associative("%% %", symbol, Comma),
            Fixity::Infix(Assignment) => {
                let left = self.operand(|inner| inner < Or)?;
                let right = self.operand(|inner| inner <= Assignment)?;
                Some(self.operation("% % %", &[left, symbol, right], Assignment))
            }
            Fixity::Infix(precedence) if matches!(&code, b"gt" | b"rs") => {
                let text = self.left_associative("% % %", symbol, precedence)?;
                Some(self.tree.add(Node::Greater { text, precedence }))
            }
            Fixity::Infix(level) => self.left_associative("% % %", symbol, level),
            Fixity::Irregular => None,
        }
    }

    fn prefix(&mut self, symbol: NodeId, level: Precedence) -> Option<NodeId> {
        let operand = self.operand(|inner| inner < level)?;
        Some(self.operation("%%", &[symbol, operand], level))
    }

    fn left_associative(
        &mut self,
        pattern: &'static str,
        symbol: NodeId,
        level: Precedence,
    ) -> Option<NodeId> {
        let left = self.operand(|inner| inner <= level)?;
        let right = self.operand(|inner| inner < level)?;
        Some(self.operation(pattern, &[left, symbol, right], level))
    }

    fn keyword(
        &mut self,
        pattern: &'static str,
        level: Precedence,
        operand: fn(&mut Self) -> Option<NodeId>,
    ) -> Option<NodeId> {
        let operand = operand(self)?;
        Some(self.operation(pattern, &[operand], level))
    }

    fn call(&mut self, pattern: &'static str) -> Option<NodeId> {
        let parts = [self.expression()?, self.list("E", Self::expression)?];
        Some(self.operation(pattern, &parts, Postfix))
    }

    fn subscript(&mut self) -> Option<NodeId> {
        let array = self.operand(|inner| inner < Postfix)?;
        let index = self.expression()?;
        let index = self.tree.add(Node::Shielded(index));
        Some(self.operation("%[%]", &[array, index], Postfix))
    }

    fn conditional(&mut self) -> Option<NodeId> {
        let condition = self.operand(|inner| inner < Conditional)?;
        let if_true = self.expression()?;
        let if_false = self.operand(|inner| inner <= Assignment)?;
        Some(self.operation("% ? % : %", &[condition, if_true, if_false], Conditional))
    }

    fn maybe_global(&mut self, keyword: &'a str, is_global: bool) -> NodeId {
        let keyword = self.text(keyword);
        if is_global { self.phrase("::%", &[keyword]) } else { keyword }
    }

    /// `<expression>* _ <type> [pi <expression>*] E`
    fn new_expression(&mut self, keyword: &'a str, is_global: bool) -> Option<NodeId> {
        let keyword = self.maybe_global(keyword, is_global);
        let placement = self.arguments_if_any("_")?;
        let allocated = self.any_type()?;
        if !self.input.eat("pi") && self.input.peek() != b'E' {
            return None;
        }
        let initializer = self.arguments_if_any("E")?;
        Some(self.operation("%% %%", &[keyword, placement, allocated, initializer], Unary))
    }

    fn arguments_if_any(&mut self, end: &str) -> Option<NodeId> {
        if self.input.eat(end) {
            return Some(self.text(""));
        }
        let arguments = self.list(end, Self::expression)?;
        Some(self.phrase("(%)", &[arguments]))
    }

    fn delete_expression(&mut self, keyword: &'a str, is_global: bool) -> Option<NodeId> {
        let parts = [self.maybe_global(keyword, is_global), self.expression()?];
        Some(self.operation("% %", &parts, Unary))
    }

    /// `<type> <expression>`, or `<type> _ <expression>* E`
    fn conversion(&mut self) -> Option<NodeId> {
        let target = self.conversion_type(false)?;
        let operands = match self.input.eat("_") {
            true => self.list("E", Self::expression)?,
            false => self.operand(|inner| inner < Comma)?,
        };
        Some(self.operation("(%)(%)", &[target, operands], Cast))
    }

    fn named_cast(&mut self, pattern: &'static str) -> Option<NodeId> {
        // LLVM cuts a pointer to a function or an array short here: `static_cast<void (*>(p)`.
        let target = self.any_type()?;
        let parts = [self.tree.add(Node::LeftSide(target)), self.expression()?];
        Some(self.operation(pattern, &parts, Postfix))
    }

    /// `<type> <expression> [<offset>] E`
    fn member_pointer_conversion(&mut self) -> Option<NodeId> {
        let parts = [self.any_type()?, self.expression()?];
        self.input.signed_digits();
        self.input.expect("E")?;
        Some(self.operation("(%)(%)", &parts, Unary))
    }

    /// `<type> <expression> [<offset>] <union-selector>* [p] E`
    fn subobject(&mut self) -> Option<NodeId> {
        let part_type = self.any_type()?;
        let object = self.expression()?;
        let offset = self.integer().unwrap_or_else(|| self.text("0"));
        while self.input.eat("_") {
            self.input.digits();
        }
        self.input.eat("p");
        self.input.expect("E")?;
        Some(self.phrase("%.<% at offset %>", &[object, part_type, offset]))
    }

    fn expansion(&mut self) -> Option<NodeId> {
        let pattern = self.expression()?;
        Some(self.tree.add(Node::Expansion(pattern)))
    }

    /// `<function-param>`
    fn function_parameter(&mut self) -> Option<NodeId> {
        if self.input.eat("fpT") {
            return Some(self.text("this"));
        }
        if self.input.eat("fL") {
            self.input.number(10)?;
            self.input.expect("p")?;
        } else {
            self.input.expect("fp")?;
        }
        self.qualifiers();
        self.numbered("fp%")
    }

    /// `fl`, `fr`, `fL` or `fR`, an operator, and the operands in the order of the source.
    fn fold(&mut self) -> Option<NodeId> {
        let [_, form] = self.input.pair();
        self.input.skip(2);
        let (symbol, Fixity::Infix(_) | Fixity::Access(Precedence::MemberPointer)) =
            operator(self.input.pair())?
        else {
            return None;
        };
        self.input.skip(2);
        let symbol = self.text(symbol);
        let pack = |parser: &mut Self| parser.phrase_of("(%)", Self::expansion);
        let initial = |parser: &mut Self| parser.operand(|inner| inner <= Cast);
        let (pattern, parts): (_, &[NodeId]) = match form {
            b'l' => ("(... % %)", &[symbol, pack(self)?]),
            b'r' => ("(% % ...)", &[pack(self)?, symbol]),
            b'L' => ("(% % ... % %)", &[initial(self)?, symbol, symbol, pack(self)?]),
            b'R' => ("(% % ... % %)", &[pack(self)?, symbol, symbol, initial(self)?]),
            _ => return None,
        };
        Some(self.phrase(pattern, parts))
    }

    /// `u <source-name> <template-arg>* E`: a compiler's built-in function.
    fn vendor_expression(&mut self) -> Option<NodeId> {
        self.input.skip(1);
        let name = self.input.identifier()?;
        let arguments = match name {
            "__uuidof" if self.input.eat("t") => self.any_type()?,
            "__uuidof" if self.input.eat("z") => self.expression()?,
            _ => self.list("E", Self::template_argument)?,
        };
        let name = self.text(name);
        Some(self.operation("%(%)", &[name, arguments], Postfix))
    }

    /// `<requirement>+ E`, the body of a requires-expression.
    fn requirements(&mut self) -> Option<NodeId> {
        if self.input.peek() == b'E' {
            return None;
        }
        let requirements = self.items_until(|input| input.eat("E"), Self::requirement)?;
        let requirements = self.tree.add(Node::Joined(requirements));
        let body = self.phrase("{% }", &[requirements]);
        Some(self.tree.add(Node::Shielded(body)))
    }

    fn requirement(&mut self) -> Option<NodeId> {
        match self.input.byte() {
            b'T' => self.phrase_of(" typename %;", Self::any_type),
            b'Q' => self.phrase_of(" requires %;", Self::expression),
            b'X' => {
                let expression = self.expression()?;
                let is_noexcept = self.input.eat("N");
                let concept = if self.input.eat("R") { Some(self.name()?) } else { None };
                Some(match (is_noexcept, concept) {
                    (false, None) => self.phrase(" %;", &[expression]),
                    (true, None) => self.phrase(" {%} noexcept;", &[expression]),
                    (false, Some(concept)) => self.phrase(" {%} -> %;", &[expression, concept]),
                    (true, Some(concept)) => {
                        self.phrase(" {%} noexcept -> %;", &[expression, concept])
                    }
                })
            }
            _ => None,
        }
    }
}
