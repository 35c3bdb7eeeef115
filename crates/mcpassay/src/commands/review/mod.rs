//! `review`: reading a server's source without running it, and grading it.

mod artifacts;
pub(super) mod many;

use std::path::Path;

use anyhow::{Result, ensure};
use mcpassay_checks::Purpose;
use mcpassay_checks::review::conclusion::Terms;
use mcpassay_configs::{Inventory, without_secrets};

use crate::cli::{Format, ReviewArguments, ScopeOptions};
use crate::gate::{Exit, Gate};
use crate::ledger::{self, Misfit};
use crate::lookup::Lookups;
use crate::settings::Settings;
use crate::sources::Reader;
use crate::subject::{Inputs, ReviewInputs, Subject};

pub fn run(arguments: &ReviewArguments) -> Result<Exit> {
    let (settings, output) = (Settings::load(&arguments.lookup)?, &arguments.output);
    let (target, against) = (arguments.target.as_deref().unwrap_or_default(), arguments.against.as_deref());
    let targets: Vec<_> = std::iter::once(target).chain(against).collect();
    let given = arguments.ledger.iter().chain(&arguments.from).chain(&arguments.scope.docs).map(AsRef::as_ref);
    let written = [output.output.as_deref(), arguments.lookup.bundle.as_deref()];
    crate::output::protect(given.chain(targets.iter().map(Path::new)), &written, "the input")?;
    ensure!(output.format() != Format::Github, "`review` writes text, JSON, SARIF, CycloneDX, Markdown, HTML or PDF");
    if let Some(list) = &arguments.from {
        return many::run(list, arguments, &settings);
    }
    let folder = arguments
        .artifacts
        .as_ref()
        .map(|parent| artifacts::parent(parent.as_deref(), &targets, &settings))
        .transpose()?;
    let (ledger, ledger_file) = arguments.ledger.as_deref().map(ledger::read).transpose()?.unzip();
    let mut inputs = inputs(target, against, &arguments.scope, arguments.models.as_deref(), &settings)?;
    (inputs.gate, inputs.review.terms.ledger) = (Gate::new(&arguments.gate, false), ledger);
    let (lookups, inventory) = (Lookups::new(&settings, arguments.offline, output.quiet)?, Inventory::default());
    let done = super::conclude(inputs, &inventory, (&settings, &lookups), output);
    let report = done.map_err(|error| match error.downcast_ref::<Misfit>().zip(ledger_file) {
        Some((faults, file)) => file.refusal(faults.0.clone()).into(),
        None => error,
    })?;
    folder.map(|parent| artifacts::write(&parent, &report, &settings.machine, arguments.pdf)).transpose()?;
    Ok(report.outcome.exit)
}

pub fn inputs(
    target: &str,
    against: Option<&str>,
    scope: &ScopeOptions,
    models: Option<&Path>,
    settings: &Settings,
) -> Result<Inputs> {
    let masked = |text: &Option<String>| {
        text.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(|it| without_secrets(it).into_owned())
    };
    let models = settings.own_models(models, &Vec::from_iter(std::iter::once(target).chain(against).map(str::trim)))?;
    let reader = Reader { models: &models, subfolder: scope.subfolder.as_deref(), ..Reader::default() };
    let subject = Subject::to_review(target.trim(), reader, &scope.docs, settings)?;
    let review = ReviewInputs {
        terms: Terms {
            transport: scope.transport,
            launch: masked(&scope.launch),
            deployment: masked(&scope.deployment),
            data_scope: masked(&scope.data_scope),
            ledger: None,
        },
        against: against.map(|other| Subject::to_review(other.trim(), reader, &[], settings)).transpose()?,
        package: scope.package.clone(),
        subfolder: scope.subfolder.clone(),
    };
    Ok(Inputs { review, models, ..Inputs::new(settings, Purpose::Review, String::new(), subject) })
}
