//! MCPB bundles: the analysis starts where the manifest does, and goes on in the dependencies that the bundle ships.

mod manifest;
mod shelf;

use mcpassay_model::source::{Analysis, Manifest, Mcpb, McpbForm, Need, Reliance};
use mcpassay_model::{Ecosystem, Named, Target};

use crate::package::joining::{Joined, MOST_DEPENDENCIES, MOST_GUESSES, MOST_ROUNDS, Start};
use crate::package::{Tree, UnpackError, joined};
use manifest::{McpbManifest, inside};
use shelf::Shelf;
pub use shelf::Store;

/// The most folders of dependencies, and on `PYTHONPATH`.
const MAX_FOLDERS: usize = 16;
/// The most imports that are looked for among the shipped dependencies in one round.
const MAX_CANDIDATES: usize = 64;

/// Analyses a tree as a bundle if it is one, and otherwise as it is.
pub fn analyse(
    mut tree: Tree,
    store: Store<'_>,
    form: McpbForm,
    analyse: &dyn Fn(&Tree) -> Analysis,
) -> Result<Analysis, UnpackError> {
    let mut manifest = match tree.text(Mcpb::MANIFEST).map(|text| manifest::read(text, form)) {
        Some(Ok(Some(manifest))) => manifest,
        Some(Err(error)) if form != McpbForm::Folder => return Err(error),
        _ => return Ok(analyse(&tree)),
    };
    manifest.declared.is_signed = matches!(store, Store::Zip(bytes) if bytes.ends_with(b"MCPB_SIG_END"));
    let digest = tree.digest();
    let shelf = Shelf::of(&mut tree, store, &Vec::from_iter(manifest.entry_point.clone()));
    let mut gaps = start(&mut tree, &manifest, &shelf)?;
    // A project that is yet to be built or installed is read like any other.
    let is_project = form == McpbForm::Folder && (shelf.is_empty() || !gaps.is_empty());
    if is_project {
        gaps.clear();
        tree.starts.clear();
    }
    tree.is_self_contained = !is_project && !manifest.installs_dependencies;
    let mut analysis = analyse(&tree);
    for round in 0.. {
        if !tree.is_self_contained || !add_needed(&mut tree, &analysis, &shelf, round, &mut gaps)? {
            break;
        }
        analysis = analyse(&tree);
    }
    if tree.is_self_contained {
        // No registry is asked for code, and no installer runs.
        (analysis.needs, analysis.hooks) = (Vec::new(), Vec::new());
    }
    let shipped = tree.joined.iter().filter(|it| shelf.holds(&it.folder));
    manifest.declared.shipped = shipped.map(|it| (it.folder.clone(), tree.digest_of(&it.folder))).collect();
    gaps.dedup();
    analysis.tool_gaps.splice(..0, gaps);
    analysis.lock = shelf.lock().filter(|_| !is_project).or(analysis.lock);
    if form != McpbForm::Folder || analysis.manifest.name.is_none() {
        let (own, package) = (manifest.identity, analysis.manifest);
        analysis.manifest = Manifest {
            ecosystem: package.ecosystem.or(own.ecosystem),
            repository: own.repository.or(package.repository),
            dependencies: package.dependencies,
            ..own
        };
    }
    if let Some(file) = analysis.files.iter_mut().find(|file| file.path == Mcpb::MANIFEST) {
        (file.status, file.reason) = (mcpassay_model::source::Coverage::Read, "read as a manifest".into());
    }
    let digest = mcpassay_model::sha256(format!("{digest} {}", analysis.digest).as_bytes());
    Ok(Analysis { digest, mcpb: Some(manifest.declared), ..analysis })
}

/// Has the tree start at the entry point, and at whatever else a launch runs. Gives what of that cannot be read.
fn start(tree: &mut Tree, manifest: &McpbManifest, shelf: &Shelf<'_>) -> Result<Vec<String>, UnpackError> {
    if manifest.declared.is_compiled {
        let program = manifest.entry_point.as_ref().map(|path| format!(" ({path})")).unwrap_or_default();
        return Ok(vec![format!("it starts a compiled program{program}, which is not analysed")]);
    }
    for folder in manifest.python_path.iter().filter(|it| shelf.python_folders().all(|own| own != *it)) {
        let (name, folder) = (folder.clone(), folder.clone());
        tree.joined.push(Joined { ecosystem: Ecosystem::PyPi, name, folder, start: Start::Nothing });
    }
    // Each is one thing that starts, with the paths that it may have.
    let (mut wanted, mut gaps) = (Vec::new(), Vec::new());
    let file = |path: String| ["", ".js", "/index.js"].map(|ending| format!("{path}{ending}")).to_vec();
    for target in manifest.declared.launches.iter().flat_map(|launch| &launch.targets) {
        let script = if let Target::Script(script) = target { Some(script) } else { None };
        match (script.and_then(|it| it.named.as_ref()), script.and_then(|it| inside(&it.path.as_ref()?.path))) {
            (Some(Named::Module(module)), _) => {
                let roots = [""]
                    .into_iter()
                    .chain(manifest.python_path.iter().chain(shelf.python_folders()).map(AsRef::as_ref));
                let paths = roots.filter_map(|root| joined(root, &module.replace('.', "/")));
                wanted.push(paths.flat_map(|it| [format!("{it}.py"), format!("{it}/__main__.py")]).collect());
            }
            (Some(_), _) => {}
            (None, Some(path)) => wanted.push(file(path)),
            (None, None) => {
                gaps.push(format!("its launch starts {}, which is no script of the bundle", target.describe()))
            }
        }
    }
    let is_launch_known = !wanted.is_empty();
    for (index, paths) in manifest.entry_point.clone().map(file).into_iter().chain(wanted).enumerate() {
        for path in &paths {
            if tree.position(path).is_none() {
                shelf.holding(path)?.map(|it| it.add_to(tree, Start::Nothing)).transpose()?;
            }
        }
        let is_code =
            |path: &&String| tree.position(path).and_then(|at| crate::languages::of_file(&tree.files[at])).is_some();
        match paths.iter().find(is_code) {
            Some(path) => tree.starts.push(path.clone()),
            // A client runs the launch, whatever the entry point says.
            None if index == 0 && manifest.entry_point.is_some() && is_launch_known => {}
            None => {
                gaps.extend(paths.first().map(|path| format!("it starts {path}, which is no script of the bundle")))
            }
        }
    }
    // The helpers of a launch include the files that it preloads.
    let helpers = manifest.declared.launches.iter().flat_map(|it| &it.helpers).filter_map(|it| inside(&it.path));
    let preloaded: Vec<_> =
        helpers.filter(|it| crate::languages::of_path(it).is_some() && tree.text(it).is_some()).collect();
    tree.starts.extend(preloaded);
    Ok(gaps)
}

/// Adds the dependencies that hold the server, by the rules for launchers. Says whether there were any.
fn add_needed(
    tree: &mut Tree,
    analysis: &Analysis,
    shelf: &Shelf<'_>,
    round: usize,
    gaps: &mut Vec<String>,
) -> Result<bool, UnpackError> {
    let (mut sure, mut guesses, lacks_tools) = (Vec::new(), Vec::new(), analysis.tools.is_empty());
    let is_open = |need: &&Need| lacks_tools || round > 0 || need.reliance == Reliance::ServesThrough;
    for (count, Need { name, reliance, place, .. }) in analysis.needs.iter().filter(is_open).enumerate() {
        if count == MAX_CANDIDATES {
            gaps.push(format!("it imports more than the limit of {MAX_CANDIDATES} dependencies"));
            break;
        }
        let is_sure = *reliance == Reliance::ServesThrough || (*reliance != Reliance::Loads && lacks_tools);
        let start = match reliance {
            Reliance::Starts(module) => module.clone().map_or(Start::Commands, Start::Module),
            _ => Start::Nothing,
        };
        match shelf.find(name, &place.file)? {
            Some(shipped) if is_sure || shipped.builds_on_sdk() => sure.push((name, shipped, start)),
            Some(shipped) if guesses.len() <= MOST_GUESSES => guesses.push((name, shipped, start)),
            None if is_sure => gaps.push(format!("its dependency {name} is not in the bundle")),
            _ => {}
        }
        if sure.len() > MOST_DEPENDENCIES {
            break;
        }
    }
    if sure.is_empty() && lacks_tools && guesses.len() <= MOST_GUESSES {
        sure = guesses;
    }
    let mut has_grown = false;
    for (name, shipped, start) in sure {
        if round == MOST_ROUNDS || tree.joined.len() >= MOST_DEPENDENCIES {
            gaps.push(format!("its dependency {name} is past the limit of {MOST_DEPENDENCIES}, {MOST_ROUNDS} deep"));
        } else {
            has_grown |= shipped.add_to(tree, start)?;
        }
    }
    Ok(has_grown)
}
