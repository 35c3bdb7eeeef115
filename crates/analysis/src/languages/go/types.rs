//! Types as values, and what a type tells of a value that is not known.

use mcpassay_model::guards::Guards;

use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::value::{Arguments, Atom, Bound, GLOBAL, Library, Taint, Value, View};
use crate::front::go::unquoted;
use crate::ir::{At, Expr, ParameterKind, Special, UNDERLYING};
use crate::tables::listed;

/// The keywords under which a generic function is given its types.
pub const TYPE_ARGUMENTS: [&str; 4] = ["<0>", "<1>", "<2>", "<3>"];
pub const NUMBERS: &str = "int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 uintptr float32 float64";

#[derive(Clone, Copy)]
pub enum Type<'p> {
    Text,
    /// With its name.
    Number(&'p str),
    Bool,
    /// Each with the type of what it holds.
    List(Value<'p>),
    Map(Value<'p>),
    Channel,
    Pointer(Value<'p>),
    Struct(Id),
    /// With the names of its methods.
    Interface(&'p [Value<'p>]),
    Function,
    Library(&'p Library<'p>),
    /// `any`, or a type parameter that is not known.
    Other,
}

#[derive(Clone, Copy)]
pub struct Field<'p> {
    pub name: &'p str,
    pub kind: Value<'p>,
    pub is_embedded: bool,
    tags: &'p str,
    pub at: At,
}

impl<'p> Field<'p> {
    pub fn has_tags(&self) -> bool {
        !self.tags.is_empty()
    }

    /// The value of one key of its tag, as `a,omitempty` of `json:"a,omitempty"`.
    pub fn tag(&self, key: &str) -> Option<std::borrow::Cow<'p, str>> {
        let mut rest = self.tags;
        while let Some((name, quoted)) = rest.split_once(':').filter(|(_, it)| it.starts_with('"')) {
            let mut is_escaped = true;
            let end = quoted.find(|c| {
                let is_end = c == '"' && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                is_end
            })?;
            if name.trim() == key {
                return Some(unquoted(&quoted[..=end]));
            }
            rest = &quoted[end + 1..];
        }
        None
    }
}

/// Whether its type could tell more of a value.
pub fn needs_type(value: Value<'_>) -> bool {
    value.atoms().any(|atom| match atom {
        Atom::Unknown | Atom::Library(_) => true,
        Atom::Taint(taint) => taint.view == View::Given && !taint.shape.is_some_and(|it| it.is_text),
        _ => false,
    })
}

impl<'p> Machine<'_, 'p> {
    /// The value of a type that is made of others.
    pub fn made_type(&mut self, step: Special, parts: &[Value<'p>], at: At) -> Value<'p> {
        let name = match step {
            Special::PointerType => "*",
            Special::ListType => "[]",
            Special::MapType => "map",
            Special::ChannelType => "chan",
            _ => "interface",
        };
        let maker = Library { root: GLOBAL, ..Library::unnamed(name) };
        self.one(Atom::Library(self.called(&maker, self.arguments(parts, at))))
    }

    /// What a type is, behind the names that the package gives it.
    pub fn type_of(&mut self, mut kind: Value<'p>) -> Type<'p> {
        const LONGEST_CHAIN: usize = 8;
        for _ in 0..LONGEST_CHAIN {
            kind = match kind.0 {
                [Atom::Object(id)] if matches!(self.heap.kind(*id), Kind::Class { .. }) => match self.fields_of(*id) {
                    [only] if only.name == UNDERLYING => only.kind,
                    _ => return Type::Struct(*id),
                },
                [Atom::Library(library)] => return library_type(library),
                _ => break,
            };
        }
        Type::Other
    }

    /// The same, behind a pointer too.
    pub fn pointed_type(&mut self, kind: Value<'p>) -> Type<'p> {
        match self.type_of(kind) {
            Type::Pointer(target) => self.type_of(target),
            other => other,
        }
    }

    pub fn fields_of(&mut self, class: Id) -> &'p [Field<'p>] {
        let Kind::Class { code, scope, .. } = self.heap.kind(class) else { return &[] };
        if let Some(known) = self.go.fields.get(&class) {
            return known;
        }
        let fields = code.fields.iter().map(|field| Field {
            name: field.name,
            kind: field.annotation.map_or(Value::UNKNOWN, |it| self.evaluated_in(scope, it, field.at)),
            is_embedded: field.kind == ParameterKind::Embedded,
            tags: if let Some(Expr::Text(tags)) = field.default { tags } else { "" },
            at: field.at,
        });
        let fields: Vec<_> = fields.collect();
        let fields = &*self.arena.alloc_slice_copy(&fields);
        // Once the budget is spent, no type can be read.
        if self.step() {
            self.go.fields.insert(class, fields);
        }
        fields
    }

    fn evaluated_in(&mut self, scope: Id, kind: Expr<'p>, at: At) -> Value<'p> {
        self.within(scope, at, |this| this.evaluate(kind)).unwrap_or(Value::UNKNOWN)
    }

    /// The types of the parameters that a call of a function has to give.
    pub fn parameter_types(&mut self, function: Value<'p>) -> Vec<Value<'p>> {
        let Some((id, code)) = self.functions(function).next() else { return Vec::new() };
        let Kind::Function { scope, .. } = self.heap.kind(id) else { return Vec::new() };
        let has_receiver = function.atoms().any(|it| matches!(it, Atom::Bound(bound) if !bound.receiver.is_none()));
        let parameters = code.parameters.iter().skip(usize::from(has_receiver));
        parameters.map(|it| self.evaluated_in(scope, it.annotation.unwrap_or(Expr::Name("string")), it.at)).collect()
    }

    /// `function[Type]`, or `table[key]`.
    pub(super) fn instantiate(&mut self, callee: Value<'p>, kinds: &[Value<'p>], at: At) -> Value<'p> {
        if !self.is_function(callee) && !matches!(callee.0, [Atom::Library(Library { arguments: None, .. })]) {
            let is_type = callee.objects().any(|id| matches!(self.heap.kind(id), Kind::Class { .. }));
            return if is_type { callee } else { self.index(callee, kinds.first().copied().unwrap_or_default(), at) };
        }
        let keywords = Vec::from_iter(TYPE_ARGUMENTS.into_iter().zip(kinds.iter().copied()));
        let given = self.keep(Arguments { keywords: self.arena.alloc_slice_copy(&keywords), ..Arguments::none(at) });
        self.one(Atom::Bound(self.keep(Bound { function: callee, receiver: Value::NONE, arguments: Some(given) })))
    }

    /// `value.(Type)`: the alternatives that can have that type.
    pub(super) fn asserted(&mut self, value: Value<'p>, kind: Value<'p>, at: At) -> Value<'p> {
        let wanted = self.pointed_type(kind);
        let fitting = self.each(value, |this, atom| match (atom, wanted) {
            (Atom::Object(id), _) => {
                let fits = match (this.heap.kind(id), wanted) {
                    (Kind::Instance { class, .. }, Type::Struct(wanted)) => class == wanted,
                    (Kind::List, Type::List(_)) | (Kind::Record { .. }, Type::Map(_)) => true,
                    _ => matches!(wanted, Type::Interface(_) | Type::Function | Type::Library(_) | Type::Other),
                };
                if fits { this.one(atom) } else { Value::NONE }
            }
            (Atom::Taint(_) | Atom::Text(_), Type::Struct(_) | Type::Library(_)) => Value::NONE,
            (Atom::Taint(taint), Type::List(_) | Type::Map(_)) if taint.view != View::Given => Value::NONE,
            _ => this.one(atom),
        });
        self.typed(fitting.or(Value::UNKNOWN), kind, at)
    }

    /// A value that is known to have a type.
    pub fn typed(&mut self, value: Value<'p>, kind: Value<'p>, at: At) -> Value<'p> {
        let wanted = self.pointed_type(kind);
        let is_pointer = matches!(self.type_of(kind), Type::Pointer(_));
        let is_known = value.objects().next().is_some() || value.libraries().any(|it| !it.root.is_empty());
        self.each(value, |this, atom| match (atom, wanted) {
            (Atom::Taint(taint), _) if taint.view == View::Given && taint.origin.is_caller() => {
                this.decoded_as(taint, kind, 0, at)
            }
            (Atom::Unknown, _) if !is_known => this.supposed_of(wanted, at),
            (Atom::Library(Library { root: "", .. }), _) if !is_known => {
                let supposed = this.supposed_of(wanted, at);
                this.join(this.one(atom), supposed)
            }
            // One library may hand out another's object.
            (Atom::Library(given), Type::Library(declared))
                if is_pointer && given.root != declared.root && this.is_opaque(given.root) =>
            {
                let supposed = this.supposed_of(wanted, at);
                this.join(this.derived(given), supposed)
            }
            _ => this.one(atom),
        })
    }

    /// Whether nothing is known of a library's package.
    fn is_opaque(&self, root: &str) -> bool {
        root.contains('.') && self.models_of(root).is_empty()
    }

    /// Some value of a type.
    pub(super) fn supposed_of(&mut self, kind: Type<'p>, at: At) -> Value<'p> {
        match kind {
            Type::Library(library) => self.one(Atom::Library(self.called(library, Arguments::none(at)))),
            // What has methods was mostly made once, at start-up. Other structs are data.
            Type::Struct(class) if !self.heap.cells(class).is_empty() => self.instance_of(class, at),
            Type::Struct(class) => {
                let blank = self.heap.allocate(Kind::Instance { class, at });
                self.addressed(self.object(blank))
            }
            Type::Interface(methods) => self.implementations(methods).or(Value::UNKNOWN),
            Type::Number(_) => Value::ANY_NUMBER,
            _ => Value::UNKNOWN,
        }
    }

    /// The structs that start-up made and that have all these methods, if they are few.
    fn implementations(&self, methods: &[Value<'p>]) -> Value<'p> {
        const MOST: usize = 4;
        let names = || methods.iter().filter_map(|it| it.literal());
        let classes = names().next().and_then(|first| self.classes.by_method.get(first)).into_iter().flatten();
        let fitting = classes.filter(|class| names().all(|name| !self.heap.get(**class, name).is_none()));
        let made: Vec<_> = fitting.filter_map(|class| self.classes.instances.get(class)).collect();
        self.join_all(made.iter().filter(|_| made.len() <= MOST).map(|id| self.object(**id)))
    }

    /// A caller's switch is harmless, but which way it was tested is worth remembering.
    pub fn as_switch(&self, taint: &Taint<'p>) -> Value<'p> {
        self.taint(Taint { guards: Guards::HARMLESS, ..*taint })
    }
}

fn library_type<'p>(library: &'p Library<'p>) -> Type<'p> {
    let parts = library.arguments.map_or(&[][..], |it| it.positional);
    let inner = parts.first().copied().unwrap_or(Value::UNKNOWN);
    match (library.root, library.name) {
        (GLOBAL, "string" | "rune" | "byte") => Type::Text,
        (GLOBAL, "[]") if matches!(inner.0, [Atom::Library(Library { name: "byte" | "rune", .. })]) => Type::Text,
        (GLOBAL, "bool") => Type::Bool,
        (GLOBAL, name) if listed(NUMBERS, name) => Type::Number(name),
        (GLOBAL, "*") => Type::Pointer(inner),
        (GLOBAL, "[]") => Type::List(inner),
        (GLOBAL, "map") => Type::Map(inner),
        (GLOBAL, "chan") => Type::Channel,
        (GLOBAL, "func") => Type::Function,
        (GLOBAL, "interface") if !parts.is_empty() => Type::Interface(parts),
        (GLOBAL | "", _) | ("encoding/json", "RawMessage") => Type::Other,
        ("time", "Duration") => Type::Number("int64"),
        _ if library.arguments.is_some() => Type::Other,
        _ => Type::Library(library),
    }
}
