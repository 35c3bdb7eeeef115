//! The JSON report. These types are a public contract, kept apart from the internal ones.

use mcpassay_checks::Check;
use mcpassay_model::{Acceptance, FileStatus, Finding, NotChecked, Problem, Region, Scope, ServerType, Severity};
use serde::{Serialize, Serializer};

use super::summary::{OUT_OF_SCOPE, Totals};
use super::{Report, SCHEMA, ServerReport};

/// A list that is made while it is written, so that a large report is never held twice.
pub struct Lazy<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Lazy<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

#[derive(Serialize)]
struct Document<'r, Servers> {
    schema: u32,
    version: &'static str,
    files: Vec<File<'r>>,
    servers: Servers,
    policy: Policy<'r>,
    summary: Summary<'r>,
}

#[derive(Serialize)]
struct File<'r> {
    path: &'r str,
    client: &'r str,
    scope: Scope,
    status: FileStatus,
    problems: &'r [Problem],
}

#[derive(Serialize)]
struct Server<'r, Findings> {
    name: &'r str,
    client: &'r str,
    file: &'r str,
    line: u32,
    column: u32,
    project: Option<&'r str>,
    disabled: bool,
    #[serde(rename = "type")]
    kind: ServerType,
    package: Option<&'r str>,
    url: Option<&'r str>,
    runs: &'r str,
    program: Option<&'r str>,
    findings: Findings,
    not_checked: &'r [NotChecked],
}

#[derive(Serialize)]
struct JsonFinding<'r> {
    check_id: &'static str,
    severity: Severity,
    message: &'r str,
    remediation: &'r str,
    location: Location<'r>,
    metadata: Metadata<'r>,
    receipts: &'r [String],
}

#[derive(Serialize)]
struct Location<'r> {
    file: &'r str,
    line: u32,
    column: u32,
}

#[derive(Default, Serialize)]
struct Metadata<'r> {
    checklist_id: &'static str,
    advice: bool,
    #[serde(skip_serializing_if = "str::is_empty")]
    subject: &'r str,
    #[serde(skip_serializing_if = "Option::is_none")]
    cwe: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owasp: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    original_severity: Option<Severity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    accepted: Option<&'r Acceptance>,
}

#[derive(Serialize)]
struct Policy<'r> {
    files: &'r [String],
    remarks: Vec<Remark<'r>>,
}

#[derive(Serialize)]
struct Remark<'r> {
    file: &'r str,
    line: Option<u32>,
    message: &'r str,
}

#[derive(Serialize)]
struct Summary<'r> {
    #[serde(flatten)]
    totals: Totals,
    failing: usize,
    incomplete: &'r [String],
    empty_paths: &'r [String],
    out_of_scope: &'static [&'static str],
    exit_code: u8,
}

pub fn document(report: &Report) -> impl Serialize {
    let files = report.files.iter().map(|it| File {
        path: &it.path,
        client: &it.client,
        scope: it.scope,
        status: it.status,
        problems: &it.problems,
    });
    let remarks = report.remarks.iter().map(|it| Remark {
        file: &it.policy,
        line: it.region.map(|at| at.line),
        message: &it.message,
    });
    Document {
        schema: SCHEMA,
        version: env!("CARGO_PKG_VERSION"),
        files: files.collect(),
        servers: Lazy(|| report.servers.iter().map(|it| server(report, it))),
        policy: Policy { files: &report.policies, remarks: remarks.collect() },
        summary: Summary {
            totals: report.totals(),
            failing: report.outcome.failing,
            incomplete: &report.outcome.incomplete,
            empty_paths: &report.empty_paths,
            out_of_scope: &OUT_OF_SCOPE,
            exit_code: report.outcome.exit as u8,
        },
    }
}

fn server<'r>(report: &'r Report, server: &'r ServerReport) -> impl Serialize {
    let (file, judgement) = (&report.files[server.file], &server.judgement);
    let findings = move || {
        let raised = judgement.findings.iter().map(|it| finding(it, &report.files[it.file].path));
        raised.chain(judgement.skipped.iter().map(move |check| skip(check, location(&file.path, server.region))))
    };
    Server {
        name: &server.name,
        client: &file.client,
        file: &file.path,
        line: server.region.line,
        column: server.region.column,
        project: server.project.as_deref(),
        disabled: server.disabled,
        kind: server.kind,
        package: server.package.as_deref(),
        url: server.url.as_deref(),
        runs: &server.runs,
        program: server.program.as_deref(),
        findings: Lazy(findings),
        not_checked: &judgement.not_checked,
    }
}

fn location(file: &str, region: Region) -> Location<'_> {
    Location { file, line: region.line, column: region.column }
}

fn finding<'r>(finding: &'r Finding, file: &'r str) -> JsonFinding<'r> {
    let check = (finding.severity >= Severity::Medium).then(|| mcpassay_checks::find(finding.check_id)).flatten();
    JsonFinding {
        check_id: finding.check_id,
        severity: finding.severity,
        message: &finding.message,
        remediation: &finding.remediation,
        location: location(file, finding.region),
        metadata: Metadata {
            checklist_id: finding.checklist_id,
            advice: finding.advice,
            subject: &finding.subject,
            cwe: check.and_then(|check| Some(format!("CWE-{}", check.cwe?))),
            owasp: check.and_then(|check| Some(check.owasp?.id)),
            original_severity: finding.original_severity,
            accepted: finding.accepted.as_deref(),
        },
        receipts: &finding.receipts,
    }
}

fn skip<'r>(check: &Check, location: Location<'r>) -> JsonFinding<'r> {
    JsonFinding {
        check_id: check.id,
        severity: Severity::Skip,
        message: "does not apply",
        remediation: "",
        location,
        metadata: Metadata::default(),
        receipts: &[],
    }
}
