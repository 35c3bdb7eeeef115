//! `fleet`: many machines' audits as one view.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mcpassay_checks::review::some;
use mcpassay_model::Severity;
use mcpassay_model::text::counted;
use schemars::JsonSchema;
use serde::Serialize;

use crate::cli::FleetArguments;
use crate::document::{self, Block, Document, Tone, plain, severity_cell};
use crate::gate::Exit;
use crate::saved;

#[derive(Default, Serialize, JsonSchema)]
pub struct Fleet {
    machines: Vec<Machine>,
    servers: Vec<Server>,
    dangers: Vec<Danger>,
    silenced: Vec<Silenced>,
}

/// A finding that a machine's policy accepted or lowered.
#[derive(Default, Serialize, JsonSchema)]
struct Silenced {
    checklist_id: String,
    server: String,
    how: String,
    machines: BTreeSet<String>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Machine {
    name: String,
    servers: usize,
    dangers: usize,
    worst: Option<Severity>,
    not_checked: usize,
    /// Why its report says less than it should, or nothing at all.
    incomplete: Vec<String>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Server {
    /// A package without its version, an address, or a name with what runs.
    id: String,
    versions: BTreeSet<String>,
    names: BTreeSet<String>,
    clients: BTreeSet<String>,
    machines: BTreeSet<String>,
    worst: Option<Severity>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Danger {
    severity: Severity,
    checklist_id: String,
    server: String,
    message: String,
    machines: BTreeSet<String>,
    /// Each as `NAME in FILE`.
    entries: BTreeSet<String>,
}

fn identity(server: &saved::Server) -> (String, Option<String>) {
    let Some((kind, package)) =
        server.package.as_ref().filter(|_| server.url.is_none()).and_then(|it| it.split_once(':'))
    else {
        // What runs may be no more than "inline code" or `./server.py`, which unrelated servers share.
        let by_name =
            || if server.runs.is_empty() { server.name.clone() } else { format!("{} ({})", server.name, server.runs) };
        return (server.url.clone().unwrap_or_else(by_name), None);
    };
    // An image's tag follows a colon, which its host may have too.
    let from = if kind == "oci" { package.find('/').unwrap_or(0) } else { package.ceil_char_boundary(1) };
    let (name, version) = package.split_at(package[from..].find(['@', ':']).map_or(package.len(), |at| from + at));
    (format!("{kind}:{name}"), Some(version.get(1..).unwrap_or("unpinned").to_owned()))
}

fn files(paths: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for path in paths {
        ensure!(path.exists(), "cannot open {}: there is no such file", path.display());
        let inside = path
            .is_dir()
            .then(|| path.read_dir().with_context(|| format!("cannot read {}", path.display())))
            .transpose()?;
        let inside = inside.into_iter().flatten().flatten().map(|entry| entry.path());
        files.extend(
            inside
                .filter(|it| it.extension().is_some_and(|it| it == "json"))
                .chain((!path.is_dir()).then(|| path.clone())),
        );
    }
    ensure!(!files.is_empty(), "there is no .json report there");
    Ok(files)
}

fn merge(files: &BTreeSet<PathBuf>) -> Fleet {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let are_stems_distinct = files.iter().map(|it| stem(it)).collect::<BTreeSet<_>>().len() == files.len();
    let (mut machines, mut servers) = (Vec::new(), BTreeMap::new());
    let (mut dangers, mut silenced) = (BTreeMap::new(), BTreeMap::new());
    for path in files {
        let name = if are_stems_distinct { stem(path) } else { path.display().to_string() };
        let machine = machines.push_mut(Machine { name: name.clone(), ..Machine::default() });
        let Ok(report) = saved::read(path).map_err(|error| machine.incomplete.push(format!("{error:#}"))) else {
            continue;
        };
        (machine.servers, machine.not_checked, machine.incomplete) =
            (report.servers.len(), report.summary.not_checked, report.incomplete());
        for entry in report.servers {
            let (id, version) = identity(&entry);
            let server = servers.entry(id.clone()).or_insert(Server { id: id.clone(), ..Server::default() });
            server.versions.extend(version);
            server.names.insert(entry.name.clone());
            server.clients.insert(entry.client);
            server.machines.insert(name.clone());
            for (finding, how) in entry.findings.iter().filter_map(|it| Some((it, it.silencing()?))) {
                let checklist_id = finding.metadata.checklist_id.clone();
                let key = (id.clone(), checklist_id.clone(), how.clone());
                let new = Silenced { checklist_id, server: id.clone(), how, ..Silenced::default() };
                silenced.entry(key).or_insert(new).machines.insert(name.clone());
            }
            for it in entry.findings.into_iter().filter(saved::Finding::is_danger) {
                (server.worst, machine.worst) =
                    (server.worst.max(Some(it.severity)), machine.worst.max(Some(it.severity)));
                let (severity, checklist_id, message) = (it.severity, it.metadata.checklist_id, it.message);
                let key = (Reverse(severity), id.clone(), checklist_id.clone(), message.clone());
                let new = Danger { severity, checklist_id, server: id.clone(), message, ..Danger::default() };
                let danger = dangers.entry(key).or_insert(new);
                danger.entries.insert(format!("{} in {}", entry.name, it.location.file));
                machine.dangers += usize::from(danger.machines.insert(name.clone()));
            }
        }
    }
    let mut servers: Vec<_> = servers.into_values().collect();
    servers.sort_by_key(|it| Reverse((it.worst, it.machines.len())));
    machines.sort_by_key(|it| Reverse((it.worst, !it.incomplete.is_empty())));
    Fleet { machines, servers, dangers: dangers.into_values().collect(), silenced: silenced.into_values().collect() }
}

fn page(fleet: &Fleet, is_verbose: bool) -> Document {
    let list =
        |all: &BTreeSet<String>| if is_verbose { Vec::from_iter(all.iter().cloned()).join(", ") } else { some(all) };
    let worst = |it: Option<Severity>| it.map_or(plain("none"), severity_cell);
    let incomplete = fleet.machines.iter().filter(|it| !it.incomplete.is_empty()).count();
    let (machines, servers) = (counted(fleet.machines.len(), "machine"), counted(fleet.servers.len(), "server"));
    let mut page = Document {
        headline: (
            fleet.dangers.first().map_or(Tone::Plain, |it| severity_cell(it.severity).0),
            counted(fleet.dangers.len(), "danger"),
        ),
        subject: format!(
            "in {servers} on {machines}{}",
            if incomplete > 0 { format!(", {incomplete} incomplete") } else { String::new() }
        ),
        ..Document::default()
    };
    let dangers = fleet.dangers.iter().map(|it| Block::Finding {
        label: severity_cell(it.severity),
        id: it.checklist_id.clone(),
        title: format!("{}: {}", it.server, it.message),
        steps: Vec::new(),
        notes: vec![("on", list(&it.machines)), ("as", list(&it.entries))],
    });
    page.section("Dangers", dangers);
    let silenced = fleet
        .silenced
        .iter()
        .map(|it| format!("{}: {} is {} (on {})", it.server, it.checklist_id, it.how, list(&it.machines)));
    page.section("Silenced by policy", [Block::List(silenced.collect())]);
    let servers = fleet.servers.iter().map(|it| {
        vec![plain(&it.id), plain(list(&it.versions)), plain(it.machines.len().to_string()), worst(it.worst)]
    });
    page.section("Servers", [Block::Table(&["Server", "Versions", "Machines", "Worst"], servers.collect())]);
    let machines = fleet.machines.iter().map(|it| {
        let [servers, dangers, open] = [it.servers, it.dangers, it.not_checked].map(|count| plain(count.to_string()));
        vec![plain(&it.name), servers, dangers, open, (Tone::Warning, it.incomplete.join("; "))]
    });
    page.section(
        "Machines",
        [Block::Table(&["Machine", "Servers", "Dangers", "Not checked", "Incomplete"], machines.collect())],
    );
    page
}

pub fn run(arguments: &FleetArguments) -> Result<Exit> {
    let (files, output) = (files(&arguments.reports)?, &arguments.output);
    crate::output::protect(files.iter().map(PathBuf::as_path), &[output.output.as_deref()], "the report")?;
    let fleet = merge(&files);
    document::show(output, &fleet, || page(&fleet, output.verbose))?;
    let fails =
        fleet.dangers.first().zip(arguments.fail_on.threshold()).is_some_and(|(it, least)| it.severity >= least);
    Ok(Exit::of(fails, fleet.machines.iter().any(|it| !it.incomplete.is_empty())))
}
