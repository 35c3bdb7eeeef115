//! `check`: what public records say of one server.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;
use mcpassay_checks::preflight::{Draft, LocalMarker};
use mcpassay_collect::{could_be_published, declared_names, mcp_registry, tools};
use mcpassay_configs::document::{self, LineIndex, Node, Syntax, Value, read_text};
use mcpassay_configs::launch::{Spec, Word, npm_spec, python_spec};
use mcpassay_configs::{Inventory, Machine, Origin, without_secrets};
use mcpassay_model::{Container, Ecosystem, Image, Region, Target, normalize_pypi_name};

use crate::assess::{Asked, Checked, Inputs, Probed};
use crate::cli::CheckArguments;
use crate::gate::{Exit, Gate};
use crate::lookup::Lookups;
use crate::settings::{PolicySet, Settings};

const FORMS: &str = "a registry name (io.github.acme/notes), npm:NAME[@V], pypi:NAME[@V], oci:REF, a URL, a tool list, or a server.json";

pub fn run(arguments: &CheckArguments) -> Result<Exit> {
    let machine = Machine::current().context("cannot find the current folder")?;
    let settings = Settings::load(&machine, &arguments.lookup)?;
    let (typed, target) = read_target(arguments.target.trim())?;
    let lookups = Lookups::new(&settings, arguments.offline, arguments.output.quiet)?;
    let path = matches!(target, Checked::Draft(_) | Checked::Tools { .. }).then(|| machine.current_folder.join(&typed));
    let inventory = Inventory { origins: vec![Origin { path, ..Origin::default() }], ..Inventory::default() };
    let inputs = Inputs {
        clock: Timestamp::now(),
        services: settings.services,
        gate: Gate::new(&arguments.gate, false),
        policies: PolicySet::of_user(settings.policy),
        asked: Asked::Check { typed, target },
    };
    crate::audit::conclude(inputs, &lookups, inventory, &machine, &arguments.output, arguments.lookup.bundle.as_deref())
}

/// A package or an image, from `npm:…`, `pypi:…` or `oci:…`.
pub fn published(typed: &str) -> Result<Target> {
    let word = |text: &str| Word { text: text.to_owned(), region: Region::FILE_START };
    let package = |spec| if let Spec::Package(package) = spec { Some(Target::Package(package)) } else { None };
    let target = match typed.split_once(':') {
        Some(("npm", spec)) => package(npm_spec(&word(spec))),
        Some(("pypi", spec)) => package(python_spec(&word(spec))),
        Some(("oci", reference)) => Some(Target::Container(Container::of(Image::parse(reference, Region::FILE_START)))),
        _ => None,
    };
    let shown = without_secrets(typed);
    let target = target.filter(|target| could_be_published(target) && shown == typed);
    target.ok_or_else(|| anyhow!("`{shown}` is not a name that its registry could hold"))
}

/// A namespace is a reversed domain, so it has a dot inside.
pub fn is_registry_name(typed: &str) -> bool {
    mcp_registry::is_valid_name(typed)
        && without_secrets(typed) == typed
        && typed.split('/').next().is_some_and(|space| space.trim_matches('.').contains('.'))
}

/// The target, and how reports name it.
fn read_target(typed: &str) -> Result<(String, Checked)> {
    let shown = without_secrets(typed);
    match typed.split_once(':') {
        Some(("npm" | "pypi" | "oci", _)) => Ok((typed.to_owned(), Checked::Artifact(Box::new(published(typed)?)))),
        Some(("http" | "https", _)) => {
            let url = crate::probe::parse_url(typed).map_err(|cause| anyhow!(cause))?;
            let probed = Probed::of(&url, false, false);
            anyhow::ensure!(
                probed.url.is_some(),
                "the URL seems to hold a secret, which a receipt would keep; use `mcpassay probe`"
            );
            Ok((probed.shown.clone(), Checked::Url(probed)))
        }
        _ if Path::new(typed).exists() => {
            let path = Some(Path::new(typed).join("server.json"))
                .filter(|_| Path::new(typed).is_dir())
                .unwrap_or_else(|| typed.into());
            Ok((path.display().to_string(), read_file(&path)?))
        }
        _ if is_registry_name(typed) => Ok((typed.to_owned(), Checked::Name)),
        _ if typed.ends_with(".json") => bail!("cannot open {shown}: there is no such file"),
        _ => bail!("cannot tell what `{shown}` is; give {FORMS}"),
    }
}

fn read_file(path: &Path) -> Result<Checked> {
    let text = read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
    let saved_list = || crate::supplied::read_list(path).map(|(list, places)| Checked::Tools { list, places });
    // A list is read even where one of its tools is nested too deeply for the parser of configs.
    let strict = tools::read_message(&text);
    if strict.get("name").or(strict.get("mcpServers")).is_none() && tools::saved_list(strict).is_some() {
        return saved_list();
    }
    let lines = LineIndex::new(&text);
    let root = document::parse(&text, Syntax::Json)
        .map_err(|error| crate::supplied::not_json(&path.display(), &error, &lines))?;
    if root.get("mcpServers").or(root.get("servers")).is_some() {
        bail!("{0} is a client's config; use `mcpassay audit {0}`", path.display());
    }
    if root.get("tools").or(root.at(&["result", "tools"])).is_some() && root.get("name").is_none() {
        return saved_list();
    }
    if path.file_name().is_some_and(|name| name == "package.json") {
        bail!("{} describes an npm package; give its server.json, or `npm:NAME` once it is published", path.display());
    }
    let mut places = BTreeMap::new();
    // A row saved from the registry's API wraps the entry.
    let document = plain(
        root.get("server").filter(|_| root.get("name").is_none()).unwrap_or(&root),
        String::new(),
        &lines,
        &mut places,
    );
    Ok(Checked::Draft(Draft { document, places, local_markers: local_markers(path.parent().unwrap_or(path)) }))
}

/// A node as JSON with its secrets masked, noting where each value stands.
fn plain(node: &Node, pointer: String, lines: &LineIndex, places: &mut BTreeMap<String, Region>) -> serde_json::Value {
    let mut child = |key: &str, node| plain(node, format!("{pointer}/{key}"), lines, places);
    let value = match &node.value {
        Value::Null => serde_json::Value::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(text) => text.parse::<f64>().unwrap_or_default().into(),
        Value::Text(text) => without_secrets(text).into(),
        Value::List(items) => items.iter().enumerate().map(|(at, item)| child(&at.to_string(), item)).collect(),
        Value::Map(_) => {
            // The value of a variable or header is of no use to any check, and may be a secret.
            let is_given =
                |key: &str, node: &Node| matches!(key, "value" | "default") && matches!(node.value, Value::Text(_));
            let members = node.members().map(|it| {
                (it.key.clone(), if is_given(&it.key, &it.node) { "".into() } else { child(&it.key, &it.node) })
            });
            members.collect()
        }
    };
    places.insert(pointer, lines.region(&node.span));
    value
}

/// The ownership markers of the package that is built from this folder.
fn local_markers(folder: &Path) -> Vec<LocalMarker> {
    let read = |name: &str, syntax| document::parse(&read_text(&folder.join(name)).ok()?, syntax).ok();
    let npm = read("package.json", Syntax::Json).and_then(|manifest| {
        let names = Vec::from_iter(manifest.get("mcpName").and_then(Node::text).map(str::to_owned));
        Some(LocalMarker {
            ecosystem: Ecosystem::Npm,
            package: manifest.get("name")?.text()?.to_owned(),
            file: "package.json".into(),
            names,
        })
    });
    let python = read("pyproject.toml", Syntax::Toml).and_then(|project| {
        let (package, readme) = (
            normalize_pypi_name(project.at(&["project", "name"])?.text()?),
            read_text(&folder.join("README.md")).ok()?,
        );
        Some(LocalMarker {
            ecosystem: Ecosystem::PyPi,
            package,
            file: "README.md".into(),
            names: declared_names(&readme),
        })
    });
    npm.into_iter().chain(python).collect()
}
