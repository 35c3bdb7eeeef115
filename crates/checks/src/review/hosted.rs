//! Starting a ledger for a hosted service from its documents alone. They show what is claimed, never what is built, so
//! each check stays unknown, with the passages that bear on it.

use mcpassay_model::is_loopback;
use mcpassay_model::source::Place;

use super::Case;
use super::grading::{Grading, at, evidence};
use crate::rubric::{CRITERIA, Criterion, Gravity};

/// For each check in the rubric's order, the words that mark a passage about it, and what to ask of the operator.
const TOPICS: [(&[&str], &str); 14] = [
    (
        &["oauth", "authenticat", "api key", "bearer"],
        "Run `mcpassay probe` on the URL, and ask how clients are authenticated.",
    ),
    (
        &["scope", "permission", "read-only", "role"],
        "Ask how one user is kept from another's data, and for a test report.",
    ),
    (&["validat", "sanitiz", "sandbox"], "Ask for the source, or for an outside test of the tools' arguments."),
    (&["tool"], "Run `mcpassay check` on the URL to read the tools that it serves."),
    (&["token", "secret", "encrypt"], "Ask how tokens are stored, forwarded and revoked."),
    (&["subprocessor", "sub-processor", "third part", "share"], "Ask for the list of those who receive the data."),
    (
        &["logs", "logging", "telemetry", "analytics"],
        "Ask whether arguments and results are logged, and who can read them.",
    ),
    (&["retain", "retention", "delet", "training"], "Get the operator's evidence of what is kept, and for how long."),
    (&["deploy", "release", "source code"], "Ask which revision is deployed, and how changes are announced."),
    (&["dependenc", "sbom", "vulnerab"], "Ask for a bill of materials."),
    (&["rate limit", "timeout", "quota"], "Ask for the limits on time, size and rate."),
    (
        &["security@", "incident", "disclosure", "changelog", "status page"],
        "Judge its contact for flaws and its record of incidents.",
    ),
    (&["tool"], "Compare the documented tools with those that `mcpassay probe` lists."),
    (&["copyright", "official", "operated by"], "Confirm from the vendor's own site that this URL is theirs."),
];

pub fn grade(case: &Case<'_>, criterion: &Criterion, grading: &mut Grading) {
    const MOST_PASSAGES: usize = 3;
    let Some((_, (words, step))) = CRITERIA.iter().zip(&TOPICS).find(|(it, _)| it.id == criterion.id) else { return };
    let is_local = url::Url::parse(&case.reviewed.identity).is_ok_and(|it| it.host_str().is_some_and(is_loopback));
    if criterion.id == "security.transport" && case.reviewed.identity.starts_with("http://") && !is_local {
        grading.fail(
            Gravity::High,
            "Its address has no TLS, so the network can read and change everything.",
            [evidence(&case.reviewed.identity, "the scheme is http")],
        );
    }
    let lines = case
        .analysis
        .docs
        .iter()
        .flat_map(|(file, text)| text.lines().zip(1..).map(move |(line, number)| (file, line, number)));
    let passages =
        lines.filter(|(_, line, _)| words.iter().any(|word| line.to_lowercase().contains(word))).take(MOST_PASSAGES);
    let passages: Vec<_> = passages
        .map(|(file, text, line)| at(&Place { line, ..Place::of_file(file) }, &crate::poison::quoted(text.trim())))
        .collect();
    let reason = if passages.is_empty() {
        "The documents say nothing of it."
    } else {
        "The documents make claims about it, which nothing here confirms."
    };
    grading.unknown(reason, *step, passages);
}
