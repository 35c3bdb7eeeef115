//! Calling each handler with the caller's arguments.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::declarations::Entry;
use super::registry::{Convention, Request, RequestHandler};
use super::sdks;
use crate::engine::Machine;
use crate::engine::heap::Kind;
use crate::engine::observed::{Declaration, Handler, Offering};
use crate::engine::traces::label;
use crate::engine::value::{Arguments, Origin, Shape, Step, Taint, Value, View};
use crate::ir::At;

/// What is known of the handler that is being followed.
#[derive(Default)]
pub struct Dispatch<'p> {
    /// The name that the dispatcher is given.
    name: Option<&'p str>,
    /// How the handler takes its arguments is not known.
    pub is_guess: bool,
    /// The names that a dispatcher was seen to know.
    offered: BTreeSet<&'p str>,
}

impl<'p> Machine<'_, 'p> {
    pub(super) fn call_handlers(&mut self) {
        self.renew_budget();
        let hand_written = self.hand_written_handlers();
        self.layer.registry.requests.extend(hand_written);
        let registered: Vec<_> =
            std::mem::take(&mut self.layer.registry.registrations).into_iter().map(|it| self.entry(it)).collect();
        registered.iter().for_each(|entry| self.declare(entry));
        let (requests, mut listed) = (self.layer.registry.requests.clone(), Vec::new());
        for lister in &requests {
            if let Request::List(kind) = lister.request {
                self.renew_budget();
                let entries = self.listed_by(*lister, kind);
                entries.iter().for_each(|entry| self.declare(entry));
                listed.extend(entries.into_iter().map(|entry| (lister.at.file, entry)));
            }
        }
        let guessed = self.look_alikes();
        if self.is_spent() {
            self.seen.tool_gaps.insert(("the budget ran out while the tools were listed".into(), At::default()));
        }
        self.until_state_settles(|this| {
            for entry in &registered {
                this.call_registered(entry, false);
            }
            for dispatcher in &requests {
                if let Request::Call(kind) = dispatcher.request {
                    // Alternative servers in one package each list their own tools.
                    let is_paired =
                        listed.iter().any(|(file, it)| *file == dispatcher.at.file && it.registration.kind == kind);
                    let own =
                        listed.iter().filter(|(file, _)| !is_paired || *file == dispatcher.at.file).map(|(_, it)| it);
                    let entries: Vec<_> = own.chain(&guessed).filter(|it| it.registration.kind == kind).collect();
                    this.call_dispatcher(*dispatcher, kind, &entries);
                }
            }
            for entry in &guessed {
                if this.functions(entry.registration.handler).any(|(_, code)| !this.costs.contains_key(&code.at)) {
                    this.call_registered(entry, true);
                }
            }
        });
    }

    /// Makes an instance of each class that has a tool's name and handler, as a framework that loads a folder would.
    fn suppose_tool_classes(&mut self) {
        for class in std::mem::take(&mut self.start.classes) {
            let Kind::Class { code, .. } = self.heap.kind(class) else { continue };
            let has_handler =
                super::registry::HANDLERS.split(' ').any(|name| self.is_function(self.heap.get(class, name)));
            if has_handler && !code.bases.is_empty() {
                let instance = self.within(self.scope, code.at, |this| this.instance_of(class, code.at));
                self.layer.registry.look_alikes.extend(instance.map(|it| (it, code.at)));
            }
        }
    }

    /// Where the list could not be followed, the objects that have the form of a tool stand in for it.
    fn look_alikes(&mut self) -> Vec<Entry<'p>> {
        let has_tools = self.seen.declarations.iter().any(|it| it.kind == Offering::Tool);
        self.renew_budget();
        let is_list_whole = has_tools && self.seen.tool_gaps.is_empty();
        if is_list_whole {
            // Go's tools pass through registries that settings pick from, and one that is defined is mostly meant.
            let program = &self.program;
            self.layer.registry.look_alikes.retain(|(_, at)| program.language(*at).rules().has_static_types);
        } else {
            self.suppose_tool_classes();
        }
        let mut entries: Vec<Entry<'p>> = Vec::new();
        for (object, at) in std::mem::take(&mut self.layer.registry.look_alikes).into_iter().rev() {
            let registration = self.registration_of(Offering::Tool, object, at);
            let is_tool =
                |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
            let Some(name) = registration.name.literals().find(is_tool).filter(|_| !registration.description.is_none())
            else {
                continue;
            };
            if is_list_whole && self.seen.declarations.iter().any(|it| it.name == name) {
                continue;
            }
            let has_handler = self.is_function(registration.handler);
            match entries.iter().position(|it| it.names.iter().any(|it| it == name)) {
                Some(known) if !has_handler || self.is_function(entries[known].registration.handler) => continue,
                Some(known) => _ = entries.remove(known),
                None => {}
            }
            entries.push(self.entry(registration));
        }
        entries.reverse();
        for entry in &entries {
            if !self.seen.declarations.iter().any(|it| it.kind == Offering::Tool && entry.names.contains(&it.name)) {
                self.declare(entry);
                if is_list_whole {
                    let note = "some tools are defined, and were not seen to be registered";
                    self.seen.naming_gap(note.into(), entry.registration.at);
                } else if !has_tools {
                    self.seen.naming_gap(
                        "its tools were recognised by their form, and not seen to be registered".into(),
                        At::default(),
                    );
                }
            }
        }
        entries
    }

    fn arguments_of(&mut self, schema: &Json, is_enforced: bool) -> Value<'p> {
        let shape = self.shape(schema, is_enforced);
        self.taint(Taint { shape: Some(self.keep(shape)), ..Taint::new(Origin::Argument, "") })
    }

    pub(super) fn named(&mut self, name: &'p str, shape: Shape<'p>, at: At) -> Value<'p> {
        let steps = Some(self.keep(Step { earlier: None, note: None, at, clock: self.clock }));
        self.taint(Taint { steps, ..Taint::new(Origin::Argument, name) }.shaped(Some(self.keep(shape))))
    }

    fn call_registered(&mut self, entry: &Entry<'p>, is_guess: bool) {
        let (handler, at) = (entry.registration.handler, entry.registration.at);
        let name = entry.names.first().map(String::as_str);
        if !self.is_function(handler)
            && !handler.objects().any(|id| matches!(self.heap.kind(id), Kind::Instance { .. }))
        {
            if entry.registration.kind == Offering::Tool {
                self.seen
                    .gap(format!("the handler of {} is not in the package, or could not be found", label(name)), at);
            }
            return;
        }
        // A package's own registry often makes the schema from the signature, in a way that is not followed.
        let has_properties = entry.schema["properties"].as_object().is_some_and(|it| !it.is_empty());
        let goes_by_signature = entry.registration.schema.is_none() || (is_guess && !has_properties);
        self.follow(name, &entry.definition, at, is_guess, |this| {
            if let Some(result) =
                this.within(this.scope, at, |this| sdks::of(this, at).call_handler(this, entry)).flatten()
            {
                return result;
            }
            let inner = this.innermost(handler);
            let arguments = match sdks::signature(this, handler).filter(|_| goes_by_signature) {
                Some(parameters) => {
                    // A resource's parameters are parts of its URI, which a slash would end.
                    let keywords = parameters.into_iter().map(|(it, schema)| {
                        let shape = this.shape(&schema, true);
                        let value = this.named(it.name, shape, it.at);
                        let default = it
                            .default
                            .filter(|it| matches!(it, crate::ir::Expr::Text(_)))
                            .map_or(Value::NONE, |it| this.evaluate(it));
                        (it.name, this.join(value, default))
                    });
                    let keywords: Vec<_> = keywords.collect();
                    Arguments { keywords: this.arena.alloc_slice_copy(&keywords), ..Arguments::none(at) }
                }
                None if entry.registration.kind == Offering::Resource && !is_guess => {
                    let is_template = entry.registration.uri.texts().all(|it| it.contains('{'));
                    let uri = if is_template { this.named("uri", Shape::default(), at) } else { Value::UNKNOWN };
                    let variables = if is_template { this.arguments_of(&json!({}), false) } else { Value::UNKNOWN };
                    let takes_one = inner.is_some_and(|(_, code)| code.name == "load");
                    Arguments {
                        more: Value::UNKNOWN,
                        ..this.arguments(&[uri, variables][usize::from(takes_one)..], at)
                    }
                }
                None => {
                    let all = this.arguments_of(&entry.schema, true);
                    let count = if is_guess { inner.map_or(1, |(_, code)| code.parameters.len()) } else { 1 };
                    Arguments {
                        more: if this.is_python(at) { Value::UNKNOWN } else { sdks::CONTEXT },
                        ..this.arguments(&vec![all; count], at)
                    }
                }
            };
            let calls = |this: &Self| inner.and_then(|(_, code)| this.costs.get(&code.at)).map(|cost| cost.calls);
            let (before, result) = (calls(this), this.call(handler, Value::NONE, arguments));
            // A decorator that could not be followed must not hide the function inside it.
            match inner.filter(|_| calls(this) == before) {
                Some((id, _)) => {
                    this.path = crate::engine::Path::Open;
                    this.invoke(id, Value::NONE, arguments)
                }
                None => result,
            }
        });
    }

    fn call_dispatcher(&mut self, dispatcher: RequestHandler<'p>, kind: Offering, entries: &[&Entry<'p>]) {
        let at = dispatcher.at;
        if !self.is_function(dispatcher.handler) && !matches!(dispatcher.convention, Convention::Message(_)) {
            return self.seen.gap("a request's handler is not in the package, or could not be found".into(), at);
        }
        if kind == Offering::Resource || (kind == Offering::Prompt && entries.is_empty()) {
            let name = if kind == Offering::Prompt { "prompts/get" } else { "resources/read" };
            self.follow(Some(name), &Json::Null, at, false, |this| {
                this.dispatch(dispatcher, Value::UNKNOWN, &json!({}))
            });
            return;
        }
        let mut done = BTreeSet::new();
        for (name, entry) in entries.iter().flat_map(|entry| entry.names.iter().map(move |name| (name.as_str(), entry)))
        {
            if done.insert(name.to_owned()) {
                self.follow(Some(name), &entry.definition, entry.registration.at, false, |this| {
                    this.dispatch_named(dispatcher, name, &entry.schema)
                });
            }
        }
        if kind != Offering::Tool {
            return;
        }
        // A dispatcher may know names that no list shows.
        let offered = self.follow_quietly(|this| {
            let name = this.taint(Taint { view: View::Text, ..Taint::new(Origin::ToolName, "<tool>") });
            this.dispatch_with(dispatcher, name, Value::UNKNOWN)
        });
        let is_list_open = !self.seen.tool_gaps.is_empty() || entries.is_empty();
        for name in offered.iter().filter(|name| !done.contains(**name)) {
            if is_list_open && !self.seen.declarations.iter().any(|it| it.kind == kind && it.name == *name) {
                self.seen.declarations.push(Declaration {
                    kind,
                    name: (*name).to_owned(),
                    definition: json!({"name": name}),
                    at,
                });
                self.seen.text_gaps.insert(("a tool is known only from its dispatcher".into(), at));
            }
            self.follow(Some(name), &Json::Null, at, false, |this| this.dispatch_named(dispatcher, name, &json!({})));
        }
        if done.is_empty() && offered.is_empty() {
            self.follow(None, &Json::Null, at, false, |this| this.dispatch(dispatcher, Value::UNKNOWN, &json!({})));
        } else if is_list_open {
            self.follow(None, &Json::Null, at, false, |this| this.dispatch_named(dispatcher, "<unlisted>", &json!({})));
        }
    }

    fn dispatch_named(&mut self, dispatcher: RequestHandler<'p>, name: &str, schema: &Json) -> Value<'p> {
        let name = self.text(name);
        self.layer.dispatch.name = name.literal();
        self.share_results_with_twin();
        self.dispatch(dispatcher, name, schema)
    }

    fn dispatch(&mut self, dispatcher: RequestHandler<'p>, name: Value<'p>, schema: &Json) -> Value<'p> {
        // Python's low-level server validates the arguments against the listed schema, and JavaScript's does not.
        let mut shape =
            self.shape(schema, self.is_python(dispatcher.at) && matches!(dispatcher.convention, Convention::Sdk));
        shape.is_closed = false;
        let arguments = self.taint(Taint { shape: Some(self.keep(shape)), ..Taint::new(Origin::Argument, "") });
        self.dispatch_with(dispatcher, name, arguments)
    }

    fn dispatch_with(&mut self, dispatcher: RequestHandler<'p>, name: Value<'p>, arguments: Value<'p>) -> Value<'p> {
        let (at, is_read) = (dispatcher.at, dispatcher.request == Request::Call(Offering::Resource));
        let uri = if is_read { self.named("uri", Shape::default(), at) } else { Value::UNKNOWN };
        let parameters = self.record(&[("name", name), ("arguments", arguments), ("uri", uri)], at);
        self.send_request(dispatcher, parameters)
    }

    /// Gives a low-level handler a request with these `params`.
    pub(super) fn send_request(&mut self, to: RequestHandler<'p>, parameters: Value<'p>) -> Value<'p> {
        match to.convention {
            Convention::Message(reader) => self.deliver(reader, to.request.method(), parameters, to.at),
            Convention::Table => self.call_table_entry(to.handler, to.request.method(), parameters, to.at),
            Convention::Sdk | Convention::WithContext => {
                let given = sdks::of(self, to.at).dispatcher_arguments(self, to, parameters);
                self.call(to.handler, Value::NONE, self.arguments(&given, to.at))
            }
        }
    }

    /// Follows one call of a tool, a prompt or a resource.
    fn follow(
        &mut self,
        name: Option<&str>,
        definition: &Json,
        at: At,
        is_guess: bool,
        body: impl FnOnce(&mut Self) -> Value<'p>,
    ) {
        let handler = Handler {
            name: name.map(str::to_owned),
            description: definition["description"].as_str().unwrap_or_default().to_owned(),
            is_read_only: definition["annotations"]["readOnlyHint"] == true,
            at,
            ..Handler::default()
        };
        self.layer.dispatch = Dispatch { is_guess, ..Dispatch::default() };
        self.trace(handler, body);
        self.layer.dispatch = Dispatch::default();
    }

    /// Follows a dispatcher only to learn the names that it knows.
    fn follow_quietly(&mut self, body: impl FnOnce(&mut Self) -> Value<'p>) -> BTreeSet<&'p str> {
        self.trace_quietly(body);
        std::mem::take(&mut self.layer.dispatch).offered
    }

    pub(super) fn is_dispatched_name(&self, value: Value<'p>) -> bool {
        self.layer.dispatch.name.is_some() && self.layer.dispatch.name == value.literal()
    }

    pub(super) fn offer_name(&mut self, subject: Value<'p>, names: Value<'p>) {
        if subject.taints().any(|it| it.origin == Origin::ToolName && it.is_bare()) {
            self.layer.dispatch.offered.extend(names.literals().filter(|name| !name.is_empty()));
        }
    }

    /// Notes the keys of a table of handlers.
    pub(super) fn offer_names(&mut self, table: Value<'p>) {
        let members = table.objects().flat_map(|id| self.heap.members(id));
        let names: Vec<_> = members.filter(|(_, it)| self.is_function(*it)).map(|(name, _)| name).collect();
        self.layer.dispatch.offered.extend(names);
    }
}
