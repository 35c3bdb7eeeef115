//! Go's schemas: a struct with its tags, or a library's struct that spells a schema out.

use serde_json::{Value as Json, json};

use super::{DEEPEST, OPTIONAL, REFLECTED, object_of};
use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::value::Value;
use crate::languages::go::{Field, Type};

impl<'p> Machine<'_, 'p> {
    /// The schema that a value spells out, holds as a text, or is the type of.
    pub(crate) fn go_schema(&mut self, value: Value<'p>) -> Json {
        match value.literals().next() {
            Some(text) => serde_json::from_str(text).unwrap_or_default(),
            None if let Some(class) = self.blank_class(value) => self.go_type_schema(class, 0),
            None => self.go_json(value, 0),
        }
    }

    /// The type that an empty literal stands for.
    fn blank_class(&self, value: Value<'p>) -> Option<Value<'p>> {
        value.objects().find_map(|id| match self.heap.kind(id) {
            Kind::Instance { class, .. } if self.heap.cells(id).is_empty() => Some(self.object(class)),
            _ => None,
        })
    }

    /// A value as `encoding/json` would write it. A library's fields are taken to be named as their keys are.
    pub(crate) fn go_json(&mut self, value: Value<'p>, depth: u8) -> Json {
        let value = self.loaded(value, Value::UNKNOWN);
        let Some(id) = value.objects().last().filter(|_| depth <= DEEPEST && self.step()) else {
            return self.json(value, depth);
        };
        let members: Vec<(String, Value<'p>)> = match self.heap.kind(id) {
            Kind::Class { .. } => return self.go_type_schema(self.object(id), depth),
            _ if let kind @ Value([_, ..]) = self.heap.get(id, REFLECTED) => {
                return self.go_type_schema(self.blank_class(kind).unwrap_or(kind), 0);
            }
            Kind::List => {
                let items = self.items(value).0.into_iter().map(|item| self.go_json(item, depth + 1));
                return items.filter(|it| !it.is_null()).collect();
            }
            Kind::Instance { class, .. } => {
                let keyed = self.fields_of(class).iter().filter_map(|field| Some((field.key()?, field.name)));
                keyed.map(|(key, name)| (key.into_owned(), self.heap.get(id, name))).collect()
            }
            _ if self.is_library_struct(id) => {
                self.heap.members(id).into_iter().map(|(name, it)| (key_of(name), it)).collect()
            }
            _ => self.heap.members(id).into_iter().map(|(name, it)| (name.to_owned(), it)).collect(),
        };
        let members = members.into_iter().filter(|(_, it)| !it.is_none()).map(|(key, member)| {
            let is_raw = key == "default" || key == "properties";
            let raw = member.literal().filter(|_| is_raw).and_then(|text| serde_json::from_str(text).ok());
            (key, raw.unwrap_or_else(|| self.go_json(member, depth + 1)))
        });
        members.filter(|(_, it)| !it.is_null()).collect()
    }

    pub(crate) fn go_type_schema(&mut self, kind: Value<'p>, depth: u8) -> Json {
        /// Structs that hold each other would otherwise be spelt out ten deep.
        const DEEPEST_STRUCT: u8 = 4;
        match self.pointed_type(kind) {
            Type::Text => json!({"type": "string"}),
            Type::Number(name) => json!({"type": if name.starts_with("float") { "number" } else { "integer" }}),
            Type::Bool => json!({"type": "boolean"}),
            Type::List(item) if depth < DEEPEST => {
                json!({"type": "array", "items": self.go_type_schema(item, depth + 1)})
            }
            Type::Struct(class) if depth < DEEPEST_STRUCT && self.step() => {
                let members = self.go_properties(class, depth);
                object_of(members.iter().map(|(key, schema)| (key.as_str(), schema.clone())).collect())
            }
            Type::Struct(_) | Type::Map(_) => json!({"type": "object"}),
            _ => json!({}),
        }
    }

    fn go_properties(&mut self, class: Id, depth: u8) -> Vec<(String, Json)> {
        let mut all = Vec::new();
        for field in self.fields_of(class) {
            match (field.key(), self.pointed_type(field.kind)) {
                _ if depth > 0 && !self.step() => break,
                (Some(key), _) => all.push((key.into_owned(), self.go_field_schema(field, depth + 1))),
                (None, Type::Struct(inner)) if field.is_embedded && depth < DEEPEST && self.step() => {
                    all.extend(self.go_properties(inner, depth + 1))
                }
                _ => {}
            }
        }
        all
    }

    /// The official SDK's `jsonschema` tag is a description. Other libraries' is a list of keywords.
    pub(crate) fn go_field_schema(&mut self, field: &Field<'p>, depth: u8) -> Json {
        let mut schema = self.go_type_schema(field.kind, depth);
        let tag = field.tag("jsonschema").unwrap_or_default().replace("\\,", "\0");
        let keyword = |part: &str| {
            let (key, value) = part.split_once('=').unwrap_or((part, ""));
            let is_known =
                crate::tables::listed("required description enum pattern format title default minimum maximum", key);
            is_known.then(|| (key.to_owned(), value.replace('\0', ",")))
        };
        let keywords: Vec<_> = tag.split(',').filter_map(keyword).collect();
        let is_list = tag.split(',').next().and_then(keyword).is_some();
        let value_of = |key: &str| keywords.iter().find(|it| is_list && it.0 == key).map(|it| it.1.clone());
        // A comma that is not escaped ends the description for the library, but the reader is shown all that follows.
        let listed = tag.split_once("description=").filter(|_| is_list).map(|(_, rest)| {
            let parts = rest.split(',').enumerate().take_while(|(at, part)| *at == 0 || keyword(part).is_none());
            parts.map(|(_, part)| part).collect::<Vec<_>>().join(",")
        });
        let other = ["jsonschema_description", "description", "mcp"].into_iter().find_map(|key| field.tag(key));
        let description = listed.or(other.map(Into::into)).or((!is_list && !tag.is_empty()).then(|| tag.clone()));
        schema["description"] = description.map(|it| it.replace('\0', ",")).into();
        schema["pattern"] = value_of("pattern").into();
        let choices = keywords.iter().filter(|it| is_list && it.0 == "enum").map(|it| it.1.as_str());
        schema["enum"] = Some(Vec::from_iter(choices)).filter(|it| !it.is_empty()).into();
        let is_omitted = field.tag("json").is_some_and(|it| it.contains(",omit"));
        schema[OPTIONAL] = (value_of("required").is_none() && (is_list || is_omitted)).into();
        schema.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
        schema
    }
}

fn key_of(field: &str) -> String {
    let (first, rest) = field.split_at(field.ceil_char_boundary(1));
    if field == "Types" { "type".into() } else { first.to_lowercase() + rest }
}
