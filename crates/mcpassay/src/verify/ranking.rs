//! `verify` for a ranking: recomputing each rank from the snapshot's raw data.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use mcpassay_checks::catalog::adoption::{FORMAT_VERSION, FORMULA, KIND, Snapshot};
use mcpassay_model::text::counted;
use serde_json::json;

use super::MOST_SHOWN;
use crate::cli::{Format, OutputOptions};
use crate::gate::Exit;
use crate::output::{deliver, write_json};
use crate::report::SCHEMA;
use crate::report::text::page::{BOLD, DIM, GREEN, PLAIN, Page, RED};

const MAX_BYTES: u64 = 256 << 20;
const MEANING: &str =
    "This shows that the ranks follow from the snapshot's numbers. Each number names its source and date.";

/// Gives nothing for a file of another kind.
pub fn read(path: &Path) -> Result<Option<Snapshot>> {
    #[derive(serde::Deserialize)]
    struct Header {
        kind: String,
        version: u32,
    }
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).ok().filter(|_| path.is_file());
    let text = file
        .and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes).ok())
        .and_then(|_| mcpassay_configs::document::decode(&bytes).ok());
    let Some(text) = text.filter(|text| text.contains(KIND)) else { return Ok(None) };
    let parse = || {
        let Header { kind, version } = serde_json::from_str(&text).context("it is damaged")?;
        ensure!(
            kind == KIND && version == FORMAT_VERSION,
            "it is in version {version} of the format, and this release reads {FORMAT_VERSION}"
        );
        serde_json::from_str(&text).context("it is damaged")
    };
    parse().with_context(|| format!("cannot read {}", path.display()))
}

pub fn run(snapshot: &Snapshot, output: &OutputOptions) -> Result<Exit> {
    let problems = if snapshot.formula == FORMULA { snapshot.problems() } else { Vec::new() };
    let (week, ranks, formula) = (&snapshot.week, counted(snapshot.ranks.len(), "rank"), snapshot.formula);
    let (exit, status, style, sentence) = match problems.len() {
        _ if formula != FORMULA => (
            Exit::Incomplete,
            "other_method",
            BOLD,
            format!("The ranking was made by formula {formula}, and this release has {FORMULA}."),
        ),
        0 => (Exit::Done, "follows", GREEN, format!("The {ranks} of {week} follow from its raw data.")),
        count => (
            Exit::Findings,
            "does_not_follow",
            RED,
            format!("The ranking does not verify: {}.", counted(count, "problem")),
        ),
    };
    deliver(output.output.as_deref(), |out, screen| {
        if output.format() == Format::Json {
            let report = json!({"schema": SCHEMA, "status": status, "method": formula, "week": week, "problems": problems, "meaning": MEANING});
            return write_json(out, screen, &report);
        }
        let mut page = Page::new(out, screen);
        problems
            .iter()
            .take(MOST_SHOWN)
            .try_for_each(|problem| page.labelled((RED, "does not follow: "), (PLAIN, problem)))?;
        page.prose(style, &sentence)?;
        if exit == Exit::Done { page.prose(DIM, MEANING) } else { Ok(()) }
    })?;
    Ok(exit)
}
