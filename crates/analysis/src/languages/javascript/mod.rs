//! JavaScript and TypeScript.

mod builtins;
mod files;
mod resolve;

pub use resolve::Resolver;

use super::{Language, OpenModule, Rules};
use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::modules::{ES_MODULE, EXPORTS};
use crate::engine::value::{Arguments, Atom, GLOBAL, Library, Value};
use crate::front::{self, Builder};
use crate::ir::{At, Function, FunctionKind, Module, Parameter};
use crate::package::package_of;
use crate::patterns::Anchoring;
use crate::program::{Program, Resolved};

pub const NAME: &str = "javascript";

pub struct JavaScript;

impl Language for JavaScript {
    fn name(&self) -> &'static str {
        NAME
    }

    fn rules(&self) -> &'static Rules {
        &Rules {
            extensions: &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"],
            interpreters: &["node", "bun", "deno"],
            module_separator: '/',
            empty_collections_are_false: false,
            keys_are_members: true,
            turns_have_scopes: true,
            binds_methods_when_read: false,
            lists_take_callbacks: true,
            imports_override: false,
            annotations_are_values: false,
            has_static_types: false,
            is_constructor: super::starts_with_capital,
        }
    }

    fn lower<'p>(&self, builder: Builder<'p>, path: &str) -> Result<Module<'p>, String> {
        front::javascript::lower(builder, path)
    }

    fn entry_points<'p>(&self, program: &Program<'p>) -> Vec<(u32, Option<&'p str>)> {
        program.manifests.scripts.iter().filter_map(|path| Some((program.script_or_source(path)?, None))).collect()
    }

    fn resolve<'p>(&self, program: &Program<'p>, name: &str, importer: u32) -> Resolved<'p> {
        program.resolve_script(name, importer)
    }

    fn open_module<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        code: &Module<'p>,
        file: u32,
        _: Option<Id>,
    ) -> OpenModule {
        let at = At { file, ..At::default() };
        let module = machine.heap.allocate(Kind::Record { at });
        let scope = machine.heap.allocate(Kind::Scope { parent: None });
        let exports = machine.record(&[], at);
        code.hoisted.iter().for_each(|name| machine.heap.set(scope, name, Value::NULL));
        machine.place_script(scope, at);
        machine.heap.set(scope, EXPORTS, exports);
        machine.heap.set(module, "exports", exports);
        machine.heap.set(scope, "this", Value::NULL);
        if code.is_es_module {
            exports.objects().for_each(|id| machine.heap.set(id, ES_MODULE, Value::NULL));
        } else {
            machine.heap.set(scope, "module", machine.object(module));
            machine.heap.set(scope, "exports", exports);
        }
        OpenModule { module, scope }
    }

    fn imported<'p>(&self, machine: &Machine<'_, 'p>, module: Id) -> Value<'p> {
        machine.heap.get(module, "exports")
    }

    fn library<'p>(&self, machine: &Machine<'_, 'p>, name: &'p str) -> Value<'p> {
        let name = name.trim_start_matches("node:").trim_start_matches("npm:");
        match package_of(name) {
            "process" | "buffer" | "console" | "timers" => machine.library_value(GLOBAL, name, None),
            root => machine.library_value(root, root, None),
        }
    }

    fn builtin<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        callee: &'p Library<'p>,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        machine.script_file_call(callee, arguments).or_else(|| machine.javascript_builtin(callee, arguments))
    }

    fn library_method<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        library: &'p Library<'p>,
        name: &'p str,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        let is_function = library.arguments.is_none() && library.parent.is_some();
        let positional = match name {
            "bind" => return Some(machine.one(Atom::Library(library))),
            "call" if is_function => arguments.positional.get(1..).unwrap_or_default().to_vec(),
            "apply" if is_function => machine.items(arguments.get(1)).0,
            _ => return None,
        };
        let passed = machine.arguments(&positional, arguments.at);
        if library.owner() == "prototype" {
            return Some(machine.call_method(arguments.get(0), library.name, passed));
        }
        Some(machine.call_library(library, passed))
    }

    fn text_method<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        text: Value<'p>,
        name: &'p str,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        let (first, at) = (arguments.get(0), arguments.at);
        Some(match name {
            "match" | "matchAll" => machine.matched(text, first, Anchoring::Free, at),
            "replace" | "replaceAll" => machine.replaced(text, first, arguments.get(1), name == "replaceAll", at),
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
        let is_arrow = code.kind == FunctionKind::Arrow;
        for name in code.hoisted {
            let value = match *name {
                "arguments" if is_arrow => continue,
                "arguments" => machine.list(arguments.positional, arguments.more.is_none()),
                _ => Value::NULL,
            };
            machine.heap.set(machine.scope, name, value);
        }
        if !is_arrow {
            machine.heap.set(machine.scope, "this", receiver.or(Value::UNKNOWN));
        }
        arguments
    }

    fn parameter<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        _function: Id,
        parameter: &'p Parameter<'p>,
        given: Value<'p>,
    ) -> Value<'p> {
        parameter.default.map_or(given, |default| machine.or_default(given, default)).or(Value::NULL)
    }

    fn begin_instance<'p>(&self, machine: &mut Machine<'_, 'p>, instance: Id, class: Id) -> &'static str {
        for (field, scope) in machine.fields(class) {
            let value = machine.within(scope, field.at, |this| {
                this.heap.set(this.scope, "this", this.object(instance));
                field.default.map_or(Value::NULL, |default| this.evaluate(default))
            });
            machine.heap.set(instance, field.name, value.unwrap_or(Value::UNKNOWN));
        }
        "constructor"
    }
}
