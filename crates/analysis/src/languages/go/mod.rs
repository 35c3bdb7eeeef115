//! Go. A struct is an instance, a pointer is what it points to, and several results are one marked list.

mod builtins;
mod collections;
mod decoding;
mod packages;
mod paths;
mod pointers;
mod reflection;
mod requests;
mod results;
mod settings;
mod structs;
mod texts;
mod types;
mod urls;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Language, OpenModule, Rules};
use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::value::{Arguments, Atom, Library, Taint, Value};
use crate::front::{self, Builder};
use crate::ir::{At, Expr, Function, Module, Operator, Parameter, ParameterKind, Special};
use crate::program::{Program, Resolved};
pub use types::{Field, TYPE_ARGUMENTS, Type};

pub const NAME: &str = "go";

pub struct Go;

#[derive(Default)]
pub struct State<'p> {
    /// By class.
    fields: FxHashMap<Id, &'p [Field<'p>]>,
    /// The structs that something points to. Any other is copied when it is passed on.
    addressed: FxHashSet<Id>,
    /// The object that holds all that is put into any `context.Context`.
    pub context: Option<Id>,
    /// The first and the last value of each turn that the iterator being ranged over has yielded.
    yielded: Vec<(Value<'p>, Value<'p>)>,
}

impl Language for Go {
    fn name(&self) -> &'static str {
        NAME
    }

    fn rules(&self) -> &'static Rules {
        &Rules {
            extensions: &["go"],
            interpreters: &[],
            module_separator: '/',
            empty_collections_are_false: false,
            keys_are_members: false,
            turns_have_scopes: true,
            binds_methods_when_read: true,
            lists_take_callbacks: false,
            imports_override: false,
            annotations_are_values: false,
            has_static_types: true,
            is_constructor: |name| name.starts_with("New") || name.starts_with("With"),
        }
    }

    fn lower<'p>(&self, builder: Builder<'p>, _path: &str) -> Result<Module<'p>, String> {
        front::go::lower(builder)
    }

    fn entry_points<'p>(&self, program: &Program<'p>) -> Vec<(u32, Option<&'p str>)> {
        program.go_commands().into_iter().map(|file| (file, Some("main"))).collect()
    }

    fn resolve<'p>(&self, program: &Program<'p>, name: &str, _importer: u32) -> Resolved<'p> {
        program.resolve_go_package(name)
    }

    fn why_unused(&self, program: &Program<'_>, file: u32, has_server: bool) -> Option<&'static str> {
        match packages::is_left_out(program.text(file)) {
            true => Some("its build constraint leaves it out"),
            false => (has_server && program.has_run_go()).then_some("no command imports its package"),
        }
    }

    fn files_of_module(&self, program: &Program<'_>, file: u32) -> Vec<u32> {
        program.go_files_beside(file)
    }

    fn open_module<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        code: &Module<'p>,
        _file: u32,
        shared: Option<Id>,
    ) -> OpenModule {
        let module = shared.unwrap_or_else(|| machine.open_package(code.package));
        OpenModule { module, scope: machine.heap.allocate(Kind::Scope { parent: Some(module) }) }
    }

    fn library<'p>(&self, machine: &Machine<'_, 'p>, name: &'p str) -> Value<'p> {
        let root = machine.arena.alloc_str(&packages::without_version(name));
        machine.library_value(root, root, None)
    }

    fn builtin<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        callee: &'p Library<'p>,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        machine.go_builtin(callee, arguments)
    }

    fn special<'p>(&self, machine: &mut Machine<'_, 'p>, step: Special, of: &'p [Expr<'p>], at: At) -> Value<'p> {
        match (step, of) {
            (Special::Composite, _) => return machine.composite(of, Value::NONE, at),
            (Special::Reference, [place]) => return machine.reference(*place),
            (Special::StoreThrough, [pointer, value]) => return machine.store_through(*pointer, *value, at),
            (Special::Holder, [object, Expr::Text(field)]) => return machine.holder(*object, field),
            (Special::NewHost, [Expr::Name(variable), host]) => return machine.set_host(variable, *host, at),
            (Special::Extend, _) => return machine.extend(of),
            _ => {}
        }
        let values: smallvec::SmallVec<[_; 4]> = of.iter().map(|it| machine.evaluate(*it)).collect();
        let [first, second, third] = [0, 1, 2].map(|at| values.get(at).copied().unwrap_or(Value::NONE));
        match step {
            Special::Import => machine.name_import(first, second.literal().unwrap_or_default()),
            Special::Define => machine.define(first.literal().unwrap_or_default(), second, third),
            Special::EmbeddedFile => machine.embedded_file(first.literal().unwrap_or_default(), at),
            Special::Instantiate => machine.instantiate(first, values.get(1..).unwrap_or_default(), at),
            Special::Zero | Special::Make => machine.zero(first, step == Special::Make, at),
            Special::New => machine.new_value(first, at),
            Special::Assert => machine.asserted(first, second, at),
            Special::Address => machine.addressed(first),
            Special::Dereference => machine.copied(first),
            Special::Copy => machine.assigned(first),
            Special::Results => machine.results(&values),
            Special::Unpack => machine.unpacked(first, second),
            Special::Outcome => machine.outcome(first),
            Special::Error => machine.error(),
            Special::Values => machine.ranged_values(first, at),
            Special::Pairs => machine.ranged_pairs(first, at),
            Special::Send => machine.send(first, second, at),
            Special::Receive => machine.any_item(first),
            _ => machine.made_type(step, &values, at),
        }
    }

    fn method<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        receiver: Value<'p>,
        name: &'p str,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        machine.go_method(receiver, name, arguments)
    }

    fn missing_field<'p>(&self, machine: &mut Machine<'_, 'p>, instance: Id, name: &'p str) -> Option<Value<'p>> {
        machine.unset_field(instance, name)
    }

    fn library_store<'p>(&self, machine: &mut Machine<'_, 'p>, object: &'p Library<'p>, name: &str, value: Value<'p>) {
        let at = object.arguments.map_or(machine.here(), |it| it.at);
        match (object.root, name) {
            ("os/exec", "Stdin") => _ = machine.feed_command(object, value, at),
            ("os/exec", "Args" | "Path" | "Env") => machine.hand_off(format!("a command's `{name}`"), [value], at),
            ("net/url" | "net/http", "Host" | "URL") => machine.hand_off("a request's host".into(), [value], at),
            _ => {}
        }
    }

    fn printed<'p>(&self, machine: &mut Machine<'_, 'p>, value: Value<'p>, at: At) -> Value<'p> {
        machine.as_printed(value, at)
    }

    fn text_member<'p>(&self, text: &Taint<'p>, name: &'p str) -> &'p str {
        urls::member_of(text, name)
    }

    fn text_method<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        text: Value<'p>,
        name: &'p str,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        machine.go_text_method(text, name, arguments)
    }

    fn operate<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        operator: Operator,
        operands: [Value<'p>; 2],
        at: At,
    ) -> Option<Value<'p>> {
        let [left, right] = operands;
        let has_number = operands.iter().flat_map(|it| it.atoms()).any(|atom| matches!(atom, Atom::Number(_)));
        match (operator, left.0, right.0) {
            (Operator::Add, ..)
                if has_number
                    && operands.iter().all(|it| it.texts().next().is_none() && it.taints().next().is_none()) =>
            {
                Some(Value::ANY_NUMBER)
            }
            // Flags keep their names, by which a model tells reading from writing.
            (Operator::Union, ..) => Some(machine.join_all([left, right, Value::ANY_NUMBER])),
            (Operator::Equal, _, [Atom::Null]) => Some(machine.is_nil(left)),
            (Operator::Equal, [Atom::Test(test)], [Atom::Number(1.0)]) => Some(machine.test(**test)),
            (Operator::Greater, ..) => machine.character_range(left, right, at),
            (Operator::Index, ..) if machine.is_function(left) => Some(machine.instantiate(left, &[right], at)),
            (Operator::Index, _, [Atom::Number(index)]) if index.is_nan() => machine.computed_item(left, at),
            (Operator::Index, ..) => machine.set_lookup(left, right, at),
            (Operator::In, ..) if left.chosen().next().is_none() => Some(Value::ANY_BOOL),
            _ => None,
        }
    }

    fn bind_receiver<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        code: &Function<'p>,
        receiver: Value<'p>,
        arguments: Arguments<'p>,
    ) -> Arguments<'p> {
        for (name, keyword) in code.hoisted.iter().zip(TYPE_ARGUMENTS) {
            machine.heap.set(machine.scope, name, arguments.keyword(keyword).or(Value::UNKNOWN));
        }
        let arguments = machine.spread_results(arguments, code.parameters.len());
        if receiver.is_none() {
            return arguments;
        }
        let positional = machine.arena.alloc_slice_copy(&[&[receiver], arguments.positional].concat());
        Arguments { positional, ..arguments }
    }

    fn parameter<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        _function: Id,
        parameter: &'p Parameter<'p>,
        given: Value<'p>,
    ) -> Value<'p> {
        let given = given.or(Value::UNKNOWN);
        let Some(annotation) = parameter.annotation.filter(|_| parameter.kind != ParameterKind::Rest) else {
            return given;
        };
        if matches!(annotation, Expr::Special((Special::PointerType, ..))) {
            machine.addressed(given);
        }
        if !types::needs_type(given) {
            return given;
        }
        let kind = machine.evaluate(annotation);
        machine.typed(given, kind, parameter.at)
    }

    fn begin_instance<'p>(&self, machine: &mut Machine<'_, 'p>, instance: Id, _class: Id) -> &'static str {
        machine.go.addressed.insert(instance);
        "<constructor>"
    }
}
