//! From where start-up left the package to the dependencies that it needs, or the server that it is a proxy for.

use std::collections::{BTreeMap, BTreeSet};

use mcpassay_configs::launch::{endpoint_at, is_bridge_to_url};
use mcpassay_model::source::{Compiled, Forwarding, Need, Proxy, Reliance};
use mcpassay_model::{Ecosystem, normalize_pypi_name};

use crate::engine::observed::{Observed, Offering};
use crate::engine::value::HOLES;
use crate::foreign;
use crate::ir::At;
use crate::languages::python;
use crate::package::roles::OtherLanguage;
use crate::package::{name_of, package_of};
use crate::places::Places;
use crate::program::{Fate, Program};
use crate::surroundings::host_of;
use crate::tables::listed;

/// The programs after which a command names a package's command.
const RUNNERS: &str = "npx npx.cmd bunx uvx exec run";
/// No distribution provides these, though no model names them.
const PYTHONS_OWN: &str = "__future__ abc array atexit binascii bisect calendar codecs concurrent contextlib contextvars \
    dataclasses difflib enum errno fcntl fnmatch functools gc getpass heapq hmac html inspect itertools locale \
    mimetypes msvcrt multiprocessing operator platform pprint queue random re secrets select selectors signal site ssl \
    stat statistics struct sysconfig textwrap threading time traceback types unicodedata uuid warnings weakref winreg";

/// What start-up did that may lead out of the package.
#[derive(Default)]
pub struct Departures<'p> {
    /// The modules that are not in the tree, by name and importing file.
    pub imports: BTreeMap<(&'p str, u32), At>,
    /// The libraries that are given the server or its tools.
    pub served_through: BTreeMap<&'p str, At>,
    /// The known words of each.
    pub commands: BTreeSet<(At, Vec<&'p str>)>,
    /// The texts that the address of each may be.
    pub requests: BTreeMap<At, BTreeSet<&'p str>>,
    pub clients: BTreeMap<At, BTreeSet<&'p str>>,
    /// An SDK made a server of a client.
    pub serves_proxy: bool,
}

#[derive(Default)]
pub struct Elsewhere {
    pub needs: Vec<Need>,
    pub proxy: Option<Proxy>,
    pub language: Option<&'static OtherLanguage>,
    pub compiled: Option<Compiled>,
}

pub fn of(seen: &Observed<'_>, program: &Program<'_>, places: &Places<'_>) -> Elsewhere {
    match proxy(seen, program) {
        Some((by, url, at)) => {
            let url = url.and_then(|url| endpoint_at(url).url);
            Elsewhere { proxy: Some(Proxy { url, by, place: places.place(at) }), ..Elsewhere::default() }
        }
        None => Elsewhere {
            needs: needs(&seen.departures, program, places),
            proxy: None,
            language: foreign::language(seen, program),
            compiled: foreign::compiled(seen, program),
        },
    }
}

fn is_url(text: &str) -> bool {
    text.starts_with("http") && host_of(text).is_some() && !text.contains(HOLES) && !text.contains([' ', '{', '<'])
}

fn is_usual_endpoint(url: &str) -> bool {
    listed("mcp sse", name_of(url.split('?').next().unwrap_or(url).trim_end_matches('/')))
}

/// The one URL among texts, or else the one that ends as an MCP endpoint usually does.
fn address<'p>(texts: impl IntoIterator<Item = &'p str>) -> Option<&'p str> {
    let mut urls: BTreeSet<_> = texts.into_iter().filter(|it| is_url(it)).collect();
    if urls.len() > 1 {
        urls.retain(|url| is_usual_endpoint(url));
    }
    urls.first().copied().filter(|_| urls.len() == 1)
}

fn proxy<'p>(seen: &Observed<'p>, program: &Program<'p>) -> Option<(Forwarding, Option<&'p str>, At)> {
    if seen.declarations.iter().any(|it| it.kind == Offering::Tool) {
        return None;
    }
    let left = &seen.departures;
    let by_client = || {
        let is_server = left.serves_proxy || seen.network.stdio.is_some();
        let url = address(left.clients.values().flatten().copied());
        let (at, _) = left.clients.iter().find(|(_, texts)| is_server && url.is_none_or(|it| texts.contains(it)))?;
        Some((Forwarding::SdkClient, url, *at))
    };
    let is_bridge = |word: &str| is_bridge_to_url(without_version(package_in(word)));
    let by_command = || {
        let bridged = left.commands.iter().filter(|(_, words)| words.iter().any(|it| is_bridge(it)));
        bridged.into_iter().find_map(|(at, words)| Some((Forwarding::Bridge, Some(address(words.clone())?), *at)))
    };
    // A bridge that is loaded takes its address from `process.argv`, which the file sets.
    let by_import = || {
        let ((_, file), at) = left.imports.iter().find(|((name, _), _)| is_bridge(name))?;
        let Some(Fate::Read { module, .. }) = program.fates.get(file) else { return None };
        Some((Forwarding::Bridge, Some(address(module.urls.iter().map(|(url, _)| *url))?), *at))
    };
    let by_requests = || {
        let mut pumps = left.requests.iter().filter_map(|(at, texts)| {
            let (url, text) = (address(texts.iter().copied())?, program.text(at.file).to_ascii_lowercase());
            let speaks_mcp = is_usual_endpoint(url) || text.contains("mcp-session-id");
            (speaks_mcp && text.contains("stdin")).then_some((Forwarding::Requests, Some(url), *at))
        });
        pumps.clone().find(|(_, url, _)| url.is_some_and(is_usual_endpoint)).or_else(|| pumps.next())
    };
    by_client().or_else(by_command).or_else(by_import).or_else(by_requests)
}

/// The npm package that a word names, as a module or by a path into `node_modules`.
fn package_in(word: &str) -> &str {
    package_of(module_in(word))
}

fn module_in(word: &str) -> &str {
    word.rsplit("node_modules/").next().unwrap_or(word).trim_start_matches(".bin/")
}

fn without_version(package: &str) -> &str {
    package.rfind('@').filter(|at| *at > 0).map_or(package, |at| &package[..at])
}

/// The modules and commands that a command line may start, each with what of its package is started.
fn started<'p>(words: &[&'p str]) -> Vec<(&'p str, Option<&'p str>)> {
    let mut found = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let mut earlier = words[..index].iter().rev();
        let module = module_in(word);
        if index > 0 && words[index - 1] == "-m" {
            found.push((*word, Some(*word)));
        } else if earlier.find(|it| !it.starts_with('-')).is_none_or(|it| listed(RUNNERS, it) || *it == "node")
            || module != *word
        {
            let file = module.get(package_of(module).len() + 1..);
            found.push((module, file.filter(|it| !it.is_empty() && *it != "package.json")));
        }
    }
    found
}

fn needs(left: &Departures<'_>, program: &Program<'_>, places: &Places<'_>) -> Vec<Need> {
    let mut uses: Vec<(&str, Reliance, At)> = Vec::new();
    for ((module, _), at) in &left.imports {
        let served = left.served_through.get(library_of(module, program, *at));
        uses.push(served.map_or((module, Reliance::Loads, *at), |_| (module, Reliance::ServesThrough, *at)));
    }
    for (at, words) in &left.commands {
        let starts = started(words).into_iter();
        uses.extend(starts.map(|(module, part)| (module, Reliance::Starts(part.map(str::to_owned)), *at)));
    }
    let mut needs: BTreeMap<_, (Reliance, At)> = BTreeMap::new();
    for (module, reliance, at) in uses {
        let owner = program.tree.dependency_of(program.path(at.file)).map(|(joined, _)| joined.folder.clone());
        let is_command = reliance == Reliance::Starts(None);
        let providers = providers(module, is_command, owner.as_deref(), program, at);
        // A guess among several says only that start-up loads one of them.
        let reliance = if providers.len() == 1 { reliance } else { Reliance::Loads };
        for name in providers {
            let known = needs.entry((owner.clone(), name)).or_insert((Reliance::Loads, at));
            if reliance > known.0 {
                *known = (reliance.clone(), at);
            }
        }
    }
    let need = |((declared_in, name), (reliance, at))| Need { name, declared_in, reliance, place: places.place(at) };
    needs.into_iter().take(crate::facts::MAX_FACTS).map(need).collect()
}

fn library_of<'m>(module: &'m str, program: &Program<'_>, at: At) -> &'m str {
    if program.language(at).name() == python::NAME {
        module.split('.').next().unwrap_or(module)
    } else {
        package_of(module)
    }
}

/// The declared dependencies that may provide a module or a command, unless it is an SDK's or has a model.
fn providers(module: &str, is_command: bool, owner: Option<&str>, program: &Program<'_>, at: At) -> Vec<String> {
    let Some(manifest) = owner.map_or(Some(&program.manifests.main), |it| program.manifests.joined.get(it)) else {
        return Vec::new();
    };
    let is_known = |library: &str| {
        // The reference servers share the SDK's scope.
        library.strip_prefix("@modelcontextprotocol/").is_some_and(|name| !name.starts_with("server-"))
            || !program.models.of(program.language(at).name(), library).is_empty()
    };
    let library = library_of(module, program, at);
    if program.tree.is_self_contained {
        let is_pythons = program.language(at).name() == python::NAME && listed(PYTHONS_OWN, library);
        let is_package = !is_known(library) && !is_pythons && !library.starts_with("node:");
        return Vec::from_iter((is_package && !library.is_empty()).then(|| library.to_owned()));
    }
    if is_known(library) || !manifest.ecosystem.is_some_and(Ecosystem::has_public_records) {
        return Vec::new();
    }
    if manifest.ecosystem == Some(Ecosystem::Npm) {
        let is_declared = manifest.dependencies.iter().any(|it| it.starts_with(&format!("{library}@")));
        return Vec::from_iter(is_declared.then(|| library.to_owned()));
    }
    // A Python distribution need not be named as its modules are.
    let names = manifest.dependencies.iter().filter_map(|requirement| {
        requirement.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next().map(normalize_pypi_name)
    });
    let names: BTreeSet<_> = names.filter(|name| !is_known(&name.replace('-', "_"))).collect();
    let (module, stem) = (normalize_pypi_name(module), normalize_pypi_name(library));
    if let Some(same) = names.iter().rfind(|name| module == **name || module.starts_with(&format!("{name}-"))) {
        return vec![same.clone()];
    } else if is_command || listed(PYTHONS_OWN, library) {
        return Vec::new();
    }
    let alike: Vec<_> = names.iter().filter(|name| name.contains(&stem)).cloned().collect();
    if alike.is_empty() { Vec::from_iter(names) } else { alike }
}
