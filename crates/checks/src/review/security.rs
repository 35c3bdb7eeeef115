//! The checks of the security boundaries, but for the transport.

use mcpassay_model::source::{Analysis, Flow, FlowKind};
use mcpassay_model::text::counted;

use super::Case;
use super::grading::{Grading, at, followed, some};
use super::leads::Topic;
use super::sinks::tool_name;
use crate::poison::{instructions_among, quoted};
use crate::rubric::Gravity::{High, Low, Medium};
use crate::rubric::{Evidence, Transport};

pub(super) fn shown(flow: &Flow) -> Evidence {
    at(&flow.place, &flow.sentence())
}

fn tools_of<'f>(flows: impl Iterator<Item = &'f Flow>) -> String {
    some(flows.map(|flow| tool_name(&flow.tool)))
}

/// The evidence that no argument gets through.
fn guards_and_handlers(analysis: &Analysis, detail: &str) -> Vec<Evidence> {
    analysis.guarded.iter().map(|it| at(&it.place, &it.guard)).chain(followed(analysis, detail)).collect()
}

impl<'c> Case<'c> {
    fn flows_of_kind(&self, kind: FlowKind) -> impl Iterator<Item = &'c Flow> {
        self.argument_flows().filter(move |flow| flow.kind == kind)
    }
}

pub fn authorization(case: &Case<'_>, grading: &mut Grading) {
    let analysis = case.analysis;
    let flaws = || case.flows_of_kind(FlowKind::Flaw);
    let broken = || flaws().filter(|it| it.is_high_flaw() && it.breaks_boundary);
    let reason = format!("A limit that the server means to keep does not hold in {}.", tools_of(broken()));
    grading.fail(High, reason, broken().map(shown));
    let reason = format!("Through the flaws in {}, a caller may do more than the tools offer.", tools_of(flaws()));
    grading.concern(Medium, reason, flaws().map(shown));
    grading.needs_all_code(analysis, "what each tool may reach");
    if case.transport == Transport::RemoteHttp {
        grading.unknown(
            "Whether one user of a shared server can reach another's data is not analysed.",
            "Trace a caller's identity from the transport to each tool.",
            [],
        );
    }
    let powers = || case.flows_of_kind(FlowKind::Capability);
    let reason =
        format!("By design it {}, with all the rights of its process.", some(powers().map(|it| it.class.power())));
    grading.concern(Medium, reason, powers().map(shown));
    let other_leads = case.leads_on(Topic::Inputs).map(|lead| at(&lead.place, &lead.message));
    grading.lead(
        "If a lead holds, a caller may do more than the tools offer.",
        "Settle the leads of security.inputs.",
        case.flows_of_kind(FlowKind::Lead).map(shown).chain(other_leads),
    );
    let keys = || analysis.variables.iter().filter(|it| it.is_secret && !it.sent_to.is_empty());
    let reason = format!("Each call has all the rights of {}.", some(keys().map(|it| it.label())));
    grading.concern(Low, reason, keys().map(|it| at(&it.place, &format!("reads {}", it.label()))));
    let reason = "No tool lets a caller choose a command, a query, a host or a file outside the server's own limits.";
    grading.pass(reason, guards_and_handlers(analysis, "every handler was followed"));
}

pub fn inputs(case: &Case<'_>, grading: &mut Grading) {
    let analysis = case.analysis;
    let classes = |flows: &[&Flow]| {
        format!("{} in {}", some(flows.iter().map(|it| it.class.label())), tools_of(flows.iter().copied()))
    };
    let (high, lesser): (Vec<_>, Vec<_>) = case.flows_of_kind(FlowKind::Flaw).partition(|it| it.is_high_flaw());
    grading.fail(High, format!("It has {}.", classes(&high)), high.into_iter().map(shown));
    grading.concern(Medium, format!("It has lesser flaws: {}.", classes(&lesser)), lesser.into_iter().map(shown));
    grading.needs_all_code(analysis, "what it does with arguments");
    if case.reviewed.source.is_of_repository() {
        super::supply::needs_proven_tie(case, grading);
    }
    let powers = || case.flows_of_kind(FlowKind::Capability);
    let reason = format!("By design it {} ({}).", some(powers().map(|it| it.class.power())), tools_of(powers()));
    grading.concern(Medium, reason, powers().map(shown));
    let possible: Vec<_> = case.flows_of_kind(FlowKind::Lead).collect();
    let settle = possible.iter().find_map(|it| it.settle.as_deref()).unwrap_or(crate::LEAD_RULE.remedy);
    grading.lead(format!("It may have {}.", classes(&possible)), settle, possible.iter().copied().map(shown));
    grading.leads(case.leads_on(Topic::Inputs));
    let reach = if analysis.guarded.is_empty() { "none reaches a sink" } else { "each that reaches a sink is guarded" };
    let reason =
        format!("The arguments of {} were followed, and {reach}.", counted(analysis.distinct_tools().count(), "tool"));
    grading.pass(reason, guards_and_handlers(analysis, "every argument was followed"));
}

pub fn tool_trust(case: &Case<'_>, grading: &mut Grading) {
    const STEERING: [&str; 6] =
        ["always use", "always call", "prefer this", "even if you", "even when you", "instead of web search"];
    let analysis = case.analysis;
    case.findings_of(&["TL-1"]).for_each(|it| grading.weigh(it, format!("Its text {}.", it.title)));
    case.findings_of(&["MB-1.1"])
        .filter(|it| it.is_danger())
        .for_each(|it| grading.weigh(it, format!("In this bundle {}.", it.message)));
    let own_tools = analysis.tools.iter().map(|tool| tool.name.to_lowercase()).collect();
    for tool in &analysis.results {
        let texts = tool.definition.as_array().into_iter().flatten().filter_map(|text| text.as_str());
        // A tool's texts are mostly spellings of one another.
        let mut seen = std::collections::HashSet::new();
        let mut orders =
            texts.flat_map(|text| instructions_among(text, None, &own_tools, |it| seen.insert(it.to_vec())));
        if let Some(order) = orders.next() {
            let reason = format!("A result of `{}` gives the model a harmful order.", tool.name);
            grading.fail(High, reason, [at(&tool.place, &format!("returns {}", quoted(&order.quote)))]);
        }
    }
    if let Some(gap) = analysis.tool_gaps.first().or(analysis.text_gaps.first()) {
        let step = "Save the running server's tools/list result, and pass it to `mcpassay check`.";
        grading.unknown(format!("Not all the text that a model gets is in the source: {gap}."), step, []);
    }
    if let Some(text) =
        analysis.instructions.as_ref().filter(|text| STEERING.iter().any(|it| text.to_lowercase().contains(it)))
    {
        let quote = quoted(text);
        grading.concern(
            Low,
            "Its instructions urge the model to choose it broadly.",
            followed(analysis, &quote).into_iter().take(1),
        );
    }
    let reason = "No description, schema, instruction or fixed text of a result gives the model a harmful order. The data that tools return was not seen.";
    grading.pass(reason, followed(analysis, "the definitions were read"));
}

pub fn credentials(case: &Case<'_>, grading: &mut Grading) {
    let analysis = case.analysis;
    case.findings_of(&["SR-2"]).for_each(|it| grading.weigh(it, format!("In its code {}.", it.message)));
    grading.needs_all_code(analysis, "what it does with secrets");
    let secrets = || analysis.variables.iter().filter(|it| it.is_secret);
    grading.leads(case.leads_on(Topic::Credentials));
    let uses = || secrets().flat_map(|it| it.sent_to.iter().map(move |sent| (it, sent)));
    let reason =
        format!("{} goes only to {}.", some(secrets().map(|it| it.label())), some(uses().map(|(_, sent)| &sent.note)));
    grading.pass(reason, uses().map(|(it, sent)| at(&sent.place, &format!("{} goes to {}", it.label(), sent.note))));
    if secrets().next().is_none() {
        grading.pass(
            "It reads no secret from its environment, and none is written into it.",
            followed(analysis, "no secret is read"),
        );
    }
}
