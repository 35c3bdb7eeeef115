//! `lock`, and the lock file.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use mcpassay_checks::Subject;
use mcpassay_checks::lock::{self, FORMAT_VERSION, Lock};
use mcpassay_collect::{Wanted, registries};
use mcpassay_configs::document::read_text;
use mcpassay_configs::{Inventory, Machine, Masker, without_secrets};
use mcpassay_model::text::counted;
use mcpassay_model::{FileStatus, OnDisk, Server};
use serde::Serialize;
use serde_json::Value;

use crate::cli::{Format, LockArguments};
use crate::gate::Exit;
use crate::lookup::Lookups;
use crate::output::{deliver, write_json};
use crate::report::text::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use crate::report::{SCHEMA, escape, short_path};
use crate::settings::Settings;

const FILE_NAME: &str = "mcpassay.lock";

fn path(machine: &Machine) -> PathBuf {
    machine.current_folder.join(FILE_NAME)
}

pub fn read(machine: &Machine) -> Result<Option<Lock>> {
    if path(machine).symlink_metadata().is_err() {
        return Ok(None);
    }
    read_file(&path(machine), FILE_NAME).map(Some)
}

pub fn read_file(path: &std::path::Path, shown: &str) -> Result<Lock> {
    let load = || -> Result<Lock> {
        let text = read_text(path)?;
        ensure!(!text.lines().any(|line| line.starts_with("<<<<<<<")), "it has an unresolved merge conflict");
        let document: Value = serde_json::from_str(&text)?;
        ensure!(
            document["version"] == FORMAT_VERSION,
            "this release reads version {FORMAT_VERSION} of the format, and it has {}",
            document["version"]
        );
        Ok(serde_json::from_value(document)?)
    };
    load().with_context(|| format!("cannot read {shown}"))
}

/// How the lock names each config: from its own folder or from `~`, with forward slashes, as on any other machine.
pub fn config_names(inventory: &Inventory, machine: &Machine) -> Vec<String> {
    let name = |path: &Path| {
        path.strip_prefix(&machine.current_folder)
            .map_or_else(|_| short_path(path, machine), |inside| inside.display().to_string())
    };
    inventory.origins.iter().map(|origin| origin.path.as_deref().map_or("-".into(), name).replace('\\', "/")).collect()
}

/// Writes the home folder as `~` in each launch, so that a lock does not depend on the user's name.
pub fn make_portable(servers: &mut [Server], machine: &Machine) {
    let Some(home) = machine.home.as_ref().filter(|home| home.parent().is_some()) else { return };
    let home = format!("{}{}", home.display(), std::path::MAIN_SEPARATOR);
    let texts = servers.iter_mut().flat_map(|server| server.written.values_mut().chain(&mut server.listed_under));
    texts.for_each(|text| *text = text.replace(&home, "~/"));
}

/// The hash of each script that the lock covers. Line ends do not count, since Git changes them on Windows.
pub fn file_hashes(servers: &[Server], machine: &Machine) -> BTreeMap<String, String> {
    const MAX_BYTES: u64 = 256 << 20;
    let hash = |path: &str| {
        let file = path.strip_prefix("~/").and_then(|inside| machine.in_home(inside)).unwrap_or_else(|| path.into());
        std::fs::metadata(&file).ok().filter(|it| it.is_file() && it.len() <= MAX_BYTES)?;
        let bytes = std::fs::read(&file).ok()?;
        let bytes = String::from_utf8(bytes)
            .map_or_else(|binary| binary.into_bytes(), |text| text.replace("\r\n", "\n").into());
        Some((path.to_owned(), format!("sha256:{}", mcpassay_collect::gateway::sha256(&bytes))))
    };
    let files = servers.iter().flat_map(|server| lock::hashed_files(server).map(move |code| (server, code)));
    let found = files.filter(|(_, code)| matches!(code.on_disk, OnDisk::Found { .. }));
    found.filter_map(|(server, code)| hash(&lock::location(server, code))).collect()
}

/// Masks what a tool's text may hold. A launch is masked already, and stays as it is so that it compares equal.
fn mask_definitions(lock: &mut Lock, masker: &Masker) {
    let tools = lock
        .configs
        .values_mut()
        .flat_map(BTreeMap::values_mut)
        .filter_map(|pin| pin.offer.as_mut())
        .flat_map(|offer| offer.tools.values_mut().chain(&mut offer.instructions));
    tools.for_each(|tool| {
        mcpassay_model::text::change_strings(&mut tool.definition, &|text| {
            masker.mask(&without_secrets(text)).into_owned()
        })
    });
}

/// Replaces the file in one step. Invisible characters are written as escapes, so that a reviewer sees them.
fn write(lock: &Lock, machine: &Machine) -> Result<()> {
    let mut text = String::new();
    for c in serde_json::to_string_pretty(lock)?.chars().chain(['\n']) {
        if c != '\n' && escape::is_hidden(c) {
            text.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            text.push(c);
        }
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
    let mut file = builder.tempfile_in(&machine.current_folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path(machine))?;
    Ok(())
}

#[derive(Serialize)]
struct Change {
    name: String,
    config: String,
    state: &'static str,
    tools: Option<usize>,
    not_checked: Vec<String>,
    /// What `tools.description` finds in the tools that are being approved.
    dangers: Vec<String>,
}

pub fn run(arguments: &LockArguments) -> Result<Exit> {
    let (common, only) = (&arguments.common, &arguments.server);
    ensure!(matches!(common.output.format(), Format::Text | Format::Json), "`lock` writes text or JSON");
    ensure!(arguments.lookup.bundle.is_none(), "`lock` writes no bundle; use `audit --locked --bundle`");
    let machine = Machine::current().context("cannot find the current folder")?;
    // Another run may be approving another server. The folder is held, since the file is replaced. Windows cannot hold one.
    let _turn = std::fs::File::open(&machine.current_folder).and_then(|folder| folder.lock().map(|()| folder));
    let (settings, earlier) = (Settings::load(&machine, &arguments.lookup)?, read(&machine)?);
    let mut lock = earlier.unwrap_or(Lock { version: FORMAT_VERSION, configs: BTreeMap::new() });
    let mut inventory = crate::audit::gather(&machine, common, true)?;
    registries::add_project_choices(&mut inventory.servers, &machine);
    let (names, servers) = (config_names(&inventory, &machine), &inventory.servers);
    let is_locked = |name: &String| lock.configs.values().any(|pins| pins.contains_key(name));
    if let Some(name) = only.iter().find(|name| !servers.iter().any(|server| server.name == **name) && !is_locked(name))
    {
        bail!("no configured server is called `{name}`");
    }
    let is_chosen = |name: &String| only.is_empty() || only.contains(name);
    let chosen: Vec<_> = servers.iter().filter(|server| is_chosen(&server.name)).collect();

    let lookups = Lookups::new(&settings, common.offline, common.output.quiet)?;
    let (supplied, mut incomplete) =
        crate::supplied::gather(&arguments.supply, servers, (&machine, &settings.services, &lookups), |_| true)?;
    let (mut records, _) = lookups.run(&settings.services, async |collector| {
        let mut wanted = Wanted::identities();
        chosen.iter().for_each(|server| wanted.add(&server.launch, &inventory.masker));
        chosen.iter().filter(|it| !it.disabled).for_each(|server| wanted.probe(&server.launch, &inventory.masker));
        let mut records = collector.collect(wanted).await;
        let unseen = chosen.iter().filter(|it| !it.disabled && !supplied.contains_key(&it.name));
        crate::sources::read_tools(collector, unseen.map(|it| &it.launch), &mut records).await;
        records
    })?;
    (records.supplied, records.file_hashes) = (supplied, file_hashes(servers, &machine));

    let (registries, mut changes) = (registries::of_user(&settings.services), Vec::new());
    for server in &chosen {
        let subject =
            Subject::new(server, &inventory.files[server.file], &registries, &records, jiff::Timestamp::now());
        let observed = lock::observe(&subject);
        let dangers = mcpassay_checks::judge_tools(&subject).findings.into_iter().filter(|it| it.is_danger());
        let dangers =
            dangers.map(|it| format!("{}: {}", it.checklist_id, inventory.masker.mask(&it.message))).collect();
        let is_remote = server.launch.endpoints().next().is_some();
        let gaps = observed.unknown.iter().map(|(name, reason)| format!("{name}: {reason}"));
        let not_checked =
            gaps.chain(observed.tool_gap.iter().filter(|_| is_remote).map(|gap| format!("its tools: {gap}")));
        let not_checked = not_checked.map(|text| inventory.masker.mask(&text).into_owned()).collect();
        let (config, name) = (names[server.file].clone(), lock::name_of(server));
        let pins = lock.configs.entry(config.clone()).or_default();
        let pin = observed.accepted_over(pins.get(&name));
        let tools = pin.offer.as_ref().map(|offer| offer.tools.len());
        let state = pins.get(&name).map_or("added", |old| if old.is_same(&pin) { "unchanged" } else { "updated" });
        pins.insert(name.clone(), pin);
        changes.push(Change {
            name: inventory.masker.mask(&name).into_owned(),
            config,
            state,
            tools,
            not_checked,
            dangers,
        });
    }
    // A server leaves the lock when its config was read and lacks it, or is gone. One in an unreadable config stays.
    for (config, pins) in &mut lock.configs {
        let file = names.iter().position(|name| name == config);
        let is_gone = || {
            !config.starts_with(['~', '-'])
                && machine.current_folder.join(config).try_exists().is_ok_and(|exists| !exists)
        };
        let is_settled = file.map_or_else(is_gone, |file| inventory.files[file].status == FileStatus::Read);
        let present: std::collections::HashSet<String> =
            servers.iter().filter(|server| Some(server.file) == file).map(lock::name_of).collect();
        let removed = pins.extract_if(.., |name, _| is_settled && is_chosen(name) && !present.contains(name));
        changes.extend(removed.map(|(name, _)| Change {
            name,
            config: config.clone(),
            state: "removed",
            tools: None,
            not_checked: Vec::new(),
            dangers: Vec::new(),
        }));
    }
    lock.configs.retain(|_, pins| !pins.is_empty());
    mask_definitions(&mut lock, &inventory.masker);

    let unreadable = inventory.files.iter().filter(|file| file.status == FileStatus::Unreadable);
    incomplete.extend(unreadable.map(|file| format!("{} could not be read; `mcpassay audit` says why", file.path)));
    incomplete.extend(
        inventory.empty_paths.iter().filter(|_| !common.allow_empty).map(|path| format!("no MCP config in {path}")),
    );
    let is_written = !changes.is_empty() || incomplete.is_empty();
    if is_written {
        write(&lock, &machine).with_context(|| format!("cannot write {FILE_NAME}"))?;
    }
    deliver(common.output.output.as_deref(), |out, screen| match common.output.format() {
        Format::Json => write_json(
            out,
            screen,
            &serde_json::json!({"schema": SCHEMA, "lock": FILE_NAME, "written": is_written, "servers": changes, "incomplete": incomplete}),
        ),
        _ => describe(&changes, &incomplete, is_written, &mut Page::new(out, screen)),
    })?;
    Ok(if incomplete.is_empty() { Exit::Done } else { Exit::Incomplete })
}

fn describe(changes: &[Change], incomplete: &[String], is_written: bool, page: &mut Page<'_>) -> std::io::Result<()> {
    for change in changes {
        let tools = change.tools.map(|count| format!(", {}", counted(count, "tool"))).unwrap_or_default();
        page.labelled(
            (if change.state == "unchanged" { DIM } else { GREEN }, &format!("{:<10}", change.state)),
            (PLAIN, &format!("{} ({}{tools})", change.name, change.config)),
        )?;
        change
            .not_checked
            .iter()
            .try_for_each(|gap| page.labelled((YELLOW, "          not checked: "), (PLAIN, gap)))?;
        change.dangers.iter().try_for_each(|danger| page.labelled((RED, "          danger: "), (PLAIN, danger)))?;
    }
    page.gap();
    incomplete.iter().try_for_each(|reason| page.labelled((RED, "Incomplete: "), (PLAIN, reason)))?;
    let closing = format!(
        "Wrote {FILE_NAME}. Review and commit it; `mcpassay audit --locked` then fails on any change that it can see."
    );
    page.prose(BOLD, if is_written { &closing } else { "Nothing was written." })
}
