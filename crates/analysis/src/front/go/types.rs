//! Types, which are lowered to expressions, since zero values, schemas and decoding depend on them.

use tree_sitter::Node;

use super::{Lowering, all_in_field, children, unquoted};
use crate::ir::{Class, Expr, Parameter, ParameterKind, Special, Target, UNDERLYING};

impl<'p> Lowering<'p> {
    /// The type in a node's field.
    pub(super) fn type_in(&mut self, node: Node<'_>, field: &str) -> Expr<'p> {
        node.child_by_field_name(field).map_or(Expr::Unknown, |kind| self.kind(kind))
    }

    pub(super) fn kind(&mut self, node: Node<'_>) -> Expr<'p> {
        if !self.build.enter() {
            return Expr::Unknown;
        }
        let at = self.at(node);
        let inner = |this: &mut Self| children(node).first().map_or(Expr::Unknown, |it| this.kind(*it));
        let around = |this: &mut Self, step, inner| this.special(step, &[inner], at);
        let kind = match node.kind() {
            "type_identifier" | "identifier" => Expr::Name(self.text(node)),
            "qualified_type" => {
                self.build.member(Expr::Name(self.text_in_field(node, "package")), self.text_in_field(node, "name"), at)
            }
            "selector_expression" => self.expression(node),
            "generic_type" | "type_instantiation_expression" => self.type_in(node, "type"),
            "index_expression" => self.type_in(node, "operand"),
            "type_elem" | "parenthesized_type" | "parenthesized_expression" => inner(self),
            "pointer_type" | "unary_expression" => {
                let target = inner(self);
                around(self, Special::PointerType, target)
            }
            "slice_type" | "array_type" | "implicit_length_array_type" => {
                let item = self.type_in(node, "element");
                around(self, Special::ListType, item)
            }
            "map_type" | "channel_type" => {
                let value = self.type_in(node, "value");
                around(self, if node.kind() == "map_type" { Special::MapType } else { Special::ChannelType }, value)
            }
            "function_type" => Expr::Name("func"),
            "interface_type" => {
                let methods = children(node).into_iter().map(|it| self.text_in_field(it, "name"));
                let methods: Vec<_> = methods.filter(|name| !name.is_empty()).map(Expr::Text).collect();
                self.special(Special::InterfaceType, &methods, at)
            }
            "struct_type" => self.structure("", node),
            _ => Expr::Unknown,
        };
        self.build.leave();
        kind
    }

    pub(super) fn zero(&mut self, kind: Node<'_>) -> Expr<'p> {
        match (kind.kind(), self.text(kind)) {
            ("function_type", _) | (_, "error") => Expr::Null,
            (_, "string") => Expr::Text(""),
            (_, "bool") => Expr::Bool(false),
            _ => {
                let operands = [self.kind(kind)];
                self.special(Special::Zero, &operands, self.at(kind))
            }
        }
    }

    /// A class, unless the declaration is only another name for a type.
    pub(super) fn declared_type(&mut self, spec: Node<'_>) -> Expr<'p> {
        let (name, at) = (self.text_in_field(spec, "name"), self.at(spec));
        match spec.child_by_field_name("type") {
            Some(kind) if kind.kind() == "struct_type" => self.structure(name, kind),
            Some(kind) if spec.kind() == "type_spec" => {
                let underlying = self.field(UNDERLYING, kind);
                self.class(name, &[underlying], at)
            }
            _ => self.type_in(spec, "type"),
        }
    }

    fn class(&self, name: &'p str, fields: &[Parameter<'p>], at: crate::ir::At) -> Expr<'p> {
        let fields = self.build.all(fields);
        Expr::Class(self.build.keep(Class { name, bases: &[], body: &[], fields, doc: None, at }))
    }

    fn field(&mut self, name: &'p str, kind: Node<'_>) -> Parameter<'p> {
        let (annotation, at) = (Some(self.kind(kind)), self.at(kind));
        Parameter { name, kind: ParameterKind::Positional, target: Target::Ignored, default: None, annotation, at }
    }

    /// A field's default is its tag.
    fn structure(&mut self, name: &'p str, node: Node<'_>) -> Expr<'p> {
        let mut fields = Vec::new();
        for line in children(node).into_iter().flat_map(children) {
            let Some(kind) = line.child_by_field_name("type") else { continue };
            let tag = Expr::Text(self.build.name(&unquoted(self.text_in_field(line, "tag"))));
            let field = Parameter { default: Some(tag), ..self.field("", kind) };
            let names = all_in_field(line, "name");
            fields.extend(names.iter().map(|name| Parameter { name: self.text(*name), ..field }));
            if names.is_empty() {
                let written = self.text(kind).split('[').next().unwrap_or_default();
                let name = written.rsplit('.').next().unwrap_or_default();
                fields.push(Parameter { name, kind: ParameterKind::Embedded, ..field });
            }
        }
        self.class(name, &fields, self.at(node))
    }
}
