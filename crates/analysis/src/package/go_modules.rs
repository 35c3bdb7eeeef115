//! What a `go.mod` says.

use mcpassay_model::Ecosystem;
use mcpassay_model::source::Manifest;

use super::joined;
use crate::tables::listed;

/// The hosts on which the first two parts of a module's path are its repository.
const FORGES: &str = "github.com gitlab.com bitbucket.org codeberg.org";

#[derive(Debug, Default, PartialEq)]
pub struct GoModule {
    pub folder: String,
    /// What the paths of its packages start with.
    pub path: String,
    /// The release of Go that it is written for.
    pub language: Option<(u32, u32)>,
    pub requires: Vec<Requirement>,
    pub replaces: Vec<Replacement>,
    /// Each a module with a version.
    pub excludes: Vec<(String, String)>,
    /// The first line that is no directive.
    pub bad_line: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub path: String,
    pub version: String,
    pub is_indirect: bool,
}

#[derive(Debug, PartialEq)]
pub struct Replacement {
    pub path: String,
    /// Absent where every version is replaced.
    pub version: Option<String>,
    pub by: Substitute,
}

#[derive(Debug, PartialEq)]
pub enum Substitute {
    Module {
        path: String,
        version: String,
    },
    /// From the tree's root. Absent if it lies outside.
    Folder(Option<String>),
}

impl GoModule {
    pub fn parse(folder: &str, text: &str) -> Self {
        let (mut module, mut block) = (Self { folder: folder.to_owned(), ..Self::default() }, None::<String>);
        for (line, number) in text.split_terminator('\n').zip(1..) {
            let (code, comment) = line.split_once("//").unwrap_or((line, ""));
            let code = code.replace('(', " ( ").replace(')', " ) ");
            let own = code.split_whitespace().map(|word| word.trim_matches(['"', '`']));
            match block.clone().as_deref().into_iter().chain(own).collect::<Vec<_>>()[..] {
                [] | [_, "(", ")"] => {}
                [_] if block.is_some() => {}
                [verb, "("] => block = Some(verb.to_owned()),
                [_, ")"] => block = None,
                ref words if module.add(words, comment).is_some() => {}
                _ => _ = module.bad_line.get_or_insert(number),
            }
        }
        module
    }

    fn add(&mut self, words: &[&str], comment: &str) -> Option<()> {
        let is_version = |text: &str| text.starts_with('v') && numbers(text).is_some();
        match *words {
            ["module", path] => self.path = path.to_owned(),
            ["go", version] => self.language = Some(numbers(version)?),
            ["require", path, version] if is_version(version) => {
                let is_indirect = comment.split(';').next().map(str::trim) == Some("indirect");
                self.requires.push(Requirement { path: path.into(), version: version.into(), is_indirect });
            }
            ["exclude", path, version] => self.excludes.push((path.into(), version.into())),
            ["replace", path, ref rest @ ..] => {
                let (version, new) = rest.split_at(rest.iter().position(|word| *word == "=>")?);
                let by = match new[1..] {
                    [path, version] if is_version(version) => {
                        Substitute::Module { path: path.into(), version: version.into() }
                    }
                    [folder] if folder.starts_with('.') => Substitute::Folder(joined(&self.folder, folder)),
                    [_] => Substitute::Folder(None),
                    _ => return None,
                };
                let version = version.first().map(|it| (*it).to_owned());
                self.replaces.push(Replacement { path: path.into(), version, by });
            }
            ["toolchain" | "godebug" | "retract" | "tool" | "ignore", ..] => {}
            _ => return None,
        }
        Some(())
    }

    pub fn file(&self) -> String {
        joined(&self.folder, "go.mod").unwrap_or_default()
    }

    /// A module has no version of its own: that is a tag of its repository.
    pub fn manifest(&self) -> Manifest {
        let parts: Vec<_> = self.path.split('/').take(3).collect();
        let is_on_forge = parts.len() == 3 && listed(FORGES, parts[0]);
        let direct = self.requires.iter().filter(|it| !it.is_indirect);
        Manifest {
            file: self.file(),
            ecosystem: Some(Ecosystem::Go),
            name: Some(self.path.clone()).filter(|path| !path.is_empty()),
            repository: is_on_forge.then(|| format!("https://{}", parts.join("/"))),
            dependencies: direct.map(|it| format!("{}@{}", it.path, it.version)).collect(),
            ..Manifest::default()
        }
    }

    /// What stands in for a requirement. A replacement of its own version goes before one of all versions.
    pub fn substitute(&self, required: &Requirement) -> Option<&Substitute> {
        let own = self.replaces.iter().filter(|it| it.path == required.path);
        let fitting = own.filter(|it| it.version.as_ref().is_none_or(|version| *version == required.version));
        fitting.max_by_key(|it| it.version.is_some()).map(|it| &it.by)
    }

    /// The modules whose code it has in the tree, each with its folder: itself, and those that a folder replaces.
    pub fn own_code(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_used = |it: &&Replacement| {
            it.version.as_ref().is_none_or(|own| self.requires.iter().any(|r| r.path == it.path && r.version == *own))
        };
        let replaced = self.replaces.iter().filter(is_used).filter_map(|it| match &it.by {
            Substitute::Folder(Some(folder)) => Some((it.path.as_str(), folder.as_str())),
            _ => None,
        });
        replaced.chain([(self.path.as_str(), self.folder.as_str())]).filter(|(path, _)| !path.is_empty())
    }

    /// The major and the minor version at which it needs the module that holds a package.
    pub fn version_of(&self, package: &str) -> Option<(u32, u32)> {
        let required = self.requires.iter().find(|it| below(package, &it.path).is_some())?;
        match self.substitute(required) {
            Some(Substitute::Module { path, version }) if *path == required.path => numbers(version),
            _ => numbers(&required.version),
        }
    }
}

/// The major and the minor number of a version.
fn numbers(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.trim_start_matches('v').split(|c: char| !c.is_ascii_digit()).map(str::parse);
    numbers.next()?.ok().zip(numbers.next()?.ok())
}

/// What is left of a package's path after that of its module.
pub fn below<'p>(package: &'p str, module: &str) -> Option<&'p str> {
    package.strip_prefix(module).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[test]
fn single_lines_and_blocks_are_read() {
    let text =
        "module a.test/own // ours\r\nrequire b.test/one v1.2.3\nrequire(\n\n\tb.test/two v0.56.0 // indirect\n)\n";
    let module = GoModule::parse("", text);
    assert_eq!((module.path.as_str(), module.bad_line), ("a.test/own", None));
    assert_eq!(
        ["b.test/one", "b.test/two/server", "b.test/twofold"].map(|it| module.version_of(it)),
        [Some((1, 2)), Some((0, 56)), None]
    );
    assert_eq!(module.manifest().dependencies, ["b.test/one@v1.2.3"]);
    let repository = |path: &str| GoModule::parse("", &format!("module {path}")).manifest().repository;
    assert_eq!(repository("github.com/o/r/server/v2").as_deref(), Some("https://github.com/o/r"));
    assert_eq!(repository("a.test/o/r"), None);
}
