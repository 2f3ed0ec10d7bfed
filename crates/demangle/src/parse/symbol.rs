//! A whole symbol: a function, a variable, or something that the compiler made for one.

use super::Parser;
use super::cursor::Cursor;
use super::name::Declared;
use crate::MAX_NAME_BYTES;
use crate::tree::{Node, NodeId, Run, Signature, Tree};

/// A parsed name.
pub struct Symbol<'a> {
    pub tree: Tree<'a>,
    /// All of the name.
    pub whole: NodeId,
    /// The function or variable without any suffix. For the name of a type (`_ZTS`), the type.
    pub subject: NodeId,
    /// All of the name but the words "typeinfo name for".
    pub as_kernel: NodeId,
}

impl<'a> Symbol<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        // A dot marks a function's entry point on some systems, and Mach-O adds an underscore.
        let undotted = name.strip_prefix('.').unwrap_or(name);
        let unprefixed = undotted.trim_start_matches('_');
        let is_block = match undotted.len() - unprefixed.len() {
            1 | 2 => false,
            3 | 4 => true,
            _ => return None,
        };
        let mangled = unprefixed.strip_prefix('Z').filter(|_| name.len() <= MAX_NAME_BYTES)?;

        let mut parser = Parser::new(mangled);
        let is_type_name = !is_block && parser.input.eat("TS");
        let subject = match (is_block, is_type_name) {
            (true, _) => parser.block()?,
            (_, true) => parser.any_type()?,
            _ => parser.encoding()?,
        };
        let suffix = mangled.get(parser.input.position()..)?;
        if !suffix.is_empty() && !suffix.starts_with('.') {
            return None;
        }

        let mut as_kernel = subject;
        if !suffix.is_empty() && !is_block {
            let suffix = parser.text(suffix);
            as_kernel = parser.phrase("% (%)", &[subject, suffix]);
        }
        let mut whole = as_kernel;
        if is_type_name {
            whole = parser.phrase(TYPE_NAME, &[whole]);
        }
        if undotted.len() < name.len() {
            whole = parser.phrase(".%", &[whole]);
            as_kernel = parser.phrase(".%", &[as_kernel]);
        }
        Some(Self { tree: parser.tree, whole, subject, as_kernel })
    }
}

const TYPE_NAME: &str = "typeinfo name for %";

fn ends_encoding(input: &Cursor) -> bool {
    input.is_at_end() || matches!(input.peek(), b'E' | b'.' | b'_')
}

impl Parser<'_> {
    /// The body of one of Apple's blocks: `<encoding> _block_invoke [[_] <number>]`.
    fn block(&mut self) -> Option<NodeId> {
        let function = self.ended_by("_block_invoke", Self::encoding)?;
        let needs_number = self.input.eat("_");
        if self.input.digits().is_empty() && needs_number {
            return None;
        }
        Some(self.phrase("invocation function for block in %", &[function]))
    }

    /// `<encoding>`
    pub(super) fn encoding(&mut self) -> Option<NodeId> {
        self.deeper(|parser| {
            parser.with_own_parameters(|parser| match parser.input.peek() {
                b'G' | b'T' => parser.special_name(),
                _ => parser.function_or_data(),
            })
        })
    }

    fn function_or_data(&mut self) -> Option<NodeId> {
        let mut declared = Declared::default();
        let name = self.declared_name(&mut declared)?;
        if ends_encoding(&self.input) {
            return Some(name);
        }

        let mut trailer = None;
        if self.input.eat("Ua9enable_ifI") {
            let conditions = self.list("E", Self::template_argument)?;
            trailer = Some(self.phrase(" [enable_if:%]", &[conditions]));
        }
        let has_result = declared.is_template && !declared.never_has_result;
        let result = if has_result { Some(self.any_type()?) } else { None };
        let parameters = self.function_parameters(declared.has_explicit_object)?;
        if let Some(clause) = self.requires_clause()? {
            trailer = Some(trailer.map_or(clause, |first| self.phrase("%%", &[first, clause])));
        }

        let Declared { qualifiers, reference, .. } = declared;
        let signature = Signature { parameters, qualifiers, reference, trailer };
        Some(self.tree.add(Node::Function { name, result, signature }))
    }

    pub(super) fn function_parameters(&mut self, has_explicit_object: bool) -> Option<Run> {
        if self.input.eat("v") {
            return Some(self.tree.run(&[]));
        }
        let start = self.input.position();
        self.items_until(
            |input| input.position() > start && (ends_encoding(input) || input.peek() == b'Q'),
            |parser| match has_explicit_object && parser.input.position() == start {
                true => parser.phrase_of("this %", Self::any_type),
                false => parser.any_type(),
            },
        )
    }

    /// `<special-name>`
    fn special_name(&mut self) -> Option<NodeId> {
        let code = self.input.pair();
        if let [b'T', kind @ (b'h' | b'v')] = code {
            self.input.skip(1);
            self.call_offset()?;
            let pattern =
                if kind == b'v' { "virtual thunk to %" } else { "non-virtual thunk to %" };
            return self.phrase_of(pattern, Self::encoding);
        }
        self.input.skip(2);
        match &code {
            b"TV" => self.phrase_of("vtable for %", Self::any_type),
            b"TT" => self.phrase_of("VTT for %", Self::any_type),
            b"TI" => self.phrase_of("typeinfo for %", Self::any_type),
            b"TS" => self.phrase_of(TYPE_NAME, Self::any_type),
            b"TA" => self.phrase_of("template parameter object for %", Self::template_argument),
            b"TW" => self.phrase_of("thread-local wrapper routine for %", Self::name),
            b"TH" => self.phrase_of("thread-local initialization routine for %", Self::name),
            b"GV" => self.phrase_of("guard variable for %", Self::name),
            b"Tc" => {
                self.call_offset()?;
                self.call_offset()?;
                self.phrase_of("covariant return thunk to %", Self::encoding)
            }
            b"TC" => {
                let derived = self.any_type()?;
                self.offset()?;
                let base = self.any_type()?;
                Some(self.phrase("construction vtable for %-in-%", &[base, derived]))
            }
            b"GR" => {
                let temporary = self.phrase_of("reference temporary for %", Self::name)?;
                let is_numbered = self.input.number(36).is_some();
                (self.input.eat("_") || !is_numbered).then_some(temporary)
            }
            b"GI" => {
                let module = self.module_name(None)??;
                Some(self.phrase("initializer for module %", &[module]))
            }
            _ => None,
        }
    }

    /// `<call-offset>`, which isn't printed.
    fn call_offset(&mut self) -> Option<()> {
        match self.input.byte() {
            b'h' => self.offset(),
            b'v' => self.offset().and_then(|()| self.offset()),
            _ => None,
        }
    }

    /// `<number> _`
    fn offset(&mut self) -> Option<()> {
        let (_, digits) = self.input.signed_digits();
        self.input.expect("_").filter(|()| !digits.is_empty())
    }
}
