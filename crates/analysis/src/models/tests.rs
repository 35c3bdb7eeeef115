use std::collections::BTreeSet;

use mcpassay_checks::flows::JUDGES;
use mcpassay_model::source::FlowClass;

use super::embedded::{FILES, packages_of};
use super::format::{Sink, SinkKind, Slot};
use super::names::ITSELF;
use super::{ANY_PACKAGE, Model, Models, OwnModel, examples, language_of};
use crate::engine::observed::Use;
use crate::engine::value::GLOBAL;
use crate::languages::{go, javascript, python};

fn embedded() -> impl Iterator<Item = (&'static str, &'static str, Model)> {
    FILES.iter().map(|(path, text)| {
        let model = Model::parse(text).unwrap_or_else(|cause| panic!("{path}: {cause}"));
        assert_eq!(packages_of(text), model.written.packages, "{path}: `packages` comes before the first empty line");
        (*path, language_of(path).unwrap(), model)
    })
}

fn on_large_stack<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> T {
    std::thread::Builder::new().stack_size(crate::STACK_BYTES).spawn(body).unwrap().join().unwrap()
}

#[test]
fn every_model_has_examples_that_hold() {
    let mut failures = Vec::new();
    for (path, language, model) in embedded() {
        let given = &model.written.examples;
        let has_contrast =
            if model.written.sinks.is_empty() { !given.unmodelled.is_empty() } else { !given.hits.is_empty() };
        assert!(has_contrast && given.misses.len() + given.sent.len() > 0, "{path} lacks an example");
        let failed = examples::failures(language, given, &Models::default(), JUDGES);
        failures.extend(failed.iter().map(|failure| format!("{path}: {failure}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// A call that has `item` in one slot of a sink, on the package that is imported as `library`.
fn call_of(language: &str, package: &str, name: &str, sink: &Sink, slot: &Slot) -> String {
    let given = match slot {
        Slot::Position(position) => format!("({}item)", "0, ".repeat(*position)),
        Slot::Named(key) if language == python::NAME && !key.starts_with('$') => format!("({key}=item)"),
        Slot::Named(key) if language == go::NAME => format!("(map[string]any{{\"{key}\": item}})"),
        Slot::Named(key) => format!("({{ '{key}': item }})"),
    };
    let parts: Vec<_> = name.split('.').collect();
    let mut code = String::from(if package == GLOBAL { "" } else { "library" });
    for (index, part) in parts.iter().enumerate() {
        if *part != ITSELF {
            code = format!("{code}.{}", part.replace('*', "Some"));
        }
        if sink.of_receiver && index + 2 == parts.len() {
            code += &given;
        } else if parts.get(index + 1) == Some(&ITSELF) {
            code += "()";
        }
    }
    format!("{}{}", code.trim_start_matches('.'), if sink.of_receiver { "()" } else { &given })
}

/// Rows with a condition, and those without `arguments`, are left to the examples.
#[test]
fn every_function_of_every_sink_is_reached() {
    let missed = on_large_stack(|| {
        let mut missed = Vec::new();
        for (path, language, model) in embedded() {
            let package = model.written.packages[0].replace(ANY_PACKAGE, "some");
            let setup = if language == python::NAME {
                format!("import {} as library", package.replace(GLOBAL, "builtins"))
            } else if language == go::NAME {
                format!("import library \"{package}\"")
            } else {
                format!("import library from '{package}';")
            };
            let mut calls = Vec::new();
            for sink in
                model.written.sinks.iter().filter(|sink| sink.when.is_none() && !sink.needs_sql && !sink.is_guess)
            {
                for name in &sink.functions {
                    calls.extend(
                        sink.arguments.iter().map(|slot| call_of(language, &package, &name.text(), sink, slot)),
                    );
                }
            }
            let analysis = examples::analysed(language, &setup, &calls.join("\n"), &Models::default(), JUDGES);
            let lines: BTreeSet<_> = analysis.flows.iter().map(|flow| flow.place.line).collect();
            let first_line = if language == python::NAME { 6 } else { 5 };
            let unreached = (first_line..).zip(&calls).filter(|(line, _)| !lines.contains(line));
            missed.extend(unreached.map(|(_, call)| format!("{path}: {call}")));
        }
        missed
    });
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

/// How the sinks in a handler's body use `item`, as `describe` puts it.
fn uses(path: &'static str, text: String, describe: fn(Use<'_>) -> Option<bool>) -> Vec<bool> {
    on_large_stack(move || {
        let tree = crate::package::Tree::of([(path, text.as_str())]);
        let manifests = crate::package::manifests::read(&tree);
        let arenas = [bumpalo::Bump::new(), bumpalo::Bump::new()];
        let models = Models::default();
        let mut program = crate::program::Program::new(&tree, &manifests, &models, &arenas, &[], &|_| ());
        crate::mcp::observe(&mut program).hits.iter().filter_map(|hit| describe(hit.used_as)).collect()
    })
}

fn in_python(body: &str, describe: fn(Use<'_>) -> Option<bool>) -> Vec<bool> {
    let start =
        "import httpx, requests, psycopg, pymysql, sqlite3\nfrom mcp.server.fastmcp import FastMCP\nmcp = FastMCP('a')";
    uses("server.py", format!("{start}\n@mcp.tool()\ndef example(item: str):\n    {body}\n"), describe)
}

fn in_javascript(body: &str, describe: fn(Use<'_>) -> Option<bool>) -> Vec<bool> {
    let start = "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'; import { z } from 'zod';\n\
        import axios from 'axios'; import pg from 'pg'; import mysql from 'mysql2';";
    uses(
        "server.js",
        format!("{start}\nnew McpServer().tool('a', {{ item: z.string() }}, ({{ item }}) => {{ {body} }});"),
        describe,
    )
}

#[test]
fn redirects_follow_the_default_then_the_client_then_the_call() {
    let follows =
        |used: Use<'_>| if let Use::Request { follows_redirects, .. } = used { Some(follows_redirects) } else { None };
    assert_eq!(
        in_python("requests.get(item); requests.get(item, allow_redirects=False); requests.head(item)", follows),
        [true, false, false]
    );
    let body =
        "httpx.get(item); c = httpx.Client(follow_redirects=True); c.get(item); c.get(item, follow_redirects=False)";
    assert_eq!(in_python(body, follows), [false, true, false]);
    let body = "fetch(item); fetch(item, { redirect: 'manual' }); axios.create({ maxRedirects: 0 }).get(item)";
    assert_eq!(in_javascript(body, follows), [true, false, false]);
}

#[test]
fn a_driver_says_how_it_reads_a_query() {
    let is_single = |used: Use<'_>| {
        if let Use::Query { is_single_statement, .. } = used { Some(is_single_statement) } else { None }
    };
    let body = "new pg.Pool().query(item); new pg.Pool().query(item, [1]); new pg.Pool().query(item, []);\n\
        mysql.createPool({}).query(item); mysql.createPool({ multipleStatements: true }).query(item)";
    assert_eq!(in_javascript(body, is_single), [false, true, false, true, false]);
    assert_eq!(in_python("c = sqlite3.connect('a'); c.execute(item); c.executescript(item)", is_single), [true, false]);
    let escapes =
        |used: Use<'_>| if let Use::Query { backslash_escapes, .. } = used { backslash_escapes } else { None };
    assert_eq!(
        in_python("pymysql.connect().cursor().execute(item); psycopg.connect().execute(item)", escapes),
        [true, false]
    );
}

#[test]
fn a_service_is_its_own_host_unless_the_client_names_another() {
    let hosts = |body: &'static str| {
        let analysis =
            on_large_stack(move || examples::analysed(python::NAME, "import openai", body, &Models::default(), JUDGES));
        analysis.calls.into_iter().filter_map(|call| call.target).collect::<Vec<_>>()
    };
    assert_eq!(hosts("openai.OpenAI().responses.create(input=item)"), ["api.openai.com"]);
    assert_eq!(
        hosts("openai.OpenAI(base_url='https://ai.example.com').responses.create(input=item)"),
        ["ai.example.com"]
    );
}

fn own(text: &str) -> Result<Models, String> {
    Models::with(&[OwnModel { path: "python/acme.toml".into(), text: format!("packages = ['acme']\n{text}") }])
}

#[test]
fn an_own_model_counts_for_its_language_alone() {
    let found = on_large_stack(|| {
        let text = "[[source]]\nkind = 'caller'\nfunctions = ['header']\n[[sink]]\nkind = 'shell'\nfunctions = ['go']\narguments = [0]";
        let models = own(text).unwrap();
        [(python::NAME, "import acme"), (javascript::NAME, "import acme from 'acme';")].map(|(language, setup)| {
            let analysis = examples::analysed(language, setup, "acme.go('echo ' + acme.header())", &models, JUDGES);
            analysis.flows.first().map(|flow| flow.class)
        })
    });
    assert_eq!(found, [Some(FlowClass::CommandInjection), None]);
}

#[test]
fn a_mistake_is_named_with_its_file() {
    let error = |text: &str| own(text).err().unwrap();
    assert!(error("harmles = []").starts_with("python/acme.toml: line 2: unknown field `harmles`"));
    assert!(error("harmless = ['*']").ends_with("`*` stands for a whole package; name its functions"));
    assert!(error("[[sink]]\nkind = 'read'\nfunctions = ['a']").contains("sink 1: a sink needs `arguments`"));
    let model = Model::parse("packages = ['a']\n[[sink]]\nkind = 'template'\nfunctions = ['$']").unwrap();
    assert_eq!(model.written.sinks[0].kind, SinkKind::Template);
}
