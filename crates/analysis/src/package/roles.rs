//! What a file is for, by its path. `dist/` and `build/` are code like any other.

use mcpassay_model::source::GoBuild;

use crate::tables::listed;

use super::{name_of, programs};

/// Why a file has no text.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NoText {
    #[error("it could not be read: {0}")]
    Unreadable(String),
    #[error("it is a compiled program or library, which is not analysed")]
    Program(Option<Box<GoBuild>>),
    #[error("{0}")]
    Skipped(String),
}

/// Why a file of code is not the server's. It is still read if the server imports it.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Aside {
    #[error("it only declares types")]
    Types,
    #[error("it is a test")]
    Test,
    #[error("it is an example")]
    Example,
    #[error("it is a script or a setting for development")]
    Development,
}

/// The folder of other people's files that a path lies in, and what that is.
pub fn foreign_folder(path: &str) -> Option<(&str, &'static str)> {
    let mut end = 0;
    // Go keeps its modules there under their hosts' names.
    let is_host = |name: &str| listed("com org io in dev net cc sh co tools tech land cloud", extension(name));
    path.split_inclusive('/').filter(|part| part.ends_with('/')).find_map(|part| {
        let is_in_vendor = name_of(path[..end].trim_end_matches('/')) == "vendor";
        end += part.len();
        let reason = match part.trim_end_matches('/') {
            name if is_in_vendor && is_host(name) => "it holds installed dependencies",
            "node_modules" | "site-packages" => "it holds installed dependencies",
            ".git" | ".hg" | ".svn" => "it is version control's",
            "__pycache__" | ".mypy_cache" | ".ruff_cache" | ".pytest_cache" | ".tox" => "it is a tool's cache",
            _ => return None,
        };
        Some((&path[..end], reason))
    })
}

pub fn binary_reason(path: &str, bytes: &[u8]) -> NoText {
    if programs::is_program(bytes) || listed("jar pyc", extension(path)) {
        NoText::Program(programs::go_build(bytes).map(Box::new))
    } else {
        NoText::Skipped("it is not text".into())
    }
}

pub fn extension(path: &str) -> &str {
    name_of(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub fn aside(path: &str) -> Option<Aside> {
    let (name, in_folder) = (name_of(path), |folders| super::folder_of(path).split('/').any(|it| listed(folders, it)));
    let has_part = |parts| name.split('.').skip(1).any(|it| listed(parts, it));
    match () {
        () if name.contains(".d.") && is_typescript(name) => Some(Aside::Types),
        () if in_folder("test tests __tests__ __mocks__ e2e evals fixtures testdata") || has_part("test spec") => {
            Some(Aside::Test)
        }
        () if name.ends_with("_test.go") => Some(Aside::Test),
        () if name.starts_with("test_") || name.ends_with("_test.py") || name == "conftest.py" => Some(Aside::Test),
        () if in_folder("example examples samples demo docs benchmarks") => Some(Aside::Example),
        () if has_part("config") && !path.contains('/')
            || name.starts_with('.')
            || name == "setup.py"
            || in_folder("scripts") =>
        {
            Some(Aside::Development)
        }
        () => None,
    }
}

pub fn is_typescript(path: &str) -> bool {
    listed("ts mts cts tsx", extension(path))
}

/// A language that has no front end.
pub struct OtherLanguage {
    pub name: &'static str,
    pub extensions: &'static str,
    /// By name, or by extension.
    manifests: &'static str,
}

impl OtherLanguage {
    const fn new(name: &'static str, extensions: &'static str, manifests: &'static str) -> Self {
        Self { name, extensions, manifests }
    }

    pub fn is_manifest(&self, path: &str) -> bool {
        listed(self.manifests, name_of(path)) || listed(self.manifests, extension(path))
    }
}

pub const OTHER_LANGUAGES: &[OtherLanguage] = &[
    OtherLanguage::new("Rust", "rs", "Cargo.toml"),
    OtherLanguage::new("Java", "java", "pom.xml build.gradle build.gradle.kts"),
    OtherLanguage::new("Kotlin", "kt", "pom.xml build.gradle build.gradle.kts"),
    OtherLanguage::new("C#", "cs", "csproj"),
    OtherLanguage::new("F#", "fs", "fsproj"),
    OtherLanguage::new("Ruby", "rb", "Gemfile gemspec"),
    OtherLanguage::new("PHP", "php", "composer.json"),
    OtherLanguage::new("Swift", "swift", "Package.swift"),
    OtherLanguage::new("C or C++", "c cc cpp cxx", "CMakeLists.txt meson.build"),
    OtherLanguage::new("Elixir", "ex exs", "mix.exs"),
    OtherLanguage::new("Dart", "dart", "pubspec.yaml"),
    OtherLanguage::new("Scala", "scala", "build.sbt"),
    OtherLanguage::new("Clojure", "clj cljc", "deps.edn project.clj"),
    OtherLanguage::new("Haskell", "hs", "cabal"),
    OtherLanguage::new("Zig", "zig", "build.zig"),
];

pub fn other_language(path: &str) -> Option<&'static str> {
    OTHER_LANGUAGES.iter().find(|it| listed(it.extensions, extension(path))).map(|it| it.name)
}

/// Whether a file tells users what the server does.
pub fn is_documentation(path: &str) -> bool {
    let name = name_of(path).to_ascii_lowercase();
    let is_prose = listed("md mdx rst txt", extension(&name)) || !name.contains('.');
    let is_known = ["readme", "security", "privacy", "telemetry"].iter().any(|it| name.starts_with(it));
    path.ends_with(".dist-info/METADATA") || path == "PKG-INFO" || (is_prose && (is_known || path.starts_with("docs/")))
}
