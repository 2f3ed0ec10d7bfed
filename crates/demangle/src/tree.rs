//! What the parser builds and the printer reads.
//!
//! A node records how something is laid out, not which rule of the grammar it came from, so most of
//! the grammar becomes a [`Node::Phrase`]. A back-reference in the mangled name is the ID of an
//! earlier node. The tree is therefore no larger than the name, though its text can be.

use std::ops::Index;

/// A node's place in its [`Tree`].
#[derive(Clone, Copy, PartialEq)]
pub struct NodeId(u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A run of nodes in a [`Tree`].
#[derive(Clone, Copy)]
pub struct Run {
    start: u32,
    end: u32,
}

/// Where a [`Node::Phrase`] puts its next part.
pub const HOLE: u8 = b'%';

#[derive(Clone, Copy)]
#[rustfmt::skip]
pub enum Node<'a> {
    Text(&'a str),
    /// Text that the parser worked out, such as a floating-point literal. See [`Tree::computed`].
    Computed(usize),
    /// A pattern with a part for each [`HOLE`].
    Phrase(&'static str, Run),
    /// Items with commas between them.
    List(Run),
    /// Items with nothing between them.
    Joined(Run),

    /// `scope::name`
    Scoped { scope: NodeId, name: NodeId },
    /// `function()::name`
    Local { function: NodeId, name: NodeId },
    /// `template<arguments>`
    Instance { template: NodeId, arguments: Run },
    /// A name and its ABI tag or module, which the names of its constructors leave out.
    Tagged { name: NodeId, tag: NodeId },
    /// The type of a lambda.
    Closure { name: NodeId, signature: NodeId },
    /// A constructor's name, which is the last component of its class's.
    Constructor { class: NodeId },
    /// A name in `std` that the ABI abbreviates.
    Standard(&'static Abbreviation),
    /// A C++20 module, which can be referred back to but is no type.
    Module(NodeId),
    /// A function's name and type.
    Function { name: NodeId, result: Option<NodeId>, signature: Signature },

    Qualified(NodeId, Qualifiers),
    Pointer(NodeId),
    Reference(NodeId, Reference),
    MemberPointer { class: NodeId, member: NodeId },
    Array { element: NodeId, length: NodeId },
    FunctionType { result: NodeId, signature: Signature },
    /// An Objective-C type and a protocol that it conforms to.
    Conforming { base: NodeId, protocol: NodeId },
    /// A name inside its type, as in `int (*name)[3]`.
    Declaration { of_type: NodeId, name: NodeId },
    /// What such a declaration has before the name: `int (*`.
    LeftSide(NodeId),

    /// A template parameter pack. It stands for one item at a time.
    Pack(Run),
    /// A pattern that is repeated for each item of the packs in it.
    Expansion(NodeId),
    /// A template parameter whose argument comes later in the name, and will replace this node.
    Awaited,

    /// An expression that needs parentheses in some places.
    Operation { text: NodeId, precedence: Precedence },
    /// An expression whose `>` or `>>` would end a list of template arguments.
    Greater { text: NodeId, precedence: Precedence },
    /// Text whose brackets or braces hide a `>` from the template arguments around it, as parentheses do.
    Shielded(NodeId),
}

/// What follows the name in a function's declaration.
#[derive(Clone, Copy)]
pub struct Signature {
    pub parameters: Run,
    pub qualifiers: Qualifiers,
    pub reference: Option<Reference>,
    /// An exception specification, attributes or a requires-clause.
    pub trailer: Option<NodeId>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
}

/// In this order, a reference to a reference collapses to the lesser.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reference {
    Lvalue,
    Rvalue,
}

pub struct Abbreviation {
    pub short: &'static str,
    /// The template's name, without `std::`.
    pub template: &'static str,
    /// The arguments that the short form hides.
    pub arguments: &'static [&'static str],
}

/// C++'s levels of precedence, from the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Primary,
    Postfix,
    Unary,
    Cast,
    MemberPointer,
    Product,
    Sum,
    Shift,
    ThreeWay,
    Relation,
    Equality,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    Conditional,
    Assignment,
    Comma,
}

/// The nodes of one name. The limit on a name's length keeps their number far below 2³².
pub struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    runs: Vec<NodeId>,
    computed: Vec<String>,
}

impl<'a> Tree<'a> {
    /// An empty tree, with room for a typical name of this length.
    pub fn for_name(length: usize) -> Self {
        Self {
            nodes: Vec::with_capacity(length / 2),
            runs: Vec::with_capacity(length / 2),
            computed: Vec::new(),
        }
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub fn add(&mut self, node: Node<'a>) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn add_computed(&mut self, text: String) -> NodeId {
        self.computed.push(text);
        self.add(Node::Computed(self.computed.len() - 1))
    }

    pub fn computed(&self, index: usize) -> &str {
        &self.computed[index]
    }

    pub fn replace(&mut self, id: NodeId, node: Node<'a>) {
        self.nodes[id.index()] = node;
    }

    #[inline]
    pub fn run(&mut self, items: &[NodeId]) -> Run {
        let start = self.runs.len() as u32;
        self.runs.extend_from_slice(items);
        Run { start, end: self.runs.len() as u32 }
    }

    pub fn precedence(&self, id: NodeId) -> Precedence {
        match self[id] {
            Node::Operation { precedence, .. } | Node::Greater { precedence, .. } => precedence,
            _ => Precedence::Primary,
        }
    }
}

impl<'a> Index<NodeId> for Tree<'a> {
    type Output = Node<'a>;

    fn index(&self, id: NodeId) -> &Node<'a> {
        &self.nodes[id.index()]
    }
}

impl Index<Run> for Tree<'_> {
    type Output = [NodeId];

    fn index(&self, run: Run) -> &[NodeId] {
        &self.runs[run.start as usize..run.end as usize]
    }
}
