//! From an MCP server's source to its tools and flows, without running it.
//!
//! `package` reads the files, `front` lowers each language to the one form of `ir`, and `engine` follows that form, asking
//! `languages` what a step means. `mcp` finds the tools and transports in it. Nothing here uses the network.

mod coverage;
mod doubts;
mod elsewhere;
mod engine;
mod exposure;
mod facts;
mod flows;
pub mod footprint;
mod foreign;
mod front;
pub mod imports;
mod ir;
pub mod isolated;
mod languages;
mod locations;
pub mod markers;
mod mcp;
mod mcpb;
pub mod models;
pub mod package;
mod patterns;
mod places;
mod program;
mod schemas;
mod surroundings;
mod tables;
mod telemetry;

use std::cell::Cell;

use bumpalo::Bump;
use mcpassay_configs::without_secrets;
use mcpassay_model::reach::Judges;
use mcpassay_model::source::{Analysis, Declared};
use mcpassay_model::text::change_strings;

use engine::observed::Offering;
use models::Models;
use package::Tree;
use places::Places;
use program::{Fate, Program};

/// Raise it with any change to what an analysis gives, the judges of `checks::flows` included. Cached and stored
/// analyses of another version are made again.
pub const VERSION: u32 = 9;

/// The stack that the parsers and the engine are given.
pub const STACK_BYTES: usize = 256 << 20;

/// Analyses a tree on the current thread, which needs [`STACK_BYTES`] for the deepest code. A parser may still
/// overflow that, so other people's code belongs in [`isolated`]. `announce` is told of each file before it is parsed,
/// and given an empty text afterwards; the files in `avoided` are not parsed.
pub fn analyse(tree: &Tree, models: &Models, judges: Judges, avoided: &[String], announce: &dyn Fn(&str)) -> Analysis {
    /// Enough for most servers' code and values. Only what is used of it takes memory.
    const FIRST_CHUNKS: [usize; 2] = [16 << 20, 80 << 20];
    // Fresh memory costs a tenth of an analysis, so the next one takes over the arenas that did not have to grow.
    thread_local!(static SPARE: Cell<Option<[Bump; 2]>> = const { Cell::new(None) });
    let mut arenas = SPARE.take().unwrap_or_else(|| FIRST_CHUNKS.map(Bump::with_capacity));
    let sizes = arenas.each_ref().map(Bump::allocated_bytes);
    let mut analysis = analyse_in(&arenas, tree, models, judges, avoided, announce);
    facts::cut(&mut analysis);
    if sizes == arenas.each_ref().map(Bump::allocated_bytes) {
        arenas.iter_mut().for_each(Bump::reset);
        SPARE.set(Some(arenas));
    }
    analysis
}

fn analyse_in(
    arenas: &[Bump; 2],
    tree: &Tree,
    models: &Models,
    judges: Judges,
    avoided: &[String],
    announce: &dyn Fn(&str),
) -> Analysis {
    let (manifests, places) = (package::manifests::read(tree), Places::new(tree));
    let mut program = Program::new(tree, &manifests, models, arenas, avoided, announce);
    let seen = mcp::observe(&mut program);

    let fates = (0..tree.files.len() as u32).filter_map(|file| program.fates.get(&file));
    let modules: Vec<_> =
        fates.filter_map(|fate| if let Fate::Read { module, .. } = fate { Some(&**module) } else { None }).collect();
    let declared = |kind: Offering| {
        let declarations = seen.declarations.iter().filter(|it| it.kind == kind).map(|it| {
            let mut definition = it.definition.clone();
            change_strings(&mut definition, &|text| without_secrets(text).into_owned());
            Declared { name: it.name.clone(), place: places.place(it.at), definition }
        });
        declarations.collect()
    };
    let ((mut flows, guarded), (transports, exposures)) =
        (flows::of_arguments(&seen, judges, &places), exposure::of_transports(&seen.network, judges, &places));
    flows.extend(exposures);
    flows.sort_by_key(|flow| (std::cmp::Reverse(flow.severity), flow.kind, flow.class));
    let elsewhere = elsewhere::of(&seen, &program, &places);
    let gaps = coverage::gaps(&seen, &program, &elsewhere, &places);
    Analysis {
        digest: tree.digest(),
        files: coverage::files(&program),
        tools: declared(Offering::Tool),
        prompts: declared(Offering::Prompt),
        resources: declared(Offering::Resource),
        instructions: Some(without_secrets(&seen.instructions.join("\n\n")).into_owned()).filter(|it| !it.is_empty()),
        tool_gaps: gaps.tools,
        naming_gaps: gaps.names,
        text_gaps: coverage::text_gaps(&seen, &places),
        flows,
        guarded,
        flow_gaps: gaps.flows,
        doubts: gaps.doubts,
        handoffs: facts::firsts(seen.handoffs.iter().map(|(library, at)| (library.as_str(), *at)), &places),
        handoff_libraries: seen.handoff_libraries.iter().take(facts::MAX_FACTS).cloned().collect(),
        transports,
        side_listeners: exposure::side_listeners(&seen.network, &places),
        results: facts::results(&seen, &places),
        hooks: manifests.hooks.iter().map(|(file, mark, note)| places.remark(note, places.find(file, mark))).collect(),
        lock: package::locks::read(tree, &manifests, elsewhere.language.map(|it| it.name)),
        variables: facts::variables(&seen, &modules, &places),
        calls: facts::calls(&seen, &places),
        named_hosts: facts::named_hosts(&modules, &places),
        telemetry: telemetry::services(&modules, &program, &places),
        telemetry_switches: telemetry::switches(&program, &places),
        secrets: facts::secrets(tree, &places),
        logged_arguments: seen
            .logged_arguments
            .iter()
            .take(facts::MAX_FACTS)
            .map(|(at, what)| places.remark(what, *at))
            .collect(),
        docs: facts::docs(tree),
        needs: elsewhere.needs,
        proxy: elsewhere.proxy,
        compiled: elsewhere.compiled,
        other_language: elsewhere.language.map(|it| it.name.to_owned()),
        mcpb: None,
        manifest: manifests.main.clone(),
    }
}
