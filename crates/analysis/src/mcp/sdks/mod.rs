//! What differs between the SDKs of each language, and between the web frameworks that they are served with.

mod go;
mod javascript;
mod python;

pub use go::{Onlooker, Routers};
pub use python::signature;

use serde_json::Value as Json;

use super::declarations::Entry;
use super::registry::{Registration, RequestHandler};
use crate::engine::Machine;
use crate::engine::observed::Offering;
use crate::engine::value::{Arguments, Atom, Library, Value};
use crate::ir::At;
use crate::languages;

/// The context that a handler is given after its arguments.
pub const CONTEXT: Value<'static> =
    Value(&[Atom::Library(&Library { root: "", name: "<context>", parent: None, arguments: None, depth: 0 })]);

/// A method that gives nothing leaves the step to the layer.
pub trait Sdk {
    /// Takes over a library's call, at start-up or in a handler.
    fn intercept<'p>(
        &self,
        _machine: &mut Machine<'_, 'p>,
        _callee: &'p Library<'p>,
        _arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        None
    }

    fn schema<'p>(&self, _machine: &mut Machine<'_, 'p>, _registration: &Registration<'p>) -> Option<Json> {
        None
    }

    /// A part of a definition as the SDK sends it.
    fn json<'p>(&self, machine: &mut Machine<'_, 'p>, value: Value<'p>) -> Json {
        machine.json(value, 0)
    }

    /// Calls a registered handler with the caller's arguments.
    fn call_handler<'p>(&self, _machine: &mut Machine<'_, 'p>, _entry: &Entry<'p>) -> Option<Value<'p>> {
        None
    }

    /// Reads a call that registers a tool, a prompt or a resource, and gives its result.
    fn register<'p>(
        &self,
        _machine: &mut Machine<'_, 'p>,
        _kind: Offering,
        _callee: &'p Library<'p>,
        _arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        None
    }

    /// What a low-level handler is called with, given the request's `params`.
    fn dispatcher_arguments<'p>(
        &self,
        _machine: &mut Machine<'_, 'p>,
        _dispatcher: RequestHandler<'p>,
        _parameters: Value<'p>,
    ) -> Vec<Value<'p>> {
        Vec::new()
    }

    /// A member of the context that a tool's handler is given.
    fn context_member<'p>(
        &self,
        _machine: &mut Machine<'_, 'p>,
        _object: Value<'p>,
        _name: &str,
        _at: At,
    ) -> Option<Value<'p>> {
        None
    }

    /// Reads a call that attaches middleware or a route to an app, and gives its result.
    fn attach<'p>(
        &self,
        _machine: &mut Machine<'_, 'p>,
        _callee: &'p Library<'p>,
        _arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        None
    }

    /// The functions of an attached value that are called for a request.
    fn request_handlers<'p>(&self, _machine: &mut Machine<'_, 'p>, _attached: Value<'p>, _at: At) -> Vec<Value<'p>> {
        Vec::new()
    }

    fn request_arguments<'p>(
        &self,
        _machine: &mut Machine<'_, 'p>,
        _handler: Value<'p>,
        _framework: &str,
        at: At,
    ) -> Arguments<'p> {
        Arguments::unknown(at)
    }

    /// Notes what a library's middleware checks, once it is attached.
    fn note_middleware<'p>(&self, _machine: &mut Machine<'_, 'p>, _middleware: &'p Library<'p>, _at: At) {}

    /// Notes a call that makes a transport, or sets up the SDK's own checks.
    fn note_transport<'p>(&self, _machine: &mut Machine<'_, 'p>, _callee: &'p Library<'p>, _arguments: &Arguments<'p>) {
    }

    /// Notes a call that binds an address.
    fn note_listener<'p>(&self, _machine: &mut Machine<'_, 'p>, _callee: &'p Library<'p>, _arguments: &Arguments<'p>) {}
}

/// The SDK for the language of the code at a place.
pub fn of(machine: &Machine<'_, '_>, at: At) -> &'static dyn Sdk {
    match machine.program.language(at).name() {
        languages::python::NAME => &python::Python,
        languages::go::NAME => &go::Go,
        _ => &javascript::JavaScript,
    }
}
