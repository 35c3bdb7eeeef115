//! Runs the small servers in `cases/`. Each states its right answer in comments at the ends of its lines.
//!
//! A case starts with `=== title`, may give `tools: a b` and `incomplete`, and has files that each start with
//! `--- path`. A marker is `flaw`, `lead`, `note`, `capability` or `guarded`, then a class. A flow without a marker is a fault.

use std::collections::BTreeSet;

use mcpassay_analysis::models::Models;
use mcpassay_analysis::package::Tree;
use mcpassay_analysis::{STACK_BYTES, analyse};
use mcpassay_checks::flows::JUDGES;
use mcpassay_model::Severity;
use mcpassay_model::source::{FlowClass, FlowKind, Place};

type Marker = (String, u32, String, String);

fn markers(path: &str, text: &str) -> Vec<Marker> {
    let marker = |(line, number): (&str, u32)| match line.rsplitn(4, ' ').collect::<Vec<_>>()[..] {
        [class, kind @ ("flaw" | "lead" | "note" | "capability" | "guarded"), "//" | "#", ..] => {
            Some((path.into(), number, kind.into(), class.into()))
        }
        _ => None,
    };
    text.lines().zip(1..).filter_map(marker).collect()
}

fn faults_of(case: &str) -> Vec<String> {
    let mut parts = case.split("\n--- ");
    let header: Vec<_> = parts.next().unwrap_or_default().lines().collect();
    let files: Vec<_> = parts.filter_map(|file| file.split_once('\n')).collect();
    let analysis = analyse(&Tree::of(files.iter().copied()), &Models::default(), JUDGES, &[], &|_| ());
    let wanted: BTreeSet<Marker> = files.iter().flat_map(|(path, text)| markers(path, text)).collect();

    let marker = |place: &Place, kind: &str, class: FlowClass| -> Marker {
        (place.file.clone(), place.line, kind.into(), serde_json::json!(class).as_str().unwrap_or_default().into())
    };
    let flows = analysis.flows.iter().map(|flow| match (flow.kind, flow.severity) {
        (FlowKind::Capability, _) => marker(&flow.place, "capability", flow.class),
        (FlowKind::Lead, _) => marker(&flow.place, "lead", flow.class),
        (_, Severity::Note) => marker(&flow.place, "note", flow.class),
        _ => marker(&flow.place, "flaw", flow.class),
    });
    let guarded =
        analysis.guarded.iter().map(|it| marker(&it.place, "guarded", it.class)).filter(|it| wanted.contains(it));
    let found: BTreeSet<Marker> = flows.chain(guarded).collect();

    let mut faults: Vec<String> = wanted.difference(&found).map(|it| format!("missed {it:?}")).collect();
    faults.extend(found.difference(&wanted).map(|it| format!("unwanted {it:?}")));
    let tools: BTreeSet<&str> = analysis.tools.iter().map(|tool| tool.name.as_str()).collect();
    let listed = header.iter().find_map(|line| line.strip_prefix("tools:"));
    faults
        .extend(listed.filter(|names| tools != names.split_whitespace().collect()).map(|_| format!("tools {tools:?}")));
    faults.extend(
        (header.contains(&"incomplete") == analysis.tool_gaps.is_empty())
            .then(|| format!("gaps {:?}", analysis.tool_gaps)),
    );
    faults.into_iter().map(|fault| format!("{}: {fault}", header[0])).collect()
}

fn run(cases: &'static str) {
    assert!(cases.matches("\n=== ").count() > 10);
    let check = move || format!("\n{cases}").split("\n=== ").skip(1).flat_map(faults_of).collect::<Vec<_>>().join("\n");
    let faults = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(check).map(|thread| thread.join().ok());
    assert_eq!(faults.ok().flatten().as_deref(), Some(""));
}

#[test]
fn every_way_of_registering_is_read() {
    run(include_str!("../cases/shapes.txt"));
}

#[test]
fn arguments_are_followed_wherever_they_are_passed() {
    run(include_str!("../cases/flows.txt"));
}

#[test]
fn each_sink_is_told_from_its_look_alike() {
    run(include_str!("../cases/sinks.txt"));
}

#[test]
fn a_guard_counts_for_what_it_does() {
    run(include_str!("../cases/guards.txt"));
}

#[test]
fn a_listener_is_judged_by_who_can_reach_it() {
    run(include_str!("../cases/transports.txt"));
}

#[test]
fn loops_and_stored_state_are_followed_until_nothing_changes() {
    run(include_str!("../cases/state.txt"));
}

#[test]
fn what_is_not_certain_is_a_lead() {
    run(include_str!("../cases/leads.txt"));
}

#[test]
fn go_is_followed_through_its_types_results_and_libraries() {
    run(include_str!("../cases/go-flows.txt"));
}

#[test]
fn every_way_of_registering_in_go_is_read() {
    run(include_str!("../cases/go-shapes.txt"));
}

#[test]
fn a_go_listener_is_as_open_as_its_weakest_way() {
    run(include_str!("../cases/go-transports.txt"));
}

#[test]
fn a_package_finds_its_own_modules_and_data() {
    run(include_str!("../cases/loading.txt"));
}
