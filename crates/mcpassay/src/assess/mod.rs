//! From inputs and receipts to a report. `audit`, `check` and `verify` all take this one path.

mod single;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use mcpassay_checks::lock::{Lock, Locked};
use mcpassay_checks::policy::Enforcer;
use mcpassay_checks::preflight::Draft;
use mcpassay_checks::seen::{Neighbour, tools_of};
use mcpassay_checks::{Subject, record_checks};
use mcpassay_collect::gateway::Exchange;
use mcpassay_collect::{Services, Wanted, holds_secret, registries};
use mcpassay_configs::Masker;
use mcpassay_model::text::counted;
use mcpassay_model::tools::ToolList;
use mcpassay_model::{ConfigFile, Region, Server, Target};
use serde::{Deserialize, Serialize};

use crate::gate::{self, Gate};
use crate::lookup::Lookups;
use crate::report::Report;
use crate::settings::PolicySet;
pub use single::assess_probe;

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
    Audit { files: Vec<ConfigFile>, servers: Vec<Server>, empty_paths: Vec<String>, given: Box<Given> },
    Probe(Probed),
    Check { typed: String, target: Checked },
    Review(Box<crate::review::Reviewed>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Checked {
    /// The typed text is a registry name.
    Name,
    /// A package or an image.
    Artifact(Box<Target>),
    Draft(Draft),
    Url(Probed),
    Tools {
        list: ToolList,
        places: BTreeMap<String, Region>,
    },
}

/// What an audit is given besides the configs.
#[derive(Serialize, Deserialize)]
pub struct Given {
    /// By server name.
    pub tools: BTreeMap<String, ToolList>,
    /// Why a list that the user asked for is not there.
    pub missing: Vec<String>,
    pub lock: Option<Lock>,
    /// Each file's name in the lock.
    pub config_names: Vec<String>,
    pub file_hashes: BTreeMap<String, String>,
    #[serde(default)]
    pub baseline: crate::baseline::Baseline,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Probed {
    pub shown: String,
    /// Absent if it holds a secret.
    pub url: Option<String>,
    pub is_known_modern: bool,
    pub has_signed_in: bool,
}

pub struct Assessment {
    pub report: Report,
    pub exchanges: Vec<Arc<Exchange>>,
}

pub fn assess(inputs: &Inputs, lookups: &Lookups, masker: &Masker) -> Result<Assessment> {
    let mut assessment = match &inputs.asked {
        Asked::Probe(probed) => single::probe(inputs, probed, lookups, masker)?,
        Asked::Audit { files, servers, empty_paths, given } => {
            audit(inputs, Report::new(files, empty_paths, masker), files, servers, given, lookups, masker)?
        }
        Asked::Check { typed, target } => single::check(inputs, typed, target, lookups, masker)?,
        Asked::Review(_) => anyhow::bail!("a review has a report of its own"),
    };
    let report = &mut assessment.report;
    (report.is_judged, report.clock, report.reach) = (true, inputs.clock, lookups.reach);
    report.receipts =
        assessment.exchanges.iter().map(|exchange| (exchange.digest.clone(), exchange.receipt.clone())).collect();
    report.outcome.incomplete.extend_from_slice(&inputs.policies.unread);
    if !report.is_probe {
        report.outcome = gate::decide(report, &inputs.gate);
    }
    Ok(assessment)
}

pub fn enforcer(inputs: &Inputs) -> Enforcer {
    Enforcer::new(inputs.clock.to_zoned(TimeZone::UTC).date())
}

fn audit(
    inputs: &Inputs,
    mut report: Report,
    files: &[ConfigFile],
    servers: &[Server],
    given: &Given,
    lookups: &Lookups,
    masker: &Masker,
) -> Result<Assessment> {
    let Inputs { services, policies, .. } = inputs;
    let (mut records, exchanges) = lookups.run(services, async |collector| {
        let mut wanted = Wanted::default();
        servers.iter().for_each(|server| wanted.add(&server.launch, masker));
        servers.iter().filter(|it| !it.disabled).for_each(|server| wanted.probe(&server.launch, masker));
        let mut records = collector.collect(wanted).await;
        let unseen = servers.iter().filter(|it| !it.disabled && !given.tools.contains_key(&it.name));
        crate::sources::read_tools(collector, unseen.map(|it| &it.launch), &mut records).await;
        records
    })?;
    (records.supplied, records.file_hashes) = (given.tools.clone(), given.file_hashes.clone());
    report.outcome.incomplete.extend_from_slice(&given.missing);
    let seen = servers.iter().filter_map(|server| {
        Some(Neighbour { server, client: &files[server.file].client, seen: tools_of(server, &records)? })
    });
    let all_seen = &seen.collect::<Vec<_>>();
    let (registries, mut enforcer) = (registries::of_user(services), enforcer(inputs));
    report.servers.reserve_exact(servers.len());
    for server in servers {
        let (file, policies) = (&files[server.file], policies.for_file(server.file));
        let locked =
            given.lock.as_ref().zip(given.config_names.get(server.file)).map(|(lock, config)| Locked { lock, config });
        let subject =
            Subject { policies, locked, all_seen, ..Subject::new(server, file, &registries, &records, inputs.clock) };
        let mut judgement = mcpassay_checks::judge(&subject);
        enforcer.apply(&subject, &mut judgement.findings);
        report.add(server, judgement, masker).attach(record_checks::of_entry(&subject), server, &records);
    }
    given.baseline.accept(&mut report);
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
