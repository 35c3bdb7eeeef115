//! Thirty days of outages, recoveries, deletions and changes.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Desk, SDK, changes, outcome, package, remote, repository};
use crate::home::{items, texts};
use crate::world::mcp::{Mcp, result, tool};
use crate::world::{Reply, ago, with};

const STEADY: &str = "com.stripe/steady";
const FLAKY: &str = "io.github.acme/flaky";
const NOTES: &str = "io.github.acme/notes";
const LEAVING: &str = "io.github.acme/leaving";

#[derive(Clone, Copy, PartialEq)]
enum Mood {
    Legacy,
    Modern,
    Broken,
}

fn moody() -> (Mcp, impl Fn(Mood)) {
    let mood = Arc::new(Mutex::new(Mood::Legacy));
    let own = mood.clone();
    let mcp = Mcp::with(json!([tool("add", "Adds."), tool("drop", "Drops.")]), move |method, request| {
        match (*own.lock().unwrap(), method) {
            (Mood::Broken, _) => Some(Reply::of(503, "")),
            (Mood::Modern, "server/discover") => {
                Some(result(request, json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})))
            }
            _ => None,
        }
    });
    (mcp, move |new| *mood.lock().unwrap() = new)
}

fn labels(record: &Value) -> Value {
    let outcomes: Vec<_> = (1..=9).map(|number| outcome(record, number)).collect();
    json!([
        record["status"],
        record["spec_status"],
        record["authority"],
        record["tools"],
        record["advisories"],
        outcomes
    ])
}

on_both_databases!(a_month_in_the_registry);

fn a_month_in_the_registry(desk: Desk) {
    let (world, (steady, set_steady), (flaky, set_flaky)) = (&desk.world, moody(), moody());
    let notes =
        |version: &str| with(with(package("notes", version), repository("acme/good")), json!({"version": version}));
    desk.sdk("1.20.0", "2025-11-25");
    desk.release("notes@1.0.0", NOTES, json!({SDK: "^1.0.0"}), "");
    desk.list(STEADY, remote(&steady.url));
    desk.list(FLAKY, remote(&flaky.url));
    desk.list(NOTES, notes("1.0.0"));
    desk.list(LEAVING, json!({}));
    let (mut yesterday, mut most_receipts) = ([Value::Null, Value::Null], 0);

    for day in 0..=30 {
        match day {
            3 => set_flaky(Mood::Broken),
            5 => desk.list_as(LEAVING, "deprecated", json!({})),
            8 => desk.list_as(LEAVING, "deleted", json!({})),
            10 => *steady.tools.lock().unwrap() = json!([tool("add", "Sums."), tool("juggle", "")]),
            12 => set_flaky(Mood::Legacy),
            13 => world.advisory(
                "GHSA-1",
                "npm:notes@1.0.0",
                "C:H/I:H/A:H",
                json!({"published": ago(2), "database_specific": {"severity": "MODERATE"}}),
            ),
            // Our own network: nothing answers.
            17 => {
                crate::world::SERVICES
                    .iter()
                    .for_each(|service| world.fault(service, |_, reply| Reply { is_cut: true, ..reply }));
                set_steady(Mood::Broken);
            }
            19 => {
                crate::world::SERVICES.iter().for_each(|service| world.mend(service));
                set_steady(Mood::Legacy);
            }
            21 => {
                desk.release(
                    "notes@2.0.0",
                    NOTES,
                    json!({SDK: "^1.0.0"}),
                    r#"server.tool("shout", "Shouts.", () => 1);"#,
                );
                desk.list(NOTES, notes("2.0.0"));
            }
            23 => set_steady(Mood::Modern),
            24 => world.edit("github", "repos/acme/good", |it| it["stargazers_count"] = 0.into()),
            27 => _ = world.state().documents.remove(&("github", "repos/acme/good".into())),
            _ => {}
        }
        let is_cut_off = (17..19).contains(&day);
        assert_eq!(desk.run("sync").status, if is_cut_off { 3 } else { 0 }, "day {day}");
        desk.json("refresh");
        let (steady, notes, flaky) = (desk.show(STEADY), desk.show(NOTES), desk.show(FLAKY));

        let due = match day {
            3..10 => "down",
            10..12 => "unreachable",
            _ => "working",
        };
        assert_eq!(
            [&flaky["status"], &steady["status"], &notes["status"]],
            [due, "working", "local_install"],
            "day {day}"
        );
        assert_eq!(flaky["spec_status"], "legacy", "a failed probe withdraws no label");
        match day {
            0 => {
                assert_eq!(
                    [&steady["authority"], &steady["access"], &steady["verification_method"]],
                    ["first_party", "open", "probe"]
                );
                assert_eq!([&steady["confidence"], &flaky["confidence"], &notes["confidence"]], [1.0, 0.9, 0.85]);
                assert_eq!([&steady["domain_verified"], &flaky["domain_verified"]], [true, false]);
                assert_eq!([&notes["spec_revision"], &notes["verification_method"]], ["2025-11-25", "artifact"]);
                assert_eq!(texts(&notes["tools"], "name"), ["count_words"]);
                assert_eq!(notes["counted"]["downloads"]["npm:notes"]["last_month"], 20_000);
                for source in items(&notes["sources"]) {
                    assert!(source["receipt"].is_string() && source["accessed"].is_string(), "{source}");
                }
                let stars = &notes["counted"]["repository"];
                assert!(stars["endpoint"].as_str().unwrap().ends_with("repos/acme/good") && stars["as_of"].is_string());
            }
            5 => assert_eq!(
                (outcome(&desk.show(LEAVING), 1), &desk.show(LEAVING)["deprecated"]),
                ("not_met", &json!(true))
            ),
            8 => assert!(desk.run(&format!("show {LEAVING}")).says("no server named")),
            9 | 12 => assert_eq!(desk.names("flaky"), [FLAKY]),
            10 => {
                assert_eq!(
                    (desk.names("flaky").len(), desk.names("--status unreachable")),
                    (0, vec![FLAKY.to_owned()])
                );
                let change = changes(&steady, "tools")[0];
                assert_eq!(
                    json!([change["added"], change["removed"], change["changed"]]),
                    json!([["juggle"], ["drop"], ["add"]])
                );
                assert_eq!(desk.names("juggle"), [STEADY]);
            }
            16 => {
                let advisory = &notes["advisories"][0];
                assert_eq!((outcome(&notes, 9), advisory["severity"].as_str()), ("not_met", Some("MODERATE")));
                assert!(advisory["published_at"].is_string() && advisory["fixed_at"].is_null(), "{advisory}");
                assert_eq!(changes(&notes, "correction")[0]["fact"], "record check 9");
            }
            17 | 18 => {
                assert_eq!([labels(&steady), labels(&notes)], yesterday.each_ref().map(labels));
                assert_eq!(
                    [&steady["verified_at"], &notes["counted"]],
                    [&yesterday[0]["verified_at"], &yesterday[1]["counted"]]
                );
                assert!(steady["health"]["setback"].as_str().unwrap().contains("our own network"));
                assert!(day == 17 || desk.json("status")["jobs"]["package"]["failing"] == 1);
            }
            21 => {
                assert_eq!(
                    (&notes["version"], outcome(&notes, 9), &notes["advisories"]),
                    (&json!("2.0.0"), "met", &json!([]))
                );
                assert_eq!(changes(&notes, "tools")[0]["added"], json!(["shout"]));
            }
            23 => {
                let correction = changes(&steady, "correction")[0];
                assert_eq!(
                    [&steady["spec_status"], &correction["from"], &correction["to"]],
                    ["current", "2025-11-25", "2026-07-28"]
                );
                assert!(!items(&correction["receipts"]).is_empty());
            }
            26 => {
                assert_eq!(notes["counted"]["repository"]["stars"], 0);
                assert_eq!(
                    (labels(&notes), &notes["confidence"]),
                    (labels(&yesterday[1]), &json!(0.85)),
                    "a count moves no label"
                );
            }
            30 => {
                assert_eq!(notes["counted"]["repository"]["reachable"], false);
                let path: Vec<_> = changes(&flaky, "status").iter().map(|it| it["to"].as_str().unwrap()).collect();
                assert_eq!(path, ["working", "down", "unreachable", "working"]);
                let failed =
                    |record: &Value| items(&record["health"]["days"]).iter().filter(|it| it["failed"] != 0).count();
                assert_eq!([failed(&flaky), failed(&steady)], [9, 0]);
                assert_eq!(flaky["score"]["parts"][1]["reason"], "21 of 30 probes passed in 30 days");
                assert!(flaky["health"]["last"]["latency_ms"].is_u64());
            }
            _ => {}
        }
        let receipts = desk.json("status")["receipts"].as_u64().unwrap();
        most_receipts = if day <= 4 { most_receipts.max(receipts) } else { most_receipts };
        assert!(
            day < 30 || receipts < 2 * most_receipts,
            "{receipts} receipts are kept, after {most_receipts} at first"
        );
        yesterday = [steady, notes];
        desk.pass_hours(24);
    }
    assert_cited_receipts_are_kept(&desk, &[STEADY, FLAKY, NOTES]);
}

fn assert_cited_receipts_are_kept(desk: &Desk, names: &[&str]) {
    fn cited(value: &Value, is_citation: bool) -> Vec<String> {
        match value {
            Value::String(digest) if is_citation => vec![digest.clone()],
            Value::Array(items) => items.iter().flat_map(|item| cited(item, is_citation)).collect(),
            Value::Object(fields) => {
                fields.iter().flat_map(|(key, it)| cited(it, key.starts_with("receipt"))).collect()
            }
            _ => Vec::new(),
        }
    }
    let kept: Vec<_> = super::sharing::exported(desk).into_iter().filter(|row| row[0] == "receipts").collect();
    let digests: Vec<_> = names.iter().flat_map(|name| cited(&desk.show(name), false)).collect();
    assert!(digests.len() > 20);
    for digest in digests {
        assert!(kept.iter().any(|row| row[1] == digest), "{digest} is cited, and was pruned");
    }
}
