//! Packages: which files make one, which are commands, and what an import names.

use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::value::{Atom, Value};
use crate::ir::At;
use crate::package::go_modules::below;
use crate::package::{folder_of, joined, name_of, roles};
use crate::program::{Fate, Program, Resolved};

/// The cell of a package's own name.
const PACKAGE: &str = "<package>";

/// Whether a file is a script that no build includes.
pub fn is_left_out(text: &str) -> bool {
    text.lines().take_while(|line| !line.starts_with("package ")).any(|line| line.trim_end() == "//go:build ignore")
}

/// A path without the major version that a module's path holds.
pub fn without_version(path: &str) -> String {
    let is_version = |part: &str| part.strip_prefix('v').is_some_and(|it| it.parse::<u8>().is_ok());
    let parts = path.split('/').filter(|part| !is_version(part));
    let bare = parts.map(|part| part.rsplit_once('.').filter(|it| is_version(it.1)).map_or(part, |it| it.0));
    bare.collect::<Vec<_>>().join("/")
}

/// The names that a library's package may have, by the habits of its path.
fn likely_names(root: &str) -> impl Iterator<Item = &str> {
    let last = name_of(root).trim_start_matches("go-").trim_end_matches("-go").trim_end_matches(".go");
    last.split(['-', '.']).filter(|part| !part.is_empty())
}

impl<'p> Program<'p> {
    /// The files of the package in a folder. Those for every system are taken together.
    fn go_files_in(&self, folder: &str) -> Vec<u32> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let inside = self.tree.under(&prefix).filter(|(_, file)| !file.path[prefix.len()..].contains('/'));
        let code = inside.filter(|(_, it)| it.path.ends_with(".go") && !it.path.ends_with("_test.go"));
        code.map(|(file, _)| file as u32).filter(|file| !is_left_out(self.text(*file))).collect()
    }

    pub(super) fn go_files_beside(&self, file: u32) -> Vec<u32> {
        Some(self.go_files_in(folder_of(self.path(file)))).filter(|all| all.contains(&file)).unwrap_or(vec![file])
    }

    /// The files with a command's `main`, those that are named for the protocol first. A launch may say which it is.
    pub(super) fn go_commands(&self) -> Vec<u32> {
        let is_started = |path: &str| match &self.tree.starts[..] {
            [] => roles::aside(path).is_none(),
            starts => starts.iter().any(|it| it.ends_with(".go") && folder_of(it) == folder_of(path)),
        };
        let is_command = |file: &u32| {
            let (path, text) = (self.path(*file), self.text(*file));
            path.ends_with(".go") && text.contains("\nfunc main(") && is_started(path) && !is_left_out(text)
        };
        let mut commands: Vec<_> = (0..self.tree.files.len() as u32).filter(is_command).collect();
        commands.dedup_by_key(|file| folder_of(self.path(*file)));
        commands.sort_by_key(|file| !self.is_named_for_server(*file));
        commands
    }

    pub(super) fn has_run_go(&self) -> bool {
        self.fates.iter().any(|(file, fate)| {
            matches!(fate, Fate::Read { module, .. } if module.package == "main") && self.path(*file).ends_with(".go")
        })
    }

    pub(super) fn resolve_go_package(&self, path: &str) -> Resolved<'p> {
        let modules = self.manifests.go_modules.iter();
        let holders = modules.flat_map(|module| {
            module.own_code().filter_map(move |(start, folder)| Some((module, folder, below(path, start)?)))
        });
        let Some((module, folder, rest)) = holders.min_by_key(|(.., rest)| rest.len()) else {
            return Resolved::Library;
        };
        match joined(folder, rest).and_then(|folder| self.go_files_in(&folder).first().copied()) {
            Some(file) => Resolved::File(file),
            // Another module's path may start with this one's.
            None if module.version_of(path).is_some() => Resolved::Library,
            None => Resolved::Missing,
        }
    }
}

impl<'p> Machine<'_, 'p> {
    pub(super) fn open_package(&mut self, name: &'p str) -> Id {
        let package = self.heap.allocate(Kind::Module { folder: None });
        self.heap.set(package, PACKAGE, self.one(Atom::Text(name)));
        self.go.context.get_or_insert_with(|| self.heap.allocate(Kind::Map));
        package
    }

    /// Gives an imported package its name in the file.
    pub(super) fn name_import(&mut self, package: Value<'p>, alias: &'p str) -> Value<'p> {
        let own = package.objects().find_map(|id| self.heap.get(id, PACKAGE).literal());
        match (Some(alias).filter(|it| !it.is_empty()).or(own), package.libraries().next()) {
            (Some("."), _) => self.copy_members(package, self.scope, |name| !name.starts_with(char::is_uppercase)),
            (Some(name), _) => self.heap.set(self.scope, name, package),
            (None, Some(library)) => {
                let squeezed = self.string(&likely_names(library.root).collect::<String>());
                let guesses = likely_names(library.root).filter(|it| self.heap.get(self.scope, it).is_none());
                for name in guesses.chain([squeezed]).collect::<Vec<_>>() {
                    self.heap.set(self.scope, name, package);
                }
            }
            (None, None) => {}
        }
        Value::NULL
    }

    /// Adds a function to the package, or a method to its type. One that each system has its own of may be any of them.
    pub(super) fn define(&mut self, name: &'p str, function: Value<'p>, owner: Value<'p>) -> Value<'p> {
        let package = self.scopes().last().filter(|_| owner.is_none());
        for holder in owner.objects().chain(package) {
            let earlier = self.heap.get(holder, name);
            self.heap.set(holder, name, self.join(earlier, function));
            if package.is_none() && earlier.is_none() {
                self.classes.by_method.entry(name).or_default().push(holder);
            }
        }
        Value::NULL
    }

    pub(super) fn embedded_file(&mut self, path: &str, at: At) -> Value<'p> {
        let text = joined(folder_of(self.program.path(at.file)), path).and_then(|it| self.program.tree.text(&it));
        text.map_or(Value::UNKNOWN, |text| self.one(Atom::Text(text)))
    }
}

#[test]
fn a_librarys_path_loses_its_version_and_gives_its_name() {
    let paths = ["a.test/b/go-store/v12/store", "a.test/yaml.v3", "a.test/go-shell-words", "net/http"];
    assert_eq!(paths.map(without_version)[..2], ["a.test/b/go-store/store", "a.test/yaml"]);
    assert_eq!(paths.map(|it| likely_names(&without_version(it)).collect::<String>())[2..], ["shellwords", "http"]);
}
