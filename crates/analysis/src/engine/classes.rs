//! Classes and their instances, and what can be supposed of a receiver that is not known.

use crate::tables::listed;
use mcpassay_model::guards::Guards;
use rustc_hash::FxHashMap;

use super::Machine;
use super::heap::{Id, Kind};
use super::layer::Layer;
use super::value::{Arguments, DoubtKind, Library, Value, both, without};
use crate::ir::{At, Class, Parameter};
use crate::tables::COMMON_METHODS;

/// The cell of an instance that holds the call of its library base class, and of a library's struct that holds its type.
pub const BASE: &str = "<base>";

#[derive(Default)]
pub struct Classes<'p> {
    /// The classes that define each method.
    pub by_method: FxHashMap<&'p str, Vec<Id>>,
    /// The latest instance that start-up made of each class, or of one derived from it.
    pub instances: FxHashMap<Id, Id>,
    /// The classes of which an instance is being supposed.
    supposing: Vec<Id>,
}

type Ids = smallvec::SmallVec<[Id; 8]>;

impl<'p> Machine<'_, 'p> {
    pub fn define_class(&mut self, code: &'p Class<'p>) -> Value<'p> {
        let bases: Vec<_> = code.bases.iter().map(|base| self.evaluate(*base)).collect();
        let id =
            self.heap.allocate(Kind::Class { code, scope: self.scope, bases: self.arena.alloc_slice_copy(&bases) });
        let outer = std::mem::replace(&mut self.scope, id);
        self.run(code.body);
        self.scope = outer;
        for (name, member) in self.heap.members(id) {
            if self.is_function(member) {
                self.classes.by_method.entry(name).or_default().push(id);
            }
        }
        self.note_class(id);
        self.object(id)
    }

    /// A class, then those that it derives from, each before its own bases.
    pub fn lineage(&self, class: Id) -> Ids {
        const LONGEST: usize = 64;
        let (mut order, mut pending, mut visits) = (Ids::new(), Ids::from_slice(&[class]), 0);
        while let Some(id) = pending.pop().filter(|_| visits < LONGEST * 4) {
            let Kind::Class { bases, .. } = self.heap.kind(id) else { continue };
            if let Some(earlier) = order.iter().position(|known| *known == id) {
                order.remove(earlier);
            }
            order.push(id);
            bases.iter().rev().flat_map(|base| base.objects()).for_each(|base| pending.push(base));
            visits += 1;
        }
        order
    }

    pub fn inherited(&self, class: Id, name: &str) -> Value<'p> {
        let own = self.heap.get(class, name);
        if !own.is_none() {
            return own;
        }
        self.lineage(class)
            .into_iter()
            .map(|id| self.heap.get(id, name))
            .find(|it| !it.is_none())
            .unwrap_or(Value::NONE)
    }

    /// The library class that a class derives from, other than those that add no behaviour.
    pub fn library_base(&self, class: Id) -> Option<&'p Library<'p>> {
        self.library_bases(class).find(|base| !listed("ABC Generic Protocol object str int", base.name))
    }

    fn library_bases(&self, class: Id) -> impl Iterator<Item = &'p Library<'p>> {
        let bases = self.lineage(class).into_iter().flat_map(|id| match self.heap.kind(id) {
            Kind::Class { bases, .. } => bases,
            _ => &[],
        });
        bases.flat_map(|base| base.libraries())
    }

    pub fn is_enum(&self, class: Id) -> bool {
        self.library_bases(class).any(|base| base.name.ends_with("Enum"))
    }

    /// The annotated or initialised fields of a class and its bases, the bases' first, each with its class's scope.
    pub fn fields(&self, class: Id) -> Vec<(&'p Parameter<'p>, Id)> {
        let mut fields: Vec<(&'p Parameter<'p>, Id)> = Vec::new();
        for id in self.lineage(class).into_iter().rev() {
            let Kind::Class { code, scope, .. } = self.heap.kind(id) else { continue };
            for field in code.fields {
                match fields.iter_mut().find(|(known, _)| known.name == field.name) {
                    Some(known) => *known = (field, scope),
                    None => fields.push((field, scope)),
                }
            }
        }
        fields
    }

    /// Evaluates something as if it stood in another scope.
    pub fn within<T>(&mut self, scope: Id, at: At, body: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let (own, mut result) = (self.heap.allocate(Kind::Scope { parent: Some(scope) }), None);
        if self.frames.len() - self.modules.depth < super::MAX_CALL_DEPTH {
            self.in_frame(self.frame(self.program.language(at), own, at), |this| result = Some(body(this)));
        }
        self.heap.release(own);
        result
    }

    pub fn construct(&mut self, class: Id, arguments: Arguments<'p>) -> Value<'p> {
        let Kind::Class { code, .. } = self.heap.kind(class) else { return Value::UNKNOWN };
        if self.is_enum(class) {
            return self.stamp(arguments.get(0), Guards::HARMLESS);
        }
        let id = self.heap.allocate(Kind::Instance { class, at: arguments.at });
        let instance = self.object(id);
        let constructor = self.program.language(code.at).begin_instance(self, id, class);
        let constructor = self.inherited(class, constructor);
        if constructor.is_none() {
            self.construct_base(id, class, arguments);
        } else {
            self.call(constructor, instance, Arguments { form: crate::ir::CallForm::Plain, ..arguments });
        }
        self.note_instance(id, class, arguments.at);
        instance
    }

    pub fn note_instance(&mut self, id: Id, class: Id, at: At) {
        if self.call.is_none() {
            self.lineage(class).into_iter().for_each(|class| _ = self.classes.instances.insert(class, id));
        }
        self.observe_object(id, at);
    }

    pub fn is_library_struct(&self, id: Id) -> bool {
        matches!(self.heap.kind(id), Kind::Record { .. }) && !self.heap.get(id, BASE).is_none()
    }

    /// What a class does with its arguments when it has no constructor of its own: a data class keeps them.
    fn construct_base(&mut self, id: Id, class: Id, arguments: Arguments<'p>) {
        let base = self.library_base(class);
        let has_fields = self.program.language(arguments.at).fill_instance(self, id, class, arguments);
        if let Some(base) = base.filter(|_| !has_fields) {
            let made = self.call_library(base, arguments);
            self.heap.set(id, BASE, made);
        }
    }

    /// `super.name(…)`, or the base's constructor.
    pub fn call_super(&mut self, name: &'p str, arguments: Arguments<'p>) -> Value<'p> {
        let owner = self.frames.iter().rev().find_map(|frame| match self.heap.kind(frame.function?) {
            Kind::Function { owner, .. } => owner,
            _ => None,
        });
        let receiver = self.variable("this");
        let (Some(owner), Some(id)) = (owner, receiver.objects().next()) else { return Value::UNKNOWN };
        let class = if let Kind::Instance { class, .. } = self.heap.kind(id) { class } else { owner };
        let mut later = self.lineage(class).into_iter().skip_while(|class| *class != owner).skip(1);
        match (
            later.find_map(|class| Some(self.heap.get(class, name)).filter(|it| !it.is_none())),
            self.library_base(class),
        ) {
            (Some(method), _) => self.call(method, receiver, arguments),
            (None, _) if matches!(name, "constructor" | "__init__") => {
                self.construct_base(id, class, arguments);
                Value::NULL
            }
            (None, Some(base)) => {
                self.library_method(self.heap.get(id, BASE).libraries().next().unwrap_or(base), name, arguments)
            }
            (None, None) => Value::UNKNOWN,
        }
    }

    /// The methods that a data model has from its library.
    pub fn model_method(&mut self, id: Id, name: &str, arguments: Arguments<'p>) -> Option<Value<'p>> {
        match (self.heap.kind(id), name) {
            (Kind::Instance { .. }, "model_dump" | "dict" | "model_copy" | "copy" | "_asdict") => Some(self.object(id)),
            (Kind::Class { .. }, "model_json_schema" | "schema") => Some(self.object(id)),
            (Kind::Class { .. }, "model_validate" | "parse_obj") => {
                Some(self.construct(id, Arguments { spread: arguments.get(0), ..Arguments::none(arguments.at) }))
            }
            _ => None,
        }
    }

    /// An instance of a class: the one that start-up made, or else one made from unknown arguments.
    pub fn instance_of(&mut self, class: Id, at: At) -> Value<'p> {
        const DEEPEST: usize = 3;
        if let Some(id) = self.classes.instances.get(&class) {
            return self.object(*id);
        }
        if self.classes.supposing.len() >= DEEPEST || self.classes.supposing.contains(&class) || self.is_enum(class) {
            return Value::UNKNOWN;
        }
        self.classes.supposing.push(class);
        let instance = self.perhaps(|this| this.construct(class, Arguments::unknown(at)));
        self.classes.supposing.pop();
        instance.or(Value::UNKNOWN)
    }

    /// A method of a receiver that is not known: the package's own methods of that name, or else some library's.
    pub fn unknown_method(&mut self, receiver: Value<'p>, name: &'p str, arguments: Arguments<'p>) -> Value<'p> {
        if let Some(result) =
            self.promise_method(receiver, name, arguments).or_else(|| self.unknown_list_method(name, arguments))
        {
            return result;
        }
        let own = self.by_method_name(name, arguments, true);
        let library = self.keep(Library { parent: Some(self.keep(Library::unnamed(""))), ..Library::unnamed(name) });
        match own {
            Some(result) => {
                self.apply_sinks(&self.known(library), library, &arguments);
                result
            }
            None => self.call_library(library, arguments),
        }
    }

    /// A client's `callTool({ name, arguments })` arrives at a server's `callTool(name, arguments)`.
    fn unpacked_request(&mut self, method: &str, class: Id, arguments: Arguments<'p>) -> Arguments<'p> {
        let takes_two = self.functions(self.heap.get(class, method)).any(|(_, code)| code.parameters.len() >= 2);
        if method != "callTool" || !takes_two || arguments.get(0).objects().next().is_none() {
            return arguments;
        }
        let parts = ["name", "arguments"].map(|part| self.member(arguments.get(0), part, arguments.at));
        self.arguments(&parts, arguments.at)
    }

    /// Calls the methods of this name in the package, if an argument is the caller's and they are few.
    pub fn by_method_name(&mut self, name: &'p str, arguments: Arguments<'p>, may_be_plain: bool) -> Option<Value<'p>> {
        const MOST_CANDIDATES: usize = 8;
        let is_distinctive = name.contains('_') || name.contains(char::is_uppercase);
        let classes = self
            .classes
            .by_method
            .get(name)
            .filter(|_| (may_be_plain || is_distinctive) && !listed(COMMON_METHODS, name))?
            .clone();
        let has_chosen = arguments.values().any(|value| self.holds_chosen(value));
        let is_active = |this: &Self, class: Id| {
            this.functions(this.heap.get(class, name))
                .any(|(id, _)| this.frames.iter().any(|it| it.function == Some(id)))
        };
        let classes: Vec<Id> = classes.into_iter().filter(|class| !is_active(self, *class)).collect();
        let is_wanted = has_chosen || (is_distinctive && classes.len() == 1 && self.call.is_some());
        if !is_wanted || !(1..=MOST_CANDIDATES).contains(&classes.len()) {
            return None;
        }
        let (before, guess) = (self.facts, self.doubted_path(DoubtKind::Guess, name, arguments.at));
        let mut arms = Vec::new();
        for class in classes {
            let arguments = self.unpacked_request(name, class, arguments);
            arms.push(self.arm(|this| {
                this.facts = both(this.arena, this.facts, guess);
                let instance = this.instance_of(class, arguments.at);
                let method = this.bound(this.heap.get(class, name), instance, false);
                this.call(method, Value::NONE, arguments)
            }));
        }
        let result = self.merge(&arms);
        // A guess must not end the path.
        self.path = super::Path::Open;
        self.facts = both(self.arena, before, without(self.arena, self.facts, |fact| fact.doubt == guess[0].doubt));
        Some(result.or(Value::UNKNOWN))
    }
}
