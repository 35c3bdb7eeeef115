//! Go, parsed by tree-sitter. This file lowers a file's declarations.

mod expressions;
mod functions;
mod loops;
mod order;
mod statements;
mod texts;
mod types;

use std::ops::ControlFlow;

use smallvec::SmallVec;
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::Builder;
use crate::ir::{At, CallForm, Expr, Function, FunctionKind, Module, Special, Stmt, Target};
pub use texts::unquoted;

struct Lowering<'p> {
    build: Builder<'p>,
    /// The results of the function that is being lowered.
    results: functions::Results<'p>,
    /// For each enclosing loop over a list's indices: how its item is written, and the variable that stands for it.
    items: Vec<(String, &'p str)>,
    /// How many expressions have been lowered.
    work: usize,
}

/// A file's statements, by when they run. Each stage runs in all the files of a package before the next.
#[derive(Default)]
struct Stages<'p> {
    declarations: Vec<Stmt<'p>>,
    methods: Vec<Stmt<'p>>,
    variables: Vec<Stmt<'p>>,
    initializers: Vec<Stmt<'p>>,
}

pub fn lower(build: Builder<'_>) -> Result<Module<'_>, String> {
    let tree = parse(build.text).ok_or("it has too many syntax errors to be parsed")?;
    let (root, mut stages) = (tree.root_node(), Stages::default());
    let mut lowering = Lowering { build, results: Default::default(), items: Vec::new(), work: 0 };
    if root.has_error() {
        let first_error =
            std::iter::successors(Some(root), |node| node.children(&mut node.walk()).find(Node::has_error));
        lowering.build.lose("it is not Go as the parser knows it", first_error.last().unwrap_or(root).start_byte());
    }
    children(root).into_iter().for_each(|node| lowering.top_level(node, &mut stages));
    let build = lowering.build;
    let later = [stages.methods, stages.variables, stages.initializers].map(|stage| build.all(&stage));
    Ok(Module { body: build.all(&stages.declarations), later_stages: build.all(&later), ..build.module })
}

fn parse(text: &str) -> Option<Tree> {
    // Since Go 1.26 `new` also takes a value, which the grammar allows only under another name.
    let mut bytes = text.as_bytes().to_vec();
    for (at, _) in text.match_indices("new(") {
        if !["[", "map[", "struct", "interface", "chan ", "func("].iter().any(|it| text[at + 4..].starts_with(it)) {
            bytes[at] = b'N';
        }
    }
    // The grammar wants the last declaration to be ended.
    bytes.push(b'\n');
    // Recovering from errors can take time without bound. Sound code needs far fewer reports of progress than this.
    let mut reports_left = 1000 + text.len() / 8;
    let mut report = |_: &ParseState| match reports_left.checked_sub(1) {
        Some(left) => {
            reports_left = left;
            ControlFlow::Continue(())
        }
        None => ControlFlow::Break(()),
    };
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_go::LANGUAGE.into()).ok()?;
    let options = ParseOptions::new().progress_callback(&mut report);
    parser.parse_with_options(&mut |at, _| bytes.get(at..).unwrap_or_default(), None, Some(options))
}

type Nodes<'t> = SmallVec<[Node<'t>; 4]>;

/// A node's named children, without comments.
fn children(node: Node<'_>) -> Nodes<'_> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

fn all_in_field<'t>(node: Node<'t>, name: &str) -> Nodes<'t> {
    node.children_by_field_name(name, &mut node.walk()).filter(Node::is_named).collect()
}

/// The children of a field that is a list.
fn list_in_field<'t>(node: Node<'t>, name: &str) -> Nodes<'t> {
    node.child_by_field_name(name).map(children).unwrap_or_default()
}

/// The parts of a declaration, whether or not they stand in brackets.
fn specs(node: Node<'_>) -> Nodes<'_> {
    match children(node)[..] {
        [list] if list.kind().ends_with("_list") => children(list),
        ref direct => direct.into(),
    }
}

impl<'p> Lowering<'p> {
    fn at(&self, node: Node<'_>) -> At {
        self.build.at(node.start_byte() as u32, node.end_byte().min(self.build.text.len()) as u32)
    }

    fn text(&self, node: Node<'_>) -> &'p str {
        self.build.text.get(node.byte_range()).unwrap_or_default()
    }

    fn text_in_field(&self, node: Node<'_>, name: &str) -> &'p str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    fn special(&self, step: Special, operands: &[Expr<'p>], at: At) -> Expr<'p> {
        Expr::Special(self.build.keep((step, self.build.all(operands), at)))
    }

    fn top_level(&mut self, node: Node<'_>, stages: &mut Stages<'p>) {
        let (name, at) = (self.text_in_field(node, "name"), self.at(node));
        match node.kind() {
            "package_clause" => self.build.module.package = children(node).first().map_or("", |it| self.text(*it)),
            "import_declaration" => stages.declarations.extend(specs(node).into_iter().map(|spec| self.import(spec))),
            // One without a body is written in assembly.
            _ if node.kind().ends_with("_declaration")
                && !name.is_empty()
                && self.text_in_field(node, "body").is_empty() => {}
            "function_declaration" if name == "init" => {
                let function = self.function(node);
                stages.initializers.push(Stmt::Expr(self.build.call(function, &[], &[], CallForm::Plain, at)));
            }
            "function_declaration" => {
                let operands = [Expr::Text(name), self.function(node)];
                stages.declarations.push(Stmt::Expr(self.special(Special::Define, &operands, at)));
            }
            "method_declaration" => {
                let receiver = list_in_field(node, "receiver").first().map_or("", |it| self.text_in_field(*it, "type"));
                let owner = receiver.trim_start_matches('*').split('[').next().unwrap_or_default().trim();
                let operands = [Expr::Text(name), self.function(node), Expr::Name(owner)];
                stages.methods.push(Stmt::Expr(self.special(Special::Define, &operands, at)));
            }
            "type_declaration" => {
                for spec in specs(node) {
                    let (name, declared) = (self.text_in_field(spec, "name"), self.declared_type(spec));
                    let assignment = self.build.assign(Target::Outer(name), declared);
                    let is_alias = !matches!(declared, Expr::Class(_));
                    stages.declarations.push(if is_alias {
                        self.when_read(name, &[assignment], at)
                    } else {
                        assignment
                    });
                }
            }
            "var_declaration" | "const_declaration" => {
                specs(node).into_iter().for_each(|spec| self.package_variables(spec, stages))
            }
            _ => {}
        }
    }

    fn import(&mut self, spec: Node<'_>) -> Stmt<'p> {
        let (path, at) = (self.text_in_field(spec, "path").trim_matches(['"', '`']), self.at(spec));
        let operands = [self.build.import(path, at), Expr::Text(self.text_in_field(spec, "name"))];
        Stmt::Expr(self.special(Special::Import, &operands, at))
    }

    /// A package's variables may be declared in any order, so each is set when it is first read.
    fn package_variables(&mut self, spec: Node<'_>, stages: &mut Stages<'p>) {
        let mut assignments = Vec::new();
        self.variables(spec, Target::Outer, &mut assignments);
        let names = all_in_field(spec, "name").into_iter().map(|it| self.text(it)).filter(|it| *it != "_");
        let (names, at) = (Vec::from_iter(names), self.at(spec));
        match (&names[..], &assignments[..]) {
            (_, [Stmt::Expr(Expr::Assign((_, Expr::Text(_) | Expr::Number(_) | Expr::Bool(_))))]) => {
                stages.declarations.extend(assignments)
            }
            ([], _) => stages.variables.extend(assignments),
            _ => {
                stages.declarations.extend(names.iter().map(|name| self.when_read(name, &assignments, at)));
                stages.variables.extend(names.iter().map(|name| Stmt::Expr(Expr::Name(name))));
            }
        }
    }

    /// Declares a name whose first reading runs `assignments`, which replace this declaration.
    fn when_read(&self, name: &'p str, assignments: &[Stmt<'p>], at: At) -> Stmt<'p> {
        let body = self.build.all(&[assignments, &[Stmt::Return(Expr::Name(name))]].concat());
        let getter = Function { kind: FunctionKind::Getter, body, ..functions::empty(at) };
        self.build.assign(Target::Outer(name), Expr::Function(self.build.keep(getter)))
    }

    /// One line of `var` or `const`.
    fn variables(&mut self, spec: Node<'_>, target: fn(&'p str) -> Target<'p>, out: &mut Vec<Stmt<'p>>) {
        let names = all_in_field(spec, "name").into_iter().map(|it| self.text(it));
        let targets: Vec<_> = names.map(|name| if name == "_" { Target::Ignored } else { target(name) }).collect();
        let (values, at) = (list_in_field(spec, "value"), self.at(spec));
        if !values.is_empty() {
            return self.assignments(&targets, &values, out);
        }
        let value = match (self.embedded_file(spec), spec.child_by_field_name("type")) {
            (Some(path), _) if !self.text_in_field(spec, "type").ends_with("FS") => {
                self.special(Special::EmbeddedFile, &[Expr::Text(path)], at)
            }
            (_, Some(kind)) => self.zero(kind),
            // A constant that repeats the line before it.
            (_, None) => Expr::Number(f64::NAN),
        };
        out.extend(targets.into_iter().map(|target| self.build.assign(target, value)));
    }

    /// The file that a `//go:embed` line puts into a variable.
    fn embedded_file(&self, spec: Node<'_>) -> Option<&'p str> {
        let before = self.build.text.get(..spec.start_byte())?.trim_end().trim_end_matches("var").trim_end();
        Some(before.rsplit('\n').next()?.trim_start().strip_prefix("//go:embed ")?.trim_matches(['"', ' ']))
    }
}
