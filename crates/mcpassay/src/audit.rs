//! `audit` and `list`: gather the configs, judge them, and report.

use std::path::Path;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use mcpassay_checks::policy::Enforcer;
use mcpassay_checks::{Judgement, Subject};
use mcpassay_collect::registries;
use mcpassay_configs::{Gatherer, Inventory, Machine};

use crate::cli::{AuditArguments, Format, GateOptions, ListArguments};
use crate::gate::{self, Exit};
use crate::report::{self, Report, View};
use crate::settings::PolicySet;

pub fn audit(arguments: &AuditArguments) -> Result<Exit> {
    let machine = Machine::current().context("cannot find the current folder")?;
    let mut inventory = gather(&machine, &arguments.common)?;
    let policies = PolicySet::load(&machine, &inventory.origins, arguments)?;
    let registries = registries::of_user(&machine);
    registries::add_project_choices(&mut inventory.servers, &machine);

    let mut enforcer = Enforcer::new(Timestamp::now().to_zoned(TimeZone::UTC).date());
    let mut report = Report::new(&inventory, true);
    for server in std::mem::take(&mut inventory.servers) {
        let file = &inventory.files[server.file];
        let subject =
            Subject { server: &server, file, registries: &registries, policies: policies.for_file(server.file) };
        let mut judgement = mcpassay_checks::judge(&subject);
        enforcer.apply(&subject, &mut judgement.findings);
        report.add(&server, judgement, &inventory.masker);
    }
    report.outcome.incomplete.clone_from(&policies.unread);
    report.set_policies(policies.iter(), enforcer.remarks(policies.iter()), &inventory.masker);
    finish(report, inventory, &machine, &arguments.common, &arguments.gate)
}

pub fn list(arguments: &ListArguments) -> Result<Exit> {
    if arguments.output.format() == Format::Sarif {
        bail!("SARIF holds findings, and `list` has none; use `audit --format sarif`");
    }
    let machine = Machine::current().context("cannot find the current folder")?;
    let inventory = gather(&machine, arguments)?;
    let mut report = Report::new(&inventory, false);
    inventory.servers.iter().for_each(|server| report.add(server, Judgement::default(), &inventory.masker));
    finish(report, inventory, &machine, arguments, &GateOptions::default())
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
    let inventory = gatherer.finish()?;
    if let Some(output) = arguments.output.output.as_ref().and_then(|path| path.canonicalize().ok())
        && inventory
            .origins
            .iter()
            .filter_map(|origin| origin.path.as_ref()?.canonicalize().ok())
            .any(|path| path == output)
    {
        bail!("--output would overwrite the config {}", output.display());
    }
    Ok(inventory)
}

fn finish(
    mut report: Report,
    inventory: Inventory,
    machine: &Machine,
    arguments: &ListArguments,
    gate: &GateOptions,
) -> Result<Exit> {
    report.outcome = gate::decide(&report, gate, arguments.allow_empty);
    let options = &arguments.output;
    let view = View { report: &report, inventory: &inventory, machine, options, pedantic: gate.pedantic };
    crate::output::deliver(options.output.as_deref(), |out, screen| report::write(&view, out, screen))?;
    let exit = report.outcome.exit;
    // The process is about to end, and freeing a large report piece by piece takes a tenth of its time.
    std::mem::forget((report, inventory));
    Ok(exit)
}
