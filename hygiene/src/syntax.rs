//! Parses Python, and wraps tree-sitter's nodes in the few questions that the rules ask.

use std::{cell::RefCell, fs, iter, path::Path, sync::LazyLock};

use tree_sitter::{Language, Parser, Tree};

use crate::Error;

pub struct Parsed {
    pub source: String,
    tree: Tree,
}

pub fn parse(path: &Path) -> Result<Parsed, Error> {
    let bytes = fs::read(path).map_err(|reason| Error::Unreadable { path: path.to_owned(), reason })?;
    Parsed::new(&encoding_rs::UTF_8.decode(&bytes).0)
        .map_err(|line| Error::Syntax { path: path.to_owned(), line })
}

impl Parsed {
    /// Fails with the line of the first syntax error.
    pub fn new(source: &str) -> Result<Self, u64> {
        thread_local!(static PARSER: RefCell<Parser> = RefCell::new(python_parser()));
        let source = source.replace("\r\n", "\n").replace('\r', "\n");
        // Recovering from errors in binary data is slow, and Python allows no NUL.
        if let Some(nul) = source.find('\0') {
            return Err(source[..nul].matches('\n').count() as u64 + 1);
        }
        let tree = PARSER.with_borrow_mut(|parser| parser.parse(&source, None)).ok_or(1_u64)?;
        let parsed = Self { source, tree };
        let faulty = iter::successors(Some(parsed.root()).filter(|root| root.inner.has_error()), |node| {
            node.children().find(|child| child.inner.has_error())
        });
        match faulty.last() {
            Some(innermost) => Err(innermost.line()),
            None => Ok(parsed),
        }
    }

    pub fn root(&self) -> Node<'_> {
        Node { inner: self.tree.root_node(), source: &self.source }
    }
}

fn python_parser() -> Parser {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).expect("the grammar is built in");
    parser
}

/// A node, with the source that it is in.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    inner: tree_sitter::Node<'a>,
    source: &'a str,
}

impl<'a> Node<'a> {
    fn wrap(self, inner: tree_sitter::Node<'a>) -> Self {
        Self { inner, ..self }
    }

    pub fn kind(self) -> &'static str {
        // tree-sitter's own lookup measures and validates the name each time.
        static KINDS: LazyLock<Vec<String>> = LazyLock::new(|| {
            let python = Language::from(tree_sitter_python::LANGUAGE);
            let ids = 0..python.node_kind_count() as u16;
            ids.map(|id| python.node_kind_for_id(id).unwrap_or_default().to_owned()).collect()
        });
        KINDS.get(usize::from(self.inner.kind_id())).map_or("", String::as_str)
    }

    pub fn text(self) -> &'a str {
        self.source.get(self.inner.byte_range()).unwrap_or_default()
    }

    pub fn start(self) -> usize {
        self.inner.start_byte()
    }

    pub fn line(self) -> u64 {
        self.inner.start_position().row as u64 + 1
    }

    pub fn last_line(self) -> u64 {
        self.inner.end_position().row as u64 + 1
    }

    pub fn starts_its_line(self) -> bool {
        self.source[..self.start()]
            .trim_end_matches([' ', '\t'])
            .bytes()
            .last()
            .is_none_or(|byte| byte == b'\n')
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.inner.child_by_field_name(name).map(|inner| self.wrap(inner))
    }

    /// A field's text, or nothing.
    pub fn field_text(self, name: &str) -> &'a str {
        self.field(name).map_or("", Self::text)
    }

    /// Its named children, other than comments.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let children: Vec<_> = self.inner.named_children(&mut self.inner.walk()).collect();
        children.into_iter().map(move |inner| self.wrap(inner)).filter(|child| child.kind() != "comment")
    }

    /// Its parent, and so on outwards.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        iter::successors(self.inner.parent(), tree_sitter::Node::parent).map(move |inner| self.wrap(inner))
    }

    /// It and all that is in it, in source order. Nesting costs no stack.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let mut cursor = self.inner.walk();
        iter::once(self).chain(iter::from_fn(move || {
            if !cursor.goto_first_child() {
                while !cursor.goto_next_sibling() {
                    cursor.goto_parent().then_some(())?;
                }
            }
            Some(self.wrap(cursor.node()))
        }))
    }

    pub fn contains(self, other: Self) -> bool {
        self.inner.byte_range().contains(&other.start())
    }

    /// The last name of `a.b.c` or of `a.b.c(...)`; of a string, its content.
    pub fn last_name(self) -> &'a str {
        let named = if self.kind() == "call" { self.field("function").unwrap_or(self) } else { self };
        match named.kind() {
            "identifier" => named.text(),
            "attribute" => named.field_text("attribute"),
            "string" => named.children().find(|part| part.kind() == "string_content").map_or("", Self::text),
            _ => "",
        }
    }

    pub fn is_name(self) -> bool {
        matches!(self.kind(), "identifier" | "attribute")
    }

    pub fn number(self) -> Option<f64> {
        self.text().parse().ok().filter(|_| matches!(self.kind(), "integer" | "float"))
    }

    /// A call's arguments.
    pub fn arguments(self) -> impl Iterator<Item = Self> {
        self.field("arguments").into_iter().flat_map(Self::children)
    }

    /// The value of a call's keyword argument.
    pub fn keyword(self, name: &str) -> Option<Self> {
        let is_it =
            |argument: &Self| argument.kind() == "keyword_argument" && argument.field_text("name") == name;
        self.arguments().find(is_it)?.field("value")
    }

    /// A call's positional argument.
    pub fn positional(self, position: usize) -> Option<Self> {
        self.arguments().filter(|argument| argument.kind() != "keyword_argument").nth(position)
    }

    /// Whether this is `*more` or `**more`, which could hold anything.
    pub fn is_splat(self) -> bool {
        matches!(self.kind(), "list_splat" | "dictionary_splat")
    }
}
