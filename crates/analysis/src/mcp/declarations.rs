//! From what was registered to the entries of a listing.

use serde_json::{Value as Json, json};

use super::registry::{Convention, Registration, RequestHandler, server_of};
use super::sdks;
use crate::engine::Machine;
use crate::engine::calls::WRAPPED;
use crate::engine::heap::{Id, Kind};
use crate::engine::observed::{Declaration, Offering};
use crate::engine::value::{Arguments, Atom, HOLES, Value};
use crate::ir::{At, Function};
use crate::schemas::{object_of, without_notes};
use crate::surroundings::shown;

/// A registration with its names and its schema worked out.
pub struct Entry<'p> {
    pub registration: Registration<'p>,
    /// Empty where the name is made at run time.
    pub names: Vec<String>,
    pub schema: Json,
    pub definition: Json,
}

impl<'p> Machine<'_, 'p> {
    /// The function inside a Python handler's decorators.
    pub(super) fn innermost(&self, handler: Value<'p>) -> Option<(Id, &'p Function<'p>)> {
        let inner = |(id, _): &(Id, _)| self.functions(self.heap.get(*id, WRAPPED)).next();
        std::iter::successors(self.functions(handler).next(), inner).take(16).last()
    }

    pub(super) fn entry(&mut self, registration: Registration<'p>) -> Entry<'p> {
        let (at, sdk) = (registration.at, sdks::of(self, registration.at));
        let signature = Some(registration.handler)
            .filter(|_| registration.schema.is_none())
            .and_then(|it| sdks::signature(self, it));
        let schema = match signature {
            Some(parameters) => object_of(parameters.into_iter().map(|(it, schema)| (it.name, schema)).collect()),
            None if let Some(schema) =
                self.within(self.scope, at, |this| sdk.schema(this, &registration)).flatten() =>
            {
                schema
            }
            None if registration.schema.is_given() => {
                self.within(self.scope, at, |this| this.schema(registration.schema, 0)).unwrap_or_default()
            }
            None => object_of(Vec::new()),
        };
        let mut definition = json!({"name": ""});
        let title = self.part(registration.extras, "title");
        definition["title"] = self.json(title, 0);
        definition["description"] = match self.described_by(registration.description, at) {
            Json::String(text) if self.is_python(at) => dedented(&text).into(),
            other => other,
        };
        definition["uri"] = self.json(registration.uri, 0);
        if registration.kind == Offering::Tool {
            definition["inputSchema"] = schema.clone();
            if registration.schema.is_given() && schema.as_object().is_none_or(|it| it.is_empty()) {
                self.seen.text_gaps.insert(("a schema is made at run time".into(), at));
            }
        } else {
            let arguments = self.part(registration.extras, "arguments");
            definition["arguments"] =
                Some(sdk.json(self, arguments)).filter(Json::is_array).unwrap_or_else(|| schema["properties"].clone());
        }
        let annotations = self.part(registration.extras, "annotations");
        definition["annotations"] = sdk.json(self, annotations);
        let prefix = self.prefix_of(registration.server);
        // Of a name with a prefix that is set at run time, the bare name is the one without the setting.
        let name = self.loaded(registration.name, Value::UNKNOWN);
        let names = name.literals().map(|name| format!("{prefix}{name}")).collect();
        Entry { registration, names, schema, definition: without_notes(definition) }
    }

    fn prefix_of(&self, server: Option<At>) -> String {
        let mount =
            |server: Option<At>| self.layer.registry.mounts.iter().find(|(mounted, ..)| Some(*mounted) == server);
        let mounts = std::iter::successors(mount(server), |(.., parent)| mount(*parent)).take(8);
        mounts.filter(|it| !it.1.is_empty()).fold(String::new(), |inner, (_, prefix, _)| format!("{prefix}_{inner}"))
    }

    /// Lists an entry under each of its names, or notes that it has none.
    pub(super) fn declare(&mut self, entry: &Entry<'p>) {
        let Registration { kind, name, at, .. } = entry.registration;
        if entry.names.is_empty() && kind == Offering::Tool {
            let known =
                name.texts().find(|it| it.contains(|c| !HOLES.contains(&c))).map(|it| format!(" (`{}`)", shown(it)));
            self.seen.naming_gap(format!("a tool's name is made at run time{}", known.unwrap_or_default()), at);
        }
        for name in &entry.names {
            let mut definition = entry.definition.clone();
            definition["name"] = name.as_str().into();
            if !self
                .seen
                .declarations
                .iter()
                .any(|it| it.kind == kind && it.name == *name && it.definition == definition)
            {
                self.seen.declarations.push(Declaration { kind, name: name.clone(), definition, at });
            }
        }
    }

    /// The entries that a low-level handler lists.
    pub(super) fn listed_by(&mut self, lister: RequestHandler<'p>, kind: Offering) -> Vec<Entry<'p>> {
        let result = match lister.convention {
            Convention::Sdk | Convention::WithContext => {
                self.call(lister.handler, Value::NONE, Arguments::unknown(lister.at))
            }
            Convention::Table | Convention::Message(_) => {
                let parameters = self.record(&[], lister.at);
                self.send_request(lister, parameters)
            }
        };
        self.path = crate::engine::Path::Open;
        // A handler that passes on the SDK's own answer lists what was registered.
        let is_sdks = |it: &crate::engine::value::Library<'_>| it.root.starts_with("@modelcontextprotocol/");
        if result.libraries().any(is_sdks) && result.objects().next().is_none() && !self.seen.declarations.is_empty() {
            return Vec::new();
        }
        // In Python it asks its server, and may leave some of them out.
        let is_registered = !self.seen.declarations.is_empty()
            && result.libraries().any(|it| it.name == "list_tools" && server_of(it).is_some());
        let lists = self.each(result, |this, atom| match atom {
            Atom::Object(id) if matches!(this.heap.kind(id), Kind::List) => this.one(atom),
            Atom::Null | Atom::Test(_) => Value::NONE,
            other => this.part(this.one(other), "tools prompts resources").or(Value::UNKNOWN),
        });
        let (mut entries, mut is_open) = (Vec::new(), lists.is_none());
        let items = self.items(lists).0;
        for atom in items.iter().flat_map(|item| item.atoms()) {
            match atom {
                Atom::Object(_) | Atom::Library(_) => {
                    let registration = self.registration_of(kind, self.one(atom), lister.at);
                    entries.push(self.entry(Registration { handler: Value::NONE, ..registration }));
                }
                Atom::Null | Atom::Test(_) | Atom::Bool(_) => {}
                _ => is_open = true,
            }
        }
        if is_registered && entries.is_empty() {
            return entries;
        } else if kind == Offering::Tool && entries.is_empty() {
            self.seen.tool_gaps.insert(("the list of tools is made at run time".into(), lister.at));
        } else if kind == Offering::Tool && is_open {
            // The dispatcher is followed with every name that it knows, and with one that it does not.
            self.seen.naming_gap("the list of tools may get more entries at run time".into(), lister.at);
        }
        entries
    }
}

/// A docstring without the indentation of its function.
fn dedented(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let least = text.lines().skip(1).filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    text.lines().map(|line| &line[least.min(indent(line))..]).collect::<Vec<_>>().join("\n").trim().to_owned()
}
