//! Which requests a server refuses, and which of those checks stand before MCP on each listener.

use std::collections::BTreeSet;

use super::attachments::{Attachment, Role};
use super::requests::HEADERS;
use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::marks::Mark;
use crate::engine::observed::{Check, CheckKind, Listener, Settings, Strength};
use crate::engine::value::{Arguments, Atom, Facts, Library, Origin, Taint, Value};
use crate::ir::At;
use crate::tables::listed;

const STATUS_OPTIONS: &str = "status status_code statusCode";
/// The calls that answer a request with the status that they are given.
const ANSWERS: &str = "status sendStatus writeHead code throw abort json text body send_response send_error Response \
    JSONResponse PlainTextResponse HTTPException json_response createError Error WriteHeader Status SendStatus JSON \
    String NoContent AbortWithStatus AbortWithStatusJSON AbortWithError NewHTTPError NewError";
/// The last parts of the paths that MCP is served at by convention.
const MCP_PATHS: &str = "mcp sse messages message *";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Refusal {
    /// Status 401.
    Unauthorized,
    /// Status 403 or 421.
    Forbidden,
}

fn refusal_in(value: Value<'_>) -> Option<Refusal> {
    value.atoms().find_map(|atom| match atom {
        Atom::Number(401.0) => Some(Refusal::Unauthorized),
        Atom::Number(403.0 | 421.0) => Some(Refusal::Forbidden),
        Atom::Library(Library { name: "UNAUTHORIZED" | "HTTP_401_UNAUTHORIZED" | "StatusUnauthorized", .. }) => {
            Some(Refusal::Unauthorized)
        }
        Atom::Library(Library {
            name: "FORBIDDEN" | "HTTP_403_FORBIDDEN" | "StatusForbidden" | "StatusMisdirectedRequest",
            ..
        }) => Some(Refusal::Forbidden),
        _ => None,
    })
}

/// What a test of this header checks.
pub fn kind_of_test(header: &str) -> Option<CheckKind> {
    let (part, name) = header.split_once('.')?;
    match name.to_ascii_lowercase().as_str() {
        "origin" if part == HEADERS => Some(CheckKind::Origin),
        "host" if part == HEADERS => Some(CheckKind::Host),
        "authorization" => Some(CheckKind::Authentication),
        _ => mcpassay_configs::is_secret_name(name).then_some(CheckKind::Authentication),
    }
}

pub fn holds_credential(text: &Taint<'_>) -> bool {
    text.origin == Origin::Header && kind_of_test(text.name) == Some(CheckKind::Authentication)
}

pub fn is_marked(facts: Facts<'_>, kind: CheckKind, mark: Mark) -> bool {
    mark.subjects(facts).any(|header| kind_of_test(header) == Some(kind))
}

fn note_of(kind: CheckKind) -> &'static str {
    match kind {
        CheckKind::Authentication => "demands a credential in a header",
        CheckKind::Host => "tests the Host header",
        CheckKind::Origin => "tests the Origin header",
    }
}

impl<'p> Machine<'_, 'p> {
    /// The settings that lead here, and to the attachment that is being followed.
    pub fn settings_needed(&self) -> Settings {
        let all = [self.facts, self.facts_of_step()];
        all.into_iter().flat_map(|facts| Mark::Changed.subjects(facts)).map(str::to_owned).collect()
    }

    /// A server that will not start without a key has that key whenever it runs.
    pub fn note_failed_start(&mut self) {
        if self.call.is_none() && self.layer.http.running.is_none() {
            self.layer.http.required.extend(Mark::Unset.subjects(self.facts).map(str::to_owned));
        }
    }

    /// Notes a check. Inside a handler it belongs to that handler's attachment.
    pub fn add_check(&mut self, kind: CheckKind, strength: Strength, note: String, at: At) {
        let attachment = self.layer.http.running.map(|it| it.index);
        // Each route that comes to this code needs it followed again, whatever it costs.
        self.progress += usize::from(attachment.is_some() && self.rules().has_static_types);
        let settings =
            if kind == CheckKind::Authentication { self.settings_needed() } else { self.settings_of_middleware() };
        self.layer.http.checks.push((Check { kind, strength, settings, note, at }, attachment));
    }

    /// A transport's own check is there whenever the transport is, whichever setting chose it.
    fn settings_of_middleware(&self) -> Settings {
        let http = &self.layer.http;
        let attachment = http.running.and_then(|it| http.attachments.get(it.index));
        if attachment.is_some_and(|it| !it.serves_mcp) { self.settings_needed() } else { Settings::new() }
    }

    pub fn note_answering_call(&mut self, callee: &'p Library<'p>, arguments: &Arguments<'p>) {
        let refusal = match callee.name {
            "Unauthorized" | "HTTPUnauthorized" | "unauthorized" => Some(Refusal::Unauthorized),
            "Forbidden" | "HTTPForbidden" | "forbidden" => Some(Refusal::Forbidden),
            name if listed(ANSWERS, name) => {
                let option = self.any_option(arguments, STATUS_OPTIONS);
                arguments.values().chain([option]).find_map(refusal_in)
            }
            _ => None,
        };
        refusal.into_iter().for_each(|refusal| self.note_refusal(refusal, arguments.at));
    }

    /// `response.statusCode = 401`.
    pub fn note_answering_store(&mut self, key: &str, value: Value<'p>) {
        if let (Some(running), Some(refusal)) = (self.layer.http.running, refusal_in(value))
            && listed(STATUS_OPTIONS, key)
        {
            self.note_refusal(refusal, running.function);
        }
    }

    /// ASGI's `{"status": 401}`, and Flask's `(body, 401)`.
    pub fn note_answering_object(&mut self, id: Id) {
        if self.layer.http.running.is_some() {
            self.note_answering_store("status", self.heap.get(id, "status"));
        }
    }

    /// What a handler gives back. The path that led to it is no longer known, so neither is whether it needs a setting.
    pub(super) fn note_answer(&mut self, answer: Value<'p>, at: At) {
        let pairs = answer.objects().filter(|id| matches!(self.heap.kind(*id), Kind::List));
        let statuses: Vec<_> = pairs.filter_map(|id| self.own_items(id).0.get(1).copied()).collect();
        if statuses.into_iter().any(|it| refusal_in(it) == Some(Refusal::Unauthorized)) {
            self.add_check(CheckKind::Authentication, Strength::Unclear, "answers with status 401".into(), at);
        }
    }

    fn note_refusal(&mut self, refusal: Refusal, at: At) {
        let authentication = CheckKind::Authentication;
        if self.layer.http.running.is_none() {
            // Some library calls this code, in a way that is not known.
            if refusal == Refusal::Unauthorized {
                self.add_check(authentication, Strength::Unclear, "answers with status 401".into(), at);
            }
            return;
        }
        let is_present = is_marked(self.facts, authentication, Mark::Present);
        let is_tested = is_marked(self.facts, authentication, Mark::Tested);
        // To refuse only a credential that is there lets in whoever sends none.
        if !is_present && (refusal == Refusal::Unauthorized || is_tested) {
            // A header of any name may hold the credential, but a session's id proves nothing of who calls.
            let may_hold_it = |header: &str| kind_of_test(header).is_none() && !header.ends_with("session-id");
            let asks_for_it =
                is_tested || Mark::Tested.subjects(self.facts).any(|it| it.contains('.') && may_hold_it(it));
            let strength = if asks_for_it { Strength::Always } else { Strength::Unclear };
            self.add_check(authentication, strength, note_of(authentication).into(), at);
        }
        for kind in [CheckKind::Host, CheckKind::Origin] {
            if refusal == Refusal::Forbidden && is_marked(self.facts, kind, Mark::Tested) {
                self.add_check(kind, Strength::Always, note_of(kind).into(), at);
            }
        }
    }

    /// A comparison of a header has ended a path, with or without a status that shows a refusal.
    pub fn note_header_tests(&mut self, going_on: Facts<'p>) {
        let Some(running) = self.layer.http.running else { return };
        let is_filter = self.layer.http.attachments.get(running.index).is_some_and(|it| it.role == Role::MessageFilter);
        let strength = if is_filter { Strength::Always } else { Strength::Unclear };
        for kind in Mark::Compared.subjects(going_on).filter_map(kind_of_test) {
            if kind != CheckKind::Authentication || is_filter || !is_marked(self.facts, kind, Mark::Present) {
                self.add_check(kind, strength, note_of(kind).into(), running.function);
            }
        }
    }

    /// Gives each listener the checks that stand between it and MCP.
    pub fn assign_checks(&mut self) {
        let mut listeners = std::mem::take(&mut self.seen.network.listeners);
        for (at, listener) in &mut listeners {
            listener.checks = self.checks_of(Some(*at), listener);
        }
        self.seen.network.listeners = listeners;
        self.seen.network.checks = self.checks_of(None, &Listener::default());
        self.seen.network.open_routes = self.open_routes();
    }

    fn checks_of(&self, at: Option<At>, listener: &Listener) -> Vec<Check> {
        let http = &self.layer.http;
        let served = self.apps_behind(&listener.apps);
        let is_served = |it: &Attachment<'_>| it.app.is_none_or(|app| served.is_empty() || served.contains(&app));
        let stands = |index| http.attachments.get(index).is_some_and(is_served) && self.guards_mcp(index);
        self.checks_on_ways(at, listener)
            .unwrap_or_else(|| self.checks_where(listener, |index| index.is_none_or(stands)))
    }

    /// The checks of the attachments that `stands` picks, each as strong as it is on this listener.
    pub(super) fn checks_where(&self, listener: &Listener, stands: impl Fn(Option<usize>) -> bool) -> Vec<Check> {
        let http = &self.layer.http;
        // Where a handler's refusal was read, a guess at the same thing adds nothing.
        let is_explained = |guess: &Check, own: Option<usize>| {
            let explains = |(other, index): &(Check, Option<usize>)| {
                let is_same = if own.is_some() { *index == own } else { index.is_some() && other.at == guess.at };
                is_same && other.kind == guess.kind && other.strength == Strength::Always
            };
            guess.strength == Strength::Unclear && http.checks.iter().any(explains)
        };
        // A server that demands a key for an open address may still start on loopback without one.
        let is_on_loopback = listener.hosts.iter().any(|host| super::LOOPBACK.contains(&host.as_str()));
        let is_required = |setting: &String| !is_on_loopback && http.required.contains(setting);
        let mut checks = Vec::new();
        for (check, index) in &http.checks {
            if stands(*index) && !is_explained(check, *index) {
                let needs_more = check.settings.iter().any(|it| !listener.settings.contains(it) && !is_required(it));
                checks.push(Check {
                    strength: if needs_more { Strength::Configured } else { check.strength },
                    ..check.clone()
                });
            }
        }
        checks
    }

    /// These apps, and those that they pass requests to.
    fn apps_behind(&self, apps: &BTreeSet<At>) -> BTreeSet<At> {
        let mut all = apps.clone();
        let mut pending = Vec::from_iter(apps.iter().copied());
        while let Some(app) = pending.pop() {
            let inner = self.layer.http.mounts.iter().filter(|(outer, _)| *outer == app);
            pending.extend(inner.map(|(_, inner)| *inner).filter(|inner| all.insert(*inner)));
        }
        all
    }

    /// Whether requests for MCP pass through an attachment.
    fn guards_mcp(&self, index: usize) -> bool {
        let attachments = &self.layer.http.attachments;
        let Some(own) = attachments.get(index) else { return false };
        let is_mcp_path = |path: &str| path.split('/').any(|part| !part.is_empty() && listed(MCP_PATHS, part));
        if matches!(own.role, Role::Route | Role::Mount) || own.serves_mcp {
            return own.serves_mcp || own.path.is_some_and(is_mcp_path);
        }
        let prefix = own.path.unwrap_or_default().trim_end_matches(['*', '/']);
        let mut routes = attachments.iter().enumerate().filter(|(_, it)| it.serves_mcp).peekable();
        if routes.peek().is_none() {
            return prefix.is_empty() || is_mcp_path(prefix);
        }
        routes.any(|(position, route)| {
            let is_same_app = own.app.is_some() && own.app == route.app;
            let is_too_late = own.role == Role::OrderedMiddleware && is_same_app && position < index;
            let is_below =
                route.path.is_none_or(|path| path.starts_with(prefix)) || (!is_same_app && is_mcp_path(prefix));
            is_below && !is_too_late && (own.role, route.role) != (Role::Dependency, Role::Mount)
        })
    }

    /// Notes an answer to browsers that lets any web page read it.
    pub fn note_cors(&mut self, origins: Value<'p>, at: At) {
        let origins = self.by_default(origins);
        let origins = if origins.objects().next().is_some() { self.any_item(origins) } else { origins };
        let is_open = self.by_default(origins).atoms().any(|atom| matches!(atom, Atom::Text("*") | Atom::Bool(true)));
        if is_open {
            let settings = self.settings_needed();
            self.seen.network.open_cors.push((settings, at));
        }
    }

    /// Whether a list of allowed hosts or origins allows them all.
    pub fn allows_any(&mut self, allowed: Value<'p>) -> bool {
        let lists = self.by_default(allowed);
        lists.objects().any(|id| self.own_items(id).0.iter().any(|it| it.literal() == Some("*")))
    }

    /// Notes the verifier that an SDK's server is given.
    pub fn note_verifier(&mut self, verifier: Value<'p>, at: At) {
        if !verifier.is_given() {
            return;
        }
        let by_default = self.by_default(verifier);
        let may_lack = by_default.is_none() || by_default.atoms().any(|it| !self.one(it).is_given());
        let strength = match by_default.0 {
            _ if may_lack => Strength::Configured,
            [Atom::Unknown] => Strength::Unclear,
            _ => Strength::Always,
        };
        self.add_check(CheckKind::Authentication, strength, "uses the SDK's authentication".into(), at);
    }
}
