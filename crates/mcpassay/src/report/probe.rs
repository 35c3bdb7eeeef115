//! A probe, and a server's tools, as reports show them.

use mcpassay_checks::seen::Seen;
use mcpassay_model::records::Records;
use mcpassay_model::text::counted;
use mcpassay_model::tools::{OAuth, Probe, ProbeStatus, ToolList};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::input::Probed;

#[derive(Debug, Serialize, JsonSchema)]
pub struct ProbeReport {
    pub url: String,
    pub status: ProbeStatus,
    pub reason: String,
    transport: Option<&'static str>,
    revisions: Vec<String>,
    pub latency_ms: Option<u64>,
    server_info: Value,
    /// As served.
    pub tools: Vec<Value>,
    tools_hash: Option<String>,
    estimated_tokens: Option<usize>,
    instructions: Option<String>,
    prompts: Vec<Value>,
    resources: Vec<Value>,
    /// Named as the protocol does, so that this report is also a saved list.
    #[serde(rename = "resourceTemplates")]
    resource_templates: Vec<Value>,
    /// As served, each with the `texts` of its files.
    skills: Vec<Value>,
    /// Why the lists may lack something.
    incomplete: Vec<String>,
    auth: Auth,
    receipts: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Auth {
    kind: &'static str,
    issuer: Option<String>,
    resource_matches: Option<bool>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ToolsReport {
    pub count: usize,
    hash: String,
    pub estimated_tokens: usize,
    pub names: Vec<String>,
    /// They were read from its source, and not served.
    pub from_source: bool,
    complete: bool,
}

impl ToolsReport {
    pub fn of(Seen { list, source, .. }: Seen<'_>) -> Self {
        Self {
            count: list.tools.len(),
            hash: list.hash.clone(),
            estimated_tokens: list.estimated_tokens(),
            names: list.tools.iter().map(|tool| tool.name.clone()).collect(),
            from_source: source.is_some(),
            complete: list.gaps.is_empty(),
        }
    }

    /// The count, with the cost in context.
    pub fn brief(&self) -> String {
        let basis = if self.from_source { ", from source" } else { "" };
        match self.estimated_tokens {
            tokens @ ..1000 => format!("{} (~{tokens} tokens{basis})", self.count),
            tokens => format!("{} (~{:.1}k tokens{basis})", self.count, tokens as f64 / 1000.0),
        }
    }
}

impl super::Report {
    /// Adds the probe of the URL that the user gave. Without one the run is incomplete.
    pub fn add_probe(&mut self, probed: &Probed, records: &Records) {
        let unasked = Probe::not_checked(records.skipped.unwrap_or("it was not probed"));
        let probe = probed.url.as_ref().and_then(|url| records.probes.get(url)).unwrap_or(&unasked);
        let report = ProbeReport::new(probed.shown.clone(), probe, probed.has_signed_in);
        self.outcome.incomplete.extend(
            (probe.status == ProbeStatus::NotChecked).then(|| format!("it was not checked ({})", probe.reason)),
        );
        self.probe = Some(report);
    }
}

impl ProbeReport {
    pub fn new(url: String, probe: &Probe, has_signed_in: bool) -> Self {
        let list = probe.tools.as_ref();
        let others = |kind: &str| list.and_then(|list| list.others.get(kind)).cloned().unwrap_or_default();
        let plain = |kind| Auth { kind, issuer: None, resource_matches: None };
        let auth = match (&probe.oauth, probe.status) {
            (OAuth::Advertised { issuer, resource_matches }, _) => {
                Auth { kind: "oauth", issuer: issuer.clone(), resource_matches: *resource_matches }
            }
            (_, ProbeStatus::Working) if !has_signed_in => plain("none"),
            (OAuth::Absent, ProbeStatus::NeedsSignIn) | (_, ProbeStatus::Paid) => plain("other"),
            _ => plain("unknown"),
        };
        Self {
            url,
            status: probe.status,
            reason: probe.reason.clone(),
            transport: probe.transport,
            revisions: probe.revisions.clone(),
            latency_ms: probe.latency_ms,
            server_info: probe.server_info.clone(),
            tools: list.iter().flat_map(|list| &list.tools).map(|tool| tool.definition.clone()).collect(),
            tools_hash: list.map(|list| list.hash.clone()),
            estimated_tokens: list.map(ToolList::estimated_tokens),
            instructions: list.and_then(|list| list.instructions.clone()),
            prompts: others("prompt"),
            resources: others("resource"),
            resource_templates: others("resource template"),
            skills: others("skill"),
            incomplete: list.map(|list| [&list.gaps[..], &list.other_gaps].concat()).unwrap_or_default(),
            auth,
            receipts: probe.receipts.clone(),
        }
    }

    /// The facts as labelled lines.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        let info =
            ["name", "version"].iter().filter_map(|key| self.server_info[key].as_str()).collect::<Vec<_>>().join(" ");
        let also = [
            (self.prompts.len(), "prompt"),
            (self.resources.len() + self.resource_templates.len(), "resource"),
            (self.skills.len(), "skill"),
        ]
        .map(|(count, noun)| (count > 0).then(|| counted(count, noun)));
        let lines = [
            ("Status", Some(format!("{}: {}", self.status, self.reason))),
            ("Server", Some(info)),
            ("Protocol", self.transport.map(|transport| format!("{} over {transport}", self.revisions.join(" and ")))),
            ("Latency", self.latency_ms.map(|millis| format!("{millis} ms"))),
            ("Sign-in", self.auth.issuer.as_ref().map(|issuer| format!("OAuth, by {issuer}"))),
            ("Also has", Some(also.into_iter().flatten().collect::<Vec<_>>().join(", "))),
        ];
        lines.into_iter().filter_map(|(label, text)| Some((label, text.filter(|text| !text.is_empty())?))).collect()
    }
}
