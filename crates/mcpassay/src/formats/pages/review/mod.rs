//! What a review tells a reader, in order: the verdict, what the server can do, its flaws, its leads, and then the rest.

mod findings;

use mcpassay_checks::review::comparison::{Aspect, Change, Shift};
use mcpassay_checks::review::{Judge, Material, some};
use mcpassay_checks::rubric::{Evidence, Gravity, Status, Transport, Verdict};
use mcpassay_model::lists::grouped;
use mcpassay_model::source::{Analysis, Coverage, FlowKind, TransportKind};
use mcpassay_model::text::{counted, one_line};

use super::verdict;
use crate::document::{Block, Document, Tone, plain};
use crate::escape::shorten;
use crate::formats::Detail;
use crate::report::{Report, Review};
pub use findings::tally;

/// The most files that are listed one by one.
const MOST_FILES: usize = 150;

pub fn document(report: &Report, review: &Review, detail: Detail) -> Document {
    let (mut document, analysis) = (verdict::opening(&review.conclusion.outcome), review.analysis());
    document.blocks.splice(..0, reasons(report, review));
    let remarks = remarks(report, review);
    if !remarks.is_empty() {
        document.blocks.push(Block::Paragraph(Tone::Plain, remarks.join(" ")));
    }
    if !review.conclusion.abilities.is_empty() {
        let heading =
            if analysis.unread().is_empty() { "What it can do" } else { "What the code that was read can do" };
        let abilities = review.conclusion.abilities.iter().map(|it| (it.topic, it.text.clone()));
        document.section(heading, [Block::facts(abilities)]);
    }
    document.section("Flaws", findings::flaws(report, review, detail));
    if detail > Detail::Least {
        document.section("Leads, for a person to settle", findings::leads(review, detail));
    }
    document.section("Scope", scope(report, review));
    document.section("Policy", [super::policy(report)]);
    document.section("Changes", changes(review));
    if detail > Detail::Least {
        document.section("Checks", checks(review, detail));
        let routes = review
            .conclusion
            .data_map
            .iter()
            .map(|it| [&it.data, &it.destination, &it.purpose, &it.control].map(plain).into());
        document.section(
            "Where data goes",
            [Block::Table(&["Data", "Destination", "Purpose", "Control"], routes.collect())],
        );
        document.section("Unknowns, and what would settle them", unknowns(review));
        if detail == Detail::All {
            document.section("Capabilities", [findings::capabilities(review)]);
            document.section("Evidence", [evidence(review)]);
            document.section("Tools", [tools(analysis)]);
        }
        document.section("Files", files(analysis, detail));
        document.section("Precautions", [Block::List(review.conclusion.precautions.clone())]);
        document.section("Set-up, which does not count for the score", [Block::List(review.conclusion.set_up.clone())]);
    }
    let day = report.clock.strftime("%Y-%m-%d");
    let closing = format!(
        "Made by mcpassay {} on {day}, without running anything. It is no certification, and holds only for the scope above.",
        env!("CARGO_PKG_VERSION")
    );
    document.section("Limits", [Block::Paragraph(Tone::Quiet, closing)]);
    document.blocks.extend(
        (detail == Detail::All).then(|| Block::List(review.conclusion.outcome.limitations.map(str::to_owned).into())),
    );
    document
}

/// What stands right under the verdict: why there is none yet, or what it rests on.
fn reasons(report: &Report, review: &Review) -> Vec<Block> {
    if review.conclusion.outcome.verdict == Verdict::Incomplete {
        let opening = Block::Paragraph(Tone::Plain, "What keeps it incomplete:".to_owned());
        return vec![opening, Block::List(review.conclusion.obstacles.clone())];
    }
    let mut text = format!("The review found {}.", tally(report, review));
    let flows = &review.analysis().flows;
    let powers = some(flows.iter().filter(|it| it.kind == FlowKind::Capability).map(|it| it.class.power()));
    if !powers.is_empty() {
        text += &format!(" By design it {powers}.");
    }
    let checks_at = |status| {
        let checks = review.conclusion.outcome.checks.iter().filter(move |it| it.grade.status == status);
        some(checks.filter(|it| it.grade.severity >= Gravity::Medium).map(|it| it.criterion.id))
    };
    match (checks_at(Status::Fail), checks_at(Status::Concern)) {
        (failed, _) if !failed.is_empty() => text += &format!(" It fails {failed}."),
        (_, doubtful) if !doubtful.is_empty() && flows.is_empty() && review.conclusion.leads.is_empty() => {
            text += &format!(" The caution is for {doubtful}.")
        }
        _ => {}
    }
    vec![Block::Paragraph(Tone::Plain, text)]
}

/// What else bears on the verdict: a reviewer's grades, checks that were required, and other transports.
fn remarks(report: &Report, review: &Review) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(own) = review.conclusion.own_verdict {
        remarks.push(format!("This is with a reviewer's grades; mcpassay's own verdict is {}.", own.into_str()));
    }
    if review.conclusion.outcome.verdict != Verdict::Incomplete {
        remarks.extend(report.outcome.incomplete.iter().map(|it| format!("Incomplete: {it}.")));
    }
    for (transport, verdict) in &review.conclusion.by_transport {
        remarks.push(format!("With `--transport {}` it is {}.", transport.into_str(), verdict.into_str()));
    }
    remarks
}

fn scope(report: &Report, review: &Review) -> Vec<Block> {
    let (source, scope, analysis) = (&review.acquired.reviewed, &review.conclusion.scope, review.analysis());
    let (what, revision) = match source.material {
        Material::Release => ("the published archive, which has its registry's hash", "archive SHA-256 "),
        Material::Archive => ("an archive, not matched with a registry's hash", "archive SHA-256 "),
        Material::Repository => ("a repository; this is not a review of the published package", "commit "),
        Material::Folder => {
            ("files on this machine; this is not a review of the published package", "SHA-256 of its files ")
        }
        Material::Image => ("an image's source; its layers were not read", "digest "),
        Material::Program => ("a compiled program on this machine, which was not run", "SHA-256 "),
        Material::Documents => ("only the documents given; the service was not contacted", ""),
    };
    let other_mode = analysis
        .transports
        .iter()
        .find(|it| (it.kind == TransportKind::Stdio) != (scope.transport == Transport::Stdio));
    let also = other_mode.map(|it| {
        if it.kind == TransportKind::Stdio { " (it also offers stdio)" } else { " (it also has an HTTP mode)" }
    });
    let mut facts = vec![
        ("Reviewed", what.to_owned()),
        ("Revision", format!("{revision}{}", source.revision)),
        ("Launch", scope.launch.clone()),
        ("Transport", format!("{}{}", scope.transport.into_str(), also.unwrap_or_default())),
        ("Deployment", scope.deployment.clone()),
        ("Reach", scope.data.clone()),
    ];
    if !review.models.is_empty() {
        facts.push(("Own models", review.models.join(", ")));
    }
    if !source.source.followed.is_empty() {
        let releases = Vec::from_iter(source.source.followed.iter().map(|it| it.release()));
        facts.push(("Read with", releases.join(", ")));
    }
    if let Some(built) = &source.source.built {
        facts.push(("Source", built.target().unwrap_or_else(|| format!("not read: {}", built.sentence()))));
        facts.extend(built.folder.clone().map(|folder| ("Folder", folder)));
        facts.push(("Tie", built.firmness()));
    }
    if let Some(url) = source.source.proxied_url() {
        let seen = match report.records.probes.get(url).map(|probe| (&probe.tools, &probe.reason)) {
            Some((Some(list), _)) => {
                let names = list.tools.iter().map(|tool| format!("`{}`", tool.name));
                format!("which lists {}: {}", counted(list.tools.len(), "tool"), some(names))
            }
            Some((None, reason)) => format!("which listed no tools: {reason}"),
            None => "which was not probed".to_owned(),
        };
        facts.push(("Proxy for", format!("{url}, {seen}")));
    }
    let outside = analysis.installed_folder().filter(|_| source.material == Material::Folder);
    facts.extend(outside.map(|folder| ("Left out", format!("{folder}, which the revision does not cover"))));
    facts.extend(source.published.as_ref().map(|it| ("Published", it.sentence())));
    if source.material != Material::Documents {
        let names = || analysis.distinct_tools().map(|it| format!("`{}`", it.name));
        let listed = if names().count() == 0 {
            "none found".to_owned()
        } else {
            format!("{}: {}", names().count(), some(names()))
        };
        let gap = analysis.tool_gaps.first().filter(|_| !analysis.tools.is_empty());
        facts.push(("Tools", listed + &gap.map(|gap| format!("; incomplete: {gap}")).unwrap_or_default()));
    }
    vec![Block::facts(facts)]
}

fn changes(review: &Review) -> Vec<Block> {
    let Some(comparison) = &review.acquired.comparison else { return Vec::new() };
    let row = |it: &Change| {
        let tone = match (it.change, it.kind) {
            _ if it.is_alarming() => Tone::Bad,
            (Shift::Lost, Aspect::Flaw) => Tone::Good,
            (Shift::Lost, _) => Tone::Plain,
            _ => Tone::Warning,
        };
        vec![(tone, it.change.to_string()), plain(it.kind.to_string()), plain(&it.what)]
    };
    let summary = match comparison.changes.len() {
        0 => format!("No tool, capability, destination, hook or flaw differs from {}.", comparison.against),
        count => format!("{} since {}.", counted(count, "change"), comparison.against),
    };
    let table = Block::Table(&["Change", "Kind", "What"], comparison.changes.iter().map(row).collect());
    vec![Block::Paragraph(Tone::Plain, summary), table, Block::List(comparison.gaps.clone())]
}

fn checks(review: &Review, detail: Detail) -> Vec<Block> {
    let rows = review.conclusion.outcome.checks.iter().zip(&review.conclusion.grades).map(|(check, graded)| {
        let reason = match (graded.judge, &graded.replaced) {
            (Judge::Reviewer, Some(ours)) if ours.status != Status::Unknown => {
                format!("By the reviewer, over mcpassay's {}: {}", ours.status.into_str(), check.grade.reason)
            }
            (Judge::Reviewer, _) => format!("By the reviewer: {}", check.grade.reason),
            (Judge::Mcpassay, _) => check.grade.reason.clone(),
        };
        let name = if detail == Detail::All {
            format!("{} ({})", check.criterion.title, check.criterion.id)
        } else {
            check.criterion.id.to_owned()
        };
        vec![plain(name), verdict::status(check), verdict::points(check), plain(reason)]
    });
    let table = Block::Table(&["Check", "Status", "Points", "Reason"], rows.collect());
    std::iter::once(table)
        .chain(verdict::calculation(&review.conclusion.outcome).into_iter().filter(|_| detail == Detail::All))
        .collect()
}

fn unknowns(review: &Review) -> Vec<Block> {
    // The steps that settle a lead stand with that lead, except those that depend on the transport in scope.
    let open = review
        .conclusion
        .grades
        .iter()
        .filter(|it| it.grade.status == Status::Unknown || it.grade.id == "security.transport");
    let steps = open.filter_map(|it| Some((it.grade.id.as_str(), it.next_step.as_ref()?)));
    let lines = grouped(steps, |(_, step)| *step)
        .into_iter()
        .map(|alike| format!("{}: {}", alike.iter().map(|it| it.0).collect::<Vec<_>>().join(", "), alike[0].1));
    let gaps = review.analysis().flow_gaps.iter().take(10).map(|gap| format!("Not followed: {}.", gap.located()));
    let lines: Vec<_> = lines.chain(gaps).collect();
    let how = "To finish the review, save it with `--artifacts`, grade these in its evaluation.json, and pass that back with `--ledger`.";
    let closing = (!lines.is_empty()).then(|| Block::Paragraph(Tone::Quiet, how.to_owned()));
    std::iter::once(Block::List(lines)).chain(closing).collect()
}

fn evidence(review: &Review) -> Block {
    const MOST_FOR_A_CHECK: usize = 4;
    let text = |item: &Evidence, key: &str| item.get(key).and_then(|it| it.as_str()).unwrap_or_default().to_owned();
    let rows = review.conclusion.outcome.checks.iter().flat_map(|check| {
        check.grade.evidence.iter().take(MOST_FOR_A_CHECK).map(move |item| {
            let (line, source) =
                (item.get("line_start").map(|line| format!(":{line}")).unwrap_or_default(), text(item, "source"));
            let source =
                if source.starts_with("receipt:") { source.chars().take(20).collect() } else { source + &line };
            vec![plain(check.criterion.id), plain(source), plain(text(item, "detail")), (Tone::Quiet, text(item, "by"))]
        })
    });
    Block::Table(&["Check", "Source", "What it shows", "By"], rows.collect())
}

fn tools(analysis: &Analysis) -> Block {
    let rows = analysis.distinct_tools().map(|tool| {
        let description = one_line(tool.definition["description"].as_str().unwrap_or_default());
        vec![plain(format!("`{}`", tool.name)), plain(tool.place.to_string()), plain(shorten(&description, 160))]
    });
    Block::Table(&["Tool", "Defined at", "Description"], rows.collect())
}

fn files(analysis: &Analysis, detail: Detail) -> Vec<Block> {
    let count = |status| analysis.files.iter().filter(|it| it.status == status).count();
    let summary = format!(
        "{}: {} read, {} partly read, {} skipped.",
        counted(analysis.files.len(), "file"),
        count(Coverage::Read),
        count(Coverage::Partial),
        count(Coverage::Skipped)
    );
    let word = |status| ["read", "partly", "skipped"][status as usize];
    let shown = analysis
        .files
        .iter()
        .filter(|it| detail == Detail::All || (it.is_code && it.status != Coverage::Read && !it.path.contains(".d.")));
    let mut groups = grouped(shown, |it| (it.status as u8, &it.reason));
    groups.sort_by_key(|alike| (alike[0].status as u8, !alike[0].is_code));
    let row = |alike: &Vec<&mcpassay_model::source::SourceFile>| {
        let paths = alike.iter().map(|it| it.path.as_str());
        let is_listed = detail == Detail::All && alike.len() <= MOST_FILES && alike[0].status == Coverage::Read;
        vec![
            plain(word(alike[0].status)),
            plain(&alike[0].reason),
            plain(if is_listed { paths.collect::<Vec<_>>().join(", ") } else { some(paths) }),
        ]
    };
    vec![
        Block::Paragraph(Tone::Plain, summary),
        Block::Table(&["Status", "Why", "Files"], groups.iter().map(row).collect()),
    ]
}
