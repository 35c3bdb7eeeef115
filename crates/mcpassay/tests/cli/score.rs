//! `score`.

use serde_json::{Value, json};

use crate::home::Home;

fn template(home: &Home) -> Value {
    home.run("score --template").json()
}

#[test]
fn the_template_is_valid_once_it_has_a_revision() {
    let (home, mut ledger) = (Home::new(), template(&Home::new()));
    assert!(home.run_with_input("score -", ledger.to_string()).says("target.revision: must be a whole commit"));
    ledger["target"]["revision"] = "A".repeat(64).into();
    let result = home.run_with_input("score --json -", format!("\u{feff}// a comment\r\n{ledger}")).json();
    assert_eq!(
        [&result["verdict"], &result["score"], &result["status_counts"]],
        [&json!("INCOMPLETE"), &Value::Null, &json!({"unknown": 14})]
    );
    assert!(home.run_with_input("score --markdown -", ledger.to_string()).out.starts_with("# INCOMPLETE\n"));
}

#[test]
fn every_fault_is_told_at_once_with_its_place() {
    let home = Home::new();
    home.write(
        "l.json",
        r#"{"rubric_version": "2",
"target": {"identity": " ", "transport": "stdio", "review_basis": "hosted_docs", "revision": "docs", "revision": "b"},
"checks": [
{"id": "security.inputs", "status": "fail", "severity": "medium", "reason": "r", "evidence": [], "weight": 1},
{"id": "security.inputs", "status": "pass", "severity": "none", "reason": "r", "evidence": [
{"source": "a", "detail": "d", "line_start": 3.0}, {"source": "a", "line_end": 2}, {"source": "a", "detail": "d", "line_start": 3, "line_end": 2}]},
{"id": "supply.launch", "status": "not_applicable", "severity": "grave", "reason": "r", "evidence": [{"source": "a", "detail": "d", "own": 1}]}]}"#,
    );
    let run = home.run("score l.json");
    let places: Vec<_> = run
        .err
        .lines()
        .filter_map(|line| line.strip_prefix("l.json:"))
        .map(|line| {
            let parts: Vec<_> = line.split(':').collect();
            format!("{}{}", parts[0], parts[2])
        })
        .collect();
    let expected = [
        "1 rubric_version",
        "2 target",
        "2 target.identity",
        "2 target.transport",
        "2 target.revision",
        "4 checks[0].severity",
        "4 checks[0].evidence",
        "4 checks[0].weight",
        "5 checks[1].id",
        "5 checks[1].status",
        "6 checks[1].evidence[0].line_start",
        "6 checks[1].evidence[1]",
        "6 checks[1].evidence[1].line_end",
        "6 checks[1].evidence[2].line_end",
        "7 checks[2].status",
        "7 checks[2].severity",
    ];
    assert_eq!(places, expected, "{}", run.err);
    assert!(run.status == 2 && run.out.is_empty());
}

#[test]
fn an_odd_or_repeated_key_is_named_once_and_as_written() {
    let run = Home::new().run_with_input("score -", r#"{"target/revision": 1, "7": 1, "7": 2, "7": 3}"#);
    assert!(run.says(r#"1:21: "target/revision": is not allowed"#), "{}", run.err);
    assert_eq!(run.err.matches(" 7: is given more than once").count(), 1);
}
