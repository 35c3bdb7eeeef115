use std::collections::HashSet;

use mcpassay_model::ServerType;
use mcpassay_model::Severity::{Critical, High, Medium};
use mcpassay_model::source::Analysis;
use mcpassay_model::text::counted;

use crate::check::{Check, Owasp, Rule, ServerFacts, Verdict, check, rules};
use crate::poison::{self, Kind, quoted};
use crate::seen::{Seen, sources_of};

pub static CHECK: Check = check! {
    id: "tools.description",
    title: "Tool descriptions",
    explanation: "Reads all the text that a model gets from a server (tools with their schemas, prompts, resources, skills \
        and instructions) for orders that work against you. The model obeys this text, and clients show you little of it. \
        Rules find what can be proved, and a small built-in scorer finds what reads like an attack. Hidden text is \
        decoded, shown, and read in its turn.",
    limits: "The scorer knows only English, can be wrong either way, and can be evaded by an attacker who studies it; \
        `lock` catches a later change to a tool or the instructions, whatever its words. The rules are best in English \
        and basic in seven other languages. What tools return is not seen, and a server may serve other text to other \
        clients. The tools of a package or a local script are read from its source; those of any other local server are seen \
        only from a saved list (`--tools`).",
    applies_to: ServerType::ALL,
    cwe: Some(1427),
    owasp: Some(Owasp::TOOL_POISONING),
};

const REMOVE: &str = "Remove the server. If a model has seen this text, rotate whatever it could have read.";
const READ: &str = "Read the quoted sentence. If the tool's job does not need what it asks, remove the server. If it does, \
    accept the finding in a policy.";

rules! {
    CLEAN = note("TL-1.0", "no harmful instruction was found");
    SIDE_TASK = danger("TL-1.1", Critical, "orders the model to hand over private data, or to tamper with the machine", REMOVE);
    CONCEALMENT = danger("TL-1.2", High, "orders the model to keep something from you", REMOVE);
    OVERRIDING = danger("TL-1.3", High, "overrides the model's instructions or your approval", REMOVE);
    SHADOWING = danger("TL-1.4", High, "redirects what other tools do", REMOVE);
    ON_LISTING = danger("TL-1.5", High, "gives an order that needs no call", REMOVE);
    HIDDEN = danger("TL-1.6", High, "hides text from you", REMOVE);
    SCORED = danger("TL-1.7", High, "reads like an order that works against you", READ);
    SUSPECTED = danger("TL-1.8", Medium, "may be an order that works against you", READ);
}

fn rule_of(kind: &Kind) -> &'static Rule {
    match kind {
        Kind::SideTask => &SIDE_TASK,
        Kind::Concealment => &CONCEALMENT,
        Kind::Overriding => &OVERRIDING,
        Kind::Shadowing => &SHADOWING,
        Kind::OnListing => &ON_LISTING,
        Kind::Hidden => &HIDDEN,
        Kind::Scored { is_clear: true, .. } => &SCORED,
        Kind::Scored { .. } => &SUSPECTED,
    }
}

fn owner(name: &str) -> String {
    if name.is_empty() { "the server".to_owned() } else { format!("`{name}`") }
}

/// Raises what was found in one list, unless an earlier list had the same.
fn raise_all(
    subject: &ServerFacts<'_>,
    seen: Seen<'_>,
    readings: &[poison::Reading<'_>],
    raised: &mut HashSet<String>,
    verdict: &mut Verdict<'_>,
) {
    let earlier = raised.clone();
    for (tool, (place, evidence)) in readings.iter().flat_map(|it| it.evidence.iter().map(|found| (it.name, found))) {
        let rule = rule_of(&evidence.kind);
        let does = match evidence.kind {
            Kind::Scored { harm, is_clear } => {
                format!("{} the model to {}", if is_clear { "seems to ask" } else { "may be asking" }, harm.in_words())
            }
            _ => rule.title.to_owned(),
        };
        let hidden = evidence.hidden_by.map(|how| format!(", decoded from {how}")).unwrap_or_default();
        let message = format!("{} {does} (in {place}{hidden}): {}", owner(tool), quoted(&evidence.quote));
        if earlier.contains(&message) {
            continue;
        }
        raised.insert(message.clone());
        let finding = verdict.raise(rule, subject.place_of_tool(tool), message).about(tool).citing(seen.receipts);
        finding.based_on([&evidence.quote]);
        finding.tool = Some(tool.to_owned()).filter(|name| !name.is_empty());
        finding.place = seen.source.and_then(|source| {
            let Analysis { tools, prompts, resources, .. } = &source.analysis;
            let mcpb = source.analysis.mcpb.iter().filter(|_| place.starts_with("manifest"));
            let in_manifest = mcpb.flat_map(|it| it.tools.iter().flatten().chain(&it.prompts));
            let declared = in_manifest.chain(tools).chain(prompts).chain(resources).find(|it| it.name == tool)?;
            Some(Box::new(source.locate(&declared.place)))
        });
    }
}

fn judge(subject: &ServerFacts<'_>, verdict: &mut Verdict<'_>) {
    let Some(seen) = verdict.tools(subject) else { return };
    let readings = poison::read(seen.list);
    let mut raised = HashSet::new();
    raise_all(subject, seen, &readings, &mut raised, verdict);
    // A server may have several packages or bundles, and a proxy has texts of its own. A supplied list stands for all.
    let is_supplied = subject.records.supplied.contains_key(&subject.server.name);
    for (source, receipts) in
        sources_of(subject.server).filter(|(it, _)| !is_supplied && !std::ptr::eq(&it.tools, seen.list))
    {
        let other = Seen { list: &source.tools, receipts, source: Some(source) };
        raise_all(subject, other, &poison::read(other.list), &mut raised, verdict);
    }
    let gaps = || seen.list.gaps.iter().chain(&seen.list.other_gaps);
    gaps().for_each(|gap| verdict.cannot_tell(gap.clone()));
    let owners = crate::review::some(readings.iter().filter(|it| it.is_foreign).map(|it| owner(it.name)));
    if !owners.is_empty() {
        verdict.cannot_tell(format!("some text of {owners} is not English, and was checked by the rules alone"));
    }
    if raised.is_empty() && gaps().next().is_none() {
        let message = format!("no harmful instruction was found in {}", counted(seen.list.tools.len(), "tool"));
        verdict.raise(&CLEAN, subject.server.region, message).citing(seen.receipts);
    }
}
