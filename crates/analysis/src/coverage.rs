//! What was read and what was not: the status of each file, and the reasons why a result may be incomplete.

use std::collections::BTreeSet;

use mcpassay_model::source::{Coverage, Doubt, Place, Remark, SourceFile};
use mcpassay_model::text::{and_list, counted};

use crate::doubts::Question;
use crate::elsewhere::Elsewhere;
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
        (Err(reason), _) => (Coverage::Skipped, reason.to_string()),
        (_, Some(Fate::Unread(reason) | Fate::Lost(reason))) => (Coverage::Skipped, reason.clone()),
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
        _ if ["package.json", "pyproject.toml", "entry_points.txt", "go.mod"].contains(&name) => {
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

/// What was not read, and what was read but leaves a question.
pub struct Gaps {
    pub tools: Vec<String>,
    /// Those of `tools` that leave no code unread.
    pub names: Vec<String>,
    pub flows: Vec<Remark>,
    pub doubts: Vec<Doubt>,
}

pub fn gaps(seen: &Observed<'_>, program: &Program<'_>, elsewhere: &Elsewhere, places: &Places<'_>) -> Gaps {
    let has_tools = seen.declarations.iter().any(|it| it.kind == Offering::Tool);
    let mut doubts = Vec::new();
    let met = seen.doubts.iter().map(|(question, about, at)| (*question, about.as_str(), *at));
    for (question, about, at) in met.chain(seen.unfollowed.iter().map(|at| (Question::CostlyFunction, "", *at))) {
        doubts.push(question.raised(about, places.remark(&question.note(about), at)));
    }

    let mut lost = Vec::new();
    for (file, reason) in lost_files(program) {
        let place = Place::of_file(program.path(file));
        if has_tools && is_never_loaded(file, seen, program) {
            let note = format!("a file that nothing was seen to load was not read: {reason}");
            doubts.push(Question::UnreadFile.raised(program.path(file), Remark { note, place }));
        } else {
            lost.push(Remark { note: reason, place });
        }
    }
    for (name, at) in &seen.missing_modules {
        // Builds write a module that holds only the version, and a native module is no source.
        let stem = name.rsplit(['/', '.']).find(|part| !crate::tables::listed("js mjs cjs json", part));
        if matches!(stem, Some("version" | "_version" | "__version__")) || name.ends_with(".node") {
            continue;
        }
        let remark = places.remark(&format!("it imports `{name}`, which is not in the package"), *at);
        // No package can ship a file at an absolute path. Such an import is mostly in a script for a web page.
        if has_tools && name.starts_with('/') {
            doubts.push(Question::AbsoluteImport.raised(name, remark));
        } else {
            lost.push(remark);
        }
    }

    let naming = with_places(&seen.naming_gaps, places);
    if let (true, Some((note, at))) = (has_tools, seen.naming_gaps.first()) {
        doubts.push(Question::UnnamedTool.raised("", places.remark(note, *at)));
    }
    let mut tools = with_places(&(&seen.tool_gaps - &seen.naming_gaps), places);
    if let Some(first) = lost.first() {
        tools.push(format!("code that was not read may add tools: {}: {}", first.place.file, first.note));
    }
    if let Some(language) = elsewhere.language {
        tools.insert(0, format!("the server is written in {}, which is not analysed", language.name));
    } else if let Some(compiled) = &elsewhere.compiled {
        tools.insert(0, compiled.sentence());
    }
    if let Some(proxy) = &elsewhere.proxy {
        tools.insert(0, proxy.sentence());
    }
    if tools.is_empty() && naming.is_empty() && seen.declarations.is_empty() {
        tools.push(why_no_server(program, elsewhere));
    }
    if let Some(at) = seen.computed_imports.first() {
        // Where tools are missing, such a module may be where they are.
        if !has_tools || !tools.is_empty() {
            tools.push(format!("a module is chosen at run time ({})", places.place(*at)));
        } else {
            doubts.push(Question::ChosenModule.raised("", places.remark(&Question::ChosenModule.note(""), *at)));
        }
    }
    tools.extend(naming.iter().cloned());
    // With no tool known at all, nothing shows that the right handlers were followed.
    let names = if has_tools { naming } else { Vec::new() };

    let mut flows = lost;
    flows.extend(seen.flow_gaps.iter().map(|(note, at)| places.remark(note, *at)));
    flows.dedup_by(|a, b| a.note == b.note);
    flows.truncate(crate::facts::MAX_FACTS);
    Gaps { tools, names, flows, doubts }
}

fn why_no_server(program: &Program<'_>, elsewhere: &Elsewhere) -> String {
    let modules = || {
        program.fates.values().filter_map(|fate| if let Fate::Read { module, .. } = fate { Some(module) } else { None })
    };
    let needed: BTreeSet<_> = elsewhere.needs.iter().map(|need| &need.name).collect();
    match () {
        _ if modules().next().is_none() => "it holds no JavaScript, TypeScript, Python or Go".into(),
        _ if program.tree.joined.is_empty() && !needed.is_empty() => {
            format!("it registers no tool, and may be a launcher for code in {}", and_list(&Vec::from_iter(needed)))
        }
        _ => format!(
            "no tool is registered in its {} of code, so the server's own code may be elsewhere",
            counted(modules().count(), "file")
        ),
    }
}

/// The files of code that could not be read in full, each with the reason.
fn lost_files(program: &Program<'_>) -> Vec<(u32, String)> {
    let mut lost = Vec::new();
    for (file, index) in program.tree.files.iter().zip(0..) {
        let reason = match (program.fates.get(&index), &file.text) {
            (Some(Fate::Lost(reason)), _) => Some(reason.clone()),
            (Some(Fate::Read { is_cut_short: true, .. }), _) => {
                Some("the budget ran out in some of its statements".into())
            }
            (Some(Fate::Read { module, .. }), _) => module.loss.clone(),
            (None, Err(reason @ roles::NoText::Unreadable(_))) if file.path.ends_with('/') => Some(reason.to_string()),
            _ => None,
        };
        lost.extend(reason.map(|reason| (index, reason)));
    }
    lost.extend(
        program.foreign_commands().map(|file| (file, "the package starts this file, which is not analysed".into())),
    );
    lost
}

/// Whether a file of code is no entry point, declares nothing, and has a name that no other file could be importing.
fn is_never_loaded(file: u32, seen: &Observed<'_>, program: &Program<'_>) -> bool {
    let entry_points = program.entry_points();
    if program.language_of(file).is_none_or(|language| language.files_of_module(program, file).len() > 1)
        || entry_points.is_empty()
        || entry_points.iter().any(|(entry, _)| *entry == file)
        || seen.declarations.iter().any(|it| it.at.file == file)
    {
        return false;
    }
    let name = crate::package::name_of(program.path(file));
    let stem = name.split('.').next().unwrap_or(name);
    // These are loaded by the name of their folder.
    if matches!(stem, "index" | "__init__" | "__main__") {
        return false;
    }
    program.fates.iter().all(|(other, fate)| match fate {
        Fate::Read { module, .. } if *other != file => {
            let mut names = module.imports.iter().map(|(name, _)| name).chain(&module.possible_imports);
            !module.has_computed_import && !names.any(|name| name.split(['/', '.']).any(|part| part == stem))
        }
        _ => true,
    })
}
