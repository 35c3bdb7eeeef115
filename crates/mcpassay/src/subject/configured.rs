//! The servers in configs as a subject, with the tools, the lock and the baseline that the user adds.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mcpassay_checks::Purpose;
use mcpassay_checks::lock::Entry;
use mcpassay_collect::gateway::Dial;
use mcpassay_collect::registries;
use mcpassay_configs::{Gatherer, Inventory, Machine};
use mcpassay_model::tools::ToolList;
use mcpassay_model::{ConfigFile, Server};
use serde::{Deserialize, Serialize};

use super::files::read_list;
use super::{Inputs, Subject};
use crate::baseline::Baseline;
use crate::cli::{PolicyOptions, SupplyOptions};
use crate::input::{parse_header, parse_url};
use crate::lookup::Lookups;
use crate::settings::{PolicySet, Settings};
use crate::sources::Reader;

#[derive(Default, Serialize, Deserialize)]
pub struct Entries {
    pub files: Vec<ConfigFile>,
    pub servers: Vec<Server>,
    pub empty_paths: Vec<String>,
    /// The names of the servers to judge. Empty for all.
    pub chosen: Vec<String>,
    /// By server name.
    pub tools: BTreeMap<String, ToolList>,
    /// Why something that the user asked for is not there.
    pub missing: Vec<String>,
    /// With a lock, one for each server.
    pub locked: Vec<Entry>,
    pub baseline: Baseline,
}

impl Entries {
    pub fn is_chosen(&self, name: &String) -> bool {
        self.chosen.is_empty() || self.chosen.contains(name)
    }
}

/// Reads the configs at `paths`, where `-` is `input`.
pub fn gather(machine: &Machine, paths: &[PathBuf], is_for_lock: bool, mut input: impl Read) -> Result<Inventory> {
    let mut gatherer = if is_for_lock { Gatherer::for_lock(machine) } else { Gatherer::new(machine) };
    match (paths.is_empty(), is_for_lock) {
        (true, true) => gatherer.add_path(Path::new("."))?,
        (true, false) => gatherer.add_machine(),
        _ => {}
    }
    for path in paths {
        if path == Path::new("-") { gatherer.add_standard_input(&mut input) } else { gatherer.add_path(path)? }
    }
    let mut inventory = gatherer.finish()?;
    registries::add_project_choices(&mut inventory.servers, machine);
    Ok(inventory)
}

/// What the user asked of some configs.
pub struct Request<'a> {
    pub purpose: Purpose,
    pub policy: &'a PolicyOptions,
    pub supply: &'a SupplyOptions,
    /// The user named what to read, and it is not the whole machine.
    pub has_paths: bool,
    /// The choice of servers, the lock and the baseline.
    pub given: Entries,
}

/// Moves an inventory's servers into the inputs of a run.
pub fn inputs(
    request: Request<'_>,
    inventory: &mut Inventory,
    settings: &Settings,
    lookups: &Lookups,
) -> Result<Inputs> {
    let Request { purpose, policy, supply, has_paths, given: mut entries } = request;
    let policies = PolicySet::load(settings, &inventory.origins, policy, has_paths)?;
    let models = settings.usable_models(&inventory.given_paths);
    // A changed config must not be able to send the user's header to a new address.
    let is_approved = |server: usize| {
        let entry = entries.locked.get(server).filter(|_| purpose == Purpose::Audit);
        entry.is_none_or(|entry| entry.approved.as_ref().is_some_and(|pin| pin.launch == entry.launch))
    };
    let (tools, missing) = supplied_tools(supply, &inventory.servers, settings, lookups, is_approved)?;
    entries.missing.splice(..0, missing);
    let reader = Reader { models: &models, ..Reader::default() };
    super::code::read_scripts(&mut inventory.servers, reader, &settings.machine, lookups)?;
    let (files, empty_paths) = (inventory.files.clone(), inventory.empty_paths.clone());
    let entries = Entries { files, servers: std::mem::take(&mut inventory.servers), empty_paths, tools, ..entries };
    Ok(Inputs {
        policies,
        models,
        ..Inputs::new(settings, purpose, String::new(), Subject::Entries(Box::new(entries)))
    })
}

/// The lists by server name, and why any that was asked for is missing. `is_approved` says whether a header may go to
/// the URL of the server at a position.
fn supplied_tools(
    options: &SupplyOptions,
    servers: &[Server],
    Settings { machine, services, .. }: &Settings,
    lookups: &Lookups,
    is_approved: impl Fn(usize) -> bool,
) -> Result<(BTreeMap<String, ToolList>, Vec<String>)> {
    let named = |name: &str| {
        let found: Vec<&Server> = servers.iter().filter(|server| server.name == name).collect();
        Some(found)
            .filter(|found| !found.is_empty())
            .with_context(|| format!("no configured server is called `{name}`"))
    };
    let (mut lists, mut missing, mut headers) = (BTreeMap::new(), Vec::new(), BTreeMap::<&str, Vec<_>>::new());
    for (name, file) in &options.tools {
        named(name)?;
        lists.insert(name.clone(), read_list(Path::new(file))?.0);
    }
    for (name, source) in &options.header_env {
        let (header, variable) = source.split_once(':').context("expected --header-env SERVER=HEADER:VARIABLE")?;
        // What stands there may be the secret itself, given by mistake, so it is not repeated.
        let value = machine
            .variable(variable.trim())
            .with_context(|| format!("the variable that --header-env names for `{name}` is not set"))?;
        headers.entry(name).or_default().push(parse_header(&format!("{header}:{value}"))?);
    }
    for (name, headers) in headers {
        let entries = named(name)?;
        let urls: BTreeSet<Option<&String>> =
            entries.iter().flat_map(|server| server.launch.endpoints()).map(|it| it.url.as_ref()).collect();
        ensure!(
            urls.len() <= 1,
            "the servers called `{name}` have different URLs, so the header is sent to none; audit one config"
        );
        let url = urls.first().copied().flatten().and_then(|url| parse_url(url).ok());
        let url =
            url.with_context(|| format!("`{name}` has no URL that can be probed; give its tools with --tools"))?;
        let is_local =
            entries.iter().flat_map(|server| server.launch.endpoints()).all(|endpoint| endpoint.address.is_local());
        ensure!(url.scheme() == "https" || is_local, "`{name}` has no TLS, so the header is not sent");
        if (0..servers.len()).any(|at| servers[at].name == name && !is_approved(at)) {
            missing.push(format!("your header was not sent to `{name}`, whose launch is not as the lock has it"));
            continue;
        }
        let dial = Dial { headers, ..lookups.dial(url, services) };
        let probe = lookups.block_on(lookups.probe(&dial))?;
        match probe.tools {
            Some(list) => _ = lists.insert(name.to_owned(), list),
            None => missing.push(format!("`{name}` gave no tools for your header: {}", probe.reason)),
        }
    }
    Ok((lists, missing))
}
