//! `mcp`: the MCP server on standard input and output.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use mcpassay_checks::Purpose;
use mcpassay_configs::Masker;
use mcpassay_web::mcp::{Errand, Server};
use serde_json::Value;

use crate::assess::assess;
use crate::cli::{GateOptions, McpArguments, NetworkFlags};
use crate::gate::{Exit, Gate};
use crate::lookup::Lookups;
use crate::settings::Settings;
use crate::subject::configured::{self, Entries, Request};
use crate::subject::{Inputs, Subject};

pub fn run(arguments: &McpArguments) -> Result<Exit> {
    let (network, is_offline) = (arguments.options.network.clone(), arguments.offline);
    let opened = super::catalog::open(&arguments.options, false);
    let catalog = opened.as_ref().map(|it| it.catalog.clone()).map_err(|error| format!("{error:#}"));
    let run = move |errand| run_errand(errand, &network, is_offline).map_err(|error| format!("{error:#}"));
    let server = Server { catalog, show_findings: true, run_errand: Some(Arc::new(run)) };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(server.serve_stdio());
    runtime.shutdown_background();
    served.map(|()| Exit::Done).map_err(|cause| anyhow!("the client did not speak MCP: {cause}"))
}

fn run_errand(errand: Errand, network: &NetworkFlags, is_offline: bool) -> Result<Value> {
    if let Errand::Check(path) | Errand::Audit(Some(path)) = &errand {
        // Reading a pipe or a device could take the client's own messages, or never end.
        let kind = Path::new(path.trim()).metadata();
        ensure!(kind.is_err() || kind.is_ok_and(|it| it.is_file() || it.is_dir()), "that is no file or folder");
    }
    let settings = Settings::of_network(network)?;
    let lookups = Lookups::new(&settings, is_offline, true)?;
    let (inputs, masker) = match errand {
        Errand::Check(target) => {
            let ((name, subject), models) = (Subject::to_check(target.trim(), &settings)?, settings.usable_models(&[]));
            (
                Inputs { models, must_be_public: true, ..Inputs::new(&settings, Purpose::Check, name, subject) },
                Masker::default(),
            )
        }
        Errand::Audit(path) => {
            let (has_paths, paths) = (path.is_some(), Vec::from_iter(path.map(PathBuf::from)));
            let mut inventory = configured::gather(&settings.machine, &paths, false, std::io::empty())?;
            let (policy, supply) = (&Default::default(), &Default::default());
            let request = Request { purpose: Purpose::Audit, policy, supply, has_paths, given: Entries::default() };
            (configured::inputs(request, &mut inventory, &settings, &lookups)?, inventory.masker)
        }
    };
    let report = assess(Inputs { gate: Gate::new(&GateOptions::default(), false), ..inputs }, &lookups, &masker)?;
    let mut report = serde_json::to_value(crate::formats::json::of(&report))?;
    shorten(&mut report);
    Ok(report)
}

/// Drops what would only fill an agent's context: skipped checks, and lists of receipts.
fn shorten(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.retain(|item| item["severity"] != "skip");
            items.iter_mut().for_each(shorten);
        }
        Value::Object(members) => {
            members.retain(|name, _| name != "receipts" && name != "schema");
            members.values_mut().for_each(shorten);
        }
        _ => {}
    }
}
