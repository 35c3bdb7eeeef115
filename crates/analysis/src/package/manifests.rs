//! What `package.json`, `pyproject.toml`, `go.mod` and a wheel's metadata say: names, entry points and install hooks.

use std::collections::BTreeMap;

use mcpassay_model::Ecosystem;
use mcpassay_model::source::Manifest;
use serde_json::Value;

use super::go_modules::GoModule;
use super::joining::{Joined, Start};
use super::{Tree, folder_of, joined, name_of, roles};
use crate::tables::listed;

/// The scripts that npm runs when it installs a published package.
const INSTALL_SCRIPTS: [&str; 3] = ["preinstall", "install", "postinstall"];

#[derive(Default)]
pub struct Manifests {
    /// That of the package at the root.
    pub main: Manifest,
    /// JavaScript files by their paths, as the manifests write them.
    pub scripts: Vec<String>,
    /// Python's `module:function`, each with the folder of its project.
    pub functions: Vec<(String, String, String)>,
    /// The npm packages in the tree, each with its folder.
    pub packages: Vec<(String, String)>,
    pub go_modules: Vec<GoModule>,
    /// What runs at install time: the file, a text that marks the place, and a note.
    pub hooks: Vec<(String, String, String)>,
    /// Those of the dependencies in the tree, by folder.
    pub joined: BTreeMap<String, Manifest>,
}

pub fn read(tree: &Tree) -> Manifests {
    let texts_of = |owner: Option<&Joined>| {
        let texts = tree.files.iter().filter_map(|file| {
            let (own, path) = tree.dependency_of(&file.path).unzip();
            Some((path.unwrap_or(&file.path), file.text.as_deref().ok().filter(|_| own == owner)?))
        });
        texts.collect()
    };
    let mut all = of_one_package(texts_of(None));
    if tree.is_self_contained && !tree.starts.is_empty() {
        (all.scripts, all.functions) = (Vec::new(), Vec::new());
    }
    tree.joined.iter().for_each(|joined| all.add_dependency(joined, of_one_package(texts_of(Some(joined)))));
    all
}

fn of_one_package(mut files: Vec<(&str, &str)>) -> Manifests {
    let mut all = Manifests::default();
    files.sort_by_key(|(path, _)| path.matches('/').count());
    for &(path, text) in &files {
        let is_metadata = path.ends_with(".dist-info/METADATA") || path == "PKG-INFO";
        let manifest = match name_of(path) {
            _ if path.contains('/') && roles::aside(path).is_some() => None,
            "package.json" => all.npm(path, text),
            "pyproject.toml" => all.python_project(path, text),
            "go.mod" => {
                all.go_modules.push(GoModule::parse(folder_of(path), text));
                None
            }
            "entry_points.txt" => {
                let scripts =
                    text.split('[').filter(|section| section.starts_with("console_scripts]")).flat_map(str::lines);
                scripts
                    .filter_map(|line| line.split_once('='))
                    .for_each(|(name, target)| all.python_script("", name, target));
                None
            }
            _ if is_metadata => Some(core_metadata(path, text)),
            _ => {
                all.other_hook(path, text);
                None
            }
        };
        if let Some(manifest) =
            manifest.filter(|it| all.main.name.is_none() && it.name.is_some() && (is_metadata || !path.contains('/')))
        {
            all.main = Manifest { commands: std::mem::take(&mut all.main.commands), ..manifest };
        }
    }
    // A Go repository often has a manifest for a wrapper or a web page too.
    let count = |endings| files.iter().filter(|(path, _)| listed(endings, roles::extension(path))).count();
    if let Some(module) = all.go_modules.first().filter(|it| it.folder.is_empty())
        && (all.main.name.is_none() || count("go") > count("js mjs cjs ts py"))
    {
        all.main = module.manifest();
    }
    all
}

/// Whether a file that is named as a manifest cannot be parsed.
pub fn is_broken(path: &str, text: &str) -> bool {
    match name_of(path) {
        "package.json" => serde_json::from_str::<Value>(text).is_err(),
        "pyproject.toml" => text.parse::<toml::Table>().is_err(),
        _ => false,
    }
}

impl Manifests {
    /// A dependency is known by the name under which it is installed, and its commands run only if they are started.
    fn add_dependency(&mut self, Joined { ecosystem, name, folder, start }: &Joined, own: Self) {
        let inside = |path: &str| joined(folder, path).unwrap_or_default();
        match (start, ecosystem) {
            (Start::Nothing, _) => {}
            (Start::Commands, _) => {
                self.scripts.extend(own.scripts.iter().map(|path| inside(path)));
                self.functions.extend(own.functions.into_iter().map(|(at, module, call)| (inside(&at), module, call)));
            }
            (Start::Module(path), Ecosystem::Npm) => self.scripts.push(inside(path)),
            (Start::Module(module), _) => {
                let modules = [module.clone(), format!("{module}.__main__")];
                self.functions.extend(modules.map(|module| (folder.clone(), module, String::new())));
            }
        }
        if *ecosystem == Ecosystem::Npm && *folder == format!("node_modules/{name}") {
            self.packages.push((name.clone(), folder.clone()));
        }
        self.hooks.extend(own.hooks.into_iter().map(|(file, mark, note)| (inside(&file), mark, note)));
        self.joined.insert(folder.clone(), own.main);
    }

    fn npm(&mut self, path: &str, text: &str) -> Option<Manifest> {
        let (json, folder) = (serde_json::from_str::<Value>(text).ok()?, folder_of(path));
        let text_of = |value: &Value| value.as_str().map(str::to_owned);
        let mut entries = Vec::new();
        ["bin", "main", "module"].iter().for_each(|key| strings_in(&json[key], &mut entries));
        // A command is what runs. The other entries are often the same code built in another way.
        let has_command = !json["bin"].is_null();
        entries.truncate(if has_command { json["bin"].as_object().map_or(1, |it| it.len()) } else { 1 });
        if entries.is_empty() {
            strings_in(&json["exports"], &mut entries);
        }
        self.scripts.extend(entries.iter().filter_map(|entry| joined(folder, entry)));
        self.packages.extend(text_of(&json["name"]).map(|name| (name, folder.to_owned())));
        if folder.is_empty() {
            self.main.commands =
                json["bin"].as_object().map_or(Vec::from_iter(text_of(&json["name"]).filter(|_| has_command)), |it| {
                    it.keys().cloned().collect()
                });
            let hooks = INSTALL_SCRIPTS.iter().filter_map(|name| Some((name, json["scripts"][name].as_str()?)));
            self.hooks.extend(
                hooks.map(|(name, script)| (path.to_owned(), format!("\"{name}\""), format!("{name}: {script}"))),
            );
        }
        let dependencies =
            ["dependencies", "optionalDependencies"].iter().filter_map(|key| json[key].as_object()).flatten();
        Some(Manifest {
            file: path.to_owned(),
            ecosystem: Some(Ecosystem::Npm),
            name: text_of(&json["name"]),
            version: text_of(&json["version"]),
            repository: text_of(&json["repository"]).or(text_of(&json["repository"]["url"])),
            commands: Vec::new(),
            dependencies: dependencies
                .map(|(name, range)| format!("{name}@{}", range.as_str().unwrap_or("*")))
                .collect(),
        })
    }

    fn python_project(&mut self, path: &str, text: &str) -> Option<Manifest> {
        let document: Value = toml::from_str(text).ok()?;
        let (project, text_of) = (&document["project"], |value: &Value| value.as_str().map(str::to_owned));
        let project = if project.is_object() { project } else { &document["tool"]["poetry"] };
        for (name, target) in project["scripts"].as_object().into_iter().flatten() {
            self.python_script(folder_of(path), name, target.as_str().unwrap_or_default());
        }
        let links = project["urls"]
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(label, url)| Some((label.as_str(), url.as_str()?)));
        let by_poetry = project["dependencies"]
            .as_object()
            .into_iter()
            .flat_map(|it| it.keys())
            .filter(|it| *it != "python")
            .cloned();
        Some(Manifest {
            file: path.to_owned(),
            ecosystem: Some(Ecosystem::PyPi),
            name: text_of(&project["name"]),
            version: text_of(&project["version"]),
            repository: repository_among(links),
            commands: Vec::new(),
            dependencies: project["dependencies"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(text_of)
                .chain(by_poetry)
                .collect(),
        })
    }

    fn python_script(&mut self, folder: &str, name: &str, target: &str) {
        let Some((module, function)) = target.trim().split_once(':') else { return };
        let function = function.split([' ', '.']).next().unwrap_or_default();
        self.functions.push((folder.to_owned(), module.to_owned(), function.to_owned()));
        if folder.is_empty() && !self.main.commands.iter().any(|it| it == name.trim()) {
            self.main.commands.push(name.trim().to_owned());
        }
    }

    fn other_hook(&mut self, path: &str, text: &str) {
        let (mark, note) = match path {
            "binding.gyp" => ("", "npm compiles native code with node-gyp"),
            "build.rs" => ("", "Cargo runs build.rs when this source is built"),
            _ if path.starts_with("ext/") && name_of(path) == "extconf.rb" => {
                ("", "RubyGems runs extconf.rb when the gem is installed")
            }
            "setup.py" if text.contains("cmdclass") => ("cmdclass", "setup.py replaces a step of the install"),
            "setup.py" => ("", "setup.py runs when this source is installed"),
            _ if path.ends_with(".pth")
                && !path.contains('/')
                && text.lines().any(|line| line.starts_with("import")) =>
            {
                ("import", "a .pth file runs code at every start of Python")
            }
            _ => return,
        };
        self.hooks.push((path.to_owned(), mark.to_owned(), note.to_owned()));
    }
}

fn strings_in<'j>(value: &'j Value, found: &mut Vec<&'j str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Object(members) => {
            members.iter().filter(|(key, _)| *key != "types").for_each(|(_, it)| strings_in(it, found))
        }
        _ => {}
    }
}

fn core_metadata(path: &str, text: &str) -> Manifest {
    let headers = || text.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(": "));
    let all = |name: &'static str| headers().filter(move |(key, _)| *key == name).map(|(_, value)| value.trim());
    let links =
        all("Project-URL").filter_map(|it| it.split_once(", ")).chain(all("Home-page").map(|url| ("Homepage", url)));
    Manifest {
        file: path.to_owned(),
        ecosystem: Some(Ecosystem::PyPi),
        name: all("Name").next().map(str::to_owned),
        version: all("Version").next().map(str::to_owned),
        repository: repository_among(links),
        commands: Vec::new(),
        dependencies: all("Requires-Dist").filter(|it| !it.contains("extra ==")).map(str::to_owned).collect(),
    }
}

fn repository_among<'t>(links: impl Iterator<Item = (&'t str, &'t str)>) -> Option<String> {
    let is_source = |label: &str| ["source", "repo", "code"].iter().any(|it| label.to_ascii_lowercase().contains(it));
    let fitting = links.filter(|(label, url)| is_source(label) || url.contains("://github.com/"));
    fitting.min_by_key(|(label, _)| !is_source(label)).map(|(_, url)| url.to_owned())
}
