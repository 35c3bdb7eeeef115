//! What was read and what was not: the status of each file, and the reasons why a result may be incomplete.

use std::collections::BTreeSet;

use mcpassay_model::source::{Coverage, Manifest, Remark, SourceFile};
use mcpassay_model::text::{and_list, counted};

use crate::engine::observed::{Notes, Observed, Offering};
use crate::ir::At;
use crate::package::{File, roles};
use crate::places::Places;
use crate::program::{Fate, Program};

pub fn files(program: &Program<'_>) -> Vec<SourceFile> {
    let files = program.tree.files.iter().zip(0..).map(|(file, index)| {
        let (status, reason) = status(file, program.fates.get(&index), program.language_of(index).is_some());
        SourceFile {
            path: file.path.clone(),
            status,
            reason,
            lines: file.text.as_ref().map_or(0, |text| text.lines().count().max(1) as u32),
            sha256: file.sha256.clone(),
            is_code: program.language_of(index).is_some(),
        }
    });
    files.collect()
}

fn status(file: &File, fate: Option<&Fate<'_>>, is_code: bool) -> (Coverage, String) {
    let name = crate::package::name_of(&file.path);
    match (&file.text, fate) {
        (Err(reason), _) | (_, Some(Fate::Unread(reason) | Fate::Lost(reason))) => (Coverage::Skipped, reason.clone()),
        (_, Some(Fate::Read { is_cut_short: true, .. })) => {
            (Coverage::Partial, "the budget ran out in some of its statements".into())
        }
        (_, Some(Fate::Read { module, .. })) => {
            let inlined: Vec<_> =
                module.inlined.iter().map(|(name, _)| *name).collect::<BTreeSet<_>>().into_iter().collect();
            match (&module.loss, &inlined[..]) {
                (Some(loss), _) => (Coverage::Partial, loss.clone()),
                (None, []) => (Coverage::Read, "analysed as code".into()),
                (None, [.., _]) if inlined.len() <= 3 => {
                    (Coverage::Partial, format!("its copy of {} is taken to be that library", and_list(&inlined)))
                }
                (None, _) => (
                    Coverage::Partial,
                    format!("its copies of {} libraries are taken to be those libraries", inlined.len()),
                ),
            }
        }
        _ if is_code => (Coverage::Skipped, "the budget ran out before it".into()),
        _ if let Some(language) = roles::other_language(&file.path) => {
            (Coverage::Skipped, format!("it is {language}, which is not analysed"))
        }
        _ if roles::is_documentation(&file.path) => (Coverage::Read, "read as documentation".into()),
        (Ok(text), _) if crate::package::manifests::is_broken(&file.path, text) => {
            (Coverage::Skipped, "it cannot be parsed, so its entry points and install hooks are not known".into())
        }
        _ if ["package.json", "pyproject.toml", "entry_points.txt"].contains(&name) => {
            (Coverage::Read, "read as a manifest".into())
        }
        _ => (Coverage::Partial, "it is not code, and was only searched for secrets".into()),
    }
}

fn with_places(notes: &Notes, places: &Places<'_>) -> Vec<String> {
    const MOST: usize = 8;
    let mut reasons = BTreeSet::new();
    let firsts = notes.iter().filter(|(note, _)| reasons.insert(note)).take(MOST);
    firsts
        .map(|(note, at)| if *at == At::default() { note.clone() } else { format!("{note} ({})", places.place(*at)) })
        .collect()
}

pub fn text_gaps(seen: &Observed<'_>, places: &Places<'_>) -> Vec<String> {
    with_places(&seen.text_gaps, places)
}

pub fn tool_gaps(seen: &Observed<'_>, program: &Program<'_>, manifest: &Manifest, places: &Places<'_>) -> Vec<String> {
    let mut gaps = with_places(&seen.tool_gaps, places);
    let lost = lost_code(seen, program, places);
    gaps.extend(lost.first().map(|it| format!("code that was not read may add tools: {}: {}", it.place.file, it.note)));
    let has_tools = seen.declarations.iter().any(|it| it.kind == Offering::Tool);
    if gaps.is_empty() && !has_tools && seen.declarations.is_empty() {
        gaps.push(why_no_server(program, manifest));
    }
    // A module that is named at run time may be where the tools are.
    gaps.extend(
        seen.computed_imports
            .first()
            .filter(|_| !has_tools || !gaps.is_empty())
            .map(|at| format!("a module is chosen at run time ({})", places.place(*at))),
    );
    gaps
}

fn why_no_server(program: &Program<'_>, manifest: &Manifest) -> String {
    let paths = || program.tree.files.iter().filter(|file| roles::aside(&file.path).is_none());
    let modules = || {
        program.fates.values().filter_map(|fate| if let Fate::Read { module, .. } = fate { Some(module) } else { None })
    };
    let is_dependency =
        |name: &&str| manifest.dependencies.iter().any(|it| it.replace('-', "_").starts_with(&name.replace('-', "_")));
    let imported: BTreeSet<&str> = modules()
        .flat_map(|it| &it.imports)
        .map(|(name, _)| crate::package::package_of(name))
        .filter(is_dependency)
        .collect();
    let is_server =
        |name: &&&str| name.contains("mcp") && !name.starts_with("@modelcontextprotocol/") && **name != "mcp";
    let likely: BTreeSet<&str> = imported.iter().filter(is_server).take(3).copied().collect();
    let imported = if likely.is_empty() { imported } else { likely };
    match (
        paths().find_map(|file| roles::other_language(&file.path)),
        paths().find(|file| file.text == Err(roles::PROGRAM.to_owned())),
    ) {
        (Some(language), _) => format!("the server is written in {language}, which is not analysed"),
        (_, Some(file)) => format!("it starts a compiled program ({}), which is not analysed", file.path),
        _ if modules().next().is_none() => "it holds no JavaScript, TypeScript or Python".into(),
        _ if (1..=4).contains(&imported.len()) => {
            format!(
                "it registers no tool, and seems to be a launcher for code in {}",
                and_list(&Vec::from_iter(imported))
            )
        }
        _ => format!(
            "no tool is registered in its {} of code, so the server's own code may be elsewhere",
            counted(modules().count(), "file")
        ),
    }
}

/// Code of the server's that could not be read.
fn lost_code(seen: &Observed<'_>, program: &Program<'_>, places: &Places<'_>) -> Vec<Remark> {
    let whole = |file: u32, note: &str| Remark {
        note: note.to_owned(),
        place: mcpassay_model::source::Place::of_file(program.path(file)),
    };
    let files =
        program.tree.files.iter().zip(0..).filter_map(|(file, index)| match (program.fates.get(&index), &file.text) {
            (Some(Fate::Lost(reason)), _) => Some(whole(index, reason)),
            (Some(Fate::Read { is_cut_short: true, .. }), _) => {
                Some(whole(index, "the budget ran out in some of its statements"))
            }
            (Some(Fate::Read { module, .. }), _) => Some(whole(index, module.loss.as_ref()?)),
            (None, Err(reason)) if reason.starts_with(roles::UNREADABLE) && file.path.ends_with('/') => {
                Some(whole(index, reason))
            }
            _ => None,
        });
    let missing = seen.missing_modules.iter().filter(|(name, _)| !name.contains("version") && !name.ends_with(".node"));
    files
        .chain(
            program.foreign_commands().map(|file| whole(file, "the package starts this file, which is not analysed")),
        )
        .chain(
            missing.map(|(name, at)| places.remark(&format!("it imports `{name}`, which is not in the package"), *at)),
        )
        .collect()
}

pub fn flow_gaps(seen: &Observed<'_>, program: &Program<'_>, places: &Places<'_>) -> Vec<Remark> {
    let mut gaps = lost_code(seen, program, places);
    gaps.extend(seen.flow_gaps.iter().map(|(note, at)| places.remark(note, *at)));
    gaps.dedup_by(|a, b| a.note == b.note);
    gaps.truncate(crate::facts::MAX_FACTS);
    gaps
}
