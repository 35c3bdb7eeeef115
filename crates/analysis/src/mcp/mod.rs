//! The Model Context Protocol, as a layer on the engine: what a server offers, and who can reach it.
//!
//! Start-up is followed first, which shows the tools and the transports. Then each handler is called with arguments that
//! are marked as the caller's.

mod contexts;
mod declarations;
mod departures;
mod dispatch;
mod frameworks;
mod http;
mod json_rpc;
mod registry;
mod sdks;

use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::layer::Layer;
use crate::engine::observed::Observed;
use crate::engine::value::{Arguments, Facts, Library, Test, Value};
use crate::ir::At;
use crate::languages::python;
use crate::program::Program;
use crate::tables::listed;

#[derive(Default)]
pub struct State<'p> {
    registry: registry::Registry<'p>,
    dispatch: dispatch::Dispatch<'p>,
    http: http::Http<'p>,
    routers: sdks::Routers<'p>,
    json_rpc: json_rpc::JsonRpc<'p>,
    /// What `server.settings.host` is set to.
    configured_host: Value<'p>,
    /// What `server.settings.transport_security` is set to.
    configured_security: Value<'p>,
    /// The `lifespan` functions of Python servers, and then what they yield.
    lifespan: Value<'p>,
}

pub fn observe<'p>(program: &mut Program<'p>) -> Observed<'p> {
    let mut machine = Machine::new(program);
    machine.start_up();
    machine.enter_lifespan();
    machine.serve_remaining_routes();
    machine.assign_checks();
    machine.budget.end_start_up();
    machine.call_handlers();
    machine.seen
}

impl Machine<'_, '_> {
    fn is_python(&self, at: At) -> bool {
        self.program.language(at).name() == python::NAME
    }

    fn enter_lifespan(&mut self) {
        let lifespan = std::mem::take(&mut self.layer.lifespan);
        let Some(at) = self.functions(lifespan).next().map(|(_, code)| code.at) else { return };
        let yields = self.perhaps(|this| this.call(lifespan, Value::NONE, Arguments::unknown(at)));
        self.layer.lifespan = self.any_item(yields);
    }
}

impl<'p> Layer<'p> for Machine<'_, 'p> {
    fn intercept_call(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let read = self.request_call(callee, arguments).or_else(|| self.context_call(callee, arguments));
        let read = read.or_else(|| sdks::of(self, arguments.at).intercept(self, callee, arguments));
        let read = read.or_else(|| self.message_call(callee, arguments));
        if read.is_some() || self.call.is_some() {
            return read;
        }
        self.note_departure(callee, &arguments);
        self.register_tool_map(callee, &arguments);
        sdks::of(self, arguments.at).attach(self, callee, arguments).or_else(|| self.register(callee, arguments))
    }

    fn intercept_member(&mut self, object: Value<'p>, name: &'p str, at: At) -> Option<Value<'p>> {
        let read = self.message_member(object, name, at).or_else(|| self.request_member(object, name));
        // A handler's context is not known until one of the SDK's members is read from it.
        let may_be_context =
            self.call.is_some() && object.objects().next().is_none() && object.taints().all(|it| it.name.is_empty());
        if read.is_some() || !may_be_context {
            return read;
        }
        sdks::of(self, at).context_member(self, object, name, at)
    }

    fn intercept_method(&mut self, receiver: Value<'p>, name: &'p str, arguments: Arguments<'p>) -> Option<Value<'p>> {
        match name {
            "Set" | "Add" | "Header" if self.call.is_none() => {
                self.intercept_store(Value::NONE, arguments.get(0).literal()?, arguments.get(1));
                None
            }
            "ServeHTTP"
                if self.is_in_route()
                    && receiver.objects().all(|id| !matches!(self.heap.kind(id), Kind::Module { .. })) =>
            {
                self.note_passing_on();
                Some(self.serve(receiver))
            }
            _ => None,
        }
    }

    fn observe_function(&mut self, id: Id) {
        if self.rules().has_static_types && !self.facts.is_empty() {
            self.layer.routers.made_under.insert(id, self.facts);
        }
    }

    fn observe_input_type(&mut self, class: Id) {
        self.note_input_type(class);
    }

    fn intercept_comparison(&mut self, subject: Value<'p>, other: Value<'p>) -> Option<Test<'p>> {
        self.method_test(subject, other)
    }

    fn intercept_store(&mut self, object: Value<'p>, key: &'p str, value: Value<'p>) -> bool {
        if key.eq_ignore_ascii_case("access-control-allow-origin") {
            self.note_cors(value, self.here());
        }
        self.note_answering_store(key, value);
        // An HTTP server's handler is followed when it listens.
        if key == "Handler" {
            return true;
        }
        let Some(library) = object.libraries().next() else { return false };
        if (library.name, key) == ("settings", "host") {
            self.layer.configured_host = self.join(self.layer.configured_host, value);
            return true;
        }
        if (library.name, key) == ("settings", "transport_security") {
            self.layer.configured_security = value;
            return true;
        }
        if !registry::is_registering(key) {
            return false;
        }
        // A wrapper around a registering method ends by calling the original, which is followed in its place.
        let wrappers: Vec<At> = self.functions(value).map(|(_, code)| code.at).collect();
        wrappers.into_iter().for_each(|at| self.start.leave_out(at));
        true
    }

    fn observe_call(&mut self, callee: &'p Library<'p>, arguments: &Arguments<'p>, result: Value<'p>) {
        let sdk = sdks::of(self, arguments.at);
        if self.call.is_none() {
            sdk.note_transport(self, callee, arguments);
            self.note_answering_call(callee, arguments);
        }
        if self.call.is_none() || callee.name == "listen" {
            sdk.note_listener(self, callee, arguments);
        }
        self.note_library_object(callee, result, arguments);
    }

    fn observe_object(&mut self, id: Id, at: At) {
        self.note_object(id, at);
        self.note_answering_object(id);
        self.note_listing(id);
    }

    fn observe_member(&mut self, id: Id, name: &'p str, value: Value<'p>) {
        // A minified copy of zod keeps the names of its exports.
        if name == "ZodString" && matches!(self.heap.kind(id), Kind::Record { .. }) {
            let zod = self.library_module("zod").libraries().next();
            zod.into_iter().for_each(|zod| self.heap.set_kind(id, Kind::Inlined(zod)));
        }
        self.note_method_entry(name, value);
    }

    fn observe_refusal(&mut self, going_on: Facts<'p>) {
        self.note_header_tests(going_on);
    }

    fn observe_failure(&mut self) {
        self.note_failed_start();
    }

    fn run_deferred(&mut self) -> bool {
        self.follow_attachments()
    }

    fn observe_comparison(&mut self, subject: Value<'p>, other: Value<'p>) {
        self.offer_name(subject, other);
    }

    fn observe_table(&mut self, table: Value<'p>) {
        self.offer_names(table);
    }

    fn claims_method(&self, name: &str) -> bool {
        registry::is_registering(name)
    }

    fn is_dispatching(&self, value: Value<'p>) -> bool {
        self.is_dispatched_name(value)
    }

    fn is_wrapper(&self, member: &str) -> bool {
        self.layer.dispatch.is_guess && listed("args arguments params input data payload", member)
    }

    fn handlers(&self) -> Vec<At> {
        let functions = self.layer.registry.registrations.iter().filter_map(|it| self.innermost(it.handler));
        functions.map(|(_, code)| code.at).collect()
    }
}
