//! All the code of one language in a folder, for where imports cannot be followed.

use std::path::{Path, PathBuf};

use mcpassay_model::text::listed;
use walkdir::{DirEntry, WalkDir};

use super::{MAX_FILES, Trace};

/// The most files and folders that one search looks at.
const MAX_ENTRIES: usize = MAX_FILES * 20;

/// Installed dependencies and the output of builds, which differ from machine to machine. Hidden folders count too.
const LEFT_OUT: &str = "node_modules venv site-packages __pycache__ vendor target obj dist build _build deps";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    JavaScript,
    Python,
    Shell,
    Go,
    Rust,
    DotNet,
    Jvm,
    Ruby,
    Php,
    Perl,
    Swift,
    Dart,
    Elixir,
    Lua,
}

/// Each language with the endings of its files, and the names or endings of the files that describe a project.
const LANGUAGES: [(Language, &str, &str); 14] = [
    (Language::JavaScript, "js mjs cjs jsx ts mts cts tsx", "package.json deno.json deno.jsonc"),
    (Language::Python, "py", "pyproject.toml setup.py __main__.py"),
    (Language::Shell, "sh bash zsh bat cmd ps1", ""),
    (Language::Go, "go", "go.mod go.sum go.work"),
    (Language::Rust, "rs", "Cargo.toml Cargo.lock"),
    (Language::DotNet, "cs fs", "csproj fsproj"),
    (Language::Jvm, "java kt scala groovy", "pom.xml gradle kts"),
    (Language::Ruby, "rb", "Gemfile Gemfile.lock"),
    (Language::Php, "php", "composer.json composer.lock"),
    (Language::Perl, "pl pm", "cpanfile"),
    (Language::Swift, "swift", "Package.swift Package.resolved"),
    (Language::Dart, "dart", "pubspec.yaml pubspec.lock"),
    (Language::Elixir, "ex exs", "mix.exs mix.lock"),
    (Language::Lua, "lua", ""),
];

/// The interpreters that a `#!` line may name.
const INTERPRETERS: [(&str, Language); 6] = [
    ("node bun deno tsx", Language::JavaScript),
    ("python uv", Language::Python),
    ("sh bash zsh dash", Language::Shell),
    ("ruby", Language::Ruby),
    ("php", Language::Php),
    ("perl", Language::Perl),
];

fn ending(path: &Path) -> &str {
    path.extension().and_then(|ending| ending.to_str()).unwrap_or_default()
}

fn is_among(manifests: &str, path: &Path) -> bool {
    listed(manifests, &path.file_name().unwrap_or_default().to_string_lossy()) || listed(manifests, ending(path))
}

impl Language {
    pub fn by_ending(path: &Path) -> Option<Self> {
        LANGUAGES.iter().find(|(_, endings, _)| listed(endings, ending(path))).map(|(language, ..)| *language)
    }

    pub fn of(path: &Path, bytes: &[u8]) -> Option<Self> {
        Self::by_ending(path).or_else(|| {
            let first_line = bytes.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
            let words = std::str::from_utf8(first_line).ok()?.split(['/', ' ']);
            let mut programs = words.map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
            programs.find_map(|program| Some(INTERPRETERS.iter().find(|(names, _)| listed(names, program))?.1))
        })
    }

    /// A name whose ending picks the parser for a file, if there is one.
    pub fn name_for_parser(self, path: &Path) -> Option<String> {
        match self {
            Self::Python => Some("file.py".to_owned()),
            Self::JavaScript if Self::by_ending(path).is_some() => Some(format!("file.{}", ending(path))),
            Self::JavaScript => Some("file.js".to_owned()),
            _ => None,
        }
    }

    pub fn is_analysed(self) -> bool {
        matches!(self, Self::JavaScript | Self::Python | Self::Go)
    }

    pub fn is_manifest(path: &Path) -> bool {
        Self::by_ending(path).is_none() && LANGUAGES.iter().any(|(.., manifests)| is_among(manifests, path))
    }

    fn has_manifest(self, path: &Path) -> bool {
        LANGUAGES.iter().any(|(language, _, manifests)| *language == self && is_among(manifests, path))
    }

    /// The manifests of JavaScript and Python are read for what decides a launch, and not hashed whole.
    fn has_file(self, path: &Path) -> bool {
        let has_own_reader = matches!(self, Self::JavaScript | Self::Python);
        Self::by_ending(path) == Some(self) || (!has_own_reader && self.has_manifest(path))
    }
}

fn is_left_out(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() > 0 && entry.file_type().is_dir() && (name.starts_with('.') || listed(LEFT_OUT, &name))
}

/// The files below a folder, in a fixed order.
pub fn files_below(folder: &Path, max_depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).max_depth(max_depth).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| !is_left_out(entry)).take(MAX_ENTRIES).flatten();
    entries.filter(|entry| !entry.file_type().is_dir()).map(DirEntry::into_path)
}

impl Trace<'_, '_> {
    /// The nearest folder, from this one up, that is a project in this language.
    pub(super) fn project_root(&self, folder: &Path, language: Language) -> Option<PathBuf> {
        let is_root = |above: &&Path| files_below(above, 1).any(|file| language.has_manifest(&file));
        self.upward(folder).find(is_root).map(Path::to_owned)
    }

    /// Takes in the project that a folder is, or lies in. Says whether there is one.
    pub(super) fn project_at(&mut self, folder: &Path) -> bool {
        self.project_besides(folder, None)
    }

    /// The same, but for a language whose code is followed already.
    pub(super) fn project_besides(&mut self, folder: &Path, followed: Option<Language>) -> bool {
        let own_files: Vec<PathBuf> = files_below(folder, 1).collect();
        let mut is_found = false;
        for (language, ..) in LANGUAGES.into_iter().filter(|(language, ..)| Some(*language) != followed) {
            let has_manifest = own_files.iter().any(|file| language.has_manifest(file));
            // A folder of a compiled language is one package of the project above it.
            let is_package = language == Language::Go && own_files.iter().any(|file| language.has_file(file));
            if !has_manifest && !is_package {
                continue;
            }
            let root = self.project_root(folder, language).unwrap_or_else(|| folder.to_owned());
            self.whole_folder(&root, language);
            if language == Language::Python {
                self.python_project(&root);
            }
            is_found = true;
        }
        is_found
    }

    /// A folder's own files of Go are the command that `go run` makes of it.
    pub(super) fn go_command(&mut self, folder: &Path) {
        self.starts.extend(files_below(folder, 1).filter(|file| Language::by_ending(file) == Some(Language::Go)));
    }

    /// All that a file may load by a name that it computes: its language's code in the project, and in the folders of
    /// build output that it names.
    pub(super) fn computed_imports(&mut self, folder: &Path, language: Language, outputs: &[&str]) {
        let in_project = folder.starts_with(&self.project).then(|| self.project.clone());
        let root = self.project_root(folder, language).or(in_project).unwrap_or_else(|| folder.to_owned());
        for above in [folder, root.as_path()] {
            self.whole_folder(above, language);
            for output in outputs {
                self.whole_folder(&above.join(output), language);
            }
        }
    }

    pub(super) fn whole_folder(&mut self, folder: &Path, language: Language) {
        let is_wanted = self.tracer.is_for_lock || language.is_analysed();
        if !is_wanted || !self.whole_folders.insert((folder.to_owned(), language)) {
            return;
        }
        // The home folder and the root hold everything else too, so only their own files count.
        let is_too_wide =
            folder.parent().is_none() || self.tracer.home.as_ref().is_some_and(|home| home.starts_with(folder));
        for file in files_below(folder, if is_too_wide { 1 } else { usize::MAX }).filter(|file| language.has_file(file))
        {
            self.load(&file, folder);
        }
    }
}
