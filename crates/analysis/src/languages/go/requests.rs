//! A request that `net/http` makes in steps. Its sink is the call that names its address, to which the later steps add.

use mcpassay_model::source::CallKind;

use crate::engine::Machine;
use crate::engine::value::{Arguments, Library, Value};

/// The call that made the request that a value is, or is a part of.
fn request_of<'p>(value: &'p Library<'p>) -> Option<(&'p Library<'p>, &'p Arguments<'p>)> {
    value.chain().find(|it| it.name.starts_with("NewRequest")).and_then(|it| Some((it, it.arguments?)))
}

impl<'p> Machine<'_, 'p> {
    /// Gives nothing, since the call's result is what its model says.
    pub(super) fn note_on_request(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        match callee.name {
            // A header travels to the request's host.
            "Set" | "Add" | "SetBasicAuth" | "AddCookie" => {
                let (request, given) = request_of(callee)?;
                let address = given.get(if request.name == "NewRequest" { 1 } else { 2 });
                self.note_call(CallKind::Request, address, request, &Arguments { at: given.at, ..arguments });
            }
            // The client that sends it may limit its time, or see each connection.
            "Do" => {
                let client = callee.parent?.arguments?;
                let (has_timeout, has_hook) = (self.option(client, "Timeout").is_given(), self.has_hook(client));
                for (_, request) in arguments.get(0).libraries().filter_map(request_of) {
                    let calls =
                        self.seen.calls.range_mut((request.at, None)..).take_while(|((at, _), _)| *at == request.at);
                    calls.for_each(|(_, call)| call.has_timeout |= has_timeout);
                    let own = self.call.as_ref().map(|call| call.index);
                    let hits = self.seen.hits.iter_mut().rev().take_while(|hit| Some(hit.handler) == own);
                    hits.filter(|hit| hit.at == request.at).for_each(|hit| hit.circumstances.has_hook |= has_hook);
                }
            }
            _ => {}
        }
        None
    }
}
