//! The files of a local server that an analysis is given.

use std::path::{Path, PathBuf};

use mcpassay_model::paths::within;
use mcpassay_model::{Launch, Package};
use serde::{Deserialize, Serialize};

use super::folders::Language;
use super::{Trace, Tracer, folder_of};
use crate::imports::Imports;

/// The files that say how a project's imports resolve, and which functions its commands call.
const MANIFESTS: [&str; 4] = ["package.json", "tsconfig.json", "pyproject.toml", "go.mod"];

/// A script with all that it imports.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LocalCode {
    /// The innermost folder that holds it all.
    pub root: PathBuf,
    pub files: Vec<PathBuf>,
    /// Those of `files` that are started.
    pub starts: Vec<PathBuf>,
}

impl<'a> Tracer<'a> {
    /// A tracer for [`Self::local_code`] alone, which reads far less.
    pub fn for_analysis(home: Option<&Path>, top: &Path, read_imports: &'a dyn Fn(&str, &str) -> Imports) -> Self {
        Self { is_for_lock: false, ..Self::new(home, top, read_imports) }
    }

    /// One file with all that it imports, or all that it starts, as far as the analysis knows its language.
    pub fn script(&mut self, path: &Path) -> Option<LocalCode> {
        let top = self.top.clone();
        let mut trace = self.trace(&Launch::default(), &top);
        trace.named_file(path, &top);
        trace.drain();
        trace.local_code()
    }

    /// The code that a launch runs and the analysis can read, and the packages that its tasks and shell scripts run.
    pub fn local_code(&mut self, launch: &Launch, project: &Path) -> (Option<LocalCode>, Vec<Package>) {
        let has_own_program = launch.binaries().any(|program| within(&program.path, ".").is_some());
        if !has_own_program && launch.scripts().next().is_none() {
            return (None, Vec::new());
        }
        let trace = self.trace(launch, project);
        (trace.local_code(), trace.packages)
    }
}

impl Trace<'_, '_> {
    fn local_code(&self) -> Option<LocalCode> {
        let language = |path: &PathBuf| self.tracer.files.get(path)?.as_ref()?.language;
        let is_code = |path: &&PathBuf| language(path).is_some_and(Language::is_analysed);
        let is_data = |path: &&PathBuf| path.extension().is_some_and(|ending| ending == "json");
        let mut files: Vec<PathBuf> = self.followed.iter().filter(is_code).cloned().collect();
        files.sort();
        let starts: Vec<PathBuf> =
            self.starts.iter().filter(|path| files.binary_search(path).is_ok()).cloned().collect();
        let first = starts.first().or(files.first())?.clone();
        for name in MANIFESTS {
            files.extend(self.upward(folder_of(&first)).map(|above| above.join(name)).find(|path| path.is_file()));
        }
        files.extend(self.followed.iter().filter(is_data).cloned());
        files.sort();
        files.dedup();
        // A Python package is imported by its folder's name, so the root lies above it.
        let is_root =
            |above: &&Path| files.iter().all(|it| it.starts_with(above)) && !above.join("__init__.py").is_file();
        let root = folder_of(&first).ancestors().find(is_root)?.to_owned();
        Some(LocalCode { root, files, starts })
    }
}
