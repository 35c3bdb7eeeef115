//! Reading and writing members, of the package's own objects and of everything else.

use mcpassay_model::guards::Guards;

use super::Machine;
use super::classes::BASE;
use super::expressions::TRUTH;
use super::heap::{ANY_KEY, CHOSEN_KEYS, Id, Kind};
use super::layer::Layer;
use super::value::{Arguments, Atom, Bound, Marks, Origin, Shape, Step, Taint, Value, View};
use crate::ir::At;

/// The cell of an object into which the caller's arguments were spread.
pub const SPREAD: &str = "<spread>";

impl<'p> Machine<'_, 'p> {
    /// A cell's value: links are followed, getters called, and taints given what is proved of them by now.
    pub fn loaded(&mut self, value: Value<'p>, receiver: Value<'p>) -> Value<'p> {
        self.progress += usize::from(self.call.is_some() && value.chosen().next().is_some());
        let is_proving = !self.facts.is_empty();
        let needs_work = |atom| match atom {
            Atom::Taint(taint) => is_proving && taint.guards_under(self.facts) != taint.guards,
            other => matches!(other, Atom::Link(_) | Atom::Getter(_)),
        };
        if !value.atoms().any(needs_work) {
            return value;
        }
        self.each(value, |this, atom| match atom {
            Atom::Link(&(object, name)) => this.follow_link(object, name),
            Atom::Getter(id) => this.invoke(id, receiver, Arguments::none(At::default())).or(Value::UNKNOWN),
            Atom::Taint(taint) => this.proven(taint, this.facts),
            other => this.one(other),
        })
    }

    pub fn member(&mut self, object: Value<'p>, name: &'p str, at: At) -> Value<'p> {
        if let Some(value) = self.intercept_member(object, name, at) {
            return value;
        }
        if matches!(object.0, [Atom::Null]) && self.call.is_some() && !self.claims_method(name) {
            return Value::NULL;
        }
        let has_other = object.0.len() > 1;
        let found = self.each(object, |this, atom| match atom {
            Atom::Object(id) => this.deeper(|this| this.own_member(id, name, at)),
            Atom::Library(library) => this.library_member(library, name, at),
            Atom::Taint(taint) => this.tainted_member(taint, this.language().text_member(taint, name), at),
            // A member of a Python enum is kept as its value.
            Atom::Text(_) | Atom::Number(_) if name == "value" => this.one(atom),
            Atom::Text("") if name == "length" => this.one(Atom::Number(0.0)),
            Atom::Text(_) if name == "length" => Value::ANY_NUMBER,
            Atom::Text(text) if let Some(part) = this.path_member(text, name) => part,
            Atom::Bound(bound) => this.member(bound.function, name, at),
            Atom::Null | Atom::Test(_) if has_other => Value::NONE,
            _ if this.claims_method(name) => this.library_value("", name, None),
            _ => Value::UNKNOWN,
        });
        // A test of an address says the same of the caller's text whatever else the address may be.
        if !object.chosen().any(|taint| taint.view == View::Address) {
            return found.or(Value::UNKNOWN);
        }
        let tests: Vec<_> = found.atoms().filter(|atom| matches!(atom, Atom::Test(_))).collect();
        Value(self.arena.alloc_slice_copy(&tests)).or(found).or(Value::UNKNOWN)
    }

    fn own_member(&mut self, id: Id, name: &'p str, at: At) -> Value<'p> {
        let (kind, receiver) = (self.heap.kind(id), self.object(id));
        let is_solid = |atom| !matches!(atom, Atom::Null | Atom::Unknown);
        let own = match kind {
            Kind::Inlined(library) => return self.library_member(library, name, at),
            Kind::Class { .. } => self.inherited(id, name),
            _ => self.heap.get(id, name),
        };
        let value = match kind {
            Kind::Class { .. } if !own.is_none() => self.bound(own, receiver, true),
            // A text that was stored under a key that is not known may have replaced this member.
            Kind::Record { .. } if !own.is_none() && self.heap.get(id, ANY_KEY).chosen().next().is_some() => {
                self.join(own, self.heap.get(id, ANY_KEY))
            }
            Kind::Instance { .. } if !own.is_none() && !own.atoms().any(is_solid) => {
                let typed = self.language().missing_field(self, id, name).filter(|it| it.atoms().any(is_solid));
                typed.unwrap_or(own)
            }
            _ if !own.is_none() => own,
            Kind::Instance { class, .. } if name == "constructor" => return self.object(class),
            Kind::Instance { class, .. } => match self.inherited(class, name) {
                method if method.is_none() => return self.missing_on_instance(id, class, name, at),
                method => self.bound(method, receiver, false),
            },
            Kind::Class { code, .. } => match name {
                "__name__" | "name" => return self.text(code.name),
                "__doc__" => return code.doc.map_or(Value::NULL, |doc| self.text(doc)),
                "prototype" | "__members__" => return receiver,
                _ => return self.library_base(id).map_or(Value::UNKNOWN, |base| self.library_member(base, name, at)),
            },
            Kind::Function { code, .. } => match name {
                "__name__" | "name" => return self.text(code.name),
                "__doc__" => return code.doc.map_or(Value::NULL, |doc| self.text(doc)),
                "prototype" => {
                    let prototype = self.record(&[], at);
                    self.heap.set(id, name, prototype);
                    prototype
                }
                // What a decorator made of a function still leads to it.
                "fn" | "func" => receiver,
                _ => return self.join(Value::NULL, Value::UNKNOWN),
            },
            Kind::Module { folder } => return self.missing_in_module(id, folder, name, at),
            Kind::List | Kind::Map if matches!(name, "length" | "size") => {
                self.heap.get(id, TRUTH).or(Value::ANY_NUMBER)
            }
            _ => return self.missing_on_record(id, name, at),
        };
        let value = self.loaded(value, receiver);
        if self.is_of_this_call(id) { value } else { self.loosened(value, name) }
    }

    fn missing_on_record(&mut self, id: Id, name: &'p str, at: At) -> Value<'p> {
        // A struct of a library's type has the library's other fields, and its methods.
        if let (Kind::Record { .. }, [Atom::Library(base)]) = (self.heap.kind(id), self.heap.get(id, BASE).0) {
            return self.library_member(base, name, at);
        }
        let (spread, any) = (self.heap.get(id, SPREAD), self.heap.get(id, ANY_KEY));
        let inherited = if spread.is_none() { spread } else { self.member(spread, name, at) };
        // An object that this call wrote out has no members but those that were seen.
        let is_closed = self.is_of_this_call(id) && matches!(self.heap.kind(id), Kind::Record { .. });
        let absent = if is_closed { Value::NULL } else { Value(&[Atom::Null, Atom::Unknown]) };
        self.join_all([inherited, any]).or(absent)
    }

    fn missing_on_instance(&mut self, id: Id, class: Id, name: &'p str, at: At) -> Value<'p> {
        if let Some(value) = self.language().missing_field(self, id, name) {
            return value;
        }
        match (name, self.library_base(class)) {
            ("__class__", _) => self.object(class),
            ("__dict__", _) => self.object(id),
            (_, Some(base)) if self.heap.get(id, SPREAD).is_none() => {
                let made = self.heap.get(id, BASE).libraries().next();
                let instance = made.unwrap_or_else(|| self.called(base, Arguments::none(at)));
                self.library_member(instance, name, at)
            }
            _ => self.missing_on_record(id, name, at),
        }
    }

    /// Ties the functions among a class's members to a receiver.
    pub fn bound(&mut self, member: Value<'p>, receiver: Value<'p>, is_on_class: bool) -> Value<'p> {
        use crate::ir::FunctionKind::{ClassMethod, Static};
        self.each(member, |this, atom| {
            let Atom::Object(id) = atom else { return this.one(atom) };
            let receiver = match this.heap.kind(id) {
                Kind::Function { code, .. } if code.kind == ClassMethod && !is_on_class => {
                    this.member(receiver, "__class__", code.at)
                }
                Kind::Function { code, .. } if code.kind == ClassMethod => receiver,
                Kind::Function { code, .. } if code.kind == Static => return this.one(atom),
                Kind::Function { code, .. }
                    if !(is_on_class && this.program.language(code.at).rules().binds_methods_when_read) =>
                {
                    receiver
                }
                _ => return this.one(atom),
            };
            let bound = Bound { function: this.one(atom), receiver, arguments: None };
            this.one(Atom::Bound(this.keep(bound)))
        })
    }

    fn tainted_member(&mut self, taint: &'p Taint<'p>, name: &'p str, at: At) -> Value<'p> {
        let seen_as = |view| self.taint(Taint { view, ..*taint });
        let lists = |shape: &Shape<'_>| shape.members.iter().any(|(known, _)| *known == name);
        match (taint.view, name) {
            (View::Given, _) if taint.shape.is_some_and(lists) => self.argument_member(taint, name, at),
            (_, "length") => seen_as(View::Length),
            (View::Given, _) if taint.origin == Origin::Environment && taint.name == "*" => self.environment(name, at),
            (View::Given, "value") if taint.shape.is_some() => seen_as(View::Given),
            (View::Given, _) if taint.origin.is_caller() && !taint.shape.is_some_and(|it| it.is_text) => {
                self.argument_member(taint, name, at)
            }
            (_, "hostname" | "host" | "netloc" | "origin") => seen_as(View::Host),
            (_, "href") => seen_as(View::Url),
            (View::Url, "query" | "searchParams" | "params" | "fragment") => self.taint(self.part_of(taint, name)),
            // These start with a sign that ends a host.
            (View::Url, "pathname" | "path" | "search" | "hash") => {
                self.taint(Taint { guards: taint.guards | Guards::KNOWN_HOST, ..self.part_of(taint, name) })
            }
            (_, "parent" | "dir") => self.taint(taint.parent()),
            (_, "parents") => seen_as(View::Parents),
            (_, "parts") => seen_as(View::Pieces),
            (_, "name" | "stem" | "base") => self.last_part(taint),
            (View::Host | View::Address, _) if name.starts_with("is_") => {
                self.address_test(self.one(Atom::Taint(taint)), at)
            }
            (View::Address, _) => seen_as(View::Address),
            _ => Value::UNKNOWN,
        }
    }

    /// A file's own name, without its folders.
    pub fn last_part(&self, taint: &Taint<'p>) -> Value<'p> {
        self.taint(Taint { before: "", guards: taint.guards | Guards::without("/"), ..self.part_of(taint, "name") })
    }

    /// A part of a text. What is proved of the part is not proved of the whole.
    pub fn part_of(&self, taint: &Taint<'p>, which: &str) -> Taint<'p> {
        const DEEPEST: usize = 3;
        let is_deep = taint.key.matches('#').count() >= DEEPEST;
        let key = if is_deep { taint.key } else { self.arena.alloc_str(&format!("{}#{which}", taint.key)) };
        Taint { key, view: View::Part, ..*taint }
    }

    /// One argument out of the arguments, or one member of an argument.
    pub fn argument_member(&mut self, taint: &'p Taint<'p>, name: &'p str, at: At) -> Value<'p> {
        const DEEPEST: usize = 4;
        let shape =
            taint.shape.and_then(|shape| shape.members.iter().find(|(known, _)| *known == name)).map(|it| &it.1);
        match shape {
            None if taint.name.is_empty() && self.is_wrapper(name) => {
                return self.one(Atom::Taint(taint));
            }
            None if taint.shape.is_some_and(|shape| shape.is_closed) => return Value::UNKNOWN,
            _ => {}
        }
        let path = match taint.name {
            "" => name,
            outer if outer.matches('.').count() >= DEEPEST => outer,
            outer => self.string(&format!("{outer}.{name}")),
        };
        let steps = if taint.name.is_empty() {
            Some(self.keep(Step { earlier: None, note: None, at, clock: self.clock }))
        } else {
            taint.steps
        };
        // A server that does not enforce its schema takes arguments that it does not list.
        let is_unlisted = shape.is_none() && taint.name.is_empty() && taint.shape.is_some_and(|it| it.lists_all);
        let taint = Taint { promised: taint.promised | Guards::HARMLESS.when(is_unlisted), ..*taint };
        let marks = Marks { is_first_item: false, ..taint.marks };
        let member = Taint { name: path, key: path, steps, marks, ..taint }.shaped(shape);
        self.proven(self.keep(member), self.facts)
    }

    /// `object[key]`.
    pub fn index(&mut self, object: Value<'p>, key: Value<'p>, at: At) -> Value<'p> {
        let found = self.each(key, |this, key| match key {
            Atom::Text(name) if !name.contains(super::value::HOLES) => this.keyed(object, name, at),
            Atom::Number(number) if number.is_finite() => this.item(object, number),
            Atom::Taint(taint) if taint.origin == Origin::ToolName => {
                this.observe_table(object);
                Value::UNKNOWN
            }
            _ => this.each(object, |this, atom| match atom {
                Atom::Library(library) => this.subscripted(library, this.one(key), at),
                // One variable whose name is not known is not the whole environment, unless the names are all of its own.
                Atom::Taint(taint) if taint.origin == Origin::Environment && !matches!(key, Atom::Taint(_)) => {
                    Value::UNKNOWN
                }
                // `Class[Type]`
                Atom::Object(id) if matches!(this.heap.kind(id), Kind::Class { .. }) && !this.is_enum(id) => {
                    this.one(atom)
                }
                Atom::Object(_) if matches!(key, Atom::Taint(_)) => {
                    let found = this.any_value(this.one(atom));
                    this.join(found, Value::NULL)
                }
                other => this.any_value(this.one(other)),
            }),
        });
        found.or(Value::UNKNOWN)
    }

    /// A member by a key, which in Python is not an attribute.
    pub fn keyed(&mut self, object: Value<'p>, name: &'p str, at: At) -> Value<'p> {
        self.each(object, |this, atom| match atom {
            Atom::Library(library) if !this.rules().keys_are_members => {
                let intercepted = this.intercept_member(this.one(atom), name, at);
                intercepted.unwrap_or_else(|| this.subscripted(library, this.one(Atom::Text(name)), at))
            }
            Atom::Taint(taint) if taint.origin.is_caller() && taint.view == View::Given => {
                this.argument_member(taint, name, at)
            }
            other => this.member(this.one(other), name, at),
        })
    }

    /// `object[key] = value`.
    pub fn store(&mut self, object: Value<'p>, key: Value<'p>, value: Value<'p>) {
        let is_certain = object.objects().count() == 1 && key.0.len() == 1;
        if let Some(name) = key.literal()
            && !self.intercept_store(object, name, value)
            && (object.libraries().next().is_some() || object.objects().any(|id| self.is_library_struct(id)))
        {
            self.call_back(value, self.here());
        }
        for (library, name) in object.libraries().filter_map(|it| Some((it, key.literal()?))) {
            self.language().library_store(self, library, name, value);
        }
        if object.taints().any(|it| it.origin == Origin::Environment && it.name == "*") {
            self.hand_off("the environment of its programs".into(), [key, value], self.here());
        }
        for id in object.objects() {
            if let Kind::List = self.heap.kind(id) {
                if key.atoms().any(|it| matches!(it, Atom::Number(0.0))) {
                    self.join_first_item(id, value);
                }
                self.push(id, &[value], false, false);
                continue;
            }
            for chosen in key.chosen() {
                let keys = self.join(self.heap.get(id, CHOSEN_KEYS), self.one(Atom::Taint(chosen)));
                self.heap.set(id, CHOSEN_KEYS, keys);
            }
            for key in key.atoms() {
                let name = match key {
                    Atom::Text(name) if !name.contains(super::value::HOLES) => name,
                    Atom::Number(number) if number.is_finite() => self.string(&number.to_string()),
                    _ => ANY_KEY,
                };
                let earlier = if is_certain && name != ANY_KEY { Value::NONE } else { self.heap.get(id, name) };
                self.define_member(id, name, self.join(earlier, value));
            }
        }
    }

    pub fn define_member(&mut self, id: Id, name: &'p str, value: Value<'p>) {
        self.observe_member(id, name, value);
        self.heap.set(id, name, value);
    }

    /// Copies the members of `from`, as a spread does.
    pub fn copy_members(&mut self, from: Value<'p>, to: Id, is_left_out: impl Fn(&str) -> bool) {
        let mut copied: Vec<(&'p str, Value<'p>)> = Vec::new();
        let mut spread = self.heap.get(to, SPREAD);
        for atom in from.atoms() {
            match atom {
                Atom::Object(id) => {
                    let members = self.heap.members(id).into_iter().chain([(ANY_KEY, self.heap.get(id, ANY_KEY))]);
                    copied.extend(members.filter(|(name, value)| !value.is_none() && !is_left_out(name)));
                    spread = self.join(spread, self.heap.get(id, SPREAD));
                }
                Atom::Taint(_) | Atom::Library(_) => spread = self.join(spread, self.one(atom)),
                Atom::Unknown if self.call.is_some() => spread = self.join(spread, self.one(atom)),
                _ => {}
            }
        }
        self.clock += copied.len() as u64;
        for (name, value) in copied {
            let earlier = if from.0.len() > 1 { self.heap.get(to, name) } else { Value::NONE };
            self.heap.set(to, name, self.join(earlier, value));
        }
        if !spread.is_none() {
            self.heap.set(to, SPREAD, spread);
        }
        // The caller's own members replace the defaults that they are spread over.
        for taint in from.chosen().filter(|taint| taint.view == View::Given) {
            for (name, default) in self.heap.members(to) {
                let chosen = self.argument_member(taint, name, self.here());
                self.heap.set(to, name, self.join(default, chosen));
            }
        }
    }

    /// A setting of a call: a keyword, or a member of an object among its arguments.
    pub fn option(&mut self, arguments: &Arguments<'p>, name: &'p str) -> Value<'p> {
        let objects = arguments.positional.iter().flat_map(|value| value.objects());
        let members = self.join_all(objects.map(|id| self.heap.get(id, name)));
        self.loaded(arguments.keyword(name).or(members), Value::UNKNOWN)
    }

    /// The first of several settings that a call has.
    pub fn any_option(&mut self, arguments: &Arguments<'p>, names: &'static str) -> Value<'p> {
        if arguments.keywords.is_empty() && arguments.positional.iter().all(|it| it.objects().next().is_none()) {
            return Value::NONE;
        }
        names.split(' ').map(|name| self.option(arguments, name)).find(|it| !it.is_none()).unwrap_or(Value::NONE)
    }
}

impl<'p> Taint<'p> {
    /// The taint under a schema: its guards hold if the schema is enforced, and are only promised otherwise.
    pub fn shaped(self, shape: Option<&'p Shape<'p>>) -> Self {
        let (guards, is_enforced) = shape.map_or((Guards::NONE, false), |shape| (shape.guards, shape.is_enforced));
        Self { shape, guards: self.guards | guards.when(is_enforced), promised: self.promised | guards, ..self }
    }
}
