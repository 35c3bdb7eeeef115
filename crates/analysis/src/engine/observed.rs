//! What the engine saw, before anything is judged.

use std::collections::{BTreeMap, BTreeSet};

use mcpassay_model::guards::Guards;
use mcpassay_model::source::CallKind;
use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::value::Taint;
use crate::doubts::Question;
use crate::ir::At;
pub use mcpassay_model::reach::{Circumstances, Strength, Use};

/// A note and its place.
pub type Notes = BTreeSet<(String, At)>;

#[derive(Default)]
pub struct Observed<'p> {
    pub declarations: Vec<Declaration>,
    pub instructions: Vec<String>,
    pub tool_gaps: Notes,
    /// Those of `tool_gaps` whose handlers are followed all the same.
    pub naming_gaps: Notes,
    pub text_gaps: Notes,
    /// What may do harm, where no code was left unread.
    pub doubts: BTreeSet<(Question, String, At)>,
    /// The functions that were too costly to follow to their end.
    pub unfollowed: BTreeSet<At>,
    pub flow_gaps: Notes,
    /// Each with the first place that imports it.
    pub missing_modules: BTreeMap<&'p str, At>,
    pub computed_imports: Vec<At>,
    pub handlers: Vec<Handler<'p>>,
    pub hits: Vec<Hit<'p>>,
    /// By library.
    pub handoffs: BTreeMap<String, At>,
    pub handoff_libraries: BTreeSet<String>,
    pub variables: BTreeMap<&'p str, At>,
    /// By variable.
    pub sent: BTreeMap<&'p str, BTreeSet<(mcpassay_model::source::Destination, At)>>,
    pub logged: BTreeMap<&'p str, Notes>,
    pub returned: BTreeMap<&'p str, Notes>,
    /// By text: the first tool that returns it.
    pub results: BTreeMap<&'p str, (String, At)>,
    pub logged_arguments: BTreeMap<At, String>,
    pub calls: BTreeMap<(At, Option<String>), SeenCall<'p>>,
    pub network: Network,
    pub departures: crate::elsewhere::Departures<'p>,
}

impl Observed<'_> {
    pub fn gap(&mut self, reason: String, at: At) {
        self.flow_gaps.insert((reason, at));
    }

    /// Notes a lead that is not an argument's flow, such as a text that is run as code.
    pub fn doubt(&mut self, question: Question, about: &str, at: At) {
        self.doubts.insert((question, about.to_owned(), at));
    }

    /// Notes that the list of tools is not certain, though no code of theirs goes unread.
    pub fn naming_gap(&mut self, reason: String, at: At) {
        self.tool_gaps.insert((reason.clone(), at));
        self.naming_gaps.insert((reason, at));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Offering {
    Tool,
    Prompt,
    Resource,
}

pub struct Declaration {
    pub kind: Offering,
    pub name: String,
    pub definition: Json,
    pub at: At,
}

/// One handler, as it was followed for one tool.
#[derive(Default)]
pub struct Handler<'p> {
    pub name: Option<String>,
    pub description: String,
    pub is_read_only: bool,
    /// The place of the registration.
    pub at: At,
    /// By argument: the tests whose failure ended some path.
    pub enforced: FxHashMap<&'p str, Guards>,
    /// Each test of an argument that does not hold its boundary.
    pub weak_tests: Vec<(&'p str, Guards, At, u64)>,
}

/// An argument at a sink.
pub struct Hit<'p> {
    pub handler: usize,
    pub used_as: Use<'p>,
    pub taint: Taint<'p>,
    pub circumstances: Circumstances,
    pub sink: String,
    pub at: At,
    /// The calls that led there: the callee's name, the place and the time.
    pub calls: Vec<(&'p str, At, u64)>,
}

pub struct SeenCall<'p> {
    pub kind: CallKind,
    pub set_by: BTreeSet<&'p str>,
    pub is_callers_choice: bool,
    pub handlers: BTreeSet<usize>,
    pub carries_arguments: bool,
    pub has_timeout: bool,
    pub has_size_limit: bool,
}

/// What bears on who can reach the server.
#[derive(Default)]
pub struct Network {
    pub stdio: Option<At>,
    /// Stdio may be what is served on default settings.
    pub is_stdio_default: bool,
    /// Where MCP is put on HTTP.
    pub http: BTreeSet<At>,
    pub listeners: BTreeMap<At, Listener>,
    /// Those that a tool's call opens, which cannot be the way by which it was called.
    pub late_listeners: BTreeMap<At, Listener>,
    /// What stands before MCP, for a package that leaves the listening to something else.
    pub checks: Vec<Check>,
    pub open_cors: Vec<(Settings, At)>,
    /// The routes to MCP that lack the authentication of another, each with that check.
    pub open_routes: Vec<(At, Check)>,
}

/// The names of the settings that must differ from their defaults.
pub type Settings = BTreeSet<String>;

#[derive(Default)]
pub struct Listener {
    /// The addresses that it may bind on default settings.
    pub hosts: BTreeSet<String>,
    /// Where the apps that it serves were made. Empty if that is not known.
    pub apps: BTreeSet<At>,
    pub checks: Vec<Check>,
    pub settings: Settings,
    /// It listens on default settings.
    pub is_default: bool,
    /// The SDK itself listens, so that it certainly serves MCP.
    pub is_sdk: bool,
    /// It was made without a handler, as one that only tries a port is.
    pub is_bare: bool,
    /// All that it serves was seen, and MCP is not among that.
    pub serves_other: bool,
}

/// Something that refuses requests.
#[derive(Clone)]
pub struct Check {
    pub kind: CheckKind,
    pub strength: Strength,
    pub settings: Settings,
    pub note: String,
    pub at: At,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CheckKind {
    Authentication,
    Host,
    Origin,
}
