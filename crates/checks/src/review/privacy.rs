//! The three checks of privacy.

use mcpassay_model::source::{CallKind, LIBRARY, OutsideCall, Variable};

use mcpassay_model::text::listed;

use super::Case;
use super::grading::{Grading, at, evidence, followed, found, noted, some};
use crate::rubric::Gravity::{Low, Medium};
use crate::rubric::{Evidence, Transport};

impl Case<'_> {
    /// Whether the documents or the package's name tell of a host's owner, as "GitHub" does of `api.github.com`.
    pub(super) fn discloses(&self, target: &str) -> bool {
        let mut labels = target.rsplit('.');
        let (ending, owner) = (labels.next().unwrap_or_default(), labels.next().unwrap_or_default());
        // A program has no ending. Anyone can register a known name under an unusual one.
        let name = if owner.is_empty() { ending } else { owner };
        let is_usual = owner.is_empty() || (owner.len() > 3 && listed("com org net io ai dev app co gov", ending));
        matches!(target, "localhost" | "127.0.0.1")
            || self.documents_mention(target)
            || (is_usual && (self.documents_mention(name) || self.identity.contains(name)))
    }
}

fn shown(call: &OutsideCall) -> Evidence {
    at(
        &call.place,
        &format!("{} {}", if call.kind == CallKind::Request { "requests" } else { "starts" }, call.destination()),
    )
}

pub fn destinations(case: &Case<'_>) -> Grading {
    let (mut grading, analysis) = (Grading::default(), case.analysis);
    let of = |kind| analysis.calls.iter().filter(move |it| it.kind == kind);
    grading.needs_all_code(analysis, "the requests that it makes");
    let untold = || of(CallKind::Request).filter(|it| it.target.as_ref().is_some_and(|host| !case.discloses(host)));
    let gravity = if untold().any(|it| it.carries_arguments) { Medium } else { Low };
    grading.concern(
        gravity,
        format!("Its documents do not tell of {}.", some(untold().map(OutsideCall::destination))),
        untold().map(shown),
    );
    let chosen = || of(CallKind::Request).filter(|it| it.is_callers_choice);
    grading.concern(
        Low,
        "A caller chooses where some requests go, so a model can be steered to send data anywhere.",
        chosen().map(shown),
    );
    let started = some(of(CallKind::Process).map(OutsideCall::destination));
    grading.concern(
        Low,
        format!("It starts {started}, whose own traffic is not seen."),
        of(CallKind::Process).map(shown),
    );

    let unnamed = || of(CallKind::Request).filter(|it| it.is_untraced());
    if unnamed().next().is_some() {
        grading.unknown(
            "The host of some requests is set at run time.",
            "Find where those requests get their address.",
            unnamed().map(shown),
        );
    }
    if !analysis.handoffs.is_empty() {
        let libraries = some(analysis.handoffs.iter().map(|it| &it.note));
        grading.unknown(
            format!("Where {libraries} may send the arguments is not known."),
            format!("Find the hosts that {libraries} contacts."),
            analysis.handoffs.iter().map(noted),
        );
    }
    for variable in analysis.variables.iter().filter(|it| Variable::is_others(&it.name)) {
        let given = || variable.sent_to.iter().filter(|it| it.note.starts_with(LIBRARY));
        if let Some(first) = given().next() {
            let reason = format!("It gives {} to {}, whose use of it is not known.", variable.label(), first.note);
            grading.unknown(reason, format!("Find the hosts that {} contacts.", first.note), given().map(noted));
        }
    }
    let hosts = some(of(CallKind::Request).map(OutsideCall::destination));
    grading.pass(
        format!("Its requests go to {hosts}, as its documents or your settings say."),
        of(CallKind::Request).map(shown),
    );
    if analysis.calls.is_empty() {
        grading.pass(
            "Its own code makes no request and starts no program.",
            followed(analysis, "no handler leads to a request"),
        );
    }
    grading
}

pub fn logging(case: &Case<'_>) -> Grading {
    let (mut grading, analysis) = (Grading::default(), case.analysis);
    for finding in case.findings_of(&["SR-2.2"]) {
        grading.fail(Medium, format!("In its code {}.", finding.message), [found(analysis, finding)]);
    }
    let (services, places) = (some(analysis.telemetry.iter().map(|it| &it.note)), analysis.telemetry.iter().map(noted));
    let is_told = ["telemetry", "analytics", "usage data", "usage statistics", "error report", "error tracking"]
        .iter()
        .any(|it| case.documents_mention(it) && !case.documents_mention(&format!("no {it}")));
    match is_told
        || analysis
            .telemetry
            .iter()
            .all(|it| case.discloses(it.note.trim_start_matches('@').split(['/', '-', '_']).next().unwrap_or_default()))
    {
        true => grading.concern(Low, format!("It can report to {services}, as its documents say."), places),
        false => grading.fail(Medium, format!("It can report to {services}, and its documents do not say so."), places),
    }
    grading.needs_all_code(analysis, "what it logs");
    let logged = analysis.logged_arguments.iter().map(|it| at(&it.place, &format!("logs {}", it.note)));
    grading.concern(Low, "It writes arguments to its log, which clients keep.", logged);
    grading.pass(
        "It has no known telemetry, and logs no secret or argument.",
        followed(analysis, "no handler logs its arguments"),
    );
    grading
}

pub fn hosted(case: &Case<'_>) -> Grading {
    let mut grading = Grading::default();
    match case.transport {
        Transport::RemoteHttp => grading.unknown(
            "Source cannot show what a hosted service runs or keeps.",
            "Get the operator's evidence of retention, access and the deployed revision.",
            [],
        ),
        local => grading.not_applicable(
            "It runs on your own machine.",
            evidence("the scope", &format!("the transport is {}", local.as_str())),
        ),
    }
    grading
}
