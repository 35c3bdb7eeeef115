//! The document of `audit`, `list`, `check` and `probe`: the dangers first, then the servers, and then what was not seen.

use mcpassay_model::FileStatus;
use mcpassay_model::text::counted;

use super::{findings, server};
use crate::cli::Format;
use crate::document::{Block, Document, Tone, plain, severity_cell};
use crate::formats::{Detail, View};
use crate::gate::Exit;
use crate::report::groups::Row;
use crate::report::summary::record_count;

pub fn document(view: &View<'_>) -> Document {
    let (report, rows, is_quiet) = (view.report, view.report.rows(), view.detail == Detail::Least);
    let headline = match rows.iter().filter_map(|row| row.worst).max() {
        _ if !report.is_judged() => plain("Inventory"),
        Some(worst) => (severity_cell(worst).0, "Dangers found".into()),
        None if !report.outcome.incomplete.is_empty() => (Tone::Warning, "Incomplete".into()),
        None => plain("No danger found"),
    };
    let subject = report
        .identity
        .as_ref()
        .map_or(format!("MCP servers in {}", counted(report.files.len(), "file")), |it| it.target.clone());
    let mut page =
        Document { is_compact: true, summary: summary(view, rows.len()), ..Document::new(headline, subject) };
    if let (Some(identity), [entry]) = (&report.identity, &report.servers[..]) {
        if !is_quiet {
            server::introduce(&mut page, view, identity, entry);
        }
        page.section(
            "Findings",
            findings::in_full(view).into_iter().chain((!is_quiet).then(|| findings::lesser(view, entry))),
        );
        let gaps = entry.gaps_by_reason().into_iter().filter(|_| !is_quiet).map(|(checks, reason)| {
            format!(
                "{}: {reason}",
                checks.iter().map(|check| check.title.to_lowercase()).collect::<Vec<_>>().join(", ")
            )
        });
        page.section("Gaps", [Block::notices(Tone::Warning, "not checked", gaps), super::policy(report)]);
        return page;
    }
    page.section("Findings", findings::in_full(view));
    page.section("Problems with files", [problems(view)]);
    for entry in report.servers.iter().filter(|_| view.detail == Detail::All) {
        page.section(&entry.name, server::details(view, entry));
    }
    if !is_quiet {
        let costs = rows
            .iter()
            .filter_map(|row| Some(format!("{} {}", row.entries[0].name, row.entries[0].tools.as_ref()?.brief())));
        let costs = Some(costs.collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty());
        page.section("Servers", [table(view, &rows), Block::notices(Tone::Quiet, "Tools", costs)]);
    }
    // A page has room for them.
    for row in rows.iter().filter(|_| view.detail == Detail::Usual && view.format != Format::Text) {
        if let Some(checks) = row.record_checks {
            page.section(
                &format!("{}: {}", row.entries[0].name, record_count(checks)),
                [server::record_checks(checks)],
            );
        }
    }
    let advice = (!is_quiet && !report.gate.pedantic).then(|| findings::advice(view));
    page.section("Advice", advice.into_iter().chain([not_compared(view), super::policy(report)]));
    page
}

fn problems(view: &View<'_>) -> Block {
    let lines = view.report.files.iter().flat_map(|file| {
        let (tone, label) =
            if file.status == FileStatus::Unreadable { (Tone::Bad, "unreadable") } else { (Tone::Warning, "warning") };
        file.problems.iter().map(move |problem| {
            let place = problem.line.zip(problem.column).map(|(line, column)| format!(":{line}:{column}"));
            (
                (tone, label.to_owned()),
                format!("{}{}: {}", view.short_path(&file.path), place.unwrap_or_default(), problem.message),
            )
        })
    });
    Block::Notices(lines.collect())
}

fn not_compared(view: &View<'_>) -> Block {
    let lines = view.report.servers.iter().flat_map(|server| {
        let gaps = server.judgement.not_checked.iter().filter(|gap| gap.check_id == "lock.drift" && !gap.is_essential);
        let old = server.judgement.findings.iter().filter(|finding| finding.checklist_id == "LK-1.9");
        gaps.map(|gap| &gap.reason).chain(old.map(|it| &it.message)).map(|reason| format!("{}: {reason}", server.name))
    });
    Block::notices(Tone::Warning, "not compared with the lock", lines)
}

fn table(view: &View<'_>, rows: &[Row<'_>]) -> Block {
    let (is_judged, has_records) = (view.report.is_judged(), rows.iter().any(|row| row.record_checks.is_some()));
    let cells = |row: &Row<'_>| {
        let first = row.entries[0];
        let mut cells = vec![(Tone::Strong, first.name.clone()), plain(&first.runs), plain(&row.clients)];
        if is_judged {
            cells.push(plain(first.powers.as_ref().map(|it| it.brief()).unwrap_or_default()));
            let met = row.record_checks.map(|it| format!("{} of {} met", it.met, it.of));
            cells.extend(has_records.then(|| plain(met.unwrap_or_default())));
            cells.push((row.worst.map_or(Tone::Quiet, |it| severity_cell(it).0), row.result.clone()));
        } else {
            cells.insert(1, plain(first.kind.to_string()));
            cells.push((
                Tone::Quiet,
                row.entries.iter().map(|entry| server::place(view, entry)).collect::<Vec<_>>().join(", "),
            ));
        }
        cells
    };
    let header: &[&str] = match (is_judged, has_records) {
        (false, _) => &["Server", "Type", "Runs", "Clients", "Where"],
        (_, false) => &["Server", "Runs", "Clients", "Can use", "Findings"],
        (_, true) => &["Server", "Runs", "Clients", "Can use", "Records", "Findings"],
    };
    Block::Table(header, rows.iter().map(cells).collect())
}

fn summary(view: &View<'_>, rows: usize) -> Vec<Block> {
    let (report, totals, is_quiet) = (view.report, view.report.totals(), view.detail == Detail::Least);
    let read = report.files.iter().filter(|file| file.status == FileStatus::Read);
    let paths: Vec<String> =
        read.map(|file| view.short_path(&file.path)).chain(report.policies.iter().cloned()).collect();
    let remark = |text: String| Block::Paragraph(Tone::Quiet, text);
    let mut blocks = match paths.len() {
        _ if report.identity.is_some() => Vec::new(),
        0 => vec![remark("No config file was read.".into())],
        count => vec![remark(format!("Read {}: {}", counted(count, "file"), paths.join(", ")))],
    };
    if rows < totals.servers && !is_quiet {
        blocks.push(remark(format!(
            "The {} servers make {}, since those that are alike share one.",
            totals.servers,
            counted(rows, "row")
        )));
    }
    blocks.extend(report.staleness().map(|age| Block::Paragraph(Tone::Warning, age)));
    blocks.push(Block::notices(Tone::Bad, "Incomplete", report.outcome.incomplete.iter().map(|it| format!("{it}."))));
    let tone = match report.outcome.exit {
        Exit::Findings => Tone::Bad,
        Exit::Done
            if report.is_judged() && totals.servers > 0 && totals.critical + totals.high + totals.medium == 0 =>
        {
            Tone::Good
        }
        _ => Tone::Strong,
    };
    let has_ids = !is_quiet && report.findings().any(|(_, finding)| finding.is_open());
    blocks.push(Block::Paragraph(tone, report.verdict() + if has_ids { " See `mcpassay explain ID`." } else { "" }));
    blocks.extend(report.is_judged().then(|| remark(report.blind_spots())));
    blocks
}
