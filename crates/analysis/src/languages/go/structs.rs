//! Making values of a type, and the fields that a struct has without their being set.

use super::collections::{CHANNEL, SET};
use super::types::{Field, Type};
use crate::engine::Machine;
use crate::engine::classes::BASE;
use crate::engine::heap::{Id, Kind};
use crate::engine::layer::Layer;
use crate::engine::value::{Arguments, Atom, Library, Value, View};
use crate::ir::{At, Expr, Special};

/// How deep a field or a method is sought in embedded structs.
const DEEPEST: u8 = 4;

impl<'p> Machine<'_, 'p> {
    /// What a variable of a type starts as. A list that `make` gives may already have items.
    pub(super) fn zero(&mut self, kind: Value<'p>, is_made: bool, at: At) -> Value<'p> {
        match self.type_of(kind) {
            Type::Text => Value(&[Atom::Text("")]),
            Type::Number(_) => Value::ANY_NUMBER,
            Type::Bool => Value(&[Atom::Bool(false)]),
            Type::List(item) if is_made && self.call.is_some() && matches!(self.type_of(item), Type::Struct(_)) => {
                let blank = self.zero(item, false, at);
                self.list(&[blank], false)
            }
            Type::List(_) => self.list(&[], !is_made),
            Type::Channel => {
                let channel = self.list(&[Value::UNKNOWN], false);
                channel.objects().for_each(|id| self.heap.set(id, CHANNEL, Value::NULL));
                channel
            }
            Type::Map(value) => {
                let is_set = matches!(self.type_of(value), Type::Bool);
                self.record(&[(SET, Value::NULL)][..usize::from(is_set)], at)
            }
            Type::Struct(class) => {
                let id = self.heap.allocate(Kind::Instance { class, at });
                self.note_instance(id, class, at);
                self.object(id)
            }
            // It may be an interface.
            Type::Library(library) => {
                let made = self.library_struct(library, at);
                self.join(self.object(made), Value::NULL)
            }
            // Code that is not followed may set it.
            Type::Pointer(target) if let library @ Type::Library(_) = self.type_of(target) => {
                let supposed = self.supposed_of(library, at);
                self.join(supposed, Value::NULL)
            }
            Type::Pointer(_) | Type::Interface(_) | Type::Function => Value::NULL,
            Type::Other => Value(&[Atom::Null, Atom::Unknown]),
        }
    }

    /// `new` takes a type or a value.
    pub(super) fn new_value(&mut self, given: Value<'p>, at: At) -> Value<'p> {
        let is_type = !matches!(self.type_of(given), Type::Other);
        let value = if is_type { self.zero(given, false, at) } else { given };
        self.addressed(value)
    }

    /// A struct of a library's type. Its methods see it as the first argument of the call that made their receiver.
    pub fn library_struct(&mut self, kind: &Library<'p>, at: At) -> Id {
        let id = self.heap.allocate(Kind::Record { at });
        let made = self.called(kind, self.arguments(&[self.object(id)], at));
        self.heap.set(id, BASE, self.one(Atom::Library(made)));
        id
    }

    /// A literal. One that leaves its type out has that of `outer`'s items.
    pub(super) fn composite(&mut self, operands: &'p [Expr<'p>], outer: Value<'p>, at: At) -> Value<'p> {
        let Some((written, elements)) = operands.split_first() else { return Value::UNKNOWN };
        let declared = if matches!(written, Expr::Null) { outer } else { self.evaluate(*written) };
        let (kind, pairs) = (self.pointed_type(declared), elements.as_chunks().0);
        let inner = if let Type::List(inner) | Type::Map(inner) = kind { inner } else { Value::NONE };
        let value_of = |this: &mut Self, element| match element {
            Expr::Special(&(Special::Composite, operands, at)) => this.deeper(|it| it.composite(operands, inner, at)),
            other => this.evaluate(other),
        };
        let is_keyed = pairs.iter().all(|[key, _]| !matches!(key, Expr::Null));
        let id = match kind {
            Type::Struct(class) => self.heap.allocate(Kind::Instance { class, at }),
            Type::Library(library) if is_keyed => self.library_struct(library, at),
            Type::Map(_) => self.zero(declared, false, at).objects().next().unwrap_or_default(),
            Type::Other if is_keyed => self.heap.allocate(Kind::Record { at }),
            _ => {
                let items: Vec<_> = pairs.iter().map(|[_, item]| value_of(self, *item)).collect();
                return self.list(&items, is_keyed == items.is_empty());
            }
        };
        let fields = if let Type::Struct(class) = kind { self.fields_of(class) } else { &[] };
        // A struct with tags is one that a library may fill.
        let is_answer = self.call.is_some() && !pairs.is_empty() && fields.iter().all(|it| !it.has_tags());
        for (position, [key, value]) in pairs.iter().enumerate() {
            let value = value_of(self, *value);
            match (*key, fields.get(position)) {
                (Expr::Name(name), _) if !matches!(kind, Type::Map(_)) => self.heap.set(id, name, value),
                (Expr::Null, Some(field)) => self.heap.set(id, field.name, value),
                (key, _) => {
                    let key = self.evaluate(key);
                    self.store(self.object(id), key, value);
                }
            }
        }
        // A validator's answer leaves out the flags that are false.
        for field in fields.iter().filter(|_| is_answer) {
            if self.heap.get(id, field.name).is_none() && matches!(self.type_of(field.kind), Type::Bool) {
                self.heap.set(id, field.name, Value(&[Atom::Bool(false)]));
            }
        }
        match kind {
            Type::Struct(class) => self.note_instance(id, class, at),
            Type::Library(library) => self.note_library_struct(id, library, at),
            _ => self.observe_object(id, at),
        }
        let made = self.object(id);
        if matches!(self.type_of(declared), Type::Pointer(_)) { self.addressed(made) } else { made }
    }

    /// Filling a library's struct is like calling its type: it may declare an option, be a sink, or hold callbacks.
    fn note_library_struct(&mut self, id: Id, kind: &'p Library<'p>, at: At) {
        let (made, known) = (self.object(id), self.known(kind));
        let given = self.arguments(&[made], at);
        self.declare_flag_struct(id, kind);
        self.apply_sinks(&known, kind, &given);
        if self.intercept_call(kind, given).is_none() {
            self.call_back(made, at);
        }
    }

    /// A field that was never set, or a member of an embedded struct.
    pub(super) fn unset_field(&mut self, id: Id, name: &'p str) -> Option<Value<'p>> {
        let Kind::Instance { class, .. } = self.heap.kind(id) else { return None };
        if let Some(field) = self.fields_of(class).iter().find(|field| field.name == name) {
            return Some(self.unset(id, field));
        }
        let inner = self.embedded_with(id, name)?;
        Some(self.member(inner, name, self.here()))
    }

    /// The embedded value from which a struct has a member. A library's type may have any.
    pub(super) fn embedded_with(&mut self, id: Id, name: &str) -> Option<Value<'p>> {
        let Kind::Instance { class, .. } = self.heap.kind(id) else { return None };
        let fields = Some(self.fields_of(class)).filter(|all| all.iter().all(|field| field.name != name))?;
        let embedded = || fields.iter().filter(|field| field.is_embedded);
        let holder = embedded().find(|field| self.declares(field.kind, name, 0));
        let holder = holder.or_else(|| embedded().find(|it| !matches!(self.pointed_type(it.kind), Type::Struct(_))))?;
        Some(self.member(self.object(id), holder.name, holder.at))
    }

    /// Whether a type has a field or a method, itself or through what it embeds.
    fn declares(&mut self, kind: Value<'p>, name: &str, depth: u8) -> bool {
        match self.pointed_type(kind) {
            Type::Struct(class) if depth < DEEPEST && self.step() => {
                let has = |it: &Field<'p>| it.name == name;
                !self.heap.get(class, name).is_none()
                    || self
                        .fields_of(class)
                        .iter()
                        .any(|it| has(it) || (it.is_embedded && self.declares(it.kind, name, depth + 1)))
            }
            Type::Interface(methods) => methods.iter().any(|it| it.literal() == Some(name)),
            _ => false,
        }
    }

    /// A library may have filled the field, so its zero value decides nothing.
    fn unset(&mut self, id: Id, field: &Field<'p>) -> Value<'p> {
        let open = Value(&[Atom::Null, Atom::Unknown]);
        if let Some(setting) = self.tagged_setting(field) {
            return setting;
        }
        // The struct may be a message of the protocol's that the package reads by hand.
        let key = ["method", "params"].into_iter().find(|key| field.name.eq_ignore_ascii_case(key));
        if let Some(sent) = key.and_then(|key| self.intercept_member(Value::UNKNOWN, key, self.here())) {
            return self.decoded_value(sent, field.kind, 1, field.at);
        }
        match self.type_of(field.kind) {
            Type::Struct(_) | Type::Library(_) => {
                let inner = self.zero(field.kind, false, field.at);
                self.heap.set(id, field.name, inner);
                inner
            }
            Type::Pointer(_) | Type::Interface(_) => {
                let kind = self.pointed_type(field.kind);
                let supposed = self.supposed_of(kind, field.at);
                self.join(supposed, Value::NULL)
            }
            _ => open,
        }
    }

    /// A method of a named type that is no struct, as of `type Path string`.
    pub(super) fn named_type_method(
        &mut self,
        receiver: Value<'p>,
        name: &'p str,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        const MOST_CANDIDATES: usize = 4;
        let is_plain = |atom| match atom {
            Atom::Object(id) => {
                matches!(self.heap.kind(id), Kind::List | Kind::Function { .. } | Kind::Record { .. })
                    && !self.is_library_struct(id)
            }
            Atom::Taint(taint) => taint.view != View::Url,
            other => matches!(other, Atom::Text(_) | Atom::Number(_)),
        };
        let sample = receiver.atoms().find(|atom| is_plain(*atom))?;
        let mut methods = Vec::new();
        for class in self.classes.by_method.get(name)?.clone() {
            let fits = match (self.type_of(self.object(class)), sample) {
                (Type::Text, Atom::Text(_) | Atom::Taint(_)) | (Type::Number(_), Atom::Number(_)) => true,
                (Type::List(_) | Type::Map(_), Atom::Taint(taint)) => !taint.shape.is_some_and(|it| it.is_text),
                (Type::List(_), _) => self.is_list(receiver),
                (Type::Function, _) => self.is_function(receiver),
                (Type::Map(_), Atom::Object(id)) => matches!(self.heap.kind(id), Kind::Record { .. }),
                _ => false,
            };
            methods.extend(fits.then(|| self.heap.get(class, name)));
        }
        let methods = Some(self.join_all(methods)).filter(|it| (1..=MOST_CANDIDATES).contains(&it.0.len()))?;
        Some(self.call(methods, receiver, arguments))
    }
}
