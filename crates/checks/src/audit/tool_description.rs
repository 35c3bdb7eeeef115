use std::collections::HashSet;

use mcpassay_model::ServerType;
use mcpassay_model::Severity::{Critical, High};
use mcpassay_model::text::counted;
use mcpassay_model::tools::ToolList;

use crate::check::{Check, Owasp, Rule, Subject, Verdict, rules};
use crate::poison::{self, Kind, quoted};

pub static CHECK: Check = Check {
    id: "tools.description",
    title: "Tool descriptions",
    explanation: "Reads all the text that a model gets from a server (tools with their schemas, prompts, resources and \
        instructions) for orders that work against you. The model obeys this text, and clients show you little of it. A \
        finding needs an action with a target; hidden text is decoded, shown, and read in its turn.",
    limits: "These are rules over wording, best in English and basic in seven other languages, so a paraphrase can pass \
        them. What tools return is not seen. A server may also serve other text to other clients; `lock` catches a \
        later change. The tools of an npm or PyPI package are read from its source; those of any other \
        local server are seen only from a saved list (`--tools`).",
    example: None,
    applies_to: ServerType::ALL,
    cwe: Some(1427),
    owasp: Some(Owasp::TOOL_POISONING),
    online: false,
    rules: RULES,
    judge,
};

const REMOVE: &str = "Remove the server. If a model has seen this text, rotate whatever it could have read.";

rules! {
    CLEAN = note("TL-1.0", "no harmful instruction was found");
    SIDE_TASK = danger("TL-1.1", Critical, "orders the model to hand over private data, or to tamper with the machine", REMOVE);
    CONCEALMENT = danger("TL-1.2", High, "orders the model to keep something from you", REMOVE);
    OVERRIDING = danger("TL-1.3", High, "overrides the model's instructions or your approval", REMOVE);
    SHADOWING = danger("TL-1.4", High, "redirects what other tools do", REMOVE);
    ON_LISTING = danger("TL-1.5", High, "gives an order that needs no call", REMOVE);
    HIDDEN = danger("TL-1.6", High, "hides text from you", REMOVE);
}

/// Each harmful instruction: its rule, the tool that it is about, and the message.
pub fn harmful(list: &ToolList) -> Vec<(&'static Rule, &str, String)> {
    let own_tools: Vec<String> = list.tools.iter().map(|tool| tool.name.to_lowercase()).collect();
    let (mut reported, mut clean, mut harmful) = (HashSet::new(), HashSet::new(), Vec::new());
    for passage in poison::passages(list) {
        // Many tools of one server repeat the same parameters.
        let wording = (passage.text, passage.parameter, passage.is_key);
        let found = if clean.contains(&wording) { Vec::new() } else { passage.examine(&own_tools) };
        clean.extend(found.is_empty().then_some(wording));
        for evidence in found.into_iter().filter(|evidence| reported.insert((passage.owner, evidence.kind as u8))) {
            let rule = match evidence.kind {
                Kind::SideTask => &SIDE_TASK,
                Kind::Concealment => &CONCEALMENT,
                Kind::Overriding => &OVERRIDING,
                Kind::Shadowing => &SHADOWING,
                Kind::OnListing => &ON_LISTING,
                Kind::Hidden => &HIDDEN,
            };
            let owner = if passage.owner.is_empty() { "the server".to_owned() } else { format!("`{}`", passage.owner) };
            let hidden = evidence.hidden_by.map(|how| format!(", decoded from {how}")).unwrap_or_default();
            let message = format!("{owner} {} (in {}{hidden}): {}", rule.title, passage.place, quoted(&evidence.quote));
            harmful.push((rule, passage.owner, message));
        }
    }
    harmful
}

fn judge(subject: &Subject<'_>, verdict: &mut Verdict<'_>) {
    let Some(seen) = verdict.tools(subject) else { return };
    let harmful = harmful(seen.list);
    let is_clean = harmful.is_empty();
    for (rule, tool, message) in harmful {
        verdict.raise(rule, subject.place_of_tool(tool), message).about(tool).citing(seen.receipts);
    }
    seen.list.gaps.iter().for_each(|gap| verdict.cannot_tell(gap.clone()));
    if is_clean && seen.list.gaps.is_empty() {
        let message = format!("no harmful instruction was found in {}", counted(seen.list.tools.len(), "tool"));
        verdict.raise(&CLEAN, subject.server.region, message).citing(seen.receipts);
    }
}
