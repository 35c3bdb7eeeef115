//! A review's flaws and leads as blocks. A sink is shown once with all its tools, and so are sinks with one cause.

use mcpassay_checks::review::leads::{self, Lead};
use mcpassay_checks::review::sinks::{self, Sink};
use mcpassay_checks::review::some;
use mcpassay_checks::rubric::Transport;
use mcpassay_checks::{LEAD_RULE, flow_remedy, flow_rule};
use mcpassay_model::source::{Flow, FlowClass, FlowKind};
use mcpassay_model::text::{and_list, counted};
use mcpassay_model::{Finding, Severity};

use crate::document::{Block, Step, Tone, plain, severity_cell};
use crate::formats::Detail;
use crate::report::{Report, Review};

fn lead_label() -> crate::document::Cell {
    (Tone::Warning, "lead".to_owned())
}

fn of_sinks(review: &Review, alike: &[Sink<'_>]) -> Option<(Severity, Block)> {
    let (sink, others) = alike.split_first()?;
    let (flow, rule) = (sink.first, flow_rule(sink.first));
    let flows = alike.iter().flat_map(|sink| sink.flows.iter().copied());
    let mut notes = vec![
        ("also from", sinks::callers(flows.filter(|it| (&it.tool, &it.argument) != (&flow.tool, &flow.argument)))),
        ("also reaches", some(others.iter().map(|sink| sink.first.place.to_string()))),
    ];
    if flow.class == FlowClass::ExposedTransport && review.conclusion.scope.transport == Transport::Stdio {
        notes.push(("applies", "only if you turn on its HTTP mode".to_owned()));
    }
    let (label, heading) = if flow.kind == FlowKind::Lead {
        (lead_label(), "to settle it")
    } else {
        (severity_cell(flow.severity), "fix")
    };
    notes.push((heading, flow_remedy(flow).to_owned()));
    notes.retain(|(_, text)| !text.is_empty());
    let (title, steps) = (sinks::titled(flow, &flow.sentence()), flow.steps.iter().map(Step::from).collect());
    Some((flow.severity, Block::Finding { label, id: rule.id.to_owned(), title, steps, notes }))
}

fn of_finding(finding: &Finding) -> (Severity, Block) {
    let (label, id) = (severity_cell(finding.severity), finding.checklist_id.to_owned());
    let notes = Vec::from_iter(Some(("fix", finding.remediation.to_string())).filter(|(_, text)| !text.is_empty()));
    let steps = Vec::from_iter(finding.place.as_deref().map(Step::from));
    (finding.severity, Block::Finding { label, id, title: finding.message.to_string(), steps, notes })
}

fn of_leads(alike: &[&Lead], detail: Detail) -> Option<Block> {
    let first = alike.first()?;
    let (shown, rest) = alike.split_at(alike.len().min(if detail == Detail::All { 25 } else { 3 }));
    let step = |lead: &&Lead| {
        let note = if lead.message == lead.title { String::new() } else { lead.message.clone() };
        Step { note, ..Step::from(&lead.place) }
    };
    let mut notes = Vec::new();
    if !rest.is_empty() {
        notes.push(("also at", some(rest.iter().map(|lead| lead.place.to_string()))));
    }
    notes.push(("to settle it", first.settle.clone()));
    let steps = shown.iter().filter(|lead| !lead.place.file.is_empty()).map(step).collect();
    Some(Block::Finding { label: lead_label(), id: LEAD_RULE.id.to_owned(), title: first.title.clone(), steps, notes })
}

/// The first few in full, and the next in a line each.
fn folded(mut blocks: Vec<Block>, noun: &str, detail: Detail) -> Vec<Block> {
    let (most, total) = (if detail == Detail::All { 100 } else { 5 }, blocks.len());
    if total <= most {
        return blocks;
    }
    let line = |block: Block| {
        let Block::Finding { label, id, title, steps, .. } = block else { return None };
        let place = steps.last().map(|step| format!(" ({})", step.place)).unwrap_or_default();
        Some(format!("{} {id} {title}{place}", label.1))
    };
    let lines = blocks.split_off(most).into_iter().take(most * 2).filter_map(line).collect();
    let more = if detail == Detail::All { "the JSON report has them all" } else { "-v shows each with its steps" };
    blocks.push(Block::List(lines));
    blocks.push(Block::Paragraph(Tone::Quiet, format!("{} in all; {more}.", counted(total, noun))));
    blocks
}

/// The flaws and the other dangers, the gravest first.
fn dangers(report: &Report, review: &Review) -> Vec<(Severity, Block)> {
    let is_other = |it: &&Finding| it.is_danger() && !["source.flows", "review.verdict"].contains(&it.check_id);
    let mut all: Vec<_> = report.findings().map(|(_, it)| it).filter(is_other).map(of_finding).collect();
    all.extend(sinks::by_cause(review.analysis(), FlowKind::Flaw).iter().filter_map(|alike| of_sinks(review, alike)));
    all.sort_by_key(|(severity, _)| std::cmp::Reverse(*severity));
    all
}

fn all_leads(review: &Review, detail: Detail) -> Vec<Block> {
    let flows = sinks::by_cause(review.analysis(), FlowKind::Lead);
    let others = leads::by_kind(&review.conclusion.leads);
    let flows = flows.iter().filter_map(|alike| of_sinks(review, alike)).map(|(_, block)| block);
    flows.chain(others.iter().filter_map(|alike| of_leads(alike, detail))).collect()
}

pub fn flaws(report: &Report, review: &Review, detail: Detail) -> Vec<Block> {
    folded(dangers(report, review).into_iter().map(|(_, block)| block).collect(), "flaw", detail)
}

pub fn leads(review: &Review, detail: Detail) -> Vec<Block> {
    folded(all_leads(review, detail), "lead", detail)
}

/// How many flaws and leads the report shows, as in "1 high flaw, 2 lesser flaws and 0 leads".
pub fn tally(report: &Report, review: &Review) -> String {
    let dangers = dangers(report, review);
    let high = dangers.iter().filter(|(severity, _)| *severity >= Severity::High).count();
    let mut counts = Vec::new();
    if dangers.is_empty() {
        counts.push("0 flaws".to_owned());
    }
    for (count, noun) in [(high, "high flaw"), (dangers.len() - high, "lesser flaw")] {
        if count > 0 {
            counts.push(counted(count, noun));
        }
    }
    counts.push(counted(all_leads(review, Detail::Least).len(), "lead"));
    and_list(&counts)
}

/// Each thing that a caller may choose by design, with every tool that offers it.
pub fn capabilities(review: &Review) -> Block {
    let row = |alike: Vec<&Flow>| {
        [alike[0].message.clone(), sinks::callers(alike.iter().copied()), alike[0].place.to_string()].map(plain).into()
    };
    Block::Table(
        &["The argument", "Tools and arguments", "First at"],
        sinks::by_offer(review.analysis()).into_iter().map(row).collect(),
    )
}
