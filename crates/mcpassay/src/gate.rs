//! From a report to an exit status.

use mcpassay_model::text::counted;
use mcpassay_model::{FileStatus, Finding};

use crate::cli::GateOptions;
use crate::report::Report;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    Done = 0,
    Findings = 1,
    BadInput = 2,
    Incomplete = 3,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub exit: Exit,
    /// How many findings are at or above `--fail-on`.
    pub failing: usize,
    /// Why the run is incomplete, if it is.
    pub incomplete: Vec<String>,
}

pub fn decide(report: &Report, options: &GateOptions, allow_empty: bool) -> Outcome {
    let fails = |finding: &&Finding| {
        let is_severe = options.fail_on.threshold().is_some_and(|threshold| finding.severity >= threshold);
        is_severe && finding.accepted.is_none() && (options.pedantic || !finding.advice)
    };
    let failing = report.findings().map(|(_, finding)| finding).filter(fails).count();

    let unreadable = report.files.iter().filter(|file| file.status == FileStatus::Unreadable).count();
    let mut incomplete =
        Vec::from_iter((unreadable > 0).then(|| format!("{} could not be read", counted(unreadable, "file"))));
    incomplete
        .extend(report.empty_paths.iter().filter(|_| !allow_empty).map(|path| format!("no MCP config in {path}")));
    incomplete.extend_from_slice(&report.outcome.incomplete);
    let gaps = report.gaps();
    if options.strict && !gaps.is_empty() {
        incomplete.push(format!("--strict, and {} could not be decided", counted(gaps.len(), "check")));
    }
    for gap in gaps.iter().filter(|gap| options.require.iter().any(|required| required.id == gap.check.id)) {
        incomplete.push(format!(
            "{} is required, but was not checked for {}",
            gap.check.id,
            counted(gap.servers, "server")
        ));
    }
    let exit = match (failing, incomplete.len()) {
        (0, 0) => Exit::Done,
        (0, _) => Exit::Incomplete,
        _ => Exit::Findings,
    };
    Outcome { exit, failing, incomplete }
}
