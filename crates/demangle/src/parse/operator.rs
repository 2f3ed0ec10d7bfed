//! The codes of operators, and functions that are named after one.

use super::Parser;
use super::name::Role;
use crate::tree::{NodeId, Precedence};

/// How an operator stands among its operands.
#[derive(Clone, Copy)]
pub enum Fixity {
    Prefix,
    /// `++` and `--`, which may stand on either side.
    Step,
    Infix(Precedence),
    /// An infix operator with no spaces around it.
    Access(Precedence),
    /// One with a grammar of its own, such as a call.
    Irregular,
}

/// The spelling and fixity of an `<operator-name>`.
pub fn operator(code: [u8; 2]) -> Option<(&'static str, Fixity)> {
    use Fixity::{Access, Infix, Irregular, Prefix, Step};
    use Precedence::*;
    Some(match &code {
        b"ps" => ("+", Prefix),
        b"ng" => ("-", Prefix),
        b"ad" => ("&", Prefix),
        b"de" => ("*", Prefix),
        b"co" => ("~", Prefix),
        b"nt" => ("!", Prefix),
        b"pp" => ("++", Step),
        b"mm" => ("--", Step),

        b"dt" => (".", Access(Postfix)),
        b"pt" => ("->", Access(Postfix)),
        b"ds" => (".*", Access(MemberPointer)),
        b"pm" => ("->*", Access(MemberPointer)),

        b"ml" => ("*", Infix(Product)),
        // LLVM ranks division with the assignments, and so prints `(a / b) + c`.
        b"dv" => ("/", Infix(Assignment)),
        b"rm" => ("%", Infix(Product)),
        b"pl" => ("+", Infix(Sum)),
        b"mi" => ("-", Infix(Sum)),
        b"ls" => ("<<", Infix(Shift)),
        b"rs" => (">>", Infix(Shift)),
        b"ss" => ("<=>", Infix(ThreeWay)),
        b"lt" => ("<", Infix(Relation)),
        b"gt" => (">", Infix(Relation)),
        b"le" => ("<=", Infix(Relation)),
        b"ge" => (">=", Infix(Relation)),
        b"eq" => ("==", Infix(Equality)),
        b"ne" => ("!=", Infix(Equality)),
        b"an" => ("&", Infix(BitAnd)),
        b"eo" => ("^", Infix(BitXor)),
        b"or" => ("|", Infix(BitOr)),
        b"aa" => ("&&", Infix(And)),
        b"oo" => ("||", Infix(Or)),
        b"aS" => ("=", Infix(Assignment)),
        b"mL" => ("*=", Infix(Assignment)),
        b"dV" => ("/=", Infix(Assignment)),
        b"rM" => ("%=", Infix(Assignment)),
        b"pL" => ("+=", Infix(Assignment)),
        b"mI" => ("-=", Infix(Assignment)),
        b"lS" => ("<<=", Infix(Assignment)),
        b"rS" => (">>=", Infix(Assignment)),
        b"aN" => ("&=", Infix(Assignment)),
        b"eO" => ("^=", Infix(Assignment)),
        b"oR" => ("|=", Infix(Assignment)),
        b"cm" => (",", Infix(Comma)),

        b"cl" => ("()", Irregular),
        b"ix" => ("[]", Irregular),
        b"qu" => ("?", Irregular),
        b"nw" => (" new", Irregular),
        b"na" => (" new[]", Irregular),
        b"dl" => (" delete", Irregular),
        b"da" => (" delete[]", Irregular),
        b"aw" => (" co_await", Irregular),
        _ => return None,
    })
}

impl Parser<'_> {
    /// `<operator-name>`, as the name of a function.
    pub(super) fn operator_name(&mut self, role: Role) -> Option<NodeId> {
        let code = self.input.pair();
        self.input.skip(2);
        match &code {
            b"cv" => {
                let target = self.conversion_type(role.is_some())?;
                if let Some(declared) = role {
                    declared.never_has_result = true;
                }
                Some(self.phrase("operator %", &[target]))
            }
            b"li" => self.phrase_of("operator\"\" %", Self::source_name),
            [b'v', b'0'..=b'9'] => self.phrase_of("operator %", Self::source_name),
            // `.` and `.*` can't be overloaded.
            b"dt" | b"ds" => None,
            _ => {
                let (symbol, _) = operator(code)?;
                let symbol = self.text(symbol);
                Some(self.phrase("operator%", &[symbol]))
            }
        }
    }
}
