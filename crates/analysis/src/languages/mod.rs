//! What the engine asks of a language. A new one implements [`Language`], and is added to [`ALL`].

pub mod go;
pub mod javascript;
pub mod python;

use crate::engine::Machine;
use crate::engine::heap::Id;
use crate::engine::value::{Arguments, Library, Taint, Value};
use crate::front::Builder;
use crate::ir::{At, Expr, Function, Module, Operator, Parameter, Special};
use crate::package::{File, roles};
use crate::program::{Program, Resolved};

pub const ALL: [&dyn Language; 3] = [&javascript::JavaScript, &python::Python, &go::Go];

/// The plain facts in which languages differ.
pub struct Rules {
    pub extensions: &'static [&'static str],
    /// The programs that a script without an extension names in its first line.
    pub interpreters: &'static [&'static str],
    /// What stands between the parts of a module's name.
    pub module_separator: char,
    pub empty_collections_are_false: bool,
    /// `record[key]` and `record.key` are the same cell, so a record's own members may be its methods.
    pub keys_are_members: bool,
    /// Each turn of a loop has its own variables, which its closures keep.
    pub turns_have_scopes: bool,
    /// Reading a method from an instance ties it to the instance. Otherwise the call does.
    pub binds_methods_when_read: bool,
    /// Lists have `map`, `find` and their like as methods, which also give the callback an index.
    pub lists_take_callbacks: bool,
    /// Importing all of a module replaces the names that are already there.
    pub imports_override: bool,
    /// Annotations are values, from which libraries make schemas.
    pub annotations_are_values: bool,
    /// A library's function never gives one of the package's own objects, and calling a type converts to it.
    pub has_static_types: bool,
    /// How the names of the library's functions start whose result only keeps their arguments, as `Tool(name=…)` does.
    pub is_constructor: fn(&str) -> bool,
}

/// A module whose statements have not run yet.
pub struct OpenModule {
    pub module: Id,
    /// Where its variables are.
    pub scope: Id,
}

/// A method that gives nothing leaves the step to the engine.
pub trait Language: Sync {
    fn name(&self) -> &'static str;

    fn rules(&self) -> &'static Rules;

    /// Parses a file into the shared form, or gives the reason why none of it could be.
    fn lower<'p>(&self, builder: Builder<'p>, path: &str) -> Result<Module<'p>, String>;

    /// The files that the manifests start, each with the function that is then called.
    fn entry_points<'p>(&self, program: &Program<'p>) -> Vec<(u32, Option<&'p str>)>;

    fn resolve<'p>(&self, program: &Program<'p>, name: &str, importer: u32) -> Resolved<'p>;

    /// A module that is reached as a member of the package in `folder`.
    fn submodule<'p>(&self, _program: &Program<'p>, _folder: &str, _name: &str) -> Option<Resolved<'p>> {
        None
    }

    /// Why a file that no entry point has loaded is certainly not the server's.
    fn why_unused(&self, _program: &Program<'_>, _file: u32, _has_server: bool) -> Option<&'static str> {
        None
    }

    /// The files that make one module with this one, in the order in which they run.
    fn files_of_module(&self, _program: &Program<'_>, file: u32) -> Vec<u32> {
        vec![file]
    }

    /// `shared` is the module of an earlier one of these files.
    fn open_module<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        code: &Module<'p>,
        file: u32,
        shared: Option<Id>,
    ) -> OpenModule;

    /// What importing a module gives.
    fn imported<'p>(&self, machine: &Machine<'_, 'p>, module: Id) -> Value<'p> {
        machine.object(module)
    }

    /// What importing a name that is not the package's own gives.
    fn library<'p>(&self, machine: &Machine<'_, 'p>, name: &'p str) -> Value<'p>;

    /// A call of the standard library that moves objects or functions about.
    fn builtin<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        callee: &'p Library<'p>,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>>;

    fn special<'p>(&self, _machine: &mut Machine<'_, 'p>, _step: Special, _of: &'p [Expr<'p>], _at: At) -> Value<'p> {
        Value::UNKNOWN
    }

    /// A method that is not looked up in its receiver.
    fn method<'p>(
        &self,
        _machine: &mut Machine<'_, 'p>,
        _receiver: Value<'p>,
        _name: &'p str,
        _arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        None
    }

    /// A member that neither an instance nor its class holds, or of which nothing is known.
    fn missing_field<'p>(&self, _machine: &mut Machine<'_, 'p>, _instance: Id, _name: &'p str) -> Option<Value<'p>> {
        None
    }

    /// What a log shows of a value.
    fn printed<'p>(&self, _machine: &mut Machine<'_, 'p>, value: Value<'p>, _at: At) -> Value<'p> {
        value
    }

    /// `object.name = value`, where the object is a library's.
    fn library_store<'p>(
        &self,
        _machine: &mut Machine<'_, 'p>,
        _object: &'p Library<'p>,
        _name: &str,
        _value: Value<'p>,
    ) {
    }

    /// The name by which the engine knows a member of a text, such as a URL's host.
    fn text_member<'p>(&self, _text: &Taint<'p>, name: &'p str) -> &'p str {
        name
    }

    /// A method that every value of a library has.
    fn library_method<'p>(
        &self,
        _machine: &mut Machine<'_, 'p>,
        _library: &'p Library<'p>,
        _name: &'p str,
        _arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        None
    }

    fn text_method<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        text: Value<'p>,
        name: &'p str,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>>;

    /// An operator that the language gives a meaning of its own.
    fn operate<'p>(
        &self,
        _machine: &mut Machine<'_, 'p>,
        _operator: Operator,
        _operands: [Value<'p>; 2],
        _at: At,
    ) -> Option<Value<'p>> {
        None
    }

    /// Gives a function that is entered its receiver, and returns the arguments that its parameters take.
    fn bind_receiver<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        code: &Function<'p>,
        receiver: Value<'p>,
        arguments: Arguments<'p>,
    ) -> Arguments<'p>;

    /// A parameter's value, from what it was given and its default.
    fn parameter<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        function: Id,
        parameter: &'p Parameter<'p>,
        given: Value<'p>,
    ) -> Value<'p>;

    /// Prepares a new instance, and gives the name of the method that then constructs it.
    fn begin_instance<'p>(&self, machine: &mut Machine<'_, 'p>, instance: Id, class: Id) -> &'static str;

    /// What a class without a constructor of its own does with its arguments. Gives whether it kept them as fields.
    fn fill_instance<'p>(
        &self,
        _machine: &mut Machine<'_, 'p>,
        _instance: Id,
        _class: Id,
        _arguments: Arguments<'p>,
    ) -> bool {
        false
    }
}

pub fn starts_with_capital(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

pub fn of_path(path: &str) -> Option<&'static dyn Language> {
    let (_, extension) = path.rsplit_once('.')?;
    ALL.into_iter().find(|language| language.rules().extensions.contains(&extension))
}

pub fn of_file(file: &File) -> Option<&'static dyn Language> {
    if !roles::extension(&file.path).is_empty() {
        return of_path(&file.path);
    }
    let first_line = file.text.as_deref().ok()?.strip_prefix("#!")?.lines().next()?;
    ALL.into_iter().find(|language| language.rules().interpreters.iter().any(|name| first_line.contains(name)))
}
