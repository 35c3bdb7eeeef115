//! The command line. Each command turns its flags into a subject, and shows what the library makes of it.

mod audit;
mod catalog;
mod explain;
mod fix;
mod fleet;
mod help;
mod lock;
mod logging;
mod mcp;
mod probe;
mod review;
#[cfg(test)]
mod schemas;
mod score;
mod serve;
mod verify;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use mcpassay_configs::Inventory;

use crate::cli::{Cli, Command, OutputOptions};
use crate::formats::View;
use crate::gate::Exit;
use crate::lookup::Lookups;
use crate::output::{protect, tell};
use crate::report::Report;
use crate::settings::Settings;
use crate::subject::Inputs;

/// Runs a command line, whose first word is the program's name.
pub fn run(words: impl IntoIterator<Item = impl Into<std::ffi::OsString> + Clone>) -> ExitCode {
    let command = Cli::parse_from(words).command;
    logging::start(&command);
    let done = match command {
        Command::Audit(arguments) => audit::audit(&arguments),
        Command::List(arguments) => audit::list(&arguments),
        Command::Check(arguments) => audit::check(&arguments),
        Command::Probe(arguments) => probe::run(&arguments),
        Command::Lock(arguments) => lock::run(&arguments),
        Command::Review(arguments) => review::run(&arguments),
        Command::Score(arguments) => score::run(&arguments),
        Command::AnalysisWorker => {
            mcpassay_analysis::isolated::work(mcpassay_checks::flows::JUDGES).map(|()| Exit::Done).map_err(Into::into)
        }
        Command::Catalog(arguments) => catalog::run(&arguments),
        Command::Worker(options) => catalog::worker(&options),
        Command::Serve(arguments) => serve::run(&arguments),
        Command::Mcp(arguments) => mcp::run(&arguments),
        Command::Fix(arguments) => fix::run(&arguments),
        Command::Fleet(arguments) => fleet::run(&arguments),
        Command::Completions { shell } => help::completions(shell),
        Command::Man => help::man_page(),
        Command::Verify(arguments) => verify::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
    };
    crate::sources::stop_workers();
    let exit = done.unwrap_or_else(|error| {
        error.downcast_ref::<crate::ledger::Refusal>().iter().flat_map(|it| &it.lines).for_each(|line| tell(line));
        tell(&format!("error: {error:#}"));
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}

fn protect_configs(inventory: &Inventory, outputs: &[Option<&Path>]) -> Result<()> {
    protect(inventory.origins.iter().filter_map(|origin| origin.path.as_deref()), outputs, "the config")
}

fn protect_inputs(inputs: &Inputs, inventory: &Inventory, outputs: &[Option<&Path>]) -> Result<()> {
    protect_configs(inventory, outputs)?;
    protect(inputs.code_files().iter().map(AsRef::as_ref), outputs, "the code in")
}

/// Assesses the inputs, and writes the report and the bundle.
fn conclude(
    inputs: Inputs,
    inventory: &Inventory,
    (settings, lookups): (&Settings, &Lookups),
    options: &OutputOptions,
) -> Result<Report> {
    let bundle = settings.bundle.as_deref();
    protect_inputs(&inputs, inventory, &[options.output.as_deref(), bundle])?;
    bundle.map(|_| crate::assess::keep_local_analyses(&inputs, lookups)).transpose()?;
    let recorded = bundle.map(|_| crate::bundle::record(&inputs, &inventory.masker)).transpose()?;
    let report = crate::assess::assess(inputs, lookups, &inventory.masker)?;
    View::new(&report, inventory, &settings.machine, options).deliver(options.output.as_deref())?;
    bundle.zip(recorded).map(|(path, inputs)| crate::bundle::write(path, inputs, &report)).transpose()?;
    Ok(report)
}
