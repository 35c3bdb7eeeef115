//! A review as SARIF 2.1.0, with each flow's steps as a code flow.

use std::collections::{BTreeMap, HashMap};

use mcpassay_checks::place_of;
use mcpassay_model::source::Place;
use mcpassay_model::{Finding, Severity};
use serde_json::{Value, json};

use crate::report::sarif::{SCHEMA_URL, driver, encoded, fingerprint, level, message, rule_id};
use crate::review::Review;

fn location(place: &Place) -> Value {
    let length = place.excerpt.get(place.marked.0..place.marked.1).map_or(0, |it| it.chars().count()) as u32;
    let region =
        json!({"startLine": place.line, "startColumn": place.column, "endColumn": place.column + length.max(1)});
    json!({"physicalLocation": {"artifactLocation": {"uri": encoded(place.file.as_ref())}, "region": region}})
}

pub fn document(review: &Review) -> Value {
    let analysis = &review.source.analysis;
    let flows: HashMap<_, _> =
        analysis.flows.iter().map(|it| ((it.sentence(), &it.place.file, it.place.line, it.place.column), it)).collect();
    let is_flow = |it: &Finding| it.check_id == "source.flows" && it.file > 0;
    let shown: Vec<_> =
        review.judgement.findings.iter().filter(|it| it.severity >= Severity::Medium || is_flow(it)).collect();
    let mut rules = BTreeMap::new();
    shown.iter().for_each(|finding| _ = rules.entry(rule_id(finding)).or_insert(*finding));
    let whole = Some(&analysis.manifest.file).filter(|it| !it.is_empty()).or(analysis.files.first().map(|it| &it.path));
    let mut seen = HashMap::new();
    let results = shown.iter().map(|finding| {
        let place =
            place_of(analysis, finding).unwrap_or_else(|| Place::of_file(whole.map_or("target", String::as_str)));
        let flow = flows
            .get(&(finding.message.to_string(), &place.file, place.line, place.column))
            .filter(|_| is_flow(finding));
        let mut result = json!({
            "ruleId": rule_id(finding),
            "ruleIndex": rules.keys().position(|id| *id == rule_id(finding)),
            "level": level(finding),
            "message": message(format!("{}. {}", finding.message, finding.remediation).trim_end()),
            "locations": [location(flow.map_or(&place, |it| &it.place))],
            "partialFingerprints": {"mcpassay/v1": fingerprint(finding, &place.file, "", &mut seen)},
            "properties": {"check": finding.check_id, "severity": finding.severity, "advice": finding.advice},
        });
        if let Some(flow) = flow {
            let steps = flow.steps.iter().map(|step| {
                let mut place = location(&step.place);
                place["message"] = message(&step.note);
                json!({"location": place})
            });
            result["codeFlows"] = json!([{"threadFlows": [{"locations": steps.collect::<Vec<_>>()}]}]);
        }
        if let Some(accepted) = &finding.accepted {
            result["suppressions"] =
                json!([{"kind": "external", "status": "accepted", "justification": accepted.reason}]);
        }
        result
    });
    let results: Vec<_> = results.collect();
    let gaps = review.judgement.not_checked.iter().map(|gap| json!({"level": "warning", "message": message(&format!("{} was not checked: {}", gap.check_id, gap.reason))}));
    let run = json!({
        "tool": driver(&rules),
        "columnKind": "unicodeCodePoints",
        "invocations": [{
            "executionSuccessful": review.gate.incomplete.is_empty(),
            "exitCode": review.gate.exit as u8,
            "toolExecutionNotifications": gaps.collect::<Vec<_>>(),
        }],
        "properties": {"target": review.source.identity, "revision": review.source.revision, "verdict": review.outcome.verdict},
        "results": results,
    });
    json!({"$schema": SCHEMA_URL, "version": "2.1.0", "runs": [run]})
}
