//! The JSON report. These types are a public contract, kept apart from the internal ones.

use std::io::{self, Write};

use mcpassay_checks::CHECKS;
use mcpassay_model::{Acceptance, FileStatus, Finding, NotChecked, Problem, Region, Scope, ServerType, Severity};
use serde::Serialize;

use super::summary::{OUT_OF_SCOPE, Totals};
use super::{Report, SCHEMA, ServerReport};

#[derive(Serialize)]
struct Document<'r> {
    schema: u32,
    version: &'static str,
    files: Vec<File<'r>>,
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
struct Server<'r> {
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

#[derive(Serialize)]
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

/// Writes the report server by server. Skips are most of its bytes, so their constant parts are written as they stand.
pub fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    const SKIP: &[u8] = br#"","severity":"skip","message":"does not apply","remediation":"","metadata":{"checklist_id":"","advice":false},"receipts":[],"location":"#;
    let mut buffer = Vec::new();
    start_list(&mut buffer, &document(report), "servers")?;
    for (at, entry) in report.servers.iter().enumerate() {
        buffer.extend((at > 0).then_some(b','));
        start_list(&mut buffer, &server(report, entry), "findings")?;
        for raised in &entry.judgement.findings {
            serde_json::to_writer(&mut buffer, &finding(raised, &report.files[raised.file].path))?;
            buffer.push(b',');
        }
        let place = serde_json::to_vec(&location(&report.files[entry.file].path, entry.region))?;
        for check in &entry.judgement.skipped {
            [br#"{"check_id":""#, check.id.as_bytes(), SKIP, &place, b"},"]
                .iter()
                .for_each(|part| buffer.extend_from_slice(part));
        }
        buffer.pop_if(|last| *last == b',');
        buffer.extend_from_slice(b"]}");
        out.write_all(&buffer)?;
        buffer.clear();
    }
    buffer.extend_from_slice(b"]}\n");
    out.write_all(&buffer)
}

/// Writes an object without its closing brace, and opens a list as its last member.
fn start_list(buffer: &mut Vec<u8>, object: &impl Serialize, key: &str) -> io::Result<()> {
    serde_json::to_writer(&mut *buffer, object)?;
    buffer.pop();
    write!(buffer, ",\"{key}\":[")
}

fn document(report: &Report) -> Document<'_> {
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

fn server<'r>(report: &'r Report, server: &'r ServerReport) -> Server<'r> {
    let (file, judgement) = (&report.files[server.file], &server.judgement);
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

        not_checked: &judgement.not_checked,
    }
}

fn location(file: &str, region: Region) -> Location<'_> {
    Location { file, line: region.line, column: region.column }
}

fn finding<'r>(finding: &'r Finding, file: &'r str) -> JsonFinding<'r> {
    let check = (finding.severity >= Severity::Medium)
        .then(|| CHECKS.iter().find(|check| check.id == finding.check_id))
        .flatten();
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
