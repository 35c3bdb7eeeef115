//! The JSON report of a review.

use std::collections::BTreeMap;

use jiff::Timestamp;
use mcpassay_checks::review::abilities::Ability;
use mcpassay_checks::review::comparison::{CodeMatch, Comparison};
use mcpassay_checks::review::guidance::DataRoute;
use mcpassay_checks::review::leads::Lead;
use mcpassay_checks::review::telemetry::Telemetry;
use mcpassay_checks::review::{Judge, Material};
use mcpassay_checks::rubric::{self, Grade, Ledger, Outcome, Verdict};
use mcpassay_model::NotChecked;
use mcpassay_model::source::{
    self, Flow, Guarded, LockFile, Manifest, OutsideCall, Remark, SourceFile, Transport, Variable,
};
use mcpassay_model::tools::ProbeStatus;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{Finding, Lookups, VERSION, findings, lookups};
use crate::report::{self, Report, ServerReport};

#[derive(Serialize, JsonSchema)]
pub struct Review<'r> {
    version: &'static str,
    reviewed_at: Timestamp,
    target: Target<'r>,
    tools: Vec<Declared<'r>>,
    tools_complete: bool,
    tool_gaps: &'r [String],
    text_gaps: &'r [String],
    prompts: Vec<Declared<'r>>,
    resources: Vec<Declared<'r>>,
    instructions: Option<&'r str>,
    abilities: &'r [Ability],
    flows: &'r [Flow],
    leads: &'r [Lead],
    guarded: &'r [Guarded],
    flow_gaps: &'r [Remark],
    facts: Facts<'r>,
    files: &'r [SourceFile],
    findings: Vec<Finding<'r>>,
    not_checked: &'r [NotChecked],
    evaluation: &'r Ledger,
    result: &'r Outcome,
    own_verdict: Option<Verdict>,
    judgments: Vec<Judgment<'r>>,
    verdict_by_transport: BTreeMap<&'static str, Verdict>,
    obstacles: &'r [String],
    telemetry: Option<&'r Telemetry>,
    data_map: &'r [DataRoute],
    precautions: &'r [String],
    set_up: &'r [String],
    comparison: Option<&'r Comparison>,
    policy: Vec<String>,
    incomplete: &'r [String],
    lookups: Lookups<'r>,
}

#[derive(Serialize, JsonSchema)]
struct Target<'r> {
    identity: &'r str,
    kind: Material,
    revision: &'r str,
    manifest: &'r Manifest,
    transport: rubric::Transport,
    launch: &'r str,
    deployment: &'r str,
    data_scope: &'r str,
    own_models: &'r [String],
    published: Option<&'r CodeMatch>,
    receipts: &'r [String],
    /// The dependencies that were reviewed with it.
    followed: &'r [source::Followed],
    unfollowed: &'r [source::Unfollowed],
    proxy: Option<Proxy<'r>>,
    /// For a compiled program or an image: which source was read, and what ties the two.
    built: Option<&'r source::Built>,
}

#[derive(Serialize, JsonSchema)]
struct Proxy<'r> {
    #[serde(flatten)]
    code: &'r source::Proxy,
    /// Of the probe of its address, with the names of the tools that it listed.
    status: Option<ProbeStatus>,
    reason: Option<&'r str>,
    tools: Vec<&'r str>,
    receipts: &'r [String],
}

impl<'r> Proxy<'r> {
    fn of(code: &'r source::Proxy, report: &'r Report) -> Self {
        let probe = code.url.as_ref().and_then(|url| report.records.probes.get(url));
        let tools = probe.iter().flat_map(|it| &it.tools).flat_map(|list| &list.tools);
        Self {
            code,
            status: probe.map(|it| it.status),
            reason: probe.map(|it| it.reason.as_str()),
            tools: tools.map(|tool| tool.name.as_str()).collect(),
            receipts: probe.map_or(&[], |it| &it.receipts),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Declared<'r> {
    name: &'r str,
    file: &'r str,
    line: u32,
    column: u32,
    definition: &'r Value,
}

#[derive(Serialize, JsonSchema)]
struct Facts<'r> {
    transports: &'r [Transport],
    side_listeners: &'r [Remark],
    hooks: &'r [Remark],
    lock: Option<&'r LockFile>,
    variables: &'r [Variable],
    calls: &'r [OutsideCall],
    handoffs: &'r [Remark],
    named_hosts: &'r [Remark],
    telemetry: &'r [Remark],
    secrets: &'r [Remark],
    logged_arguments: &'r [Remark],
}

#[derive(Serialize, JsonSchema)]
struct Judgment<'r> {
    id: &'r str,
    by: Judge,
    next_step: Option<&'r str>,
    replaced: Option<&'r Grade>,
}

fn declared(source::Declared { name, place, definition }: &source::Declared) -> Declared<'_> {
    Declared { name, file: &place.file, line: place.line, column: place.column, definition }
}

impl<'r> Review<'r> {
    pub(super) fn of(report: &'r Report, server: &'r ServerReport, review: &'r report::Review) -> Self {
        let (reviewed, conclusion) = (&review.acquired.reviewed, &review.conclusion);
        let (analysis, scope) = (&reviewed.source.analysis, &conclusion.scope);
        let judgments = conclusion.grades.iter().map(|it| Judgment {
            id: &it.grade.id,
            by: it.judge,
            next_step: it.next_step.as_deref(),
            replaced: it.replaced.as_ref(),
        });
        Self {
            version: VERSION,
            reviewed_at: report.clock,
            target: Target {
                identity: &reviewed.identity,
                kind: reviewed.material,
                revision: &reviewed.revision,
                manifest: &analysis.manifest,
                transport: scope.transport,
                launch: &scope.launch,
                deployment: &scope.deployment,
                data_scope: &scope.data,
                own_models: &review.models,
                published: reviewed.published.as_ref(),
                receipts: &reviewed.receipts,
                followed: &reviewed.source.followed,
                unfollowed: &reviewed.source.unfollowed,
                proxy: analysis.proxy.as_ref().map(|proxy| Proxy::of(proxy, report)),
                built: reviewed.source.built.as_ref(),
            },
            tools: analysis.distinct_tools().map(declared).collect(),
            tools_complete: analysis.tool_gaps.is_empty() && analysis.files.iter().any(|it| it.is_code),
            tool_gaps: &analysis.tool_gaps,
            text_gaps: &analysis.text_gaps,
            prompts: analysis.prompts.iter().map(declared).collect(),
            resources: analysis.resources.iter().map(declared).collect(),
            instructions: analysis.instructions.as_deref(),
            abilities: &conclusion.abilities,
            flows: &analysis.flows,
            leads: &conclusion.leads,
            guarded: &analysis.guarded,
            flow_gaps: &analysis.flow_gaps,
            facts: Facts {
                transports: &analysis.transports,
                side_listeners: &analysis.side_listeners,
                hooks: &analysis.hooks,
                lock: analysis.lock.as_ref(),
                variables: &analysis.variables,
                calls: &analysis.calls,
                handoffs: &analysis.handoffs,
                named_hosts: &analysis.named_hosts,
                telemetry: &analysis.telemetry,
                secrets: &analysis.secrets,
                logged_arguments: &analysis.logged_arguments,
            },
            files: &analysis.files,
            findings: findings(report, server),
            not_checked: &server.judgement.not_checked,
            evaluation: &conclusion.ledger,
            result: &conclusion.outcome,
            own_verdict: conclusion.own_verdict,
            judgments: judgments.collect(),
            verdict_by_transport: conclusion
                .by_transport
                .iter()
                .map(|(it, verdict)| (it.into_str(), *verdict))
                .collect(),
            obstacles: &conclusion.obstacles,
            telemetry: conclusion.telemetry.as_ref(),
            data_map: &conclusion.data_map,
            precautions: &conclusion.precautions,
            set_up: &conclusion.set_up,
            comparison: review.acquired.comparison.as_ref(),
            policy: report.policy_lines().iter().map(|(label, text)| format!("{label}: {text}")).collect(),
            incomplete: &report.outcome.incomplete,
            lookups: lookups(report),
        }
    }
}
