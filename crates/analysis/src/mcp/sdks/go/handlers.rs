//! Calling a Go handler by the types of its parameters, and what it can read of its request.

use crate::engine::Machine;
use crate::engine::heap::Id;
use crate::engine::observed::{Declaration, Offering};
use crate::engine::value::{Arguments, Atom, GLOBAL, Library, Origin, Shape, Taint, Value};
use crate::ir::{At, Special};
use crate::languages::go::Type;
use crate::mcp::registry::is_mcp;
use crate::schemas::without_notes;

const REQUEST: Library<'static> = Library { root: "mcp", name: "Request", parent: None, arguments: None, depth: 0 };

/// What a handler's parameter is given.
#[derive(PartialEq)]
enum Wanted {
    Request,
    Parameters,
    Arguments,
    Nothing,
}

impl<'p> Machine<'_, 'p> {
    /// A request of the protocol. A resource with a fixed address has no `shape`, since its caller chooses nothing.
    pub(super) fn go_request(&mut self, name: Option<&str>, shape: Option<Shape<'p>>, at: At) -> Value<'p> {
        let name = name.map_or(Value::UNKNOWN, |it| self.text(it));
        let [arguments, uri] = shape.map_or([Value::UNKNOWN; 2], |shape| {
            let all = Taint { shape: Some(self.keep(shape)), ..Taint::new(Origin::Argument, "") };
            [self.taint(all), self.named("uri", Shape { is_text: true, ..Shape::default() }, at)]
        });
        let members = [("Name", name), ("Arguments", arguments), ("RawArguments", arguments), ("URI", uri)];
        let parameters = self.struct_of(&REQUEST, &members, at);
        let headers = self.request_headers();
        let extra = self.struct_of(&REQUEST, &[("Header", headers)], at);
        // Some SDKs give the parameters in the request's place.
        self.struct_of(
            &REQUEST,
            &[&members[..], &[("Params", parameters), ("Header", headers), ("Extra", extra)]].concat(),
            at,
        )
    }

    pub(super) fn struct_of(&mut self, kind: &Library<'p>, members: &[(&'p str, Value<'p>)], at: At) -> Value<'p> {
        let id = self.library_struct(kind, at);
        members.iter().for_each(|(name, value)| self.heap.set(id, name, *value));
        self.addressed(self.object(id))
    }

    fn wanted_by(&mut self, kind: Value<'p>) -> Wanted {
        match self.pointed_type(kind) {
            Type::Library(it) if is_mcp(it.root) && it.name.contains("Request") => Wanted::Request,
            Type::Library(it) if is_mcp(it.root) && it.name.contains("Params") => Wanted::Parameters,
            Type::Library(_) | Type::Interface(_) | Type::Function | Type::Channel => Wanted::Nothing,
            _ => Wanted::Arguments,
        }
    }

    /// The struct that a handler takes its arguments as.
    pub(super) fn input_type(&mut self, handler: Value<'p>) -> Option<Value<'p>> {
        self.parameter_types(handler).into_iter().rfind(|kind| matches!(self.pointed_type(*kind), Type::Struct(_)))
    }

    pub(super) fn call_by_signature(&mut self, handler: Value<'p>, request: Value<'p>, at: At) -> Value<'p> {
        let parameters = self.member(request, "Params", at);
        let arguments = self.member(parameters, "Arguments", at);
        self.each(handler, |this, atom| {
            let function = this.one(atom);
            if !this.is_function(function) {
                return Value::NONE;
            }
            let given = this.parameter_types(function).into_iter().map(|kind| match this.wanted_by(kind) {
                Wanted::Request => request,
                Wanted::Parameters => parameters,
                Wanted::Arguments => arguments,
                Wanted::Nothing => Value::UNKNOWN,
            });
            let given: Vec<_> = given.collect();
            this.perhaps(|this| this.call(function, Value::NONE, this.arguments(&given, at)))
        })
    }

    /// A library's adapter around a typed handler: making it, and calling it with a request.
    pub(super) fn call_wrapped_handler(
        &mut self,
        callee: &'p Library<'p>,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        let wrapped = callee.arguments.unwrap_or(&arguments).values().find(|it| self.is_function(*it));
        let handler = wrapped.filter(|_| callee.name.ends_with("ToolHandler"))?;
        Some(match callee.arguments {
            Some(_) => self.call_by_signature(handler, arguments.get(1), arguments.at),
            None => self.one(Atom::Library(self.called(callee, arguments))),
        })
    }

    /// mcp-go's `request.GetString("name", "default")` and `mcp.ParseString(request, "name", "default")`, and their like.
    pub(super) fn read_go_request(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (verb, kind) =
            ["Get", "Require", "Parse", "Bind"].iter().find_map(|it| Some((*it, callee.name.strip_prefix(it)?)))?;
        let (request, given) = match verb {
            "Parse" => (arguments.get(0), arguments.positional.get(1..)?),
            _ => (callee.parent?.arguments?.get(0), arguments.positional),
        };
        request.objects().find(|id| !self.heap.get(*id, "Params").is_none())?;
        let at = arguments.at;
        let parameters = self.member(request, "Params", at);
        let all = self.member(parameters, "Arguments", at);
        let (key, default) = match *given {
            [] => return kind.ends_with("Arguments").then_some(all),
            [target] if verb == "Bind" => {
                self.decode_into(target, all, at);
                return Some(Value::UNKNOWN);
            }
            [key, ref default @ ..] => (key, default.first().copied().unwrap_or_default()),
        };
        let (argument, named) = (self.index(all, key, at), |this: &Self, name| this.library_value(GLOBAL, name, None));
        let value = match kind {
            "String" => self.typed(argument, named(self, "string"), at),
            "Bool" | "Boolean" => self.typed(argument, named(self, "bool"), at),
            "StringSlice" => {
                let list = self.made_type(Special::ListType, &[named(self, "string")], at);
                self.typed(argument, list, at)
            }
            "Argument" | "StringMap" => argument,
            _ => return Some(Value::ANY_NUMBER),
        };
        Some(self.join(value, default))
    }

    /// A wrapper may make a tool's schema by reflection. It is then that of the struct that the arguments are decoded into.
    pub(in crate::mcp) fn note_input_type(&mut self, class: Id) {
        let Some(name) = self.call.as_ref().and_then(|call| call.name.clone()) else { return };
        let has_none = |schema: &serde_json::Value| schema["properties"].as_object().is_none_or(|it| it.is_empty());
        let is_wanted =
            |it: &Declaration| it.kind == Offering::Tool && it.name == name && has_none(&it.definition["inputSchema"]);
        if let Some(position) = self.seen.declarations.iter().position(is_wanted) {
            let schema = without_notes(self.go_type_schema(self.object(class), 0));
            self.seen.declarations[position].definition["inputSchema"] = schema;
        }
    }
}
