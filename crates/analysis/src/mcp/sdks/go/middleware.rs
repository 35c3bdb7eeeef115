//! The SDKs' middleware and hooks, which see a call of a tool before its handler does.

use crate::engine::Machine;
use crate::engine::value::{Arguments, Atom, Library, Value};
use crate::ir::At;

/// A function that an SDK calls for every call of a tool.
#[derive(Clone, Copy)]
pub struct Onlooker<'p> {
    function: Value<'p>,
    /// It is given the next handler, and makes the function that is called.
    wraps: bool,
    /// Whether the message's method or id stands before the request.
    has_label: bool,
}

impl<'p> Machine<'_, 'p> {
    pub(super) fn note_middleware(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) {
        let (wraps, has_label) = match callee.name {
            _ if self.call.is_some() => return,
            "WithToolHandlerMiddleware" | "Use" => (true, false),
            "AddReceivingMiddleware" => (true, true),
            "AddBeforeCallTool" | "AddAfterCallTool" => (false, true),
            _ => return,
        };
        for function in arguments.values().flat_map(Value::atoms).map(|it| self.one(it)).collect::<Vec<_>>() {
            let Some((_, code)) = self.functions(function).next() else { continue };
            self.layer.registry.onlookers.entry(code.at).or_insert(Onlooker { function, wraps, has_label });
        }
    }

    /// Follows each by itself. What one refuses guards no handler, since it may not be attached by default.
    pub(super) fn show_to_middleware(&mut self, request: Value<'p>, at: At) {
        let next = self.library_value("mcp", "NextHandler", None);
        for Onlooker { function, wraps, has_label } in Vec::from_iter(self.layer.registry.onlookers.values().copied()) {
            let label = has_label.then_some(Value(&[Atom::Text("tools/call")]));
            let given: Vec<_> = [Value::UNKNOWN].into_iter().chain(label).chain([request]).collect();
            self.perhaps(|this| {
                let handler =
                    if wraps { this.call(function, Value::NONE, this.arguments(&[next], at)) } else { function };
                this.call(handler, Value::NONE, this.arguments(&given, at))
            });
        }
    }
}
