//! Sorts a module's syntax into its functions, in one walk.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, HashMap},
    iter,
};

use crate::{
    index::{self, Index},
    outline::{Fixture, Function, Import},
    scope::{Assignment, Scope},
    syntax::{Node, Parsed},
};

pub struct Module<'a> {
    /// The code outside any function, and then each function.
    pub scopes: Vec<Scope<'a>>,
    pub imports: Vec<Import>,
    /// By line.
    pub comments: BTreeMap<u64, Node<'a>>,
    pub index: Index<'a>,
    /// Where each name and attribute is written, once a rule has asked.
    mentions: OnceCell<HashMap<&'a str, Vec<Node<'a>>>>,
    answers: RefCell<HashMap<&'static str, bool>>,
}

/// The classes around a definition, and the marks that they and the module pass on to it.
#[derive(Clone, Default)]
struct Surroundings<'a> {
    classes: Vec<String>,
    marks: Vec<Node<'a>>,
}

impl<'a> Module<'a> {
    pub fn new(parsed: &'a Parsed) -> Self {
        let top = Scope::new(Function::default(), parsed.root());
        let mut module = Self {
            scopes: vec![top],
            imports: Vec::new(),
            comments: BTreeMap::new(),
            index: Index::default(),
            mentions: OnceCell::new(),
            answers: RefCell::default(),
        };
        let mut open =
            vec![(parsed.root(), Surroundings { marks: pytestmark(parsed.root()), classes: Vec::new() })];
        let mut function: Option<Node> = None;
        for node in parsed.root().descendants() {
            function = function.filter(|function| function.contains(node));
            match node.kind() {
                "decorated_definition" | "function_definition" | "class_definition" if function.is_none() => {
                    function = module.define(node, &mut open);
                }
                _ => module.note(node, if function.is_some() { module.scopes.len() - 1 } else { 0 }),
            }
        }
        module.index = Index::new(&module.scopes);
        module
    }

    /// Opens a class, or starts a function and returns it. `open` holds the module and the classes so far.
    fn define(&mut self, node: Node<'a>, open: &mut Vec<(Node<'a>, Surroundings<'a>)>) -> Option<Node<'a>> {
        let definition = node.field("definition").unwrap_or(node);
        while open.len() > 1 && open.pop_if(|(class, _)| !class.contains(node)).is_some() {}
        let (innermost, around) = open.last()?;
        if open.len() > 1 && innermost.start() == node.start() {
            return None; // A decorated class, met again without its decorators.
        }
        let mut around = around.clone();
        let decorators = node.children().filter(|child| child.kind() == "decorator");
        around.marks.extend(decorators.filter_map(|decorator| decorator.children().next()));
        if definition.kind() == "class_definition" {
            around.classes.push(definition.field_text("name").to_owned());
            around.marks.extend(pytestmark(definition.field("body")?));
            open.push((definition, around));
            return None;
        }
        let function =
            Function { lines: Some(node.line()..=node.last_line()), ..describe(definition, around) };
        self.scopes.push(Scope::new(function, definition));
        Some(node)
    }

    fn note(&mut self, node: Node<'a>, scope: usize) {
        let scope = &mut self.scopes[scope];
        match node.kind() {
            "call" => scope.note_call(node),
            "assignment" => {
                // In `a = b = value`, the right side is another assignment.
                let chain = iter::successors(node.field("right"), |it| {
                    it.field("right").filter(|_| it.kind() == "assignment")
                });
                scope.note_assignment(node.field("left"), chain.last());
            }
            "augmented_assignment" if node.field_text("operator") == "+=" => {
                scope.note_assignment(node.field("left"), node.field("right"));
            }
            "named_expression" => scope.note_assignment(node.field("name"), node.field("value")),
            "import_statement" | "import_from_statement" => self.imports.extend(imports(node)),
            "comment" => drop(self.comments.insert(node.line(), node)),
            _ => {}
        }
    }

    /// The name that `name` has where it is defined, undoing any `import ... as`.
    pub fn original<'m>(&'m self, name: &'m str) -> &'m str {
        let import = self.imports.iter().find(|import| import.alias == name);
        import.and_then(|import| import.target.rsplit('.').next()).unwrap_or(name)
    }

    /// The assignments with this [`index::key`] that code in `scope` can see: the module's, those to `self` in
    /// any method, and its own.
    pub fn visible_from<'m>(
        &'m self,
        scope: &'m Scope<'a>,
        key: &'m str,
    ) -> impl DoubleEndedIterator<Item = Assignment<'a>> + 'm {
        let globals = self.index.globals(key);
        let own = if scope.function.lines.is_some() { &scope.assignments } else { globals };
        let own = own.iter().filter(move |it| index::key(it.target) == key);
        globals.iter().chain(self.index.attributes(&scope.function.classes, key)).chain(own).copied()
    }

    /// Each place in the module where a name or an attribute is written so.
    pub fn mentions_of(&self, name: &str) -> &[Node<'a>] {
        let gather = || {
            let mut mentions = HashMap::<_, Vec<_>>::new();
            for node in self.scopes[0].node.descendants().filter(|node| node.is_name()) {
                mentions.entry(node.text()).or_default().push(node);
            }
            mentions
        };
        self.mentions.get_or_init(gather).get(name).map_or(&[], Vec::as_slice)
    }

    /// Answers a question about the whole module once, however many functions ask it.
    pub fn once(&self, question: &'static str, answer: impl FnOnce() -> bool) -> bool {
        let known = self.answers.borrow().get(question).copied();
        let answer = known.unwrap_or_else(answer);
        self.answers.borrow_mut().insert(question, answer);
        answer
    }

    pub fn has_word(&self, word: &'static str) -> bool {
        self.once(word, || self.scopes[0].node.text().contains(word))
    }

    /// What a name was last given before it is used here; any other expression stands for itself.
    pub fn value_of(&self, scope: &Scope<'a>, used: Node<'a>) -> Node<'a> {
        let is_parameter = scope.function.requests.iter().any(|name| name == used.text());
        let is_earlier = |it: &Assignment| {
            if scope.node.contains(it.value) { it.value.start() < used.start() } else { !is_parameter }
        };
        let mut visible = self.visible_from(scope, index::key(used));
        let given = visible.rfind(|it| it.target.text() == used.text() && is_earlier(it));
        given.map_or(used, |assignment| assignment.value)
    }
}

fn describe(definition: Node, Surroundings { classes, marks }: Surroundings) -> Function {
    let name = definition.field_text("name");
    let named = |wanted| marks.iter().filter(move |mark| mark.last_name() == wanted);
    let parameters = definition.field("parameters").into_iter().flat_map(Node::children);
    let requests = parameters
        .filter_map(|parameter| parameter.descendants().find(|part| part.kind() == "identifier"))
        .chain(named("usefixtures").flat_map(|mark| mark.arguments()));
    Function {
        name: name.to_owned(),
        classes,
        marks: marks.iter().map(|mark| mark.last_name().to_owned()).collect(),
        fixture: named("fixture").next().map(|mark| Fixture {
            name: mark.keyword("name").map_or(name, Node::last_name).to_owned(),
            autouse: mark.keyword("autouse").is_some_and(|value| value.text() == "True"),
            is_session: mark.keyword("scope").is_some_and(|value| value.last_name() == "session"),
        }),
        requests: requests.map(|request| request.last_name().to_owned()).collect(),
        ..Function::default()
    }
}

/// The marks that a module's or a class's body gives to `pytestmark`.
fn pytestmark(body: Node<'_>) -> Vec<Node<'_>> {
    body.children()
        .filter(|statement| statement.text().starts_with("pytestmark"))
        .flat_map(Node::descendants)
        .filter(|node| matches!(node.kind(), "call" | "attribute"))
        .collect()
}

fn imports(statement: Node<'_>) -> impl Iterator<Item = Import> {
    let from = statement.field("module_name").map(Node::text);
    statement.children().skip(usize::from(from.is_some())).map(move |item| {
        let name = item.field("name").unwrap_or(item).text();
        let target = match from {
            Some(from) if name == "*" => from.to_owned(),
            Some(from) if from.ends_with('.') => format!("{from}{name}"),
            Some(from) => format!("{from}.{name}"),
            None => name.to_owned(),
        };
        Import { alias: item.field("alias").map_or(name, Node::text).to_owned(), target }
    })
}
