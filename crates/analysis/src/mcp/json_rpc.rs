//! Servers that speak JSON-RPC by hand: they keep a table of methods, or test a message's `method`.
//!
//! A table's function is a handler like an SDK's. For a test, the function that read `method` is called again, and this
//! time whatever was not known answers to `method` and `params` as the message would.

use super::registry::{Convention, Request, RequestHandler, request_of_method};
use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::observed::Offering;
use crate::engine::value::{Arguments, Atom, Library, Test, Value};
use crate::ir::{At, ParameterKind, Stmt};

const MOST_INSTANCES: usize = 3;

/// The code that read a message's `method`, and how to run it again.
#[derive(Clone, Copy)]
pub enum Reader<'p> {
    Function {
        id: Id,
        receiver: Value<'p>,
        arguments: &'p [Value<'p>],
    },
    /// A loop at the top of a module.
    Module {
        scope: Id,
        file: u32,
    },
}

#[derive(Clone, Copy)]
struct Message<'p> {
    method: &'static str,
    parameters: Value<'p>,
}

#[derive(Default)]
pub struct JsonRpc<'p> {
    /// The latest reader, and its place.
    reader: Option<(Reader<'p>, At)>,
    handlers: Vec<RequestHandler<'p>>,
    /// The message that is being delivered.
    message: Option<Message<'p>>,
    /// The objects with a list of tools that were made in answer to it.
    listings: Vec<Value<'p>>,
}

impl<'p> Machine<'_, 'p> {
    /// A member of something unknown, which may be a message.
    pub fn message_member(&mut self, object: Value<'p>, name: &str, at: At) -> Option<Value<'p>> {
        if !matches!(name, "method" | "params") {
            return None;
        }
        let is_unknown = |atom| match atom {
            Atom::Library(library) => library.chain().any(|it| it.arguments.is_some()),
            other => matches!(other, Atom::Unknown | Atom::Null | Atom::Test(_)),
        };
        if !object.atoms().all(is_unknown) {
            return None;
        }
        match self.layer.json_rpc.message {
            Some(message) if name == "method" => return Some(self.one(Atom::Text(message.method))),
            Some(message) => return Some(message.parameters),
            None if name == "method" && self.call.is_none() => self.note_reader(at),
            None => {}
        }
        None
    }

    /// Python's `message.get("method")`, and a library's `add_method("tools/call", handler)`.
    pub fn message_call(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let key = arguments.get(0).literal()?;
        if callee.name == "get" {
            return self.message_member(Value::UNKNOWN, key, arguments.at);
        }
        if callee.name != "setRequestHandler" {
            self.note_method_entry(key, arguments.get(1));
        }
        None
    }

    fn note_reader(&mut self, at: At) {
        let Some(frame) = self.frames.last() else { return };
        let scope = frame.first_scope;
        let reader = match frame.function.map(|id| (id, self.heap.kind(id))) {
            Some((id, Kind::Function { code, .. })) => {
                let parameters = code.parameters.iter().take_while(|it| it.kind == ParameterKind::Positional);
                let arguments: Vec<_> = parameters.map(|it| self.heap.get(scope, it.name).or(Value::UNKNOWN)).collect();
                // Python's receiver is among the parameters.
                let receiver = if self.is_python(code.at) { Value::NONE } else { self.heap.get(scope, "this") };
                Reader::Function { id, receiver, arguments: self.arena.alloc_slice_copy(&arguments) }
            }
            _ => Reader::Module { scope, file: at.file },
        };
        self.layer.json_rpc.reader = Some((reader, at));
    }

    /// A comparison with a method's name. Its arm is left for later, when there is a message to follow it with.
    pub fn method_test(&mut self, subject: Value<'p>, name: Value<'p>) -> Option<Test<'p>> {
        let request = request_of_method(name.literal()?)?;
        if self.call.is_some() || self.layer.json_rpc.message.is_some() || subject.literal().is_some() {
            return None;
        }
        let (reader, at) = self.layer.json_rpc.reader?;
        self.add_hand_written(request, Value::NONE, Convention::Message(reader), at);
        if self.is_in_route() {
            self.note_mcp_over_http(at);
        }
        self.layer.registry.is_empty().then(|| Test::known(false))
    }

    /// An entry of a table, whose key may be a method's name.
    pub fn note_method_entry(&mut self, key: &str, handler: Value<'p>) {
        let Some(request) = request_of_method(key).filter(|_| self.call.is_none()) else { return };
        let code = self.functions(handler).next().map(|(_, code)| code.at);
        if let Some(at) = code {
            self.add_hand_written(request, handler, Convention::Table, at);
        }
    }

    fn add_hand_written(&mut self, request: Request, handler: Value<'p>, convention: Convention<'p>, at: At) {
        self.progress += 1;
        let handlers = &mut self.layer.json_rpc.handlers;
        // Each instance of a server's class may have tools of its own. Past the limit, the latest replaces the one before.
        let most = if matches!(convention, Convention::Table) { MOST_INSTANCES } else { 1 };
        let same: Vec<usize> =
            (0..handlers.len()).filter(|it| (handlers[*it].request, handlers[*it].at) == (request, at)).collect();
        if let Some(last) = same.get(most - 1) {
            handlers.remove(*last);
        }
        handlers.push(RequestHandler { request, handler, convention, at });
    }

    /// The hand-written handlers that are the server's own. Beside an SDK, a test of `method` is only a log's or a filter's.
    pub fn hand_written_handlers(&mut self) -> Vec<RequestHandler<'p>> {
        let mut handlers = std::mem::take(&mut self.layer.json_rpc.handlers);
        let has_sdk = !self.layer.registry.is_empty();
        handlers.retain(|it| !has_sdk || matches!(it.convention, Convention::Table));
        let has = |request| handlers.iter().any(|it| it.request == request);
        if has(Request::List(Offering::Tool)) && has(Request::Call(Offering::Tool)) { handlers } else { Vec::new() }
    }

    /// Sends a message to the code that reads it. Gives what that returns, and any listing that it made to send.
    pub fn deliver(&mut self, reader: Reader<'p>, method: &'static str, parameters: Value<'p>, at: At) -> Value<'p> {
        self.layer.json_rpc.message = Some(Message { method, parameters });
        let result = match reader {
            Reader::Function { id, receiver, arguments } => self.invoke(id, receiver, self.arguments(arguments, at)),
            Reader::Module { scope, file } => {
                self.run_module_loops(scope, file, at);
                Value::NONE
            }
        };
        self.layer.json_rpc.message = None;
        let listings = std::mem::take(&mut self.layer.json_rpc.listings);
        self.join_all(listings).or(result)
    }

    /// Calls a table's function. It may take the message or only its `params`, so it is given a value that is both.
    pub fn call_table_entry(
        &mut self,
        handler: Value<'p>,
        method: &'static str,
        parameters: Value<'p>,
        at: At,
    ) -> Value<'p> {
        let mut members = vec![("params", parameters)];
        members.extend(parameters.objects().flat_map(|id| self.heap.members(id)));
        let both = self.record(&members, at);
        self.layer.json_rpc.message = Some(Message { method, parameters });
        let result = self.call(handler, Value::NONE, Arguments { more: both, ..Arguments::none(at) });
        self.layer.json_rpc.message = None;
        let listings = std::mem::take(&mut self.layer.json_rpc.listings);
        self.join_all(listings).or(result)
    }

    fn run_module_loops(&mut self, scope: Id, file: u32, at: At) {
        let Some(module) = self.program.module(file) else { return };
        self.within(scope, at, |this| {
            for statement in module.body {
                if !matches!(statement, Stmt::Expr(_) | Stmt::Import(_) | Stmt::ImportAll(_) | Stmt::Export(_)) {
                    this.statement(statement);
                }
            }
        });
    }

    /// Keeps an object that lists what the message being delivered asks for.
    pub fn note_listing(&mut self, id: Id) {
        let Some(kind) = self.layer.json_rpc.message.and_then(|it| it.method.strip_suffix("/list")) else { return };
        let listed = self.member_named(id, kind).map_or(Value::NONE, |name| self.heap.get(id, name));
        if listed.objects().any(|list| matches!(self.heap.kind(list), Kind::List)) {
            self.layer.json_rpc.listings.push(listed);
        }
    }
}
