//! What a server can do on this machine as it is configured: what its code shows, within what its entry gives it.

use std::collections::BTreeSet;

use mcpassay_model::source::{Analysis, CallKind, FlowClass, FlowKind};
use mcpassay_model::{Address, CredentialKind, Server, Target};
use schemars::JsonSchema;
use serde::Serialize;

use crate::audit::file_access::is_for_other_purpose;
use crate::seen::sources_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    /// All its code was read and shows none, or nothing of it runs on this machine.
    None,
    /// Its code was not all read, or hands its arguments to libraries.
    Unknown,
    /// Its code, its settings or its container choose which.
    Limited,
    /// A caller chooses, by design or through a flaw.
    Any,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Power {
    pub extent: Extent,
    /// The programs, roots or hosts that are known, and as `$NAME` the variables that choose one. There may be more.
    #[schemars(with = "BTreeSet<String>")]
    pub named: Box<[String]>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Powers {
    pub commands: Power,
    /// The files that a caller can name.
    pub files: Power,
    pub hosts: Power,
    /// The variables, headers and flags through which its entry gives it a secret.
    #[schemars(with = "BTreeSet<String>")]
    pub credentials: Box<[String]>,
}

/// In order, and each once. A set of one name takes ten times the room of a list, and an audit keeps one for each server.
fn names(all: impl Iterator<Item = String>) -> Box<[String]> {
    BTreeSet::from_iter(all).into_iter().collect()
}

/// A caller chooses a request's host, and no flow says so, as where a guard keeps out only private addresses.
pub(crate) fn chooses_guarded_host(analysis: &Analysis) -> bool {
    analysis.calls.iter().any(|call| call.kind == CallKind::Request && call.is_callers_choice)
        && !analysis.flows.iter().any(|flow| flow.class == FlowClass::Ssrf)
}

/// How far a caller chooses what flows of this class reach: `Any`, or `Unknown` where only a lead says so. Whoever
/// chooses a command, a program's options or code also reaches every program, file and host.
pub(crate) fn callers_choice(analysis: &Analysis, class: FlowClass) -> Option<Extent> {
    use FlowClass::{ArgumentInjection, CodeInjection, CommandInjection, PathTraversal, Ssrf};
    let is_on_machine = matches!(class, CommandInjection | PathTraversal | Ssrf);
    let runs_anything = |other| matches!(other, CommandInjection | ArgumentInjection | CodeInjection);
    let flows = analysis.flows.iter().filter(|it| it.class == class || (is_on_machine && runs_anything(it.class)));
    let extents = flows.map(|flow| if flow.kind == FlowKind::Lead { Extent::Unknown } else { Extent::Any });
    extents.chain((class == Ssrf && chooses_guarded_host(analysis)).then_some(Extent::Any)).max()
}

impl Powers {
    /// Each name passes through `mask`.
    pub fn of(server: &Server, mask: &dyn Fn(&str) -> String) -> Self {
        let launch = &server.launch;
        let analyses = || sources_of(server).map(|(source, _)| &source.analysis);
        let is_remote = matches!(launch.server(), Some(Target::Remote(_)));
        let is_all_read = analyses().count() == server.code.len().max(1)
            && analyses().all(|it| it.unread().is_empty() && it.handoffs.is_empty());
        let extent = |class, has_some: bool| match analyses().filter_map(|it| callers_choice(it, class)).max() {
            Some(extent) => extent,
            None if has_some && is_all_read => Extent::Limited,
            None if is_all_read || is_remote => Extent::None,
            None => Extent::Unknown,
        };
        let calls = |kind| analyses().flat_map(|it| &it.calls).filter(move |call| call.kind == kind);
        let called = |class, kind| {
            let targets =
                calls(kind).flat_map(|call| call.set_by.iter().map(|it| format!("${it}")).chain(call.target.clone()));
            Power { extent: extent(class, calls(kind).next().is_some()), named: names(targets.map(|it| mask(&it))) }
        };

        let is_guarded = analyses().flat_map(|it| &it.guarded).any(|it| it.class == FlowClass::PathTraversal);
        let roots = launch.folders.iter().filter(|it| !is_for_other_purpose(it)).map(|it| mask(&it.path));
        let mut files = Power { extent: extent(FlowClass::PathTraversal, is_guarded), named: names(roots) };
        let mut hosts = called(FlowClass::Ssrf, CallKind::Request);
        // A driver's connection is no request. Wherever there is a setting, it may name a database.
        if hosts.extent == Extent::None && analyses().any(|it| !it.variables.is_empty()) {
            hosts.extent = Extent::Unknown;
        }
        if let Some(Target::Container(container)) = launch.server()
            && container.image.is_some()
        {
            files.named = names(container.mounts.iter().map(|mount| mask(&mount.source)));
            let may_escape =
                container.switched_on("privileged").is_some() || container.all("volumes-from").next().is_some();
            if !may_escape && !files.named.iter().any(|path| path.ends_with(".sock") || path == "/") {
                files.extent = if files.named.is_empty() { Extent::None } else { Extent::Limited };
                if container.all("network").last().is_some_and(|it| it.value == "none") {
                    hosts.extent = Extent::None;
                }
            }
        }
        for endpoint in launch.endpoints() {
            hosts.extent = hosts.extent.max(Extent::Limited);
            if let Address::Host { host, .. } = &endpoint.address {
                hosts.named = names(hosts.named.into_iter().chain([mask(host)]));
            }
        }
        let given = server.credentials.iter().filter(|it| it.kind.is_secret() || it.kind == CredentialKind::Reference);
        let credentials = names(given.map(|it| mask(&it.holder)).filter(|holder| !holder.is_empty()));
        Self { commands: called(FlowClass::CommandInjection, CallKind::Process), files, hosts, credentials }
    }

    /// In a few words, the widest first.
    pub fn brief(&self) -> String {
        let Self { commands, files, hosts, credentials } = self;
        let all = [(commands, "any command", "programs"), (files, "any file", "files"), (hosts, "any host", "network")];
        // Whoever runs any command reaches any file and host.
        let shown = &all[..if commands.extent == Extent::Any { 1 } else { 3 }];
        let widest = shown.iter().filter(|it| it.0.extent == Extent::Any).map(|it| it.1);
        let is_some =
            |it: &Power| it.extent == Extent::Limited || (it.extent == Extent::Unknown && !it.named.is_empty());
        let mut words: Vec<_> = widest.chain(shown.iter().filter(|it| is_some(it.0)).map(|it| it.2)).collect();
        words.extend((!credentials.is_empty()).then_some("secrets"));
        words.extend(all.iter().any(|it| it.0.extent == Extent::Unknown).then_some("?"));
        if words.is_empty() { "none seen".to_owned() } else { words.join(", ") }
    }
}
