//! `audit`, `list` and `check`.

use std::io::stdin;
use std::mem::ManuallyDrop;

use anyhow::{Context, Result, bail};
use mcpassay_checks::{Judgement, Purpose};
use mcpassay_configs::{Inventory, Machine, Origin};

use super::{conclude, protect_configs};
use crate::baseline::{Baseline, seal_secrets};
use crate::cli::{AuditArguments, CheckArguments, Format, ListArguments};
use crate::formats::View;
use crate::gate::{Exit, Gate};
use crate::lock;
use crate::lookup::Lookups;
use crate::output::protect;
use crate::report::Report;
use crate::settings::Settings;
use crate::subject::configured::{self, Entries, Request};
use crate::subject::{Inputs, Subject};

pub fn audit(arguments: &AuditArguments) -> Result<Exit> {
    let AuditArguments { common, policy, supply, lock_file, .. } = arguments;
    let settings = Settings::load(&arguments.lookup)?;
    let (machine, bundle) = (&settings.machine, arguments.lookup.bundle.as_deref());
    let lock = match lock_file {
        Some(path) => Some(lock::read_file(path, &path.display().to_string())?),
        None if arguments.locked => {
            Some(lock::read(machine)?.context("there is no mcpassay.lock here; `mcpassay lock` writes one")?)
        }
        None => None,
    };
    let decisive = [lock_file.as_deref(), policy.policy.as_deref(), lock.as_ref().map(|_| lock::FILE_NAME.as_ref())];
    protect(decisive.into_iter().flatten(), &[common.output.output.as_deref(), bundle], "the file")?;
    let baseline = arguments.baseline.as_deref().map(Baseline::read).transpose()?.unwrap_or_default();
    let mut inventory = configured::gather(machine, &common.paths, lock.is_some(), stdin())?;
    if common.output.format() == Format::Json || arguments.baseline.is_some() {
        seal_secrets(&mut inventory.servers, machine)?;
    }
    let mut lookups = Lookups::new(&settings, common.offline, common.output.quiet)?;
    let mut given = Entries { baseline, ..Entries::default() };
    if let Some(lock) = lock {
        let comparison = lock::compare(lock, lock_file.as_deref(), &mut inventory, &common.paths, machine);
        (given.locked, given.missing, lookups) = (comparison.entries, comparison.gaps, lookups.revalidating());
    }
    let request = Request { purpose: Purpose::Audit, policy, supply, has_paths: !common.paths.is_empty(), given };
    let gate = Gate::new(&arguments.gate, common.allow_empty);
    let inputs = Inputs { gate, ..configured::inputs(request, &mut inventory, &settings, &lookups)? };
    if common.output.format() == Format::Json {
        // It shows no line of a config.
        inventory.origins.iter_mut().for_each(|it| *it = Origin { path: it.path.take(), ..Origin::default() });
    }
    // The process is about to end, and freeing a large report piece by piece takes a tenth of its time.
    let inventory = ManuallyDrop::new(inventory);
    Ok(ManuallyDrop::new(conclude(inputs, &inventory, (&settings, &lookups), &common.output)?).outcome.exit)
}

pub fn list(arguments: &ListArguments) -> Result<Exit> {
    let output = &arguments.output;
    if matches!(output.format(), Format::Sarif | Format::Github) {
        bail!("SARIF and annotations hold findings, and `list` has none; use `audit`");
    }
    let machine = Machine::current().context("cannot find the current folder")?;
    let inventory = configured::gather(&machine, &arguments.paths, false, stdin())?;
    protect_configs(&inventory, &[output.output.as_deref()])?;
    let mut report = Report::new(&inventory.files, &inventory.empty_paths, &inventory.masker);
    inventory.servers.iter().for_each(|server| _ = report.add(server, Judgement::default(), &inventory.masker));
    report.decide(&Gate { allow_empty: arguments.allow_empty, ..Gate::default() });
    View::new(&report, &inventory, &machine, output).deliver(output.output.as_deref())?;
    Ok(report.outcome.exit)
}

pub fn check(arguments: &CheckArguments) -> Result<Exit> {
    let settings = Settings::load(&arguments.lookup)?;
    let (name, subject) = Subject::to_check(arguments.target.trim(), &settings)?;
    let lookups = Lookups::new(&settings, arguments.offline, arguments.output.quiet)?;
    let path = matches!(subject, Subject::Draft(_) | Subject::Tools { .. })
        .then(|| settings.machine.current_folder.join(&name));
    let inventory = Inventory { origins: vec![Origin { path, ..Origin::default() }], ..Inventory::default() };
    let (gate, models) = (Gate::new(&arguments.gate, false), settings.usable_models(&[]));
    let inputs = Inputs { gate, models, ..Inputs::new(&settings, Purpose::Check, name, subject) };
    Ok(conclude(inputs, &inventory, (&settings, &lookups), &arguments.output)?.outcome.exit)
}
