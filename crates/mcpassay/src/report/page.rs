//! An audit as a document, for its HTML page.

use mcpassay_model::FileStatus;
use mcpassay_model::text::counted;

use super::View;
use super::document::{Block, Document, Tone, plain, severity_cell};
use super::summary::{outcome_label, record_count};

pub fn of(view: &View<'_>) -> Document {
    let (report, rows) = (view.report, view.report.rows());
    let headline = match rows.iter().filter_map(|row| row.worst).max() {
        _ if !report.is_judged => plain("Inventory"),
        Some(worst) => (severity_cell(worst).0, "Dangers found".into()),
        None if !report.outcome.incomplete.is_empty() => (Tone::Warning, "Incomplete".into()),
        None => plain("No danger found"),
    };
    let subject = report
        .identity
        .as_ref()
        .map_or(format!("MCP servers in {}", counted(report.files.len(), "file")), |it| it.target.clone());
    let incomplete =
        report.outcome.incomplete.iter().map(|reason| format!("Incomplete: {reason}.")).chain(report.staleness());
    let mut page = Document { headline, subject, blocks: vec![Block::Paragraph(Tone::Plain, report.verdict())] };
    page.blocks.extend(incomplete.map(|text| Block::Paragraph(Tone::Warning, text)));
    page.blocks.extend(report.identity.iter().map(|it| Block::Facts(it.lines())));

    let findings = report.blocks(|finding| view.is_prominent(finding)).into_iter().map(|block| {
        let messages: Vec<_> =
            block.findings.iter().map(|it| format!("{} ({})", it.message, it.checklist_id)).collect();
        let places = block
            .places
            .iter()
            .map(|(file, at)| ("where", format!("{}:{}:{}", view.short_path(*file), at.line, at.column)));
        let excerpt =
            view.excerpt(block.places[0]).map(|it| ("as written", format!("`{}`", it.line.replace('`', "'"))));
        Block::Finding {
            label: severity_cell(block.findings[0].severity),
            title: format!("{}: {}", block.servers.join(", "), messages.join("; ")),
            steps: Vec::new(),
            notes: places.chain(excerpt).chain(block.remedies().iter().map(|it| ("fix", it.to_string()))).collect(),
        }
    });
    page.section("Findings", findings);
    let servers = rows.iter().filter(|_| report.identity.is_none()).map(|row| {
        let (first, tone) = (row.entries[0], row.worst.map_or(Tone::Plain, |it| severity_cell(it).0));
        vec![
            plain(&first.name),
            plain(first.kind.label()),
            plain(&first.runs),
            plain(&row.clients),
            (tone, row.result.clone()),
        ]
    });
    page.section("Servers", [Block::Table(&["Server", "Type", "Runs", "Clients", "Findings"], servers.collect())]);
    for (name, checks) in rows.iter().filter_map(|row| Some((&row.entries[0].name, row.record_checks?))) {
        let each = checks.checks.iter().map(|it| vec![plain(it.title), plain(outcome_label(it)), plain(&it.reason)]);
        page.section(
            &format!("{name}: {}", record_count(checks)),
            [Block::Table(&["Check", "Outcome", "Reason"], each.collect())],
        );
    }
    let advice = report.advice().into_iter().filter(|_| !view.pedantic);
    let advice = advice.map(|it| {
        format!(
            "{} ({}): {}. {}",
            it.finding.title,
            it.finding.checklist_id,
            it.servers.join(", "),
            it.finding.remediation
        )
    });
    page.section("Advice", [Block::List(advice.collect())]);
    page.section(
        "Policy",
        [Block::List(report.policy_lines().into_iter().map(|(label, text)| format!("{label}: {text}")).collect())],
    );
    let files = report.files.iter().enumerate().filter(|_| report.identity.is_none()).map(|(at, file)| {
        let (tone, state) =
            if file.status == FileStatus::Read { (Tone::Plain, "read") } else { (Tone::Bad, "unreadable") };
        let problems = file
            .problems
            .iter()
            .map(|it| format!("; {}{}", it.line.map(|line| format!("line {line}: ")).unwrap_or_default(), it.message));
        vec![plain(view.short_path(at)), plain(&file.client), (tone, state.to_owned() + &problems.collect::<String>())]
    });
    page.section("Files", [Block::Table(&["File", "Client", "State"], files.collect())]);
    page.section("What was not seen", report.is_judged.then(|| Block::Paragraph(Tone::Quiet, report.blind_spots())));
    page
}
