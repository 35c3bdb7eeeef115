//! Schemas: from zod, JSON Schema, Python's annotations and Go's structs to JSON Schema, and from that to what an argument can be.

mod go;
mod python;
mod shapes;
mod zod;

use mcpassay_model::guards::Guards;
use serde_json::{Map, Value as Json, json};

use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::value::{Atom, Origin, Taint, Value, guards_in};
use crate::ir::At;
use crate::surroundings::shown;

/// The member of a schema that holds what its own validating functions prove. It is not reported.
pub const PROVED: &str = "x-proved";
/// The cell of a validator that lists its fields.
pub const VALIDATES: &str = "<validates>";
/// The cell of a schema that a library made of a type.
pub const REFLECTED: &str = "<reflected>";
const OPTIONAL: &str = "x-optional";
const DEEPEST: u8 = 10;

impl<'p> Machine<'_, 'p> {
    /// A value as JSON. Where a text has alternatives, all are given, since a model may be shown any of them.
    pub(crate) fn json(&mut self, value: Value<'p>, depth: u8) -> Json {
        let value = self.loaded(value, Value::UNKNOWN);
        let texts: Vec<_> =
            if value.literals().next().is_some() { value.literals().collect() } else { value.texts().collect() };
        if !texts.is_empty() {
            return texts.into_iter().map(shown).collect::<Vec<_>>().join("\n\n").into();
        }
        if depth > DEEPEST || !self.step() {
            return Json::Null;
        }
        match value.atoms().find(|atom| !matches!(atom, Atom::Unknown | Atom::Null)) {
            Some(Atom::Bool(value)) => value.into(),
            Some(Atom::Test(test)) if !test.is_null => test.truthy.is_some().into(),
            Some(Atom::Number(number)) if number.fract() == 0.0 => (number as i64).into(),
            Some(Atom::Number(number)) => number.into(),
            Some(Atom::Taint(taint)) if !taint.is_bare() => shown(&format!("{}\0{}", taint.before, taint.after)).into(),
            Some(Atom::Object(id)) => match self.heap.kind(id) {
                Kind::List => self
                    .items(value)
                    .0
                    .into_iter()
                    .map(|item| self.json(item, depth + 1))
                    .filter(|it| !it.is_null())
                    .collect(),
                Kind::Record { .. } | Kind::Instance { .. } => self.json_members(self.heap.members(id), depth),
                _ => self.schema(value, depth + 1),
            },
            Some(Atom::Library(library)) => match library.arguments {
                Some(arguments) if !arguments.keywords.is_empty() => {
                    self.json_members(arguments.keywords.to_vec(), depth)
                }
                _ if library.root == "zod" => self.schema(value, depth + 1),
                _ => Json::Null,
            },
            _ => Json::Null,
        }
    }

    fn json_members(&mut self, members: Vec<(&'p str, Value<'p>)>, depth: u8) -> Json {
        members.into_iter().map(|(name, it)| (name, self.json(it, depth + 1))).filter(|(_, it)| !it.is_null()).collect()
    }

    /// The JSON Schema that a value stands for: itself, a zod type or its members, or a Python type.
    pub(crate) fn schema(&mut self, value: Value<'p>, depth: u8) -> Json {
        let value = self.loaded(value, Value::UNKNOWN);
        let kinds: Vec<_> = value.atoms().filter(|atom| matches!(atom, Atom::Object(_) | Atom::Library(_))).collect();
        let mut schemas = Vec::new();
        for atom in kinds.into_iter().take(8).filter(|_| depth <= DEEPEST) {
            if self.step() {
                schemas.push(match atom {
                    Atom::Library(library)
                        if self
                            .program
                            .language(library.arguments.map_or(self.here(), |it| it.at))
                            .rules()
                            .annotations_are_values
                            && library.root != "zod" =>
                    {
                        self.python_type(library, depth)
                    }
                    Atom::Library(library) => self.zod(library, depth),
                    Atom::Object(id) => self.object_schema(id, depth),
                    _ => json!({}),
                });
            }
        }
        schemas.dedup();
        match schemas.len() {
            0 => json!({}),
            1 => schemas.remove(0),
            _ if schemas.iter().all(|it| it["properties"].is_object()) => {
                schemas.into_iter().reduce(merged).unwrap_or_default()
            }
            _ => json!({"anyOf": schemas}),
        }
    }

    fn object_schema(&mut self, id: Id, depth: u8) -> Json {
        match self.heap.kind(id) {
            Kind::Class { .. } if self.is_enum(id) => {
                let values = self.values(self.object(id));
                json!({"enum": self.json(values, depth)})
            }
            Kind::Class { code, .. } => {
                let fields = self
                    .fields(id)
                    .into_iter()
                    .filter(|(it, _)| it.name != "model_config" && !it.name.starts_with('_'));
                let members: Vec<_> = fields
                    .map(|(field, scope)| (field.name, self.field_schema(Some(id), field, scope, depth + 1)))
                    .collect();
                described(object_of(members), code.doc.map(str::trim).map_or(Json::Null, Json::from))
            }
            Kind::Record { .. }
                if ["type", "$ref", "$schema"].iter().any(|key| self.heap.get(id, key).texts().next().is_some()) =>
            {
                let mut schema = self.json(self.object(id), depth);
                // Members that are spread in from elsewhere cannot be listed.
                let is_open = |it: Id| !self.heap.get(it, crate::engine::members::SPREAD).is_none();
                if self.heap.get(id, "properties").objects().any(is_open) && schema.is_object() {
                    schema["additionalProperties"] = true.into();
                }
                schema
            }
            Kind::Record { .. } => {
                let members =
                    self.heap.members(id).into_iter().map(|(name, it)| (name, self.schema(it, depth + 1))).collect();
                let mut schema = object_of(members);
                schema["additionalProperties"] = (!self.heap.get(id, crate::engine::members::SPREAD).is_none()).into();
                schema
                    .as_object_mut()
                    .into_iter()
                    .for_each(|it| it.retain(|key, it| key != "additionalProperties" || *it == true));
                schema
            }
            _ => json!({}),
        }
    }

    /// A description, with a note of the gap if some of it is not in the source.
    pub(crate) fn described_by(&mut self, text: Value<'p>, at: At) -> Json {
        let json = self.json(text, 0);
        if text.is_given() && !json.is_string() {
            self.seen.text_gaps.insert(("a description is made at run time".into(), at));
        }
        json
    }

    /// What a validating function proves of the text that it is given: by returning, or by returning true.
    fn probe(&mut self, validator: Value<'p>, receiver: Value<'p>, by_truth: bool) -> Guards {
        const NAME: &str = "<validated>";
        let (mut guards, text) = (Guards::NONE, self.taint(Taint::new(Origin::Argument, NAME)));
        self.arm(|this| {
            let result = this.call(validator, receiver, this.arguments(&[text, Value::UNKNOWN][..1], this.here()));
            let on_truth =
                this.truth(result).truthy.filter(|_| by_truth).map_or(Guards::NONE, |facts| guards_in(facts, NAME));
            guards = guards_in(this.facts, NAME) | on_truth;
            result
        });
        guards
    }
}

fn prove(schema: &mut Json, guards: Guards) {
    schema[PROVED] = (schema[PROVED].as_u64().unwrap_or(0) | guards.proved_bits()).into();
}

fn described(mut schema: Json, description: Json) -> Json {
    if description.is_string() {
        schema["description"] = description;
    }
    schema
}

pub fn object_of(members: Vec<(&str, Json)>) -> Json {
    let required: Vec<_> = members.iter().filter(|(_, it)| it[OPTIONAL] != true).map(|(name, _)| *name).collect();
    let mut schema = json!({"type": "object", "properties": members.into_iter().map(|(name, it)| (name.to_owned(), it)).collect::<Map<_, _>>()});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

/// One object schema with the members of another.
fn merged(mut schema: Json, mut other: Json) -> Json {
    if let (Some(own), Some(more)) = (schema["properties"].as_object_mut(), other["properties"].as_object_mut()) {
        own.append(more);
        return schema;
    }
    other
}

/// A schema as it is reported.
pub fn without_notes(mut schema: Json) -> Json {
    match &mut schema {
        Json::Object(members) => {
            members.retain(|key, value| key != PROVED && key != OPTIONAL && !value.is_null());
            members.values_mut().for_each(|value| *value = without_notes(value.take()));
        }
        Json::Array(items) => items.iter_mut().for_each(|item| *item = without_notes(item.take())),
        _ => {}
    }
    schema
}
