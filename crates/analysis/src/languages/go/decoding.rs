//! Filling Go's values from JSON: from a caller's arguments, from the package's own data, or from what is not known.

use mcpassay_model::guards::Guards;

use super::types::{Field, Type};
use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::layer::Layer;
use crate::engine::members::SPREAD;
use crate::engine::value::{Atom, Shape, Taint, Value, View};
use crate::ir::At;

/// How deep structs inside structs are filled.
const DEEPEST: u8 = 3;

impl<'p> Field<'p> {
    /// Its key in JSON. It has none if it is private, left out, or an embedded struct whose fields stand in its place.
    pub fn key(&self) -> Option<std::borrow::Cow<'p, str>> {
        let tag = self.tag("json").or_else(|| self.tag("mapstructure")).unwrap_or_default();
        match tag.split(',').next().unwrap_or_default() {
            "-" => None,
            _ if !self.name.starts_with(char::is_uppercase) => None,
            "" => (!self.is_embedded).then_some(self.name.into()),
            key => Some(key.to_owned().into()),
        }
    }
}

impl<'p> Machine<'_, 'p> {
    /// A caller's value as one of a type. Decoding enforces the type, whether or not anything enforces the schema.
    pub(super) fn decoded_as(&mut self, taint: &'p Taint<'p>, kind: Value<'p>, depth: u8, at: At) -> Value<'p> {
        let reshaped = |this: &Self, is_text, is_list| {
            let shape = Shape { is_text, is_list, ..taint.shape.copied().unwrap_or_default() };
            this.keep(Taint { shape: Some(this.keep(shape)), ..*taint })
        };
        match self.pointed_type(kind) {
            Type::Struct(class) if depth <= DEEPEST => {
                let id = self.heap.allocate(Kind::Instance { class, at });
                self.decode_struct(id, self.one(Atom::Taint(taint)), depth, at);
                self.object(id)
            }
            Type::Number(_) => Value::ANY_NUMBER,
            Type::Bool => self.as_switch(taint),
            // The arguments as a whole may travel as bytes.
            Type::Text if !taint.name.is_empty() => self.one(Atom::Taint(reshaped(self, true, false))),
            Type::List(item) if matches!(self.pointed_type(item), Type::Struct(_) | Type::Number(_) | Type::Bool) => {
                let item = self.decoded_as(taint, item, depth + 1, at);
                self.list(&[item], false)
            }
            Type::List(_) => self.one(Atom::Taint(reshaped(self, false, true))),
            _ => self.one(Atom::Taint(taint)),
        }
    }

    /// `json.Unmarshal(data, target)`, and its like.
    pub fn decode_into(&mut self, target: Value<'p>, data: Value<'p>, at: At) {
        let data = self.each(data, |this, atom| match atom {
            Atom::Text(_) => this.parsed(this.one(atom), at),
            Atom::Taint(taint) if taint.view == View::Given && !taint.shape.is_some_and(|it| it.is_text) => {
                this.one(atom)
            }
            Atom::Taint(taint) => {
                let inner = Taint { view: View::Given, shape: None, before: "", after: "", ..*taint };
                this.taint(Taint { guards: Guards::NONE, promised: Guards::NONE, ..inner })
            }
            Atom::Object(_) => this.one(atom),
            _ => Value::UNKNOWN,
        });
        self.write_through(target, |_, _| data);
        for id in target.objects() {
            match self.heap.kind(id) {
                Kind::Instance { .. } => self.decode_struct(id, data, 0, at),
                Kind::List => {
                    let (items, _) = self.items(data);
                    self.push(id, &items, false, false);
                }
                Kind::Record { .. } => {
                    self.copy_members(data, id, |_| false);
                    self.heap.set(id, SPREAD, self.heap.get(id, SPREAD).or(Value::UNKNOWN));
                }
                _ => {}
            }
        }
    }

    fn decode_struct(&mut self, id: Id, data: Value<'p>, depth: u8, at: At) {
        let Kind::Instance { class, .. } = self.heap.kind(id) else { return };
        if depth == 0 && data.chosen().any(|it| it.name.is_empty()) {
            self.observe_input_type(class);
        }
        for field in self.fields_of(class) {
            let value = match field.key().map(|key| self.string(&key)) {
                Some(key) => self.each(data, |this, atom| this.decoded_field(atom, key, field, depth, at)),
                None if field.is_embedded => self.decoded_value(data, field.kind, depth + 1, at),
                None => continue,
            };
            // A field that was set before keeps that as its default, and one that was not is open anyway.
            let earlier = self.heap.get(id, field.name);
            if !earlier.is_none() || value.atoms().any(|it| !matches!(it, Atom::Unknown | Atom::Null)) {
                self.heap.set(id, field.name, self.join(value, earlier));
            }
        }
    }

    fn decoded_field(&mut self, data: Atom<'p>, key: &'p str, field: &Field<'p>, depth: u8, at: At) -> Value<'p> {
        let value = match data {
            Atom::Taint(taint) if taint.origin.is_caller() => {
                let listed = taint.shape.and_then(|it| it.members.iter().find(|it| it.0.eq_ignore_ascii_case(key)));
                let member = self.argument_member(taint, listed.map_or(key, |it| it.0), at);
                if listed.is_some() { member } else { self.described_by_tag(member, field) }
            }
            Atom::Object(id) if let Kind::Instance { class, .. } = self.heap.kind(id) => {
                let twin = self.fields_of(class).iter().find(|it| it.key().is_some_and(|it| it == key));
                twin.map_or(Value::NONE, |twin| self.member(self.object(id), twin.name, at))
            }
            other => self.member(self.one(other), key, at),
        };
        self.decoded_value(value, field.kind, depth + 1, at)
    }

    /// An argument that the schema does not list has what its field's tag says of it.
    fn described_by_tag(&mut self, argument: Value<'p>, field: &Field<'p>) -> Value<'p> {
        let schema = self.go_field_schema(field, DEEPEST);
        let shape = self.shape(&schema, false);
        let shape = self.keep(shape);
        self.retaint(argument, |taint| Taint { promised: Guards::NONE, ..taint }.shaped(Some(shape)))
    }

    pub(super) fn decoded_value(&mut self, value: Value<'p>, kind: Value<'p>, depth: u8, at: At) -> Value<'p> {
        self.each(value, |this, atom| match (atom, this.pointed_type(kind)) {
            (Atom::Taint(taint), _) if taint.view == View::Given => this.decoded_as(taint, kind, depth, at),
            (Atom::Object(_), Type::Struct(class)) if depth <= DEEPEST => {
                let id = this.heap.allocate(Kind::Instance { class, at });
                this.decode_struct(id, this.one(atom), depth, at);
                this.object(id)
            }
            _ => this.one(atom),
        })
    }
}
