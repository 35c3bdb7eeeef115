//! The versions of other modules that a Go build takes.

use std::collections::{BTreeMap, BTreeSet};

use mcpassay_model::Ecosystem;
use mcpassay_model::source::LockFile;

use super::go_modules::{GoModule, Requirement, Substitute};
use super::{Tree, joined, roles};

/// From this release of Go on, a `go.mod` lists every module that the build needs.
const LISTS_ALL: (u32, u32) = (1, 17);

/// Those of the module at the root, and of any other that holds a command.
pub fn lock(tree: &Tree, modules: &[GoModule]) -> Option<LockFile> {
    let has_command = |module: &GoModule| {
        let mut code = tree.under_folder(&module.folder).filter(|it| it.path.ends_with(".go"));
        code.any(|it| roles::aside(&it.path).is_none() && it.text.as_ref().is_ok_and(|it| it.contains("\nfunc main(")))
    };
    let built: Vec<_> = modules.iter().filter(|it| it.folder.is_empty() || has_command(it)).collect();
    let (mut packages, mut direct, mut gaps) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for module in &built {
        for required in selected(tree, module, &mut gaps) {
            let (path, version) = match module.substitute(&required) {
                None => (&required.path, &required.version),
                Some(Substitute::Module { path, version }) => (path, version),
                Some(Substitute::Folder(Some(folder))) if tree.under_folder(folder).next().is_some() => continue,
                Some(Substitute::Folder(_)) => {
                    gaps.push(format!("{} takes {} from a folder that is not here", module.file(), required.path));
                    continue;
                }
            };
            packages.insert((path.clone(), version.clone()));
            direct.extend((!required.is_indirect).then(|| path.clone()));
        }
    }
    Some(LockFile {
        file: built.first()?.file(),
        ecosystem: Ecosystem::Go,
        indirect: packages.iter().map(|(path, _)| path).filter(|path| !direct.contains(*path)).cloned().collect(),
        packages: packages.into_iter().collect(),
        foreign: Default::default(),
        binds_installs: true,
        gap: gaps.into_iter().next(),
    })
}

/// The highest version of each module that is not excluded, before any replacement.
fn selected(tree: &Tree, module: &GoModule, gaps: &mut Vec<String>) -> Vec<Requirement> {
    let file = module.file();
    gaps.extend(module.bad_line.map(|line| format!("line {line} of {file} cannot be read")));
    gaps.extend(module.path.is_empty().then(|| format!("{file} names no module")));
    let excluded: BTreeSet<_> = module.excludes.iter().map(|(path, version)| (path, version)).collect();
    let is_allowed = |it: &Requirement| !excluded.contains(&(&it.path, &it.version));
    let mut chosen = highest(module.requires.iter().filter(|it| is_allowed(it)).cloned());
    let sums = joined(&module.folder, "go.sum").and_then(|path| tree.text(&path));
    let mut summed = highest(sums.into_iter().flat_map(str::lines).filter_map(downloaded).filter(is_allowed));
    for required in &module.requires {
        match summed.remove(&required.path) {
            _ if chosen.contains_key(&required.path) => {}
            Some(Requirement { version, .. }) if order(&version) > order(&required.version) => {
                chosen.insert(required.path.clone(), Requirement { version, ..required.clone() });
            }
            _ => gaps.push(format!("{file} excludes the version of {} that it requires", required.path)),
        }
    }
    if module.language.is_none_or(|it| it < LISTS_ALL) && !module.requires.is_empty() {
        gaps.extend(sums.is_none().then(|| format!("{file} is for a Go before 1.17, and has no go.sum beside it")));
        chosen.extend(summed);
    }
    chosen.into_values().collect()
}

/// The module of a line of `go.sum`, unless only its `go.mod` was needed.
fn downloaded(line: &str) -> Option<Requirement> {
    let mut words = line.split_whitespace();
    let (path, version) = (words.next()?, words.next().filter(|it| it.starts_with('v') && !it.ends_with("/go.mod"))?);
    Some(Requirement { path: path.into(), version: version.into(), is_indirect: true })
}

fn highest(all: impl Iterator<Item = Requirement>) -> BTreeMap<String, Requirement> {
    let mut all: Vec<_> = all.collect();
    all.sort_by(|a, b| order(&a.version).cmp(&order(&b.version)));
    all.into_iter().map(|it| (it.path.clone(), it)).collect()
}

/// A release comes after its pre-releases, and pseudo-versions are in the order of their dates.
fn order(version: &str) -> impl Ord {
    let version = version.trim_start_matches('v').trim_end_matches("+incompatible");
    let (release, early) = version.split_once('-').unwrap_or((version, ""));
    let parts = |text| Vec::from_iter(str::split(text, '.').map(str::parse::<u64>).map(Result::ok));
    (parts(release), early.is_empty(), early)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The packages, each marked with `~` if it is indirect, and then the gap.
    fn locked(directives: &str, more: &[(&str, &str)]) -> String {
        let text = format!("module a.test/own\n{directives}");
        let tree = Tree::of([("go.mod", text.as_str())].into_iter().chain(more.iter().copied()));
        let lock = lock(&tree, &crate::package::manifests::read(&tree).go_modules).unwrap();
        let mark = |name| if lock.indirect.contains(name) { "~" } else { "" };
        let packages = lock.packages.iter().map(|(name, version)| format!("{}{name}@{version}", mark(name)));
        packages.chain(lock.gap.clone()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn replacements_and_exclusions_are_applied() {
        let sums = ("go.sum", "x v1.0.0 h1:a\nx v1.1.0 h1:a\n");
        for (directives, wanted) in [
            ("require y v2.0.0+incompatible // indirect", "x@v1.0.0 ~y@v2.0.0+incompatible"),
            ("require y v0.1.0 // indirectly useful", "x@v1.0.0 y@v0.1.0"),
            ("replace x => fork v1.0.1", "fork@v1.0.1"),
            ("replace x v0.9.0 => fork v1.0.1", "x@v1.0.0"),
            ("replace (\nx v1.0.0 => x v1.0.2\nx => fork v1.0.1\n)", "x@v1.0.2"),
            ("replace x => ./lib", ""),
            ("replace x => ../lib", "go.mod takes x from a folder that is not here"),
            ("exclude x v1.0.0", "x@v1.1.0"),
            ("exclude x v1.1.0", "x@v1.0.0"),
            ("exclude x v1.0.0\nexclude x v1.1.0", "go.mod excludes the version of x that it requires"),
            ("require y latest", "x@v1.0.0 line 4 of go.mod cannot be read"),
        ] {
            let directives = format!("go 1.22.1\nrequire x v1.0.0\n{directives}");
            assert_eq!(locked(&directives, &[sums, ("lib/x.go", "package x")]), wanted, "{directives}");
        }
    }

    #[test]
    fn only_an_old_module_is_completed_from_its_sums() {
        let sums =
            [("go.sum", "x v1.5.0 h1:a\ny v1.9.0 h1:a\ny v1.10.0 h1:a\ny v1.11.0/go.mod h1:a\nz v1.0.0/go.mod h1:a")];
        assert_eq!(locked("go 1.16\nrequire x v1.0.0", &sums), "x@v1.0.0 ~y@v1.10.0");
        assert_eq!(locked("go 1.17\nrequire x v1.0.0", &sums), "x@v1.0.0");
        assert!(locked("require x v1.0.0", &[]).ends_with("has no go.sum beside it"));
    }
}
