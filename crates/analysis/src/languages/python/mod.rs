//! Python.

mod builtins;
mod fields;
mod files;
mod resolve;
mod texts;

use super::{Language, OpenModule, Rules};
use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::modules::EXPORTS;
use crate::engine::value::{Arguments, Atom, Library, Value};
use crate::front::{self, Builder};
use crate::ir::{At, Function, Module, Operator, Parameter};
use crate::program::{Program, Resolved};

pub const NAME: &str = "python";

pub struct Python;

impl Language for Python {
    fn name(&self) -> &'static str {
        NAME
    }

    fn rules(&self) -> &'static Rules {
        &Rules {
            extensions: &["py"],
            interpreters: &["python"],
            module_separator: '.',
            empty_collections_are_false: true,
            keys_are_members: false,
            turns_have_scopes: false,
            binds_methods_when_read: true,
            lists_take_callbacks: false,
            imports_override: true,
            annotations_are_values: true,
            has_static_types: false,
            is_constructor: super::starts_with_capital,
        }
    }

    fn lower<'p>(&self, builder: Builder<'p>, _path: &str) -> Result<Module<'p>, String> {
        front::python::lower(builder)
    }

    fn entry_points<'p>(&self, program: &Program<'p>) -> Vec<(u32, Option<&'p str>)> {
        let manifests = program.manifests;
        let functions = manifests.functions.iter().filter_map(|(folder, module, function)| {
            match program.python_module(folder, module, u32::MAX)? {
                Resolved::File(file) => Some((file, Some(function.as_str()))),
                _ => None,
            }
        });
        functions.collect()
    }

    fn resolve<'p>(&self, program: &Program<'p>, name: &str, importer: u32) -> Resolved<'p> {
        program.resolve_module(name, importer)
    }

    fn submodule<'p>(&self, program: &Program<'p>, folder: &str, name: &str) -> Option<Resolved<'p>> {
        program.submodule(folder, name)
    }

    fn open_module<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        _code: &Module<'p>,
        file: u32,
        _: Option<Id>,
    ) -> OpenModule {
        let folder = machine.program.package_folder(file);
        let module = machine.heap.allocate(Kind::Module { folder });
        machine.heap.set(module, EXPORTS, machine.object(module));
        machine.place_module(module, file);
        OpenModule { module, scope: module }
    }

    fn library<'p>(&self, machine: &Machine<'_, 'p>, name: &'p str) -> Value<'p> {
        let root = name.split('.').next().unwrap_or_default();
        name.split('.').fold(Value::NONE, |module, part| machine.library_value(root, part, module.libraries().next()))
    }

    fn builtin<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        callee: &'p Library<'p>,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        machine.module_file_call(callee, arguments).or_else(|| machine.python_builtin(callee, arguments))
    }

    fn text_method<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        text: Value<'p>,
        name: &'p str,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        machine.python_text_method(text, name, arguments)
    }

    fn operate<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        operator: Operator,
        operands: [Value<'p>; 2],
        at: At,
    ) -> Option<Value<'p>> {
        let [left, right] = operands;
        let has_list = operands.iter().any(|operand| machine.is_list(*operand));
        let has_number =
            operands.iter().flat_map(|operand| operand.atoms()).any(|atom| matches!(atom, Atom::Number(_)));
        Some(match operator {
            Operator::Add | Operator::Union if has_list => machine.concatenated(&operands),
            Operator::Union => machine.join(left, right),
            Operator::Divide if !has_number => machine.join_python_paths(&operands, at),
            Operator::Percent if left.texts().next().is_some() => machine.percent_format(left, right, at),
            _ => return None,
        })
    }

    fn bind_receiver<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        code: &Function<'p>,
        receiver: Value<'p>,
        arguments: Arguments<'p>,
    ) -> Arguments<'p> {
        code.hoisted.iter().for_each(|name| machine.heap.set(machine.scope, name, Value::NULL));
        if receiver.is_none() {
            return arguments;
        }
        machine.heap.set(machine.scope, "this", receiver);
        let given = arguments.positional;
        let positional = machine
            .arena
            .alloc_slice_fill_with(given.len() + 1, |at| at.checked_sub(1).map_or(receiver, |at| given[at]));
        Arguments { positional, ..arguments }
    }

    fn parameter<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        function: Id,
        parameter: &'p Parameter<'p>,
        given: Value<'p>,
    ) -> Value<'p> {
        if !given.atoms().all(|atom| matches!(atom, Atom::Unknown)) {
            return given;
        }
        let value = parameter.default.map_or(given, |default| machine.or_default(given, default));
        machine.supposed(function, parameter, value).or(Value::UNKNOWN)
    }

    fn begin_instance<'p>(&self, _machine: &mut Machine<'_, 'p>, _instance: Id, _class: Id) -> &'static str {
        "__init__"
    }

    fn fill_instance<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        instance: Id,
        class: Id,
        arguments: Arguments<'p>,
    ) -> bool {
        machine.fill_fields(instance, class, arguments)
    }
}
