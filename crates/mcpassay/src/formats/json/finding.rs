//! A finding, which has one form in every report.

use std::borrow::Cow;

use mcpassay_checks::all_checks;
use mcpassay_model::{Acceptance, Region, Severity};
use schemars::JsonSchema;
use serde::Serialize;

use crate::formats::Location;
use crate::report::{Report, ServerReport};

#[derive(Default, Serialize, JsonSchema)]
pub struct Finding<'r> {
    check_id: &'static str,
    severity: Severity,
    message: &'r str,
    remediation: &'r str,
    metadata: Metadata<'r>,
    receipts: &'r [String],
    location: Place<'r>,
    /// Its steps through the server's code, or its one place there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    related: Vec<Place<'r>>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Place<'r> {
    file: Cow<'r, str>,
    line: u32,
    column: u32,
    #[serde(skip_serializing_if = "str::is_empty")]
    note: &'r str,
}

#[derive(Default, Serialize, JsonSchema)]
struct Metadata<'r> {
    checklist_id: &'static str,
    advice: bool,
    #[serde(skip_serializing_if = "str::is_empty")]
    subject: &'r str,
    #[serde(skip_serializing_if = "str::is_empty")]
    tool: &'r str,
    /// A hash of what was seen in the code, the tools or the lock, by which a baseline knows the finding.
    #[serde(skip_serializing_if = "Option::is_none")]
    fingerprint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cwe: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owasp: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    original_severity: Option<Severity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lowered_by: Option<&'r str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    accepted: Option<&'r Acceptance>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    shared_with: &'r [String],
}

fn in_entry(report: &Report, file: usize, at: Region) -> Place<'_> {
    Place { file: Cow::Borrowed(&report.files[file].path), line: at.line, column: at.column, note: "" }
}

fn in_code<'r>(place: &mcpassay_model::source::Place, note: &'r str) -> Place<'r> {
    Place { file: place.file.clone().into(), line: place.line, column: place.column, note }
}

/// A server's findings, and one for each check that does not apply to it.
pub fn findings<'r>(report: &'r Report, server: &'r ServerReport) -> Vec<Finding<'r>> {
    let skipped = server.judgement.skipped.iter().filter(|_| report.review.is_none()).map(|check| Finding {
        check_id: check.id,
        severity: Severity::Skip,
        message: "does not apply",
        location: in_entry(report, server.file, server.region),
        ..Finding::default()
    });
    server.judgement.findings.iter().map(|it| finding(report, it)).chain(skipped).collect()
}

fn finding<'r>(report: &'r Report, finding: &'r mcpassay_model::Finding) -> Finding<'r> {
    let check = (finding.severity >= Severity::Medium)
        .then(|| all_checks().find(|check| check.id == finding.check_id))
        .flatten();
    Finding {
        check_id: finding.check_id,
        severity: finding.severity,
        message: &finding.message,
        remediation: &finding.remediation,
        metadata: Metadata {
            checklist_id: finding.checklist_id,
            advice: finding.advice,
            subject: &finding.subject,
            tool: finding.tool.as_deref().unwrap_or_default(),
            fingerprint: finding.fingerprint(),
            cwe: check.and_then(|check| Some(format!("CWE-{}", check.cwe?))),
            owasp: check.and_then(|check| Some(check.owasp?.id)),
            original_severity: finding.original_severity,
            lowered_by: finding.lowered_by.as_deref(),
            accepted: finding.accepted.as_deref(),
            shared_with: finding.shared_with.as_deref().unwrap_or_default(),
        },
        receipts: &finding.receipts,
        location: match report.primary(finding) {
            Location::Entry(file, region) => in_entry(report, file, region),
            Location::Code(place) => in_code(&place, ""),
        },
        related: match finding.trails.first() {
            Some(trail) => trail.steps.iter().map(|step| in_code(&step.place, &step.note)).collect(),
            None => Vec::from_iter(report.related(finding).map(|place| in_code(place, ""))),
        },
    }
}
