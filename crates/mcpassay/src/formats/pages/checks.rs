//! What each check means, for `explain`, the manual and SARIF. All of it comes from the checks themselves.

use mcpassay_checks::record_checks::QUESTIONS;
use mcpassay_checks::{Check, Rule, all_checks};
use mcpassay_model::ServerType;

use crate::document::{Block, Document, Tone, markdown, plain, severity_cell};

fn applies_to(check: &Check) -> String {
    match check.applies_to {
        [] if check.id.starts_with("review.") => "none (it is part of a review)".into(),
        [] => "none (it reads a server.json)".into(),
        all if all == ServerType::ALL => "all".into(),
        some => some.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
    }
}

/// If `asked` is the id of one of its rules, the others are left out.
fn blocks(check: &Check, asked: &str) -> Vec<Block> {
    let network = if check.online { "Needs the network" } else { "Works offline" };
    let mut facts = vec![format!("`{}`. Server types: {}. {network}.", check.id, applies_to(check))];
    facts.extend(check.cwe.map(|number| format!("CWE-{number}.")));
    facts.extend(check.owasp.map(|owasp| format!("OWASP {} ({}).", owasp.id, owasp.title)));
    let is_asked = |rule: &Rule| rule.id.eq_ignore_ascii_case(asked);
    let rules = check.rules.iter().filter(|rule| is_asked(rule) || !check.rules.iter().any(is_asked)).map(|rule| {
        let (tone, level) = if rule.advice {
            (Tone::Advice, format!("{}, advice", rule.severity))
        } else {
            severity_cell(rule.severity)
        };
        let remedy = if rule.remedy.is_empty() { String::new() } else { format!(" Fix: {}", rule.remedy) };
        ((tone, format!("{} {level}", rule.id)), format!("{}.{remedy}", rule.title))
    });
    let mut blocks =
        vec![Block::Paragraph(Tone::Quiet, facts.join(" ")), Block::Paragraph(Tone::Plain, check.explanation.into())];
    blocks.extend(check.example.map(|[reported, better]| {
        Block::Verbatim(vec![(Tone::Bad, format!("Reported: {reported}")), (Tone::Good, format!("Better:   {better}"))])
    }));
    blocks.extend((!check.rules.is_empty()).then(|| Block::Facts(rules.collect())));
    blocks.push(Block::Paragraph(Tone::Plain, format!("Limits: {}", check.limits)));
    blocks
}

pub fn one(check: &Check, asked: &str) -> Document {
    Document { blocks: blocks(check, asked), ..Document::new(plain(check.title), "") }
}

pub fn markdown(check: &Check) -> String {
    blocks(check, "").iter().map(markdown::block).collect::<Vec<_>>().join("\n\n")
}

pub fn index() -> Document {
    let row = |check: &Check| {
        let mut families: Vec<&str> = check.rules.iter().filter_map(|rule| rule.id.split('.').next()).collect();
        families.dedup();
        let network = if check.online { "yes" } else { "no" };
        vec![
            (Tone::Strong, format!("`{}`", check.id)),
            (Tone::Advice, families.join(", ")),
            plain(check.title),
            plain(network),
        ]
    };
    let hint = "`mcpassay explain ID` describes one. A checklist id such as CT-2.3 works too.";
    Document {
        blocks: vec![Block::Table(&["Check", "Ids", "About", "Network"], all_checks().map(row).collect())],
        summary: vec![Block::Paragraph(Tone::Quiet, hint.into())],
        ..Document::compact("Checks")
    }
}

/// The index, and every check in full.
pub fn manual() -> Document {
    let mut page = index();
    let preface = "Written by `mcpassay explain --format markdown`; edit the check's own file, not this page. A check applies \
        when anything that an entry starts or reaches is of one of its types. Otherwise it gives one finding of severity `skip`.";
    page.summary.push(Block::Paragraph(Tone::Plain, preface.into()));
    all_checks().for_each(|check| page.section(check.title, blocks(check, "")));
    let rows = QUESTIONS
        .iter()
        .zip(1..)
        .map(|(it, number)| [&number.to_string(), &format!("`{}`", it.id), it.title, it.remedy].map(plain).into());
    page.section("Record checks", [Block::Table(&["Number", "Id", "Question", "To meet it"], rows.collect())]);
    page
}
