//! Servers whose code cannot be analysed here: those in another language, and compiled ones.

use mcpassay_model::Ecosystem;
use mcpassay_model::source::{Compiled, is_for_one_platform};

use crate::engine::observed::Observed;
use crate::package::roles::{self, Aside, NoText, OTHER_LANGUAGES, OtherLanguage, extension};
use crate::package::{File, folder_of, name_of};
use crate::program::Program;
use crate::tables::listed;

/// How many times a language's source counts if it has a manifest.
const MANIFEST_FACTOR: usize = 4;
/// In lower case, what the source or the manifest of an MCP server holds in any language.
const SIGNS_OF_MCP: [&str; 8] =
    ["modelcontextprotocol", "\"tools/list\"", "rmcp", "mcp_sdk", "mcp-sdk", "mcp-server", "mcp::", "import mcp"];

/// The package's own files that are neither tests, examples nor other people's.
fn own_files<'p>(program: &Program<'p>) -> impl Iterator<Item = &'p File> + Clone {
    let tree = program.tree;
    tree.files.iter().filter(move |file| {
        // Below this folder a Java package may be called `example` or `demo`.
        let path = file.path.find("src/main/").map_or(&*file.path, |at| &file.path[..at]);
        let is_vendored = folder_of(path).split('/').any(|it| listed("vendor third_party target", it));
        roles::aside(path).is_none() && !is_vendored && tree.dependency_of(&file.path).is_none()
    })
}

fn weight<'p>(sources: impl Iterator<Item = &'p File>, has_manifest: bool) -> usize {
    let bytes: usize = sources.flat_map(|file| &file.text).map(String::len).sum();
    if has_manifest { bytes * MANIFEST_FACTOR } else { bytes }
}

/// The language of the server, if it is one that is not analysed.
pub fn language(seen: &Observed<'_>, program: &Program<'_>) -> Option<&'static OtherLanguage> {
    let files = own_files(program);
    let weighed = OTHER_LANGUAGES.iter().filter_map(|language| {
        let sources = files.clone().filter(|file| listed(language.extensions, extension(&file.path)));
        sources.clone().next()?;
        let manifests = files.clone().filter(|file| language.is_manifest(&file.path));
        let has_manifest = manifests.clone().next().is_some();
        let mut texts = manifests.chain(sources.clone()).flat_map(|file| &file.text).map(|it| it.to_ascii_lowercase());
        let speaks_mcp = texts.any(|text| SIGNS_OF_MCP.iter().any(|sign| text.contains(sign)));
        Some((speaks_mcp, weight(sources, has_manifest), language))
    });
    let (speaks_mcp, heaviest, language) = weighed.max_by_key(|(speaks_mcp, weight, _)| (*speaks_mcp, *weight))?;

    let has_manifest = program.manifests.main.ecosystem.is_some() || !program.tree.starts.is_empty();
    let analysed = files.filter(|file| crate::languages::of_file(file).is_some());
    let outweighs = heaviest > weight(analysed, has_manifest);
    // A package's own server may come with a large plug-in for the application that it drives.
    let has_own_server = has_manifest && !seen.declarations.is_empty();
    let is_the_server = if has_own_server { outweighs && speaks_mcp } else { outweighs || speaks_mcp };
    is_the_server.then_some(language)
}

/// The compiled program of code that neither declares nor serves anything itself.
pub fn compiled(seen: &Observed<'_>, program: &Program<'_>) -> Option<Compiled> {
    if !seen.declarations.is_empty() || seen.network.stdio.is_some() {
        return None;
    }
    let programs = program.tree.files.iter().filter_map(|file| {
        let Err(NoText::Program(go)) = &file.text else { return None };
        let is_library = name_of(&file.path).split('.').skip(1).any(|it| listed("node so dll dylib pyd wasm pyc", it));
        let is_aside = matches!(roles::aside(&file.path), Some(Aside::Test | Aside::Example));
        (!is_library && !is_aside).then_some((&file.path, go.as_deref()))
    });
    if let Some((file, go)) = programs.min_by_key(|(_, go)| !go.is_some_and(|it| it.mentions_mcp)) {
        return Some(Compiled::Inside { file: file.clone(), go: go.cloned() });
    }
    let manifest = &program.manifests.main;
    let is_npm = manifest.ecosystem.filter(|it| it.has_public_records())? == Ecosystem::Npm;
    let per_platform = Vec::from_iter(manifest.dependencies.iter().filter(|it| is_for_one_platform(it)).cloned());
    if is_npm && !per_platform.is_empty() {
        return Some(Compiled::PerPlatform(per_platform));
    }
    let names_download = program.tree.files.iter().any(|file| {
        let is_code = crate::languages::of_file(file).is_some() || file.path == "package.json";
        let has = |part| file.text.as_ref().is_ok_and(|text| text.contains(part));
        is_code && (has("/releases/download") || has("/releases/latest"))
    });
    let starts_what_a_hook_left = is_npm && !program.manifests.hooks.is_empty() && !seen.departures.commands.is_empty();
    (names_download || starts_what_a_hook_left).then_some(Compiled::Downloaded)
}
