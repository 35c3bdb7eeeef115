//! The checks of limits, upkeep and documentation.

use mcpassay_model::Answer;
use mcpassay_model::source::{CallKind, OutsideCall, Place};
use mcpassay_model::text::counted;

use super::Case;
use super::grading::{Grading, at, followed, receipt, some};
use crate::rubric::Gravity::{Low, Medium};

/// A repository without a push for this many days is not being kept up.
const QUIET_DAYS: i64 = 365;

pub fn resources(case: &Case<'_>, grading: &mut Grading) {
    let analysis = case.analysis;
    let calls = || analysis.calls.iter().filter(|it| !it.tools.is_empty());
    let shown = |call: &OutsideCall, what: &str| at(&call.place, &format!("{}: {what}", call.destination()));
    grading.needs_all_code(analysis, "calls without a limit");
    let endless = || calls().filter(|it| !it.has_timeout);
    grading.concern(
        Low,
        format!("It sets no timeout on {}.", counted(endless().count(), "call")),
        endless().map(|it| shown(it, "no timeout")),
    );
    // A fixed service's answers are as large as that service makes them.
    let unbounded = || calls().filter(|it| !it.has_size_limit && it.is_callers_choice && it.kind == CallKind::Request);
    grading.concern(
        Low,
        "No size limit was found on what it fetches from a caller's address.",
        unbounded().map(|it| shown(it, "no size limit")),
    );
    if !analysis.handoffs.is_empty() {
        grading.unknown(
            "Arguments go to code that was not followed, whose limits are not known.",
            "Check the timeouts of the libraries that the leads name.",
            [],
        );
    }
    grading.pass("Each request and process of its tools has a timeout.", calls().map(|it| shown(it, "has a timeout")));
    if calls().next().is_none() {
        grading.pass(
            "Its tools wait on no request and no process.",
            followed(analysis, "no handler makes an outside call"),
        );
    }
}

pub fn maintenance(case: &Case<'_>, grading: &mut Grading) {
    let receipts = &case.repository.receipts;
    if let Some((package, notice)) = case.package.and_then(|it| Some((it, it.release()?.withdrawn.as_ref()?))) {
        let cited = [receipt(&package.project.receipts, "withdrawn", notice)];
        grading.fail(Medium, "Its publisher has withdrawn this release.", cited);
    }
    let repository = match &case.repository.answer {
        Answer::Found(repository) => repository,
        Answer::Missing => {
            grading.concern(
                Medium,
                "The repository that it names does not open.",
                [receipt(receipts, "missing", "GitHub has no such public repository")],
            );
            return;
        }
        Answer::Unknown(why) => {
            grading.unknown(
                format!("Its repository was not seen: {why}."),
                "Look at the repository's recent fixes and its way of reporting a flaw.",
                [],
            );
            return;
        }
    };
    let days = repository.pushed_at.map(|time| case.now.duration_since(time).as_hours() / 24);
    let cited = |fact, detail: &str| [receipt(receipts, fact, &format!("{}: {detail}", repository.full_name))];
    match (days, &repository.security_policy.answer) {
        _ if repository.is_archived => {
            grading.fail(Medium, "Its repository is archived, so no flaw will be fixed.", cited("archived", "archived"))
        }
        (Some(days), _) if days > QUIET_DAYS => grading.concern(
            Medium,
            format!("Nothing has been pushed for {days} days."),
            cited("quiet", &format!("last push {days} days ago")),
        ),
        (Some(days), Answer::Found(policy)) => grading.pass(
            "It is being worked on, and says how to report a flaw.",
            cited("policy", &format!("last push {days} days ago; {policy}")),
        ),
        (Some(_), Answer::Missing) => {
            grading.concern(Low, "It is being worked on, but has no security policy.", cited("unset", "no SECURITY.md"))
        }
        _ => grading.unknown(
            "Its security policy or its last push could not be read.",
            "Look for a SECURITY.md and recent commits.",
            [],
        ),
    }
}

pub fn disclosure(case: &Case<'_>, grading: &mut Grading) {
    let analysis = case.analysis;
    let Some(readme) =
        analysis.docs.keys().min_by_key(|path| (path.matches('/').count(), !path.to_lowercase().contains("readme")))
    else {
        grading.unknown(
            "It ships no documentation.",
            "Compare the documentation on its site with the list of tools.",
            [],
        );
        return;
    };
    if let Some(gap) = analysis.tool_gaps.first() {
        grading.unknown(
            format!("The list of tools is not complete: {gap}."),
            "Compare the running server's tools with the documentation.",
            [],
        );
    }

    let untold: Vec<_> = analysis.distinct_tools().filter(|tool| !case.documents_mention(&tool.name)).collect();
    let has_power = untold.iter().any(|tool| case.argument_flows().any(|flow| flow.tool.as_ref() == Some(&tool.name)));
    let reason = format!("Its documents do not name {}.", some(untold.iter().map(|it| format!("`{}`", it.name))));
    grading.concern(
        if has_power { Medium } else { Low },
        reason,
        untold.iter().map(|it| at(&it.place, &format!("`{}` is not documented", it.name))),
    );
    let reason = format!("Its documents name each of its {}.", counted(analysis.distinct_tools().count(), "tool"));
    grading.pass(reason, [at(&Place::of_file(readme), "names every tool")]);
}
