//! A review's findings as blocks. Flows with one cause are shown once.

use mcpassay_checks::review::some;
use mcpassay_checks::{flow_rule, place_of};
use mcpassay_model::source::{Flow, FlowKind, Remark};
use mcpassay_model::text::counted;
use mcpassay_model::{Finding, Severity};

use super::Detail;
use crate::report::document::{Block, Cell, Tone, plain};
use crate::report::groups::grouped;
use crate::review::Review;

fn label(severity: Severity, id: &str) -> Cell {
    (if severity >= Severity::High { Tone::Bad } else { Tone::Warning }, format!("{severity} {id}"))
}

fn who(flow: &Flow) -> String {
    flow.tool.iter().chain(&flow.argument).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" ")
}

fn flaw(alike: &[&Flow]) -> Option<(Severity, Block)> {
    let (flow, rule) = (alike.first()?, flow_rule(alike.first()?));
    let also = Some(some(alike.iter().map(|it| who(it)).filter(|it| *it != who(flow)))).filter(|it| !it.is_empty());
    let sinks = Some(some(alike.iter().filter(|it| it.place != flow.place).map(|it| it.place.to_string())))
        .filter(|it| !it.is_empty());
    let notes = also
        .map(|it| ("also from", it))
        .into_iter()
        .chain(sinks.map(|it| ("also reaches", it)))
        .chain([("fix", rule.remedy.to_owned())])
        .collect();
    let title = format!("{}: {}", flow.class.label(), flow.sentence());
    Some((
        flow.severity,
        Block::Finding { label: label(flow.severity, rule.id), title, steps: flow.steps.clone(), notes },
    ))
}

fn other(review: &Review, finding: &Finding) -> (Severity, Block) {
    let steps = place_of(&review.source.analysis, finding).map(|place| Remark { note: String::new(), place });
    let notes = Some(("fix", finding.remediation.to_string())).filter(|(_, it)| !it.is_empty()).into_iter().collect();
    let label = label(finding.severity, finding.checklist_id);
    (
        finding.severity,
        Block::Finding { label, title: finding.message.to_string(), steps: steps.into_iter().collect(), notes },
    )
}

/// The dangers, the gravest first.
pub fn serious(review: &Review, detail: Detail) -> Vec<Block> {
    let most = if detail == Detail::All { 100 } else { 5 };
    let flaws = review.source.analysis.flows.iter().filter(|it| it.is_serious_flaw());
    let flaws = grouped(flaws, |it| (it.cause(), it.class, &it.message));
    let others = review
        .judgement
        .findings
        .iter()
        .filter(|it| it.is_danger() && !["source.flows", "review.verdict"].contains(&it.check_id));
    let mut all: Vec<_> =
        others.map(|it| other(review, it)).chain(flaws.iter().filter_map(|alike| flaw(alike))).collect();
    all.sort_by_key(|(severity, _)| std::cmp::Reverse(*severity));
    let rest = all.split_off(all.len().min(most));
    let brief = rest.iter().take(most * 2).filter_map(|(_, block)| match block {
        Block::Finding { label, title, steps, .. } => Some(format!(
            "{} {title}{}",
            label.1,
            steps.last().map(|it| format!(" ({})", it.place)).unwrap_or_default()
        )),
        _ => None,
    });
    let more = if detail == Detail::All { "the JSON report has them all" } else { "-v shows each with its steps" };
    let closing = (!rest.is_empty())
        .then(|| Block::Paragraph(Tone::Quiet, format!("{} in all; {more}.", counted(most + rest.len(), "finding"))));
    all.into_iter().map(|(_, block)| block).chain([Block::List(brief.collect())]).chain(closing).collect()
}

/// What the tools can do by design, and the flaws that are too slight to count.
pub fn powers(review: &Review, detail: Detail) -> Block {
    let slight = review.source.analysis.flows.iter().filter(|it| !it.is_serious_flaw());
    let groups = grouped(slight.filter(|it| detail == Detail::All || it.kind == FlowKind::Capability), |it| {
        (it.kind == FlowKind::Flaw, &it.message)
    });
    let row = |alike: &Vec<&Flow>| {
        let flow = alike.first()?;
        let kind = if flow.kind == FlowKind::Flaw { (Tone::Quiet, "note".to_owned()) } else { plain("by design") };
        let subject =
            Some(some(alike.iter().map(|it| who(it)))).filter(|it| !it.is_empty()).unwrap_or("the server".to_owned());
        Some(vec![kind, plain(subject), plain(&flow.message), plain(flow.place.to_string())])
    };
    Block::Table(&["Kind", "Tool and argument", "What it does", "First at"], groups.iter().filter_map(row).collect())
}
