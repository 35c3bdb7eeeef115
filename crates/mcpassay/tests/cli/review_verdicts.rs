//! `review`: the ledger, its scope, a reviewer's grades, and the reports.

use serde_json::{Value, json};

use crate::home::{Home, items};
use crate::online::HIGH;
use crate::world::World;
use crate::world::archives::{FLAWED, SOUND, server};

pub fn grade(report: &Value, id: &str) -> String {
    let check = items(&report["result"]["checks"]).iter().find(|check| check["id"] == id).unwrap();
    format!("{} {}", check["status"].as_str().unwrap(), check["severity"].as_str().unwrap())
}

pub fn folder(registrations: &str) -> Home {
    let home = Home::new();
    home.write("s/index.js", server(registrations));
    home
}

pub fn review(home: &Home, flags: &str) -> Value {
    home.run(&format!("review --offline --json s {flags}")).json()
}

#[test]
fn the_launch_the_transport_and_the_data_scope_are_taken_from_the_flags() {
    let home = folder(SOUND);
    assert_eq!(review(&home, "--launch=--http")["target"]["transport"], "local_http");
    assert_eq!(review(&home, "--transport remote_http")["target"]["transport"], "remote_http");
    assert_eq!(review(&home, "--data-scope all")["target"]["data_scope"], "all");
}

#[test]
fn an_ordinary_release_gets_a_verdict_and_a_ledger_that_the_calculator_takes() {
    let world = World::new();
    world.npm_server("1.0.0", &server(SOUND));
    world.entry("io.github.acme/notes", &["npm:notes@1.0.0"], json!({}));
    let home = world.home(json!({}));
    let run = home.run("review --json --bundle b npm:notes");
    let report = run.json();
    assert_eq!(
        (run.status, &report["result"]["verdict"]),
        (0, &json!("NO MAJOR RISKS IDENTIFIED")),
        "{}",
        report["evaluation"]
    );
    assert_eq!(grade(&report, "supply.launch"), "concern low");
    let mut scored = home.run_with_input("score --json -", report["evaluation"].to_string()).json();
    scored.as_object_mut().unwrap().remove("schema");
    assert_eq!(scored, report["result"]);
    assert_eq!(home.run("verify b").status, 0);
    assert!(home.run("review npm:notes --launch notes").says("does not pin this version"));
}

#[test]
fn a_known_advisory_fails_a_release_whatever_its_code_shows() {
    let world = World::new();
    world.npm_server("1.0.0", &server(SOUND));
    world.advisory("GHSA-1", "npm:notes@1.0.0", HIGH, json!({}));
    let report = world.home(json!({})).run("review --json npm:notes").json();
    assert_eq!(
        (grade(&report, "supply.dependencies"), &report["result"]["verdict"]),
        ("fail high".into(), &json!("NOT RECOMMENDED"))
    );
}

#[test]
fn a_failed_lookup_passes_nothing() {
    let world = World::new();
    world.npm_server("1.0.0", &server(SOUND));
    ["osv", "github"].into_iter().for_each(|service| world.fault(service, |_, _| crate::world::Reply::of(400, "")));
    let report = world.home(json!({})).run("review --json npm:notes").json();
    assert_eq!(["supply.dependencies", "reliability.maintenance"].map(|id| grade(&report, id)), ["unknown none"; 2]);
}

#[test]
fn a_trees_own_lock_file_decides_its_dependencies() {
    let world = World::new();
    ["left@1.0.0", "left@1.5.0"].iter().for_each(|id| world.npm(id, json!({})));
    world.advisory("GHSA-2", "npm:left@1.0.0", HIGH, json!({}));
    let home = world.home(json!({}));
    home.write("s/index.js", server(SOUND));
    home.write("s/package.json", r#"{"name": "unpublished", "version": "1.0.0", "dependencies": {"left": "^1.0.0"}}"#);
    assert_eq!(grade(&home.run("review --json s").json(), "supply.dependencies"), "pass none");
    home.write("s/package-lock.json", r#"{"packages": {"node_modules/left": {"version": "1.0.0"}}}"#);
    assert_eq!(grade(&home.run("review --json s").json(), "supply.dependencies"), "concern medium");
    assert!(world.requests("osv").iter().all(|request| !request.body.contains("unpublished")));
}

#[test]
fn the_verdict_over_each_transport_is_reported() {
    let http = r#"import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
        import express from "express";
        if (process.env.HTTP) express().post("/mcp", () => server.connect(new StreamableHTTPServerTransport())).listen(80);"#;
    let home = folder(&format!("{SOUND}\n{http}"));
    assert_eq!(
        review(&home, "")["verdict_by_transport"],
        json!({"stdio": "REVIEWED WITH LIMITATIONS", "local_http": "NOT RECOMMENDED"})
    );
}

#[test]
fn a_url_starts_a_ledger_from_documents_and_contacts_nothing() {
    let world = World::new();
    let home = world.home(json!({}));
    home.write("privacy.md", "# Privacy\nWe retain requests for 30 days.\n");
    let report = home.run(&format!("review --json http://{}/mcp --docs privacy.md", world.addresses["npm"])).json();
    assert!(world.state().requests.is_empty());
    assert_eq!(
        (&report["evaluation"]["target"]["review_basis"], &report["result"]["verdict"]),
        (&json!("hosted_docs"), &json!("INCOMPLETE"))
    );
    assert_eq!(report["evaluation"]["checks"][7]["evidence"][0]["line_start"], 2);
    assert_eq!(home.run_with_input("score -", report["evaluation"].to_string()).status, 0);
    assert_eq!(
        grade(&home.run("review --offline --json http://mcp.example.com/").json(), "security.transport"),
        "fail high"
    );
}

#[test]
fn a_ledger_of_an_earlier_release_fits_its_own_terms_and_no_others() {
    const FILES: &str = "launch: these files, as they are";
    const REACH: &str = "reach: all that this user's account and the given secrets can reach";
    let home = folder(SOUND);
    let hosted = format!("hosted, for several users; {FILES}; reach: whatever the account that signs in can reach");
    for (flags, stored) in [
        ("", format!("one user's own machine; {FILES}; {REACH}")),
        ("--transport remote_http", hosted),
        ("--deployment Laptop", format!("laptop; {FILES}; {REACH}")),
    ] {
        let mut ledger = review(&home, flags)["evaluation"].take();
        ledger["target"]["deployment"] = stored.into();
        home.write("l.json", ledger.to_string());
        let run = |more: &str| home.run(&format!("review --offline s --ledger l.json {flags} {more}"));
        assert_eq!(run("--json").json()["result"], review(&home, flags)["result"], "{flags}");
        for refused in ["--launch other", "--data-scope other"].map(run) {
            assert!(refused.status == 2 && refused.says("target.deployment"), "{flags}: {}", refused.err);
        }
    }
}

#[test]
fn a_reviewers_grade_is_marked_and_a_ledger_that_does_not_fit_is_refused() {
    let home = folder(FLAWED);
    let mut ledger = review(&home, "")["evaluation"].take();
    let evidence = json!([{"source": "index.js", "detail": "Read.", "line_start": 6}]);
    ledger["checks"][2] =
        json!({"id": "security.inputs", "status": "pass", "severity": "none", "reason": "Read.", "evidence": evidence});
    home.write("l.json", ledger.to_string());
    let judgments = &review(&home, "--ledger l.json")["judgments"];
    assert_eq!(
        [&judgments[1]["by"], &judgments[2]["by"], &judgments[2]["replaced"]["status"]],
        ["mcpassay", "reviewer", "fail"]
    );
    let run = |flags: &str| home.run(&format!("review --offline s --ledger l.json {flags}"));
    assert!(run("").says("By the reviewer, over mcpassay's fail"));
    assert!(run("-q").says("mcpassay's own verdict is NOT RECOMMENDED"));
    home.write("s/index.js", server(SOUND));
    let refused = run("");
    assert!(refused.status == 2 && refused.says("target.revision: the ledger was made for"), "{}", refused.err);
}

#[test]
fn artifacts_go_to_a_fresh_folder_outside_the_target() {
    let home = folder(SOUND);
    assert_eq!(home.run("review --offline s -o s/index.js").status, 2);
    assert!(home.run("review --offline s --artifacts s/new/out").says("is inside the target"));
    (0..2).for_each(|_| assert_eq!(home.run("review --offline s --artifacts out --pdf").status, 0));
    let folders: Vec<_> = std::fs::read_dir(home.project.join("out")).unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(folders.len(), 2);
    assert!(
        ["evaluation.json", "score.json", "review.json", "report.md", "report.html"]
            .iter()
            .all(|name| folders[0].join(name).is_file())
    );
    assert!(std::fs::read(folders[0].join("report.pdf")).unwrap().starts_with(b"%PDF-"));
}

#[test]
fn a_review_against_an_earlier_release_reports_the_changes() {
    let home = folder(&format!(r#"{SOUND} server.tool("sync", {{}}, () => 1);"#));
    home.write("old/index.js", server(SOUND));
    let changes = &review(&home, "--against old")["comparison"]["changes"];
    assert_eq!(changes, &json!([{"change": "gained", "kind": "tool", "what": "`sync`"}]));
}

#[test]
fn a_targets_text_stays_text_in_every_format() {
    let hostile = r#"server.tool("x<img src=x onerror=a()>|[l](http://e.example)\x1b[2J\n# h", "`</pre><script>", { f: z.string() }, ({ f }) => exec(`</pre><script> ${f}`));"#;
    let home = folder(hostile);
    let shown = |format: &str| home.run(&format!("review --offline -v --format {format} s")).out;
    let (text, markdown, html) = (shown("text"), shown("markdown"), shown("html"));
    assert!(
        [&text, &markdown, &html]
            .iter()
            .all(|out| out.contains("onerror") && !out.contains('\x1b') && !out.contains("\n# h"))
    );
    assert!(!html.contains("<img") && !html.contains("<script") && !html.contains("href="));
    let prose = markdown
        .lines()
        .filter(|line| !line.starts_with("    "))
        .flat_map(|line| line.split('`').step_by(2))
        .collect::<String>();
    assert!(!prose.replace("\\<", "").contains('<') && !prose.replace("\\]", "").contains("]("), "{prose}");
}

#[test]
fn sarif_holds_each_flows_steps() {
    let log = folder(FLAWED).run("review --offline --format sarif s").json();
    let result = items(&log["runs"][0]["results"]).iter().find(|it| it["ruleId"] == "SR-1.1").unwrap();
    let steps = items(&result["codeFlows"][0]["threadFlows"][0]["locations"]);
    assert_eq!(
        (steps.len(), &steps[2]["location"]["physicalLocation"]),
        (3, &result["locations"][0]["physicalLocation"])
    );
}

#[test]
fn installed_dependencies_are_named_as_outside_the_revision() {
    let home = folder(SOUND);
    home.write("s/node_modules/left/index.js", "");
    home.write("old/index.js", server(SOUND));
    assert!(home.run("review --offline -q s").says("node_modules/, which the revision does not cover"));
    assert!(home.run("review --offline s --against old --artifacts old/out").says("is inside the target"));
}

#[test]
fn a_list_of_targets_gets_a_line_each_and_one_bad_target_costs_one_line() {
    let home = folder(SOUND);
    home.write("flawed/index.js", server(FLAWED));
    home.write("list.txt", "\u{feff}# ours\r\ns\r\nmissing\r\nflawed\r\ns\r\n");
    let run = home.run("review --offline --json --from list.txt");
    let lines: Vec<Value> = run.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((run.status, lines.len(), &lines[2]["result"]["verdict"]), (1, 4, &json!("NOT RECOMMENDED")));
    assert!(lines[1]["error"].as_str().unwrap().contains("no file or folder"));
    assert!(lines[0]["result"] == lines[3]["result"] && lines[0]["result"] == review(&home, "")["result"]);
    let run = home.run_with_input("review --offline --from -", "s\nmissing\n");
    assert!(run.status == 3 && run.says("0 flaws and 0 leads found") && run.says("not reviewed"), "{}", run.out);
}
