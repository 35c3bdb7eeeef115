//! Finding config files: in a machine's known places, in a project's, or anywhere below a folder.

mod pattern;
mod walk;

use std::path::{Path, PathBuf};

use mcpassay_model::Scope;
use url::Url;

use crate::Machine;
use crate::clients::{Client, INHERITED_FILES, PROJECT_RECORDS, UNKNOWN_CLIENT};
use crate::document::{self, Node, Syntax};
use pattern::{LOCATIONS, Pattern};

/// A file that may hold servers.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub path: PathBuf,
    pub client: &'static Client,
    pub scope: Scope,
    /// The project or plugin that the file belongs to, from which its relative paths start.
    pub root: Option<PathBuf>,
    /// A manifest pointed to the file.
    pub included: bool,
}

impl Candidate {
    pub fn new(path: PathBuf, client: &'static Client, scope: Scope, root: Option<PathBuf>) -> Self {
        Self { path, client, scope, root, included: false }
    }
}

/// The user's and the system's configs.
pub fn on_machine(machine: &Machine) -> Vec<Candidate> {
    let mut found = Vec::new();
    for (client, pattern) in LOCATIONS.iter().filter(|(_, pattern)| pattern.scope() != Scope::Project) {
        for path in pattern.on_machine(machine) {
            let root = plugin_root(&path);
            found.push(Candidate::new(path, client, pattern.scope(), root));
        }
    }
    found
}

/// A plugin's or extension's relative paths start from its own folder.
fn plugin_root(path: &Path) -> Option<PathBuf> {
    let folder = path.parent()?;
    match path.file_name()?.to_str()? {
        "plugin.json" => folder.parent().map(Path::to_owned),
        ".mcp.json" | "manifest.json" | "gemini-extension.json" => Some(folder.to_owned()),
        _ => None,
    }
}

/// The configs in a project's known places.
pub fn in_project(root: &Path) -> Vec<Candidate> {
    let patterns = LOCATIONS.iter().filter(|(_, pattern)| pattern.scope() == Scope::Project);
    let candidate = |client, path| Candidate::new(path, client, Scope::Project, Some(root.to_owned()));
    patterns
        .flat_map(|(client, pattern)| pattern.below(root).into_iter().map(|path| candidate(*client, path)))
        .collect()
}

/// The configs that a project inherits from the folders above it.
pub fn above_project(root: &Path) -> Vec<Candidate> {
    let paths = root.ancestors().skip(1).flat_map(|folder| INHERITED_FILES.map(|file| folder.join(file)));
    paths.filter(|path| path.is_file()).filter_map(|path| recognize(&path)).collect()
}

/// The client of a file, from the longest known pattern that matches the end of its path.
pub fn recognize(path: &Path) -> Option<Candidate> {
    let names: Vec<&str> = path.iter().map(|name| name.to_str().unwrap_or("?")).collect();
    let matches = LOCATIONS.iter().filter_map(|(client, pattern)| Some((*client, pattern, pattern.covers(&names)?)));
    let rank = |(client, pattern, covered): &(&Client, &Pattern, usize)| {
        (*covered, pattern.scope() == Scope::Project, client.name != UNKNOWN_CLIENT.name)
    };
    let (client, pattern, covered) = matches.max_by_key(rank)?;
    let root = match pattern.scope() {
        Scope::Project => path.ancestors().nth(covered).map(Path::to_owned),
        _ => plugin_root(path),
    };
    Some(Candidate::new(path.to_owned(), client, pattern.scope(), root))
}

/// A file that the user named, whatever it is called.
pub fn named(path: &Path) -> Candidate {
    let unknown =
        || Candidate::new(path.to_owned(), &UNKNOWN_CLIENT, Scope::Project, path.parent().map(Path::to_owned));
    recognize(path).unwrap_or_else(unknown)
}

/// What a search found, and the places that it could not look into.
#[derive(Debug, Default)]
pub struct Search {
    pub found: Vec<Candidate>,
    pub failures: Vec<(PathBuf, String)>,
}

/// Searches a folder for project configs, and for copies of home folders such as dotfiles repositories hold.
pub fn search(root: &Path) -> Search {
    /// The most folders that a project pattern has above its file.
    const PATTERN_DEPTH: usize = 3;
    let mut search = Search::default();
    for (count, entry) in walk::entries(root, usize::MAX).enumerate() {
        if count == walk::MAX_ENTRIES {
            let reason = format!("the search stopped at its limit of {count} files; name a smaller folder");
            search.failures.push((root.to_owned(), reason));
            break;
        }
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            // A linked folder is never walked, but a client would read its own files through the link.
            Ok(entry) if entry.path_is_symlink() && entry.path().is_dir() => {
                let through_link =
                    entry.path().ancestors().take(PATTERN_DEPTH.min(entry.depth()) + 1).flat_map(in_project);
                search.found.extend(
                    through_link
                        .filter(|found| found.path.starts_with(entry.path()))
                        .filter_map(|found| recognize(&found.path)),
                );
            }
            Ok(entry) if Syntax::of_path(entry.path()).is_some() => search.found.extend(recognize(entry.path())),
            Ok(_) => {}
            Err(error) => {
                let reason = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                search.failures.push((error.path().unwrap_or(root).to_owned(), format!("cannot search it: {reason}")));
            }
        }
    }
    search
}

/// The project folders and workspace files that editors have recorded.
pub fn recorded_projects(machine: &Machine) -> Vec<PathBuf> {
    fn local_paths(node: &Node, found: &mut Vec<PathBuf>) {
        match node.text() {
            Some(text) if text.starts_with("file://") => {
                found.extend(Url::parse(text).ok().and_then(|url| url.to_file_path().ok()))
            }
            Some(text) if Path::new(text).is_absolute() => found.push(text.into()),
            _ => {}
        }
        node.items()
            .iter()
            .chain(node.members().map(|member| &member.node))
            .for_each(|child| local_paths(child, found));
    }
    let mut found = Vec::new();
    for record in PROJECT_RECORDS.into_iter().flat_map(Pattern::all).flat_map(|pattern| pattern.on_machine(machine)) {
        if let Ok(Ok(root)) = document::read_text(&record).map(|text| document::parse(&text, Syntax::Json)) {
            local_paths(&root, &mut found);
        }
    }
    found
}
