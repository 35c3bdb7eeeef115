//! `score`: the calculator on its own.

use std::io::Write;

use anyhow::{Result, ensure};
use mcpassay_checks::rubric::{Ledger, calculate};

use crate::cli::{Format, ScoreArguments};
use crate::gate::Exit;
use crate::output::{deliver, write_json};
use crate::report::document::{markdown, terminal};
use crate::report::review::verdict;

pub fn run(arguments: &ScoreArguments) -> Result<Exit> {
    let (file, format) = (
        arguments.output.output.as_deref(),
        if arguments.markdown { Format::Markdown } else { arguments.output.format() },
    );
    ensure!(matches!(format, Format::Text | Format::Json | Format::Markdown), "`score` writes text, JSON or Markdown");
    let Some(path) = &arguments.ledger else {
        deliver(file, |out, _| writeln!(out, "{:#}", serde_json::to_value(Ledger::template())?))?;
        return Ok(Exit::Done);
    };
    ensure!(
        file.and_then(|it| it.canonicalize().ok()).is_none_or(|it| path.canonicalize().ok() != Some(it)),
        "the output would overwrite the ledger"
    );
    let outcome = calculate(&crate::ledger::read(path)?.0);
    deliver(file, |out, screen| match format {
        Format::Json => write_json(out, screen, &verdict::json(&outcome)?),
        Format::Markdown => markdown::write(&verdict::document(&outcome), out),
        _ => terminal::write(&verdict::document(&outcome), out, screen),
    })?;
    Ok(Exit::Done)
}
