//! Calling each handler with the caller's arguments.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value as Json, json};

use super::declarations::Entry;
use super::heap::{Id, Kind};
use super::observed::{Declaration, Handler, Offering, Use};
use super::registry::{Request, RequestHandler};
use super::value::{Arguments, Facts, Origin, Shape, Step, Taint, Value, View};
use super::{Machine, TOOL_STEPS, TOTAL_STEPS};
use crate::guards::Guards;
use crate::ir::At;

/// The most tools whose handlers are followed.
pub const MAX_TOOLS: usize = 5000;

/// The state of following one handler.
#[derive(Default)]
pub struct HandlerCall<'p> {
    pub index: usize,
    pub first_frame: usize,
    pub first_object: Id,
    /// The result of each costly call by its function and arguments, with what held after it.
    pub results: FxHashMap<(Id, u64), (Value<'p>, Facts<'p>)>,
    /// The name that the dispatcher is given.
    name: Option<&'p str>,
    /// How the handler takes its arguments is not known.
    is_guess: bool,
    pub enforced: FxHashMap<&'p str, Guards>,
    weak_tests: Vec<(&'p str, Guards, At, u64)>,
    pub hits: FxHashSet<(At, Use<'p>, &'p str, Guards, &'p str)>,
    /// The names that a dispatcher was seen to know.
    offered: BTreeSet<&'p str>,
    /// The same tool's call through another dispatcher, as for another transport.
    twin: Option<Box<Self>>,
}

impl<'p> HandlerCall<'p> {
    /// The result of a costly call that this tool has made before, with what held after it.
    pub fn known_result(&mut self, key: (Id, u64)) -> Option<(Value<'p>, Facts<'p>)> {
        if let Some(own) = self.results.get(&key) {
            return Some(*own);
        }
        let twin = self.twin.as_mut()?;
        let result = *twin.results.get(&key)?;
        twin.enforced.drain().for_each(|(name, guards)| *self.enforced.entry(name).or_default() |= guards);
        self.weak_tests.append(&mut twin.weak_tests);
        Some(result)
    }
}

impl<'p> Machine<'_, 'p> {
    pub(super) fn call_handlers(&mut self) {
        self.renew_budget();
        let registered: Vec<_> =
            std::mem::take(&mut self.registry.registrations).into_iter().map(|it| self.entry(it)).collect();
        registered.iter().for_each(|entry| self.declare(entry));
        let (requests, mut listed) = (self.registry.requests.clone(), Vec::new());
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
        self.costs.clear();
        for entry in &registered {
            self.call_registered(entry, false);
        }
        for dispatcher in &requests {
            if let Request::Call(kind) = dispatcher.request {
                // Alternative servers in one package each list their own tools.
                let is_paired =
                    listed.iter().any(|(file, it)| *file == dispatcher.at.file && it.registration.kind == kind);
                let own = listed.iter().filter(|(file, _)| !is_paired || *file == dispatcher.at.file).map(|(_, it)| it);
                let entries: Vec<_> = own.chain(&guessed).filter(|it| it.registration.kind == kind).collect();
                self.call_dispatcher(*dispatcher, kind, &entries);
            }
        }
        for entry in &guessed {
            if self.functions(entry.registration.handler).any(|(_, code)| !self.costs.contains_key(&code.at)) {
                self.call_registered(entry, true);
            }
        }
    }

    fn renew_budget(&mut self) {
        self.deadline = (self.clock + TOOL_STEPS).min(TOTAL_STEPS);
    }

    /// Where the list could not be followed, the objects that have the form of a tool stand in for it.
    fn look_alikes(&mut self) -> Vec<Entry<'p>> {
        let has_tools = self.seen.declarations.iter().any(|it| it.kind == Offering::Tool);
        if has_tools && self.seen.tool_gaps.is_empty() {
            return Vec::new();
        }
        self.renew_budget();
        self.suppose_tool_classes();
        let mut entries: Vec<Entry<'p>> = Vec::new();
        for (object, at) in std::mem::take(&mut self.registry.look_alikes).into_iter().rev() {
            let registration = self.registration_of(Offering::Tool, object, at);
            let is_tool =
                |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
            let Some(name) = registration.name.literals().find(is_tool).filter(|_| !registration.description.is_none())
            else {
                continue;
            };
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
                if !has_tools {
                    self.seen.tool_gaps.insert((
                        "its tools were recognised by their form, and not seen to be registered".into(),
                        At::default(),
                    ));
                }
            }
        }
        entries
    }

    fn arguments_of(&mut self, schema: &Json, is_enforced: bool) -> Value<'p> {
        let shape = self.shape(schema, is_enforced);
        self.taint(Taint { shape: Some(self.keep(shape)), ..Taint::new(Origin::Argument, "") })
    }

    fn named(&mut self, name: &'p str, shape: Shape<'p>, at: At) -> Value<'p> {
        let note = self.string(&format!("`{name}` comes from the caller"));
        let steps = Some(self.keep(Step { earlier: None, note, at, clock: self.clock }));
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
        self.follow(name, &entry.definition, at, is_guess, |this| {
            let inner = this.innermost(handler);
            let arguments = match this.signature(handler).filter(|_| entry.registration.schema.is_none()) {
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
                    Arguments { more: Value::UNKNOWN, ..this.arguments(&vec![all; count], at) }
                }
            };
            let calls = |this: &Self| inner.and_then(|(_, code)| this.costs.get(&code.at)).map(|cost| cost.calls);
            let (before, result) = (calls(this), this.call(handler, Value::NONE, arguments));
            // A decorator that could not be followed must not hide the function inside it.
            match inner.filter(|_| calls(this) == before) {
                Some((id, _)) => {
                    this.path = super::Path::Open;
                    this.invoke(id, Value::NONE, arguments)
                }
                None => result,
            }
        });
    }

    fn call_dispatcher(&mut self, dispatcher: RequestHandler<'p>, kind: Offering, entries: &[&Entry<'p>]) {
        let at = dispatcher.at;
        if !self.is_function(dispatcher.handler) {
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
        }
    }

    fn dispatch_named(&mut self, dispatcher: RequestHandler<'p>, name: &str, schema: &Json) -> Value<'p> {
        let name = self.text(name);
        if let Some((call, name)) = self.call.as_mut().zip(name.literal()) {
            (call.name, call.twin) = (Some(name), self.dispatched.remove(name));
        }
        self.dispatch(dispatcher, name, schema)
    }

    fn dispatch(&mut self, dispatcher: RequestHandler<'p>, name: Value<'p>, schema: &Json) -> Value<'p> {
        // Python's low-level server validates the arguments against the listed schema, and JavaScript's does not.
        let mut shape = self.shape(schema, self.program.is_python(dispatcher.at) && !dispatcher.takes_context);
        shape.is_closed = false;
        let arguments = self.taint(Taint { shape: Some(self.keep(shape)), ..Taint::new(Origin::Argument, "") });
        self.dispatch_with(dispatcher, name, arguments)
    }

    fn dispatch_with(&mut self, dispatcher: RequestHandler<'p>, name: Value<'p>, arguments: Value<'p>) -> Value<'p> {
        let (at, is_read) = (dispatcher.at, dispatcher.request == Request::Call(Offering::Resource));
        let uri = if is_read { self.named("uri", Shape::default(), at) } else { Value::UNKNOWN };
        let parameters = self.record(&[("name", name), ("arguments", arguments), ("uri", uri)], at);
        let given = match (self.program.is_python(at), dispatcher.takes_context) {
            (true, true) => vec![Value::UNKNOWN, parameters],
            (true, false) if is_read => vec![uri],
            (true, false) => vec![name, arguments],
            (false, _) => vec![self.record(&[("params", parameters)], at), Value::UNKNOWN],
        };
        self.call(dispatcher.handler, Value::NONE, self.arguments(&given, at))
    }

    /// Follows one call of a tool, and undoes what it wrote, except for a mark where it stored an argument.
    fn follow(
        &mut self,
        name: Option<&str>,
        definition: &Json,
        at: At,
        is_guess: bool,
        body: impl FnOnce(&mut Self) -> Value<'p>,
    ) {
        let index = self.seen.handlers.len();
        if index >= MAX_TOOLS {
            return self.seen.gap(format!("only the first {MAX_TOOLS} handlers are followed"), At::default());
        }
        self.renew_budget();
        self.call = Some(HandlerCall {
            index,
            first_frame: self.frames.len(),
            first_object: self.heap.len() as Id,
            is_guess,
            ..HandlerCall::default()
        });
        let arm = self.arm(|this| {
            let (result, mut taints) = (body(this), Vec::new());
            this.taints_within(result, &mut taints);
            this.note_result(result, name.unwrap_or("a tool"), at);
            for taint in taints.into_iter().filter(|it| it.origin == Origin::Environment && it.view != View::Part) {
                this.seen.returned.entry(taint.name).or_default().insert((name.unwrap_or("a tool").to_owned(), at));
            }
            Value::NONE
        });
        for (cell, value) in arm.writes {
            if let Some(argument) = value.chosen().find(|it| !it.guards.has(Guards::HARMLESS) && !it.name.is_empty()) {
                let stored = self.taint(Taint { view: View::Text, ..Taint::new(Origin::Stored, argument.name) });
                self.heap.write(cell, self.join(self.heap.read(cell), stored));
            }
        }
        if self.is_spent() {
            self.seen.gap(format!("the budget ran out before {} was followed to its end", label(name)), at);
        }
        let call = self.call.take().unwrap_or_default();
        self.seen.handlers.push(Handler {
            name: name.map(str::to_owned),
            description: definition["description"].as_str().unwrap_or_default().to_owned(),
            is_read_only: definition["annotations"]["readOnlyHint"] == true,
            has_resolver_hook: self.seen.has_resolver_hook,
            at,
            enforced: call.enforced.clone(),
            weak_tests: call.weak_tests.clone(),
        });
        if let Some(name) = call.name.filter(|_| !self.is_spent()) {
            self.dispatched.insert(name, Box::new(call));
        }
    }

    /// Follows a dispatcher only to learn the names that it knows.
    fn follow_quietly(&mut self, body: impl FnOnce(&mut Self) -> Value<'p>) -> BTreeSet<&'p str> {
        self.renew_budget();
        let seen = std::mem::take(&mut self.seen);
        self.call = Some(HandlerCall::default());
        self.arm(body);
        self.seen = seen;
        self.call.take().unwrap_or_default().offered
    }

    pub(super) fn is_guessing(&self) -> bool {
        self.call.as_ref().is_some_and(|call| call.is_guess)
    }

    /// Whether a value is the name that the dispatcher was given.
    pub(super) fn is_dispatching(&self, value: Value<'p>) -> bool {
        self.call.as_ref().is_some_and(|call| call.name.is_some() && call.name == value.literal())
    }

    pub(super) fn offer_name(&mut self, subject: Value<'p>, names: Value<'p>) {
        if let Some(call) =
            self.call.as_mut().filter(|_| subject.taints().any(|it| it.origin == Origin::ToolName && it.is_bare()))
        {
            call.offered.extend(names.literals().filter(|name| !name.is_empty()));
        }
    }

    /// Notes the keys of a table of handlers.
    pub(super) fn offer_names(&mut self, table: Value<'p>) {
        let members = table.objects().flat_map(|id| self.heap.members(id));
        let names: Vec<_> = members.filter(|(_, it)| self.is_function(*it)).map(|(name, _)| name).collect();
        self.call.iter_mut().for_each(|call| call.offered.extend(&names));
    }

    pub(super) fn note_weak_test(&mut self, taint: &Taint<'p>, guards: Guards, at: At) {
        let weak =
            Guards::ROOT_PREFIX | Guards::URL_TEXT | Guards::HOST_DENY_LIST | Guards::FIRST_WORD | Guards::READING_WORD;
        if let Some(call) = self
            .call
            .as_mut()
            .filter(|call| guards.has_any(weak) && !guards.has(Guards::HARMLESS) && call.weak_tests.len() < 256)
        {
            call.weak_tests.push((taint.key, guards, at, self.clock));
        }
    }
}

fn label(name: Option<&str>) -> String {
    name.map_or("a tool".to_owned(), |name| format!("`{name}`"))
}
