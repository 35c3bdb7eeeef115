//! The forms of `for`. A loop over a list's indices becomes one over its items, so that each turn sees one item.

use tree_sitter::Node;

use super::{Lowering, children, list_in_field};
use crate::ir::{Body, Each, Expr, Special, Stmt, Target};
use crate::tables::listed;

impl<'p> Lowering<'p> {
    pub(super) fn repetition(&mut self, node: Node<'_>) -> Body<'p> {
        let Some(body) = node.child_by_field_name("body") else { return &[] };
        let mut all = Vec::new();
        let test = match children(node).into_iter().find(|it| *it != body) {
            Some(clause) if clause.kind() == "range_clause" => {
                let targets = self.declared(clause);
                let Some(source) = clause.child_by_field_name("right") else { return &[] };
                return self.range(&targets, source, body);
            }
            Some(clause) if clause.kind() == "for_clause" => {
                if let Some((index, list)) = self.counted_list(clause, body) {
                    return self.range(&[Target::Local(index)], list, body);
                }
                // The counter is any number, so that an index by it reaches every item.
                let steps = ["initializer", "update"].into_iter().filter_map(|it| clause.child_by_field_name(it));
                steps.for_each(|it| self.statement(it, &mut all));
                self.expression_in(clause, "condition")
            }
            Some(test) => self.expression(test),
            None => Expr::Unknown,
        };
        let turn = (test, self.scoped([body]));
        all.push(Stmt::Loop(self.build.keep(turn)));
        self.in_scope(&all)
    }

    /// The counter and the list of `for i := 0; i < len(list); i++`, or of the same from the end.
    fn counted_list<'t>(&self, clause: Node<'t>, body: Node<'_>) -> Option<(&'p str, Node<'t>)> {
        let start = clause.child_by_field_name("initializer")?;
        let (index, first) = (self.text_in_field(start, "left"), *list_in_field(start, "right").first()?);
        let length = match self.text(first) {
            "0" => clause.child_by_field_name("condition")?.child_by_field_name("right")?,
            _ => first.child_by_field_name("left")?,
        };
        let list = *list_in_field(length, "arguments").first()?;
        let is_of_list = self.text_in_field(length, "function") == "len" && self.read_item(index, list, body).is_some();
        is_of_list.then_some((index, list))
    }

    /// How a loop's body writes the list's item, if it reads no other and never sets that.
    fn read_item(&self, index: &str, list: Node<'_>, body: Node<'_>) -> Option<String> {
        let (item, body) = (format!("{}[{index}]", self.text(list)), self.text(body));
        let is_only = body.matches(&format!("{}[", self.text(list))).count() == body.matches(&item).count();
        let is_set = ["=", "+="].iter().any(|sign| body.contains(&format!("{item} {sign} ")));
        (body.contains(&item) && is_only && !is_set).then_some(item)
    }

    fn range(&mut self, targets: &[Target<'p>], source: Node<'_>, body: Node<'_>) -> Body<'p> {
        let function = self.text_in_field(source, "function").rsplit('.').next().unwrap_or_default();
        let is_sequence = function.ends_with("Seq") || listed("Keys Values Lines", function);
        let item = if let [Target::Local(index)] = targets { self.read_item(index, source, body) } else { None };
        let enclosing = self.items.len();
        let list = self.expression(source);
        let [key, value] = match (targets, item) {
            ([key], Some(item)) => {
                let variable = self.build.name(&item);
                self.items.push((item, variable));
                [*key, Target::Local(variable)]
            }
            ([value], None) if is_sequence => [Target::Ignored, *value],
            _ => [0, 1].map(|at| targets.get(at).copied().unwrap_or(Target::Ignored)),
        };
        let (target, step) = match key {
            Target::Ignored => (value, Special::Values),
            _ => (Target::Items(self.build.keep((self.build.all(&[key, value]), Target::Ignored))), Special::Pairs),
        };
        let (source, body) = (self.special(step, &[list], self.at(source)), self.scoped([body]));
        self.items.truncate(enclosing);
        self.build.all(&[Stmt::Each(self.build.keep(Each {
            target,
            source,
            is_over_keys: false,
            body,
            otherwise: &[],
        }))])
    }
}
