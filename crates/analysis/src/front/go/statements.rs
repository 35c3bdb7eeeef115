//! Statements, other than loops.

use tree_sitter::Node;

use super::{Lowering, all_in_field, children, list_in_field, specs};
use crate::ir::{Body, Expr, Operator, Special, Stmt, Target};

const SUBJECT: &str = "<subject>";

impl<'p> Lowering<'p> {
    /// The statements of these nodes, in a scope of their own if they declare anything.
    pub(super) fn scoped<'t>(&mut self, nodes: impl IntoIterator<Item = Node<'t>>) -> Body<'p> {
        let mut body = Vec::new();
        nodes.into_iter().for_each(|node| self.statement(node, &mut body));
        self.in_scope(&body)
    }

    pub(super) fn in_scope(&self, body: &[Stmt<'p>]) -> Body<'p> {
        let declares = |it: &Stmt<'_>| {
            matches!(it, Stmt::Try(_) | Stmt::Expr(Expr::Assign((Target::Local(_) | Target::Items(_), _))))
        };
        let kept = self.build.all(body);
        if body.iter().any(declares) { self.build.all(&[Stmt::Block(kept)]) } else { kept }
    }

    pub(super) fn statement(&mut self, node: Node<'_>, out: &mut Vec<Stmt<'p>>) {
        if self.build.enter() {
            self.statement_within_limit(node, out);
            self.build.leave();
        }
    }

    fn statement_within_limit(&mut self, node: Node<'_>, out: &mut Vec<Stmt<'p>>) {
        let at = self.at(node);
        let operand = |this: &mut Self| children(node).first().map_or(Expr::Unknown, |it| this.expression(*it));
        match node.kind() {
            "statement_list" => self.sequence(&children(node), out),
            "labeled_statement" => children(node).into_iter().for_each(|it| self.statement(it, out)),
            "block" => out.extend(self.scoped(children(node))),
            "expression_statement" if self.text(node).starts_with("panic(") => out.push(Stmt::Throw(Expr::Unknown)),
            "expression_statement" => out.push(Stmt::Expr(operand(self))),
            // What runs later or elsewhere neither ends this path nor proves anything on it.
            "go_statement" | "defer_statement" => {
                let call = [Stmt::Expr(operand(self))];
                out.extend(self.build.chain(vec![(Expr::Unknown, self.build.all(&call))], &[]));
            }
            "return_statement" => out.push(self.returned(node)),
            "break_statement" => out.push(Stmt::Break),
            "continue_statement" => out.push(Stmt::Continue),
            "var_declaration" | "const_declaration" => {
                specs(node).into_iter().for_each(|spec| self.variables(spec, Target::Local, out))
            }
            "type_declaration" => out.extend(specs(node).into_iter().map(|spec| {
                let declared = self.declared_type(spec);
                self.build.assign(Target::Local(self.text_in_field(spec, "name")), declared)
            })),
            "short_var_declaration" | "receive_statement" => {
                let targets = self.declared(node);
                let values = node.child_by_field_name("right").map(values_of).unwrap_or_default();
                self.assignments(&targets, &values, out);
            }
            "assignment_statement" => self.assignment(node, out),
            "inc_statement" | "dec_statement" => out.extend(children(node).first().map(|counter| {
                let target = self.target(*counter);
                self.build.assign(target, Expr::Number(f64::NAN))
            })),
            "send_statement" => {
                let operands = [self.expression_in(node, "channel"), self.expression_in(node, "value")];
                out.push(Stmt::Expr(self.special(Special::Send, &operands, at)));
            }
            "if_statement" => out.extend(self.conditional(node)),
            "for_statement" => out.extend(self.repetition(node)),
            "expression_switch_statement" | "type_switch_statement" | "select_statement" => {
                out.extend(self.switch(node))
            }
            _ => {}
        }
    }

    /// The variables on the left of a `:=`.
    pub(super) fn declared(&mut self, node: Node<'_>) -> Vec<Target<'p>> {
        let is_new = node.children(&mut node.walk()).any(|it| it.kind() == ":=");
        let target = |left| match self.text(left) {
            name if is_new && name != "_" => Target::Local(name),
            _ => self.target(left),
        };
        list_in_field(node, "left").into_iter().map(target).collect()
    }

    fn target(&mut self, node: Node<'_>) -> Target<'p> {
        let (object, key) = match (node.kind(), self.text(node)) {
            (_, "_") => return Target::Ignored,
            ("identifier", name) => {
                self.build.module.reassigned.push(name);
                return Target::Outer(name);
            }
            ("selector_expression", _) => {
                let name = self.text_in_field(node, "field");
                self.build.module.reassigned.push(name);
                let operands = [self.selected_from(node), Expr::Text(name)];
                (self.special(Special::Holder, &operands, self.at(node)), Expr::Text(name))
            }
            ("index_expression", _) => (self.selected_from(node), self.expression_in(node, "index")),
            _ => return Target::Ignored,
        };
        Target::Key(self.build.keep((object, key)))
    }

    fn assignment(&mut self, node: Node<'_>, out: &mut Vec<Stmt<'p>>) {
        let (lefts, values, at) = (list_in_field(node, "left"), list_in_field(node, "right"), self.at(node));
        let ([left], [right]) = (&lefts[..], &values[..]) else {
            let targets = self.declared(node);
            return self.assignments(&targets, &values, out);
        };
        let extends_itself = self.text_in_field(*right, "function") == "append"
            && list_in_field(*right, "arguments").first().is_some_and(|it| self.text(*it) == self.text(*left));
        let value = match (self.text_in_field(node, "operator"), self.expression(*right)) {
            ("=", Expr::Call(call)) if extends_itself => self.special(Special::Extend, call.arguments, at),
            ("=", host)
                if self.text_in_field(*left, "field") == "Host"
                    && !self.text_in_field(*left, "operand").contains(['.', '(', '[']) =>
            {
                self.special(Special::NewHost, &[Expr::Name(self.text_in_field(*left, "operand")), host], at)
            }
            ("=", value) => value,
            ("+=", value) => {
                let earlier = self.expression(*left);
                self.build.binary(Operator::Add, earlier, value, at)
            }
            (_, value) => self.build.binary(Operator::Arithmetic, Expr::Unknown, value, at),
        };
        if self.text_in_field(*left, "operator") == "*" {
            let operands = [self.expression_in(*left, "operand"), value];
            return out.push(Stmt::Expr(self.special(Special::StoreThrough, &operands, at)));
        }
        let target = self.target(*left);
        out.push(self.build.assign(target, value));
    }

    pub(super) fn assignments(&mut self, targets: &[Target<'p>], values: &[Node<'_>], out: &mut Vec<Stmt<'p>>) {
        let lowered: Vec<_> = values.iter().map(|it| self.expression(*it)).collect();
        let all = match (targets, &lowered[..], values) {
            ([], ..) => return out.extend(lowered.into_iter().map(Stmt::Expr)),
            ([target @ Target::Local(_)], [variable @ Expr::Name(_)], [node]) => {
                return out.push(self.build.assign(*target, self.special(Special::Copy, &[*variable], self.at(*node))));
            }
            ([target @ Target::Local(_)], [Expr::Special((Special::Address, place, at))], _) => {
                return out.push(self.build.assign(*target, self.special(Special::Reference, place, *at)));
            }
            ([target], [value], _) => return out.push(self.build.assign(*target, *value)),
            // The second value says whether the key is there, the type fits, or the channel is open.
            ([_, _], [value @ Expr::Binary(index)], _) => {
                vec![*value, self.build.binary(Operator::In, index.right, index.left, index.at)]
            }
            ([_, _], [value @ Expr::Special(_)], _) => vec![*value, Expr::Not(&Expr::Unknown)],
            (_, [value], [node]) => {
                let operands = [*value, Expr::Number(targets.len() as f64)];
                vec![Expr::Spread(self.build.keep(self.special(Special::Unpack, &operands, self.at(*node))))]
            }
            _ => lowered,
        };
        let all = if let [Expr::Spread(list)] = all[..] { *list } else { Expr::List(self.build.all(&all)) };
        out.push(self.build.assign(Target::Items(self.build.keep((self.build.all(targets), Target::Ignored))), all));
    }

    fn conditional(&mut self, node: Node<'_>) -> Body<'p> {
        let mut all = Vec::new();
        node.child_by_field_name("initializer").into_iter().for_each(|it| self.statement(it, &mut all));
        let test = self.expression_in(node, "condition");
        let mut then = self.scoped(node.child_by_field_name("consequence"));
        // An error that is passed on from here is known to be one.
        if let Expr::Not(Expr::Binary(it)) = test
            && let (Operator::Equal, Expr::Name(name), Expr::Null) = (it.operator, it.left, it.right)
            && (name.starts_with("err") || name.ends_with("Err"))
        {
            let known = self.build.assign(Target::Outer(name), self.special(Special::Error, &[], it.at));
            then = self.build.all(&[&[known], then].concat());
        }
        let otherwise = self.scoped(node.child_by_field_name("alternative"));
        all.extend(self.build.chain(vec![(test, then)], otherwise));
        self.in_scope(&all)
    }

    /// A switch on values or on types, or a `select`.
    fn switch(&mut self, node: Node<'_>) -> Body<'p> {
        let mut all = Vec::new();
        node.child_by_field_name("initializer").into_iter().for_each(|it| self.statement(it, &mut all));
        let subject = node.child_by_field_name("value").map(|it| self.expression(it));
        all.extend(subject.map(|it| self.build.assign(Target::Local(SUBJECT), it)));
        let alias = Some(self.text_in_field(node, "alias")).filter(|it| !it.is_empty());
        all.extend(alias.map(|name| self.build.assign(Target::Local(name), Expr::Name(SUBJECT))));
        let (mut arms, mut otherwise, mut following) = (Vec::new(), &[][..], &[][..]);
        for case in children(node).into_iter().filter(|it| it.kind().ends_with("_case")).rev() {
            let mut body = Vec::new();
            if let (Some(name), [kind]) = (alias, &all_in_field(case, "type")[..]) {
                let operands = [Expr::Name(SUBJECT), self.kind(*kind)];
                body.push(
                    self.build.assign(Target::Local(name), self.special(Special::Assert, &operands, self.at(case))),
                );
            }
            let lists = children(case).into_iter().filter(|it| it.kind().contains("statement"));
            lists.for_each(|it| self.statement(it, &mut body));
            let falls_through = self.text(case).trim_end().ends_with("fallthrough");
            body.extend(following.iter().filter(|_| falls_through));
            following = self.in_scope(&body);
            let body = self.build.all(&[Stmt::Breakable(following)]);
            match case.kind() {
                "default_case" => otherwise = body,
                "expression_case" => arms.push((self.case_test(case, subject.is_some()), body)),
                _ => arms.push((Expr::Unknown, body)),
            }
        }
        arms.reverse();
        all.extend(self.build.chain(arms, otherwise));
        self.in_scope(&all)
    }

    fn case_test(&mut self, case: Node<'_>, has_subject: bool) -> Expr<'p> {
        let (mut tests, at) = (Vec::new(), self.at(case));
        for value in list_in_field(case, "value") {
            let value = self.expression(value);
            tests.push(if has_subject {
                self.build.binary(Operator::Equal, Expr::Name(SUBJECT), value, at)
            } else {
                value
            });
        }
        tests.into_iter().reduce(|a, b| self.build.binary(Operator::Or, a, b, at)).unwrap_or(Expr::Unknown)
    }
}

fn values_of(node: Node<'_>) -> super::Nodes<'_> {
    if node.kind() == "expression_list" { children(node) } else { smallvec::smallvec![node] }
}
