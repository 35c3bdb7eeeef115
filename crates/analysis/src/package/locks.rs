//! The target's own lock file.

use std::collections::BTreeSet;

use mcpassay_model::source::LockFile;
use mcpassay_model::{Ecosystem, normalize_pypi_name};
use serde_json::Value;

use super::manifests::Manifests;
use super::{Tree, go_versions, name_of, other_locks, roles};

/// A name with its version, or with nothing where it comes from a repository, a URL or a folder.
pub(super) type Locked = Vec<(String, Option<String>)>;

type Reader = fn(&str) -> Option<Locked>;

pub(super) type Format = (&'static str, Ecosystem, Reader);

const FORMATS: &[Format] = &[
    ("npm-shrinkwrap.json", Ecosystem::Npm, npm),
    ("package-lock.json", Ecosystem::Npm, npm),
    ("pnpm-lock.yaml", Ecosystem::Npm, pnpm),
    ("yarn.lock", Ecosystem::Npm, yarn),
    ("uv.lock", Ecosystem::PyPi, python),
    ("poetry.lock", Ecosystem::PyPi, python),
    ("pdm.lock", Ecosystem::PyPi, python),
];

/// `other_language` is the server's if it is not analysed. Its lock file goes before those of helpers.
pub fn read(tree: &Tree, manifests: &Manifests, other_language: Option<&str>) -> Option<LockFile> {
    let ecosystem = manifests.main.ecosystem;
    if let Some(lock) = other_language.and_then(|language| of_other_language(tree, language)) {
        return Some(LockFile { binds_installs: ecosystem.is_none(), ..lock });
    }
    let of_go = || go_versions::lock(tree, &manifests.go_modules);
    of_formats(tree, ecosystem).or_else(|| ecosystem.is_none_or(|it| it == Ecosystem::Go).then(of_go)?)
}

pub fn of_formats(tree: &Tree, ecosystem: Option<Ecosystem>) -> Option<LockFile> {
    let mut fitting = FORMATS.iter().filter(|(_, own, _)| ecosystem.is_none_or(|it| it == *own));
    fitting.find_map(|format| parsed(tree, format.0, format))
}

/// The one nearest to the root.
fn of_other_language(tree: &Tree, language: &str) -> Option<LockFile> {
    let mut fitting = other_locks::FORMATS.iter().filter(|(languages, _)| languages.contains(&language));
    fitting.find_map(|(_, format)| {
        let paths = tree.files.iter().map(|file| file.path.as_str());
        let mut paths = Vec::from_iter(paths.filter(|it| name_of(it) == format.0 && roles::aside(it).is_none()));
        paths.sort_by_key(|path| path.matches('/').count());
        let lock = parsed(tree, paths.first()?, format)?;
        let gap = match paths.get(1) {
            _ if format.0 == other_locks::POM => Some(format!("{} has only direct dependencies", lock.file)),
            other => other.map(|path| format!("{path} was not read")),
        };
        Some(LockFile { gap: lock.gap.or(gap), ..lock })
    })
}

fn parsed(tree: &Tree, file: &str, (_, ecosystem, parse): &Format) -> Option<LockFile> {
    let text = tree.text(file)?;
    let locked = parse(text);
    let foreign: BTreeSet<_> =
        locked.iter().flatten().filter(|(_, version)| version.is_none()).map(|(name, _)| name.clone()).collect();
    let gap = match (&locked, foreign.first()) {
        (None, _) => Some(format!("{file} is not in a form that can be read")),
        (_, Some(name)) => Some(format!("{file} takes {name} from outside the registry")),
        _ => None,
    };
    let packages: BTreeSet<_> =
        locked.into_iter().flatten().filter_map(|(name, version)| Some((name, version?))).collect();
    Some(LockFile {
        file: file.to_owned(),
        ecosystem: *ecosystem,
        packages: packages.into_iter().collect(),
        indirect: BTreeSet::new(),
        foreign,
        binds_installs: file == "npm-shrinkwrap.json",
        gap,
    })
}

pub(super) fn number(version: &str) -> Option<String> {
    version.starts_with(|c: char| c.is_ascii_digit()).then(|| version.to_owned())
}

fn npm(text: &str) -> Option<Locked> {
    fn nested(dependencies: &Value, found: &mut Locked) {
        for (name, entry) in dependencies.as_object().into_iter().flatten().filter(|(_, it)| it["dev"] != true) {
            found.push((name.clone(), entry["version"].as_str().and_then(number)));
            nested(&entry["dependencies"], found);
        }
    }
    let (lock, mut found) = (serde_json::from_str::<Value>(text).ok()?, Vec::new());
    let Some(packages) = lock["packages"].as_object() else {
        nested(&lock["dependencies"], &mut found);
        return lock.get("lockfileVersion").map(|_| found);
    };
    for (path, entry) in packages.iter().filter(|(_, it)| it["dev"] != true && it["link"] != true) {
        let Some((_, name)) = path.rsplit_once("node_modules/") else { continue };
        let is_foreign = entry["resolved"].as_str().is_some_and(|it| !it.contains("/-/"));
        found.push((
            entry["name"].as_str().unwrap_or(name).to_owned(),
            entry["version"].as_str().and_then(number).filter(|_| !is_foreign),
        ));
    }
    Some(found)
}

/// `name@rest`, where the name may have a scope.
fn split_name(key: &str) -> Option<(&str, &str)> {
    let at = key.get(1..)?.find('@')? + 1;
    Some((&key[..at], &key[at + 1..]))
}

/// The keys under `packages:`, in the form of pnpm 8 and later.
fn pnpm(text: &str) -> Option<Locked> {
    let section = text
        .lines()
        .skip_while(|line| *line != "packages:")
        .skip(1)
        .take_while(|line| !line.starts_with(char::is_alphabetic));
    let keys = section
        .filter(|line| line.starts_with("  ") && !line.starts_with("   "))
        .map(|line| line.trim().trim_matches([':', '\'', '"', '/']));
    let locked =
        keys.map(|key| split_name(key.split('(').next()?).map(|(name, version)| (name.to_owned(), number(version))));
    locked.collect::<Option<Locked>>().filter(|_| text.contains("lockfileVersion"))
}

fn yarn(text: &str) -> Option<Locked> {
    let (mut found, mut current) = (Vec::new(), None);
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        if !line.starts_with(' ') {
            current = split_name(line.trim_start_matches('"')).filter(|(_, range)| !range.starts_with("workspace:"));
        } else if let (Some((name, range)), Some(version)) = (current, line.strip_prefix("  version")) {
            let is_foreign = range.split(',').next().is_some_and(|it| it.contains("://") || it.starts_with("git"));
            found.push((name.to_owned(), number(version.trim_matches([':', ' ', '"'])).filter(|_| !is_foreign)));
        }
    }
    Some(found).filter(|found| !found.is_empty() || text.contains("lockfile"))
}

/// uv's, Poetry's and PDM's files. Of uv's, only what the project needs at run time.
fn python(text: &str) -> Option<Locked> {
    let lock: Value = toml::from_str(text).ok()?;
    let packages = lock["package"].as_array()?;
    let is_project = |it: &Value| it["source"].get("editable").or(it["source"].get("virtual")).is_some();
    let (mut needed, mut pending): (BTreeSet<&str>, Vec<&Value>) =
        (BTreeSet::new(), packages.iter().filter(|it| is_project(it)).collect());
    let has_project = !pending.is_empty();
    while let Some(package) = pending.pop() {
        let extras = package["optional-dependencies"]
            .as_object()
            .filter(|_| !is_project(package))
            .into_iter()
            .flat_map(|it| it.values());
        let names = std::iter::once(&package["dependencies"])
            .chain(extras)
            .filter_map(Value::as_array)
            .flatten()
            .filter_map(|it| it["name"].as_str());
        for name in names.filter(|name| needed.insert(name)).collect::<Vec<_>>() {
            pending.extend(packages.iter().filter(|it| it["name"] == name));
        }
    }
    let is_for_development = |it: &Value| {
        it["groups"].as_array().is_some_and(|groups| !groups.iter().any(|it| it == "main" || it == "default"))
    };
    let locked = packages.iter().filter(|it| !is_project(it) && !is_for_development(it)).filter_map(|it| {
        let name = it["name"].as_str().filter(|name| !has_project || needed.contains(name))?;
        let is_foreign = ["git", "url", "path", "directory"].iter().any(|key| it["source"].get(key).is_some());
        Some((normalize_pypi_name(name), it["version"].as_str().and_then(number).filter(|_| !is_foreign)))
    });
    Some(locked.collect())
}
