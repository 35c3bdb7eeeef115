//! Expressions.

use std::borrow::Cow;

use tree_sitter::Node;

use super::{Lowering, children, list_in_field, unquoted};
use crate::ir::{CallForm, Expr, Member, Operator, Special};

impl<'p> Lowering<'p> {
    /// The expression in a node's field.
    pub(super) fn expression_in(&mut self, node: Node<'_>, field: &str) -> Expr<'p> {
        node.child_by_field_name(field).map_or(Expr::Unknown, |it| self.expression(it))
    }

    pub(super) fn expression(&mut self, node: Node<'_>) -> Expr<'p> {
        // The left of `+=` is lowered twice, so nesting could double the work with each level.
        self.work += 1;
        if self.work > 4 * self.build.text.len() {
            self.build.module.loss.get_or_insert_with(|| "its assignments nest too deep".into());
            return Expr::Unknown;
        }
        if !self.build.enter() {
            return Expr::Unknown;
        }
        let lowered = self.expression_within_limit(node);
        self.build.leave();
        lowered
    }

    fn expression_within_limit(&mut self, node: Node<'_>) -> Expr<'p> {
        let (text, at) = (self.text(node), self.at(node));
        match node.kind() {
            "identifier" => Expr::Name(text),
            "nil" => Expr::Null,
            "true" | "false" => Expr::Bool(text == "true"),
            "int_literal" | "float_literal" | "imaginary_literal" | "iota" => {
                Expr::Number(text.parse().unwrap_or(f64::NAN))
            }
            "interpreted_string_literal" | "raw_string_literal" | "rune_literal" => match unquoted(text) {
                Cow::Borrowed(written) => self.build.written_literal(written, at),
                Cow::Owned(unescaped) => self.build.literal(&unescaped, at),
            },
            "parenthesized_expression" | "literal_element" => {
                children(node).first().map_or(Expr::Unknown, |it| self.expression(*it))
            }
            "selector_expression" => {
                let object = self.selected_from(node);
                self.build.member(object, self.text_in_field(node, "field"), at)
            }
            "index_expression" => match self.items.iter().rfind(|(written, _)| written == text) {
                Some((_, variable)) => Expr::Name(variable),
                None => {
                    let (object, key) = (self.selected_from(node), self.expression_in(node, "index"));
                    self.build.binary(Operator::Index, object, key, at)
                }
            },
            "slice_expression" => {
                let from =
                    Some(self.text_in_field(node, "start")).filter(|_| self.text_in_field(node, "end").is_empty());
                let from = from.and_then(|it| if it.is_empty() { Some(0) } else { it.parse().ok() });
                let object = self.selected_from(node);
                Expr::Slice(self.build.keep(object), from)
            }
            "call_expression" => self.call(node),
            "type_conversion_expression" => self.conversion(node),
            "type_instantiation_expression" => self.instantiation(&children(node)),
            "type_assertion_expression" => {
                let operands = [self.expression_in(node, "operand"), self.type_in(node, "type")];
                self.special(Special::Assert, &operands, at)
            }
            "composite_literal" => {
                let kind = self.type_in(node, "type");
                node.child_by_field_name("body").map_or(Expr::Unknown, |body| self.composite(kind, body, node))
            }
            "literal_value" => self.composite(Expr::Null, node, node),
            "func_literal" => self.function(node),
            "variadic_argument" => {
                let list = children(node).first().map_or(Expr::Unknown, |it| self.expression(*it));
                Expr::Spread(self.build.keep(list))
            }
            "unary_expression" => self.unary(node),
            "binary_expression" => self.binary(node),
            _ => self.kind(node),
        }
    }

    /// What a member or an item is taken from. Following a pointer to it makes no copy.
    pub(super) fn selected_from(&mut self, node: Node<'_>) -> Expr<'p> {
        match self.expression_in(node, "operand") {
            Expr::Special((Special::Dereference, [pointer], _)) => *pointer,
            other => other,
        }
    }

    /// Its operands are the type, which is null where it is left out, and then each key and value.
    fn composite(&mut self, kind: Expr<'p>, body: Node<'_>, whole: Node<'_>) -> Expr<'p> {
        let mut operands = vec![kind];
        for element in children(body) {
            operands.extend(match element.kind() {
                "keyed_element" => [self.expression_in(element, "key"), self.expression_in(element, "value")],
                _ => [Expr::Null, self.expression(element)],
            });
        }
        self.special(Special::Composite, &operands, self.at(whole))
    }

    fn unary(&mut self, node: Node<'_>) -> Expr<'p> {
        let (operand, at) = (self.expression_in(node, "operand"), self.at(node));
        match (self.text_in_field(node, "operator"), operand) {
            ("!", _) => self.build.not(operand),
            ("&", _) => self.special(Special::Address, &[operand], at),
            ("*", _) => self.special(Special::Dereference, &[operand], at),
            ("<-", _) => self.special(Special::Receive, &[operand], at),
            ("-", Expr::Number(number)) => Expr::Number(-number),
            _ => self.build.binary(Operator::Arithmetic, Expr::Unknown, operand, at),
        }
    }

    fn binary(&mut self, node: Node<'_>) -> Expr<'p> {
        let (left, right) = (self.expression_in(node, "left"), self.expression_in(node, "right"));
        let sign = self.text_in_field(node, "operator");
        let operator = match sign {
            "+" => Operator::Add,
            "&&" => Operator::And,
            "||" => Operator::Or,
            "==" | "!=" => Operator::Equal,
            ">" | "<" | ">=" | "<=" => Operator::Greater,
            "|" => Operator::Union,
            _ => Operator::Arithmetic,
        };
        let (left, right) = if matches!(sign, "<" | ">=") { (right, left) } else { (left, right) };
        let result = self.build.binary(operator, left, right, self.at(node));
        if matches!(sign, "!=" | ">=" | "<=") { self.build.not(result) } else { result }
    }

    fn call(&mut self, node: Node<'_>) -> Expr<'p> {
        let Some(function) = node.child_by_field_name("function") else { return Expr::Unknown };
        let (given, at) = (list_in_field(node, "arguments"), self.at(node));
        let generic = list_in_field(node, "type_arguments");
        let callee = match (function.kind(), self.text(function), given.first()) {
            (_, "make", Some(kind)) => {
                let operands = [self.kind(*kind)];
                return self.special(Special::Make, &operands, at);
            }
            (_, "new", Some(operand)) => {
                let operands = [self.expression(*operand)];
                return self.special(Special::New, &operands, at);
            }
            ("index_expression", ..) => match self.expression(function) {
                Expr::Binary(it) => self.special(Special::Instantiate, &[it.left, it.right], at),
                item => item,
            },
            _ if !generic.is_empty() => self.instantiation(&[&[function], &generic[..]].concat()),
            _ => self.expression(function),
        };
        self.called(callee, &given, node)
    }

    fn called(&mut self, callee: Expr<'p>, given: &[Node<'_>], node: Node<'_>) -> Expr<'p> {
        let at = self.at(node);
        let argument = |node: &Node<'_>| match self.expression(*node) {
            Expr::Special((Special::Address, operands, at)) => self.special(Special::Reference, operands, *at),
            other => other,
        };
        let mut arguments: Vec<_> = given.iter().map(argument).collect();
        // `copy` writes to its first argument, or to the whole of which that is a part.
        if let (Expr::Name("copy"), [target, _]) = (callee, &mut arguments[..]) {
            let whole = if let Expr::Slice(whole, _) = *target { *whole } else { *target };
            *target = self.special(Special::Reference, &[whole], at);
        }
        if let (Expr::Member(Member { name: "Getenv" | "LookupEnv", .. }), [Expr::Text(name)]) =
            (callee, &arguments[..])
        {
            self.build.module.variables.push((name, at));
        }
        self.build.call(callee, &arguments, &[], CallForm::Plain, at)
    }

    /// A generic function, and then the types that it is given.
    fn instantiation(&mut self, nodes: &[Node<'_>]) -> Expr<'p> {
        let Some((function, kinds)) = nodes.split_first() else { return Expr::Unknown };
        let mut operands = vec![self.expression(*function)];
        operands.extend(kinds.iter().map(|it| self.kind(*it)));
        self.special(Special::Instantiate, &operands, self.at(*function))
    }

    /// The grammar also reads `function[T](argument)` and `table[key](argument)` as conversions.
    fn conversion(&mut self, node: Node<'_>) -> Expr<'p> {
        let generic = node.child_by_field_name("type").filter(|it| it.kind() == "generic_type");
        let Some((kind, operand)) = generic.zip(node.child_by_field_name("operand")) else {
            return self.expression_in(node, "operand");
        };
        let callee = match self.items.iter().rfind(|(written, _)| written == self.text(kind)) {
            Some((_, variable)) => Expr::Name(variable),
            None => {
                let parts = kind.child_by_field_name("type").into_iter().chain(list_in_field(kind, "type_arguments"));
                self.instantiation(&parts.collect::<Vec<_>>())
            }
        };
        self.called(callee, &[operand], node)
    }
}
