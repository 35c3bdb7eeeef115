//! What a reader can do with a review: the map of its data, precautions, and remarks on setting it up.

use std::collections::BTreeMap;

use mcpassay_model::source::{CallKind, Destination, FlowClass, FlowKind};
use schemars::JsonSchema;
use serde::Serialize;

use super::grading::some;
use super::{Case, Material, telemetry};
use crate::rubric::Transport;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct DataRoute {
    pub data: String,
    pub destination: String,
    pub purpose: String,
    pub control: String,
}

pub fn data_map(case: &Case<'_>) -> Vec<DataRoute> {
    let analysis = case.analysis;
    let mut by_destination: BTreeMap<String, Vec<_>> = BTreeMap::new();
    analysis.calls.iter().for_each(|call| by_destination.entry(call.destination()).or_default().push(call));
    let secrets_for = |to: Destination| {
        let sent = analysis.variables.iter().filter(|it| it.is_secret && it.sent_to.iter().any(|sent| sent.to == to));
        sent.map(|it| it.label()).collect::<Vec<_>>()
    };
    let mut routes = Vec::new();
    for (destination, calls) in by_destination {
        let tools = some(calls.iter().flat_map(|it| &it.tools).map(|name| format!("`{name}`")));
        let mut data = calls.first().and_then(|call| call.host()).map(secrets_for).unwrap_or_default();
        data.extend(calls.iter().any(|it| it.carries_arguments).then(|| "tool arguments".to_owned()));
        let control = match calls.first() {
            _ if calls.iter().any(|it| it.is_callers_choice) => "none: the caller chooses".to_owned(),
            Some(call) if !call.set_by.is_empty() => {
                format!("you, through {}", some(call.set_by.iter().map(|it| format!("`{it}`"))))
            }
            Some(call) if call.kind == CallKind::Process => "that program's own settings".to_owned(),
            Some(call) if let Some(host) = &call.target => {
                format!("fixed in the code; {}", if case.discloses(host) { "documented" } else { "not documented" })
            }
            _ => "not established".to_owned(),
        };
        let (data, purpose) = (
            if data.is_empty() { "none was traced".into() } else { some(data) },
            if tools.is_empty() { "start-up".into() } else { tools },
        );
        routes.push(DataRoute { data, destination, purpose, control });
    }
    let route = |data: String, destination: String, purpose: &str, control: &str| DataRoute {
        data,
        destination,
        purpose: purpose.into(),
        control: control.into(),
    };
    for library in &analysis.handoff_libraries {
        let data =
            some(secrets_for(Destination::Library(library.clone())).into_iter().chain(["tool arguments".to_owned()]));
        routes.push(route(data, library.to_owned(), "its tools", "not analysed"));
    }
    if let Some(telemetry) = telemetry::of(case) {
        routes.push(route("reports of use".into(), telemetry.destination(), "telemetry", &telemetry.control()));
    }
    let logged = analysis.variables.iter().filter(|it| it.is_secret && !it.logged.is_empty()).map(|it| it.label());
    let logged = some(logged.chain(analysis.logged_arguments.first().map(|_| "tool arguments".to_owned())));
    routes.extend(
        (!logged.is_empty()).then(|| route(logged, "the server's log".into(), "diagnosis", "the client's log files")),
    );
    routes
}

/// The named variables that it reads: its secrets, or else the others.
fn variables<'c>(case: &Case<'c>, is_secret: bool) -> impl Iterator<Item = String> + 'c {
    case.analysis.variables.iter().filter(move |it| it.is_secret == is_secret && it.name != "*").map(|it| it.label())
}

pub fn precautions(case: &Case<'_>) -> Vec<String> {
    let (analysis, mut all) = (case.analysis, Vec::new());
    let mut advise = |classes: &[FlowClass], kind, advice: fn(String) -> String| {
        let flows = case.argument_flows().filter(|it| {
            classes.contains(&it.class) && it.kind == kind && (kind != FlowKind::Flaw || it.is_serious_flaw())
        });
        let tools = some(flows.filter_map(|it| Some(format!("`{}`", it.tool.as_ref()?))));
        all.extend((!tools.is_empty()).then(|| advice(tools)));
    };
    use FlowClass::*;
    let every = [CommandInjection, ArgumentInjection, PathTraversal, Ssrf, SqlInjection, CodeInjection];
    advise(&every, FlowKind::Flaw, |it| {
        format!("Until the flaws are fixed, turn off {it} in your client, or approve each call by hand.")
    });
    advise(&every, FlowKind::Lead, |it| format!("Until the leads are settled, approve each call of {it} by hand."));
    let mut confine = |classes: &[FlowClass], advice| advise(classes, FlowKind::Capability, advice);
    confine(&[CommandInjection, CodeInjection, ArgumentInjection], |it| {
        format!("Run it in a container or under an account of its own, and never auto-approve {it}.")
    });
    confine(&[PathTraversal], |it| format!("Keep keys and private files out of its reach: {it} can open any path."));
    confine(&[Ssrf], |it| format!("Keep it off networks with internal services: {it} can request any address."));
    confine(&[SqlInjection], |_| "Give it a database account with the fewest rights that will do.".to_owned());
    let secrets = some(variables(case, true));
    all.extend(
        (!secrets.is_empty()).then(|| format!("Make {secrets} for this server alone, with the narrowest scope.")),
    );
    if analysis.flows.iter().any(|it| it.class == ExposedTransport && it.severity >= mcpassay_model::Severity::Medium) {
        let advice = if case.transport == Transport::Stdio {
            "Do not turn on its HTTP mode."
        } else {
            "Use stdio if it can, or put an authenticating proxy before it on loopback."
        };
        all.push(advice.to_owned());
    }
    all.extend(analysis.hooks.first().map(|_| "Read its install hooks before you install it.".to_owned()));
    all.push(
        match case.reviewed.material {
            Material::Documents => {
                "Record its tools with `mcpassay lock`, since a hosted server can change at any time."
            }
            _ => "Pin this revision in your config, and record it with `mcpassay lock`.",
        }
        .to_owned(),
    );
    all
}

/// What is useful to know when setting it up. None of it counts for the score.
pub fn set_up(case: &Case<'_>) -> Vec<String> {
    let analysis = case.analysis;
    let list = |label: &str, names: Vec<String>| (!names.is_empty()).then(|| format!("{label}: {}.", names.join(", ")));
    let variables = |is_secret| variables(case, is_secret).take(24).collect();
    let commands = analysis.manifest.commands.iter().map(|it| format!("`{it}`")).collect();
    [
        list("Commands that it installs", commands),
        list("Secrets that it reads", variables(true)),
        list("Other settings", variables(false)),
    ]
    .into_iter()
    .flatten()
    .collect()
}
