//! `audit` and `list`: gather the configs, have them judged, and report.

use std::path::Path;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use mcpassay_checks::Judgement;
use mcpassay_collect::registries;
use mcpassay_configs::{Gatherer, Inventory, Machine};

use crate::assess::{Asked, Inputs, assess};
use crate::cli::{AuditArguments, Format, GateOptions, ListArguments, OutputOptions};
use crate::gate::{self, Exit, Gate};
use crate::lookup::Lookups;
use crate::report::{self, Report, View};
use crate::settings::{PolicySet, Settings};

pub fn audit(arguments: &AuditArguments) -> Result<Exit> {
    let machine = Machine::current().context("cannot find the current folder")?;
    let (common, settings) = (&arguments.common, Settings::load(&machine, &arguments.lookup)?);
    let mut inventory = gather(&machine, common)?;
    registries::add_project_choices(&mut inventory.servers, &machine);
    let lookups = Lookups::new(&settings, common.offline, common.output.quiet)?;
    let inputs = Inputs {
        clock: Timestamp::now(),
        services: settings.services,
        gate: Gate::new(&arguments.gate, common.allow_empty),
        policies: PolicySet::load(settings.policy, &machine, &inventory.origins, arguments)?,
        asked: Asked::Audit {
            files: std::mem::take(&mut inventory.files),
            servers: std::mem::take(&mut inventory.servers),
            empty_paths: std::mem::take(&mut inventory.empty_paths),
        },
    };
    conclude(inputs, &lookups, inventory, &machine, &common.output, arguments.lookup.bundle.as_deref())
}

pub fn list(arguments: &ListArguments) -> Result<Exit> {
    if arguments.output.format() == Format::Sarif {
        bail!("SARIF holds findings, and `list` has none; use `audit --format sarif`");
    }
    let machine = Machine::current().context("cannot find the current folder")?;
    let inventory = gather(&machine, arguments)?;
    protect_inputs(&inventory, &[arguments.output.output.as_deref()])?;
    let mut report = Report::new(&inventory.files, &inventory.empty_paths, &inventory.masker);
    inventory.servers.iter().for_each(|server| _ = report.add(server, Judgement::default(), &inventory.masker));
    report.outcome = gate::decide(&report, &Gate::new(&GateOptions::default(), arguments.allow_empty));
    show(&View {
        report: &report,
        inventory: &inventory,
        machine: &machine,
        options: &arguments.output,
        pedantic: false,
    })
}

fn gather(machine: &Machine, arguments: &ListArguments) -> Result<Inventory> {
    let mut gatherer = Gatherer::new(machine);
    if arguments.paths.is_empty() {
        gatherer.add_machine();
    }
    for path in &arguments.paths {
        if path == Path::new("-") {
            gatherer.add_standard_input(std::io::stdin().lock());
        } else {
            gatherer.add_path(path)?;
        }
    }
    Ok(gatherer.finish()?)
}

fn protect_inputs(inventory: &Inventory, outputs: &[Option<&Path>]) -> Result<()> {
    for output in outputs.iter().flatten().filter_map(|path| path.canonicalize().ok()) {
        if inventory
            .origins
            .iter()
            .filter_map(|origin| origin.path.as_ref()?.canonicalize().ok())
            .any(|path| path == output)
        {
            bail!("the output would overwrite the config {}", output.display());
        }
    }
    Ok(())
}

/// Assesses the inputs, and writes the report and the bundle.
pub fn conclude(
    inputs: Inputs,
    lookups: &Lookups,
    inventory: Inventory,
    machine: &Machine,
    options: &OutputOptions,
    bundle: Option<&Path>,
) -> Result<Exit> {
    protect_inputs(&inventory, &[options.output.as_deref(), bundle])?;
    let assessment = assess(&inputs, lookups, &inventory.masker)?;
    let exit = show(&View {
        report: &assessment.report,
        inventory: &inventory,
        machine,
        options,
        pedantic: inputs.gate.pedantic,
    })?;
    bundle.map(|path| crate::bundle::write(path, &inputs, &assessment, &inventory.masker)).transpose()?;
    // The process is about to end, and freeing a large report piece by piece takes a tenth of its time.
    std::mem::forget((assessment, inventory, inputs));
    Ok(exit)
}

fn show(view: &View<'_>) -> Result<Exit> {
    crate::output::deliver(view.options.output.as_deref(), |out, screen| report::write(view, out, screen))?;
    Ok(view.report.outcome.exit)
}
