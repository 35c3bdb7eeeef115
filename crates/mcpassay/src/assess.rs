//! From inputs and receipts to a report. `audit`, `check` and `verify` all take this one path.

use std::sync::Arc;

use anyhow::{Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use mcpassay_checks::policy::Enforcer;
use mcpassay_checks::preflight::Draft;
use mcpassay_checks::{Subject, record_checks};
use mcpassay_collect::gateway::Exchange;
use mcpassay_collect::{Services, Wanted, holds_secret, mcp_registry, registries};
use mcpassay_configs::Masker;
use mcpassay_model::records::Listing;
use mcpassay_model::text::counted;
use mcpassay_model::{Answer, ConfigFile, FileStatus, Launch, Lookup, Region, Scope, Server, Target};
use serde::{Deserialize, Serialize};

use crate::gate::{self, Gate};
use crate::lookup::Lookups;
use crate::report::Report;
use crate::settings::PolicySet;

/// All that a report depends on besides its receipts.
#[derive(Serialize, Deserialize)]
pub struct Inputs {
    pub clock: Timestamp,
    pub services: Services,
    pub gate: Gate,
    pub policies: PolicySet,
    pub asked: Asked,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Asked {
    Audit { files: Vec<ConfigFile>, servers: Vec<Server>, empty_paths: Vec<String> },
    Check { typed: String, target: Checked },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Checked {
    /// The typed text is a registry name.
    Name,
    /// A package or an image.
    Artifact(Box<Target>),
    Draft(Draft),
}

pub struct Assessment {
    pub report: Report,
    pub exchanges: Vec<Arc<Exchange>>,
}

pub fn assess(inputs: &Inputs, lookups: &Lookups, masker: &Masker) -> Result<Assessment> {
    let mut assessment = match &inputs.asked {
        Asked::Audit { files, servers, empty_paths } => {
            audit(inputs, Report::new(files, empty_paths, masker), files, servers, lookups, masker)?
        }
        Asked::Check { typed, target } => check(inputs, typed, target, lookups, masker)?,
    };
    let report = &mut assessment.report;
    (report.is_judged, report.clock, report.reach) = (true, inputs.clock, lookups.reach);
    report.receipts =
        assessment.exchanges.iter().map(|exchange| (exchange.digest.clone(), exchange.receipt.clone())).collect();
    report.outcome.incomplete.extend_from_slice(&inputs.policies.unread);
    report.outcome = gate::decide(report, &inputs.gate);
    Ok(assessment)
}

fn enforcer(inputs: &Inputs) -> Enforcer {
    Enforcer::new(inputs.clock.to_zoned(TimeZone::UTC).date())
}

fn audit(
    inputs: &Inputs,
    mut report: Report,
    files: &[ConfigFile],
    servers: &[Server],
    lookups: &Lookups,
    masker: &Masker,
) -> Result<Assessment> {
    let Inputs { services, policies, .. } = inputs;
    let (records, exchanges) = lookups.run(services, async |collector| {
        let mut wanted = Wanted::default();
        servers.iter().for_each(|server| wanted.add(&server.launch, masker));
        collector.collect(wanted).await
    })?;
    let (registries, mut enforcer) = (registries::of_user(services), enforcer(inputs));
    for server in servers {
        let (file, policies) = (&files[server.file], policies.for_file(server.file));
        let subject = Subject {
            server,
            file,
            registries: &registries,
            policies,
            records: &records,
            now: inputs.clock,
            draft: None,
        };
        let mut judgement = mcpassay_checks::judge(&subject);
        enforcer.apply(&subject, &mut judgement.findings);
        report.add(server, judgement, masker).attach(record_checks::of_entry(&subject), &server.launch, &records);
    }
    // Otherwise a config could hide a package from every look-up by using its name as a password.
    let is_hidden = |target: &Target| match target {
        Target::Package(package) => package.ecosystem.has_public_records() && holds_secret(target, masker),
        Target::Container(_) => holds_secret(target, masker),
        _ => false,
    };
    let hidden =
        servers.iter().filter(|it| records.skipped.is_none() && it.launch.targets.iter().any(is_hidden)).count();
    report.outcome.incomplete.extend((hidden > 0).then(|| {
        format!(
            "{} not looked up, since the package or image name holds a secret of the config",
            counted(hidden, "server")
        )
    }));
    report.set_policies(policies.iter(), enforcer.remarks(policies.iter()), masker);
    report.records = records;
    Ok(Assessment { report, exchanges })
}

fn check(inputs: &Inputs, typed: &str, target: &Checked, lookups: &Lookups, masker: &Masker) -> Result<Assessment> {
    let draft = if let Checked::Draft(draft) = target { Some(draft) } else { None };
    let drafted = draft.map(|draft| mcp_registry::read_server(&draft.document, &|pointer| draft.place(pointer)));
    let drafted = drafted
        .map(|entry| Listing { entry: Lookup { answer: Answer::Found(entry), receipts: Vec::new() }, declared: None });
    let launch_of = |named: &Option<Listing>| match target {
        Checked::Artifact(target) => Launch { targets: vec![(**target).clone()], ..Launch::default() },
        _ => named.as_ref().and_then(|listing| Some(listing.entry.found()?.launch.clone())).unwrap_or_default(),
    };
    let (mut records, exchanges) = lookups.run(&inputs.services, async |collector| {
        let named = match target {
            Checked::Name => Some(Listing { entry: collector.entry_named(typed).await, declared: None }),
            _ => drafted.clone(),
        };
        let mut wanted = Wanted::about(named.clone(), matches!(target, Checked::Artifact(_)));
        wanted.add(&launch_of(&named), masker);
        collector.collect(wanted).await
    })?;
    records.named = records.named.or(drafted);
    if records.named.as_ref().is_some_and(|listing| listing.entry.answer == Answer::Missing) {
        bail!("the MCP registry has no entry named {typed}");
    }

    let file = ConfigFile {
        path: typed.to_owned(),
        client: String::new(),
        scope: Scope::Project,
        status: FileStatus::Read,
        problems: Vec::new(),
        access: None,
        reference_syntax: None,
    };
    let server = Server {
        name: records
            .named
            .as_ref()
            .and_then(|listing| listing.entry.found())
            .map_or(typed, |entry| &entry.name)
            .to_owned(),
        file: 0,
        region: Region::FILE_START,
        project: None,
        disabled: false,
        launch: launch_of(&records.named),
        credentials: Vec::new(),
        approvals: Vec::new(),
    };
    let (registries, policies) = (registries::of_user(&inputs.services), inputs.policies.for_file(0));
    let subject = Subject {
        server: &server,
        file: &file,
        registries: &registries,
        policies,
        records: &records,
        now: inputs.clock,
        draft,
    };
    let mut judgement = mcpassay_checks::judge_published(&subject);
    enforcer(inputs).apply(&subject, &mut judgement.findings);

    let mut report = Report::new(std::slice::from_ref(&file), &[], masker);
    report.add(&server, judgement, masker).attach(Some(record_checks::of_target(&subject)), &server.launch, &records);
    report.identify(typed, &server.launch, &records, masker);
    report.records = records;
    Ok(Assessment { report, exchanges })
}
