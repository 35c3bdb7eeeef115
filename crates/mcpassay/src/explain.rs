//! `explain`, and the same text as Markdown for the manual and for SARIF. All of it comes from the checks themselves.

use std::io::{self, Write};

use anyhow::{Result, anyhow, bail};
use mcpassay_checks::record_checks::QUESTIONS;
use mcpassay_checks::{Check, Rule, all_checks};
use mcpassay_model::ServerType;
use serde_json::{Value, json};

use crate::cli::{ExplainArguments, Format, check_named};
use crate::gate::Exit;
use crate::output::{deliver, write_json};
use crate::report::SCHEMA;
use crate::report::text::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, severity_style};

pub fn run(arguments: &ExplainArguments) -> Result<Exit> {
    if let Some((number, question)) =
        (1..).zip(&QUESTIONS).find(|(_, question)| Some(question.id) == arguments.id.as_deref())
    {
        deliver(arguments.output.output.as_deref(), |out, screen| match arguments.output.format() {
            Format::Json => write_json(
                out,
                screen,
                &json!({"schema": SCHEMA, "number": number, "title": question.title, "remedy": question.remedy}),
            ),
            _ => writeln!(out, "Record check {number}: {}.\nTo meet it: {}", question.title, question.remedy),
        })?;
        return Ok(Exit::Done);
    }
    let chosen = arguments.id.as_deref().map(check_named).transpose().map_err(|message| anyhow!(message))?;
    let checks = chosen.map_or_else(|| all_checks().collect(), |check| vec![check]);
    let format = arguments.output.format();
    if !matches!(format, Format::Text | Format::Json | Format::Markdown) {
        bail!("`explain` writes text, JSON or Markdown");
    }
    deliver(arguments.output.output.as_deref(), |out, screen| match (format, chosen) {
        (Format::Json, _) => write_json(
            out,
            screen,
            &json!({"schema": SCHEMA, "checks": checks.iter().map(|check| as_json(check)).collect::<Vec<_>>()}),
        ),
        (Format::Markdown, Some(check)) => write!(out, "{}", markdown_section(check)),
        (Format::Markdown, None) => write!(out, "{}", manual_page()),
        (_, Some(check)) => describe(&mut Page::new(out, screen), check, arguments.id.as_deref().unwrap_or_default()),
        (_, None) => index(&mut Page::new(out, screen)),
    })?;
    Ok(Exit::Done)
}

fn level(rule: &Rule) -> String {
    if rule.advice { format!("{}, advice", rule.severity) } else { rule.severity.to_string() }
}

fn families(check: &Check) -> String {
    let mut families: Vec<&str> = check.rules.iter().filter_map(|rule| rule.id.split('.').next()).collect();
    families.dedup();
    families.join(", ")
}

fn applies_to(check: &Check) -> String {
    if check.applies_to == ServerType::ALL {
        return "all".into();
    }
    if check.applies_to.is_empty() {
        let is_of_review = check.id.starts_with("source.") || check.id.starts_with("review.");
        return if is_of_review { "none (it is part of a review)" } else { "none (it reads a server.json)" }.into();
    }
    check.applies_to.iter().map(|kind| kind.label()).collect::<Vec<_>>().join(", ")
}

/// The facts that head a check's page.
fn facts(check: &Check) -> String {
    let mut facts = vec![
        format!("Server types: {}", applies_to(check)),
        if check.online { "Needs the network" } else { "Works offline" }.into(),
    ];
    facts.extend(check.cwe.map(|number| format!("CWE-{number}")));
    facts.extend(check.owasp.map(|owasp| format!("OWASP {} ({})", owasp.id, owasp.title)));
    facts.join(". ") + "."
}

fn index(page: &mut Page<'_>) -> io::Result<()> {
    let row = |check: &Check| {
        [
            (BOLD, check.id.to_owned()),
            (CYAN, families(check)),
            (PLAIN, check.title.to_owned()),
            (DIM, if check.online { "online" } else { "" }.into()),
        ]
    };
    page.table(["CHECK", "IDS", "ABOUT", ""], &all_checks().map(row).collect::<Vec<_>>(), &[2])?;
    page.gap();
    page.prose(DIM, "`mcpassay explain ID` describes one. A checklist id such as CT-2.3 works too.")
}

fn describe(page: &mut Page<'_>, check: &Check, asked: &str) -> io::Result<()> {
    page.labelled((BOLD, &format!("{} ", check.title)), (DIM, check.id))?;
    page.prose(DIM, &facts(check))?;
    page.gap();
    page.prose(PLAIN, check.explanation)?;
    page.gap();
    let is_asked = |rule: &Rule| rule.id.eq_ignore_ascii_case(asked);
    for rule in check.rules.iter().filter(|rule| is_asked(rule) || !check.rules.iter().any(is_asked)) {
        let label = format!("{:<7} {:<17}", rule.id, level(rule));
        page.labelled((if rule.advice { CYAN } else { severity_style(rule.severity) }, &label), (PLAIN, rule.title))?;
        if !rule.remedy.is_empty() {
            page.labelled((DIM, &format!("{:>1$}", "fix: ", label.len())), (PLAIN, rule.remedy))?;
        }
    }
    if let Some([reported, better]) = check.example {
        page.gap();
        page.labelled((RED, "Reported: "), (PLAIN, reported))?;
        page.labelled((GREEN, "Better:   "), (PLAIN, better))?;
    }
    page.gap();
    page.labelled((BOLD, "Limits: "), (PLAIN, check.limits))
}

pub fn markdown_section(check: &Check) -> String {
    let mut text = format!("## {}\n\n`{}`. {}\n\n{}\n", check.title, check.id, facts(check), check.explanation);
    if !check.rules.is_empty() {
        text += "\n| Id | Severity | Finding | Fix |\n|---|---|---|---|\n";
        text.extend(
            check
                .rules
                .iter()
                .map(|rule| format!("| {} | {} | {} | {} |\n", rule.id, level(rule), rule.title, rule.remedy)),
        );
    }
    if let Some([reported, better]) = check.example {
        text += &format!("\n```jsonc\n// reported\n{reported}\n// better\n{better}\n```\n");
    }
    text + &format!("\n**Limits.** {}\n", check.limits)
}

fn manual_page() -> String {
    let mut text = String::from(
        "# Checks\n\nWritten by `mcpassay explain --format markdown`; edit the check's own file, not this page. A check \
         applies when anything that an entry starts or reaches is of one of its types. Otherwise it gives one finding of \
         severity `skip`.\n\n| Check | Ids | Server types | Network |\n|---|---|---|---|\n",
    );
    for check in all_checks() {
        let anchor = check.title.to_lowercase().replace(' ', "-");
        text += &format!(
            "| [`{}`](#{anchor}) | {} | {} | {} |\n",
            check.id,
            families(check),
            applies_to(check),
            if check.online { "yes" } else { "no" }
        );
    }
    text.extend(all_checks().map(|check| format!("\n{}", markdown_section(check))));
    text += "\n## Record checks\n\nSee [Public records](records.md) for their outcomes.\n\n| # | Id | Question | To meet it |\n|--:|---|---|---|\n";
    let numbered = QUESTIONS.iter().zip(1..);
    text.extend(numbered.map(|(it, number)| format!("| {number} | `{}` | {} | {} |\n", it.id, it.title, it.remedy)));
    text
}

fn as_json(check: &Check) -> Value {
    let rule = |rule: &Rule| json!({"checklist_id": rule.id, "severity": rule.severity, "advice": rule.advice, "title": rule.title, "remediation": rule.remedy});
    json!({
        "check_id": check.id,
        "title": check.title,
        "explanation": check.explanation,
        "limits": check.limits,
        "applies_to": check.applies_to,
        "online": check.online,
        "cwe": check.cwe.map(|number| format!("CWE-{number}")),
        "owasp": check.owasp.map(|owasp| owasp.id),
        "example": check.example.map(|[reported, better]| json!({"reported": reported, "better": better})),
        "rules": check.rules.iter().map(rule).collect::<Vec<_>>(),
    })
}
