//! Everything that the package does not define: its modules, members and calls.

use smallvec::SmallVec;

use super::Machine;
use super::calls::WRAPPED;
use super::layer::Layer;
use super::value::{Arguments, Atom, GLOBAL, Library, Origin, Taint, Value, View};
use crate::ir::{At, CallForm};
use crate::models::format::Role;
use crate::models::{Known, Model};
use crate::tables::listed;

/// Marks a function that a command-line library calls with its options.
pub const COMMAND: &str = "<command>";
/// The longest chain of members and calls that is remembered.
const LONGEST_CHAIN: u8 = 40;

impl<'p> Library<'p> {
    pub fn unnamed(name: &'p str) -> Self {
        Self { root: "", name, parent: None, arguments: None, depth: 0 }
    }

    fn below(&'p self, name: &'p str) -> Self {
        let parent = Some(self).filter(|_| self.depth < LONGEST_CHAIN);
        Self { root: self.root, name, parent, arguments: None, depth: parent.map_or(0, |it| it.depth + 1) }
    }

    /// The name of what it is a member of, as `JSON` in `JSON.parse`.
    pub fn owner(&self) -> &'p str {
        self.parent.map_or("", |parent| parent.name)
    }

    /// How a report names it.
    pub fn label(&self) -> String {
        match self.root {
            "" | GLOBAL => self.name.to_owned(),
            root if root == self.name || self.name.is_empty() => root.to_owned(),
            root => format!("{root}.{}", self.name),
        }
    }
}

impl<'p> Machine<'_, 'p> {
    pub fn library_value(&self, root: &'p str, name: &'p str, parent: Option<&'p Library<'p>>) -> Value<'p> {
        self.one(Atom::Library(self.keep(Library { root, parent, ..Library::unnamed(name) })))
    }

    /// The models of a package in the language of the code that is being followed.
    pub fn models_of(&self, package: &str) -> SmallVec<[&'p Model; 4]> {
        self.program.models.of(self.language().name(), package)
    }

    pub fn known(&self, callee: &Library<'p>) -> Known<'p> {
        self.program.models.describe(self.language().name(), callee)
    }

    pub fn reads_command_line(&self, package: &str) -> bool {
        self.program.models.has_role(self.language().name(), package, Role::Options)
    }

    pub fn library_module(&mut self, name: &'p str) -> Value<'p> {
        self.language().library(self, name)
    }

    pub fn library_member(&mut self, library: &'p Library<'p>, name: &'p str, at: At) -> Value<'p> {
        match (library.root, library.name, name) {
            (_, _, "default") if library.arguments.is_none() && library.parent.is_none() => {
                return self.one(Atom::Library(library));
            }
            (GLOBAL, "globalThis" | "global" | "window", _) if library.parent.is_none() => {
                return self.library_value(GLOBAL, name, None);
            }
            ("path" | "os", _, "sep") | ("os" | "path/filepath", _, "PathSeparator" | "Separator") => {
                return self.one(Atom::Text("/"));
            }
            ("typing" | "typing_extensions", _, "TYPE_CHECKING") => return Value::UNKNOWN,
            _ => {}
        }
        // A library's record keeps what it was made from, as `Tool(name=…).name`.
        if let Some(arguments) = library.arguments.filter(|_| library.name.starts_with(char::is_uppercase)) {
            let given = arguments.keyword(name);
            if !given.is_none() {
                return given;
            }
            if library.name == "TypeAdapter"
                || !arguments.spread.is_none() && arguments.spread.chosen().next().is_some()
            {
                return self.keyed(arguments.spread, name, at);
            }
        }
        let member = self.keep(library.below(name));
        let models = self.models_of(library.root);
        if models.iter().any(|model| model.is_environment(member)) {
            return self.taint(Taint::new(Origin::Environment, "*"));
        }
        let member = self.one(Atom::Library(member));
        if models.iter().any(|model| model.written.role == Some(Role::Options)) {
            return self.join(member, self.option_default(name));
        }
        member
    }

    /// `library[key]`, which in Python is also how a type takes parameters.
    pub fn subscripted(&mut self, library: &'p Library<'p>, key: Value<'p>, at: At) -> Value<'p> {
        if library.arguments.is_some() || self.rules().keys_are_members {
            return self.one(Atom::Library(self.keep(library.below(""))));
        }
        let is_tuple = self.is_list(key);
        let parameters = if is_tuple { self.items(key).0 } else { vec![key] };
        self.one(Atom::Library(self.called(library, self.arguments(&parameters, at))))
    }

    pub fn environment(&mut self, name: &'p str, at: At) -> Value<'p> {
        self.seen.variables.entry(name).or_insert(at);
        self.taint(Taint { view: View::Text, ..Taint::new(Origin::Environment, name) })
    }

    /// A field of a settings class, which its library reads from the environment.
    pub fn setting(&mut self, field: &'p str, at: At) -> Value<'p> {
        let name = self.string(&field.to_uppercase());
        self.environment(name, at)
    }

    /// The default that the command line gives the option of this name.
    pub fn option_default(&self, name: &str) -> Value<'p> {
        self.start.options.get(option_key(name).as_str()).copied().unwrap_or(Value::NONE)
    }

    /// An option's key and its default, from argparse's, click's, commander's or yargs' way of declaring it.
    fn declared_option(&mut self, library: &Library<'p>, arguments: &Arguments<'p>) -> Option<(&'p str, Value<'p>)> {
        let flags = arguments.positional.iter().filter_map(|it| it.literal()).flat_map(|it| it.split([' ', ',']));
        let flag =
            flags.clone().find(|it| it.starts_with("--")).or(flags.clone().next().filter(|_| library.root == "yargs"));
        let default = self.option(arguments, "default");
        let default = if library.root == "commander" {
            arguments.positional.get(2..).and_then(<[_]>::last).copied().unwrap_or(default)
        } else {
            default
        };
        Some((self.string(&option_key(flag?)), default)).filter(|_| !default.is_none())
    }

    pub fn library_method(&mut self, library: &'p Library<'p>, name: &'p str, arguments: Arguments<'p>) -> Value<'p> {
        if let Some(result) = self.language().library_method(self, library, name, arguments) {
            return result;
        }
        if matches!(name, "then" | "catch" | "finally") {
            return self.promise_method(self.one(Atom::Library(library)), name, arguments).unwrap_or(Value::UNKNOWN);
        }
        if let Some(test) = self
            .flag_test(arguments.get(0), self.one(Atom::Library(library)), arguments.at)
            .filter(|_| name == "includes")
        {
            return self.test(test);
        }
        if let Some(result) = self.unknown_list_method(name, arguments) {
            return result;
        }
        // What a library gives back may be one of the package's own objects, as from a cache or a context.
        let is_result = library.chain().any(|it| it.arguments.is_some())
            && (library.root.is_empty() || !self.rules().has_static_types);
        if is_result && self.classes.by_method.contains_key(name) && !self.claims_method(name) {
            let callee = self.keep(library.below(name));
            let known = self.known(callee);
            let is_librarys = known.is_named && !known.is_by_name_alone;
            if !is_librarys && let Some(result) = self.by_method_name(name, arguments, library.root.is_empty()) {
                self.apply_sinks(&known, callee, &arguments);
                return result;
            }
        }
        let method = self.library_member(library, name, arguments.at);
        match method.libraries().next() {
            Some(callee) if self.path == super::Path::Open => self.deeper(|this| this.call_library(callee, arguments)),
            _ => self.call(method, Value::NONE, arguments),
        }
    }

    pub fn call_library(&mut self, library: &'p Library<'p>, arguments: Arguments<'p>) -> Value<'p> {
        if let Some(result) = self.intercept_call(library, arguments) {
            return result;
        }
        if let Some(result) = self.decorate(library, arguments) {
            return result;
        }
        // A client that is itself a function, as an axios instance, goes by its package's name.
        let callee = if library.arguments.is_some() { self.keep(library.below(library.root)) } else { library };
        let model = self.known(callee);
        let known = self.apply_sinks(&model, callee, &arguments);
        if let Some(result) =
            self.language().builtin(self, callee, arguments).or_else(|| self.schema_method(callee, arguments))
        {
            return result;
        }
        if let Some(result) = self.modelled_result(&model, callee, arguments) {
            return result;
        }
        if listed("option add_argument requiredOption", callee.name)
            && self.reads_command_line(callee.root)
            && let Some((key, default)) = self.declared_option(callee, &arguments)
        {
            self.start.options.insert(key, self.join(self.option_default(key), default));
        }
        self.run_compiled_arguments(&arguments);
        self.note_use(&model, callee, &arguments, known.is_some());
        let mut result = self.one(Atom::Library(self.called(callee, arguments)));
        self.observe_call(callee, &arguments, result);
        // A schema's own functions are followed when the schema is read.
        for value in arguments.values().filter(|_| callee.root != "zod") {
            if self.call.is_some() && self.is_function(value) {
                let given = self.perhaps(|this| this.call(value, Value::NONE, Arguments::unknown(arguments.at)));
                let carried = self.each(given, |this, atom| {
                    if matches!(atom, Atom::Taint(_) | Atom::Object(_) | Atom::Library(_)) {
                        this.one(atom)
                    } else {
                        Value::NONE
                    }
                });
                result = self.join(result, carried);
            } else {
                self.call_back(value, arguments.at);
            }
        }
        let result = known.filter(|text| !text.is_none()).unwrap_or(result);
        self.note_contents(&model, callee, &arguments, result)
    }

    /// A library may call a function that was compiled from a text, as it does any other.
    fn run_compiled_arguments(&mut self, arguments: &Arguments<'p>) {
        for made in arguments.values().flat_map(Value::libraries) {
            let Some(given) = made.arguments else { continue };
            if made.root == GLOBAL || given.values().any(|value| value.chosen().next().is_some()) {
                let callee = self.keep(made.below(made.root));
                let mut known = self.known(callee);
                known.sinks.retain(|(sink, _)| sink.of_receiver);
                known.service = None;
                self.apply_sinks(&known, callee, arguments);
            }
        }
    }

    /// A library's decorator leaves its function as it is.
    fn decorate(&mut self, library: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (function, outer) = (arguments.get(0), library.arguments.map_or(Value::NONE, |it| it.get(0)));
        match (library.root, library.name) {
            ("functools", "wraps") if !outer.is_none() => self.wrap(function, outer),
            ("functools", "update_wrapper") => self.wrap(function, arguments.get(1)),
            _ if arguments.form != CallForm::Decorator => return None,
            (root, _) if self.reads_command_line(root) => {
                let option = library.arguments.and_then(|it| self.declared_option(library, it));
                for id in function.objects() {
                    self.heap.set(id, COMMAND, Value::NULL);
                    option.iter().for_each(|(key, default)| self.heap.set(id, key, *default));
                }
                self.call_back(function, arguments.at);
            }
            ("pydantic", "field_validator" | "validator") => {
                let fields = library.arguments.map_or(&[][..], |it| it.positional);
                let fields = self.list(fields, true);
                function.objects().for_each(|id| self.heap.set(id, crate::schemas::VALIDATES, fields));
            }
            (_, name) if listed("route custom_route middleware get post api_route", name) => {
                self.call_back(function, arguments.at)
            }
            _ => {}
        }
        Some(function)
    }

    fn wrap(&mut self, wrapper: Value<'p>, wrapped: Value<'p>) {
        for name in ["__name__", "__doc__"] {
            let value = self.member(wrapped, name, At::default());
            wrapper.objects().for_each(|id| self.heap.set(id, name, value));
        }
        wrapper.objects().for_each(|id| self.heap.set(id, WRAPPED, wrapped));
    }
}

/// The cell for an option, whatever the style of its name: `--bind-host`, `bind_host` or `bindHost`.
pub fn option_key(name: &str) -> String {
    ['<'].into_iter().chain(name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase())).collect()
}
