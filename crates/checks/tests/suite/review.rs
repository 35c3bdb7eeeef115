//! What each kind of flow does to the verdict, on an analysis that is otherwise sound.

use mcpassay_checks::powers::{Extent, Powers};
use mcpassay_checks::review::conclusion::Reviewed;
use mcpassay_checks::review::{Case, Graded, Judge, Material, abilities, grade, leads, merging, obstacles, sinks};
use mcpassay_checks::rubric::{self, Basis, Grade, Ledger, LedgerTarget, Transport, Verdict, calculate};
use mcpassay_model::source::{
    Analysis, CallKind, Declared, Doubt, Flow, FlowClass, FlowKind, OutsideCall, Place, Remark, Source,
};
use mcpassay_model::{Answer, Lookup, Severity};
use serde_json::json;

fn place(line: u32) -> Place {
    Place { line, ..Place::of_file("index.js") }
}

fn sound() -> Analysis {
    let mut stdio = json!(place(1));
    stdio["kind"] = json!("stdio");
    for flag in ["is_default", "is_authentication_optional"] {
        stdio[flag] = json!(false);
    }
    Analysis {
        tools: vec![Declared { name: "find".into(), place: place(2), definition: json!({}) }],
        transports: serde_json::from_value(json!([stdio])).unwrap_or_default(),
        ..Analysis::default()
    }
}

fn flow(kind: FlowKind, severity: Severity, tool: &str, line: u32) -> Flow {
    Flow {
        class: FlowClass::PathTraversal,
        kind,
        severity,
        tool: Some(tool.into()),
        argument: Some("name".into()),
        message: "leaves its root".into(),
        breaks_boundary: true,
        settle: None,
        sink: "readFile".into(),
        place: place(line),
        steps: Vec::new(),
        weak_test: None,
    }
}

/// The verdict, and what keeps a core check open.
fn review(analysis: &Analysis) -> (Verdict, Vec<String>) {
    let reviewed = Reviewed {
        material: Material::Folder,
        identity: "notes".into(),
        revision: String::new(),
        source: Default::default(),
        receipts: Vec::new(),
        package: None,
        repository: None,
        dependencies: Lookup::unknown("offline"),
        lock: None,
        published: None,
    };
    let grades = grade(&Case {
        reviewed: &reviewed,
        analysis,
        leads: &leads::of(analysis),
        documents: "",
        findings: &[],
        transport: Transport::Stdio,
        is_transport_assumed: true,
        is_pinned: true,
        package: None,
        entry: None,
        repository: &Lookup::unknown("offline"),
        now: jiff::Timestamp::UNIX_EPOCH,
    });
    let target = LedgerTarget {
        identity: "notes".into(),
        transport: Transport::Stdio,
        review_basis: Basis::Source,
        revision: "0".repeat(64),
        deployment: "local".into(),
    };
    let checks = grades.iter().map(|it| it.grade.clone()).collect();
    let outcome = calculate(&Ledger { rubric_version: rubric::VERSION.into(), target, checks });
    (outcome.verdict, obstacles(analysis, &grades))
}

#[test]
fn only_a_high_flaw_rejects_and_no_flow_is_approved() {
    assert_eq!(review(&sound()).0, Verdict::ReviewedWithLimitations);
    for (kind, severity, verdict) in [
        (FlowKind::Flaw, Severity::High, Verdict::NotRecommended),
        (FlowKind::Flaw, Severity::Medium, Verdict::UseWithCaution),
        (FlowKind::Flaw, Severity::Note, Verdict::UseWithCaution),
        (FlowKind::Lead, Severity::High, Verdict::UseWithCaution),
        (FlowKind::Lead, Severity::Note, Verdict::UseWithCaution),
        (FlowKind::Capability, Severity::Note, Verdict::UseWithCaution),
    ] {
        let analysis = Analysis { flows: vec![flow(kind, severity, "find", 3)], ..sound() };
        assert_eq!(review(&analysis).0, verdict, "{kind:?} {severity}");
    }
}

#[test]
fn only_unread_code_is_incomplete_and_two_obstacles_are_named() {
    let remark = |note: &str| Remark { note: note.into(), place: place(3) };
    let handed =
        Analysis { handoffs: vec![remark("vendor-sdk")], handoff_libraries: vec!["vendor-sdk".into()], ..sound() };
    assert_eq!(review(&handed), (Verdict::UseWithCaution, Vec::new()));
    let unread = Analysis { flow_gaps: ["one", "two", "three"].map(remark).into(), ..handed };
    let named = ["One (index.js:3).", "Two (index.js:3)."].map(String::from).into();
    assert_eq!(review(&unread), (Verdict::Incomplete, named));
}

#[test]
fn a_sink_is_told_once_by_its_gravest_flow() {
    let flows = vec![
        flow(FlowKind::Flaw, Severity::Medium, "list", 3),
        flow(FlowKind::Lead, Severity::High, "copy", 3),
        flow(FlowKind::Flaw, Severity::High, "find", 3),
        flow(FlowKind::Flaw, Severity::High, "find", 4),
    ];
    let analysis = Analysis { flows, ..sound() };
    let sinks = sinks::of(&analysis);
    assert_eq!(Vec::from_iter(sinks.iter().map(|it| it.subject())), ["find name, list name", "find name", "copy name"]);
    assert_eq!(sinks[0].sentence(), "`name` of `find` leaves its root; also reached from `list` (`name`)");
}

fn powers_of(analysis: Analysis) -> Powers {
    let (_, mut server) = mcpassay_checks::stand_in("s", "s", Default::default());
    let source = Source { analysis, ..Source::default() };
    server.code.push(Lookup { answer: Answer::Found(source.into()), receipts: Vec::new() });
    Powers::of(&server, &str::to_owned)
}

#[test]
fn an_audit_and_a_review_agree_on_what_a_caller_chooses() {
    use Extent::{Any, None, Unknown};
    use FlowClass::{ArgumentInjection, CodeInjection, CommandInjection, PathTraversal, SqlInjection, Ssrf};
    for (class, kind, due) in [
        (ArgumentInjection, FlowKind::Flaw, [Any; 3]),
        (CodeInjection, FlowKind::Flaw, [Any; 3]),
        (CommandInjection, FlowKind::Capability, [Any; 3]),
        (CodeInjection, FlowKind::Lead, [Unknown; 3]),
        (PathTraversal, FlowKind::Flaw, [None, Any, None]),
        (Ssrf, FlowKind::Lead, [None, None, Unknown]),
        (SqlInjection, FlowKind::Flaw, [None; 3]),
    ] {
        let analysis = Analysis { flows: vec![Flow { class, ..flow(kind, Severity::High, "find", 3) }], ..sound() };
        let abilities = abilities::of(&analysis, Option::None);
        let told = ["Commands", "Files", "Hosts"].map(|topic| match abilities.iter().find(|it| it.topic == topic) {
            Some(it) if it.is_unconfined => Any,
            Some(it) if it.text.starts_with("None") => None,
            _ => Unknown,
        });
        let Powers { commands, files, hosts, .. } = powers_of(analysis);
        assert_eq!(([commands.extent, files.extent, hosts.extent], told), (due, due), "{class:?} {kind:?}");
    }
}

#[test]
fn a_host_that_a_caller_chooses_past_a_guard_is_any_in_an_audit_and_in_a_review() {
    for (is_callers_choice, due) in [(true, Extent::Any), (false, Extent::Limited)] {
        let call = OutsideCall {
            kind: CallKind::Request,
            target: None,
            set_by: Vec::new(),
            is_callers_choice,
            tools: vec!["find".into()],
            carries_arguments: true,
            has_timeout: true,
            has_size_limit: true,
            place: place(3),
        };
        let analysis = Analysis { calls: vec![call], ..sound() };
        let told = abilities::of(&analysis, None).into_iter().find(|it| it.topic == "Hosts").unwrap();
        assert_eq!([told.is_unconfined, told.text.starts_with("A caller chooses the host")], [is_callers_choice; 2]);
        let Powers { commands, hosts, .. } = powers_of(analysis);
        assert_eq!((commands.extent, hosts.extent), (Extent::None, due));
    }
}

#[test]
fn evidence_of_an_earlier_run_is_renewed_by_its_fact_in_any_words() {
    let graded = |evidence: serde_json::Value| -> Grade {
        let grade = json!({"id": "supply.launch", "status": "pass", "severity": "none", "reason": "Read.", "evidence": [evidence]});
        serde_json::from_value(grade).unwrap()
    };
    let target = LedgerTarget {
        identity: "s".into(),
        transport: Transport::Stdio,
        review_basis: Basis::Source,
        revision: "a".repeat(40),
        deployment: "here".into(),
    };
    let merged = |mut theirs: serde_json::Value| {
        (theirs["source"], theirs["seal"]) = (json!("receipt:old"), json!("0"));
        let grade =
            graded(json!({"source": "receipt:new", "detail": "now", "fact": "f", "by": "mcpassay", "seal": "1"}));
        let mut ours = [Graded { grade, judge: Judge::Mcpassay, next_step: None, replaced: None }];
        let ledger =
            Ledger { rubric_version: rubric::VERSION.into(), target: target.clone(), checks: vec![graded(theirs)] };
        merging::merge(&mut ours, &target, &ledger, &sound(), &["new"]).ok()?;
        Some(["source", "detail", "by"].map(|key| ours[0].grade.evidence[0][key].as_str().unwrap()).join(" "))
    };
    assert_eq!(merged(json!({"detail": "then", "fact": "f"})).unwrap(), "receipt:new then reviewer");
    assert_eq!(merged(json!({"detail": "now", "fact": "other"})), None);
    // An earlier release named no fact.
    assert_eq!(merged(json!({"detail": "now"})).unwrap(), "receipt:new now mcpassay");
    assert_eq!(merged(json!({"detail": "then"})), None);
}

#[test]
fn a_lead_is_known_and_grouped_by_its_kind_in_any_words() {
    let doubt = |kind: &str, about: &str, words: &str| Doubt {
        kind: kind.into(),
        about: about.into(),
        title: words.into(),
        note: words.into(),
        settle: words.into(),
        place: place(3),
    };
    let doubts =
        vec![doubt("unread_file", "a.js", "one"), doubt("unread_file", "b.js", "two"), doubt("odd", "", "one")];
    let handoffs = vec![Remark { note: "vendor-sdk".into(), place: place(4) }];
    let all = leads::of(&Analysis { doubts, handoffs, ..sound() });
    let subjects = |alike: &Vec<&leads::Lead>| Vec::from_iter(alike.iter().map(|it| it.subject.clone())).join(", ");
    let groups = Vec::from_iter(leads::by_kind(&all).iter().map(subjects));
    assert_eq!(groups, ["unread_file a.js, unread_file b.js", "odd", "handed_off vendor-sdk"]);
}

#[test]
fn a_listener_is_a_lead_unless_it_is_on_loopback() {
    let is_lead = |host: &str| {
        let side_listeners = vec![Remark { note: host.into(), place: place(3) }];
        !leads::of(&Analysis { side_listeners, ..sound() }).is_empty()
    };
    assert_eq!(["127.0.0.1", "127.0.0.2", "localhost", "app.localhost", "::1", "[::1]"].map(is_lead), [false; 6]);
    assert_eq!(["0.0.0.0", "::", "10.0.0.1", "localhost.example"].map(is_lead), [true; 4]);
}
