//! What a server can do, in a few lines: the first thing that a review tells its reader.

use std::collections::{BTreeMap, BTreeSet};

use mcpassay_model::source::{Analysis, CallKind, FlowClass, FlowKind, OutsideCall, TransportKind};
use schemars::JsonSchema;
use serde::Serialize;

use super::grading::{some, up_to};
use super::sinks;
use super::telemetry::Telemetry;
use crate::powers::{Extent, callers_choice, chooses_guarded_host};

/// The most programs, hosts or secrets that one line names.
const MOST_NAMES: usize = 8;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Ability {
    pub topic: &'static str,
    /// A caller, and not the server, chooses what is run or reached.
    pub is_unconfined: bool,
    pub text: String,
}

/// Only what was seen. A topic of which nothing was seen is said to be so only if all the code was read.
pub fn of(analysis: &Analysis, telemetry: Option<&Telemetry>) -> Vec<Ability> {
    use FlowClass::{ArgumentInjection, CodeInjection, CommandInjection, PathTraversal, SqlInjection, Ssrf};
    let mut abilities = Vec::new();
    let mut add = |topic, classes: &[FlowClass], own: Vec<String>, otherwise: Option<&str>| {
        let extent = classes.first().and_then(|class| callers_choice(analysis, *class));
        let mut sentences = callers_choices(analysis, classes, extent);
        sentences.extend(own);
        if sentences.is_empty() && analysis.unread().is_empty() {
            sentences.extend(otherwise.map(str::to_owned));
        }
        if !sentences.is_empty() {
            abilities.push(Ability { topic, is_unconfined: extent == Some(Extent::Any), text: sentences.join(" ") });
        }
    };
    let (programs, hosts) = (called(analysis, CallKind::Process), called(analysis, CallKind::Request));
    add("Commands", &[CommandInjection, ArgumentInjection], programs, Some("None in its own code."));
    add("Code", &[CodeInjection], Vec::new(), None);
    add("Queries", &[SqlInjection], Vec::new(), None);
    add("Files", &[PathTraversal], confined_files(analysis), Some("None that a caller chooses, in its own code."));
    add("Hosts", &[Ssrf], hosts, Some("None in its own code."));
    add("Elsewhere", &[], handed_over(analysis), None);
    add("Secrets", &[], secrets(analysis), Some("None from its environment."));
    add("Listens", &[], listeners(analysis), None);
    add("Telemetry", &[], Vec::from_iter(telemetry.map(Telemetry::sentence)), Some("None known."));
    abilities
}

fn tools<'a>(names: impl IntoIterator<Item = &'a Option<String>>) -> String {
    some(names.into_iter().map(sinks::tool_name))
}

/// A sentence with these names in it, if there are any.
fn naming<S: AsRef<str>>(names: impl IntoIterator<Item = S>, sentence: impl Fn(String) -> String) -> Option<String> {
    let names = up_to(MOST_NAMES, names);
    if names.is_empty() { None } else { Some(sentence(names)) }
}

/// What the flows of these classes do, and what `extent` adds to that.
fn callers_choices(analysis: &Analysis, classes: &[FlowClass], extent: Option<Extent>) -> Vec<String> {
    let (groups, mut sentences) = (sinks::by_power(analysis, classes), Vec::new());
    for alike in &groups {
        let (flow, names) = (alike[0], tools(alike.iter().map(|flow| &flow.tool)));
        sentences.push(match flow.kind {
            FlowKind::Capability => format!("By design, in {names} an argument {}.", flow.message),
            FlowKind::Flaw => format!("Through a flaw in {names}, it {}.", flow.class.power()),
            FlowKind::Lead => format!("If a lead in {names} holds, it {}.", flow.class.power()),
        });
    }
    if classes == [FlowClass::Ssrf] && chooses_guarded_host(analysis) {
        sentences.push("A caller chooses the host of some requests.".to_owned());
    } else if extent == Some(Extent::Any) && groups.iter().all(|alike| alike[0].kind == FlowKind::Lead) {
        sentences.insert(0, "Any, through what a caller can make it run.".to_owned());
    } else if extent.is_some() && groups.is_empty() {
        sentences.push("Any, if a lead on what it runs holds.".to_owned());
    }
    sentences
}

/// The programs that the server starts, or the hosts that it contacts.
fn called(analysis: &Analysis, kind: CallKind) -> Vec<String> {
    let (verb, noun, quote, untraced) = match kind {
        CallKind::Process => ("starts", "program", "`", "The name of some programs was not traced."),
        CallKind::Request => ("contacts", "host", "", "The host of some requests was not traced."),
    };
    let all = || analysis.calls.iter().filter(|call| call.kind == kind);
    let named = all().filter_map(|call| call.target.as_ref()).map(|name| format!("{quote}{name}{quote}"));
    let settings = all().flat_map(|call| &call.set_by).map(|name| format!("`{name}`"));
    let sentences = [
        naming(named, |names| format!("The server {verb} {names}.")),
        naming(settings, |names| format!("You choose a {noun} with {names}.")),
        all().any(OutsideCall::is_untraced).then(|| untraced.to_owned()),
    ];
    sentences.into_iter().flatten().collect()
}

fn confined_files(analysis: &Analysis) -> Vec<String> {
    let guarded = analysis.guarded.iter().filter(|it| it.class == FlowClass::PathTraversal);
    let names = tools(guarded.map(|it| &it.tool));
    if names.is_empty() { Vec::new() } else { vec![format!("A guard holds on paths in {names}.")] }
}

fn handed_over(analysis: &Analysis) -> Vec<String> {
    if analysis.handoffs.is_empty() {
        return Vec::new();
    }
    let libraries = analysis.handoff_libraries.iter().map(|name| format!("`{name}`"));
    let others = (analysis.handoff_libraries.len() < analysis.handoffs.len()).then(|| "unknown code".to_owned());
    let names = up_to(MOST_NAMES, libraries.chain(others));
    vec![format!("Arguments go to {names}, whose commands, files and hosts are not counted above.")]
}

fn secrets(analysis: &Analysis) -> Vec<String> {
    let mut by_destination = BTreeMap::<BTreeSet<&str>, Vec<String>>::new();
    for secret in analysis.variables.iter().filter(|it| it.is_secret) {
        if secret.name != "*" || !secret.sent_to.is_empty() {
            let destinations = secret.sent_to.iter().map(|sent| sent.note.as_str()).collect();
            by_destination.entry(destinations).or_default().push(secret.label());
        }
    }
    let sentence = |(destinations, names): (BTreeSet<&str>, Vec<String>)| {
        let names = up_to(MOST_NAMES, names);
        if destinations.is_empty() {
            format!("It reads {names}, with no destination traced.")
        } else {
            format!("It gives {names} to {}.", some(destinations))
        }
    };
    by_destination.into_iter().rev().map(sentence).collect()
}

fn listeners(analysis: &Analysis) -> Vec<String> {
    let has_stdio = analysis.transports.iter().any(|it| it.kind == TransportKind::Stdio);
    let addresses = |is_optional: bool| {
        let http = analysis.transports.iter().filter(|it| it.kind == TransportKind::Http);
        http.filter(move |it| (has_stdio && !it.is_default) == is_optional)
            .map(|it| it.bind.as_deref().unwrap_or("an address that is set at run time"))
    };
    let sentences = [
        naming(addresses(false), |names| format!("On {names}.")),
        naming(addresses(true), |names| format!("On {names}, if you turn on its HTTP mode.")),
        naming(analysis.side_listeners.iter().map(|it| &it.note), |names| format!("On {names}, not for MCP.")),
    ];
    sentences.into_iter().flatten().collect()
}
