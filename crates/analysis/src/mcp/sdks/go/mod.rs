//! Go's official SDK and mcp-go, served by `net/http`, gin, chi, gorilla, echo or fiber. Other SDKs are read by their form.

mod definitions;
mod handlers;
mod listeners;
mod middleware;
mod requests;
mod routes;

use serde_json::Value as Json;

use super::Sdk;
use crate::engine::Machine;
use crate::engine::observed::Offering;
use crate::engine::value::{Arguments, Library, Value};
use crate::mcp::declarations::Entry;
use crate::mcp::registry::{Registration, is_mcp};
pub use middleware::Onlooker;
pub use routes::Routers;

pub struct Go;

impl Sdk for Go {
    fn intercept<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        callee: &'p Library<'p>,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        let of_protocol = |machine: &mut Machine<'_, 'p>| {
            machine.note_middleware(callee, arguments);
            let read = machine.read_go_request(callee, arguments).or_else(|| machine.define_in_go(callee, arguments));
            read.or_else(|| machine.call_wrapped_handler(callee, arguments))
        };
        match callee.root {
            root if root.contains("jsonschema") => machine.reflected_schema(callee, arguments),
            root if is_mcp(root)
                && let Some(result) = of_protocol(machine) =>
            {
                Some(result)
            }
            root if (is_mcp(root) || root.is_empty())
                && let Some(result) = machine.register_in_go(callee, arguments) =>
            {
                Some(result)
            }
            _ => {
                let read = machine.read_http_request(callee, arguments);
                read.or_else(|| machine.listen_in_go(callee, arguments)).or_else(|| machine.route(callee, arguments))
            }
        }
    }

    fn schema<'p>(&self, machine: &mut Machine<'_, 'p>, registration: &Registration<'p>) -> Option<Json> {
        let written =
            Some(machine.go_schema(registration.schema)).filter(|it| it.as_object().is_some_and(|it| !it.is_empty()));
        let inferred = || machine.input_type(registration.handler).map(|kind| machine.go_type_schema(kind, 0));
        written.or_else(inferred).or_else(|| Some(serde_json::json!({})).filter(|_| registration.schema.is_given()))
    }

    fn json<'p>(&self, machine: &mut Machine<'_, 'p>, value: Value<'p>) -> Json {
        machine.go_json(value, 0)
    }

    fn call_handler<'p>(&self, machine: &mut Machine<'_, 'p>, entry: &Entry<'p>) -> Option<Value<'p>> {
        let Registration { kind, uri, handler, at, .. } = entry.registration;
        let mut shape = machine.shape(&entry.schema, machine.layer.registry.is_enforced(at));
        shape.is_closed = false;
        let is_fixed = kind == Offering::Resource && uri.texts().any(|it| !it.contains('{'));
        let request = machine.go_request(entry.names.first().map(String::as_str), (!is_fixed).then_some(shape), at);
        if kind == Offering::Tool {
            machine.show_to_middleware(request, at);
        }
        Some(machine.call_by_signature(handler, request, at))
    }
}
