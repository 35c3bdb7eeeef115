//! The catalog's pages for a terminal or as Markdown.

use std::collections::HashMap;

use jiff::Timestamp;
use mcpassay_catalog::{Details, Overview, Results, Withheld};
use mcpassay_checks::catalog::adoption::{SIGNALS, Snapshot};
use mcpassay_checks::catalog::claims::{Field, THRESHOLD};
use mcpassay_checks::catalog::facts::Counted;
use mcpassay_checks::catalog::health::{Status, UPTIME_DAYS};
use mcpassay_checks::catalog::record::Record;
use mcpassay_checks::catalog::warnings::{Warning, WarningKind};
use mcpassay_checks::record_checks::QUESTIONS;
use mcpassay_checks::review::some;
use mcpassay_collect::downloads::CREDIT as DOWNLOADS_CREDIT;
use mcpassay_model::text::{counted, day, one_line};

use crate::document::{Block, Cell, Document, Tone, plain};

const RANKS_SHOWN: usize = 20;
const CHANGES_SHOWN: usize = 8;

fn status(status: Status) -> Cell {
    let tone = match status {
        Status::Working => Tone::Good,
        Status::Down | Status::Unreachable => Tone::Bad,
        Status::NotChecked => Tone::Quiet,
        _ => Tone::Plain,
    };
    (tone, status.label().to_owned())
}

fn document(headline: String, subject: impl Into<String>) -> Document {
    Document::new(plain(headline), subject)
}

fn remark(text: impl Into<String>) -> Block {
    Block::Paragraph(Tone::Quiet, text.into())
}

fn tone_of(warning: &Warning) -> Tone {
    if warning.kind == WarningKind::Malware { Tone::Bad } else { Tone::Warning }
}

fn warnings(record: &Record) -> impl Iterator<Item = Block> {
    record.warnings.iter().map(|warning| Block::Paragraph(tone_of(warning), warning.message.clone()))
}

pub fn results(results: &Results, query: &str) -> Document {
    let mut document = document(
        counted(results.total, "server"),
        if query.is_empty() { String::new() } else { format!("for \"{query}\"") },
    );
    for it in &results.servers {
        let figures =
            format!("{}; record checks: {}; score {:.0}", it.status.label(), it.checks_in_brief(), it.score.total);
        document.blocks.push(Block::Heading(it.name.clone()));
        document.blocks.extend(warnings(it));
        document.blocks.extend([Block::Paragraph(Tone::Plain, one_line(&it.description)), remark(figures)]);
    }
    document
        .blocks
        .extend(results.next_cursor.as_ref().map(|cursor| remark(format!("For more, add `--cursor {cursor}`."))));
    document
}

pub fn server(details: &Details, now: Timestamp, is_verbose: bool) -> Document {
    let record = &details.record;
    let mut document = Document {
        headline: record.malware().map_or(status(record.status), |it| (Tone::Bad, it.kind.to_string())),
        ..document(String::new(), format!("{} {}", record.name, record.version))
    };
    document.blocks.extend(warnings(record));
    document
        .blocks
        .extend([Block::Paragraph(Tone::Plain, one_line(&record.description)), Block::facts(summary(details, now))]);
    document.section("Labels", [labels(record)]);
    let checks = record.record_checks.checks.iter().zip(&QUESTIONS).map(|(check, question)| {
        vec![
            plain(question.label),
            (super::server::tone_of(check.outcome), check.outcome.label().to_owned()),
            plain(&check.reason),
            plain(check.checked_at.map(|at| day(Some(at))).unwrap_or_default()),
        ]
    });
    let heading = format!("{} of {} record checks met", record.record_checks.met, record.record_checks.of);
    document.section(&heading, [Block::Table(&["Check", "Outcome", "Reason", "As of"], checks.collect())]);
    let advisories = record.advisories.iter().map(|it| {
        let severity = if it.is_malware { "malware" } else { it.severity.as_deref().unwrap_or("unknown") };
        [
            it.located(),
            severity.to_owned(),
            day(it.fixed_at),
            day(it.disclosed_at),
            day(it.published_at),
            it.summary.clone(),
        ]
        .map(plain)
        .into()
    });
    document.section(
        "Advisories",
        [Block::Table(&["Advisory", "Severity", "Fixed", "Disclosed", "Published", "Summary"], advisories.collect())],
    );
    let findings = details.findings.iter().flatten().map(|it| format!("{}: {}", it.id, it.message));
    document.section("Heuristic findings, which are not facts", [Block::List(findings.collect())]);
    let parts =
        record.score.parts.iter().map(|it| {
            vec![plain(it.id.replace('_', " ")), plain(format!("{}/{}", it.points, it.of)), plain(&it.reason)]
        });
    document.section(
        &format!("How it ranks: {} of 100", record.score.total),
        [Block::Table(&["Part", "Points", "Reason"], parts.collect())],
    );
    document.section("Counted, which bears on no label", counts(&record.counted));
    let changes = details.changes.iter().take(if is_verbose { usize::MAX } else { CHANGES_SHOWN });
    document.section(
        "Changes",
        [Block::List(changes.map(|it| format!("{}: {}", day(Some(it.at)), it.change.sentence())).collect())],
    );
    let sources = record.sources.iter().filter(|_| is_verbose);
    let sources = sources.map(|it| {
        let proof = it.receipt.as_ref().map_or("imported".into(), |digest| format!("receipt {digest}"));
        format!("{}, on {} ({proof})", it.url, day(it.accessed))
    });
    document.section("Sources", [Block::List(sources.collect())]);
    document.section(
        "Limits",
        [remark("None of these figures is a safety rating. `mcpassay review` reads a server's source.")],
    );
    document
}

fn summary(details: &Details, now: Timestamp) -> Vec<(&'static str, String)> {
    let record = &details.record;
    let last = record.health.last.as_ref().filter(|it| it.status == record.status);
    let mut facts = vec![(
        "Status",
        record.status_reason.clone() + &last.map(|it| format!(" ({})", day(Some(it.at)))).unwrap_or_default(),
    )];
    let (passed, all) = record.health.uptime(now);
    let latency = last.and_then(|it| it.latency_ms).map(|ms| format!("; the last took {ms} ms")).unwrap_or_default();
    facts.extend((all > 0).then(|| ("Uptime", format!("{passed} of {all} probes in {UPTIME_DAYS} days{latency}"))));
    let names = details.tools.iter().filter_map(|tool| tool["name"].as_str());
    let tools = record.tools_seen.as_ref().map(|seen| {
        let gap = seen.gap.as_ref().map(|gap| format!("; incomplete: {gap}")).unwrap_or_default();
        format!("{} from {}: {}{gap}", seen.count, seen.of, some(names))
    });
    facts.extend(
        tools.or_else(|| Some(format!("not seen: {}", record.tools_gap.as_ref()?))).map(|tools| ("Tools", tools)),
    );
    facts.push(("Categories", record.categories.join(", ")));
    let origin = record.origin;
    facts.push((
        "Entry",
        format!("version {}{}, {origin}", record.listed_version, if record.deprecated { ", deprecated" } else { "" }),
    ));
    if let Some(latest) = &record.superseded_by {
        facts.push(("Approved", format!("this is the approved version; the latest is {latest}")));
    }
    facts
}

fn labels(record: &Record) -> Block {
    let row = |field: Field| match record.claim(field) {
        Some(it) => {
            let value = if field == Field::Spec {
                format!("{}, {}", record.spec_status, it.claim.value)
            } else {
                it.claim.value.clone()
            };
            let evidence = format!(
                "{}, {}, confidence {}: {}",
                it.claim.method.label(),
                day(it.verified_at),
                it.confidence,
                it.claim.basis
            );
            vec![plain(field.to_string()), plain(value), plain(evidence)]
        }
        None => vec![
            plain(field.to_string()),
            (Tone::Quiet, "unknown".into()),
            (Tone::Quiet, "no evidence passes the gate".into()),
        ],
    };
    Block::Table(
        &["Label", "Value", "Evidence"],
        [Field::Spec, Field::Authority, Field::DomainVerified, Field::Access].map(row).into(),
    )
}

fn counts(counts: &Counted) -> Vec<Block> {
    let repository = counts.repository.iter().map(|it| match it.value.stars {
        Some(stars) => (
            format!("{}, {}", counted(stars as usize, "star"), counted(it.value.forks.unwrap_or(0) as usize, "fork")),
            it.as_of,
        ),
        None => ("its repository cannot be reached".to_owned(), it.as_of),
    });
    let downloads = counts.downloads.iter().map(|(key, it)| {
        (format!("{} of {key} last month", counted(it.value.last_month as usize, "download")), it.as_of)
    });
    let releases = counts.releases.iter().map(|(key, it)| {
        (
            format!("{} of {key}, the latest on {}", counted(it.value.count, "release"), day(it.value.latest_at)),
            it.as_of,
        )
    });
    let lines =
        repository.chain(downloads).chain(releases).map(|(line, at)| format!("{line} (as of {})", day(Some(at))));
    std::iter::once(Block::List(lines.collect()))
        .chain((!counts.downloads.is_empty()).then(|| remark(DOWNLOADS_CREDIT)))
        .collect()
}

pub fn overview(overview: &Overview, location: &str) -> Document {
    let mut document = document(counted(overview.servers as usize, "server"), format!("in {location}"));
    let statuses = overview
        .statuses
        .iter()
        .filter(|(_, count)| *count > 0)
        .map(|(own, count)| format!("{count} {}", status(*own).1));
    let mut facts = vec![("Statuses", statuses.collect::<Vec<_>>().join(", "))];
    let when =
        |time: &Option<Timestamp>| time.map_or("never".into(), |time| time.strftime("%Y-%m-%d %H:%M UTC").to_string());
    facts.extend(overview.synced.iter().map(|(url, time)| ("Synced", format!("{}: {url}", when(time)))));
    facts.push(("Ranking", overview.weeks.first().cloned().unwrap_or("none yet".into())));
    facts.push(("Withheld", counted(overview.withheld as usize, "claim")));
    facts.push(("Receipts", overview.receipts.to_string()));
    document.blocks.push(Block::facts(facts));
    let jobs = overview.jobs.iter().map(|(kind, it)| {
        [kind.clone(), it.all.to_string(), it.due.to_string(), it.failing.to_string()].map(plain).into()
    });
    document.section("Jobs", [Block::Table(&["Kind", "All", "Due", "Failing"], jobs.collect())]);
    document
}

pub fn queue(withheld: &[Withheld]) -> Document {
    let mut document =
        document(counted(withheld.len(), "claim"), format!("withheld for a confidence under {THRESHOLD}"));
    let row = |it: &Withheld| {
        [
            it.name.clone(),
            format!("{} {}", it.claim.field, it.claim.value),
            it.confidence.to_string(),
            it.reason.to_owned(),
        ]
        .map(plain)
        .into()
    };
    document.blocks.extend(
        (!withheld.is_empty())
            .then(|| Block::Table(&["Server", "Claim", "Confidence", "Why"], withheld.iter().map(row).collect())),
    );
    document
}

pub fn ranking(snapshot: &Snapshot, warnings: &HashMap<String, Vec<Warning>>, is_verbose: bool) -> Document {
    let mut document = document(
        snapshot.week.clone(),
        format!("the {} most used of {}", snapshot.ranks.len(), counted(snapshot.servers.len(), "server")),
    );
    let void = snapshot.void.iter().map(|(signal, why)| format!("{signal:?} counts for nobody this week: {why}."));
    document
        .blocks
        .extend(void.chain(snapshot.notes.iter().cloned()).map(|text| Block::Paragraph(Tone::Warning, text)));
    let rows = snapshot.ranks.iter().take(if is_verbose { usize::MAX } else { RANKS_SHOWN }).map(|it| {
        let points = SIGNALS.iter().map(|(signal, ..)| format!("{:.1}", it.points.get(signal).unwrap_or(&0.0)));
        let server = match warnings.get(&it.name).map(|warnings| warnings.first()) {
            Some(Some(gravest)) => (tone_of(gravest), format!("{} ({})", it.name, gravest.kind)),
            Some(None) => plain(&it.name),
            None => (Tone::Quiet, format!("{} (no longer listed)", it.name)),
        };
        [plain(it.rank.to_string()), server, plain(format!("{:.1}", it.index))]
            .into_iter()
            .chain(points.map(plain))
            .collect()
    });
    document.blocks.push(Block::Table(
        &["Rank", "Server", "Index", "Downloads", "Community", "Maintenance", "Listings"],
        rows.collect(),
    ));
    document.blocks.push(remark(format!("Widely used is not the same as good or safe. {DOWNLOADS_CREDIT}")));
    document
}
