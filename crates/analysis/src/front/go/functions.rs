//! Functions, their parameters and their results.

use tree_sitter::Node;

use super::{Lowering, all_in_field, children, list_in_field};
use crate::ir::{At, Expr, Function, FunctionKind, Parameter, ParameterKind, Special, Stmt, Target};

#[derive(Default)]
pub struct Results<'p> {
    /// What a bare `return` gives.
    names: Vec<&'p str>,
    count: usize,
    ends_in_error: bool,
}

pub fn empty<'p>(at: At) -> Function<'p> {
    let (kind, is_generator, is_async) = (FunctionKind::Plain, false, false);
    Function { name: "", kind, parameters: &[], hoisted: &[], body: &[], is_generator, is_async, doc: None, at }
}

impl<'p> Lowering<'p> {
    /// A method's receiver is its first parameter, and a function's type parameters are its hoisted names.
    pub(super) fn function(&mut self, node: Node<'_>) -> Expr<'p> {
        let lines = list_in_field(node, "receiver").into_iter().chain(list_in_field(node, "parameters"));
        let parameters: Vec<_> = lines.flat_map(|line| self.parameters(line)).collect();
        let generic = list_in_field(node, "type_parameters").into_iter().flat_map(|line| all_in_field(line, "name"));
        let generic: Vec<_> = generic.map(|name| self.text(name)).collect();
        let mut body = Vec::new();
        let results = node.child_by_field_name("result").map(|it| self.results(it, &mut body)).unwrap_or_default();
        let outer = std::mem::replace(&mut self.results, results);
        list_in_field(node, "body").into_iter().for_each(|it| self.statement(it, &mut body));
        self.results = outer;
        Expr::Function(self.build.keep(Function {
            name: self.text_in_field(node, "name"),
            parameters: self.build.all(&parameters),
            hoisted: self.build.all(&generic),
            body: self.build.all(&body),
            ..empty(self.at(node))
        }))
    }

    fn parameters(&mut self, line: Node<'_>) -> Vec<Parameter<'p>> {
        let is_variadic = line.kind() == "variadic_parameter_declaration";
        let is_plain = is_variadic || self.text_in_field(line, "type") == "string";
        let unnamed = Parameter {
            name: "",
            kind: if is_variadic { ParameterKind::Rest } else { ParameterKind::Positional },
            target: Target::Ignored,
            default: None,
            annotation: (!is_plain).then(|| self.type_in(line, "type")),
            at: self.at(line),
        };
        let names = all_in_field(line, "name").into_iter().map(|name| self.text(name));
        let named: Vec<_> = names.map(|name| Parameter { name, target: Target::Local(name), ..unnamed }).collect();
        if named.is_empty() { vec![unnamed] } else { named }
    }

    /// Also declares the results that have names.
    fn results(&mut self, node: Node<'_>, body: &mut Vec<Stmt<'p>>) -> Results<'p> {
        if node.kind() != "parameter_list" {
            return Results { names: Vec::new(), count: 1, ends_in_error: self.text(node) == "error" };
        }
        let mut results = Results::default();
        for (line, kind) in children(node).into_iter().filter_map(|it| Some((it, it.child_by_field_name("type")?))) {
            let names = all_in_field(line, "name");
            (results.count, results.ends_in_error) = (results.count + names.len().max(1), self.text(kind) == "error");
            for name in names {
                let (name, zero) = (self.text(name), self.zero(kind));
                body.push(self.build.assign(Target::Local(name), zero));
                results.names.push(name);
            }
        }
        results
    }

    pub(super) fn returned(&mut self, node: Node<'_>) -> Stmt<'p> {
        let written = children(node).into_iter().flat_map(children);
        let (mut values, at) = (written.map(|it| self.expression(it)).collect::<Vec<_>>(), self.at(node));
        if values.is_empty() {
            values.extend(self.results.names.iter().copied().map(Expr::Name));
        }
        let is_whole = values.len() == self.results.count;
        if let Some(last) = values.last_mut().filter(|_| is_whole && self.results.ends_in_error) {
            *last = self.special(Special::Outcome, &[*last], at);
        }
        Stmt::Return(match values[..] {
            [] => Expr::Null,
            [only] => only,
            _ => self.special(Special::Results, &values, at),
        })
    }
}
