//! Parsed, type-checked expressions. All of a program's share one pool, in which equal sub-expressions are one node.

use std::cmp::Ordering;

use foldhash::fast::FixedState;
use indexmap::{IndexMap, IndexSet};

use crate::fields::Field;
use crate::functions::Function;
use crate::regex::{RegexId, Regexes};
use crate::sets::{ListKind, Set};
use crate::wildcard::Wildcard;

pub type Bytes = Box<[u8]>;
pub type Table<Key, Value> = IndexMap<Key, Value, FixedState>;
pub type Distinct<Item> = IndexSet<Item, FixedState>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SetId(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    Bool(bool),
    Int(i64),
    String(Bytes),
    /// Four octets or sixteen.
    Ip(Bytes),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Order {
    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
        }
    }
}

/// An operator with its right side.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Equal(Literal),
    NotEqual(Literal),
    Ordered(Order, Literal),
    BitAnd(i64),
    Contains(Bytes),
    Wildcard(Wildcard),
    Matches(RegexId),
    In(SetId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Index {
    Position(u32),
    Key(Bytes),
    /// `[*]`
    Each,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Logic {
    And,
    Or,
    Xor,
}

/// The `...Each` nodes do what their namesakes do for each element of an array, and give an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Literal(Literal),
    Field(Field),
    Index(NodeId, Index),
    IndexEach(NodeId, Index),
    Call(Function, Box<[NodeId]>),
    CallEach(Function, Box<[NodeId]>),
    Test(NodeId, Test),
    TestEach(NodeId, Test),
    Not(NodeId),
    NotEach(NodeId),
    Logic(Logic, Box<[NodeId]>),
    LogicEach(Logic, Box<[NodeId]>),
    Any(NodeId),
    All(NodeId),
}

impl Node {
    pub fn children(&self) -> &[NodeId] {
        match self {
            Self::Literal(_) | Self::Field(_) => &[],
            Self::Call(_, all) | Self::CallEach(_, all) | Self::Logic(_, all) | Self::LogicEach(_, all) => {
                all
            }
            Self::Index(one, _)
            | Self::IndexEach(one, _)
            | Self::Test(one, _)
            | Self::TestEach(one, _)
            | Self::Not(one)
            | Self::NotEach(one)
            | Self::Any(one)
            | Self::All(one) => std::slice::from_ref(one),
        }
    }
}

#[derive(Default)]
struct Usage {
    /// How often it was written.
    count: u32,
    /// Whether its value is remembered for the request. That would only slow a test that is asked once.
    kept: bool,
}

#[derive(Default)]
pub struct Syntax {
    /// Children come before their parents.
    nodes: Table<Node, Usage>,
    /// Each set by the text that stands for it, `{...}` or `$name`, with the kind of its items.
    sets: Table<(ListKind, Box<str>), Set>,
    pub regexes: Regexes,
    pub globs: Distinct<Wildcard>,
}

impl Syntax {
    pub fn add(&mut self, node: Node) -> NodeId {
        let is_simple = match &node {
            Node::Test(_, Test::In(set)) => self.set(*set).with_hashes(|_| ()).is_none(),
            other => matches!(other, Node::Test(..) | Node::Not(_) | Node::Logic(..)),
        };
        let entry = self.nodes.entry(node);
        let id = NodeId(entry.index() as u32);
        let usage = entry.or_default();
        *usage = Usage { count: usage.count + 1, kept: usage.count > 0 || !is_simple };
        id
    }

    pub fn keep(&mut self, id: NodeId) {
        self.nodes[id.index()].kept = true;
    }

    #[inline]
    pub fn is_kept(&self, id: NodeId) -> bool {
        self.nodes[id.index()].kept
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        self.nodes.get_index(id.index()).expect("an id from this pool").0
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &Node> {
        self.nodes.keys()
    }

    pub fn uses(&self, id: NodeId) -> u32 {
        self.nodes[id.index()].count
    }

    /// The bytes of a node that is a string literal.
    pub fn string(&self, id: NodeId) -> Option<&[u8]> {
        match self.node(id) {
            Node::Literal(Literal::String(bytes)) => Some(bytes),
            _ => None,
        }
    }

    pub fn add_set(&mut self, kind: ListKind, text: &str, set: Set) -> SetId {
        SetId(self.sets.insert_full((kind, text.into()), set).0 as u32)
    }

    pub fn find_set(&self, kind: ListKind, text: &str) -> Option<SetId> {
        self.sets.get_index_of(&(kind, Box::from(text))).map(|index| SetId(index as u32))
    }

    pub fn set(&self, id: SetId) -> &Set {
        &self.sets[id.0 as usize]
    }

    /// `$name` or `{...}`.
    pub fn set_text(&self, id: SetId) -> &str {
        &self.sets.get_index(id.0 as usize).expect("an id from this pool").0.1
    }

    pub fn list_names(&self) -> impl Iterator<Item = &str> {
        self.sets.keys().map(|(_, text)| &**text).filter(|text| text.starts_with('$'))
    }
}
