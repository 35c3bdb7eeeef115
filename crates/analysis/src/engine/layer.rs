//! What the engine tells the protocol that stands on it, and asks of it.

use super::heap::Id;
use super::value::{Arguments, Facts, Library, Test, Value};
use crate::ir::At;

/// The engine follows code, and the layer finds in it the handlers that callers can reach. This is all that the engine
/// knows of the layer.
pub trait Layer<'p> {
    /// Takes over a library's call, and gives its result.
    fn intercept_call(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>>;

    /// Takes over the reading of a member.
    fn intercept_member(&mut self, object: Value<'p>, name: &'p str, at: At) -> Option<Value<'p>>;

    /// Takes over a call of a method, whatever its receiver.
    fn intercept_method(&mut self, receiver: Value<'p>, name: &'p str, arguments: Arguments<'p>) -> Option<Value<'p>>;

    /// The caller's arguments are decoded into an instance of this class.
    fn observe_input_type(&mut self, class: Id);

    /// Takes over a comparison with one of the program's own values.
    fn intercept_comparison(&mut self, subject: Value<'p>, other: Value<'p>) -> Option<Test<'p>>;

    /// Takes over `object[key] = value`, as far as a library is concerned. Gives whether it did.
    fn intercept_store(&mut self, object: Value<'p>, key: &'p str, value: Value<'p>) -> bool;

    fn observe_call(&mut self, callee: &'p Library<'p>, arguments: &Arguments<'p>, result: Value<'p>);

    fn observe_object(&mut self, id: Id, at: At);

    /// Start-up makes a closure.
    fn observe_function(&mut self, id: Id);

    /// An object is given a member.
    fn observe_member(&mut self, id: Id, name: &'p str, value: Value<'p>);

    /// One arm of a test has ended, and these facts hold on the one that goes on.
    fn observe_refusal(&mut self, going_on: Facts<'p>);

    /// The current arm has thrown an error, or ended the program.
    fn observe_failure(&mut self);

    /// Follows what the layer has put off until the current module has run. Gives whether there was anything.
    fn run_deferred(&mut self) -> bool;

    fn observe_comparison(&mut self, subject: Value<'p>, other: Value<'p>);

    /// A table is indexed by the name of the handler that is called.
    fn observe_table(&mut self, table: Value<'p>);

    /// Whether a method of this name is the layer's, whatever its receiver.
    fn claims_method(&self, name: &str) -> bool;

    /// Whether a value is the name of the handler that is being followed.
    fn is_dispatching(&self, value: Value<'p>) -> bool;

    /// Whether a member of the arguments as a whole may be only a wrapper around them.
    fn is_wrapper(&self, member: &str) -> bool;

    /// The functions that will be called as handlers, and so need no call at start-up.
    fn handlers(&self) -> Vec<At>;
}
