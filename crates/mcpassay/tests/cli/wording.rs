//! `verify` of a bundle that another release worded.

use std::collections::BTreeSet;

use mcpassay::formats::json::prose::{SENTENCES, SERVED};
use mcpassay_model::text::{change_strings, listed};
use serde_json::{Value, json};

use crate::bundles::{unpack, verify};
use crate::review_verdicts::folder;
use crate::world::archives::FLAWED;

/// Names, ids, times and quotations, which no release words.
const VALUES: &str = "against argument artifact at bind check_id checked_at checklist_id client commands commit credentials cwe \
    dependencies description different digest dimension empty_paths excerpt expires file files fingerprint folder hash host id \
    foreign identity image indirect instructions issuer kind library lowered_by name named names oldest only_published other_packages \
    owasp own_models own_verdict package path program project published receipts release remotes repository resolved \
    reviewed_at revision revisions rubric_version secrets_seal service services set_by sha256 shared_with sink source status \
    subject target tool tools_hash topic transport unresolved_core_checks url verdict version";
/// Sentences that change only with `analysis::VERSION`.
const OF_THE_ANALYSIS: &str = "gap guard note text_gaps tool_gaps";
/// Ours unless the user typed them.
const TERMS: &str = "data_scope deployment launch";

fn is_free_text(schema: &Value) -> bool {
    let is_string = schema["type"] == "string" || schema["type"][0] == "string";
    (is_string && schema.get("enum").or(schema.get("const")).is_none()) || schema.get("items").is_some_and(is_free_text)
}

fn text_members(schema: &Value, found: &mut BTreeSet<String>) {
    let members = schema["properties"].as_object().into_iter().flatten();
    found.extend(members.filter(|(_, it)| is_free_text(it)).map(|(name, _)| name.clone()));
    match schema {
        Value::Object(parts) => parts.values().for_each(|part| text_members(part, found)),
        Value::Array(parts) => parts.iter().for_each(|part| text_members(part, found)),
        _ => {}
    }
}

/// The same in a report, some of whose maps have no schema.
fn members_with_words(key: &str, value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::String(text) if text.contains(' ') => _ = found.insert(key.to_owned()),
        Value::Array(items) => items.iter().for_each(|item| members_with_words(key, item, found)),
        Value::Object(members) if !listed(SERVED, key) => {
            members.iter().for_each(|(key, member)| members_with_words(key, member, found));
        }
        _ => {}
    }
}

#[test]
fn every_text_in_a_report_is_classified_once() {
    let mut members = BTreeSet::new();
    for command in ["audit", "check", "probe", "review"] {
        let path = format!("{}/../../schemas/{command}.schema.json", env!("CARGO_MANIFEST_DIR"));
        text_members(&serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap(), &mut members);
    }
    members_with_words("", &review_in_other_words("")["report"], &mut members);
    assert!(["data_scope", "next_step", "obstacles", "label"].iter().all(|name| members.contains(*name)));
    let classes = [SENTENCES, SERVED, VALUES, OF_THE_ANALYSIS, TERMS];
    members.retain(|name| classes.iter().filter(|class| listed(class, name)).count() != 1);
    assert_eq!(members, BTreeSet::new());
}

fn review_in_other_words(flags: &str) -> Value {
    let home = folder(FLAWED);
    assert_eq!(home.run(&format!("review --offline s --bundle b {flags}")).status, 1);
    let mut bundle = unpack(&home.project.join("b"));
    bundle["versions"]["wording"] = 0.into();
    bundle
}

/// The status of `verify` once these words are others throughout the report.
fn status_without(bundle: &Value, words: &Value) -> i32 {
    let (mut reworded, words) = (bundle.clone(), words.as_str().unwrap());
    change_strings(&mut reworded["report"], &|text| text.replace(words, "other words"));
    // A ledger's target is a stored form, which no release words.
    for ledger in ["evaluation", "result"] {
        reworded["report"][ledger]["target"] = bundle["report"][ledger]["target"].clone();
    }
    assert_ne!(&reworded, bundle);
    verify(&reworded).status
}

#[test]
fn our_defaults_may_be_reworded_but_not_what_the_user_typed() {
    let ours = review_in_other_words("");
    let typed = review_in_other_words("--deployment laptop7 --launch start7 --data-scope notes7");
    for name in TERMS.split(' ') {
        assert_eq!(status_without(&ours, &ours["report"]["target"][name]), 0, "{name}");
        assert_eq!(status_without(&typed, &typed["report"]["target"][name]), 1, "{name}");
    }
    for pointer in ["/evaluation/checks/2/evidence/0/seal", "/data_map/0/destination", "/data_map/0/data"] {
        let mut reworded = ours.clone();
        *reworded["report"].pointer_mut(pointer).unwrap() = "other words".into();
        assert_eq!(verify(&reworded).status, 0, "{pointer}");
    }
}

#[test]
fn the_words_of_a_server_a_policy_and_a_reviewer_are_kept() {
    let mut report = json!({
        "tools": [{"definition": {"title": "served"}}],
        "findings": [{"message": "ours", "metadata": {"accepted": {"reason": "excused", "policy": "p.toml"}}}],
        "judgments": [{"by": "mcpassay"}, {"by": "reviewer"}],
        "evaluation": {"checks": [{"reason": "ours"}, {"reason": "graded"}]},
    });
    mcpassay::formats::json::prose::blank(&mut report, &Default::default());
    let kept = ["served", "excused", "graded", "ours"].map(|word| report.to_string().contains(word));
    assert_eq!(kept, [true, true, true, false]);
}
